//! The arms of each junction, and what a study calls them.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::arms::{clockwise, compass_names};
use super::asker::Asker;
use crate::diagnostic::Result;
use crate::model::{HashMap, Interval};
use crate::spatial::{bearing_of, direction_of, dot};

/// Degrees within which the roads at a junction are one arm.
const SAME_ARM: f64 = 25.0;
/// The junction whose arms are gates.
pub const GATED: &str = "Site";

#[derive(Default)]
pub struct Junctions(pub BTreeMap<String, Vec<Arm>>);

pub struct Arm {
    pub name: String,
    /// Degrees clockwise from north, away from the junction.
    pub bearing: f64,
    /// What the patterns call it: its roads or lanes, or its gate.
    members: Vec<String>,
}

impl Junctions {
    pub fn of_map(asker: &mut Asker) -> Result<Self> {
        let streets = asker.look(
            &["Road", "name"],
            "q(road, street) : Road(road), name(road, street)",
            Interval::ALL,
        )?;
        let streets: HashMap<_, _> = streets.rows.iter().map(|row| (row[0].text(), row[1].text())).collect();
        let mut all: BTreeMap<String, Vec<Arm>> = BTreeMap::new();
        for row in asker.head("movements", "arm", Interval::ALL)?.rows {
            let (arms, road, bearing) =
                (all.entry(row[0].text()).or_default(), row[1].text(), row[2].number());
            match arms.iter_mut().find(|arm| {
                arm.members.contains(&road) || closeness(arm.bearing, bearing) > SAME_ARM.to_radians().cos()
            }) {
                Some(arm) => {
                    arm.bearing = bearing_of(
                        direction_of(arm.bearing) * arm.members.len() as f64 + direction_of(bearing),
                    );
                    arm.members.push(road);
                }
                None => arms.push(Arm { name: String::new(), bearing, members: vec![road] }),
            }
        }
        for arms in all.values_mut() {
            arms.sort_by(|a, b| clockwise(a.bearing, b.bearing));
            for (point, arm) in
                compass_names(&arms.iter().map(|arm| arm.bearing).collect_vec()).into_iter().zip(arms)
            {
                arm.name = arm
                    .members
                    .iter()
                    .find_map(|road| streets.get(road))
                    .map_or(point.clone(), |street| format!("{street} ({point})"));
            }
        }
        Ok(Self(all))
    }

    pub fn of_gates(asker: &mut Asker) -> Result<Self> {
        let arm = |row: &Vec<super::table::Field>| Arm {
            name: row[0].text(),
            bearing: row[3].number(),
            members: vec![row[0].text()],
        };
        let mut arms =
            asker.head("gate-movements", "gateArm", Interval::ALL)?.rows.iter().map(arm).collect_vec();
        arms.sort_by(|a, b| clockwise(a.bearing, b.bearing));
        Ok(Self((arms.len() > 1).then(|| (GATED.into(), arms)).into_iter().collect()))
    }

    /// The name of the arm that a pattern means by a road or a gate.
    pub fn arm_name(&self, junction: &str, member: &str) -> String {
        let mut arms = self.0.get(junction).into_iter().flatten();
        arms.find(|arm| arm.members.iter().any(|own| own == member))
            .map_or(member.into(), |arm| arm.name.clone())
    }
}

/// The cosine of the angle between two bearings.
fn closeness(a: f64, b: f64) -> f64 {
    dot(direction_of(a), direction_of(b))
}
