//! Speed and memory, as ratios taken in one run: `cargo bench [-- BIG_LOG]`.
//!
//! It needs GNU `time`. `CONDOR_WAIT` may hold the words that run `condor_wait`, if it is not on PATH.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};

const HTLOG: &str = env!("CARGO_BIN_EXE_htlog");
/// How many jobs are under way at once, with their events interleaved.
const IN_FLIGHT: usize = 5000;
const STAGES: usize = 10;

fn record(job: usize, stage: usize, second: usize) -> String {
    let host = format!(
        "<198.51.100.{0}:9618?addrs=198.51.100.{0}-9618&alias=e{0}.example.org&noUDP&sock=startd_1>",
        job % 250
    );
    let cpu = ["Run Remote", "Run Local", "Total Remote", "Total Local"]
        .map(|of| format!("\t\tUsr 0 00:21:20, Sys 0 00:00:00  -  {of} Usage\n"));
    let bytes = ["Run Bytes Sent", "Run Bytes Received", "Total Bytes Sent", "Total Bytes Received"]
        .map(|of| format!("\t81920  -  {of} By Job\n"));
    let memory = 300 + job % 1500;
    let (code, body) = match stage {
        0 => (
            0,
            "Job submitted from host: <192.0.2.10:9618?addrs=192.0.2.10-9618&alias=ap.example.org&noUDP&sock=schedd_1>"
                .into(),
        ),
        1 => (40, format!("Started transferring input files\n\tTransferring to host: {host}")),
        2 => (40, "Finished transferring input files".into()),
        3 => (
            1,
            format!(
                "Job executing on host: {host}\n\tSlotName: slot1_{}@e{}.example.org\n\tCpus = 1\n\tDisk = 1153434\n\tMemory = 2048",
                job % 64,
                job % 250
            ),
        ),
        4..=6 => (
            6,
            format!(
                "Image size of job updated: 1663200\n\t{memory}  -  MemoryUsage of job (MB)\n\t1548288  -  ResidentSetSize of job (KB)"
            ),
        ),
        7 => (40, "Started transferring output files".into()),
        8 => (40, "Finished transferring output files".into()),
        _ if job.is_multiple_of(37) => (
            12,
            format!(
                "Job was held.\n\tJob has gone over memory limit of 2048 megabytes. Peak usage: {memory} megabytes.\n\tCode 34 Subcode 0"
            ),
        ),
        _ => (
            5,
            format!(
                "Job terminated.\n\t(1) Normal termination (return value {})\n{}{}\tPartitionable Resources :    Usage  Request Allocated\n\
             \t   Cpus                 :     0.98        1         1\n\t   Disk (KB)            :   480193  1048576   1153434\n\
             \t   Memory (MB)          : {memory:8}     2048      2048",
                u8::from(job.is_multiple_of(31)),
                cpu.concat(),
                bytes.concat()
            ),
        ),
    };
    let time = format!(
        "2026-01-{:02} {:02}:{:02}:{:02}",
        1 + second / 86_400,
        second / 3600 % 24,
        second / 60 % 60,
        second % 60
    );
    format!("{code:03} ({}.{:03}.000) {time} {body}\n...\n", 1000 + job / 5000, job % 5000)
}

fn make_log(path: PathBuf, jobs: std::ops::Range<usize>) -> Result<PathBuf> {
    let mut log = BufWriter::new(File::create(&path)?);
    let lag = (IN_FLIGHT / STAGES).min(jobs.len());
    for tick in jobs.start..jobs.end + lag * STAGES {
        for (stage, job) in (0..STAGES)
            .filter_map(|stage| Some((stage, tick.checked_sub(stage * lag).filter(|job| jobs.contains(job))?)))
        {
            log.write_all(record(job, stage, tick / 2).as_bytes())?;
        }
    }
    log.flush()?;
    Ok(path)
}

fn htlog(args: &[&str], path: &Path) -> Command {
    let mut command = Command::new(HTLOG);
    command.args(args).arg("--no-queue").arg(path);
    command
}

/// The median of several runs, after one to warm the cache.
fn seconds(runs: usize, command: &mut Command) -> Result<f64> {
    let mut run = || {
        let start = Instant::now();
        command.stdout(Stdio::null()).stderr(Stdio::null()).status().map(|_| start.elapsed().as_secs_f64())
    };
    run()?;
    let mut times = (0..runs).map(|_| run()).collect::<Result<Vec<f64>, _>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[runs / 2])
}

fn peak_mib(command: &Command) -> Result<f64> {
    let mut timed = Command::new("time");
    let output =
        timed.args(["-f", "%M", HTLOG]).args(command.get_args()).stdout(Stdio::null()).output().context("GNU time")?;
    Ok(String::from_utf8(output.stderr)?.lines().last().context("no figure")?.parse::<f64>()? / 1024.0)
}

fn against_condor_wait(log: &Path) -> Result<()> {
    let words = std::env::var("CONDOR_WAIT").unwrap_or("condor_wait".into());
    let mut words = words.split(' ');
    let peer =
        seconds(3, Command::new(words.next().unwrap_or_default()).args(words).args(["-wait", "0"]).arg(log)).ok();
    let floor = seconds(9, Command::new("wc").arg("-l").arg(log))?;
    println!(
        "{} MB; wc -l: {floor:.3} s; condor_wait -wait 0: {}",
        fs::metadata(log)?.len() / 1_000_000,
        peer.map_or("absent".into(), |it| format!("{it:.2} s"))
    );
    for args in [&["status"][..], &["holds"], &["events", "--json"]] {
        let (ours, peak) = (seconds(9, &mut htlog(args, log))?, peak_mib(&htlog(args, log))?);
        let ratio = peer.map(|peer| format!(", {:.1} times as fast as condor_wait", peer / ours)).unwrap_or_default();
        println!("{}: {ours:.3} s, {peak:.0} MiB, {:.1} of wc -l{ratio}", args.join(" "), ours / floor);
    }
    Ok(())
}

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let at = |name: &str| scratch.path().join(name);
    // condor_wait may run as another user.
    fs::set_permissions(scratch.path(), std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    let big = make_log(at("big.log"), 0..100_000)?;
    against_condor_wait(
        &std::env::args().skip(1).find(|arg| !arg.starts_with('-')).map_or(big.clone(), PathBuf::from),
    )?;

    let huge = make_log(at("huge.log"), 0..1_000_000)?;
    for args in [&["status"][..], &["events", "--json"]] {
        let time = seconds(3, &mut htlog(args, &huge))? / seconds(5, &mut htlog(args, &big))?;
        let memory = peak_mib(&htlog(args, &huge))? / peak_mib(&htlog(args, &big))?;
        println!(
            "{}, 1,000,000 jobs against 100,000: {time:.1} times the time, {memory:.1} times the memory",
            args.join(" ")
        );
    }
    fs::remove_file(huge)?;

    fs::create_dir(at("many"))?;
    let logs =
        (0..10_000).map(|job| make_log(at(&format!("many/{job}.log")), job..job + 1)).collect::<Result<Vec<_>>>()?;
    let (ours, cat) = (seconds(9, &mut htlog(&["status"], &at("many")))?, seconds(9, Command::new("cat").args(&logs))?);
    println!("10,000 one-job logs: {ours:.3} s, {:.1} times cat", ours / cat);

    let small = make_log(at("small.log"), 0..10)?;
    let extra = seconds(99, &mut htlog(&["status"], &small))? - seconds(99, Command::new(HTLOG).arg("--version"))?;
    println!("a small log: {:.1} ms more than --version", extra * 1000.0);
    Ok(())
}
