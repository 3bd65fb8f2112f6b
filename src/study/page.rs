//! A study as one HTML file that needs nothing else.

use itertools::Itertools;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};

use super::table::{Field, Table, clock, is_one_day};
use super::{Block, Section, Study};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Duration, Time, number_text};

const TEMPLATES: [(&str, &str); 4] = [
    ("page.html", include_str!("templates/page.html")),
    ("page.css", include_str!("templates/page.css")),
    ("plan.html", include_str!("templates/plan.html")),
    ("turning-diagram.html", include_str!("templates/turning-diagram.html")),
];
/// The rows of a table that the page shows.
const MAX_ROWS: usize = 200;
/// The headings of the columns whose titles are no plain words, and of the words that the patterns run together.
const WORDS: [(&str, &str); 30] = [
    ("kmh", "Speed (km/h)"),
    ("other_kmh", "Other's speed (km/h)"),
    ("mean_kmh", "Mean (km/h)"),
    ("p85_kmh", "85th percentile (km/h)"),
    ("limit_kmh", "Limit (km/h)"),
    ("top_kmh", "Top speed (km/h)"),
    ("mean_s", "Mean (s)"),
    ("median_s", "Median (s)"),
    ("p85_s", "85th percentile (s)"),
    ("max_s", "Longest (s)"),
    ("delay_s", "Mean delay (s)"),
    ("stops", "Stops a vehicle"),
    ("on_green_percent", "On green (%)"),
    ("failed_percent", "Failed (%)"),
    ("max_metres", "Length (m)"),
    ("max_vehicles", "Vehicles"),
    ("min_ttc", "TTC (s)"),
    ("pet", "PET (s)"),
    ("max_drac", "DRAC (m/s²)"),
    ("other_class", "Other's class"),
    ("seconds_into_red", "Into red (s)"),
    ("on_green", "On green"),
    ("UTurn", "U-turn"),
    ("RearEnd", "Rear-end"),
    ("LaneChange", "Lane change"),
    ("GapOut", "Gap-out"),
    ("MaxOut", "Max-out"),
    ("ForceOff", "Force-off"),
    ("RoadUser", "No class"),
    ("VulnerableRoadUser", "On foot or by bicycle"),
];

/// Text is escaped, since the templates' names end in `.html`.
pub fn render(template: &str, values: Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.add_filter("words", |word: &str| in_words(word));
    let outcome = TEMPLATES.iter().try_for_each(|(name, text)| environment.add_template(name, text));
    outcome
        .and_then(|()| environment.get_template(template)?.render(values))
        .map_err(|error| Diagnostic::new(format!("the page cannot be laid out: {error}")))
}

pub fn write(study: &Study) -> Result<String> {
    let zone = &study.zone;
    let is_one_day = is_one_day(study.span, zone);
    let has_dates = clock(study.span.start, zone, "%Y").as_str() > "1970";
    let block = |block: &Block| match block {
        Block::Heading(text) => context! { heading => text },
        Block::Text(text) => context! { text },
        Block::Figure(svg, caption) => context! { svg => Value::from_safe_string(svg.clone()), caption },
        Block::Table(table) => {
            context! { table => shown(&table.without_empty_columns(), |time| clock(time, zone, if is_one_day { "%T%.1f" } else { "%F %T" })) }
        }
    };
    let section = |section: &Section| context! { title => section.title, needs => section.needs, blocks => section.blocks.iter().map(block).collect_vec() };
    let dated = |time, with_date: bool| {
        clock(time, zone, if with_date && has_dates { "%A, %-d %B %Y, %T" } else { "%T" })
    };
    let values = context! {
        title => study.title.clone(),
        when => format!("{} to {}", dated(study.span.start, true), dated(study.span.end, !is_one_day)),
        zone => has_dates.then(|| study.zone_name()),
        period => length_in_words(study.period),
        headlines => study.sections.iter().flat_map(|section| &section.headlines).cloned().collect_vec(),
        sections => study.sections.iter().map(section).collect_vec(),
        sources => study.sources.clone(),
        audit => study.audit.clone(),
        definitions => Serde(&study.definitions),
        gates => study.found_gates.as_ref().map(|text| percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()),
        version => env!("CARGO_PKG_VERSION"),
    };
    render("page.html", values)
}

pub fn length_in_words(length: Duration) -> String {
    let unit = [(86_400, "d"), (3600, "h"), (60, "min")]
        .into_iter()
        .find(|(seconds, _)| length.0 % Duration::of_seconds(*seconds).0 == 0);
    let (seconds, symbol) = unit.unwrap_or((1, "s"));
    format!("{} {symbol}", number_text(length.seconds() / seconds as f64))
}

fn in_words(word: &str) -> String {
    WORDS.iter().find(|(known, _)| *known == word).map_or(word, |(_, words)| words).into()
}

fn shown(table: &Table, time: impl Fn(Time) -> String) -> Value {
    let numbers = |column: usize| {
        table
            .rows
            .iter()
            .filter_map(move |row| if let Field::Number(number) = row[column] { Some(number) } else { None })
    };
    // As many decimals as the column needs, which is fewer for large numbers.
    let decimals = |column: usize| {
        if numbers(column).all(|number| number.fract() == 0.0) {
            0
        } else if numbers(column).all(|number| number.abs() < 10.0) {
            2
        } else {
            1
        }
    };
    let formats =
        (0..table.columns.len()).map(|column| numbers(column).next().map(|_| decimals(column))).collect_vec();
    let cell = |(field, decimals): (&Field, &Option<usize>)| match field {
        Field::Number(number) => format!("{number:.*}", decimals.unwrap_or(0)),
        Field::Time(instant) => time(*instant),
        Field::Shape(shape) => shape
            .vertices()
            .first()
            .map(|at| format!("{}, {}", number_text(at.x), number_text(at.y)))
            .unwrap_or_default(),
        other => in_words(&other.text()),
    };
    let (body, total) = table.rows.split_at(table.rows.len() - usize::from(table.has_total));
    let cells = |row: &Vec<Field>| row.iter().zip(&formats).map(cell).collect_vec();
    context! {
        caption => table.caption.clone(),
        groups => table.groups.clone(),
        columns => table.columns.iter().map(|title| in_words(title)).collect_vec(),
        numeric => formats.iter().map(Option::is_some).collect_vec(),
        rows => body.iter().take(MAX_ROWS).map(cells).collect_vec(),
        total => total.first().map(cells),
        more => body.len().saturating_sub(MAX_ROWS),
    }
}
