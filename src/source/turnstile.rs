//! Lets threads at some state one at a time, in ticket order.

use std::sync::{Condvar, Mutex, PoisonError};

pub(crate) struct Turnstile<S> {
    /// The ticket whose turn it is, and the state.
    inner: Mutex<(u64, S)>,
    turned: Condvar,
}

impl<S> Turnstile<S> {
    pub(super) fn new(state: S) -> Self {
        Self { inner: Mutex::new((0, state)), turned: Condvar::new() }
    }

    pub(super) fn turn(&self, ticket: u64) -> Turn<'_, S> {
        Turn { turnstile: self, ticket }
    }
}

/// One ticket's turn. Dropping it lets the next one in, so an early return can't hang the others.
pub(crate) struct Turn<'t, S> {
    turnstile: &'t Turnstile<S>,
    ticket: u64,
}

impl<S> Turn<'_, S> {
    fn with<R>(&self, action: impl FnOnce(&mut (u64, S)) -> R) -> R {
        let Turnstile { inner, turned } = self.turnstile;
        let guard = inner.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = turned.wait_while(guard, |(next, _)| *next != self.ticket);
        action(&mut waited.unwrap_or_else(PoisonError::into_inner))
    }

    /// Waits for every earlier ticket, and then runs `action`.
    pub fn take<R>(self, action: impl FnOnce(&mut S) -> R) -> R {
        self.with(|(_, state)| action(state))
    }
}

impl<S> Drop for Turn<'_, S> {
    fn drop(&mut self) {
        self.with(|(next, _)| *next += 1);
        self.turnstile.turned.notify_all();
    }
}
