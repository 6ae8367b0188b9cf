//! Verdicts on facts recorded from real OpenAFS, NFS and Samba under a real schedd.

use std::path::Path;

use rustix::io::Errno;

use super::checkup::Checkup;
use super::site::Site;
use crate::diagnose::finding::{Finding, Severity};
use crate::diagnose::registry::rules;
use crate::diagnose::rule::Section;
use crate::event::JobId;
use crate::htmap::Origin;
use crate::schedd::{Proof, Whereabouts};
use crate::snapshot::doctor::{Facts, LogFolder, Logger, Setting, Work, WrittenLog};
use crate::storage::{Afs, DanglingLink, Filesystem, MountTable, Outcome, Place, Probe, Quota};

const AFS: &str = "/afs/example.org/user/alice/run";
const NFS: &str = "/nfs/v3/alice/run";
const UNDER_QUOTA: &str = "ap.example.org:/export       2       0   10240       0       2       0       0       0";
const OVER_QUOTA: &str = "ap.example.org:/export   10240*      0   10240       0       3       0       0       0";

fn folder(path: &str) -> LogFolder {
    let table = MountTable::parse(include_str!("../../../tests/fixtures/storage/lab.mountinfo")).unwrap();
    let mut place = Place { exists: true, folder: Some(path.into()), ..Place::in_table(Path::new(path), &table) };
    match place.filesystem() {
        Filesystem::Afs => place.afs = Some(Afs { has_token: Some(true), is_open: Some(false), ..Afs::default() }),
        Filesystem::Nfs => (place.quota, place.space.free_bytes) = (Quota::of_table(UNDER_QUOTA, 0), Some(168 << 20)),
        _ => {}
    }
    LogFolder::of(place)
}

fn over_quota(path: &str) -> LogFolder {
    let mut folder = folder(path);
    folder.place.quota = Quota::of_table(OVER_QUOTA, 0);
    folder
}

fn facts(path: &str) -> Facts {
    let setting = Setting {
        user: Some("alice".into()),
        host: Some("login.example.org".into()),
        schedd: Whereabouts::Remote(Some("ap.example.org".into())),
        sends_credentials: Some(false),
        ..Setting::default()
    };
    let candidates = ["/home/alice/condor-logs", "/nfs/soft/alice/condor-logs", "/nfs/v4/alice/condor-logs"];
    Facts { folder: folder(path), setting, candidates: candidates.map(folder).into(), ..Facts::default() }
}

fn held_job(folder: &str) -> Logger {
    let log = Path::new(folder).join("a.log");
    Logger { id: JobId::new(7, 0), log, submitted: 100, has_ended: false, is_waiting: true, has_credential: false }
}

fn ended_job(folder: &str) -> Logger {
    Logger { has_ended: true, is_waiting: false, ..held_job(folder) }
}

fn probed(probe: Probe, errno: Option<Errno>) -> Outcome {
    Outcome { probe, failure: errno.map(|errno| errno.to_string()), errno }
}

fn ids(facts: &Facts) -> Vec<&'static str> {
    Checkup::from_facts(facts).findings.iter().map(|finding| finding.id).collect()
}

fn first(facts: &Facts) -> Finding {
    Checkup::from_facts(facts).findings.remove(0)
}

fn commands(finding: &Finding) -> Vec<&str> {
    finding.fixes.iter().filter_map(|fix| fix.command.as_deref()).collect()
}

fn target(facts: &Facts) -> Option<String> {
    Checkup::from_facts(facts).relocate_to.map(|path| path.display().to_string())
}

#[test]
fn a_log_that_never_came_makes_afs_an_error_with_the_whole_way_out() {
    let mut facts = facts(AFS);
    assert_eq!((first(&facts).id, first(&facts).severity), ("afs-needs-token", Severity::Warning));
    facts.folder.lost = vec![held_job(AFS)];
    let (copy_name, submit_file) = ("run".into(), "a.sub".into());
    facts.work = Some(Work { folder: AFS.into(), copy_name, bytes: 90, submit_file, names_its_folder: false });
    assert_eq!((ids(&facts), first(&facts).severity), (vec!["afs-needs-token"], Severity::Error));
    let copy = "/nfs/v4/alice/condor-logs/run";
    assert_eq!(
        commands(&first(&facts)),
        [
            "mkdir -p /nfs/v4/alice/condor-logs",
            "htlog doctor --probe-schedd /nfs/v4/alice/condor-logs",
            "condor_rm 7.0",
            &format!("mkdir {copy} && cp -R {AFS}/. {copy}"),
            &format!("cd {copy} && condor_submit ./a.sub"),
        ]
    );
}

#[test]
fn the_history_alone_makes_it_likely_until_a_later_log_is_written() {
    let mut facts = facts(AFS);
    facts.folder.lost = vec![ended_job(AFS)];
    assert_eq!((first(&facts).severity, first(&facts).certain), (Severity::Error, false));
    facts.folder.written = Some(WrittenLog { path: "b.log".into(), time: 200 });
    assert_eq!(ids(&facts), [""; 0]);
    facts.folder.lost = vec![held_job(AFS)];
    assert_eq!(ids(&facts), ["afs-needs-token"]);
}

#[test]
fn a_job_that_carried_a_credential_is_no_sign_of_a_missing_token() {
    let mut facts = facts(AFS);
    facts.folder.lost = vec![Logger { has_credential: true, ..ended_job(AFS) }];
    assert!(!Checkup::from_facts(&facts).has_error());
}

#[test]
fn a_failed_probe_on_afs_is_an_effect_of_the_missing_token() {
    let mut facts = facts(AFS);
    facts.folder.proof = Some(Proof::NeverCame { job: "7.0".into() });
    let findings = Checkup::from_facts(&facts).findings;
    let causes: Vec<_> = findings.iter().map(|finding| (finding.id, finding.caused_by)).collect();
    assert_eq!(causes, [("afs-needs-token", None), ("schedd-cannot-see", Some("afs-needs-token"))]);
}

#[test]
fn an_access_list_that_lets_the_schedd_in_leaves_nothing_to_warn_of() {
    let mut facts = facts(AFS);
    assert!(!format!("{:?}", first(&facts)).contains("setacl"));
    facts.folder.place.afs = Some(Afs { is_open: Some(true), ..Afs::default() });
    assert_eq!(ids(&facts), [""; 0]);
}

#[test]
fn from_tmp_at_cern_the_move_to_afs_comes_with_the_credential() {
    let mut facts = facts("/tmp/alice/htmap");
    facts.setting.site = Site::built_in().into_iter().find(|site| site.name == "cern");
    facts.setting.htmap = Some(Origin::Variable);
    facts.candidates.push(folder("/afs/example.org/user/alice/htmap"));
    assert_eq!(target(&facts).unwrap(), "/afs/example.org/user/alice/htmap");
    let steps = commands(&first(&facts)).join("\n");
    for line in ["export HTMAP_DIR=/afs/", "htcondor.Credd()", "htcondor2.Credd()", "SendCredential"] {
        assert!(steps.contains(line), "{line} is not in {steps}");
    }
    // From AFS itself there is nowhere to go, and the credential is the answer.
    facts.folder = folder(AFS);
    assert_eq!(target(&facts), None);
    assert!(commands(&first(&facts))[0].contains("Credd()"));
}

#[test]
fn afs_is_not_advised_where_no_job_can_carry_a_token() {
    let mut facts = Facts { candidates: vec![folder(AFS)], ..facts("/tmp/run") };
    assert_eq!(target(&facts), None);
    facts.setting.sends_credentials = Some(true);
    assert_eq!(target(&facts).unwrap(), AFS);
}

#[test]
fn with_no_place_left_it_gives_the_message_for_the_admins() {
    let facts = Facts { candidates: vec![over_quota("/nfs/v4/alice/condor-logs")], ..facts("/tmp/run") };
    assert_eq!(target(&facts), None);
    let message = first(&facts).fixes.remove(0).text;
    for part in ["admins", "user alice", "schedd ap.example.org", "/tmp/run", "/nfs/v4/alice (quota-exceeded)"] {
        assert!(message.contains(part), "{part} is not in {message}");
    }
}

#[test]
fn a_candidate_whose_probe_job_fails_gives_way_to_the_next() {
    let mut facts = facts("/tmp/run");
    facts.candidates[2].proof = Some(Proof::NeverCame { job: "7.0".into() });
    assert_eq!(target(&facts).unwrap(), "/nfs/soft/alice/condor-logs");
    facts.candidates[0].proof = Some(Proof::Written { job: "8.0".into() });
    assert_eq!(target(&facts).unwrap(), "/home/alice/condor-logs");
}

#[test]
fn a_log_that_the_schedd_has_just_written_clears_a_local_disk() {
    let mut facts = facts("/home/alice/run");
    assert_eq!(ids(&facts), ["schedd-cannot-see"]);
    facts.folder.written = Some(WrittenLog { path: "a.log".into(), time: 200 });
    assert_eq!(ids(&facts), [""; 0]);
}

#[test]
fn a_shared_folder_is_in_doubt_only_while_a_queued_job_loses_its_log() {
    let mut facts = facts(NFS);
    facts.folder.lost = vec![ended_job(NFS)];
    assert_eq!(ids(&facts), [""; 0]);
    facts.folder.lost = vec![held_job(NFS)];
    let finding = first(&facts);
    assert_eq!((finding.id, finding.certain), ("schedd-cannot-see", false));
    assert!(commands(&finding).iter().all(|command| !command.contains("condor_rm")));
}

#[test]
fn the_room_shown_is_the_quotas() {
    let checkup = Checkup::from_facts(&facts(NFS));
    assert!(checkup.filesystem.summary.ends_with("with 2 KB of your 10 MB quota used") && checkup.findings.is_empty());
    assert_eq!(checkup.filesystem.free_bytes, Some(10_238 * 1024));
}

#[test]
fn a_full_quota_is_not_fled_to_another_folder_of_its_export() {
    let facts = Facts { folder: over_quota(NFS), ..facts(NFS) };
    assert_eq!((ids(&facts), target(&facts)), (vec!["quota-exceeded"], None));
}

#[test]
fn hard_links_are_judged_by_trial_and_between_folders() {
    let mut samba = facts("/smb/alice");
    assert_eq!((first(&samba).id, first(&samba).certain), ("no-hard-links", false));
    samba.folder.place.probes = vec![probed(Probe::HardLink, None), probed(Probe::HardLinkAcross, None)];
    assert_eq!(ids(&samba), [""; 0]);
    let mut afs = facts(AFS);
    afs.folder.place.probes = vec![probed(Probe::HardLink, None), probed(Probe::HardLinkAcross, Some(Errno::XDEV))];
    assert_eq!(ids(&afs), ["afs-needs-token", "no-hard-links"]);
}

#[test]
fn a_session_with_no_token_is_told_to_get_one() {
    let mut facts = facts(AFS);
    facts.folder.place.refusal = Some(Errno::ACCESS);
    assert!(commands(&first(&facts))[0].starts_with("fs listacl"));
    facts.folder.place.afs = Some(Afs { has_token: Some(false), ..Afs::default() });
    assert_eq!(commands(&first(&facts)), ["kinit && aklog"]);
}

#[test]
fn an_io_error_is_laid_to_a_soft_mount_only() {
    let failing = |path| {
        let mut facts = facts(path);
        facts.folder.place.refusal = Some(Errno::IO);
        ids(&facts)
    };
    assert_eq!(failing("/nfs/soft/alice"), ["nfs-soft-mount", "io-error"]);
    assert_eq!(failing(NFS), ["io-error"]);
}

#[test]
fn a_mount_that_hangs_is_named_and_its_export_is_not_advised() {
    let mut facts = facts(NFS);
    facts.folder.place.unresponsive = true;
    assert_eq!((first(&facts).summary.as_str(), target(&facts)), ("The filesystem at /nfs/v3 does not answer", None));
}

#[test]
fn room_is_low_only_below_its_limit_and_gone_only_at_zero() {
    let with = |free_mb: u64, free_inodes| {
        let mut facts = facts(NFS);
        facts.folder.place.quota = None;
        facts.folder.place.space.free_bytes = Some(free_mb << 20);
        facts.folder.place.space.free_inodes = Some(free_inodes);
        ids(&facts)
    };
    assert_eq!(with(100, 1), [""; 0]);
    assert_eq!(with(99, 1), ["low-space"]);
    assert_eq!(with(0, 1), ["no-space"]);
    assert_eq!(with(100, 0), ["no-inodes"]);
}

#[test]
fn an_append_that_fails_for_lack_of_room_is_not_unsafe() {
    let appended = |errno| {
        let mut facts = facts(NFS);
        facts.folder.place.probes = vec![probed(Probe::Append, errno)];
        ids(&facts).contains(&"unsafe-append")
    };
    assert_eq!([Some(Errno::OPNOTSUPP), Some(Errno::NOSPC), None].map(appended), [true, false, false]);
}

#[test]
fn a_probe_job_that_was_not_sent_proves_nothing() {
    let mut facts = facts(NFS);
    facts.folder.proof = Some(Proof::Untested("condor_submit is not on the PATH".into()));
    assert_eq!(ids(&facts), ["probe-failed"]);
    facts.folder.proof = Some(Proof::Written { job: "7.0".into() });
    assert_eq!(ids(&facts), [""; 0]);
}

#[test]
fn every_rule_of_storage_can_fire() {
    type Change = fn(&mut Facts);
    let cases: [(&str, Change); 16] = [
        (AFS, |_| {}),
        ("/tmp/run", |_| {}),
        ("/smb/alice", |_| {}),
        ("/nfs/soft/alice", |_| {}),
        ("/home/alice/run", |facts| facts.setting.schedd = Whereabouts::Unknown),
        ("/tmp/run", |facts| facts.setting.schedd = Whereabouts::Local),
        ("/eos/user/a", |facts| facts.setting.site = Site::built_in().into_iter().find(|site| site.name == "cern")),
        (NFS, |facts| facts.folder.place.unresponsive = true),
        (NFS, |facts| facts.setting.nfs_is_error = true),
        (NFS, |facts| facts.folder.place.refusal = Some(Errno::ROFS)),
        (NFS, |facts| facts.folder.place.space.free_inodes = Some(0)),
        (NFS, |facts| (facts.folder.place.quota, facts.folder.place.space.free_bytes) = (None, Some(1 << 20))),
        (NFS, |facts| facts.folder.place.dangling = Some(DanglingLink { link: NFS.into(), target: "/gone".into() })),
        (NFS, |facts| facts.folder.proof = Some(Proof::Untested("no condor_submit".into()))),
        (NFS, |facts| facts.folder.place.probes = vec![probed(Probe::Lock, Some(Errno::NOLCK))]),
        (NFS, |facts| facts.folder.place.probes = vec![probed(Probe::Append, Some(Errno::OPNOTSUPP))]),
    ];
    let mut fired = Vec::new();
    for (path, change) in cases {
        let mut facts = facts(path);
        change(&mut facts);
        fired.extend(ids(&facts));
    }
    let storage = rules().map(|rule| rule.id).filter(|id| id.section() == Section::Storage);
    assert_eq!(storage.map(|id| id.name()).filter(|id| !fired.contains(id)).collect::<Vec<_>>(), [""; 0]);
}
