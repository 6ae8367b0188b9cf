//! The catalogue's entries for DAGs. Those that can also be why a job was removed are among the causes.

use crate::diagnose::finding::{Rule, Severity};
use crate::diagnose::rule_id::RuleId;

pub(crate) const RULES: [&Rule; 2] = [&DAG_SCRIPT_FAILED, &DAG_HALTED];

pub(crate) const DAG_SCRIPT_FAILED: Rule = Rule {
    id: RuleId::DagScriptFailed,
    severity: Severity::Error,
    title: "a node's PRE script failed",
    about: "The node's job was never submitted, so no event log has it. DAGMan does not keep a script's output \
            unless its SCRIPT line has DEBUG.",
    advice: "Run the script yourself in the node's folder, and fix it. Then submit the DAG again, without `-force`.",
};

pub(crate) const DAG_HALTED: Rule = Rule {
    id: RuleId::DagHalted,
    severity: Severity::Error,
    title: "the DAG was halted",
    about: "A `.halt` file or `htcondor dag halt` lets running jobs end, and starts no more. DAGMan then writes a \
            rescue file and exits.",
    advice: "When DAGMan has exited, submit the DAG again, without `-force`.",
};
