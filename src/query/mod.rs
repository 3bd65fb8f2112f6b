//! One question, at an instant or over a recording.

mod answer;
mod ask;
pub mod library;
pub mod memory;
mod parameters;
mod replay;
mod runs;
mod settings;
mod slices;
mod text;

pub use self::answer::{Answer, Arrangement, Cell, column_named};
pub use self::ask::{
    Prepared, answer, answer_prepared, describe_plan, fetch_assumptions, plan_once, prepare_once,
};
pub use self::replay::{Ticks, runs, series};
pub use self::settings::{Settings, Watchdog};
pub use self::slices::work_out;
pub use self::text::Query;
