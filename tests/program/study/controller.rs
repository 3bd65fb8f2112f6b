//! A signal controller's log.

use super::{study, table, text};
use crate::common::Folder;

/// Two cycles of phase 2, as seconds, code and parameter. Detector 5 is in advance, and 6 at the stop line.
const EVENTS: [(u32, u32, u32); 23] = [
    (0, 10, 2),
    (4, 82, 5),
    (5, 81, 5),
    (8, 82, 6),
    (9, 22, 2),
    (10, 1, 2),
    (12, 82, 5),
    (13, 81, 5),
    (15, 90, 2),
    (17, 90, 2),
    (30, 5, 2),
    (30, 8, 2),
    (33, 10, 2),
    (40, 43, 2),
    (45, 1, 2),
    (45, 21, 2),
    (47, 81, 6),
    (48, 82, 5),
    (49, 81, 5),
    (53, 4, 2),
    (53, 8, 2),
    (54, 10, 2),
    (59, 82, 5),
];
const DETECTORS: &str = "DeviceId,Phase,Parameter,Function\n7,2,5,Advance\n7,2,6,Presence\nTotal,4,11,\n";
/// 8:00 in New York.
const PERIOD: &str = "1713182400";

fn log() -> String {
    let rows = EVENTS
        .map(|(second, code, parameter)| format!("2024-04-15 08:00:{second:02}.0,7,{code},{parameter}\n"));
    format!("TimeStamp,DeviceId,EventId,Parameter\n{}", rows.concat())
}

#[test]
fn a_log_gives_its_five_measures_and_a_coordination_diagram() {
    let folder =
        Folder::new().with("log.csv", log().replace(",7,", ",7.0,")).with("detectors.csv", DETECTORS);
    study(&folder, "--data log.csv --data detectors.csv --tz America/New_York --out page.html");
    assert_eq!(
        table(&folder, "arrivals", "period controller phase count on_green"),
        [format!("{PERIOD} 7 2 4 2")]
    );
    assert_eq!(table(&folder, "actuations", "detector count"), ["5 4", "6 1"]);
    assert_eq!(table(&folder, "terminations", "phase reason count"), ["2 GapOut 1", "2 MaxOut 1"]);
    assert_eq!(table(&folder, "split_failures", "phase cycles failures"), ["2 2 1"]);
    assert_eq!(table(&folder, "pedestrian_delay", "phase count mean_s"), ["2 1 30"]);
    let page = text(&folder, "page.html");
    assert!(page.contains("Coordination diagram of controller 7, phase 2") && page.contains("Time (EDT)"));
}

#[test]
fn a_log_says_what_it_lacks_and_where_it_is_wrong() {
    let folder = Folder::new().with("log.csv", log()).with("bad.csv", log().replace(",43,", ",x,"));
    folder.run("report --data log.csv --out page.html").succeeded().says(&["no zone", "--tz"]);
    assert!(text(&folder, "page.html").contains("need the table of the detectors"));
    folder.run("report --data bad.csv --out page.html").fails_with(&["bad.csv:15", "EventId", "`x`"]);
}
