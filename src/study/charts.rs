//! Charts over the time of day, as SVG.

use jiff::tz::TimeZone;
use plotters::coord::Shift;
use plotters::coord::combinators::WithKeyPoints;
use plotters::coord::types::{RangedCoordf64, RangedCoordi64};
use plotters::prelude::*;

use super::table::clock;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Duration, Interval, Time, period_of};

const SIZE: (u32, u32) = (760, 250);
const FONT: (&str, u32) = ("sans-serif", 15);
const BLUE: RGBColor = RGBColor(0x1f, 0x5f, 0x8b);
const GRID: RGBColor = RGBColor(0xe3, 0xe6, 0xea);
/// Seconds between the labels of the time axis.
const STEPS: [i64; 12] =
    [10, 30, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 86_400, 7 * 86_400, 56 * 86_400];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> =
    ChartContext<'a, SVGBackend<'b>, Cartesian2d<WithKeyPoints<RangedCoordi64>, RangedCoordf64>>;
type Drawn<T> = std::result::Result<T, DrawingAreaErrorKind<std::io::Error>>;

/// A bar for each period: its count, and whether it was wholly recorded.
pub fn counts(bars: &[(Interval, f64, bool)], unit: &str, zone: &TimeZone) -> Result<String> {
    let span =
        bars.iter().map(|(period, ..)| *period).reduce(Interval::hull).unwrap_or(Interval::instant(Time(0)));
    draw(|area| {
        let mut chart = axes(area, span, bars.iter().map(|(_, count, _)| *count), unit, zone)?;
        let bar = |(period, count, is_whole): &(Interval, f64, bool)| {
            let gap = (period.end - period.start).0 / 16;
            Rectangle::new(
                [(period.start.0 + gap, 0.0), (period.end.0 - gap, *count)],
                BLUE.mix(if *is_whole { 1.0 } else { 0.35 }).filled(),
            )
        };
        chart.draw_series(bars.iter().map(bar)).map(drop)
    })
}

/// The Purdue coordination diagram. Each of `marks` is an arrival or a change of state, with its seconds in the cycle.
pub fn coordination(marks: &[(Time, String, f64)], zone: &TimeZone) -> Result<String> {
    let span = marks
        .iter()
        .map(|(time, ..)| Interval::instant(*time))
        .reduce(Interval::hull)
        .unwrap_or(Interval::instant(Time(0)));
    let points = |what: &'static str| {
        marks.iter().filter(move |(_, own, _)| own == what).map(|(time, _, seconds)| (time.0, *seconds))
    };
    draw(|area| {
        let mut chart =
            axes(area, span, marks.iter().map(|(.., seconds)| *seconds), "Seconds since red began", zone)?;
        chart.draw_series(
            points("Arrival").map(|point| Circle::new(point, 1, RGBColor(0x22, 0x26, 0x2b).filled())),
        )?;
        for (state, colour) in [
            ("Go", RGBColor(0x1a, 0x98, 0x50)),
            ("Caution", RGBColor(0xe6, 0xa1, 0x00)),
            ("Stop", RGBColor(0xd7, 0x30, 0x27)),
        ] {
            chart
                .draw_series([PathElement::new(points(state).collect::<Vec<_>>(), colour.stroke_width(2))])?;
        }
        Ok(())
    })
}

fn draw(paint: impl FnOnce(&Area) -> Drawn<()>) -> Result<String> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
    let outcome = paint(&area).and_then(|()| area.present());
    drop(area);
    outcome.map_err(|error| Diagnostic::new(format!("a chart cannot be drawn: {error}"))).map(|()| svg)
}

fn axes<'a, 'b>(
    area: &'a Area<'b>,
    span: Interval,
    values: impl Iterator<Item = f64>,
    unit: &str,
    zone: &TimeZone,
) -> Drawn<Chart<'a, 'b>> {
    let span = Interval::new(span.start, span.end.max(span.start + Duration::SECOND));
    let seconds = (span.end - span.start).seconds();
    let step = Duration::of_seconds(
        STEPS.into_iter().find(|step| seconds / *step as f64 <= 9.0).unwrap_or(seconds as i64 / 8),
    );
    let ticks = std::iter::successors(Some(period_of(span.start, step, zone).start), |last| {
        Some(period_of(*last, step, zone).end)
    });
    let ticks = ticks
        .take_while(|tick| *tick <= span.end)
        .filter(|tick| *tick >= span.start)
        .map(|tick| tick.0)
        .collect();
    let format = if step.seconds() < 60.0 {
        "%T"
    } else if step.seconds() < 86_400.0 {
        "%R"
    } else {
        "%-d %b"
    };
    let times = (span.start.0..span.end.0).with_key_points(ticks);
    let mut chart = ChartBuilder::on(area)
        .margin(10)
        .margin_right(28)
        .x_label_area_size(42)
        .y_label_area_size(58)
        .build_cartesian_2d(times, 0.0..1.08 * values.fold(5.0, f64::max))?;
    let label = |micros: &i64| clock(Time(*micros), zone, format);
    let zone_name = format!("Time ({})", clock(span.start, zone, "%Z"));
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .bold_line_style(GRID)
        .y_labels(6)
        .label_style(FONT)
        .axis_desc_style(FONT)
        .x_label_formatter(&label)
        .y_label_formatter(&|value| format!("{value:.0}"))
        .x_desc(zone_name)
        .y_desc(unit)
        .draw()?;
    Ok(chart)
}
