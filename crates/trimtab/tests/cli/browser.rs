//! Headless Chromium, driven through its DevTools pipe. It reaches local files and 127.0.0.1 only.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::live::until;

/// A name that would do harm if it were taken for HTML.
pub const MARKUP: &str = r#""'><img src=stray.png><script>console.error(1)</script>"#;

const FLAGS: [&str; 9] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/// Only so that a hung browser fails the test instead of blocking it.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    events: Vec<Value>,
    session: Option<Value>,
    calls: u64,
    _profile: TempDir,
}

/// What a page has done.
#[derive(Debug, Default, PartialEq)]
pub struct Visit {
    /// What it asked for beyond itself.
    pub requests: Vec<String>,
    /// Everything that reached the console.
    pub complaints: Vec<String>,
}

fn chromium() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let mut candidates = env::split_paths(&path).flat_map(|folder| names.map(|name| folder.join(name)));
    let found = env::var_os("CHROMIUM").map(PathBuf::from).or_else(|| candidates.find(|file| file.is_file()));
    found
        .filter(|file| file.is_file())
        .expect("these tests need Chromium: put it on PATH, or its full path in CHROMIUM")
}

impl Browser {
    pub fn start() -> Self {
        let profile = TempDir::new().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        // The pipe is descriptors 3 and 4, which the shell can set up without unsafe code.
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#]).arg(chromium()).args(FLAGS);
        command.arg(format!("--user-data-dir={}", profile.path().display())).args(is_root.then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();

        let (sender, messages) = mpsc::channel();
        let pipe = BufReader::new(process.stdout.take().unwrap()).split(0).map_while(Result::ok);
        thread::spawn(move || {
            pipe.map(|bytes| serde_json::from_slice(&bytes).unwrap()).try_for_each(|it| sender.send(it))
        });

        let mut browser = Self { process, messages, events: Vec::new(), session: None, calls: 0, _profile: profile };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Page", "Network", "Log", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Page.setLifecycleEventsEnabled", json!({"enabled": true}));
        browser
    }

    pub fn visit(&mut self, file: &Path) -> Visit {
        self.navigate(&format!("file://{}", file.display()), "networkIdle");
        self.activity()
    }

    /// For a page whose network is never idle.
    pub fn open(&mut self, url: &str) {
        self.navigate(url, "load");
    }

    fn navigate(&mut self, url: &str, stage: &str) {
        self.events.clear();
        let loader = self.call("Page.navigate", json!({"url": url}))["loaderId"].take();
        let is_there = |event: &Value| event["params"]["name"] == stage && event["params"]["loaderId"] == loader;
        while !self.events.iter().any(is_there) {
            self.events.push(self.receive());
        }
    }

    /// Since the page was opened.
    pub fn activity(&self) -> Visit {
        let mut visit = Visit::default();
        for event in &self.events {
            let detail = &event["params"];
            match event["method"].as_str().unwrap_or_default() {
                // The request for the page itself has its loader's id.
                "Network.requestWillBeSent" if detail["requestId"] != detail["loaderId"] => {
                    visit.requests.push(detail["request"]["url"].to_string());
                }
                "Log.entryAdded" | "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" => {
                    visit.complaints.push(detail.to_string());
                }
                _ => {}
            }
        }
        visit
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let mut outcome = self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}));
        assert!(outcome["exceptionDetails"].is_null(), "{outcome}");
        outcome["result"]["value"].take()
    }

    /// The text of the first element that the selector finds, or none.
    pub fn text(&mut self, selector: &str) -> String {
        let text = self.evaluate(&format!("document.querySelector({})?.textContent", json!(selector)));
        text.as_str().unwrap_or_default().into()
    }

    /// Waits until an element is in sight, with this text in it.
    #[track_caller]
    pub fn shows(&mut self, selector: &str, text: &str) {
        println!("waiting for {text:?} in {selector}");
        let is_it = format!("it => it.checkVisibility() && it.textContent.includes({})", json!(text));
        until(|| self.evaluate(&format!("[...document.querySelectorAll({})].some({is_it})", json!(selector))) == true);
    }

    /// With the mouse, so it fails on an element that is covered.
    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        self.shows(selector, "");
        let centre = self.evaluate(&format!(
            "{{ const it = document.querySelector({});
               it.scrollIntoView({{block: 'center'}});
               const box = it.getBoundingClientRect();
               [box.x + box.width / 2, box.y + box.height / 2] }}",
            json!(selector)
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": centre[0], "y": centre[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    #[track_caller]
    pub fn type_into(&mut self, selector: &str, text: &str) {
        self.click(selector);
        self.call("Input.insertText", json!({"text": text}));
    }

    pub fn shows_markup_as_text(&mut self, selector: &str) -> bool {
        self.text(selector).contains(MARKUP)
            && self.evaluate("document.querySelector('img, body script') === null") == true
    }

    pub fn fits_a_phone(&mut self) -> bool {
        self.set_width(360);
        self.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)");
        self.evaluate("document.documentElement.scrollWidth <= innerWidth") == true
    }

    pub fn set_width(&mut self, width: u32) {
        let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    pub fn set_media(&mut self, media: &str, scheme: &str) {
        let features = [json!({"name": "prefers-color-scheme", "value": scheme})];
        self.call("Emulation.setEmulatedMedia", json!({"media": media, "features": features}));
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").expect("Chromium has quit");
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn receive(&self) -> Value {
        self.messages.recv_timeout(PATIENCE).expect("Chromium has quit, or hangs")
    }
}

impl Drop for Browser {
    /// Chromium quits, with its children, when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        while self.messages.recv_timeout(PATIENCE).is_ok() {}
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
