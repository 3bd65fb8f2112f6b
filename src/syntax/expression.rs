//! Terms, calls, arithmetic and comparisons. An atom reads as a call, so nothing backtracks.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{char, space0};
use nom::combinator::{opt, value};
use nom::sequence::preceded;

use super::mistake::{Parsed, expect, failure, unexpected};
use super::token::{geometry, number, sign, skip_blanks, symbol, word, word_constant};
use super::{Arithmetic, Comparison, Constant, Expr, ExprKind, Span, Symbol};
use crate::diagnostic::Diagnostic;

/// Every later pass recurses over expressions, so their height is bounded here.
const MAX_DEPTH: usize = 64;

/// Arithmetic, or one comparison of it.
pub fn comparison(input: &str, depth: usize) -> Parsed<'_, Expr> {
    let (rest, left) = sum(input, depth)?;
    let Ok((rest, operator)) = comparison_sign(skip_blanks(rest)) else { return Ok((rest, left)) };
    let (rest, right) = sum(rest, depth)?;
    if comparison_sign(skip_blanks(rest)).is_ok() {
        return Err(unexpected(
            skip_blanks(rest),
            "the comparison to end",
            "write `a < b, b < c` for `a < b < c`",
        ));
    }
    Ok((
        rest,
        Expr { span: left.span.to(right.span), kind: ExprKind::Compare(operator, Box::new([left, right])) },
    ))
}

fn comparison_sign(input: &str) -> Parsed<'_, Comparison> {
    alt((
        value(Comparison::LessOrEqual, alt((tag("<="), tag("≤")))),
        value(Comparison::GreaterOrEqual, alt((tag(">="), tag("≥")))),
        value(Comparison::NotEqual, alt((tag("!="), tag("≠"), tag("<>")))),
        value(Comparison::Equal, alt((tag("=="), tag("=")))),
        value(Comparison::Less, tag("<")),
        value(Comparison::Greater, tag(">")),
    ))
    .parse(input)
}

pub fn sum(input: &str, depth: usize) -> Parsed<'_, Expr> {
    chain(input, depth, "+-−", |input, depth| chain(input, depth, "*/", factor))
}

/// Operands joined from left to right by any of `signs`.
fn chain<'a>(
    input: &'a str,
    mut depth: usize,
    signs: &'static str,
    operand: fn(&'a str, usize) -> Parsed<'a, Expr>,
) -> Parsed<'a, Expr> {
    let (mut rest, mut left) = operand(input, depth)?;
    while let Ok((after, found)) = sign(signs)(rest) {
        let operator = match found {
            '+' => Arithmetic::Add,
            '*' => Arithmetic::Multiply,
            '/' => Arithmetic::Divide,
            _ => Arithmetic::Subtract,
        };
        depth += 1;
        let (after, right) = operand(after, depth)?;
        left = Expr {
            span: left.span.to(right.span),
            kind: ExprKind::Arithmetic(operator, Box::new([left, right])),
        };
        rest = after;
    }
    Ok((rest, left))
}

pub fn factor(input: &str, depth: usize) -> Parsed<'_, Expr> {
    let input = skip_blanks(input);
    if depth > MAX_DEPTH {
        let cause = Diagnostic::new(format!("this expression nests more than {MAX_DEPTH} deep"));
        return Err(failure(Span::between(input, input), cause.hint("name a part of it with `d = …`")));
    }
    let closing = expect("`)`", "a bracket opened before this is still open", char(')'));
    let bracketed =
        (char('('), |input| comparison(input, depth + 1), closing).map(|(_, inner, _)| inner.kind);
    let negative = preceded(sign("-−"), |input| factor(input, depth + 1)).map(|inner| match inner.kind {
        ExprKind::Constant(Constant::Number(value, unit)) => {
            ExprKind::Constant(Constant::Number(-value, unit))
        }
        _ => ExprKind::Negate(Box::new(inner)),
    });
    let choices = alt((
        bracketed,
        negative,
        preceded(char('?'), word).map(|name| ExprKind::Variable(name.into())),
        preceded(char('$'), word).map(|name| ExprKind::Parameter(name.into())),
        alt((number, geometry)).map(|constant| ExprKind::Constant(constant.into_owned())),
        |input| call_or_name(input, depth),
    ));
    let hint = if input.starts_with('\'') { "strings take double quotes" } else { "" };
    let (rest, kind) = expect("an atom, a variable or a value", hint, choices)(input)?;
    Ok((rest, Expr { kind, span: Span::between(input, rest) }))
}

fn call_or_name(input: &str, depth: usize) -> Parsed<'_, ExprKind> {
    let (rest, name) = symbol(input, false)?;
    if let (rest, Some(_)) = opt((space0, char('('))).parse(rest)? {
        let (rest, arguments) = arguments(rest, depth + 1)?;
        return Ok((rest, ExprKind::Call(name.into_owned(), arguments)));
    }
    let kind = match word_constant(name) {
        Constant::Symbol(Symbol::Bare(word)) if word == "_" => ExprKind::Wildcard,
        Constant::Symbol(Symbol::Bare(word)) if word.starts_with(|c: char| c.is_lowercase() || c == '_') => {
            ExprKind::Variable(word.into())
        }
        constant => ExprKind::Constant(constant.into_owned()),
    };
    Ok((rest, kind))
}

/// What follows an opening bracket, up to and including the closing one.
pub fn arguments(mut input: &str, depth: usize) -> Parsed<'_, Vec<Expr>> {
    let mut list = Vec::new();
    if let Ok((rest, _)) = sign(")")(input) {
        return Ok((rest, list));
    }
    if let Ok((rest, _)) = (sign("*"), sign(")")).parse(input) {
        return Ok((rest, vec![Expr { kind: ExprKind::Star, span: Span::between(input, rest) }]));
    }
    loop {
        let (rest, argument) = comparison(input, depth)?;
        list.push(argument);
        let hint = "separate arguments with commas, and close the bracket; put an odd name in quotes";
        match expect("`,` or `)`", hint, sign(",)"))(rest)? {
            (rest, ')') => return Ok((rest, list)),
            (rest, _) => input = rest,
        }
    }
}
