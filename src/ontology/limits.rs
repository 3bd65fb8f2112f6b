//! Refuses documents that would exhaust a parser's stack or memory, before one sees them.

use quick_xml::events::Event;

use crate::diagnostic::{Diagnostic, Result, line_at};
use crate::model::HashMap;

pub const MAX_DEPTH: usize = 128;
/// Bytes that a document's entities may add to it.
const MAX_EXPANSION: usize = 64 << 20;

pub fn too_deep() -> Diagnostic {
    Diagnostic::new(format!("it nests more than {MAX_DEPTH} deep, which is the limit"))
}

/// Also that it is whole: the RDF/XML parser takes the end of the text for the end of the document.
pub fn check_xml(text: &str, origin: &str) -> Result<()> {
    let (mut reader, mut open) = (quick_xml::Reader::from_str(text), 0);
    loop {
        let cause = match reader.read_event() {
            Ok(Event::Start(_)) if open == MAX_DEPTH => too_deep(),
            Ok(event @ (Event::Start(_) | Event::End(_))) => {
                open = if matches!(event, Event::Start(_)) { open + 1 } else { open.saturating_sub(1) };
                continue;
            }
            Ok(Event::DocType(_)) if let Err(cause) = check_entities(text) => cause,
            Ok(Event::Eof) if open == 0 => return Ok(()),
            Ok(Event::Eof) => Diagnostic::new("the file is truncated: it ends inside an element"),
            Ok(_) => continue,
            Err(error) => Diagnostic::new(format!("invalid XML: {error}")),
        };
        let at = (reader.buffer_position() as usize).min(text.trim_end().len());
        return Err(cause.on_line(origin, line_at(text, at)));
    }
}

/// An entity may use those before it, and must be text.
fn check_entities(text: &str) -> Result<()> {
    let mut sizes: HashMap<&str, usize> = HashMap::default();
    let expansion = |text: &str, sizes: &HashMap<&str, usize>| {
        text.split('&')
            .skip(1)
            .filter_map(|rest| sizes.get(rest.split_once(';')?.0))
            .fold(0, |sum: usize, size| sum.saturating_add(*size))
    };
    let declared = text.split("<!ENTITY").skip(1).filter_map(|declaration| {
        let (name, rest) = declaration.trim_start().split_once(char::is_whitespace)?;
        let quote = rest.trim_start().chars().next().filter(|quote| ['"', '\''].contains(quote))?;
        Some((name, rest.split(quote).nth(1)?))
    });
    for (name, value) in declared {
        let is_known = |reference: &str| {
            reference.starts_with('#')
                || sizes.contains_key(reference)
                || ["amp", "lt", "gt", "quot", "apos"].contains(&reference)
        };
        if value.contains('<')
            || !value.split('&').skip(1).all(|rest| is_known(rest.split(';').next().unwrap_or(rest)))
        {
            return Err(Diagnostic::new(format!(
                "the entity `{name}` holds markup, or uses one that is not declared before it"
            )));
        }
        let size = expansion(value, &sizes).saturating_add(value.len());
        sizes.entry(name).and_modify(|known| *known = size.max(*known)).or_insert(size);
    }
    if expansion(text, &sizes) > MAX_EXPANSION {
        return Err(Diagnostic::new(format!(
            "its entities expand to more than {} MiB, which is the limit",
            MAX_EXPANSION >> 20
        )));
    }
    Ok(())
}
