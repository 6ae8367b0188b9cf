//! Puts recipes into files. Each file has one `queue` statement, since newer releases refuse a second.

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::recipe::{Recipe, find, variable_names};
use super::rename::{CLUSTER, PROCESS, ROW, STAMP, STEP};
use super::seal::{FIRST_WORDS, Seal};
use crate::submit::commands;
use crate::submit::file::Assignment;
use crate::submit::macros::Scope;
use crate::submit::mark::{self, NOTES, OWN_PREFIX, RerunOf};
use crate::submit::queue::{self, UNIT_SEPARATOR};
use crate::submit::text::encode;

/// The places of the recipes that can share each file.
///
/// A job inherits from the first of its cluster. So all must set the same commands, and may differ only in those that
/// HTCondor is known to take from each job.
pub(crate) fn group_by_file(recipes: &[Recipe<'_>]) -> Vec<Vec<usize>> {
    let mut files: Vec<Vec<usize>> = Vec::new();
    let mut places = FxHashMap::default();
    for (index, recipe) in recipes.iter().enumerate() {
        let place = *places.entry(shape(recipe)).or_insert(files.len());
        if place == files.len() {
            files.push(Vec::new());
        }
        files[place].push(index);
    }
    files
}

/// Each name that it sets, with as much of the value as another job of its cluster must share.
fn shape(recipe: &Recipe<'_>) -> Vec<(String, String)> {
    let mut shape = Vec::new();
    for Assignment { name, value, .. } in recipe.assignments() {
        let name = name.to_ascii_lowercase();
        let shared = if !recipe.is_command(&name) {
            // An empty macro gives way to a default.
            value.is_empty().to_string()
        } else if commands::is_per_job(&name) {
            recipe.expand(&name).0.is_empty().to_string()
        } else if commands::ENVIRONMENT.contains(&name.as_str()) {
            variable_names(&recipe.expand(&name).0).join(" ")
        } else {
            recipe.expand(&name).0
        };
        shape.push((name, shared));
    }
    shape.sort_unstable();
    shape
}

/// The value of a line that differs between jobs.
pub(super) fn by_job(name: &str) -> String {
    format!("$({})", mark::macro_of_one_job("$(Process)", name))
}

/// `recipes` are one group from [`group_by_file`], and each has passed its check. `summary` is one line.
pub(crate) fn write_file(recipes: &[&Recipe<'_>], summary: &str) -> Vec<u8> {
    let mut text = format!(
        "{FIRST_WORDS} {summary}\n\
         # Submit it from the folder in which it was written. The htlog_ variables hold each job's first numbers,\n\
         # so that its files keep their names. The event notes tell htlog which job it replaces.\n\n"
    );
    let Some(first) = recipes.first() else { return Vec::new() };
    let names = |recipe: &Recipe<'_>| recipe.fields.iter().map(|field| field.name.clone()).collect::<Vec<_>>();
    let mut variables = names(first);
    if !recipes.iter().all(|recipe| names(recipe) == variables && row_of(recipe).is_some()) {
        variables.clear();
    }
    for Assignment { name, .. } in first.assignments().filter(|line| !variables.contains(&line.name)) {
        if !name.eq_ignore_ascii_case(NOTES) {
            write_values(&mut text, name, recipes.iter().map(|recipe| recipe.get(name).unwrap_or_default().into()));
        }
    }
    write_values(&mut text, NOTES, recipes.iter().map(|recipe| notes_of(recipe)));
    write_queue(&mut text, recipes, &variables);
    let copied: BTreeSet<u32> = recipes.iter().flat_map(|recipe| &recipe.copied).copied().collect();
    Seal::append(&mut text, &copied);
    encode(&text)
}

/// The user's own notes, and the mark.
fn notes_of(recipe: &Recipe<'_>) -> String {
    let notes = find(&recipe.lines, NOTES).map_or("", |line| &line.value);
    if notes.contains(RerunOf::MARK) {
        return notes.into();
    }
    let mark = mark::spell(format!("$({CLUSTER})"), format!("$({PROCESS})"), format!("$({STAMP})"));
    format!("{notes} {mark}").trim_start().into()
}

/// One line, or one for each job if they differ.
fn write_values(text: &mut String, name: &str, values: impl Iterator<Item = String>) {
    let values: Vec<String> = values.collect();
    if values.iter().all(|value| *value == values[0]) {
        return write_line(text, name, &values[0]);
    }
    write_line(text, name, &by_job(name));
    for (process, value) in values.iter().enumerate() {
        write_line(text, &format!("  {}", mark::macro_of_one_job(process, name)), value);
    }
}

fn write_line(text: &mut String, name: &str, value: &str) {
    let _ = if value.contains('\n') {
        writeln!(text, "{name} @={OWN_PREFIX}end\n{value}\n@{OWN_PREFIX}end")
    } else {
        writeln!(text, "{}", format!("{name} = {value}").trim_ascii_end())
    };
}

/// The job's item as a part of a row, unless HTCondor could split that into other fields.
fn row_of(recipe: &Recipe<'_>) -> Option<String> {
    let fields: Vec<&str> = recipe.fields.iter().map(|field| field.value.as_str()).collect();
    let row = fields.join(" ");
    let is_plain = |field: &&str| !field.is_empty() && !field.contains(['\n', UNIT_SEPARATOR]);
    (fields.is_empty() || (fields.iter().all(is_plain) && queue::fields(&row, fields.len()) == fields)).then_some(row)
}

fn write_queue(text: &mut String, recipes: &[&Recipe<'_>], item_variables: &[String]) {
    let is_used = |name: &&str| recipes.iter().flat_map(|it| it.assignments()).any(|line| line.value.contains(name));
    let own: Vec<&str> = [CLUSTER, PROCESS, STAMP].into_iter().chain([STEP, ROW].into_iter().filter(is_used)).collect();
    let variables: Vec<&str> = own.iter().copied().chain(item_variables.iter().map(String::as_str)).collect();
    let _ = writeln!(text, "queue {} from (", variables.join(", "));
    for recipe in recipes {
        // A number can be unknown only if no command uses it.
        let number = |name: &&str| recipe.expand(name).0.parse::<i64>().unwrap_or(0).to_string();
        let mut fields: Vec<String> = own.iter().map(number).collect();
        if !item_variables.is_empty() {
            fields.extend(row_of(recipe));
        }
        let _ = writeln!(text, "  {}", fields.join(" "));
    }
    text.push_str(")\n");
}
