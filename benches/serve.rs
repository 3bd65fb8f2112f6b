//! `wayside serve` under load: clients that query and clients that subscribe, while facts are posted.

#[path = "city/city.rs"]
mod city;
#[path = "city/program.rs"]
mod program;

use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::city::{City, HEADER, STEPS_A_SECOND};
use crate::program::{Program, percentile, timed};

const VEHICLES: usize = 1000;
const SECONDS: u32 = 90;
const ASKING: usize = 50;
const SUBSCRIBED: usize = 200;
const STANDING: usize = 20;
const QUERIES: [&str; 5] = ["q1", "q2", "q3", "q5", "q6"];
static CHANGES: AtomicUsize = AtomicUsize::new(0);

fn main() {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let server = Program::start(&["serve", "--crs", "local", "--retain", "30s", "--listen", &address], &[]);
    let (url, agent) = (|path: &str| format!("http://{address}/api/{path}"), ureq::agent());
    while agent.get(&url("status")).call().is_err() {
        std::thread::sleep(Duration::from_millis(50));
    }
    let mut city = City::new(VEHICLES, 1);
    let post = |text: &str| agent.post(&url("facts")).send_string(text).unwrap().into_string().unwrap();
    post(&city.map());
    let mut feed = |second: u32| {
        let mut text = format!("{}{HEADER}\n", city.signals(second));
        (0..STEPS_A_SECOND).for_each(|_| city.step(|report| text += &(report.row() + "\n")));
        post(&text);
    };
    feed(0);
    for client in 0..SUBSCRIBED {
        let query = format!("q(v) : speed(v, kmh)[avg, 5s], kmh > {}", 20 + client % STANDING);
        let stream = BufReader::new(agent.post(&url("watch")).send_string(&query).unwrap().into_reader());
        std::thread::spawn(move || {
            for line in stream.lines().map_while(Result::ok) {
                CHANGES.fetch_add(usize::from(line.starts_with("data: {\"query\"")), Relaxed);
                if line.contains("\"error\"") {
                    eprintln!("{line}");
                    std::process::exit(1);
                }
            }
        });
    }
    let (is_over, started, mut memory) = (AtomicBool::new(false), Instant::now(), Vec::new());
    let ask = || {
        let own = ureq::agent();
        let once = |name| {
            timed(|| {
                own.post(&url(&format!("query?pattern=papers/{name}"))).call().unwrap().into_string().unwrap()
            })
            .1
        };
        QUERIES.iter().cycle().take_while(|_| !is_over.load(Relaxed)).map(once).collect_vec()
    };
    let times = std::thread::scope(|scope| {
        let clients = (0..ASKING).map(|_| scope.spawn(ask)).collect_vec();
        for second in 1..=SECONDS {
            std::thread::sleep(Duration::from_secs(second.into()).saturating_sub(started.elapsed()));
            feed(second);
            memory.push(server.memory("VmRSS") / 1e6);
        }
        is_over.store(true, Relaxed);
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect_vec()
    });
    let (seconds, [middle, high]) =
        (started.elapsed().as_secs_f64(), [50, 99].map(|rank| percentile(times.clone(), rank)));
    println!(
        "{SECONDS} s of facts took {seconds:.1} s, with no error. Subscribers got {} changes.",
        CHANGES.load(Relaxed)
    );
    println!(
        "{:.0} answers a second, in {middle:.0} ms at the median and {high:.0} ms at the 99th percentile.",
        times.len() as f64 / seconds
    );
    let peaks = memory.chunks(30).map(|part| format!("{:.0}", part.iter().copied().fold(0.0, f64::max)));
    println!("The most memory in each 30 s: {} MB.", peaks.format(", "));
}
