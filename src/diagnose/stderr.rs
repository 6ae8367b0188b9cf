//! What a program's own last words mean: a job's stderr, a map's exception, or a pasted traceback.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use super::causes::{DIRECTORY_FULL, IO_ERROR, MEMORY_EXCEEDED, NO_SPACE, PERMISSION_DENIED, QUOTA_EXCEEDED};
use super::diagnosis::Diagnosis;
use super::doctor::{NO_HARD_LINKS, NO_LOCKS, READ_ONLY};
use super::finding::Severity;
use super::managed;
use super::registry::RuleId;
use super::rule::Rule;
use super::shell::Command;
use super::step::Step;
use super::target::Target;
use super::wording::count;
use crate::diagnose::context::show_command;
use crate::job::Job;
use crate::model::Model;
use crate::snapshot::{JobFacts, StderrFacts, StderrFile, StderrSource};
use crate::stderr::{ErrorKind, ErrorLine, MissingSoftware, Software, StorageError, StorageFault};

/// How many of a hold's jobs have their stderr read.
const MAX_READ: usize = 10;
/// How many wordings of one error are quoted.
const MAX_WORDINGS: usize = 3;
/// How much of a stderr is quoted when no line of it looks like an error.
const LAST_LINES: usize = 5;
/// A longer stderr may be cut where it is quoted.
const LONGEST_WHOLE: usize = 200;

pub(crate) const MISSING_SOFTWARE: Rule = Rule {
    id: RuleId::MissingSoftware,
    severity: Severity::Error,
    title: "a module, command or shared library is absent where the job ran",
    about: "By default a job does not get your login environment, and the execute host may have other software \
            than the login node. `htlog status` reports such jobs as `job-failed`, with this advice.",
    advice: "Load the module or activate the environment in the job's script, or run the job in a container.",
    // Only pasted text gives it.
    checks: &[],
};

pub(super) fn first_few<'s, 'j>(jobs: &'s [&'j Job]) -> &'s [&'j Job] {
    &jobs[..jobs.len().min(MAX_READ)]
}

/// The fault of the disk behind an error.
fn storage_fault(error: &StorageError, jobs: &[&Job]) -> Diagnosis {
    let rule = match error.fault {
        StorageFault::NoSpace => &NO_SPACE,
        StorageFault::Quota => &QUOTA_EXCEEDED,
        StorageFault::DirectoryFull => &DIRECTORY_FULL,
        StorageFault::Io => &IO_ERROR,
        StorageFault::ReadOnly => &READ_ONLY,
        StorageFault::NoHardLinks => &NO_HARD_LINKS,
        StorageFault::NoLocks => &NO_LOCKS,
        StorageFault::PermissionDenied => &PERMISSION_DENIED,
    };
    let summary =
        if jobs.is_empty() { rule.title.into() } else { format!("{} ({})", rule.title, count(jobs.len(), "job")) };
    let diagnosis =
        rule.advised(summary).about(jobs).fact("errno", error.errno.raw_os_error()).about_path(error.path.as_ref());
    let folder = error.path.as_deref().and_then(|path| Path::new(path).parent()?.to_str());
    // A job's scratch folder is on the execute host, and is gone.
    let folder = folder.filter(|folder| folder.starts_with('/') && !folder.contains("/execute/dir_"));
    match folder {
        Some(folder) => diagnosis.look(
            "This tests that folder, and names a better one if it fails.",
            Command::new(["htlog", "doctor", folder]),
        ),
        None if error.fault == StorageFault::NoSpace => {
            diagnosis.manual("If the job was writing in its own scratch folder, raise `request_disk`.")
        }
        None => diagnosis,
    }
}

/// `environment` is the workflow's own way to give a job software.
fn software_advice(MissingSoftware { software, name }: &MissingSoftware, environment: Option<&str>) -> String {
    let noun = software.noun();
    if let Some(how) = environment {
        return format!("The {noun} `{name}` is missing where the job ran. {how}");
    }
    let how = match software {
        Software::Command => "Load its module in the job's script, give its full path, or transfer it with the job.",
        Software::SharedLibrary => "Load its module or set LD_LIBRARY_PATH in the job's script, or use a container.",
        Software::PythonModule => "In the job's script, activate an environment that has it, or use a container.",
        Software::RPackage => "Install it where the job can read it and set R_LIBS, or use a container.",
        Software::JuliaPackage => "Set JULIA_DEPOT_PATH and JULIA_PROJECT in the job's script, or use a container.",
        Software::JavaClass => "Transfer its jar file with the job, and put it on the class path.",
        Software::PerlModule => "Install it where the job can read it and set PERL5LIB, or use a container.",
    };
    format!(
        "The {noun} `{name}` is missing where the job ran. By default a job does not get your login environment. {how}"
    )
}

/// What to do about an error that is not a disk's.
pub(super) fn advice(error: &ErrorLine, target: Option<Target<'_>>) -> Option<String> {
    let terms = target.map(|target| target.terms());
    let place = terms.filter(|terms| !terms.takes_submit_commands).map(|terms| terms.submit_file);
    advice_in(error, terms.and_then(|terms| terms.environment), place)
}

/// The same in a workflow's own terms: how a job gets software, and where its requests are set.
pub(super) fn advice_in(error: &ErrorLine, environment: Option<&str>, place: Option<&str>) -> Option<String> {
    match &error.kind {
        ErrorKind::MissingSoftware(missing) => Some(software_advice(missing, environment)),
        ErrorKind::OutOfMemory => {
            let request = place.map_or("`request_memory`".into(), |place| format!("the memory in {place}"));
            Some(format!(
                "The program ran out of memory. Raise {request}, and any limit of the program's own, such as Java's -Xmx."
            ))
        }
        ErrorKind::OldLibrary(version) => Some(format!(
            "The program needs {version}, and the execute host has an older library. Run the job in a container, or \
             build the program on a system as old as the execute hosts."
        )),
        ErrorKind::NoHome => {
            Some("A job has no home folder by default. Put `export HOME=$PWD` at the top of the job's script.".into())
        }
        ErrorKind::WindowsLineEnds => Some("The script has Windows line ends. Run `dos2unix` on it.".into()),
        _ => None,
    }
}

/// An error of one job, and where it was seen.
pub(super) struct Seen<'a> {
    pub job: &'a Job,
    pub error: &'a ErrorLine,
    pub place: String,
}

/// Adds a finding for each fault of a disk that the errors show.
pub(super) fn add_storage_faults<'a>(diagnoses: &mut Vec<Diagnosis>, errors: impl Iterator<Item = Seen<'a>>) {
    let mut by_fault = BTreeMap::<StorageFault, (&StorageError, String, Vec<&Job>)>::new();
    for Seen { job, error, place } in errors {
        if let ErrorKind::Storage(storage) = &error.kind {
            let first = || (storage, format!("{place}: {}", error.text), Vec::new());
            by_fault.entry(storage.fault).or_insert_with(first).2.push(job);
        }
    }
    diagnoses.extend(by_fault.into_values().map(|(first, seen, jobs)| storage_fault(first, &jobs).seen([seen])));
}

/// The errors in these jobs' stderr that are a disk's.
pub(super) fn storage_errors<'a>(
    model: &'a Model,
    jobs: impl Iterator<Item = &'a Job>,
) -> impl Iterator<Item = Seen<'a>> {
    jobs.filter_map(|job| {
        let facts = model.snapshot().job_files.of(job)?;
        let error = facts.error().filter(|error| matches!(error.kind, ErrorKind::Storage(_)))?;
        Some(Seen { job, error, place: facts.error_file()?.cite() })
    })
}

/// Quotes the jobs' stderr, and their stdout if that says nothing. Gives the first step, unless no file is known.
pub(super) fn quote(diagnosis: &mut Diagnosis, model: &Model, jobs: &[&Job]) -> Option<Step> {
    if jobs.iter().all(|job| model.snapshot().job_files.of(job).and_then(JobFacts::error).is_none())
        && let Some(step) = managed::where_to_find(model, jobs.first()?)
    {
        return Some(step);
    }
    let step = quote_stderr(diagnosis, model, jobs);
    let known = || jobs.iter().filter_map(|&job| Some((job, model.snapshot().job_files.of(job)?)));
    let error_in_stderr = |facts: &JobFacts| Some(facts.stderr_file()?.read()?.error.as_ref()?.is_recognised);
    if known().any(|(_, facts)| error_in_stderr(facts) == Some(true)) {
        return step;
    }
    let stdouts = known().filter_map(|(job, facts)| Some((job, facts.stdout.as_ref()?, error_in_stderr(facts))));
    for (job, file, in_stderr) in stdouts {
        let Some(stdout) = file.read().filter(|stdout| !stdout.end.is_empty()) else { continue };
        match &stdout.error {
            Some(error) => diagnosis.evidence.push(format!("{}, its stdout: {}", file.cite(), error.text)),
            None if in_stderr.is_none() => quote_end(diagnosis, "stdout", job, file),
            None => continue,
        }
        let tail = Command::new(["tail", "-n", "50", "--", &file.path.to_string_lossy()]);
        let is_not_kept = known().all(|(_, facts)| matches!(facts.stderr, StderrFacts::NotKept));
        return if is_not_kept { step } else { Some(Step::look("See more of its stdout:", tail)) };
    }
    step
}

fn quote_end(diagnosis: &mut Diagnosis, stream: &str, job: &Job, file: &StderrFile) {
    let end = file.read().map_or("", |read| &read.end);
    diagnosis.evidence.push(format!("the end of the {stream} of {}: {}", job.id, file.path.display()));
    let skipped = end.lines().count().saturating_sub(LAST_LINES);
    diagnosis.evidence.extend(end.lines().skip(skipped).map(|line| format!("> {line}")));
}

/// Quotes the jobs' stderr, or says why not.
fn quote_stderr(diagnosis: &mut Diagnosis, model: &Model, jobs: &[&Job]) -> Option<Step> {
    let known = || jobs.iter().filter_map(|&job| Some((job, model.snapshot().job_files.of(job)?)));
    let files = || known().filter_map(|(job, facts)| Some((job, facts.stderr_file()?)));
    let has_error = |(_, file): &(&Job, &StderrFile)| file.read().is_some_and(|stderr| stderr.error.is_some());
    let has_text = |(_, file): &(&Job, &StderrFile)| file.read().is_some_and(|stderr| !stderr.end.is_empty());
    let Some((job, file)) = files().find(has_error).or_else(|| files().find(has_text)).or_else(|| files().next())
    else {
        let (job, facts) = known().find(|(_, facts)| !matches!(facts.stderr, StderrFacts::Unknown))?;
        let StderrFacts::Overwritten { path, by } = &facts.stderr else {
            diagnosis.evidence.push(format!("{} has no `error` command, so its stderr was not kept", job.id));
            return Some(Step::manual(
                "Add `error = $(Cluster).$(Process).err` to the submit file, so that it is kept next time.",
            ));
        };
        diagnosis.evidence.push(format!("{} was the stderr of {}, but {by} wrote to it later", path.display(), job.id));
        return Some(Step::manual("Give each job a stderr of its own, as in `error = $(Cluster).$(Process).err`."));
    };
    let path = file.path.to_string_lossy();
    diagnosis.facts.insert("stderr".into(), path.as_ref().into());
    let doubt = match file.source {
        StderrSource::Named => None,
        StderrSource::ChangedFile => Some("but its submit file may have changed since"),
        StderrSource::LogName => Some("since it has the name of its log"),
    };
    diagnosis.evidence.extend(doubt.map(|doubt| format!("{path} is likely the stderr of {}, {doubt}", job.id)));
    let tail = Command::new(["tail", "-n", "50", "--", &path]);
    let stderr = match file.content.as_deref()? {
        Ok(stderr) if !stderr.end.is_empty() => stderr,
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            diagnosis.evidence.push(format!("the stderr of {} is not readable for you: {path}", job.id));
            return Some(Step::look("Ask the job's owner for the end of its stderr.", tail));
        }
        other => {
            let state = match other {
                Ok(_) => "is empty".into(),
                Err(error) if error.kind() == io::ErrorKind::NotFound => "is not there".into(),
                Err(error) => format!("can't be read ({error})"),
            };
            diagnosis.evidence.push(format!("the stderr of {} {state}: {path}", job.id));
            let command = show_command(model, job);
            let why = match (Target { model, jobs }).terms().takes_submit_commands {
                true => "Run the job by hand to see what it does. This shows its command.",
                false => "Run this part of the work by hand to see what it does. This shows more of the job.",
            };
            return Some(Step::look(why, command));
        }
    };
    let quoted_lines = if stderr.error.as_ref().is_some_and(|error| error.is_recognised) {
        diagnosis.evidence.extend(wordings(files().map(|(_, file)| file)));
        1
    } else {
        quote_end(diagnosis, "stderr", job, file);
        LAST_LINES
    };
    if stderr.is_whole && stderr.end.lines().count() <= quoted_lines && stderr.end.len() <= LONGEST_WHOLE {
        return Some(Step::manual("That is the whole stderr. Fix the error that it shows."));
    }
    Some(Step::look("See the full error:", tail))
}

/// The first few different errors, each with its file and line.
fn wordings<'a>(files: impl Iterator<Item = &'a StderrFile>) -> Vec<String> {
    let (mut texts, mut lines) = (Vec::new(), Vec::new());
    for file in files {
        let Some(error) = file.read().and_then(|stderr| stderr.error.as_ref()) else { continue };
        if !texts.contains(&&error.text) {
            texts.push(&error.text);
            lines.push(format!("{}: {}", file.cite(), error.text));
        }
        if lines.len() == MAX_WORDINGS {
            break;
        }
    }
    lines
}

/// For a job whose stderr could not be found.
pub(super) fn where_to_find(model: &Model, job: &Job) -> Step {
    let target = Target { model, jobs: &[job] };
    let command = match job.has_ended() {
        true => target.on_one("condor_history", &["-limit", "1", "-af", "Iwd", "Err"]),
        false => target.on_one("condor_q", &["-af", "Iwd", "Err"]),
    };
    Step::look("Read the job's stderr. This command prints its path.", command)
}

/// Adds what the jobs' stderr says, and the step that it calls for.
pub(super) fn with_stderr(mut diagnosis: Diagnosis, model: &Model, jobs: &[&Job]) -> Diagnosis {
    // A job that never ran has no stderr.
    if jobs.iter().all(|job| job.attempts == 0) {
        return diagnosis;
    }
    let reading = quote(&mut diagnosis, model, jobs).unwrap_or_else(|| where_to_find(model, jobs[0]));
    let advice = jobs
        .iter()
        .find_map(|job| model.snapshot().job_files.of(job)?.error())
        .and_then(|error| advice(error, Some(Target { model, jobs })));
    diagnosis.step(advice.map_or(reading, Step::manual))
}

/// The finding for a pasted error, if it is of a kind that has one.
pub(super) fn of_pasted_error(error: &ErrorLine) -> Option<Diagnosis> {
    let diagnosis = match &error.kind {
        ErrorKind::Storage(storage) => storage_fault(storage, &[]),
        ErrorKind::MissingSoftware(missing) => {
            let summary = format!("the {} `{}` is absent where the job ran", missing.software.noun(), missing.name);
            MISSING_SOFTWARE.diagnosis(summary).fact("name", &missing.name).manual(software_advice(missing, None))
        }
        ErrorKind::OutOfMemory => MEMORY_EXCEEDED
            .diagnosis("the program asked for more memory than it could get")
            .manual(advice(error, None)?),
        ErrorKind::OldLibrary(version) => MISSING_SOFTWARE
            .diagnosis("the program was built for a newer system than the host where the job ran")
            .fact("name", version)
            .manual(advice(error, None)?),
        ErrorKind::NoHome => MISSING_SOFTWARE
            .diagnosis("the program needs a home folder, and HOME is not set")
            .manual(advice(error, None)?),
        ErrorKind::WindowsLineEnds => {
            RuleId::ExecutableFormat.rule().diagnosis("the script has Windows line ends").manual(advice(error, None)?)
        }
        ErrorKind::Killed | ErrorKind::Other => return None,
    };
    Some(diagnosis.seen([error.text.clone()]))
}
