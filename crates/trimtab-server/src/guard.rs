//! Refuses what a web page of another origin could send.
//!
//! Without tokens, whoever reaches the port may do anything, and a page in the operator's browser reaches loopback.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode, Version, header};
use axum::middleware::Next;
use axum::response::Response;

use crate::handle::Handle;
use crate::problem::Problem;

pub async fn guard(State(handle): State<Handle>, request: Request, next: Next) -> Result<Response, Problem> {
    match objection(&request, &handle.address) {
        Some(message) => Err(Problem::new(StatusCode::FORBIDDEN, message)),
        None => Ok(next.run(request).await),
    }
}

fn objection(request: &Request, advertised: &str) -> Option<String> {
    let get = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = request.uri().authority().map(Authority::as_str).or(get(header::HOST.as_str()));

    let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, authority)| Some(authority) == host);
    // To follow a link to the page changes nothing, and shows the linking page nothing.
    let follows_link = (request.method(), request.uri().path()) == (&Method::GET, "/")
        && (get("sec-fetch-mode"), get("sec-fetch-dest")) == (Some("navigate"), Some("document"));
    if get("origin").is_some_and(|origin| !is_own(origin))
        || get("sec-fetch-site").is_some_and(|site| !follows_link && !matches!(site, "same-origin" | "none"))
    {
        return Some("a web page of another origin may not call this manager".into());
    }
    // A page can point its own name at this address, and so be of the same origin. But no browser speaks HTTP/2
    // without TLS, so agents may use any name.
    let is_grpc = request.version() == Version::HTTP_2 && crate::grpc::is_call(request);
    host.filter(|host| !is_grpc && !is_known(host, advertised)).map(|host| {
        format!("this manager doesn't go by the name {host}; use its IP address, or start it with `--advertise {host}`")
    })
}

fn is_known(host: &str, advertised: &str) -> bool {
    let name_of = |address: &str| Some(address.parse::<Authority>().ok()?.host().to_ascii_lowercase());
    name_of(host).is_some_and(|name| {
        name == "localhost"
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || Some(name) == name_of(advertised)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(headers: &[(&str, &str)]) -> bool {
        let request = headers.iter().fold(Request::builder(), |request, &(name, value)| request.header(name, value));
        objection(&request.body(axum::body::Body::empty()).unwrap(), "manager.example:7070").is_some()
    }

    #[test]
    fn programs_and_the_managers_own_page_are_let_in() {
        for host in ["127.0.0.1:7070", "[::1]:7070", "LocalHost:9", "192.0.2.1", "Manager.example:443"] {
            assert!(!is_refused(&[("host", host)]), "{host}");
        }
        let host = ("host", "localhost:7070");
        assert!(!is_refused(&[host, ("origin", "http://localhost:7070"), ("sec-fetch-site", "same-origin")]));
        assert!(!is_refused(&[host, ("sec-fetch-site", "none")]));
    }

    #[test]
    fn pages_of_other_origins_are_refused() {
        let host = ("host", "localhost:7070");
        for origin in ["http://localhost:8000", "https://other.example", "null"] {
            assert!(is_refused(&[host, ("origin", origin)]), "{origin}");
        }
        for site in ["cross-site", "same-site"] {
            assert!(is_refused(&[host, ("sec-fetch-site", site)]), "{site}");
        }
    }

    #[test]
    fn a_link_from_another_page_may_be_followed_but_not_framed() {
        let link = |dest| [("sec-fetch-site", "cross-site"), ("sec-fetch-mode", "navigate"), ("sec-fetch-dest", dest)];
        assert!(!is_refused(&link("document")));
        assert!(is_refused(&link("iframe")));
    }

    #[test]
    fn a_name_that_was_pointed_at_the_manager_is_refused() {
        for host in ["other.example:7070", "localhost.other.example", "127.0.0.1.other.example", ""] {
            assert!(is_refused(&[("host", host), ("content-type", "application/grpc")]), "{host}");
        }
    }
}
