//! A body about several subjects, along its hypertree. It takes the same steps whatever rows a process has.

use itertools::Itertools;

use super::{Placed, Placement};
use crate::diagnostic::Result;
use crate::eval::Round;
use crate::eval::bindings::Bindings;
use crate::eval::body::{Body, contributing, immediate_steps, join_tests};
use crate::eval::join::join;
use crate::model::HashMap;
use crate::plan::{Node, NodeSource, Step, Variables};

pub struct DistributedBody<'e, 'a> {
    pub body: Body<'e, 'a>,
    /// By node: at first the atoms as read, in the end every node reduced.
    nodes: HashMap<usize, Placed>,
}

impl<'e, 'a> DistributedBody<'e, 'a> {
    pub fn new(body: Body<'e, 'a>) -> Self {
        Self { body, nodes: HashMap::default() }
    }

    pub fn solve(&mut self, tree: &Node, round: Option<&Round>) -> Result<Placed> {
        let outputs = self.body.rule.outputs();
        if !self.read_atoms(tree, round)? {
            return Ok(Placed::new(Bindings::empty(outputs), Placement::Everywhere));
        }
        self.reduce(tree, false)?;
        self.body.warn_if_unplaced();
        self.assemble(tree, &outputs)
    }

    /// Atoms narrow each other only where they have one subject, since only then a process sees all that
    /// they have in common. Static ones come first, and narrow all. False if some have no rows anywhere.
    fn read_atoms(&mut self, tree: &Node, round: Option<&Round>) -> Result<bool> {
        let (rule, mut groups) = (self.body.rule, vec![(Placement::Everywhere, Vec::new())]);
        for node in tree.descendants() {
            let NodeSource::Atom(index) = node.source else { continue };
            let at = self.body.evaluator.placement(&rule.atoms[index]).unwrap_or(Placement::Everywhere);
            match groups.iter_mut().find(|(known, _)| *known == at && at != Placement::Apart) {
                Some((_, members)) => members.push((node, &rule.atoms[index])),
                None => groups.push((at, vec![(node, &rule.atoms[index])])),
            }
        }
        let (mut have_rows, mut from_static) = (Vec::new(), None);
        for (at, members) in groups {
            let is_gathered = members.iter().any(|(_, atom)| self.is_gathered(atom));
            let nodes = members.iter().map(|(node, _)| *node).collect_vec();
            self.body.rows_are_at = Some(at);
            let has_rows =
                (have_rows.first() != Some(&false) || is_gathered) && self.body.read_atoms(&nodes, round)?;
            for (node, atom) in members {
                let bound = immediate_steps(node, rule, Some(at)).flat_map(|condition| condition.variables());
                let none = Bindings::empty(bound.chain(atom.variables()).collect::<Variables>());
                self.nodes.insert(node.id, Placed::new(self.body.nodes.remove(&node.id).unwrap_or(none), at));
            }
            have_rows.push(has_rows);
            self.body.domains = from_static.get_or_insert_with(|| self.body.domains.clone()).clone();
        }
        let evaluator = &self.body.evaluator;
        Ok(evaluator.is_describing() || !evaluator.anywhere(have_rows)?.contains(&false))
    }

    /// A node that `is_map`, a side of a spatial join, stays on every process if it starts there. The other
    /// side then need not move.
    fn reduce(&mut self, node: &Node, is_map: bool) -> Result<()> {
        let sides = if let NodeSource::Join(_, Some(_)) = node.source { 2 } else { 0 };
        node.children().enumerate().try_for_each(|(index, child)| self.reduce(child, index < sides))?;
        let rule = self.body.rule;
        let (mut placed, done) = match &node.source {
            NodeSource::Atom(index) => {
                let at = self.body.evaluator.placement(&rule.atoms[*index]);
                (self.take(node), immediate_steps(node, rule, at).count())
            }
            NodeSource::Join(pair, spatial) => self.join_children(node, pair, *spatial)?,
            NodeSource::Unit => (Placed::new(Bindings::unit(), Placement::Everywhere), 0),
        };
        let joined_later = contributing(node, &rule.outputs());
        for step in &node.steps[done..] {
            placed = match step {
                Step::Ear(ear) => {
                    let keys = self.nodes[&ear.id].project(&placed.variables());
                    // Its rows would be scattered, and the ear's would have to follow them.
                    let would_scatter =
                        !is_map && (placed.at, keys.at) == (Placement::Everywhere, Placement::Apart);
                    if would_scatter && joined_later.iter().any(|child| child.id == ear.id) {
                        continue;
                    }
                    self.keep_partnered(placed, keys, true, is_map)?
                }
                Step::Condition(index) => self.apply(&rule.conditions[*index], placed, is_map)?,
            };
        }
        self.nodes.insert(node.id, placed);
        Ok(())
    }

    fn take(&mut self, node: &Node) -> Placed {
        self.nodes.remove(&node.id).expect("a node is computed before it is used, and used up once")
    }

    fn join_children(
        &mut self,
        node: &Node,
        pair: &[Node; 2],
        spatial: Option<usize>,
    ) -> Result<(Placed, usize)> {
        let [left, right] = pair.each_ref().map(|child| self.nodes[&child.id].project(&child.shared));
        let rule = self.body.rule;
        let ([left, right], tile) = match spatial {
            Some(index) if ![left.at, right.at].contains(&Placement::Everywhere) => {
                let (sides, tile) = self.by_tile(node, [left, right], &rule.conditions[index])?;
                (sides, Some(tile))
            }
            _ => (self.meet(left, right, "a join")?, None),
        };
        self.fetch_poses(&join_tests(node, rule), &[&left, &right])?;
        let (joined, done) = self.body.join_sides(node, [&left.bindings, &right.bindings], spatial, tile)?;
        let placed = Placed::new(joined, left.joined_at(&right));
        // Which other columns a spatial join keeps depends on the rows.
        Ok((
            if spatial.is_some() { placed.into_projection(&self.body.read_after_join(node)) } else { placed },
            done,
        ))
    }

    pub fn join(&mut self, left: Placed, right: Placed) -> Result<Placed> {
        let [left, right] = self.meet(left, right, "a join")?;
        let joined = join(&left.bindings, &right.bindings, &self.body.evaluator.context.guard)?;
        Ok(Placed::new(joined, left.joined_at(&right)))
    }

    fn assemble(&mut self, node: &Node, wanted: &Variables) -> Result<Placed> {
        let contributing = contributing(node, wanted);
        let needed =
            |rest: &[&Node]| rest.iter().fold(wanted.clone(), |needed, child| &needed | &child.shared);
        let mut placed = self.take(node).into_projection(&needed(&contributing));
        for (index, child) in contributing.iter().enumerate() {
            if child.children().next().is_some() && self.nodes[&child.id].at != Placement::Everywhere {
                let (rows, keys) = (self.take(child), placed.project(&child.shared));
                let reduced = self.keep_partnered(rows, keys, true, false)?;
                self.nodes.insert(child.id, reduced);
            }
            let addition = self.assemble(child, &(wanted | &child.shared))?;
            placed = self.join(placed, addition)?.into_projection(&needed(&contributing[index + 1..]));
        }
        Ok(placed)
    }
}
