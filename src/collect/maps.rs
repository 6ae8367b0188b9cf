//! HTMap's maps: finding them by tag, and reading their components' outputs.

use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use crate::diagnose::wording::list;
use crate::htmap::{self, Output, Settings};
use crate::model::Model;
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
        if htmap::is_htmap_dir(folder) {
            dirs.push(folder.to_owned());
        } else if !word.contains('/') && word != "." {
            patterns.push(word);
        } else if let Some(logs) = htmap::logs(folder) {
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
        let known = htmap::tags(dir).map_err(|error| match error.problem {
            Problem::Missing => {
                Error::new(dir, Problem::Other("HTMap has made no map there; is that the right HTMAP_DIR?".into()))
            }
            _ => error,
        })?;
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
        for job in latest.map(|&job| model.job(job)).filter(|job| job.has_ended()) {
            let known = map.output_of(job);
            if matches!(known, Some(Output::Returned | Output::Raised(_))) && !may_be_replaced {
                continue;
            }
            let output = model.component_of(job).map(|component| files.map.output(component));
            read.extend(output.filter(|output| Some(output) != known).map(|output| (index, job.id, output)));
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
