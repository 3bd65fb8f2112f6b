//! A seeded city for the bundled ontology: a street grid at constant traffic density, turned so that no
//! street runs along an axis, with tracks at 10 Hz and signal states at 1 Hz.
#![allow(dead_code, reason = "each benchmark and test uses a part of this")]

use std::fmt::Write as _;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

/// Metres from junction to junction, from a junction's middle to its stop lines, and across a lane.
const BLOCK: f64 = 180.0;
const SETBACK: f64 = 9.0;
const LANE: f64 = 3.4;
const TURNED_DEGREES: f64 = 17.0;
const VEHICLES_A_JUNCTION: f64 = 12.0;
pub const STEPS_A_SECOND: u32 = 10;
const DIRECTIONS: [(i32, i32); 4] = [(1, 0), (0, 1), (-1, 0), (0, -1)];
const CLASSES: [&str; 10] = ["Car", "Car", "Car", "Car", "Car", "Car", "Taxi", "Bus", "Truck", "Bicycle"];
pub const HEADER: &str = "time,id,type,x,y,speed";

pub struct City {
    /// Junctions along each side.
    side: i32,
    drivers: Vec<Driver>,
    dice: u64,
    step: u32,
    /// Seconds after which a vehicle comes back under a new name.
    pub renamed_after: Option<u32>,
    /// Junctions along each side of the corner that every other driver stays in.
    district: i32,
}

/// One way of a street, by the junction that it leaves.
#[derive(Clone, Copy)]
struct Street {
    from: (i32, i32),
    direction: usize,
}

struct Driver {
    street: Street,
    metres: f64,
    /// Both in m/s.
    speed: f64,
    wish: f64,
    /// Where along a street it waits at red.
    waits_at: f64,
    /// When in each step it reports.
    millis: u32,
}

pub struct Report {
    pub seconds: f64,
    pub id: String,
    pub class: &'static str,
    pub position: (f64, f64),
    pub kmh: f64,
}

impl Street {
    fn to(self) -> (i32, i32) {
        (self.from.0 + DIRECTIONS[self.direction].0, self.from.1 + DIRECTIONS[self.direction].1)
    }

    fn name(self) -> String {
        format!("{}_{}_{}", self.from.0, self.from.1, self.direction)
    }

    fn place(self, along: f64, right: f64) -> (f64, f64) {
        let (east, north) =
            (f64::from(DIRECTIONS[self.direction].0), f64::from(DIRECTIONS[self.direction].1));
        let x = f64::from(self.from.0) * BLOCK + east * along + north * right;
        let y = f64::from(self.from.1) * BLOCK + north * along - east * right;
        let (sin, cos) = TURNED_DEGREES.to_radians().sin_cos();
        (x * cos - y * sin, x * sin + y * cos)
    }

    fn wkt(self, corners: &[(f64, f64)]) -> String {
        let corner = |&(along, right): &(f64, f64)| {
            let (x, y) = self.place(along, right);
            format!("{x:.3} {y:.3}")
        };
        corners.iter().map(corner).collect::<Vec<_>>().join(", ")
    }

    fn is_red(self, second: u32) -> bool {
        let (i, j) = self.to();
        ((second as i32 + 13 * i + 5 * j) / 25 + self.direction as i32) % 2 == 0
    }
}

impl City {
    pub fn new(vehicles: usize, seed: u64) -> Self {
        let side = ((vehicles as f64 / VEHICLES_A_JUNCTION).sqrt().round() as i32).max(3);
        let mut city =
            Self { side, drivers: Vec::new(), dice: seed, step: 0, renamed_after: None, district: side };
        let streets = city.streets();
        for _ in 0..vehicles {
            let wish = 6.0 + 10.0 * city.roll();
            let driver = Driver {
                street: streets[(city.roll() * streets.len() as f64) as usize],
                metres: city.roll() * BLOCK,
                speed: wish,
                wish,
                waits_at: BLOCK - SETBACK - 1.0 - 50.0 * city.roll(),
                millis: (city.roll() * 100.0) as u32,
            };
            city.drivers.push(driver);
        }
        city
    }

    /// With half of the traffic in a ninth of the city.
    pub fn crowded(mut self) -> Self {
        self.district = (self.side / 3).max(2);
        let streets: Vec<Street> =
            self.streets().into_iter().filter(|street| self.is_in_district(*street)).collect();
        for index in (0..self.drivers.len()).step_by(2) {
            self.drivers[index].street = streets[(self.roll() * streets.len() as f64) as usize];
        }
        self
    }

    fn is_in_district(&self, street: Street) -> bool {
        [street.from, street.to()].iter().all(|(east, north)| *east.max(north) < self.district)
    }

    /// From 0 up to 1, by a linear congruential generator.
    fn roll(&mut self) -> f64 {
        self.dice = self.dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.dice >> 11) as f64 / (1u64 << 53) as f64
    }

    fn leaving(&self, from: (i32, i32)) -> impl Iterator<Item = Street> + use<> {
        let inside = 0..self.side;
        let all = (0..4).map(move |direction| Street { from, direction });
        all.filter(move |street| inside.contains(&street.to().0) && inside.contains(&street.to().1))
    }

    fn after(&self, street: Street) -> Vec<Street> {
        self.leaving(street.to()).filter(|next| next.to() != street.from).collect()
    }

    fn streets(&self) -> Vec<Street> {
        (0..self.side * self.side)
            .flat_map(|index| self.leaving((index / self.side, index % self.side)))
            .collect()
    }

    /// The lanes and the vehicles' makers, as `.facts`.
    pub fn map(&self) -> String {
        let mut facts = String::new();
        for street in self.streets() {
            let (name, junction) = (street.name(), street.to().0 * self.side + street.to().1);
            for (lane, class, start, end) in
                [("out", "LaneOut", SETBACK, BLOCK / 2.0), ("in", "LaneIn", BLOCK / 2.0, BLOCK - SETBACK)]
            {
                let ring = street.wkt(&[(start, 0.0), (end, 0.0), (end, LANE), (start, LANE), (start, 0.0)]);
                writeln!(facts, "{class}({lane}{name})\nhasGeo({lane}{name}, POLYGON(({ring})))").unwrap();
            }
            writeln!(facts, "connect(out{name}, in{name})\nisManaged(in{name}, s{name})").unwrap();
            writeln!(facts, "isPartOf(in{name}, I{junction})\nIntersection(I{junction})").unwrap();
            self.after(street)
                .iter()
                .for_each(|next| writeln!(facts, "connect(in{name}, out{})", next.name()).unwrap());
        }
        (0..self.drivers.len())
            .for_each(|index| writeln!(facts, "vehicleMaker(v{index}, M{})", index % 13).unwrap());
        facts
    }

    /// Every signal's state at this second, as `.facts`.
    pub fn signals(&self, second: u32) -> String {
        let state = |street: Street| if street.is_red(second) { "Stop" } else { "Go" };
        self.streets()
            .into_iter()
            .map(|street| format!("hasState(s{}, {}) @ {second}\n", street.name(), state(street)))
            .collect()
    }

    /// Moves everyone on by one step. One driver in 40 ignores red lights.
    pub fn step(&mut self, mut report: impl FnMut(Report)) {
        let (second, period) = (self.step / STEPS_A_SECOND, 1.0 / f64::from(STEPS_A_SECOND));
        for index in 0..self.drivers.len() {
            let [way, along, across, wobble] = [(); 4].map(|()| self.roll());
            let Driver { street, metres, speed, wish, waits_at, millis } = self.drivers[index];
            let must_brake = (0.0..2.0 + speed * speed / 7.0).contains(&(waits_at - metres));
            let change = if must_brake && street.is_red(second) && index % 40 != 0 { -4.0 } else { 2.0 };
            let speed = (speed + change * period).clamp(0.0, wish);
            let (street, metres) = match metres + speed * period {
                metres if metres < BLOCK => (street, metres),
                metres => {
                    let mut ways = self.after(street);
                    ways.retain(|next| index % 2 == 1 || self.is_in_district(*next));
                    let straight =
                        ways.iter().find(|next| next.direction == street.direction).filter(|_| wobble < 0.4);
                    (*straight.unwrap_or(&ways[(way * ways.len() as f64) as usize]), metres - BLOCK)
                }
            };
            self.drivers[index] = Driver { street, metres, speed, wish, waits_at, millis };
            let life = self.renamed_after.map_or(0, |lifetime| (second + index as u32) / lifetime) as usize;
            report(Report {
                seconds: f64::from(self.step * 100 + millis) / 1000.0,
                id: format!("v{}", life * self.drivers.len() + index),
                class: CLASSES[index % CLASSES.len()],
                position: street.place(metres + 0.16 * (along - 0.5), LANE / 2.0 + 0.16 * (across - 0.5)),
                kmh: speed * 3.6 + wobble * 0.5,
            });
        }
        self.step += 1;
    }

    /// Writes `city.facts` and `tracks.csv`.
    pub fn record(self, seconds: u32, folder: &Path) {
        self.record_parts(seconds, &[folder.into()]);
    }

    /// Deals the vehicles, and the lines of the map and the signals, to these folders in turn.
    pub fn record_parts(mut self, seconds: u32, folders: &[PathBuf]) {
        let facts = self.map() + &(0..=seconds).map(|second| self.signals(second)).collect::<String>();
        let open = |(part, folder): (usize, &PathBuf)| {
            std::fs::create_dir_all(folder).unwrap();
            let own: String = facts.split_inclusive('\n').skip(part).step_by(folders.len()).collect();
            std::fs::write(folder.join("city.facts"), own).unwrap();
            let mut tracks = BufWriter::new(File::create(folder.join("tracks.csv")).unwrap());
            writeln!(tracks, "{HEADER}").unwrap();
            tracks
        };
        let mut tracks: Vec<_> = folders.iter().enumerate().map(open).collect();
        for _ in 0..seconds * STEPS_A_SECOND {
            // In pairs, so that a part has drivers from within the district and from without.
            let mut parts = (0..).map(|driver| driver / 2 % folders.len());
            self.step(|report| writeln!(tracks[parts.next().unwrap()], "{}", report.row()).unwrap());
        }
        tracks.iter_mut().for_each(|tracks| tracks.flush().unwrap());
    }
}

impl Report {
    /// As `HEADER` says.
    pub fn row(&self) -> String {
        let [x, y, kmh] = [self.position.0, self.position.1, self.kmh].map(thousandths);
        format!("{},{},{},{x},{y},{kmh}", thousandths(self.seconds), self.id, self.class)
    }

    /// As `.facts`.
    pub fn facts(&self) -> String {
        let [time, x, y, kmh] = [self.seconds, self.position.0, self.position.1, self.kmh].map(thousandths);
        format!("pos({id}, POINT({x} {y})) @ {time}\nspeed({id}, {kmh}) @ {time}\n", id = self.id)
    }
}

/// Several times as fast as `{:.3}`.
fn thousandths(number: f64) -> String {
    let whole = (number.abs() * 1000.0).round() as u64;
    format!("{}{}.{:03}", if number < 0.0 { "-" } else { "" }, whole / 1000, whole % 1000)
}
