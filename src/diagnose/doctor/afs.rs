//! The schedd needs a token to write on AFS, and how to give it one.

use super::describe::{lost_logs, on_mount, probe_command};
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::shell::Command;
use crate::diagnose::step::Step;
use crate::snapshot::doctor::{LogFolder, Logger, Setting};
use crate::storage::Filesystem;

pub(crate) const AFS_NEEDS_TOKEN: Rule = Rule {
    id: RuleId::AfsNeedsToken,
    severity: Severity::Warning,
    title: "on AFS the schedd needs your token to write the log",
    about: "HTCondor's daemons have no AFS token of their own, even on this host. Some sites' `condor_submit` sends \
            your Kerberos credential. The Python bindings do not send it, so HTMap does not either. This finding is an \
            error if a job's log has failed to appear.",
    advice: "Move the log, or HTMAP_DIR, off AFS to a place that the schedd shares: `htlog doctor` names one. Or \
             send a credential: in Python, call `htcondor.Credd().add_user_cred(htcondor.CredTypes.Kerberos, \
             None)`, with `htcondor2` from HTCondor 25 on, and give the job `MY.SendCredential = True`.",
    checks: &[Check::Place(needs_token)],
};

/// The jobs whose logs a missing token would explain.
pub(super) fn lost_for_no_token(folder: &LogFolder) -> Vec<&Logger> {
    let is_closed = folder.place.afs.is_none_or(|afs| afs.is_open != Some(true));
    if folder.place.filesystem() != Filesystem::Afs || !is_closed {
        return Vec::new();
    }
    // A later log that was written shows that the user has since found the way.
    let is_past = |job: &Logger| job.has_ended && folder.written.as_ref().is_some_and(|log| log.time > job.submitted);
    folder.lost.iter().filter(|job| !job.has_credential && !is_past(job)).collect()
}

fn needs_token(rule: &Rule, folder: &LogFolder, setting: &Setting) -> Option<Diagnosis> {
    let (place, afs) = (&folder.place, folder.place.afs.unwrap_or_default());
    if place.filesystem() != Filesystem::Afs || afs.is_open == Some(true) || place.unresponsive {
        return None;
    }
    let mut lost = lost_for_no_token(folder);
    if folder.is_proven() && setting.htmap.is_none() {
        lost.retain(|job| !job.has_ended);
    }
    let path = place.path.display();
    let is_disproven = folder.is_disproven() && setting.sends_credentials != Some(true);
    let mut diagnosis = if is_disproven || lost.iter().any(|job| !job.has_ended) {
        rule.diagnosis(format!("the schedd does not have your AFS token, so it can't write the log in {path}"))
            .rated(Severity::Error)
    } else if !lost.is_empty() || (folder.has_unlogged_map && folder.written.is_none()) {
        // The log of a job that has ended may also have been deleted.
        rule.diagnosis(format!(
            "the schedd likely did not have your AFS token, so it could not write the log in {path}"
        ))
        .rated(Severity::Error)
        .uncertain()
    } else if folder.written.is_some() || (folder.is_proven() && setting.htmap.is_none()) {
        return None;
    } else if setting.sends_credentials == Some(true) && setting.htmap.is_none() {
        rule.diagnosis("condor_submit gives the schedd your AFS token, but a job submitted from Python must send it")
            .rated(Severity::Note)
    } else {
        rule.diagnosis(rule.title)
    };
    diagnosis = diagnosis.about_ids(lost.iter().map(|job| job.id)).seen([on_mount(place)]).seen(lost_logs(&lost));
    if afs.is_open == Some(false) {
        diagnosis.evidence.push("its access list does not let anyone write there without a token".into());
    }
    if folder.is_proven() {
        diagnosis
            .evidence
            .push("the probe job's event was written, but that job was submitted with condor_submit".into());
    }
    if !setting.may_send_credentials() {
        diagnosis.evidence.push("SEC_CREDENTIAL_PRODUCER is not set, so no job carries a token to the schedd".into());
        let text = "To stay on AFS, the admins must set up Kerberos credentials for jobs. Until then, \
                    `MY.SendCredential = True` does nothing.";
        return Some(diagnosis.manual(text));
    }
    diagnosis.steps = credential_steps(setting, "To stay on AFS");
    if setting.htmap.is_none() && setting.sends_credentials.is_none() && folder.proof.is_none() {
        diagnosis =
            diagnosis.look("A probe job shows whether condor_submit sends your token.", probe_command(place, setting));
    }
    Some(diagnosis)
}

/// All that gives the schedd a token. `purpose` begins the first sentence.
pub(super) fn credential_steps(setting: &Setting, purpose: &str) -> Vec<Step> {
    let store = |module: &str| {
        let script = format!("import {module}; {module}.Credd().add_user_cred({module}.CredTypes.Kerberos, None)");
        Command::new(["python3", "-c", &script])
    };
    let (who, mark, command) = match setting.htmap {
        Some(_) => (
            "HTMap does not send it, so run this before you map.",
            "Set MY.SendCredential, so that the jobs of every map ask for the ticket. This writes to ~/.htmaprc.",
            Some(Command::new(["htmap", "set", "MAP_OPTIONS.+SendCredential", "True"])),
        ),
        None => (
            "If the pool allows it, condor_submit sends the ticket automatically. From Python, run this before you \
             submit.",
            "In Python, also give the job `\"MY.SendCredential\": \"True\"`.",
            None,
        ),
    };
    vec![
        Step::run(format!("{purpose}, the schedd needs your Kerberos ticket. {who}"), store("htcondor")),
        Step::run("From HTCondor 25 on, the module is htcondor2.", store("htcondor2")),
        Step::run(mark, command),
    ]
}
