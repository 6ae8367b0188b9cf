//! Asks the execute host for the end of a running job's output.

use std::ffi::OsStr;

use super::queue::Query;
use super::{TIME_LIMIT, naming};
use crate::event::JobId;
use crate::job::State;
use crate::os::command;

const MAX_BYTES: &str = "4096";

/// Its stdout and its stderr. `log_name` tells the job from another with its id.
pub(crate) fn tail(schedd: Option<&str>, id: JobId, log_name: Option<&OsStr>) -> Result<[String; 2], String> {
    // condor_tail never returns for a job that is not running.
    let query = Query {
        schedd: schedd.map(String::from),
        clusters: [id.cluster].into(),
        jobs: [id].into(),
        ..Query::default()
    };
    let ads = query.queue().map_err(|failure| format!("condor_q failed: {failure}"))?;
    let ad = ads.iter().find(|ad| {
        let has_the_log = log_name.is_none() || ad.logs.iter().any(|log| log.file_name() == log_name);
        ad.id == id && ad.state == State::Running && has_the_log
    });
    let ad = ad.ok_or("the schedd does not list it as running")?;
    let read = |options: &[&str]| {
        let id = id.to_string();
        let arguments = [&naming(ad.schedd.as_deref())[..], options, &["-maxbytes", MAX_BYTES, &id]].concat();
        command::run("condor_tail", arguments, TIME_LIMIT).map_err(|failure| format!("condor_tail failed: {failure}"))
    };
    let stdout = read(&[])?;
    Ok([stdout, read(&["-no-stdout", "-stderr"])?])
}
