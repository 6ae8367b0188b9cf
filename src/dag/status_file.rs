//! The file that `NODE_STATUS_FILE` asks for. It stands in for a `.dagman.out` that is not at hand.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::record::{Failure, NodeRecord, Stage};
use crate::event::classad;

#[derive(Clone, Debug, Default)]
pub(crate) struct StatusFile {
    pub nodes: FxHashMap<Arc<str>, NodeRecord>,
    /// DAGMan will not write it again.
    pub is_last: bool,
}

const PRE: &str = "2";
const SUBMITTED: &str = "3";
const POST: &str = "4";
const DONE: &str = "5";
const ERROR: &str = "6";

impl StatusFile {
    pub fn parse(text: &str) -> Self {
        let mut file = Self::default();
        let mut node: Option<&mut NodeRecord> = None;
        for (name, value) in text.lines().filter_map(classad::assignment) {
            let value = value.rsplit_once("; /*").map_or(value.trim_end_matches(';'), |(value, _)| value);
            let value = value.trim_matches('"');
            match (name, &mut node) {
                ("Node", _) => node = Some(file.nodes.entry(value.into()).or_default()),
                ("NextUpdate", _) => file.is_last = value == "0",
                ("NodeStatus", Some(node)) => {
                    node.has_failed = value == ERROR;
                    node.stage = match value {
                        PRE => Stage::Pre,
                        SUBMITTED => Stage::Queued,
                        POST => Stage::Post,
                        DONE => Stage::Succeeded,
                        ERROR => Stage::Failed,
                        _ => Stage::Waiting,
                    };
                }
                ("StatusDetails", Some(node)) if node.has_failed => {
                    if let Some(failure) = Failure::of_summary(value, 0) {
                        node.fail(failure);
                    }
                }
                ("RetryCount", Some(node)) => node.retries = value.parse().unwrap_or_default(),
                _ => {}
            }
        }
        file
    }
}
