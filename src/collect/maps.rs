//! HTMap's maps: finding them by tag, and reading their components' outputs.

use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use crate::diagnose::storage::is_storage_fault;
use crate::diagnose::wording::list;
use crate::htmap::{self, Output, Settings};
use crate::model::Model;
use crate::os;
use crate::source::{Error, Problem};

/// The logs of some maps. What can't be found hides nothing else.
#[derive(Debug, Default)]
pub(crate) struct MapLogs {
    pub logs: Vec<PathBuf>,
    pub errors: Vec<Error>,
}

/// Each of `wanted` is a tag, in which `*` and `?` match, or the path of an `HTMAP_DIR` or of one map.
pub(crate) fn map_logs(wanted: &[impl AsRef<str>]) -> Result<MapLogs, Error> {
    let (mut found, mut dirs, mut patterns) = (MapLogs::default(), Vec::new(), Vec::new());
    for word in wanted.iter().map(AsRef::as_ref) {
        let folder = Path::new(word);
        let is_a_tag = !word.contains('/') && word != ".";
        let is_a_dir = os::in_time(folder, htmap::is_htmap_dir);
        if is_a_dir == Some(true) || (is_a_dir.is_none() && !is_a_tag) {
            dirs.push(folder.to_owned());
        } else if is_a_tag {
            patterns.push(word);
        } else if let Some(logs) = os::in_time(folder, htmap::logs).flatten() {
            found.logs.extend(logs);
        } else {
            found.errors.push(Error::new(folder, Problem::Other("not an HTMAP_DIR, nor a map's folder".into())));
        }
    }
    if dirs.is_empty() && (wanted.is_empty() || !patterns.is_empty()) {
        dirs.push(Settings::load()?.dir);
    }
    for dir in dirs {
        found.add_tagged(&dir, &patterns)?;
    }
    Ok(found)
}

impl MapLogs {
    fn add_tagged(&mut self, dir: &Path, patterns: &[&str]) -> Result<(), Error> {
        let known = match os::in_time(dir, htmap::tags) {
            Some(Ok(known)) => known,
            Some(Err(error)) if error.problem == Problem::Missing => {
                let problem = Problem::Other("HTMap has made no map there; is that the right HTMAP_DIR?".into());
                return Err(Error::new(dir, problem));
            }
            Some(Err(error)) if !is_storage_fault(&error.problem) => return Err(error),
            // Reading it as any other path gives the same error, with the diagnosis of its storage.
            _ => {
                self.logs.push(dir.into());
                return Ok(());
            }
        };
        for pattern in patterns {
            if !known.keys().any(|tag| WildMatch::new(pattern).matches(tag)) {
                let tags = if known.is_empty() { "none".into() } else { list(known.keys(), 10) };
                let problem = Problem::Other(format!("no such map in {}, which has {tags}", dir.display()));
                self.errors.push(Error::new(Path::new(pattern), problem));
            }
        }
        for (tag, log) in known {
            if patterns.is_empty() || patterns.iter().any(|pattern| WildMatch::new(pattern).matches(&tag)) {
                match log {
                    Ok(log) => self.logs.push(log),
                    Err(error) => self.errors.push(error),
                }
            }
        }
        Ok(())
    }
}

/// Reads the output of each component whose job has ended, unless what it says is known for good.
pub(crate) fn read_outputs(model: Model) -> Model {
    let mut read = Vec::new();
    for (index, files) in model.snapshot().maps.iter().enumerate() {
        let Some(map) = model.map_of(Some(files.map.source)) else { continue };
        // A rerun that names no component can replace any output.
        let may_be_replaced = !map.workflow.other_jobs.is_empty();
        let latest = map.workflow.units.iter().flat_map(|unit| map.workflow.latest_jobs_of(unit));
        let (mut jobs, mut components) = (Vec::new(), Vec::new());
        for job in latest.map(|&job| model.job(job)).filter(|job| job.has_ended()) {
            let is_final = matches!(map.output_of(job), Some(Output::Returned | Output::Raised(_))) && !may_be_replaced;
            if let Some(component) = model.component_of(job).filter(|_| !is_final) {
                jobs.push(job);
                components.push(component);
            }
        }
        if jobs.is_empty() {
            continue;
        }
        for (job, output) in jobs.into_iter().zip(files.map.outputs(components)) {
            if map.output_of(job) != Some(&output) {
                read.push((index, job.id, output));
            }
        }
    }
    if read.is_empty() {
        return model;
    }
    model.updated(|snapshot| {
        for (index, job, output) in read {
            snapshot.maps[index].outputs.insert(job, output);
        }
    })
}
