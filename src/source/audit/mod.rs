//! The audit that the tracks of every reader go through. It tells road users apart, mends what cannot be true, completes
//! what is missing, and says what it found.

mod classes;
mod codes;
mod doubts;
mod heading;
mod identity;
mod motion;
mod parts;
mod recordings;
mod reports;
mod speed;
mod stamps;

use itertools::Itertools;

pub use self::classes::{classes_of, usual_class};
use self::codes::NullIsland;
pub use self::codes::{is_no_fix, is_no_heading, is_no_speed, is_placeholder_id};
pub use self::doubts::clock_time_doubt;
use self::identity::{Context, Origin, User};
pub use self::parts::{Part, RoadUsers};
use self::recordings::Recordings;
pub use self::reports::{Ids, Reference, Report, Reports, Source, Titles};
use crate::model::{Batch, Crs, Duration, Finding, HashMap, Time};

/// How long a feed's road user is remembered after its last row.
const MEMORY: Duration = Duration::of_seconds(600);

#[derive(Default)]
pub struct Audit {
    /// The road users of each id, each with the number in `sources` of what it was first read from.
    ids: HashMap<Box<str>, (Vec<User>, Vec<usize>)>,
    /// Each with the name of its file.
    sources: Vec<(Source, String)>,
    recordings: Recordings,
    null_island: NullIsland,
    file: FileState,
    /// Whether files will be compared with those before them.
    compares_files: bool,
    /// Where other files of the recording are read elsewhere.
    pub part: Option<Part>,
    /// A feed's facts cannot wait for the end of a track, nor be taken back.
    is_live: bool,
    /// How many ids were left when a feed's old ones were last forgotten.
    remembered: usize,
}

#[derive(Default)]
struct FileState {
    number: usize,
    is_examined: bool,
    restarts_ids: bool,
}

/// A row came before one that an earlier part of the file had, so nothing can be derived from it.
pub struct OutOfOrder;

impl Audit {
    pub fn of_files(compares_files: bool, part: Option<Part>) -> Self {
        Self { compares_files, part, ..Self::default() }
    }

    pub fn live() -> Self {
        Self { is_live: true, ..Self::default() }
    }

    pub fn next_file(&mut self) {
        self.file = FileState { number: self.file.number + 1, ..FileState::default() };
    }

    /// Notes that facts elsewhere give the speed (0) or the heading (1) of this id, which is then not derived.
    pub fn note_given(&mut self, id: &str, kind: usize) {
        let (users, _) = self.ids.entry(id.into()).or_default();
        if users.is_empty() {
            users.push(User::named(id, Origin::default()));
        }
        users.iter_mut().for_each(|user| user.is_given[kind] = true);
    }

    /// Writes the reports as facts of `batch`, whose names they have. Classes and sizes follow in [`Self::finish`].
    pub fn admit(&mut self, mut reports: Reports, crs: Crs, batch: &mut Batch) -> Result<(), OutOfOrder> {
        let Reports { rows, source, .. } = &mut reports;
        let mut origin = Origin { file: self.file.number, recording: 0 };
        if let Some(key) = source.recording.as_ref().filter(|_| !self.is_live) {
            let (number, is_moved) = self.recordings.place(key, source.is_of_one_site, rows);
            let moved = Finding::warning(
                "moved {} with the same times as another to after those before, by whole minutes",
            );
            batch.findings.add(moved.counting(is_moved.into(), "recording"));
            origin.recording = number;
        }
        if crs == Crs::Wgs84 && source.ids != Ids::Stated {
            let cleared = Finding::warning("left out {} at 0,0, which receivers give when they have no fix");
            batch.findings.add(cleared.counting(self.null_island.clear(rows), "position"));
        }
        if !self.file.is_examined && rows.len() > 1 && source.ids != Ids::Global {
            self.file.is_examined = !self.is_live || rows.len() > 1000;
            doubts::doubts(rows, source, crs).into_iter().for_each(|doubt| batch.findings.add(doubt));
        }
        let groups = by_subject(rows);
        self.file.restarts_ids |=
            self.compares_files && groups.iter().any(|group| self.is_elsewhere(group, rows, crs, batch));
        if !self.is_live {
            self.sources.push((source.clone(), batch.origin.clone()));
        }
        let (mut own, mut starts) = (Vec::new(), Vec::new());
        for group in &groups {
            own.clear();
            own.extend(group.iter().map(|&index| rows[index as usize]));
            self.admit_id(&mut own, source, (origin, crs), batch, &mut starts)?;
            group.iter().zip(&own).for_each(|(&index, row)| rows[index as usize] = *row);
        }
        if let Some(now) = rows.iter().map(|row| row.time).min().filter(|_| self.is_live) {
            self.forget_before(now - MEMORY);
        }
        rows.append(&mut starts);
        reports.write(batch);
        Ok(())
    }

    /// As `admit`, for a feed, whose rows may come in any order.
    pub fn admit_live(&mut self, reports: Reports, crs: Crs, batch: &mut Batch) {
        debug_assert!(self.is_live, "only a file's rows can be out of order");
        _ = self.admit(reports, crs, batch);
    }

    /// Whether an earlier file has the id of these rows in another place at the same time.
    fn is_elsewhere(&self, group: &[u32], rows: &[Report], crs: Crs, batch: &Batch) -> bool {
        let users = self
            .ids
            .get(batch.names.text(rows[group[0] as usize].subject))
            .map_or(&[][..], |(users, _)| users);
        let earlier = || users.iter().filter(|user| user.origin.file != self.file.number);
        earlier().next().is_some()
            && earlier().all(|user| group.iter().any(|&index| user.is_elsewhere(&rows[index as usize], crs)))
    }

    /// `rows` have one id, and are sorted by time. `starts` gets the derived values of samples in earlier parts.
    fn admit_id(
        &mut self,
        rows: &mut [Report],
        source: &Source,
        (origin, crs): (Origin, Crs),
        batch: &mut Batch,
        starts: &mut Vec<Report>,
    ) -> Result<(), OutOfOrder> {
        let id = batch.names.text(rows[0].subject).to_owned();
        let shared = if matches!(source.ids, Ids::Stated | Ids::Global) {
            stamps::Shared::default()
        } else {
            stamps::spread(rows, crs)
        };
        let keeps_entries = self.part.as_mut().is_some_and(|part| part.note(&id, &batch.origin));
        let (users, sources) = self.ids.entry(id.as_str().into()).or_default();
        let known = users.len().max(1);
        let context = Context {
            id: &id,
            ids: source.ids,
            origin,
            crs,
            names: &batch.names,
            file_restarts: self.file.restarts_ids,
            has_simultaneous_users: shared.has_several_users,
            keeps_entries,
            keeps_outlines: self.compares_files && !matches!(source.ids, Ids::Stated | Ids::Global),
        };
        let (owners, outliers) = identity::tell_apart(rows, users, &context);
        sources.resize(users.len(), self.sources.len().saturating_sub(1));
        let mut steadied = 0;
        for owner in owners.iter().copied().dedup().unique() {
            let user = &mut users[owner];
            let name = batch.names.word(&user.name);
            let is_own = |index: &usize| owners[*index] == owner;
            let mut own = (0..rows.len())
                .filter(is_own)
                .map(|index| Report { subject: name, ..rows[index] })
                .collect_vec();
            user.traits.learn(&own, &batch.names, self.is_live);
            for row in own.iter().filter(|row| {
                row.position().is_none() && (source.ids == Ids::Stated || source.derives == [false; 2])
            }) {
                user.is_given = [
                    user.is_given[0] || row.speed.get().is_some(),
                    user.is_given[1] || row.heading.get().is_some(),
                ];
            }
            let derives = [0, 1].map(|kind| source.derives[kind] && !user.is_given[kind]);
            if derives.contains(&true) && !self.is_live && user.speed.last_time() > Some(own[0].time) {
                return Err(OutOfOrder);
            }
            let changes = motion::complete(&mut own, user, source, derives, crs);
            steadied += changes.steadied;
            starts.extend(changes.start);
            if self.is_live {
                user.traits.write(&user.name, own[0].time, source, batch);
            }
            (0..rows.len()).filter(is_own).zip(own).for_each(|(index, row)| rows[index] = row);
        }
        let found = [
            (users.len() - known, "road user", reused_id(source.ids)),
            (
                shared.spread,
                "sample",
                Finding::warning(
                    "spread {} over a rounded time stamp that several share, in the file's order",
                ),
            ),
            (
                shared.stuck,
                "sample",
                Finding::warning(
                    "found {} at the same time as another position of the track, so the times may be rounded",
                ),
            ),
            (outliers, "position", Finding::warning("left out {} at which a track jumps away and back")),
            (
                steadied,
                "heading",
                Finding::note("replaced {} by which a vehicle would turn on the spot or drive sideways"),
            ),
        ];
        for (count, noun, finding) in found.into_iter().filter(|(count, ..)| *count > 0) {
            batch.findings.add(finding.counting(count, noun).example(&id));
        }
        Ok(())
    }

    fn forget_before(&mut self, time: Time) {
        if self.ids.len() > 2 * self.remembered {
            self.ids.retain(|_, (users, _)| users.iter().any(|user| user.latest() >= Some(time)));
            self.remembered = self.ids.len();
        }
    }

    /// The class and the size of every road user, which only its whole track tells.
    pub fn finish(self) -> Batch {
        let mut batch = Batch::new("the tracks");
        let all = self.ids.values().flat_map(|(users, sources)| users.iter().zip(sources));
        for (user, source) in all.sorted_unstable_by_key(|(user, _)| (user.first, &user.name)) {
            let (Some(first), Some((source, _))) = (user.first, self.sources.get(*source)) else { continue };
            user.traits.write(&user.name, first, source, &mut batch);
            let is_moved = source.reference == Reference::Centre
                && user.traits.length().is_some()
                && !user.traits.is_on_foot();
            let found = [
                (
                    user.traits.is_disputed(),
                    Finding::warning as fn(&'static str) -> Finding,
                    "gave {} with several classes the class of most rows",
                ),
                (
                    user.speed.is_smoothed,
                    Finding::note,
                    "smoothed the derived speed of {} whose positions jitter",
                ),
                (is_moved, Finding::note, "moved the positions of {} from the centre to the front"),
            ];
            for (_, finding, text) in found.into_iter().filter(|(applies, ..)| *applies) {
                batch.findings.add(finding(text).counting(1, "track").example(&user.name));
            }
        }
        batch
    }
}

fn reused_id(ids: Ids) -> Finding {
    let finding = if ids == Ids::Recycled { Finding::note } else { Finding::warning };
    finding("found {} with the same id as another, and named each as in ID~2")
}

/// The indices of each subject's rows, by time and then in their order.
fn by_subject(rows: &[Report]) -> Vec<Vec<u32>> {
    let (mut groups, mut places): (Vec<Vec<u32>>, HashMap<_, _>) = Default::default();
    for (index, row) in (0..).zip(rows) {
        let place = *places.entry(row.subject).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(index);
    }
    groups.iter_mut().for_each(|group| group.sort_by_key(|&index| rows[index as usize].time));
    groups
}
