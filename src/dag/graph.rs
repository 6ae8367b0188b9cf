//! A DAG as its files define it: nodes, and the edges between them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::message::Step;
use super::syntax::{self, AbortRule, Keyword, Macro, Retry, Tolerance};

/// A node's place in [`Graph::nodes`].
pub(crate) type NodeId = u32;

/// A line of a DAG file, shown as `flow.dag:3`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    /// Relative to the folder that the DAG was submitted from.
    pub file: Arc<Path>,
    /// 0 stands for the whole file.
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file.display()),
            line => write!(f, "{}:{line}", self.file.display()),
        }
    }
}

/// A submit description that is written in the DAG file.
#[derive(Debug, PartialEq)]
pub(crate) struct Inline {
    pub place: Place,
    pub text: Box<str>,
}

/// What a node submits. Files are relative to the node's folder.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Work {
    SubmitFile(Arc<str>),
    Inline(Arc<Inline>),
    SubDag(Arc<str>),
    /// DAGMan puts a node that does nothing between several parents and several children.
    Join,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Ordinary,
    Final,
    Provisioner,
    /// It runs beside the DAG, and is not counted.
    Service,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Script {
    pub command: Box<str>,
    /// The file that `DEBUG` sends its output to.
    pub output: Option<Box<str>>,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub name: Arc<str>,
    pub role: Role,
    pub work: Work,
    /// Where its submit file, scripts and job start, relative to the folder that the DAG was submitted from.
    pub folder: Arc<Path>,
    pub place: Place,
    pub is_done: bool,
    /// It runs its scripts, and submits nothing.
    pub is_noop: bool,
    pub retry: Retry,
    pub pre: Option<Arc<Script>>,
    pub post: Option<Arc<Script>>,
    pub hold: Option<Arc<Script>>,
    pub abort: Option<AbortRule>,
    pub tolerance: Option<Tolerance>,
    /// Each `VARS` line's pairs as written, since few are ever asked for.
    pub(super) vars: Vec<Arc<str>>,
}

impl Node {
    /// Its `VARS`, in order. A later one overrides an earlier one of the same name.
    pub fn macros(&self) -> Vec<Macro> {
        self.vars.iter().flat_map(|pairs| syntax::macros(pairs)).collect()
    }

    pub fn script(&self, step: Step) -> Option<&Script> {
        match step {
            Step::Pre => self.pre.as_deref(),
            Step::Post => self.post.as_deref(),
            Step::Submit | Step::Job => None,
        }
    }

    pub fn is_join(&self) -> bool {
        self.work == Work::Join
    }

    /// Its sub-DAG's file, relative to the folder that the DAG was submitted from.
    pub fn sub_dag(&self) -> Option<PathBuf> {
        match &self.work {
            Work::SubDag(file) => Some(self.folder.join(&**file)),
            _ => None,
        }
    }
}

/// A limit on what is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Limit {
    Nodes,
    /// A `PARENT` line with several parents and several children costs their sum, and not their product.
    Edges,
    /// Each node that an `ALL_NODES` command reaches counts once.
    Settings,
    Nesting,
    Files,
    TextMib,
}

impl Limit {
    pub const fn most(self) -> usize {
        match self {
            Self::Nodes => 2_000_000,
            Self::Edges | Self::Settings => 10_000_000,
            Self::Nesting => 64,
            Self::Files => 200_000,
            Self::TextMib => 512,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self {
            Self::Nodes => "nodes",
            Self::Edges => "edges",
            Self::Settings => "settings of nodes",
            Self::Nesting => "levels of INCLUDE and SPLICE",
            Self::Files => "includes and splices",
            Self::TextMib => "MiB of text",
        };
        write!(f, "htlog's limit of {} {what}", self.most())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Problem {
    UnknownCommand {
        word: String,
        nearest: Option<&'static str>,
    },
    BadForm(Keyword),
    UnclosedDescription,
    /// Lines end in a carriage return alone, so DAGMan sees one line.
    OldLineEnds,
    NoNodes,
    UnknownNode(String),
    DuplicateNode(String),
    IllegalName(String),
    /// The file includes or splices itself, directly or through others.
    Circle(PathBuf),
    Unreadable {
        file: PathBuf,
        error: String,
    },
    OverLimit(Limit),
}

/// Something wrong with a DAG file.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fault {
    pub place: Place,
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge {
    pub parent: NodeId,
    pub child: NodeId,
    pub is_weak: bool,
}

/// The other end of an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Link {
    pub node: NodeId,
    /// The child needs the parent only to end, and not to succeed.
    pub is_weak: bool,
}

/// Each node's links, in one array.
#[derive(Clone, Debug, Default)]
struct Links {
    starts: Vec<u32>,
    links: Vec<Link>,
}

impl Links {
    fn new(nodes: usize, pairs: impl Iterator<Item = (NodeId, Link)> + Clone) -> Self {
        let mut starts = vec![0_u32; nodes + 1];
        for (node, _) in pairs.clone() {
            starts[node as usize + 1] += 1;
        }
        for node in 0..nodes {
            starts[node + 1] += starts[node];
        }
        let mut links = vec![Link::default(); starts[nodes] as usize];
        let mut next = starts.clone();
        for (node, link) in pairs {
            links[next[node as usize] as usize] = link;
            next[node as usize] += 1;
        }
        Self { starts, links }
    }

    fn of(&self, node: NodeId) -> &[Link] {
        &self.links[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    /// The first few, in the order that DAGMan meets them.
    pub faults: Vec<Fault>,
    pub status_file: Option<PathBuf>,
    /// Parents before children. It lacks the nodes in a cycle, and those behind one.
    pub order: Vec<NodeId>,
    ids: FxHashMap<Arc<str>, NodeId>,
    parents: Links,
    children: Links,
}

impl Graph {
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.ids.get(name).copied()
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub fn parents(&self, id: NodeId) -> &[Link] {
        self.parents.of(id)
    }

    pub fn children(&self, id: NodeId) -> &[Link] {
        self.children.of(id)
    }

    /// A node's parents or children as the DAG file has them, with no join node between.
    pub fn relatives(&self, id: NodeId, links: fn(&Self, NodeId) -> &[Link]) -> Vec<NodeId> {
        let mut relatives = Vec::new();
        for link in links(self, id) {
            if self.node(link.node).is_join() {
                relatives.extend(links(self, link.node).iter().map(|beyond| beyond.node));
            } else {
                relatives.push(link.node);
            }
        }
        relatives.sort_unstable();
        relatives.dedup();
        relatives
    }

    /// The nodes of one cycle, each a parent of the next.
    pub fn cycle(&self) -> Option<Vec<NodeId>> {
        let mut is_ordered = vec![false; self.nodes.len()];
        for &id in &self.order {
            is_ordered[id as usize] = true;
        }
        // Each node outside the order has a parent outside it, so a walk upward must come round.
        let mut node = is_ordered.iter().position(|&is_ordered| !is_ordered)? as NodeId;
        let mut walk = Vec::new();
        let mut steps = FxHashMap::default();
        while !steps.contains_key(&node) {
            steps.insert(node, walk.len());
            walk.push(node);
            node = self.parents(node).iter().find(|link| !is_ordered[link.node as usize])?.node;
        }
        let mut cycle = walk.split_off(steps[&node]);
        cycle.reverse();
        cycle.rotate_right(1);
        cycle.retain(|&id| !self.node(id).is_join());
        Some(cycle)
    }

    /// Adds a node, which has no edges until [`Self::connect`].
    pub(super) fn add(&mut self, node: Node) -> NodeId {
        let id = self.nodes.len() as NodeId;
        self.ids.insert(node.name.clone(), id);
        self.nodes.push(node);
        id
    }

    pub(super) fn connect(&mut self, mut edges: Vec<Edge>) {
        edges.sort_unstable();
        // Of a weak and a strong edge between two nodes, the strong one sorts first and stays.
        edges.dedup_by_key(|edge| (edge.parent, edge.child));
        let count = self.nodes.len();
        self.children =
            Links::new(count, edges.iter().map(|edge| (edge.parent, Link { node: edge.child, is_weak: edge.is_weak })));
        self.parents =
            Links::new(count, edges.iter().map(|edge| (edge.child, Link { node: edge.parent, is_weak: edge.is_weak })));

        let mut parents_left: Vec<usize> = (0..count).map(|id| self.parents(id as NodeId).len()).collect();
        let mut order: Vec<NodeId> = (0..count as NodeId).filter(|&id| parents_left[id as usize] == 0).collect();
        let mut next = 0;
        while let Some(&id) = order.get(next) {
            for child in self.children(id) {
                parents_left[child.node as usize] -= 1;
                if parents_left[child.node as usize] == 0 {
                    order.push(child.node);
                }
            }
            next += 1;
        }
        self.order = order;
    }
}
