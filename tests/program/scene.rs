//! A crossroads as someone would type it: polygons only, and tracks without headings or sizes.

use std::fmt::Write;

use crate::common::Folder;

/// Two lanes lead east to the junction at the origin. From `west2` a connector goes left.
const MAP: &str = "
Intersection(x)\nhasGeo(x, POLYGON((-10 -10, 10 -10, 10 10, -10 10, -10 -10)))
LaneIn(west1)\nhasGeo(west1, POLYGON((-200 -8, -10 -8, -10 -4, -200 -4, -200 -8)))
LaneIn(west2)\nhasGeo(west2, POLYGON((-10 0, -10 -4, -200 -4, -200 0, -10 0)))
LaneOut(east)\nhasGeo(east, POLYGON((10 -4, 200 -4, 200 0, 10 0, 10 -4)))
LaneOut(north)\nhasGeo(north, POLYGON((0 10, 4 10, 4 200, 0 200, 0 10)))
Connector(ahead)\nhasGeo(ahead, POLYGON((-10 -4, 10 -4, 10 0, -10 0, -10 -4)))
Connector(left)\nhasGeo(left, POLYGON((-10 -4, 4 -4, 4 10, 0 10, 0 0, -10 0, -10 -4)))
connect(west2, ahead)\nconnect(ahead, east)\nconnect(west2, left)\nconnect(left, north)
stopLine(west1, LINESTRING(-10 -8, -10 -4))\nstopLine(west2, LINESTRING(-10 -4, -10 0))
isManaged(west2, main)\nisManaged(west2, arrow)\nisManaged(ahead, main)\nisManaged(left, arrow)
isPartOf(west2, x)\nhasState(main, Go) @ 0\nhasState(arrow, Stop) @ 0
";

pub struct Scene(String);

impl Scene {
    pub fn crossroads() -> Self {
        Self(MAP.into())
    }

    pub fn without_map() -> Self {
        Self(String::new())
    }

    pub fn with(mut self, facts: &str) -> Self {
        writeln!(self.0, "{facts}").unwrap();
        self
    }

    pub fn car(self, name: &str, waypoints: &[(f64, f64, f64)]) -> Self {
        self.user("Car", name, waypoints)
    }

    /// At 5 Hz, at even speed between waypoints of time, x and y.
    pub fn user(mut self, class: &str, name: &str, waypoints: &[(f64, f64, f64)]) -> Self {
        writeln!(self.0, "{class}({name})").unwrap();
        for leg in waypoints.windows(2) {
            let [(start, x0, y0), (end, x1, y1)] = [leg[0], leg[1]];
            let kmh = (x1 - x0).hypot(y1 - y0) / (end - start) * 3.6;
            for time in
                ((start * 5.0).round() as i32..(end * 5.0).round() as i32).map(|step| f64::from(step) / 5.0)
            {
                let part = (time - start) / (end - start);
                writeln!(
                    self.0,
                    "pos({name}, POINT({} {})) @ {time}",
                    x0 + (x1 - x0) * part,
                    y0 + (y1 - y0) * part
                )
                .unwrap();
                writeln!(self.0, "speed({name}, {kmh}) @ {time}").unwrap();
            }
        }
        self
    }

    /// Samples once a second from `start` on, each with x, y and km/h.
    pub fn sparse(
        mut self,
        start: f64,
        name: &str,
        heading: i32,
        samples: impl IntoIterator<Item = (f64, f64, i32)>,
    ) -> Self {
        for (time, (x, y, kmh)) in (0..).map(|second| start + f64::from(second)).zip(samples) {
            writeln!(self.0, "pos({name}, POINT({x} {y})) @ {time}\nspeed({name}, {kmh}) @ {time}").unwrap();
            writeln!(self.0, "heading({name}, {heading}) @ {time}").unwrap();
        }
        self
    }

    pub fn straight(self, name: &str, start: f64) -> Self {
        self.car(name, &[(start, -110.0, -2.0), (start + 20.0, 90.0, -2.0)])
    }

    pub fn turning_left(self, name: &str, start: f64) -> Self {
        self.car(name, &[(start, -108.0, -2.0), (start + 11.0, 2.0, -2.0), (start + 20.0, 2.0, 88.0)])
    }

    pub fn folder(self) -> Folder {
        Folder::new().with("d.facts", self.0)
    }
}

pub const SCENE: &str = "--data d.facts --crs local";
