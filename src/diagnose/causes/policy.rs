//! A person or a policy stopped the job.

use super::{Cause, Rank, best};
use crate::diagnose::codes::Code;
use crate::diagnose::holds::Standing;
use crate::diagnose::reason::Reason;
use crate::diagnose::target::PLACEHOLDER;
use crate::diagnose::wording::excerpt;
use crate::diagnose::{Rule, RuleId, Severity};

fn has_no_code(reason: &Reason<'_>) -> bool {
    matches!(reason.code, None | Some(0))
}

fn is_the_submit_files(reason: &Reason<'_>) -> bool {
    reason.has_code(&[3, 5, 1000]) || reason.says("job attribute")
}

pub(super) const USER_REQUEST: Cause = Cause {
    rule: Rule {
        id: RuleId::UserRequest,
        severity: Severity::Warning,
        title: "someone asked for it",
        about: "A person or a script ran `condor_hold`, `condor_rm` or the like. If the user named is not you, an admin did.",
        advice: "Release the job when you are ready. If an admin held it, ask why first.",
    },
    test: |reason| {
        let is_said = reason.says(" by user |via condor hold|via condor rm|via condor vacate|python initiated|by the user|user request|by dagman|dag removed|dag abort");
        best([
            (Rank::Code, reason.has_code(&[1])),
            (Rank::Sentence, is_said && has_no_code(reason)),
            (Rank::Fallback, reason.has_code(&[1004, 1023])),
        ])
    },
    fix: |case| {
        if let Some((_, user)) = case.reason.text.rsplit_once("by user ") {
            case.summary = format!("user {} asked for it", excerpt(user.trim_end_matches(')'), 40));
        }
        if case.standing == Standing::Held {
            case.step("If that was not you, ask why first.");
            case.release();
        }
    },
};

pub(super) const SUBMITTED_ON_HOLD: Cause = Cause {
    rule: Rule {
        id: RuleId::SubmittedOnHold,
        severity: Severity::Warning,
        title: "the submit file says `hold = true`",
        about: "No event is logged for this hold, so the log alone shows the job as idle.",
        advice: "Release the job when you are ready.",
    },
    test: |reason| best([(Rank::Code, reason.has_code(&[15])), (Rank::Sentence, reason.says("submitted on hold"))]),
    fix: |case| case.release(),
};

pub(super) const SPOOLING: Cause = Cause {
    rule: Rule {
        id: RuleId::Spooling,
        severity: Severity::Note,
        title: "input is still being spooled",
        about: "A job submitted with `-spool` or `-remote` is held until its input has reached the schedd. It is no failure.",
        advice: "Wait: this clears by itself. If the submit was interrupted, remove the job and submit it again.",
    },
    test: |reason| best([(Rank::Code, reason.has_code(&[16])), (Rank::Sentence, reason.says("spooling input"))]),
    fix: |case| case.step(SPOOLING.rule.advice),
};

pub(super) const SUBMIT_ERROR: Cause = Cause {
    rule: Rule {
        id: RuleId::SubmitError,
        severity: Severity::Error,
        title: "a value in the submit file can't be used",
        about: "A `$$(...)` names an attribute that the matched machine lacks, a `cron_` line does not parse, or the \
                schedd can't run this type of job.",
        advice: "Mend the submit file and resubmit. `$$(Name:default)` gives a default.",
    },
    test: |reason| {
        let is_said = reason
            .says("cannot expand|failed to expand|invalid cron|cron schedule|invalid deferral|invalid job universe");
        best([(Rank::Sentence, is_said && !reason.says("transfer")), (Rank::Fallback, reason.has_code(&[17, 24, 25]))])
    },
    fix: |case| {
        case.step(match case.reason.says("expand") {
            true => "The matched machine lacks that attribute. Require it in `requirements`, or give a default with `$$(Name:default)`.",
            false => "Mend the value in the submit file.",
        });
        case.resubmit();
    },
};

pub(super) const JOB_EXIT_POLICY: Cause = Cause {
    rule: Rule {
        id: RuleId::JobExitPolicy,
        severity: Severity::Error,
        title: "the program exited in a way that `on_exit_hold` catches",
        about: "The hold is only the messenger: the program failed, or ended too soon. HTMap sets this policy, so for a \
                map it means that Python itself crashed or could not start.",
        advice: "Read the job's stderr, mend what it shows, and release the job.",
    },
    test: |reason| {
        let is_undefined = reason.has_code(&[5, 27]) || reason.says("evaluated to undefined");
        let is_too_short = reason.says("less than the minimum|minimum wall|minimum run|too quickly|too fast|too short");
        let is_the_policy = reason.says("onexithold|on exit hold");
        let is_named = reason.says("exitcode|exit code|exitbysignal|exitsignal|exit status|exitstatus|exited|non zero|nonzero|by signal|with signal|job failed with|a signal|payload failed|segfault|segmentation|core dump|crashed|return code|return value");
        let is_grid = reason.says("lrms|arc job|blah|gahp|attempts to submit|submission command|grid ");
        let tests_a_resource = reason.says("memory|diskusage|numjobstarts");
        best([
            (Rank::Counter, !is_undefined && (is_too_short || (is_the_policy && !tests_a_resource))),
            (Rank::Fallback, !is_undefined && !is_grid && (is_named || is_the_policy)),
        ])
    },
    fix: |case| {
        match case.reason.exit() {
            _ if case.target.map().is_some() => case.summary = "Python crashed, or could not start".into(),
            (Some(code), _) if case.reasons.iter().all(|it| it.exit().0 == Some(code)) => {
                case.summary += &format!(" (exit code {code})")
            }
            _ => {}
        }
        case.read_stderr("The program failed.");
        case.step("Mend what that shows.");
        case.release();
    },
};

pub(super) const TOO_MANY_RESTARTS: Cause = Cause {
    rule: Rule {
        id: RuleId::TooManyRestarts,
        severity: Severity::Error,
        title: "the job was started more often than a policy allows",
        about: "The count is a symptom. Something ended each earlier attempt: an eviction, a crash or a failed transfer.",
        advice: "See what ended the attempts with `htlog show`. Then resubmit, since a release does not reset the count.",
    },
    test: |reason| {
        let is_counted = reason.says(
            "numjobstarts|jobruncount|numshadow|numjobmatches|numrestarts|numjobcompletions|restart|retries|run count|\
             shadow exceptions|shadow starts|job starts|many starts|many times|many attempts|many runs|more than once|multiple times|\
             number of starts|start count|started more than|execution attempts|rerun|requeued",
        );
        let is_recurring =
            reason.says("evicted|preempted|started|tried|matched") && reason.says(" times |too often|repeatedly");
        ((is_counted || is_recurring) && !reason.has_code(&[5, 27]) && !reason.says("evaluated to undefined"))
            .then_some(Rank::Counter)
    },
    fix: |case| {
        let id = case.target.jobs.first().map_or(PLACEHOLDER.into(), |job| job.id.to_string());
        let log = case.target.jobs.first().and_then(|job| case.target.scene.snapshot().log_of(job));
        let words = ["htlog", "show", &id]
            .into_iter()
            .chain(log.and_then(|log| log.path.to_str()).filter(|path| !path.starts_with('-')));
        case.run("See what ended the earlier attempts, and mend that.", crate::diagnose::shell::command(words));
        case.resubmit();
    },
};

pub(super) const POLICY_OTHER: Cause = Cause {
    rule: Rule {
        id: RuleId::PolicyOther,
        severity: Severity::Error,
        title: "a policy stopped the job",
        about: "An expression of the submit file, the schedd or the execute host was true, or undefined. It may test CPU \
                use, time spent idle or held, or a missed start time.",
        advice: "Read the expression. If it is yours, mend it; if it is the site's, its docs or help desk say what it wants.",
    },
    test: |reason| {
        let is_undefined = reason.has_code(&[5, 27]) || reason.says("evaluated to undefined");
        let is_about_cpus = reason.says(
            " cpu|cpususage|remoteusercpu|remotesyscpu|requestcpus| cores|efficiency|gpu usage|gpususage|load average",
        );
        let is_waiting = reason.says(
            "hold state|held state|held status|hold status|waiting|pending|never ran|never started|held for|held too|held longer|held more|on hold for|in hold|being held|been held|hold time|idle|\
             queued|in the queue|in queue|suspended|qdate|jobstatus 5|jobstatus 1|deferred|deferral|otherjobremove",
        );
        let is_about_more = reason
            .says("memory|disk|residentset|imagesize|jobstatus 2| wall|runtime|run time|route|transfer|remote|gahp");
        let is_policy = reason.has_code(&[3, 20, 21, 26, 1000, 1001, 1011])
            || reason.says("periodic|policy|want hold|evaluated to true|preempt");
        best([
            (Rank::Container, is_undefined || reason.has_code(&[20])),
            (
                Rank::Counter,
                (is_about_cpus && !reason.says("memory|disk|lrms| ram | rss")) || (is_waiting && !is_about_more),
            ),
            (Rank::Fallback, is_policy),
        ])
    },
    fix: |case| {
        let reason = case.reason;
        if reason.says("otherjobremove") {
            case.summary = "DAGMan's own job was removed, which removes its nodes".into();
        } else if reason.has_code(&[5, 27]) || reason.says("evaluated to undefined") {
            case.summary = "a policy expression was undefined".into();
            case.step("It uses an attribute that the job lacks. Compare with `=?=`, which is never undefined.");
        } else if reason.says(" cpu|cores") {
            case.step(
                "The policy is about CPU use. Make `request_cpus` match the threads that the program really starts.",
            );
        } else if is_the_submit_files(reason) {
            case.step("The expression is in the submit file. Change it, or what it tests.");
        } else {
            case.step("The policy is the site's. Its docs or help desk can say what it wants.");
        }
        if is_the_submit_files(reason) { case.resubmit() } else { case.release() }
    },
};

pub(in crate::diagnose) const UNKNOWN: Cause = Cause {
    rule: Rule {
        id: RuleId::Unknown,
        severity: Severity::Error,
        title: "htlog does not know this reason",
        about: "No rule fits the text, so it is shown whole. Sites write their own messages.",
        advice: "Send the text, with the job's id, to your pool's help desk.",
    },
    test: |_| Some(Rank::Nothing),
    fix: |case| {
        if let Some(code) = case.reason.code.filter(|&code| code != 0).and_then(Code::of) {
            case.summary = code.meaning.into();
        } else if case.reason.text.is_empty() || case.reason.says("reason unspecified") {
            case.summary = "no reason was recorded".into();
        }
        if case.standing == Standing::Evicted || case.reason.code.is_some_and(|code| code >= 1000) {
            return case.step(
                "HTCondor tries such a job again by itself. If that keeps happening, ask your pool's help desk.",
            );
        }
        case.step(UNKNOWN.rule.advice);
        if !case.target.jobs.is_empty() && case.standing == Standing::Held {
            case.step("If the fault may have passed, it is safe to try again.");
            case.release();
        }
    },
};
