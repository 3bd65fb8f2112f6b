//! Expressions, `FILTER` and `BIND`. An error is an expression without a value, as in the rules.

use itertools::Itertools;
use spargebra::algebra::{Expression, Function, GraphPattern};

use super::branch::{Binding, Branch, unbound};
use super::lowering::{Lowering, atom};
use super::{geo, unsupported};
use crate::diagnostic::Result;
use crate::ontology::XSD;
use crate::plan::TermKind;
use crate::syntax::in_quotes;

const NO_VALUE: &str = "(1 / 0)";

fn negated(truth: &str) -> String {
    format!("if({truth}, false, true)")
}

impl Lowering<'_> {
    /// What the planner can use, such as a comparison or a spatial relation, stays a plain condition.
    pub fn filter(&mut self, branches: Vec<Branch>, test: &Expression) -> Result<Vec<Branch>> {
        if let Expression::And(first, second) = test {
            return self.nested(|own| own.filter(branches, first).and_then(|kept| own.filter(kept, second)));
        }
        let keep = |mut branch: Branch| {
            let literal = match test {
                Expression::Exists(pattern) => self.exists(pattern, &mut branch)?,
                Expression::Not(inner) if let Expression::Exists(pattern) = &**inner => {
                    format!("not {}", self.exists(pattern, &mut branch)?)
                }
                _ => match self.condition(test, &mut branch)? {
                    Some(condition) => condition,
                    None => format!("truth({}) = true", self.value(test, &mut branch)?),
                },
            };
            Ok(branch.with(literal))
        };
        branches.into_iter().map(keep).collect()
    }

    pub fn bind(&mut self, mut branch: Branch, variable: &str, expression: &Expression) -> Result<Branch> {
        let binding = match expression {
            Expression::Variable(other) => branch.bindings.get(other.as_str()).cloned(),
            Expression::NamedNode(node) => Some(self.resource(node.as_str())),
            Expression::Literal(literal) => Some(self.constant(literal)?),
            _ => {
                let (value, term) = (self.value(expression, &mut branch)?, self.fresh());
                branch.literals.push(format!("{term} = coalesce({value}, {})", unbound()));
                Some(Binding { term, may_be_unbound: true, kind: None })
            }
        };
        branch.bindings.extend(binding.map(|binding| (variable.into(), binding)));
        Ok(branch)
    }

    /// An atom that holds where the pattern has a solution. The branch becomes one atom, which both rules read.
    fn exists(&mut self, pattern: &GraphPattern, branch: &mut Branch) -> Result<String> {
        let own = self.named(std::slice::from_ref(branch));
        let found = self.as_a_set(pattern, &own)?;
        *branch = own;
        Ok(self.matching(branch, &found))
    }

    /// A comparison or a spatial relation, if the expression is one.
    fn condition(&mut self, expression: &Expression, branch: &mut Branch) -> Result<Option<String>> {
        let (sign, a, b) = match expression {
            Expression::Equal(a, b) | Expression::SameTerm(a, b) => ("=", a, b),
            Expression::Not(inner) if let Expression::Equal(a, b) = &**inner => ("!=", a, b),
            Expression::Less(a, b) => ("<", a, b),
            Expression::LessOrEqual(a, b) => ("<=", a, b),
            Expression::Greater(a, b) => (">", a, b),
            Expression::GreaterOrEqual(a, b) => (">=", a, b),
            Expression::FunctionCall(Function::Custom(iri), arguments)
                if let (Some(name), [a, b]) = (iri.as_str().strip_prefix(geo::FUNCTIONS), &arguments[..])
                    && geo::relation(name, "", "").is_some() =>
            {
                return Ok(geo::relation(name, &self.value(a, branch)?, &self.value(b, branch)?));
            }
            _ => return Ok(None),
        };
        for (subject, other) in [(a, b), (b, a)] {
            if let (
                Expression::FunctionCall(Function::Str | Function::LCase | Function::UCase, _),
                "=" | "!=",
            ) = (&**subject, sign)
            {
                let test =
                    self.text_test(subject, &format!("^{}$", regex::escape(text_of(other)?)), branch)?;
                return Ok(Some(format!("{test} {sign} true")));
            }
        }
        Ok(Some(format!("{} {sign} {}", self.value(a, branch)?, self.value(b, branch)?)))
    }

    pub fn value(&mut self, expression: &Expression, branch: &mut Branch) -> Result<String> {
        self.nested(|own| match own.condition(expression, branch)? {
            Some(condition) => Ok(format!("holds({condition})")),
            None => own.other_value(expression, branch),
        })
    }

    fn values_of<'e>(
        &mut self,
        all: impl IntoIterator<Item = &'e Expression>,
        branch: &mut Branch,
    ) -> Result<Vec<String>> {
        all.into_iter().map(|expression| self.value(expression, branch)).collect()
    }

    fn other_value(&mut self, expression: &Expression, branch: &mut Branch) -> Result<String> {
        let mut infix = |sign: &str, a: &Expression, b: &Expression| {
            Ok(format!("({})", self.values_of([a, b], branch)?.join(sign)))
        };
        match expression {
            Expression::Add(a, b) => infix(" + ", a, b),
            Expression::Subtract(a, b) => infix(" - ", a, b),
            Expression::Multiply(a, b) => infix(" * ", a, b),
            Expression::Divide(a, b) => infix(" / ", a, b),
            Expression::UnaryPlus(inner) => Ok(format!("(0 + {})", self.value(inner, branch)?)),
            Expression::UnaryMinus(inner) => Ok(format!("(0 - {})", self.value(inner, branch)?)),
            Expression::NamedNode(node) => Ok(self.iri(node.as_str())),
            Expression::Literal(literal) => self.literal(literal),
            Expression::Variable(variable) => Ok(match branch.bindings.get(variable.as_str()) {
                None => NO_VALUE.into(),
                Some(Binding { term, may_be_unbound: true, .. }) => {
                    format!("if(holds({term} != {}), {term}, {NO_VALUE})", unbound())
                }
                Some(Binding { term, .. }) => term.clone(),
            }),
            Expression::Bound(variable) => {
                Ok(format!("holds({} != {})", branch.term_of(variable.as_str()), unbound()))
            }
            Expression::Or(a, b) => Ok(atom("either", &self.values_of([&**a, b], branch)?)),
            Expression::And(a, b) => Ok(atom("both", &self.values_of([&**a, b], branch)?)),
            Expression::Not(inner) => Ok(negated(&self.value(inner, branch)?)),
            Expression::If(test, a, b) => Ok(atom("if", &self.values_of([&**test, a, b], branch)?)),
            Expression::Coalesce(all) => Ok(self
                .values_of(all, branch)?
                .into_iter()
                .tree_reduce(|a, b| format!("coalesce({a}, {b})"))
                .unwrap_or(NO_VALUE.into())),
            Expression::In(subject, all) => {
                let tests = all
                    .iter()
                    .map(|other| Expression::Equal(subject.clone(), other.clone().into()))
                    .collect_vec();
                Ok(self
                    .values_of(&tests, branch)?
                    .into_iter()
                    .tree_reduce(|a, b| format!("either({a}, {b})"))
                    .unwrap_or("false".into()))
            }
            Expression::Exists(pattern) => self.exists_value(pattern, branch),
            Expression::FunctionCall(function, arguments) => self.call(function, arguments, branch),
            _ => unreachable!("`condition` takes the comparisons"),
        }
    }

    /// A variable that says whether the pattern has a solution. The terms that the branch has so far stay valid.
    fn exists_value(&mut self, pattern: &GraphPattern, branch: &mut Branch) -> Result<String> {
        let mut own = branch.clone();
        let (found, head, flag) = (self.exists(pattern, &mut own)?, self.helper(), self.fresh());
        for (truth, literal) in [(true, found.clone()), (false, format!("not {found}"))] {
            self.define(
                &head,
                &[own.terms(), vec![truth.to_string()]].concat(),
                &own.clone().with(literal).literals,
            );
        }
        branch.literals.push(atom(&head, &[branch.terms(), vec![flag.clone()]].concat()));
        Ok(flag)
    }

    fn call(&mut self, function: &Function, arguments: &[Expression], branch: &mut Branch) -> Result<String> {
        let escaped = |part| text_of(part).map(regex::escape);
        let (subject, pattern) = match (function, arguments) {
            (Function::Contains, [subject, part]) => (subject, escaped(part)?),
            (Function::StrStarts, [subject, part]) => (subject, format!("^{}", escaped(part)?)),
            (Function::StrEnds, [subject, part]) => (subject, format!("{}$", escaped(part)?)),
            (Function::Regex, [subject, pattern]) => (subject, text_of(pattern)?.into()),
            (Function::Regex, [subject, pattern, flags]) => match text_of(flags)? {
                flags if flags.contains('q') => {
                    (subject, format!("(?{}u){}", flags.replace(['q', 'x'], ""), escaped(pattern)?))
                }
                flags => (subject, format!("(?{flags}u){}", text_of(pattern)?)),
            },
            _ => return self.plain_call(function, arguments, branch),
        };
        self.text_test(subject, &pattern, branch)
    }

    fn plain_call(
        &mut self,
        function: &Function,
        arguments: &[Expression],
        branch: &mut Branch,
    ) -> Result<String> {
        let refusal = || unsupported(&format!("the function {function}"));
        if matches!(function, Function::Str | Function::LCase | Function::UCase) {
            return Err(refusal()
                .hint("it can only stand in a test against a constant text, such as REGEX, CONTAINS or ="));
        }
        let values = self.values_of(arguments, branch)?;
        let kind = arguments.first().and_then(|subject| kind_of(subject, branch));
        let is_blank = |value: &str| {
            format!("coalesce(matches({value}, \"^_:\"), if(holds({value} = {value}), false, false))")
        };
        let is_resource = |value: &str| match kind {
            Some(kind) => format!("if(holds({value} = {value}), {}, false)", kind == TermKind::Resource),
            None => format!("either(isIri({value}), {})", is_blank(value)),
        };
        Ok(match (function, &values[..]) {
            (Function::Abs, _) => atom("abs", &values),
            (Function::Ceil, _) => atom("ceil", &values),
            (Function::Floor, _) => atom("floor", &values),
            (Function::Round, [number]) => format!("floor({number} + 0.5)"),
            (Function::Now, _) => "now()".into(),
            (Function::StrLen, _) => atom("textLength", &values),
            (Function::IsNumeric, _) => atom("isNumber", &values),
            (Function::IsBlank, [value]) => is_blank(value),
            (Function::IsLiteral, [value]) => negated(&is_resource(value)),
            (Function::IsIri, [value]) => {
                format!("both({}, {})", is_resource(value), negated(&is_blank(value)))
            }
            (Function::Custom(iri), _) if let Some(name) = iri.as_str().strip_prefix(geo::FUNCTIONS) => {
                geo::function(name, arguments, &values)?
            }
            (Function::Custom(iri), [value]) => match iri.as_str().strip_prefix(XSD) {
                Some("double" | "float" | "decimal") => format!("number({value})"),
                Some("integer") => {
                    format!("if(holds(number({value}) < 0), ceil(number({value})), floor(number({value})))")
                }
                Some("boolean") => format!("truth(number({value}))"),
                _ => return Err(refusal()),
            },
            _ => return Err(refusal()),
        })
    }

    /// Whether a text matches a regular expression. No new text is made, so a change of case goes into the expression.
    fn text_test(&mut self, subject: &Expression, pattern: &str, branch: &mut Branch) -> Result<String> {
        match subject {
            Expression::FunctionCall(change @ (Function::LCase | Function::UCase), inner) => {
                let other_case =
                    if *change == Function::LCase { char::is_uppercase } else { char::is_lowercase };
                if pattern.contains(other_case) {
                    return Err(unsupported(&format!(
                        "{change} against a text with letters of the other case"
                    )));
                }
                self.nested(|own| own.text_test(&inner[0], &format!("(?i){pattern}"), branch))
            }
            Expression::FunctionCall(Function::Str, inner)
                if kind_of(&inner[0], branch) != Some(TermKind::Literal) =>
            {
                Ok(format!("matchesWhole({}, {})", self.value(&inner[0], branch)?, in_quotes(pattern)))
            }
            Expression::FunctionCall(Function::Str, inner) => {
                let (value, pattern) = (self.value(&inner[0], branch)?, in_quotes(pattern));
                Ok(format!("coalesce(matches({value}, {pattern}), matchesWhole({value}, {pattern}))"))
            }
            _ if kind_of(subject, branch) == Some(TermKind::Resource) => Ok(NO_VALUE.into()),
            _ => Ok(format!("matches({}, {})", self.value(subject, branch)?, in_quotes(pattern))),
        }
    }
}

fn kind_of(expression: &Expression, branch: &Branch) -> Option<TermKind> {
    match expression {
        Expression::Variable(variable) => branch.bindings.get(variable.as_str())?.kind,
        Expression::NamedNode(_) => Some(TermKind::Resource),
        Expression::Literal(_) => Some(TermKind::Literal),
        _ => None,
    }
}

fn text_of(expression: &Expression) -> Result<&str> {
    match expression {
        Expression::Literal(literal) => Ok(literal.value()),
        _ => Err(unsupported("testing a text against anything but a constant")),
    }
}
