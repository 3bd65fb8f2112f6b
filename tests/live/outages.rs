//! A broken feed is no silent road: time is held, and the record ends as that of an unbroken run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::common::{Database, Folder};
use crate::running::{Running, eventually};
use crate::served::Server;
use crate::servers::Mosquitto;
use crate::stream::{folder, traffic};

const SECONDS: i32 = 20;
const WATCH: &str = "watch fast.cq --every 1s --to 16 --record";

fn record(folder: &Folder, database: &Database) -> Value {
    folder.query("q(v, i) : fast(v)[all] @ i", &format!("--db {} --at 100", database.url)).rows()
}

/// Publishes a second of traffic each second, and later what could not be sent. `disturb` runs meanwhile.
fn with_traffic(port: u16, disturb: impl FnOnce(&AtomicBool)) {
    let (started, is_reachable) = (Instant::now(), AtomicBool::new(true));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for second in 0..SECONDS {
                let is_due =
                    || started.elapsed().as_secs() >= second as u64 && is_reachable.load(Ordering::Relaxed);
                eventually(|| "the broker".into(), is_due);
                crate::servers::publish(port, "t", [traffic(second..second + 1).into_bytes()]);
            }
        });
        // Between two messages.
        std::thread::sleep(Duration::from_millis(5500));
        disturb(&is_reachable);
    });
}

#[test]
fn the_record_is_whole_whether_ingest_is_killed_or_the_broker_goes_or_hangs() {
    let disturbed = |fault: &str| {
        let (mut broker, database, folder) = (Mosquitto::start(), Database::new(), folder());
        let command = format!("ingest {} --db {}", broker.url("t"), database.url);
        let mut ingest = Some(Running::start(&folder, &command));
        ingest.as_ref().unwrap().awaits("listening");
        let watch = Running::start(&folder, &format!("{WATCH} --follow --db {}", database.url));
        with_traffic(broker.port, |is_reachable| {
            is_reachable.store(fault == "ingest", Ordering::Relaxed);
            match fault {
                "ingest" => _ = ingest.take().unwrap().signal("KILL"),
                "stop" => broker.stop(),
                _ => broker.signal("STOP"),
            }
            std::thread::sleep(Duration::from_secs(7));
            watch.awaits("is down, so the stream's time is held");
            match fault {
                "ingest" => ingest = Some(Running::start(&folder, &command)),
                "stop" => broker.resume(),
                _ => broker.signal("CONT"),
            }
            // Publishers come back later than subscribers.
            std::thread::sleep(Duration::from_secs(3));
            is_reachable.store(true, Ordering::Relaxed);
        });
        assert!(!watch.end().succeeded().stderr.contains("late fact"), "{fault}");
        record(&folder, &database)
    };
    let (folder, reference) = (folder().with("all.facts", traffic(0..SECONDS)), Database::new());
    folder.run(&format!("{WATCH} --data all.facts --db {}", reference.url)).succeeded();
    let expected = record(&folder, &reference);
    assert!(expected.as_array().unwrap().len() > 15);
    std::thread::scope(|scope| {
        for fault in ["ingest", "stop", "hang"] {
            let (disturbed, expected) = (&disturbed, &expected);
            scope.spawn(move || assert_eq!(&disturbed(fault), expected, "{fault}"));
        }
    });
}

#[test]
fn a_server_shows_an_outage_and_a_silent_road_still_ticks() {
    let mut broker = Mosquitto::start();
    let server = Server::start(&format!("--idle 500ms --data {}", broker.url("t")));
    let watermark =
        || serde_json::from_str::<Value>(&server.get("/api/status").1).unwrap()["watermark"].as_f64();
    let awaits_health =
        |text: &str| eventually(|| server.get("/health").1, || server.get("/health") == (200, text.into()));
    server.running.awaits("listening on mqtt");
    broker.publish("t", [traffic(0..3).into_bytes()]);
    eventually(|| "time to go on".into(), || watermark() > Some(3.0));
    broker.stop();
    awaits_health("degraded: 1 source down\n");
    let held = watermark();
    assert!(server.get("/metrics").1.contains("\nwayside_sources_down 1\n"));
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(watermark(), held);
    broker.resume();
    awaits_health("degraded: 1 source catching up\n");
    awaits_health("ok\n");
    eventually(|| "time to go on".into(), || watermark() > held);
}

#[test]
fn ticks_wait_for_one_of_two_sources_only_so_long() {
    let (up, mut down, folder) = (Mosquitto::start(), Mosquitto::start(), folder());
    let flags = format!("--idle 1h --max-outage 10s --data {} --data {}", up.url("t"), down.url("t"));
    let watch = Running::start(&folder, &format!("watch fast.cq --every 1s {flags}"));
    eventually(|| watch.stderr(), || watch.stderr().matches("listening").count() == 2);
    up.publish("t", [traffic(0..5).into_bytes()]);
    watch.awaits("00:00:02");
    down.stop();
    watch.awaits("time is held at 4");
    up.publish("t", [traffic(5..12).into_bytes()]);
    std::thread::sleep(Duration::from_secs(1));
    assert!(!watch.stdout().contains("00:00:05"));
    up.publish("t", [traffic(12..20).into_bytes()]);
    watch.awaits("ticks go on without it").awaits("00:00:17");
}

#[test]
fn a_cam_that_has_waited_at_the_broker_keeps_its_time_or_is_set_aside() {
    let (broker, database, folder) = (Mosquitto::start(), Database::new(), Folder::new());
    let start =
        || Running::start(&folder, &format!("ingest {} --db {} --idle 100ms", broker.url("t"), database.url));
    let first = start();
    eventually(
        || first.stderr(),
        || {
            database
                .client()
                .query_one("SELECT FROM wayside.state WHERE feeds::text LIKE '%\"up\"%'", &[])
                .is_ok()
        },
    );
    first.signal("KILL");
    let wait_and_send = |waited: u64, ago: u64, station: u32| {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64;
        let (sent, since) = (now - 1000 * ago, (now - 1000 * waited) * 1000);
        // Stands in for the wait.
        let earlier = format!(
            "UPDATE wayside.state SET feeds = (SELECT jsonb_object_agg(key, jsonb_set(value, '{{state}}',
                 value->'state' || '{{\"drained\": {since}, \"reached\": null}}')) FROM jsonb_each(feeds))"
        );
        database.client().batch_execute(&earlier).unwrap();
        let cam = json!({"stationID": station, "generationDeltaTime": (sent - 1_072_915_200_000 + 5000) % 65_536,
            "camParameters": {"basicContainer": {"stationType": 5, "referencePosition": {"latitude": 52.2, "longitude": 10.5}}}});
        broker.publish("t", [cam.to_string().into_bytes(), cam.to_string().into_bytes()]);
        (start(), sent)
    };
    let (ingest, sent) = wait_and_send(42, 40, 1);
    let times = || database.column("SELECT (extract(epoch FROM time) * 1000)::bigint FROM wayside.positions");
    eventually(|| ingest.stderr(), || !times().is_empty());
    ingest.signal("TERM").succeeded();
    let (ingest, _) = wait_and_send(200, 100, 2);
    ingest.awaits("may have waited at the broker");
    ingest.signal("TERM").succeeded();
    assert_eq!(times(), [sent.to_string()]);
}
