//! What `explain` gives.

use serde::Serialize;

use crate::diagnose::Finding;

#[derive(Debug, Serialize)]
pub(crate) struct Explanation {
    pub findings: Vec<Finding>,
}
