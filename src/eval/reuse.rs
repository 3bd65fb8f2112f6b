//! What answers leave behind for later ones.

use std::sync::Arc;

use super::Moment;
use super::contacts::Contacts;
use super::memo::Memo;
use super::surroundings::Surroundings;
use super::window::SharedWindows;
use crate::diagnostic::Diagnostic;
use crate::model::HashMap;
use crate::plan::{Plan, RowCounts};
use crate::snapshot::Snapshot;

/// What one plan's answers at different instants share.
pub struct Reuse {
    pub(super) memo: Memo,
    /// By bag; `None` for a plan that is answered once.
    pub(super) contacts: Option<HashMap<usize, Contacts>>,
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
        Self { memo: Memo::new(plan, snapshot), contacts, counts: RowCounts::default(), warnings: Vec::new() }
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

    pub(super) fn move_to(&mut self, moment: Moment) {
        if self.moment.replace(moment) != Some(moment) {
            self.windows.clear();
        }
    }
}
