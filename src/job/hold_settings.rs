//! The settings of a held job that decide whether a fix will work.

use std::path::{Path, PathBuf};

use super::ad::exit;
use super::state::Exit;
use crate::event::value::{Ad, Value};

#[derive(Clone, Debug, Default)]
pub(crate) struct HoldSettings {
    pub periodic_hold: Option<String>,
    /// It has a `periodic_release`.
    pub may_release_itself: bool,
    /// It has `retry_request_memory` or its like, which sets the request again at each eviction.
    pub has_retry_requests: bool,
    /// Whether its cluster has a factory that has not yet made all its jobs. A pasted ad may not tell.
    pub has_jobs_to_come: Option<bool>,
    /// How its program last ended.
    pub exit: Option<Exit>,
    /// The first two numbers of the HTCondor release that submitted it.
    pub version: Option<(u32, u32)>,
    pub executable: Option<PathBuf>,
    /// `transfer_input_files`, less its URLs.
    pub inputs: Vec<PathBuf>,
}

impl HoldSettings {
    pub(super) fn of(ad: &Ad<'_>) -> Self {
        let expression = |name| match ad.get(name) {
            Some(Value::Expression(text)) => Some(text.to_string()),
            _ => None,
        };
        let folder = Path::new(ad.text("Iwd").unwrap_or_default());
        let inputs = ad.text("TransferInput").unwrap_or_default().split(',').map(str::trim);
        Self {
            periodic_hold: expression("PeriodicHold"),
            may_release_itself: expression("PeriodicRelease").is_some() || ad.is_true("PeriodicRelease"),
            has_retry_requests: ad.text("TransformOnEvict").is_some_and(|names| names.contains("Request")),
            has_jobs_to_come: ad
                .integer("JobMaterializeNextProcId")
                .zip(ad.integer("TotalSubmitProcs"))
                .map(|(next, total)| next < total),
            exit: exit(ad),
            version: ad.text("CondorVersion").and_then(version),
            executable: ad.text("Cmd").map(|name| folder.join(name)),
            inputs: inputs
                .filter(|name| !name.is_empty() && !name.contains("://"))
                .map(|name| folder.join(name))
                .collect(),
        }
    }
}

/// From `$CondorVersion: 25.14.1 2026-10-16 ... $`.
fn version(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split(' ').nth(1)?.split('.').map(str::parse);
    numbers.next()?.ok().zip(numbers.next()?.ok())
}
