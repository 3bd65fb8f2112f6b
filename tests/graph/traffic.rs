//! Seeded tracks with all that the graph must cope with: overtaking, lane changes, stops, oncoming
//! and parked vehicles, gaps, jitter, two planes and uneven scales.

use std::convert::Infallible;

use geo_types::Coord;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::graph::{Frames, Path, Sample, hear_witnesses};

/// `count` vehicles that start along `metres` of road.
pub fn paths(seed: u8, count: usize, metres: f64, frames: &Frames) -> Vec<Path> {
    let mut dice = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let seconds = frames.range.end as f64 * frames.period;
    let scale = Coord { x: dice.random_range(0.1..2.0), y: dice.random_range(0.1..2.0) };
    let path = |_| {
        let (lane, direction) =
            (f64::from(dice.random_range(0..3)), if dice.random_bool(0.3) { -1.0 } else { 1.0 });
        let speed = if dice.random_bool(0.1) { 0.0 } else { dice.random_range(4.0..20.0) };
        let mut moment =
            |chance: f64| if dice.random_bool(chance) { dice.random_range(0.0..seconds) } else { f64::MAX };
        let (change, stop, gap, leaves, appears) =
            (moment(0.5), moment(0.15), moment(0.2), moment(0.2), moment(0.2));
        let (start, step, phase) =
            (dice.random_range(0.0..metres), dice.random_range(0.04..0.3), dice.random_range(0.0..0.3));
        let times =
            (0..).map(|index| phase + f64::from(index) * step).take_while(|time| *time < seconds.min(leaves));
        let seen =
            times.filter(|time| (appears == f64::MAX || *time > appears) && !(gap..gap + 3.0).contains(time));
        let sample = |time: f64| {
            let along = start + direction * speed * (time - (time - stop).clamp(0.0, 4.0));
            let aside = -direction
                * 3.2
                * (0.5
                    + lane
                    + ((time - change) / 3.0).clamp(0.0, 1.0) * if lane > 0.0 { -1.0 } else { 1.0 });
            let mut jittered = |metres: f64| metres + dice.random_range(-0.1..0.1);
            Sample {
                frame: time / frames.period,
                position: Coord { x: jittered(along) / scale.x, y: jittered(aside) / scale.y },
                scale,
            }
        };
        let samples: Vec<Sample> = seen.map(sample).collect();
        Path::new(&samples, u32::from(dice.random_bool(0.1)), frames)
    };
    let mut paths: Vec<Path> = (0..count).map(path).collect();
    let Ok(()) = hear_witnesses(&mut paths, frames, || Ok::<_, Infallible>(()));
    paths
}
