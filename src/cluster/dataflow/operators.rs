//! The work of the dataflow's operators, which is that of one machine on this process's share.

use std::collections::VecDeque;
use std::sync::Arc;

use super::formatted::MergeKeys;
use super::message::{Answering, Message, Outbox, Tick};
use super::tiles::{Tiles, probes};
use crate::cluster::network::{Envelope, Packed};
use crate::cluster::plan::{ANSWER, Fragment, JoinSide, Margin, Operation, Recursion, Route};
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::{Evaluator, Guard, Moment, Partitioning, RowSet, Rows, check_recursion};
use crate::kb::KnowledgeBase;
use crate::model::{Bounds, HashMap, Partition, Time, Value};
use crate::output::Printer;
use crate::plan::{Plan, RelationId};
use crate::spatial::widen;
use crate::standing::{Change, Watcher};

/// What the operators of one process share.
pub struct Operators {
    pub partition: Partition,
    /// Where each process formats its own changes. Without it, the first gets the rows of every answer.
    pub printer: Option<Printer>,
    /// The process lends these two for as long as ticks are under way.
    pub kb: KnowledgeBase,
    pub watcher: Watcher,
    /// As in the distributed plan.
    pub keys: HashMap<usize, Vec<Option<usize>>>,
    /// By query and spatial join.
    pub tiles: HashMap<(usize, [RelationId; 2]), Tiles>,
    /// The ticks that have been through all stages, in order.
    pub finished: VecDeque<Box<Tick>>,
}

impl Operators {
    fn plan(&self, query: usize) -> &Plan {
        self.watcher.plans().find(|(place, _)| *place == query).expect("a query that is due has a plan").1
    }

    fn tiles(&mut self, query: usize, join: [RelationId; 2]) -> &mut Tiles {
        self.tiles.entry((query, join)).or_insert_with(|| Tiles::new(self.partition.count))
    }

    /// This process's tick, with what the others have sent for it.
    pub fn receive(&mut self, mut envelopes: Vec<Envelope<Message>>) -> Box<Tick> {
        let own = envelopes.extract_if(.., |envelope| matches!(envelope.message, Message::Tick(_))).next();
        let Some(Message::Tick(mut tick)) = own.map(|envelope| envelope.message) else {
            unreachable!("every stage hands its tick on")
        };
        let mut probed = HashMap::<_, Vec<_>>::default();
        for Envelope { from, message, .. } in envelopes {
            let (names, queries) = (&mut self.kb.knowledge.names, &mut tick.queries);
            match message {
                Message::Rows { query, relation, rows } => {
                    queries.entry(query).or_default().add(relation, Arc::new(rows.open(names)), true);
                }
                Message::Sample { query, join, probes } => {
                    probed.entry((query, join)).or_default().extend(probes)
                }
                Message::Shipment { query, join, rows } => {
                    let (shipment, own) = (rows.open(names), queries.entry(query).or_default());
                    match self.tiles(query, join).unpack(shipment, from) {
                        Ok(sides) => join
                            .into_iter()
                            .zip(sides)
                            .for_each(|(id, rows)| own.add(id, Arc::new(rows), false)),
                        Err(cause) => own.failure = Some(cause),
                    }
                }
                Message::Grown => tick.has_grown = true,
                Message::Failure { query, cause } => {
                    let foreign = Diagnostic::new(format!("on process {from}: {cause}"));
                    queries.entry(query).or_default().failure.get_or_insert(foreign);
                }
                Message::Change { query, share } => queries.entry(query).or_default().shares.push(*share),
                Message::Tick(_) => unreachable!("a timestamp has one tick"),
            }
        }
        // Also after a failure, since the tiles must stay the same on all processes.
        let count = self.partition.count;
        probed
            .into_iter()
            .for_each(|((query, join), mut all)| self.tiles(query, join).tiling.adapt(&mut all, count));
        tick
    }

    /// Does `work` for a query that is due and has not failed. All processes hear of a failure in the next stage.
    fn attempt(
        &mut self,
        query: usize,
        tick: &mut Tick,
        outbox: &mut Outbox,
        work: impl FnOnce(&mut Self, &mut Answering, &mut Outbox) -> Result<()>,
    ) {
        let Some(own) = tick.queries.get_mut(&query).filter(|own| own.failure.is_none()) else { return };
        if let Err(cause) = work(self, own, outbox) {
            outbox.extend(
                (0..self.partition.count)
                    .map(|to| (to, Message::Failure { query, cause: cause.to_string() })),
            );
            own.failure = Some(cause);
        }
    }

    pub fn run(&mut self, query: usize, operation: &Operation, tick: &mut Tick, outbox: &mut Outbox) {
        let time = tick.time;
        self.attempt(query, tick, outbox, |this, own, outbox| {
            operation.inputs(this.plan(query).goal).into_iter().for_each(|id| own.complete(id));
            match operation {
                Operation::Evaluate(fragment) => {
                    let Fragment { origin: (id, _), rule, tree, key, is_central, output, route } =
                        &**fragment;
                    let rows = match *is_central && !this.partition.is_first() {
                        true => Rows::new(rule.head.len()),
                        false => this.evaluate((query, time), own, |evaluator, moment| {
                            evaluator.fragment(*id, (rule, tree), *key, moment)
                        })?,
                    };
                    this.send((query, *output), Arc::new(rows), *route, own, outbox);
                }
                Operation::Sample(sides) => this.sample((query, time), sides, own, outbox)?,
                Operation::Scatter(sides) => this.scatter(query, sides, own, outbox),
                Operation::Answer(route) => {
                    let partitioning = Partitioning {
                        partition: this.partition,
                        keys: &this.keys[&query],
                        exchanged: &own.relations,
                    };
                    let rows = this.watcher.answer(&mut this.kb, query, time, partitioning)?;
                    own.relations.clear();
                    this.send((query, ANSWER), rows, *route, own, outbox);
                }
            }
            Ok(())
        });
    }

    fn evaluate<T>(
        &mut self,
        (query, time): (usize, Time),
        own: &Answering,
        work: impl FnOnce(&mut Evaluator, Moment) -> Result<T>,
    ) -> Result<T> {
        let partitioning =
            Partitioning { partition: self.partition, keys: &self.keys[&query], exchanged: &own.relations };
        self.watcher.evaluate(&mut self.kb, (query, time), partitioning, work)
    }

    fn send(
        &self,
        (query, relation): (usize, RelationId),
        rows: Arc<Rows>,
        route: Route,
        own: &mut Answering,
        outbox: &mut Outbox,
    ) {
        let (partition @ Partition { rank, count }, names) = (self.partition, &self.kb.knowledge.names);
        let parts = match route {
            Route::Stay => return own.add(relation, rows, true),
            Route::All => vec![Arc::unwrap_or_clone(rows); count],
            Route::First => Arc::unwrap_or_clone(rows).shuffle(count, rank, |_| 0),
            Route::By(column) => Arc::unwrap_or_clone(rows)
                .shuffle(count, rank, |row| partition.home_of_value(&row[column], names)),
        };
        for (to, rows) in parts.into_iter().enumerate() {
            if to == rank {
                own.add(relation, Arc::new(rows), true);
            } else if !rows.is_empty() {
                outbox.push((to, Message::Rows { query, relation, rows: Packed::new(rows, names) }));
            }
        }
    }

    fn sample(
        &mut self,
        (query, time): (usize, Time),
        sides: &[JoinSide; 2],
        own: &mut Answering,
        outbox: &mut Outbox,
    ) -> Result<()> {
        let crs = self.kb.knowledge.store.snapshot().crs;
        let boxes = self.evaluate((query, time), own, |evaluator, moment| {
            Ok(sides.map(|JoinSide { rows, column, margin, .. }| {
                let widened = |(area, row): (Option<Bounds>, &[Value])| match margin {
                    Margin::Fixed(metres) => Some(widen(crs, area?, metres)),
                    Margin::Column(metres) => Some(widen(crs, area?, row[metres].number()?)),
                };
                let rows = &own.relations[&rows];
                evaluator.boxes(rows, column, moment).into_iter().zip(rows.iter()).map(widened).collect()
            }))
        })?;
        let (join, probes) = (sides.map(|side| side.tiled), probes(&boxes));
        outbox.extend(
            (0..self.partition.count).map(|to| (to, Message::Sample { query, join, probes: probes.clone() })),
        );
        own.boxes.insert(join, boxes);
        Ok(())
    }

    fn scatter(&mut self, query: usize, sides: &[JoinSide; 2], own: &mut Answering, outbox: &mut Outbox) {
        let (join, rank) = (sides.map(|side| side.tiled), self.partition.rank);
        let boxes = own.boxes.remove(&join).unwrap_or_default();
        let sides = sides.map(|side| (&*own.relations[&side.rows], side.column));
        for (to, shipment) in self.tiles(query, join).pack(sides, &boxes, rank).into_iter().enumerate() {
            let rows = if to == rank {
                Packed::for_self(shipment)
            } else {
                Packed::new(shipment, &self.kb.knowledge.names)
            };
            outbox.push((to, Message::Shipment { query, join, rows: Box::new(rows) }));
        }
    }

    /// Adds the rows that a round has found to those of a recursion, and tells all processes if any are new.
    pub fn merge(
        &mut self,
        Recursion { query, members }: &Recursion,
        round: u64,
        tick: &mut Tick,
        outbox: &mut Outbox,
    ) {
        tick.has_grown = false;
        self.attempt(*query, tick, outbox, |this, own, outbox| {
            let (plan, mut has_grown) = (this.plan(*query), false);
            for &[id, found, news] in members {
                // The old rows go first, or they would be copied as more are added.
                own.relations.remove(&id);
                let arity = plan.relation(id).arity;
                let (total, mut new) =
                    (own.totals.entry(id).or_insert_with(|| RowSet::new(arity)), Rows::new(arity));
                own.arrived
                    .remove(&found)
                    .into_iter()
                    .flat_map(|(parts, _)| parts)
                    .for_each(|part| new.append(total.insert_all(&part)));
                has_grown |= !new.is_empty();
                own.relations.extend([(id, total.shared()), (news, Arc::new(new))]);
            }
            let (size, limit) = (
                members.iter().map(|member| own.totals[&member[0]].len()).sum(),
                this.watcher.settings.max_rows,
            );
            check_recursion(
                plan.relation(members[0][0]),
                size,
                round as usize,
                &Guard { max_rows: limit, interrupt: &|| Ok(()) },
            )?;
            outbox.extend((0..this.partition.count).filter(|_| has_grown).map(|to| (to, Message::Grown)));
            Ok(())
        });
    }

    /// Works out how each answer has changed here. By now all processes know of the same failures.
    pub fn compare(&mut self, tick: &mut Tick, outbox: &mut Outbox) {
        self.watcher.forget_matching(tick.time);
        for (&query, own) in &mut tick.queries {
            own.complete(ANSWER);
            let rows = own.failure.take().map_or_else(|| Ok(own.relations[&ANSWER].clone()), Err);
            let (mut changed, printer, mut heard) = (None, self.printer.as_ref(), Vec::new());
            let mut report = |change: Change, warnings, names: &_| {
                if let Some(printer) = printer {
                    let [went, came] = printer.changed_rows(&change)?;
                    let share = [
                        (MergeKeys::of(&change.removed, names), went),
                        (MergeKeys::of(&change.added, names), came),
                    ];
                    outbox.push((0, Message::Change { query, share: Box::new(share) }));
                }
                (changed, heard) = (Some(change), warnings);
                Ok(())
            };
            match self.watcher.conclude(&mut self.kb, query, tick.time, rows, printer.is_some(), &mut report)
            {
                Ok(recorded) => tick.recorded.extend(recorded),
                Err(cause) => own.failure = Some(cause),
            }
            self.kb.warnings.append(&mut heard);
            *own = Answering { change: changed, failure: own.failure.take(), ..Answering::default() };
        }
    }
}
