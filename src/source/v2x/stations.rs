//! Stations, and the objects that they perceive.

use super::message::{LIGHTS, Perception, State, Station, kmh};
use crate::model::{Batch, Crs, Duration, Name, Time, Value};
use crate::source::traits::Traits;
use crate::spatial::{Frame, bearing_of, norm};

/// By ETSI's vehicle role.
const ROLES: [(u8, &str); 2] = [(6, "EmergencyVehicle"), (12, "Taxi")];
/// Metres a second from which an object's velocity tells its heading.
const MOVING: f64 = 0.3;

#[derive(Default)]
pub struct Stations {
    traits: Traits,
    /// Where each roadside unit first said that it is.
    units: crate::model::HashMap<String, Option<geo_types::Coord>>,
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
        let subject = self.road_user(&name, station.class, &station.state, time, batch);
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
            self.traits.class(batch, class, subject, time);
        }
        if let Some(lights) = station.lights {
            let lit = LIGHTS.into_iter().zip(lights).filter(|(_, is_on)| *is_on).map(|(light, _)| light);
            // So that `hold` sees the last light go out.
            for light in lit.chain((lights == [false; 8]).then_some("Off")) {
                let light = Value::Name(batch.names.word(light));
                batch.sample("lights", subject, time, light);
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
                ..State::default()
            };
            let time = time + Duration(i64::from(object.milliseconds) * 1000);
            let subject = self.road_user(&format!("{station}_object{id}"), None, &state, time, batch);
            // A sensor's verdict varies from message to message, so the first one stands.
            object
                .class
                .filter(|class| *class != "RoadsideUnit")
                .into_iter()
                .for_each(|class| self.traits.first_class(batch, class, subject, time));
            self.traits.size(batch, object.size, subject, time);
            let seer = Value::Name(batch.names.word(&station));
            self.traits.property(batch, "seenBy", subject, seer, time);
        }
    }

    pub fn finish(self, batch: &mut Batch) {
        self.traits.finish(batch);
        for (name, place) in self.units {
            batch.class("RoadsideUnit", &name);
            place
                .into_iter()
                .for_each(|place| batch.geometry("hasGeo", &name, geo_types::Point(place).into()));
        }
    }

    fn road_user(
        &mut self,
        name: &str,
        class: Option<&str>,
        state: &State,
        time: Time,
        batch: &mut Batch,
    ) -> Name {
        let subject = batch.names.word(name);
        self.traits.class(batch, class.unwrap_or("RoadUser"), subject, time);
        self.traits.size(batch, [state.length, state.width], subject, time);
        let numbers = [
            ("speed", state.speed),
            ("heading", state.heading.map(|degrees| degrees % 360.0)),
            ("acceleration", state.acceleration),
        ];
        let values = numbers.map(|(property, number)| (property, number.map(Value::Number)));
        for (property, value) in values.into_iter().chain([("pos", state.position.map(Value::Point))]) {
            value.into_iter().for_each(|value| batch.sample(property, subject, time, value));
        }
        subject
    }
}
