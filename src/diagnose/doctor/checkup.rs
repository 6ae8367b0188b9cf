//! The doctor's result, derived from the facts.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use super::describe::describe_place;
use super::judge::judge;
use super::relocate::relocate;
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::finding::{Finding, Severity};
use crate::diagnose::words::in_words;
use crate::model::Model;
use crate::schedd::{Proof, Whereabouts};
use crate::snapshot::doctor::Facts;
use crate::storage::Place;

/// Whether the schedd can write a log in a place, and where else to put it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Checkup {
    /// The place that was judged, made absolute.
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
    /// With its symlinks resolved.
    #[serde(serialize_with = "as_text")]
    pub real_path: PathBuf,
    /// Why this path, if none was given.
    pub chosen_as: Option<&'static str>,
    /// The folder that was tested instead, if the path does not exist yet.
    #[serde(serialize_with = "as_optional_text")]
    pub judged_by: Option<PathBuf>,
    /// Whether only a copy of a mount table was read, and no disk.
    pub by_mount_table: bool,
    /// The storage there.
    pub filesystem: Storage,
    /// The schedd that would write the log.
    pub schedd: Schedd,
    /// The name of the site profile that was applied.
    pub site: Option<String>,
    /// That site's own name.
    pub site_title: Option<String>,
    /// What was tried there from this host.
    pub probes: Vec<ProbeResult>,
    /// A better place, if one is needed and was found.
    #[serde(serialize_with = "as_optional_text")]
    pub relocate_to: Option<PathBuf>,
    /// What is wrong, the worst first.
    pub findings: Vec<Finding>,
}

/// The mount that a place is on, and the user's room there.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Storage {
    /// The kernel's name for its type, or `unknown`.
    #[serde(rename = "type")]
    pub kind: String,
    /// Where it is mounted.
    #[serde(serialize_with = "as_optional_text")]
    pub mount_point: Option<PathBuf>,
    /// Its device or export.
    pub source: Option<String>,
    /// Its mount options.
    pub options: Option<Vec<String>>,
    /// What the user may still write, within any quota.
    pub free_bytes: Option<u64>,
    /// How many more files the user may make, within any quota.
    pub free_inodes: Option<u64>,
    /// The user's quota.
    pub quota_bytes: Option<u64>,
    /// How much of that is used.
    pub quota_used_bytes: Option<u64>,
    /// On AFS, whether the access list lets anyone write, and so the schedd too.
    pub open_to_anyone: Option<bool>,
    /// The mount and the room, in one line.
    pub summary: String,
}

/// What is known of the schedd.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Schedd {
    /// Whether it is on this machine.
    pub location: ScheddLocation,
    /// Its host, if that is another one.
    pub host: Option<String>,
    /// How its location is known.
    pub evidence: String,
    /// Its version of HTCondor.
    pub version: Option<String>,
    /// Whether it locks logs.
    pub log_locking: Option<bool>,
    /// What came of the probe job, if one was asked for.
    pub probe: Option<ProbeJob>,
    /// That job's id.
    pub probe_job: Option<String>,
    /// A log that it has just written in the place.
    #[serde(serialize_with = "as_optional_text")]
    pub wrote: Option<PathBuf>,
}

/// Where the schedd runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ScheddLocation {
    /// On this machine.
    Local,
    /// On another host.
    Remote,
    /// Nothing says.
    Unknown,
}

/// What came of a probe job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ProbeJob {
    /// Its submit event was written.
    Written,
    /// It was queued, and its submit event never came.
    NeverCame,
    /// The schedd refused it.
    Refused,
    /// It could not be submitted.
    Untested,
}

/// One thing that was tried in a folder.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ProbeResult {
    /// What was tried, such as `hard link`.
    pub name: &'static str,
    /// What went wrong, if anything did.
    pub failure: Option<String>,
}

/// What is wrong with the place, and a better place if one is needed and was found.
pub(in crate::diagnose) fn diagnose(facts: &Facts) -> (Vec<Diagnosis>, Option<PathBuf>) {
    let mut diagnoses = judge(&facts.folder, &facts.setting);
    let better_place = relocate(&mut diagnoses, facts);
    (diagnoses, better_place)
}

impl Checkup {
    pub(crate) fn from_facts(facts: &Facts) -> Self {
        let (place, site) = (&facts.folder.place, facts.setting.site.as_ref());
        let (diagnoses, relocate_to) = diagnose(facts);
        let probes = place.probes.iter().map(|it| ProbeResult { name: it.probe.name(), failure: it.failure.clone() });
        Self {
            path: place.path.clone(),
            real_path: place.real.clone(),
            chosen_as: facts.chosen_as,
            judged_by: place.folder.clone().filter(|_| place.is_absent),
            by_mount_table: place.folder.is_none() && !place.unresponsive,
            filesystem: Storage::of(place),
            schedd: Schedd::of(facts),
            site: site.map(|site| site.name.clone()),
            site_title: site.map(|site| site.title.clone()),
            probes: probes.collect(),
            relocate_to,
            // No log was read, so the steps name their jobs by id.
            findings: in_words(diagnoses, &Model::default()),
        }
    }

    /// Whether a log there fails, or would.
    pub fn has_error(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }
}

impl Storage {
    fn of(place: &Place) -> Self {
        let (mount, room) = (place.mount.as_ref(), place.room());
        let kib = place.quota.unwrap_or_default().kib;
        Self {
            kind: mount.map_or("unknown", |mount| &mount.kind).into(),
            mount_point: mount.map(|mount| mount.point.clone()),
            source: mount.map(|mount| mount.source.clone()),
            options: mount.map(|mount| mount.options.clone()),
            free_bytes: room.free_bytes,
            free_inodes: room.free_inodes,
            quota_bytes: kib.limit().map(|limit| limit.saturating_mul(1024)),
            quota_used_bytes: kib.limit().map(|_| kib.used.saturating_mul(1024)),
            open_to_anyone: place.afs.and_then(|afs| afs.is_open),
            summary: describe_place(place),
        }
    }
}

impl Schedd {
    fn of(Facts { folder, setting, .. }: &Facts) -> Self {
        let (location, host) = match &setting.schedd {
            Whereabouts::Local => (ScheddLocation::Local, None),
            Whereabouts::Remote(host) => (ScheddLocation::Remote, host.clone()),
            Whereabouts::Unknown => (ScheddLocation::Unknown, None),
        };
        let (probe, probe_job) = match &folder.proof {
            Some(Proof::Written { job }) => (Some(ProbeJob::Written), Some(job.clone())),
            Some(Proof::NeverCame { job }) => (Some(ProbeJob::NeverCame), Some(job.clone())),
            Some(Proof::Refused(_)) => (Some(ProbeJob::Refused), None),
            Some(Proof::Untested(_)) => (Some(ProbeJob::Untested), None),
            None => (None, None),
        };
        Self {
            location,
            host,
            evidence: setting.schedd_evidence.clone(),
            version: setting.policy.version.clone(),
            log_locking: setting.policy.locking,
            probe,
            probe_job,
            wrote: folder.written.as_ref().map(|log| log.path.clone()),
        }
    }
}

/// serde refuses a path that is not UTF-8.
fn as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

fn as_optional_text<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}
