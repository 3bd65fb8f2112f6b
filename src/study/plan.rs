//! The plan of the site, with its lanes, tracks and gates, and with marks such as conflicts.

use geo_types::Coord;
use itertools::Itertools;
use minijinja::context;

use super::page::render;
use super::site::Site;
use crate::diagnostic::Result;
use crate::model::Bounds;
use crate::spatial::norm;

/// Of the picture, in its own units.
const WIDTH: f64 = 760.0;
const TALLEST: f64 = 560.0;
const MARGIN: f64 = 40.0;

/// Something that happened at a place, in metres. `weight` is how many did.
pub struct Mark {
    pub place: Coord,
    pub kind: String,
    pub weight: usize,
}

pub fn is_vulnerable(class: &str) -> bool {
    ["Bicycle", "Pedestrian", "VulnerableRoadUser"].contains(&class)
}

/// With marks, the tracks are only a background.
pub fn draw(site: &Site, marks: &[Mark]) -> Result<String> {
    let lines = site.tracks.iter().chain(&site.gates).flat_map(|(_, line)| line);
    let shown = lines
        .chain(marks.iter().map(|mark| &mark.place))
        .copied()
        .map(Bounds::at)
        .reduce(Bounds::join)
        .unwrap_or(Bounds::at(Coord::zero()));
    let size = shown.max - shown.min + Coord { x: 1.0, y: 1.0 };
    let scale = ((WIDTH - 2.0 * MARGIN) / size.x).min((TALLEST - 2.0 * MARGIN) / size.y);
    let (height, middle) =
        ((size.y * scale + 2.0 * MARGIN).max(200.0).round(), (shown.min + shown.max) / 2.0);
    let at = |place: Coord| Coord {
        x: WIDTH / 2.0 + (place.x - middle.x) * scale,
        y: height / 2.0 - (place.y - middle.y) * scale,
    };
    let points = |line: &[Coord]| {
        line.iter().map(|vertex| at(*vertex)).map(|at| format!("{:.1},{:.1}", at.x, at.y)).dedup().join(" ")
    };
    let is_in_view = |line: &&Vec<Coord>| {
        line.iter()
            .map(|vertex| Bounds::at(at(*vertex)))
            .reduce(Bounds::join)
            .is_some_and(|own| own.meets(&Bounds::between(Coord::zero(), Coord { x: WIDTH, y: height })))
    };
    let gate = |(name, line): &(String, Vec<Coord>)| {
        let (from, to) = (at(*line.first()?), at(*line.last()?));
        // On the screen y runs down, so this points to the line's left.
        let forward = Coord { x: to.y - from.y, y: from.x - to.x } / norm(to - from).max(1e-9);
        let (centre, round) = ((from + to) / 2.0, |point: Coord| [point.x.round(), point.y.round()]);
        Some(
            context! { name, points => points(line), from => round(centre - forward * 5.0), to => round(centre + forward * 12.0), label => round(centre - forward * 34.0) },
        )
    };
    let mark = |mark: &Mark| context! { kind => &mark.kind, x => at(mark.place).x.round(), y => at(mark.place).y.round(), radius => (3.0 + 2.0 * (mark.weight as f64).sqrt()).min(18.0).round() };
    let bar = [1.0, 2.0, 5.0]
        .into_iter()
        .cartesian_product(0..7)
        .map(|(digit, power)| digit * 10_f64.powi(power))
        .filter(|metres| metres * scale < 140.0)
        .fold(1.0, f64::max);
    let class_of = |class: &str| if is_vulnerable(class) { class.to_owned() } else { "Vehicle".into() };
    let tracks = site
        .tracks
        .iter()
        .sorted_by_key(|(class, _)| is_vulnerable(class))
        .map(|(class, line)| (class_of(class), points(line)))
        .collect_vec();
    let legend = if marks.is_empty() {
        tracks.iter().map(|(class, _)| class.clone()).unique().collect_vec()
    } else {
        marks.iter().map(|mark| mark.kind.clone()).sorted().dedup().collect()
    };
    render(
        "plan.html",
        context! {
            width => WIDTH, height, tracks, legend,
            lanes => site.lanes.iter().filter(is_in_view).map(|lane| points(lane)).collect_vec(),
            gates => site.gates.iter().filter(|_| marks.is_empty()).filter_map(gate).collect_vec(),
            marks => marks.iter().map(mark).collect_vec(),
            bar => context! { metres => bar as u64, length => (bar * scale).round() },
        },
    )
}
