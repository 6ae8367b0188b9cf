use std::fs;
use std::path::Path;

use proptest::prelude::*;
use rustix::fs::{CWD, FileType, Mode};
use rustix::io::Errno;

use super::*;

/// Each sample is a stderr, a line `=> ` with its error, and a line `%%`.
#[test]
fn the_line_that_a_person_would_quote() {
    for sample in include_str!("samples.txt").split("\n%%\n") {
        let (text, expected) = sample.rsplit_once("\n=> ").unwrap();
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            let found = find_error(&text).map_or("nothing".into(), |error| error.text);
            assert_eq!(found, expected.trim_end(), "in:\n{text}");
        }
    }
}

#[test]
fn only_a_runtimes_last_words_are_a_crash() {
    for sample in include_str!("crashes.txt").split("\n%%\n") {
        let (text, expected) = sample.rsplit_once("\n=> ").unwrap();
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            let found = Stderr::of(&text, true).crash.map_or("nothing".into(), |crash| crash.error.text);
            assert_eq!(found, expected.trim_end(), "in:\n{text}");
        }
    }
}

#[test]
fn colours_and_progress_bars_are_left_out() {
    let error = find_error("a\n 10%|#\r 20%|##\r\x1b[31mKeyError\x1b[0m: 'pt'\n\n").unwrap();
    assert_eq!((error.text.as_str(), error.line, error.is_recognised), ("KeyError: 'pt'", 2, true));
}

#[test]
fn an_error_long_before_the_end_is_not_the_cause() {
    let error = find_error(&format!("a.sh: line 1: module: command not found\n{}boom", "step\n".repeat(99))).unwrap();
    assert_eq!((error.text.as_str(), error.is_recognised), ("boom", false));
}

fn kind(text: &str) -> ErrorKind {
    find_error(text).unwrap().kind
}

#[test]
fn missing_software_is_named() {
    for (text, software, name) in [
        ("ModuleNotFoundError: No module named 'scipy'", Software::PythonModule, "scipy"),
        ("python: Error while finding a.b (ModuleNotFoundError: No module named 'a')", Software::PythonModule, "a"),
        ("/x/run.sh: line 9: python: command not found", Software::Command, "python"),
        ("/x/fit.sh: 12: root: not found", Software::Command, "root"),
        ("/usr/bin/env: ‘python3’: No such file or directory", Software::Command, "python3"),
        ("Error in library(sf) : there is no package called ‘sf’", Software::RPackage, "sf"),
        ("ERROR: LoadError: ArgumentError: Package CSV not found in current path.", Software::JuliaPackage, "CSV"),
        ("Caused by: java.lang.ClassNotFoundException: org.x.Y", Software::JavaClass, "org.x.Y"),
        (
            "ImportError: libGL.so.1: cannot open shared object file: No such file",
            Software::SharedLibrary,
            "libGL.so.1",
        ),
    ] {
        assert_eq!(kind(text), ErrorKind::MissingSoftware(MissingSoftware { software, name: name.into() }), "{text}");
    }
}

#[test]
fn a_fault_of_the_jobs_environment_is_told_from_one_that_looks_like_it() {
    for (text, expected) in [
        (
            "./a: /lib64/libc.so.6: version `GLIBC_2.34' not found (required by ./a)",
            ErrorKind::OldLibrary("GLIBC_2.34".into()),
        ),
        ("ValueError: version 'run_2' not found", ErrorKind::Other),
        ("KeyError: 'HOME'", ErrorKind::NoHome),
        ("a.sh: line 2: HOME: unbound variable", ErrorKind::NoHome),
        ("PermissionError: [Errno 13] Permission denied: '/.cache'", ErrorKind::NoHome),
        ("KeyError: 'JAVA_HOME'", ErrorKind::Other),
        (r"a.sh: line 2: $'\r': command not found", ErrorKind::WindowsLineEnds),
    ] {
        assert_eq!(kind(text), expected, "{text}");
    }
}

#[test]
fn storage_errors_have_their_errno_and_path() {
    for (text, fault, errno, path) in [
        ("OSError: [Errno 28] No space left on device", StorageFault::NoSpace, Errno::NOSPC, None),
        ("OSError: [Errno 122] Quota dépassé: '/h/a b'", StorageFault::Quota, Errno::DQUOT, Some("/h/a b")),
        ("/s/run.sh: line 3: /d/x: Read-only file system", StorageFault::ReadOnly, Errno::ROFS, Some("/d/x")),
        ("/s/run.sh: line 3: echo: write error: Input/output error", StorageFault::Io, Errno::IO, None),
        ("touch: cannot touch '/afs/x': File too large", StorageFault::DirectoryFull, Errno::FBIG, Some("/afs/x")),
        ("OSError: Operation not permitted: '/a' -> '/b'", StorageFault::NoHardLinks, Errno::PERM, Some("/b")),
        ("OSError: Unable to open file (unable to lock file)", StorageFault::NoLocks, Errno::NOLCK, None),
    ] {
        assert_eq!(kind(text), ErrorKind::Storage(StorageError { fault, errno, path: path.map(Into::into) }), "{text}");
    }
}

#[test]
fn near_misses_have_no_kind() {
    for text in [
        "git@example.org: Permission denied (publickey).",
        "run.sh: line 2: ./fit: Permission denied",
        "Error: sample: not found",
        "torch.OutOfMemoryError: CUDA out of memory.",
        "    os.symlink(a, b)\nOSError: [Errno 95] Operation not supported: '/a' -> '/b'",
        "OSError: [Errno 27] File too large: '/tmp/x'",
        "Error: Killed 3 of the workers",
    ] {
        assert_eq!(kind(text), ErrorKind::Other, "{text}");
    }
    assert_eq!(kind("Error: cannot allocate vector of size 7.5 Gb"), ErrorKind::OutOfMemory);
    assert_eq!(kind("run.sh: line 3:  4102 Killed                  python fit.py"), ErrorKind::Killed);
}

#[test]
fn paths_numbers_and_items_do_not_part_a_group() {
    let key = |text, own| group_key(&find_error(text).unwrap(), &[own]);
    assert_eq!(key("Error: no bee in bee_x.csv", "bee"), key("Error: no elk in elk_x.csv", "elk"));
    assert_eq!(key("OSError: '/a/b.h5' at -1.5e-3", ""), key("OSError: 'c/d' at 7", ""));
    assert_eq!(key("/dir_1/a.sh: 3: x: not found", ""), key("b.sh: line 7: x: command not found", ""));
    assert_eq!(key("a: line 1: 7 Killed   ./bwa a.fa", ""), key("a: line 1: 8 Killed   ./bwa bc.fq > x", ""));
    assert_ne!(key("KeyError: 'pt'", ""), key("KeyError: 'eta'", ""));
    assert_ne!(key("a.sh: 3: python2: not found", ""), key("a.sh: 3: python3: not found", ""));
}

#[test]
fn only_the_end_of_a_plain_file_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("job.err");
    fs::write(&path, "\u{feff}one\nKeyError: 1\n").unwrap();
    let small = read_stderr(&path).unwrap();
    assert_eq!((small.line_number(), small.end.as_str()), (Some(2), "one\nKeyError: 1\n"));

    fs::write(&path, format!("{}KeyError: 1\n", "step\n".repeat(50_000))).unwrap();
    let large = read_stderr(&path).unwrap();
    assert_eq!((large.line_number(), large.error.unwrap().text.as_str()), (None, "KeyError: 1"));

    fs::File::create(&path).unwrap().set_len(1 << 32).unwrap();
    let zeros = read_stderr(&path).unwrap();
    assert!(zeros.error.is_none() && zeros.end.len() < 500);

    let fifo = folder.path().join("fifo");
    rustix::fs::mknodat(CWD, &fifo, FileType::Fifo, Mode::RUSR, 0).unwrap();
    for path in [&fifo, folder.path(), Path::new("/dev/zero")] {
        assert_eq!(read_stderr(path).unwrap_err().to_string(), "it is not a plain file");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(15), ..Default::default() })]

    #[test]
    fn any_text_gives_a_short_printable_line(text in "(Error: |\n|\r|  File \"|\x1b|é|:|.){0,600}") {
        if let Some(error) = find_error(&text) {
            prop_assert!(error.text.len() < 500 && !error.text.contains(char::is_control));
            prop_assert!(error.line <= text.split('\n').count());
        }
    }
}
