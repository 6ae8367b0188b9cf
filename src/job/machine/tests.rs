use crate::event::{Depth, frame};
use crate::job::usage::Times;
use crate::job::{Job, Ledger, Names, State, Step};

const SUBMIT: (u16, &str) = (0, "Job submitted from host: <192.0.2.1:9618?alias=ap>");
const EXECUTE: (u16, &str) = (1, "Job executing on host: <192.0.2.7:9618?alias=e1>");
const EVICT: (u16, &str) = (4, "Job was evicted.\n\t(0) CPU times");
const SUCCEED: (u16, &str) = (5, "Job terminated.\n\t(1) Normal termination (return value 0)");
const HOLD: (u16, &str) = (12, "Job was held.\n\tToo much memory\n\tCode 34 Subcode 102");
const RELEASE: (u16, &str) = (13, "Job was released.");
const INPUT_STARTED: (u16, &str) = (40, "Started transferring input files");
const INPUT_FINISHED: (u16, &str) = (40, "Finished transferring input files");
const OUTPUT_STARTED: (u16, &str) = (40, "Started transferring output files");
const OUTPUT_FINISHED: (u16, &str) = (40, "Finished transferring output files");

/// The jobs that one id's events make, each event at its minute past ten.
fn jobs(events: &[(u32, (u16, &str))]) -> Vec<Job> {
    let record = |(minute, (code, body)): &(u32, (u16, &str))| {
        format!("{code:03} (1.0.0) 2025-03-04 10:{minute:02}:00Z {body}\n...\n")
    };
    let text: String = events.iter().map(record).collect();
    let (events, mut ledger) = (frame(&text, true).events, Ledger::default());
    let mut names = Names::default();
    let steps = events.iter().filter_map(|event| Step::of(event, None, Depth::Accounting, &mut names));
    ledger.apply_all(None, steps);
    ledger.jobs().cloned().collect()
}

fn job(events: &[(u32, (u16, &str))]) -> Job {
    let [job] = &jobs(events)[..] else { panic!("not one job") };
    job.clone()
}

fn times(job: &Job) -> Times {
    Times::of(&[job], |_| 0)
}

fn blamed_hosts(job: &Job) -> usize {
    job.trouble().map_or(0, |trouble| trouble.bad_attempts.len())
}

#[test]
fn the_input_may_finish_just_after_the_job_starts() {
    let job = job(&[(0, SUBMIT), (1, INPUT_STARTED), (2, EXECUTE), (2, INPUT_FINISHED), (12, SUCCEED)]);
    assert_eq!((job.wall_seconds(), job.host(), blamed_hosts(&job)), (600, Some("e1"), 0));
}

#[test]
fn a_second_start_with_no_end_between_is_a_lost_attempt() {
    let job = job(&[(0, SUBMIT), (1, EXECUTE), (9, INPUT_STARTED), (10, EXECUTE), (12, SUCCEED)]);
    assert_eq!((job.attempts(), job.wall_seconds(), blamed_hosts(&job)), (2, 120, 1));
}

#[test]
fn an_eviction_loses_only_the_time_since_the_last_checkpoint() {
    let job = job(&[(0, SUBMIT), (0, EXECUTE), (30, OUTPUT_STARTED), (31, OUTPUT_FINISHED), (41, EVICT)]);
    assert_eq!((times(&job).lost_to_evictions, times(&job).transferring, job.state), (600, 60, State::Idle));
}

#[test]
fn output_that_a_hold_follows_was_no_checkpoint() {
    let job = job(&[(0, SUBMIT), (0, EXECUTE), (30, OUTPUT_STARTED), (31, OUTPUT_FINISHED), (31, HOLD)]);
    assert_eq!(times(&job).lost_to_holds, 31 * 60);
}

#[test]
fn a_job_that_is_requeued_after_its_checkpoint_loses_nothing() {
    let requeue = (4, "Job was evicted. Code 1025 Subcode 0\n\t(0) CPU times");
    let job = job(&[(0, SUBMIT), (0, EXECUTE), (30, requeue)]);
    assert_eq!((times(&job).lost_to_evictions, blamed_hosts(&job)), (0, 0));
}

#[test]
fn a_retry_is_no_eviction() {
    let retry =
        (4, "Job was evicted.\n\t(0) Job terminated and was requeued\n\t(1) Normal termination (return value 2)");
    let job = job(&[(0, SUBMIT), (0, EXECUTE), (5, retry)]);
    assert_eq!((times(&job).lost_to_evictions, times(&job).lost_to_failures, job.setback()), (0, 300, None));
}

#[test]
fn only_a_release_ends_a_hold() {
    assert_eq!(job(&[(0, SUBMIT), (0, EXECUTE), (5, HOLD), (5, EVICT)]).state, State::Held);
    let released = job(&[(0, SUBMIT), (5, HOLD), (6, RELEASE)]);
    assert_eq!(
        (released.state, released.hold(), released.trouble().unwrap().earlier_holds.len()),
        (State::Idle, None, 1)
    );
}

#[test]
fn the_first_ending_stands() {
    assert_eq!(job(&[(0, SUBMIT), (1, EXECUTE), (2, SUCCEED), (3, (9, "Job was aborted."))]).state, State::Succeeded);
}

#[test]
fn an_id_that_is_used_again_is_another_job() {
    let states: Vec<State> =
        jobs(&[(0, SUBMIT), (1, HOLD), (9, SUBMIT), (10, EXECUTE)]).iter().map(Job::state).collect();
    assert_eq!(states, [State::Unknown, State::Running]);
}

#[test]
fn one_id_from_two_schedds_is_two_live_jobs() {
    let elsewhere = (0, "Job submitted from host: <192.0.2.2:9618?alias=ap2>");
    let both = jobs(&[(0, SUBMIT), (1, EXECUTE), (2, elsewhere), (3, SUCCEED)]);
    assert_eq!(both.iter().map(Job::state).collect::<Vec<_>>(), [State::Succeeded, State::Idle]);
}
