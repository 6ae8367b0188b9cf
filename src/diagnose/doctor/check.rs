//! A rule about storage, with its test.

use crate::diagnose::finding::{Finding, Rule};
use crate::snapshot::doctor::{LogFolder, Setting};

pub(in crate::diagnose) struct Check {
    pub rule: Rule,
    pub(super) test: fn(&Rule, &LogFolder, &Setting) -> Option<Finding>,
}

impl Check {
    pub(super) fn run(&self, folder: &LogFolder, setting: &Setting) -> Option<Finding> {
        (self.test)(&self.rule, folder, setting)
    }
}
