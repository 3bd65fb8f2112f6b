//! The names and arities of what the language has built in.

use std::cmp::Ordering::{Equal, Greater, Less};

use crate::graph::Operator;
use crate::model::{Interval, Name};
use crate::spatial::{Direction, Topology};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Abs,
    Floor,
    Ceil,
    Round,
    Sqrt,
    Least,
    Greatest,
    AngleDiff,
    TurnAngle,
    Distance,
    Length,
    Area,
    Buffer,
    Intersection,
    Union,
    Difference,
    SymmetricDifference,
    Hull,
    Envelope,
    Boundary,
    Centroid,
    X,
    Y,
    /// A comparison or a relation as a truth value.
    Holds(super::Test),
    Truth,
    If,
    Either,
    Both,
    Coalesce,
    Number,
    IsNumber,
    IsIri,
    TextLength,
    /// A regular expression on a name's text, or on the whole IRI or any other value as RDF writes it.
    Matches {
        is_whole: bool,
    },
    Segment,
    Along,
    Offset,
    Bearing,
    Centre,
    LaneEnd,
    Position,
    HeadingOf,
    Footprint,
    /// A footprint from given measures.
    Rectangle,
    Forward,
    Sideways,
    TimeToCollision,
    Start,
    End,
    Duration,
    Now,
    Bucket,
    Interval,
    Period,
    /// The part of an interval that lies between the first recorded fact and the last.
    Recorded,
    /// What `match` binds, with the names of [`MANOEUVRES`].
    Manoeuvre([Name; 4]),
}

pub const MANOEUVRES: [&str; 4] = ["Straight", "Left", "Right", "UTurn"];

impl Function {
    /// Each with its form, which gives the arity and stands in messages.
    pub const NAMED: [(&str, &[&str], Self); 57] = [
        ("abs", &["x"], Self::Abs),
        ("floor", &["x"], Self::Floor),
        ("ceil", &["x"], Self::Ceil),
        ("round", &["x"], Self::Round),
        ("sqrt", &["x"], Self::Sqrt),
        ("distance", &["a", "b"], Self::Distance),
        ("length", &["g"], Self::Length),
        ("area", &["g"], Self::Area),
        ("buffer", &["g", "metres"], Self::Buffer),
        ("least", &["x", "y"], Self::Least),
        ("greatest", &["x", "y"], Self::Greatest),
        ("angleDiff", &["h1", "h2"], Self::AngleDiff),
        ("turnAngle", &["from", "to"], Self::TurnAngle),
        ("intersection", &["a", "b"], Self::Intersection),
        ("union", &["a", "b"], Self::Union),
        ("difference", &["a", "b"], Self::Difference),
        ("symDifference", &["a", "b"], Self::SymmetricDifference),
        ("hull", &["g"], Self::Hull),
        ("envelope", &["g"], Self::Envelope),
        ("boundary", &["g"], Self::Boundary),
        ("centroid", &["g"], Self::Centroid),
        ("x", &["p"], Self::X),
        ("y", &["p"], Self::Y),
        ("holds", &["test"], Self::Holds(super::Test::Match)),
        ("truth", &["x"], Self::Truth),
        ("if", &["test", "a", "b"], Self::If),
        ("either", &["a", "b"], Self::Either),
        ("both", &["a", "b"], Self::Both),
        ("coalesce", &["a", "b"], Self::Coalesce),
        ("number", &["x"], Self::Number),
        ("isNumber", &["x"], Self::IsNumber),
        ("isIri", &["x"], Self::IsIri),
        ("textLength", &["name"], Self::TextLength),
        ("matches", &["name", "pattern"], Self::Matches { is_whole: false }),
        ("matchesWhole", &["x", "pattern"], Self::Matches { is_whole: true }),
        ("segment", &["a", "b"], Self::Segment),
        ("along", &["lane", "p"], Self::Along),
        ("offset", &["lane", "p"], Self::Offset),
        ("bearing", &["lane", "metres"], Self::Bearing),
        ("centre", &["lane"], Self::Centre),
        ("laneEnd", &["lane"], Self::LaneEnd),
        ("position", &["v"], Self::Position),
        ("headingOf", &["v"], Self::HeadingOf),
        ("footprint", &["v"], Self::Footprint),
        ("footprint", &["p", "heading", "length", "width"], Self::Rectangle),
        ("forward", &["a", "v"], Self::Forward),
        ("sideways", &["a", "v"], Self::Sideways),
        ("ttc", &["v", "w"], Self::TimeToCollision),
        ("timeToCollision", &["v", "w"], Self::TimeToCollision),
        ("start", &["i"], Self::Start),
        ("end", &["i"], Self::End),
        ("duration", &["i"], Self::Duration),
        ("now", &[], Self::Now),
        ("bucket", &["t", "period"], Self::Bucket),
        ("interval", &["a", "b"], Self::Interval),
        ("period", &["t", "15min"], Self::Period),
        ("recorded", &["i"], Self::Recorded),
    ];

    /// Whether its value depends on when it is asked, other than through the poses of road users.
    pub fn reads_clock(self) -> bool {
        matches!(self, Self::Now | Self::Recorded)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeadAggregate {
    Count,
    /// `count(*)`
    CountBindings,
    Sum,
    Average,
    Min,
    Max,
    /// The first and the last value in the order of answers, of whatever kind.
    Lowest,
    Highest,
    Deviation,
    /// From 0 to 100.
    Percentile(f64),
}

impl HeadAggregate {
    /// All but `percentile`, which takes a second argument.
    pub const NAMED: [(&str, Self); 10] = [
        ("lowest", Self::Lowest),
        ("highest", Self::Highest),
        ("count", Self::Count),
        ("sum", Self::Sum),
        ("avg", Self::Average),
        ("mean", Self::Average),
        ("min", Self::Min),
        ("max", Self::Max),
        ("sd", Self::Deviation),
        ("median", Self::Percentile(50.0)),
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allen {
    Before,
    After,
    Meets,
    MetBy,
    Overlaps,
    OverlappedBy,
    Starts,
    StartedBy,
    During,
    Contains,
    Finishes,
    FinishedBy,
    Equals,
}

impl Allen {
    pub const NAMED: [(&str, Self); 13] = [
        ("before", Self::Before),
        ("after", Self::After),
        ("meets", Self::Meets),
        ("metBy", Self::MetBy),
        ("overlaps", Self::Overlaps),
        ("overlappedBy", Self::OverlappedBy),
        ("starts", Self::Starts),
        ("startedBy", Self::StartedBy),
        ("during", Self::During),
        ("contains", Self::Contains),
        ("finishes", Self::Finishes),
        ("finishedBy", Self::FinishedBy),
        ("equals", Self::Equals),
    ];

    /// The one relation that holds. Shared ends come first, so an instant at an end starts or finishes.
    pub fn between(a: Interval, b: Interval) -> Self {
        match (a.start.cmp(&b.start), a.end.cmp(&b.end)) {
            (Equal, Equal) => Self::Equals,
            (Equal, Less) => Self::Starts,
            (Equal, Greater) => Self::StartedBy,
            (Greater, Equal) => Self::Finishes,
            (Less, Equal) => Self::FinishedBy,
            (Greater, Less) => Self::During,
            (Less, Greater) => Self::Contains,
            (Less, Less) if a.end < b.start => Self::Before,
            (Less, Less) if a.end == b.start => Self::Meets,
            (Less, Less) => Self::Overlaps,
            (Greater, Greater) if b.end < a.start => Self::After,
            (Greater, Greater) if b.end == a.start => Self::MetBy,
            (Greater, Greater) => Self::OverlappedBy,
        }
    }
}

/// A built-in that stands as an atom.
#[derive(Clone, Copy)]
pub enum BuiltinAtom {
    Relation(Option<Topology>, Option<Allen>),
    Relate,
    Near,
    Match,
    Passes,
    OnLane,
    Direction(Direction),
    Operator(Operator),
}

impl BuiltinAtom {
    const NAMED: [(&str, &[&str], Self); 12] = [
        ("relate", &["a", "b", "\"T*F**F***\""], Self::Relate),
        ("near", &["a", "b", "metres"], Self::Near),
        ("match", &["path", "manoeuvre"], Self::Match),
        ("passes", &["v", "g"], Self::Passes),
        ("onLane", &["v", "lane"], Self::OnLane),
        ("frontOf", &["a", "v"], Self::Direction(Direction::Front)),
        ("behind", &["a", "v"], Self::Direction(Direction::Behind)),
        ("leftOf", &["a", "v"], Self::Direction(Direction::Left)),
        ("rightOf", &["a", "v"], Self::Direction(Direction::Right)),
        (Operator::PassBy.name(), &["v", "passed"], Self::Operator(Operator::PassBy)),
        (Operator::Follows.name(), &["v", "leader"], Self::Operator(Operator::Follows)),
        (Operator::LaneChange.name(), &["v", "other"], Self::Operator(Operator::LaneChange)),
    ];

    /// With the names of its arguments.
    pub fn named(word: &str) -> Option<(Self, &'static [&'static str])> {
        match (find(&Topology::NAMED, word), find(&Allen::NAMED, word)) {
            (None, None) => Self::NAMED.iter().find(|entry| entry.0 == word).map(|entry| (entry.2, entry.1)),
            (topology, allen) => Some((Self::Relation(topology, allen), &["a", "b"])),
        }
    }

    /// Whether the ontology or the data wins where it has that name too. Every new built-in must
    /// always yield, or it would change old queries.
    pub fn yields(self, is_known: bool, has_facts: bool) -> bool {
        match self {
            Self::OnLane | Self::Direction(_) => has_facts,
            Self::Operator(_) => is_known,
            _ => false,
        }
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        let relations =
            Topology::NAMED.iter().map(|entry| entry.0).chain(Allen::NAMED.iter().map(|entry| entry.0));
        relations.chain(Self::NAMED.iter().map(|entry| entry.0))
    }
}

pub fn find<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|entry| entry.0 == word).map(|entry| entry.1)
}

/// Every word of the language, for completion.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    BuiltinAtom::names()
        .chain(Function::NAMED.iter().map(|entry| entry.0))
        .chain(super::window::option_names())
}
