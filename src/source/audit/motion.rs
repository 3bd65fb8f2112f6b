//! Completes one road user's rows: speed, heading, and the position of its front.

use super::heading::Track;
use super::identity::User;
use super::reports::{Ids, Reference, Report, Source};
use crate::model::Crs;
use crate::spatial::{Frame, direction_of};

/// What was done to the rows.
#[derive(Default)]
pub struct Changes {
    pub steadied: usize,
    /// The speed and heading of a first sample that came before these rows.
    pub start: Option<Report>,
}

/// `rows` are sorted by time. `derives` says whether speed, and whether heading, is filled in.
pub fn complete(
    rows: &mut [Report],
    user: &mut User,
    source: &Source,
    derives: [bool; 2],
    crs: Crs,
) -> Changes {
    let (mut changes, mut lone_start) = (Changes::default(), user.speed.lone_start());
    if derives.contains(&true) {
        user.speed.estimate_jitter(rows, crs);
    }
    let track = Track {
        crs,
        jitter: user.speed.jitter,
        is_on_foot: user.traits.is_on_foot(),
        may_steady: source.ids != Ids::Stated,
    };
    // The last sample whose heading is not known yet, if it is the first of its track.
    let (mut facings, mut first) = (Vec::with_capacity(rows.len()), None);
    for index in 0..rows.len() {
        let Some(position) = rows[index].position() else {
            facings.push(None);
            continue;
        };
        let is_first =
            user.speed.last_time().is_none_or(|last| rows[index].time - last > super::speed::MAX_GAP);
        let derived =
            derives.contains(&true).then(|| user.speed.next(&rows[index..], position, crs)).flatten();
        let (facing, is_replaced) =
            user.heading.next(&rows[index..], position, rows[index].speed.get().or(derived), &track);
        let row = &mut rows[index];
        row.speed = row.speed.get().or(derived.filter(|_| derives[0])).into();
        if derives[1] || is_replaced {
            row.heading = facing.into();
        }
        changes.steadied += usize::from(is_replaced);
        facings.push(facing);
        let own = *row;
        if let Some(time) = lone_start.take_if(|time| *time < own.time).filter(|_| !is_first) {
            let [speed, heading] = [(derives[0], own.speed), (derives[1], own.heading)]
                .map(|(is_derived, measure)| measure.get().filter(|_| is_derived).into());
            changes.start = Some(Report { speed, heading, ..Report::new(own.subject, time) });
        }
        if let Some(start) = first
            .take_if(|start: &mut usize| rows[*start].time < own.time)
            .filter(|_| derives[1] && !is_first)
        {
            rows[start].heading = rows[start].heading.get().or(facing).into();
        }
        first = first.or(is_first.then_some(index));
    }
    if let Some(length) =
        user.traits.length().filter(|_| source.reference == Reference::Centre && !track.is_on_foot)
    {
        // Until it has moved, it is taken to face as it will then.
        let earliest = facings.iter().flatten().next().copied();
        for (row, facing) in rows.iter_mut().zip(facings) {
            if let Some((centre, facing)) = row.position().zip(facing.or(earliest)) {
                *row = row.at(Some(
                    Frame::at(crs, centre).unproject_rounded(direction_of(facing) * (length / 2.0)),
                ));
            }
        }
    }
    changes
}
