//! The logs that a submit file names, so that the file can stand for its jobs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::os::{self, without_dots};
use crate::source::is_log;
use crate::submit::{Files, Folder, NO_FILE, Proc, SubmitFile, UNKNOWN, text_of};

/// Past this many different names, the item's part of a name is a wildcard too.
const MAX_NAMES: usize = 1000;

pub(crate) fn is_named_like_a_submit_file(path: &Path) -> bool {
    let is_of_a_dag = path.to_string_lossy().ends_with(".condor.sub");
    let has_type = |known: &&str| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(known));
    !is_of_a_dag && ["sub", "submit", "jdl", "condor", "job", "jds", "cmd", "htc"].iter().any(has_type)
}

#[derive(Debug)]
pub(crate) struct LogsOf {
    pub existing: Vec<PathBuf>,
    /// The log that its first job names, with `*` for what differs by job.
    pub named: Option<PathBuf>,
    /// Whether `htlog rerun` wrote the file.
    pub is_of_a_rerun: bool,
}

impl LogsOf {
    /// `None` if it is no submit file. It was submitted from its own folder, or else from this one.
    pub fn submit_file(path: &Path) -> Option<Self> {
        if !path.is_file() || is_log(path) {
            return None;
        }
        let own = Self::submitted_in(path.parent()?, path)?;
        let from_here = Self::submitted_in(Path::new(""), path).filter(|it| !it.existing.is_empty());
        Some(from_here.filter(|_| own.existing.is_empty()).unwrap_or(own))
    }

    fn submitted_in(folder: &Path, path: &Path) -> Option<Self> {
        let here = Path::new(".").join(folder);
        let (files, name) = (Folder::new(&here), text_of(path));
        let text = Folder::new(Path::new("")).read(&name).ok().filter(|text| !text.starts_with("#!"))?;
        let file = SubmitFile::parse(&name, &text, &files, &[], &[]);
        file.lines().find(|line| ["executable", "log", "shell"].iter().any(|it| it.eq_ignore_ascii_case(line.name)))?;
        let name_of = |job: Proc<'_>| Some(text_of(&job.log()?.into_path())).filter(|name| name != NO_FILE);
        let jobs = file.planned_jobs().take(MAX_NAMES + 1).map(|job| file.proc(job.key.without_id()));
        let mut names: BTreeSet<String> = jobs.filter_map(name_of).collect();
        if names.is_empty() || file.job_count() > Some(MAX_NAMES as u64) {
            names = file.templates().filter_map(name_of).collect();
        }
        let mut existing = BTreeSet::new();
        for name in &names {
            os::note_progress();
            let pattern = name.split(UNKNOWN).map(glob::Pattern::escape).collect::<Vec<_>>().join("*");
            let found =
                if name.contains(UNKNOWN) { files.matching(&pattern).unwrap_or_default() } else { vec![name.clone()] };
            existing.extend(
                found.iter().map(|name| without_dots(&folder.join(name))).filter(|log| log.is_file() && is_log(log)),
            );
        }
        let named = names.first().map(|name| without_dots(&folder.join(name.replace(UNKNOWN, "*"))));
        Some(Self { existing: existing.into_iter().collect(), named, is_of_a_rerun: file.reruns().next().is_some() })
    }

    /// Why it has no log, as a clause.
    pub fn absence(&self) -> String {
        match &self.named {
            None => "it has no `log` line, so its jobs leave no log".into(),
            Some(log) => format!("its log {} does not exist, so it has likely not been submitted", log.display()),
        }
    }
}
