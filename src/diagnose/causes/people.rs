//! A person or DAGMan asked for the hold or the removal.

use crate::diagnose::classify::Statement;
use crate::diagnose::dags;
use crate::diagnose::finding::Severity;
use crate::diagnose::holds::case::Case;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::shell::Command;
use crate::diagnose::wording::excerpt;

/// The accounts that HTCondor trusts with everyone's jobs, unless a site says otherwise.
const ADMINS: [&str; 2] = ["root", "condor"];

pub(crate) const USER_REQUEST: Rule = Rule {
    id: RuleId::UserRequest,
    severity: Severity::Warning,
    title: "someone asked for it",
    about: "A person or a script ran `condor_hold`, `condor_rm` or the like. If the user named is not you, an \
            admin did.",
    advice: "Release the job when you are ready. If an admin held it, ask why first.",
    checks: &[Check::hold(user_request)],
};

fn user_request(case: &mut Case<'_>) {
    let user = match case.reason.statement {
        Statement::Request { user } => user.and_then(|name| name.split('@').next()),
        _ => None,
    };
    let owner = case.group.jobs.first().and_then(|job| case.target.model.owner_of(job));
    let is_another = user.is_some_and(|user| owner.map_or(ADMINS.contains(&user), |owner| owner != user));
    if let Some(user) = user.map(|user| excerpt(user, 40)) {
        let who = if is_another { format!("an admin ({user})") } else { format!("user {user}") };
        case.summary = format!("{who} asked for it");
    }
    if !case.is_held() {
        return;
    }
    if is_another {
        return case.manual(format!(
            "Ask {} why, and what must change, before you release {}.",
            case.admins(),
            case.them()
        ));
    }
    if user.is_none() || owner.is_none() {
        case.manual("If that was not you, ask why first.");
    }
    case.release();
}

pub(crate) const SUBMITTED_ON_HOLD: Rule = Rule {
    id: RuleId::SubmittedOnHold,
    severity: Severity::Warning,
    title: "the submit file says `hold = true`",
    about: "No event is logged for this hold, so the log alone shows the job as idle.",
    advice: "Release the job when you are ready.",
    checks: &[Check::hold(|case| case.release())],
};

pub(crate) const SPOOLING: Rule = Rule {
    id: RuleId::Spooling,
    severity: Severity::Note,
    title: "input is still being spooled",
    about: "A job submitted with `-spool` or `-remote` is held until its input has reached the schedd. It is no \
            failure.",
    advice: "Wait: this clears by itself. If the submit was interrupted, remove the job and submit it again.",
    checks: &[Check::hold(|case| case.manual(SPOOLING.advice))],
};

pub(crate) const DAG_ABORTED: Rule = Rule {
    id: RuleId::DagAborted,
    severity: Severity::Error,
    title: "DAGMan stopped the DAG, or removed its jobs",
    about: "DAGMan removes jobs when another job of their node fails, when `ABORT-DAG-ON` fires, or when the \
            DAG itself is removed. The schedd then adds \"by user\" and your name, though you typed nothing.",
    advice: "Run `htlog dags` to see which node failed. Fix that, and submit the DAG again.",
    checks: &[Check::hold(dag_aborted), Check::Dag(dags::stops::aborted)],
};

fn dag_aborted(case: &mut Case<'_>) {
    case.summary = "DAGMan stopped the node or the whole DAG".into();
    let advice = "See which node failed, or whether the DAG itself was removed. For a SERVICE node this is normal: \
                  DAGMan removes its job when the DAG ends.";
    case.look(advice, Command::new(["htlog", "dags"]));
}

pub(crate) const DAG_INVALID: Rule = Rule {
    id: RuleId::DagInvalid,
    severity: Severity::Error,
    title: "DAGMan refused the DAG",
    about: "The DAG file or its rescue file has an error of syntax, an unknown node or a cycle, or its log is \
            in a place that DAGMan does not accept.",
    advice: "Fix the line that `htlog dags` shows, and submit the DAG again.",
    checks: &[
        Check::hold(|case| case.look("See the line that DAGMan refused, and fix it.", Command::new(["htlog", "dags"]))),
        Check::Dag(dags::invalid::diagnoses),
    ],
};
