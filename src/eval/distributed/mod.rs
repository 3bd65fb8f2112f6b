//! Evaluation on a cluster. Every process runs each rule on its share, with the operators of one machine, and
//! rows are exchanged where an operator needs them together. A rule's rows end up by their first column.

mod body;
mod forecasts;
mod head;
mod moves;
mod placement;
mod poses;
mod replicas;
mod steps;
mod tiles;
mod tiling;
mod wire;

use itertools::Itertools;

use self::body::DistributedBody;
use self::placement::Placed;
pub(super) use self::placement::{Layout, Placement};
pub(super) use self::tiles::Tiles;
use super::body::Body;
use super::{Evaluator, Guard, Moment, Round, Rows};
use crate::diagnostic::Result;
use crate::model::{Partition, Time};
use crate::peers::Peers;
use crate::plan::{Atom, Node, RelationId, Rule, Source, Term};

pub(super) struct Cluster<'a> {
    pub peers: &'a Peers,
    /// The exchanges so far, where a rule is only being described.
    pub notes: Option<Vec<String>>,
}

impl<'a> Evaluator<'a> {
    /// Its context must own its names, since rows bring more.
    pub fn among(mut self, peers: Option<&'a Peers>) -> Self {
        self.cluster = peers.map(|peers| Cluster { peers, notes: None });
        self.cache.memo.is_in_step = peers.is_some();
        self
    }

    /// What a cluster does for this rule, in order. It must be `among` a process that is alone, with empty tables.
    pub fn exchanges(
        &mut self,
        id: RelationId,
        (rule, tree): &(Rule, Node),
        moment: Moment,
    ) -> Result<Vec<String>> {
        if !self.is_distributed(id) {
            return Ok(vec!["in full on every process, since it reads only static facts".into()]);
        }
        self.cluster.iter_mut().for_each(|cluster| cluster.notes = Some(Vec::new()));
        self.distributed_rule(rule, tree, moment, None)?;
        Ok(self.cluster.as_mut().and_then(|cluster| cluster.notes.take()).unwrap_or_default())
    }

    pub(super) fn partition(&self) -> Option<Partition> {
        self.cluster.as_ref().map(|cluster| cluster.peers.partition)
    }

    pub(super) fn peers(&self) -> &'a Peers {
        self.cluster.as_ref().expect("rows are exchanged only on a cluster").peers
    }

    /// Whether each process has only its share of this relation.
    pub(super) fn is_distributed(&self, id: RelationId) -> bool {
        self.exchanges_rows() && !self.cache.layout.is_whole(id)
    }

    pub(super) fn exchanges_rows(&self) -> bool {
        self.cluster.as_ref().is_some_and(|cluster| !cluster.peers.partition.is_replicated)
    }

    pub(super) fn is_describing(&self) -> bool {
        self.cluster.as_ref().is_some_and(|cluster| cluster.notes.is_some())
    }

    /// `None` on one machine.
    pub(super) fn placement(&self, atom: &Atom) -> Option<Placement> {
        self.exchanges_rows().then(|| self.cache.layout.of_atom(atom, self.context.snapshot))
    }

    fn note(&mut self, text: impl FnOnce() -> String) {
        if let Some(notes) = self.cluster.as_mut().and_then(|cluster| cluster.notes.as_mut()) {
            notes.push(text());
        }
    }

    /// For each flag, whether it holds on any process.
    pub(super) fn anywhere(&self, here: Vec<bool>) -> Result<Vec<bool>> {
        let all = self.peers().all_gather_plain(here)?.into_iter();
        Ok(all.reduce(|a, b| a.into_iter().zip(b).map(|(a, b)| a || b).collect()).unwrap_or_default())
    }

    pub(super) fn distributed_rule(
        &mut self,
        rule: &Rule,
        tree: &Node,
        moment: Moment,
        round: Option<&Round>,
    ) -> Result<Rows> {
        self.answer_ahead(rule, moment, round)?;
        self.learn_recorded_ends(rule, moment)?;
        let home = self.cache.layout.of_rule(rule, self.context.snapshot);
        if let Some(Placement::By(subject)) = home {
            self.note(|| format!("each process answers for its own {}", rule.variables[subject.0].0));
        }
        let mut distributed = DistributedBody::new(Body::new(self, rule, moment));
        let placed = match home {
            Some(at) => Placed::new(distributed.body.solve(tree, round)?, at),
            None => distributed.solve(tree, round)?,
        };
        distributed.head(placed)
    }

    /// Answers the rules that this one reads. A process that finds no rows reads no further, and the others
    /// would wait for it if reading took rounds.
    fn answer_ahead(&mut self, rule: &Rule, moment: Moment, round: Option<&Round>) -> Result<()> {
        for atom in rule.all_atoms() {
            let Source::Derived(id) = atom.source else { continue };
            let origin = match atom.anchor() {
                _ if !self.is_distributed(id) || round.is_some_and(|round| round.members.contains(&id)) => {
                    None
                }
                None => Some(moment.now),
                Some(Term::Constant(instant)) => instant.instant(),
                Some(_) => None,
            };
            origin.into_iter().try_for_each(|origin| self.answer_from(atom, id, origin, moment))?;
        }
        Ok(())
    }

    /// As `answer_ahead` for an `[at t]` atom, at the instants that any process has.
    fn answer_at(&mut self, atom: &Atom, id: RelationId, own: Vec<Time>, moment: Moment) -> Result<()> {
        let mut origins = self.peers().all_gather_plain(own)?.into_iter().flatten().sorted_unstable().dedup();
        origins.try_for_each(|origin| self.answer_from(atom, id, origin, moment))
    }

    fn answer_from(&mut self, atom: &Atom, id: RelationId, origin: Time, moment: Moment) -> Result<()> {
        let Some(window) = &atom.window else { return self.relation(id, moment).map(drop) };
        let first = self.context.snapshot.extent.map(|extent| extent.start);
        let (asked, period, _) = window.rule_pulses(window.span(origin, first), first);
        Guard::check_pulses(asked, period)?;
        asked.pulses(period).try_for_each(|pulse| self.relation(id, moment.pulse(pulse)).map(drop))
    }
}
