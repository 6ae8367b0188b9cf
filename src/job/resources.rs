//! What a job used and asked for.

/// `None` is "not logged", which is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Resources {
    pub memory_used_mb: Option<f32>,
    pub memory_requested_mb: Option<f32>,
    pub disk_used_kb: Option<f32>,
    pub disk_requested_kb: Option<f32>,
    pub cpus_used: Option<f32>,
    pub cpus_requested: Option<f32>,
    pub gpus_used: Option<f32>,
    pub gpus_requested: Option<f32>,
    /// Over all attempts.
    pub cpu_seconds: Option<u32>,
}
