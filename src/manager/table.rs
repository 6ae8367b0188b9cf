//! Loads the table of managers: the user's and the site's entries, and then the built-in ones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;

use super::Manager;
use crate::event::value::Ad;
use crate::os::{self, TimedTask};
use crate::source::{Error, Problem};

const VERSION: u32 = 1;
/// For a home folder that hangs.
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// A newer entry may have keys that we don't know, so its version is read before the rest.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

struct Table {
    managers: Vec<Manager>,
    error: Option<Error>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let own = TimedTask::start(read_own).wait(TIME_LIMIT).unwrap_or(Ok(Vec::new()));
    let error = own.as_ref().err().cloned();
    let mut managers = Vec::new();
    for manager in own.into_iter().chain(parse(include_str!("managers.toml"))).flatten() {
        if !managers.contains(&manager) {
            managers.push(manager);
        }
    }
    Table { managers, error }
});

pub(crate) fn all() -> &'static [Manager] {
    &TABLE.managers
}

/// Why the user's and the site's entries were not loaded.
pub(crate) fn load_error() -> Option<&'static Error> {
    TABLE.error.as_ref()
}

pub(crate) fn named(name: &str) -> Option<&'static Manager> {
    all().iter().find(|manager| manager.name == name)
}

pub(crate) fn of_ad(ad: &Ad<'_>) -> Option<&'static Manager> {
    all().iter().find(|manager| manager.owns_ad(ad))
}

/// What the schedd must be asked for. A job's environment can be large and hold secrets, so that is left out.
pub(crate) fn attributes() -> impl Iterator<Item = &'static str> {
    let names = all().iter().flat_map(|manager| manager.ad.keys());
    names.map(String::as_str).filter(|name| !name.eq_ignore_ascii_case("Environment"))
}

fn read_own() -> Result<Vec<Manager>, Error> {
    let named = os::variable("HTLOG_MANAGERS").map(PathBuf::from);
    let mut managers = Vec::new();
    for file in named.into_iter().chain(os::config_files("managers.toml")) {
        managers.extend(read(&file).map_err(|problem| Error::new(&file, problem))?);
    }
    Ok(managers)
}

fn read(file: &Path) -> Result<Vec<Manager>, Problem> {
    let text = os::read_settings(file).map_err(|error| Problem::Other(error.to_string()))?;
    let versions: BTreeMap<String, Versioned> = toml::from_str(&text).unwrap_or_default();
    if let Some((name, Versioned { version })) = versions.iter().find(|(_, entry)| entry.version != VERSION) {
        return Err(Problem::Other(format!("[{name}] has version {version}, but this htlog reads version {VERSION}")));
    }
    let managers = parse(&text)?;
    for manager in &managers {
        check(manager).map_err(|why| Problem::Other(format!("[{}] {why}", manager.name)))?;
    }
    Ok(managers)
}

fn parse(text: &str) -> Result<Vec<Manager>, Problem> {
    let entries: BTreeMap<String, Manager> = toml::from_str(text).map_err(|error| Problem::toml(text, &error))?;
    Ok(entries.into_iter().map(|(name, manager)| Manager { name, ..manager }).collect())
}

fn check(manager: &Manager) -> Result<(), String> {
    if manager.logs.is_empty() && manager.ad.is_empty() {
        return Err("needs `logs` or `ad`, to recognise its jobs".into());
    }
    let is_a_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if let Some(name) = manager.ad.keys().find(|name| !is_a_name(name)) {
        return Err(format!("has {name:?} in `ad`, which is not the name of an attribute"));
    }
    for pattern in manager.names.patterns().chain(manager.stderr.patterns()) {
        if let Err(error) = pattern.regex() {
            let error = error.to_string();
            return Err(format!(
                "has a bad regular expression: {}",
                error.split_whitespace().collect::<Vec<_>>().join(" ")
            ));
        }
    }
    let signs = manager.beside.iter().chain(&manager.finished).map(|sign| &sign.file);
    for pattern in signs.chain(&manager.running) {
        glob::Pattern::new(pattern).map_err(|error| format!("has the bad glob {pattern:?}: {}", error.msg))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_entries_pass_the_checks_of_a_users_own() {
        let managers = read(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/manager/managers.toml"))).unwrap();
        let names: Vec<&str> = managers.iter().map(|manager| manager.name.as_str()).collect();
        assert_eq!(names, ["dask", "law", "parsl", "snakemake", "toil"]);
    }
}
