//! Jobs by the kind of work that they do, since jobs of one kind need about the same.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnose::wording::shape;
use crate::job::{Job, JobRef};
use crate::model::{ClusterKey, Kind, Model};
use crate::results::groups::{Grouping, groups};
use crate::results::rows::rows;
use crate::submit::Launch;

/// Where the first argument ends in one of these, it is the program, and the executable only runs it.
const SCRIPT_ENDINGS: [&str; 8] = ["py", "sh", "R", "r", "jl", "m", "pl", "C"];

/// Each kind's name and jobs, in the order first seen. A kind is a map, a type of node, or an executable.
pub(super) fn kinds(model: &Model) -> Vec<(String, Vec<&Job>)> {
    let groups = groups(model, Grouping::Batch);
    let mut rows = rows(&groups, model);
    rows.sort_by_key(|row| row.members[0]);
    // A sub-DAG's job is a node of its parent, but does none of the user's work.
    let dags = model.workflows().filter(|workflow| workflow.is_dag());
    let managers: FxHashSet<JobRef> = dags.flat_map(|dag| &dag.other_jobs).copied().collect();
    let namer = Namer::of(model);
    let mut kinds: Vec<(String, Vec<&Job>)> = Vec::new();
    let mut places: FxHashMap<String, usize> = FxHashMap::default();
    for row in &rows {
        for job in row.jobs(&groups).filter(|job| !managers.contains(&job.this)) {
            let name = namer.name(job).unwrap_or(&row.name);
            let place = places.get(name).copied().unwrap_or(kinds.len());
            if place == kinds.len() {
                places.insert(name.into(), place);
                kinds.push((name.into(), Vec::new()));
            }
            kinds[place].1.push(job);
        }
    }
    kinds
}

struct Namer<'a> {
    model: &'a Model,
    /// The files are read for only some jobs of a cluster.
    programs: FxHashMap<ClusterKey<'a>, String>,
    /// For each node, what it has in common with others, from the closest likeness to the loosest.
    node_types: FxHashMap<&'a str, [Option<String>; 2]>,
}

impl<'a> Namer<'a> {
    fn of(model: &'a Model) -> Self {
        let (mut programs, mut node_types) = (FxHashMap::default(), FxHashMap::default());
        for job in model.all_jobs() {
            let launch = model.snapshot().job_files.of(job).map(|facts| &facts.launch);
            if let Some(program) = launch.into_iter().chain(job.launch()).find_map(program) {
                programs.entry(model.cluster_key(job)).or_insert(program);
            }
            if let Some(node) = job.node.as_deref() {
                node_types.entry(node).or_insert_with(|| [Some(shape(node).replace('#', "*")), first_word(node)]);
            }
        }
        for likeness in 0..2 {
            let mut nodes: FxHashMap<Option<String>, usize> = FxHashMap::default();
            for types in node_types.values() {
                *nodes.entry(types[likeness].clone()).or_default() += 1;
            }
            for types in node_types.values_mut().filter(|types| nodes[&types[likeness]] == 1) {
                types[likeness] = None;
            }
        }
        Self { model, programs, node_types }
    }

    fn name<'s>(&'s self, job: &'s Job) -> Option<&'s str> {
        let program = self.programs.get(&self.model.cluster_key(job));
        let name = match (&self.model.place_of(job)?.0.kind, job.node.as_deref()) {
            (Kind::Map { .. } | Kind::Managed { .. }, _) => None,
            (_, Some(node)) => {
                let [by_shape, by_first_word] = self.node_types.get(node)?;
                by_shape.as_ref().or(program).or(by_first_word.as_ref())
            }
            (_, None) => program,
        };
        name.map(String::as_str)
    }
}

/// `fit*`, for `fit_muons`.
fn first_word(node: &str) -> Option<String> {
    let word = node.split(['_', '-', '.']).next().filter(|word| word.len() > 1)?;
    Some(format!("{word}*"))
}

fn program(launch: &Launch) -> Option<String> {
    let file_name = |path: &str| Some(Path::new(path).file_name()?.to_string_lossy().into_owned());
    let command = file_name(launch.command.as_deref()?)?;
    let first = launch.arguments.as_ref().and_then(|arguments| arguments.words().into_iter().next());
    let is_a_script = |word: &String| word.rsplit_once('.').is_some_and(|(_, ending)| SCRIPT_ENDINGS.contains(&ending));
    match first.filter(is_a_script).and_then(|script| file_name(&script)) {
        Some(script) => Some(format!("{command} {script}")),
        None => Some(command),
    }
}
