//! The files that a job sends back, and where they land.

use super::job::Proc;
use super::macros::Expander;
use super::rerun::rename;
use super::text::Text;

/// One file that a job may send back. Paths start at the folder in which `condor_submit` ran.
#[derive(Debug, PartialEq)]
pub(crate) struct DeclaredOutput {
    pub path: Text,
    /// Where it is if the job ran on a shared disk, with no transfer and so no remap.
    pub without_transfer: Text,
    /// Whether `transfer_output_files` lists it. If only a remap names it, the job need not make it.
    pub is_required: bool,
}

impl Proc<'_> {
    /// Those that go to a URL, and the contents of a folder, are left out.
    pub fn outputs(&self) -> Vec<DeclaredOutput> {
        let value = |names: &[&str]| self.command(names).unwrap_or_default().0;
        let is_elsewhere = self.command(&["output_destination", "output_directory"]).is_some();
        if is_elsewhere || value(&["should_transfer_files"]).eq_ignore_ascii_case("no") {
            return Vec::new();
        }
        let keeps_folders = value(&["preserve_relative_paths"]).eq_ignore_ascii_case("true");
        let remaps = value(&["transfer_output_remaps", "TransferOutputRemaps"]);
        let remaps = remaps.trim_matches('"').split(';').filter_map(|pair| pair.split_once('='));
        let remaps: Vec<(&str, &str)> = remaps.map(|(from, to)| (from.trim(), to.trim())).collect();
        let listed = value(&["transfer_output_files", "TransferOutputFiles"]);
        let is_required = !listed.is_empty();
        let mut names: Vec<&str> = listed.trim_matches('"').split(',').map(str::trim).collect();
        if !is_required {
            names = remaps.iter().map(|&(from, _)| from).collect();
        }
        let mut outputs = Vec::new();
        for name in names.into_iter().filter(|name| !name.is_empty() && !name.ends_with('/')) {
            let sent = if keeps_folders { name } else { name.rsplit('/').next().unwrap_or(name) };
            let path = remaps.iter().find(|(from, _)| *from == sent).map_or(sent, |&(_, to)| to);
            if !path.contains("://") && !path.starts_with("/dev/") {
                let [path, without_transfer] = [path, name].map(|it| self.in_initial_dir(Text(it.into())));
                outputs.push(DeclaredOutput { path, without_transfer, is_required });
            }
        }
        outputs
    }

    /// A path with macros, as this job has it. A rerun has the numbers of the job that it runs again.
    pub fn expand(&self, pattern: &str) -> Text {
        let pattern = if self.own_variables() > 0 { rename(pattern, self) } else { pattern.into() };
        Text(Expander::new(self).expand(&pattern))
    }
}
