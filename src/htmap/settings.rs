//! Where `HTMAP_DIR` is, and how this user set it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::os;
use crate::source::{Error, Problem};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Origin {
    /// `~/.htmaprc`, which wins over the variable.
    File,
    Variable,
    /// `htmap.settings` in the user's own program, which wins over both.
    Program,
    #[default]
    Default,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub dir: PathBuf,
    pub origin: Origin,
    /// A remote schedd's name.
    pub scheduler: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
struct SettingsFile {
    htmap_dir: Option<PathBuf>,
    htcondor: CondorTable,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
struct CondorTable {
    scheduler: Option<String>,
}

impl Settings {
    /// The words that run `htmap` on `dir`. No variable can overrule the file.
    pub fn launcher(&self, dir: &Path) -> Option<Vec<String>> {
        let real = |dir: &Path| os::in_time(dir, Path::canonicalize)?.ok();
        if real(&self.dir).is_some_and(|ours| real(dir) == Some(ours)) {
            return Some(vec!["htmap".into()]);
        }
        let variable = format!("HTMAP_DIR={}", dir.to_str().filter(|_| self.origin != Origin::File)?);
        Some(vec!["env".into(), variable, "htmap".into()])
    }

    pub fn load() -> Result<Self, Error> {
        let home = os::home().unwrap_or_default();
        let path = home.join(".htmaprc");
        let read = os::in_time(&path, os::read_settings);
        let file = match read.ok_or_else(|| Error::new(&path, Problem::Unresponsive))? {
            Ok(text) => toml::from_str(&text).map_err(|error| Error::new(&path, Problem::toml(&text, &error)))?,
            Err(error) if error.kind() == ErrorKind::NotFound => SettingsFile::default(),
            Err(error) => return Err(Error::new(&path, error)),
        };
        let (dir, origin) = match (file.htmap_dir, os::variable("HTMAP_DIR")) {
            (Some(dir), _) => (dir, Origin::File),
            (None, Some(dir)) => (dir.into(), Origin::Variable),
            (None, None) => (home.join(".htmap"), Origin::Default),
        };
        Ok(Self { dir, origin, scheduler: file.htcondor.scheduler.or_else(|| os::variable("HTMAP_CONDOR_SCHEDULER")) })
    }
}
