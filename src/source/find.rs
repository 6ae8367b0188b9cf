//! From the paths that a user gives to the files that may be logs.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::control::Control;
use super::error::{Error, Problem};
use super::file::{Identity, Stamp, freshly};
use super::input::{Input, decoded_head, head, may_be_a_log};
use super::names::{is_data, is_named_like_a_log};
use super::rotation::{earlier_parts, in_order, is_global_log};
use super::series::{PassedOver, Series};
use super::walk::{Listings, Tree, Walk};
use crate::os::PATIENCE;

/// Lets the caller say which logs a folder has, where it knows better than a search.
pub(crate) type Layout = fn(&Path) -> Option<Vec<PathBuf>>;

#[derive(Debug, Default)]
pub(crate) struct Found {
    pub inputs: Vec<Input>,
    /// The folders that were asked for.
    pub folders: Vec<PathBuf>,
    /// Those of them that were searched, having no known layout.
    searched: Vec<PathBuf>,
    /// Every file that the search saw, logs included, in no order.
    pub files: Vec<PathBuf>,
    pub passed_over: Vec<PassedOver>,
    pub errors: Vec<Error>,
    pub stopped_early: bool,
}

impl Found {
    /// The errors of the search, and one for each folder that has none of these `logs`.
    pub fn errors_given_logs<'l>(&self, logs: impl Iterator<Item = &'l Path>) -> Vec<Error> {
        let mut with_logs = FxHashSet::default();
        for log in logs {
            for folder in log.ancestors().skip(1) {
                if !with_logs.insert(if folder == Path::new("") { Path::new(".") } else { folder }) {
                    break;
                }
            }
        }
        let mut errors = self.errors.clone();
        for folder in &self.searched {
            if !with_logs.contains(folder.as_path()) && errors.iter().all(|error| error.path != *folder) {
                errors.push(Error::new(folder, Problem::NoLogs));
            }
        }
        errors
    }
}

/// Lists the files under `paths`, or under `.` if there are none, that may be logs.
pub(crate) fn find(paths: &[PathBuf], layout: Layout) -> Found {
    find_with(paths, layout, &Control::default())
}

pub(crate) fn find_with(paths: &[PathBuf], layout: Layout, control: &Control) -> Found {
    Finder::new(paths, layout, control).find(PATIENCE)
}

/// Whether the file at `path` is a log.
pub(crate) fn is_log(path: &Path) -> bool {
    head(path).is_ok_and(|head| may_be_a_log(&head))
}

/// What a path that the user gave turned out to be.
#[derive(Clone)]
enum Target {
    File {
        earlier_parts: Vec<PathBuf>,
        real: PathBuf,
        identity: Identity,
    },
    /// A stream, or a file whose reading will say what is wrong with it.
    Other,
    Folder {
        real: PathBuf,
    },
    LaidOut {
        real: PathBuf,
        logs: Vec<PathBuf>,
    },
}

impl Target {
    fn of(path: &Path, layout: Layout) -> Result<Self, Problem> {
        if path == Path::new("-") {
            return Ok(Self::Other);
        }
        let metadata = freshly(path, |path| fs::metadata(path))?;
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        if metadata.is_dir() {
            return Ok(match layout(path) {
                Some(logs) => Self::LaidOut { real, logs },
                None => Self::Folder { real },
            });
        }
        if !metadata.is_file() {
            return Ok(Self::Other);
        }
        let is_global = decoded_head(&head(path)?).is_some_and(|head| is_global_log(&head));
        let earlier_parts = if is_global { earlier_parts(path) } else { Vec::new() };
        Ok(Self::File { earlier_parts, real, identity: Stamp::of(&metadata).identity })
    }
}

/// Searches, and remembers enough to make the next search cheap.
pub(super) struct Finder {
    paths: Vec<PathBuf>,
    is_default: bool,
    layout: Layout,
    control: Control,
    named_files: FxHashMap<PathBuf, Target>,
    listings: Arc<Listings>,
    laid_out_logs: usize,
    /// Where each link leads, if that is a file.
    links: FxHashMap<PathBuf, Option<PathBuf>>,
    series: Series,
}

impl Finder {
    pub fn new(paths: &[PathBuf], layout: Layout, control: &Control) -> Self {
        Self {
            paths: if paths.is_empty() { vec![".".into()] } else { paths.to_vec() },
            is_default: paths.is_empty(),
            layout,
            control: control.clone(),
            named_files: FxHashMap::default(),
            listings: Arc::default(),
            laid_out_logs: 0,
            links: FxHashMap::default(),
            series: Series::default(),
        }
    }

    /// About how many filesystem calls a search takes when nothing has changed.
    pub fn calls_per_search(&self) -> usize {
        self.listings.len() + self.paths.len().saturating_sub(self.named_files.len()) + self.laid_out_logs
    }

    pub fn find(&mut self, patience: Duration) -> Found {
        let (paths, targets) = (self.paths.clone(), self.targets(patience));
        let is_folder = |target: &Target| matches!(target, Target::Folder { .. });
        let roots: Vec<&Path> = paths.iter().zip(&targets).filter(|it| is_folder(it.1)).map(|it| &**it.0).collect();
        let earlier = std::mem::take(&mut self.listings);
        let walked = Walk { control: &self.control, patience, is_default: self.is_default, earlier }.run(&roots);
        self.listings = Arc::new(walked.listings);
        let mut found = Found { stopped_early: walked.stopped_early, ..Found::default() };
        let mut trees = walked.trees.into_iter();
        let mut seen = Seen::default();
        self.laid_out_logs = 0;
        for (path, target) in paths.iter().zip(targets) {
            match target {
                Target::Other => found.inputs.extend(seen.is_new(path).then(|| Input::new(path, true))),
                Target::File { earlier_parts, real, identity } => {
                    let mut parts = earlier_parts;
                    parts.retain(|part| seen.is_new(&real.with_file_name(part.file_name().unwrap_or_default())));
                    if seen.is_new(&real) && seen.identities.insert(identity) {
                        parts.push(path.clone());
                    }
                    for (index, path) in parts.into_iter().enumerate() {
                        found.inputs.push(Input { path, named: true, continues: index > 0 });
                    }
                }
                Target::LaidOut { real, mut logs } => {
                    found.folders.push(path.clone());
                    self.laid_out_logs += logs.len();
                    logs.retain(|log| seen.is_new(&rebased(log, path, &real)));
                    found.inputs.extend(logs.into_iter().map(|log| Input::new(log, true)));
                }
                Target::Folder { real } => {
                    found.folders.push(path.clone());
                    if seen.is_new(&real) {
                        found.searched.push(path.clone());
                    }
                    self.add_tree(trees.next().unwrap_or_default(), (path, &real), patience, &mut seen, &mut found);
                }
            }
        }
        found.passed_over = self.series.pass_over(&mut found.inputs, &self.control, patience);
        found
    }

    fn targets(&mut self, patience: Duration) -> Vec<Target> {
        let unknown: Vec<&PathBuf> = self.paths.iter().filter(|path| !self.named_files.contains_key(*path)).collect();
        let layout = self.layout;
        let mut learned = self.control.on_each(patience, &unknown, move |path| Target::of(path, layout)).into_iter();
        let mut targets = Vec::new();
        for path in &self.paths {
            let target = self.named_files.get(path).cloned().or_else(|| learned.next()?.ok());
            targets.push(target.unwrap_or(Target::Other));
        }
        for (path, target) in self.paths.iter().zip(&targets) {
            if matches!(target, Target::File { .. }) {
                self.named_files.entry(path.clone()).or_insert_with(|| target.clone());
            }
        }
        targets
    }

    fn add_tree(&mut self, tree: Tree, root: (&Path, &Path), patience: Duration, seen: &mut Seen, found: &mut Found) {
        let (root, real_root) = root;
        let Tree { files, links, errors } = tree;
        let mut candidates: Vec<PathBuf> = files.iter().filter(|file| !is_data(file)).cloned().collect();
        if self.paths.len() > 1 || !links.is_empty() {
            let before = candidates.len();
            candidates.retain(|file| seen.is_new(&rebased(file, root, real_root)));
            if candidates.len() < before {
                // Its logs are read under another name, so it is not without logs.
                found.searched.retain(|folder| folder != root);
            }
        }
        // A link to a file counts. One to a folder could loop, or lead all over the site.
        let unknown: Vec<&PathBuf> = links.iter().filter(|it| !is_data(it) && !self.links.contains_key(*it)).collect();
        let targets = self.control.on_each(patience, &unknown, |link| {
            Ok(if fs::metadata(link)?.is_file() { Some(link.canonicalize()?) } else { None })
        });
        let mut broken = Vec::new();
        for (link, target) in unknown.into_iter().zip(targets) {
            match target {
                Ok(target) => drop(self.links.insert(link.clone(), target)),
                Err(_) if is_named_like_a_log(link) => broken.push(Input::new(link, true)),
                Err(_) => {}
            }
        }
        for link in &links {
            if let Some(Some(target)) = self.links.get(link)
                && seen.is_new(target)
            {
                candidates.push(link.clone());
            }
        }
        found.inputs.extend(in_order(&candidates).into_iter().chain(broken));
        found.files.extend(files.into_iter().chain(links));
        found.errors.extend(errors);
    }
}

/// The files that are inputs already, since two paths can lead to one.
#[derive(Default)]
struct Seen {
    real_paths: FxHashSet<PathBuf>,
    identities: FxHashSet<Identity>,
}

impl Seen {
    fn is_new(&mut self, real_path: &Path) -> bool {
        self.real_paths.insert(real_path.into())
    }
}

fn rebased(path: &Path, root: &Path, real_root: &Path) -> PathBuf {
    real_root.join(path.strip_prefix(root).unwrap_or(path))
}
