//! A policy stopped the job, the submit file is at fault, or the cause is not known.

use rustix::io::Errno;

use super::requests::raise_cpus;
use crate::diagnose::classify::{Author, Statement, Topic, figures, policy};
use crate::diagnose::codes::Code;
use crate::diagnose::context::show_command;
use crate::diagnose::dags;
use crate::diagnose::finding::Severity;
use crate::diagnose::holds::case::Case;
use crate::diagnose::holds::stop::StopKind;
use crate::diagnose::needs::HoldNeeds;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::selector::PLACEHOLDER;
use crate::diagnose::shell::Command;
use crate::diagnose::wording::list;
use crate::job::{Exit, HoldCode, describe_exit};

pub(crate) const SUBMIT_ERROR: Rule = Rule {
    id: RuleId::SubmitError,
    severity: Severity::Error,
    title: "a value in the submit file can't be used",
    about: "`condor_submit` could not read a line, a `$$(...)` names an attribute that the matched machine \
            lacks, a `cron_` line does not parse, or a file to transfer has a name that HTCondor does not \
            accept.",
    advice: "Fix the submit file, and submit again.",
    checks: &[Check::hold(submit_error), Check::Dag(dags::nodes::not_submitted)],
};

fn submit_error(case: &mut Case<'_>) {
    let file = case.submit_file();
    case.manual(if case.reason.text.contains("$$") {
        "The matched machine lacks that attribute. Require it in `requirements`, or give a default with \
         `$$(Name:default)`."
            .into()
    } else if case.reason.errno() == Some(Errno::TOOBIG) {
        format!("The arguments and the environment are too long. Shorten them in {file}, or pass them in a file.")
    } else if case.reason.path().is_some_and(|path| path.contains('"')) {
        format!(
            "Write `transfer_output_remaps = \"a = b; c = d\"` in {file}: one pair of quotes, and `;` between remaps."
        )
    } else if let Some(fault) = fault_of_name(case.reason.errno()) {
        format!("{fault}. Correct that name in {file}.")
    } else if case.reason.frame.is_transfer {
        format!(
            "Fix that name in `transfer_input_files`, `transfer_output_files` or `transfer_output_remaps`, in {file}."
        )
    } else {
        format!("Fix the value in {file}.")
    });
    case.resubmit();
}

fn fault_of_name(errno: Option<Errno>) -> Option<&'static str> {
    Some(match errno? {
        Errno::ISDIR => "The path is a folder, where HTCondor needs a file",
        Errno::NOTDIR => "A part of the path is a file, where HTCondor needs a folder",
        Errno::NAMETOOLONG => "The name is too long",
        Errno::LOOP => "The path has symlinks that lead to each other",
        _ => return None,
    })
}

pub(crate) const SUBMIT_REFUSED: Rule = Rule {
    id: RuleId::SubmitRefused,
    severity: Severity::Error,
    title: "the schedd refused the submission",
    about: "The schedd is the service that keeps the queue. It refuses jobs past its limits, from an unknown \
            account, or against a rule of the site. No job was made, so there is none to release or remove.",
    advice: "Do what the message asks, and submit again.",
    checks: &[Check::hold(|case| case.manual(SUBMIT_REFUSED.advice)), Check::Dag(dags::nodes::refused)],
};

pub(crate) const JOB_EXIT_POLICY: Rule = Rule {
    id: RuleId::JobExitPolicy,
    severity: Severity::Error,
    title: "the program exited in a way that `on_exit_hold` catches",
    about: "The program failed, or ended too soon. HTMap sets this policy, so for a map it means that Python \
            itself crashed or could not start.",
    advice: "Read the job's stderr, fix what it shows, and release the job.",
    checks: &[Check::Hold { needs: HoldNeeds::Stderr, advise: job_exit_policy }],
};

fn job_exit_policy(case: &mut Case<'_>) {
    let is_in_words = matches!(case.reason.statement, Statement::Words(_)) && case.group.has_one_text;
    if let Some(meaning) = case.target.terms().exit_policy {
        case.summary = meaning.into();
    } else if case.verdict.topic == Some(Topic::ShortRun) {
        case.summary = "the program ended too soon".into();
    } else if let Some(code) = figures::exit_code(case.reason.text).filter(|_| is_in_words) {
        case.summary = format!("the program failed with exit code {code}");
    }
    let exits: Vec<Option<Exit>> = case.settings().map(|settings| settings.exit).collect();
    let exit = exits.first().copied().flatten().filter(|&first| exits.iter().all(|&exit| exit == Some(first)));
    if let Some(exit) = exit.filter(|exit| !exit.is_success() && !case.summary.contains("exit code")) {
        case.summary = format!("{}, with {}", case.summary, describe_exit(exit));
    }
    let files = &case.target.model.snapshot().job_files;
    let was_read =
        case.group.jobs.iter().any(|job| files.of(job).and_then(|it| it.stderr_file()?.content.as_ref()).is_some());
    if case.has_error() || !was_read {
        case.read_stderr("The program failed. Fix what its stderr shows.");
    } else if exit.is_none() && case.is_held() {
        case.look(
            "The program printed no error. This shows how it ended:",
            case.attributes(&["ExitCode", "ExitSignal"]),
        );
    }
    case.release();
}

pub(crate) const TOO_MANY_RESTARTS: Rule = Rule {
    id: RuleId::TooManyRestarts,
    severity: Severity::Error,
    title: "the job was started more often than a policy allows",
    about: "Something ended each earlier attempt: an eviction, a crash or a failed transfer.",
    advice: "See what ended the attempts with `htlog show`. Then resubmit, since a release does not reset the \
            count.",
    checks: &[Check::hold(too_many_restarts)],
};

fn too_many_restarts(case: &mut Case<'_>) {
    let show = case.group.jobs.first().map(|job| show_command(case.target.model, job));
    let show = show.unwrap_or_else(|| Command::new(["htlog", "show", PLACEHOLDER]));
    case.look("See what ended the earlier attempts, and fix that.", show);
    case.resubmit();
}

pub(crate) const POLICY_OTHER: Rule = Rule {
    id: RuleId::PolicyOther,
    severity: Severity::Error,
    title: "a policy stopped the job",
    about: "An expression of the submit file, the schedd or the execute host was true, or undefined. It may \
            test CPU use, time spent idle or held, or a missed start time.",
    advice: "Read the expression. If it is yours, fix it; if it is the site's, its docs or help desk say what it \
            wants.",
    checks: &[Check::hold(policy_other)],
};

fn policy_other(case: &mut Case<'_>) {
    let (reason, file) = (case.reason, case.submit_file());
    let is_undefined = matches!(reason.statement, Statement::Policy(policy) if policy.is_undefined)
        || matches!(reason.code, Some(HoldCode::JOB_POLICY_UNDEFINED | HoldCode::SYSTEM_POLICY_UNDEFINED));
    let is_late = reason.code == Some(HoldCode::MISSED_DEFERRED_EXECUTION_TIME)
        || matches!(reason.statement, Statement::Settled(..));
    let is_own = reason.author() == Some(Author::SubmitFile);
    if is_late {
        case.summary = "the job missed its start time".into();
        case.manual(format!("Set a later `deferral_time`, or a wider `deferral_window`, in {file}."));
        return case.resubmit();
    }
    match case.verdict.topic {
        _ if is_undefined => {
            case.summary = "a policy expression was undefined".into();
            if is_own {
                case.manual(
                    "It uses an attribute that the job lacks. Write `(EXPRESSION) =?= true`, which is never undefined.",
                );
            }
        }
        Some(Topic::Cpus) => return raise_cpus(case),
        Some(Topic::CpuUse) => {
            case.summary = "a policy on CPU or GPU use stopped the job".into();
            case.manual("See that the program does not hang, and that it uses the cores and GPUs that it asks for.");
        }
        Some(Topic::Waiting) => {
            case.summary = "the job spent too long idle, on hold or in the queue".into();
            case.manual("If it was on hold, fix the cause of the hold. If it never started, ask for less.");
            return case.release();
        }
        _ => name_the_tests(case),
    }
    if is_own {
        case.manual(format!("The policy is in {file}. Change it, or what it tests."));
        case.resubmit();
    } else {
        // A release would be held again, or go against the site's wish.
        case.manual(format!("The policy is likely the site's. Do what its message says, or ask {}.", case.admins()));
    }
}

/// The text does not say which part of an expression was true.
fn name_the_tests(case: &mut Case<'_>) {
    let Statement::Policy(policy) = case.reason.statement else { return };
    let mut nouns: Vec<&str> =
        policy::tests(policy.expression).iter().filter_map(|test| Some(test.topic?.noun())).collect();
    nouns.sort_unstable();
    nouns.dedup();
    if nouns.len() > 1 {
        case.summary = format!("it went over one of several limits ({})", list(nouns, 6));
        let figures = ["MemoryUsage", "RequestMemory", "DiskUsage", "RemoteWallClockTime", "NumJobStarts"];
        case.look("Compare the job's figures with the expression, to see which.", case.attributes(&figures));
    }
}

pub(crate) const UNKNOWN: Rule = Rule {
    id: RuleId::Unknown,
    severity: Severity::Error,
    title: "this reason is not one that htlog knows",
    about: "No rule fits the text, so it is shown whole. Sites write their own messages, and can add rules for \
            them.",
    advice: "Send the text, with the job's id, to your pool's help desk.",
    checks: &[Check::hold(unknown)],
};

fn unknown(case: &mut Case<'_>) {
    let reason = case.reason;
    if reason.is_cut() {
        case.summary = "the reason is cut off before it says what failed".into();
        let whole = case.attributes(&[if case.is_held() { "HoldReason" } else { "RemoveReason" }]);
        return case.look("Get the whole reason, and explain that.", whole.pipe(Command::new(["htlog", "explain"])));
    }
    if let Some(code) = reason.code.and_then(Code::of) {
        case.summary = code.meaning.into();
    } else if reason.text.is_empty() {
        case.summary = "no reason was recorded".into();
    }
    let is_eviction = reason.code.is_some_and(|code| code >= HoldCode::JOB_POLICY_VACATE);
    if case.group.stop == StopKind::Evicted || (is_eviction && case.group.jobs.is_empty()) {
        let admins = case.admins();
        return case
            .manual(format!("HTCondor tries such a job again by itself. If that keeps happening, ask {admins}."));
    }
    case.manual(format!("Send the text, with the job's id, to {}.", case.admins()));
}
