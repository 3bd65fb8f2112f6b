//! The names and states of signal groups, as recordings give them.

use std::borrow::Cow;

/// J2735's `MovementPhaseState` in the order of its numbers, each with its state and with other words for it.
const STATES: [(&str, &[&str]); 10] = [
    ("Dark", &["unavailable", "unknown"]),
    ("Dark", &["dark", "off"]),
    ("Caution", &["stopthenproceed", "flashingred"]),
    ("Stop", &["stopandremain", "red", "stop"]),
    ("Stop", &["premovement", "redyellow", "redamber"]),
    ("Go", &["permissivemovementallowed", "green", "go"]),
    ("Go", &["protectedmovementallowed"]),
    ("Caution", &["permissiveclearance", "yellow", "amber", "caution"]),
    ("Caution", &["protectedclearance"]),
    ("Caution", &["cautionconflictingtraffic", "flashingyellow", "flashingamber"]),
];

pub fn state_of_code(code: u8) -> Option<&'static str> {
    STATES.get(usize::from(code)).map(|(state, _)| *state)
}

pub fn state_of_word(word: &str) -> Option<&'static str> {
    let letters = word.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    STATES.iter().find(|(_, words)| words.contains(&&*letters)).map(|(state, _)| *state)
}

/// A number gets a prefix, since a track may have the same. So `5` and `Traffic light 5` are `signal_5`.
pub fn signal_name(id: &str) -> Cow<'_, str> {
    let word = id.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_numbered = word.len() < id.len()
        && ["", "trafficlight"].contains(&&*word.to_lowercase().replace([' ', '_'], ""));
    if is_numbered { format!("signal_{}", &id[word.len()..]).into() } else { id.into() }
}
