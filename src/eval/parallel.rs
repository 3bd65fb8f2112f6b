//! Splits work over threads.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// One thread fewer than there are cores, since the caller works too. `None` on one core.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let count = Some(rayon::current_num_threads() - 1).filter(|count| *count > 0)?;
    ThreadPoolBuilder::new().num_threads(count).build().ok()
});
/// Whoever finds the helpers busy works alone, and so never waits for another query.
static IS_BUSY: AtomicBool = AtomicBool::new(false);

/// The sole use of the helpers. Dropping it frees them, also when the work panics.
struct Reservation;

impl Reservation {
    fn take() -> Option<Self> {
        (!IS_BUSY.swap(true, Ordering::Acquire)).then(|| Self)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        IS_BUSY.store(false, Ordering::Release);
    }
}

pub fn threads() -> usize {
    HELPERS.as_ref().map_or(1, |helpers| helpers.current_num_threads() + 1)
}

/// The results of `work` on consecutive stretches of `0..count`, in order. Above `grain`, threads share them.
pub fn in_stretches<T: Send + Sync>(
    count: usize,
    grain: usize,
    work: &(dyn Fn(Range<usize>) -> T + Sync),
) -> Vec<T> {
    let helpers = (count > grain).then(|| HELPERS.as_ref()).flatten();
    let Some((helpers, _reservation)) = helpers.and_then(|helpers| Some((helpers, Reservation::take()?)))
    else {
        return vec![work(0..count)];
    };
    let threads = threads();
    let size = count.div_ceil(8 * threads).max(grain / 8 + 1);
    let (results, next): (Vec<OnceLock<T>>, _) =
        ((0..count.div_ceil(size)).map(|_| OnceLock::new()).collect(), AtomicUsize::new(0));
    let take_turns = || {
        let parts = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for part in parts.take_while(|part| *part < results.len()) {
            results[part].get_or_init(|| work(part * size..count.min((part + 1) * size)));
        }
    };
    helpers.in_place_scope(|scope| {
        (1..threads.min(results.len())).for_each(|_| scope.spawn(|_| take_turns()));
        take_turns();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// What `work` gives for each index, in order.
pub fn map<T: Send + Sync>(count: usize, grain: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let mut all = Vec::with_capacity(count);
    let parts = in_stretches(count, grain, &|indices| indices.map(&work).collect::<Vec<T>>());
    parts.into_iter().for_each(|mut part| all.append(&mut part));
    all
}

/// Drops what is costly to drop on another core, if there is one.
pub fn discard(garbage: impl Send + 'static) {
    if HELPERS.is_some() {
        rayon::spawn(|| drop(garbage));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_leaves_the_helpers_free() {
        assert!(std::panic::catch_unwind(|| map(1000, 1, |_| panic!("in the work"))).is_err());
        // Another test may have the helpers for a moment.
        let is_split = (0..1000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(1));
            in_stretches(1000, 1, &|_| ()).len() > 1
        });
        assert_eq!(is_split, threads() > 1);
    }
}
