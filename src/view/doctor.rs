//! The doctor's verdict.

use serde_json::{Value, json};

use super::page::{Page, Tone};
use crate::diagnose::Severity;
use crate::diagnose::doctor::describe_place;
use crate::diagnose::wording::list;
use crate::inspect::doctor::Checkup;
use crate::schedd::{Proof, Whereabouts};

pub(crate) fn fields(Checkup { place, setting, relocate_to, chosen_as, .. }: &Checkup) -> Value {
    let mount = place.mount.as_ref();
    let (whereabouts, host) = match &setting.schedd {
        Whereabouts::Local => ("local", None),
        Whereabouts::Remote(host) => ("remote", host.as_deref()),
        Whereabouts::Unknown => ("unknown", None),
    };
    let proof = setting.proof.as_ref().map(|proof| match proof {
        Proof::Written { .. } => "written",
        Proof::NeverCame { .. } => "never-came",
        Proof::Refused(_) => "refused",
        Proof::Untested(_) => "untested",
    });
    json!({
        "path": place.path.to_string_lossy(),
        "real_path": place.real.to_string_lossy(),
        "chosen_as": chosen_as,
        "filesystem": {
            "type": mount.map_or("unknown", |mount| &mount.kind),
            "mount_point": mount.map(|mount| mount.point.to_string_lossy()),
            "source": mount.map(|mount| &mount.source),
            "options": mount.map(|mount| &mount.options),
            "free_bytes": place.space.free_bytes,
            "free_inodes": place.space.free_inodes,
        },
        "schedd": {"location": whereabouts, "host": host, "version": setting.policy.version, "log_locking": setting.policy.locking, "probe": proof},
        "site": setting.site.as_ref().map(|site| &site.name),
        "probes": place.probes.iter().map(|it| json!({"name": it.probe.name(), "failure": it.failure})).collect::<Value>(),
        "relocate_to": relocate_to.as_ref().map(|path| path.to_string_lossy()),
    })
}

impl Page {
    pub fn checkup(&mut self, Checkup { place, setting, findings, chosen_as, .. }: &Checkup) {
        let mut field = |label, text: String| self.field(label, 9, text);
        field(
            "path",
            format!("{}{}", place.path.display(), chosen_as.map(|why| format!(" ({why})")).unwrap_or_default()),
        );
        field("storage", describe_place(place));
        if let Some(folder) = place.folder.as_ref().filter(|_| !place.exists) {
            field("", format!("it does not exist yet, so {} was judged", folder.display()));
        }
        let whereabouts = match setting.schedd {
            Whereabouts::Local => "on this machine",
            Whereabouts::Remote(_) => "on another host",
            Whereabouts::Unknown => "unknown",
        };
        let version =
            setting.policy.version.as_ref().map(|version| format!("; HTCondor {version}")).unwrap_or_default();
        let locking = setting
            .policy
            .locking
            .map_or("", |locks| if locks { "; it locks logs" } else { "; it does not lock logs" });
        field("schedd", format!("{whereabouts}: {}{version}{locking}", setting.schedd_evidence));
        setting.site.iter().for_each(|site| field("site", format!("{} (profile {})", site.title, site.name)));
        let passed: Vec<&str> =
            place.probes.iter().filter(|it| it.failure.is_none()).map(|it| it.probe.name()).collect();
        match (&place.folder, passed.is_empty()) {
            (None, _) if !place.unresponsive => field("checked", "the mount table alone; no disk was touched".into()),
            (_, false) => field("passed", format!("{} (from this host only)", list(passed, usize::MAX))),
            _ => {}
        }
        if let Some(Proof::Written { job }) = &setting.proof {
            field("proof", format!("the schedd wrote the submit event of probe job {job} here"));
        }
        if findings.iter().all(|finding| finding.severity == Severity::Note) {
            let verdict = match (&setting.proof, &setting.schedd) {
                (Some(Proof::Written { .. }), _) | (_, Whereabouts::Local) => {
                    "No problem found: the schedd can write a log here."
                }
                _ if findings.is_empty() => {
                    "No problem found. The schedd's host likely shares this filesystem; --probe-schedd gives proof."
                }
                _ => "No problem found on this machine's side.",
            };
            self.gap();
            self.say(Tone::Good, verdict);
        }
    }
}
