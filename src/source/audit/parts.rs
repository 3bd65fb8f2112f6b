//! Joins the audits of consecutive parts of a recording's files, as if one audit had been through all of them.

use serde::{Deserialize, Serialize};

use super::identity::{Sighting, Succession, User, user_name};
use super::{Audit, Reference, reused_id};
use crate::diagnostic::excerpt;
use crate::model::{Batch, Findings, HashMap, HashSet};

/// The files that are read for one part only. All others, such as those of the signals, are read for every part.
#[derive(Default)]
pub struct Part {
    pub files: Vec<String>,
    /// What was found in them.
    pub findings: Findings,
    /// The ids in them, and those in the other files.
    own_ids: HashSet<Box<str>>,
    common_ids: HashSet<Box<str>>,
}

impl Part {
    pub fn of(files: Vec<String>) -> Self {
        Self { files, ..Self::default() }
    }

    /// Notes that a file has an id, and gives whether the file is one of this part's own.
    pub(super) fn note(&mut self, id: &str, file: &String) -> bool {
        let is_own = self.files.binary_search(file).is_ok();
        if is_own { &mut self.own_ids } else { &mut self.common_ids }.insert(id.into());
        is_own
    }
}

/// The audit of one part, before it has given its road users their classes.
pub struct RoadUsers {
    audit: Audit,
    part: Part,
    /// Whether the tracks tell the direction of lanes, which takes all of them.
    directs_lanes: bool,
}

/// The road users of each id in one part, each with whether its positions are those of its centre.
#[derive(Clone, Serialize, Deserialize)]
pub struct Summary(HashMap<Box<str>, Vec<(Sighting, bool)>>);

pub struct Joined {
    /// The names that this part's road users were read under, each with the one that it has in the whole recording.
    pub renamed: Vec<[Box<str>; 2]>,
    /// The classes and sizes of the road users that begin in this part.
    pub classes: Batch,
    /// What was found in this part's files, and what in those road users.
    pub findings: [Findings; 2],
}

/// A road user of the whole recording, and the part and the index there of each of its pieces.
type Whole = (Sighting, Vec<(usize, usize)>);

impl RoadUsers {
    pub(in crate::source) fn new(audit: Audit, part: Part, directs_lanes: bool) -> Self {
        Self { audit, part, directs_lanes }
    }

    pub fn summary(&self) -> Summary {
        let of_id = |(users, sources): &(Vec<User>, Vec<usize>)| {
            let is_centred = |source: &usize| self.audit.sources[*source].0.reference == Reference::Centre;
            users
                .iter()
                .zip(sources)
                .filter_map(|(user, source)| Some((user.sighting()?, is_centred(source))))
                .collect()
        };
        Summary(self.part.own_ids.iter().map(|id| (id.clone(), of_id(&self.audit.ids[id]))).collect())
    }

    /// `all` has the summary of each part in order, with this one's at `index`. The error says why the parts cannot be
    /// joined with certainty.
    pub fn join(mut self, all: &[Summary], index: usize) -> Result<Joined, String> {
        if self.directs_lanes {
            return Err("the tracks tell the direction of the map's lanes".into());
        } else if !self.audit.recordings.is_empty() {
            return Err("each recording of this data set is placed after those before it".into());
        } else if let Some(id) = self.part.own_ids.intersection(&self.part.common_ids).min() {
            return Err(format!("the id `{}` is in other files than those of tracks too", excerpt(id)));
        }
        let (mut renamed, mut reused) = (Vec::new(), Vec::new());
        for (id, (users, sources)) in &mut self.audit.ids {
            if self.part.common_ids.contains(id) {
                users.iter_mut().for_each(|user| user.first = user.first.filter(|_| index == 0));
                continue;
            }
            let parts =
                all.iter().enumerate().filter_map(|(part, summary)| Some((part, &summary.0.get(id)?[..])));
            let wholes = whole_users(id, parts).ok_or_else(|| {
                format!("only that tells which rows with the id `{}` are one road user", excerpt(id))
            })?;
            for (number, (whole, pieces)) in wholes.into_iter().enumerate() {
                let Some(&(_, own)) = pieces.iter().find(|(part, _)| *part == index) else { continue };
                let (user, name, begins_here) =
                    (&mut users[own], user_name(id, number), pieces[0].0 == index);
                if *user.name != name {
                    renamed.push([std::mem::replace(&mut user.name, name.clone().into()), name.into()]);
                }
                reused.extend(
                    (begins_here && own == 0 && number > 0).then(|| (sources[own], user.first, id.clone())),
                );
                // Without a first row it gets no class here.
                (user.first, user.traits, user.speed.is_smoothed) =
                    (whole.first.filter(|_| begins_here), whole.traits, whole.is_smoothed);
            }
        }
        reused.sort_unstable();
        for (source, _, id) in reused {
            let ((source, file), mut found) = (&self.audit.sources[source], Findings::default());
            found.add(reused_id(source.ids).counting(1, "road user").example(&id));
            self.part.findings.append(found.within(file));
        }
        let mut classes = self.audit.finish();
        let findings = [self.part.findings, std::mem::take(&mut classes.findings)];
        Ok(Joined { renamed, classes, findings })
    }
}

/// The road users of one id, from its pieces in each part. `None` if that is unclear.
fn whole_users<'s>(
    id: &str,
    parts: impl Iterator<Item = (usize, &'s [(Sighting, bool)])>,
) -> Option<Vec<Whole>> {
    let mut wholes: Vec<Whole> = Vec::new();
    for (part, pieces) in parts {
        let mut earlier = wholes.len();
        for (index, (piece, is_centred)) in pieces.iter().enumerate() {
            let stands = |(whole, _): &Whole| whole.succession(id, piece);
            let goes_on = index == 0 && wholes.last().is_some_and(|last| stands(last) == Succession::Same);
            earlier -= usize::from(goes_on);
            let is_given = piece.is_given != if goes_on { wholes[earlier].0.is_given } else { [false; 2] };
            if wholes[..earlier].iter().any(|whole| stands(whole) != Succession::Other)
                || is_given && !wholes.is_empty()
            {
                return None;
            } else if let Some((whole, own)) = wholes.last_mut().filter(|_| goes_on) {
                let traits =
                    whole.traits.followed_by(&piece.traits, piece.entry.class.as_deref(), *is_centred)?;
                let first = whole.first;
                *whole = piece.clone();
                (whole.first, whole.traits) = (first, traits);
                own.push((part, index));
            } else {
                wholes.push((piece.clone(), vec![(part, index)]));
            }
        }
    }
    Some(wholes)
}
