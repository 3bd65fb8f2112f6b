//! The data sets and simulators whose titles, units and conventions are known. To add one, add an entry to `LAYOUTS`.

use super::header::Header;
use super::units::Role;
use crate::source::audit::{Ids, Reference};

/// Titles are in lower case and without separators.
pub struct Layout {
    pub name: &'static str,
    /// The titles by which it is recognised.
    marks: &'static [&'static str],
    /// Each role with its title and its unit. Earlier ones win.
    pub columns: &'static [(Role, &'static str, Option<&'static str>)],
    /// Its codes for classes.
    pub classes: &'static [(&'static str, &'static str)],
    /// What the titles start with that give a probability for each class.
    pub probabilities: Option<&'static str>,
    /// The titles that would be taken for something else.
    pub ignored: &'static [&'static str],
    pub reference: Reference,
    /// Whether the position is the upper left corner of a box along x, in an image whose y runs down.
    pub is_image_box: bool,
    pub ids: Ids,
    pub origin: Origin,
    /// Whether each file, or each group of files with the same number, is a recording with its own ids and clock.
    pub has_recordings: bool,
    /// How many of the last columns a row repeats for each further sample.
    pub repeated: usize,
}

/// Where a data set's metres are on the globe.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Unknown,
    Epsg(&'static str),
    /// As its `recordingMeta.csv` says, which also has the frame rate.
    RecordingMeta,
    /// As Lanelet2 projects its map: from the origin in `meta_data.csv`, or else from 0,0.
    Lanelet2,
}

const PLAIN: Layout = Layout {
    name: "",
    marks: &[],
    columns: &[],
    classes: &[],
    probabilities: None,
    ignored: &[],
    reference: Reference::Front,
    is_image_box: false,
    ids: Ids::Unchecked,
    origin: Origin::Unknown,
    has_recordings: false,
    repeated: 0,
};

const VISSIM: Layout = Layout {
    name: "Vissim",
    columns: &[
        (Role::Id, "no", None),
        (Role::X, "coordfrontx", None),
        (Role::Y, "coordfronty", None),
        (Role::X, "coordfront", None),
        (Role::Y, "coordfront", None),
        (Role::RearX, "coordrearx", None),
        (Role::RearY, "coordreary", None),
        (Role::RearX, "coordrear", None),
        (Role::RearY, "coordrear", None),
        (Role::Class, "vehtype\\name", None),
        (Role::Class, "vehtype", None),
        (Role::Class, "vehtype\\no", None),
    ],
    // Those of its default vehicle types.
    classes: &[
        ("100", "Car"),
        ("200", "Truck"),
        ("300", "Bus"),
        ("400", "Tram"),
        ("500", "Pedestrian"),
        ("510", "Pedestrian"),
        ("520", "Pedestrian"),
        ("Man", "Pedestrian"),
        ("Woman", "Pedestrian"),
        ("600", "Bicycle"),
        ("610", "Bicycle"),
        ("620", "Bicycle"),
        ("Bike Man", "Bicycle"),
        ("Bike Woman", "Bicycle"),
    ],
    // The way along a link.
    ignored: &["pos"],
    ids: Ids::PerFile,
    ..PLAIN
};

const LAYOUTS: &[Layout] = &[
    Layout {
        name: "INTERACTION or SinD",
        marks: &["trackid", "timestampms", "agenttype"],
        columns: &[
            (Role::Heading, "psirad", Some("rad-east")),
            (Role::Heading, "yawrad", Some("rad-east")),
            (Role::Heading, "headingrad", Some("rad-east")),
        ],
        reference: Reference::Centre,
        origin: Origin::Lanelet2,
        has_recordings: true,
        ..PLAIN
    },
    Layout {
        name: "inD",
        marks: &["trackid", "frame", "xcenter", "ycenter"],
        columns: &[
            (Role::Time, "frame", Some("frame")),
            (Role::Heading, "heading", Some("deg-east")),
            (Role::Acceleration, "lonacceleration", None),
        ],
        reference: Reference::Centre,
        origin: Origin::RecordingMeta,
        has_recordings: true,
        ..PLAIN
    },
    Layout {
        name: "highD",
        marks: &["frame", "id", "width", "height", "xvelocity", "precedingid"],
        columns: &[
            (Role::Time, "frame", Some("frame")),
            (Role::Length, "width", None),
            (Role::Width, "height", None),
        ],
        reference: Reference::Centre,
        is_image_box: true,
        origin: Origin::RecordingMeta,
        has_recordings: true,
        ..PLAIN
    },
    Layout {
        name: "NGSIM",
        marks: &["vehicleid", "globaltime", "localx", "localy"],
        columns: &[
            (Role::Time, "globaltime", Some("ms")),
            (Role::X, "localx", Some("ft")),
            (Role::Y, "localy", Some("ft")),
            (Role::Speed, "vvel", Some("ft/s")),
            (Role::Acceleration, "vacc", Some("ft/s2")),
            (Role::Length, "vlength", Some("ft")),
            (Role::Width, "vwidth", Some("ft")),
            (Role::Class, "vclass", None),
        ],
        classes: &[("1", "Motorcycle"), ("2", "Car"), ("3", "Truck")],
        ids: Ids::Recycled,
        ..PLAIN
    },
    Layout {
        name: "DLR",
        marks: &["timestamp", "id", "centereasting", "centernorthing"],
        columns: &[
            (Role::X, "centereasting", None),
            (Role::Y, "centernorthing", None),
            (Role::Speed, "velocitymagnitude", Some("m/s")),
            (Role::Heading, "yaw", Some("deg-east")),
            (Role::Length, "dimensionlength", None),
            (Role::Width, "dimensionwidth", None),
        ],
        probabilities: Some("classifications"),
        reference: Reference::Centre,
        origin: Origin::Epsg("32632"),
        ..PLAIN
    },
    Layout {
        name: "pNEUMA",
        marks: &["trackid", "traveledd", "avgspeed", "lonacc", "latacc"],
        columns: &[(Role::Speed, "speed", Some("km/h")), (Role::Acceleration, "lonacc", None)],
        reference: Reference::Centre,
        has_recordings: true,
        repeated: 6,
        ..PLAIN
    },
];

impl Layout {
    /// For a table of no known data set, one that says nothing and has no name.
    pub fn of(header: &Header) -> &'static Self {
        let fits = |layout: &&Self| layout.marks.iter().all(|mark| header.column(&[mark]).is_some());
        header.vissim_units.as_ref().map(|_| &VISSIM).or_else(|| LAYOUTS.iter().find(fits)).unwrap_or(&PLAIN)
    }

    pub fn class<'c>(&self, cell: &'c str) -> &'c str {
        self.classes.iter().find(|(code, _)| *code == cell).map_or(cell, |(_, class)| class)
    }
}
