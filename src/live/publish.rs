//! Publishes messages to an MQTT broker, each at least once.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rumqttc::{Event, MqttOptions, Packet, QoS};
use tokio::sync::mpsc;

use super::backoff::Backoff;
use super::endpoint::Broker;
use super::{Tell, mqtt};
use crate::diagnostic::{Diagnostic, Result};

/// The most messages that may wait in the queue. While it is full, `send` blocks.
const QUEUE: usize = 1024;
/// How long `finish` waits while nothing gets through.
const PATIENCE: Duration = Duration::from_secs(10);

/// A topic and a payload.
type Message = (String, Vec<u8>);

pub struct Publisher {
    topic: String,
    queue: mpsc::Sender<Message>,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Publisher {
    pub fn start(broker: &Broker, tell: Tell) -> Result<Self> {
        if broker.topic.is_empty() || !rumqttc::valid_topic(&broker.topic) {
            let cause = Diagnostic::new(format!("{broker}: publishing needs a topic without wildcards"));
            return Err(cause.hint("end the URL with one, as in mqtt://localhost/traffic"));
        }
        let (options, (queue, waiting), own) =
            (mqtt::options(broker, None)?, mpsc::channel(QUEUE), broker.clone());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let thread = std::thread::spawn(move || runtime.block_on(publish(&own, &options, waiting, tell)));
        Ok(Self { topic: broker.topic.clone(), queue, thread: Some(thread) })
    }

    /// Publishes to the publisher's topic, or to the given `level` below that topic.
    pub fn send(&mut self, level: Option<&str>, payload: Vec<u8>) -> Result<()> {
        let below =
            |level: &str| format!("{}/{}", self.topic.trim_end_matches('/'), level.replace(['+', '#'], "_"));
        match self.queue.blocking_send((level.map_or_else(|| self.topic.clone(), below), payload)) {
            Ok(()) => Ok(()),
            Err(_) => joined(self.thread.take()),
        }
    }

    /// Waits until the broker has acknowledged every message.
    pub fn finish(self) -> Result<()> {
        drop(self.queue);
        joined(self.thread)
    }
}

fn joined(thread: Option<JoinHandle<Result<()>>>) -> Result<()> {
    thread
        .and_then(|thread| thread.join().ok())
        .unwrap_or_else(|| Err(Diagnostic::new("publishing has stopped")))
}

async fn publish(
    broker: &Broker,
    options: &MqttOptions,
    mut waiting: mpsc::Receiver<Message>,
    tell: Tell,
) -> Result<()> {
    // A broker acknowledges in order. Unacknowledged messages are sent again on the next connection.
    let (unconfirmed, mut backoff, mut confirmed) =
        (RefCell::new(VecDeque::<Message>::new()), Backoff::new(tell), Instant::now());
    loop {
        let (client, mut events) = mqtt::connect(options);
        let send = async {
            let again = unconfirmed.borrow().clone();
            for (topic, payload) in again {
                client.publish(topic, QoS::AtLeastOnce, false, payload).await?;
            }
            while let Some((topic, payload)) = waiting.recv().await {
                unconfirmed.borrow_mut().push_back((topic.clone(), payload.clone()));
                client.publish(topic, QoS::AtLeastOnce, false, payload).await?;
            }
            while !unconfirmed.borrow().is_empty() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            Ok::<(), rumqttc::ClientError>(())
        };
        let confirm = async {
            loop {
                match events.poll().await {
                    Ok(Event::Incoming(Packet::PubAck(_))) => _ = unconfirmed.borrow_mut().pop_front(),
                    Ok(Event::Incoming(Packet::ConnAck(_))) => backoff.succeeded(broker),
                    Ok(_) => continue,
                    Err(error) => return mqtt::failure(broker, &error),
                }
                confirmed = Instant::now();
            }
        };
        let cause = tokio::select! {
            Ok(()) = send => return Ok(()),
            cause = confirm => cause,
        };
        if !cause.is_transient() || waiting.is_closed() && confirmed.elapsed() > PATIENCE {
            return Err(cause);
        }
        tokio::time::sleep(backoff.failed(cause)).await;
    }
}
