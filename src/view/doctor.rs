//! The doctor's verdict.

use super::page::{Page, Tone};
use crate::diagnose::Severity;
use crate::diagnose::doctor::{Checkup, ProbeJob, ScheddLocation};

const INDENT: usize = 9;

impl Page {
    pub fn checkup(&mut self, checkup: &Checkup) {
        match checkup.chosen_as {
            Some(why) => self.field("path", INDENT, format!("{} ({why})", checkup.path.display())),
            None => self.field("path", INDENT, checkup.path.to_string_lossy()),
        }
        self.field("storage", INDENT, &checkup.filesystem.summary);
        if let Some(folder) = &checkup.judged_by {
            self.field("", INDENT, format!("it does not exist yet, so {} was checked instead", folder.display()));
        }
        if checkup.filesystem.open_to_anyone == Some(true) {
            self.field("", INDENT, "its access list lets anyone write there, so the schedd needs no token");
        }
        self.field("schedd", INDENT, describe_schedd(checkup));
        if let (Some(name), Some(title)) = (&checkup.site, &checkup.site_title) {
            self.field("site", INDENT, format!("{title} (profile {name})"));
        }
        let passed: Vec<&str> = checkup.probes.iter().filter(|it| it.failure.is_none()).map(|it| it.name).collect();
        if checkup.by_mount_table {
            self.field("checked", INDENT, "only the mount table; no disk was accessed");
        } else if !passed.is_empty() {
            self.field("passed", INDENT, format!("{} (from this host only)", passed.join(", ")));
        }
        let proof = proof(checkup);
        if let Some(proof) = &proof {
            self.field("proof", INDENT, proof);
        }
        if checkup.findings.iter().any(|finding| finding.severity != Severity::Note) {
            return;
        }
        let verdict = if proof.is_some() || checkup.schedd.location == ScheddLocation::Local {
            "No problem found: the schedd can write a log here."
        } else if checkup.findings.is_empty() {
            "No problem found. The schedd's host likely shares this filesystem; --probe-schedd gives proof."
        } else {
            "No problem found on this machine's side."
        };
        self.gap();
        self.say(Tone::Good, verdict);
    }
}

fn describe_schedd(Checkup { schedd, .. }: &Checkup) -> String {
    let location = match schedd.location {
        ScheddLocation::Local => "on this machine",
        ScheddLocation::Remote => "on another host",
        ScheddLocation::Unknown => "unknown",
    };
    let mut text = format!("{location}: {}", schedd.evidence);
    if let Some(version) = &schedd.version {
        text += &format!("; HTCondor {version}");
    }
    if let Some(locks) = schedd.log_locking {
        text += if locks { "; it locks logs" } else { "; it does not lock logs" };
    }
    text
}

fn proof(Checkup { schedd, .. }: &Checkup) -> Option<String> {
    match (schedd.probe, &schedd.probe_job) {
        (Some(ProbeJob::Written), Some(job)) => {
            Some(format!("the schedd wrote the submit event of probe job {job} here"))
        }
        (Some(ProbeJob::NeverCame), _) => None,
        _ => Some(format!("the schedd wrote {} within the last day", schedd.wrote.as_ref()?.display())),
    }
}
