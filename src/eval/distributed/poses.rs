//! Poses of road users that belong to other processes, which are asked for them.

use itertools::Itertools;

use super::Placed;
use super::body::DistributedBody;
use crate::diagnostic::Result;
use crate::model::{Name, Names, Value};
use crate::peers::Plain;
use crate::plan::{Condition, Term};

impl DistributedBody<'_, '_> {
    /// Those that `conditions` will read in rows of these sides.
    pub fn fetch_poses(&mut self, conditions: &[&Condition], sides: &[&Placed]) -> Result<()> {
        let is_foreign = |term: &&Term| {
            term.variable()
                .is_none_or(|variable| sides.iter().all(|side| side.at != super::Placement::By(variable)))
        };
        let terms =
            conditions.iter().flat_map(|condition| condition.posed()).filter(is_foreign).collect_vec();
        if terms.is_empty() {
            return Ok(());
        }
        let (rule, peers) = (self.body.rule, self.body.evaluator.peers());
        self.body.evaluator.note(|| {
            let variables = terms.iter().filter_map(|term| term.variable()).unique();
            let names = variables.map(|variable| &rule.variables[variable.0].0).join(", ");
            format!("ask their processes: the poses of {{{names}}}")
        });
        let (mut asked, names) =
            (vec![Vec::new(); peers.partition.count], &*self.body.evaluator.context.names);
        for name in terms.iter().flat_map(|term| names_in(term, sides)).unique() {
            if !peers.partition.has(name, names) && !self.body.poses.replicas.contains_key(&name) {
                asked[peers.partition.home_of(name, names)].push(name);
            }
        }
        let requests = peers.all_to_all(asked.clone(), self.body.evaluator.context.names.own())?;
        let scope = self.body.scope();
        let answer = |names: Vec<Name>| {
            Plain(names.into_iter().map(|name| scope.location(&Value::Name(name))).collect_vec())
        };
        let answers = peers.all_to_all(requests.into_iter().map(answer).collect(), &mut Names::default())?;
        self.body
            .poses
            .replicas
            .extend(asked.into_iter().flatten().zip(answers.into_iter().flat_map(|Plain(own)| own)));
        Ok(())
    }
}

fn names_in(term: &Term, sides: &[&Placed]) -> Vec<Name> {
    if let Term::Constant(value) = term {
        return Vec::from_iter(value.name());
    }
    let columns =
        sides.iter().filter_map(|side| Some((&side.bindings.rows, side.bindings.column(term.variable()?)?)));
    columns.flat_map(|(rows, column)| rows.iter().filter_map(move |row| row[column].name())).collect()
}
