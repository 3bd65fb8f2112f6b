//! Columns that the positions contradict. Each draws a warning that names the flag to use, and nothing is altered.

use itertools::Itertools;

use super::heading::angle_between;
use super::reports::{Report, Source};
use crate::model::{Bounds, Crs, Finding, HashMap, Name, number_text};
use crate::spatial::{Frame, MAX_GAP, bearing_of, norm};

/// The rows at the start of a file that are looked at.
const EXAMINED: usize = 30_000;
/// The fewest steps that a doubt rests on.
const FEWEST: usize = 3;
/// Metres over which a speed or a heading is compared, so that jitter does not count.
const STRETCH: f64 = 3.0;
const SPEED_UNITS: [(&str, f64); 6] =
    [("km/h", 1.0), ("m/s", 3.6), ("mph", 1.609), ("kn", 1.852), ("ft/s", 1.097), ("cm/s", 0.036)];
/// Each with its factor and its offset to degrees clockwise from north.
const HEADING_UNITS: [(&str, f64, f64); 3] =
    [("deg-east", -1.0, 90.0), ("rad-east", -RADIAN, 90.0), ("rad-north", RADIAN, 0.0)];
const RADIAN: f64 = 180.0 / std::f64::consts::PI;

/// From one row of an id to a later one.
struct Step<'r> {
    ends: [&'r Report; 2],
    seconds: f64,
    metres: f64,
    bearing: f64,
}

pub fn doubts(rows: &[Report], source: &Source, crs: Crs) -> Vec<Finding> {
    let rows = rows.iter().take(EXAMINED).filter(|row| row.position().is_some()).collect_vec();
    let mut tracks: HashMap<Name, Vec<&Report>> = HashMap::default();
    rows.iter().for_each(|row| tracks.entry(row.subject).or_default().push(row));
    tracks.values_mut().for_each(|track| track.sort_by_key(|row| row.time));
    let [steps, stretches] = [0.0, STRETCH]
        .map(|metres| tracks.values().flat_map(|track| steps_of(track, metres, crs)).collect_vec());
    // A wrong scale of space or time explains the other contradictions.
    let scale = degrees(&rows, &steps, source, crs)
        .or_else(|| clock_times(&steps, source))
        .or_else(|| milliseconds(&steps, source));
    match scale {
        Some(doubt) => vec![doubt],
        None => [
            row_numbers(&rows, tracks.len(), source),
            speed_unit(&stretches, source),
            heading_unit(&stretches, source),
            sparse(&steps),
        ]
        .into_iter()
        .flatten()
        .collect(),
    }
}

/// Successive steps, each of at least so many metres.
fn steps_of<'r>(track: &[&'r Report], least: f64, crs: Crs) -> Vec<Step<'r>> {
    let (mut steps, mut from) = (Vec::new(), track[0]);
    for &to in &track[1..] {
        let Some((start, end)) = from.position().zip(to.position()).filter(|_| from.time < to.time) else {
            continue;
        };
        let way = Frame::at(crs, start).project(end);
        if norm(way) >= least {
            steps.push(Step {
                ends: [from, to],
                seconds: (to.time - from.time).seconds(),
                metres: norm(way),
                bearing: bearing_of(way),
            });
            from = to;
        }
    }
    steps
}

/// The lower quartile, the median and the upper quartile, if there are enough numbers.
fn quartiles(numbers: impl Iterator<Item = f64>) -> Option<[f64; 3]> {
    let sorted = numbers.sorted_by(f64::total_cmp).collect_vec();
    (sorted.len() >= FEWEST).then(|| [1, 2, 3].map(|quarter| sorted[sorted.len() * quarter / 4]))
}

fn degrees(rows: &[&Report], steps: &[Step], source: &Source, crs: Crs) -> Option<Finding> {
    let [x, y] = source.titles.plane.as_ref().filter(|_| crs == Crs::Local)?;
    let Bounds { min, max } =
        rows.iter().filter_map(|row| row.position()).map(Bounds::at).reduce(Bounds::join)?;
    let [_, pace, _] =
        quartiles(steps.iter().filter(|step| step.metres > 0.0).map(|step| step.metres / step.seconds))?;
    // A thousandth of a degree a second would be 400 km/h.
    (Crs::Wgs84.holds(min) && Crs::Wgs84.holds(max) && pace < 1e-3).then(|| {
        Finding::warning(format!(
            "`{x}` and `{y}` are read as metres, but look like degrees of longitude and latitude"
        ))
        .hint(format!("add --columns 'lon={x},lat={y}'"))
    })
}

/// 08:59:59 and 09:00:00, written as numbers, are 41 apart.
fn clock_times(steps: &[Step], source: &Source) -> Option<Finding> {
    let title = source.titles.time.as_ref()?;
    let ([_, seconds, _], [.., metres]) =
        (quartiles(steps.iter().map(|step| step.seconds))?, quartiles(steps.iter().map(|step| step.metres))?);
    let in_minute = |row: &Report| row.time.seconds().rem_euclid(100.0);
    let skips = |step: &Step| {
        ((step.seconds - seconds) % 100.0 - 40.0).abs() < seconds / 2.0
            && step.metres <= 3.0 * metres
            && in_minute(step.ends[1]) < in_minute(step.ends[0])
    };
    (steps.iter().flat_map(|step| step.ends).all(|row| in_minute(row) < 60.0) && steps.iter().any(skips))
        .then(|| clock_time_doubt(title))
}

pub fn clock_time_doubt(title: &str) -> Finding {
    Finding::warning(format!("`{title}` is read as seconds, but looks like clock times without their colons"))
        .hint(format!("add --columns 'time={title}:hhmmss'"))
}

fn milliseconds(steps: &[Step], source: &Source) -> Option<Finding> {
    let title = source.titles.time.as_ref()?;
    let [_, seconds, _] = quartiles(steps.iter().map(|step| step.seconds))?;
    let [.., pace] = quartiles(steps.iter().map(|step| step.metres / step.seconds))?;
    // Read as milliseconds, these would be 1 to 100 samples a second at 3 to 250 km/h.
    ((10.0..=1000.0).contains(&seconds) && (0.001..0.07).contains(&pace)).then(|| {
        Finding::warning(format!(
            "`{title}` is read as seconds, but the positions say that it may be in milliseconds"
        ))
        .hint(format!("add --columns 'time={title}:ms', or :s to keep seconds"))
    })
}

fn row_numbers(rows: &[&Report], ids: usize, source: &Source) -> Option<Finding> {
    let (title, other) = (source.titles.id.as_ref()?, source.titles.other_id.as_deref());
    let times = rows.iter().map(|row| row.time).sorted_unstable().dedup().collect_vec();
    // In a feed's first second, each of many road users may have reported once.
    let is_long = times.len() >= 20 && (times[times.len() - 1] - times[0]).seconds() > 1.5;
    let is_recording = is_long || other.is_some() && times.len() >= 2;
    (ids == rows.len() && is_recording).then(|| {
        let doubt = Finding::warning(format!(
            "`{title}` differs in every row, so it may number the rows and not the road users"
        ));
        match other {
            Some(other) => Finding::warning(format!(
                "`{title}` differs in every row, so the road users' id may be `{other}`"
            ))
            .hint(format!("add --columns 'id={other}'")),
            None => doubt.hint("add --columns id=TITLE, or id=- if the table is one track"),
        }
    })
}

fn speed_unit(stretches: &[Step], source: &Source) -> Option<Finding> {
    let (title, factor) = source.titles.speed.as_ref()?;
    let ratio = |step: &Step| {
        let (kmh, stated) =
            (step.metres / step.seconds * 3.6, (step.ends[0].speed.get()? + step.ends[1].speed.get()?) / 2.0);
        (kmh > 3.0 && stated > 0.0).then_some(kmh / stated)
    };
    let [low, middle, high] = quartiles(stretches.iter().filter_map(ratio))?;
    let misfit = |other: f64| {
        [low, high].map(|ratio| (ratio * factor / other - 1.0).abs()).into_iter().fold(0.0, f64::max)
    };
    let nearest = |factor: f64| {
        SPEED_UNITS.into_iter().min_by(|a, b| (a.1 / factor).ln().abs().total_cmp(&(b.1 / factor).ln().abs()))
    };
    let ((read_as, _), (unit, fitting)) = (nearest(*factor)?, nearest(middle * factor)?);
    if (middle - 1.0).abs() > 0.25 && misfit(fitting) < 0.15 {
        let doubt = Finding::warning(format!(
            "`{title}` is read as {read_as}, but the positions say that it is in {unit}"
        ));
        return Some(doubt.hint(if source.titles.is_fixed {
            "take it out of the file to have the speed derived".into()
        } else {
            format!("add --columns 'speed={title}:{unit}'")
        }));
    }
    (low > 2.0 || high < 0.5).then(|| {
        let times = number_text((middle * 1000.0).round() / 1000.0);
        Finding::warning(format!("the positions move {times} times as fast as `{title}` says"))
            .hint("give the units of the speed, the positions and the time with --columns")
    })
}

fn heading_unit(stretches: &[Step], source: &Source) -> Option<Finding> {
    let title = source.titles.heading.as_ref()?;
    let error = |factor: f64, offset: f64| {
        let errors = stretches.iter().filter_map(|step| {
            Some(angle_between(step.ends[1].heading.get()? * factor + offset, step.bearing))
        });
        quartiles(errors).map(|[_, middle, high]| (middle, high))
    };
    // Traffic along one road may fit a wrong unit by chance, so a quarter that does not is enough to try the others.
    let (middle, _) = error(1.0, 0.0).filter(|(_, high)| *high > 30.0)?;
    let fits =
        HEADING_UNITS.into_iter().filter_map(|(unit, factor, offset)| Some((unit, error(factor, offset)?.1)));
    match fits.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, high)| *high < 15.0) {
        Some((unit, _)) => Some(
            Finding::warning(format!("`{title}` is read as a heading in degrees clockwise from north, but the positions say that it is in {unit}"))
                .hint(format!("add --columns 'heading={title}:{unit}'")),
        ),
        None => (middle > 45.0).then(|| {
            Finding::warning(format!("`{title}` is read as the heading, but does not point the way that the positions move"))
                .hint(format!("give its unit with --columns, or have the heading derived with --columns 'statedHeading={title}'"))
        }),
    }
}

fn sparse(steps: &[Step]) -> Option<Finding> {
    let seconds = steps.iter().map(|step| step.seconds).sorted_by(f64::total_cmp).nth(steps.len() / 2)?;
    (steps.len() > 1 && seconds > MAX_GAP.seconds()).then(|| {
        Finding::warning(format!("samples are mostly over {MAX_GAP} apart, so no crossing, turn or change of lane is seen between them"))
    })
}
