//! Graph patterns as unions of rule bodies.

use itertools::Itertools;
use spargebra::algebra::{Expression, GraphPattern};
use spargebra::term::{GroundTerm, NamedNodePattern, Variable};

use super::branch::{Binding, Branch, is_hidden, unbound};
use super::lowering::{Lowering, atom};
use super::unsupported;
use crate::diagnostic::{Diagnostic, Result};

impl Lowering<'_> {
    /// `outer` has the solution that `EXISTS` tests, whose variables the pattern sees. Elsewhere it is empty.
    pub fn pattern(&mut self, pattern: &GraphPattern, outer: &Branch) -> Result<Vec<Branch>> {
        self.nested(|own| own.lower(pattern, outer))
    }

    fn lower(&mut self, pattern: &GraphPattern, outer: &Branch) -> Result<Vec<Branch>> {
        let own = match pattern {
            GraphPattern::Bgp { patterns } => {
                let join = |all, triple| self.triple_pattern(triple).and_then(|own| self.join(all, own));
                patterns.iter().try_fold(vec![Branch::default()], join)?
            }
            GraphPattern::Path { subject, path, object } => self.path_pattern(subject, path, object)?,
            GraphPattern::Values { variables, bindings } => vec![self.values(variables, bindings)?],
            GraphPattern::Project { inner, variables } => self.subquery(inner, variables)?,
            GraphPattern::Distinct { inner } | GraphPattern::Reduced { inner } => {
                self.as_a_set(inner, &Branch::default())?
            }
            GraphPattern::Group { inner, variables, aggregates } => {
                vec![self.group(inner, variables, aggregates)?]
            }
            GraphPattern::Slice { .. } => return Err(unsupported("LIMIT or OFFSET in a subquery")),
            GraphPattern::Service { .. } => return Err(unsupported("SERVICE")),
            GraphPattern::OrderBy { inner, .. } => return self.pattern(inner, outer),
            GraphPattern::Graph { name, inner } => return self.in_windows(name, inner, outer),
            GraphPattern::Join { left, right } => {
                let (left, right) = (self.pattern(left, outer)?, self.pattern(right, outer)?);
                return self.join(left, right);
            }
            GraphPattern::Union { left, right } => return self.union(left, right, outer),
            GraphPattern::LeftJoin { left, right, expression } => {
                return self.optional(left, right, expression.as_ref(), outer);
            }
            GraphPattern::Minus { left, right } => return self.minus(left, right, outer),
            GraphPattern::Filter { expr, inner } => {
                let branches = self.pattern(inner, outer)?;
                return self.filter(branches, expr);
            }
            GraphPattern::Extend { inner, variable, expression } => {
                let branches = self.pattern(inner, outer)?;
                return branches
                    .into_iter()
                    .map(|branch| self.bind(branch, variable.as_str(), expression))
                    .collect();
            }
        };
        self.join(vec![outer.clone()], own)
    }

    /// For a pattern of which it only matters which solutions it has, and not how often.
    pub fn as_a_set(&mut self, pattern: &GraphPattern, outer: &Branch) -> Result<Vec<Branch>> {
        let before = (std::mem::take(&mut self.is_counting), self.may_repeat);
        let branches = self.pattern(pattern, outer);
        (self.is_counting, self.may_repeat) = before;
        branches
    }

    /// Gives the alternatives a hidden variable that tells them apart, where their solutions are counted.
    pub fn alternatives(&mut self, sides: Vec<Vec<Branch>>) -> Vec<Branch> {
        let tag = self.is_counting.then(|| self.hidden());
        self.may_repeat |= sides.len() > 1;
        let tagged = |(number, mut branch): (usize, Branch)| {
            branch.bindings.extend(tag.clone().map(|tag| (tag, Binding::certain(number.to_string(), None))));
            branch
        };
        sides
            .into_iter()
            .enumerate()
            .flat_map(|(number, side)| side.into_iter().map(move |branch| (number, branch)))
            .map(tagged)
            .collect()
    }

    fn union(&mut self, left: &GraphPattern, right: &GraphPattern, outer: &Branch) -> Result<Vec<Branch>> {
        let sides = vec![self.pattern(left, outer)?, self.pattern(right, outer)?];
        Ok(self.alternatives(sides))
    }

    fn values(&mut self, variables: &[Variable], rows: &[Vec<Option<GroundTerm>>]) -> Result<Branch> {
        let mut sides = Vec::new();
        for row in rows {
            let mut branch = Branch::default();
            for (variable, value) in variables.iter().zip(row) {
                let binding = match value {
                    Some(GroundTerm::NamedNode(node)) => self.resource(node.as_str()),
                    Some(GroundTerm::Literal(literal)) => self.constant(literal)?,
                    Some(GroundTerm::Triple(_)) => return Err(unsupported("a triple as a term")),
                    None => continue,
                };
                branch.bindings.insert(variable.as_str().into(), binding);
            }
            sides.push(vec![branch]);
        }
        let (before, branches) = (self.may_repeat, self.alternatives(sides));
        self.may_repeat = before || !rows.iter().all_unique();
        Ok(self.named(&branches))
    }

    fn subquery(&mut self, inner: &GraphPattern, projected: &[Variable]) -> Result<Vec<Branch>> {
        let mut branches = self.pattern(inner, &Branch::default())?;
        let is_dropped = |name: &String| projected.iter().all(|own| own.as_str() != name);
        let dropped = branches
            .iter()
            .flat_map(|branch| branch.bindings.keys())
            .filter(|name| is_dropped(name))
            .unique()
            .cloned()
            .collect_vec();
        for name in dropped {
            let hidden = self.is_counting.then(|| self.hidden());
            self.may_repeat = true;
            for branch in &mut branches {
                let binding = branch.bindings.remove(&name);
                branch.bindings.extend(hidden.clone().zip(binding));
            }
        }
        Ok(vec![self.named(&branches)])
    }

    fn in_windows(
        &mut self,
        name: &NamedNodePattern,
        inner: &GraphPattern,
        outer: &Branch,
    ) -> Result<Vec<Branch>> {
        let (around, mut all) = (self.window, Vec::new());
        let is_meant = |iri: &str| !matches!(name, NamedNodePattern::NamedNode(own) if own.as_str() != iri);
        let meant = self.query.windows.iter().filter(|(iri, _)| is_meant(iri)).collect_vec();
        if meant.is_empty() {
            return Err(Diagnostic::new(format!("no FROM NAMED WINDOW declares the window {name}")));
        }
        for (iri, window) in meant {
            let mut which = Branch::default();
            if let NamedNodePattern::Variable(variable) = name {
                which.bindings.insert(variable.as_str().into(), self.resource(iri));
            }
            self.window = Some(window);
            let branches = self.pattern(inner, outer)?;
            all.extend(self.join(branches, vec![which])?);
        }
        self.window = around;
        Ok(all)
    }

    /// The solutions of the left side as one atom, and those that are compatible with one of the right side.
    fn sides(
        &mut self,
        left: &GraphPattern,
        right: Vec<Branch>,
        outer: &Branch,
    ) -> Result<(Branch, Vec<Branch>)> {
        let left = self.pattern(left, outer)?;
        let left = self.named(&left);
        let joined = self.join(vec![left.clone()], right)?;
        Ok((left, joined))
    }

    fn optional(
        &mut self,
        left: &GraphPattern,
        right: &GraphPattern,
        test: Option<&Expression>,
        outer: &Branch,
    ) -> Result<Vec<Branch>> {
        let right = self.pattern(right, outer)?;
        let (left, joined) = self.sides(left, right, outer)?;
        let mut matched = test.into_iter().try_fold(joined, |branches, test| self.filter(branches, test))?;
        if matched.is_empty() {
            return Ok(vec![left]);
        }
        // The right side may bind what the left leaves unbound, so a match also keeps what the left side had.
        let mut columns = Vec::new();
        for (variable, binding) in &left.bindings {
            let column = if binding.may_be_unbound { self.hidden() } else { variable.clone() };
            matched
                .iter_mut()
                .for_each(|branch| _ = branch.bindings.entry(column.clone()).or_insert(binding.clone()));
            columns.push((column, variable));
        }
        let mut matched = self.named(&matched);
        let of_left = |name: &String| {
            columns.iter().find(|(column, _)| column == name).map_or("_".into(), |(_, own)| left.term_of(own))
        };
        let head = matched.literals[0].split('(').next().unwrap_or_default();
        let unmatched = left
            .clone()
            .with(format!("not {}", atom(head, &matched.bindings.keys().map(of_left).collect_vec())));
        matched.bindings.retain(|name, _| self.is_counting || !is_hidden(name));
        Ok(vec![self.named(&[matched, unmatched])])
    }

    fn minus(&mut self, left: &GraphPattern, right: &GraphPattern, outer: &Branch) -> Result<Vec<Branch>> {
        let right = self.as_a_set(right, &Branch::default())?;
        let right = self.named(&right);
        let (left, mut joined) = self.sides(left, vec![right.clone()], outer)?;
        let shared =
            left.bindings.iter().filter_map(|(name, a)| Some([a, right.bindings.get(name)?])).collect_vec();
        // Solutions that share no bound variable do not rule each other out.
        if shared.iter().all(|pair| pair.iter().any(|binding| binding.may_be_unbound)) {
            let is_bound = |binding: &Binding| format!("holds({} != {})", binding.term, unbound());
            let in_both = shared.iter().map(|[a, b]| format!("both({}, {})", is_bound(a), is_bound(b)));
            let Some(any) = in_both.tree_reduce(|a, b| format!("either({a}, {b})")) else {
                return Ok(vec![left]);
            };
            joined = joined.into_iter().map(|branch| branch.with(format!("{any} = true"))).collect();
        }
        let excluded = self.matching(&left, &joined);
        Ok(vec![left.with(format!("not {excluded}"))])
    }

    /// An atom that holds for the solutions of `left` that one of `joined` extends.
    pub fn matching(&mut self, left: &Branch, joined: &[Branch]) -> String {
        let head = self.helper();
        let nothing = [left.clone().with("1 = 0".into())];
        for branch in if joined.is_empty() { &nothing } else { joined } {
            self.define(&head, &left.terms(), &branch.literals);
        }
        atom(&head, &left.terms())
    }
}
