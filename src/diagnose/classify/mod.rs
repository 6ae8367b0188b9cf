//! From a hold's or a removal's text to its cause.
//!
//! A site's rules come first. Then a code that settles the cause, HTCondor's own sentences, a policy expression, and
//! last the built-in rules for sites' words.

mod by_code;
mod by_file;
mod classifier;
pub(crate) mod errno;
pub(crate) mod figures;
mod frames;
pub(crate) mod policy;
mod reason;
mod rules;
mod sentences;
mod shape;
mod statement;
mod verdict;

pub(crate) use by_code::OUT_OF_MEMORY;
pub(crate) use by_file::is_credential_file;
pub(crate) use classifier::Classifier;
pub(crate) use policy::Topic;
pub(crate) use reason::{PLUGIN_TIMED_OUT, Reason};
pub(crate) use rules::{HoldRule, RuleOrigin, Then};
pub(crate) use sentences::opens_a_sentence;
pub(crate) use statement::{Author, Direction, Operation, Side, Statement};
pub(crate) use verdict::{Certainty, Verdict};
