//! A schedd's Name, which is all that `-name` takes. A log gives only its host, and `SCHEDD_NAME` can differ.

use super::config::Config;
use super::whereabouts::Whereabouts;
use super::{TIME_LIMIT, is_addressable};
use crate::event::classad;
use crate::os::command;

/// A host seldom has more than one or two.
const MAX_SCHEDDS_ON_A_HOST: usize = 4;

/// The schedds that the collector knows on `host`, other than one which has the host's own name.
pub(super) fn other_names_on(host: &str) -> Vec<String> {
    let constraint = format!("Machine == {}", classad::quote(host));
    let output = command::run("condor_status", ["-schedd", "-constraint", &constraint, "-af", "Name"], TIME_LIMIT / 2);
    let output = output.unwrap_or_default();
    let names = output.lines().map(str::trim).filter(|name| is_addressable(name) && !name.eq_ignore_ascii_case(host));
    names.take(MAX_SCHEDDS_ON_A_HOST).map(String::from).collect()
}

/// Whether commands with no `-name` go to a schedd on another host.
pub(crate) fn is_default_elsewhere(config: &Config) -> bool {
    // `SCHEDD_NAME = big` means `big@THIS_HOST`.
    let name = config.get("SCHEDD_HOST").or(config.get("SCHEDD_NAME").filter(|name| name.contains('@')));
    name.is_some_and(|name| Whereabouts::of(name, config.get("FULL_HOSTNAME")) != Whereabouts::Local)
}
