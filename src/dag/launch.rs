//! How DAGMan was started, from its arguments in `.dagman.out` or `.condor.sub`.

use std::path::{Path, PathBuf};

use crate::os::without_dots;

/// The options that `condor_submit_dag` passes on under the same name, and that a resumed run should keep.
const KEPT_WITH_VALUE: [&str; 7] =
    ["-MaxJobs", "-MaxIdle", "-MaxPre", "-MaxPost", "-Priority", "-Config", "-outfile_dir"];
const KEPT: [&str; 3] = ["-UseDagDir", "-AlwaysRunPost", "-DontAlwaysRunPost"];
/// `condor_submit_dag` 23 passes this on unasked.
const DEFAULT_MAX_IDLE: [&str; 2] = ["-MaxIdle", "1000"];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Launch {
    /// The DAG files, as typed.
    pub files: Vec<PathBuf>,
    /// Options for `condor_submit_dag`.
    pub options: Vec<String>,
    pub use_dag_dir: bool,
    /// The `-outfile_dir`, as typed.
    pub output_folder: Option<PathBuf>,
}

impl Launch {
    pub fn of_arguments(arguments: &[String]) -> Option<Self> {
        let mut launch = Self::default();
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let is = |option: &&str| word.eq_ignore_ascii_case(option);
            if is(&"-Dag") {
                launch.files.extend(words.next().map(PathBuf::from));
            } else if KEPT.iter().any(is) {
                launch.use_dag_dir |= is(&"-UseDagDir");
                launch.options.push(word.to_ascii_lowercase());
            } else if KEPT_WITH_VALUE.iter().any(is)
                && let Some(value) = words.next().filter(|value| [word, *value] != DEFAULT_MAX_IDLE)
            {
                if is(&"-outfile_dir") {
                    launch.output_folder = Some(value.into());
                }
                launch.options.extend([word.to_ascii_lowercase(), value.clone()]);
            }
        }
        (!launch.files.is_empty()).then_some(launch)
    }

    /// Reads the `arguments` line of a `.condor.sub`, in which single quotes keep spaces.
    pub fn of_submit_file(text: &str) -> Option<Self> {
        let line = text.lines().find_map(|line| line.strip_prefix("arguments")?.trim_start().strip_prefix('='))?;
        let mut words = vec![String::new()];
        let mut is_quoted = false;
        let mut chars = line.trim().trim_matches('"').chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '\'' if is_quoted && chars.next_if_eq(&'\'').is_some() => words.last_mut()?.push(c),
                '\'' => is_quoted = !is_quoted,
                ' ' if !is_quoted => words.push(String::new()),
                _ => words.last_mut()?.push(c),
            }
        }
        Self::of_arguments(&words)
    }

    /// The folder that `condor_submit_dag` ran in, given where the first DAG file is now.
    pub fn folder(&self, dag: &Path) -> Option<PathBuf> {
        folder_above(dag, self.files.first()?.parent()?)
    }
}

/// The folder from which the relative path `typed` leads to the folder of `file`.
pub(super) fn folder_above(file: &Path, typed: &Path) -> Option<PathBuf> {
    let typed = without_dots(typed);
    if typed.is_absolute() || typed.starts_with("..") {
        return None;
    }
    let mut folder = file.parent()?.to_owned();
    for name in typed.iter().rev() {
        match folder.file_name() {
            Some(own) if own == name => drop(folder.pop()),
            Some(_) => return None,
            // The path that we were given starts inside the submit folder.
            None => folder.push(".."),
        }
    }
    Some(folder)
}
