//! Reads the work that a user names by an item, a node, a batch or a map's tag.

use std::path::PathBuf;

use super::{Inspection, ReadOptions};
use crate::collect::map_logs;

impl Inspection {
    /// As `read_with`. But if no path is given and the names in `options` are not here, they may be tags of maps.
    pub(crate) fn read_named(paths: &[PathBuf], options: &ReadOptions) -> Self {
        let inspection = Self::read_with(paths, options);
        let names = &options.0.selection.items;
        if names.is_empty() || !paths.is_empty() || inspection.has_named_work() {
            return inspection;
        }
        match map_logs(names) {
            Ok(maps) if maps.errors.is_empty() && !maps.logs.is_empty() => Self::read_with(&maps.logs, options),
            _ => inspection,
        }
    }

    pub(crate) fn has_named_work(&self) -> bool {
        self.model.unknown_names().is_empty() && self.model.workflows().next().is_some()
    }
}
