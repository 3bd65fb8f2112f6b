//! The memory of this process, against its limit.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};

/// A table that grows is copied, so the peak can lie well above the limit.
const DEFAULT_SHARE: f64 = 0.6;
const SAMPLE_PERIOD: Duration = Duration::from_millis(10);
const UNITS: [(&str, u64); 8] = [
    ("TB", 1_000_000_000_000),
    ("GB", 1_000_000_000),
    ("MB", 1_000_000),
    ("kB", 1000),
    ("TiB", 1 << 40),
    ("GiB", 1 << 30),
    ("MiB", 1 << 20),
    ("KiB", 1 << 10),
];

/// In bytes: a share of the machine's memory, or of its container's.
pub static DEFAULT_LIMIT: LazyLock<u64> = LazyLock::new(|| {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    let total =
        system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory).min(system.total_memory());
    if total == 0 { u64::MAX } else { (total as f64 * DEFAULT_SHARE) as u64 }
});

/// The bytes that were resident a moment ago.
pub fn resident() -> u64 {
    static BYTES: AtomicU64 = AtomicU64::new(0);
    static SAMPLER: LazyLock<Mutex<(Option<Instant>, Option<System>)>> =
        LazyLock::new(|| Mutex::new((None, System::new().ok())));
    if let Ok((last, Some(system))) = SAMPLER.try_lock().as_deref_mut()
        && last.is_none_or(|last| last.elapsed() > SAMPLE_PERIOD)
        && let Ok(own) = sysinfo::get_current_pid()
    {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, wanted);
        BYTES.store(system.process(own).map_or(0, sysinfo::Process::memory), Ordering::Relaxed);
        *last = Some(Instant::now());
    }
    BYTES.load(Ordering::Relaxed)
}

/// Refuses work that began with `before` bytes resident, if the process is past `limit` and has grown much since. So
/// the query that has filled the memory goes first, and a small one still runs on data that fills it.
pub fn check(before: u64, limit: u64) -> Result<()> {
    let now = resident();
    let growth = now.saturating_sub(before);
    if now <= limit || growth < if now - limit > limit / 8 { limit / 32 } else { limit / 4 } {
        return Ok(());
    }
    let (unit, bytes) = UNITS[..4].iter().find(|(_, bytes)| limit >= *bytes).unwrap_or(&UNITS[3]);
    let cause = format!(
        "it needs more than {} {unit} of memory",
        (limit as f64 / *bytes as f64 * 10.0).round() / 10.0
    );
    Err(Diagnostic::new(cause).hint("narrow the query, or raise --max-memory").of_kind(DiagnosticKind::Limit))
}

/// Gives what has been freed back to the system, which the allocator does only when it is next used.
pub fn release() {
    rayon::spawn_broadcast(|_| mimalloc::collect(true));
    mimalloc::collect(true);
}

/// Such as `1GB`, `512 MiB` or `2g`.
pub fn parse_size(text: &str) -> Result<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = UNITS
        .iter()
        .find(|(name, _)| [name, &name[..1]].iter().any(|name| name.eq_ignore_ascii_case(unit.trim())));
    let bytes =
        number.trim().parse::<f64>().ok().zip(unit).map(|(number, (_, bytes))| number * *bytes as f64);
    bytes
        .filter(|bytes| *bytes >= 1e6)
        .map(|bytes| bytes as u64)
        .ok_or_else(|| Diagnostic::new("write a size of at least 1MB, such as 500MB or 2GiB"))
}
