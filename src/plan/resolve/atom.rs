//! The literals of a body: classes, properties, rules, built-ins and comparisons.

use itertools::Itertools;

use super::{RuleResolver, check_arity};
use crate::diagnostic::{Diagnostic, Place, Result, closest, counted};
use crate::model::{Duration, Name, Value, number_text};
use crate::ontology::{Concept, LABEL, OWL_THING, Role, Usage};
use crate::plan::builtin::{BuiltinAtom, MANOEUVRES};
use crate::plan::window::Options;
use crate::plan::{
    Atom, Condition, ConditionKind, Expr, Function, Members, Model, Range, Source, Summary, Term, Test,
    Window,
};
use crate::syntax::{self, Comparison, ExprKind, Literal, Spelling, Symbol};

/// Words that an ontology of one's own need not have for the bundled rules, which then find no facts under them.
const OPTIONAL_WORDS: [&str; 9] = [
    "TurnOnRed",
    "contraflowFor",
    "Gate",
    "Zone",
    "Van",
    "Motorcycle",
    "Taxi",
    "EmergencyVehicle",
    "detectorState",
];

impl RuleResolver<'_, '_> {
    pub(super) fn literal(&mut self, literal: &Literal) -> Result<()> {
        let place = self.scope.place(literal.span);
        let (name, arguments) = match &literal.content.kind {
            ExprKind::Call(name, arguments) => (name, arguments),
            ExprKind::Compare(comparison, operands) => {
                let operands = vec![self.expression(&operands[0])?, self.expression(&operands[1])?];
                return self.test(literal, Test::Compare(*comparison), operands);
            }
            _ => return Err(place.error("this is neither an atom nor a comparison")),
        };
        if let Symbol::Bare(word) = name {
            let builtin = BuiltinAtom::named(word);
            let has_facts = builtin.is_some() && self.is_property_with_facts(word);
            let (vocabulary, names) = (&self.program.ontology.vocabulary, &*self.program.names);
            let meanings =
                [Usage::Property, Usage::Class].map(|usage| vocabulary.meanings(word, usage, names));
            let is_known = meanings.iter().any(|found| !found.is_empty());
            if let Some(head) = self.program.written.meant_by(self.rule, word, is_known || builtin.is_some())
            {
                let (source, arity) = self.program.relation(head);
                return self.atom(literal, source, arity, arguments);
            }
            if let Some((builtin, form)) = builtin.filter(|(builtin, _)| !builtin.yields(is_known, has_facts))
            {
                check_arity(word, form, arguments.len(), &place)?;
                if has_facts {
                    let warning =
                        place.error(format!("`{word}` is the built-in here, not the property of that name"));
                    self.program
                        .warnings
                        .push(warning.hint(format!("write \"{word}\"(a, b) for the property")));
                }
                return self.builtin(literal, builtin, arguments);
            }
        }
        let source = self
            .stored(name, arguments.len())
            .map_err(|cause| cause.at(&self.scope.place(literal.content.span)))?;
        let arity = if matches!(source, Source::Role(..)) { 2 } else { 1 };
        self.atom(literal, source, arity, arguments)
    }

    fn is_property_with_facts(&self, word: &str) -> bool {
        let vocabulary = &self.program.ontology.vocabulary;
        vocabulary
            .meanings(word, Usage::Property, self.program.names)
            .iter()
            .any(|&name| vocabulary.notes_on(name).has_facts)
    }

    /// The class or property that a name means.
    fn stored(&mut self, symbol: &Symbol, arity: usize) -> Result<Source> {
        let ontology = self.program.ontology;
        let vocabulary = &ontology.vocabulary;
        let spelling = self.scope.prefixes.expand(symbol)?;
        let usages =
            if arity == 1 { [Usage::Class, Usage::Property] } else { [Usage::Property, Usage::Class] };
        for usage in usages {
            let name = match &spelling {
                Spelling::Iri(iri) if iri == OWL_THING => {
                    return Ok(Source::concepts(vec![Concept::Thing], ontology));
                }
                Spelling::Iri(iri) => self.program.names.iri(iri),
                Spelling::Word(word) => vocabulary.resolve(word, usage, self.program.names)?,
            };
            let is_optional = self.rule.bundled_in.is_some()
                && usage == usages[0]
                && OPTIONAL_WORDS.contains(&self.program.names.local(name));
            match usage {
                _ if !vocabulary.is(name, usage) && !is_optional => {}
                Usage::Class => return Ok(Source::concepts(vec![Concept::Class(name)], ontology)),
                _ => {
                    return Ok(Source::Role(
                        Role::forward(name),
                        Members::of_role(Role::forward(name), ontology),
                    ));
                }
            }
        }
        let word = symbol.to_string();
        // Any other `label` comes first, and an RDF file need not have one.
        if word == "label"
            && self.program.names.find(LABEL, true).is_some_and(|name| vocabulary.is(name, Usage::Property))
        {
            return self.stored(&Symbol::Iri(LABEL.into()), arity);
        }
        let names = &*self.program.names;
        let known = vocabulary.predicates().map(|predicate| names.local(predicate.name));
        let likely = closest(
            crate::model::local_name(word.trim_end_matches('>')),
            known
                .chain(self.program.written.names())
                .chain(BuiltinAtom::names().map(|name| -> &str { name })),
        );
        let hint = match likely {
            _ if Function::NAMED.iter().any(|entry| entry.0 == word) => {
                format!("`{word}` is a function: write `d = {word}(…)`, or compare it")
            }
            Some(likely) => format!("did you mean `{likely}`?"),
            None => "`wayside check` lists what the data holds".into(),
        };
        Err(Diagnostic::new(format!(
            "`{word}` is no class, property or rule in the ontology, the data or the query"
        ))
        .hint(hint)
        .transient())
    }

    fn atom(
        &mut self,
        literal: &Literal,
        source: Source,
        arity: usize,
        written: &[syntax::Expr],
    ) -> Result<()> {
        let place = self.scope.place(literal.span);
        let window = self.window_of(literal, &source)?;
        let (written, time) = match (written.split_last(), &literal.time) {
            // The papers write the time as one more argument.
            (Some((time, rest)), None)
                if window.is_some() && matches!(source, Source::Role(..)) && rest.len() == arity =>
            {
                (rest, Some(time))
            }
            (_, time) => (written, time.as_ref()),
        };
        if written.len() != arity {
            let name =
                place.quote().split('(').next().unwrap_or_default().trim_start_matches("not ").to_owned();
            let what = match source {
                Source::Role(..) => "a property",
                Source::Concepts(..) => "a class",
                _ => "a rule",
            };
            return Err(place.error(format!(
                "`{name}` is {what} and takes {}, not {}",
                counted(arity, "argument"),
                written.len()
            )));
        }
        match &window {
            None if matches!(source, Source::Passes(_)) => {
                return Err(place.error("`passes` needs a window").hint("write `passes(v, g)[60s] @ i`"));
            }
            Some(window) if window.summary != Summary::Items && matches!(source, Source::Passes(_)) => {
                return Err(place
                    .error("`passes` takes no aggregate")
                    .hint("aggregate its rows in the head of a rule"));
            }
            _ if let Source::Operator(operator) = source
                && window.as_ref().is_none_or(|window| {
                    window.summary != Summary::Items || window.hold.is_some() || window.range == Range::Open
                }) =>
            {
                let name = operator.name();
                return Err(place
                    .error(format!("`{name}` needs a window with a range, and takes no aggregate or `hold`"))
                    .hint(format!("write `{name}(v, w)[10s]`; count its rows in the head of a rule")));
            }
            Some(Window { summary: Summary::Predict { model: Model::Route, .. }, .. })
                if !matches!(source, Source::Role(..)) =>
            {
                return Err(place.error("`route` goes with `pos`"));
            }
            Some(Window { range: Range::Open, summary, .. })
                if !matches!(summary, Summary::Items | Summary::Spans) =>
            {
                return Err(place
                    .error("an open atom of a timed rule takes only `every`, `hold`, `spans` and `gap`")
                    .hint("give it a range, such as `10s` or `in i`"));
            }
            Some(window) if window.has_result() && arity == 0 => {
                return Err(place.error("this aggregate has no argument to put its result in"));
            }
            _ => {}
        }
        let mut term = |written: &syntax::Expr| match written.kind {
            ExprKind::Wildcard if literal.negated => Ok(Term::Ignored),
            _ => self.term(written),
        };
        let arguments = written.iter().map(&mut term).collect::<Result<_>>()?;
        let time = time.map_or(Ok(Term::Ignored), term)?;
        let mut atom = Atom { source, arguments, window, time, place: place.clone() };
        self.read_numbers_as_names(&mut atom)?;
        self.warn_if_stream_has_no_window(&atom, written);
        if matches!(atom.source, Source::Passes(_)) && atom.arguments[1] == Term::Ignored {
            return Err(place.error("`passes` needs a geometry, not `_`"));
        }
        match literal.negated {
            true => self.conditions.push(Condition::new(ConditionKind::Absent(atom), place)),
            false if atom.inputs().is_empty() => {
                let is_unwindowed = literal.window.is_none() && literal.time.is_none();
                if is_unwindowed && matches!(atom.source, Source::Timed(_)) {
                    self.unwindowed.push(self.atoms.len());
                }
                self.atoms.push(atom);
            }
            false => self.conditions.push(Condition::new(ConditionKind::Lookup(atom), place)),
        }
        Ok(())
    }

    /// The window that a literal has, whether it is written or implied.
    fn window_of(&mut self, literal: &Literal, source: &Source) -> Result<Option<Window>> {
        let (is_in_timed_rule, has_time) = (self.rule.time.is_some(), literal.time.is_some());
        let retained =
            self.program.request.retention.map_or(Range::All, |kept| Range::Between(-kept, Duration::ZERO));
        let mut window = match (&literal.window, source) {
            (Some((options, span)), _) => self.window(options, has_time, &self.scope.place(*span))?,
            (None, Source::OnLane(_)) if !(has_time && is_in_timed_rule) => Window::latest(),
            (None, _) if has_time => Window::over(Range::Open),
            // Items count as recorded facts, and an atom without a window reads all that have started. Some may lie
            // before the first fact, where `[all]` begins.
            (None, Source::Timed(_)) if retained == Range::All => {
                Window::over(Range::Between(-Duration::FOREVER, Duration::ZERO))
            }
            (None, Source::Timed(_)) => Window::over(retained),
            (None, _) => return Ok(None),
        };
        if window.range == Range::Open && !is_in_timed_rule {
            window.range = retained;
        }
        Ok(Some(window))
    }

    fn window(&mut self, written: &[syntax::WindowOption], has_time: bool, place: &Place) -> Result<Window> {
        let mut options = Options::default();
        for option in written {
            match (option.word.as_deref(), &option.amount) {
                (Some("at"), Some(instant)) => options.anchor = Some(self.anchor(instant)?),
                (Some("in"), Some(interval)) => options.within = Some(self.term(interval)?),
                (word, amount) => {
                    let amount = amount.as_ref().map(|amount| self.duration(amount)).transpose()?;
                    options.add(word, amount).map_err(|cause| cause.at(&self.scope.place(option.span)))?;
                }
            }
        }
        options.finish(has_time, place)
    }

    fn anchor(&mut self, written: &syntax::Expr) -> Result<Term> {
        match self.term(written)? {
            Term::Constant(value) if value.instant().is_none() => Err(self
                .scope
                .place(written.span)
                .error("`at` takes an instant")
                .hint("in a query that is seconds since 1970; the flag --at takes clock times too")),
            term => Ok(term),
        }
    }

    /// Data reads `17` as a name wherever only a name can stand, so a query does too.
    fn read_numbers_as_names(&mut self, atom: &mut Atom) -> Result<()> {
        let vocabulary = &self.program.ontology.vocabulary;
        let name_positions = match atom.source {
            Source::Role(role, _) if vocabulary.notes_on(role.property).takes_names => 2,
            Source::Operator(_) => 2,
            Source::Derived(_) | Source::Timed(_) | Source::Constant(_) => 0,
            _ => 1,
        };
        let selecting =
            atom.arguments.len() - usize::from(atom.window.as_ref().is_some_and(Window::has_result));
        for argument in &mut atom.arguments[..name_positions.min(selecting)] {
            if let Term::Constant(Value::Number(number)) = *argument {
                *argument = Term::Constant(Value::Name(vocabulary.resolve(
                    &number_text(number),
                    Usage::Individual,
                    self.program.names,
                )?));
            }
        }
        Ok(())
    }

    fn warn_if_stream_has_no_window(&mut self, atom: &Atom, written: &[syntax::Expr]) {
        let (Source::Role(_, members), None) = (&atom.source, &atom.window) else { return };
        let is_stream = |name: Name| {
            let notes = self.program.ontology.vocabulary.notes_on(name);
            notes.has_instants && !notes.is_of_observations || notes.pulse.is_some()
        };
        if !self.rule.is_generated
            && !matches!(written[1].kind, ExprKind::Wildcard)
            && members.tables.iter().any(|(predicate, _)| is_stream(predicate.name))
        {
            let warning = atom.place.error("this reads every value that the stream has had so far");
            self.program.warnings.push(warning.hint(
                "add a window: `[last, 2s]` for the latest value, or `[0s, hold]` for the one in force",
            ));
        }
    }

    fn builtin(&mut self, literal: &Literal, builtin: BuiltinAtom, written: &[syntax::Expr]) -> Result<()> {
        let mut terms = |written: &[syntax::Expr]| {
            written.iter().map(|argument| self.term(argument).map(Expr::Term)).collect::<Result<Vec<_>>>()
        };
        let (test, operands) = match builtin {
            BuiltinAtom::Relation(topology, allen) => (Test::Relate(topology, allen), terms(written)?),
            BuiltinAtom::Near => (Test::Near, terms(written)?),
            BuiltinAtom::Relate => {
                let operands = terms(&written[..2])?;
                (self.matrix(&written[2])?, operands)
            }
            BuiltinAtom::Match if literal.negated => (Test::Match, self.manoeuvre(literal, written)?),
            BuiltinAtom::Match => (Test::Compare(Comparison::Equal), self.manoeuvre(literal, written)?),
            BuiltinAtom::Direction(direction) => (Test::Direction(direction), terms(written)?),
            BuiltinAtom::Operator(operator) => {
                return self.atom(literal, Source::Operator(operator), 2, written);
            }
            BuiltinAtom::Passes | BuiltinAtom::OnLane => {
                let tracks = Members::of_word("pos", self.program.ontology, self.program.names);
                let source = if matches!(builtin, BuiltinAtom::Passes) {
                    Source::Passes(tracks)
                } else {
                    Source::OnLane(tracks)
                };
                return self.atom(literal, source, 2, written);
            }
        };
        self.test(literal, test, operands)
    }

    /// `match(path, m)` as the two sides of `m = manoeuvre(path)`.
    fn manoeuvre(&mut self, literal: &Literal, written: &[syntax::Expr]) -> Result<Vec<Expr>> {
        let mut kinds = [Name(0); 4];
        for (kind, word) in kinds.iter_mut().zip(MANOEUVRES) {
            *kind = self.individual(&Symbol::Bare(word.into()), &self.scope.prefixes)?;
        }
        let found = Expr::Call(Function::Manoeuvre(kinds), vec![self.expression(&written[0])?]);
        if literal.negated && matches!(written[1].kind, ExprKind::Wildcard) {
            return Ok(vec![Expr::Term(Term::Ignored), found]);
        }
        match self.term(&written[1])? {
            Term::Constant(wanted) if wanted.name().is_none_or(|name| !kinds.contains(&name)) => {
                let hint = format!("the manoeuvres are {}", MANOEUVRES.iter().join(", "));
                Err(self.scope.place(written[1].span).error("this is no manoeuvre").hint(hint))
            }
            wanted => Ok(vec![Expr::Term(wanted), found]),
        }
    }

    fn test(&mut self, literal: &Literal, test: Test, mut operands: Vec<Expr>) -> Result<()> {
        let place = self.scope.place(literal.span);
        if literal.window.is_some() || literal.time.is_some() {
            return Err(place
                .error("a built-in or a comparison takes no window")
                .hint("put it into a rule, and the window on that rule"));
        }
        let kind = match (test, operands[0].term().and_then(Term::variable)) {
            (Test::Compare(Comparison::Equal), Some(variable)) if !literal.negated => {
                ConditionKind::Bind(variable, operands.remove(1))
            }
            _ => ConditionKind::Test { test, operands, negated: literal.negated },
        };
        self.conditions.push(Condition::new(kind, place));
        Ok(())
    }
}
