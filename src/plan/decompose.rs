//! Generalised hypertree decomposition of a body.
//!
//! Ears are removed as in the GYO test for acyclicity. Where none is left, because of a cycle or of
//! a condition that spans two atoms, the best two subtrees are joined under a wider node.

use itertools::Itertools;

use super::{Atom, ConditionKind, Radius, Rule, Source, Term, Variables};

pub struct Node {
    /// Unique in the plan.
    pub id: usize,
    pub source: NodeSource,
    pub steps: Vec<Step>,
    pub variables: Variables,
    /// The variables that the rest of the tree has too.
    pub shared: Variables,
}

pub enum NodeSource {
    /// One empty row, for a body without atoms.
    Unit,
    Atom(usize),
    /// Two children joined on their shared variables, or through an R-tree by this condition.
    Join(Box<[Node; 2]>, Option<usize>),
}

pub enum Step {
    Condition(usize),
    /// A child, which reduces the node by a semijoin.
    Ear(Node),
}

/// How cheap a join is likely to be, cheapest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum JoinKind {
    ByKey,
    Spatial(usize),
    ByValue,
    FilteredProduct,
    Product,
}

struct Subtree {
    node: Node,
    /// Variables that likely fix the others, as a subject does its value.
    key: Option<Variables>,
    /// The subjects whose geometries it has, if the head has them too.
    owners: Variables,
}

struct Decomposer<'a> {
    rule: &'a Rule,
    subtrees: Vec<Subtree>,
    pending: Vec<usize>,
    next_id: &'a mut usize,
}

pub fn decompose(rule: &Rule, next_id: &mut usize) -> Node {
    let mut state =
        Decomposer { rule, subtrees: Vec::new(), pending: (0..rule.conditions.len()).collect(), next_id };
    for (index, atom) in rule.atoms.iter().enumerate() {
        state.plant(NodeSource::Atom(index), atom.variables(), key_of(atom));
    }
    if state.subtrees.is_empty() {
        state.plant(NodeSource::Unit, Variables::new(), None);
    }
    // Cheap work first: tests, then semijoins, then reading more data, then joins.
    while state.attach(|kind| matches!(kind, ConditionKind::Test { .. } | ConditionKind::Bind(..)), false)
        || state.remove_ear()
        || state.attach(|_| true, true)
        || state.join(&JoinKind::ByValue)
        || state.attach(|_| true, false)
        || state.join(&JoinKind::Product)
    {}
    state.subtrees.remove(0).node
}

fn key_of(atom: &Atom) -> Option<Variables> {
    let keys = match (&atom.source, &atom.window) {
        (_, Some(window)) if window.has_result() => atom.arguments.len() - 1,
        (Source::Constant(_), _) => 0,
        _ => atom.arguments.len().min(1),
    };
    let key = &atom.arguments[..keys];
    (!key.contains(&Term::Ignored)).then(|| key.iter().filter_map(Term::variable).collect())
}

impl Decomposer<'_> {
    fn plant(&mut self, source: NodeSource, variables: Variables, key: Option<Variables>) {
        let node = Node { id: *self.next_id, source, steps: Vec::new(), variables, shared: Variables::new() };
        *self.next_id += 1;
        let owners =
            key.as_ref().map_or_else(Variables::new, |key| &(key & &self.rule.outputs()) & &node.variables);
        self.subtrees.push(Subtree { node, key, owners });
    }

    /// For each subtree, its variables that another or a pending condition has too.
    fn shared(&self) -> Vec<Variables> {
        let conditions = self.pending.iter().flat_map(|&index| self.rule.conditions[index].variables());
        let uses = self
            .subtrees
            .iter()
            .flat_map(|subtree| subtree.node.variables.iter().copied())
            .chain(conditions)
            .counts();
        self.subtrees
            .iter()
            .map(|subtree| {
                subtree.node.variables.iter().copied().filter(|variable| uses[variable] > 1).collect()
            })
            .collect()
    }

    /// Puts a condition on a node that has its inputs. With `await_subject`, an `[at t]` atom also
    /// waits for its subject, since without it every subject is read at every instant.
    fn attach(&mut self, eligible: impl Fn(&ConditionKind) -> bool, await_subject: bool) -> bool {
        let found = self.pending.iter().enumerate().find_map(|(position, &index)| {
            let condition = &self.rule.conditions[index];
            let mut inputs = eligible(&condition.kind).then(|| condition.inputs())?;
            let anchored = condition.atom().filter(|atom| await_subject && atom.anchor().is_some());
            inputs.extend(anchored.and_then(|atom| atom.arguments.first()?.variable()));
            let homes = self.subtrees.iter().positions(|subtree| inputs.is_subset(&subtree.node.variables));
            let home = homes.max_by_key(|&home| {
                condition.variables().intersection(&self.subtrees[home].node.variables).count()
            })?;
            Some((position, home))
        });
        let Some((position, home)) = found else { return false };
        let (index, node) = (self.pending.remove(position), &mut self.subtrees[home].node);
        node.variables.extend(self.rule.conditions[index].variables());
        node.steps.push(Step::Condition(index));
        true
    }

    fn remove_ear(&mut self) -> bool {
        let shared = self.shared();
        let pairs = (0..shared.len()).cartesian_product(0..shared.len());
        let fitting = pairs.filter(|&(ear, parent)| {
            ear != parent && shared[ear].is_subset(&self.subtrees[parent].node.variables)
        });
        // An unconnected part waits, so that it ends up at the root; small ears go to large parents.
        let size = |index: usize| self.subtrees[index].node.variables.len();
        let Some((ear, parent)) = fitting
            .min_by_key(|&(ear, parent)| (shared[ear].is_empty(), size(ear), usize::MAX - size(parent)))
        else {
            return false;
        };
        let node = Node { shared: shared[ear].clone(), ..self.subtrees.remove(ear).node };
        self.subtrees[parent - usize::from(parent > ear)].node.steps.push(Step::Ear(node));
        true
    }

    /// Joins the best pair of subtrees, if it is no worse than `worst`.
    fn join(&mut self, worst: &JoinKind) -> bool {
        let shared = self.shared();
        let rated = (0..shared.len())
            .array_combinations()
            .map(|[a, b]| (self.join_kind(a, b), (&shared[a] | &shared[b]).len(), a, b));
        let Some((kind, _, a, b)) = rated.min().filter(|best| best.0 <= *worst) else { return false };
        let (second, first) = (self.subtrees.remove(b), self.subtrees.remove(a));
        let key = match kind {
            JoinKind::ByKey if is_keyed_by(&second, &first) => first.key,
            JoinKind::ByKey => second.key,
            _ => None,
        };
        let spatial = if let JoinKind::Spatial(index) = kind { Some(index) } else { None };
        self.pending.retain(|&index| Some(index) != spatial);
        // A spatial join takes its geometries' owners along, which spares finding them again by geometry.
        let [left, right] = [(a, &first.owners), (b, &second.owners)].map(|(side, owners)| {
            if spatial.is_some() { &shared[side] | owners } else { shared[side].clone() }
        });
        let variables = &left | &right;
        let owners = &first.owners | &second.owners;
        let children = [Node { shared: left, ..first.node }, Node { shared: right, ..second.node }];
        self.plant(NodeSource::Join(Box::new(children), spatial), variables, key);
        self.subtrees
            .last_mut()
            .into_iter()
            .for_each(|joined| joined.owners = &owners & &joined.node.variables);
        true
    }

    fn join_kind(&self, a: usize, b: usize) -> JoinKind {
        let (first, second) = (&self.subtrees[a], &self.subtrees[b]);
        let (left, right) = (&first.node.variables, &second.node.variables);
        if is_keyed_by(first, second) || is_keyed_by(second, first) {
            return JoinKind::ByKey;
        }
        if !left.is_disjoint(right) {
            return JoinKind::ByValue;
        }
        let conditions = || self.pending.iter().map(|&index| (index, &self.rule.conditions[index]));
        let spans = |x, y| left.contains(&x) && right.contains(&y);
        let is_known = |radius| !matches!(radius, Radius::Variable(own) if !left.contains(&own) && !right.contains(&own));
        let joins = |(x, y, radius)| (spans(x, y) || spans(y, x)) && is_known(radius);
        match conditions().find(|(_, condition)| condition.proximity().is_some_and(joins)) {
            Some((index, _)) => JoinKind::Spatial(index),
            None if conditions().any(|(_, condition)| condition.inputs().is_subset(&(left | right))) => {
                JoinKind::FilteredProduct
            }
            None => JoinKind::Product,
        }
    }
}

fn is_keyed_by(subtree: &Subtree, other: &Subtree) -> bool {
    subtree.key.as_ref().is_some_and(|key| key.is_subset(&other.node.variables))
}

impl Node {
    /// The joined children first, then the ears.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let joined = if let NodeSource::Join(pair, _) = &self.source { &pair[..] } else { &[] };
        joined.iter().chain(
            self.steps.iter().filter_map(|step| if let Step::Ear(ear) = step { Some(ear) } else { None }),
        )
    }

    /// This node and all below it.
    pub fn descendants(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children().flat_map(Self::descendants)).collect()
    }
}
