//! What the ad of a running job says of its present run.

use crate::event::value::{Ad, Value};

/// The attributes that limit a run's time in seconds, each with its submit command. CERN's sites use the last.
pub(crate) const TIME_LIMITS: [(&str, &str); 3] = [
    ("AllowedExecuteDuration", "allowed_execute_duration"),
    ("AllowedJobDuration", "allowed_job_duration"),
    ("MaxRuntime", "+MaxRuntime"),
];

#[derive(Clone, Debug, Default)]
pub(crate) struct Activity {
    /// The cores that it has kept busy on average, as of the schedd's last update.
    pub average_cores: Option<f64>,
    /// The same of late.
    pub recent_cores: Option<f64>,
    pub slot_memory_mb: Option<f64>,
    pub slot_disk_kb: Option<f64>,
    /// In the order of `TIME_LIMITS`.
    pub time_limits: [Option<u64>; TIME_LIMITS.len()],
    /// `PeriodicHold` and `PeriodicRemove`, by name.
    pub policies: Vec<(&'static str, String)>,
}

impl Activity {
    pub(super) fn of(ad: &Ad<'_>) -> Self {
        /// The first update comes seconds after the start, and the next may be 15 minutes later.
        const SHORTEST_MEASURED_SECONDS: f64 = 60.0;
        let figure = |name| ad.get(name).and_then(Value::real);
        let measured = figure("StatsLifetimeStarter").filter(|&seconds| seconds >= SHORTEST_MEASURED_SECONDS);
        let cpu_seconds = figure("RemoteUserCpu").map(|user| user + figure("RemoteSysCpu").unwrap_or(0.0));
        let policy = |name| match ad.get(name) {
            Some(Value::Expression(text)) => Some((name, text.to_string())),
            _ => None,
        };
        Self {
            average_cores: cpu_seconds.zip(measured).map(|(cpu, seconds)| cpu / seconds),
            recent_cores: figure("CpusUsage"),
            slot_memory_mb: figure("MemoryProvisioned"),
            slot_disk_kb: figure("DiskProvisioned"),
            time_limits: TIME_LIMITS.map(|(name, _)| ad.integer(name)?.try_into().ok().filter(|&it| it > 0)),
            policies: ["PeriodicHold", "PeriodicRemove"].into_iter().filter_map(policy).collect(),
        }
    }

    /// `None` if the figures do not tell. HTCondor's recent figure alone is often 0 for a busy job.
    pub fn uses_cpu(&self) -> Option<bool> {
        const IDLE_CORES: f64 = 0.02;
        /// A job that has run five times too long may have worked for the first fifth.
        const HUNG_AVERAGE: f64 = 0.25;
        match (self.recent_cores, self.average_cores) {
            (Some(recent), _) if recent > IDLE_CORES => Some(true),
            (Some(_), Some(average)) if average < HUNG_AVERAGE => Some(false),
            (None, Some(average)) if average < IDLE_CORES => Some(false),
            (_, Some(average)) if average >= HUNG_AVERAGE => Some(true),
            _ => None,
        }
    }
}
