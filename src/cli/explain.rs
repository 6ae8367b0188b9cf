//! `htlog explain`.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::Exit;
use super::output::{Output, complain, print};
use crate::diagnose::catalogue;
use crate::results::Explanation;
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
        let given = self.words.join(" ");
        let text = if given == "-" || (given.is_empty() && self.code.is_none()) {
            if io::stdin().is_terminal() {
                complain("paste the text, and then press Ctrl-D");
            }
            os::read_text(io::stdin(), MAX_TEXT_MIB).context("standard input")?
        } else if given.contains(['.', '/']) && Path::new(&given).is_file() {
            std::fs::File::open(&given).and_then(|file| os::read_text(file, MAX_TEXT_MIB)).context(given)?
        } else {
            given
        };
        if text.trim().is_empty() && self.code.is_none() {
            bail!("there is no text to explain; give a hold reason, a code such as 13/2, or pipe in condor_q -hold");
        }
        let explanation = Explanation { findings: inspect::explain(&text, self.code, self.subcode) };
        self.output.result(&explanation, |page, it| page.findings(&it.findings))?;
        Ok(Exit::Done)
    }
}
