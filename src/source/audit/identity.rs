//! Which road user a row belongs to, where one id may stand for several.

use geo_types::Coord;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::classes::Traits;
use super::heading::Heading;
use super::reports::{Ids, Report};
use super::speed::Speed;
use crate::model::{Crs, Duration, Name, Names, Time};
use crate::spatial::between;

/// After this long without a row, a tracker has let go of an id.
const PAUSE: Duration = Duration::of_seconds(10);
/// No road user goes further than this many metres plus so many a second.
const JUMP: (f64, f64) = (50.0, 100.0);
/// A jump must also be this many times as fast as the step before, since the unit may not be the metre.
const JUMP_FACTOR: f64 = 5.0;
/// Metres within which two sources' positions can be those of one road user.
const SAME_PLACE: f64 = 10.0;
/// How many of an id's road users a row is compared with, from the newest back.
const CANDIDATES: usize = 16;

/// Where a row comes from: the number of its file, and that of its recording.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Origin {
    pub file: usize,
    pub recording: usize,
}

#[derive(Default)]
pub struct User {
    pub name: Box<str>,
    pub origin: Origin,
    pub first: Option<Time>,
    pub traits: Traits,
    pub speed: Speed,
    pub heading: Heading,
    /// Whether rows without a position give its speed, and its heading.
    pub is_given: [bool; 2],
    latest: Option<Time>,
    last: Option<(Time, Coord)>,
    /// Metres a second of its last step.
    pace: Option<f64>,
    /// A position about every second, to compare other files with.
    outline: Vec<(Time, Coord)>,
    /// Its first row, where files before this one are read elsewhere.
    pub entry: Option<Box<Entry>>,
}

/// A road user's first row, with all that decides whether an earlier road user would have taken it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    time: Time,
    position: Option<Coord>,
    length: Option<f64>,
    pub class: Option<Box<str>>,
    ids: Ids,
    is_local: bool,
    /// Whether its file numbers road users anew, or its first step is so long that an earlier one decides if it is a jump.
    is_doubtful: bool,
}

/// What is known of a road user at the end of a part of a recording.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sighting {
    pub first: Option<Time>,
    pub traits: Traits,
    pub is_smoothed: bool,
    pub is_given: [bool; 2],
    pub entry: Box<Entry>,
    latest: Option<Time>,
    last: Option<(Time, Coord)>,
    pace: Option<f64>,
}

/// How a road user stands to one of a later file that has its id.
#[derive(PartialEq)]
pub enum Succession {
    Same,
    Other,
    /// Only reading both files in a row can tell.
    Unclear,
}

impl Sighting {
    pub fn succession(&self, id: &str, later: &Self) -> Succession {
        let (Self { latest, last, pace, .. }, entry, mut names) =
            (self.clone(), &later.entry, Names::default());
        let earlier = User { traits: self.traits.clone(), latest, last, pace, ..User::default() };
        let class = entry.class.as_ref().map(|word| names.word(word));
        let row = Report {
            length: entry.length.into(),
            class,
            ..Report::new(Name(0), entry.time).at(entry.position)
        };
        let context = Context {
            id,
            ids: entry.ids,
            origin: Origin { file: 1, recording: 0 },
            crs: if entry.is_local { Crs::Local } else { Crs::Wgs84 },
            names: &names,
            file_restarts: false,
            has_simultaneous_users: false,
            keeps_entries: false,
            keeps_outlines: false,
        };
        let goes_on = |metres| {
            !entry.is_doubtful && last.is_none_or(|(then, _)| !earlier.is_jump(metres, entry.time - then))
        };
        match earlier.distance_to(&row, &context) {
            _ if latest >= Some(entry.time) => Succession::Unclear,
            _ if earlier.is_over(entry.time, &context) => Succession::Other,
            Some(metres) if goes_on(metres) => Succession::Same,
            _ => Succession::Unclear,
        }
    }
}

/// What is known of the rows that are being told apart.
pub struct Context<'c> {
    pub id: &'c str,
    pub ids: Ids,
    pub origin: Origin,
    pub crs: Crs,
    pub names: &'c Names,
    /// Whether this file has been found to number its road users anew.
    pub file_restarts: bool,
    pub has_simultaneous_users: bool,
    pub keeps_entries: bool,
    pub keeps_outlines: bool,
}

impl User {
    pub fn named(name: &str, origin: Origin) -> Self {
        Self { name: name.into(), origin, ..Self::default() }
    }

    pub fn latest(&self) -> Option<Time> {
        self.latest
    }

    /// `None` if it has no rows, or no note was taken of its first.
    pub fn sighting(&self) -> Option<Sighting> {
        let (Self { first, is_given, latest, last, pace, .. }, entry) = (self, self.entry.clone()?);
        let (traits, is_smoothed) = (self.traits.clone(), self.speed.is_smoothed);
        Some(Sighting {
            first: *first,
            traits,
            is_smoothed,
            is_given: *is_given,
            entry,
            latest: *latest,
            last: *last,
            pace: *pace,
        })
    }

    /// Whether no row from `time` on can be this road user's, whatever that row says.
    fn is_over(&self, time: Time, context: &Context) -> bool {
        self.distance_to(&Report::new(Name(0), time), context).is_none()
    }

    /// Whether another file has it elsewhere at the time of this row.
    pub fn is_elsewhere(&self, row: &Report, crs: Crs) -> bool {
        let next = self.outline.partition_point(|(time, _)| *time < row.time);
        let (Some(here), Some(&(end, to))) = (row.position(), self.outline.get(next)) else { return false };
        let (start, from) = if end == row.time { (end, to) } else { self.outline[next.saturating_sub(1)] };
        start <= row.time
            && end - start <= PAUSE
            && between(crs, here, to) > between(crs, from, to) + SAME_PLACE
    }

    /// How far the row is from its last position; `None` if it cannot be this road user's.
    fn distance_to(&self, row: &Report, context: &Context) -> Option<f64> {
        let pause = self.latest.map_or(Duration::ZERO, |latest| row.time - latest);
        let goes_on = pause >= Duration::ZERO && pause <= PAUSE;
        let is_other_file = self.origin.file != context.origin.file;
        // A fixed site's tracker numbers its tracks anew for each file, whereas a fleet's ids last.
        let is_numbered =
            || context.crs == Crs::Local && context.id.bytes().all(|byte| byte.is_ascii_digit());
        let is_other = match context.ids {
            Ids::Stated | Ids::Global => false,
            _ if is_other_file && context.file_restarts => true,
            _ if self.origin.recording != context.origin.recording
                && self.last.is_some()
                && row.position().is_some() =>
            {
                !goes_on
            }
            _ if pause <= PAUSE => false,
            Ids::PerFile => false,
            Ids::Recycled => true,
            Ids::Unchecked => {
                self.traits.is_contradicted_by(row, context.names)
                    || is_other_file && self.last.is_some() && is_numbered()
            }
        };
        let Some(((then, from), to)) = self.last.zip(row.position()).filter(|_| !is_other) else {
            return (!is_other).then_some(0.0);
        };
        let metres = between(context.crs, from, to);
        let is_taken = context.has_simultaneous_users && then == row.time && metres > 0.0;
        let has_jumped =
            matches!(context.ids, Ids::Unchecked | Ids::Recycled) && self.is_jump(metres, row.time - then);
        (!is_taken && !has_jumped).then_some(metres)
    }

    fn is_jump(&self, metres: f64, step: Duration) -> bool {
        let most = |pace: f64| JUMP.0 + step.seconds().abs() * JUMP.1.max(JUMP_FACTOR * pace);
        self.pace.is_some_and(|pace| metres > most(pace))
    }

    /// Whether the first row is a single wrong fix: it jumps away, and the next two are back.
    fn is_outlier(&self, rows: &[Report], crs: Crs) -> bool {
        let Some((then, from)) = self.last else { return false };
        let jumps = |row: &Report| {
            row.position().is_some_and(|to| self.is_jump(between(crs, from, to), row.time - then))
        };
        rows.len() > 1 && jumps(&rows[0]) && !rows[1..].iter().take(2).any(jumps)
    }

    fn take(&mut self, row: &Report, metres: f64, context: &Context) {
        if self.origin != context.origin {
            // Each file is derived from on its own, as it would be if it were ingested later.
            (self.origin, self.speed, self.heading) = (context.origin, Speed::default(), Heading::default());
        }
        if context.keeps_entries && self.first.is_none() {
            self.entry = Some(Box::new(Entry {
                time: row.time,
                position: row.position(),
                length: row.length.get(),
                class: row.class.map(|class| context.names.text(class).into()),
                ids: context.ids,
                is_local: context.crs == Crs::Local,
                is_doubtful: context.file_restarts,
            }));
        }
        self.first = Some(self.first.map_or(row.time, |first| first.min(row.time)));
        self.latest = self.latest.max(Some(row.time));
        let Some(position) = row.position() else { return };
        if let Some((then, _)) = self.last.filter(|(then, _)| *then < row.time) {
            let seconds = (row.time - then).seconds();
            if let Some(entry) = self.entry.as_mut().filter(|_| self.pace.is_none()) {
                entry.is_doubtful |= metres > JUMP.0 + seconds * JUMP.1;
            }
            self.pace = Some(metres / seconds);
        }
        self.last = Some((row.time, position));
        if context.keeps_outlines
            && self.outline.last().is_none_or(|(then, _)| row.time - *then >= Duration::SECOND)
        {
            self.outline.push((row.time, position));
        }
    }
}

/// The name of an id's road user, which are counted from 0.
pub fn user_name(id: &str, number: usize) -> String {
    if number == 0 { id.into() } else { format!("{id}~{}", number + 1) }
}

/// The index in `users` of each row's road user; new ones are added. `rows` have one id, and are sorted by time.
/// Also returns how many single wrong fixes lost their position.
pub fn tell_apart(rows: &mut [Report], users: &mut Vec<User>, context: &Context) -> (Vec<usize>, usize) {
    let (mut owners, mut outliers) = (Vec::with_capacity(rows.len()), 0);
    let drops_outliers = !matches!(context.ids, Ids::Stated | Ids::Global) && !context.has_simultaneous_users;
    for index in 0..rows.len() {
        let current = || users.iter().positions(|user| !user.is_over(rows[index].time, context));
        if drops_outliers
            && users.last().is_some_and(|user| user.is_outlier(&rows[index..], context.crs))
            && current().eq([users.len() - 1])
        {
            (rows[index], outliers) = (rows[index].at(None), outliers + 1);
        }
        let row = &rows[index];
        let candidates = users.iter().enumerate().rev().take(CANDIDATES);
        let fitting = candidates
            .filter_map(|(number, user)| Some((number, user.distance_to(row, context)?, user.latest)));
        // One that has just been seen comes before one that was last seen nearer.
        let is_stale = |latest: Option<Time>| latest.is_some_and(|latest| row.time - latest > PAUSE);
        let best = fitting.min_by(|a, b| is_stale(a.2).cmp(&is_stale(b.2)).then(a.1.total_cmp(&b.1)));
        let (owner, metres) = best.map_or((users.len(), 0.0), |(number, metres, _)| (number, metres));
        if owner == users.len() {
            users.push(User::named(&user_name(context.id, owner), context.origin));
        }
        // A later pause is judged by the traits so far, which the caller learns only after all rows.
        if users[owner].first.is_none() {
            users[owner].traits.learn(std::slice::from_ref(row), context.names, false);
        }
        users[owner].take(row, metres, context);
        owners.push(owner);
    }
    (owners, outliers)
}
