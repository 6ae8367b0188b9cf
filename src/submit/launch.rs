//! What a job runs, and where its stderr goes.

use std::path::{Path, PathBuf};

use super::{Arguments, RerunOf};
use crate::event::Event;
use crate::event::value::Ad;

/// The name that HTCondor gives a stderr which it will rename on its way back.
const STDERR_IN_SPOOL: &str = "_condor_stderr";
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
}

impl Launch {
    pub fn of(ad: &Ad<'_>) -> Self {
        // A spooled job's ad names the spool, and keeps what the user wrote under `SUBMIT_`.
        let folder = ad.text("SUBMIT_Iwd").or(ad.text("Iwd")).map(Path::new);
        let remaps = ad.text("SUBMIT_TransferOutputRemaps").or(ad.text("TransferOutputRemaps")).unwrap_or_default();
        let remapped = remaps.split(';').find_map(|pair| pair.trim().strip_prefix(STDERR_IN_SPOOL)?.strip_prefix('='));
        let stderr = ad.text("Err").map(|name| remapped.filter(|_| name == STDERR_IN_SPOOL).unwrap_or(name));
        let output_folder = folder.unwrap_or(Path::new("")).join(ad.text("OutputDirectory").unwrap_or_default());
        let arguments = |name, has_quoting| Some(Arguments { text: ad.text(name)?.into(), has_quoting });
        let quoted = arguments("Arguments", true);
        Self {
            command: ad.text("SUBMIT_Cmd").or(ad.text("Cmd")).map(String::from),
            arguments: quoted.clone().filter(|it| !it.text.is_empty()).or(arguments("Args", false)).or(quoted),
            folder: folder.map(PathBuf::from),
            stdin: ad.text("In").filter(|&name| name != NO_FILE).map(String::from),
            stderr: stderr.map(|name| output_folder.join(name)),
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
