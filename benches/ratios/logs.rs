//! The logs that the benchmark reads.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};

/// How many jobs are under way at once, with their events interleaved.
const IN_FLIGHT: usize = 5000;
const PER_CLUSTER: usize = 5000;
/// How many events a job has.
pub const STAGES: usize = 10;
const SUBMITTED: &str =
    "Job submitted from host: <192.0.2.10:9618?addrs=192.0.2.10-9618&alias=ap.example.org&noUDP&sock=schedd_1>";

fn record(code: u16, job: usize, second: usize, body: &str) -> String {
    let (day, hour, minute) = (1 + second / 86_400, second / 3600 % 24, second / 60 % 60);
    let (cluster, proc) = (1000 + job / PER_CLUSTER, job % PER_CLUSTER);
    format!(
        "{code:03} ({cluster}.{proc:03}.000) 2026-01-{day:02} {hour:02}:{minute:02}:{:02} {body}\n...\n",
        second % 60
    )
}

fn terminated(exit_code: u8, memory: usize) -> String {
    let mut body = format!("Job terminated.\n\t(1) Normal termination (return value {exit_code})\n");
    for usage in ["Run Remote", "Run Local", "Total Remote", "Total Local"] {
        body += &format!("\t\tUsr 0 00:21:20, Sys 0 00:00:00  -  {usage} Usage\n");
    }
    for bytes in ["Run Bytes Sent", "Run Bytes Received", "Total Bytes Sent", "Total Bytes Received"] {
        body += &format!("\t81920  -  {bytes} By Job\n");
    }
    body += "\tPartitionable Resources :    Usage  Request Allocated\n";
    body += "\t   Cpus                 :     0.98        1         1\n";
    body += "\t   Disk (KB)            :   480193  1048576   1153434\n";
    body + &format!("\t   Memory (MB)          : {memory:8}     2048      2048")
}

/// The code and body of a job's event. A few jobs fail, and a few are held.
fn event(job: usize, stage: usize) -> (u16, String) {
    let (number, slot, memory) = (job % 250, job % 64, 300 + job % 1500);
    let (address, name) = (format!("198.51.100.{number}"), format!("e{number}.example.org"));
    let host = format!("<{address}:9618?addrs={address}-9618&alias={name}&noUDP&sock=startd_1>");
    match stage {
        0 => (0, SUBMITTED.into()),
        1 => (40, format!("Started transferring input files\n\tTransferring to host: {host}")),
        2 => (40, "Finished transferring input files".into()),
        3 => {
            let slot = format!("\tSlotName: slot1_{slot}@{name}\n\tCpus = 1\n\tDisk = 1153434\n\tMemory = 2048");
            (1, format!("Job executing on host: {host}\n{slot}"))
        }
        4..=6 => {
            let sizes = format!("\t{memory}  -  MemoryUsage of job (MB)\n\t1548288  -  ResidentSetSize of job (KB)");
            (6, format!("Image size of job updated: 1663200\n{sizes}"))
        }
        7 => (40, "Started transferring output files".into()),
        8 => (40, "Finished transferring output files".into()),
        _ if job.is_multiple_of(37) => {
            let reason = format!("Job has gone over memory limit of 2048 megabytes. Peak usage: {memory} megabytes.");
            (12, format!("Job was held.\n\t{reason}\n\tCode 34 Subcode 0"))
        }
        _ => (5, terminated(u8::from(job.is_multiple_of(31)), memory)),
    }
}

/// Ten events for each of `jobs`, as a busy pool writes them.
pub fn sweep(path: &Path, jobs: Range<usize>) -> Result<()> {
    let mut log = BufWriter::new(File::create(path)?);
    let lag = (IN_FLIGHT / STAGES).min(jobs.len());
    for tick in jobs.start..jobs.end + lag * STAGES {
        for stage in 0..STAGES {
            if let Some(job) = tick.checked_sub(stage * lag).filter(|job| jobs.contains(job)) {
                let (code, body) = event(job, stage);
                log.write_all(record(code, job, tick / 2, &body).as_bytes())?;
            }
        }
    }
    Ok(log.flush()?)
}

/// Jobs that are held for a missing input. With `are_distinct`, no two reasons are the same.
pub fn held(path: &Path, jobs: usize, are_distinct: bool) -> Result<()> {
    let mut log = BufWriter::new(File::create(path)?);
    for job in 0..jobs {
        let number = if are_distinct { job } else { 0 };
        let body = format!(
            "Job was held.\n\tTransfer input files failure at access point ap while sending files to execution point \
             slot1_{}@e{}.example.org. Details: reading from file /home/alice/run/input_{number}.dat: (errno 2) No \
             such file or directory\n\tCode 13 Subcode 2",
            number % 64,
            number % 250
        );
        log.write_all((record(0, job, 0, SUBMITTED) + &record(12, job, 60, &body)).as_bytes())?;
    }
    Ok(log.flush()?)
}

/// A sweep whose jobs all ended with one exit code, with its submit files and each job's traceback.
pub fn ended(folder: &Path, jobs: usize, exit_code: u8) -> Result<()> {
    fs::create_dir_all(folder.join("err"))?;
    let mut log = BufWriter::new(File::create(folder.join("job.log"))?);
    let mut items = String::new();
    for job in 0..jobs {
        let end = format!("Job terminated.\n\t(1) Normal termination (return value {exit_code})");
        for (code, body) in [(0, SUBMITTED), (1, "Job executing on host: <198.51.100.1:9618>"), (5, &end)] {
            write!(log, "{code:03} (1000.{job:03}.000) 2026-01-01 00:00:0{code} {body}\n...\n")?;
        }
        let item = format!("sample_{job}");
        let error = match job % 3 {
            0 => "KeyError: 'pt'".into(),
            1 => format!("ValueError: the fit of {item} did not converge"),
            _ => format!("OSError: [Errno 28] No space left on device: '/data/{item}.h5'"),
        };
        let frames = "  File \"fit.py\", line 7, in main\n    fit(sample)\n".repeat(4);
        let stderr = format!("{}Traceback (most recent call last):\n{frames}{error}\n", "reading events\n".repeat(20));
        fs::write(folder.join(format!("err/{item}.err")), stderr)?;
        items += &(item + "\n");
    }
    fs::write(folder.join("items.txt"), items)?;
    let submit = "executable = fit.py\narguments = $(sample) $(Process)\nlog = job.log\nerror = err/$(sample).err\n";
    fs::write(folder.join("job.sub"), format!("{submit}queue sample from items.txt\n"))?;
    Ok(log.flush()?)
}

/// A log for each job, a hundred to a folder, with the first `stages` of its events. All are a day old.
pub fn one_job_logs(folder: &Path, jobs: usize, stages: usize, has_outputs: bool) -> Result<()> {
    let yesterday = std::time::SystemTime::now() - std::time::Duration::from_secs(86_400);
    for job in 0..jobs {
        let run = folder.join(format!("run{}", job / 100));
        fs::create_dir_all(&run)?;
        let mut log = File::create(run.join(format!("job.{job}.log")))?;
        for (code, body) in (0..stages).map(|stage| event(job, stage)) {
            log.write_all(record(code, job, 0, &body).as_bytes())?;
        }
        log.set_modified(yesterday)?;
        if has_outputs {
            fs::write(run.join(format!("job.{job}.out")), "result\n".repeat(20))?;
            fs::write(run.join(format!("job.{job}.err")), "a warning\n")?;
        }
    }
    Ok(())
}

/// The events of `text` in HTCondor's other two forms.
pub fn convert(text: &Path, json: &Path, xml: &Path) -> Result<()> {
    let (mut json, mut xml) = (BufWriter::new(File::create(json)?), BufWriter::new(File::create(xml)?));
    let mut reader = htlog::Reader::open(text)?;
    while let Some(entry) = reader.next_entry()? {
        if let htlog::Entry::Event(event) = entry
            && let Value::Object(ad) = serde_json::to_value(&event)?
        {
            writeln!(json, "{}", serde_json::to_string_pretty(&ad)?)?;
            writeln!(xml, "{}", xml_ad(&ad, ""))?;
        }
    }
    json.flush()?;
    Ok(xml.flush()?)
}

fn xml_ad(ad: &Map<String, Value>, indent: &str) -> String {
    let (mut text, inner) = ("<c>\n".to_owned(), format!("{indent}    "));
    for (name, value) in ad {
        let value = match value {
            Value::Bool(truth) => format!("<b v=\"{}\"/>", if *truth { 't' } else { 'f' }),
            Value::Number(number) if number.is_i64() => format!("<i>{number}</i>"),
            Value::Number(number) => format!("<r>{:.15E}</r>", number.as_f64().unwrap_or_default()),
            Value::String(text) => format!("<s>{}</s>", quick_xml::escape::partial_escape(text)),
            Value::Object(ad) => xml_ad(ad, &inner),
            Value::Null | Value::Array(_) => "<un/>".into(),
        };
        text += &format!("{inner}<a n=\"{name}\">{value}</a>\n");
    }
    text + indent + "</c>"
}
