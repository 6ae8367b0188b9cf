//! Entry points for the targets in `.fuzz/`. They exist only in a fuzzing build.

use crate::event::{Depth, classad, frame};
use crate::job::timeline::narrate;
use crate::job::{Ledger, Names, Step};

/// Frames any form of log, and takes every event through its parsers and the state machine.
pub fn log(text: &str) {
    let mut ledger = Ledger::default();
    for is_end in [false, true] {
        for event in &frame(text, is_end).events {
            serde_json::to_vec(event).expect("an event serializes");
            narrate(event);
            for depth in [Depth::Outcome, Depth::Usage, Depth::Accounting] {
                let step = Step::of(event, Some(0), depth, &mut Names::default());
                ledger.apply_all(Some(depth as u32), step);
            }
        }
    }
}

/// Parses an expression, and `Name = value` lines.
pub fn classad(text: &str) {
    crate::event::expression::Expression::parse(text).and_then(|expression| expression.evaluate());
    for (_, value) in classad::long_form(text) {
        serde_json::to_vec(&value).expect("a value serializes");
    }
}

/// Looks for an exception's text in a pickle.
pub fn pickle(bytes: &[u8]) {
    crate::htmap::pickle::status(bytes);
    crate::htmap::pickle::field(bytes, b"exception_msg");
}

/// Reads a DAG. Form feeds part its file, its `.dagman.out` or rescue file, and the files `a`, `b` and so on.
pub fn dag(text: &str) {
    use crate::dag::{DagFiles, DagState, Sources, build, fold};

    let parts: Vec<&str> = text.split('\x0c').collect();
    let sources = Sources { files: vec!["0".into()], ..Sources::default() };
    let graph = build(&sources, &mut |path| {
        let part = match path.as_os_str().as_encoded_bytes().first() {
            Some(letter @ b'a'..=b'z') => parts.get(usize::from(letter - b'a') + 2),
            _ => parts.first(),
        };
        part.map(|text| (*text).to_owned()).ok_or(std::io::ErrorKind::NotFound.into())
    });
    graph.cycle();
    for node in graph.nodes.iter().take(100) {
        node.macros();
    }
    let mut files = parts.get(1).and_then(|text| DagFiles::of_pasted(text)).unwrap_or_default();
    let graph = files.graph.insert(graph).clone();
    let state = DagState::of(&files, &Default::default(), None);
    assert_eq!(state.counts.total(), state.counted().count() as u64 + state.unnamed.total());
    fold(&graph, &state);
}

/// Expands a submit file and writes a rerun of it. What follows a form feed is every file that it names.
pub fn submit(text: &str) {
    use crate::submit::{Files, Recipe, RerunOf, SubmitFile, group_by_file, write_file};

    struct OneText<'t>(&'t str);
    impl Files for OneText<'_> {
        fn read(&self, _: &str) -> std::io::Result<String> {
            Ok(self.0.into())
        }
        fn matching(&self, _: &str) -> std::io::Result<Vec<String>> {
            Ok(self.0.lines().map(String::from).collect())
        }
    }
    let (text, other) = text.split_once('\x0c').unwrap_or((text, ""));
    let file = SubmitFile::parse("job.sub", text, &OneText(other), &[], &[]);
    crate::presubmit::check_lines(&file);
    let mut again = Vec::new();
    let later = file.templates().take(3).filter_map(|template| file.job_from(template.key.start, 1, 0));
    for proc in (0..4).filter_map(|process| file.job(1, process)).chain(later) {
        let _ = (proc.executable(), proc.log(), proc.stderr(), proc.item(), proc.success_exit_code());
        let _ = proc.arguments().map(|arguments| arguments.words());
        let _ = proc.macros_from_log("/a".as_ref(), other.as_ref());
        let recipe = Recipe::new(proc, RerunOf { id: crate::JobId::new(1, 0), stamp: 0 }, Some("/a".as_ref()));
        if recipe.check().is_ok() {
            again.push(recipe);
        }
    }
    for group in group_by_file(&again) {
        write_file(&group.iter().map(|&index| &again[index]).collect::<Vec<_>>(), "");
    }
    crate::stderr::Stderr::of(text, true);
}
