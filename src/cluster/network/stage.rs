//! The two kinds of Timely operator that the cluster's dataflows are made of.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use timely::ExchangeData;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::core::unordered_input::{UnorderedHandle, UnorderedInput};
use timely::dataflow::operators::{ActivateCapability, Operator};
use timely::dataflow::{Scope, StreamVec};
use timely::progress::Timestamp;

/// A message, with the ranks of its sender and its receiver.
#[derive(Serialize, Deserialize)]
pub struct Envelope<M> {
    pub from: usize,
    pub to: usize,
    pub message: M,
}

type Batches<M> = CapacityContainerBuilder<Vec<Envelope<M>>>;

/// A dataflow's input, whose timestamps count from 0.
pub struct Source<M: 'static> {
    handle: UnorderedHandle<u64, Batches<M>>,
    capability: ActivateCapability<u64>,
    rank: usize,
}

impl<M> Source<M> {
    pub fn new(scope: Scope<'_, u64>) -> (Self, StreamVec<'_, u64, Envelope<M>>) {
        let ((handle, capability), stream) = scope.new_unordered_input::<Batches<M>>();
        (Self { handle, capability, rank: scope.index() }, stream)
    }

    /// Sends all messages of the next timestamp, each with its receiver.
    pub fn send(&mut self, messages: impl IntoIterator<Item = (usize, M)>) {
        let envelopes = messages.into_iter().map(|(to, message)| Envelope { from: self.rank, to, message });
        self.handle.activate().session(&self.capability).give_iterator(envelopes);
        self.capability.downgrade(&(self.capability.time() + 1));
    }
}

/// An exchange, and an operator behind it. Once the frontier has passed a timestamp, `work` gets all its messages in
/// the order of their senders, and gives those for the next stage, each with its receiver.
pub fn stage<'s, T: Timestamp, M: ExchangeData>(
    input: StreamVec<'s, T, Envelope<M>>,
    name: &str,
    mut work: impl FnMut(&T, Vec<Envelope<M>>) -> Vec<(usize, M)> + 'static,
) -> StreamVec<'s, T, Envelope<M>> {
    let (from, mut waiting) = (input.scope().index(), BTreeMap::new());
    let by_receiver = Exchange::new(|envelope: &Envelope<M>| envelope.to as u64);
    input.unary_frontier::<Batches<M>, _, _, _>(by_receiver, name, move |_, _| {
        move |(input, frontier), output| {
            input.for_each(|capability, envelopes| {
                let time = capability.stamp().iter().next().cloned().unwrap_or_else(T::minimum);
                let held = capability.delayed(&time, 0);
                waiting.entry(time).or_insert((held, Vec::new())).1.append(envelopes);
            });
            for (time, (capability, mut envelopes)) in
                waiting.extract_if(.., |time, _| !frontier.less_equal(time))
            {
                envelopes.sort_by_key(|envelope| envelope.from);
                let messages = work(&time, envelopes).into_iter();
                output.session(&capability).give_iterator(messages.map(|(to, message)| Envelope {
                    from,
                    to,
                    message,
                }));
            }
        }
    })
}
