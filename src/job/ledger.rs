//! All the jobs of some logs, as the logs alone tell them: which event is whose, and which records are one job.

use rustc_hash::{FxHashMap, FxHashSet};

use super::factory::{Factory, FactoryState};
use super::index::Index;
use super::name::Name;
use super::record::{Job, JobRef};
use super::state::{Exit, Phase, State};
use super::step::{Change, Step};
use crate::event::{JobId, time};

/// Jobs past this many are not kept, so that no log can take all the memory.
pub(crate) const MAX_JOBS: usize = 5_000_000;
/// Ids repeat between schedds, but not often. The bound keeps a folder of look-alikes linear.
const MAX_NAMESAKES: usize = 16;
const HOUR: i64 = 3600;
/// Several daemons write one log, so its times can step back a little.
const LARGEST_SMALL_STEP_BACK: i64 = 60;

/// A log with its rotated parts, by the index of its first part. Pasted text has none.
type Source = Option<u32>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct StateChange {
    pub job: JobRef,
    pub time: i64,
    pub from: Option<State>,
    pub to: State,
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    /// A record for each job in each source.
    records: Vec<Job>,
    index: Index,
    /// Where one source has an id from several schedds at once: the records before its latest.
    namesakes: FxHashMap<(Source, JobId), Vec<JobRef>>,
    /// An id's jobs in any source. It is kept only once a second source is seen.
    by_id: Option<FxHashMap<JobId, Vec<JobRef>>>,
    /// For a job with several records, the fullest, by its first.
    fullest: FxHashMap<JobRef, JobRef>,
    factories: Vec<Factory>,
    latest_factories: FxHashMap<(Source, i32), usize>,
    /// The time of each source's last event.
    clocks: FxHashMap<Source, i64>,
    /// Every change of state, if someone has asked for them to be kept.
    changes: Option<Vec<StateChange>>,
    /// Each cluster's owner, where an event has it.
    owners: FxHashMap<(Source, i32), Name>,
    pub window: Option<Window>,
}

/// Lets the ledger drop the jobs that ended before a time, so that a log of months fits in memory.
#[derive(Debug)]
pub(crate) struct Window {
    pub since: i64,
    /// The logs of DAGs and maps, whose outcome rests on all their jobs.
    pub whole_sources: FxHashSet<u32>,
    /// Whether records were dropped, and so renumbered, since this was last cleared.
    pub has_dropped: bool,
    next_sweep: usize,
}

impl Window {
    /// Below this many records, none is dropped.
    const FEWEST_RECORDS: usize = 100_000;

    pub fn since(since: i64) -> Self {
        Self { since, whole_sources: FxHashSet::default(), has_dropped: false, next_sweep: Self::FEWEST_RECORDS }
    }
}

impl Ledger {
    pub fn keeping_changes() -> Self {
        Self { changes: Some(Vec::new()), ..Self::default() }
    }

    pub fn changes(&self) -> impl Iterator<Item = &StateChange> {
        self.changes.iter().flatten().filter(|change| !self.get(change.job).is_copy)
    }

    /// Each job once, in the order first seen.
    pub fn jobs(&self) -> impl DoubleEndedIterator<Item = &Job> {
        self.records.iter().filter(|job| !job.is_copy)
    }

    /// Each job once for each source that has it.
    pub fn records(&self) -> &[Job] {
        &self.records
    }

    /// The record that stands for the job among [`jobs`](Self::jobs).
    pub fn fullest(&self, record: &Job) -> JobRef {
        if record.is_copy { self.fullest.get(&record.original).copied().unwrap_or(record.this) } else { record.this }
    }

    /// The latest job with this id in a source. Where it is from several schedds, `schedd` picks one.
    pub fn find(&self, source: Source, id: JobId, schedd: Option<&str>) -> Option<&Job> {
        let latest = self.get(self.index.get(&self.records, source, id)?);
        let mut earlier = self.namesakes.get(&(source, id)).into_iter().flatten().map(|&job| self.get(job));
        let record = earlier.find(|job| job.schedd.as_deref() == schedd).unwrap_or(latest);
        Some(self.get(self.fullest(record)))
    }

    pub fn owner_of(&self, job: &Job) -> Option<&str> {
        self.owners.get(&(job.source, job.id.cluster)).map(|name| &**name)
    }

    pub fn owners(&self) -> impl Iterator<Item = &str> {
        self.owners.values().map(|name| &**name)
    }

    pub fn factories(&self) -> &[Factory] {
        &self.factories
    }

    pub fn is_full(&self) -> bool {
        self.records.len() >= MAX_JOBS
    }

    #[inline]
    fn get(&self, job: JobRef) -> &Job {
        &self.records[job.index()]
    }

    /// Drops the jobs whose last change is in this log, and the factories that began in it.
    pub fn forget(&mut self, log: u32, source: Source) {
        self.clocks.remove(&source);
        self.retain_factories(|factory| factory.log != Some(log));
        self.retain(|job| job.at.log() != Some(log));
    }

    fn retain_factories(&mut self, is_kept: impl Fn(&Factory) -> bool) {
        self.factories.retain(is_kept);
        self.latest_factories =
            self.factories.iter().enumerate().map(|(at, it)| ((it.source, it.cluster), at)).collect();
    }

    #[cold]
    fn drop_old_jobs(&mut self) {
        let Some(mut window) = self.window.take() else { return };
        // A job that has only just ended may still get an event with its attributes.
        let is_recent = |source: Source, time: i64| {
            time >= window.since
                || self.clocks.get(&source).is_none_or(|&clock| time + LARGEST_SMALL_STEP_BACK >= clock)
        };
        let is_whole = |source: Source| source.is_none_or(|source| window.whole_sources.contains(&source));
        let is_wanted = |job: &&Job| !job.has_ended() || is_whole(job.source) || is_recent(job.source, job.last_seen);
        // By id, since an unfinished copy in another log would otherwise stand for the job.
        let jobs: FxHashSet<JobId> = self.records.iter().filter(is_wanted).map(|job| job.id).collect();
        let factories = self.factories.iter().filter(|it| it.is_open() || is_recent(it.source, it.last_seen));
        let clusters: FxHashSet<i32> = jobs.iter().map(|id| id.cluster).chain(factories.map(|it| it.cluster)).collect();
        for job in self.records.iter().filter(|job| !jobs.contains(&job.id)) {
            window.has_dropped = true;
            if let Some(&factory) = self.latest_factories.get(&(job.source, job.id.cluster)) {
                self.factories[factory].dropped_jobs += 1;
            }
        }
        self.retain_factories(|factory| clusters.contains(&factory.cluster));
        self.owners.retain(|(_, cluster), _| clusters.contains(cluster));
        self.retain(|job| jobs.contains(&job.id));
        window.next_sweep = Window::FEWEST_RECORDS.max(self.records.len() / 4 * 5);
        self.window = Some(window);
    }

    fn retain(&mut self, is_kept: impl Fn(&Job) -> bool) {
        if self.records.iter().all(&is_kept) {
            return;
        }
        self.index = Index::default();
        self.by_id = None;
        self.fullest.clear();
        let mut new_places = vec![None; self.records.len()];
        // In place, since a new vector of this size at each sweep fragments the heap.
        self.records.retain(is_kept);
        for record in (0..self.records.len()).map(JobRef::new) {
            let job = &mut self.records[record.index()];
            new_places[job.this.index()] = Some(record);
            (job.this, job.original, job.is_copy) = (record, record, false);
            self.register(record);
        }
        let relink = |record: &mut JobRef| new_places[record.index()].map(|place| *record = place).is_some();
        for namesakes in self.namesakes.values_mut() {
            namesakes.retain_mut(relink);
        }
        if let Some(changes) = &mut self.changes {
            changes.retain_mut(|change| relink(&mut change.job));
        }
    }

    /// Applies a source's next steps, in the order written.
    pub fn apply_all(&mut self, source: Source, steps: impl IntoIterator<Item = Step>) {
        let mut clock = self.clocks.get(&source).copied().unwrap_or(i64::MIN);
        for mut step in steps {
            // When summer time ends an hour comes twice, and only the order of events tells which is meant.
            if step.time + LARGEST_SMALL_STEP_BACK < clock && time::is_repeated(step.time) {
                step.time += HOUR;
            }
            clock = step.time;
            self.apply(source, step);
        }
        self.clocks.insert(source, clock);
        if self.window.as_ref().is_some_and(|window| self.records.len() >= window.next_sweep) {
            self.drop_old_jobs();
        }
    }

    #[inline(always)]
    fn apply(&mut self, source: Source, step: Step) {
        match step.change {
            Change::FactoryOpened { schedd } if self.factories.len() < MAX_JOBS => {
                let cluster = step.id.cluster;
                let (state, first_seen, last_seen) = (FactoryState::Making, step.time, step.time);
                self.latest_factories.insert((source, cluster), self.factories.len());
                self.factories.push(Factory {
                    cluster,
                    schedd,
                    source,
                    log: step.at.log(),
                    state,
                    first_seen,
                    last_seen,
                    dropped_jobs: 0,
                });
            }
            Change::Factory(state) => {
                if let Some(&latest) = self.latest_factories.get(&(source, step.id.cluster)) {
                    let factory = &mut self.factories[latest];
                    (factory.state, factory.last_seen) = (*state, step.time);
                }
            }
            Change::Attributes { owner: Some(ref owner), .. } if step.id.proc >= 0 && !self.is_full() => {
                self.owners.insert((source, step.id.cluster), owner.clone());
                self.advance(source, step);
            }
            Change::Post(verdict) => self.apply_post_script(source, step.id, verdict),
            Change::Submitted { .. } | Change::Skipped { .. } => self.submit(source, step),
            _ if step.id.proc >= 0 => self.advance(source, step),
            _ => {}
        }
    }

    #[inline(never)]
    fn submit(&mut self, source: Source, step: Step) {
        if let Some(latest) = self.index.get(&self.records, source, step.id) {
            let schedd = if let Change::Submitted { schedd, .. } = &step.change { schedd.as_deref() } else { None };
            let job = self.get(latest);
            // One submit event can reach a file twice, as when a node's own log is the nodes log.
            if job.first_seen == step.time && job.schedd.as_deref() == schedd && job.never_started() {
                return;
            }
            self.make_room(source, step.id, latest, schedd);
        }
        self.add(source, step);
    }

    /// A schedd has given out an id that this source knows. Only another schedd's job can still have it.
    fn make_room(&mut self, source: Source, id: JobId, latest: JobRef, schedd: Option<&str>) {
        let mut earlier = self.namesakes.remove(&(source, id)).unwrap_or_default();
        earlier.push(latest);
        let mut live = Vec::new();
        for record in earlier {
            let job = &mut self.records[record.index()];
            let is_elsewhere = job.schedd.as_deref().zip(schedd).is_some_and(|(old, new)| old != new);
            if !is_elsewhere {
                job.lose_its_id();
                self.reconcile(record);
            } else if !job.has_ended() && live.len() < MAX_NAMESAKES {
                live.push(record);
            }
        }
        if !live.is_empty() {
            self.namesakes.insert((source, id), live);
        }
    }

    #[inline(always)]
    fn advance(&mut self, source: Source, step: Step) {
        let Some(mut record) = self.index.get(&self.records, source, step.id) else {
            return self.add(source, step);
        };
        if !self.namesakes.is_empty() {
            record = self.likeliest_namesake(source, record, &step);
        }
        let job = &mut self.records[record.index()];
        let before = job.state;
        job.apply(step);
        let is_copy = job.is_copy;
        self.note_change(record, Some(before));
        if is_copy {
            self.reconcile(record);
        }
    }

    /// Only a submit event names its schedd, so another goes to the latest job that is ready for it.
    #[cold]
    fn likeliest_namesake(&self, source: Source, latest: JobRef, step: &Step) -> JobRef {
        let earlier = self.namesakes.get(&(source, step.id)).into_iter().flatten().rev();
        let live: Vec<&Job> =
            [&latest].into_iter().chain(earlier).map(|&job| self.get(job)).filter(|job| !job.has_ended()).collect();
        let is_ready = |job: &&&Job| match step.change {
            Change::FetchingInput => job.phase == Phase::Queued,
            Change::Started { .. } => matches!(job.phase, Phase::Queued | Phase::Input),
            Change::Released => job.phase == Phase::Held,
            _ => job.phase.is_on_a_host(),
        };
        live.iter().find(is_ready).or(live.first()).map_or(latest, |job| job.this)
    }

    #[inline(never)]
    fn add(&mut self, source: Source, step: Step) {
        if self.is_full() {
            return;
        }
        let record = JobRef::new(self.records.len());
        let mut job = Job::unseen(record, step.id, source, step.at, step.time);
        job.apply(step);
        self.records.push(job);
        self.register(record);
        self.note_change(record, None);
    }

    #[inline]
    fn register(&mut self, record: JobRef) {
        self.index.insert(&self.records[..record.index()], self.records[record.index()].id, record);
        self.link_copies(record);
        self.reconcile(record);
    }

    #[inline]
    fn note_change(&mut self, record: JobRef, from: Option<State>) {
        let job = &self.records[record.index()];
        if let Some(changes) = &mut self.changes
            && from != Some(job.state)
        {
            changes.push(StateChange { job: record, time: job.last_seen, from, to: job.state });
        }
    }

    /// Ties a new record to the same job's record in another source, if there is one.
    fn link_copies(&mut self, record: JobRef) {
        let (earlier, rest) = self.records.split_at_mut(record.index());
        let job = &mut rest[0];
        if self.by_id.is_none() && earlier.first().is_none_or(|first| first.source == job.source) {
            return;
        }
        let by_id = self.by_id.get_or_insert_with(|| {
            let mut by_id = FxHashMap::<JobId, Vec<JobRef>>::default();
            for job in earlier.iter() {
                by_id.entry(job.id).or_default().push(job.this);
            }
            by_id
        });
        let same_id = by_id.entry(job.id).or_default();
        let mut recent = same_id.iter().rev().take(MAX_NAMESAKES).map(|other| &earlier[other.index()]);
        match recent.find(|other| other.source != job.source && is_same_job(other, job)) {
            Some(other) => {
                (job.original, job.is_copy) = (other.original, true);
                self.fullest.entry(other.original).or_insert(other.original);
            }
            None => same_id.push(record),
        }
    }

    /// The script's event names proc 0, and its verdict is for the whole cluster.
    fn apply_post_script(&mut self, source: Source, mut id: JobId, verdict: Option<Exit>) {
        while let Some(record) = self.index.get(&self.records, source, id) {
            let job = &mut self.records[record.index()];
            if job.post().is_some() || verdict.is_none() {
                break;
            }
            job.trouble_mut().post = verdict;
            self.reconcile(record);
            let Some(next) = id.proc.checked_add(1) else { break };
            id.proc = next;
        }
    }

    /// After a change to a copy, lets the fuller record stand for the job, with what only the other knows.
    fn reconcile(&mut self, record: JobRef) {
        let fullest = self.fullest(self.get(record));
        let Ok([copy, other]) = self.records.get_disjoint_mut([record.index(), fullest.index()]) else {
            return;
        };
        let rank = |job: &Job| (job.has_ended() && job.state != State::Unknown, job.last_seen, job.events);
        let (winner, loser) = if rank(copy) > rank(other) {
            self.fullest.insert(copy.original, record);
            (copy, other)
        } else {
            (other, copy)
        };
        (winner.is_copy, loser.is_copy) = (false, true);
        if loser.is_id_reused {
            winner.lose_its_id();
        }
        if loser.saw_submit && !winner.saw_submit {
            (winner.saw_submit, winner.first_seen) = (true, loser.first_seen);
        }
        if loser.has_ended() {
            winner.attempts = winner.attempts.max(loser.attempts);
        }
        if winner.post().is_none() && loser.post().is_some() {
            winner.trouble_mut().post = loser.post();
        }
        winner.note = winner.note.or(loser.note);
        for (ours, theirs) in [(&mut winner.node, &loser.node), (&mut winner.schedd, &loser.schedd)] {
            if ours.is_none() {
                ours.clone_from(theirs);
            }
        }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::Origin;

    #[test]
    fn a_window_keeps_what_is_recent_or_unfinished() {
        let step = |cluster, proc, time, change| Step { id: JobId::new(cluster, proc), time, at: Origin::Text, change };
        let mut ledger = Ledger { window: Some(Window::since(0)), ..Ledger::default() };
        for cluster in 1..=400 {
            let time = i64::from(cluster) * 1000;
            ledger.window.as_mut().unwrap().since = time - 10_000;
            for proc in 0..1000 {
                let end = Change::Ended { exit: Exit::of(Some(0), None), resources: None };
                let end = ((cluster, proc) != (1, 999)).then(|| step(cluster, proc, time, end));
                let submit = step(cluster, proc, time, Change::Submitted { schedd: None, note: None, labels: None });
                ledger.apply_all(Some(0), [submit].into_iter().chain(end));
            }
            assert!(ledger.records.len() <= Window::FEWEST_RECORDS);
        }
        let size = |cluster| ledger.jobs().filter(|job| job.id.cluster == cluster).count();
        assert_eq!([1, 2, 390, 400].map(size), [1, 0, 1000, 1000]);
    }
}
