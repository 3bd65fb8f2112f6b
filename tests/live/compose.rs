//! The commands of the Compose file, with servers on loopback in place of its containers.

use crate::common::{Database, Folder};
use crate::running::Running;
use crate::servers::Mosquitto;

const COMPOSE: &str = include_str!("../../compose.yaml");

#[test]
fn a_feed_goes_through_the_services_to_an_alert() {
    let (broker, database, folder) = (Mosquitto::start(), Database::new(), Folder::new());
    folder.write_hosts(include_str!("../../docker/hosts").lines().count());
    let start = |command: &str| {
        let local =
            command.replace("mqtt://mosquitto/", &broker.url("")).replace("0.0.0.0:7878", "127.0.0.1:0");
        let mut command = folder.command(&local.split(' ').collect::<Vec<_>>());
        Running::of(command.env("WAYSIDE_DB", &database.url).env("WAYSIDE_TOKEN", "secret"))
    };
    let commands = COMPOSE.lines().filter_map(|line| line.trim().strip_prefix("command: "));
    let [server, first, second] = commands.map(start).collect::<Vec<_>>().try_into().ok().unwrap();
    server.awaits("listening on mqtt");
    folder.run(&format!("replay demo --to {} --speed 10", broker.url("v2x/demo"))).succeeded();
    first.awaits("+ violation(vehicle=runner");
    let asking =
        ureq::post(&format!("http://{}api/query?pattern=red-light-violation&at=32", server.address("http")));
    let reply = asking.set("Authorization", "Bearer secret").call().unwrap();
    assert!(reply.into_string().unwrap().contains("runner"));
    first.signal("TERM").succeeded();
    second.end().succeeded();
}
