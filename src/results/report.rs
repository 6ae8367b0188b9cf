//! What `report` draws.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use super::dags::Drawing;
use super::groups::Grouping;
use super::jobs::JobRecord;
use super::redaction::Redaction;
use super::secrets::without_secrets;
use super::status::Status;
use super::usage::GroupUsage;
use crate::diagnose::doctor::Checkup;
use crate::diagnose::{Finding, HostRecord, RuleId, host_records};
use crate::event::Timestamp;
use crate::job::{Job, State};
use crate::model::Model;

/// This keeps the page small, whatever the logs hold.
const MOST_JOBS: usize = 200;
const STEPS: usize = 180;

#[derive(Debug)]
pub(crate) struct Report<'a> {
    pub made: Timestamp,
    pub logs: Vec<String>,
    pub status: Status<'a>,
    pub jobs: Vec<&'a Job>,
    pub states_over_time: Option<StatesOverTime>,
    /// By kind of job.
    pub usage: Vec<GroupUsage>,
    pub dags: Vec<Drawing>,
    pub hosts: Vec<HostRecord<'a>>,
    /// Some of the jobs that need a look, and how many there are in all.
    pub troubled: Vec<JobRecord<'a>>,
    pub troubled_total: usize,
    /// The doctor's verdict on the logs' folder.
    pub checkup: Option<Checkup>,
}

/// What `report --json` prints.
#[derive(Debug, Serialize)]
pub(crate) struct SavedReport<'a> {
    pub output: &'a str,
    pub findings: Value,
}

impl<'a> SavedReport<'a> {
    /// The findings hide what the page hides.
    pub fn of(output: &'a str, findings: &[Finding], redaction: Option<&mut Redaction>) -> serde_json::Result<Self> {
        let mut findings = serde_json::to_value(findings)?;
        change_texts(&mut findings, &mut |text| *text = without_secrets(text));
        if let Some(redaction) = redaction {
            change_texts(&mut findings, &mut |text| redaction.learn(text));
            change_texts(&mut findings, &mut |text| *text = redaction.apply(text));
        }
        Ok(Self { output, findings })
    }
}

fn change_texts(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| change_texts(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| change_texts(field, change)),
        _ => {}
    }
}

#[derive(Debug)]
pub(crate) struct StatesOverTime {
    pub start: Timestamp,
    pub seconds: f64,
    /// For each of equal steps of that time, the jobs in each state.
    pub steps: Vec<[i64; State::ALL.len()]>,
}

impl<'a> Report<'a> {
    pub fn of(model: &'a Model, checkup: Option<Checkup>) -> Self {
        const TROUBLED: [State; 4] = [State::Held, State::Failed, State::Removed, State::Suspended];
        let (snapshot, jobs) = (model.snapshot(), model.users_jobs().collect::<Vec<_>>());
        let in_state = |state: State| model.current_jobs().filter(move |job| job.state == state);
        let troubled_total = TROUBLED.into_iter().flat_map(in_state).count();
        let share = if troubled_total > MOST_JOBS { MOST_JOBS / TROUBLED.len() } else { MOST_JOBS };
        let troubled = TROUBLED.into_iter().flat_map(|state| in_state(state).take(share));
        Self {
            made: Timestamp::local(snapshot.now),
            logs: snapshot.logs.iter().filter(|log| log.ending.is_some()).map(|log| log.name().into()).collect(),
            status: Status::of(model, Grouping::Batch),
            states_over_time: StatesOverTime::of(model),
            usage: GroupUsage::by_kind(model),
            dags: Drawing::all(model),
            hosts: host_records(jobs.iter().copied()),
            troubled: troubled.map(|job| JobRecord::of(job, model)).collect(),
            troubled_total,
            checkup,
            jobs,
        }
    }

    /// The folder of the log that is likeliest to be in trouble.
    pub fn folder_to_check(model: &Model) -> Option<PathBuf> {
        let snapshot = model.snapshot();
        let logs = || snapshot.logs.iter().filter(|log| log.ending.is_some() && !log.is_stdin());
        let unwritten = logs().find(|log| log.is_missing() || log.is_empty() || log.cut_at(snapshot.now).is_some());
        let of_a_held_job = || snapshot.log_of(model.current_jobs().find(|job| job.state == State::Held)?);
        let log = unwritten.or_else(of_a_held_job).filter(|log| !log.is_stdin()).or_else(|| logs().next())?;
        Some(Path::new(".").join(log.path.parent()?))
    }

    /// Whether all that it could say is that an input is missing, as a mistyped name is.
    pub fn is_empty(&self) -> bool {
        let has_no_cause = self.status.findings.iter().all(|finding| finding.rule == RuleId::LogMissing);
        self.status.logs == 0 && self.status.groups.is_empty() && has_no_cause
    }
}

impl StatesOverTime {
    fn of(model: &Model) -> Option<Self> {
        let is_shown = |job: &Job| model.selection().has_job(job) && !model.is_manager(job);
        let ledger = &model.snapshot().ledger;
        let logged =
            || ledger.changes().filter(|change| is_shown(model.job(change.job))).map(|it| (it.time, it.from, it.to));
        // The queue, or a map's outputs, may know better than a job's last event.
        let amended = || {
            model.users_jobs().filter_map(|job| {
                let logged = ledger.records().get(job.this.index()).map(|record| record.state);
                (logged != Some(job.state)).then_some((job.last_seen, logged, job.state))
            })
        };
        let times = || logged().chain(amended()).map(|(time, ..)| time);
        let (start, end) = (times().min()?, times().max()?);
        // The last states get some width of their own.
        let seconds = (end - start).max(1) as f64 * 1.04;
        let mut steps = vec![[0_i64; State::ALL.len()]; STEPS];
        for (time, from, to) in logged().chain(amended()) {
            let step = &mut steps[(((time - start) as f64 / seconds * STEPS as f64) as usize).min(STEPS - 1)];
            step[to as usize] += 1;
            if let Some(from) = from {
                step[from as usize] -= 1;
            }
        }
        let mut totals = [0; State::ALL.len()];
        for step in &mut steps {
            for (total, change) in totals.iter_mut().zip(*step) {
                *total += change;
            }
            *step = totals;
        }
        Some(Self { start: Timestamp::local(start), seconds, steps })
    }
}
