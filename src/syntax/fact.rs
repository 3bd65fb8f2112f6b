//! One line of a `.facts` file.

use nom::Parser;
use nom::bytes::complete::take_while1;
use nom::character::complete::char;
use nom::combinator::{consumed, eof, opt};
use nom::sequence::preceded;

use super::mistake::{Mistake, Parsed, expect, failure};
use super::token::{data_constant, keyword, prefix_line, sign, skip_blanks, symbol};
use super::{Constant, Span, Symbol};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Crs, Interval, Time, Validity};

const FORM: &str = "a fact reads `Car(c1)` or `speed(c1, 30) @ 2.5`, one a line; put an odd name in quotes";

pub enum FactLine<'a> {
    Blank,
    Crs(Crs),
    Prefix(&'a str, &'a str),
    Fact(WrittenFact<'a>),
}

pub struct WrittenFact<'a> {
    pub predicate: Symbol<'a>,
    pub subject: Symbol<'a>,
    pub value: Option<Constant<'a>>,
    pub validity: Validity,
}

pub fn parse_fact_line(line: &str) -> Result<FactLine<'_>> {
    let line = skip_blanks(line);
    if line.is_empty() {
        return Ok(FactLine::Blank);
    }
    let system =
        nom::branch::alt((keyword("wgs84").map(|_| Crs::Wgs84), keyword("local").map(|_| Crs::Local)));
    let content = nom::branch::alt((
        preceded((keyword("crs"), nom::character::complete::space0), system).map(FactLine::Crs),
        prefix_line.map(|(prefix, iri)| FactLine::Prefix(prefix, iri)),
        fact.map(FactLine::Fact),
    ));
    match (content, opt(sign(".")), expect("the end of the line", FORM, eof)).parse(line) {
        Ok((_, (content, _, _))) => Ok(content),
        Err(error) => Err(Mistake::from_nom(error).into_cause()),
    }
}

fn fact(input: &str) -> Parsed<'_, WrittenFact<'_>> {
    let (rest, predicate) = expect("a class or property", FORM, |input| symbol(input, true))(input)?;
    let (rest, _) = expect("`(`", FORM, char('('))(rest)?;
    let (rest, subject) = expect("a name", FORM, subject)(rest)?;
    let (rest, value) = opt(preceded(sign(","), expect("a value", FORM, data_constant))).parse(rest)?;
    let (rest, _) = expect(if value.is_some() { "`)`" } else { "`,` or `)`" }, FORM, char(')'))(rest)?;
    let (rest, validity) = opt(preceded(sign("@"), validity)).parse(rest)?;
    Ok((rest, WrittenFact { predicate, subject, value, validity: validity.unwrap_or(Validity::Always) }))
}

/// A subject is always a name, so a number there is one too, as it is written.
fn subject(input: &str) -> Parsed<'_, Symbol<'_>> {
    match consumed(data_constant).parse(input)? {
        (rest, (_, Constant::Symbol(symbol))) => Ok((rest, symbol)),
        (rest, (_, Constant::Geometry(_))) => Err(failure(
            Span::between(input, rest),
            Diagnostic::new("a geometry cannot be a subject").hint(FORM),
        )),
        (rest, (text, _)) => Ok((rest, Symbol::Bare(text.into()))),
    }
}

fn validity(input: &str) -> Parsed<'_, Validity> {
    let hint = "an interval reads `@ [100, 400]`";
    let interval = (sign("["), time, expect("`,`", hint, char(',')), time, expect("`]`", hint, char(']')));
    if let (rest, Some(start)) = opt(preceded(keyword("since"), time)).parse(skip_blanks(input))? {
        return Ok((rest, Validity::Since(start)));
    }
    match opt(interval).parse(input)? {
        (rest, Some((_, start, _, end, _))) if start <= end => {
            Ok((rest, Validity::During(Interval::new(start, end))))
        }
        (rest, Some(_)) => {
            Err(failure(Span::between(input, rest), Diagnostic::new("the interval ends before it starts")))
        }
        (_, None) => {
            let (rest, at) = time(input)?;
            let (after, issued) = opt(preceded(keyword("issued"), time)).parse(skip_blanks(rest))?;
            Ok((after, issued.map_or(Validity::At(at), |issued| Validity::Forecast { issued, at })))
        }
    }
}

fn time(input: &str) -> Parsed<'_, Time> {
    let stamp = take_while1(|c: char| c.is_alphanumeric() || "+-−:.".contains(c));
    let text = nom::branch::alt((super::token::quoted, stamp.map(|text: &str| text.into())));
    let (rest, text) = expect("a time", "write seconds or RFC 3339", text)(input)?;
    let time = Time::parse(&text.trim_end_matches('.').replace('−', "-"));
    time.map(|time| (rest, time)).map_err(|cause| failure(Span::between(input, rest), cause))
}

/// A word as a `.facts` file must write it.
pub fn spelt(word: &str) -> String {
    if matches!(data_constant(word), Ok(("", Constant::Symbol(Symbol::Bare(_)))))
        && word.parse::<f64>().is_err()
    {
        return word.into();
    }
    in_quotes(word)
}

pub fn in_quotes(word: &str) -> String {
    let escaped =
        word.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\u000d");
    format!("\"{escaped}\"")
}
