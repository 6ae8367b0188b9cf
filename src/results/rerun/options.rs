//! What a caller can ask of a rerun.

use std::path::{Path, PathBuf};

/// Which of the chosen jobs to run again, and with what changes.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RerunOptions {
    pub(crate) output: Option<PathBuf>,
    pub(crate) errors: Vec<String>,
    pub(crate) settings: Vec<Setting>,
    /// Jobs that the first file can't hold are left out.
    pub(crate) is_one_file: bool,
}

/// A submit command or macro with a new value. It parses from `NAME=VALUE`.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub(crate) name: String,
    pub(crate) value: String,
}

/// Why a text is not a [`Setting`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct ParseSettingError(&'static str);

impl RerunOptions {
    /// Where the submit file is to be saved. Further files get a number: `rerun.2.sub`.
    pub fn output(mut self, file: impl AsRef<Path>) -> Self {
        self.output = Some(file.as_ref().into());
        self
    }

    /// Only jobs whose error, or reason for removal, has this text or another that was given. Case is ignored.
    pub fn error(mut self, text: &str) -> Self {
        self.errors.push(text.into());
        self
    }

    /// Changes a submit command.
    pub fn set(mut self, setting: Setting) -> Self {
        self.settings.push(setting);
        self
    }
}

impl std::str::FromStr for Setting {
    type Err = ParseSettingError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const KEYWORDS: [&str; 7] = ["queue", "if", "elif", "else", "endif", "include", "use"];
        let (name, value) = text.split_once('=').unwrap_or_default();
        let name = name.trim();
        let bare = name.strip_prefix('+').unwrap_or(name).to_ascii_lowercase();
        if bare.is_empty() || !bare.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.') {
            return Err(ParseSettingError("expected NAME=VALUE, such as request_memory=4GB"));
        }
        if KEYWORDS.contains(&name.to_ascii_lowercase().as_str()) || bare.starts_with("htlog_") {
            return Err(ParseSettingError("that name is not a submit command that can be set"));
        }
        if value.contains(|c: char| c.is_control() && c != '\t') || value.trim_end().ends_with('\\') {
            return Err(ParseSettingError("the value must be one line, and must not end in a backslash"));
        }
        Ok(Self { name: name.into(), value: value.trim().into() })
    }
}
