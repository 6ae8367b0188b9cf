//! All the jobs of some logs: which event is whose, and which records are one job.

use std::collections::BTreeMap;
use std::hint::black_box;

use rustc_hash::FxHashMap;

use super::index::Index;
use super::name::Names;
use super::step::{Change, Step};
use super::{Exit, Job, Name, Notice, Phase, Resources, State};
use crate::event::JobId;

/// Jobs past this many are not kept, so that no log can take all the memory.
pub(crate) const MAX_JOBS: usize = 5_000_000;

/// A cluster that may yet materialize more jobs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Factory {
    pub schedd: Option<Name>,
    pub paused: Option<Notice>,
    pub last_seen: i64,
}

/// What the queue or its history says of a job.
#[derive(Clone, Debug)]
pub(crate) struct Sighting {
    pub id: JobId,
    pub state: State,
    pub exit: Option<Exit>,
    pub notice: Option<Notice>,
    pub since: Option<i64>,
    pub schedd: Option<String>,
    pub resources: Resources,
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    /// A record for each job in each source.
    records: Vec<Job>,
    index: Index,
    /// An id's recent jobs in any source. It is kept only once a second source is seen.
    by_id: Option<FxHashMap<JobId, Vec<u32>>>,
    /// For a job with several records, the one that speaks for it, by its first.
    speakers: FxHashMap<u32, u32>,
    /// The records of each DAG node's latest cluster.
    nodes: FxHashMap<(u32, Name), Vec<u32>>,
    factories: BTreeMap<(u32, i32), Factory>,
    names: Names,
    /// Every change of state, with its record and time, if someone has asked for them to be kept.
    changes: Option<Vec<(u32, i64, State)>>,
}

impl Ledger {
    pub fn keeping_changes() -> Self {
        Self { changes: Some(Vec::new()), ..Self::default() }
    }

    /// When each job left one state, if it had one, for another.
    pub fn changes(&self) -> impl Iterator<Item = (&Job, i64, Option<State>, State)> {
        let mut states = vec![None; self.records.len()];
        let changes = self.changes.iter().flatten().map(move |&(index, time, state)| {
            (&self.records[index as usize], time, states[index as usize].replace(state), state)
        });
        changes.filter(|(job, ..)| !job.is_copy)
    }

    #[inline]
    fn note_change(&mut self, index: u32, before: Option<State>) {
        let job = &self.records[index as usize];
        if let Some(changes) = self.changes.as_mut().filter(|_| before != Some(job.state)) {
            changes.push((index, job.last_seen, job.state));
        }
    }

    /// Each job once, in the order first seen.
    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.records.iter().filter(|job| !job.is_copy)
    }

    /// Each job once for each source that has it.
    pub fn records(&self) -> &[Job] {
        &self.records
    }

    #[inline]
    fn latest(&self, source: u32, id: JobId) -> Option<u32> {
        self.index.get(&self.records, source, id)
    }

    pub fn find(&self, source: u32, id: JobId) -> Option<&Job> {
        self.latest(source, id).map(|index| &self.records[self.speaker(index) as usize])
    }

    /// The open factories, each with its source and cluster.
    pub fn factories(&self) -> impl Iterator<Item = (u32, i32, &Factory)> {
        self.factories.iter().map(|(&(source, cluster), factory)| (source, cluster, factory))
    }

    pub fn has_factory(&self, source: u32, cluster: i32) -> bool {
        self.factories.contains_key(&(source, cluster))
    }

    pub fn has_nodes(&self) -> bool {
        !self.nodes.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.records.len() >= MAX_JOBS
    }

    pub fn apply_all(&mut self, source: u32, steps: Vec<Step<'_>>) {
        // The last batch was applied on another core. Loads that wait for nothing overlap their cache misses.
        for job in steps.iter().filter_map(|step| self.records.get(self.index.hint(step.id)? as usize)) {
            black_box((job.id.cluster, job.events, job.state));
        }
        steps.into_iter().for_each(|step| self.apply(source, step));
    }

    #[inline]
    pub fn apply(&mut self, source: u32, step: Step<'_>) {
        let cluster = (source, step.id.cluster);
        match step.change {
            Change::FactoryOpened { schedd } => {
                let schedd = schedd.map(|host| self.names.get(&host));
                if self.factories.len() < MAX_JOBS {
                    self.factories.insert(cluster, Factory { schedd, paused: None, last_seen: step.time });
                }
            }
            Change::FactoryPaused(notice) => {
                if let Some(factory) = self.factories.get_mut(&cluster) {
                    (factory.paused, factory.last_seen) = (notice.map(|notice| *notice), step.time);
                }
            }
            Change::FactoryClosed => drop(self.factories.remove(&cluster)),
            Change::Post(verdict) => self.post_script(source, step.id, verdict),
            _ if step.id.proc >= 0 => self.advance(source, step),
            _ => {}
        }
    }

    fn advance(&mut self, source: u32, step: Step<'_>) {
        let known = self.latest(source, step.id);
        let is_birth = matches!(step.change, Change::Submitted { .. } | Change::Skipped { .. });
        let index = match known {
            Some(index) if !is_birth => index,
            Some(index) if self.is_same_submission(index, &step) => return,
            _ => {
                if let Some(old) = known.map(|index| &mut self.records[index as usize]) {
                    old.superseded |= !old.has_ended();
                }
                let Some(index) = self.add(source, step.id, step.time) else { return };
                self.records[index as usize].apply(step, &mut self.names);
                self.note_change(index, None);
                self.link_copies(index);
                self.link_node(index);
                return self.reconcile(index);
            }
        };
        let job = &mut self.records[index as usize];
        let before = job.state;
        job.apply(step, &mut self.names);
        let is_copy = job.is_copy;
        self.note_change(index, Some(before));
        if is_copy {
            self.reconcile(index);
        }
    }

    /// One submit event can reach a file twice, as when a node's own log is the nodes log.
    fn is_same_submission(&self, index: u32, step: &Step<'_>) -> bool {
        let job = &self.records[index as usize];
        let Change::Submitted { schedd, .. } = &step.change else { return false };
        job.first_seen == step.time && job.schedd.as_deref() == schedd.as_deref() && job.events == 1
    }

    fn add(&mut self, source: u32, id: JobId, time: i64) -> Option<u32> {
        let index = (!self.is_full()).then_some(self.records.len() as u32)?;
        self.records.push(Job::unseen(id, source, index, time));
        self.index.insert(source, id, index);
        Some(index)
    }

    /// Ties a new record to the same job's record in another source, if there is one.
    fn link_copies(&mut self, index: u32) {
        /// Ids repeat between schedds, but not often. The bound keeps a folder of look-alikes linear.
        const RECENT: usize = 16;
        let (earlier, rest) = self.records.split_at_mut(index as usize);
        let job = &mut rest[0];
        if self.by_id.is_none() && earlier.first().is_none_or(|first| first.source == job.source) {
            return;
        }
        let by_id = self.by_id.get_or_insert_with(|| {
            let mut by_id = FxHashMap::<JobId, Vec<u32>>::default();
            earlier.iter().for_each(|job| by_id.entry(job.id).or_default().push(job.original));
            by_id
        });
        let same_id = by_id.entry(job.id).or_default();
        let mut recent = same_id.iter().rev().take(RECENT).map(|&other| &earlier[other as usize]);
        match recent.find(|other| other.source != job.source && is_same_job(other, job)) {
            Some(other) => {
                (job.original, job.is_copy) = (other.original, true);
                self.speakers.entry(other.original).or_insert(other.original);
            }
            None => same_id.push(index),
        }
    }

    /// A new cluster under a node's name is a retry, or a rerun of the DAG.
    fn link_node(&mut self, index: u32) {
        let job = &self.records[index as usize];
        let (Some(node), cluster) = (job.node.clone(), job.id.cluster) else { return };
        let tries = self.nodes.entry((job.source, node)).or_default();
        let is_retry = tries.first().is_some_and(|&old| self.records[old as usize].id.cluster != cluster);
        let earlier = if is_retry { std::mem::take(tries) } else { Vec::new() };
        tries.push(index);
        for old in earlier {
            let job = &mut self.records[old as usize];
            job.superseded |= job.has_ended();
            self.reconcile(old);
        }
    }

    /// The script's event names proc 0, and its verdict is for the whole cluster.
    fn post_script(&mut self, source: u32, mut id: JobId, verdict: Option<Exit>) {
        while let Some(index) = self.latest(source, id) {
            let job = &mut self.records[index as usize];
            if job.post.is_some() || verdict.is_none() {
                break;
            }
            job.post = verdict;
            self.reconcile(index);
            let Some(next) = id.proc.checked_add(1) else { break };
            id.proc = next;
        }
    }

    fn speaker(&self, index: u32) -> u32 {
        let job = &self.records[index as usize];
        if job.is_copy { self.speakers.get(&job.original).copied().unwrap_or(index) } else { index }
    }

    /// After a change to a copy, lets the fuller record speak, with what only the other knows.
    fn reconcile(&mut self, index: u32) {
        let speaker = self.speaker(index);
        let Ok([copy, other]) = self.records.get_disjoint_mut([index as usize, speaker as usize]) else {
            return;
        };
        let rank = |job: &Job| (job.has_ended(), job.last_seen, job.events);
        let (winner, loser) = if rank(copy) > rank(other) {
            self.speakers.insert(copy.original, index);
            (copy, other)
        } else {
            (other, copy)
        };
        (winner.is_copy, loser.is_copy) = (false, true);
        winner.superseded |= loser.superseded;
        winner.post = winner.post.or(loser.post);
        winner.attempts = winner.attempts.max(if loser.has_ended() { loser.attempts } else { 0 });
        for (ours, theirs) in [(&mut winner.node, &loser.node), (&mut winner.schedd, &loser.schedd)] {
            if ours.is_none() {
                ours.clone_from(theirs);
            }
        }
    }

    /// Adds the queue's figures to a job whose state the log has right.
    pub fn account(&mut self, source: u32, seen: &Sighting) {
        if let Some(index) = self.latest(source, seen.id).map(|index| self.speaker(index)) {
            self.records[index as usize].account(seen.resources);
        }
    }

    /// Puts the queue's word in place of the log's, until the log has more to say.
    pub fn overrule(&mut self, source: u32, seen: Sighting, now: i64) {
        let known = self.latest(source, seen.id).map(|index| self.speaker(index));
        let Some(index) = known.or_else(|| self.add(source, seen.id, seen.since.unwrap_or(now))) else { return };
        if known.is_none() {
            self.link_copies(index);
        }
        let job = &mut self.records[index as usize];
        let logged = job.trouble().and_then(|trouble| trouble.logged_state).unwrap_or(job.state);
        (job.state, job.exit) = (seen.state, seen.exit);
        job.last_seen = job.last_seen.max(seen.since.unwrap_or(now));
        job.phase = match seen.state {
            State::Idle => Phase::Queued,
            State::Running => Phase::Running,
            State::Suspended => Phase::Suspended,
            State::Held => Phase::Held,
            _ => Phase::Ended,
        };
        job.schedd = seen.schedd.map(|name| self.names.get(&name)).or(job.schedd.take());
        job.account(seen.resources);
        let trouble = job.trouble_mut();
        trouble.logged_state = (logged != seen.state).then_some(logged);
        match seen.state {
            State::Removed => trouble.removal = seen.notice,
            _ => trouble.hold = seen.notice,
        }
        self.note_change(index, None);
        self.reconcile(index);
    }
}

fn is_same_job(a: &Job, b: &Job) -> bool {
    let (older, newer) = if a.first_seen <= b.first_seen { (a, b) } else { (b, a) };
    if newer.saw_submit {
        // The two writes of one event can fall either side of a second.
        newer.first_seen - older.first_seen <= 1 && (!older.saw_submit || older.schedd == newer.schedd)
    } else {
        !older.has_ended() || newer.first_seen <= older.last_seen
    }
}
