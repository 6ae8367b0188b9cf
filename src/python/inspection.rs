//! `read`, `maps` and `wait`, and what they give.

use std::path::PathBuf;
use std::time::Duration;

use pyo3::exceptions::{PyBaseException, PyValueError};
use pyo3::prelude::*;

use super::interrupt::until_interrupted;
use super::shown::{Shown, to_json};
use crate::collect::refusals;
use crate::job::JobPattern;
use crate::results::{Dags, Grouping, JobRecord, RerunOptions, WaitOutcome, Waited};
use crate::view::Tone;
use crate::{AskQueue, Error, Inspection, ReadOptions, Users, WaitRules, Watcher};

/// Jobs go to Python this many at a time, so that the JSON of a million is never in memory at once.
const BATCH: usize = 4096;
const MOST_ERRORS_SHOWN: usize = 10;

#[pyclass(frozen, name = "Options", module = "_htlog.native")]
pub(super) struct PyOptions(pub ReadOptions);

#[pymethods]
impl PyOptions {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "one for each keyword of `read`")]
    fn new(
        queue: Option<bool>,
        jobs: Vec<String>,
        since: Option<i64>,
        until: Option<i64>,
        mine: bool,
        users: Vec<String>,
        items: Vec<String>,
        last: bool,
        verify: bool,
        expect: Vec<String>,
    ) -> PyResult<Self> {
        let mut options = ReadOptions::default().ask(match queue {
            Some(true) => AskQueue::Always,
            Some(false) => AskQueue::Never,
            None => AskQueue::IfNeeded,
        });
        options.0.users = Users::named(&users).or(mine.then_some(Users::Mine));
        options.0.verifies = verify || !expect.is_empty();
        options.0.expected = expect;
        let selection = &mut options.0.selection;
        selection.since = since;
        selection.until = until;
        selection.items = items;
        selection.is_last = last;
        for text in jobs {
            let pattern = text.parse::<JobPattern>();
            selection.jobs.push(pattern.map_err(|why| PyValueError::new_err(format!("{text:?}: {why}")))?);
        }
        Ok(Self(options))
    }
}

#[pyclass(frozen, name = "Inspection", module = "_htlog.native")]
pub(super) struct PyInspection {
    inspection: Inspection,
    /// How the wait for it ended, if there was one.
    outcome: Option<WaitOutcome>,
}

#[pyfunction]
pub(super) fn read(py: Python<'_>, paths: Vec<PathBuf>, options: &PyOptions) -> PyResult<PyInspection> {
    let options = options.0.clone();
    PyInspection::unless_empty(until_interrupted(py, move |stop| {
        Inspection::read_with(&paths, &options.stop_flag(stop))
    })?)
}

#[pyfunction]
pub(super) fn maps(py: Python<'_>, tags: Vec<String>, options: &PyOptions) -> PyResult<PyInspection> {
    let options = options.0.clone();
    PyInspection::unless_empty(until_interrupted(py, move |stop| {
        Inspection::read_maps(&tags, &options.stop_flag(stop))
    })?)
}

#[pyfunction]
pub(super) fn wait(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    tags: Vec<String>,
    options: &PyOptions,
    timeout: Option<f64>,
    fail_fast: bool,
    hold_grace: f64,
) -> PyResult<PyInspection> {
    let duration = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    let rules = WaitRules { timeout: timeout.map(duration), fail_fast, hold_grace: duration(hold_grace) };
    let options = options.0.clone();
    let waited = until_interrupted(py, move |stop| -> Result<PyInspection, Error> {
        if let Some(error) = refusals(&paths).into_iter().next() {
            return Err(error);
        }
        let options = options.stop_flag(stop);
        let mut watcher = match tags.is_empty() {
            true => Watcher::with_options(&paths, &options),
            false => Watcher::of_maps(&tags, &options)?,
        };
        let outcome = Some(watcher.wait(rules).outcome);
        Ok(PyInspection { inspection: watcher.into_inspection(), outcome })
    })?;
    Ok(waited?)
}

fn grouping(name: &str) -> PyResult<Grouping> {
    let found = Grouping::ALL.into_iter().find(|grouping| grouping.name().eq_ignore_ascii_case(name));
    let names = Grouping::ALL.map(Grouping::name).join(", ");
    found.ok_or_else(|| PyValueError::new_err(format!("by must be one of {names}, not {name:?}")))
}

impl PyInspection {
    /// One bad input hides no other. But if nothing was read, its error is all that there is to say.
    fn unless_empty(inspection: Inspection) -> PyResult<Self> {
        let is_empty = inspection.model.snapshot().log_count() == 0 && inspection.workflows().next().is_none();
        match inspection.errors().into_iter().next() {
            Some(error) if is_empty => Err(error.into()),
            _ => Ok(Self { inspection, outcome: None }),
        }
    }
}

#[pymethods]
impl PyInspection {
    fn counts(&self) -> PyResult<String> {
        to_json(&self.inspection.counts())
    }

    fn progress(&self) -> PyResult<String> {
        to_json(&self.inspection.progress())
    }

    fn outcome(&self) -> PyResult<String> {
        to_json(&self.outcome)
    }

    fn errors(&self, py: Python<'_>) -> Vec<Py<PyBaseException>> {
        self.inspection.errors().into_iter().map(|error| PyErr::from(error).into_value(py)).collect()
    }

    fn summary(&self, py: Python<'_>) -> PyResult<Shown> {
        let errors = self.inspection.errors();
        py.detach(|| {
            Shown::of(&(), Vec::new(), |page| {
                for error in errors.iter().take(MOST_ERRORS_SHOWN) {
                    page.say(Tone::Bad, format!("Not read: {error}"));
                }
                match self.outcome {
                    Some(outcome) => page.waited(&Waited::of(&self.inspection.model, outcome)),
                    None => page.status(&self.inspection.status(Grouping::default())),
                }
            })
        })
    }

    fn findings(&self, py: Python<'_>) -> PyResult<Shown> {
        py.detach(|| Shown::findings(&self.inspection.findings()))
    }

    fn maps(&self, py: Python<'_>) -> PyResult<Shown> {
        py.detach(|| {
            let all = self.inspection.maps(&[]);
            let mut parts = Vec::new();
            for map in &all.maps {
                parts.push(Shown::with_findings(map, &map.findings, |page| page.maps(std::slice::from_ref(map)))?);
            }
            Shown::of(&(), parts, |page| {
                if all.maps.is_empty() {
                    return page.say(Tone::Plain, "No maps.");
                }
                page.maps(&all.maps);
                page.findings(&all.findings);
            })
        })
    }

    fn dags(&self, py: Python<'_>) -> PyResult<Shown> {
        py.detach(|| {
            let all = self.inspection.dags(&[]);
            let mut parts = Vec::new();
            for dag in &all.dags {
                let alone = Dags { dags: vec![dag.clone()], findings: dag.findings.clone() };
                parts.push(Shown::of(dag, vec![Shown::findings(&dag.findings)?], |page| page.dags(&alone))?);
            }
            Shown::of(&(), parts, |page| match all.dags.is_empty() {
                true => page.say(Tone::Plain, "No DAGs."),
                false => page.dags(&all),
            })
        })
    }

    /// With an `output`, it also saves the submit files.
    fn rerun(
        &self,
        py: Python<'_>,
        output: Option<PathBuf>,
        errors: Vec<String>,
        settings: Vec<String>,
    ) -> PyResult<Shown> {
        let parse = |text: &String| text.parse().map_err(|why| PyValueError::new_err(format!("{text:?}: {why}")));
        let settings = settings.iter().map(parse).collect::<PyResult<_>>()?;
        let saves = output.is_some();
        let options = RerunOptions { output, errors, settings, ..RerunOptions::default() };
        py.detach(|| {
            let rerun = self.inspection.rerun_with(&options);
            if saves {
                self.inspection.save_rerun(&rerun)?;
            }
            Shown::of(&rerun, Vec::new(), |page| page.rerun(&rerun, saves))
        })
    }

    fn usage(&self, py: Python<'_>, by: Option<&str>) -> PyResult<Shown> {
        let grouping = by.map(grouping).transpose()?;
        py.detach(|| {
            let summary = self.inspection.usage(grouping.unwrap_or_default());
            let rows = if grouping.is_some() { &summary.groups } else { &summary.kinds };
            Shown::with_findings(&summary, &summary.findings, |page| page.usage_summary(&summary, rows))
        })
    }

    /// Calls `take_batch` with the JSON of some jobs, until it has had them all.
    fn jobs(&self, take_batch: &Bound<'_, PyAny>) -> PyResult<()> {
        let mut records = self.inspection.job_records();
        loop {
            let batch: Vec<JobRecord<'_>> = records.by_ref().take(BATCH).collect();
            if batch.is_empty() {
                return Ok(());
            }
            take_batch.call1((to_json(&batch)?,))?;
        }
    }
}
