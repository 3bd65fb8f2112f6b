//! Joins the rows of a batch with what an atom gives at each row's instant.

use itertools::Itertools;
use smallvec::SmallVec;

use super::batch::{Batch, CHECK_EVERY, now_of};
use super::item_window::ItemWindow;
use super::items::Items;
use super::stored::{StoredWindow, started};
use crate::diagnostic::Result;
use crate::eval::bindings::Bindings;
use crate::eval::groups::Groups;
use crate::eval::rows::pick;
use crate::eval::window::{self, EventGraph, GraphWindow, WindowRead};
use crate::eval::{Guard, Rows, parallel, scan};
use crate::model::{Interval, Name, Time, Value};
use crate::plan::{Atom, Literal, Model, Rule, Source, Summary, Term, Variable, Window};

/// From so many comparisons on, an atom's rows at one instant are hashed.
const HASHED_FROM: usize = 256;

/// How the rows that an atom gives fit the rows that wait for it. A position counts the atom's arguments, and then its time.
pub struct Pattern<'p> {
    /// Those of the waiting rows, and then the ones that the atom binds.
    pub variables: Vec<Variable>,
    constants: Vec<(usize, &'p Value)>,
    /// Positions, and the columns of a waiting row that they must equal.
    bound: (Vec<usize>, Vec<usize>),
    /// Positions, each with the earlier one of the same new variable.
    repeats: Vec<(usize, usize)>,
    /// The position of each new variable.
    new: Vec<usize>,
}

impl<'p> Pattern<'p> {
    pub fn new(atom: &'p Atom, waiting: &[Variable]) -> Self {
        Self::of(atom.arguments.iter().chain([&atom.time]), waiting)
    }

    fn of(terms: impl Iterator<Item = &'p Term>, waiting: &[Variable]) -> Self {
        let (constants, bound, repeats, new) = Default::default();
        let mut pattern = Self { variables: waiting.to_vec(), constants, bound, repeats, new };
        for (position, term) in terms.enumerate() {
            match (term, pattern.variables.iter().position(|known| Some(*known) == term.variable())) {
                (Term::Constant(value), _) => pattern.constants.push((position, value)),
                (_, Some(column)) if column < waiting.len() => pattern.bound.extend([(position, column)]),
                (_, Some(column)) => pattern.repeats.push((position, pattern.new[column - waiting.len()])),
                (Term::Variable(variable), None) => {
                    pattern.variables.push(*variable);
                    pattern.new.push(position);
                }
                (Term::Ignored, None) => {}
            }
        }
        pattern
    }

    #[inline]
    fn fits(&self, row: &[Value], given: &[Value]) -> bool {
        self.constants.iter().all(|(position, value)| given[*position] == **value)
            && self
                .bound
                .0
                .iter()
                .zip(&self.bound.1)
                .all(|(position, column)| given[*position] == row[*column])
            && self.repeats.iter().all(|(position, first)| given[*position] == given[*first])
    }

    /// Adds `row` with the new variables of `given`, if that fits.
    #[inline]
    pub fn extend(&self, row: &[Value], given: &[Value], out: &mut Rows) {
        if self.fits(row, given) {
            out.push_extended(row, given, &self.new);
        }
    }

    /// Adds what `row` becomes with these candidates: once for each that fits, or without `is_positive` once if none does.
    #[inline]
    fn join<'g>(
        &self,
        row: &[Value],
        mut candidates: impl Iterator<Item = &'g [Value]>,
        is_positive: bool,
        out: &mut Rows,
    ) {
        if !self.new.is_empty() {
            candidates.for_each(|given| self.extend(row, given, out));
        } else if candidates.any(|given| self.fits(row, given)) == is_positive {
            out.push_after(row, []);
        }
    }

    /// A hash join. `is_in_time` says whether a row of `given` counts for a waiting row.
    fn join_all(
        self,
        waiting: &Rows,
        given: &Rows,
        is_positive: bool,
        guard: &Guard,
        is_in_time: impl Fn(&[Value], &[Value]) -> bool,
    ) -> Result<Bindings> {
        let (groups, mut rows) =
            (Groups::new(given, &self.bound.0), Rows::with_capacity(self.variables.len(), waiting.len()));
        for (index, row) in waiting.iter().enumerate() {
            (index % CHECK_EVERY == 0 || rows.len() > guard.max_rows)
                .then(|| guard.check(rows.len()))
                .transpose()?;
            let candidates = groups.find(row, &self.bound.1).into_iter().flat_map(|group| groups.rows(group));
            self.join(row, candidates.filter(|given| is_in_time(row, given)), is_positive, &mut rows);
        }
        Ok(Bindings { variables: self.variables, rows })
    }
}

/// A term's value in a row of these variables, if it has one.
pub fn value_in<'v>(
    term: &'v Term,
    variables: &[Variable],
) -> impl Fn(&'v [Value]) -> Option<&'v Value> + use<'v> {
    let column = variables.iter().position(|known| Some(*known) == term.variable());
    move |row| if let Term::Constant(value) = term { Some(value) } else { column.map(|column| &row[column]) }
}

impl Batch<'_, '_> {
    /// The rows joined with an atom; without `is_positive`, those for which it gives nothing.
    pub fn lookup(
        &mut self,
        rule: &Rule,
        literal: Literal,
        waiting: Bindings,
        is_positive: bool,
    ) -> Result<Bindings> {
        let (step, Some(atom)) = (self.step, rule.atom_of(literal)) else {
            unreachable!("only atoms are looked up")
        };
        let (guard, variables, always) =
            (&step.context.guard, &waiting.variables[..], |_: &[Value], _: &[Value]| true);
        let pattern = || Pattern::of(atom.arguments.iter(), variables);
        match (&atom.source, &atom.window) {
            _ if atom.is_open() => {
                let items = self.scan(rule, atom, &mut &[][..])?;
                let terms = items.variables.iter().copied().map(Term::Variable).collect_vec();
                Pattern::of(terms.iter(), variables).join_all(
                    &waiting.rows,
                    &items.rows,
                    is_positive,
                    guard,
                    always,
                )
            }
            (_, Some(window)) => self.lookup_window(atom, window, &waiting, is_positive),
            (Source::Derived(id), None) if let Some(rows) = step.timeless.get(id) => {
                pattern().join_all(&waiting.rows, rows, is_positive, guard, always)
            }
            (Source::Derived(id), None) => {
                let (answers, now) = (self.answers_for(*id, atom, &waiting)?, Term::Variable(rule.now()));
                let pattern = Pattern::of([&now].into_iter().chain(&atom.arguments), variables);
                pattern.join_all(&waiting.rows, &answers, is_positive, guard, always)
            }
            (source, None) => {
                let subject = value_in(&atom.arguments[0], variables);
                let subjects = waiting.rows.iter().map(|row| subject(row).map(Value::name)).dedup();
                let wanted = subjects
                    .collect::<Option<Vec<_>>>()
                    .map(|all| all.into_iter().flatten().sorted_unstable().dedup().collect_vec());
                let last = waiting.rows.iter().map(now_of).max().unwrap_or(Time::MIN).min(step.known);
                let facts = started(source, step.context, last, wanted.as_deref())?;
                let has_started =
                    |row: &[Value], fact: &[Value]| fact.last().and_then(Value::instant) <= Some(now_of(row));
                pattern().join_all(&waiting.rows, &facts, is_positive, guard, has_started)
            }
        }
    }

    fn lookup_window(
        &mut self,
        atom: &Atom,
        window: &Window,
        waiting: &Bindings,
        is_positive: bool,
    ) -> Result<Bindings> {
        let (step, variables) = (self.step, &waiting.variables[..]);
        let is_bound = |term: &&Term| {
            matches!(term, Term::Constant(_)) || term.variable().is_some_and(|own| variables.contains(&own))
        };
        let pulses = if let Source::Derived(id) = atom.source {
            Some(self.pulses_for(id, atom, window, waiting)?)
        } else {
            None
        };
        let nothing = Items::new(atom.arguments.len());
        if let Some(id) = atom.source.relation() {
            let items = pulses.as_ref().or(step.streams.get(&id).map(|items| &**items)).unwrap_or(&nothing);
            let source = ItemWindow { items, are_pulses: pulses.is_some(), context: step.context };
            let columns = atom.arguments[..source.selecting(atom, window)]
                .iter()
                .positions(|term| is_bound(&term))
                .collect_vec();
            let agreeing = columns.iter().enumerate().take_while(|(place, column)| place == *column).count();
            let (index, keys) =
                (items.index(&columns), columns.iter().map(|&column| &atom.arguments[column]).collect_vec());
            let values = keys.iter().map(|term| value_in(term, variables)).collect_vec();
            return self.each_read(atom, window, waiting, &keys, is_positive, |read, row, out| {
                let key: SmallVec<[&Value; 4]> = values.iter().filter_map(|value| value(row)).collect();
                let group = index.find(items, key.iter().copied());
                group.map_or(Ok(()), |group| source.add_rows(read, &index, group, agreeing, out))
            });
        }
        let (subject, place) = (
            atom.subject().filter(is_bound),
            atom.arguments.get(1).filter(|_| matches!(atom.source, Source::Passes(_))),
        );
        let keys = subject.into_iter().chain(place).collect_vec();
        let [subject, place] = [subject, place].map(|term| term.map(|term| value_in(term, variables)));
        if let (Source::OnLane(_), Some(subject), None) = (&atom.source, &subject, &window.anchor) {
            let lanes = step.lanes();
            for (name, rows) in &waiting.rows.iter().chunk_by(|row| subject(row).and_then(Value::name)) {
                let span = rows.map(|row| window.span(now_of(row), step.first())).reduce(Interval::hull);
                name.zip(span).into_iter().for_each(|(name, span)| lanes.match_if_free(name, span));
                step.context.guard.check(0)?;
            }
        }
        let mut stored = StoredWindow::new(atom, window, step.context);
        self.each_read(atom, window, waiting, &keys, is_positive, |read, row, out| {
            let wanted: Option<[Name; 1]> =
                match subject.as_ref().and_then(|subject| subject(row)).map(Value::name) {
                    Some(None) => return Ok(()),
                    subject => subject.flatten().map(|name| [name]),
                };
            if !wanted
                .zip(stored.as_mut())
                .is_some_and(|([subject], stored)| stored.add_rows(read, subject, out))
            {
                let places =
                    place.as_ref().and_then(|place| place(row)).map_or(&[][..], std::slice::from_ref);
                *out = self.read_facts(
                    &WindowRead { wanted: wanted.as_ref().map(|own| &own[..]), ..*read },
                    places,
                )?;
            }
            Ok(())
        })
    }

    /// Reads a window once for each stretch of rows that agree in their instant and in `keys`, and joins those with it.
    fn each_read<'r>(
        &self,
        atom: &'r Atom,
        window: &'r Window,
        waiting: &'r Bindings,
        keys: &[&Term],
        is_positive: bool,
        mut read_into: impl FnMut(&WindowRead, &'r [Value], &mut Rows) -> Result<()>,
    ) -> Result<Bindings> {
        let (step, rows, pattern) = (self.step, &waiting.rows, Pattern::new(atom, &waiting.variables));
        let (guard, first, anchor) = (
            &step.context.guard,
            step.first(),
            window.anchor.as_ref().map(|term| value_in(term, &waiting.variables)),
        );
        let key_terms = keys.iter().copied().chain(&window.anchor);
        let columns = [0]
            .into_iter()
            .chain(key_terms.filter_map(|term| waiting.column(term.variable()?)))
            .collect_vec();
        // A read for one subject is cheap, and those rows mostly come in order. One for all subjects is shared.
        let order = keys.iter().all(|key| key.variable().is_none()).then(|| {
            let groups = Groups::new(rows, &columns);
            (0..groups.len()).flat_map(|group| groups.indices(group)).collect_vec()
        });
        let row_at = |index: usize| rows.row(order.as_ref().map_or(index, |order| order[index]));
        let width = atom.arguments.len() + usize::from(atom.time != Term::Ignored);
        let (mut given, mut out) =
            (Rows::new(width), Rows::with_capacity(pattern.variables.len(), rows.len()));
        let (mut start, mut work) = (0, 0);
        while start < rows.len() {
            let row = row_at(start);
            let differs = |&next: &usize| !pick(row_at(next), &columns).eq(pick(row, &columns));
            let end = (start + 1..rows.len()).find(differs).unwrap_or(rows.len());
            let stretch = std::mem::replace(&mut start, end)..end;
            given.clear();
            let now = now_of(row);
            if let Some((origin, span)) =
                window.placed(anchor.as_ref().and_then(|anchor| anchor(row)), now, first)
            {
                window.sampling().map_or(Ok(()), |period| Guard::check_pulses(span, period))?;
                read_into(
                    &WindowRead { atom, window, origin, span, moment: step.moment(now), wanted: None },
                    row,
                    &mut given,
                )?;
            }
            if stretch.len() > 1 && stretch.len() * given.len() >= HASHED_FROM {
                let groups = Groups::new(&given, &pattern.bound.0);
                for row in stretch.map(row_at) {
                    let candidates =
                        groups.find(row, &pattern.bound.1).into_iter().flat_map(|group| groups.rows(group));
                    pattern.join(row, candidates, is_positive, &mut out);
                    (out.len() > guard.max_rows).then(|| guard.check(out.len())).transpose()?;
                }
            } else {
                stretch.for_each(|index| pattern.join(row_at(index), given.iter(), is_positive, &mut out));
            }
            work += 8 + given.len();
            if work > CHECK_EVERY {
                (work, ()) = (0, guard.check(out.len())?);
            }
        }
        Ok(Bindings { variables: pattern.variables, rows: out })
    }

    /// The rows of all subjects in one window over `span`. `are_pulses` says that a stream holds a rule's answers.
    pub fn read_all(
        &mut self,
        atom: &Atom,
        window: &Window,
        span: Interval,
        places: &[Value],
        are_pulses: bool,
    ) -> Result<Rows> {
        let step = self.step;
        let read =
            WindowRead { atom, window, origin: span.end, span, moment: step.moment(span.end), wanted: None };
        let of_items =
            |items, are_pulses| ItemWindow { items, are_pulses, context: step.context }.all_rows(&read);
        match atom.source {
            Source::Derived(id) => of_items(&self.pulses_in(id, window, span)?, true),
            Source::Timed(id) => {
                step.streams.get(&id).map_or(Ok(Rows::new(read.width())), |items| of_items(items, are_pulses))
            }
            _ => self.read_facts(&read, places),
        }
    }

    /// A window on anything but a rule. `places` are the geometries of `passes`.
    fn read_facts(&self, read: &WindowRead, places: &[Value]) -> Result<Rows> {
        let (step, context) = (self.step, self.step.context);
        match &read.atom.source {
            Source::Passes(tracks) => {
                let mut scope = self.scope(&[]);
                self.enter(&mut scope, read.moment.past());
                window::passes(read, tracks, places, &scope)
            }
            Source::OnLane(tracks) => {
                let (lanes, span) = (step.lanes(), window::lanes_read(read));
                let subjects = scan::subjects_in(
                    tracks,
                    context.snapshot,
                    span.widened(Default::default(), crate::spatial::MAX_GAP),
                    read.wanted,
                );
                if subjects.len() > 1 {
                    parallel::map(subjects.len(), 8, |index| lanes.match_if_free(subjects[index], span));
                }
                context.guard.produce(read.width(), subjects.len(), 8, |index, out| {
                    let subject = subjects[index];
                    let mut emit = |own: &[_]| window::emit_lanes(read, subject, own, context, out);
                    match window::reads_only_stays(read) {
                        true => emit(&window::items_of_stays(read, lanes.stays(subject, span).into_iter())),
                        false => lanes.lanes(subject, span, emit),
                    }
                })
            }
            Source::Role(_, members)
                if let Summary::Predict { model: Model::Route, ahead, .. } = read.window.summary =>
            {
                let (lanes, graph) = (step.lanes(), step.map.lanes(context));
                window::routes_from(read, members, ahead, context, graph, |_| {
                    |subject, time, position| {
                        let lane =
                            graph.index_of(
                                lanes.lanes(subject, Interval::instant(time), |own| Some(own.last()?.1))?,
                            )?;
                        let centre = &graph.lanes[lane].centre;
                        Some((lane, centre.locate(position).along.clamp(0.0, centre.length())))
                    }
                })
            }
            Source::Operator(operator) => {
                let graph =
                    EventGraph::new(GraphWindow::of(read), &[*operator], &step.plan.sources, context)?;
                Ok(graph.rows(*operator, read))
            }
            Source::Concepts(_, members) | Source::Role(_, members) => window::stored(read, members, context),
            Source::Derived(_) | Source::Timed(_) | Source::Constant(_) => {
                unreachable!("these have no facts")
            }
        }
    }
}
