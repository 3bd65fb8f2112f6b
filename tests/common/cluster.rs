//! Several processes on loopback.

use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};

use super::{Folder, Outcome};

/// Below those that the system gives to outgoing connections, which could take one before its process listens.
fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next =
        || 10_000 + ((std::process::id() * 997 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 20_000) as u16;
    std::iter::repeat_with(next).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

impl Folder {
    pub fn write_hosts(&self, count: usize) {
        self.write("hosts", (0..count).map(|_| format!("127.0.0.1:{}\n", free_port())).collect::<String>());
    }

    /// Writes `hosts`, and gives each process's command. A `{}` in it stands for the process's number.
    pub fn commands(&self, command: &str, count: usize) -> Vec<String> {
        self.write_hosts(count);
        let own =
            |process| format!("{command} --hosts hosts --process {{}}").replace("{}", &format!("{process}"));
        (0..count).map(own).collect()
    }

    pub fn run_all(&self, commands: &[String]) -> Vec<Outcome> {
        std::thread::scope(|scope| {
            let started: Vec<_> = commands.iter().map(|command| scope.spawn(|| self.run(command))).collect();
            started.into_iter().map(|process| process.join().unwrap()).collect()
        })
    }

    /// What process 0 prints. All must succeed, and the others print nothing.
    #[track_caller]
    pub fn on_cluster(&self, command: &str, count: usize) -> String {
        let mut printed = self
            .run_all(&self.commands(command, count))
            .into_iter()
            .map(|outcome| outcome.succeeded().stdout);
        let first = printed.next().unwrap();
        assert_eq!(printed.collect::<String>(), "");
        first
    }

    /// Gives what the command prints on one machine.
    #[track_caller]
    pub fn agrees_on_clusters(&self, command: &str, counts: &[usize]) -> String {
        let expected = self.run(command).succeeded().stdout;
        for &count in counts {
            assert_eq!(self.on_cluster(command, count), expected, "{count} processes of {command}");
        }
        expected
    }
}
