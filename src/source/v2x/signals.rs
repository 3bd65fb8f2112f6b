//! Signal states, and the forecasts that their timing gives.

use super::clock::time_mark;
use super::message::{Phase, Signals};
use crate::model::{Batch, HashMap, Time, Validity, Value};
use crate::source::signals::state_of_code;

/// What each group last announced, and when. A forecast stands until the next, so only a change is a new fact.
#[derive(Default)]
pub struct Forecasts(HashMap<String, (Time, Vec<Change>)>);

/// When, and to which state.
type Change = (Time, &'static str);

impl Forecasts {
    pub fn add(&mut self, signals: &Signals, now: Time, batch: &mut Batch) {
        for (group, phases) in &signals.groups {
            let name = signals.junction.part("signal", *group);
            let subject = batch.names.word(&name);
            let current = phases.first().and_then(|phase| state_of_code(phase.state)).unwrap_or("Dark");
            let value = Value::Name(batch.names.word(current));
            batch.sample("hasState", subject, now, value);
            let changes = changes(phases, now);
            let (issued, known) = self.0.entry(name.clone()).or_insert((Time::MIN, Vec::new()));
            if now > *issued && *known != changes {
                // A forecast of the present says nothing, but takes the last one back.
                for (at, state) in changes.iter().copied().chain(changes.is_empty().then_some((now, current)))
                {
                    let value = Value::Name(batch.names.word(state));
                    batch.property("hasState", &name, value, Validity::Forecast { issued: now, at });
                }
                (*issued, *known) = (now, changes);
            }
        }
    }
}

/// Where no next phase is announced, it is the usual one. Flashing signals have none.
fn changes(phases: &[Phase], now: Time) -> Vec<Change> {
    let change = |(index, phase): (usize, &Phase)| {
        let usual = match phase.state {
            3 | 4 => Some("Go"),
            5 | 6 => Some("Caution"),
            7 | 8 => Some("Stop"),
            _ => None,
        };
        time_mark(phase.end?, now).zip(phases.get(index + 1).map_or(usual, |next| state_of_code(next.state)))
    };
    phases.iter().enumerate().map_while(change).filter(|(at, _)| *at > now).collect()
}
