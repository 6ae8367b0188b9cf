//! The options that check the results of jobs that exited 0.

use crate::collect::Options;

#[derive(clap::Args)]
pub(super) struct Verify {
    /// Read the stderr and look for the outputs of every job that exited 0. A suspect job is then no success
    #[arg(long)]
    verify: bool,
    /// The same, with an output that each job must have made, such as 'results/$(sample).csv'. May be given more than once
    #[arg(long = "expect", value_name = "PATTERN", value_parser = output_pattern)]
    expected: Vec<String>,
}

impl Verify {
    pub fn added_to(&self, options: Options) -> Options {
        Options { verifies: self.verify || !self.expected.is_empty(), expected: self.expected.clone(), ..options }
    }
}

fn output_pattern(text: &str) -> Result<String, &'static str> {
    let name = text.rsplit('/').next().unwrap_or(text);
    if text.contains('*') {
        Err("`*` does not match here; name each job's own file with a macro, as in 'out/$(Process).csv'")
    } else if text.trim().is_empty() || (name.starts_with('.') && !text.contains("$(") && text.contains('/')) {
        Err("the file has no name; put the pattern in single quotes, or the shell replaces each $(...)")
    } else {
        Ok(text.into())
    }
}
