//! All that the doctor's verdict rests on, as plain data.

use std::path::{Path, PathBuf};

use crate::diagnose::doctor::site::Site;
use crate::event::JobId;
use crate::htmap::Origin;
use crate::job::{JobAd, State};
use crate::schedd::{Policy, Proof, Whereabouts};
use crate::storage::Place;

#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    /// Why this path, if none was given.
    pub chosen_as: Option<&'static str>,
    pub folder: LogFolder,
    pub setting: Setting,
    /// Other places for the log, the likeliest first. They are looked at only if one is needed.
    pub candidates: Vec<LogFolder>,
    pub work: Option<Work>,
}

/// A place for a log, and what is known of the schedd's dealings with it.
#[derive(Clone, Debug, Default)]
pub(crate) struct LogFolder {
    pub place: Place,
    /// For each of the policy's requirements, whether a log here meets it, if that could be worked out.
    pub meets: Vec<Option<bool>>,
    pub proof: Option<Proof>,
    /// Jobs whose log here is missing or empty.
    pub lost: Vec<Logger>,
    /// Whether a map here has no log, though it was submitted.
    pub has_unlogged_map: bool,
    /// The last log that this schedd wrote here, if that was not long ago.
    pub written: Option<WrittenLog>,
}

/// A job, and the log that it should write.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Logger {
    pub id: JobId,
    pub log: PathBuf,
    pub submitted: i64,
    pub has_ended: bool,
    /// Whether it is idle or held, so that removing it loses no work.
    pub is_waiting: bool,
    /// Whether the schedd was given its owner's Kerberos ticket.
    pub has_credential: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct WrittenLog {
    pub path: PathBuf,
    pub time: i64,
}

/// A small folder with a submit file in it, which can be moved as a whole.
#[derive(Clone, Debug)]
pub(crate) struct Work {
    pub folder: PathBuf,
    /// A name for its copy, which no candidate has yet.
    pub copy_name: String,
    pub bytes: u64,
    pub submit_file: String,
    /// Whether the submit file has the folder's full path in it.
    pub names_its_folder: bool,
}

/// Who asks, and what the schedd, its pool and its site require.
#[derive(Clone, Debug, Default)]
pub(crate) struct Setting {
    pub user: Option<String>,
    /// This machine's name, unless another's mount table is judged.
    pub host: Option<String>,
    pub schedd: Whereabouts,
    /// How that is known.
    pub schedd_evidence: String,
    /// The schedd's name, if commands would not reach it by default.
    pub schedd_name: Option<String>,
    pub nfs_is_error: bool,
    /// Whether the pool can give a job its owner's Kerberos ticket.
    pub sends_credentials: Option<bool>,
    pub site: Option<Site>,
    pub policy: Policy,
    /// How `HTMAP_DIR` is set, if the place is HTMap's.
    pub htmap: Option<Origin>,
}

impl Logger {
    pub fn of(ad: &JobAd, log: PathBuf) -> Self {
        Self {
            id: ad.id,
            log,
            submitted: ad.submitted.unwrap_or(0),
            has_ended: ad.has_ended(),
            is_waiting: matches!(ad.state, State::Idle | State::Held),
            has_credential: ad.sends_credential,
        }
    }
}

impl LogFolder {
    pub fn of(place: Place) -> Self {
        Self { place, ..Self::default() }
    }

    pub fn is_proven(&self) -> bool {
        matches!(self.proof, Some(Proof::Written { .. }))
    }

    pub fn is_disproven(&self) -> bool {
        matches!(self.proof, Some(Proof::NeverCame { .. }))
    }
}

impl Setting {
    /// Whether a job can be made to carry an AFS token, as far as is known.
    pub fn may_send_credentials(&self) -> bool {
        let is_on_afs = |folder: &PathBuf| folder.starts_with(Path::new("/afs"));
        self.sends_credentials != Some(false)
            || self.site.as_ref().is_some_and(|site| site.allowed.iter().any(is_on_afs))
    }
}
