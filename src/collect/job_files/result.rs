//! Looks at the stderr, the script and the outputs of a job that exited 0.

use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::lookup::{JobQuery, Lookup};
use super::tries::hash;
use crate::os::{self, tidy};
use crate::script::{self, MAX_SCRIPT_BYTES};
use crate::snapshot::{
    HiddenCrash, JobFacts, JobResult, OutputFile, OutputSource, OutputState, ScriptFacts, Submitted,
};
use crate::stderr::{Crash, CrashKind, ErrorKind as Cause, Stderr};
use crate::submit::{Folder, Proc, SubmitFile, is_known};

/// How far the clocks of a file server and the schedd may differ.
const CLOCK_SECONDS: i64 = 120;

#[derive(Debug)]
pub(super) struct Script {
    text: String,
    written: i64,
}

impl JobQuery {
    /// False if the file's time shows that another run wrote it.
    pub fn may_have_written(&self, file: &Stderr) -> bool {
        let Some((written, life)) = file.written.zip(self.life.as_ref()) else { return true };
        (life.start - CLOCK_SECONDS..=life.end + CLOCK_SECONDS).contains(&written)
    }
}

impl Lookup {
    pub fn result(&self, facts: &JobFacts, request: &JobQuery) -> JobResult {
        let stderr = facts.stderr_file().and_then(|file| file.read());
        // HTCondor leaves an empty file as it is.
        let stderr = stderr.filter(|it| it.end.is_empty() || request.may_have_written(it));
        let crash = stderr.and_then(|it| self.hidden_crash(it.crash.as_ref()?, &it.end, facts, request));
        let program = match &facts.program {
            Some(program) => hash(program),
            None => hash((&request.key.schedd, request.key.id.cluster)),
        };
        let outputs = if self.verifies { self.outputs(facts, request) } else { Vec::new() };
        JobResult { program, has_stderr: stderr.is_some(), crash: crash.map(Box::new), outputs }
    }

    /// `None` if the script shows that the program lived through it.
    fn hidden_crash(&self, crash: &Crash, end: &str, facts: &JobFacts, request: &JobQuery) -> Option<HiddenCrash> {
        let hidden = |script| Some(HiddenCrash { crash: crash.clone(), script });
        let traceback_of = if let CrashKind::Traceback { script } = &crash.kind { Some(&**script) } else { None };
        if traceback_of.is_some_and(|file| is_run_directly(file, facts)) {
            return None;
        }
        let read = |path: &Path| self.scripts.get(path, || read_script(path).map(Arc::new));
        let Some(script) = facts.program.as_deref().and_then(read) else { return hidden(ScriptFacts::Unknown) };
        if crash.error.kind == Cause::Killed && script::may_kill(&script.text) {
            return None;
        }
        // The user may have applied the cure.
        if request.life.as_ref().is_some_and(|life| script.written > life.start) {
            return hidden(script::find_mask(&script.text, end).map_or(ScriptFacts::Changed, ScriptFacts::Hides));
        }
        if traceback_of.is_some_and(|file| script::passes_on_status(&script.text, file)) {
            return None;
        }
        let programs = format!("{end}{}", traceback_of.unwrap_or_default());
        hidden(script::find_mask(&script.text, &programs).map_or(ScriptFacts::Unknown, ScriptFacts::Hides))
    }

    fn outputs(&self, facts: &JobFacts, request: &JobQuery) -> Vec<OutputFile> {
        let submitted = if let [one] = &facts.submitted[..] { Some(one).filter(|it| it.doubt.is_none()) } else { None };
        let mut outputs: Vec<OutputFile> =
            self.expected.iter().map(|pattern| self.expected_output(pattern, submitted, facts, request)).collect();
        let Some(submitted) = submitted else { return outputs };
        for output in submitted.proc().outputs() {
            let paths = [output.path, output.without_transfer].map(|it| submitted.source.folder.join(it.into_path()));
            let source = if output.is_required { OutputSource::Listed } else { OutputSource::Remapped };
            if is_known(&paths[0]) {
                outputs.push(self.first_found(paths, source, request));
            }
        }
        outputs
    }

    fn expected_output(
        &self,
        pattern: &str,
        submitted: Option<&Submitted>,
        facts: &JobFacts,
        request: &JobQuery,
    ) -> OutputFile {
        let expand = |proc: Proc<'_>| proc.expand(pattern).into_path();
        let path = match submitted {
            Some(submitted) => Some(expand(submitted.proc())),
            // The job's numbers are known with no submit file.
            None => {
                let file = SubmitFile::parse("", "queue", &Folder::new(&self.here), &[], &[]);
                let id = request.first_id();
                file.job_of_changed_queue(id.cluster, id.proc.unsigned_abs().into()).map(expand)
            }
        };
        let source = OutputSource::Expected;
        let Some(path) = path.filter(|path| is_known(path)) else {
            return OutputFile { path: pattern.into(), source, state: OutputState::Unknown };
        };
        let folder = facts.launch.folder.as_ref().unwrap_or(&self.here);
        self.first_found([folder.join(&path), self.here.join(&path)], source, request)
    }

    /// The second path counts only if nothing is at the first.
    fn first_found(&self, [first, second]: [PathBuf; 2], source: OutputSource, request: &JobQuery) -> OutputFile {
        let mut found = (state_of(&first, request), first);
        if found.0 == OutputState::Missing && second != found.1 {
            let state = state_of(&second, request);
            if state != OutputState::Missing {
                found = (state, second);
            }
        }
        let path = tidy(&found.1);
        OutputFile { path: path.strip_prefix(&self.here).map(PathBuf::from).unwrap_or(path), source, state: found.0 }
    }
}

/// Python exits 1 after an exception that nothing caught. So if no wrapper ran this file, it caught the exception.
fn is_run_directly(file: &str, facts: &JobFacts) -> bool {
    let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    let program = facts.launch.command.as_deref().map(name).unwrap_or_default();
    let arguments = facts.launch.arguments.iter().flat_map(|arguments| arguments.words());
    let is_an_argument =
        || arguments.map(|word| name(&word)).find(|word| word.ends_with(".py")).is_some_and(|it| it == file);
    file == program || file == "condor_exec.exe" || (program.starts_with("python") && is_an_argument())
}

fn read_script(path: &Path) -> Option<Script> {
    let file = os::open_without_waiting(path).ok()?;
    let metadata = file.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_SCRIPT_BYTES as u64)?;
    let mut bytes = Vec::new();
    file.take(metadata.len()).read_to_end(&mut bytes).ok()?;
    Some(Script { text: String::from_utf8_lossy(&bytes).into_owned(), written: metadata.mtime() })
}

fn state_of(path: &Path, request: &JobQuery) -> OutputState {
    match path.metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => OutputState::Missing,
        Err(_) => OutputState::Unknown,
        Ok(file) if file.is_dir() => match path.read_dir().map(|mut entries| entries.next()) {
            Ok(Some(_)) => OutputState::Good,
            Ok(None) => OutputState::Empty,
            Err(_) => OutputState::Unknown,
        },
        Ok(file) if file.len() == 0 => OutputState::Empty,
        Ok(file) if request.life.as_ref().is_some_and(|life| file.mtime() < life.start - CLOCK_SECONDS) => {
            OutputState::Old
        }
        Ok(_) => OutputState::Good,
    }
}
