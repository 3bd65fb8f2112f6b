//! Statements: prefixes, imports, parameters and rules.

use std::sync::Arc;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{char, space1};
use nom::combinator::{opt, peek, recognize};
use nom::multi::separated_list1;
use nom::sequence::preceded;

use super::expression::{arguments, comparison, factor, sum};
use super::mistake::{Mistake, Parsed, expect, failure, unexpected};
use super::token::{keyword, prefix_line, quoted, sign, skip_blanks, word};
use super::{Expr, ExprKind, Literal, Parameter, Prefixes, Program, Rule, Scope, Span, Symbol, WindowOption};
use crate::diagnostic::{Diagnostic, Result, SourceText};

const RULE_FORM: &str = "a rule is `head : body`, as in `q(x) : Car(x)`";

pub fn parse_program(source: SourceText, prefixes: Prefixes) -> Result<Program> {
    let scope = Scope { source: Arc::new(source), prefixes };
    program(&scope).map_err(|mistake| {
        let mut place = scope.place(mistake.span);
        if mistake.is_at_end() {
            let last = scope.source.text.trim_end().char_indices().last();
            place.range = last.map_or(0..0, |(at, character)| at..at + character.len_utf8());
        }
        mistake.into_cause().at(&place)
    })
}

/// Whether the text stops in the middle of a statement.
pub fn is_incomplete(text: &str) -> bool {
    let source = Arc::new(SourceText { name: String::new(), text: text.into() });
    program(&Scope { source, prefixes: Prefixes::default() }).is_err_and(|mistake| mistake.is_at_end())
}

fn program(start: &Scope) -> Result<Program, Mistake> {
    let (mut scope, mut program) = (start.clone(), Program::default());
    let mut input = skip_blanks(&start.source.text);
    while !input.is_empty() {
        let (rest, ()) = statement(input, &mut scope, &mut program).map_err(Mistake::from_nom)?;
        input = skip_blanks(sign(".")(rest).map_or(rest, |(rest, _)| rest));
    }
    Ok(Program { prefixes: scope.prefixes, ..program })
}

fn statement<'a>(input: &'a str, scope: &mut Scope, program: &mut Program) -> Parsed<'a, ()> {
    if let (rest, Some((prefix, iri))) = opt(prefix_line).parse(input)? {
        scope.prefixes.declare(prefix, iri);
        return Ok((rest, ()));
    }
    if let (rest, Some(file)) = opt(preceded((keyword("use"), space1), quoted)).parse(input)? {
        program.imports.push((file.into(), scope.place(Span::between(input, rest))));
        return Ok((rest, ()));
    }
    if let (rest, Some(name)) = opt(preceded((keyword("param"), space1), word)).parse(input)? {
        let (rest, _) = expect("`=`", "write `param limit = 50km/h`", char('='))(rest)?;
        let (rest, value) = factor(rest, 0)?;
        program.parameters.push(Parameter { name: name.into(), value, scope: scope.clone() });
        return Ok((rest, ()));
    }
    let (rest, rule) = rule(input, scope, !program.rules.is_empty())?;
    program.rules.push(rule);
    Ok((rest, ()))
}

fn rule<'a>(input: &'a str, scope: &Scope, follows_rule: bool) -> Parsed<'a, Rule> {
    const LOST_COMMA: &str = "join the atoms of a body with `,`";
    let (wanted, hint) = if follows_rule { ("`,` or a new rule", LOST_COMMA) } else { ("a rule", RULE_FORM) };
    let (rest, name) = expect(wanted, hint, word)(input)?;
    let (rest, head) = opt(preceded(sign("("), |input| arguments(input, 0))).parse(rest)?;
    let (rest, time) = opt(preceded(sign("@"), |input| factor(input, 0))).parse(rest)?;
    let head_span = Span::between(input, rest);
    let rest = skip_blanks(rest);
    let Ok((rest, _)) = alt((tag::<_, _, Mistake>(":-"), tag(":"))).parse(rest) else {
        // A lone head may get its body on the next line; a lone class atom is a forgotten head.
        let may_continue =
            rest.is_empty() && !follows_rule && head.is_some() && name.starts_with(char::is_lowercase);
        return Err(match (may_continue, follows_rule) {
            (true, _) => unexpected(rest, "`:` and a body", RULE_FORM),
            (false, true) => {
                failure(head_span, Diagnostic::new("expected `,` before this, or `:` after it").hint(hint))
            }
            (false, false) => {
                failure(head_span, Diagnostic::new("expected `:` and a body after this").hint(hint))
            }
        });
    };
    let (rest, body) = separated_list1(sign(",∧"), literal).parse(rest)?;
    let (rest, sentence) = opt(sentence).parse(rest)?;
    Ok((
        rest,
        Rule {
            name: name.into(),
            head: head.unwrap_or_default(),
            time,
            head_span,
            body,
            sentence,
            scope: scope.clone(),
            bundled_in: None,
            is_scoped: false,
            is_generated: false,
        },
    ))
}

/// `says "…"`. No rule starts like that, so `says` is not a reserved word.
fn sentence(input: &str) -> Parsed<'_, (String, Span)> {
    let (opening, _) = keyword("says").parse(skip_blanks(input))?;
    let opening = skip_blanks(opening);
    quoted(opening).map(|(rest, text)| (rest, (text.into(), Span::between(opening, rest))))
}

fn literal(input: &str) -> Parsed<'_, Literal> {
    let input = skip_blanks(input);
    let (rest, negation) = opt(alt((recognize(keyword("not")), tag("¬")))).parse(input)?;
    // The papers also print a window before the arguments, as in `pos(line, 4s)(y, v)`.
    let early = (word, window_between('(', ')'), char('(')).parse(skip_blanks(rest)).ok();
    let (rest, content) = match &early {
        Some((inside, (name, ..))) => {
            let (after, terms) = arguments(inside, 0)?;
            let kind = ExprKind::Call(Symbol::Bare((*name).to_owned().into()), terms);
            (after, Expr { kind, span: Span::between(skip_blanks(rest), after) })
        }
        None => comparison(rest, 0)?,
    };
    if !matches!(content.kind, ExprKind::Call(..) | ExprKind::Compare(..)) {
        let cause = Diagnostic::new("this is neither an atom nor a comparison");
        return Err(failure(
            content.span,
            cause.hint("an atom has arguments, as in `Car(x)`; a comparison reads `r > 30`"),
        ));
    }
    let (rest, window) = match early {
        Some((_, (_, window, _))) => (rest, Some(window)),
        None => opt(window_between('[', ']')).parse(rest)?,
    };
    let (rest, time) = opt(preceded(sign("@"), |input| factor(input, 0))).parse(rest)?;
    Ok((
        rest,
        Literal { negated: negation.is_some(), content, window, time, span: Span::between(input, rest) },
    ))
}

fn window_between<'a>(
    opening: char,
    closing: char,
) -> impl Fn(&'a str) -> Parsed<'a, (Vec<WindowOption>, Span)> {
    move |input| {
        let input = skip_blanks(input);
        let closing =
            expect("`,` or `]`", "a window reads `[avg, 10s]`, with no space before a unit", char(closing));
        let (rest, (_, options, _)) =
            (char(opening), separated_list1(sign(","), window_option), closing).parse(input)?;
        Ok((rest, (options, Span::between(input, rest))))
    }
}

fn window_option(input: &str) -> Parsed<'_, WindowOption> {
    let input = skip_blanks(input);
    let (rest, word) = opt(word).parse(input)?;
    let (rest, amount) = match (word, peek(sign(",])")).parse(rest)) {
        (Some(_), Ok(_)) => (rest, None),
        (None, Ok(_)) => {
            return Err(unexpected(input, "a range or an aggregate", "a window reads `[avg, 10s]`"));
        }
        _ => sum(rest, 0).map(|(rest, amount)| (rest, Some(amount)))?,
    };
    Ok((rest, WindowOption { word: word.map(Into::into), amount, span: Span::between(input, rest) }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Program> {
        parse_program(SourceText { name: "q".into(), text: text.into() }, Prefixes::default())
    }

    #[test]
    fn rules_need_no_closing_dot() {
        let program = parse("a(x) : B(x), x > 30.\nb(x) :- a(x) ∧ ¬C(x)[−4s] # why\nc(x) : b(x)").unwrap();
        let sizes: Vec<_> = program.rules.iter().map(|rule| (rule.name.as_str(), rule.body.len())).collect();
        assert_eq!(sizes, [("a", 2), ("b", 2), ("c", 1)]);
    }

    #[test]
    fn only_text_that_stops_early_is_incomplete() {
        for text in
            ["q(x)", "q(x) :", "q(x) : A(x),", "q(x) : A(x", "q(x) : p(x, y)[avg,", "q(x) : A(x), x >"]
        {
            assert!(is_incomplete(text), "{text}");
        }
        for text in
            ["", "q(x) : A(x)", "Car(x)", "nonsense", "q(x) : A(x) B(x)", "q(x : A(x)", "q(x) : A(\"x"]
        {
            assert!(!is_incomplete(text), "{text}");
        }
    }

    #[test]
    fn mistakes_point_at_their_place() {
        let message = |text| parse(text).unwrap_err().to_string();
        assert!(message("q(x) :\n  A(x) B(x)").starts_with("q:2:8: expected `,` before this"));
        assert!(message("q(x) : p(x, y), y > 3kmh").starts_with("q:1:21: `kmh` is not a unit"));
        assert!(message(&format!("q(x) : x = {}1", "(".repeat(9999))).contains("nests more than 64"));
    }
}
