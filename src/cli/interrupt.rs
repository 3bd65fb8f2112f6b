//! Ctrl-C. A process can install only one handler, so what that does is swapped.

use std::sync::{Mutex, PoisonError};

use crate::diagnostic::{Diagnostic, Result};

type Action = Box<dyn Fn() + Send>;

static ACTION: Mutex<Option<Action>> = Mutex::new(None);

/// From now on, in place of any earlier action.
pub fn handle(action: impl Fn() + Send + 'static) -> Result<()> {
    let current = || ACTION.lock().unwrap_or_else(PoisonError::into_inner);
    if current().replace(Box::new(action)).is_some() {
        return Ok(());
    }
    ctrlc::set_handler(move || current().iter().for_each(|action| action()))
        .map_err(|error| Diagnostic::new(format!("Ctrl-C cannot be handled: {error}")))
}

/// With the status that shells give an interrupted program.
pub fn exit() -> ! {
    std::process::exit(130)
}
