//! What answers leave behind for later ones.

use std::sync::Arc;

use super::contacts::Contacts;
use super::memo::Memo;
use super::spread::{Layout, Tiles};
use super::surroundings::Surroundings;
use super::window::SharedWindows;
use super::{Context, Moment, Rows};
use crate::diagnostic::Diagnostic;
use crate::model::{HashMap, Interval, Name, Predicate, Time, Value};
use crate::plan::{Plan, RowCounts, Uses};
use crate::snapshot::Snapshot;

/// What one plan's answers at different instants share.
pub struct Reuse {
    pub(super) memo: Memo,
    /// By bag; `None` for a plan that is answered once.
    pub(super) contacts: Option<HashMap<usize, Contacts>>,
    pub(super) layout: Layout,
    /// By bag, on a cluster.
    pub(super) tiles: HashMap<usize, Tiles>,
    pub counts: RowCounts,
    warnings: Vec<Diagnostic>,
}

/// What all plans over one store share.
pub struct Commons {
    /// The last ones asked for.
    pub(super) surroundings: Option<Arc<Surroundings>>,
    pub(super) windows: SharedWindows,
    moment: Option<Moment>,
}

impl Reuse {
    pub fn new(plan: &Plan, snapshot: &Snapshot, is_repeated: bool) -> Self {
        let contacts = is_repeated.then(HashMap::default);
        let (tiles, counts, warnings) = Default::default();
        Self {
            memo: Memo::new(plan, snapshot),
            contacts,
            layout: Layout::new(plan, snapshot),
            tiles,
            counts,
            warnings,
        }
    }

    /// Drops what depends on facts from `since` on.
    pub fn revise(&mut self, since: Time, has_late_items: bool) {
        self.memo.forget_knowing(since);
        if has_late_items {
            self.contacts.iter_mut().for_each(HashMap::clear);
            self.tiles.clear();
        }
    }

    /// So that a query that is planned again gives none twice.
    pub fn remember_warnings(&mut self, earlier: &mut Self) {
        self.warnings.append(&mut earlier.warnings);
    }

    /// Those that it holds, with repeats.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        let in_rows = self.memo.rows().flat_map(Rows::values).filter_map(Value::name);
        in_rows.chain(self.tiles.values().flat_map(Tiles::names))
    }

    pub(super) fn reads_only_tails(&self) -> bool {
        self.contacts.iter().flat_map(HashMap::values).any(Contacts::reads_only_tails)
    }

    pub(super) fn take_contacts(&mut self, bag: usize) -> Option<Contacts> {
        self.contacts.as_mut().map(|by_bag| by_bag.remove(&bag).unwrap_or_default())
    }

    pub(super) fn keep_contacts(&mut self, bag: usize, contacts: Option<Contacts>) {
        if let Some((by_bag, contacts)) = self.contacts.as_mut().zip(contacts) {
            by_bag.insert(bag, contacts);
        }
    }

    pub(super) fn unheard(&mut self, mut warnings: Vec<Diagnostic>) -> Vec<Diagnostic> {
        warnings.retain(|warning| !self.warnings.contains(warning));
        self.warnings.extend_from_slice(&warnings);
        warnings
    }
}

impl Commons {
    pub fn new<'p>(plans: impl IntoIterator<Item = &'p Plan>) -> Self {
        Self { surroundings: None, windows: SharedWindows::new(plans), moment: None }
    }

    /// To be called when facts have come. `late` are the subjects of late items.
    pub fn revise(&mut self, has_changed: impl Fn(Predicate) -> bool, late: &[(Predicate, Name)]) {
        self.windows.clear();
        self.surroundings.take_if(|known| {
            let map = [Uses::Geometries, Uses::Lanes].into_iter().flat_map(|uses| known.sources.of(uses));
            map.flat_map(|members| &*members.tables).any(|(predicate, _)| has_changed(*predicate))
        });
        if let Some(known) = &self.surroundings {
            let is_matched = |predicate| {
                [&known.sources.pos, &known.sources.heading]
                    .into_iter()
                    .flat_map(|members| &*members.tables)
                    .any(|table| table.0 == predicate)
            };
            known.trellises.restart(
                late.iter().filter(|(predicate, _)| is_matched(*predicate)).map(|(_, subject)| *subject),
            );
        }
    }

    /// No window on matched lanes will start before `first` any more.
    pub fn forget_matching_before(&mut self, first: Time) {
        self.surroundings.iter().for_each(|known| known.trellises.forget_before(first));
    }

    /// Matches tracks up to `known` from where the next minute's windows will start, which spares one tick all of it.
    pub fn match_ahead(&mut self, known: Time, context: &Context) {
        self.surroundings
            .iter()
            .for_each(|surroundings| surroundings.trellises.prepare(surroundings, known, context));
    }

    /// Matches what has come for the next tick already, so that its answers need not wait for that.
    pub fn match_early(&mut self, unanswered: Interval, context: &Context) {
        self.surroundings.iter().for_each(|known| known.trellises.anticipate(known, unanswered, context));
    }

    pub(super) fn move_to(&mut self, moment: Moment) {
        if self.moment.replace(moment) != Some(moment) {
            self.windows.clear();
        }
    }
}
