//! Links recorded signals to the lanes and ways of a map, as a table says.

use itertools::Itertools;

use super::signals::signal_name;
use crate::model::{Batch, Finding, HashMap, HashSet, Kind, Name};

#[derive(Default)]
pub struct SignalLinks(Vec<Link>);

struct Link {
    signal: String,
    from: String,
    /// The lane beyond the junction. Without one, the signal governs every way out of `from`.
    to: Option<String>,
    origin: String,
    is_placed: bool,
}

impl SignalLinks {
    pub fn add(&mut self, signal: &str, from: &str, to: Option<&str>, origin: &str) {
        let (signal, origin) = (signal_name(signal).into(), origin.into());
        self.0.push(Link { signal, from: from.into(), to: to.map(Into::into), origin, is_placed: false });
    }

    /// Gives the lanes of this batch that the table names their signals, in place of those that the map gives them.
    pub fn apply(&mut self, batch: &mut Batch) {
        if self.0.is_empty() {
            return;
        }
        let names = &batch.names;
        let stated = |word: &'static str| {
            batch.facts.iter().filter(move |fact| names.local(fact.predicate.name) == word)
        };
        let connections = || stated("connect").filter_map(|fact| Some((fact.subject, fact.value.name()?)));
        let (next, previous) =
            (connections().into_group_map(), connections().map(|(from, to)| (to, from)).into_group_map());
        let connectors: HashSet<Name> = stated("Connector").map(|fact| fact.subject).collect();
        let lanes = batch.facts.iter().filter(|fact| {
            fact.predicate.kind == Kind::Class && names.local(fact.predicate.name).contains("Lane")
        });
        let lanes: HashMap<&str, Name> = lanes
            .map(|fact| fact.subject)
            .chain(connectors.iter().copied())
            .chain(next.keys().copied())
            .map(|lane| (names.local(lane), lane))
            .collect();
        let find = |text: &str| lanes.get(text).or_else(|| lanes.get(&*format!("lanelet_{text}"))).copied();
        let after = |lane: Name| next.get(&lane).into_iter().flatten().copied();
        let (mut managed, mut replaced) = (Vec::new(), HashSet::default());
        for link in &mut self.0 {
            let Some(from) = find(&link.from) else { continue };
            let leads_on = |way: &Name| {
                link.to.as_ref().is_none_or(|to| {
                    find(to).is_some_and(|to| *way == to || reaches(*way, to, &next, &connectors))
                })
            };
            let (incoming, ways) = match previous.get(&from).filter(|_| connectors.contains(&from)) {
                Some(before) => (before.clone(), vec![from]),
                None => (vec![from], after(from).filter(leads_on).collect()),
            };
            link.is_placed |= link.to.is_none() || !ways.is_empty();
            if link.to.is_some() && ways.is_empty() {
                continue;
            }
            replaced.extend(
                incoming
                    .iter()
                    .flat_map(|&lane| after(lane).filter(|way| connectors.contains(way)).chain([lane])),
            );
            let ways = ways.into_iter().filter(|way| connectors.contains(way)).map(|way| (way, false));
            managed.extend(
                incoming.into_iter().map(|lane| (lane, true)).chain(ways).map(|(lane, is_incoming)| {
                    (names.text(lane).to_owned(), is_incoming, link.signal.clone())
                }),
            );
        }
        // A revision refers to its facts by their places.
        if batch.revisions.is_empty() {
            batch.facts.retain(|fact| {
                !replaced.contains(&fact.subject) || names.local(fact.predicate.name) != "isManaged"
            });
        }
        for (lane, is_incoming, signal) in managed {
            batch.class("SignalGroup", &signal);
            batch.link("isManaged", &lane, &signal);
            if is_incoming {
                batch.class("LaneIn", &lane);
            }
        }
    }

    /// A link to a lane that is in none of the files is stated as it stands, since the map may be in a database.
    pub fn finish(self) -> Batch {
        let mut batch = Batch::new("the signal links");
        for Link { signal, from, to, origin, .. } in self.0.into_iter().filter(|link| !link.is_placed) {
            let way = to.as_ref().map_or(from.clone(), |to| format!("{from} to {to}"));
            let finding = Finding::warning(format!("{origin}: found no lane or way in the map for {{}}"));
            batch.findings.add(
                finding
                    .counting(1, "signal link")
                    .example(&way)
                    .hint("give the map together with this table"),
            );
            if to.is_none() {
                batch.link("isManaged", &from, &signal);
            }
        }
        batch
    }
}

/// Whether `to` follows the connector `way`, directly or by more connectors.
fn reaches(
    way: Name,
    to: Name,
    next: &std::collections::HashMap<Name, Vec<Name>>,
    connectors: &HashSet<Name>,
) -> bool {
    let (mut open, mut seen) = (vec![way], HashSet::default());
    while let Some(lane) = open.pop() {
        if lane == to {
            return true;
        }
        if connectors.contains(&lane) && seen.insert(lane) {
            open.extend(next.get(&lane).into_iter().flatten());
        }
    }
    false
}
