//! Traffic-light states: one letter for each link.

use super::{each_element, signal_group, time_in};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, HashMap, Name, Value};
use crate::source::file::SourceFile;
use crate::source::intake::Intake;

pub fn read(file: SourceFile, intake: &mut Intake) -> Result<()> {
    let mut batch = Batch::new(&file.name);
    let stream = batch.stream("hasState");
    let [stop, caution, go, dark] = ["Stop", "Caution", "Go", "Dark"].map(|state| batch.names.word(state));
    let mut groups: HashMap<String, Vec<Name>> = HashMap::default();
    each_element(file, |element| {
        if element.name != "tlsState" {
            return Ok(());
        }
        let (time, controller) = (time_in(element, "time")?, element.required("id")?);
        let groups = groups.entry(controller.into()).or_default();
        for (link, letter) in element.required("state")?.chars().enumerate() {
            let state = match letter {
                'r' | 'R' | 'u' => stop,
                'y' | 'Y' | 'o' | 's' => caution,
                'g' | 'G' => go,
                'O' => dark,
                other => return Err(Diagnostic::new(format!("`{other}` is no signal state"))),
            };
            if link == groups.len() {
                groups.push(batch.names.word(&signal_group(controller, link)));
            }
            batch.streams[stream].1.push(groups[link], time, Value::Name(state));
        }
        intake.offer(&mut batch)
    })?;
    intake.accept(batch)
}
