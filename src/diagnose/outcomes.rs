//! Jobs that failed, keep being held, or never start.

use std::collections::BTreeMap;

use super::holds::quoted;
use super::target::Target;
use super::wording::{count, duration, list};
use super::{Finding, Rule, RuleId, Scene, Severity, shell, stderr};
use crate::event::Timestamp;
use crate::job::{Exit, Factory, Job, Selection, State};
use crate::source::Log;

/// A first start can take this long on a busy pool with nothing wrong.
const LONG_IDLE_SECONDS: i64 = 6 * 3600;
const MANY_HOLDS: u32 = 3;

pub(super) const JOB_FAILED: Rule = Rule {
    id: RuleId::JobFailed,
    severity: Severity::Error,
    title: "the program ended with a non-zero exit code, or was killed by a signal",
    about: "HTCondor calls such a job completed. A DAG node that went on to succeed on a retry, or that its POST \
            script passed, is not counted.",
    advice: "Read the job's stderr. `htlog status --queue` quotes it, where the schedd's history gives its path.",
};

pub(super) const REPEATED_HOLD: Rule = Rule {
    id: RuleId::RepeatedHold,
    severity: Severity::Warning,
    title: "a job is released and held again and again",
    about: "A person or a `periodic_release` frees the job with nothing mended, and each try uses up machine time.",
    advice: "Mend the cause before the next release. If `periodic_release` does it, limit it with `NumHolds < 3`.",
};

pub(super) const LONG_IDLE: Rule = Rule {
    id: RuleId::LongIdle,
    severity: Severity::Warning,
    title: "a job has not started in 6 hours or more",
    about: "No machine fits its requests, or other users come first. A job that was submitted on hold also looks idle in its log.",
    advice: "`condor_q -better-analyze JOB` says which requirement no machine meets.",
};

pub(super) const FACTORY_PAUSED: Rule = Rule {
    id: RuleId::FactoryPaused,
    severity: Severity::Warning,
    title: "a cluster has stopped making its jobs",
    about: "With late materialization the schedd makes jobs a few at a time. Holding the cluster pauses that, and so \
            does an error in its submit description.",
    advice: "Release the cluster. If the reason is an error, remove it, mend the submit file and resubmit.",
};

fn signal_meaning(signal: i32) -> Option<&'static str> {
    Some(match signal {
        1 => "SIGHUP: its session was closed",
        2 => "SIGINT: it was interrupted",
        3 => "SIGQUIT: it was told to quit",
        4 => "SIGILL: it was built for a newer processor than the host's",
        6 => "SIGABRT: it aborted itself, as on a failed assertion",
        7 => "SIGBUS: a mapped file went away, or shared memory ran out",
        8 => "SIGFPE: an arithmetic error, such as a division by zero",
        9 => "SIGKILL: it was killed, most often for using too much memory",
        11 => "SIGSEGV: it crashed on a bad memory access",
        13 => "SIGPIPE: it wrote to a closed pipe",
        15 => "SIGTERM: something told it to stop",
        24 => "SIGXCPU: it went over a limit on CPU time",
        25 => "SIGXFSZ: it went over a limit on file size",
        _ => return None,
    })
}

/// `exit code 127 (a command was not found)`.
pub(crate) fn describe_exit(exit: Exit) -> String {
    let meaning = match exit {
        Exit::Code(126) => Some("a command could not be run: it is not executable".into()),
        Exit::Code(127) => Some("a command or a shared library was not found".into()),
        Exit::Code(code @ 129..=192) => signal_meaning(code - 128).map(|meaning| format!("a child got {meaning}")),
        Exit::Signal(signal) => signal_meaning(signal).map(String::from),
        Exit::Code(_) => None,
    };
    meaning.map_or_else(|| exit.to_string(), |meaning| format!("{exit} ({meaning})"))
}

fn groups<'a, K: Ord>(scene: Scene<'a>, key: impl Fn(&'a Job) -> Option<K>) -> BTreeMap<K, Vec<&'a Job>> {
    let mut groups = BTreeMap::<K, Vec<&Job>>::new();
    for &job in scene.jobs {
        if let Some(key) = key(job).filter(|_| !job.superseded) {
            groups.entry(key).or_default().push(job);
        }
    }
    groups
}

/// Whose exit made a job count as failed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Culprit {
    Program,
    PostScript,
    Dagman,
}

pub(crate) fn failures(scene: Scene<'_>) -> Vec<Finding> {
    let verdict = |job: &Job| match job.post {
        _ if job.is_success() || !matches!(job.state, State::Failed | State::Succeeded) => None,
        Some(post) if job.state == State::Succeeded => Some((Culprit::PostScript, post)),
        _ if scene.logs.get(job.source as usize).is_some_and(Log::is_dagmans) => Some((Culprit::Dagman, job.exit?)),
        _ => Some((Culprit::Program, job.exit?)),
    };
    let finding = |((culprit, exit), jobs): ((Culprit, Exit), Vec<&Job>)| {
        let (first, target) = (jobs[0], Target { scene, jobs: &jobs });
        let summary = match culprit {
            Culprit::PostScript => format!(
                "{} exited 0, but the node's POST script failed with {}",
                count(jobs.len(), "job"),
                describe_exit(exit)
            ),
            Culprit::Program => format!("{} failed with {}", count(jobs.len(), "job"), describe_exit(exit)),
            Culprit::Dagman => {
                format!("{} failed: DAGMan ended with {}", count(jobs.len(), "DAG run"), describe_exit(exit))
            }
        };
        let host = first.host().map(|host| format!(" on {host}")).unwrap_or_default();
        let mut finding = JOB_FAILED.finding(summary).about(jobs.iter().map(|job| job.id));
        finding = finding.seen([format!(
            "{}: {} ended after {}{host}",
            scene.cite(first.at),
            first.id,
            duration(first.attempt_seconds.into())
        )]);
        finding = finding.seen(
            target
                .is_dag()
                .then(|| format!("DAG nodes: {}", list(jobs.iter().filter_map(|job| job.node.as_deref()), 5))),
        );
        finding = finding.fact("exit_code", exit.code()).fact("signal", exit.signal());
        match culprit {
Culprit::PostScript => return finding.fix("Read the DAG's .dagman.out file, and run the POST script by hand.", None),
Culprit::Dagman => return finding.fix("Mend the nodes that failed; if none did, the end of its .dagman.out file says why. Then submit the DAG again: its rescue file skips the nodes that are done.", None),
Culprit::Program => {}
}
        finding.witnesses = stderr::witnesses(&jobs);
        finding = finding.fix(stderr::ADVICE, target.on_one("condor_history", &["-limit", "1", "-af", "Iwd", "Err"]));
        match exit {
            Exit::Code(126) => finding.fix("Run `chmod +x` on the program that the job's script calls.", None),
            Exit::Code(127) => finding.fix(
                "A job has neither your PATH nor your modules. Transfer the program, or give its full path.",
                None,
            ),
            Exit::Code(137) | Exit::Signal(9) => finding
                .fix("If it shows no other cause, raise `request_memory`. `htlog usage` suggests a figure.", None),
            Exit::Code(132) | Exit::Signal(4) => {
                finding.fix("Build it without `-march=native`, or require a processor with `Microarch`.", None)
            }
            _ => finding,
        }
    };
    groups(scene, verdict).into_iter().map(finding).collect()
}

pub(crate) fn repeated_holds(scene: Scene<'_>) -> Option<Finding> {
    let holds = |job: &Job| job.trouble().map_or(0, |trouble| trouble.holds);
    let jobs =
        groups(scene, |job| (!job.has_ended() && holds(job) >= MANY_HOLDS).then_some(())).into_values().next()?;
    let worst = jobs.iter().max_by_key(|job| holds(job))?;
    let last = worst.hold().map(|hold| format!(", last for: {}", quoted(&hold.text))).unwrap_or_default();
    let finding = REPEATED_HOLD.advised(format!("{} held and released again and again", count(jobs.len(), "job")));
    let seen = format!("{}: {} was held {} times{last}", scene.cite(worst.at), worst.id, holds(worst));
    Some(finding.about(jobs.iter().map(|job| job.id)).seen([seen]).fact("holds", holds(worst)))
}

pub(crate) fn long_idle<'a>(scene: Scene<'a>) -> Vec<Finding> {
    let waited = |job: &Job| scene.now.saturating_sub(job.last_seen);
    let key = |job: &'a Job| (job.never_started() && waited(job) >= LONG_IDLE_SECONDS).then_some(job.schedd.as_deref());
    let finding = |jobs: Vec<&Job>| {
        let first = jobs[0];
        let summary = format!(
            "{} never started, after {} in the queue",
            count(jobs.len(), "job"),
            duration(waited(first).unsigned_abs())
        );
        let seen = format!(
            "{}: {} has been idle since {}",
            scene.cite(first.at),
            first.id,
            Timestamp::local(first.last_seen).plain()
        );
        let command = Target { scene, jobs: &jobs }.on_one("condor_q", &["-better-analyze"]);
        let finding = LONG_IDLE
            .finding(summary)
            .about(jobs.iter().map(|job| job.id))
            .seen([seen])
            .fact("idle_seconds", waited(first));
        finding.fix("Ask the schedd which requirement no machine meets.", command)
    };
    groups(scene, key).into_values().map(finding).collect()
}

pub(crate) fn paused_factories(scene: Scene<'_>, selection: &Selection) -> Vec<Finding> {
    let finding = |(source, cluster, factory): (u32, i32, &Factory)| {
        let is_wanted =
            scene.focus.is_none_or(|focus| focus == source) && selection.has_cluster(cluster, factory.last_seen);
        let notice = factory.paused.as_ref().filter(|_| is_wanted)?;
        let finding =
            FACTORY_PAUSED.finding(format!("cluster {cluster} has stopped making its jobs")).fact("cluster", cluster);
        let id = cluster.to_string();
        let command = shell::command(
            scene.addressed("condor_release", factory.schedd.as_deref()).into_iter().chain([id.as_str()]),
        );
        let text = format!("{} The release also frees any of its jobs that are held.", FACTORY_PAUSED.advice);
        Some(finding.seen([format!("{}: {}", scene.cite(notice.at), quoted(&notice.text))]).fix(text, command))
    };
    scene.ledger.factories().filter_map(finding).collect()
}
