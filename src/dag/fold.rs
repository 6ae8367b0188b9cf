//! A DAG with like nodes folded into groups, so that 10,000 nodes fit on a page.

use std::collections::BTreeSet;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::graph::{Graph, NodeId, Role, Work};
use super::node_state::NodeCounts;
use super::state::DagState;

const MAX_GROUPS: usize = 40;
/// More groups than this in one row would be too small to read.
const MAX_WIDTH: usize = 6;
const MAX_ROWS: u32 = 12;
/// With more edges than this, those that skip a row are left out.
const MAX_EDGES: usize = 80;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Group {
    /// One node's name, or a pattern such as `sim*`.
    pub label: String,
    pub counts: NodeCounts,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Folded {
    pub groups: Vec<Group>,
    /// Each is a parent's place in `groups`, and a child's.
    pub edges: Vec<(usize, usize)>,
}

/// What makes nodes of one row alike, from the finest to the coarsest.
#[derive(Clone, Copy)]
enum Likeness {
    /// Their names differ only in numbers.
    Name,
    SubmitFile,
    Row,
}

/// Folds nodes that are equally far from the start and alike, as little as fits.
pub(crate) fn fold(graph: &Graph, state: &DagState) -> Folded {
    let rows = rows(graph);
    let is_drawn = |&id: &NodeId| state.nodes[id as usize].is_counted && !graph.node(id).is_join();
    let drawn: Vec<NodeId> = (0..graph.nodes.len() as NodeId).filter(is_drawn).collect();
    let mut members = Vec::new();
    for likeness in [Likeness::Name, Likeness::SubmitFile, Likeness::Row] {
        members = group_by(&drawn, |id| (rows[id as usize], likeness.key(graph, id)));
        let mut widths = [0; MAX_ROWS as usize + 1];
        for group in &members {
            widths[rows[group[0] as usize] as usize] += 1;
        }
        if members.len() <= MAX_GROUPS && widths.iter().all(|&width| width <= MAX_WIDTH) {
            break;
        }
    }
    let groups = members.iter().map(|nodes| {
        let mut counts = NodeCounts::default();
        for &id in nodes {
            counts.add(state.nodes[id as usize].state, 1);
        }
        Group { label: label(graph, nodes), counts }
    });
    let mut edges = edges(graph, &members);
    if edges.len() > MAX_EDGES {
        let row = |group: usize| rows[members[group][0] as usize];
        edges.retain(|&(parent, child)| row(child) == row(parent) + 1);
    }
    Folded { groups: groups.collect(), edges }
}

impl Likeness {
    fn key(self, graph: &Graph, id: NodeId) -> String {
        let node = graph.node(id);
        match (self, &node.work) {
            (Self::Name, _) => pattern(&node.name),
            (Self::SubmitFile, Work::SubmitFile(file) | Work::SubDag(file)) => pattern(file),
            (Self::SubmitFile, Work::Inline(inline)) => inline.place.to_string(),
            _ => String::new(),
        }
    }
}

/// `name` with a `*` for each number.
fn pattern(name: &str) -> String {
    let mut pattern = String::new();
    for c in name.chars() {
        match c {
            '0'..='9' if pattern.ends_with('*') => {}
            '0'..='9' => pattern.push('*'),
            _ => pattern.push(c),
        }
    }
    pattern
}

/// Each node's row: its longest way from the start, scaled to fit. The FINAL node has a last row of its own.
fn rows(graph: &Graph) -> Vec<u32> {
    let mut rows = vec![0_u32; graph.nodes.len()];
    for &id in &graph.order {
        let below = rows[id as usize] + u32::from(!graph.node(id).is_join());
        for child in graph.children(id) {
            rows[child.node as usize] = rows[child.node as usize].max(below);
        }
    }
    let depth = rows.iter().max().map_or(1, |deepest| deepest + 1);
    let rows_in_one = depth.div_ceil(MAX_ROWS);
    for (row, node) in rows.iter_mut().zip(&graph.nodes) {
        *row = if node.role == Role::Final { MAX_ROWS } else { *row / rows_in_one };
    }
    rows
}

fn group_by<K: Hash + Eq>(nodes: &[NodeId], key: impl Fn(NodeId) -> K) -> Vec<Vec<NodeId>> {
    let mut places = FxHashMap::default();
    let mut groups: Vec<Vec<NodeId>> = Vec::new();
    for &id in nodes {
        let place = *places.entry(key(id)).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(id);
    }
    groups
}

fn label(graph: &Graph, nodes: &[NodeId]) -> String {
    let first = &graph.node(nodes[0]).name;
    if graph.node(nodes[0]).role == Role::Final {
        return format!("FINAL {first}");
    } else if nodes.len() == 1 {
        return first.to_string();
    }
    let shared = pattern(first);
    if nodes.iter().all(|&id| pattern(&graph.node(id).name) == shared) { shared } else { format!("{first}, ...") }
}

fn edges(graph: &Graph, members: &[Vec<NodeId>]) -> Vec<(usize, usize)> {
    // There are few groups, so a set of them is one number.
    let mut own = vec![0_u64; graph.nodes.len()];
    for (group, nodes) in members.iter().enumerate() {
        for &id in nodes {
            own[id as usize] = 1 << group;
        }
    }
    let below = |id: NodeId, own: &[u64]| graph.children(id).iter().fold(0, |set, link| set | own[link.node as usize]);
    for id in (0..graph.nodes.len() as NodeId).filter(|&id| graph.node(id).is_join()) {
        own[id as usize] = below(id, &own);
    }
    let mut edges = BTreeSet::new();
    for (parent, nodes) in members.iter().enumerate() {
        let children = nodes.iter().fold(0, |set, &id| set | below(id, &own));
        edges.extend(
            (0..members.len())
                .filter(|&child| child != parent && children >> child & 1 == 1)
                .map(|child| (parent, child)),
        );
    }
    edges.into_iter().collect()
}
