//! GeoParquet without times: each row is a feature of a map.

use serde_json::{Map, Value as Json};

use super::cell::Cell;
use super::header::Header;
use super::parts::each_row;
use crate::diagnostic::Result;
use crate::source::cells;
use crate::source::features::{Feature, Features};
use crate::source::file::SourceFile;
use crate::source::intake::Intake;

pub fn read(file: SourceFile, header: &Header, intake: &mut Intake) -> Result<()> {
    let Some((main, code)) = &header.geometry else { return Ok(()) };
    let mut features = Features::new(&file, intake);
    each_row(file, header, &mut |cells, _| {
        let mut feature = Feature::default();
        let mut properties = Map::new();
        for (title, cell) in header.titles.iter().zip(cells) {
            let value = match *cell {
                Cell::Binary(bytes) if title == main => {
                    feature.shape = Some(cells::wkb(bytes)?);
                    continue;
                }
                Cell::Empty => Json::Null,
                Cell::Number(number) => number.into(),
                Cell::Whole(number) => number.into(),
                Cell::Flag(flag) => flag.into(),
                other => other.text().into(),
            };
            properties.insert(title.clone(), value);
        }
        features.add(Feature { properties, ..feature }, intake)
    })?;
    if code.is_none() && intake.options.crs.is_none() {
        features.keep_on_plane();
    }
    features.finish(code.as_deref(), intake)
}
