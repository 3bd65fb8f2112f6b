//! One class and one size for each road user, however often its source changes its mind.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::reports::{Report, Source};
use crate::model::{Batch, Names, Time, Validity, Value};

/// Each class with its usual length in metres, and the words of data sets for it.
const CLASSES: [(&str, f64, &[&str]); 11] = [
    (
        "Car",
        4.5,
        &[
            "car",
            "auto",
            "automobile",
            "passenger",
            "passengercar",
            "passengervehicle",
            "pkw",
            "driving",
            "suv",
            "sedan",
        ],
    ),
    ("Taxi", 4.5, &["taxi"]),
    ("Bus", 12.0, &["bus", "coach", "minibus", "schoolbus", "articulatedbus"]),
    ("Van", 5.5, &["van", "lgv", "lcv", "deliveryvan", "lighttruck", "pickup"]),
    (
        "Truck",
        10.0,
        &[
            "truck",
            "lorry",
            "hgv",
            "lkw",
            "heavyvehicle",
            "mediumvehicle",
            "heavytruck",
            "mediumtruck",
            "semitrailer",
            "boxtruck",
        ],
    ),
    ("Motorcycle", 2.2, &["motorcycle", "motorbike", "moped", "motorcyclist"]),
    ("Tram", 30.0, &["tram", "streetcar"]),
    (
        "Vehicle",
        4.5,
        &["vehicle", "veh", "truckbus", "trailer", "lightvehicle", "largevehicle", "regularvehicle"],
    ),
    ("Bicycle", 1.8, &["bicycle", "bike", "cyclist", "bicyclist", "biker", "cycling", "ebike"]),
    ("Pedestrian", 0.0, &["pedestrian", "ped", "person", "walker", "walking", "running"]),
    ("VulnerableRoadUser", 0.0, &["pedestrian/bicycle", "vru", "vulnerableroaduser", "escooter"]),
];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Traits {
    /// Each word for its class, with the number of rows that give it.
    votes: SmallVec<[(Box<str>, usize); 1]>,
    /// The first length and the first width that it is given, in metres.
    pub size: [Option<f64>; 2],
}

/// The bundled class that a data set means by this word, in any letter case.
pub fn usual_class(word: &str) -> Option<&'static str> {
    let plain = word.to_lowercase().replace([' ', '-', '_'], "");
    CLASSES.iter().find(|(_, _, words)| words.contains(&&*plain)).map(|(class, ..)| *class)
}

/// The classes to state for this word. `Van` comes with `Truck`, since another ontology's `Van` may take its place.
pub fn classes_of(word: &str) -> impl Iterator<Item = &'static str> {
    let usual = usual_class(word);
    usual.into_iter().chain((usual == Some("Van")).then_some("Truck"))
}

impl Traits {
    /// `is_final` lets the first class stand, for a feed, whose facts cannot be taken back.
    pub fn learn(&mut self, rows: &[Report], names: &Names, is_final: bool) {
        for run in rows.chunk_by(|a, b| a.class == b.class) {
            let Some(word) = run[0].class.map(|class| names.text(class)) else { continue };
            let is_open = !is_final || self.votes.is_empty();
            match self.votes.iter_mut().find(|(known, _)| **known == *word) {
                Some((_, count)) => *count += run.len(),
                None => self.votes.extend(is_open.then(|| (word.into(), run.len()))),
            }
        }
        // Data sets write 0 for no size.
        let first =
            |side: fn(&Report) -> Option<f64>| rows.iter().filter_map(side).find(|metres| *metres > 0.0);
        self.size[0] = self.size[0].or_else(|| first(|row| row.length.get()));
        self.size[1] = self.size[1].or_else(|| first(|row| row.width.get()));
    }

    /// What is known after the `later` rows too, whose first has been counted twice with the class `first`. `None` if their
    /// motion would then have been completed otherwise. `is_centred` says whether that depends on the length.
    pub fn followed_by(&self, later: &Self, first: Option<&str>, is_centred: bool) -> Option<Self> {
        let mut all = Self { size: [0, 1].map(|side| self.size[side].or(later.size[side])), ..self.clone() };
        for (word, count) in &later.votes {
            let count = count - usize::from(first == Some(word));
            match all.votes.iter_mut().find(|(known, _)| known == word) {
                Some((_, known)) => *known += count,
                None => all.votes.push((word.clone(), count)),
            }
        }
        let each_word = all.votes.iter().map(|vote| Self { votes: [vote.clone()].into(), size: all.size });
        let is_alike = each_word
            .chain([later.clone()])
            .map(|own| (own.is_on_foot(), own.length().filter(|_| is_centred)))
            .all_equal();
        (is_alike && (!is_centred || all.size[0] == later.size[0])).then_some(all)
    }

    /// The word that most rows give, or the earliest of several.
    fn word(&self) -> Option<&str> {
        self.votes.iter().rev().max_by_key(|(_, count)| *count).map(|(word, _)| &**word)
    }

    pub fn is_disputed(&self) -> bool {
        self.votes.iter().any(|(word, _)| !is_same_class(word, &self.votes[0].0))
    }

    /// Its own length, or else that of its class.
    pub fn length(&self) -> Option<f64> {
        let class = || usual_class(self.word()?);
        self.size[0].or_else(|| {
            CLASSES.iter().find(|(known, ..)| Some(*known) == class()).map(|(_, metres, _)| *metres)
        })
    }

    /// Whether it can turn on the spot and step sideways.
    pub fn is_on_foot(&self) -> bool {
        matches!(self.word().and_then(usual_class), Some("Pedestrian" | "VulnerableRoadUser"))
    }

    /// Whether the row has another class, or a length that no measuring error explains.
    pub fn is_contradicted_by(&self, row: &Report, names: &Names) -> bool {
        let lengths = self.size[0].zip(row.length.get().filter(|metres| *metres > 0.0));
        lengths.is_some_and(|(a, b)| (a - b).abs() > 1.0 + 0.2 * a.min(b))
            || self.word().zip(row.class).is_some_and(|(own, other)| !is_same_class(own, names.text(other)))
    }

    pub fn write(&self, name: &str, since: Time, source: &Source, batch: &mut Batch) {
        let own = self.word().filter(|_| source.has_own_classes);
        let usual = self.word().into_iter().flat_map(classes_of).filter(|class| Some(*class) != own);
        let classes: SmallVec<[&str; 3]> =
            own.into_iter().chain(usual.map(|class| -> &str { class })).collect();
        for class in classes.iter().copied().chain(source.usual_class.filter(|_| classes.is_empty())) {
            batch.member(class, name, Validity::Since(since));
        }
        for (property, metres) in ["vehicleLength", "vehicleWidth"].into_iter().zip(self.size) {
            if let Some(metres) = metres {
                batch.property(property, name, Value::Number(metres), Validity::Since(since));
            }
        }
    }
}

fn is_same_class(a: &str, b: &str) -> bool {
    a == b || usual_class(a).is_some_and(|class| usual_class(b) == Some(class))
}
