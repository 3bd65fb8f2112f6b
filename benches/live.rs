//! Live operation on a generated city. Arguments choose among `alerts`, `rates` and `soak`; with none, all run.
//! The first two need `scripts/with-postgres`, and `rates` needs Mosquitto.

#[path = "city/city.rs"]
mod city;
#[path = "../tests/common/mod.rs"]
mod common;
#[path = "city/program.rs"]
mod program;
#[path = "../tests/live/running.rs"]
mod running;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/live/servers.rs"]
mod servers;

use std::io::Write;
use std::time::{Duration, Instant};

use itertools::Itertools;
use rumqttc::{Client, Event, MqttOptions, Packet, QoS};

use crate::city::{City, HEADER, STEPS_A_SECOND};
use crate::common::Folder;
use crate::program::{Program, database, median, memory, percentile, run_parts};
use crate::running::Running;
use crate::servers::Mosquitto;

const VEHICLES: usize = 5000;
const SECONDS: u32 = 150;
/// Reports are sent in slices of this many milliseconds, each at its end.
const SLICE: u64 = 10;
const LATENESS: Duration = Duration::from_millis(500);
const ALERTS: [&str; 2] = ["red-light-risk", "red-light-violation"];

fn main() {
    run_parts(&[("alerts", alerts), ("rates", rates), ("soak", soak)]);
}

fn watch(folder: &Folder, flags: &str) -> Program {
    let queries =
        ALERTS.map(String::from).into_iter().chain((1..=9).map(|number| format!("papers/q{number}")));
    let map = ["--data".into(), folder.path().join("map.facts").to_str().unwrap().into()];
    let arguments = format!("watch --crs local --data - {flags}");
    Program::start(&arguments.split_whitespace().collect_vec(), &queries.chain(map).collect_vec())
}

/// The feed comes at the pace of its times. A tick is due once that pace has passed it by the lateness.
fn alerts() {
    let Some(url) = database("alerts") else { return println!("This part needs `scripts/with-postgres`.") };
    let mut city = City::new(VEHICLES, 1);
    let (folder, mut slices) = (
        Folder::new().with("map.facts", city.map()),
        vec![String::new(); (u64::from(SECONDS) * 1000 / SLICE) as usize],
    );
    (0..SECONDS)
        .for_each(|second| slices[(u64::from(second) * 1000 / SLICE) as usize] += &city.signals(second));
    for _ in 0..SECONDS * STEPS_A_SECOND {
        city.step(|report| {
            slices[((report.seconds * 1000.0).round() as u64 / SLICE) as usize] += &(report.row() + "\n")
        });
    }
    let (mut input, process, lines) =
        watch(&folder, &format!("--every 1s --lateness {}ms --db {url}", LATENESS.as_millis())).collect();
    std::thread::sleep(Duration::from_secs(2));
    writeln!(input, "{HEADER}").unwrap();
    let started = Instant::now();
    for (slice, count) in slices.iter().zip(1..) {
        std::thread::sleep(Duration::from_millis(count * SLICE).saturating_sub(started.elapsed()));
        input.write_all(slice.as_bytes()).unwrap();
    }
    let peak = memory(process, "VmHWM");
    drop(input);
    let lines = lines.join().unwrap();
    let behind = started.elapsed().as_secs_f64() - f64::from(SECONDS);
    println!(
        "{VEHICLES} vehicles for {SECONDS} s: all is committed {behind:.1} s after the last report, with {:.0} MB at most.\n",
        peak / 1e6
    );
    println!("| after the lateness, ms | ticks | median | 99th percentile | most |\n|{}", " --- |".repeat(5));
    for query in ["risk", "violation", "q9"] {
        let delay = |(came, line): &(Instant, String)| {
            let tick: u64 =
                line.strip_prefix(&format!("{{\"query\": \"{query}\", \"at\": "))?.parse().ok()?;
            Some(
                came.saturating_duration_since(started + Duration::from_secs(tick) + LATENESS).as_secs_f64()
                    * 1000.0,
            )
        };
        let delays = lines.iter().filter_map(delay).collect_vec();
        let [middle, high] = [50, 99].map(|rank| percentile(delays.clone(), rank));
        println!(
            "| `{query}` | {} | {middle:.0} | {high:.0} | {:.0} |",
            delays.len(),
            delays.iter().copied().fold(0.0, f64::max)
        );
    }
}

/// Reports a second into PostGIS, each a position and a speed as `.facts`, up to their last commit.
fn rates() {
    let Some(_) = database("rates") else { return println!("This part needs `scripts/with-postgres`.") };
    let (mut city, mut reports) = (City::new(VEHICLES, 1), Vec::new());
    (0..20 * STEPS_A_SECOND).for_each(|_| city.step(|report| reports.push(report.facts())));
    println!("| source | reports a message | reports a second |\n|{}", " --- |".repeat(3));
    let (text, broker) = (reports.concat(), Mosquitto::start());
    let piped = held_rate("-", reports.len(), |ingest| ingest.write(&text));
    println!("| standard input | | {:.0} |", piped.unwrap());
    for (size, count) in [(1, reports.len() / 5), (15, reports.len())] {
        let messages = reports[..count].chunks(size).map(<[String]>::concat).collect_vec();
        let topic = format!("rates/{size}");
        let published = held_rate(&broker.url(&topic), count, |_| publish(broker.port, &topic, &messages));
        println!("| MQTT, QoS 1 | {size} | {:.0} |", published.unwrap());
        let messages = reports.chunks(size).map(<[String]>::concat).collect_vec();
        let without_loss = |rate: &usize| {
            let (messages, mut kept_pace) = (&messages[..messages.len().min(5 * rate / size)], false);
            let held = held_rate("udp://127.0.0.1:0", (messages.len() * size).min(reports.len()), |ingest| {
                kept_pace = send(&ingest.address("udp"), messages, rate / size);
            });
            held.is_some() && kept_pace
        };
        let held = [12_500, 25_000, 50_000, 100_000, 200_000].into_iter().take_while(without_loss).last();
        println!("| UDP, doubling up to the first loss | {size} | {} |", held.unwrap_or(0));
    }
}

/// `None` if some reports are lost.
fn held_rate(source: &str, reports: usize, feed: impl FnOnce(&mut Running)) -> Option<f64> {
    let (folder, url) = (Folder::new(), database("rates")?);
    let mut ingest = Running::start(&folder, &format!("ingest {source} --crs local --db {url}"));
    if source != "-" {
        ingest.awaits("listening");
    }
    let started = Instant::now();
    feed(&mut ingest);
    let mut client = postgres::Client::connect(&url, postgres::NoTls).unwrap();
    let (mut known, mut changed) = (0, Instant::now());
    while known < 2 * reports as i64 && changed.elapsed() < Duration::from_secs(4) {
        std::thread::sleep(Duration::from_millis(100));
        let count = client
            .query_one("SELECT coalesce(sum(cardinality(micros)), 0) FROM wayside.block", &[])
            .map_or(0, |row| row.get(0));
        if std::mem::replace(&mut known, count) < count {
            changed = Instant::now();
        }
    }
    (known == 2 * reports as i64).then(|| reports as f64 / started.elapsed().as_secs_f64())
}

fn publish(port: u16, topic: &str, messages: &[String]) {
    let (client, mut connection) = Client::new(MqttOptions::new("bench", "127.0.0.1", port), messages.len());
    messages.iter().for_each(|message| client.publish(topic, QoS::AtLeastOnce, false, &**message).unwrap());
    connection
        .iter()
        .filter(|event| matches!(event.as_ref().unwrap(), Event::Incoming(Packet::PubAck(_))))
        .nth(messages.len() - 1);
}

/// Whether the sender itself kept the pace.
fn send(address: &str, messages: &[String], rate: usize) -> bool {
    let (socket, started) = (std::net::UdpSocket::bind("127.0.0.1:0").unwrap(), Instant::now());
    socket.connect(address).unwrap();
    for (index, message) in messages.iter().enumerate() {
        std::thread::sleep(
            Duration::from_millis((index * 1000 / rate) as u64).saturating_sub(started.elapsed()),
        );
        socket.send(message.as_bytes()).unwrap();
    }
    started.elapsed().as_secs_f64() < 1.05 * messages.len() as f64 / rate as f64
}

/// A day at full speed. 100 vehicles report each second, and each has a new name every five minutes.
fn soak() {
    println!("| resident memory, MB | second hour | last hour | ratio |\n|{}", " --- |".repeat(4));
    for flags in ["", "--retain 30min"] {
        let mut city = City::new(100, 1);
        city.renamed_after = Some(300);
        let folder = Folder::new().with("map.facts", city.map());
        let (mut input, process, lines) = watch(&folder, &format!("--every 20s {flags}")).collect();
        let mut minute = |number: u32| {
            let mut text = format!("{HEADER}\n");
            for second in 60 * number..60 * number + 60 {
                text += &city.signals(second);
                city.step(|report| text += &(report.row() + "\n"));
                (1..STEPS_A_SECOND).for_each(|_| city.step(drop));
            }
            input.write_all(text.as_bytes()).unwrap();
            memory(process, "VmRSS") / 1e6
        };
        let hours =
            (0..24).map(|hour| median((0..60).map(|number| minute(60 * hour + number)))).collect_vec();
        drop(input);
        assert!(lines.join().unwrap().len() > 10_000);
        println!("| `watch {flags}` | {:.1} | {:.1} | {:.2} |", hours[1], hours[23], hours[23] / hours[1]);
    }
}
