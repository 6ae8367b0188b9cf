//! Reads a DAG's files, and reads on when they change. All of this module's I/O is here, with a time limit.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::build::{self, Sources};
use super::files::{DagFiles, ScriptOutput};
use super::graph::{Limit, Node};
use super::launch::Launch;
use super::metrics::Metrics;
use super::names::{self, beside};
use super::rescue::Rescue;
use super::run::Run;
use super::status_file::StatusFile;
use crate::os;
use crate::source::Error;
use crate::stderr::read_stderr;

/// It is also the longest line of a `.dagman.out` that is read whole.
const CHUNK: usize = 256 << 10;
/// This many bytes before the offset tell an append from a rewrite.
const SAMPLE: usize = 256;
const MAX_SCRIPT_OUTPUTS: usize = 50;
const MAX_RESCUE_NUMBER: u32 = 999;
/// The user may have deleted early rescue files.
const RESCUE_GAP: u32 = 3;
const BYTE_ORDER_MARK: [u8; 3] = [0xef, 0xbb, 0xbf];

/// What changes when a file does.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Version {
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

impl Version {
    fn of(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), size: metadata.len(), modified: (metadata.mtime(), metadata.mtime_nsec()) }
    }

    /// Opening the file makes NFS and AFS check their caches.
    fn at(path: &Path) -> Option<Self> {
        match os::open_without_waiting(path) {
            Ok(file) => file.metadata().ok().as_ref().map(Self::of),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(_) => fs::metadata(path).ok().as_ref().map(Self::of),
        }
    }
}

/// Keeps one [`DagFiles`] up to date.
#[derive(Clone, Debug, Default)]
pub(crate) struct DagReader {
    path: PathBuf,
    /// Whether the last refresh met a filesystem that hangs.
    is_unresponsive: bool,
    /// The files whose change calls for a refresh, as they were just before the last one.
    watched: Vec<(PathBuf, Option<Version>)>,
    output: Option<Version>,
    /// The end of the last whole line of `.dagman.out`, and the bytes before it.
    offset: u64,
    sample: Vec<u8>,
    /// What the graph was read from, and during which run.
    graph: Option<(Sources, Vec<Option<Version>>, u64)>,
    submit_file: Option<Version>,
    /// What `.condor.sub` says.
    submitted_launch: Option<Launch>,
    rescue: Option<(u32, Version)>,
    metrics: Option<Version>,
    status_file: Option<Version>,
}

impl DagReader {
    /// Reads the files of the DAG at `path`, which itself may be missing.
    pub fn open(path: &Path) -> (Self, DagFiles) {
        let mut files = DagFiles { path: path.into(), ..DagFiles::default() };
        let mut reader = Self { path: path.into(), ..Self::default() };
        reader.refresh(&mut files);
        (reader, files)
    }

    /// Whether a file has changed, or the filesystem has stopped or started answering.
    pub fn is_outdated(&self, patience: Duration) -> bool {
        let watched = self.watched.clone();
        let has_changed = move |_: &Path| watched.iter().any(|(path, version)| Version::at(path) != *version);
        match os::within(patience, &self.path, has_changed) {
            Some(has_changed) => has_changed || self.is_unresponsive,
            None => !self.is_unresponsive,
        }
    }

    /// Reads what has changed, and says whether anything did. If the filesystem hangs, what was known is kept.
    pub fn refresh(&mut self, files: &mut DagFiles) -> bool {
        // A thread that hangs never gives back what it was lent, so it gets copies.
        let mut reader = self.clone();
        let mut copy = files.clone();
        let read = os::in_time(&files.path, move |_| (reader.read_changes(&mut copy), reader, copy));
        let is_unresponsive = read.is_none();
        let mut has_changed = is_unresponsive != self.is_unresponsive;
        if let Some((has_read, reader, copy)) = read {
            has_changed |= has_read;
            *self = reader;
            *files = copy;
        }
        self.is_unresponsive = is_unresponsive;
        files.is_unresponsive = is_unresponsive;
        has_changed
    }

    fn read_changes(&mut self, files: &mut DagFiles) -> bool {
        // A rescue file comes with a change to one of these.
        let endings = ["", names::METRICS, names::LOCK, names::HALT, names::SUBMIT_FILE];
        self.watched = endings.iter().map(|ending| watched(beside(&files.path, ending))).collect();
        let markers = [names::LOCK, names::HALT].map(|ending| beside(&files.path, ending).exists());
        let mut has_changed = markers != [files.has_lock, files.has_halt_file];
        [files.has_lock, files.has_halt_file] = markers;
        has_changed |= self.refresh_submit_file(files);
        // DAGMan writes its other files before it says that it exits, so this comes first.
        has_changed |= self.refresh_output(files);
        has_changed |= self.refresh_launch(files);
        has_changed |= self.refresh_graph(files);
        has_changed |= self.refresh_metrics(files);
        has_changed |= self.refresh_rescue(files);
        has_changed |= self.refresh_status_file(files);
        if has_changed {
            read_script_outputs(files);
        }
        has_changed
    }

    fn refresh_output(&mut self, files: &mut DagFiles) -> bool {
        let path = files.output();
        self.watched.push(watched(path.clone()));
        let read = open(&path).and_then(|file| self.read_output(file, files.run.get_or_insert_default()));
        let had_run = self.output.is_some();
        let has_changed = keep_error(files, &path, read).unwrap_or_else(|| {
            (self.output, self.offset, files.run) = (None, 0, None);
            had_run
        });
        files.output_written = self.output.map(|version| version.modified.0);
        // An empty file is not a run yet.
        files.run.take_if(|run| run.lines == 0);
        has_changed
    }

    fn read_output(&mut self, mut file: File, run: &mut Run) -> io::Result<bool> {
        let version = Version::of(&file.metadata()?);
        if self.output.replace(version) == Some(version) {
            return Ok(false);
        }
        if sample_before(&file, self.offset).ok().as_ref() != Some(&self.sample) {
            self.offset = 0;
            *run = Run::default();
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let mut buffer = vec![0; CHUNK];
        let mut filled = 0;
        loop {
            let read = file.read(&mut buffer[filled..])?;
            os::note_progress();
            filled += read;
            let whole = match memchr::memrchr(b'\n', &buffer[..filled]) {
                Some(end) => end + 1,
                None if self.offset == 0 && buffer[..filled].trim_ascii().contains(&b'\r') => {
                    return Err(io::Error::other(
                        "its lines end in a carriage return alone; save it with LF line ends",
                    ));
                }
                None if filled == CHUNK => CHUNK,
                None => 0,
            };
            run.read(&encoding_rs::UTF_8.decode_with_bom_removal(&buffer[..whole]).0);
            self.offset += whole as u64;
            buffer.copy_within(whole..filled, 0);
            filled -= whole;
            if read == 0 {
                break;
            }
        }
        // A half-written line waits for its end. An editor may have dropped the very last one.
        let tail = String::from_utf8_lossy(&buffer[..filled]);
        if Run::of_text(&tail).exit_code.is_some() {
            run.read(&tail);
            self.offset += filled as u64;
        }
        self.sample = sample_before(&file, self.offset)?;
        Ok(true)
    }

    /// `.condor.sub` tells where `.dagman.out` is.
    fn refresh_submit_file(&mut self, files: &mut DagFiles) -> bool {
        let path = beside(&files.path, names::SUBMIT_FILE);
        let Some(text) = read_if_changed(files, &path, &mut self.submit_file) else { return false };
        self.submitted_launch = text.as_deref().and_then(Launch::of_submit_file);
        files.output_folder = self.submitted_launch.as_ref().and_then(|launch| {
            let folder = launch.folder(&files.path).or(files.path.parent().map(PathBuf::from))?;
            Some(folder.join(os::without_dots(launch.output_folder.as_ref()?)))
        });
        true
    }

    fn refresh_launch(&mut self, files: &mut DagFiles) -> bool {
        let before = files.launch.take();
        let logged = files.run.as_ref().and_then(|run| Launch::of_arguments(&run.arguments));
        files.launch = logged.or_else(|| self.submitted_launch.clone());
        let folder = files.launch.as_ref().and_then(|launch| launch.folder(&files.path));
        files.is_folder_known = folder.is_some();
        files.folder = folder.unwrap_or_else(|| files.path.parent().unwrap_or(Path::new("")).into());
        files.launch != before
    }

    fn refresh_graph(&mut self, files: &mut DagFiles) -> bool {
        let sources = files.sources();
        let versions: Vec<_> = sources.files.iter().map(|file| Version::at(&files.folder.join(file))).collect();
        // Included files are many, and matter only as DAGMan reads them, so they are read anew at each run.
        let key = (sources, versions, files.run.as_ref().map_or(0, |run| run.first_line));
        if self.graph.as_ref() == Some(&key) {
            return false;
        }
        let (sources, ..) = self.graph.insert(key);
        files.graph = None;
        let path = files.path.clone();
        let file = keep_error(files, &path, open(&path));
        let mut start = [0; BYTE_ORDER_MARK.len()];
        files.has_byte_order_mark =
            file.as_ref().is_some_and(|file| file.read_exact_at(&mut start, 0).is_ok() && start == BYTE_ORDER_MARK);
        if file.is_some() {
            files.graph = Some(build::build(sources, &mut |file| read(&files.folder.join(file))));
        }
        true
    }

    fn refresh_metrics(&mut self, files: &mut DagFiles) -> bool {
        let path = beside(&files.path, names::METRICS);
        let Some(text) = read_if_changed(files, &path, &mut self.metrics) else { return false };
        files.metrics = text.as_deref().and_then(Metrics::parse);
        true
    }

    fn refresh_rescue(&mut self, files: &mut DagFiles) -> bool {
        let latest = latest_rescue(files);
        let key = latest.as_ref().map(|(number, _, version)| (*number, *version));
        if std::mem::replace(&mut self.rescue, key) == key {
            return false;
        }
        files.rescue =
            latest.and_then(|(number, path, _)| Some(Rescue::parse(&keep_error(files, &path, read(&path))?, number)));
        true
    }

    fn refresh_status_file(&mut self, files: &mut DagFiles) -> bool {
        let name = files.graph.as_ref().and_then(|graph| graph.status_file.as_ref()).filter(|_| files.run.is_none());
        let Some(path) = name.map(|name| files.folder.join(name)) else {
            self.status_file = None;
            return files.status_file.take().is_some();
        };
        self.watched.push(watched(path.clone()));
        let Some(text) = read_if_changed(files, &path, &mut self.status_file) else { return false };
        files.status_file = text.as_deref().map(StatusFile::parse);
        true
    }
}

fn watched(path: PathBuf) -> (PathBuf, Option<Version>) {
    let version = Version::at(&path);
    (path, version)
}

fn read_script_outputs(files: &mut DagFiles) {
    let (Some(graph), Some(run)) = (&files.graph, &files.run) else { return files.script_outputs.clear() };
    let has_output = |node: &&Node| [&node.pre, &node.post].into_iter().flatten().any(|it| it.output.is_some());
    let failed = graph.nodes.iter().filter(has_output).filter_map(|node| {
        let script = node.script(run.nodes.get(&node.name)?.failure()?.step)?;
        Some((node.name.clone(), files.reach(&node.folder.join(script.output.as_deref()?))))
    });
    let read = |(name, path): (_, PathBuf)| Some((name, ScriptOutput { stderr: read_stderr(&path).ok()?, path }));
    files.script_outputs = failed.take(MAX_SCRIPT_OUTPUTS).filter_map(read).collect();
}

/// The rescue file with the highest number. A folder may hold a million files, so it is not listed.
fn latest_rescue(files: &DagFiles) -> Option<(u32, PathBuf, Version)> {
    let has_several_files = files.launch.as_ref().is_some_and(|launch| launch.files.len() > 1);
    let logged = files.run.as_ref().and_then(|run| run.rescue_written.or(run.rescue_used));
    let known = logged.or(files.metrics.map(|metrics| metrics.rescue_used)).unwrap_or(0).min(MAX_RESCUE_NUMBER);
    let look = |number: u32| {
        let path = names::rescue_file(&files.path, has_several_files, number);
        Version::at(&path).map(|version| (number, path, version))
    };
    let mut latest = None;
    let mut last_to_try = known + if files.run.is_some() { 1 } else { RESCUE_GAP };
    let mut number = known.max(1);
    while number <= last_to_try.min(MAX_RESCUE_NUMBER) {
        if let Some(found) = look(number) {
            latest = Some(found);
            last_to_try = last_to_try.max(number + 1);
        }
        number += 1;
    }
    latest.or_else(|| (1..known).rev().find_map(look))
}

fn open(path: &Path) -> io::Result<File> {
    let file = os::open_without_waiting(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

pub(crate) fn read(path: &Path) -> io::Result<String> {
    os::read_text(open(path)?, Limit::TextMib.most() as u64)
}

fn sample_before(file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let mut sample = vec![0; offset.min(SAMPLE as u64) as usize];
    let start = offset - sample.len() as u64;
    file.read_exact_at(&mut sample, start)?;
    Ok(sample)
}

/// `None` if the file is as it was. Otherwise its text, if it is there and can be read.
fn read_if_changed(files: &mut DagFiles, path: &Path, version: &mut Option<Version>) -> Option<Option<String>> {
    let now = Version::at(path);
    (std::mem::replace(version, now) != now).then(|| keep_error(files, path, read(path)))
}

/// A missing file is usual. Any other error is kept, to be reported.
fn keep_error<T>(files: &mut DagFiles, path: &Path, result: io::Result<T>) -> Option<T> {
    files.unreadable.retain(|unreadable| unreadable.path != path);
    match result {
        Ok(value) => return Some(value),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => files.unreadable.push(Error::new(path, error)),
    }
    None
}
