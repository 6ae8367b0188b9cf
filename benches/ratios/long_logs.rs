//! An access point that is watched for months.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use super::measure::{htlog, peak_mib, seconds};
use super::{JOBS, NO_PAUSE, logs, sweep};

/// The last tenth of 500,000 jobs.
pub fn window(scratch: &Path) -> Result<()> {
    let log = sweep(scratch, JOBS * 5)?;
    let [all, last] = [&["status"][..], &["status", "--since", "2026-01-03 15:00"]].map(|args| htlog(args, &log));
    println!("status: {:.0} MiB for all jobs, {:.0} MiB with --since", peak_mib(&all)?, peak_mib(&last)?);
    Ok(())
}

/// Eight bursts of a million events, all of them older than the window.
pub fn burst(scratch: &Path) -> Result<()> {
    let (log, burst) = (scratch.join("job.log"), sweep(scratch, JOBS)?);
    let [once] = seconds(3, NO_PAUSE, [htlog(&["status"], &burst)])?;
    File::create(&log)?;
    let mut watch = htlog(&["watch", "--json", "--since", "24h"], &log).stdout(Stdio::piped()).spawn()?;
    let mut updates = BufReader::new(watch.stdout.take().context("no pipe")?).lines();
    for round in 1..=8 {
        logs::sweep(&burst, (round - 1) * JOBS..round * JOBS)?;
        let mut file = File::options().append(true).open(&log)?;
        io::copy(&mut File::open(&burst)?, &mut file)?;
        // Only a change is printed, so a job that stays in the queue marks the burst's end.
        let marker = format!("000 ({round}.0.0) 2026-01-09 00:00:00 Job submitted from host: <192.0.2.10:1>\n...\n");
        io::copy(&mut marker.as_bytes(), &mut file)?;
        let written = Instant::now();
        let is_current = |line: &str| {
            serde_json::from_str::<Value>(line).is_ok_and(|it| it["events"] == round * (JOBS * logs::STAGES + 1))
        };
        updates.by_ref().map_while(Result::ok).find(|line| is_current(line)).context("watch ended")?;
        let status = fs::read_to_string(format!("/proc/{}/status", watch.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?.trim();
        let late = written.elapsed().as_secs_f64();
        println!("burst {round}: {late:.2} s behind, {:.1} times status; peak {peak}", late / once);
    }
    watch.kill()?;
    watch.wait()?;
    Ok(())
}

/// Ten times the failed sub-DAGs.
pub fn sub_dags(scratch: &Path) -> Result<()> {
    let failed = |cluster: usize, node: &str| {
        format!(
            "000 ({cluster}.0.0) 2026-01-01 00:00:00 Job submitted from host: <192.0.2.10:1>\n    DAG Node: {node}\n...\n\
             005 ({cluster}.0.0) 2026-01-01 00:00:09 Job terminated.\n\t(1) Normal termination (return value 1)\n...\n"
        )
    };
    for count in [300, 3000] {
        let folder = scratch.join(count.to_string());
        fs::create_dir(&folder)?;
        let (mut top, mut nodes) = (String::new(), String::new());
        for number in 1..=count {
            top += &format!("SUBDAG EXTERNAL S{number} {number}.dag\n");
            nodes += &failed(2 * number, &format!("S{number}"));
            fs::write(folder.join(format!("{number}.dag")), "JOB A a.sub\n")?;
            fs::write(folder.join(format!("{number}.dag.nodes.log")), failed(2 * number + 1, "A"))?;
        }
        fs::write(folder.join("top.dag"), top)?;
        fs::write(folder.join("top.dag.nodes.log"), nodes)?;
        println!("dags on {count} failed sub-DAGs: {:.0} MiB", peak_mib(&htlog(&["dags"], &folder))?);
    }
    Ok(())
}
