//! Nothing that the broker has accepted is lost, whatever is killed or restarted.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rumqttc::{Client, Event, MqttOptions, Packet, QoS};

use crate::common::Folder;
use crate::running::{Running, eventually};
use crate::servers::{Mosquitto, Postgres};

const ROUNDS: u64 = 3;
const BURST: i64 = 1500;

/// Sends the facts with these numbers, each until the broker has confirmed it.
fn publish(port: u16, numbers: std::ops::Range<i64>) {
    let mut next = numbers.start;
    while next < numbers.end {
        let (client, mut connection) =
            Client::new(MqttOptions::new("publisher", "127.0.0.1", port), BURST as usize);
        for number in next..numbers.end {
            let fact = format!("speed(v{}, {number}) @ {}", number % 500, number as f64 / 500.0);
            client.publish("t", QoS::AtLeastOnce, false, fact).unwrap();
        }
        let confirmed = connection
            .iter()
            .map_while(Result::ok)
            .filter(|event| matches!(event, Event::Incoming(Packet::PubAck(_))));
        next += confirmed.take((numbers.end - next) as usize).count() as i64;
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn the_database_ends_with_exactly_what_the_broker_accepted() {
    let (mut broker, server, folder) = (Mosquitto::start(), Postgres::start(), Folder::new());
    let (command, port) = (format!("ingest {} --db {}", broker.url("t"), server.url), broker.port);
    let mut ingester = Running::start(&folder, &command);
    ingester.awaits("listening");
    let (sent, is_over, mut dice) = (Mutex::new(0), AtomicBool::new(false), 2016u64);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut sent = sent.lock().unwrap();
            while !is_over.load(Ordering::Relaxed) && *sent < 400 * BURST {
                publish(port, *sent..*sent + BURST);
                *sent += BURST;
            }
        });
        for (round, fault) in
            (0..ROUNDS).flat_map(|round| (0..3).map(move |fault| (round, (fault + round) % 3)))
        {
            dice = dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            std::thread::sleep(Duration::from_millis(200 + (dice >> 33) % 900));
            match fault {
                0 => {
                    let killed =
                        std::mem::replace(&mut ingester, Running::start(&folder, "--version")).signal("KILL");
                    assert_eq!(killed.status, None, "{}", killed.stderr);
                    ingester = Running::start(&folder, &command);
                    ingester.awaits("listening");
                }
                1 => server.restart(if round == 1 { "immediate" } else { "fast" }),
                _ => {
                    broker.stop();
                    broker.resume();
                }
            }
        }
        is_over.store(true, Ordering::Relaxed);
    });
    let sent = sent.into_inner().unwrap();
    let count = || {
        server
            .client()
            .query_one("SELECT coalesce(sum(cardinality(subjects)), 0) FROM wayside.block", &[])
            .unwrap()
            .get::<_, i64>(0)
    };
    eventually(|| format!("{sent} facts, with {} there: {}", count(), ingester.stderr()), || count() >= sent);
    ingester.signal("TERM").succeeded();
    let stored = server.client().query("SELECT unnest(numbers)::bigint FROM wayside.block", &[]).unwrap();
    assert!(sent >= 5 * BURST);
    assert_eq!(stored.len() as i64, sent);
    assert!(stored.iter().map(|row| row.get(0)).collect::<BTreeSet<i64>>().into_iter().eq(0..sent));
}
