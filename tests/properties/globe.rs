//! A scene gives the same answers in longitude and latitude as in its plane.

use itertools::Itertools;
use wayside::{Cell, Crs};

use crate::generate::{self, Generator};
use crate::harness::{Property, Tolerance, ask_text, cells, expect_close, files, open_files_in};
use crate::model::{Literal, Position, facts_file};
use crate::oracle;

/// Both hemispheres each way, both zero lines, and a latitude where a degree east is a fifth as long.
const ORIGINS: [(f64, f64); 5] =
    [(16.375, 48.25), (0.0, 0.0), (-70.625, -33.5), (15.625, 78.25), (179.5, -16.75)];
const EQUATOR_RADIUS: f64 = 6_378_137.0;
const FLATTENING: f64 = 1.0 / 298.257_223_563;

/// Takes metres to degrees by a linear map, which keeps straight edges straight.
struct Placement {
    origin: Position,
    degrees_per_metre: Position,
}

fn agrees_on_the_globe(generators: &[Generator], cases: u64, absolute: f64) {
    Property { generators, cases, least_with_rows: 35 }.check(|case| {
        let mut queries = case.queries.clone();
        queries.iter_mut().flat_map(|query| &mut query.rules).flat_map(|rule| &mut rule.body).for_each(widen);
        let mut had_rows = Vec::new();
        let answers = oracle::answers(&case.scene, &queries);
        for placement in ORIGINS.map(Placement::at) {
            let facts = placement.to_degrees(&facts_file(&case.scene.facts));
            let mut engine = open_files_in(&files(&case.scene).with("scene.facts", facts), Crs::Wgs84)?;
            for (query, expected) in queries.iter().zip(&answers) {
                let mut got = ask_text(&mut engine, query, &placement.to_degrees(&query.to_string()))?;
                for cell in got.iter_mut().flatten() {
                    if let Cell::Geometry(wkt) = cell {
                        *wkt = placement.to_metres(wkt);
                    }
                }
                let tolerance = Tolerance::Within { absolute, relative: 0.005 };
                let verdict = expect_close(&got, &expected.iter().map(cells).collect(), tolerance);
                had_rows.push(
                    verdict.map_err(|failure| failure.noting(&format!("around {}", placement.origin)))?,
                );
            }
        }
        Ok(had_rows)
    });
}

#[test]
fn shapes_and_tracks_answer_as_in_the_plane() {
    let generators = [
        generate::spatial_joins,
        generate::visits,
        generate::outlines,
        generate::turns,
        generate::directions,
        generate::regions,
    ];
    agrees_on_the_globe(&generators, 6, 0.02);
}

#[test]
fn lanes_answer_as_in_the_plane() {
    agrees_on_the_globe(&[generate::matched_lanes, generate::routes], 2, generate::LANE_PRECISION);
}

/// Distances on the globe are not exact, so `near` must not be asked at a distance that the grid has.
fn widen(literal: &mut Literal) {
    match literal {
        Literal::Near(_, _, metres) if *metres > 0.0 => *metres += 0.0137,
        Literal::Not(literal) => widen(literal),
        _ => {}
    }
}

impl Placement {
    fn at((longitude, latitude): (f64, f64)) -> Self {
        let eccentricity_squared = FLATTENING * (2.0 - FLATTENING);
        let (sin, cos) = latitude.to_radians().sin_cos();
        let squash = 1.0 - eccentricity_squared * sin * sin;
        let east_radius = EQUATOR_RADIUS / squash.sqrt() * cos;
        let north_radius = EQUATOR_RADIUS * (1.0 - eccentricity_squared) / squash.powf(1.5);
        // With few digits the grid's points get exact degrees, so what touches in the plane still does.
        let scale = |radius: f64| (radius.recip().to_degrees() * 2f64.powi(38)).round() / 2f64.powi(38);
        let degrees_per_metre = Position::new(scale(east_radius), scale(north_radius));
        Self { origin: Position::new(longitude, latitude), degrees_per_metre }
    }

    fn to_degrees(&self, text: &str) -> String {
        let scale = self.degrees_per_metre;
        map_positions(text, |at| self.origin + Position::new(at.x * scale.x, at.y * scale.y))
    }

    fn to_metres(&self, text: &str) -> String {
        let (origin, scale) = (self.origin, self.degrees_per_metre);
        map_positions(text, |at| Position::new((at.x - origin.x) / scale.x, (at.y - origin.y) / scale.y))
    }
}

/// Only WKT has two numbers with nothing but a space between them.
fn map_positions(text: &str, map: impl Fn(Position) -> Position) -> String {
    const MARKS: [char; 3] = ['(', ',', ')'];
    let mapped = |piece: &str| {
        let (inner, mark) = piece.split_at(piece.trim_end_matches(MARKS).len());
        Position::parse(inner).map_or(piece.to_string(), |position| format!("{}{mark}", map(position)))
    };
    text.split_inclusive(MARKS).map(mapped).join("")
}
