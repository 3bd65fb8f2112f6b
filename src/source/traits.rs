//! What holds of a road user from its first sample on, however often a file repeats it.

use crate::model::{Batch, Fact, HashMap, Name, Predicate, Time, Validity, Value};

#[derive(Default)]
pub struct Traits {
    all: HashMap<(Predicate, Name, Value), Time>,
    /// Of these, only the earliest stands. `None` is the key of a class.
    earliest: HashMap<(Option<Predicate>, Name), (Time, Predicate, Value)>,
}

impl Traits {
    pub fn class(&mut self, batch: &mut Batch, class: &str, subject: Name, time: Time) {
        self.note(Predicate::class(batch.names.word(class)), subject, Value::MEMBER, time);
    }

    pub fn property(&mut self, batch: &mut Batch, property: &str, subject: Name, value: Value, time: Time) {
        self.note(Predicate::property(batch.names.word(property)), subject, value, time);
    }

    /// For a source that may change its mind, which would clash with the disjoint classes.
    pub fn first_class(&mut self, batch: &mut Batch, class: &str, subject: Name, time: Time) {
        self.note_earliest(None, subject, (time, Predicate::class(batch.names.word(class)), Value::MEMBER));
    }

    /// The length and the width, in metres. Data sets write 0 for none.
    pub fn size(&mut self, batch: &mut Batch, size: [Option<f64>; 2], subject: Name, time: Time) {
        for (property, metres) in ["vehicleLength", "vehicleWidth"].into_iter().zip(size) {
            if let Some(metres) = metres.filter(|metres| *metres > 0.0) {
                let predicate = Predicate::property(batch.names.word(property));
                self.note_earliest(Some(predicate), subject, (time, predicate, Value::Number(metres)));
            }
        }
    }

    /// Takes in those of a later part of the file, whose names were its own.
    pub fn absorb(&mut self, later: Self, new: impl Fn(Name) -> Name) {
        let renamed = |predicate: Predicate| Predicate { name: new(predicate.name), ..predicate };
        for ((predicate, subject, mut value), time) in later.all {
            value.rename(&new);
            self.note(renamed(predicate), new(subject), value, time);
        }
        for ((key, subject), (time, predicate, value)) in later.earliest {
            self.note_earliest(key.map(renamed), new(subject), (time, renamed(predicate), value));
        }
    }

    pub fn finish(self, batch: &mut Batch) {
        let earliest = self
            .earliest
            .into_iter()
            .map(|((_, subject), (time, predicate, value))| ((predicate, subject, value), time));
        let fact = |((predicate, subject, value), time)| Fact {
            predicate,
            subject,
            value,
            validity: Validity::Since(time),
        };
        batch.facts.extend(self.all.into_iter().chain(earliest).map(fact));
    }

    fn note(&mut self, predicate: Predicate, subject: Name, value: Value, time: Time) {
        let first = self.all.entry((predicate, subject, value)).or_insert(time);
        *first = time.min(*first);
    }

    fn note_earliest(&mut self, key: Option<Predicate>, subject: Name, said: (Time, Predicate, Value)) {
        let known = self.earliest.entry((key, subject)).or_insert_with(|| said.clone());
        if said.0 < known.0 {
            *known = said;
        }
    }
}

/// The bundled class that a data set means by this word, in any letter case.
pub fn usual_class(word: &str) -> Option<&'static str> {
    const CLASSES: [(&str, &[&str]); 10] = [
        ("Car", &["car", "auto", "automobile", "passenger", "passenger_car", "pkw", "driving"]),
        ("Taxi", &["taxi"]),
        ("Bus", &["bus", "coach"]),
        ("Truck", &["truck", "lorry", "van", "hgv", "lkw"]),
        ("Motorcycle", &["motorcycle", "motorbike", "moped"]),
        ("Tram", &["tram"]),
        ("Vehicle", &["vehicle", "truck_bus", "trailer"]),
        ("Bicycle", &["bicycle", "bike", "cyclist", "cycling"]),
        ("Pedestrian", &["pedestrian", "person", "walking", "running"]),
        ("VulnerableRoadUser", &["pedestrian/bicycle"]),
    ];
    CLASSES
        .iter()
        .find(|(_, words)| words.iter().any(|known| known.eq_ignore_ascii_case(word)))
        .map(|(class, _)| *class)
}
