//! What a job runs, and where its stderr goes.

use std::path::{Path, PathBuf};

use super::{Arguments, Attributes, RerunOf};
use crate::event::Event;
use crate::event::value::Ad;

pub(crate) const NO_FILE: &str = "/dev/null";

/// `None` is "not known".
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Launch {
    pub command: Option<String>,
    pub arguments: Option<Arguments>,
    /// The job's `initialdir`.
    pub folder: Option<PathBuf>,
    pub stdin: Option<String>,
    /// It is [`NO_FILE`] if the job has none. It is relative only if `folder` is not known.
    pub stderr: Option<PathBuf>,
    /// The same for its stdout.
    pub stdout: Option<PathBuf>,
    /// What a submit file can be held against.
    pub attributes: Attributes,
}

/// The name that the user gave a stdout or stderr, which HTCondor may rename on its way back.
pub(super) fn stream_name<'a>(ad: &'a Ad<'_>, name: &'a str) -> &'a str {
    if !matches!(name, "_condor_stdout" | "_condor_stderr") {
        return name;
    }
    let remaps = ad.text("SUBMIT_TransferOutputRemaps").or(ad.text("TransferOutputRemaps")).unwrap_or_default();
    remaps.split(';').find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('=')).unwrap_or(name)
}

impl Launch {
    pub fn of(ad: &Ad<'_>) -> Self {
        // A spooled job's ad names the spool, and keeps what the user wrote under `SUBMIT_`.
        let folder = ad.text("SUBMIT_Iwd").or(ad.text("Iwd")).map(Path::new);
        let output_folder = folder.unwrap_or(Path::new("")).join(ad.text("OutputDirectory").unwrap_or_default());
        let stream = |attribute| Some(output_folder.join(stream_name(ad, ad.text(attribute)?)));
        Self {
            command: ad.text("SUBMIT_Cmd").or(ad.text("Cmd")).map(String::from),
            arguments: Arguments::of_ad(ad.text("Arguments"), ad.text("Args")),
            folder: folder.map(PathBuf::from),
            stdin: ad.text("In").filter(|&name| name != NO_FILE).map(String::from),
            stderr: stream("Err"),
            stdout: stream("Out"),
            attributes: Attributes::of(ad),
        }
    }

    /// Fills what it doesn't know from another source.
    pub fn or(self, other: Self) -> Self {
        Self {
            command: self.command.or(other.command),
            arguments: self.arguments.or(other.arguments),
            folder: self.folder.or(other.folder),
            stdin: self.stdin.or(other.stdin),
            stderr: self.stderr.or(other.stderr),
            stdout: self.stdout.or(other.stdout),
            attributes: if self.attributes.len() > other.attributes.len() { self.attributes } else { other.attributes },
        }
    }
}

/// What a submit file can ask to have written into its jobs' events.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Notes {
    pub launch: Launch,
    pub rerun_of: Option<RerunOf>,
}

impl Notes {
    /// Of a submit event, or of one that holds attributes of the job's ad.
    pub fn of(event: &Event<'_>) -> Option<Box<Self>> {
        let ad = event.attributes_if_it_has(&["Cmd", "Err", "Arg", RerunOf::MARK])?;
        let rerun_of = ["UserNotes", "LogNotes"].into_iter().find_map(|name| RerunOf::parse(ad.text(name)?));
        let notes = Self { launch: Launch::of(&ad), rerun_of };
        (notes != Self::default()).then(|| Box::new(notes))
    }
}
