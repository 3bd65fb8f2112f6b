//! Subscribing to an MQTT broker. A message is acknowledged only through its receipt.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use rumqttc::tokio_rustls::rustls::{ClientConfig, RootCertStore};
use rumqttc::{
    AsyncClient, ConnectReturnCode, ConnectionError, EventLoop, MqttOptions, Outgoing, Packet, Publish, QoS,
    SubscribeReasonCode, TlsConfiguration, Transport,
};
use sha2::{Digest, Sha256};
use tokio::sync::{mpsc, watch};

use super::backoff::Backoff;
use super::endpoint::Broker;
use super::hub::{Event, Inlet, Receipt};
use super::link::{Link, PROBE_PERIOD};
use crate::diagnostic::{Diagnostic, Result};

const KEEP_ALIVE: Duration = Duration::from_secs(30);
/// The largest packet that MQTT allows. A smaller limit would break the connection at the same message again and again.
const MAX_PACKET: usize = 268_435_455;
const QUEUE: usize = 1024;
/// Leaving a topic that was never joined is a probe: it changes nothing, and is answered. Pings would do, but their
/// period is also the broker's patience with a client that is busy.
const PROBE_TOPIC: &str = "wayside/probe";

pub struct Subscription {
    broker: Broker,
    options: MqttOptions,
    link: Link,
}

/// The options for connecting to a broker. `id` is the client id of a session that the broker is to keep.
pub fn options(broker: &Broker, id: Option<String>) -> Result<MqttOptions> {
    let random_id = || format!("wayside-{:015x}", RandomState::new().hash_one(0) >> 4);
    let mut options = MqttOptions::new(id.clone().unwrap_or_else(random_id), &broker.host, broker.port);
    options
        .set_clean_session(id.is_none())
        .set_keep_alive(KEEP_ALIVE)
        .set_max_packet_size(MAX_PACKET, MAX_PACKET);
    if let Some((user, password)) = &broker.credentials {
        options.set_credentials(user, password);
    }
    if broker.is_encrypted {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        #[expect(
            deprecated,
            reason = "it takes the one provider that is built in, as PostgreSQL's connection does"
        )]
        let builder = ClientConfig::builder();
        let config = builder.with_root_certificates(roots).with_no_client_auth();
        options.set_transport(Transport::tls_with_config(TlsConfiguration::Rustls(Arc::new(config))));
    }
    Ok(options)
}

pub fn connect(options: &MqttOptions) -> (AsyncClient, EventLoop) {
    let (client, mut events) = AsyncClient::new(options.clone(), QUEUE);
    events.network_options.set_tcp_nodelay(true);
    (client, events)
}

/// Describes a connection error. The diagnostic is transient unless trying again cannot help.
pub fn failure(broker: &Broker, error: &ConnectionError) -> Diagnostic {
    let cause = |text: &dyn std::fmt::Display| Diagnostic::new(format!("{broker}: {text}"));
    match error {
        ConnectionError::ConnectionRefused(
            ConnectReturnCode::BadUserNamePassword | ConnectReturnCode::NotAuthorized,
        ) => cause(&"the broker refuses this user")
            .hint("check the user and the password, in the URL or in WAYSIDE_MQTT_PASSWORD"),
        ConnectionError::Tls(_) if error.to_string().contains("certificate") => {
            cause(error).hint("set SSL_CERT_FILE to the certificate of the broker's authority")
        }
        _ => cause(error).transient(),
    }
}

impl Subscription {
    pub fn new(broker: &Broker, session: Option<&str>, link: Link) -> Result<Self> {
        let broker = Broker {
            topic: Some(broker.topic.clone()).filter(|topic| !topic.is_empty()).unwrap_or("#".into()),
            ..broker.clone()
        };
        if !rumqttc::valid_filter(&broker.topic) {
            return Err(Diagnostic::new(format!("{broker}: this is no topic filter"))
                .hint("+ stands for one whole level, and # for all the rest"));
        }
        let suffix = if broker.rank > 0 { format!("-{}", broker.rank) } else { String::new() };
        // MQTT guarantees client ids of only up to 23 characters.
        let derived = |session| {
            format!(
                "wayside{}",
                hex::encode(&Sha256::digest(format!("{session}{suffix} {}", broker.topic))[..8])
            )
        };
        let mut options =
            options(&broker, broker.client_id.clone().map(|id| id + &suffix).or(session.map(derived)))?;
        options.set_manual_acks(true);
        Ok(Self { broker, options, link })
    }

    pub async fn run(self, source: usize, inlet: Inlet, mut closing: watch::Receiver<bool>) {
        let (mut backoff, mut has_connected) = (Backoff::new(inlet.tell), false);
        loop {
            // Each connection has its own channel of receipts, so that no acknowledgement goes to a later connection,
            // where its number may mean another message.
            let ((client, mut events), (receipts, mut due)) =
                (connect(&self.options), mpsc::unbounded_channel());
            let acknowledge = async {
                client.subscribe(&self.broker.topic, QoS::AtLeastOnce).await?;
                let mut probes = tokio::time::interval(PROBE_PERIOD);
                probes.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
                loop {
                    tokio::select! {
                        biased;
                        Some(pkid) = due.recv() => client.ack(&Publish { pkid, ..Publish::new("", QoS::AtLeastOnce, []) }).await?,
                        _ = probes.tick() => client.unsubscribe(PROBE_TOPIC).await?,
                        () = async { _ = closing.wait_for(|is_closing| *is_closing).await } => return client.disconnect().await,
                    }
                }
            };
            let receive = async {
                loop {
                    match events.poll().await.map_err(|error| failure(&self.broker, &error))? {
                        rumqttc::Event::Incoming(Packet::Publish(message)) => {
                            let (receipts, pkid) = (receipts.clone(), message.pkid);
                            let receipt = (message.qos != QoS::AtMostOnce)
                                .then(|| -> Receipt { Box::new(move || _ = receipts.send(pkid)) });
                            self.link.lock().receive(receipt.is_some());
                            let drained = self.link.lock().drained.1;
                            inlet.deliver_queued(source, message.payload.into(), receipt, drained).await;
                        }
                        rumqttc::Event::Incoming(Packet::ConnAck(accepted)) => {
                            self.link.lock().connect(accepted.session_present)
                        }
                        rumqttc::Event::Incoming(Packet::UnsubAck(_)) => self.link.lock().answer_probe(),
                        rumqttc::Event::Outgoing(Outgoing::Unsubscribe(_)) => self.link.lock().send_probe(),
                        rumqttc::Event::Outgoing(Outgoing::PubAck(_)) => self.link.lock().acknowledge(),
                        rumqttc::Event::Incoming(Packet::SubAck(granted))
                            if granted.return_codes.contains(&SubscribeReasonCode::Failure) =>
                        {
                            return Err(Diagnostic::new(format!(
                                "{}: the broker refuses this topic",
                                self.broker
                            )));
                        }
                        rumqttc::Event::Incoming(Packet::SubAck(_)) => {
                            backoff.succeeded(&self.broker);
                            if !std::mem::replace(&mut has_connected, true) {
                                (inlet.tell)(Diagnostic::note(format!("listening on {}", self.broker)));
                            }
                        }
                        rumqttc::Event::Outgoing(Outgoing::Disconnect) => return Ok(()),
                        _ => {}
                    }
                }
            };
            let outcome = tokio::select! {
                outcome = receive => outcome,
                never = async { let _ = acknowledge.await; std::future::pending().await } => never,
            };
            self.link.lock().disconnect();
            match outcome {
                Err(cause) if !cause.is_transient() && !has_connected => {
                    inlet.send(Event::Failed(cause));
                    return;
                }
                Err(cause) if !inlet.is_stopping() => tokio::time::sleep(backoff.failed(cause)).await,
                _ => return,
            }
        }
    }
}
