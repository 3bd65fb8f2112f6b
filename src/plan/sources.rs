//! The classes and properties that built-ins read, and over what time.

use super::{
    Atom, Condition, ConditionKind, Expr, Function, Members, Model, Rule, Source, Summary, Term, Test,
};
use crate::graph::LEAD_IN;
use crate::model::{Duration, Interval, Names, Time};
use crate::ontology::{Concept, Ontology, Usage};

/// How far back a pose looks for a heading.
pub const POSE_MEMORY: Duration = Duration::of_seconds(60);
/// How far beyond a window map matching looks, where that is known.
pub const MATCH_LOOKAHEAD: Duration = Duration::of_seconds(10);
pub const MATCH_WARM_UP: Duration = Duration::of_seconds(60);

/// How timed rules match a track to the map. The forward pass runs over the track once. Its lanes are then fixed
/// block by block, each block knowing the track for `lookahead` beyond its end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Matching {
    pub block: Duration,
    pub lookahead: Duration,
}

impl Matching {
    pub const HINDSIGHT: Self = Self { block: Duration::of_seconds(60), lookahead: Duration::of_seconds(60) };
    pub const LIVE: Self = Self { block: Duration::SECOND, lookahead: MATCH_LOOKAHEAD };

    /// For answers that know `delay` beyond their instant.
    pub fn of(delay: Duration) -> Self {
        if delay == Duration::FOREVER { Self::HINDSIGHT } else { Self::LIVE }
    }

    /// How long after a sample its lane is fixed at the latest.
    pub fn reach(self) -> Duration {
        self.block + self.lookahead
    }
}

/// The time between two frames of an event graph, unless its window has `every`.
pub const FRAME_PERIOD: Duration = Duration(100_000);

/// What the event graph of a window reads of each track.
pub fn with_lead_in(window: Interval) -> Interval {
    Interval::new(window.start - Duration::of_seconds(LEAD_IN as i64), window.end)
}

/// Where map matching starts for a window that starts at `first`. It is a whole minute, so that
/// successive ticks share their work and still answer as a single query would.
pub fn matching_start(first: Time) -> Time {
    first.floor(MATCH_WARM_UP) - MATCH_WARM_UP
}

/// The local names under which `Uses::Geometries` and `Uses::Lanes` are found.
pub const MAP_WORDS: [&str; 12] = [
    "hasGeo",
    "hasGeometry",
    "asWKT",
    "Lane",
    "Connector",
    "connect",
    "centreLine",
    "stopLine",
    "LaneIn",
    "LaneOut",
    "Intersection",
    "isPartOf",
];

/// Length and width in metres, for classes that are far from a car's size.
const USUAL_SIZES: [(&str, [f64; 2]); 3] =
    [("Pedestrian", [0.5, 0.5]), ("Bicycle", [1.8, 0.6]), ("Bus", [12.0, 2.5])];

/// Found by their local names, so that built-ins work with any ontology that has them.
pub struct BuiltinSources {
    pub has_geo: Members,
    pub has_geometry: Members,
    pub as_wkt: Members,
    pub lane: Members,
    pub connector: Members,
    pub connect: Members,
    pub centre_line: Members,
    pub stop_line: Members,
    pub lane_in: Members,
    pub lane_out: Members,
    pub intersection: Members,
    pub is_part_of: Members,
    pub pos: Members,
    pub heading: Members,
    pub speed: Members,
    pub length: Members,
    pub width: Members,
    /// Those of `USUAL_SIZES`, each with its size.
    pub sized_classes: [(Members, [f64; 2]); 3],
    pub seen_by: Members,
    pub rough_pos: Members,
    pub columns_per_metre: Members,
    pub rows_per_metre: Members,
}

/// What a built-in reads besides its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uses {
    /// Those that individuals stand for.
    Geometries,
    Lanes,
    Poses,
}

impl BuiltinSources {
    pub fn new(ontology: &Ontology, names: &Names) -> Self {
        let property = |word| Members::of_word(word, ontology, names);
        let class = |word| {
            Members::of_concepts(
                &ontology
                    .vocabulary
                    .meanings(word, Usage::Class, names)
                    .into_iter()
                    .map(Concept::Class)
                    .collect::<Vec<_>>(),
                ontology,
            )
        };
        let [
            has_geo,
            has_geometry,
            as_wkt,
            lane,
            connector,
            connect,
            centre_line,
            stop_line,
            lane_in,
            lane_out,
            intersection,
            is_part_of,
        ] = MAP_WORDS;
        Self {
            has_geo: property(has_geo),
            has_geometry: property(has_geometry),
            as_wkt: property(as_wkt),
            lane: class(lane),
            connector: class(connector),
            connect: property(connect),
            centre_line: property(centre_line),
            stop_line: property(stop_line),
            lane_in: class(lane_in),
            lane_out: class(lane_out),
            intersection: class(intersection),
            is_part_of: property(is_part_of),
            pos: property("pos"),
            heading: property("heading"),
            speed: property("speed"),
            length: property("vehicleLength"),
            width: property("vehicleWidth"),
            sized_classes: USUAL_SIZES.map(|(word, size)| (class(word), size)),
            seen_by: property("seenBy"),
            rough_pos: property("roughPos"),
            columns_per_metre: property("columnsPerMetre"),
            rows_per_metre: property("rowsPerMetre"),
        }
    }

    /// The streams that an event graph is built from.
    pub fn tracks(&self) -> [&Members; 4] {
        [&self.pos, &self.rough_pos, &self.columns_per_metre, &self.rows_per_metre]
    }

    pub fn of(&self, uses: Uses) -> Vec<&Members> {
        match uses {
            Uses::Geometries => vec![&self.has_geo, &self.has_geometry, &self.as_wkt],
            Uses::Lanes => {
                vec![
                    &self.lane,
                    &self.connector,
                    &self.connect,
                    &self.centre_line,
                    &self.stop_line,
                    &self.lane_in,
                    &self.lane_out,
                    &self.intersection,
                    &self.is_part_of,
                ]
            }
            Uses::Poses => {
                let streams = [&self.pos, &self.heading, &self.speed, &self.length, &self.width];
                streams.into_iter().chain(self.sized_classes.iter().map(|(class, _)| class)).collect()
            }
        }
    }
}

impl Rule {
    pub fn uses(&self, wanted: Uses) -> bool {
        self.all_atoms().any(|atom| atom.uses(wanted))
            || self.conditions.iter().any(|condition| condition.uses(wanted))
    }
}

impl Atom {
    pub fn uses(&self, wanted: Uses) -> bool {
        match wanted {
            Uses::Geometries => self.is_matched() || matches!(self.source, Source::Passes(_)),
            Uses::Lanes => self.is_matched(),
            Uses::Poses => false,
        }
    }

    /// Whether it needs map matching.
    pub fn is_matched(&self) -> bool {
        matches!(self.source, Source::OnLane(_))
            || self
                .window
                .as_ref()
                .is_some_and(|window| matches!(window.summary, Summary::Predict { model: Model::Route, .. }))
    }
}

impl Condition {
    /// The terms that may stand for a road user whose pose it reads.
    pub fn posed(&self) -> Vec<&Term> {
        let is_direction = matches!(self.kind, ConditionKind::Test { test: Test::Direction(_), .. });
        let mut found: Vec<&Term> =
            self.expressions().iter().filter_map(Expr::term).filter(|_| is_direction).collect();
        self.expressions().iter().for_each(|expression| expression.posed(&mut found));
        found.retain(|term| !matches!(term, Term::Constant(value) if value.name().is_none()));
        found
    }

    pub fn uses(&self, wanted: Uses) -> bool {
        let by_test = match self.kind {
            ConditionKind::Test { test: Test::Relate(Some(_), _) | Test::Near, .. } => {
                wanted == Uses::Geometries
            }
            ConditionKind::Test { test: Test::Direction(_), .. } => wanted != Uses::Lanes,
            _ => false,
        };
        by_test || self.calls(&|function| function.uses().contains(&wanted))
    }
}

impl Expr {
    fn posed<'e>(&'e self, found: &mut Vec<&'e Term>) {
        if matches!(self, Self::Call(function, _) if function.uses().contains(&Uses::Poses)) {
            found.extend(self.parts().iter().filter_map(Self::term));
        }
        self.parts().iter().for_each(|part| part.posed(found));
    }
}

impl Function {
    fn uses(self) -> &'static [Uses] {
        match self {
            Self::Distance
            | Self::Length
            | Self::Area
            | Self::Buffer
            | Self::Intersection
            | Self::Union
            | Self::Difference
            | Self::SymmetricDifference
            | Self::Hull
            | Self::Envelope
            | Self::Boundary
            | Self::Centroid
            | Self::X
            | Self::Y
            | Self::Holds(Test::Relate(..) | Test::Near)
            | Self::Rectangle
            | Self::Manoeuvre(_) => &[Uses::Geometries],
            Self::Along | Self::Offset | Self::Bearing | Self::Centre | Self::LaneEnd => {
                &[Uses::Geometries, Uses::Lanes]
            }
            Self::Segment
            | Self::Position
            | Self::HeadingOf
            | Self::Footprint
            | Self::Forward
            | Self::Sideways
            | Self::TimeToCollision => &[Uses::Geometries, Uses::Poses],
            _ => &[],
        }
    }
}
