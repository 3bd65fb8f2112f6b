//! `wayside serve`: the live session of `watch`, with the HTTP API beside it.

use std::net::SocketAddr;

use clap::Args;
use clap::builder::Resettable;

use super::args::Shared;
use super::console::note;
use super::live::{Feeds, hub};
use super::watch::Watch;
use crate::diagnostic::Result;
use crate::live::{Endpoint, SharedProcess};
use crate::serve::{self, Access, Intake, Pulls, Server, Service};

pub const ADDRESS: &str = "127.0.0.1:7878";

#[derive(Args)]
#[command(
    mut_arg("files", |files| files.required_unless_present(Resettable::Reset)),
    mut_arg("every", |every| every.help("Answer at each multiple of this period [default: 1s, or the STEP of RSP-QL]"))
)]
pub struct Serve {
    /// The address and port
    #[arg(long, value_name = "ADDRESS", default_value = ADDRESS)]
    listen: SocketAddr,
    /// What clients must send as `Authorization: Bearer TOKEN`; needed on any address but loopback
    #[arg(long, env = "WAYSIDE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A name that clients reach this server by; repeats
    #[arg(long, value_name = "NAME")]
    host: Vec<String>,
    /// Take no facts and no files over HTTP
    #[arg(long)]
    read_only: bool,
    #[command(flatten)]
    watch: Watch,
}

impl Serve {
    /// `view` is what follows the address of the page that it points to.
    pub fn run(&self, shared: &Shared, view: &str) -> Result<()> {
        let token = self.token.clone().filter(|token| !token.is_empty());
        let access = Access { token, hosts: self.host.clone(), is_local: self.listen.ip().is_loopback() };
        let (listener, mut feeds) =
            (serve::bind(self.listen, &access)?, Feeds::with_cameras(shared.sources())?);
        let has_feeds = !feeds.live.is_empty();
        feeds.live.extend((!self.read_only).then_some(Endpoint::Posted));
        let (queries, mut sinks) = (self.watch.queries(shared, &feeds)?, self.watch.sinks(shared, &feeds)?);
        let mut process = self.watch.open(&feeds, shared, true)?;
        process.watcher.has_pulls = true;
        let (process, hub) = (SharedProcess::new(process), hub()?);
        let intake = (!self.read_only).then(|| Intake {
            inlet: hub.inlet.clone(),
            source: feeds.live.len() - 1,
            options: feeds.stored.options.clone(),
        });
        let mut session = self.watch.session("serve", &process, queries, &feeds, hub)?;
        session.outlives_sources = true;
        let pulls = Pulls::new(process, feeds.stored.clone(), shared.empty_query()?, shared.settings());
        let service = Service {
            pulls,
            counts: session.metrics.counts.clone(),
            intake,
            has_feeds,
            subscriptions: Default::default(),
            datasets: Default::default(),
        };
        let address = listener.local_addr()?;
        let _server = Server::start(listener, access, service)?;
        note(format_args!("listening on http://{address}/{view}"));
        session.run(None, &mut |update| sinks.send(update)).map(drop).and(sinks.finish())
    }
}
