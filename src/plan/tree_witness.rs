//! Tree witnesses: the parts of a query that individuals implied by the ontology can satisfy.
//!
//! The implied individuals form trees below the known ones. A depth for each variable fixes how a
//! part folds into such a tree, so the search tries depths, and keeps for every tree node the whole
//! set of generators that fit. It never branches on the ontology.

use std::collections::BTreeMap;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::{Atom, Source, Term, Variable, Variables};
use crate::model::HashSet;
use crate::ontology::{Concept, Generator, TBox};

/// Foldings tried for one rule. Only symmetric roles with endless existentials come near it.
pub const MAX_FOLDINGS: usize = 200_000;

type Generators = HashSet<Generator>;

pub struct Witness {
    /// The variables that stand for implied individuals.
    pub interior: Variables,
    /// The other terms of their atoms, which must all be one known individual.
    pub roots: Vec<Term>,
    /// That individual needs one of these. Without roots, any individual does.
    pub generators: Vec<Generator>,
}

/// An atom, with the generators whose successors can satisfy it.
enum Demand<'a> {
    Label(&'a Term, Generators),
    Edge { ends: [&'a Term; 2], descending: [Generators; 2], loops: Option<Generators> },
}

#[derive(Clone, Default)]
struct Folding<'a> {
    depths: BTreeMap<Variable, i32>,
    roots: Vec<&'a Term>,
    root_depth: Option<i32>,
}

struct Search<'a> {
    tbox: &'a TBox,
    demands: Vec<Demand<'a>>,
    candidates: Variables,
    found: BTreeMap<Variables, (Vec<Term>, Generators)>,
    foldings: usize,
}

/// `None` if there are too many ways to try.
pub fn find(atoms: &[Atom], hidden: &Variables, tbox: &TBox) -> Option<Vec<Witness>> {
    let demands = atoms
        .iter()
        .filter(|atom| !atom.variables().is_disjoint(hidden))
        .filter_map(|atom| demand(atom, tbox))
        .collect();
    let mut search =
        Search { tbox, demands, candidates: hidden.clone(), found: BTreeMap::new(), foldings: 0 };
    for &start in hidden {
        search.extend(&Folding { depths: [(start, 0)].into(), ..Folding::default() })?;
        // Every witness that holds it has been found.
        search.candidates.remove(&start);
    }
    let witnesses = search.found.into_iter().map(|(interior, (roots, mut generators))| {
        if roots.is_empty() {
            tbox.add_ancestors(&mut generators);
        }
        Witness { interior, roots, generators: generators.into_iter().sorted().collect() }
    });
    Some(witnesses.collect())
}

fn demand<'a>(atom: &'a Atom, tbox: &TBox) -> Option<Demand<'a>> {
    match (&atom.source, &atom.arguments[..]) {
        (Source::Concepts(concepts, _), [term]) => {
            Some(Demand::Label(term, tbox.generators_into(concepts.iter().copied())))
        }
        (Source::Role(role, _), [from, to]) => Some(Demand::Edge {
            ends: [from, to],
            descending: [tbox.generators_along(*role), tbox.generators_along(role.inverse())],
            loops: tbox.is_reflexive(*role).then(|| tbox.generators_into([Concept::Thing])),
        }),
        _ => None,
    }
}

impl Folding<'_> {
    fn interior(&self, term: &Term) -> Option<(Variable, i32)> {
        self.depths.get_key_value(&term.variable()?).map(|(variable, depth)| (*variable, *depth))
    }
}

impl<'a> Search<'a> {
    fn extend(&mut self, folding: &Folding<'a>) -> Option<()> {
        self.foldings += 1;
        if self.foldings > MAX_FOLDINGS {
            return None;
        }
        let Some(generators) = self.top_generators(folding) else { return Some(()) };
        let Some((open, depth)) = self.open_end(folding) else {
            let entry = self.found.entry(folding.depths.keys().copied().collect());
            entry
                .or_insert_with(|| (folding.roots.iter().copied().cloned().collect(), Generators::default()))
                .1
                .extend(generators);
            return Some(());
        };
        if folding.depths.values().all(|&other| other >= depth)
            && folding.root_depth.is_none_or(|root| root == depth - 1)
        {
            let roots = folding.roots.iter().copied().chain([open]).collect();
            self.extend(&Folding { roots, root_depth: Some(depth - 1), ..folding.clone() })?;
        }
        if let Some(variable) = open.variable().filter(|variable| self.candidates.contains(variable)) {
            for next in
                (depth - 1..=depth + 1).filter(|&next| folding.root_depth.is_none_or(|root| root < next))
            {
                let mut deeper = folding.clone();
                deeper.depths.insert(variable, next);
                self.extend(&deeper)?;
            }
        }
        Some(())
    }

    /// A term without a place yet, and the depth of an interior neighbour.
    fn open_end(&self, folding: &Folding) -> Option<(&'a Term, i32)> {
        self.demands.iter().find_map(|demand| {
            let Demand::Edge { ends: [a, b], .. } = demand else { return None };
            [(*a, *b), (*b, *a)].into_iter().find_map(|(placed, other)| {
                let (_, depth) = folding.interior(placed)?;
                (folding.interior(other).is_none() && !folding.roots.contains(&other))
                    .then_some((other, depth))
            })
        })
    }

    /// The generators that can make the top node, with all that hangs below it. `None` if none can.
    fn top_generators(&self, folding: &Folding) -> Option<Generators> {
        let mut nodes = UnionFind::new(folding.depths.last_key_value()?.0.0 + 1);
        let (mut wanted, mut links) = (Vec::new(), Vec::new());
        for demand in &self.demands {
            match demand {
                Demand::Label(term, generators) => {
                    wanted.extend(folding.interior(term).map(|(variable, _)| (variable, generators)))
                }
                Demand::Edge { ends, descending, loops } => match ends.map(|end| folding.interior(end)) {
                    [Some((a, a_depth)), Some((b, b_depth))] if a_depth == b_depth => {
                        wanted.push((a, loops.as_ref()?));
                        nodes.union(a.0, b.0);
                    }
                    placed => {
                        for (upper, lower) in [(0, 1), (1, 0)] {
                            let Some((child, depth)) = placed[lower] else { continue };
                            let root_depth =
                                || folding.root_depth.filter(|_| folding.roots.contains(&ends[upper]));
                            match placed[upper]
                                .map(|(_, depth)| depth)
                                .or_else(root_depth)
                                .map(|above| depth - above)
                            {
                                Some(1) => {
                                    wanted.push((child, &descending[upper]));
                                    links.extend(placed[upper].map(|(parent, _)| (depth, child, parent)));
                                }
                                Some(2..) => return None,
                                _ => {}
                            }
                        }
                    }
                },
            }
        }
        // A node has one parent, so from the leaves up, parents of one child are one node.
        links.sort_by_key(|&(depth, ..)| -depth);
        for [first, second] in links.iter().array_combinations() {
            if nodes.equiv(first.1.0, second.1.0) {
                nodes.union(first.2.0, second.2.0);
            }
        }
        let mut fitting: BTreeMap<usize, Generators> = BTreeMap::new();
        let narrow =
            |fitting: &mut BTreeMap<usize, Generators>, variable: Variable, generators: &Generators| {
                let left = fitting.entry(nodes.find(variable.0)).or_insert_with(|| generators.clone());
                left.retain(|generator| generators.contains(generator));
                (!left.is_empty()).then_some(())
            };
        wanted
            .into_iter()
            .try_for_each(|(variable, generators)| narrow(&mut fitting, variable, generators))?;
        for (_, child, parent) in links {
            let parents = self.tbox.parents_of(&fitting[&nodes.find(child.0)]);
            narrow(&mut fitting, parent, &parents)?;
        }
        let (top, _) = folding.depths.iter().min_by_key(|(_, depth)| **depth)?;
        // Only a lone variable whose neighbours have no place yet is unconstrained.
        Some(fitting.remove(&nodes.find(top.0)).unwrap_or_default())
    }
}
