//! Sorts jobs by their error.

use rustc_hash::FxHashMap;

use crate::job::Job;
use crate::snapshot::JobFacts;
use crate::stderr::{ErrorLine, group_key};

/// A job, its error, and the words that are its own.
pub(in crate::diagnose) struct Failure<'a> {
    pub job: &'a Job,
    pub error: &'a ErrorLine,
    pub facts: Option<&'a JobFacts>,
}

/// The largest group first. Two errors are the same if they are so as written, or once each job's item is set aside.
pub(in crate::diagnose) fn by_error<'f, 'a>(failures: &'f [Failure<'a>]) -> Vec<Vec<&'f Failure<'a>>> {
    let mut groups_by_key = FxHashMap::<String, usize>::default();
    let mut groups_by_text = FxHashMap::<&str, usize>::default();
    // Each group's number, or that of an earlier one which it has joined.
    let mut joined: Vec<usize> = Vec::new();
    let mut group_of = Vec::with_capacity(failures.len());
    for failure in failures {
        let mut group_of_key = |key: String, joined: &mut Vec<usize>| {
            *groups_by_key.entry(key).or_insert_with(|| {
                joined.push(joined.len());
                joined.len() - 1
            })
        };
        let as_written = || group_of_key(group_key(failure.error, &[]), &mut joined);
        let group = *groups_by_text.entry(&failure.error.text).or_insert_with(as_written);
        let own = own_words(failure);
        if !own.is_empty() {
            let other = group_of_key(group_key(failure.error, &own), &mut joined);
            let (a, b) = (root(&joined, group), root(&joined, other));
            for member in [a, b, group, other] {
                joined[member] = a.min(b);
            }
        }
        group_of.push(group);
    }
    let mut groups = vec![Vec::new(); joined.len()];
    for (failure, group) in failures.iter().zip(group_of) {
        groups[root(&joined, group)].push(failure);
    }
    groups.retain(|group| !group.is_empty());
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups
}

fn root(joined: &[usize], mut group: usize) -> usize {
    while joined[group] != group {
        group = joined[group];
    }
    group
}

/// The words of the job's item, or else of its arguments or its node's name, that its error has.
fn own_words<'a>(failure: &Failure<'a>) -> Vec<&'a str> {
    let of_facts =
        failure.facts.and_then(|facts| facts.item.as_deref().or(Some(&facts.launch.arguments.as_ref()?.text)));
    let words = of_facts.unwrap_or_default().split([' ', '\t', ',', '\'', '=', '\x1f']);
    // A file's name often shows without its folder or its extension.
    let names = words.flat_map(|word| {
        let name = word.rsplit('/').next().unwrap_or(word);
        [name, name.split('.').next().unwrap_or(name)]
    });
    let all = names.chain(failure.job.node.as_deref());
    all.filter(|word| word.contains(char::is_alphabetic) && failure.error.text.contains(word)).collect()
}
