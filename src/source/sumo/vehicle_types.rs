//! vTypes: the class and size behind an FCD `type`.

use crate::diagnostic::Result;
use crate::model::HashMap;
use crate::source::file::SourceFile;
use crate::source::xml;

#[derive(Clone, Copy)]
pub struct VehicleType {
    /// A class beyond the papers' comes with one of theirs, which any ontology is likely to have.
    pub classes: &'static [&'static str],
    /// Length and width in metres.
    pub size: Option<[f64; 2]>,
}

#[derive(Default)]
pub struct VehicleTypes(HashMap<String, VehicleType>);

impl VehicleTypes {
    pub fn read(&mut self, file: SourceFile) -> Result<()> {
        xml::each_element(file, |element| {
            if element.name == "vType" {
                let id = element.required("id")?;
                let mut found = element
                    .text("vClass")
                    .map(of_class)
                    .or_else(|| predefined(id))
                    .unwrap_or_else(|| of_class("passenger"));
                let [length, width] = found.size.map_or([None; 2], |size| size.map(Some));
                found.size = element
                    .number("length")?
                    .or(length)
                    .zip(element.number("width")?.or(width))
                    .map(Into::into);
                self.0.insert(id.into(), found);
            }
            Ok(())
        })
    }

    /// SUMO calls a type that one vehicle has changed `type@vehicle`.
    pub fn get(&self, id: &str) -> Option<VehicleType> {
        [id, id.split('@').next()?]
            .into_iter()
            .find_map(|id| self.0.get(id).copied().or_else(|| predefined(id)))
    }
}

fn predefined(id: &str) -> Option<VehicleType> {
    Some(of_class(match id {
        "DEFAULT_VEHTYPE" => "passenger",
        "DEFAULT_PEDTYPE" => "pedestrian",
        "DEFAULT_BIKETYPE" => "bicycle",
        "DEFAULT_TAXITYPE" => "taxi",
        "DEFAULT_RAILTYPE" => "rail",
        _ => return None,
    }))
}

/// With SUMO's default size for that vClass.
pub fn of_class(class: &str) -> VehicleType {
    let (classes, size): (&[&str], _) = match class {
        "passenger" | "private" | "ignoring" | "hov" | "evehicle" | "vip" | "authority" => {
            (&["Car"], [5.0, 1.8])
        }
        "taxi" => (&["Car", "Taxi"], [5.0, 1.8]),
        "army" | "custom1" | "custom2" => (&["Vehicle"], [5.0, 1.8]),
        "emergency" => (&["Vehicle", "EmergencyVehicle"], [6.5, 2.16]),
        "bus" => (&["Bus"], [12.0, 2.5]),
        "coach" => (&["Bus"], [14.0, 2.6]),
        "delivery" => (&["Truck", "Van"], [6.5, 2.16]),
        "truck" => (&["Truck"], [7.1, 2.4]),
        "trailer" => (&["Truck"], [16.5, 2.55]),
        "motorcycle" => (&["Motorcycle"], [2.2, 0.9]),
        "moped" => (&["Motorcycle"], [2.1, 0.78]),
        "tram" => (&["Tram"], [22.0, 2.4]),
        "bicycle" => (&["Bicycle"], [1.6, 0.65]),
        "pedestrian" => (&["Pedestrian"], [0.215, 0.478]),
        _ => return VehicleType { classes: &["Vehicle"], size: None },
    };
    VehicleType { classes, size: Some(size) }
}
