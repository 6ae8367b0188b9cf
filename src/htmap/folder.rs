//! Maps, from the files that HTMap keeps beside their logs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{self, Path, PathBuf};

use super::output::Output;
use super::settings::Settings;
use crate::os;
use crate::source::{Error, Problem};

/// A map that claims more components than this is taken to be damaged.
const MAX_COMPONENTS: u32 = 10_000_000;

#[derive(Clone, Debug)]
pub(crate) struct Map {
    pub tag: String,
    pub folder: PathBuf,
    /// Its log's index.
    pub source: u32,
    /// The words that run `htmap` so that it finds this map, if any do.
    pub launcher: Option<Vec<String>>,
    pub components: Result<u32, Error>,
    pub clusters: Vec<i32>,
}

pub(crate) fn is_htmap_dir(folder: &Path) -> bool {
    folder.join("tags").is_dir() && folder.join("maps").is_dir()
}

fn is_map_folder(folder: &Path) -> bool {
    ["num_components", "cluster_ids"].iter().any(|name| folder.join(name).is_file())
}

/// Each tag of an `HTMAP_DIR`, with its map's log.
pub(crate) fn tags(dir: &Path) -> Result<BTreeMap<String, Result<PathBuf, Error>>, Error> {
    let tags = dir.join("tags");
    let entries = fs::read_dir(&tags).map_err(|error| Error::new(&tags, error))?;
    let log = |tag: &Path| {
        os::note_progress();
        let text = os::read_settings(tag).map_err(|error| Error::new(tag, error))?;
        let uuid = text.trim();
        match !uuid.is_empty() && uuid.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            true => Ok(dir.join("maps").join(uuid).join("events")),
            false => Err(Error::new(tag, Problem::Other("it does not hold a map's id".into()))),
        }
    };
    Ok(entries.flatten().map(|entry| (entry.file_name().to_string_lossy().into_owned(), log(&entry.path()))).collect())
}

/// The logs of an `HTMAP_DIR` or of one map's folder, whether or not they exist.
pub(crate) fn logs(folder: &Path) -> Option<Vec<PathBuf>> {
    if is_htmap_dir(folder) {
        return Some(tags(folder).ok()?.into_values().flatten().collect());
    }
    is_map_folder(folder).then(|| vec![folder.join("events")])
}

/// Finds the map that a log belongs to. It reads each `HTMAP_DIR`'s tags once, not once a map.
#[derive(Debug, Default)]
pub(crate) struct MapFinder {
    tags: BTreeMap<PathBuf, String>,
    settings: Option<Settings>,
}

impl MapFinder {
    pub fn map_of(&mut self, log: &Path, source: u32) -> Option<Map> {
        let log = path::absolute(Some(log).filter(|log| log.ends_with("events"))?).ok()?;
        let folder = log.parent()?;
        if !self.tags.contains_key(&log)
            && let Some(dir) = folder.parent().and_then(Path::parent)
            && let Some(Ok(tags)) = os::in_time(dir, tags)
        {
            self.tags.extend(tags.into_iter().filter_map(|(tag, log)| Some((log.ok()?, tag))));
        }
        let Some(tag) = self.tags.get(&log).cloned() else {
            // A folder that hangs is judged by its place, so that its components are counted once it is back.
            let is_a_map = os::in_time(folder, is_map_folder).unwrap_or(folder.parent()?.ends_with("maps"));
            let name = folder.file_name().filter(|_| is_a_map)?;
            return Some(Map::read(name.to_string_lossy().into_owned(), folder, source, None));
        };
        let settings = self.settings.get_or_insert_with(|| Settings::load().unwrap_or_default());
        Some(Map::read(tag, folder, source, settings.launcher(folder.parent()?.parent()?)))
    }
}

fn read_count(folder: &Path) -> Result<u32, Error> {
    let path = folder.join("num_components");
    let text = os::read_settings(&path).map_err(|error| Error::new(&path, error))?;
    let problem = || Error::new(&path, Problem::Other(format!("it does not hold a count from 0 to {MAX_COMPONENTS}")));
    text.trim().parse().ok().filter(|&count| count <= MAX_COMPONENTS).ok_or_else(problem)
}

fn read_clusters(folder: &Path) -> Vec<i32> {
    let text = os::read_settings(&folder.join("cluster_ids")).unwrap_or_default();
    text.split_whitespace().filter_map(|id| id.parse().ok()).collect()
}

impl Map {
    pub fn read(tag: String, folder: &Path, source: u32, launcher: Option<Vec<String>>) -> Self {
        let components =
            os::in_time(folder, read_count).unwrap_or_else(|| Err(Error::new(folder, Problem::Unresponsive)));
        let clusters = os::in_time(folder, read_clusters).unwrap_or_default();
        Self { tag, folder: folder.into(), source, launcher, components, clusters }
    }

    /// A rerun adds a cluster, and HTMap may write its files after the log's first events.
    pub fn read_again(&mut self) {
        *self = Self::read(self.tag.clone(), &self.folder, self.source, self.launcher.clone());
    }

    /// The outputs of these components, or none if the folder hangs.
    pub fn outputs(&self, components: Vec<u32>) -> Vec<Output> {
        let read = |folder: &Path, component| {
            os::note_progress();
            Output::read(&folder.join(format!("outputs/{component}.out")))
        };
        os::in_time(&self.folder, move |folder| {
            components.into_iter().map(|component| read(folder, component)).collect()
        })
        .unwrap_or_default()
    }

    pub fn stderr(&self, component: u32) -> PathBuf {
        self.folder.join(format!("logs/{component}.stderr"))
    }
}
