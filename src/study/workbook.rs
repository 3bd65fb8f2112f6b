//! A study as a workbook, with a sheet for each table.

use super::Study;
use super::table::{Field, Table};
use crate::diagnostic::Result;
use crate::model::Value;
use crate::output::{self, Sheet};

pub fn write(study: &Study) -> Result<Vec<u8>> {
    let field = |field: &Field| match field {
        Field::Empty => output::Field::Null,
        Field::Text(text) => output::Field::Text(text.clone()),
        Field::Number(number) => output::Field::Value(Value::Number(*number)),
        Field::Time(time) => output::Field::Value(Value::Instant(*time)),
        Field::Shape(shape) => output::Field::Value(shape.clone()),
    };
    let sheet = |table: &Table| Sheet {
        name: table.name,
        titles: table.columns.clone(),
        rows: table.rows.iter().map(|row| row.iter().map(field).collect()).collect(),
    };
    Ok(output::workbook([&about(study)].into_iter().chain(study.tables()).map(sheet), &study.zone)?)
}

fn about(study: &Study) -> Table {
    let mut rows = vec![
        ("title", study.title.as_str().into()),
        ("start", Field::Time(study.span.start)),
        ("end", Field::Time(study.span.end)),
        ("time zone", Field::Text(study.zone_name())),
        ("period", Field::Text(super::page::length_in_words(study.period))),
    ];
    rows.extend(study.sources.iter().map(|source| ("source", source.as_str().into())));
    rows.extend(study.audit.iter().map(|finding| ("audit", finding.as_str().into())));
    rows.extend(study.sections.iter().filter_map(|section| {
        Some(("not covered", Field::Text(format!("{} would need {}", section.title, section.needs?))))
    }));
    for definition in &study.definitions {
        let parameters: Vec<_> =
            definition.parameters.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        rows.extend(
            [definition.text.join(". "), parameters.join(", ")]
                .map(|text| (definition.name, Field::Text(text))),
        );
    }
    Table {
        rows: rows.into_iter().map(|(item, value)| vec![item.into(), value]).collect(),
        ..Table::new("about", &["item", "value"])
    }
}
