//! Expanded values, of which parts may be unknown.

use std::path::{Path, PathBuf};

/// Stands in a value for a part that can't be known. No path or argument can hold it.
pub(super) const UNKNOWN: &str = "\0";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Text(pub(super) String);

impl Text {
    pub fn known(self) -> Option<String> {
        Some(self.0).filter(|text| !text.contains(UNKNOWN))
    }

    /// As a path, in which a name with an unknown part is one that no file has. An unknown start is taken for a root.
    pub fn into_path(self) -> PathBuf {
        if self.0.starts_with(UNKNOWN) && self.0.contains('/') { format!("/{}", self.0).into() } else { self.0.into() }
    }

    /// What is known of the start of a path's last name.
    pub fn start_of_file_name(&self) -> &str {
        let name = self.0.rsplit('/').next().unwrap_or_default();
        name.split(UNKNOWN).next().unwrap_or_default()
    }
}

/// Whether a path from [`Text::into_path`] has no unknown part.
pub(crate) fn is_known(path: &Path) -> bool {
    !path.as_os_str().as_encoded_bytes().contains(&0)
}
