//! The geometries that individuals stand for in spatial atoms.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use geo_types::{Geometry, GeometryCollection};
use itertools::Itertools;

use super::{Context, scan};
use crate::model::{HashMap, Name, Time, Value};
use crate::plan::BuiltinSources;

pub const NO_GEOMETRY: &str =
    "no individual in this rule's spatial atoms has a hasGeo; for a road user, use its position from `pos`";

/// Read when the first individual is asked for.
pub struct Geometries {
    map: Arc<BuiltinSources>,
    until: Time,
    by_name: OnceLock<HashMap<Name, Placed>>,
    hit: AtomicBool,
    missed: AtomicBool,
}

pub struct Placed {
    pub parts: Vec<Value>,
    pub whole: Value,
}

impl Geometries {
    pub fn new(map: Arc<BuiltinSources>, until: Time) -> Self {
        Self { map, until, by_name: OnceLock::new(), hit: false.into(), missed: false.into() }
    }

    pub fn all(&self, context: &Context) -> &HashMap<Name, Placed> {
        self.by_name.get_or_init(|| self.read(context))
    }

    pub fn of(&self, name: Name, context: &Context) -> Option<&Placed> {
        let found = self.all(context).get(&name);
        let flag = if found.is_some() { &self.hit } else { &self.missed };
        if !flag.load(Relaxed) {
            flag.store(true, Relaxed);
        }
        found
    }

    /// Whether individuals were asked for since the last call, and none ever had a geometry.
    pub fn found_none(&self) -> bool {
        self.missed.load(Relaxed) && self.missed.swap(false, Relaxed) && !self.hit.load(Relaxed)
    }

    fn read(&self, context: &Context) -> HashMap<Name, Placed> {
        let pairs = |members| scan::pairs(members, context.snapshot, self.until, None);
        let texts = pairs(&self.map.as_wkt).into_group_map();
        let linked = pairs(&self.map.has_geometry).flat_map(|(name, node)| {
            node.name()
                .and_then(|node| texts.get(&node))
                .into_iter()
                .flatten()
                .map(move |geometry| (name, geometry.clone()))
        });
        let all = pairs(&self.map.has_geo)
            .chain(pairs(&self.map.as_wkt))
            .chain(linked)
            .filter(|(_, value)| value.bounds().is_some());
        let place = |(name, parts): (Name, Vec<Value>)| {
            let parts =
                parts.into_iter().sorted_by(|a, b| a.total_order(b, context.names)).dedup().collect_vec();
            let whole = match &parts[..] {
                [only] => only.clone(),
                _ => Value::from_geometry(Geometry::GeometryCollection(GeometryCollection(
                    parts.iter().filter_map(Value::geometry).collect(),
                )))?,
            };
            Some((name, Placed { parts, whole }))
        };
        all.into_group_map().into_iter().filter_map(place).collect()
    }
}
