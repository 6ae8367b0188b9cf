//! The names of the files that belong to a DAG.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(crate) const OUTPUT: &str = ".dagman.out";
pub(crate) const NODES_LOG: &str = ".nodes.log";
pub(crate) const MANAGER_LOG: &str = ".dagman.log";
pub(super) const SUBMIT_FILE: &str = ".condor.sub";
pub(super) const METRICS: &str = ".metrics";
pub(super) const LOCK: &str = ".lock";
pub(crate) const HALT: &str = ".halt";

/// Endings that only DAGMan gives, whatever the DAG file is called.
const OWN_ENDINGS: [&str; 3] = [OUTPUT, NODES_LOG, MANAGER_LOG];
/// Endings that other programs give too, so they count only after `.dag`.
const COMMON_ENDINGS: [&str; 6] = [SUBMIT_FILE, METRICS, LOCK, HALT, ".lib.out", ".lib.err"];

/// The DAG file that `path` is, or belongs to, by its name alone.
pub(crate) fn dag_of(path: &Path) -> Option<PathBuf> {
    let name = unpacked(path)?;
    let without = |ending: &&str| name.strip_suffix(ending.as_bytes());
    let stem = OWN_ENDINGS
        .iter()
        .find_map(without)
        .or_else(|| without_rescue(name))
        .or_else(|| COMMON_ENDINGS.iter().find_map(without).or(Some(name)).filter(|stem| is_dag_name(stem)))?;
    (!stem.is_empty()).then(|| path.with_file_name(OsStr::from_bytes(stem)))
}

/// A log may have been packed since the run.
fn unpacked(path: &Path) -> Option<&[u8]> {
    let name = path.file_name()?.as_bytes();
    let is_packed_log = path.file_stem().is_some_and(|stem| stem.as_bytes().ends_with(b".log"));
    let packings = ["gz", "bz2", "xz", "zst"];
    let is_packed = is_packed_log && path.extension().is_some_and(|it| packings.iter().any(|packing| it == *packing));
    if is_packed { path.file_stem().map(OsStr::as_bytes) } else { Some(name) }
}

pub(crate) fn is_manager_log(path: &Path) -> bool {
    unpacked(path).is_some_and(|name| name.ends_with(MANAGER_LOG.as_bytes()))
}

/// Whether it is one of a DAG's two event logs.
pub(crate) fn is_log(path: &Path) -> bool {
    is_manager_log(path) || unpacked(path).is_some_and(|name| name.ends_with(NODES_LOG.as_bytes()))
}

/// Whether only a run of a DAG leaves such a file.
pub(crate) fn is_left_by_a_run(path: &Path) -> bool {
    let name = path.as_os_str().as_bytes();
    name.ends_with(OUTPUT.as_bytes())
        || name.ends_with(b".dag.metrics")
        || without_rescue(name).is_some_and(is_dag_name)
}

fn is_dag_name(name: &[u8]) -> bool {
    name.last_chunk::<4>().is_some_and(|ending| ending.eq_ignore_ascii_case(b".dag"))
}

fn without_rescue(name: &[u8]) -> Option<&[u8]> {
    let (rest, digits) = name.split_last_chunk::<3>()?;
    let stem = rest.strip_suffix(b".rescue").filter(|_| digits.iter().all(u8::is_ascii_digit))?;
    Some(stem.strip_suffix(b"_multi").unwrap_or(stem))
}

/// The file of `dag` with that ending.
pub(crate) fn beside(dag: &Path, ending: &str) -> PathBuf {
    let mut name = dag.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

pub(super) fn rescue_file(dag: &Path, has_several_files: bool, number: u32) -> PathBuf {
    beside(dag, &format!("{}.rescue{number:03}", if has_several_files { "_multi" } else { "" }))
}

pub(super) fn rescue_number(file: &str) -> Option<u32> {
    file.rsplit_once(".rescue")?.1.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_file_of_a_dag_names_it() {
        for name in ["f.dag", "f.dag.dagman.out", "f.dag.nodes.log", "f.dag.rescue012", "f.dag_multi.rescue001"] {
            assert_eq!(dag_of(&Path::new("run").join(name)), Some("run/f.dag".into()), "{name}");
        }
        assert_eq!(dag_of(Path::new("f.dag.condor.sub")), Some("f.dag".into()));
        assert_eq!(dag_of(Path::new("flow.txt.dagman.out")), Some("flow.txt".into()));
        for name in ["Cargo.lock", "job.condor.sub", "job.log", ".dagman.out", "f.dag.rescue001.old", "f.dag.bak"] {
            assert_eq!(dag_of(Path::new(name)), None, "{name}");
        }
    }
}
