//! `.facts` files: one assertion a line.

use std::io::BufRead;

use super::features::check_rings;
use super::file::{SourceFile, not_utf8, unreadable};
use super::intake::Intake;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Fact, Kind, Name, Predicate, Validity, Value};
use crate::syntax::{Constant, FactLine, Prefixes, Spelling, Symbol, WrittenFact, parse_fact_line};

pub fn read(file: SourceFile, intake: &mut Intake) -> Result<()> {
    let (mut batch, mut prefixes) = (Batch::new(&file.name), Prefixes::default());
    let (mut reader, mut bytes, mut number) = (file.into_reader()?, Vec::new(), 0);
    loop {
        bytes.clear();
        number += 1;
        if reader
            .read_until(b'\n', &mut bytes)
            .map_err(|error| unreadable(&error).on_line(&batch.origin, number))?
            == 0
        {
            return intake.accept(batch);
        }
        let text = str::from_utf8(&bytes).map_err(|_| not_utf8());
        // A lone carriage return ends a line too, and with it a comment.
        let outcome = text.and_then(|text| {
            text.split('\r').try_for_each(|line| add_line(line, number, &mut prefixes, &mut batch))
        });
        outcome.map_err(|cause| cause.on_line(&batch.origin, number))?;
        intake.offer(&mut batch)?;
    }
}

pub fn add_line(line: &str, number: u64, prefixes: &mut Prefixes, batch: &mut Batch) -> Result<()> {
    match parse_fact_line(line)? {
        FactLine::Blank => {}
        FactLine::Crs(crs) if batch.crs.get_or_insert((crs, number)).0 == crs => {}
        FactLine::Crs(_) => {
            return Err(Diagnostic::new("this file has named another coordinate system already"));
        }
        FactLine::Prefix(prefix, iri) => prefixes.declare(prefix, iri),
        FactLine::Fact(WrittenFact { predicate, subject, value, validity }) => {
            let kind = if value.is_some() { Kind::Property } else { Kind::Class };
            let (predicate, subject) = (
                Predicate { name: intern(&predicate, prefixes, batch)?, kind },
                intern(&subject, prefixes, batch)?,
            );
            let value = match value {
                None => Value::MEMBER,
                Some(Constant::Symbol(Symbol::Bare(word))) if is_not_finite(&word) => {
                    return Err(Diagnostic::new(format!("`{word}` is not a finite number"))
                        .hint("leave out a fact that has no value"));
                }
                Some(Constant::Symbol(symbol)) => Value::Name(intern(&symbol, prefixes, batch)?),
                Some(Constant::Number(number, _)) => Value::Number(number),
                Some(Constant::Bool(flag)) => Value::Bool(flag),
                Some(Constant::Geometry(geometry)) => geometry,
            };
            batch.note_geometry(&value, || number);
            if validity == Validity::Always && value.is_geometry() {
                let name = batch.names.local(subject).to_owned();
                check_rings(&value, &name, batch);
            }
            batch.facts.push(Fact { predicate, subject, value, validity });
        }
    }
    Ok(())
}

fn is_not_finite(word: &str) -> bool {
    word.parse::<f64>().is_ok_and(|number| !number.is_finite())
}

fn intern(symbol: &Symbol, prefixes: &Prefixes, batch: &mut Batch) -> Result<Name> {
    Ok(match prefixes.expand(symbol)? {
        Spelling::Word(word) => batch.names.word(word),
        Spelling::Iri(iri) => batch.names.iri(&iri),
    })
}
