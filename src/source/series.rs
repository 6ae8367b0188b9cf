//! Passes over long series of files that are no logs, such as each job's stdout.
//!
//! Files whose paths differ only in their numbers come from one line of a submit file, so a few of them tell what
//! all are. On a network filesystem, opening the rest would be most of a search's work.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::Duration;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::control::Control;
use super::error::Problem;
use super::input::{Input, head, may_be_a_log};
use super::names::{is_named_like_a_log, shape};

/// Every file of a series up to this long is opened.
const LONGEST_OPENED: usize = 32;
/// The same on a local disk, where that is cheap.
const LONGEST_OPENED_LOCALLY: usize = 5000;
const SAMPLES: usize = 4;
/// What `statfs` calls ext4, XFS, Btrfs, ZFS, tmpfs and overlayfs.
const LOCAL_TYPES: [u32; 6] = [0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0x0102_1994, 0x794c_7630];

/// A series that was not opened, since the files of it that were tried are no logs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct PassedOver {
    /// Their paths, with `*` for each number.
    pub pattern: String,
    pub files: usize,
}

/// What the samples of a series showed.
#[derive(Clone, Copy)]
struct Sample {
    may_be_a_log: bool,
    is_local: bool,
}

impl Sample {
    fn of(path: &Path) -> Result<Self, Problem> {
        let filesystem = rustix::fs::statfs(path).map_err(io::Error::from)?.f_type;
        Ok(Self { may_be_a_log: may_be_a_log(&head(path)?), is_local: LOCAL_TYPES.contains(&(filesystem as u32)) })
    }
}

/// The longest that each series met so far may be, and still be opened.
#[derive(Default)]
pub(super) struct Series(FxHashMap<String, usize>);

impl Series {
    /// Takes such series out of `inputs`, and names them.
    pub fn pass_over(&mut self, inputs: &mut Vec<Input>, control: &Control, patience: Duration) -> Vec<PassedOver> {
        let series = long_series(inputs);
        let unknown: Vec<_> = series.iter().filter(|(pattern, _)| !self.0.contains_key(*pattern)).collect();
        let mut paths = Vec::new();
        for (_, members) in &unknown {
            let places = (0..SAMPLES).map(|sample| sample * (members.len() - 1) / (SAMPLES - 1));
            paths.extend(places.map(|place| &inputs[members[place]].path));
        }
        let samples = control.on_each(patience, &paths, Sample::of);
        for ((pattern, _), samples) in unknown.into_iter().zip(samples.chunks(SAMPLES)) {
            let longest_opened = |sample: &Result<Sample, Problem>| match sample {
                Ok(Sample { may_be_a_log: false, is_local: false }) => LONGEST_OPENED,
                Ok(Sample { may_be_a_log: false, is_local: true }) => LONGEST_OPENED_LOCALLY,
                _ => usize::MAX,
            };
            self.0.insert(pattern.clone(), samples.iter().map(longest_opened).max().unwrap_or(usize::MAX));
        }
        let (mut passed_over, mut is_dropped) = (Vec::new(), vec![false; inputs.len()]);
        for (pattern, members) in series {
            if members.len() > self.0[&pattern] {
                passed_over.push(PassedOver { pattern, files: members.len() });
                for member in members {
                    is_dropped[member] = true;
                }
            }
        }
        drop_inputs(inputs, &is_dropped);
        passed_over
    }
}

/// The indexes of each series' inputs. Where no file is named like a log there is none, so that each is tried.
fn long_series(inputs: &[Input]) -> BTreeMap<String, Vec<usize>> {
    let mut series: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let mut has_likelier_file = false;
    for (index, input) in inputs.iter().enumerate().filter(|(_, input)| !input.named) {
        if is_named_like_a_log(&input.path) {
            has_likelier_file = true;
        } else {
            series.entry(shape(&input.path)).or_default().push(index);
        }
    }
    series.retain(|_, members| has_likelier_file && members.len() > LONGEST_OPENED);
    series
}

fn drop_inputs(inputs: &mut Vec<Input>, is_dropped: &[bool]) {
    let mut has_earlier_part = false;
    for (mut input, &is_dropped) in std::mem::take(inputs).into_iter().zip(is_dropped) {
        input.continues &= has_earlier_part;
        has_earlier_part = input.continues || !is_dropped;
        if !is_dropped {
            inputs.push(input);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::os::PATIENCE;

    #[test]
    fn a_long_series_is_passed_over_only_if_its_samples_are_no_logs() {
        let folder = tempfile::tempdir().unwrap();
        let mut inputs = vec![Input::new(folder.path().join("job.log"), false)];
        let (last, event) = (
            LONGEST_OPENED_LOCALLY,
            "000 (1.0.0) 2025-03-04 10:00:00 Job submitted
...
",
        );
        for (suffix, text) in [
            (
                "out", "result
",
            ),
            ("txt", event),
        ] {
            let path = |number: usize| folder.path().join(format!("job.{number}.{suffix}"));
            inputs.extend((0..=last).map(|number| Input::new(path(number), false)));
            for sample in 0..SAMPLES {
                fs::write(path(sample * last / (SAMPLES - 1)), text).unwrap();
            }
        }
        let passed_over = Series::default().pass_over(&mut inputs, &Control::default(), PATIENCE);
        assert!(matches!(&passed_over[..], [only] if only.pattern.ends_with("job.*.out") && only.files == last + 1));
        assert_eq!(inputs.len(), last + 2);
    }
}
