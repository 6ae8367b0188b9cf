//! A map's jobs as its components.

use std::collections::BTreeMap;

use super::{Map, Output, Outputs};
use crate::job::{Counts, Job, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ComponentState {
    Unmaterialized,
    Idle,
    Running,
    Suspended,
    Held,
    Completed,
    Errored,
    Removed,
    Unknown,
}

impl ComponentState {
    /// Each with its name, and the job state that it is drawn as.
    const TABLE: [(Self, &str, State); 9] = [
        (Self::Unmaterialized, "unmaterialized", State::Idle),
        (Self::Idle, "idle", State::Idle),
        (Self::Running, "running", State::Running),
        (Self::Suspended, "suspended", State::Suspended),
        (Self::Held, "held", State::Held),
        (Self::Completed, "completed", State::Succeeded),
        (Self::Errored, "errored", State::Failed),
        (Self::Removed, "removed", State::Removed),
        (Self::Unknown, "unknown", State::Unknown),
    ];

    pub fn all() -> [Self; 9] {
        Self::TABLE.map(|(state, ..)| state)
    }

    pub fn name(self) -> &'static str {
        Self::TABLE[self as usize].1
    }

    pub fn as_job_state(self) -> State {
        Self::TABLE[self as usize].2
    }
}

#[derive(Debug)]
pub(crate) struct Component<'a> {
    /// Its latest job.
    pub job: &'a Job,
    pub state: ComponentState,
    pub output: Option<Output>,
}

#[derive(Debug)]
pub(crate) struct Components<'a> {
    pub map: &'a Map,
    pub total: u32,
    /// Those that have a job.
    pub submitted: BTreeMap<u32, Component<'a>>,
    /// The state of those that have none.
    pub rest: ComponentState,
    /// Reruns that don't say which component they are for, as from HTCondor 25.11 on.
    pub unnumbered: Vec<&'a Job>,
}

impl<'a> Components<'a> {
    pub fn of(map: &'a Map, jobs: &[&'a Job], has_log: bool, outputs: &mut Outputs) -> Self {
        let first_cluster = map.clusters.first().copied().or(jobs.first().map(|job| job.id.cluster));
        let (mut latest, mut unnumbered) = (BTreeMap::new(), Vec::new());
        for &job in jobs {
            let by_proc = job.id.proc.try_into().ok().filter(|_| Some(job.id.cluster) == first_cluster);
            match job.note.or(by_proc) {
                Some(number) => drop(latest.insert(number, job)),
                None => unnumbered.push(job),
            }
        }
        let total = map.components.clone().unwrap_or(latest.len() as u32);
        latest.retain(|&number, _| number < total || map.components.is_err());
        let is_rerunning = unnumbered.iter().any(|job| !job.has_ended());
        let mut component = |number, job: &'a Job| {
            let has_exited = job.has_ended() && (job.state != State::Removed || !unnumbered.is_empty());
            let output = has_exited.then(|| outputs.get(map, number, job.id));
            let state = match (&output, job.state) {
                (Some(Output::Returned), _) => ComponentState::Completed,
                (Some(Output::Missing), _) if is_rerunning => ComponentState::Unknown,
                (None | Some(Output::Missing), State::Removed) => ComponentState::Removed,
                (Some(_), _) => ComponentState::Errored,
                (None, State::Idle) => ComponentState::Idle,
                (None, State::Running) => ComponentState::Running,
                (None, State::Suspended) => ComponentState::Suspended,
                (None, State::Held) => ComponentState::Held,
                (None, _) => ComponentState::Unknown,
            };
            Component { job, state, output }
        };
        let submitted = latest.into_iter().map(|(number, job)| (number, component(number, job))).collect();
        let rest = if has_log { ComponentState::Unmaterialized } else { ComponentState::Unknown };
        Self { map, total, submitted, rest, unnumbered }
    }

    pub fn has_log(&self) -> bool {
        self.rest == ComponentState::Unmaterialized
    }

    /// The component whose latest job this is.
    pub fn number_of(&self, job: &Job) -> Option<u32> {
        let number = job.note.or(job.id.proc.try_into().ok())?;
        (self.submitted.get(&number)?.job.id == job.id).then_some(number)
    }

    pub fn count(&self, state: ComponentState) -> u64 {
        let without_a_job = if state == self.rest { u64::from(self.total) - self.submitted.len() as u64 } else { 0 };
        without_a_job + self.submitted.values().filter(|component| component.state == state).count() as u64
    }

    /// The counts as job states: a component that raised is a failure, though its job exits 0.
    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        ComponentState::all().into_iter().for_each(|state| counts.add(state.as_job_state(), self.count(state)));
        counts
    }

    pub fn numbers_in(&self, state: ComponentState) -> impl Iterator<Item = u32> {
        (0..self.total).filter(move |number| self.submitted.get(number).map_or(self.rest, |it| it.state) == state)
    }

    /// The jobs that count: not those that a rerun replaced.
    pub fn jobs(&self) -> Vec<&'a Job> {
        self.submitted.values().map(|component| component.job).chain(self.unnumbered.iter().copied()).collect()
    }
}
