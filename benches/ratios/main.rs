//! Speed and memory, as ratios taken in one run: `cargo bench [-- CASE...]`. See `docs/performance.md`.

mod dag;
mod logs;
mod long_logs;
mod measure;

use std::env;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use measure::{HTLOG, htlog, idle_cpu, idle_requests, peak_mib, seconds};

type Case = fn(&Path) -> Result<()>;

const CASES: [(&str, Case); 14] = [
    ("million", million),
    ("scale", scale),
    ("formats", formats),
    ("reasons", reasons),
    ("table", table),
    ("failures", failures),
    ("folder", folder),
    ("network", network),
    ("dag", big_dag),
    ("small", small),
    ("idle", idle),
    ("window", long_logs::window),
    ("burst", long_logs::burst),
    ("sub-dags", long_logs::sub_dags),
];
const NO_PAUSE: Duration = Duration::ZERO;
const JOBS: usize = 100_000;

fn main() -> Result<()> {
    let wanted: Vec<String> = env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let names = CASES.map(|(name, _)| name);
    for name in &wanted {
        ensure!(names.contains(&name.as_str()), "no case is named {name}; there are {}", names.join(", "));
    }
    for (name, case) in CASES {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            println!("[{name}]");
            case(scratch_in(&env::temp_dir())?.path()).context(name)?;
        }
    }
    Ok(())
}

fn scratch_in(folder: &Path) -> Result<tempfile::TempDir> {
    let scratch = tempfile::tempdir_in(folder)?;
    // condor_wait may run as another user.
    fs::set_permissions(scratch.path(), fs::Permissions::from_mode(0o755))?;
    Ok(scratch)
}

fn sweep(scratch: &Path, jobs: usize) -> Result<PathBuf> {
    let log = scratch.join(format!("{jobs}.log"));
    logs::sweep(&log, 0..jobs)?;
    Ok(log)
}

fn shell(script: &str, path: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script, "sh"]).arg(path);
    command
}

/// A million events, beside HTCondor's own reader.
fn million(scratch: &Path) -> Result<()> {
    let log = match env::var_os("BIG_LOG") {
        Some(log) => log.into(),
        None => sweep(scratch, JOBS)?,
    };
    let condor_wait = env::var("CONDOR_WAIT").unwrap_or("condor_wait".into());
    let peer = seconds(3, NO_PAUSE, [shell(&format!("{condor_wait} -wait 0 \"$1\""), &log)]).ok().map(|[time]| time);
    let [floor] = seconds(5, NO_PAUSE, [shell("wc -l \"$1\"", &log)])?;
    let of_peer = peer.map_or("absent".into(), |time| format!("{time:.2} s"));
    println!("{} MB; wc -l: {floor:.3} s; condor_wait -wait 0: {of_peer}", fs::metadata(&log)?.len() / 1_000_000);
    for args in [&["status"][..], &["holds"], &["events", "--json"]] {
        let ([ours], peak) = (seconds(5, NO_PAUSE, [htlog(args, &log)])?, peak_mib(&htlog(args, &log))?);
        let ratio = peer.map(|peer| format!(", {:.1} times as fast as condor_wait", peer / ours)).unwrap_or_default();
        println!("{}: {ours:.3} s, {peak:.0} MiB{ratio}", args.join(" "));
    }
    Ok(())
}

/// Ten times the jobs.
fn scale(scratch: &Path) -> Result<()> {
    let (fewer, more) = (sweep(scratch, JOBS / 2)?, sweep(scratch, JOBS * 5)?);
    for args in [&["status"][..], &["events", "--json"]] {
        let [short, long] = seconds(3, NO_PAUSE, [htlog(args, &fewer), htlog(args, &more)])?;
        let memory = peak_mib(&htlog(args, &more))? / peak_mib(&htlog(args, &fewer))?;
        let (name, time) = (args.join(" "), long / short);
        println!("{name}, 500,000 jobs against 50,000: {time:.1} times the time, {memory:.1} times the memory");
    }
    Ok(())
}

/// The same events as text, JSON and XML.
fn formats(scratch: &Path) -> Result<()> {
    let paths = [sweep(scratch, JOBS / 2)?, scratch.join("json.log"), scratch.join("xml.log")];
    logs::convert(&paths[0], &paths[1], &paths[2])?;
    let [text, json, xml] = seconds(5, NO_PAUSE, paths.map(|log| htlog(&["status"], &log)))?;
    println!("status: {text:.3} s as text; {:.1} times that as JSON, {:.1} times as XML", json / text, xml / text);
    Ok(())
}

/// Held jobs whose reasons all differ.
fn reasons(scratch: &Path) -> Result<()> {
    let (same, distinct, page) = (scratch.join("same.log"), scratch.join("distinct.log"), scratch.join("page.html"));
    logs::held(&same, JOBS, false)?;
    logs::held(&distinct, JOBS, true)?;
    let status = |log| htlog(&["status"], log);
    let report = || htlog(&["report", "-o", &page.to_string_lossy()], &distinct);
    let [of_same, of_distinct, of_report] = seconds(5, NO_PAUSE, [status(&same), status(&distinct), report()])?;
    let (ratio, peak) = (of_distinct / of_same, peak_mib(&status(&distinct))?);
    println!("status: {of_distinct:.2} s, {ratio:.1} times that for one reason, {peak:.0} MiB");
    let (ratio, peak) = (of_report / of_distinct, peak_mib(&report())?);
    println!("report: {of_report:.2} s, {ratio:.1} times status, {peak:.0} MiB");
    Ok(())
}

/// A row for each job.
fn table(scratch: &Path) -> Result<()> {
    let log = sweep(scratch, JOBS)?;
    let [time] = seconds(3, NO_PAUSE, [htlog(&["jobs"], &log)])?;
    println!("jobs: {time:.2} s, {:.0} MiB", peak_mib(&htlog(&["jobs"], &log))?);
    Ok(())
}

/// What it costs to find, read and group the stderr of failed jobs.
fn failures(scratch: &Path) -> Result<()> {
    let (good, bad) = (scratch.join("good"), scratch.join("bad"));
    logs::ended(&good, 10_000, 0)?;
    logs::ended(&bad, 10_000, 1)?;
    let status = |folder: &Path| htlog(&["status"], &folder.join("job.log"));
    let mut tail = Command::new("tail");
    tail.args(fs::read_dir(bad.join("err"))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?);
    let [without, with, tail] = seconds(9, NO_PAUSE, [status(&good), status(&bad), tail])?;
    let added = with - without;
    println!("10,000 failed jobs add {added:.3} s to status, {:.1} times one tail of their stderr files", added / tail);
    Ok(())
}

/// Many small logs on a local disk.
fn folder(scratch: &Path) -> Result<()> {
    logs::one_job_logs(scratch, 10_000, 10, false)?;
    let [ours, cat] = seconds(9, NO_PAUSE, [htlog(&["status"], scratch), shell("cat \"$1\"/*/*.log", scratch)])?;
    println!("status on 10,000 one-job logs: {ours:.3} s, {:.1} times cat", ours / cat);
    Ok(())
}

/// Many small logs, among their jobs' outputs, where each request is a round trip.
fn network(_: &Path) -> Result<()> {
    let Some(folder) = env::var_os("NETWORK_DIR").map(PathBuf::from) else {
        println!("skipped, since NETWORK_DIR is not set");
        return Ok(());
    };
    let scratch = scratch_in(&folder)?;
    logs::one_job_logs(scratch.path(), 2000, 10, true)?;
    let view = env::var_os("NETWORK_VIEW").map_or(folder, PathBuf::from);
    let view = view.join(scratch.path().file_name().unwrap_or_default());
    let cats = shell("find \"$1\" -name '*.log' | xargs -P 32 -n 32 cat", &view);
    // FUSE keeps names for a second.
    let [ours, cats] = seconds(3, Duration::from_millis(1500), [htlog(&["status"], &view), cats])?;
    println!("status on 2,000 jobs: {ours:.2} s, {:.1} times 32 cats at once", ours / cats);
    Ok(())
}

/// A DAG of 100,000 nodes, with a `.dagman.out` of 1 GB.
fn big_dag(scratch: &Path) -> Result<()> {
    let file = dag::make(scratch)?;
    let [ours, floor] = seconds(5, NO_PAUSE, [htlog(&["dags"], &file), shell("wc -l \"$1\"*", &file)])?;
    let peak = peak_mib(&htlog(&["dags"], &file))?;
    println!("dags: {ours:.2} s, {:.1} times wc -l on its files, {peak:.0} MiB", ours / floor);
    Ok(())
}

/// What any command costs.
fn small(scratch: &Path) -> Result<()> {
    let mut version = Command::new(HTLOG);
    version.arg("--version");
    let [status, version] = seconds(99, NO_PAUSE, [htlog(&["status"], &sweep(scratch, 10)?), version])?;
    println!("status on ten jobs: {:.1} ms more than --version", (status - version) * 1000.0);
    Ok(())
}

/// Live views with nothing new. They hardly use the machine, so all run at once.
fn idle(scratch: &Path) -> Result<()> {
    // Each has its own folder: `strace` writes beside those, and every write would wake a view of that folder.
    let [running, finished, held] = ["running", "finished", "held/job.log"].map(|name| scratch.join(name));
    fs::create_dir_all(scratch.join("held"))?;
    logs::one_job_logs(&running, 10_000, 4, false)?;
    logs::one_job_logs(&finished, 10_000, 10, false)?;
    logs::held(&held, JOBS, true)?;
    let cpu = |path: &Path| Ok(format!("{:.1}% of a core", idle_cpu(htlog(&["watch"], path))?));
    let requests = |command: &str, path: &Path| {
        let count = idle_requests(&htlog(&[command], path), path, &path.with_extension("trace"))?;
        Ok(format!("{count} requests a minute"))
    };
    let views: [(&str, &(dyn Fn() -> Result<String> + Sync)); 4] = [
        ("watch on 100,000 held jobs", &|| cpu(&held)),
        ("watch on 10,000 logs of running jobs", &|| cpu(&running)),
        ("wait on those", &|| requests("wait", &running)),
        ("watch on 10,000 logs, nearly all finished", &|| requests("watch", &finished)),
    ];
    thread::scope(|scope| {
        for (name, view) in views.map(|(name, view)| (name, scope.spawn(view))) {
            println!("{name}: {}", view.join().ok().context("a measurement panicked")??);
        }
        Ok(())
    })
}
