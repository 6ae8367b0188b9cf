//! HTCondor could not act as the user, or reach what is the user's.

use std::path::Path;

use crate::diagnose::finding::Severity;
use crate::diagnose::holds::case::Case;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::shell::Command;

pub(crate) const USER_LOG_INIT: Rule = Rule {
    id: RuleId::UserLogInit,
    severity: Severity::Error,
    title: "the schedd could not open the job's event log",
    about: "The log is opened on the schedd's host, as you. That fails if the folder is on a disk that only the login \
            node has, or on AFS with no token sent. The hold reason never says why, and this hold can't appear in the \
            log itself. Since HTCondor 8.9.4 such a job usually runs, and its events are lost.",
    advice: "Run `htlog doctor` on the log's folder. It says why, and names a place for the log or for \
            HTMAP_DIR.",
    checks: &[Check::hold(user_log_init)],
};

fn user_log_init(case: &mut Case<'_>) {
    case.name_the_path();
    match case.path_here().and_then(|path| Path::new(path).parent()?.to_str()) {
        Some(folder) => {
            case.look_at("Find out why, and where the log, or HTMAP_DIR, should go.", &["htlog", "doctor"], [folder]);
        }
        None => case.look("Find the log's path, and run `htlog doctor` on its folder.", case.attributes(&["UserLog"])),
    }
    case.resubmit();
}

pub(crate) const IWD_INACCESSIBLE: Rule = Rule {
    id: RuleId::IwdInaccessible,
    severity: Severity::Error,
    title: "the schedd can't enter the job's working folder",
    about: "The folder that the job was submitted from, or its `initialdir`, was deleted or renamed, is not accessible \
            to the schedd, or is on a disk that the schedd's host does not have. The log may never show this hold.",
    advice: "Restore the folder and release the job, or submit from a folder that the schedd shares.",
    checks: &[Check::hold(iwd_inaccessible)],
};

fn iwd_inaccessible(case: &mut Case<'_>) {
    case.name_the_path();
    let path = case.path_here();
    if !case.target.terms().has_users_folder || path.is_some_and(|path| path.starts_with("/tmp/")) {
        let text = "The schedd's host likely has no such folder. Find one that it shares.";
        case.look_at(text, &["htlog", "doctor"], path);
        return case.resubmit();
    }
    let text = "Restore the folder, or fix its permissions. If it is there, see whether the schedd can reach it.";
    case.look_at(text, &["htlog", "doctor"], path);
    case.release();
}

pub(crate) const ACCOUNT: Rule = Rule {
    id: RuleId::Account,
    severity: Severity::Error,
    title: "HTCondor could not act as your user or group",
    about: "The account is unknown on that host, its directory service did not answer, or the job asks for a \
            Unix group that you are not in.",
    advice: "Check your groups with `id`. If they are right, send the hold's text to the pool's admins.",
    checks: &[Check::hold(account)],
};

fn account(case: &mut Case<'_>) {
    let text = format!("Check your groups. If they are right, send this text to {}.", case.admins());
    case.look(text, Command::new(["id"]));
    case.release();
}

pub(crate) const CREDENTIAL: Rule = Rule {
    id: RuleId::Credential,
    severity: Severity::Error,
    title: "a proxy, token or ticket is missing, expired or refused",
    about: "The job, or a transfer for it, needs an X.509 proxy, a token or a Kerberos ticket. A schedd on another \
            host can't see a proxy in /tmp.",
    advice: "Renew the credential, keep it where the schedd can read it, and release the job.",
    checks: &[Check::hold(credential)],
};

fn credential(case: &mut Case<'_>) {
    let file = case.reason.path().filter(|path| path.contains("x509"));
    if let Some(file) = file {
        case.summary = format!("the X.509 proxy can't be read ({file})");
        let text = "Make a new proxy with `voms-proxy-init`. This shows where it is, and how long it is valid.";
        case.look(text, Command::new(["voms-proxy-info", "-all"]));
    } else {
        case.manual("Renew the token, proxy or ticket as your site describes. If it is new, ask why it is refused.");
    }
    case.release();
    if file.is_some_and(|path| path.starts_with("/tmp/")) {
        case.manual(
            "A schedd on another host can't see this /tmp. If the proxy is there, copy it to a shared folder, name \
             it in `x509userproxy`, and submit again.",
        );
    }
}
