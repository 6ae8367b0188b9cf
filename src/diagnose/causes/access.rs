//! HTCondor could not act as the user, or reach what is the user's.

use std::path::Path;

use super::{Cause, Rank, best};
use crate::diagnose::reason::Reason;
use crate::diagnose::{Rule, RuleId, Severity};

pub(in crate::diagnose) const USER_LOG_INIT: Cause = Cause {
    rule: Rule {
        id: RuleId::UserLogInit,
        severity: Severity::Error,
        title: "the schedd could not open the job's event log",
        about: "The log is opened on the schedd's host, as you. That fails if the folder is on a disk that only the \
                login node has, or on AFS with no token sent. The text never says why, and this hold can't appear in \
                the log itself. Since HTCondor 8.9.4 such a job usually runs, and its events are lost.",
        advice: "Run `htlog doctor` on the log's folder. It says why, and names a place for the log or for HTMAP_DIR.",
    },
    test: |reason| {
        let is_said = reason
            .says("initialize user log|initialise user log|initialize userlog|init user log|initialize the user log");
        best([(Rank::Code, reason.has_code(&[22])), (Rank::Sentence, is_said)])
    },
    fix: |case| {
        case.name_the_path();
        let folder = case.reason.path.and_then(|path| Path::new(path).parent()?.to_str());
        match folder {
            Some(_) => {
                case.run_on("Find out why, and where the log, or HTMAP_DIR, should go.", &["htlog", "doctor"], folder)
            }
            None => {
                case.run("Find the log's path, and run `htlog doctor` on its folder.", case.attributes(&["UserLog"]))
            }
        }
        case.resubmit();
    },
};

pub(in crate::diagnose) const IWD_INACCESSIBLE: Cause = Cause {
    rule: Rule {
        id: RuleId::IwdInaccessible,
        severity: Severity::Error,
        title: "the schedd can't enter the job's working folder",
        about: "The folder that the job was submitted from, or its `initialdir`, was deleted or renamed, is closed to \
                the schedd, or is on a disk that the schedd's host lacks. The log may never show this hold.",
        advice: "Bring the folder back and release the job, or submit from a folder that the schedd shares.",
    },
    test: |reason| {
        let is_said = reason.says("initial working directory|initial directory|access iwd|no such iwd");
        best([(Rank::Code, reason.has_code(&[14])), (Rank::Sentence, is_said)])
    },
    fix: |case| {
        case.name_the_path();
        let path = case.reason.path;
        if case.target.map().is_some() || path.is_some_and(|path| path.starts_with("/tmp/")) {
            case.run_on(
                "The schedd's host likely has no such folder. Find one that it shares.",
                &["htlog", "doctor"],
                path,
            );
            return case.resubmit();
        }
        let text =
            "Bring the folder back, or mend its permissions. If it is there, see whether the schedd can reach it.";
        case.run_on(text, &["htlog", "doctor"], path);
        case.release();
    },
};

pub(super) const ACCOUNT: Cause = Cause {
    rule: Rule {
        id: RuleId::Account,
        severity: Severity::Error,
        title: "HTCondor could not act as your user or group",
        about: "The account is unknown on that host, its directory service did not answer, or the job asks for a Unix \
                group that you are not in.",
        advice: "Check your groups with `id`. If they are right, send the hold's text to the pool's admins.",
    },
    test: |reason| {
        let is_said = reason.says("switch to user|primary group|access user account|failed to initialize user priv|init user ids|as user nobody");
        best([
            (Rank::Code, reason.has_code(&[23, 49])),
            (Rank::Sentence, is_said),
            (Rank::Fallback, reason.has_code(&[28, 29, 30, 31])),
        ])
    },
    fix: |case| {
        case.run(
            "Check your groups. If they are right, only the pool's admins can mend this: send them this text.",
            Some("id".into()),
        );
        case.release();
    },
};

fn is_credential_file(reason: &Reason<'_>) -> bool {
    let name = reason.path.and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    ["x509up", "krb5cc", "bt_u"].iter().any(|start| name.starts_with(start))
        || [".use", ".top", ".proxy", "x509_proxy", "x509proxy"].iter().any(|end| name.ends_with(end))
}

pub(super) const CREDENTIAL: Cause = Cause {
    rule: Rule {
        id: RuleId::Credential,
        severity: Severity::Error,
        title: "a proxy, token or ticket is missing, expired or refused",
        about: "The job, or a transfer for it, needs an X.509 proxy, a token or a Kerberos ticket. A proxy in /tmp is \
                not seen by a schedd on another host.",
        advice: "Renew the credential, keep it where the schedd can read it, and release the job.",
    },
    test: |reason| {
        let is_lapsed = reason.says(
            "token expired|token is expired|token has expired|expired token|token is missing|missing token|no token|\
             token not found|token was not found|find a token|find token|token is required|token file|generate a token|\
             credential is required|no credential|credential has expired|expired credential|credentials not found|\
             credential but|credentials but|find or generate|proxy expired|proxy has expired",
        );
        let is_named = reason.says("credential|credd|credmon| proxy|x509| voms|kerberos| krb|token|oauth|certificate|authenticat|secman|publickey|unauthorized");
        best([
            (Rank::Sentence, is_credential_file(reason) || (is_lapsed && !reason.is_about_containers())),
            (Rank::Operation, reason.has_code(&[4]) || (reason.has_code(&[37]) && reason.subcode == Some(9))),
            (
                Rank::Errno,
                reason.says("publickey") || (is_named && reason.errno.is_some() && reason.says("proxy|credential")),
            ),
            (Rank::Counter, is_named),
        ])
    },
    fix: |case| {
        let reason = case.reason;
        if reason.says(" proxy|x509| voms| gsi") || reason.path.is_some_and(|path| path.contains("x509")) {
            case.run(
                "See whether your proxy is valid. Renew it with voms-proxy-init.",
                Some("voms-proxy-info -all".into()),
            );
            if reason.path.is_some_and(|path| path.starts_with("/tmp/")) {
                case.step("A schedd on another host can't see this /tmp. If so, point X509_USER_PROXY at a shared folder and submit again.");
            }
        } else if reason.says("kerberos| krb") {
            case.run(
                "Renew your Kerberos ticket. The next condor_submit sends it to the schedd.",
                Some("kinit".into()),
            );
        } else {
            case.step("Renew the token, proxy or ticket in your site's way. If it is fresh, ask whether the service accepts it.");
        }
        case.release();
    },
};
