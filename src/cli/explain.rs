//! `htlog explain`.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::Exit;
use super::output::{Output, complain, print};
use crate::collect::doctor::sites::site_holds;
use crate::diagnose::catalogue;
use crate::diagnose::wording::count;
use crate::results::Explanation;
use crate::source::Problem;
use crate::view::Tone;
use crate::{inspect, os};

const MAX_TEXT_MIB: u64 = 64;

#[derive(clap::Args)]
pub(super) struct Explain {
    /// A reason, a code such as 13/2, a finding's id, or a file of pasted text. - or nothing reads standard input
    #[arg(value_name = "TEXT")]
    words: Vec<String>,
    /// The hold's code
    #[arg(long, allow_negative_numbers = true)]
    code: Option<i32>,
    /// The hold's subcode
    #[arg(long, allow_negative_numbers = true)]
    subcode: Option<i32>,
    /// Use the rules for holds of this profile, by its name or its file. With no text, only check the profile
    #[arg(long, value_name = "NAME|FILE")]
    site: Option<String>,
    /// Print every finding and code, as Markdown
    #[arg(long, exclusive = true)]
    list: bool,
    #[command(flatten)]
    output: Output,
}

impl Explain {
    pub fn run(self) -> Result<Exit> {
        if self.list {
            return print(|out| out.write_all(catalogue::markdown().as_bytes())).map(|()| Exit::Done);
        }
        let site = site_holds(self.site.as_deref(), None)?;
        let has_no_text = self.words.is_empty() && self.code.is_none();
        let text =
            if has_no_text && self.site.is_some() && io::stdin().is_terminal() { String::new() } else { self.text()? };
        if let Some(name) = self.site.as_ref().filter(|_| has_no_text && text.trim().is_empty()) {
            let line = format!("{name}: the profile is valid, with {} for holds.", count(site.rules.len(), "rule"));
            let nothing = Explanation { findings: Vec::new() };
            return self.output.result(&nothing, |page, _| page.say(Tone::Good, line)).map(|()| Exit::Done);
        }
        if text.trim().is_empty() && self.code.is_none() {
            bail!("there is no text to explain; give a hold reason, a code such as 13/2, or pipe in condor_q -hold");
        }
        let explanation = Explanation { findings: inspect::explain_at(&text, self.code, self.subcode, site) };
        self.output.result(&explanation, |page, it| page.findings(&it.findings))?;
        Ok(Exit::Done)
    }

    fn text(&self) -> Result<String> {
        let given = self.words.join(" ");
        if given == "-" || (given.is_empty() && self.code.is_none()) {
            if io::stdin().is_terminal() {
                complain("paste the text, and then press Ctrl-D");
            }
            return os::read_text(io::stdin(), MAX_TEXT_MIB).context("standard input");
        }
        let hangs = || Err(io::Error::other(Problem::Unresponsive));
        match os::in_time(Path::new(&given), Path::metadata).unwrap_or_else(hangs) {
            Ok(found) if found.is_dir() && looks_like_a_path(&given) => {
                bail!("{given}: this is a folder; `htlog status` reads the logs in one")
            }
            Ok(found) if !found.is_dir() && given.contains(['.', '/']) => {
                File::open(&given).and_then(|file| os::read_text(file, MAX_TEXT_MIB)).context(given)
            }
            Err(error) if looks_like_a_path(&given) && error.kind() == io::ErrorKind::NotFound => {
                bail!("{given}: no such file")
            }
            Err(error) if looks_like_a_path(&given) => Err(error).context(given),
            _ => Ok(given),
        }
    }
}

/// One word such as `./ticket` or `job.err`. A reason has spaces, and an exception's name has capitals.
fn looks_like_a_path(word: &str) -> bool {
    let ending = Path::new(word).extension().and_then(|ending| ending.to_str()).unwrap_or_default();
    let has_an_ending = (1..=4).contains(&ending.len()) && ending.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_codes = word.chars().all(|c| c.is_ascii_digit() || c == '/' || c == '-');
    !word.contains([' ', '\n']) && !word.contains("://") && !is_codes && (word.contains('/') || has_an_ending)
}
