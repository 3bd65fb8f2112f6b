//! The items of timed heads on a feed.

use serde_json::{Value, json};

use crate::common::Folder;
use crate::running::Running;
use crate::stream::traffic;

#[test]
fn the_items_at_the_end_of_a_feed_still_see_what_is_held() {
    let rule = "n(state, count(*)) @ period(t, 5s) : speed(_, 60) @ t, hasState(s1, state)[0s, hold]";
    let command = "watch q.cq --data - --every 5s --lateness 0s --idle 1h --format json";
    let feed = format!("hasState(s1, Stop) @ 0\n{}", traffic(0..41));
    let changes =
        Folder::new().with("q.cq", rule).feed(&command.split(' ').collect::<Vec<_>>(), &feed).lines();
    assert_eq!(changes.last().unwrap()["added"], json!([[40, 45, "Stop", 1]]));
}

#[test]
fn a_late_fact_changes_no_settled_item_and_counts_in_an_unsettled_one() {
    let folder = Folder::new().with("q.cq", "n(count(*)) @ period(t, 5s) : speed(v, kmh) @ t, kmh > 50");
    let mut watch =
        Running::start(&folder, "watch q.cq --data - --every 1s --lateness 0s --idle 1h --format json");
    watch.write(&traffic(0..8));
    watch.awaits("[0, 5, 5]");
    watch.write(&format!("speed(tardy, 70) @ 2\nspeed(tardy, 70) @ 5\n{}", traffic(8..12)));
    let changes = watch.close_input().says(&["late fact"]).lines();
    let changes: Value = changes.iter().map(|change| json!([change["added"], change["removed"]])).collect();
    assert_eq!(changes, json!([[[[0, 5, 5]], []], [[[5, 10, 6]], []], [[[10, 15, 2]], []]]));
}
