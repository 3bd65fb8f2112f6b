//! The demo scene: two signalled junctions on a high street, in local metres.
//!
//! Vehicles follow each other and stop for red, but for one driver who does not.

use std::f64::consts::FRAC_PI_2;

use geo::{Euclidean, InterpolatableLine, Length};
use geo_types::{Coord, LineString, Polygon};
use itertools::Itertools;

use crate::model::{Batch, Crs, Duration, Time, Validity, Value};

const SECONDS: i64 = 120;
const RATE: i64 = 5;
/// Metres: between the junctions, half a junction's side, and a lane's width.
const BLOCK: f64 = 200.0;
const BOX: f64 = 10.0;
const WIDTH: f64 = 3.5;
/// Directions of travel, turning left from one to the next.
const DIRECTIONS: [&str; 4] = ["east", "north", "west", "south"];
const MAKERS: [&str; 4] = ["Fiat", "Renault", "Skoda", "Volvo"];
/// In m/s².
const ACCELERATION: f64 = 2.0;
const BRAKING: f64 = 3.0;

/// An approach to a junction, by the junction's number from 0 and the direction of travel.
#[derive(Clone, Copy, PartialEq)]
struct Approach(usize, usize);

struct Driver {
    name: String,
    path: LineString,
    /// Each stop line, in metres along the path.
    stops: Vec<(f64, Approach)>,
    departure: f64,
    length: f64,
    wish: f64,
    heeds_signals: bool,
    travelled: f64,
    speed: f64,
}

impl Approach {
    /// The point `along` metres past the junction's centre and `right` of the road's middle.
    fn point(self, along: f64, right: f64) -> Coord {
        let (sin, cos) = (self.1 as f64 * FRAC_PI_2).sin_cos();
        let (dx, dy) = (cos.round(), sin.round());
        Coord { x: self.0 as f64 * BLOCK + dx * along + dy * right, y: dy * along - dx * right }
    }

    fn name(self, part: &str) -> String {
        format!("i{}_{}_{part}", self.0 + 1, DIRECTIONS[self.1])
    }

    fn turned(self, quarters: usize) -> Self {
        Self(self.0, (self.1 + quarters) % 4)
    }

    /// The approach that the road leads on to.
    fn onward(self) -> Option<Self> {
        [(Self(0, 0), Self(1, 0)), (Self(1, 2), Self(0, 2))]
            .into_iter()
            .find(|link| link.0 == self)
            .map(|link| link.1)
    }

    /// A cycle of 60 s. The high street has green first, ten seconds later at the second junction.
    fn state(self, seconds: f64) -> &'static str {
        match (seconds - 10.0 * self.0 as f64 - 30.0 * (self.1 % 2) as f64).rem_euclid(60.0) {
            ..25.0 => "Go",
            25.0..28.0 => "Caution",
            _ => "Stop",
        }
    }

    /// The way across the junction, `right` of the road's middle.
    fn crossing(self, exit: Self, right: f64) -> Vec<Coord> {
        let (start, end) = (self.point(-BOX, right), exit.point(BOX, right));
        let corner = if self.1.is_multiple_of(2) {
            Coord { x: end.x, y: start.y }
        } else {
            Coord { x: start.x, y: end.y }
        };
        let curve = |step: i32| f64::from(step) / 8.0;
        let bent = (0..=8)
            .map(curve)
            .map(|t| start * (1.0 - t).powi(2) + corner * 2.0 * t * (1.0 - t) + end * t * t);
        if exit == self { vec![start, end] } else { bent.collect() }
    }
}

pub fn demo_scene() -> Batch {
    let mut batch = Batch { crs: Some((Crs::Local, 1)), has_geometry: true, ..Batch::new("demo") };
    for approach in (0..2).cartesian_product(0..4).map(|(junction, direction)| Approach(junction, direction))
    {
        add_approach(&mut batch, approach);
    }
    let mut drivers = (0..28).map(|number| add_driver(&mut batch, number)).collect_vec();
    let streams = ["pos", "speed", "heading"].map(|property| batch.stream(property));
    for step in 0..=SECONDS * RATE {
        for (name, position, speed, heading) in advance(&mut drivers, step as f64 / RATE as f64) {
            let rounded = |number: f64| (number * 100.0).round() / 100.0;
            let values = [
                Value::Point(Coord { x: rounded(position.x), y: rounded(position.y) }),
                Value::Number(rounded(speed * 3.6)),
                Value::Number(rounded(heading)),
            ];
            let (subject, time) = (batch.names.word(&name), Time(step * Duration::SECOND.0 / RATE));
            streams
                .into_iter()
                .zip(values)
                .for_each(|(stream, value)| batch.streams[stream].1.push(subject, time, value));
        }
    }
    batch
}

fn add_approach(batch: &mut Batch, approach: Approach) {
    let (junction, signal, incoming) =
        (format!("I{}", approach.0 + 1), approach.name("signal"), approach.name("in"));
    let square = [(-BOX, -BOX), (-BOX, BOX), (BOX, BOX), (BOX, -BOX)]
        .map(|(along, right)| Approach(approach.0, 0).point(along, right));
    batch.class("Intersection", &junction);
    batch.geometry("hasGeo", &junction, Polygon::new(square.to_vec().into(), Vec::new()).into());
    let mut lane = |class, name: &str, side: &dyn Fn(f64) -> Vec<Coord>| {
        let outline = side(WIDTH).into_iter().chain(side(0.0).into_iter().rev()).collect();
        batch.class(class, name);
        batch.link("isPartOf", name, &junction);
        batch.geometry("hasGeo", name, Polygon::new(outline, Vec::new()).into());
        batch.geometry("centreLine", name, LineString(side(WIDTH / 2.0)).into());
        batch.property("speedLimit", name, Value::Number(50.0), Validity::Always);
    };
    let straight = |from, to| move |right| vec![approach.point(from, right), approach.point(to, right)];
    // The lane between the junctions leads out of one and into the other.
    let is_between = approach.turned(2).onward().is_some();
    lane("LaneIn", &incoming, &straight(if is_between { BOX - BLOCK } else { -BLOCK / 2.0 }, -BOX));
    if approach.onward().is_none() {
        lane("LaneOut", &approach.name("out"), &straight(BOX, BLOCK / 2.0));
    }
    let turns = [("ahead", 0), ("left", 1), ("right", 3)]
        .map(|(turn, quarters)| (approach.name(turn), approach.turned(quarters)));
    turns
        .iter()
        .for_each(|(connector, exit)| lane("Connector", connector, &|right| approach.crossing(*exit, right)));
    for (connector, exit) in turns {
        batch.link("connect", &incoming, &connector);
        let outgoing = exit.onward().map_or_else(|| exit.name("out"), |next| next.name("in"));
        batch.class("LaneOut", &outgoing);
        batch.link("connect", &connector, &outgoing);
        batch.link("isManaged", &connector, &signal);
    }
    batch.class("SignalGroup", &signal);
    batch.link("isManaged", &incoming, &signal);
    batch.geometry(
        "stopLine",
        &incoming,
        LineString(vec![approach.point(-BOX, 0.0), approach.point(-BOX, WIDTH)]).into(),
    );
    for second in 0..=SECONDS {
        let state = Value::Name(batch.names.word(approach.state(second as f64)));
        batch.property("hasState", &signal, state, Validity::At(Time(0) + Duration::of_seconds(second)));
    }
}

fn add_driver(batch: &mut Batch, number: usize) -> Driver {
    const ENTRIES: [Approach; 7] = [
        Approach(0, 0),
        Approach(1, 2),
        Approach(0, 1),
        Approach(0, 0),
        Approach(1, 3),
        Approach(1, 2),
        Approach(0, 3),
    ];
    let (name, class, length) = match number {
        3 => ("bus1".into(), "Bus", 12.0),
        7 => ("runner".into(), "Car", 4.5),
        12 => ("truck1".into(), "Truck", 8.0),
        _ => (format!("car{}", number + 1), "Car", 4.5),
    };
    let mut next = Some(ENTRIES[number % ENTRIES.len()]);
    let (mut path, mut stops) =
        (LineString::from_iter(next.map(|entry| entry.point(-BLOCK / 2.0, WIDTH / 2.0))), Vec::new());
    while let Some(approach) = next {
        let exit = approach.turned(if number % 4 == 2 && stops.is_empty() { 3 } else { 0 });
        path.0.push(approach.point(-BOX, WIDTH / 2.0));
        stops.push((Euclidean.length(&path), approach));
        path.0.extend(
            approach
                .crossing(exit, WIDTH / 2.0)
                .into_iter()
                .skip(1)
                .chain([exit.point(BLOCK / 2.0, WIDTH / 2.0)]),
        );
        next = exit.onward();
    }
    let (departure, heeds_signals) = (number as f64 * 3.4, name != "runner");
    let since = Validity::Since(
        Time::from_seconds(departure).unwrap_or_default().ceil(Duration(Duration::SECOND.0 / RATE)),
    );
    let maker = Value::Name(batch.names.word(MAKERS[number % MAKERS.len()]));
    batch.member(class, &name, since);
    for (property, value) in [
        ("vehicleMaker", maker),
        ("vehicleLength", Value::Number(length)),
        ("vehicleWidth", Value::Number(if class == "Car" { 1.8 } else { 2.5 })),
    ] {
        batch.property(property, &name, value, since);
    }
    let wish = if heeds_signals { 10.0 + (number * 5 % 7) as f64 / 2.0 } else { 16.5 };
    Driver { name, path, stops, departure, length, wish, heeds_signals, travelled: 0.0, speed: wish }
}

impl Driver {
    /// The front bumper, and a unit vector along the path.
    fn pose(&self) -> Option<(Coord, Coord)> {
        let at = |metres| Some(self.path.point_at_distance_from_start(&Euclidean, metres)?.0);
        let (front, ahead) = (at(self.travelled)?, at(self.travelled + 0.1)?);
        let step = (ahead - front).x.hypot((ahead - front).y);
        (step > 0.05).then(|| (front, (ahead - front) / step))
    }
}

/// Each driver on the road with position, speed and heading, before all move on by one step.
fn advance(drivers: &mut [Driver], seconds: f64) -> Vec<(String, Coord, f64, f64)> {
    let pose = |driver: &Driver| {
        Some((driver.pose().filter(|_| driver.departure <= seconds + 1e-6)?, driver.length))
    };
    let (poses, mut samples) = (drivers.iter().map(pose).collect_vec(), Vec::new());
    for (driver, own) in drivers.iter_mut().zip(&poses) {
        let Some(((front, facing), _)) = *own else { continue };
        samples.push((
            driver.name.clone(),
            front,
            driver.speed,
            facing.x.atan2(facing.y).to_degrees().rem_euclid(360.0),
        ));
        let leaders = poses.iter().flatten().filter_map(|&((other, heading), length)| {
            let (offset, dot) = (other - front, |a: Coord, b: Coord| a.x * b.x + a.y * b.y);
            let is_ahead = dot(offset, facing) > 0.0
                && (offset.x * facing.y - offset.y * facing.x).abs() < 2.0
                && dot(heading, facing) > 0.5;
            is_ahead.then(|| dot(offset, facing) - length - 2.0)
        });
        let can_stop = |gap: f64| gap >= 0.0 && driver.speed.powi(2) <= 3.0 * BRAKING * (gap + 1.0);
        let closed = driver
            .stops
            .iter()
            .filter(|(_, approach)| driver.heeds_signals && approach.state(seconds) != "Go");
        let lines =
            closed.map(|(line, _)| line - driver.travelled).filter(|gap| can_stop(*gap)).map(|gap| gap - 1.0);
        let safe = leaders
            .chain(lines)
            .map(|gap| (2.0 * BRAKING * gap.max(0.0)).sqrt().min(gap.max(0.0) * RATE as f64));
        driver.speed = safe.fold(driver.wish.min(driver.speed + ACCELERATION / RATE as f64), f64::min);
        driver.travelled += driver.speed / RATE as f64;
    }
    samples
}
