//! Times, memory, CPU and requests of a command.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

pub const HTLOG: &str = env!("CARGO_BIN_EXE_htlog");
/// A live view is measured for this long, once it has had time to read its logs.
const WINDOW: Duration = Duration::from_secs(60);
const SETTLING: Duration = Duration::from_secs(15);
/// The unit of CPU time in `/proc`, on every Linux.
const TICKS_A_SECOND: f64 = 100.0;

pub fn htlog(args: &[&str], path: &Path) -> Command {
    let mut command = Command::new(HTLOG);
    command.args(args).arg("--no-queue").arg(path);
    command
}

fn quiet(command: &mut Command) -> &mut Command {
    command.stdout(Stdio::null()).stderr(Stdio::null())
}

/// The median seconds of each command. They take turns, after one round to warm the cache, so that a change in the
/// machine's speed falls on all alike.
pub fn seconds<const N: usize>(runs: usize, pause: Duration, mut commands: [Command; N]) -> Result<[f64; N]> {
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..=runs {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            sleep(pause);
            let start = Instant::now();
            let status = quiet(command).status().with_context(|| format!("{command:?}"))?;
            times.push(start.elapsed().as_secs_f64());
            // 1 says that some job is in trouble.
            ensure!(matches!(status.code(), Some(0 | 1)), "{command:?} ended with {status}");
        }
    }
    Ok(times.map(|mut times| {
        times[1..].sort_by(f64::total_cmp);
        times[1 + runs / 2]
    }))
}

pub fn peak_mib(command: &Command) -> Result<f64> {
    let mut timed = Command::new("time");
    timed.args(["-f", "%M", HTLOG]).args(command.get_args()).stdout(Stdio::null());
    let report = String::from_utf8(timed.output().context("GNU time")?.stderr)?;
    Ok(report.lines().last().context("no figure")?.parse::<f64>()? / 1024.0)
}

/// The percentage of a core that a live view uses.
pub fn idle_cpu(mut command: Command) -> Result<f64> {
    let mut child = quiet(&mut command).spawn()?;
    let ticks_after = |time: Duration| -> Result<f64> {
        sleep(time);
        let stat = fs::read_to_string(format!("/proc/{}/stat", child.id()))?;
        let fields: Vec<&str> = stat.split(' ').collect();
        Ok(fields[13].parse::<f64>()? + fields[14].parse::<f64>()?)
    };
    let (before, after) = (ticks_after(SETTLING), ticks_after(WINDOW));
    ensure!(child.try_wait()?.is_none(), "{command:?} ended early");
    child.kill()?;
    child.wait()?;
    Ok(100.0 * (after? - before?) / TICKS_A_SECOND / WINDOW.as_secs_f64())
}

/// How many calls that name a path under `folder` a live view makes in a minute. `strace` writes them to `trace`.
pub fn idle_requests(command: &Command, folder: &Path, trace: &Path) -> Result<usize> {
    let start = SystemTime::now().duration_since(UNIX_EPOCH)? + SETTLING;
    let mut strace = Command::new("strace");
    strace.args(["-f", "-ttt", "--seccomp-bpf", "-e", "trace=%file", "-o"]).arg(trace);
    strace.args(["timeout", &(SETTLING + WINDOW).as_secs().to_string(), HTLOG]).args(command.get_args());
    let status = quiet(&mut strace).status().context("strace")?;
    ensure!(status.code() == Some(124), "{command:?} ended early, with {status}");
    let folder = folder.to_string_lossy();
    let is_counted = |line: &&str| {
        let time = line.split_whitespace().nth(1).and_then(|time| time.parse::<f64>().ok());
        line.contains(&*folder) && time.is_some_and(|time| time >= start.as_secs_f64())
    };
    Ok(fs::read_to_string(trace)?.lines().filter(is_counted).count())
}
