//! Tries, in a temporary folder, what jobs and logs need of a filesystem.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::thread;

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Probe {
    Create,
    Write,
    Lock,
    HardLink,
    /// AFS has hard links only within one folder.
    HardLinkAcross,
    Rename,
    Append,
}

impl Probe {
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Write => "write and fsync",
            Self::Lock => "fcntl lock",
            Self::HardLink => "hard link",
            Self::HardLinkAcross => "hard link between folders",
            Self::Rename => "rename",
            Self::Append => "concurrent appends",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outcome {
    pub probe: Probe,
    /// What went wrong, if anything did.
    pub failure: Option<String>,
    pub errno: Option<Errno>,
}

impl Outcome {
    fn of<T>(probe: Probe, result: &io::Result<T>) -> Self {
        let error = result.as_ref().err();
        // tempfile adds the path to an error, and keeps only the kind of its errno.
        let errno = error.and_then(|error| match error.kind() {
            io::ErrorKind::StorageFull => Some(Errno::NOSPC),
            io::ErrorKind::QuotaExceeded => Some(Errno::DQUOT),
            io::ErrorKind::ReadOnlyFilesystem => Some(Errno::ROFS),
            io::ErrorKind::FileTooLarge => Some(Errno::FBIG),
            io::ErrorKind::PermissionDenied => Some(Errno::from_io_error(error).unwrap_or(Errno::ACCESS)),
            _ => Errno::from_io_error(error),
        });
        let failure = error.map(|error| errno.map_or_else(|| error.to_string(), |errno| errno.to_string()));
        Self { probe, failure, errno }
    }
}

/// Runs the probes in order, and calls `on_step` after each. If nothing can be written, the later ones are not tried.
pub(super) fn run(folder: &Path, on_step: &dyn Fn()) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    let mut record = |outcome: Outcome| {
        on_step();
        outcomes.push(outcome);
    };
    let created = tempfile::Builder::new().prefix(".htlog-probe-").tempdir_in(folder).and_then(|scratch| {
        let file = File::create(scratch.path().join("first"))?;
        // The file is dropped first. NFS would keep a deleted file that is open, and so its folder.
        Ok((file, scratch))
    });
    record(Outcome::of(Probe::Create, &created));
    let Ok((file, scratch)) = &created else { return outcomes };
    let written = (&*file).write_all(&[b'x'; 8192]).and_then(|()| file.sync_all());
    record(Outcome::of(Probe::Write, &written));
    if written.is_err() {
        return outcomes;
    }
    let at = |name: &str| scratch.path().join(name);
    let locked = fcntl_lock(file, FlockOperation::NonBlockingLockExclusive).map_err(io::Error::from);
    record(Outcome::of(Probe::Lock, &locked));
    let linked = fs::hard_link(at("first"), at("link"));
    record(Outcome::of(Probe::HardLink, &linked));
    if linked.is_ok() {
        let linked = fs::create_dir(at("other")).and_then(|()| fs::hard_link(at("first"), at("other/link")));
        record(Outcome::of(Probe::HardLinkAcross, &linked));
    }
    record(Outcome::of(Probe::Rename, &rename_over(&at("new"), &at("old"))));
    record(Outcome::of(Probe::Append, &append_at_once(&at("log"), on_step)));
    outcomes
}

fn rename_over(new: &Path, old: &Path) -> io::Result<()> {
    fs::write(old, "old")?;
    fs::write(new, "new")?;
    fs::rename(new, old)?;
    match fs::read(old)? == b"new" {
        true => Ok(()),
        false => Err(io::Error::other("the old file's bytes were still there")),
    }
}

/// Several writers append records as shadows do: each with its own open file, one write a record.
fn append_at_once(path: &Path, on_step: &dyn Fn()) -> io::Result<()> {
    const WRITERS: u8 = 4;
    const RECORDS: usize = 16;
    const RECORD_BYTES: usize = 300;
    let mut files = Vec::new();
    for _ in 0..WRITERS {
        files.push(OpenOptions::new().append(true).create(true).open(path)?);
        on_step();
    }
    thread::scope(|scope| {
        let mut writers = Vec::new();
        for (mut file, letter) in files.into_iter().zip(b'a'..) {
            let append = move || (0..RECORDS).try_for_each(|_| file.write_all(&[letter; RECORD_BYTES]));
            writers.push(thread::Builder::new().spawn_scoped(scope, append)?);
        }
        for writer in writers {
            writer.join().map_err(|_| io::Error::other("a writer died"))??;
            on_step();
        }
        io::Result::Ok(())
    })?;
    let is_whole = |record: &&[u8]| record[0] != 0 && record.iter().all(|&byte| byte == record[0]);
    let whole = fs::read(path)?.chunks_exact(RECORD_BYTES).filter(is_whole).count();
    let written = usize::from(WRITERS) * RECORDS;
    if whole != written {
        return Err(io::Error::other(format!("only {whole} of {written} records came back whole")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_probe_runs_and_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let outcomes = run(folder.path(), &|| {});
        assert_eq!(outcomes.iter().filter(|outcome| outcome.failure.is_none()).count(), 7, "{outcomes:?}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_folder_that_takes_no_file_stops_the_probes() {
        let outcomes = run(Path::new("/dev/null"), &|| {});
        assert!(matches!(&outcomes[..], [Outcome { probe: Probe::Create, failure: Some(_), .. }]));
    }
}
