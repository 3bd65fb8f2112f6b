//! A forecast counts only beyond its subject's last recorded item. Read through an inverse, it is with its
//! value's process, which lacks the subject's items of other values.

use itertools::Itertools;

use crate::diagnostic::Result;
use crate::eval::{Evaluator, Moment};
use crate::model::{Interval, Side};
use crate::plan::Rule;

impl Evaluator<'_> {
    pub(super) fn learn_recorded_ends(&mut self, rule: &Rule, moment: Moment) -> Result<()> {
        if moment.known <= moment.now {
            return Ok(());
        }
        let windowed = rule.all_atoms().filter(|atom| atom.window.is_some());
        let tables = windowed.filter_map(|atom| atom.source.members()).flat_map(|members| &*members.tables);
        let inverses = tables.filter(|(_, side)| *side == Side::Object).map(|(predicate, _)| *predicate);
        let inverses = inverses.unique().collect_vec();
        if inverses.is_empty() {
            return Ok(());
        }
        let (snapshot, mut own) = (self.context.snapshot, Vec::new());
        // One table's forecast also gives way to what another has recorded.
        let tables =
            inverses.into_iter().filter_map(|predicate| Some((predicate, snapshot.table(predicate)?)));
        let announced = tables.clone().flat_map(|(_, table)| table.newest_forecasts(moment.past()));
        for (subject, (predicate, table)) in
            announced.map(|fact| fact.subject).unique().cartesian_product(tables)
        {
            let last = table.last_instant(subject, Interval::new(moment.now, moment.known));
            own.extend(last.map(|last| ((predicate, subject), last)));
        }
        for ((predicate, subject), last) in self.peers().all_gather(own, self.context.names.own())?.concat() {
            let known = self.context.recorded_ends.entry((moment, predicate, subject)).or_insert(last);
            *known = last.max(*known);
        }
        Ok(())
    }
}
