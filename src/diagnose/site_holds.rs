//! What a site's profile says about holds: its own rules, its caps, and where to ask for help.

use std::fmt::Display;

use serde::{Deserialize, Deserializer};

use super::classify::{HoldRule, figures};
use crate::job::usage::Resource;

#[derive(Clone, Debug, Default)]
pub(crate) struct SiteHolds {
    pub rules: Vec<HoldRule>,
    pub caps: Caps,
    pub help: Option<String>,
    /// Why the profile could not be read.
    pub error: Option<String>,
    /// The schedd for which it was chosen. An empty name is the default schedd.
    pub read_for: Option<String>,
}

impl SiteHolds {
    pub fn unread(error: &impl Display) -> Self {
        Self { error: Some(error.to_string()), ..Self::default() }
    }
}

/// The most that one job may ask for. No fix goes past it.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Caps {
    #[serde(rename = "memory", deserialize_with = "megabytes")]
    pub memory_mb: Option<u64>,
    #[serde(rename = "disk", deserialize_with = "megabytes")]
    pub disk_mb: Option<u64>,
    pub cpus: Option<u64>,
    #[serde(rename = "runtime", deserialize_with = "seconds")]
    pub runtime_seconds: Option<u64>,
}

impl Caps {
    /// In the unit of the job's attribute, which for disk is KB.
    pub fn of_request(self, resource: Resource) -> Option<u64> {
        match resource {
            Resource::Memory => self.memory_mb,
            Resource::Disk => self.disk_mb.map(|cap| cap.saturating_mul(1024)),
            Resource::Cpus => self.cpus,
            Resource::Gpus => None,
        }
    }
}

fn megabytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    let text = String::deserialize(deserializer)?;
    match figures::size(text.trim()) {
        Some((megabytes, "")) if megabytes >= 1.0 => Ok(Some(megabytes as u64)),
        _ => Err(serde::de::Error::custom(format!("{text:?} is not a size such as \"32GB\""))),
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    let text = String::deserialize(deserializer)?;
    match humantime::parse_duration(text.trim()) {
        Ok(time) => Ok(Some(time.as_secs())),
        Err(_) => Err(serde::de::Error::custom(format!("{text:?} is not a time such as \"72h\""))),
    }
}
