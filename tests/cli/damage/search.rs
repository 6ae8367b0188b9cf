//! A search reads every log once, and names what it cannot prove to be none.

use std::io::Write;
use std::os::unix::fs::symlink;

use super::*;

fn status(desk: &Desk, paths: &[&str]) -> Value {
    desk.json(&[&["status"], paths].concat())
}

fn errors(status: &Value) -> Vec<&str> {
    status["errors"].as_array().unwrap().iter().map(|error| error.as_str().unwrap()).collect()
}

fn zstd(text: &str) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(text.as_bytes(), ruzstd::encoding::CompressionLevel::Fastest)
}

fn bzip2(text: &str) -> Vec<u8> {
    let mut packer = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

/// Each format's name, and a log of one job in it.
fn packed_logs() -> [(&'static str, Vec<u8>); 3] {
    let xz = fs::read(fixture("verdicts/packed/b.log.xz")).unwrap();
    [("xz", xz), ("zst", zstd(&submitted("7.0"))), ("bz2", bzip2(&submitted("7.0")))]
}

#[test]
fn packed_logs_are_read_with_all_their_streams() {
    for (suffix, packed) in packed_logs() {
        let desk = Desk::new();
        desk.write(&format!("a.log.{suffix}"), &packed);
        let events = status(&desk, &[])["events"].as_u64().unwrap();
        desk.write(&format!("a.log.{suffix}"), packed.repeat(2));
        let twice = status(&desk, &[]);
        assert!(events > 0 && twice["events"] == 2 * events && errors(&twice).is_empty(), "{suffix}: {twice}");
    }
}

#[test]
fn a_packed_log_that_is_cut_is_named() {
    for (suffix, packed) in packed_logs() {
        let desk = Desk::new();
        desk.write("a.log", submitted("1.0") + &ended("1.0", 0));
        desk.write(&format!("b.log.{suffix}"), &packed[..packed.len() - 3]);
        let outcome = desk.run(&["status"]);
        assert!(
            outcome.status == 2 && outcome.err.contains(&format!("b.log.{suffix}: cannot read")),
            "{}",
            outcome.err
        );
    }
}

#[test]
fn a_log_in_a_packing_that_we_cannot_read_is_named_with_the_command_that_can() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0"));
    for name in ["b.log.zip", "results.zip"] {
        desk.write(name, b"PK\x03\x04 and so on");
    }
    let status = status(&desk, &[]);
    assert!(matches!(errors(&status)[..], [only] if only.starts_with("b.log.zip") && only.contains("`unzip`")));
}

#[test]
fn backups_and_snapshots_are_not_searched_but_can_be_named() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0"));
    for backup in ["a.log~", ".a.log.swp", "#a.log#", ".snapshot/a.log", ".zfs/a.log", ".ipynb_checkpoints/a.log"] {
        desk.write(backup, submitted("2.0"));
    }
    assert_eq!(status(&desk, &[])["logs"], 1);
    assert_eq!(status(&desk, &["a.log~", ".snapshot"])["logs"], 2);
}

#[test]
fn a_log_with_an_unusual_name_is_found_among_many_outputs() {
    let desk = Desk::new();
    desk.write("job.log", submitted("1.0"));
    for proc in 0..100 {
        desk.write(&format!("job.{proc}.out"), "result\n");
    }
    desk.write("notes.out", submitted("2.0"));
    assert_eq!(status(&desk, &[])["jobs"], 2);
}

#[test]
fn a_log_that_several_paths_lead_to_is_read_once() {
    let desk = Desk::new();
    desk.write("run/a.log", submitted("1.0"));
    symlink("a.log", desk.path("run/latest.log")).unwrap();
    symlink("run", desk.path("link")).unwrap();
    for paths in [&["run"][..], &["run", "link", ".", "run/a.log"], &["run/latest.log", "run"]] {
        let status = status(&desk, paths);
        assert!(status["events"] == 1 && errors(&status).is_empty(), "{paths:?}: {status}");
    }
}

#[test]
fn a_broken_link_is_named_only_if_it_is_named_like_a_log() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0"));
    for link in ["b.log", "data"] {
        symlink("nowhere", desk.path(link)).unwrap();
    }
    assert_eq!(errors(&status(&desk, &[])), ["b.log: no such file or folder"]);
}

#[test]
fn a_closed_log_or_folder_is_named_and_a_closed_key_is_not() {
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65_534;
    let desk = Desk::new();
    for name in ["a.log", "b.log", "closed/c.log", "id_rsa"] {
        desk.write(name, submitted("1.0"));
    }
    let set_mode = |name, mode| fs::set_permissions(desk.path(name), fs::Permissions::from_mode(mode)).unwrap();
    for name in ["b.log", "closed", "id_rsa"] {
        set_mode(name, 0o000);
    }
    let mut command = desk.command(&["status", "--json"]);
    // Nothing is closed to root, so another user runs a copy that they can reach.
    let reachable = Desk::new();
    if rustix::process::geteuid().is_root() {
        assert!(Command::new("cp").arg(command.get_program()).arg(reachable.path("")).status().unwrap().success());
        fs::set_permissions(reachable.path(""), fs::Permissions::from_mode(0o755)).unwrap();
        set_mode("", 0o755);
        command = Command::new(reachable.path("htlog"));
        command.args(["status", "--json", "--no-queue"]).current_dir(desk.path("")).uid(NOBODY);
    }
    let status = Outcome::of(&mut command).json();
    set_mode("closed", 0o755);
    let named: Vec<&str> = errors(&status).iter().map(|error| error.split(':').next().unwrap()).collect();
    assert_eq!(named, ["closed", "b.log"]);
}
