//! When each name was first and last seen in each stream.

use itertools::Itertools;
use postgres::Client;

use crate::diagnostic::Result;
use crate::model::{HashMap, Interval, Name, Side};
use crate::snapshot::Table;

/// By predicate, whether it is the object, and name. It is written once a transaction, since
/// each further update of a row would walk all of that transaction's versions of it.
#[derive(Default)]
pub struct Presence(HashMap<(i32, bool, i32), Interval>);

impl Presence {
    pub fn widen(&mut self, predicate: i32, table: &Table, name_ids: &HashMap<Name, i32>) {
        for side in [Side::Subject, Side::Object] {
            for (name, seen) in table.seen(side).iter() {
                let known = self.0.entry((predicate, side == Side::Object, name_ids[name])).or_insert(*seen);
                *known = known.hull(*seen);
            }
        }
    }

    pub fn write(&mut self, client: &mut Client) -> Result<()> {
        const WIDEN: &str = "
            INSERT INTO wayside.presence AS p SELECT * FROM unnest($1::int[], $2::bool[], $3::int[], $4::bigint[], $5::bigint[])
            ON CONFLICT (predicate, is_object, name) DO UPDATE
            SET first_us = least(p.first_us, excluded.first_us), last_us = greatest(p.last_us, excluded.last_us)
            WHERE excluded.first_us < p.first_us OR excluded.last_us > p.last_us";
        let rows = self.0.drain().sorted_unstable().map(|((predicate, is_object, name), seen)| {
            (predicate, is_object, name, seen.start.0, seen.end.0)
        });
        let (predicates, sides, names, firsts, lasts): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            rows.multiunzip();
        client.execute(WIDEN, &[&predicates, &sides, &names, &firsts, &lasts])?;
        Ok(())
    }
}
