//! What `inspect` found in a file.

use std::collections::BTreeMap;
use std::io::{self, Write};

use itertools::Itertools;
use serde_json::json;

use super::{Format, Printer};
use crate::diagnostic::printable;
use crate::inspect::Contents;
use crate::model::{Bounds, number_text};

impl Printer {
    pub fn contents(&self, file: &str, contents: &Contents, out: &mut impl Write) -> io::Result<()> {
        let Contents { kind, span, extent, classes, properties, axioms, skipped, findings } = contents;
        if self.format == Format::Json {
            let whole = json!({
                "file": file, "kind": kind, "classes": classes, "properties": properties, "skipped": skipped,
                "audit": findings,
                "time": span.map(|span| [span.start.seconds(), span.end.seconds()]),
                "crs": extent.map(|(crs, _)| crs.to_string()),
                "extent": extent.map(|(_, Bounds { min, max })| [min.x, min.y, max.x, max.y]),
                "axioms": axioms.map(|(all, _)| all), "axioms_outside_ql": axioms.map(|(_, lost)| lost),
            });
            return writeln!(out, "{whole}");
        }
        let listed = |counts: &BTreeMap<String, usize>| {
            (!counts.is_empty())
                .then(|| counts.iter().map(|(name, count)| format!("{} {count}", printable(name))).join(", "))
        };
        let short = |number: f64| number_text((number * 1e6).round() / 1e6);
        let lines = [
            (
                "time",
                span.map(|span| {
                    format!(
                        "{} to {} ({})",
                        span.start.clock(&self.zone),
                        span.end.clock(&self.zone),
                        span.end - span.start
                    )
                }),
            ),
            (
                "extent",
                extent.map(|(crs, Bounds { min, max })| {
                    format!("{} {} to {} {} ({crs})", short(min.x), short(min.y), short(max.x), short(max.y))
                }),
            ),
            ("axioms", axioms.map(|(all, lost)| format!("{all}, of which {lost} outside OWL 2 QL"))),
            ("classes", listed(classes)),
            ("properties", listed(properties)),
            ("skipped", listed(skipped).or(Some("nothing".into()))),
        ];
        writeln!(out, "{}: {kind}", printable(file))?;
        lines
            .into_iter()
            .filter_map(|(title, text)| Some((title, text?)))
            .chain(findings.iter().map(|finding| ("audit", printable(finding).to_string())))
            .try_for_each(|(title, text)| writeln!(out, "  {title}: {text}"))
    }
}
