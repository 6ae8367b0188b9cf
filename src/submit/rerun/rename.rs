//! Replaces the macros that number a job with the variables of a rerun file.

use std::fmt::Write;

use crate::submit::built_in::{BuiltIn, built_in};
use crate::submit::job::Proc;
use crate::submit::macros::{self, Piece, Reference};

pub(super) const CLUSTER: &str = "htlog_cluster";
pub(super) const PROCESS: &str = "htlog_process";
pub(super) const STAMP: &str = "htlog_stamp";
pub(super) const STEP: &str = "htlog_step";
pub(super) const ROW: &str = "htlog_row";
pub(super) const FILE: &str = "htlog_file";
/// How deep macros inside macros are renamed.
const MAX_DEPTH: usize = 32;

pub(in crate::submit) fn rename(value: &str, proc: &Proc<'_>) -> String {
    let new_text = |name: &str, function: &str| match built_in_of(name, proc)? {
        BuiltIn::Cluster => Some(CLUSTER.into()),
        BuiltIn::Process => Some(PROCESS.into()),
        BuiltIn::Step => Some(STEP.into()),
        BuiltIn::Row => Some(ROW.into()),
        BuiltIn::SubmitFile => Some(FILE.into()),
        // It goes between the brackets of the old reference.
        BuiltIn::JobId if function.is_empty() => Some(format!("{CLUSTER}).$({PROCESS}")),
        BuiltIn::JobId | BuiltIn::OfSubmission | BuiltIn::Unknowable => None,
    };
    replace_names(value, &new_text, 0)
}

pub(super) fn rename_macro(value: &str, old: &str, new: &str) -> String {
    replace_names(value, &|name, _| name.trim().eq_ignore_ascii_case(old).then(|| new.into()), 0)
}

/// `new_text` is given each macro's name, and the function that it is an argument of.
fn replace_names(value: &str, new_text: &dyn Fn(&str, &str) -> Option<String>, depth: usize) -> String {
    let mut renamed = String::with_capacity(value.len());
    for piece in macros::pieces(value) {
        let Piece::Reference(Reference { function, body }) = piece else {
            piece.write_to(&mut renamed);
            continue;
        };
        let body = if depth < MAX_DEPTH { replace_names(body, new_text, depth + 1) } else { body.into() };
        let replace = |name: &str| new_text(name, function).unwrap_or_else(|| name.into());
        let body = match function {
            // Their arguments are not macros.
            "$" | "ENV" | "RANDOM_CHOICE" | "RANDOM_INTEGER" => body,
            "SUBSTR" => body.split(',').map(replace).collect::<Vec<_>>().join(","),
            _ => {
                let (name, rest) = body.split_at(body.find([',', ':']).unwrap_or(body.len()));
                replace(name) + rest
            }
        };
        let _ = write!(renamed, "${function}({body})");
    }
    renamed
}

/// `None` also if the file gives the name a meaning of its own.
fn built_in_of(name: &str, proc: &Proc<'_>) -> Option<BuiltIn> {
    let name = name.trim();
    built_in(name).filter(|_| proc.variable(name).or(proc.assigned(name)).is_none())
}
