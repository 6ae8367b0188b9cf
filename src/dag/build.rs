//! DAG files to a [`Graph`], in DAGMan's two passes: nodes and splices first, and then the rest.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::graph::{Edge, Fault, Graph, Inline, Limit, Node, NodeId, Place, Problem, Role, Script, Work};
use super::lines::{Block, Statement, Statements};
use super::syntax::{self, Command, Keyword, NodeLine, Retry, ScriptKind, Setting, Word};
use crate::os::{self, without_dots};

pub(super) const JOIN_NAME: &str = "_condor_join_node";
const MAX_FAULTS: usize = 20;
const ALL_NODES: &str = "ALL_NODES";

/// What DAGMan was told to read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Sources {
    /// Relative to the folder that the DAG was submitted from.
    pub files: Vec<PathBuf>,
    /// `-usedagdir`: each file's paths start in its own folder.
    pub use_dag_dir: bool,
    /// DAGMan's newer parser numbers its join nodes from 0, and the older one from 1.
    pub has_new_parser: bool,
}

/// Reads a DAG. `read` gives a file's text by its path from the submit folder. What is wrong is in [`Graph::faults`].
pub(crate) fn build(sources: &Sources, read: &mut dyn FnMut(&Path) -> io::Result<String>) -> Graph {
    let mut builder = Builder {
        read,
        graph: Graph::default(),
        edges: Vec::new(),
        ends: Vec::new(),
        splices: FxHashMap::default(),
        descriptions: FxHashMap::default(),
        texts: FxHashMap::default(),
        open: Vec::new(),
        used: Used::default(),
        next_join: usize::from(!sources.has_new_parser),
    };
    let mut scope = Scope::new(String::new(), String::new(), Path::new("").into());
    for (number, file) in sources.files.iter().enumerate() {
        if sources.files.len() > 1 {
            scope.file_prefix = format!("{number}.");
        }
        if sources.use_dag_dir {
            scope.folder = file.parent().unwrap_or(Path::new("")).into();
        }
        let place = Place { file: file.as_path().into(), line: 0 };
        if let Err(problem) = builder.read_file(file, &mut scope) {
            builder.add_fault(&place, problem);
        }
    }
    if let Some(file) =
        sources.files.first().filter(|_| builder.graph.nodes.is_empty() && builder.graph.faults.is_empty())
    {
        builder.add_fault(&Place { file: file.as_path().into(), line: 0 }, Problem::NoNodes);
    }
    builder.finish()
}

/// The top DAG, or one splice.
struct Scope {
    /// Such as `outer+inner+`.
    splice_prefix: String,
    /// Such as `1.`, when DAGMan was given several files.
    file_prefix: String,
    folder: Arc<Path>,
    /// The nodes that `ALL_NODES` stands for.
    nodes: Vec<NodeId>,
    pins_in: Pins,
    pins_out: Pins,
}

type Pins = BTreeMap<u32, Vec<NodeId>>;

impl Scope {
    fn new(splice_prefix: String, file_prefix: String, folder: Arc<Path>) -> Self {
        Self { splice_prefix, file_prefix, folder, nodes: Vec::new(), pins_in: Pins::new(), pins_out: Pins::new() }
    }

    fn full_name<'a>(&self, name: &'a str) -> Word<'a> {
        if self.splice_prefix.is_empty() && self.file_prefix.is_empty() {
            return name.into();
        }
        format!("{}{}{name}", self.splice_prefix, self.file_prefix).into()
    }

    fn folder_with(&self, below: Option<&str>) -> Arc<Path> {
        below.map_or(self.folder.clone(), |below| without_dots(&self.folder.join(below)).into())
    }
}

struct Splice {
    first_nodes: Vec<NodeId>,
    last_nodes: Vec<NodeId>,
    pins_in: Pins,
    pins_out: Pins,
}

#[derive(Clone, Copy, Default)]
struct Ends {
    has_parent: bool,
    has_child: bool,
}

/// How much of each limit is used.
#[derive(Default)]
struct Used {
    edges: usize,
    settings: usize,
    files: usize,
    bytes: usize,
    is_over: bool,
}

struct Builder<'a> {
    read: &'a mut dyn FnMut(&Path) -> io::Result<String>,
    graph: Graph,
    edges: Vec<Edge>,
    ends: Vec<Ends>,
    splices: FxHashMap<String, Rc<Splice>>,
    descriptions: FxHashMap<String, Arc<Inline>>,
    /// A file that is spliced in many times is read once.
    texts: FxHashMap<PathBuf, Rc<String>>,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    used: Used,
    next_join: usize,
}

fn within(limit: Limit, amount: usize) -> Result<(), Problem> {
    if amount > limit.most() { Err(Problem::OverLimit(limit)) } else { Ok(()) }
}

impl Builder<'_> {
    fn finish(mut self) -> Graph {
        if self.used.is_over {
            // Half a graph would give wrong answers.
            self.graph.faults.retain(|fault| matches!(fault.problem, Problem::OverLimit(_) | Problem::Circle(_)));
            let mut graph = Graph::default();
            graph.faults = self.graph.faults;
            return graph;
        }
        for node in &mut self.graph.nodes {
            if let Work::SubmitFile(name) = &node.work
                && let Some(inline) = self.descriptions.get(&**name)
            {
                node.work = Work::Inline(inline.clone());
            }
        }
        self.graph.connect(self.edges);
        self.graph
    }

    fn add_fault(&mut self, place: &Place, problem: Problem) {
        let is_fatal = matches!(problem, Problem::OverLimit(_) | Problem::Circle(_));
        if !self.used.is_over && (is_fatal || self.graph.faults.len() < MAX_FAULTS) {
            self.graph.faults.push(Fault { place: place.clone(), problem });
        }
        self.used.is_over |= is_fatal;
    }

    fn use_bytes(&mut self, bytes: usize) -> Result<(), Problem> {
        self.used.bytes += bytes;
        within(Limit::TextMib, self.used.bytes >> 20)
    }

    fn text_of(&mut self, file: &Path) -> Result<Rc<String>, Problem> {
        if let Some(text) = self.texts.get(file) {
            return Ok(text.clone());
        }
        let unreadable = |error: io::Error| Problem::Unreadable { file: file.into(), error: error.to_string() };
        let text = Rc::new((self.read)(file).map_err(unreadable)?);
        self.texts.insert(file.into(), text.clone());
        Ok(text)
    }

    fn read_file(&mut self, file: &Path, scope: &mut Scope) -> Result<(), Problem> {
        let file = without_dots(file);
        if self.open.contains(&file) {
            return Err(Problem::Circle(file));
        }
        self.used.files += 1;
        within(Limit::Files, self.used.files)?;
        within(Limit::Nesting, self.open.len())?;
        let text = self.text_of(&file)?;
        self.use_bytes(text.len())?;

        let mut place = Place { file: file.as_path().into(), line: 0 };
        if !text.trim().contains('\n') && text.trim().contains('\r') {
            // Read as one line, it would give a wrong graph.
            self.add_fault(&place, Problem::OldLineEnds);
            return Ok(());
        }
        self.open.push(file);
        let mut second_pass = Vec::new();
        for statement in Statements::new(&text) {
            use Keyword::*;
            let word = syntax::split_keyword(&statement.text).0;
            place.line = statement.line;
            match Keyword::of(word) {
                _ if self.used.is_over => break,
                Some(keyword @ (Job | Final | Provisioner | Service | SubDag | Splice | Description)) => {
                    self.apply(keyword, &statement, &place, scope);
                }
                Some(Other) => {}
                Some(keyword) => second_pass.push((keyword, statement)),
                None if self.graph.faults.len() < MAX_FAULTS => self.add_fault(&place, unknown_command(word)),
                None => {}
            }
        }
        for (keyword, statement) in second_pass {
            if self.used.is_over {
                break;
            }
            place.line = statement.line;
            self.apply(keyword, &statement, &place, scope);
        }
        self.open.pop();
        Ok(())
    }

    fn apply(&mut self, keyword: Keyword, statement: &Statement<'_>, place: &Place, scope: &mut Scope) {
        // A very large DAG must not be taken for a mount that hangs.
        os::note_progress();
        if let Err(problem) = self.try_apply(keyword, statement, place, scope) {
            self.add_fault(place, problem);
        }
    }

    fn try_apply(
        &mut self,
        keyword: Keyword,
        statement: &Statement<'_>,
        place: &Place,
        scope: &mut Scope,
    ) -> Result<(), Problem> {
        let bad_form = Problem::BadForm(keyword);
        let block = statement.block.as_deref();
        match syntax::command(keyword, syntax::split_keyword(&statement.text).1).ok_or(bad_form.clone())? {
            Command::Node(line) => self.define_node(keyword, line, block, place, scope)?,
            Command::Splice(line) => self.add_splice(&line, scope)?,
            Command::Description(name) => {
                self.descriptions.insert(name.into_owned(), inline(block.ok_or(bad_form)?, place)?);
            }
            Command::Include(file) => self.read_file(&scope.folder.join(&*file), scope)?,
            Command::Edges { parents, children } => {
                let parents = self.expand(&parents, scope, |splice| &splice.last_nodes)?;
                let children = self.expand(&children, scope, |splice| &splice.first_nodes)?;
                self.add_dependency(&parents, &children, keyword == Keyword::Weak, place, scope)?;
            }
            Command::Set { node, setting } => self.set(&node, setting, place, scope)?,
            Command::StatusFile(file) => {
                self.graph.status_file.get_or_insert_with(|| PathBuf::from(&*file));
            }
            Command::Connect { from, to } => self.connect_pins(&from, &to, scope)?,
            Command::Pin { node, number } => {
                let node = self.find(&node, scope)?;
                let pins = if keyword == Keyword::PinIn { &mut scope.pins_in } else { &mut scope.pins_out };
                pins.entry(number).or_default().push(node);
            }
            Command::Other => {}
        }
        Ok(())
    }

    fn new_name<'a>(&mut self, name: &'a str, scope: &Scope) -> Result<Word<'a>, Problem> {
        if ["PARENT", "CHILD", ALL_NODES].iter().any(|reserved| name.eq_ignore_ascii_case(reserved)) {
            return Err(Problem::IllegalName(name.into()));
        }
        let full = scope.full_name(name);
        if self.graph.find(&full).is_some() || self.splices.contains_key(&*full) {
            return Err(Problem::DuplicateNode(name.into()));
        }
        Ok(full)
    }

    fn define_node<'a>(
        &mut self,
        keyword: Keyword,
        mut line: NodeLine<'a>,
        block: Option<&Block<'a>>,
        place: &Place,
        scope: &mut Scope,
    ) -> Result<(), Problem> {
        let name = self.new_name(&line.name, scope)?;
        let work = if let Some(block) = block {
            let after = block.after.unwrap_or_default();
            line.options = syntax::options_after_block(after).ok_or(Problem::BadForm(keyword))?;
            Work::Inline(inline(block, place)?)
        } else if keyword == Keyword::SubDag {
            Work::SubDag(line.file.as_ref().into())
        } else {
            Work::SubmitFile(line.file.as_ref().into())
        };
        let role = match keyword {
            Keyword::Final => Role::Final,
            Keyword::Provisioner => Role::Provisioner,
            Keyword::Service => Role::Service,
            _ => Role::Ordinary,
        };
        let folder = scope.folder_with(line.options.folder.as_deref());
        let plain = plain_node(&name, work, folder, place);
        let id = self.add_node(Node { role, is_done: line.options.is_done, is_noop: line.options.is_noop, ..plain })?;
        if matches!(role, Role::Ordinary | Role::Provisioner) {
            scope.nodes.push(id);
        }
        Ok(())
    }

    fn add_node(&mut self, node: Node) -> Result<NodeId, Problem> {
        within(Limit::Nodes, self.graph.nodes.len() + 1)?;
        // A splice's name and folder are repeated in each of its nodes.
        self.use_bytes(node.name.len() + node.folder.as_os_str().len())?;
        self.ends.push(Ends::default());
        Ok(self.graph.add(node))
    }

    fn add_splice(&mut self, line: &NodeLine<'_>, outer: &Scope) -> Result<(), Problem> {
        let name = self.new_name(&line.name, outer)?.into_owned();
        let folder = outer.folder_with(line.options.folder.as_deref());
        self.use_bytes(name.len() + folder.as_os_str().len())?;
        let mut scope = Scope::new(format!("{name}+"), outer.file_prefix.clone(), folder);
        let first = self.graph.nodes.len() as NodeId;
        let read = self.read_file(&scope.folder.join(&*line.file), &mut scope);
        let nodes = first..self.graph.nodes.len() as NodeId;
        let splice = Splice {
            first_nodes: nodes.clone().filter(|&id| !self.ends[id as usize].has_parent).collect(),
            last_nodes: nodes.filter(|&id| !self.ends[id as usize].has_child).collect(),
            pins_in: scope.pins_in,
            pins_out: scope.pins_out,
        };
        self.splices.insert(name, Rc::new(splice));
        read
    }

    fn find(&mut self, name: &str, scope: &Scope) -> Result<NodeId, Problem> {
        self.use_bytes(scope.splice_prefix.len())?;
        self.graph.find(&scope.full_name(name)).ok_or_else(|| Problem::UnknownNode(name.into()))
    }

    fn use_edges(&mut self, edges: usize) -> Result<(), Problem> {
        self.used.edges = self.used.edges.saturating_add(edges);
        within(Limit::Edges, self.used.edges)
    }

    /// The nodes that `names` stand for. A splice stands for the nodes at one of its ends.
    fn expand(
        &mut self,
        names: &[Word<'_>],
        scope: &Scope,
        end: fn(&Splice) -> &Vec<NodeId>,
    ) -> Result<Vec<NodeId>, Problem> {
        let mut nodes = Vec::new();
        for name in names {
            if let Some(splice) = self.splices.get(&*scope.full_name(name)).cloned() {
                self.use_bytes(scope.splice_prefix.len() + end(&splice).len() * size_of::<NodeId>())?;
                nodes.extend(end(&splice));
                within(Limit::Edges, nodes.len())?;
            } else {
                nodes.push(self.find(name, scope)?);
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        Ok(nodes)
    }

    fn add_dependency(
        &mut self,
        parents: &[NodeId],
        children: &[NodeId],
        is_weak: bool,
        place: &Place,
        scope: &Scope,
    ) -> Result<(), Problem> {
        if parents.len() == 1 || children.len() == 1 || parents.is_empty() || children.is_empty() {
            return self.add_edges(parents, children, is_weak);
        }
        let name = format!("{}{JOIN_NAME}{}", scope.splice_prefix, self.next_join);
        self.next_join += 1;
        let join = self.add_node(plain_node(&name, Work::Join, scope.folder.clone(), place))?;
        self.add_edges(parents, &[join], is_weak)?;
        self.add_edges(&[join], children, false)
    }

    fn add_edges(&mut self, parents: &[NodeId], children: &[NodeId], is_weak: bool) -> Result<(), Problem> {
        self.use_edges(parents.len().saturating_mul(children.len()))?;
        for &parent in parents {
            for &child in children {
                self.ends[parent as usize].has_child = true;
                self.ends[child as usize].has_parent = true;
                self.edges.push(Edge { parent, child, is_weak });
            }
        }
        Ok(())
    }

    fn connect_pins(&mut self, from: &str, to: &str, scope: &Scope) -> Result<(), Problem> {
        let splice = |name: &str| {
            self.splices.get(&*scope.full_name(name)).cloned().ok_or_else(|| Problem::UnknownNode(name.into()))
        };
        let (from, to) = (splice(from)?, splice(to)?);
        self.use_bytes(scope.splice_prefix.len() + from.pins_out.len() * size_of::<NodeId>())?;
        for (number, parents) in &from.pins_out {
            if let Some(children) = to.pins_in.get(number) {
                self.add_edges(parents, children, false)?;
            }
        }
        Ok(())
    }

    fn set(&mut self, name: &str, setting: Setting<'_>, place: &Place, scope: &Scope) -> Result<(), Problem> {
        let one;
        let ids = if name.eq_ignore_ascii_case(ALL_NODES) {
            &scope.nodes[..]
        } else {
            one = [self.find(name, scope)?];
            &one[..]
        };
        self.used.settings += ids.len();
        within(Limit::Settings, self.used.settings)?;
        let mut change = |change: &dyn Fn(&mut Node)| {
            for &id in ids {
                change(&mut self.graph.nodes[id as usize]);
            }
        };
        match setting {
            Setting::Vars(pairs) => {
                let pairs: Arc<str> = pairs.into();
                change(&|node| node.vars.push(pairs.clone()));
            }
            Setting::Script(line) => {
                let output = line.output.map(|file| file.as_ref().into());
                let script = Some(Arc::new(Script { command: line.command.into(), output, place: place.clone() }));
                change(&|node| match line.kind {
                    ScriptKind::Pre => node.pre.clone_from(&script),
                    ScriptKind::Post => node.post.clone_from(&script),
                    ScriptKind::Hold => node.hold.clone_from(&script),
                });
            }
            Setting::Retry(retry) => change(&|node| node.retry = retry),
            Setting::AbortOn(rule) => change(&|node| node.abort = Some(rule)),
            Setting::Tolerance(tolerance) => change(&|node| node.tolerance = Some(tolerance)),
            Setting::Done => change(&|node| node.is_done = true),
        }
        Ok(())
    }
}

fn plain_node(name: &str, work: Work, folder: Arc<Path>, place: &Place) -> Node {
    Node {
        name: name.into(),
        role: Role::Ordinary,
        work,
        folder,
        place: place.clone(),
        is_done: false,
        is_noop: false,
        retry: Retry::default(),
        pre: None,
        post: None,
        hold: None,
        abort: None,
        tolerance: None,
        vars: Vec::new(),
    }
}

fn inline(block: &Block<'_>, opened_at: &Place) -> Result<Arc<Inline>, Problem> {
    if block.after.is_none() {
        return Err(Problem::UnclosedDescription);
    }
    let place = Place { file: opened_at.file.clone(), line: block.first_line };
    Ok(Arc::new(Inline { place, text: block.text.into() }))
}

fn unknown_command(word: &str) -> Problem {
    const LONGEST: usize = 40;
    let word: String = word.chars().take(LONGEST).collect();
    let upper = word.to_ascii_uppercase();
    let distance = |name: &&str| strsim::damerau_levenshtein(name, &upper);
    let nearest = Keyword::names().min_by_key(distance).filter(|name| distance(name) <= name.len() / 3);
    Problem::UnknownCommand { word, nearest }
}
