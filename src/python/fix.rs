//! `fix`: a plan, and the means to carry it out.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;

use super::inspection::PyOptions;
use super::shown::Shown;
use crate::collect::refusals;
use crate::os::lock;
use crate::view::Page;
use crate::{FixOptions, FixPlan, Fixer};

#[pyclass(frozen, name = "Plan", module = "_htlog.native")]
pub(super) struct PyPlan(Mutex<(Fixer, FixPlan)>);

#[pymethods]
impl PyPlan {
    /// `limits` are those of memory and disk in MB, and of time in seconds.
    #[new]
    fn new(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        options: &PyOptions,
        limits: (Option<u64>, Option<u64>, Option<u64>),
        retries: u32,
        restart_stuck: bool,
    ) -> PyResult<Self> {
        let (max_memory_mb, max_disk_mb, max_runtime_seconds) = limits;
        let limits = FixOptions { max_memory_mb, max_disk_mb, max_runtime_seconds, ..FixOptions::default() };
        let fixer = Fixer::new(&paths, &options.0, limits.retries(retries).restart_stuck(restart_stuck));
        py.detach(|| {
            if let Some(error) = refusals(&paths).into_iter().next() {
                return Err(error.into());
            }
            let (inspection, plan) = fixer.inspect_and_plan();
            match inspection.errors().into_iter().next() {
                Some(error) if inspection.workflows().next().is_none() => Err(error.into()),
                _ => Ok(Self(Mutex::new((fixer, plan)))),
            }
        })
    }

    fn shown(&self, py: Python<'_>) -> PyResult<Shown> {
        py.detach(|| shown(&lock(&self.0).1, Page::fix_plan))
    }

    fn carry_out(&self, py: Python<'_>) -> PyResult<Shown> {
        py.detach(|| {
            let (fixer, plan) = &mut *lock(&self.0);
            fixer.carry_out(plan);
            shown(plan, |page, plan| plan.actions.iter().for_each(|action| page.action("", action)))
        })
    }
}

fn shown(plan: &FixPlan, draw: fn(&mut Page, &FixPlan)) -> PyResult<Shown> {
    Shown::of(plan, vec![Shown::findings(&plan.findings)?], |page| draw(page, plan))
}
