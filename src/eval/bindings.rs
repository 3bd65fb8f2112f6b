//! Distinct rows whose columns are variables.

use std::borrow::Cow;

use itertools::Itertools;

use super::Rows;
use super::groups::Groups;
use super::rows::pick;
use crate::model::Value;
use crate::plan::{Term, Variable, Variables};

#[derive(Clone, Default)]
pub struct Bindings {
    pub variables: Vec<Variable>,
    pub rows: Rows,
}

impl Bindings {
    pub fn empty(variables: impl IntoIterator<Item = Variable>) -> Self {
        let variables = variables.into_iter().collect_vec();
        Self { rows: Rows::new(variables.len()), variables }
    }

    /// One row without variables, which a join leaves unchanged.
    pub fn unit() -> Self {
        let mut unit = Self::default();
        unit.rows.push([]);
        unit
    }

    /// The distinct `rows` that fit `terms`, one term a column. Terms beyond the rows' width are ignored.
    pub fn matching(terms: &[&Term], rows: Cow<Rows>) -> Self {
        let terms = &terms[..rows.width()];
        let first_use =
            |column: usize| terms.iter().position(|term| *term == terms[column]).unwrap_or(column);
        let (columns, variables): (Vec<usize>, Vec<Variable>) = (0..terms.len())
            .filter(|&column| first_use(column) == column)
            .filter_map(|column| Some((column, terms[column].variable()?)))
            .unzip();
        if columns.len() == terms.len() {
            return Self { variables, rows: rows.into_owned() };
        }
        let repeats = (0..terms.len()).map(first_use).collect_vec();
        let fits = |row: &&[Value]| {
            terms.iter().zip(*row).zip(&repeats).all(|((term, value), &first)| match term {
                Term::Constant(constant) => constant == value,
                Term::Variable(_) => row[first] == *value,
                Term::Ignored => true,
            })
        };
        let mut selected = Rows::new(columns.len());
        rows.iter().filter(fits).for_each(|row| selected.push(pick(row, &columns).cloned()));
        Self { variables, rows: if terms.contains(&&Term::Ignored) { selected.distinct() } else { selected } }
    }

    pub fn column(&self, variable: Variable) -> Option<usize> {
        self.variables.iter().position(|&own| own == variable)
    }

    /// The columns here, and those in `other`, of the variables that both have.
    pub fn common_columns(&self, other: &Self) -> (Vec<usize>, Vec<usize>) {
        self.variables
            .iter()
            .enumerate()
            .filter_map(|(own, &variable)| Some((own, other.column(variable)?)))
            .unzip()
    }

    /// The columns of `kept`, if rows differ in those alone; else all columns.
    pub fn telling_columns(&self, kept: &Variables) -> Vec<usize> {
        let columns = self.variables.iter().positions(|variable| kept.contains(variable)).collect_vec();
        let all = 0..self.variables.len();
        if columns.len() < all.len() && Groups::new(&self.rows, &columns).len() == self.rows.len() {
            columns
        } else {
            all.collect()
        }
    }

    pub fn project(&self, kept: &Variables) -> Cow<'_, Self> {
        let columns = self.variables.iter().positions(|variable| kept.contains(variable)).collect_vec();
        if columns.len() == self.variables.len() {
            return Cow::Borrowed(self);
        }
        let variables = columns.iter().map(|&column| self.variables[column]).collect();
        Cow::Owned(Self { variables, rows: self.rows.select(&columns).distinct() })
    }

    /// The columns of these variables in their order, with any repeats. Without rows, it need not have them.
    pub fn ordered(&self, variables: &Variables) -> Rows {
        self.rows.select(
            &variables.iter().map(|variable| self.column(*variable).unwrap_or_default()).collect_vec(),
        )
    }

    pub fn into_projection(self, kept: &Variables) -> Self {
        match self.project(kept) {
            Cow::Owned(projected) => projected,
            Cow::Borrowed(_) => self,
        }
    }

    /// A semijoin: keeps the rows that have a partner in `other`. Without `wanted`, those that have none.
    pub fn keep_partnered(&mut self, other: &Self, wanted: bool) {
        let (own, theirs) = self.common_columns(other);
        let partners = Groups::new(&other.rows, &theirs);
        self.rows.retain(|row| partners.find(row, &own).is_some() == wanted);
    }
}
