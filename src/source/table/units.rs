//! What a column can stand for, and the units that it may be in.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Time,
    Date,
    Id,
    Class,
    X,
    Y,
    Longitude,
    Latitude,
    Speed,
    Heading,
    Acceleration,
    SpeedEast,
    SpeedNorth,
    Length,
    Width,
    /// A position in one cell, as WKT or WKB.
    Point,
    /// The middle of the rear bumper.
    RearX,
    RearY,
    /// Within a data set whose ids and clock start anew for each.
    Recording,
    /// Of a signal.
    State,
    /// Of a long table.
    Property,
    Value,
    /// The value where a typed file has a number.
    Number,
    End,
    Issued,
}

/// To the base unit: `factor * number + offset`.
#[derive(Clone, Copy, PartialEq)]
pub struct Unit {
    pub factor: f64,
    offset: f64,
}

const FOOT: f64 = 0.3048;
const RADIAN: f64 = 180.0 / std::f64::consts::PI;
const TIMES: &[(&str, f64)] = &[
    ("s", 1.0),
    ("sec", 1.0),
    ("ms", 1e-3),
    ("us", 1e-6),
    ("µs", 1e-6),
    ("ns", 1e-9),
    ("min", 60.0),
    ("h", 3600.0),
];
const LENGTHS: &[(&str, f64)] =
    &[("m", 1.0), ("cm", 0.01), ("mm", 0.001), ("km", 1000.0), ("ft", FOOT), ("feet", FOOT)];
const SPEEDS: &[(&str, f64)] = &[
    ("km/h", 1.0),
    ("kmh", 1.0),
    ("kph", 1.0),
    ("kmph", 1.0),
    ("m/s", 3.6),
    ("mps", 3.6),
    ("ms", 3.6),
    ("cm/s", 0.036),
    ("mph", 1.609_344),
    ("ft/s", 3.6 * FOOT),
    ("kn", 1.852),
    ("knots", 1.852),
];
const ACCELERATIONS: &[(&str, f64)] = &[
    ("m/s2", 1.0),
    ("m/s²", 1.0),
    ("m/s^2", 1.0),
    ("mps2", 1.0),
    ("ft/s2", FOOT),
    ("ft/s²", FOOT),
    ("g", 9.806_65),
];
const DEGREES: &[(&str, f64)] = &[("deg", 1.0), ("°", 1.0), ("degrees", 1.0)];
/// `-east` is counter-clockwise from the x axis, as in mathematics. Plain `rad` would leave that open.
const HEADINGS: &[(&str, f64)] = &[
    ("deg", 1.0),
    ("°", 1.0),
    ("degrees", 1.0),
    ("rad-north", RADIAN),
    ("deg-east", -1.0),
    ("rad-east", -RADIAN),
];

impl Role {
    /// Each with its spellings, in lower case and without separators. Earlier ones win; the first is its name.
    pub const ALL: [(Self, &[&str]); 25] = [
        (
            Self::Time,
            &["time", "timestamp", "t", "seconds", "datetime", "simsec", "simtime", "unixtime", "utc"],
        ),
        (Self::Date, &["date"]),
        (
            Self::Id,
            &[
                "id",
                "vehicleid",
                "trackid",
                "objectid",
                "vehicle",
                "subject",
                "agentid",
                "vehid",
                "stationid",
                "tripid",
                "deviceid",
                "signalgroup",
                "signalgroupid",
                "signalid",
                "signal",
            ],
        ),
        (
            Self::Class,
            &["type", "agenttype", "class", "vehicletype", "objecttype", "vehicleclass", "category"],
        ),
        (Self::X, &["x", "xcenter", "centerx", "posx", "positionx", "easting"]),
        (Self::Y, &["y", "ycenter", "centery", "posy", "positiony", "northing"]),
        (Self::Longitude, &["lon", "longitude", "lng", "long"]),
        (Self::Latitude, &["lat", "latitude"]),
        (Self::Speed, &["speed"]),
        (Self::Heading, &["heading", "bearing", "course"]),
        (Self::Acceleration, &["acceleration"]),
        (Self::SpeedEast, &["vx", "xvelocity", "velx", "velocityx"]),
        (Self::SpeedNorth, &["vy", "yvelocity", "vely", "velocityy"]),
        (Self::Length, &["length"]),
        (Self::Width, &["width"]),
        (Self::Point, &["pos", "geometry", "geom", "wkt", "position"]),
        (Self::RearX, &["rearx"]),
        (Self::RearY, &["reary"]),
        (Self::Recording, &["recording", "recordingid", "caseid", "sceneid", "scenarioid"]),
        (Self::State, &["state", "signalstate", "eventstate", "lightstate", "movementphasestate"]),
        (Self::Property, &["property", "predicate"]),
        (Self::Value, &["value"]),
        (Self::Number, &["number"]),
        (Self::End, &["end"]),
        (Self::Issued, &["issued"]),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1[0]
    }

    pub fn units(self) -> &'static [(&'static str, f64)] {
        match self {
            Self::Time => TIMES,
            Self::X | Self::Y | Self::RearX | Self::RearY | Self::Length | Self::Width => LENGTHS,
            Self::Longitude | Self::Latitude => DEGREES,
            Self::Speed | Self::SpeedEast | Self::SpeedNorth => SPEEDS,
            Self::Heading => HEADINGS,
            Self::Acceleration => ACCELERATIONS,
            _ => &[],
        }
    }

    /// With no name, the manual's unit; but a velocity's components are metres a second everywhere.
    pub fn unit(self, name: Option<&str>) -> Option<Unit> {
        let Some(name) = name else {
            return Some(Unit::times(if matches!(self, Self::SpeedEast | Self::SpeedNorth) {
                3.6
            } else {
                1.0
            }));
        };
        let (_, factor) = self.units().iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some(Unit { factor: *factor, offset: if *factor < 0.0 { 90.0 } else { 0.0 } })
    }
}

impl Unit {
    pub const fn times(factor: f64) -> Self {
        Self { factor, offset: 0.0 }
    }

    /// Rounded, so that a conversion adds no tail of digits.
    #[inline]
    pub fn convert(self, number: f64) -> f64 {
        if self == Self::times(1.0) {
            return number;
        }
        let converted = self.factor * number.clamp(-1e20, 1e20) + self.offset;
        let converted = if self.offset == 0.0 { converted } else { converted.rem_euclid(360.0) };
        if converted.abs() < 1e6 { (converted * 1e9).round() / 1e9 } else { converted }
    }
}
