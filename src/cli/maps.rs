//! `htlog maps`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::logs::{Choice, read};
use super::output::{Output, complain, print};
use super::{Exit, values};
use crate::diagnose::wording::list;
use crate::htmap::{self, ComponentState, Components, Settings};
use crate::inspect::{Options, Scope};
use crate::source::Problem;
use crate::view::{Tone, csv, maps};

#[derive(clap::Args)]
pub(super) struct Maps {
    /// A tag, in which * and ? match, or the path of an HTMAP_DIR or of one map [default: every map]
    #[arg(value_name = "TAG")]
    tags: Vec<String>,
    /// List the components that are in these states
    #[arg(long, short, value_delimiter = ',', ignore_case = true, value_parser = values::one_of(ComponentState::all(), ComponentState::name))]
    state: Vec<ComponentState>,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    output: Output,
}

/// The logs of the maps that `tags` name. What can't be found is reported, and hides nothing else.
pub(super) fn logs_of(tags: &[String]) -> Result<(Vec<PathBuf>, Exit)> {
    let (folders, patterns): (Vec<&String>, Vec<&String>) =
        tags.iter().partition(|tag| tag.contains('/') || *tag == "." || htmap::is_htmap_dir(Path::new(tag)));
    let (mut logs, mut problems) = (Vec::new(), Vec::new());
    let mut dirs = Vec::new();
    for folder in folders.iter().map(Path::new) {
        match htmap::logs(folder) {
            _ if htmap::is_htmap_dir(folder) => dirs.push(folder.to_owned()),
            Some(log) => logs.extend(log),
            None => problems.push(format!("{}: not an HTMAP_DIR, nor a map's folder", folder.display())),
        }
    }
    if dirs.is_empty() && (tags.is_empty() || !patterns.is_empty()) {
        dirs.push(Settings::load()?.dir);
    }
    for dir in dirs {
        let known = match htmap::tags(&dir) {
            Err(error) if error.problem == Problem::Missing => {
                bail!("{}: HTMap has made no map there; is that the right HTMAP_DIR?", dir.display())
            }
            known => known?,
        };
        let unmatched = patterns.iter().filter(|pattern| !known.keys().any(|tag| WildMatch::new(pattern).matches(tag)));
        problems.extend(unmatched.map(|pattern| {
            format!(
                "{pattern}: no such map in {}, which has {}",
                dir.display(),
                list(known.keys().map(String::as_str).chain(known.is_empty().then_some("none")), 10)
            )
        }));
        for (_, log) in known
            .into_iter()
            .filter(|(tag, _)| patterns.is_empty() || patterns.iter().any(|it| WildMatch::new(it).matches(tag)))
        {
            log.map_or_else(|error| problems.push(error.to_string()), |log| logs.push(log));
        }
    }
    problems.iter().for_each(complain);
    Ok((logs, if problems.is_empty() { Exit::Done } else { Exit::BadInput }))
}

impl Maps {
    pub fn run(self) -> Result<Exit> {
        let (logs, mut exit) = logs_of(&self.tags)?;
        let options = Options { accounting: true, ..self.choice.options(Scope::All) };
        let inspection = if logs.is_empty() { Default::default() } else { read(&logs, options) };
        // A map with no log is a finding here, and not bad input.
        for error in inspection
            .errors()
            .iter()
            .filter(|error| !(error.problem == Problem::Missing && error.path.ends_with("events")))
        {
            complain(error);
            exit = Exit::BadInput;
        }
        let (all, selection) = (inspection.maps(), &inspection.options.selection);
        let shown: Vec<&Components<'_>> = all
            .iter()
            .filter(|map| selection.is_everything() || map.jobs().iter().any(|job| selection.has_job(job)))
            .collect();
        let listed = || shown.iter().flat_map(|map| maps::listed(map, &self.state));
        if self.csv {
            print(|out| match self.state.is_empty() {
                true => csv::write(out, &maps::columns(), shown.iter().map(|map| maps::flat_fields(map))),
                false => csv::write(out, maps::COMPONENT_COLUMNS, listed().map(|component| component.fields())),
            })?;
            return Ok(exit);
        }
        let of_map = |map: &&Components<'_>| {
            let mut fields = maps::fields(map, &inspection.findings_of(&map.jobs(), Some(map.map.source), &all));
            if !self.state.is_empty() {
                fields["listed"] = maps::listed(map, &self.state).map(|component| component.fields()).collect();
            }
            fields
        };
        let findings = if self.state.is_empty() || self.output.json { inspection.findings() } else { Vec::new() };
        self.output.result(
            &findings,
            || json!({"maps": shown.iter().map(of_map).collect::<Value>()}),
            |page| match () {
                () if shown.is_empty() && exit == Exit::Done => page.say(Tone::Plain, "No maps."),
                () if shown.is_empty() => {}
                () if self.state.is_empty() => page.maps(&shown),
                () => page.components(listed()),
            },
        )?;
        Ok(exit)
    }
}
