//! MQTT as a source and as a sink.

use std::process::Command;

use rumqttc::{Client, Event, MqttOptions, Packet, QoS};
use serde_json::{Value, json};

use crate::common::{Folder, Outcome};
use crate::running::{Running, eventually};
use crate::servers::Mosquitto;
use crate::stream::{FAST, folder, traffic};

#[test]
fn answers_come_from_a_broker_and_go_back_to_it() {
    let (broker, folder) = (Mosquitto::start(), folder().with("d.facts", traffic(0..9)));
    let (client, mut connection) = Client::new(MqttOptions::new("test", "127.0.0.1", broker.port), 10);
    client.subscribe("alerts/#", QoS::AtLeastOnce).unwrap();
    let mut packets = connection
        .iter()
        .filter_map(|event| if let Event::Incoming(packet) = event.unwrap() { Some(packet) } else { None });
    packets.find(|packet| matches!(packet, Packet::SubAck(_)));

    let flags = "fast.cq --every 1s --to 5 --format json";
    let watch = Running::start(
        &folder,
        &format!("watch {flags} --data {} --publish {}", broker.url("city/#"), broker.url("alerts")),
    );
    watch.awaits("listening");
    folder.run(&format!("replay d.facts --to {} --speed max", broker.url("city/north"))).succeeded();
    let expected = folder.run(&format!("watch {flags} --data d.facts")).lines();
    assert_eq!(watch.end().lines(), expected);
    let published =
        packets.filter_map(|packet| if let Packet::Publish(message) = packet { Some(message) } else { None });
    for (change, message) in expected.iter().zip(published) {
        assert_eq!(
            (&*message.topic, &serde_json::from_slice::<Value>(&message.payload).unwrap()),
            ("alerts/fast", change)
        );
    }
}

#[test]
fn the_repl_pushes_and_pulls_and_outlives_its_broker() {
    let (mut broker, folder) =
        (Mosquitto::start(), Folder::new().with("a.facts", traffic(0..4)).with("b.facts", traffic(4..9)));
    let mut repl =
        Running::start(&folder, &format!("repl --data {} --idle 1h --format json", broker.url("t")));
    repl.awaits("listening");
    repl.write(&format!(":watch 1s {FAST}\nready() : 1 = 1\n"));
    repl.awaits("ready");
    folder.run(&format!("replay a.facts --to {} --speed max", broker.url("t"))).succeeded();
    repl.awaits(r#""added": [["c1"]]"#);
    broker.stop();
    repl.awaits("trying again");
    broker.resume();
    repl.awaits("is back");
    folder.run(&format!("replay b.facts --to {} --speed max", broker.url("t"))).succeeded();
    repl.awaits(r#""added": [["c5"]]"#);
    repl.write(":unwatch fast\n:unwatch fast\nq(n) : speed(\"c0\", n)[count, all]\n");
    let lines = repl.close_input().lines();
    assert!(lines[lines.len() - 2]["error"].as_str().unwrap().contains("no standing query"));
    assert_eq!(lines[lines.len() - 1]["rows"], json!([[9]]));
}

#[test]
fn tls_and_credentials_are_checked() {
    let files = Folder::new();
    let make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -keyout key.pem -out cert.pem \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
                && mosquitto_passwd -b -c users ann 's3cret/@' && chmod a+r key.pem users";
    Outcome::of(Command::new("sh").args(["-c", make]).current_dir(files.path())).succeeded();
    let broker = Mosquitto::with(files, "certfile cert.pem\nkeyfile key.pem\npassword_file users");
    let folder = folder().with("d.facts", traffic(0..9));
    let start = |arguments: &str, password: &str, trusts: bool| {
        let arguments = format!("{arguments} mqtts://ann:{password}@127.0.0.1:{}/t", broker.port);
        let mut command = folder.command(&arguments.split(' ').collect::<Vec<_>>());
        Running::of(command.envs(trusts.then(|| ("SSL_CERT_FILE", broker.folder.path().join("cert.pem")))))
    };
    let watch = |password, trusts| start("watch fast.cq --every 1s --data", password, trusts);
    let refusals =
        [(watch("s3cret", true), "refuses this user"), (watch("s3cret%2F%40", false), "SSL_CERT_FILE")];
    for (refused, advice) in refusals {
        let outcome = refused.end().says(&[advice]);
        assert!(outcome.status == Some(1) && !outcome.stderr.contains("s3cret"));
    }
    let watch = watch("s3cret%2F%40", true);
    watch.awaits("listening");
    start("replay d.facts --speed max --to", "s3cret%2F%40", true).end().succeeded();
    eventually(|| watch.stderr(), || watch.stdout().contains("+ fast(v=c5)"));
    assert!(!watch.signal("TERM").succeeded().stderr.contains("s3cret"));
}
