//! The files on disk, as they are found and as they grow.

use std::fs;
use std::io::Write;
use std::time::Duration;

use super::super::message::without_stamp;
use super::*;
use crate::{ErrorKind, os};

fn summary(files: &DagFiles) -> String {
    let state = DagState::of(files, &Default::default(), None);
    format!("{:?} {:?} {:?}", state.outcome, state.stop, state.nodes)
}

#[test]
fn reading_on_equals_a_fresh_read() {
    let folder = tempfile::tempdir().unwrap();
    let dag = folder.path().join("r.dag");
    fs::copy(fixture("rescued/r.dag"), &dag).unwrap();
    let (mut reader, mut files) = DagReader::open(&dag);
    let mut output = fs::File::create(names::beside(&dag, names::OUTPUT)).unwrap();
    for piece in fs::read(fixture("rescued/r.dag.dagman.out")).unwrap().chunks(211) {
        output.write_all(piece).unwrap();
        assert!(reader.refresh(&mut files));
        assert_eq!(summary(&files), summary(&DagReader::open(&dag).1));
    }
    assert!(!reader.refresh(&mut files));

    fs::copy(fixture("big/big.dag.dagman.out"), names::beside(&dag, names::OUTPUT)).unwrap();
    reader.refresh(&mut files);
    assert_eq!(summary(&files), summary(&DagReader::open(&dag).1));
}

#[test]
fn paths_start_where_the_dag_was_submitted() {
    let below = read("below/dags/a.dag");
    assert_eq!((below.folder, &*below.graph.unwrap().nodes[0].folder), (fixture("below"), Path::new("")));
    let own = read("usedagdir-23/one/a.dag");
    assert_eq!((own.folder, &*own.graph.unwrap().nodes[0].folder), (fixture("usedagdir-23"), Path::new("one")));
    assert_eq!(own.launch.as_ref().unwrap().options, ["-usedagdir"]);
    assert_eq!(own.launch.unwrap().folder(Path::new("a.dag")), Some("..".into()));
}

#[test]
fn several_files_are_one_dag() {
    let files = read("several/a.dag");
    assert_eq!(files.rescue.unwrap().failed, ["1.A".into()]);
    let names: Vec<_> = files.graph.unwrap().nodes.into_iter().map(|node| node.name.to_string()).collect();
    assert_eq!(names, ["0.A", "0.B", "1.A", "1.B", "1.s+1.X"]);
}

#[test]
fn stamps_of_any_site_are_dropped() {
    let stamps =
        ["12/26/26 04:41:26 ", "2026-12-26T04:41:26.123 (pid:7) (D_ALWAYS) ", "Dec 26 04:41:26 ", "1798260080 ", ""];
    for stamp in stamps {
        assert_eq!(without_stamp(&format!("{stamp}    7    0")), "    7    0", "{stamp}");
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("f.dag.dagman.out")).unwrap();
    let files = DagReader::open(&folder.path().join("f.dag")).1;
    let paths: Vec<_> = files.unreadable.iter().map(|it| it.path.clone()).collect();
    assert_eq!(paths, [folder.path().join("f.dag.dagman.out")]);
}

#[test]
fn an_output_with_old_line_ends_is_refused_and_one_with_crlf_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let (dag, text) = (folder.path().join("r.dag"), fs::read_to_string(fixture("rescued/r.dag.dagman.out")).unwrap());
    let with_line_ends = |end: &str| {
        fs::write(names::beside(&dag, names::OUTPUT), text.replace('\n', end)).unwrap();
        DagReader::open(&dag).1
    };
    assert_eq!(summary(&with_line_ends("\r\n")), summary(&with_line_ends("\n")));
    let files = with_line_ends("\r");
    assert!(files.run.is_none() && files.unreadable[0].to_string().contains("carriage return"));
}

#[test]
fn a_sub_dag_does_not_take_the_inherited_batch_id_for_its_own_cluster() {
    assert_eq!(read("sub/outer.dag").run.unwrap().cluster, Some(20));
    assert_eq!(read("sub/inner.dag").run.unwrap().cluster, None);
}

#[test]
fn a_filesystem_that_hangs_is_reported_and_what_was_read_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let dag = folder.path().join("f.dag");
    fs::write(&dag, "JOB A a.sub\n").unwrap();
    let (mut reader, mut files) = DagReader::open(&dag);
    let node_count = |files: &DagFiles| files.graph.as_ref().unwrap().nodes.len();

    // A call that hangs marks its folder as a dead mount does.
    let (come_back, server) = std::sync::mpsc::channel::<()>();
    assert_eq!(os::within(Duration::from_secs(1), folder.path(), move |_| server.recv()), None);
    fs::write(&dag, "JOB A a.sub\nJOB B b.sub\n").unwrap();
    assert!(reader.is_outdated(os::PATIENCE) && reader.refresh(&mut files));
    assert_eq!(files.errors().map(|error| error.kind()).collect::<Vec<_>>(), [ErrorKind::Unresponsive]);
    assert_eq!(node_count(&files), 1);
    assert!(!reader.is_outdated(os::PATIENCE));

    drop(come_back);
    while os::is_unresponsive(&dag) {
        std::thread::yield_now();
    }
    assert!(reader.is_outdated(os::PATIENCE) && reader.refresh(&mut files));
    assert_eq!((files.errors().count(), node_count(&files)), (0, 2));
}
