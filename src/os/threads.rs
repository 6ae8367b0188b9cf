//! Two pieces of work at once.

use std::panic::resume_unwind;
use std::thread;

/// The results of both. If `is_large`, `second` gets a thread of its own, where one can be had.
pub(crate) fn both<A, B: Send>(is_large: bool, first: impl FnOnce() -> A, second: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let helper = is_large.then(|| thread::Builder::new().spawn_scoped(scope, &second));
        let of_first = first();
        match helper {
            Some(Ok(helper)) => (of_first, helper.join().unwrap_or_else(|panic| resume_unwind(panic))),
            _ => (of_first, second()),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_large_work_gets_a_second_thread() {
        let this_thread = || thread::current().id();
        assert_eq!(both(false, this_thread, this_thread), (this_thread(), this_thread()));
        let (first, second) = both(true, this_thread, this_thread);
        assert!(first == this_thread() && second != first);
    }
}
