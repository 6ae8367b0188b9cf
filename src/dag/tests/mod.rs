mod language;
mod reading;
mod states;

use std::io;
use std::path::{Path, PathBuf};

use super::*;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/dags").join(name)
}

fn read(name: &str) -> DagFiles {
    DagReader::open(&fixture(name)).1
}

/// The graph of the first of these files, each a name and a text.
fn graph_of(files: &[(&str, &str)]) -> Graph {
    let sources = Sources { files: vec![files[0].0.into()], ..Sources::default() };
    build(&sources, &mut |path| {
        let file = files.iter().find(|(name, _)| Path::new(name) == path);
        file.map(|(_, text)| (*text).to_owned()).ok_or(io::ErrorKind::NotFound.into())
    })
}

fn graph(text: &str) -> Graph {
    graph_of(&[("f.dag", text)])
}

fn names_in(state: &DagState, wanted: NodeState) -> Vec<&str> {
    state.counted().filter(|(_, node)| node.state == wanted).map(|(_, node)| &*node.name).collect()
}
