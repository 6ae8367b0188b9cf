//! The `.metrics` file that DAGMan writes as it exits.

use serde::Deserialize;

use super::run::{DagStatus, Totals};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Metrics {
    /// DAGMan's own job.
    pub cluster: Option<i32>,
    pub exit_code: i32,
    pub status: DagStatus,
    pub rescue_used: u32,
    pub totals: Totals,
}

/// The file's fields. Before version 2, those named for jobs count nodes. Sub-DAGs are counted apart.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    metrics_version: u32,
    exitcode: Option<i32>,
    dagman_id: String,
    rescue_dag_number: u32,
    #[serde(rename = "DagStatus", alias = "dag_status")]
    status: u32,
    #[serde(alias = "total_jobs")]
    total_nodes: u32,
    jobs_failed: u32,
    jobs_succeeded: u32,
    nodes_failed: u32,
    nodes_succeeded: u32,
    #[serde(alias = "dag_jobs_failed")]
    dag_nodes_failed: u32,
    #[serde(alias = "dag_jobs_succeeded")]
    dag_nodes_succeeded: u32,
}

impl Metrics {
    pub fn parse(text: &str) -> Option<Self> {
        let fields: Fields = serde_json::from_str(text).ok()?;
        let (done, failed) = match fields.metrics_version {
            ..2 => (fields.jobs_succeeded, fields.jobs_failed),
            _ => (fields.nodes_succeeded, fields.nodes_failed),
        };
        Some(Self {
            cluster: fields.dagman_id.parse().ok(),
            exit_code: fields.exitcode?,
            status: DagStatus(fields.status),
            rescue_used: fields.rescue_dag_number,
            totals: Totals {
                nodes: fields.total_nodes,
                done: done.saturating_add(fields.dag_nodes_succeeded),
                failed: failed.saturating_add(fields.dag_nodes_failed),
                ..Totals::default()
            },
        })
    }
}
