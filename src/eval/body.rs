//! Evaluates a body along its hypertree, after Yannakakis: read the atoms, reduce each node by its
//! children from the leaves up, then join just the nodes that hold variables of the head.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;

use super::bindings::Bindings;
use super::cost::Cost;
use super::domains::Domains;
use super::expression::Scope;
use super::geometries::NO_GEOMETRY;
use super::join::{Pairing, join, join_lookups, join_where};
use super::map_context::MapContext;
use super::poses::Poses;
use super::spatial_join::spatial_join;
use super::{Evaluator, Moment, Round, Rows, parallel};
use crate::diagnostic::Result;
use crate::model::{HashMap, Value};
use crate::plan::{
    Condition, ConditionKind, Node, NodeSource, RelationId, Rule, Source, Step, Term, Variable, Variables,
};

/// Passes over the atoms read so far, to narrow them before the next window is read.
const REDUCTION_PASSES: usize = 3;
/// Freeing so many takes longer than waking a thread.
const MANY_TRACKS: usize = 512;

/// One run of one rule.
pub(super) struct Body<'e, 'a> {
    pub evaluator: &'e mut Evaluator<'a>,
    pub moment: Moment,
    map_context: Arc<MapContext>,
    poses: Poses,
    pub domains: Domains,
    pub rule: &'e Rule,
    /// On a cluster, the variable for whose own values this process answers.
    pub key: Option<Variable>,
    /// By node: at first the atoms as read, in the end every node reduced.
    nodes: HashMap<usize, Bindings>,
    /// The atoms' nodes that hold exactly the names in their variables' domains, with their rows then.
    exact: HashMap<usize, usize>,
}

/// The leading steps of a node that read no data, and so can run as soon as it has rows.
fn immediate_steps<'r>(node: &Node, rule: &'r Rule) -> impl Iterator<Item = &'r Condition> {
    node.steps.iter().map_while(move |step| match step {
        Step::Condition(index) => {
            Some(&rule.conditions[*index]).filter(|condition| condition.atom().is_none())
        }
        Step::Ear(_) => None,
    })
}

/// The steps that a join tests as it makes each row.
fn join_tests<'r>(node: &Node, rule: &'r Rule) -> Vec<&'r Condition> {
    immediate_steps(node, rule)
        .take_while(|condition| matches!(condition.kind, ConditionKind::Test { .. }))
        .collect()
}

/// The children below which there are `wanted` variables that the node lacks.
fn contributing<'b>(node: &'b Node, wanted: &Variables) -> Vec<&'b Node> {
    let is_lacking = |variable| wanted.contains(variable) && !node.variables.contains(variable);
    let contributes =
        |child: &&'b Node| child.descendants().into_iter().flat_map(|below| &below.variables).any(is_lacking);
    node.children().filter(contributes).collect()
}

impl<'e, 'a> Body<'e, 'a> {
    pub fn new(
        evaluator: &'e mut Evaluator<'a>,
        rule: &'e Rule,
        key: Option<Variable>,
        moment: Moment,
    ) -> Self {
        let (map_context, domains) = (evaluator.map_context(moment), Domains::default());
        let (poses, nodes, exact) = Default::default();
        Self { evaluator, moment, map_context, poses, domains, rule, key, nodes, exact }
    }

    /// The distinct bindings of the rule's outputs.
    pub fn solve(&mut self, tree: &Node, round: Option<&Round>) -> Result<Bindings> {
        let outputs = self.rule.outputs();
        let is_satisfiable = self.read_atoms(&tree.descendants(), round)? && self.reduce(tree)?;
        if self.map_context.geometries.found_none() {
            self.evaluator.context.warn(&self.rule.place, NO_GEOMETRY);
        }
        let bindings = if is_satisfiable { self.assemble(tree, &outputs)? } else { Bindings::empty(outputs) };
        let has_many_tracks = |Bindings { rows, .. }: &Bindings| {
            rows.len() > MANY_TRACKS && rows.row(0).iter().any(|value| value.as_track().is_some())
        };
        if self.nodes.values().any(has_many_tracks) {
            parallel::discard(std::mem::take(&mut self.nodes));
        }
        Ok(bindings)
    }

    pub fn scope(&self) -> Scope<'_, 'a> {
        Scope::new(&self.evaluator.context, &self.map_context, &self.poses, self.moment)
    }

    /// Reads the cheapest atoms first, each for the subjects still in play. False if one has no rows.
    fn read_atoms(&mut self, nodes: &[&Node], round: Option<&Round>) -> Result<bool> {
        let rule = self.rule;
        let mut leaves = Vec::new();
        for &node in nodes {
            let NodeSource::Atom(index) = node.source else { continue };
            let atom = &rule.atoms[index];
            let ready = match (&atom.source, &atom.window) {
                (Source::Derived(id), None) => {
                    Some(match round.and_then(|round| round.rows_for(index, *id)) {
                        Some(rows) => rows,
                        None => self.evaluator.relation(*id, self.moment)?,
                    })
                }
                _ => None,
            };
            let cost = ready.as_ref().map_or_else(
                || Cost::of(atom, self.evaluator.context.snapshot, self.moment),
                |rows| Cost::fixed(rows.len()),
            );
            leaves.push((cost, node, atom, ready));
        }
        let mut read: Vec<(&Node, Bindings, usize)> = Vec::new();
        loop {
            let costs = leaves.iter().map(|(cost, node, atom, _)| {
                cost.within(atom, &self.domains) / if node.steps.is_empty() { 1.0 } else { 2.0 }
            });
            let Some(cheapest) = costs.position_min_by(f64::total_cmp) else { break };
            let (_, node, atom, ready) = leaves.remove(cheapest);
            if atom.window.is_some() {
                self.narrow(&mut read);
            }
            let mut bindings = match ready {
                Some(rows) => {
                    let fitting = rows.filter(self.domains.test(atom.terms()));
                    Bindings::matching(&atom.terms().collect_vec(), Cow::Owned(fitting))
                }
                None => self.read(atom, &Bindings::unit())?,
            };
            self.domains.filter(&mut bindings, 0);
            self.evaluator.context.keep_own(&mut bindings, self.key);
            self.evaluator.cache.counts.entry(node.id).or_default().0 += bindings.rows.len();
            for condition in immediate_steps(node, rule) {
                bindings = self.apply(condition, bindings)?;
            }
            if bindings.rows.is_empty() {
                return Ok(false);
            }
            if bindings.variables.len() > atom.variables().len() {
                self.domains.filter(&mut bindings, 0);
            }
            if nodes.len() > 1 || node.steps.len() > immediate_steps(node, rule).count() {
                self.domains.learn(&bindings, self.evaluator.context.names.len());
            }
            read.push((node, bindings, self.domains.version()));
        }
        self.narrow(&mut read);
        let settled = read.iter().filter(|(.., version)| *version == self.domains.version());
        self.exact.extend(settled.map(|(node, bindings, _)| (node.id, bindings.rows.len())));
        self.nodes.extend(read.into_iter().map(|(node, bindings, _)| (node.id, bindings)));
        Ok(true)
    }

    fn narrow(&mut self, read: &mut [(&Node, Bindings, usize)]) {
        for _ in 0..REDUCTION_PASSES {
            for (_, bindings, version) in read.iter_mut().rev() {
                if *version < self.domains.version() {
                    let before = bindings.rows.len();
                    self.domains.filter(bindings, *version);
                    if bindings.rows.len() < before {
                        self.domains.learn(bindings, self.evaluator.context.names.len());
                    }
                    *version = self.domains.version();
                }
            }
        }
    }

    /// Computes a node from its children. False if it has no rows, and so the body has none.
    fn reduce(&mut self, node: &Node) -> Result<bool> {
        for child in node.children() {
            if !self.reduce(child)? {
                return Ok(false);
            }
        }
        let (mut bindings, done) = match &node.source {
            NodeSource::Atom(_) => {
                (self.nodes.remove(&node.id).unwrap_or_default(), immediate_steps(node, self.rule).count())
            }
            NodeSource::Join(pair, spatial) => {
                let children = pair.each_ref().map(|child| self.nodes.remove(&child.id).unwrap_or_default());
                let [left, right] = [0, 1].map(|side| children[side].project(&pair[side].shared));
                let joined = self.join_sides(node, [&left, &right], *spatial)?;
                self.nodes.extend(pair.iter().map(|child| child.id).zip(children));
                joined
            }
            NodeSource::Unit => (Bindings::unit(), 0),
        };
        if !matches!(node.source, NodeSource::Atom(_)) {
            self.evaluator.cache.counts.entry(node.id).or_default().0 += bindings.rows.len();
        }
        for step in &node.steps[done..] {
            match step {
                Step::Ear(ear) if self.is_reduced_by(node, ear) => {}
                Step::Ear(ear) => bindings.keep_partnered(&self.nodes[&ear.id], true),
                Step::Condition(index) => bindings = self.apply(&self.rule.conditions[*index], bindings)?,
            }
        }
        self.evaluator.cache.counts.entry(node.id).or_default().1 += bindings.rows.len();
        let has_rows = !bindings.rows.is_empty();
        self.nodes.insert(node.id, bindings);
        Ok(has_rows)
    }

    /// Whether narrowing has done the work of a semijoin already.
    fn is_reduced_by(&self, node: &Node, ear: &Node) -> bool {
        let (NodeSource::Atom(own), NodeSource::Atom(other)) = (&node.source, &ear.source) else {
            return false;
        };
        let Ok(key) = ear.shared.iter().exactly_one().map(|variable| Term::Variable(*variable)) else {
            return false;
        };
        self.exact.contains_key(&node.id)
            && self.exact.get(&ear.id) == Some(&self.nodes[&ear.id].rows.len())
            && self.domains.of(&key).is_some()
            && [own, other].into_iter().all(|atom| self.rule.atoms[*atom].terms().contains(&key))
    }

    /// Gives the joined rows, and how many of the node's steps were tested on the way.
    fn join_sides(
        &mut self,
        node: &Node,
        [left, right]: [&Bindings; 2],
        spatial: Option<usize>,
    ) -> Result<(Bindings, usize)> {
        let (mut contacts, tests) =
            (self.evaluator.cache.take_contacts(node.id), join_tests(node, self.rule));
        let pairing = match spatial {
            Some(_) => Pairing::keeping([left, right], &self.read_after_join(node)),
            None => Pairing::new(left, right),
        };
        let scope = self.scope().with_columns(&pairing.variables);
        let keep = |row: &[Value]| tests.iter().all(|test| scope.accepts(test, row));
        let joined = match spatial.map(|index| &self.rule.conditions[index]) {
            Some(condition) => {
                spatial_join([left, right], &pairing, condition, keep, &scope, contacts.as_mut())
            }
            None => join_where(left, right, &pairing, keep, &scope.context.guard),
        }?;
        self.evaluator.cache.keep_contacts(node.id, contacts);
        Ok((joined, tests.len()))
    }

    /// The variables of a node that its steps, its parent or the head read, or that lead to a child's part of the head.
    fn read_after_join(&self, node: &Node) -> Variables {
        let outputs = self.rule.outputs();
        let by_steps = node.steps.iter().flat_map(|step| match step {
            Step::Condition(index) => self.rule.conditions[*index].variables(),
            Step::Ear(ear) => ear.shared.clone(),
        });
        let by_children = contributing(node, &outputs).into_iter().flat_map(|child| child.shared.clone());
        by_steps.chain(by_children).chain(&outputs | &node.shared).collect()
    }

    /// The bindings of `wanted` in this subtree, whose nodes are reduced from below.
    fn assemble(&mut self, node: &Node, wanted: &Variables) -> Result<Bindings> {
        let contributing = contributing(node, wanted);
        let needed =
            |rest: &[&Node]| rest.iter().fold(wanted.clone(), |needed, child| &needed | &child.shared);
        let mut bindings =
            self.nodes.remove(&node.id).unwrap_or_default().into_projection(&needed(&contributing));
        let mut additions = Vec::new();
        for child in &contributing {
            if let Some(rows) = self.nodes.get_mut(&child.id).filter(|_| child.children().next().is_some()) {
                rows.keep_partnered(&bindings, true);
            }
            additions.push(self.assemble(child, &(wanted | &child.shared))?);
        }
        if let Some(joined) = (additions.len() > 1).then(|| join_lookups(&bindings, &additions)).flatten() {
            return Ok(joined.into_projection(wanted));
        }
        for (index, addition) in additions.iter().enumerate() {
            bindings = join(&bindings, addition, &self.evaluator.context.guard)?
                .into_projection(&needed(&contributing[index + 1..]));
        }
        Ok(bindings)
    }
}

impl Round<'_> {
    fn rows_for(&self, atom: usize, relation: RelationId) -> Option<Arc<Rows>> {
        match &self.news {
            Some((index, rows)) if *index == atom => Some(rows.clone()),
            _ => self
                .members
                .iter()
                .position(|member| *member == relation)
                .map(|position| self.totals[position].clone()),
        }
    }
}
