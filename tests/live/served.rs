//! A `wayside serve`, and requests to it.

use serde_json::{Value as Json, json};

use crate::common::Folder;
use crate::running::Running;

pub struct Server {
    pub running: Running,
    pub base: String,
    pub folder: Folder,
}

impl Server {
    pub fn start(flags: &str) -> Self {
        let folder = Folder::new().with("secret.cq", "secret(x) : Car(x)");
        let running = Running::start(&folder, &format!("serve --listen 127.0.0.1:0 {flags}"));
        let base = format!("http://{}", running.address("http").trim_end_matches('/'));
        Self { running, base, folder }
    }

    pub fn request(&self, method: &str, path: &str) -> ureq::Request {
        ureq::request(method, &format!("{}{path}", self.base))
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        outcome(self.request("GET", path).call())
    }

    pub fn post(&self, path: &str, body: &str) -> (u16, Json) {
        let (status, text) = outcome(self.request("POST", path).send_string(body));
        (status, serde_json::from_str(&text).unwrap())
    }

    #[track_caller]
    pub fn refuses(&self, path: &str, body: &str, status: u16, part: &str) {
        let (got, reply) = self.post(path, body);
        assert!(got == status && reply["error"].as_str().unwrap().contains(part), "{got} {reply}");
    }

    /// Five stations agree on the time, and `car0` has this speed.
    pub fn report(&self, second: u32, kmh: u32) {
        let lines: String = (0..5)
            .map(|car| format!("speed(car{car}, {}) @ {second}\n", if car == 0 { kmh } else { 10 }))
            .collect();
        assert_eq!(self.post("/api/facts", &lines), (200, json!({"facts": 5})));
    }
}

pub fn outcome(result: Result<ureq::Response, ureq::Error>) -> (u16, String) {
    let reply = ureq::OrAnyStatus::or_any_status(result).unwrap();
    (reply.status(), reply.into_string().unwrap())
}
