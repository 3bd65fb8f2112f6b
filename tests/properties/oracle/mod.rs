//! A naive evaluator, written from the language's contract alone and sharing no code with the engine.

mod aggregate;
mod body;
mod chase;
mod clashes;
mod condition;
mod expression;
mod figure;
mod head;
mod items;
mod lanes;
mod pose;
mod predict;
mod regions;
mod space;
mod timed;
mod window;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;

use self::body::Binding;
pub use self::chase::Model;
use self::regions::Samples;
use self::timed::TimedItems;
use crate::model::{Fact, Literal, Name, Query, ROLES, Row, Rule, Scene, Shape, Time, When};

type Relation = BTreeSet<Row>;
/// By the indices of the facts that they rest on, and by reach.
type Models = BTreeMap<(Vec<usize>, usize), Rc<Model>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    now: Time,
    /// Nothing later has been recorded or issued; `None` is hindsight.
    known_until: Option<Time>,
    /// How far knowledge runs ahead of `now`, and of each pulse.
    delay: Time,
    /// Whether a timed rule is being answered, so that open atoms read the whole recording.
    is_timed: bool,
}

struct Oracle<'a> {
    scene: &'a Scene,
    rules: &'a [Rule],
    /// What each fact entails on its own.
    consequences: &'a [Model],
    /// The indices of the facts that a repair leaves out.
    left_out: BTreeSet<usize>,
    models: &'a RefCell<Models>,
    samples: &'a RefCell<BTreeMap<Shape, Rc<Samples>>>,
    relations: RefCell<BTreeMap<(Name, Moment), Relation>>,
    timed_items: TimedItems,
}

/// The answer to each query.
pub fn answers(scene: &Scene, queries: &[Query]) -> Vec<Relation> {
    let consequences = scene.facts.iter().map(|fact| Model::of(&scene.axioms, &[fact], 0)).collect_vec();
    let is_repaired = queries.iter().any(|query| query.repair);
    let clashes = if is_repaired { clashes::known_since(scene, &consequences) } else { Vec::new() };
    let (models, samples) = (RefCell::default(), RefCell::default());
    let answer = |query: &Query| {
        let now = query.at.or(scene.extent().map(|(_, last)| last)).unwrap_or_default();
        let moment = Moment {
            now,
            known_until: query.as_known.then_some(now + query.delay),
            delay: query.delay,
            is_timed: false,
        };
        // The repair comes first, so a clash known by `now` is also missing from earlier pulses.
        let is_left_out =
            |since: &Option<Time>| query.repair && since.is_some_and(|since| moment.knows(since));
        let oracle = Oracle {
            scene,
            rules: &query.rules,
            consequences: &consequences,
            left_out: clashes.iter().positions(is_left_out).collect(),
            models: &models,
            samples: &samples,
            relations: RefCell::default(),
            timed_items: TimedItems::default(),
        };
        let goal = query.rules.last().expect("a query has a rule").name;
        if oracle.is_timed(goal) { oracle.listing(goal, moment) } else { oracle.relation(goal, moment) }
    };
    queries.iter().map(answer).collect()
}

impl Moment {
    fn knows(self, time: Time) -> bool {
        self.known_until.is_none_or(|until| time <= until)
    }

    fn has_seen(self, time: Time) -> bool {
        time <= self.now && self.knows(time)
    }

    /// The moment at which a rule is answered for a pulse of a window.
    fn moved_to(self, now: Time) -> Self {
        Self { now, known_until: self.known_until.map(|until| until.min(now + self.delay)), ..self }
    }
}

impl Oracle<'_> {
    /// Whether it is the head of a rule without a time.
    fn is_rule(&self, predicate: Name) -> bool {
        self.rules.iter().any(|rule| rule.name == predicate && rule.time.is_none())
    }

    /// The facts that no repair leaves out, with their indices.
    fn kept_facts(&self) -> impl Iterator<Item = (usize, &Fact)> {
        self.scene.facts.iter().enumerate().filter(|(index, _)| !self.left_out.contains(index))
    }

    /// What atoms without a window see.
    fn model(&self, moment: Moment) -> Rc<Model> {
        let has_started = |(_, fact): &(usize, &Fact)| {
            fact.when == When::Static || fact.when.start().is_some_and(|start| moment.has_seen(start))
        };
        let (indices, facts): (Vec<_>, Vec<_>) = self.kept_facts().filter(has_started).unzip();
        let is_role =
            |literal: &&Literal| matches!(literal, Literal::Atom(name, _, None) if ROLES.contains(name));
        // A negated atom reaches one role from a known value.
        let reach =
            self.rules.iter().map(|rule| rule.body.iter().filter(is_role).count()).fold(1, usize::max);
        let chase = || Rc::new(Model::of(&self.scene.axioms, &facts, reach));
        self.models.borrow_mut().entry((indices, reach)).or_insert_with(chase).clone()
    }

    /// The least fixed point of this head and of those that recur with it.
    fn relation(&self, name: Name, moment: Moment) -> Relation {
        let moment = Moment { is_timed: false, ..moment };
        if let Some(rows) = self.relations.borrow().get(&(name, moment)) {
            return rows.clone();
        }
        let recurs_with =
            |rule: &&Rule| self.used_by(name).contains(rule.name) && self.used_by(rule.name).contains(name);
        let cycle = self.rules.iter().filter(recurs_with).collect_vec();
        // Recursive atoms find the rows so far here.
        self.relations.borrow_mut().extend(cycle.iter().map(|rule| ((rule.name, moment), Relation::new())));
        let mut has_grown = true;
        while has_grown {
            has_grown = false;
            for rule in &cycle {
                for row in head::rows(&rule.head, &self.bindings(rule, Binding::default(), moment)) {
                    has_grown |=
                        self.relations.borrow_mut().entry((rule.name, moment)).or_default().insert(row);
                }
            }
        }
        self.relation(name, moment)
    }

    /// This head, and every predicate that it depends on.
    fn used_by(&self, name: Name) -> BTreeSet<Name> {
        let mut used = BTreeSet::from([name]);
        for _ in self.rules {
            let rules = self.rules.iter().filter(|rule| used.contains(rule.name)).collect_vec();
            used.extend(rules.iter().flat_map(|rule| &rule.body).filter_map(Literal::predicate));
        }
        used
    }
}
