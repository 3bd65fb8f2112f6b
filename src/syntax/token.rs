//! Words, numbers, strings and geometries, which queries and data spell alike.

use std::borrow::Cow;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_while, take_while1};
use nom::character::complete::{char, digit1, one_of, satisfy};
use nom::combinator::{not, opt, recognize, verify};
use nom::sequence::{delimited, preceded, separated_pair, terminated};

use super::mistake::{Mistake, Parsed, expect, failure};
use super::{Constant, Dimension, Span, Symbol};
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::{Duration, parse_wkt};

/// Suffix, dimension, multiplier and divisor; longest suffix first. Dividing keeps `100ms` exact.
const UNITS: [(&str, Dimension, f64, f64); 11] = [
    ("km/h", Dimension::Speed, 1.0, 1.0),
    ("m/s", Dimension::Speed, 18.0, 5.0),
    ("mph", Dimension::Speed, 1_609_344.0, 1e6),
    ("min", Dimension::Time, 60.0, 1.0),
    ("deg", Dimension::Angle, 1.0, 1.0),
    ("ms", Dimension::Time, 1.0, 1000.0),
    ("km", Dimension::Length, 1000.0, 1.0),
    ("s", Dimension::Time, 1.0, 1.0),
    ("h", Dimension::Time, 3600.0, 1.0),
    ("d", Dimension::Time, 86_400.0, 1.0),
    ("m", Dimension::Length, 1.0, 1.0),
];
const WKT_TYPES: [&str; 7] =
    ["POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"];

/// Skips white space and comments.
pub fn skip_blanks(mut input: &str) -> &str {
    loop {
        input = input.trim_start();
        match input.strip_prefix('#') {
            Some(comment) => input = comment.trim_start_matches(|c| c != '\n'),
            None => return input,
        }
    }
}

/// One of these characters, after any blanks.
pub fn sign<'a>(choices: &'static str) -> impl Fn(&'a str) -> Parsed<'a, char> + Copy {
    move |input| one_of(choices)(skip_blanks(input))
}

pub fn keyword<'a>(wanted: &'static str) -> impl Parser<&'a str, Output = &'a str, Error = Mistake> {
    verify(word, move |found: &str| found == wanted)
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn word(input: &str) -> Parsed<'_, &str> {
    recognize((satisfy(|c| c.is_alphabetic() || c == '_'), take_while(is_word_char))).parse(input)
}

/// Word characters, with single hyphens between them.
fn hyphenated(input: &str) -> Parsed<'_, &str> {
    let part = || take_while1(is_word_char);
    recognize((part(), nom::multi::many0_count((char('-'), part())))).parse(input)
}

fn iri(input: &str) -> Parsed<'_, &str> {
    let inside = take_while1(|c: char| !c.is_whitespace() && !c.is_control() && !"<>\"".contains(c));
    delimited(char('<'), verify(inside, |iri: &str| iri.contains(':')), char('>')).parse(input)
}

/// A name. In a query, a hyphen after a lower-case word is a minus; in data it is part of the word.
pub fn symbol(input: &str, is_data: bool) -> Parsed<'_, Symbol<'_>> {
    let prefixed = separated_pair(recognize(opt(word)), char(':'), hyphenated);
    let bare = |input| match word(input)? {
        (_, start) if is_data || start.starts_with(char::is_uppercase) => hyphenated(input),
        plain => Ok(plain),
    };
    alt((
        prefixed.map(|(prefix, local): (&str, &str)| Symbol::Prefixed(prefix.into(), local.into())),
        bare.map(|word: &str| Symbol::Bare(word.into())),
        quoted.map(Symbol::Quoted),
        iri.map(|iri| Symbol::Iri(iri.into())),
    ))
    .parse(input)
}

/// A string on one line. One opened by a straight quote may hold curly ones.
pub fn quoted(input: &str) -> Parsed<'_, Cow<'_, str>> {
    let (inside, opening) = one_of("\"“”„")(input)?;
    let line = inside.lines().next().unwrap_or_default();
    let closing = if opening == '"' && line.contains('"') { "\"" } else { "\"“”" };
    let (mut text, mut characters) = (String::new(), line.char_indices());
    while let Some((at, character)) = characters.next() {
        match character {
            _ if closing.contains(character) => {
                return Ok((&inside[at + character.len_utf8()..], text.into()));
            }
            '\\' => match characters.next().map(|(_, escaped)| escaped) {
                Some('n') => text.push('\n'),
                Some('t') => text.push('\t'),
                // A carriage return. `\r` stays as it is, as in a Windows path.
                Some('u') if characters.as_str().starts_with("000d") => {
                    characters.nth(3);
                    text.push('\r');
                }
                Some(escaped @ ('"' | '\\' | '“' | '”')) => text.push(escaped),
                other => text.extend(['\\'].into_iter().chain(other)),
            },
            _ => text.push(character),
        }
    }
    let cause = Diagnostic::new("this string is not closed").hint("end it with \" on the same line");
    Err(failure(Span::between(input, &inside[line.len()..]), cause))
}

/// A number without a sign, converted by its unit if it has one.
pub fn number(input: &str) -> Parsed<'_, Constant<'_>> {
    let mantissa = alt((recognize((digit1, opt((char('.'), digit1)))), recognize((char('.'), digit1))));
    let (rest, digits) =
        recognize((mantissa, opt((one_of("eE"), opt(one_of("+-")), digit1)))).parse(input)?;
    let unit = UNITS
        .iter()
        .find(|unit| rest.strip_prefix(unit.0).is_some_and(|after| !after.starts_with(is_word_char)));
    let (suffix, multiplier, divisor) = unit.map_or(("", 1.0, 1.0), |unit| (unit.0, unit.2, unit.3));
    let (rest, stray) = take_while(is_word_char)(&rest[suffix.len()..])?;
    let value = fast_float2::parse(digits).map_or(f64::NAN, |plain: f64| plain * multiplier / divisor);
    let cause = if !stray.is_empty() {
        Diagnostic::new(format!("`{}` is not a unit", excerpt(stray))).hint(
            "the units are ms s min h d, m km, km/h m/s mph and deg; quote a name that starts with a digit",
        )
    } else if !value.is_finite() {
        Diagnostic::new(format!("the number {} is too large", excerpt(digits)))
    } else {
        return Ok((rest, Constant::Number(value, unit.map(|unit| unit.1))));
    };
    Err(failure(Span::between(input, rest), cause))
}

pub fn signed_number(input: &str) -> Parsed<'_, Constant<'_>> {
    let negate = |(sign, constant)| match (sign, constant) {
        (Some('-' | '−'), Constant::Number(value, dimension)) => Constant::Number(-value, dimension),
        (_, constant) => constant,
    };
    (opt(one_of("+-−")), number).map(negate).parse(input)
}

/// Whether text starts as a geometry does: a type in any letter case, then coordinates or `EMPTY`.
pub fn looks_like_wkt(text: &str) -> bool {
    let Ok((rest, kind)) = word(text) else { return false };
    WKT_TYPES.iter().any(|known| known.eq_ignore_ascii_case(kind)) && {
        let rest = rest.trim_start().trim_start_matches(['Z', 'M']).trim_start();
        rest.starts_with('(') || rest.starts_with("EMPTY")
    }
}

pub fn geometry(input: &str) -> Parsed<'_, Constant<'_>> {
    // `Point(x)` is a class atom and `POINT(x)` a broken geometry; `Point(1 2)` is a geometry.
    let is_geometry = |kind: &str| {
        let first_argument = || input.split_once('(').map(|(_, inside)| inside.trim_start());
        let has_coordinates = || {
            first_argument()
                .is_some_and(|inside| inside.starts_with(|c: char| c.is_ascii_digit() || "(-+.−".contains(c)))
        };
        looks_like_wkt(input) && (!kind.contains(char::is_lowercase) || has_coordinates())
    };
    verify(word, is_geometry).parse(input)?;
    let mut depth = 0;
    let closing = input.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ')' && depth <= 0
    });
    let Some(closing) = closing else {
        let cause =
            Diagnostic::new(format!("invalid WKT `{}`: a closing bracket is missing", excerpt(input)));
        return Err(failure(Span::between("", ""), cause));
    };
    let (text, rest) = input.split_at(closing + 1);
    match parse_wkt(&text.replace('−', "-")) {
        Ok(value) => Ok((rest, Constant::Geometry(value))),
        Err(cause) => Err(failure(Span::between(input, rest), cause)),
    }
}

/// A constant as data spells it, where every word is one.
pub fn data_constant(input: &str) -> Parsed<'_, Constant<'_>> {
    let name = |input| symbol(input, true);
    alt((signed_number, geometry, name.map(word_constant))).parse(input)
}

pub fn word_constant(symbol: Symbol<'_>) -> Constant<'_> {
    match &symbol {
        Symbol::Bare(word) if word == "true" || word == "false" => Constant::Bool(word == "true"),
        _ => Constant::Symbol(symbol),
    }
}

/// `prefix p: <iri>`, in Turtle's and SPARQL's spellings too.
pub fn prefix_line(input: &str) -> Parsed<'_, (&str, &str)> {
    const FORM: &str = "write `prefix p: <http://example.org/ns#>`";
    let opening =
        (opt(char('@')), alt((tag("prefix"), tag("PREFIX"))), satisfy(char::is_whitespace), not(sign("(")));
    let prefix = expect("a prefix and `:`", FORM, terminated(recognize(opt(word)), char(':')));
    preceded(opening, terminated((prefix, expect("an IRI in `<…>`", FORM, iri)), opt(sign(".")))).parse(input)
}

/// Reads a value given on the command line. What is no other constant is a name.
pub fn parse_constant(text: &str) -> Result<Constant<'static>> {
    match data_constant(text.trim()) {
        Ok(("", constant)) => Ok(constant.into_owned()),
        Err(nom::Err::Failure(mistake)) => Err(mistake.into_cause()),
        _ => Ok(Constant::Symbol(Symbol::Quoted(text.to_owned().into()))),
    }
}

/// Reads a length of time such as `500ms` or `2`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let seconds = match number(text) {
        Ok(("", Constant::Number(seconds, None | Some(Dimension::Time)))) => Duration::from_seconds(seconds),
        _ => None,
    };
    seconds
        .ok_or_else(|| Diagnostic::new("not a length of time").hint("write it as in 500ms, 1s, 15min or 1h"))
}
