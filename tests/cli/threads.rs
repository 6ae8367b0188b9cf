//! `explain` on whole tickets, and on texts that are no hold reasons.

use serde_json::json;

use super::*;

fn explained(text: &str) -> Vec<(&'static str, bool)> {
    let acts_on_a_job = |it: &htlog::Fix| it.command.as_ref().is_some_and(|command| command.contains("JOB_ID"));
    htlog::explain(text, None, None).iter().map(|it| (it.id, it.fixes.iter().any(acts_on_a_job))).collect()
}

#[test]
fn the_error_is_found_wherever_it_stands_and_no_job_is_invented() {
    let packages = "numpy 2.0\n".repeat(80);
    let mail = |error: &str| format!("Hello,\nmy runs die. This is one:\n\n{error}\n\nCan you help?\n{packages}Thanks");
    for (text, id) in [
        (mail("OSError: [Errno 5] Input/output error: '/nfs/a.jpg'"), "io-error"),
        (mail("    os.link(a, b)\nOSError: [Errno 95] Operation not supported: '/h/a' -> '/h/b'"), "no-hard-links"),
        (mail("Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'pt'"), "unknown"),
        ("Dear all,\nThe run failed.\nNo output was there.\nThe limit was reached maybe.\nRegards".into(), "unknown"),
        ("resources: disk_mb=50000, request_memory=1GB".into(), "unknown"),
        (r"RuntimeError('failed\nstderr:\nERROR: Can\'t find address of local schedd\n')".into(), "schedd-unreachable"),
        ("01/02/26 10:00:00 From submit: ERROR: No such directory: /a\n01/02/26 10:00:00 x".into(), "submit-error"),
        ("-- Failed to fetch ads from: <192.0.2.1:9618> : ap\nSECMAN:2007:Failed".into(), "schedd-unreachable"),
        ("a: /lib64/libc.so.6: version `GLIBC_2.34' not found (required by a)".into(), "missing-software"),
        ("run.sh: line 3: HOME: unbound variable".into(), "missing-software"),
        ("run.sh: line 4: ./fit: Permission denied".into(), "permission-denied"),
        ("RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB".into(), "job-failed"),
        ("Removed by DAGMan (by user alice)".into(), "dag-aborted"),
    ] {
        assert_eq!(explained(&text), [(id, false)], "{text}");
    }
}

#[test]
fn several_unknown_reasons_are_one_finding() {
    let findings = htlog::explain("Zorp failed at stage 1\nThe flux gate is not open today", None, None);
    assert_eq!(findings.iter().map(|it| (it.id, it.evidence.len())).collect::<Vec<_>>(), [("unknown", 2)]);
}

#[test]
fn a_sentence_after_an_errno_has_the_cause_and_a_bad_name_is_no_fault_of_a_disk() {
    let start = "Transfer output files failure at execution point e1 while sending files to access point ap. Details: \
                 reading from file /execute/dir_1/latest: (errno 21) Is a directory";
    assert_eq!(
        explained(&format!("{start}- Transfer of symlinks to directories is not supported."))[0].0,
        "symlink-to-folder"
    );
    assert_eq!(explained(start)[0].0, "submit-error");
}

#[test]
fn a_sites_rule_names_its_figures_and_its_jobs() {
    let desk = Desk::new();
    let rule = "pattern = 'got (?<limit_mb>\\d+), took (?<used_mb>\\d+)'\ncause = 'memory-exceeded'\n\
                advice = 'Move it.'\ncommand = 'move {jobs}'\n";
    desk.write(".config/htlog/sites.toml", format!("[site]\nversion = 2\n[[site.holds]]\n{rule}"));
    desk.write("job.log", ["7.0", "7.1"].map(|id| submitted(id) + &held(id, "got 300, took 900", 26, 0)).concat());
    let finding = desk.json(&["holds"])["findings"][0].take();
    assert_eq!((&finding["facts"]["limit_mb"], &finding["facts"]["used_mb"]), (&json!(300), &json!(900)));
    assert_eq!(commands(&finding)[0], "move -name ap.example.org 7.0 7.1");
    assert!(desk.run(&["explain", "--site", ".config/htlog/sites.toml"]).out.contains("valid, with 1 rule"));
}

#[test]
fn a_raise_is_never_below_the_submit_files_request() {
    let desk = Desk::new();
    let used = event(6, "7.0", "Image size of job updated: 9\n\t85  -  MemoryUsage of job (MB)");
    desk.write("job.log", submitted("7.0") + &started("7.0", "e1") + &used + &held("7.0", "Too much memory", 21, 0));
    assert_eq!(desk.json(&["holds"])["findings"][0]["facts"]["suggested_mb"], json!(null));
    desk.write("job.sub", "executable = x\nlog = job.log\nrequest_memory = 2GB\nqueue\n");
    desk.set_written("job.sub", 1_700_000_000);
    assert_eq!(desk.json(&["holds"])["findings"][0]["facts"]["suggested_mb"], 4096);
}
