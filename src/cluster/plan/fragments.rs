//! Splits a rule into fragments. The atoms about each subject are answered on that subject's process. Their rows are
//! exchanged by one variable or by map tile, or else sent to all, and the rest of the rule is answered where they meet.

use std::cmp::Reverse;

use itertools::Itertools;

use super::keys::{Keys, plain, subject};
use super::{Fragment, JoinSide, Margin, Operation, Route};
use crate::model::HashSet;
use crate::plan::{
    Atom, Condition, ConditionKind, Output, Radius, RelationId, Rule, Source, Term, Variable, Variables,
    decompose,
};

/// Where the rows of an atom are.
#[derive(Clone, Copy, PartialEq)]
enum Location {
    Everywhere,
    /// On the process of this variable's value.
    With(Variable),
    /// On the process of a value that the atom does not bind.
    Scattered,
}

pub struct Splitter<'p> {
    pub keys: Keys<'p>,
    /// The relations that the evaluator answers when something reads them.
    on_demand: HashSet<RelationId>,
    next_relation: usize,
    next_node: usize,
    /// The rule that is being split, and its operations so far.
    origin: (RelationId, usize),
    operations: Vec<Operation>,
}

/// The part of a body that is about one subject, or about none that it names.
type Part = (Option<Variable>, Rule);

fn variables_of(rule: &Rule) -> Variables {
    rule.atoms
        .iter()
        .flat_map(Atom::variables)
        .chain(rule.conditions.iter().flat_map(Condition::variables))
        .collect()
}

fn with_atoms(rule: &Rule, atoms: Vec<Atom>) -> Rule {
    Rule { atoms, conditions: Vec::new(), ..rule.clone() }
}

/// The rule with these variables for its head.
fn projected(rule: Rule, variables: &Variables) -> Rule {
    let head = variables
        .iter()
        .map(|variable| Output { term: Term::Variable(*variable), aggregate: None })
        .collect();
    Rule { head, counted: Variables::new(), ..rule }
}

fn atom_on(id: RelationId, variables: &Variables, rule: &Rule) -> Atom {
    Atom::plain(Source::Derived(id), variables.iter().copied().map(Term::Variable).collect(), &rule.place)
}

fn column_of(variable: Variable, head: &Variables) -> Option<usize> {
    head.iter().position(|own| *own == variable)
}

/// The variable that a rule must be partitioned by, since it reads windows or poses for rows that it has found. It does
/// not depend on the data, as the items that timed heads have settled outlast a new plan.
fn fixed_key(rule: &Rule) -> Option<Variable> {
    let windows = rule.conditions.iter().filter_map(Condition::atom).filter(|atom| atom.window.is_some());
    let posed = rule.conditions.iter().flat_map(Condition::posed).filter_map(Term::variable);
    let asked = windows.filter_map(subject).chain(posed).collect_vec();
    let streams = rule.atoms.iter().filter(|atom| atom.window.is_some() || atom.source.relation().is_some());
    let in_head =
        |all: &[Variable]| rule.head.iter().filter_map(plain).find(|variable| all.contains(variable));
    let first = asked.first().copied()?;
    Some(in_head(&asked).or_else(|| in_head(&streams.filter_map(subject).collect_vec())).unwrap_or(first))
}

impl<'p> Splitter<'p> {
    pub fn new(keys: Keys<'p>) -> Self {
        let plan = keys.plan;
        let read = plan.reachable_from([plan.goal]);
        let windowed =
            read.iter().flat_map(|id| plan.relation(*id).atoms()).filter(|atom| atom.window.is_some());
        let others = read.iter().copied().filter(|id| plan.is_timed(*id) || keys.is_timeless(*id));
        let on_demand = plan.reachable_from(windowed.filter_map(|atom| atom.source.relation()).chain(others));
        let trees = plan.relations.iter().flat_map(|relation| &relation.rules).map(|(_, tree)| tree);
        let next_node = trees.flat_map(|tree| tree.descendants()).map(|node| node.id + 1).max().unwrap_or(0);
        let (next_relation, origin) = (plan.relations.len(), (plan.goal, 0));
        Self { keys, on_demand, next_relation, next_node, origin, operations: Vec::new() }
    }

    /// Whether a relation is answered by fragments. Its rows then end up by their first column.
    pub fn is_exchanged(&self, id: RelationId) -> bool {
        !self.on_demand.contains(&id)
    }

    pub fn new_relation(&mut self) -> RelationId {
        self.next_relation += 1;
        RelationId(self.next_relation - 1)
    }

    fn location(&self, atom: &Atom) -> Location {
        match atom.source.relation() {
            Some(id) if self.is_exchanged(id) => subject(atom).map_or(Location::Scattered, Location::With),
            Some(id) if self.keys.is_timeless(id) => Location::Everywhere,
            None if self.keys.timed_tables(atom).is_empty() => Location::Everywhere,
            // Without a subject, what it reads is replicated.
            _ => subject(atom).map_or(Location::Everywhere, Location::With),
        }
    }

    /// Whether a process that answers for its own values of `key` can read the atom itself.
    fn is_local(&self, atom: &Atom, key: Option<Variable>) -> bool {
        [Some(Location::Everywhere), key.map(Location::With)].contains(&Some(self.location(atom)))
    }

    /// The operations that add the rows of a rule to `output`, each after those that it reads.
    pub fn split(
        &mut self,
        origin: (RelationId, usize),
        rule: Rule,
        output: RelationId,
        may_tile: bool,
    ) -> Vec<Operation> {
        self.origin = origin;
        let (all_parts, fixed) = (self.take_parts(&mut rule.clone(), None), fixed_key(&rule));
        let tiled = tiled_join(&rule, &all_parts).filter(|_| may_tile && fixed.is_none());
        let key = fixed.or_else(|| best_key(&rule, &all_parts)).filter(|_| tiled.is_none());
        let mut rest = rule;
        let parts = self.take_parts(&mut rest, key);
        let outside = (parts.iter().map(|(_, part)| part).chain([&rest]))
            .flat_map(variables_of)
            .chain(rest.outputs())
            .counts();
        let mut heads = Vec::new();
        for (index, (subject, part)) in parts.into_iter().enumerate() {
            let is_tiled = tiled.is_some_and(|(sides, _)| sides.iter().any(|(own, _)| *own == index));
            // With its subject, a row that goes to a tile is unlike that of any other process.
            let is_read =
                |variable: &Variable| outside[variable] > 1 || is_tiled && subject == Some(*variable);
            let head: Variables = variables_of(&part).into_iter().filter(is_read).collect();
            let id = self.add_part(
                (subject, part),
                &head,
                if is_tiled { Route::Stay } else { towards(key, &head) },
            );
            let arrived = if is_tiled { self.new_relation() } else { id };
            rest.atoms.push(atom_on(arrived, &head, &rest));
            heads.push((id, head, arrived));
        }
        if let Some((sides, radius)) = tiled {
            let side = |(index, geometry): (usize, Variable)| {
                let (rows, head, tiled) = &heads[index];
                let margin = match radius {
                    Radius::Fixed(metres) => Margin::Fixed(if index == sides[0].0 { metres } else { 0.0 }),
                    Radius::Variable(own) => column_of(own, head).map_or(Margin::Fixed(0.0), Margin::Column),
                };
                let column = column_of(geometry, head).expect("the join reads its geometries");
                JoinSide { rows: *rows, column, margin, tiled: *tiled }
            };
            let tiles = sides.map(side);
            self.operations.extend([Operation::Sample(tiles), Operation::Scatter(tiles)]);
        }
        (0..rest.conditions.len()).for_each(|index| self.fetch_negated(&mut rest, index, key));
        self.add_head(rest, key, output);
        std::mem::take(&mut self.operations)
    }

    /// Takes the atoms that are not local for `key` out of a rule, each subject's with the filters that need no others.
    fn take_parts(&self, rest: &mut Rule, key: Option<Variable>) -> Vec<Part> {
        let (in_atoms, mut parts) =
            (rest.atoms.iter().flat_map(Atom::variables).collect::<Variables>(), Vec::new());
        while let Some(first) = rest.atoms.iter().position(|atom| !self.is_local(atom, key)) {
            let Location::With(subject) = self.location(&rest.atoms[first]) else {
                let atom = rest.atoms.remove(first);
                parts.push((None, with_atoms(rest, vec![atom])));
                continue;
            };
            let own =
                rest.atoms.extract_if(.., |atom| self.location(atom) == Location::With(subject)).collect();
            let mut part = with_atoms(rest, own);
            let bound = variables_of(&part);
            part.atoms.extend(
                rest.atoms
                    .extract_if(.., |atom| self.is_local(atom, None) && atom.variables().is_subset(&bound)),
            );
            let can_move = |condition: &Condition| match &condition.kind {
                ConditionKind::Lookup(_) => false,
                ConditionKind::Absent(atom) => atom.window.is_none() && self.is_local(atom, Some(subject)),
                ConditionKind::Bind(variable, _) if in_atoms.contains(variable) => false,
                _ => condition.posed().is_empty(),
            };
            while let Some(index) = rest
                .conditions
                .iter()
                .position(|own| can_move(own) && own.inputs().is_subset(&variables_of(&part)))
            {
                part.conditions.push(rest.conditions.remove(index));
            }
            parts.push((Some(subject), part));
        }
        parts
    }

    /// Has the rows of a negated atom without a window brought to the rule, if they are elsewhere.
    fn fetch_negated(&mut self, rule: &mut Rule, index: usize, key: Option<Variable>) {
        let ConditionKind::Absent(atom) = &rule.conditions[index].kind else { return };
        if atom.window.is_none() && !self.is_local(atom, key) {
            let (head, part) = (atom.variables(), (subject(atom), with_atoms(rule, vec![atom.clone()])));
            let id = self.add_part(part, &head, towards(key, &head));
            rule.conditions[index].kind = ConditionKind::Absent(atom_on(id, &head, rule));
        }
    }

    fn add_part(&mut self, (key, part): Part, head: &Variables, route: Route) -> RelationId {
        let output = self.new_relation();
        self.add_fragment(projected(part, head), key, false, output, route);
        output
    }

    /// The bindings of an aggregate's group must meet first, unless `key` is among the variables that it groups by.
    fn add_head(&mut self, mut rule: Rule, mut key: Option<Variable>, output: RelationId) {
        let groups = rule.head.iter().filter_map(plain).collect_vec();
        let must_meet = rule.is_aggregating() && key.is_none_or(|key| !groups.contains(&key));
        if must_meet {
            let (outputs, group) = (rule.outputs(), groups.first().copied());
            let route = group.map_or(Route::First, |_| towards(group, &outputs));
            let bindings = self.add_part((key, rule.clone()), &outputs, route);
            (rule, key) = (with_atoms(&rule, vec![atom_on(bindings, &outputs, &rule)]), group);
        }
        let route = match rule.head.first() {
            None => Route::First,
            Some(first) if key.is_some() && plain(first) == key => Route::Stay,
            Some(_) => Route::By(0),
        };
        self.add_fragment(rule, key, must_meet && key.is_none(), output, route);
    }

    fn add_fragment(
        &mut self,
        rule: Rule,
        key: Option<Variable>,
        is_central: bool,
        output: RelationId,
        route: Route,
    ) {
        for atom in rule.all_atoms() {
            if atom.source.relation().is_none_or(|id| !self.is_exchanged(id)) {
                self.keys.require_atom(atom, key.filter(|key| subject(atom) == Some(*key)));
            }
        }
        self.keys.require_poses(&rule, key);
        let (tree, origin) = (decompose(&rule, &mut self.next_node), self.origin);
        self.operations.push(Operation::Evaluate(Box::new(Fragment {
            origin,
            rule,
            tree,
            key,
            is_central,
            output,
            route,
        })));
    }
}

/// The route of rows with these variables to a fragment that is partitioned by `key`.
fn towards(key: Option<Variable>, head: &Variables) -> Route {
    key.and_then(|key| column_of(key, head)).map_or(Route::All, Route::By)
}

/// The variable that most parts have, so that the fewest are sent to all. Among equals, a subject spares an exchange,
/// and one that comes early in the head another.
fn best_key(rule: &Rule, parts: &[Part]) -> Option<Variable> {
    let (head, all) = (
        rule.head.iter().filter_map(plain).collect_vec(),
        parts.iter().map(|(_, part)| variables_of(part)).collect_vec(),
    );
    let merit = |variable: &Variable| {
        let own =
            parts.iter().find(|(subject, _)| *subject == Some(*variable)).map(|(_, part)| part.atoms.len());
        let place = head.iter().position(|output| output == variable).map(Reverse);
        (
            all.iter().filter(|others| others.contains(variable)).count(),
            own.is_some(),
            place,
            own,
            Reverse(*variable),
        )
    };
    all.iter().flatten().chain(&head).copied().max_by_key(merit)
}

/// Two parts that only a spatial condition connects, each by its index and with its geometry, and the condition's distance.
fn tiled_join(rule: &Rule, parts: &[Part]) -> Option<([(usize, Variable); 2], Radius)> {
    let all = parts
        .iter()
        .map(|(subject, part)| subject.map(|_| variables_of(part)).unwrap_or_default())
        .collect_vec();
    rule.conditions.iter().filter_map(Condition::proximity).find_map(|(a, b, radius)| {
        let [left, right] = [a, b].map(|geometry| all.iter().position(|own| own.contains(&geometry)));
        let (left, right) = (left?, right?);
        let has_distance = !matches!(radius, Radius::Variable(own) if !all[left].contains(&own) && !all[right].contains(&own));
        (has_distance && all[left].is_disjoint(&all[right])).then_some(([(left, a), (right, b)], radius))
    })
}
