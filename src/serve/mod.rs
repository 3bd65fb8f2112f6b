//! The HTTP API and the map. Every query runs on a state of its own, so that it holds up no other.

mod answers;
mod assets;
mod datasets;
mod guard;
mod linger;
mod monitoring;
mod pulls;
mod reply;
mod request;
mod routes;
mod sparql;
mod study;
mod subscriptions;

use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::runtime::Runtime;

use self::datasets::Datasets;
pub use self::guard::Access;
pub use self::pulls::Pulls;
use self::reply::Refusal;
use self::subscriptions::Subscriptions;
use crate::diagnostic::{Diagnostic, Result};
use crate::live::{Counts, Inlet};
use crate::source::ReadOptions;

pub struct Service {
    pub pulls: Pulls,
    pub counts: Arc<Mutex<Counts>>,
    /// `None` if it is read-only.
    pub intake: Option<Intake>,
    /// Whether it has live sources besides posted facts.
    pub has_feeds: bool,
    pub subscriptions: Subscriptions,
    pub datasets: Datasets,
}

type Shared = axum::extract::State<Arc<Service>>;

impl Service {
    fn intake(&self) -> Result<&Intake, Refusal> {
        self.intake
            .as_ref()
            .ok_or_else(|| Refusal::new(axum::http::StatusCode::FORBIDDEN, "this server is read-only"))
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The way of posted facts into the live session.
pub struct Intake {
    pub inlet: Inlet,
    pub source: usize,
    pub options: ReadOptions,
}

/// It serves until it is dropped.
pub struct Server(Option<Runtime>);

pub fn bind(address: SocketAddr, access: &Access) -> Result<TcpListener> {
    if !address.ip().is_loopback() && access.token.is_none() {
        let cause =
            Diagnostic::new(format!("{address} can be reached from other machines, so it needs a token"));
        return Err(cause.hint("set WAYSIDE_TOKEN to a long random text"));
    }
    TcpListener::bind(address).map_err(|error| {
        Diagnostic::new(format!("cannot listen on {address}: {error}")).hint("choose another with --listen")
    })
}

impl Server {
    pub fn start(listener: TcpListener, access: Access, service: Service) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        runtime.spawn(axum::serve(listener, routes::router(service, access)).into_future());
        Ok(Self(Some(runtime)))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting would let one slow query delay the exit.
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
