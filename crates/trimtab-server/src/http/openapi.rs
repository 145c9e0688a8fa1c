//! The OpenAPI document.

use axum::Json;
use serde_json::{Value, json};

use super::table::{ENDPOINTS, Endpoint, Gives};
use crate::access::Audience;

/// Parameters and schemas. A test holds them to what the routes really give.
const COMPONENTS: &str = include_str!("components.json");

pub async fn document() -> Json<Value> {
    let mut document = json!({
        "openapi": "3.1.0",
        "info": {"title": "trimtab's manager", "version": env!("CARGO_PKG_VERSION")},
        "components": COMPONENTS.parse::<Value>().expect("components.json is JSON"),
    });
    for endpoint in &ENDPOINTS {
        document["paths"][endpoint.path][endpoint.method.as_str().to_lowercase()] = operation(endpoint);
    }
    Json(document)
}

fn operation(endpoint: &Endpoint) -> Value {
    let refer = |kind: &str, name: &str| json!({"$ref": format!("#/components/{kind}/{name}")});
    let headers: &[&str] =
        if matches!(endpoint.gives, Gives::Json("Outcome")) { &["Idempotency-Key", "From"] } else { &[] };
    let content = match endpoint.gives {
        Gives::Json(schema) => json!({"application/json": {"schema": refer("schemas", schema)}}),
        Gives::Other(media_type) => json!({media_type: {}}),
    };
    let mut operation = json!({
        "operationId": endpoint.path.rsplit('/').find(|part| !part.is_empty()).unwrap_or("home"),
        "summary": endpoint.summary,
        "parameters": Vec::from_iter(endpoint.parameters.iter().chain(headers).map(|name| refer("parameters", name))),
        "responses": {"200": {"description": "Done", "content": content}, "default": refer("responses", "Problem")},
    });
    operation["security"] = json!([]);
    if let Audience::Roles(roles) = endpoint.audience {
        operation["security"] = ["admin"].iter().chain(roles).map(|role| json!({"token": [role]})).collect();
        operation["responses"]["401"] = refer("responses", "Unauthorized");
        operation["responses"]["403"] = refer("responses", "Forbidden");
    }
    if let Some(body) = endpoint.body {
        operation["requestBody"] = refer("requestBodies", body);
    }
    operation
}
