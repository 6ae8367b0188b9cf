//! The compiled part of the Python package, whose own face is in `python/htlog`.

mod errors;
mod events;
mod fix;
mod inspection;
mod interrupt;
mod shown;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use pyo3::prelude::*;

use crate::view::Page;
use crate::{Checker, Doctor, cli};
use interrupt::until_interrupted;
use shown::Shown;

#[pymodule]
mod native {
    #[pymodule_export]
    use super::events::EventReader;
    #[pymodule_export]
    use super::fix::PyPlan;
    #[pymodule_export]
    use super::inspection::{PyInspection, PyOptions, maps, read, wait};
    #[pymodule_export]
    use super::{Shown, check, doctor, explain, run_command};

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}

#[pyfunction]
fn run_command(py: Python<'_>, words: Vec<OsString>) -> u8 {
    py.detach(|| {
        let status = cli::run_words(words);
        // Only a program whose `main` is Rust's does this by itself. A failure has been reported already.
        let _ = io::stdout().flush();
        status
    })
}

#[pyfunction]
fn explain(py: Python<'_>, text: &str, code: Option<i32>, subcode: Option<i32>) -> PyResult<Shown> {
    py.detach(|| Shown::findings(&crate::explain(text, code, subcode)))
}

#[pyfunction]
fn check(
    py: Python<'_>,
    file: PathBuf,
    macros: Vec<(String, String)>,
    site: Option<String>,
    queue: bool,
) -> PyResult<Shown> {
    let mut checker = Checker { macros, ..Checker::default() }.offline(!queue);
    checker.doctor.site = site;
    let check = py.detach(|| checker.run(&file))?;
    Shown::of(&check, vec![Shown::findings(&check.findings)?], |page| page.check(&check))
}

#[pyfunction]
fn doctor(
    py: Python<'_>,
    path: Option<PathBuf>,
    htmap_dir: Option<PathBuf>,
    site: Option<String>,
    schedd_host: Option<String>,
    mountinfo: Option<PathBuf>,
    probe_schedd: bool,
) -> PyResult<Shown> {
    let mut doctor = Doctor::default().probe_schedd(probe_schedd);
    let request = &mut doctor.request;
    (request.path, request.htmap_dir, request.mountinfo) = (path, htmap_dir, mountinfo);
    (request.site, request.schedd_host) = (site, schedd_host);
    let checkup = until_interrupted(py, |stop| doctor.stop_flag(stop).run())??;
    Shown::with_findings(&checkup, &checkup.findings, |page: &mut Page| page.checkup(&checkup))
}
