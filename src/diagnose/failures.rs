//! Jobs whose program failed.

use super::finding::{Finding, Rule, Severity};
use super::rule_id::RuleId;
use super::scene::Scene;
use super::stderr;
use super::target::Target;
use super::wording::{count, duration, list};
use crate::job::{Exit, Job, State, describe_exit};

pub(super) const JOB_FAILED: Rule = Rule {
    id: RuleId::JobFailed,
    severity: Severity::Error,
    title: "the program ended with a non-zero exit code, or was killed by a signal",
    about: "HTCondor calls such a job completed. A DAG node that went on to succeed on a retry, or that its POST \
            script passed, is not counted.",
    advice: "Read the job's stderr. `htlog status --queue` quotes it, where the schedd's history gives its path.",
};

/// Whose exit made a job count as failed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Culprit {
    Program,
    PostScript,
    Dagman,
}

pub(crate) fn failures(scene: Scene<'_>) -> Vec<Finding> {
    let verdict = |job: &Job| match (job.state, job.post) {
        (State::Succeeded, Some(post)) if !post.is_success() => Some((Culprit::PostScript, post)),
        (State::Failed, _) if scene.model.is_manager(job) => Some((Culprit::Dagman, job.exit?)),
        // A map's job exits 0 though its function raised, and that has a finding of its own.
        (State::Failed, _) if scene.map_of(job).is_some() && job.exit?.is_success() => None,
        (State::Failed, _) => Some((Culprit::Program, job.exit?)),
        _ => None,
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
        finding.stderr_wanted = stderr::first_few(&jobs);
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
    scene.groups(verdict).into_iter().map(finding).collect()
}
