//! Results that several threads want, and that are worked out once.

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

/// The keys are bytes, since a `Path` is parsed each time that it is compared.
pub(super) struct Memo<T>(Mutex<FxHashMap<OsString, Arc<OnceLock<T>>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    /// While `make` waits for a disk, other paths can be asked for.
    pub fn get(&self, path: &Path, make: impl FnOnce() -> T) -> T {
        let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = match cells.get(path.as_os_str()) {
            Some(cell) => cell.clone(),
            None => cells.entry(path.into()).or_default().clone(),
        };
        drop(cells);
        cell.get_or_init(make).clone()
    }
}
