//! One tick of the standing queries.

use itertools::Itertools;

use super::{Change, Planned, Recorded, Watcher};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::ask::Watchdog;
use crate::engine::knowledge::Knowledge;
use crate::engine::view::View;
use crate::engine::{Engine, retention};
use crate::eval::{Commons, Context, Evaluator, Guard, Moment, NameAccess};
use crate::model::{Duration, Interval, Time};
use crate::peers::Peers;

/// How far ahead a database is read at once, while ticks go through what it has stored.
const READ_AHEAD: Duration = Duration::of_seconds(60);

impl Engine {
    /// Answers the standing queries whose tick is next, and gives what is to be recorded of that.
    /// `report` gets each change, with the warnings so far.
    pub(crate) fn tick(
        &mut self,
        report: &mut dyn FnMut(Change, Vec<Diagnostic>) -> Result<()>,
    ) -> Result<Vec<Recorded>> {
        let Some(time) = self.next_tick() else { return Ok(Vec::new()) };
        self.peers.iter().for_each(Peers::close_tick);
        loop {
            self.provide_ticks(time)?;
            self.tidy(time);
            self.watcher.plan(&mut self.knowledge);
            self.watcher.take_changes(&mut self.knowledge);
            if !self.exchange_news()? {
                break;
            }
        }
        let Self { knowledge, watcher, warnings, remote, peers, .. } = self;
        let (moment, peers) = (Moment::new(time, watcher.settings.delay), peers.as_ref());
        watcher.choose_view(knowledge, moment, remote.is_some(), peers, warnings)?;
        let lookback = watcher.planned().filter_map(|(_, planned)| planned.plan.matching_lookback()).max();

        let Watcher { standing, settings, arrangement, commons, view, is_live, reports_shares, .. } = watcher;
        let commons = commons.get_or_insert_with(|| Commons::new([]));
        lookback.into_iter().for_each(|lookback| commons.forget_matching_before(time - lookback));
        let mut recorded = Vec::new();
        for standing in standing.iter_mut().filter(|standing| standing.due() == Some(time)) {
            standing.next = Some(time + standing.order.every);
            let Ok(Planned { plan, reuse, .. }) = &mut standing.planned else { continue };
            let watchdog = Watchdog::new(settings);
            let guard = Guard { max_rows: settings.max_rows, interrupt: &|| watchdog.check() };
            let snapshot = view.as_ref().map_or(knowledge.store.snapshot(), |(.., snapshot)| snapshot);
            let context = Context::with_access(snapshot, NameAccess::Own(&mut knowledge.names), guard);
            let (rows, new_warnings) =
                Evaluator::new(plan, context, reuse, commons).among(peers).answer(moment);
            warnings.extend(new_warnings);
            let mut outcome = rows.and_then(|rows| {
                // A tick that may be left out counts only once it has succeeded on all.
                peers.filter(|_| *reports_shares && *is_live).map(|peers| peers.poll(())).transpose()?;
                standing.advance(rows, time, knowledge, arrangement, peers.filter(|_| !*reports_shares))
            });
            if let Some(peers) = peers {
                outcome = peers.share_failure(outcome);
            }
            match outcome {
                Ok(changed) if *reports_shares => {
                    report(standing.share(&changed, time, knowledge)?, std::mem::take(warnings))?;
                }
                Ok(changed) => {
                    if let Some(change) =
                        standing.change(&changed, time, knowledge, arrangement, &mut recorded)?
                    {
                        report(change, std::mem::take(warnings))?;
                    }
                }
                Err(cause) if *is_live && !peers.is_some_and(Peers::is_broken) => {
                    // The processes have come unequally far, and must not keep what only some have.
                    standing
                        .planned
                        .iter_mut()
                        .filter(|_| peers.is_some())
                        .for_each(|planned| planned.reuse.revise(Time::MIN, true));
                    warnings.push(cause.within(format_args!("the tick at {time} is left out")))
                }
                Err(cause) => return Err(cause),
            }
        }
        let answered = &mut knowledge.store.log.answered;
        *answered = Some(moment.known).max(*answered);
        Ok(recorded)
    }

    /// Does, while there is time, what a later tick would have to do all at once. With `next`, what that tick would.
    pub(crate) fn work_ahead(&mut self, next: Option<Time>) {
        let (Self { knowledge, watcher, .. }, guard) =
            (self, Guard { max_rows: usize::MAX, interrupt: &|| Ok(()) });
        knowledge.settle();
        watcher.take_changes(knowledge);
        if let (Some(commons), Some(known), None) =
            (&mut watcher.commons, knowledge.store.log.answered, &watcher.view)
        {
            let context = Context::new(knowledge.store.snapshot(), &knowledge.names, guard);
            match next.map(|tick| Interval::new(known + Duration::TICK, tick + watcher.settings.delay)) {
                Some(unanswered) => commons.match_early(unanswered, &context),
                None => commons.match_ahead(known, &context),
            }
        }
    }

    fn provide_ticks(&mut self, time: Time) -> Result<()> {
        self.knowledge.settle();
        self.watcher.plan(&mut self.knowledge);
        let Some(remote) = &self.remote else { return Ok(()) };
        if self
            .watcher
            .provided
            .is_some_and(|(last, edition)| time <= last && edition == remote.cache.edition)
        {
            return Ok(());
        }
        // From the end of what is stored on, following the commits keeps memory complete.
        let is_behind = remote.cache.state.extent.is_some_and(|stored| time + READ_AHEAD < stored.end);
        let last = if is_behind { time + READ_AHEAD } else { Time::MAX };
        self.provide_for(&|| Ok(()), |knowledge, watcher, stored| {
            watcher.retention = retention::in_force(watcher.settings.retain, stored);
            watcher.plan(knowledge);
            let (nows, delay) = (Interval::new(time, last), watcher.settings.delay);
            let mut needs =
                watcher.planned().flat_map(|(_, planned)| planned.plan.needs(nows, delay)).collect_vec();
            needs
                .extend(watcher.settings.repair.then(|| knowledge.constrained_facts()).into_iter().flatten());
            needs.extend(watcher.retention.map(|_| knowledge.presence_needs()).into_iter().flatten());
            Ok(((), needs))
        })?;
        self.watcher.plan(&mut self.knowledge);
        self.watcher.provided = self.remote.as_ref().map(|remote| (last, remote.cache.edition));
        Ok(())
    }
}

impl Watcher {
    /// Drops what the facts that came late have made wrong.
    fn take_changes(&mut self, knowledge: &mut Knowledge) {
        let changes = std::mem::take(&mut knowledge.store.log.changes);
        for (place, standing) in self.standing.iter_mut().enumerate() {
            let Ok(Planned { reuse, reads, remembered, .. }) = &mut standing.planned else { continue };
            let since = changes
                .since
                .iter()
                .filter(|(predicate, _)| reads.contains(predicate))
                .map(|(_, since)| *since);
            let forgetting = (!changes.forgotten.is_disjoint(remembered)).then_some(Time::MIN);
            if let Some(since) = since.chain(forgetting).min() {
                let has_late_items = changes.late.iter().any(|(predicate, _)| reads.contains(predicate));
                reuse.revise(since, has_late_items);
                self.unshared.revisions.push((place, since, has_late_items));
            }
        }
        let has_changed =
            |predicate| changes.since.contains_key(&predicate) || changes.forgotten.contains(&predicate);
        self.commons.iter_mut().for_each(|commons| commons.revise(has_changed, &changes.late));
    }

    /// A store that changes forgets by itself, but its clashes have to be found again at each tick.
    fn choose_view(
        &mut self,
        knowledge: &mut Knowledge,
        moment: Moment,
        is_remote: bool,
        peers: Option<&Peers>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        let (changes, repairs) = (self.is_live || is_remote, self.settings.repair);
        let retention = self.retention.filter(|_| !changes);
        if !repairs && retention.is_none()
            || !changes && self.view.as_ref().is_some_and(|known| known.0.stage(moment) == known.1)
        {
            return Ok(());
        }
        let (earlier, view) = match (self.view.take(), peers) {
            (Some((view, ..)), _) if !changes => (true, view),
            (earlier, Some(peers)) => (earlier.is_some(), View::among(peers, knowledge, repairs, retention)?),
            (earlier, None) => (earlier.is_some(), View::new(knowledge, repairs, retention)),
        };
        warnings.extend(view.warning().filter(|_| !earlier));
        let snapshot = view.snapshot(view.stage(moment), knowledge);
        for planned in self.standing.iter_mut().filter_map(|standing| standing.planned.as_mut().ok()) {
            planned.reuse.revise(Time::MIN, true);
        }
        self.commons = Some(Commons::new(self.planned().map(|(_, planned)| &planned.plan)));
        let stage = view.stage(moment);
        self.view = Some((view, stage, snapshot));
        Ok(())
    }
}
