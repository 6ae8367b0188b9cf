//! Which run of a DAG is the latest, and whether and how it ended.

use super::files::DagFiles;
use super::metrics::Metrics;
use super::rescue::Rescue;
use super::run::{DagStatus, Run, Settings, Totals};
use crate::job::{Exit, State};

/// DAGMan exits with this when it is held or its host shuts down, and the schedd starts it again.
const EXIT_RESTART: i32 = 3;
/// After any other signal the schedd starts DAGMan again.
const SEGMENTATION_FAULT: i32 = 11;

/// DAGMan's own job: the latest in its log.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Manager {
    pub cluster: i32,
    pub state: State,
    pub exit: Option<Exit>,
}

impl Manager {
    fn has_ended(self) -> bool {
        matches!(self.state, State::Succeeded | State::Failed | State::Removed)
    }
}

/// The files that are about the latest run. An earlier run's stay in place while a new one waits to start.
#[derive(Clone, Copy)]
pub(crate) struct Latest<'a> {
    pub run: Option<&'a Run>,
    pub metrics: Option<&'a Metrics>,
    /// The rescue file that the run started from, or wrote.
    pub rescue: Option<&'a Rescue>,
    pub wrote_rescue: bool,
    pub manager: Option<Manager>,
    pub is_over: bool,
    pub exit: Option<Exit>,
    /// The nodes log is emptied only when DAGMan has accepted the DAG.
    pub nodes_log_is_old: bool,
}

impl<'a> Latest<'a> {
    /// `has_jobs` is whether the nodes log has any.
    pub fn of(files: &'a DagFiles, manager: Option<Manager>, has_jobs: bool) -> Self {
        // A log that was cut or copied may lack the latest DAGMan.
        let run_cluster = files.run.as_ref().and_then(|run| run.cluster);
        let manager = manager.filter(|manager| manager.state != State::Unknown && Some(manager.cluster) >= run_cluster);
        let run = files.run.as_ref().filter(|run| !manager.is_some_and(|manager| is_earlier(run, files, manager)));
        let awaits_start = run.is_none() && files.run.is_some();
        let metrics = files.metrics.as_ref().filter(|metrics| match (manager, run) {
            (Some(manager), _) => metrics.cluster == Some(manager.cluster),
            (None, Some(run)) => run.exit_code == Some(metrics.exit_code) && !run.is_refused(),
            (None, None) => !files.has_lock,
        });

        let run_exit = run.and_then(|run| final_exit(run, manager));
        let exit = run_exit.or(metrics.filter(|_| run.is_none()).map(|metrics| metrics.exit_code)).map(Exit::Code);
        let crash = run.and_then(|run| run.crash_signal).filter(|&signal| signal == SEGMENTATION_FAULT);
        let exit = exit.or(crash.map(Exit::Signal)).or(manager.and_then(|manager| manager.exit));
        let is_over = exit.is_some()
            || match (manager, run) {
                (Some(manager), _) => manager.has_ended(),
                (None, Some(run)) => run.parse_failed,
                (None, None) if files.has_lock => false,
                (None, None) => files.status_file.as_ref().map_or(files.rescue.is_some() && !has_jobs, |it| it.is_last),
            };

        let has_accepted = run.is_some_and(Run::has_accepted_dag);
        // A quiet run may not name the rescue files that it uses and writes.
        let is_quiet = run.is_some_and(Run::is_quiet);
        let wrote_rescue = files.rescue.as_ref().is_some_and(|rescue| match (run, metrics) {
            (Some(run), Some(_)) if !is_quiet => run.rescue_written == Some(rescue.number),
            (Some(run), None) => run.rescue_written == Some(rescue.number),
            (_, Some(metrics)) => rescue.number > metrics.rescue_used,
            (None, None) => is_over && !awaits_start && !exit.is_some_and(Exit::is_success),
        });
        let rescue = files.rescue.as_ref().filter(|rescue| {
            wrote_rescue || !has_accepted || is_quiet || run.is_some_and(|run| run.rescue_used == Some(rescue.number))
        });
        let nodes_log_is_old =
            awaits_start || run.is_some_and(|run| run.has_start() && !has_accepted && !files.has_lock);
        Self { run, metrics, rescue, wrote_rescue, manager, is_over, exit, nodes_log_is_old }
    }

    pub fn settings(&self) -> Settings {
        self.run.map(|run| run.settings).unwrap_or_default()
    }

    pub fn status(&self) -> Option<DagStatus> {
        let logged = self.run.filter(|run| run.totals.is_some()).map(|run| run.status);
        logged.or(self.metrics.map(|metrics| metrics.status))
    }

    pub fn totals(&self) -> Option<Totals> {
        let logged =
            self.run.and_then(|run| run.totals.or(run.total.map(|nodes| Totals { nodes, ..Totals::default() })));
        let rescued = || {
            let nodes = self.rescue.filter(|_| self.wrote_rescue)?.total?;
            Some(Totals { nodes, ..Totals::default() })
        };
        logged.or(self.metrics.map(|metrics| metrics.totals)).or_else(rescued)
    }
}

/// Whether `run` had ended before `manager` was submitted.
fn is_earlier(run: &Run, files: &DagFiles, manager: Manager) -> bool {
    let clusters = [run.cluster, files.metrics.and_then(|metrics| metrics.cluster)];
    let has_ended =
        run.exit_code.is_some_and(|code| code != EXIT_RESTART) || run.crash_signal == Some(SEGMENTATION_FAULT);
    let is_known = clusters.iter().any(Option::is_some);
    has_ended && manager.exit.is_none() && is_known && !clusters.contains(&Some(manager.cluster))
}

/// DAGMan's exit code, unless the schedd will start it again.
fn final_exit(run: &Run, manager: Option<Manager>) -> Option<i32> {
    let code = run.exit_code?;
    let is_final = match manager {
        _ if code < EXIT_RESTART => true,
        Some(manager) => manager.has_ended() && code != EXIT_RESTART,
        None => run.is_stopping,
    };
    is_final.then_some(code)
}
