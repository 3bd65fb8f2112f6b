//! Builds the Timely dataflow of a distributed plan. Its timestamps number the ticks.

use std::cell::RefCell;
use std::rc::Rc;

use timely::dataflow::operators::{Concat, ConnectLoop, Enter, Leave, LoopVariable, OkErr};
use timely::dataflow::{Scope, StreamVec};
use timely::progress::Timestamp;

use super::message::{Message, Outbox, Tick};
use super::operators::Operators;
use crate::cluster::network::{Envelope, Source, stage};
use crate::cluster::plan::Step;

type Messages<'s, T> = StreamVec<'s, T, Envelope<Message>>;
type Shared = Rc<RefCell<Operators>>;

/// Each process sends itself a `Tick` through the source, and `operators` has it among its finished ones in the end.
pub fn build(scope: Scope<u64>, steps: Vec<Step>, operators: &Shared) -> Source<Message> {
    let (source, mut stream) = Source::new(scope);
    for step in steps {
        let Step::Loop(recursion, body) = step else {
            stream = plain_stage(stream, step, operators);
            continue;
        };
        stream = scope.iterative::<u64, _, _>(|inner| {
            let (feedback, repeated) = inner.loop_variable(1);
            let found = stream.enter(inner).concat(repeated);
            let merged = operator(found, "Merge", operators, move |own, time, tick, outbox| {
                own.merge(&recursion, time.inner, tick, outbox);
            });
            // This stage only hears whether any process has new rows.
            let decided = operator(merged, "Decide", operators, |_, _, _, _| {});
            let (growing, done): (Messages<_>, Messages<_>) =
                decided.ok_err(|envelope| match &envelope.message {
                    Message::Tick(tick) if tick.has_grown => Ok(envelope),
                    _ => Err(envelope),
                });
            body.into_iter()
                .fold(growing, |stream, step| plain_stage(stream, step, operators))
                .connect_loop(feedback);
            done.leave(scope)
        });
    }
    let changes = operator(stream, "Compare", operators, |own, _, tick, outbox| own.compare(tick, outbox));
    let operators = operators.clone();
    stage(changes, "Report", move |_, envelopes| {
        let mut own = operators.borrow_mut();
        let tick = own.receive(envelopes);
        own.finished.push_back(tick);
        Vec::new()
    });
    source
}

fn plain_stage<'s, T: Timestamp>(input: Messages<'s, T>, step: Step, operators: &Shared) -> Messages<'s, T> {
    let Step::Stage(operations) = step else { unreachable!("loops are not nested") };
    operator(input, "Evaluate", operators, move |own, _, tick, outbox| {
        operations.iter().for_each(|(query, operation)| own.run(*query, operation, tick, outbox));
    })
}

/// A stage that takes in the messages of a tick, works on it, and hands it on.
fn operator<'s, T: Timestamp>(
    input: Messages<'s, T>,
    name: &str,
    operators: &Shared,
    work: impl Fn(&mut Operators, &T, &mut Tick, &mut Outbox) + 'static,
) -> Messages<'s, T> {
    let operators = operators.clone();
    stage(input, name, move |time, envelopes| {
        let (mut own, mut outbox) = (operators.borrow_mut(), Vec::new());
        let mut tick = own.receive(envelopes);
        work(&mut own, time, &mut tick, &mut outbox);
        outbox.push((own.partition.rank, Message::Tick(tick)));
        outbox
    })
}
