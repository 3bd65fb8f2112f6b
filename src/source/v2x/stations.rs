//! Stations, and the objects that they perceive.

use super::message::{LIGHTS, Perception, State, Station, kmh};
use crate::model::{Batch, Crs, Duration, Predicate, Time, Value};
use crate::source::audit::{Ids, Reference, Report, Reports, Source};
use crate::spatial::{Frame, bearing_of, norm};

/// By ETSI's vehicle role.
const ROLES: [(u8, &str); 2] = [(6, "EmergencyVehicle"), (12, "Taxi")];
/// Metres a second from which an object's velocity tells its heading.
const MOVING: f64 = 0.3;

/// How stations that give their front, stations that give their centre, and perceived objects are audited.
const SOURCES: [(Ids, Reference); 3] =
    [(Ids::Global, Reference::Front), (Ids::Global, Reference::Centre), (Ids::Recycled, Reference::Centre)];
const PERCEIVED: usize = 2;

pub struct Stations {
    /// One for each of `SOURCES`.
    pub tracks: [Reports; 3],
    /// Where each roadside unit first said that it is.
    units: crate::model::HashMap<String, Option<geo_types::Coord>>,
}

impl Default for Stations {
    fn default() -> Self {
        let reports = |(ids, reference)| {
            Reports::new(Source { ids, reference, usual_class: Some("RoadUser"), ..Source::default() })
        };
        Self { tracks: SOURCES.map(reports), units: Default::default() }
    }
}

impl Stations {
    pub fn add(&mut self, station: &Station, time: Time, batch: &mut Batch) {
        let name = format!("station{}", station.id);
        // Whatever has a `pos` is a road user.
        if station.class == Some("RoadsideUnit") {
            let place = self.units.entry(name).or_default();
            *place = place.or(station.state.position);
            return;
        }
        let reports = &mut self.tracks[usize::from(station.gives_centre)];
        reports.rows.push(report(&name, station.class, &station.state, time, batch));
        let fits = |role: &str| {
            if role == "Taxi" {
                station.class == Some("Car")
            } else {
                !matches!(station.class, Some("Pedestrian" | "Bicycle"))
            }
        };
        if let Some((_, class)) =
            ROLES.into_iter().find(|(role, class)| station.role == Some(*role) && fits(class))
        {
            reports.add_lasting(Predicate::class(batch.names.word(class)), Value::MEMBER);
        }
        if let Some(lights) = station.lights {
            let lit = LIGHTS.into_iter().zip(lights).filter(|(_, is_on)| *is_on).map(|(light, _)| light);
            // So that `hold` sees the last light go out.
            for light in lit.chain((lights == [false; 8]).then_some("Off")) {
                let light = Value::Name(batch.names.word(light));
                reports.add_other(batch.stream("lights"), light);
            }
        }
    }

    pub fn add_perceived(&mut self, perception: &Perception, time: Time, batch: &mut Batch) {
        let station = format!("station{}", perception.station);
        for object in &perception.objects {
            let position =
                perception.origin.map(|origin| Frame::at(Crs::Wgs84, origin).unproject(object.offset));
            let (Some(id), Some(position)) =
                (object.id, position.and_then(|at| super::message::place(at.x, at.y)))
            else {
                batch.skip("perceived objects without an id or a place");
                continue;
            };
            let course = object.velocity.filter(|velocity| norm(*velocity) > MOVING).map(bearing_of);
            let state = State {
                position: Some(position),
                speed: object.velocity.map(|velocity| kmh(norm(velocity))),
                heading: object
                    .yaw
                    .map(|yaw| (90.0 - yaw).rem_euclid(360.0))
                    .or(course)
                    .map(|degrees| (degrees * 100.0).round() / 100.0),
                acceleration: None,
                length: object.size[0],
                width: object.size[1],
            };
            let time = time + Duration(i64::from(object.milliseconds) * 1000);
            let (class, reports) =
                (object.class.filter(|class| *class != "RoadsideUnit"), &mut self.tracks[PERCEIVED]);
            reports.rows.push(report(&format!("{station}_object{id}"), class, &state, time, batch));
            reports.add_lasting(
                Predicate::property(batch.names.word("seenBy")),
                Value::Name(batch.names.word(&station)),
            );
        }
    }

    /// Writes the roadside units, and returns the tracks that are left.
    pub fn finish(self, batch: &mut Batch) -> Vec<Reports> {
        for (name, place) in self.units {
            batch.class("RoadsideUnit", &name);
            place
                .into_iter()
                .for_each(|place| batch.geometry("hasGeo", &name, geo_types::Point(place).into()));
        }
        self.tracks.into_iter().filter(|reports| !reports.rows.is_empty()).collect()
    }
}

fn report(name: &str, class: Option<&str>, state: &State, time: Time, batch: &mut Batch) -> Report {
    Report {
        speed: state.speed.into(),
        heading: state.heading.map(|degrees| degrees % 360.0).into(),
        acceleration: state.acceleration.into(),
        length: state.length.into(),
        width: state.width.into(),
        class: class.map(|class| batch.names.word(class)),
        ..Report::new(batch.names.word(name), time).at(state.position)
    }
}
