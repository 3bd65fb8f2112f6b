//! Operations that all processes call together, to agree on something or to hand each other facts. Each type of value
//! has a dataflow of its own, with one timestamp for each call.

use std::any::TypeId;
use std::cell::Cell;
use std::fmt::Debug;
use std::rc::Rc;

use timely::ExchangeData;

use super::{Packed, Peers, Portable, Source, stage};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Names;

/// A dataflow's input, and where its last stage leaves the values of a timestamp.
type Channel<T> = (Source<T>, Rc<Cell<Option<Vec<T>>>>);

impl Peers {
    /// Sends each process its part, and gives what each has sent here, by rank.
    fn exchange<T: ExchangeData>(&self, parts: Vec<T>) -> Result<Vec<T>> {
        let open = |scope: timely::dataflow::Scope<u64>| -> Channel<T> {
            let ((source, stream), arrived) = (Source::new(scope), Rc::new(Cell::new(None)));
            let slot = arrived.clone();
            stage(stream, "Collect", move |_, envelopes| {
                slot.set(Some(envelopes.into_iter().map(|envelope| envelope.message).collect()));
                Vec::new()
            });
            (source, arrived)
        };
        let mut channels = self.channels.borrow_mut();
        let channel = channels.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(self.dataflow(open)));
        let (source, arrived) =
            channel.downcast_mut::<Channel<T>>().expect("a channel is filed under its type");
        source.send(parts.into_iter().enumerate());
        loop {
            self.step()?;
            if let Some(all) = arrived.take() {
                return Ok(all);
            }
        }
    }

    /// As `exchange`, for parts that hold names.
    pub fn all_to_all<T: Portable + ExchangeData>(&self, parts: Vec<T>, names: &mut Names) -> Result<Vec<T>> {
        let pack = |(process, part)| match process == self.partition.rank {
            true => Packed::for_self(part),
            false => Packed::new(part, names),
        };
        let all = self.exchange(parts.into_iter().enumerate().map(pack).collect())?;
        Ok(all.into_iter().map(|packed| packed.open(names)).collect())
    }

    /// Sends `own` to every process, and gives the value of each, by rank.
    pub fn all_gather<T: Portable + ExchangeData + Clone>(
        &self,
        own: T,
        names: &mut Names,
    ) -> Result<Vec<T>> {
        self.all_to_all(vec![own; self.partition.count], names)
    }

    /// As `all_gather`, for a value that holds no names.
    pub fn all_gather_plain<T: ExchangeData + Clone>(&self, own: T) -> Result<Vec<T>> {
        self.exchange(vec![own; self.partition.count])
    }

    pub fn any(&self, holds_here: bool) -> Result<bool> {
        Ok(self.all_gather_plain(holds_here)?.contains(&true))
    }

    /// Fails on all processes unless they all pass the same value.
    pub fn require_equal(&self, what: &str, own: impl Debug) -> Result<()> {
        let all = self.all_gather_plain(format!("{own:?}"))?;
        let Some(other) = all.iter().position(|theirs| *theirs != all[0]) else { return Ok(()) };
        let cause = Diagnostic::new(format!("processes 0 and {other} have different {what}"));
        Err(cause.hint("start all from one build, with the same queries, ontologies and flags"))
    }
}
