//! Whether the schedd can reach a place, and whether it may.

use super::{Check, Setting, on_mount};
use crate::diagnose::wording::list;
use crate::diagnose::{Finding, Rule, RuleId, Severity, shell};
use crate::schedd::{Proof, Whereabouts};
use crate::storage::{Filesystem, Place};

pub(super) const CHECKS: &[&Check] =
    &[&SCHEDD_CANNOT_SEE, &SITE_RULE, &SUBMIT_REFUSED, &NFS_FORBIDDEN, &AFS_NEEDS_TOKEN, &SCHEDD_UNKNOWN];

fn is_proven(setting: &Setting) -> bool {
    matches!(setting.proof, Some(Proof::Written { .. }))
}

pub(super) fn probe_command(place: &Place) -> Option<String> {
    shell::command(["htlog", "doctor", "--probe-schedd", place.path.to_str()?])
}

/// What a log that can't be opened does, which changed in two releases.
fn consequence(setting: &Setting) -> Option<String> {
    let effect = match (setting.policy.is_at_least([8, 9, 4])?, setting.policy.is_at_least([24, 12, 0])?) {
        (false, _) => "holds a job whose log it can't open (code 22)",
        (true, false) => "runs such a job anyway, and its events are lost",
        (true, true) => "makes a missing log folder on its own host, so the log may be there",
    };
    Some(format!("the schedd is HTCondor {}, which {effect}", setting.policy.version.as_ref()?))
}

const SCHEDD_CANNOT_SEE: Check = Check {
    rule: Rule {
        id: RuleId::ScheddCannotSee,
        severity: Severity::Error,
        title: "the schedd can't write a log in this folder",
        about: "The log is opened on the schedd's host. A disk of the login node, such as its /tmp, is not there, so \
                \"use local disk\" is right only when the schedd is local. `--probe-schedd` overrules the mount table both ways.",
        advice: "Use a filesystem that the schedd's host shares.",
    },
    test: |rule, place, setting| {
        let is_private = place.filesystem().is_private();
        let finding = match (&setting.proof, &setting.schedd) {
            (Some(Proof::NeverCame { job }), _) => rule
                .finding(format!("the schedd can't write a log in {}", place.path.display()))
                .seen([format!("probe job {job} was queued with its log there, and its submit event never came")]),
            (_, Whereabouts::Remote(host)) if is_private && !is_proven(setting) => rule.finding(format!(
                "the schedd is on {}, which can't see {} on this machine",
                host.as_deref().unwrap_or("another host"),
                place.path.display()
            )),
            _ => return None,
        };
        let finding = finding.seen([on_mount(place), setting.schedd_evidence.clone()]).seen(consequence(setting));
        Some(match setting.proof {
            Some(Proof::NeverCame { .. }) => finding,
            _ => finding.fix(
                "If this disk may be exported to the schedd's host, a probe job settles it.",
                probe_command(place),
            ),
        })
    },
};

const SCHEDD_UNKNOWN: Check = Check {
    rule: Rule {
        id: RuleId::ScheddUnknown,
        severity: Severity::Note,
        title: "it is not known whether the schedd can see this folder",
        about: "No setting says where the schedd is, or the filesystem is of a kind that may or may not be shared.",
        advice: "Say where the schedd is with `--schedd-host`, or get proof with `--probe-schedd`.",
    },
    test: |rule, place, setting| {
        let is_settled = matches!(setting.proof, Some(Proof::Written { .. } | Proof::NeverCame { .. }));
        let is_private = place.filesystem().is_local() || place.filesystem() == Filesystem::Personal;
        let finding = match &setting.schedd {
            _ if is_settled || place.filesystem().is_shared() || place.unresponsive => return None,
            Whereabouts::Unknown if is_private => rule.finding(
                "can't tell where the schedd is. If it is on this machine, it can see this folder. If it is on another host, \
                 it can't, and the log must go on a shared filesystem",
            ),
            Whereabouts::Unknown | Whereabouts::Remote(_) if !is_private => {
                rule.finding("a schedd on this machine can see this folder, but whether one on another host can is unknown")
            }
            _ => return None,
        };
        Some(finding.seen([on_mount(place), setting.schedd_evidence.clone()]).fix(rule.advice, probe_command(place)))
    },
};

pub(in crate::diagnose) const AFS_NEEDS_TOKEN: Check = Check {
    rule: Rule {
        id: RuleId::AfsNeedsToken,
        severity: Severity::Warning,
        title: "on AFS the schedd needs your token to write the log",
        about: "HTCondor's daemons have no AFS token of their own, even on this host. Some sites' `condor_submit` sends \
                your Kerberos credential. The Python bindings, and so HTMap, do not.",
        advice: "Move the log, or HTMAP_DIR, off AFS to a place that the schedd shares: `htlog doctor` names one. Or send a \
                 credential: in Python, call `htcondor.Credd().add_user_cred(htcondor.CredTypes.Kerberos, None)` and give the \
                 job `MY.SendCredential = True`.",
    },
    test: |rule, place, setting| {
        let has_token = place.afs.and_then(|afs| afs.has_token);
        if place.filesystem() != Filesystem::Afs || (is_proven(setting) && setting.htmap.is_none()) {
            return None;
        }
        let token = has_token.map(|has| {
            format!("this session has {} token, which says nothing of the schedd", if has { "a" } else { "no" })
        });
        let proof =
            is_proven(setting).then(|| "the probe job's event was written, but condor_submit sent that job".into());
        let mut finding = rule.finding(rule.title).seen([on_mount(place)]).seen(token).seen(proof);
        if has_token == Some(false) {
            finding = finding.fix("Get a token for this session.", Some("kinit && aklog".into()));
        }
        Some(match setting.htmap {
            Some(_) => finding.fix(
                "To keep HTMAP_DIR on AFS, send a credential: condor_submit may send one, but HTMap does not. Call \
                 `htcondor.Credd().add_user_cred(htcondor.CredTypes.Kerberos, None)` first, and map with \
                 `htmap.MapOptions(custom_options={\"SendCredential\": \"True\"})`, which sets MY.SendCredential.",
                None,
            ),
            None => finding.fix(
                "To stay on AFS, the job must carry a credential (`MY.SendCredential = True`). Some sites' condor_submit \
                 sends one; the Python bindings and HTMap do not. A probe job shows whether yours does.",
                probe_command(place),
            ),
        })
    },
};

const NFS_FORBIDDEN: Check = Check {
    rule: Rule {
        id: RuleId::NfsForbidden,
        severity: Severity::Error,
        title: "this pool forbids a log on NFS",
        about: "`LOG_ON_NFS_IS_ERROR` is set on this host. Only `condor_submit` enforces it, so for a map it is the \
                site's policy, and not why the map failed.",
        advice: "Keep the log on a filesystem that is not NFS.",
    },
    test: |rule, place, setting| {
        let effect = match setting.htmap {
            Some(_) => "only condor_submit enforces it, so for a map it is the site's policy, and not why a map fails",
            None => "condor_submit refuses such a job",
        };
        (setting.nfs_is_error && place.filesystem() == Filesystem::Nfs)
            .then(|| rule.finding(rule.title).seen([on_mount(place), format!("LOG_ON_NFS_IS_ERROR is true: {effect}")]))
    },
};

fn is_about_the_log(refusal: &str) -> bool {
    let refusal = refusal.to_ascii_lowercase();
    [" log", "userlog", "director", "path", "/eos", "/afs", "nfs"].iter().any(|word| refusal.contains(word))
}

const SITE_RULE: Check = Check {
    rule: Rule {
        id: RuleId::SiteRule,
        severity: Severity::Error,
        title: "the site does not allow a log here",
        about: "The site's profile says so, or one of the schedd's `SUBMIT_REQUIREMENT_*` rules does, or it refused the \
                probe job. A profile carries its source and date, since sites change their rules.",
        advice: "Keep the log where the site allows it.",
    },
    test: |rule, place, setting| {
        let finding = |who: &str| rule.finding(format!("{who} does not allow a log in {}", place.path.display()));
        let rules = &setting.policy.requirements;
        let quote = |it: &crate::schedd::Requirement| {
            [format!("{} = {}", it.name, it.expression)].into_iter().chain(it.reason.clone())
        };
        if let Some(Proof::Refused(words)) = &setting.proof
            && is_about_the_log(words)
        {
            return Some(finding("the schedd").seen([format!("the probe job was refused: {words}")]));
        }
        if is_proven(setting) {
            return None;
        }
        if let Some(broken) = rules.iter().find(|it| it.is_met == Some(false) && !it.is_warning) {
            return Some(finding("the schedd").seen(quote(broken)));
        }
        if let Some(site) = setting.site.as_ref().filter(|site| site.forbids(&place.real)) {
            let allowed = (!site.allowed.is_empty())
                .then(|| format!("it allows {}", list(site.allowed.iter().map(|it| it.display()), 5)));
            let source = format!("profile {}, from {} ({})", site.name, site.source, site.read);
            let finding = finding(&site.title)
                .seen([on_mount(place)])
                .seen(allowed)
                .seen((!site.source.is_empty()).then_some(source));
            return Some(site.note.iter().fold(finding, |finding, note| finding.fix(note, None)));
        }
        let doubtful = rules.iter().find(|it| it.is_met != Some(true))?;
        let finding =
            rule.finding("the schedd has a rule about the log's path").rated(Severity::Note).seen(quote(doubtful));
        Some(finding.fix("A probe job shows whether this folder passes.", probe_command(place)))
    },
};

const SUBMIT_REFUSED: Check = Check {
    rule: Rule {
        id: RuleId::ProbeFailed,
        severity: Severity::Warning,
        title: "the probe job could not be submitted",
        about: "`condor_submit` is absent, the schedd did not answer, or it refused the job for a reason other than its \
                log. The verdict then rests on the mount table.",
        advice: "Mend what the message says, or submit a small job of your own with its log there and look for its event.",
    },
    test: |rule, _, setting| -> Option<Finding> {
        match setting.proof.as_ref()? {
            Proof::Refused(words) if !is_about_the_log(words) => {
                Some(rule.advised("the probe job was refused").seen([words.clone()]))
            }
            Proof::Untested(why) => Some(rule.advised("there is no proof either way").seen([why.clone()])),
            _ => None,
        }
    },
};
