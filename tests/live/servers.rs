//! A broker and a database server of a test's own, which it may restart.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rumqttc::{Client, Event, MqttOptions, Packet, QoS};

use crate::common::Folder;
use crate::running::{eventually, signal};

/// As the manual gives them.
const SETTINGS: &str =
    "persistence true\nqueue_qos0_messages true\nmax_queued_messages 0\nmax_inflight_messages 10000\n";

pub struct Mosquitto {
    pub port: u16,
    pub folder: Folder,
    child: Option<Child>,
}

impl Mosquitto {
    pub fn start() -> Self {
        Self::with(Folder::new(), "allow_anonymous true")
    }

    /// `settings` are those of its listener, and may name files in `folder`.
    pub fn with(folder: Folder, settings: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        // Started by root, it becomes another user.
        std::fs::set_permissions(folder.path(), std::fs::Permissions::from_mode(0o777)).unwrap();
        folder.write(
            "mosquitto.conf",
            format!("{SETTINGS}persistence_location ./\nlistener {port} 127.0.0.1\n{settings}\n"),
        );
        let mut broker = Self { port, folder, child: None };
        broker.resume();
        broker
    }

    pub fn url(&self, topic: &str) -> String {
        format!("mqtt://127.0.0.1:{}/{topic}", self.port)
    }

    pub fn publish(&self, topic: &str, messages: impl IntoIterator<Item = Vec<u8>>) {
        publish(self.port, topic, messages);
    }

    pub fn signal(&self, name: &str) {
        signal(self.child.as_ref().unwrap(), name);
    }

    pub fn stop(&mut self) {
        if let Some(mut child) = self.child.take() {
            // A test may have frozen it.
            ["TERM", "CONT"].into_iter().for_each(|name| signal(&child, name));
            child.wait().unwrap();
        }
    }

    pub fn resume(&mut self) {
        let mut command = Command::new("mosquitto");
        command
            .env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()))
            .args(["-c", "mosquitto.conf"]);
        let started = command.current_dir(self.folder.path()).stderr(Stdio::null()).spawn();
        self.child = Some(started.expect("this test needs Mosquitto: run it with scripts/test"));
        eventually(|| "the broker".into(), || TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }
}

/// Returns once the broker has confirmed each message.
pub fn publish(port: u16, topic: &str, messages: impl IntoIterator<Item = Vec<u8>>) {
    let messages = Vec::from_iter(messages);
    let (client, mut connection) = Client::new(MqttOptions::new("sender", "127.0.0.1", port), messages.len());
    let sent = messages
        .into_iter()
        .map(|message| client.publish(topic, QoS::AtLeastOnce, false, message).unwrap())
        .count();
    let confirmed = connection
        .iter()
        .filter(|event| matches!(event.as_ref().unwrap(), Event::Incoming(Packet::PubAck(_))));
    assert_eq!(confirmed.take(sent).count(), sent);
}

impl Drop for Mosquitto {
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct Postgres {
    pub url: String,
    child: Child,
}

impl Postgres {
    pub fn start() -> Self {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/with-postgres"));
        command.args(["sh", "-c", "echo $WAYSIDE_TEST_DB; cat"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut child, mut url) = (command.spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
        Self { url: url.trim().into(), child }
    }

    pub fn client(&self) -> postgres::Client {
        postgres::Client::connect(&self.url, postgres::NoTls).unwrap()
    }

    /// `mode` is `fast`, or `immediate` for a crash.
    pub fn restart(&self, mode: &str) {
        let data: String = self.client().query_one("SHOW data_directory", &[]).unwrap().get(0);
        let owner = std::fs::metadata(&data).unwrap();
        let mut command = Command::new("pg_ctl");
        command.args(["restart", "--wait", "-m", mode, "-D", &data, "--log", &format!("{data}/../log")]);
        assert!(
            command
                .current_dir(&data)
                .uid(owner.uid())
                .gid(owner.gid())
                .stdout(Stdio::null())
                .status()
                .unwrap()
                .success()
        );
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        self.child.wait().unwrap();
    }
}
