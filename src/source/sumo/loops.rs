//! The output of induction loops.

use super::time_in;
use crate::diagnostic::Result;
use crate::model::{Batch, Interval, Validity, Value};
use crate::source::file::SourceFile;
use crate::source::intake::Intake;
use crate::source::{kilometres_per_hour, xml};

const MEASURES: [(&str, &str); 4] =
    [("nVehContrib", "vehicleCount"), ("flow", "flow"), ("occupancy", "occupancy"), ("speed", "meanSpeed")];

pub fn read(file: SourceFile, intake: &mut Intake) -> Result<()> {
    let (mut batch, mut known) = (Batch::new(&file.name), crate::model::HashSet::default());
    xml::each_element(file, |element| {
        let name = || element.required("id").map(|id| format!("loop_{id}"));
        match element.name {
            "interval" if element.text("nVehContrib").is_some() => {
                let (start, end) = (time_in(element, "begin")?, time_in(element, "end")?);
                for (attribute, property) in MEASURES {
                    // Without a vehicle the speed is -1.
                    if let Some(number) =
                        element.number(attribute)?.filter(|number| *number >= 0.0 && start <= end)
                    {
                        let value = Value::Number(if attribute == "speed" {
                            kilometres_per_hour(number)
                        } else {
                            number
                        });
                        batch.property(
                            property,
                            &name()?,
                            value,
                            Validity::During(Interval::new(start, end)),
                        );
                    }
                }
            }
            "instantOut" if element.text("state") == Some("enter") => {
                let vehicle = Value::Name(batch.names.word(element.required("vehID")?));
                batch.property("detects", &name()?, vehicle, Validity::At(time_in(element, "time")?));
            }
            "interval" => {
                batch.skip("intervals of other detectors than induction loops");
                return Ok(());
            }
            _ => return Ok(()),
        }
        if known.insert(name()?) {
            batch.class("InductionLoop", &name()?);
        }
        intake.offer(&mut batch)
    })?;
    intake.accept(batch)
}
