//! The position, motion and size that a row gives, in the manual's units.

use geo_types::Coord;

use super::cell::Cell;
use super::columns::Source;
use super::rows::{Row, Rows};
use super::units::Role;
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::{Crs, Finding, Value};
use crate::source::audit::{Report, is_no_fix, is_no_heading, is_no_speed};
use crate::spatial::{bearing_of, norm};

/// km/h from which a velocity tells a heading.
const MOVING: f64 = 0.5;

impl Rows {
    #[inline]
    pub(super) fn measure(&mut self, report: Report, row: Row) -> Result<Report> {
        let (columns, rounded) = (&row.format.columns, |number: f64| (number * 1e6).round() / 1e6);
        let mut position = self.position(row)?;
        let [mut speed, mut heading] = [self.number(Role::Speed, row)?, self.number(Role::Heading, row)?];
        let acceleration = self.number(Role::Acceleration, row)?;
        // These stay properties too, so text in them is no error.
        let mut lenient = |role: Role| self.number(role, row).ok().flatten();
        let (mut length, width) = (lenient(Role::Length), lenient(Role::Width));
        let mut velocity = lenient(Role::SpeedEast)
            .zip(lenient(Role::SpeedNorth))
            .map(Coord::from)
            .filter(|velocity| norm(*velocity).is_finite());
        let rear = lenient(Role::RearX).zip(lenient(Role::RearY)).map(Coord::from);
        if columns.layout.is_image_box {
            position = position.map(|corner| Coord {
                x: rounded(corner.x + length.unwrap_or(0.0) / 2.0),
                y: -rounded(corner.y + width.unwrap_or(0.0) / 2.0),
            });
            velocity = velocity.map(|velocity| Coord { x: velocity.x, y: -velocity.y });
        }
        if let Some(axis) =
            position.zip(rear).map(|(front, rear)| front - rear).filter(|axis| norm(*axis) > 0.0)
        {
            (heading, length) =
                (heading.or(Some(rounded(bearing_of(axis)) % 360.0)), length.or(Some(rounded(norm(axis)))));
        }
        if let Some(velocity) = velocity {
            speed = speed.or(columns.get(Role::Speed).is_none().then(|| rounded(norm(velocity))));
            heading = heading.or((norm(velocity) > MOVING).then(|| rounded(bearing_of(velocity)) % 360.0));
        }
        let [length, width] = [length, width].map(|side| side.filter(|_| position.is_some()).into());
        Ok(Report {
            speed: speed.into(),
            heading: heading.into(),
            acceleration: acceleration.into(),
            length,
            width,
            ..report.at(position)
        })
    }

    #[inline]
    fn position(&mut self, row: Row) -> Result<Option<Coord>> {
        let columns = &row.format.columns;
        if let Some(Source { column, .. }) = columns.get(Role::Point).filter(|_| columns.has_positions()) {
            return match self.value(row.at(*column), row.line).map_err(row.in_column(*column))? {
                None => Ok(None),
                Some(Value::Point(at)) => Ok(Some(at)),
                Some(_) => Err(row.in_column(*column)(Diagnostic::new(format!(
                    "`{}` is not a point",
                    excerpt(&row.at(*column).text())
                )))),
            };
        }
        let Some(([x, y], crs)) = columns.position else { return Ok(None) };
        match (self.number(x, row)?, self.number(y, row)?) {
            (Some(x), Some(y)) => self.checked(Coord { x, y }, crs),
            (None, None) => Ok(None),
            (found, _) => Err(row.in_column(
                columns.get(if found.is_some() { y } else { x }).map_or(0, |source| source.column),
            )(Diagnostic::new("the cell is empty"))),
        }
    }

    /// `None` for a code that means no fix.
    #[inline]
    pub(super) fn checked(&mut self, at: Coord, crs: Crs) -> Result<Option<Coord>> {
        if !crs.holds(at) {
            if crs == Crs::Wgs84 && is_no_fix(at) {
                self.batch
                    .findings
                    .add(Finding::warning("left out {} with the code for no fix").counting(1, "position"));
                return Ok(None);
            }
            crs.check(&Value::Point(at))?;
        }
        self.batch.has_geometry = true;
        Ok(Some(at))
    }

    #[inline]
    fn number(&mut self, role: Role, row: Row) -> Result<Option<f64>> {
        let Some(Source { column, unit, .. }) = row.format.columns.get(role) else { return Ok(None) };
        let cell = match row.at(*column) {
            // Vissim writes a point as `x y z`.
            Cell::Text(text)
                if row.format.header.vissim_units.is_some()
                    && matches!(role, Role::X | Role::Y | Role::RearX | Role::RearY)
                    && text.contains(' ') =>
            {
                Cell::of_text(
                    text.split_whitespace()
                        .nth(usize::from(matches!(role, Role::Y | Role::RearY)))
                        .unwrap_or_default(),
                )
            }
            cell => cell,
        };
        let Some(number) = self.numbers.optional(cell).map_err(row.in_column(*column))? else {
            return Ok(None);
        };
        if row.format.columns.has_positions()
            && (role == Role::Speed && is_no_speed(number) || role == Role::Heading && is_no_heading(number))
        {
            let finding = Finding::warning("left out {} with a code for unavailable")
                .counting(1, "speed or heading value");
            self.batch.findings.add(finding.example(&cell.text()));
            return Ok(None);
        }
        Ok(Some(unit.convert(number)))
    }
}
