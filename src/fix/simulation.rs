//! The planner against a seeded model of a schedd, with commands that fail, a person who races, and kills.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::{FixOptions, FixPlan, Work};
use crate::event::{JobId, classad};
use crate::job::{JobAd, Origin, Selection};
use crate::model::Model;
use crate::schedd::{Change, LargestSlot, Test, Verb};
use crate::snapshot::{QueuedJob, Snapshot};

const FIRST_MB: u64 = 256;
const LARGEST_MB: u64 = 1536;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    Needs(u64),
    /// Its transfer fails this many times.
    Network(u32),
    MissingInput,
    /// A site's words, whose meaning is only likely.
    Vague,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Status {
    Idle,
    Held(i32),
    Done,
}

#[derive(Debug)]
struct SimulatedJob {
    owner: &'static str,
    trouble: Trouble,
    status: Status,
    since: u64,
    reason: String,
    numbers: BTreeMap<String, u64>,
    /// What `fix` has done: releases in all, and raises in the present hold.
    releases: u32,
    raises: u32,
    persons_request: u64,
}

impl SimulatedJob {
    fn request(&self) -> u64 {
        self.numbers["RequestMemory"]
    }

    fn enter(&mut self, status: Status, reason: &str, now: u64) {
        (self.status, self.since, self.reason, self.raises) = (status, now, reason.into(), 0);
    }

    fn run(&mut self, now: u64) {
        match self.trouble {
            Trouble::Needs(need) if need > self.request() => {
                let reason = format!("Job has gone over memory limit of {} megabytes.", self.request());
                self.enter(Status::Held(34), &reason, now);
            }
            Trouble::Network(left @ 1..) => {
                self.trouble = Trouble::Network(left - 1);
                let reason = "Transfer input files failure at access point ap while sending files to execution point \
                              e1. Details: (errno 104) Connection reset by peer";
                self.enter(Status::Held(13), reason, now);
            }
            Trouble::MissingInput => {
                let reason = "Transfer input files failure at access point ap while sending files to execution point \
                              e1. Details: reading from file /d/x: (errno 2) No such file or directory";
                self.enter(Status::Held(13), reason, now);
            }
            Trouble::Vague => self.enter(Status::Held(26), "RAM", now),
            _ => self.enter(Status::Done, "", now),
        }
    }

    fn ad(&self, proc: usize) -> Option<JobAd> {
        let state = match self.status {
            Status::Idle => "JobStatus = 1".into(),
            Status::Held(code) => format!("JobStatus = 5\nHoldReasonCode = {code}\nHoldReason = \"{}\"", self.reason),
            Status::Done => return None,
        };
        let numbers: String = self.numbers.iter().map(|(name, number)| format!("{name} = {number}\n")).collect();
        let Self { owner, since, .. } = self;
        let text = format!(
            "{numbers}ClusterId = 7\nProcId = {proc}\nOwner = \"{owner}\"\nEnteredCurrentStatus = {since}\n{state}"
        );
        JobAd::of(&classad::long_form(&text).collect(), Origin::Queue)
    }

    fn passes(&self, test: &Test) -> bool {
        match test {
            Test::Below(name, most) => self.numbers[name] < *most,
            Test::Marked(mark, is_marked) => (self.numbers.get(mark.name()) >= Some(&self.since)) == *is_marked,
            Test::Unchanged(..) => false,
        }
    }

    /// Does what the schedd would, and fails the test if that is not allowed.
    fn undergo(&mut self, change: &Change, now: u64) {
        let is_in_the_table = matches!(
            (self.trouble, self.status),
            (Trouble::Needs(_), Status::Held(34)) | (Trouble::Network(_), Status::Held(13))
        );
        assert!(self.owner == "alice" && is_in_the_table, "{change:?} on {self:?}");
        match &change.verb {
            Verb::Edit { mark, .. } if self.passes(&Test::Marked(*mark, true)) => {}
            Verb::Edit { attributes, mark } => {
                let before = self.request();
                self.numbers.extend(attributes.iter().map(|(name, value)| (name.clone(), value.parse().unwrap())));
                self.numbers.insert(mark.name().into(), change.mark_value());
                self.raises += u32::from(self.request() != before);
                assert!((before..=LARGEST_MB.max(before)).contains(&self.request()) && self.raises <= 1, "{self:?}");
            }
            Verb::Release => {
                self.releases += 1;
                assert!(self.releases <= 3 || matches!(self.trouble, Trouble::Needs(_)), "{self:?}");
                self.enter(Status::Idle, "", now);
            }
            Verb::Vacate => panic!("{change:?}"),
        }
    }
}

struct Pool {
    jobs: Vec<SimulatedJob>,
    now: u64,
}

impl Pool {
    fn tick(&mut self, seconds: u64) {
        self.now += seconds;
        self.jobs.iter_mut().filter(|job| job.status == Status::Idle).for_each(|job| job.run(self.now));
        self.now += 1;
    }

    fn plan(&self, options: &FixOptions) -> Vec<Change> {
        let mut snapshot = Snapshot { now: self.now as i64, user: Some("alice".into()), ..Snapshot::default() };
        let ads = self.jobs.iter().enumerate().filter_map(|(proc, job)| job.ad(proc));
        snapshot.queue.jobs = ads.map(QueuedJob::with_no_log).collect();
        let largest = LargestSlot { memory_mb: Some(LARGEST_MB), disk_mb: None };
        let plan = FixPlan::of(&Model::of(snapshot, Selection::default()), options, largest);
        let changes = |work| if let Work::Changes(changes) = work { changes } else { panic!("{work:?}") };
        plan.actions.into_iter().flat_map(|action| changes(action.work)).collect()
    }

    fn apply(&mut self, change: &Change) {
        self.now += 1;
        for seen in &change.jobs {
            let job = &mut self.jobs[seen.id.proc as usize];
            assert_eq!(seen.id, JobId::new(7, seen.id.proc));
            let is_as_seen = job.since == seen.since && Some(job.status) == seen.hold_code.map(Status::Held);
            if is_as_seen && job.owner == change.owner && change.tests.iter().all(|test| job.passes(test)) {
                job.undergo(change, self.now);
            }
        }
    }

    fn let_a_person_act(&mut self, what: u8, job: usize) {
        self.now += 1;
        let count = self.jobs.len();
        let job = &mut self.jobs[job % count];
        match what {
            _ if job.status == Status::Done => {}
            0 => job.enter(Status::Held(1), "via condor_hold (by user alice)", self.now),
            1 => job.enter(Status::Idle, "", self.now),
            2 => {
                job.persons_request = 4096;
                job.numbers.insert("RequestMemory".into(), job.persons_request);
            }
            _ => job.enter(Status::Done, "", self.now),
        }
    }
}

#[derive(Clone, Debug)]
enum Event {
    Tick(u64),
    /// One of several processes makes a plan. It drops the rest of its last one, as if it was killed.
    Plan(usize),
    /// That process runs its next command.
    Command(usize),
    FailedCommand(usize),
    Person(u8, usize),
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let event = prop_oneof![
        3 => (1..600_u64).prop_map(Event::Tick),
        3 => (0..2_usize).prop_map(Event::Plan),
        9 => (0..2_usize).prop_map(Event::Command),
        1 => (0..2_usize).prop_map(Event::FailedCommand),
        1 => (0..4_u8, 0..8_usize).prop_map(|(what, job)| Event::Person(what, job)),
    ];
    prop::collection::vec(event, 0..120)
}

fn jobs() -> impl Strategy<Value = Vec<(bool, Trouble)>> {
    let trouble = prop_oneof![
        4 => (100..3000_u64).prop_map(Trouble::Needs),
        3 => (1..7_u32).prop_map(Trouble::Network),
        1 => Just(Trouble::MissingInput),
        1 => Just(Trouble::Vague),
    ];
    prop::collection::vec((prop::bool::weighted(0.85), trouble), 1..8)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: prop::test_runner::RngSeed::Fixed(27),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn no_action_is_outside_the_table_past_a_limit_or_done_twice(jobs in jobs(), events in events(), cap in prop::option::of(300..1400_u64)) {
        let new_job = |&(is_ours, trouble): &(bool, Trouble)| SimulatedJob {
            owner: if is_ours { "alice" } else { "bob" },
            trouble,
            status: Status::Idle,
            since: 1000,
            reason: String::new(),
            numbers: [("RequestMemory".into(), FIRST_MB)].into(),
            releases: 0,
            raises: 0,
            persons_request: 0,
        };
        let mut pool = Pool { jobs: jobs.iter().map(new_job).collect(), now: 1000 };
        let options = FixOptions { max_memory_mb: cap, ..FixOptions::default() };
        let mut plans = [Vec::new().into_iter(), Vec::new().into_iter()];
        for event in events {
            match event {
                Event::Tick(seconds) => pool.tick(seconds),
                Event::Plan(process) => plans[process] = pool.plan(&options).into_iter(),
                Event::Command(process) => plans[process].next().iter().for_each(|change| pool.apply(change)),
                Event::FailedCommand(process) => _ = plans[process].next(),
                Event::Person(what, job) => pool.let_a_person_act(what, job),
            }
        }
        // With no more faults, all that can be done gets done.
        for _ in 0..12 {
            pool.tick(600);
            pool.plan(&options).iter().for_each(|change| pool.apply(change));
        }
        let most = cap.unwrap_or(LARGEST_MB);
        for (job, &(is_ours, trouble)) in pool.jobs.iter().zip(&jobs) {
            prop_assert!((job.persons_request..=most.max(job.persons_request)).contains(&job.request()), "{job:?}");
            let can_finish = matches!(trouble, Trouble::Needs(need) if need <= most) || trouble == Trouble::Network(1);
            prop_assert!(!(is_ours && can_finish) || matches!(job.status, Status::Done | Status::Held(1)), "{job:?}");
        }
    }
}
