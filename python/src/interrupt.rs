//! Runs work without the GIL, so that other threads go on and Ctrl-C is heard.

use std::time::Duration;

use pyo3::prelude::*;
use wayside::Canceller;

const POLL: Duration = Duration::from_millis(20);
/// As a program's main thread has it, since deep proofs recurse.
const STACK: usize = 8 << 20;

/// Only the calling thread can run Python's signal handlers, so the work gets another. If a handler raises, the work is
/// cancelled and waited for, so that it changes nothing after the exception. A second Ctrl-C ends that wait.
pub fn interruptible<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Canceller) -> T + Send + 'static,
) -> PyResult<T> {
    let (canceller, (done, mut finished)) = (Canceller::default(), std::sync::mpsc::channel::<()>());
    let own = canceller.clone();
    let thread = std::thread::Builder::new().stack_size(STACK).spawn(move || {
        let _done = done;
        work(&own)
    })?;
    let mut interruption = None;
    loop {
        let finished = &mut finished;
        if py.detach(move || finished.recv_timeout(POLL)) != Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
            break;
        }
        if let Err(raised) = py.check_signals() {
            canceller.cancel();
            interruption.replace(raised).map_or(Ok(()), Err)?;
        }
    }
    let outcome = py.detach(|| thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    interruption.map_or(Ok(outcome), Err)
}
