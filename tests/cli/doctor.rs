//! The doctor's verdicts, and where it sends the user.

use super::*;

fn judged(desk: &Desk, path: &str, options: &[&str], variables: &[(&str, &str)]) -> Value {
    let mut command = desk.command(&["doctor", "--json", "--mountinfo", &fixture("login-node.mountinfo"), path]);
    Outcome::of(command.args(options).envs(variables.iter().copied())).json()
}

const HOME: (&str, &str) = ("HOME", "/home/alice");
const LOCAL: &[&str] = &["--schedd-host", "localhost"];
const REMOTE: &[&str] = &["--schedd-host", "sched07.example.org"];

#[test]
fn the_mount_table_alone_gives_each_verdict() {
    let cases: [(&str, &[&str], &[&str]); 9] = [
        ("/scratch/alice", LOCAL, &[]),
        ("/home/alice", REMOTE, &[]),
        ("/scratch/alice", REMOTE, &["schedd-cannot-see"]),
        ("/dev/shm/a", LOCAL, &["volatile-filesystem"]),
        ("/afs/example.org/a", LOCAL, &["afs-needs-token"]),
        ("/mnt/share/a", REMOTE, &["nfs-soft-mount"]),
        ("/mnt/group data/a", REMOTE, &["no-locks"]),
        ("/mnt/cloud/a", LOCAL, &["no-hard-links"]),
        ("/cvmfs/sw.example.org/a", LOCAL, &["read-only"]),
    ];
    for (path, schedd, expected) in cases {
        assert_eq!(ids(&judged(&Desk::new(), path, schedd, &[HOME])), expected, "{path}");
    }
    assert_eq!(
        ids(&judged(&Desk::new(), "/home/alice", LOCAL, &[HOME, ("_condor_log_on_nfs_is_error", "true")])),
        ["nfs-forbidden"]
    );
}

#[test]
fn a_local_disk_is_advised_only_for_a_local_schedd() {
    let target = |schedd| {
        judged(&Desk::new(), "/afs/example.org/a/.htmap", schedd, &[("HOME", "/afs/example.org/a")])["relocate_to"]
            .clone()
    };
    assert!(["/scratch/alice/htmap", "/home/alice/htmap"].contains(&target(LOCAL).as_str().unwrap()));
    assert_eq!([target(REMOTE), target(&[])], ["/home/alice/htmap"; 2]);
    assert_eq!(ids(&judged(&Desk::new(), "/scratch/alice", &[], &[HOME])), ["schedd-unknown"]);
}

#[test]
fn the_change_fits_how_htmap_dir_is_set() {
    let desk = Desk::new();
    let change = |desk: &Desk| {
        commands(&judged(desk, "/tmp/maps", REMOTE, &[("HTMAP_DIR", "/tmp/maps")])["findings"][0])[1].to_owned()
    };
    assert!(change(&desk).starts_with("export HTMAP_DIR=/home/alice/"));
    desk.write(".htmaprc", "HTMAP_DIR = \"/tmp/maps\"\n");
    assert!(change(&desk).starts_with("htmap set HTMAP_DIR /home/alice/"));
}

#[test]
fn a_site_can_add_its_own_profile() {
    let desk = Desk::new();
    desk.write(
        "ours.toml",
        "[ours]\nschedds = [\"sched*.example.org\"]\nallowed = [\"/lustre\"]\nforbidden = [\"/\"]\n",
    );
    let report = judged(&desk, "/home/alice/run", REMOTE, &[HOME, ("HTLOG_SITES", "ours.toml")]);
    assert_eq!((ids(&report), report["relocate_to"].as_str()), (vec!["site-rule"], Some("/lustre/alice/condor-logs")));
    assert!(desk.run(&["doctor", "--site", "nowhere"]).err.contains("cern"));
}

#[test]
fn a_probe_job_overrules_the_mount_table_both_ways_and_leaves_nothing() {
    let desk = Desk::new();
    desk.write("run/keep", "");
    desk.script("condor_q", "");
    desk.script("condor_rm", "echo \"$@\" > removed");
    let probed = |submit: &str, schedd: &[&str]| {
        desk.script("condor_submit", submit);
        let report = desk.json(&[&["doctor", "--probe-schedd", "run"], schedd].concat());
        assert_eq!(fs::read_dir(desk.path("run")).unwrap().count(), 1);
        report
    };
    assert!(
        !ids(&probed("echo event >> $(sed -n 's/^log = //p'); echo 9.0 - 9.0", REMOTE)).contains(&"schedd-cannot-see")
    );
    assert_eq!(fs::read_to_string(desk.path("removed")).unwrap(), "-name sched07.example.org 9.0\n");
    assert_eq!(ids(&probed("echo 9.0 - 9.0", LOCAL))[0], "schedd-cannot-see");
    let refused = probed("echo 'ERROR: The log must be in your home' >&2; exit 1", LOCAL);
    assert!(ids(&refused)[0] == "site-rule" && refused.to_string().contains("must be in your home"));
}

#[test]
fn a_missing_log_brings_the_verdict() {
    let desk = Desk::new();
    let outcome = Outcome::of(
        desk.command(&["holds", "--json", "/proc/none/job.log"]).env("_CONDOR_SCHEDD_HOST", "ap.example.org"),
    );
    let report = outcome.json();
    assert!(outcome.status == 2 && ids(&report)[0] == "schedd-cannot-see" && ids(&report).contains(&"log-missing"));
}
