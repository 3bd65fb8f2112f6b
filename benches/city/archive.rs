//! The generated city as an archive: a folder with the map, the signals' changes, and a Parquet file for each stretch of time.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::city::{City, Report, STEPS_A_SECOND};

const SCHEMA: &str = "message tracks {
    required binary id (UTF8); required binary type (UTF8);
    required double time; required double x; required double y; required double speed;
}";
const ROWS_A_GROUP: usize = 100_000;

/// Writes `files` files of `seconds` each. `change` may alter each report of the file with that number.
pub fn record(
    mut city: City,
    (files, seconds): (u32, u32),
    folder: &Path,
    change: impl Fn(u32, &mut Report),
) {
    std::fs::create_dir_all(folder).unwrap();
    let (mut facts, mut shown) = (city.map(), HashSet::new());
    for second in 0..files * seconds {
        let signals = city.signals(second);
        let states = || signals.lines().map(|line| (line.split_once(" @").unwrap().0, line));
        facts.extend(
            states().filter(|(state, _)| !shown.contains(*state)).map(|(_, line)| format!("{line}\n")),
        );
        shown = states().map(|(state, _)| state.to_owned()).collect();
    }
    std::fs::write(folder.join("city.facts"), facts).unwrap();
    for file in 0..files {
        let mut reports = Vec::new();
        (0..seconds * STEPS_A_SECOND).for_each(|_| city.step(|report| reports.push(report)));
        reports.iter_mut().for_each(|report| change(file, report));
        write(&reports, &folder.join(format!("tracks-{file:03}.parquet")));
    }
}

fn write(reports: &[Report], path: &Path) {
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let (file, schema) = (File::create(path).unwrap(), Arc::new(parse_message_type(SCHEMA).unwrap()));
    let mut writer = SerializedFileWriter::new(file, schema, Arc::new(properties)).unwrap();
    let texts: [fn(&Report) -> &str; 2] = [|report| &report.id, |report| report.class];
    let numbers: [fn(&Report) -> f64; 4] = [
        |report| report.seconds,
        |report| report.position.0,
        |report| report.position.1,
        |report| report.kmh,
    ];
    for rows in reports.chunks(ROWS_A_GROUP) {
        let mut group = writer.next_row_group().unwrap();
        for text in texts {
            let (mut column, values) =
                (group.next_column().unwrap().unwrap(), rows.iter().map(text).map(ByteArray::from));
            column.typed::<ByteArrayType>().write_batch(&values.collect_vec(), None, None).unwrap();
            column.close().unwrap();
        }
        for number in numbers {
            let (mut column, values) = (
                group.next_column().unwrap().unwrap(),
                rows.iter().map(|row| (number(row) * 1000.0).round() / 1000.0),
            );
            column.typed::<DoubleType>().write_batch(&values.collect_vec(), None, None).unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    writer.close().unwrap();
}
