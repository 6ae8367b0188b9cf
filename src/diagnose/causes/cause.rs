//! A root cause of holds, removals and evictions. `classify` tells which one a reason has.

use crate::diagnose::finding::Rule;
use crate::diagnose::holds::case::Case;

pub(crate) struct Cause {
    pub rule: Rule,
    /// Writes the steps for one group of jobs, and may sharpen its summary.
    pub fix: fn(&mut Case<'_>),
}
