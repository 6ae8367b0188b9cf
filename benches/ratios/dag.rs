//! A DAG of 100,000 nodes with a `.dagman.out` of 1 GB, in the words of HTCondor 25.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

const NODES: usize = 100_000;
/// Each chain has this many nodes, and the first node of one chain fails.
const CHAIN: usize = 10;
/// DAGMan writes a table whenever a count changes. This many for each node make the file 1 GB.
const TABLES_PER_NODE: usize = 8;
const STAMP: &str = "01/02/26 03:04:05";

fn write_table(out: &mut impl Write, done: usize, failed: usize) -> Result<()> {
    let futile = failed * (CHAIN - 1);
    let left = NODES - done - failed - futile;
    let status = if failed > 0 { "2 (DAG_STATUS_NODE_FAILED)" } else { "0 (DAG_STATUS_OK)" };
    let statistics = "EventCycleTimeAvg=0.010; ".repeat(26);
    writeln!(
        out,
        "{STAMP} Currently monitoring 1 HTCondor log file(s)\n\
         {STAMP} DAG status: {status}\n\
         {STAMP} Of {NODES} nodes total:\n\
         {STAMP}  Done     Pre   Queued    Post   Ready   Un-Ready   Failed   Futile\n\
         {STAMP}   ===     ===      ===     ===     ===        ===      ===      ===\n\
         {STAMP} {done:5}       0        0       0       0      {left:5}    {failed:5}    {futile:5}\n\
         {STAMP} 0 job proc(s) currently held\n\
         {STAMP} DAGMan Runtime Statistics: [{statistics}]"
    )?;
    Ok(())
}

fn write_try(out: &mut impl Write, log: &mut impl Write, node: usize, code: usize) -> Result<()> {
    let cluster = 1000 + node;
    let id = format!("({cluster}.0.0)");
    writeln!(
        out,
        "{STAMP} Submitting HTCondor Node step{node} job(s)...\n\
         {STAMP} Submitting node step{node} from file step.sub using direct job submission\n\
         {STAMP} \tassigned HTCondor ID {id}\n\
         {STAMP} Reassigning the id of job step{node} from {id} to {id}"
    )?;
    for event in ["SUBMIT", "EXECUTE", "JOB_TERMINATED"] {
        writeln!(out, "{STAMP} Event: ULOG_{event} for HTCondor Node step{node} {id} {{{STAMP}}}")?;
        writeln!(out, "{STAMP} Number of idle job procs: 0")?;
    }
    let ending = if code == 0 { "completed successfully".into() } else { format!("failed with status {code}") };
    writeln!(out, "{STAMP} Node step{node} job proc {id} {ending}.")?;
    writeln!(out, "{STAMP} Node step{node} job(s) have exited the queue")?;

    let head = format!("({cluster}.000.000) 2026-01-02 03:04:05");
    let usage = "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Run Remote Usage\n".repeat(4);
    write!(
        log,
        "000 {head} Job submitted from host: <192.0.2.10:9618?alias=ap.example.org>\n    DAG Node: step{node}\n...\n\
         001 {head} Job executing on host: <198.51.100.1:9618?alias=e1.example.org>\n...\n\
         005 {head} Job terminated.\n\t(1) Normal termination (return value {code})\n{usage}...\n"
    )?;
    Ok(())
}

/// Writes the DAG file, its `.dagman.out` and its nodes log, and gives the first.
pub fn make(folder: &Path) -> Result<PathBuf> {
    let paths = ["big.dag", "big.dag.dagman.out", "big.dag.nodes.log"].map(|name| folder.join(name));
    let create = |at: usize| File::create(&paths[at]).map(BufWriter::new);
    let (mut dag, mut out, mut log) = (create(0)?, create(1)?, create(2)?);
    writeln!(out, "{STAMP} ** condor_dagman (CONDOR_DAGMAN) STARTING UP\n{STAMP} Dag contains {NODES} total nodes")?;
    let first_failed = NODES - CHAIN;
    for node in 0..NODES {
        writeln!(dag, "JOB step{node} step.sub\nVARS step{node} input=\"data/part-{node}.root\" seed=\"{node}\"")?;
        if !node.is_multiple_of(CHAIN) {
            writeln!(dag, "PARENT step{} CHILD step{node}", node - 1)?;
        }
        if node <= first_failed {
            let failed = usize::from(node == first_failed);
            write_try(&mut out, &mut log, node, failed)?;
            for _ in 0..TABLES_PER_NODE {
                write_table(&mut out, node + 1 - failed, failed)?;
            }
        }
    }
    writeln!(out, "{STAMP} Aborting DAG...\n{STAMP} **** condor_dagman (condor_DAGMAN) pid 1 EXITING WITH STATUS 1")?;
    for mut file in [dag, out, log] {
        file.flush()?;
    }
    Ok(paths[0].clone())
}
