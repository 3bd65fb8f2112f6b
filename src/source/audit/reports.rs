//! Tracks as a reader found them, row by row, and what it knows of their source.

use geo_types::Coord;

use crate::model::{Batch, Column, Fact, Name, Predicate, Time, Validity, Value};

/// A number or none, in eight bytes, since a file may have many millions.
#[derive(Clone, Copy)]
pub struct Measure(f64);

/// What a source says of one id at one time. Its names are those of the reader's batch.
#[derive(Clone, Copy)]
pub struct Report {
    pub subject: Name,
    pub time: Time,
    /// Both or neither.
    pub position: [Measure; 2],
    /// In km/h.
    pub speed: Measure,
    pub heading: Measure,
    pub acceleration: Measure,
    pub length: Measure,
    pub width: Measure,
    /// The source's word for the class.
    pub class: Option<Name>,
}

#[derive(Default)]
pub struct Reports {
    pub rows: Vec<Report>,
    /// The other properties, by the index of the batch's stream: their rows, and their values.
    pub others: Vec<(Vec<u32>, Column)>,
    /// Facts that hold from a row on, whatever the class is.
    lasting: Vec<(u32, Predicate, Value)>,
    pub source: Source,
}

#[derive(Clone, Default)]
pub struct Source {
    pub ids: Ids,
    /// The recording within a data set, whose ids and clock may start anew.
    pub recording: Option<String>,
    /// Whether its recordings are of one place, and so cannot be simultaneous.
    pub is_of_one_site: bool,
    pub reference: Reference,
    /// Whether a row that lacks its speed gets a derived one, and likewise its heading.
    pub derives: [bool; 2],
    /// Whether each word for a class is a class itself, besides the bundled one that it stands for.
    pub has_own_classes: bool,
    /// The class of a road user that has no other.
    pub usual_class: Option<&'static str>,
    pub titles: Titles,
}

/// How far one id can be trusted to be one road user.
#[derive(Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Ids {
    /// The rows are facts, and stand as they are.
    Stated,
    /// A station's own id, which means the same in every file.
    Global,
    /// Unique within a file.
    PerFile,
    /// One road user, unless the rows contradict that.
    #[default]
    Unchecked,
    /// Given to another road user after a pause.
    Recycled,
}

/// The point of a road user that a position gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Reference {
    /// The middle of the front bumper
    #[default]
    Front,
    /// The middle of the body
    #[value(alias = "center")]
    Centre,
}

/// The titles of the columns whose meaning was assumed, so that a doubt can name the flag that settles it.
#[derive(Clone, Default)]
pub struct Titles {
    pub time: Option<String>,
    /// With the factor by which it was converted to km/h.
    pub speed: Option<(String, f64)>,
    pub heading: Option<String>,
    pub plane: Option<[String; 2]>,
    pub id: Option<String>,
    /// A second column that could be the id.
    pub other_id: Option<String>,
    /// Whether the format fixes the units, so that no flag can change them.
    pub is_fixed: bool,
}

impl Measure {
    pub const NONE: Self = Self(f64::NAN);

    #[inline]
    pub fn get(self) -> Option<f64> {
        (!self.0.is_nan()).then_some(self.0)
    }
}

impl From<Option<f64>> for Measure {
    #[inline]
    fn from(number: Option<f64>) -> Self {
        number.map_or(Self::NONE, Self)
    }
}

impl From<f64> for Measure {
    #[inline]
    fn from(number: f64) -> Self {
        Self(number)
    }
}

impl Report {
    #[inline]
    pub fn new(subject: Name, time: Time) -> Self {
        let none = Measure::NONE;
        Self {
            subject,
            time,
            position: [none; 2],
            speed: none,
            heading: none,
            acceleration: none,
            length: none,
            width: none,
            class: None,
        }
    }

    #[inline]
    pub fn at(mut self, position: Option<Coord>) -> Self {
        self.position = [position.map(|at| at.x).into(), position.map(|at| at.y).into()];
        self
    }

    #[inline]
    pub fn position(&self) -> Option<Coord> {
        self.position[0].get().map(|x| Coord { x, y: self.position[1].0 })
    }
}

impl Reports {
    pub fn new(source: Source) -> Self {
        Self { source, ..Self::default() }
    }

    /// Adds a property to the last row. `stream` is its index in the batch.
    #[inline]
    pub fn add_other(&mut self, stream: usize, value: Value) {
        self.add_to_row(stream, self.rows.len() as u32 - 1, value);
    }

    #[inline]
    fn add_to_row(&mut self, stream: usize, row: u32, value: Value) {
        if self.others.len() <= stream {
            self.others.resize_with(stream + 1, Default::default);
        }
        self.others[stream].0.push(row);
        self.others[stream].1.push(value);
    }

    /// Adds a fact that holds from the last row on.
    pub fn add_lasting(&mut self, predicate: Predicate, value: Value) {
        self.lasting.push((self.rows.len() as u32 - 1, predicate, value));
    }

    /// Takes in rows that follow these, and that have names of their own but the same streams.
    pub fn append(&mut self, later: Self, new: impl Fn(Name) -> Name) {
        let first = self.rows.len() as u32;
        let renamed = |row: Report| Report { subject: new(row.subject), class: row.class.map(&new), ..row };
        self.rows.extend(later.rows.into_iter().map(renamed));
        self.others.resize_with(self.others.len().max(later.others.len()), Default::default);
        for ((rows, values), (more_rows, mut more_values)) in self.others.iter_mut().zip(later.others) {
            more_values.rename(&new);
            rows.extend(more_rows.iter().map(|row| first + row));
            values.extend_from(&more_values, 0..more_rows.len());
        }
        for (row, predicate, mut value) in later.lasting {
            value.rename(&new);
            self.lasting.push((first + row, Predicate { name: new(predicate.name), ..predicate }, value));
        }
    }

    /// Takes the rows so far. Those of the last time stamp stay, since more may follow that share it.
    pub fn take_complete(&mut self) -> Self {
        let last = self.rows.last().map(|row| row.time);
        let end = self
            .rows
            .iter()
            .rposition(|row| Some(row.time) != last)
            .map_or(self.rows.len(), |index| index + 1);
        let mut taken = std::mem::replace(self, Self::new(self.source.clone()));
        (self.rows, self.lasting) = (
            taken.rows.split_off(end),
            taken.lasting.extract_if(.., |(row, ..)| *row as usize >= end).collect(),
        );
        self.lasting.iter_mut().for_each(|(row, ..)| *row -= end as u32);
        for (stream, (rows, values)) in taken.others.iter_mut().enumerate() {
            let kept = rows.partition_point(|row| (*row as usize) < end);
            (kept..rows.len())
                .for_each(|index| self.add_to_row(stream, rows[index] - end as u32, values.get(index)));
            rows.truncate(kept);
            values.truncate(kept);
        }
        taken
    }

    pub fn fact_count(&self) -> usize {
        3 * self.rows.len() + self.others.iter().map(|(rows, _)| rows.len()).sum::<usize>()
    }

    /// Writes the samples and the lasting facts.
    pub(super) fn write(self, batch: &mut Batch) {
        let rows = &self.rows;
        let positions = batch.stream("pos");
        batch.streams[positions].1.extend(
            rows.iter().filter_map(|row| Some((row.subject, row.time, Value::Point(row.position()?)))),
        );
        let mut write = |property: &str, measure: fn(&Report) -> Measure| {
            let stream = batch.stream(property);
            let samples = rows
                .iter()
                .filter_map(|row| Some((row.subject, row.time, Value::Number(measure(row).get()?))));
            batch.streams[stream].1.extend(samples);
        };
        write("speed", |row| row.speed);
        write("heading", |row| row.heading);
        write("acceleration", |row| row.acceleration);
        for ((_, samples), (indices, values)) in batch.streams.iter_mut().zip(self.others) {
            let (subjects, times) =
                indices.iter().map(|&row| (rows[row as usize].subject, rows[row as usize].time)).unzip();
            samples.append(crate::model::Samples { subjects, times, values });
        }
        let mut since = crate::model::HashMap::default();
        for (row, predicate, value) in self.lasting {
            let Report { subject, time, .. } = rows[row as usize];
            since
                .entry((predicate, subject, value))
                .and_modify(|first: &mut Time| *first = time.min(*first))
                .or_insert(time);
        }
        let fact = |((predicate, subject, value), time)| Fact {
            predicate,
            subject,
            value,
            validity: Validity::Since(time),
        };
        batch.facts.extend(since.into_iter().map(fact));
    }
}
