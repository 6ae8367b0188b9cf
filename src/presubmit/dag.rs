//! A DAG's own lines, and the submit description of each of its nodes.

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Origin;
use super::lines;
use super::mistakes::Mistake;
use super::review::Review;
use crate::dag::{self, Graph, Node, Problem, Role, Sources, Work};
use crate::diagnose::RuleId::{DagInvalid, ExecutableMissing, InputMissing};
use crate::diagnose::dags::invalid::{describe, remedy};
use crate::diagnose::wording::{count, list, sentence};
use crate::os::{self, without_dots};
use crate::submit::{Files as _, Folder, Place, SubmitFile, UNKNOWN, text_of};

/// DAGMan defines these when it submits a node.
const LATER_MACROS: [&str; 9] = [
    "RETRY",
    "MAX_RETRIES",
    "NODE_RETRY",
    "DAGManJobId",
    "DAG_STATUS",
    "FAILED_COUNT",
    "DAG_PARENT_NAMES",
    "DAG_NODE_RETRY",
    "MY.DAGManJobId",
];

/// A DAG that is still to be read.
struct Pending {
    /// Where it is submitted.
    folder: PathBuf,
    file: PathBuf,
    may_get_files: bool,
}

struct Walk<'r> {
    review: &'r mut Review,
    pending: Vec<Pending>,
    texts: FxHashMap<PathBuf, Option<Rc<str>>>,
    /// Each description with the names of its `VARS`. Nodes that share both have the same mistakes in its lines.
    seen: FxHashSet<(String, usize, Vec<String>)>,
    nodes: usize,
    /// Depths are not compared between DAGs.
    first_depth: usize,
    unmade: u64,
}

impl Review {
    pub(super) fn add_dag(&mut self, path: &Path) {
        // DAGMan's own log of the nodes is beside the DAG's file.
        self.files.logs.insert(path.parent().unwrap_or(path).into(), Place::of_file(&path.to_string_lossy()));
        let pending = vec![Pending { folder: PathBuf::new(), file: path.into(), may_get_files: false }];
        let (texts, seen) = Default::default();
        let mut walk = Walk { review: self, pending, texts, seen, nodes: 0, first_depth: 0, unmade: 0 };
        let mut read = FxHashSet::default();
        while let Some(dag) = walk.pending.pop() {
            if read.insert(dag.folder.join(&dag.file).canonicalize().ok()) {
                walk.add_dag(&dag);
            } else {
                walk.review.jobs = None;
            }
        }
        if walk.unmade > 0 {
            let nodes = count(walk.unmade, "node");
            walk.review.mistakes.cannot_check(format!("{nodes} whose submit file or DAG an earlier step may make"));
        }
    }
}

impl Walk<'_> {
    fn add_dag(&mut self, dag: &Pending) {
        let sources = Sources { files: vec![dag.file.clone()], ..Sources::default() };
        let graph = dag::build(&sources, &mut |file| {
            let text = dag::read(&dag.folder.join(file))?;
            self.review.mistakes.read_comments(&text);
            Ok(text)
        });
        for fault in &graph.faults {
            let summary = format!("DAGMan will refuse the DAG: {}", describe(&fault.problem));
            if matches!(fault.problem, Problem::OverLimit(_)) {
                self.review.mistakes.cannot_check(format!("{}: {}", fault.place, describe(&fault.problem)));
            } else {
                let place = self.place(dag, &fault.place.file, fault.place.line);
                let mistake = Mistake::new(DagInvalid, &place, summary).at(&place.text);
                self.review.mistakes.add(mistake.fix(sentence(&remedy(&fault.problem))));
            }
            self.review.jobs = None;
        }
        if let Some(cycle) = graph.cycle() {
            let names = list(cycle.iter().map(|&id| &graph.node(id).name), 12);
            let summary = format!("the DAG has a cycle, so these nodes wait for each other: {names}");
            let mistake = Mistake::new(DagInvalid, &self.place(dag, &dag.file, 0), summary);
            self.review.mistakes.add(mistake.fix("Remove one of the PARENT lines that make the cycle."));
            self.review.jobs = None;
        }
        self.add_nodes(dag, &graph);
    }

    fn add_nodes(&mut self, dag: &Pending, graph: &Graph) {
        let mut depths = vec![0; graph.nodes.len()];
        for &id in &graph.order {
            os::note_progress();
            let node = graph.node(id);
            let after_parents = graph.parents(id).iter().map(|link| depths[link.node as usize] + 1).max();
            let depth = if node.role == Role::Final { graph.nodes.len() } else { after_parents.unwrap_or(0) };
            depths[id as usize] = depth;
            if node.is_done || node.is_join() {
                continue;
            }
            let folder = without_dots(&dag.folder.join(&node.folder));
            let has_earlier_nodes = dag.may_get_files || depth > 0;
            if !has_earlier_nodes {
                self.check_scripts(dag, node, &folder);
            }
            self.nodes += 1;
            let may_get_files = has_earlier_nodes || node.pre.is_some();
            let origin = Origin { folder: &folder, depth: self.first_depth + depth, node: self.nodes, may_get_files };
            if !node.is_noop {
                self.add_node(dag, node, origin);
            }
        }
        self.first_depth += graph.nodes.len() + 1;
    }

    fn check_scripts(&mut self, dag: &Pending, node: &Node, folder: &Path) {
        for script in node.pre.iter().chain(node.post.iter().filter(|_| node.pre.is_none())) {
            let program = script.command.split_whitespace().next().unwrap_or_default();
            if !program.contains(['$', '"', '\'']) && self.review.files.disk.is_missing(&folder.join(program)) {
                let place = self.place(dag, &script.place.file, script.place.line);
                let mistake = Mistake::new(ExecutableMissing, &place, format!("the script {program} does not exist"));
                self.review.mistakes.add(mistake.at(program).fix("Correct the path. It starts in the node's folder."));
            }
        }
    }

    fn add_node(&mut self, dag: &Pending, node: &Node, origin: Origin<'_>) {
        let (name, first_line, text) = match &node.work {
            Work::Join => return,
            Work::Inline(inline) => {
                // Blank lines give it the line numbers of the DAG's file.
                let before = (inline.place.line as usize).saturating_sub(1);
                let text = "\n".repeat(before.min(10_000)) + &inline.text + "\n";
                (text_of(&dag.folder.join(&inline.place.file)), before, Rc::from(text))
            }
            Work::SubmitFile(file) | Work::SubDag(file) => {
                let path = without_dots(&origin.folder.join(&**file));
                let Some(text) = self.text(&path) else { return self.add_unread(dag, node, origin, file) };
                if matches!(node.work, Work::SubDag(_)) {
                    let (folder, may_get_files) = (origin.folder.into(), origin.may_get_files);
                    return self.pending.push(Pending { folder, file: PathBuf::from(&**file), may_get_files });
                }
                (text_of(&path), 0, text)
            }
        };
        let own = ["JOB", "DAG_NODE_NAME", "NODE_NAME"].map(|name| (name.to_owned(), node.name.to_string()));
        let later = LATER_MACROS.map(|name| (name.to_owned(), UNKNOWN.to_owned()));
        let vars: Vec<(String, String)> = node.macros().into_iter().map(|it| (it.name, it.value)).collect();
        let given = [&own[..], &later, &vars].concat();
        let here = Path::new(".").join(origin.folder);
        let parse = |text: &str, appended| SubmitFile::parse(&name, text, &Folder::in_place(&here), &given, appended);
        let mut file = parse(&text, &[]);
        // An inline description needs no `queue` statement.
        let text = if file.has_no_queue() && matches!(node.work, Work::Inline(_)) {
            format!("{text}queue").into()
        } else {
            text
        };
        // DAGMan's settings decide whether a node's `VARS` win over the file's own lines.
        let in_doubt = vars.iter().filter(|(name, _)| file.sets_twice(name));
        let in_doubt: Vec<_> = in_doubt.map(|(name, _)| (name.clone(), UNKNOWN.to_owned())).collect();
        if !in_doubt.is_empty() || file.has_no_queue() {
            file = parse(&text, &in_doubt);
        }
        if self.seen.insert((name.clone(), first_line, vars.iter().map(|it| it.0.clone()).collect())) {
            self.review.mistakes.read_comments(&text);
            lines::check(&file, Some(&node.name), &mut self.review.mistakes);
        }
        self.review.add_jobs(&file, origin);
    }

    fn add_unread(&mut self, dag: &Pending, node: &Node, origin: Origin<'_>, file: &str) {
        self.review.jobs = None;
        if origin.may_get_files {
            self.unmade += 1;
            return;
        }
        let place = self.place(dag, &node.place.file, node.place.line);
        let mistake =
            Mistake::new(InputMissing, &place, format!("{file}, the file of node \"{}\", can't be read", node.name));
        let text = "Correct the path. It starts in the folder where you submit the DAG, or in the node's DIR.";
        self.review.mistakes.add(mistake.at(file).fix(text));
    }

    fn text(&mut self, path: &Path) -> Option<Rc<str>> {
        if !self.texts.contains_key(path) {
            let text: io::Result<String> = Folder::in_place(Path::new("")).read(&text_of(path));
            let text = text.ok().filter(|text| self.review.has_readable_bytes(path, text));
            self.texts.insert(path.into(), text.map(Rc::from));
        }
        self.texts[path].clone()
    }

    fn place(&mut self, dag: &Pending, file: &Path, line: u32) -> Place {
        let (path, line) = (without_dots(&dag.folder.join(file)), line as usize);
        let mut place = Place { line, ..Place::of_file(&path.to_string_lossy()) };
        if line > 0 && !self.review.mistakes.is_full() {
            let text = self.text(&path).unwrap_or_default();
            place.text = text.lines().nth(line - 1).unwrap_or_default().trim().into();
        }
        place
    }
}
