//! Whether the schedd can reach a place, and whether it may.

use super::afs::lost_for_no_token;
use super::describe::{lost_logs, on_mount, probe_command};
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::wording::list;
use crate::schedd::{Proof, Requirement, Whereabouts};
use crate::snapshot::doctor::{LogFolder, Logger, Setting};
use crate::storage::Filesystem;

/// What a log that can't be opened does, which changed in two releases.
fn consequence(setting: &Setting) -> Option<String> {
    let effect = match (setting.policy.is_at_least([8, 9, 4])?, setting.policy.is_at_least([24, 12, 0])?) {
        (false, _) => "holds a job whose log it can't open (code 22)",
        (true, false) => "runs such a job anyway, and its events are lost",
        (true, true) => "creates a missing log folder on its own host, so the log may be there",
    };
    Some(format!("the schedd is HTCondor {}, which {effect}", setting.policy.version.as_ref()?))
}

pub(crate) const SCHEDD_CANNOT_SEE: Rule = Rule {
    id: RuleId::ScheddCannotSee,
    severity: Severity::Error,
    title: "the schedd can't write a log in this folder",
    about: "The log is opened on the schedd's host. A disk of the login node, such as its /tmp, is not there, so \"use \
            local disk\" is right only when the schedd is local. The result of `--probe-schedd`, good or bad, \
            overrides the mount table. So does a log that the schedd has just written there.",
    advice: "Use a filesystem that the schedd's host shares.",
    checks: &[Check::Place(cannot_see)],
};

fn cannot_see(rule: &Rule, folder: &LogFolder, setting: &Setting) -> Option<Diagnosis> {
    let (place, path) = (&folder.place, folder.place.path.display());
    let lost: Vec<&Logger> = folder.lost.iter().collect();
    // A job that has ended may have had its log deleted since.
    let is_losing_events = lost.iter().any(|job| !job.has_ended) && lost_for_no_token(folder).is_empty();
    let diagnosis = match (&folder.proof, &setting.schedd) {
        (Some(Proof::NeverCame { job }), _) => rule
            .diagnosis(format!("the schedd can't write a log in {path}"))
            .seen([format!("probe job {job} was queued with its log there, and its submit event never came")]),
        _ if folder.is_proven() || folder.written.is_some() => return None,
        (_, Whereabouts::Remote(host)) if place.filesystem().is_private() => {
            let host = host.as_deref().unwrap_or("another host");
            let diagnosis = rule.diagnosis(format!("the schedd is on {host}, which can't see {path} on this machine"));
            let text = "If this disk may be exported to the schedd's host, check with a probe job.";
            if lost.is_empty() { diagnosis.look(text, probe_command(place, setting)) } else { diagnosis }
        }
        (_, Whereabouts::Remote(_) | Whereabouts::Unknown) if is_losing_events => {
            rule.diagnosis(format!("the schedd likely can't write a log in {path}")).uncertain().look(
                "A log that was deleted looks the same. A probe job shows which is the case.",
                probe_command(place, setting),
            )
        }
        _ => return None,
    };
    let diagnosis =
        diagnosis.about_ids(lost.iter().map(|job| job.id)).seen([on_mount(place), setting.schedd_evidence.clone()]);
    Some(diagnosis.seen(lost_logs(&lost)).seen(consequence(setting)))
}

pub(crate) const SCHEDD_UNKNOWN: Rule = Rule {
    id: RuleId::ScheddUnknown,
    severity: Severity::Note,
    title: "it is not known whether the schedd can see this folder",
    about: "No setting says where the schedd is, or the filesystem is of a kind that may or may not be shared.",
    advice: "Say where the schedd is with `--schedd-host`, or get proof with `--probe-schedd`.",
    checks: &[Check::Place(|rule, folder, setting| {
        let place = &folder.place;
        let has_live_loss = folder.lost.iter().any(|job| !job.has_ended);
        let is_settled = folder.is_proven() || folder.is_disproven() || folder.written.is_some() || has_live_loss;
        if is_settled || place.filesystem().is_shared() || place.unresponsive {
            return None;
        }
        let summary = match (&setting.schedd, place.filesystem().is_private()) {
            (Whereabouts::Unknown, true) => {
                "htlog can't tell where the schedd is. If it is on this machine, it can see this folder. If it is on \
                 another host, it can't, and the log must go on a shared filesystem"
            }
            (Whereabouts::Unknown | Whereabouts::Remote(_), false) => {
                "a schedd on this machine can see this folder, but it is not known whether a schedd on another host \
                 can see it"
            }
            _ => return None,
        };
        let diagnosis = rule.diagnosis(summary).seen([on_mount(place), setting.schedd_evidence.clone()]);
        Some(diagnosis.look(rule.advice, probe_command(place, setting)))
    })],
};

pub(crate) const NFS_FORBIDDEN: Rule = Rule {
    id: RuleId::NfsForbidden,
    severity: Severity::Error,
    title: "this pool forbids a log on NFS",
    about: "`LOG_ON_NFS_IS_ERROR` is set on this host. Only `condor_submit` enforces it, so a map breaks the site's \
            policy, but this is not why the map failed.",
    advice: "Keep the log on a filesystem that is not NFS.",
    checks: &[Check::Place(|rule, folder, setting| {
        if !setting.nfs_is_error || folder.place.filesystem() != Filesystem::Nfs {
            return None;
        }
        let effect = match setting.htmap {
            Some(_) => {
                "only condor_submit enforces it, so a map breaks the site's policy, but does not fail for this reason"
            }
            None => "condor_submit refuses such a job",
        };
        Some(
            rule.diagnosis(rule.title)
                .seen([on_mount(&folder.place), format!("LOG_ON_NFS_IS_ERROR is true: {effect}")]),
        )
    })],
};

/// Whether the words with which a schedd refused a job are about where its log is.
fn is_about_the_log(refusal: &str) -> bool {
    let refusal = refusal.to_ascii_lowercase();
    [" log", "userlog", "director", "path", "/eos", "/afs", "nfs"].iter().any(|word| refusal.contains(word))
}

pub(crate) const SITE_RULE: Rule = Rule {
    id: RuleId::SiteRule,
    severity: Severity::Error,
    title: "the site does not allow a log here",
    about: "The site's profile or one of the schedd's `SUBMIT_REQUIREMENT_*` rules forbids it, or the schedd refused \
            the probe job. A profile gives its source and date, since sites change their rules.",
    advice: "Keep the log where the site allows it.",
    checks: &[Check::Place(site_rule)],
};

fn site_rule(rule: &Rule, folder: &LogFolder, setting: &Setting) -> Option<Diagnosis> {
    let place = &folder.place;
    let forbidden_by = |who: &str| rule.diagnosis(format!("{who} does not allow a log in {}", place.path.display()));
    if let Some(Proof::Refused(words)) = &folder.proof
        && is_about_the_log(words)
    {
        return Some(forbidden_by("the schedd").seen([format!("the probe job was refused: {words}")]));
    }
    if folder.is_proven() {
        return None;
    }
    let mut doubtful = None;
    for (index, requirement) in setting.policy.requirements.iter().enumerate() {
        match folder.meets.get(index).copied().flatten() {
            Some(true) => {}
            Some(false) if !requirement.is_warning => return Some(forbidden_by("the schedd").seen(quote(requirement))),
            _ => doubtful = doubtful.or(Some(requirement)),
        }
    }
    if let Some(site) = setting.site.as_ref().filter(|site| site.forbids(&place.real)) {
        let mut diagnosis = forbidden_by(&site.title).seen([on_mount(place)]);
        if !site.allowed.is_empty() {
            diagnosis.evidence.push(format!("it allows {}", list(site.allowed.iter().map(|it| it.display()), 5)));
        }
        if !site.source.is_empty() {
            diagnosis.evidence.push(format!("profile {}, from {} ({})", site.name, site.source, site.read));
        }
        if let Some(note) = &site.note {
            diagnosis = diagnosis.manual(note);
        }
        return Some(diagnosis);
    }
    let diagnosis = rule.diagnosis("the schedd has a rule about the log's path").rated(Severity::Note);
    let text = "A probe job shows whether this folder meets it.";
    Some(diagnosis.seen(quote(doubtful?)).look(text, probe_command(place, setting)))
}

fn quote(requirement: &Requirement) -> Vec<String> {
    let mut lines = vec![format!("{} = {}", requirement.name, requirement.expression)];
    lines.extend(requirement.reason.clone());
    lines
}

pub(crate) const PROBE_FAILED: Rule = Rule {
    id: RuleId::ProbeFailed,
    severity: Severity::Warning,
    title: "the probe job could not be submitted",
    about: "`condor_submit` is missing, the schedd did not answer, or it refused the job for a reason other than its \
            log. The result is then based on the mount table.",
    advice: "Fix what the message says, or submit a small job of your own with its log there and look for its \
             event.",
    checks: &[Check::Place(|rule, folder, _| match folder.proof.as_ref()? {
        Proof::Refused(words) if !is_about_the_log(words) => {
            Some(rule.advised("the probe job was refused").seen([words.clone()]))
        }
        Proof::Untested(why) => Some(rule.advised("there is no proof either way").seen([why.clone()])),
        _ => None,
    })],
};
