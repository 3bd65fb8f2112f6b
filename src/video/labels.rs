//! From a model's labels to the ontology's classes.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};

/// COCO's first eight labels, which are all its road users.
const COCO: [&str; 8] = ["person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck"];
const CLASSES: [(&str, &[&str]); 8] = [
    ("Pedestrian", &["person", "pedestrian", "people"]),
    ("Bicycle", &["bicycle", "bike", "cyclist"]),
    ("Car", &["car"]),
    ("Motorcycle", &["motorcycle", "motorbike", "motor"]),
    ("Bus", &["bus"]),
    ("Tram", &["train", "tram"]),
    ("Truck", &["truck", "lorry", "van"]),
    ("Vehicle", &["vehicle"]),
];

/// For each of `count` outputs its class, or `None` for what is no road user.
pub fn classes(labels: &[String], count: usize) -> Result<Vec<Option<Arc<str>>>> {
    let coco = |first: usize| {
        (0..count).map(move |index| {
            index.checked_sub(first).and_then(|index| COCO.get(index)).copied().unwrap_or("")
        })
    };
    let labels: Vec<&str> = match count {
        _ if labels.len() == count => labels.iter().map(String::as_str).collect(),
        _ if !labels.is_empty() => {
            return Err(Diagnostic::new(format!(
                "it has {count} classes, but {} labels are given",
                labels.len()
            )));
        }
        80 => coco(0).collect(),
        // COCO's original numbers, which start at 1 and have gaps further on.
        91 => coco(1).collect(),
        _ => {
            return Err(Diagnostic::new(format!("it has {count} classes, so they are not COCO's"))
                .hint("name them in order, as in --labels car,bus,person"));
        }
    };
    let class = |label: &&str| {
        CLASSES
            .iter()
            .find(|(_, words)| words.contains(&&*label.trim().to_lowercase()))
            .map(|(class, _)| Arc::from(*class))
    };
    let classes: Vec<_> = labels.iter().map(class).collect();
    if classes.iter().all(Option::is_none) {
        let cause = Diagnostic::new(format!(
            "none of its classes is a road user: {}",
            crate::diagnostic::excerpt(&labels.join(", "))
        ));
        return Err(cause.hint(
            "rename them with --labels, using person, bicycle, car, motorcycle, bus, tram, truck or vehicle",
        ));
    }
    Ok(classes)
}

/// Ultralytics keeps them in the model, as Python prints `{0: 'person', 1: 'bicycle'}`.
pub fn from_metadata(names: &str) -> Vec<String> {
    let entries = names.trim_matches(['{', '}']).split(": ").skip(1);
    entries
        .map(|entry| {
            entry.trim_start_matches(['\'', '"']).split(['\'', '"']).next().unwrap_or_default().to_owned()
        })
        .collect()
}
