//! Between the database's ids and the engine's names.

use itertools::Itertools;
use postgres::GenericClient;
use postgres::types::Type;

use super::catalog::StoredPredicate;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{HashMap, HashSet, Name, Names, Predicate};
use crate::ontology::{Usage, Vocabulary};

#[derive(Default)]
pub struct Dictionary {
    names: HashMap<i32, Name>,
    /// Once it has forgotten any, the ids that it has learnt since they were last taken.
    relearnt: Option<Vec<i32>>,
}

impl StoredPredicate {
    pub fn meaning(&self, vocabulary: &Vocabulary, names: &mut Names) -> Predicate {
        Predicate {
            name: vocabulary.stored_meaning(&self.text, self.is_iri, self.kind.into(), names),
            kind: self.kind,
        }
    }
}

impl Dictionary {
    /// Fetches those of `ids` that it does not know.
    pub fn learn(
        &mut self,
        client: &mut impl GenericClient,
        ids: impl Iterator<Item = i32>,
        vocabulary: &Vocabulary,
        names: &mut Names,
    ) -> Result<()> {
        let unknown: HashSet<i32> = ids.filter(|id| !self.names.contains_key(id)).collect();
        if unknown.is_empty() {
            return Ok(());
        }
        self.relearnt.iter_mut().for_each(|relearnt| relearnt.extend(&unknown));
        let select = "SELECT id, text, is_iri FROM wayside.name WHERE id IN (SELECT unnest($1)) ORDER BY id";
        let rows = client
            .query_typed(select, &[(&unknown.iter().sorted_unstable().collect_vec(), Type::INT4_ARRAY)])?;
        if rows.len() < unknown.len() {
            return Err(Diagnostic::new(
                "the database is damaged: facts refer to names that are missing from wayside.name",
            ));
        }
        self.names.extend(rows.iter().map(|row| {
            (
                row.get::<_, i32>(0),
                vocabulary.stored_meaning(row.get(1), row.get(2), Usage::Individual, names),
            )
        }));
        Ok(())
    }

    pub fn forget(&mut self, goes: impl Fn(Name) -> bool) {
        self.names.retain(|_, name| !goes(*name));
        self.relearnt.get_or_insert_default();
    }

    pub fn take_relearnt(&mut self) -> Vec<i32> {
        self.relearnt.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The id must have been learnt.
    pub fn name(&self, id: i32) -> Name {
        self.names[&id]
    }
}

/// The id of each name, which is stored if it is new, and whether an IRI was. Only the holder of the commit lock may call it.
pub fn store_names(
    client: &mut impl GenericClient,
    wanted: &[Name],
    are_individuals: bool,
    names: &Names,
) -> Result<(HashMap<Name, i32>, bool)> {
    const STORE: &str = "
        WITH wanted AS (SELECT * FROM unnest($1::text[], $2::bool[], $3::text[]) WITH ORDINALITY w (text, is_iri, local, n)),
        found AS (SELECT w.n, k.id FROM wanted w JOIN wayside.name k USING (text, is_iri)),
        promoted AS (UPDATE wayside.name SET is_individual = true WHERE $4 AND NOT is_individual AND id IN (SELECT id FROM found)),
        added AS (
            INSERT INTO wayside.name (text, is_iri, local, is_individual)
            SELECT text, is_iri, local, $4 FROM wanted w WHERE NOT EXISTS (SELECT FROM found f WHERE f.n = w.n) ORDER BY n
            RETURNING id, text, is_iri)
        SELECT n, id, false FROM found UNION ALL SELECT w.n, a.id, is_iri FROM added a JOIN wanted w USING (text, is_iri)";
    if wanted.is_empty() {
        return Ok(Default::default());
    }
    let (texts, iris, locals): (Vec<&str>, Vec<bool>, Vec<&str>) =
        wanted.iter().map(|&name| (names.text(name), names.is_iri(name), names.local(name))).multiunzip();
    let rows = client.query(STORE, &[&texts, &iris, &locals, &are_individuals])?;
    let ids = rows.iter().map(|row| (wanted[row.get::<_, i64>(0) as usize - 1], row.get(1))).collect();
    Ok((ids, rows.iter().any(|row| row.get(2))))
}
