//! `htlog fix`.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;

use super::Exit;
use super::logs::{Logs, followable, report_errors, report_unknown_names};
use super::notify::Notify;
use super::output::{Output, complain, is_a_terminal, print_page};
use super::values;
use super::verify::Verify;
use super::wait::exit_of;
use crate::diagnose::{RuleId, Scope};
use crate::event::{Timestamp, time};
use crate::fix::{Action, FixOptions, FixPlan, LeftAlone};
use crate::inspect::{Fixer, NewFindings, ReadOptions};
use crate::os;
use crate::results::{WaitOutcome, Waited};
use crate::view::Page;

#[derive(clap::Args)]
pub(super) struct Fix {
    #[command(flatten)]
    logs: Logs,
    /// Do not ask. Without this and with no terminal, nothing is changed
    #[arg(long, short)]
    yes: bool,
    /// Go on until nothing more can happen, and exit as `wait` does
    #[arg(long, short)]
    follow: bool,
    /// Give up following after this long, with exit status 4
    #[arg(long, value_name = "DURATION", value_parser = values::duration, requires = "follow")]
    timeout: Option<Duration>,
    /// The most memory that a job may be given, such as 16GB [default: 8 times its first request]
    #[arg(long, value_name = "SIZE", value_parser = values::megabytes)]
    max_memory: Option<u64>,
    /// The same for disk
    #[arg(long, value_name = "SIZE", value_parser = values::megabytes)]
    max_disk: Option<u64>,
    /// The same for a time limit of your own, such as 12h
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    max_runtime: Option<Duration>,
    /// Submit failed work again, up to this many times in all. Never after the same error twice
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: u32,
    /// Start a straggler that uses no CPU again, once
    #[arg(long)]
    restart_stuck: bool,
    #[command(flatten)]
    verify: Verify,
    #[command(flatten)]
    notify: Notify,
    #[command(flatten)]
    output: Output,
}

/// What `--follow` gives.
#[derive(Serialize)]
struct Followed<'a> {
    actions: &'a [Action],
    left_alone: &'a [LeftAlone],
    #[serde(flatten)]
    waited: Waited<'a>,
}

impl Fix {
    pub fn run(self) -> Result<Exit> {
        if self.logs.choice.never_asks() || !os::is_on_path("condor_q") {
            bail!("`htlog fix` must ask the schedd: run it where condor_q works, and without --no-queue");
        }
        if self.logs.paths.iter().any(|path| path == "-") {
            bail!("`htlog fix` reads its logs more than once, so it can't take standard input; name the file");
        }
        let (Some(paths), Exit::Done) = followable(&self.logs.paths) else { return Ok(Exit::BadInput) };
        let options = FixOptions {
            max_memory_mb: self.max_memory,
            max_disk_mb: self.max_disk,
            max_runtime_seconds: self.max_runtime.map(|limit| limit.as_secs()),
            ..FixOptions::default().retries(self.retries).restart_stuck(self.restart_stuck)
        };
        let read = ReadOptions(self.verify.added_to(self.logs.choice.options(Scope::All)));
        let mut fixer = Fixer::new(&paths, &read, options);
        if self.follow { self.follow(&mut fixer) } else { self.once(&mut fixer) }
    }

    fn once(&self, fixer: &mut Fixer) -> Result<Exit> {
        let (inspection, mut plan) = fixer.inspect_and_plan();
        let mut exit = report_errors(inspection.model.snapshot());
        if report_unknown_names(&inspection.model) {
            exit = Exit::BadInput;
        }
        carry_out_with_consent(fixer, &mut plan, &self.output, self.yes)?;
        self.notify.untold_troubles(&plan.findings);
        Ok(if plan.actions.iter().any(|action| action.error.is_some()) { Exit::Trouble } else { exit })
    }

    fn follow(&self, fixer: &mut Fixer) -> Result<Exit> {
        if !self.yes {
            self.output.result(&fixer.plan(), Page::fix_plan)?;
            if !can_ask(&self.output) {
                bail!("nothing was changed; with no terminal, --follow needs --yes");
            }
            if !confirm("Do this, and go on fixing what comes in the same way?")? {
                return Ok(Exit::Interrupted);
            }
        }
        let mut actions = Vec::new();
        let mut new_findings = NewFindings::default();
        let (outcome, inspection, plan) = fixer.follow(self.timeout, |plan| {
            let mut findings = plan.findings.clone();
            // These lead to a hold, which a later round settles or reports.
            findings.retain(|finding| !matches!(finding.rule, RuleId::NearLimit | RuleId::RepeatedHold));
            let findings = new_findings.among(findings);
            let mut page = Page::new(None, self.output.all);
            let time = format!("{}  ", Timestamp::local(time::now()).plain());
            plan.actions.iter().for_each(|action| page.action(&time, action));
            findings.iter().for_each(|finding| page.headline_after(&time, finding));
            // If the output is closed, the jobs still need their fixes.
            let _ = if self.output.json {
                page.write(&mut io::stderr(), false).map_err(Into::into)
            } else {
                print_page(&page)
            };
            actions.extend(plan.actions.iter().cloned());
            self.notify.untold_troubles(&findings);
        });
        let mut waited = Waited::of(&inspection.model, outcome);
        if outcome != WaitOutcome::TimedOut {
            // These do not offer `htlog fix` for what it has just declined.
            waited.status.findings.clone_from(&plan.findings);
        }
        self.notify.end(&waited);
        let exit = exit_of(outcome, &inspection, Exit::Done);
        self.output.result(
            &Followed { actions: &actions, left_alone: &plan.left_alone, waited },
            |page, followed| {
                page.waited(&followed.waited);
                page.gap();
                page.not_acted_on(&plan);
            },
        )?;
        Ok(exit)
    }
}

/// Shows the plan, asks unless `has_consent`, and says how each action went.
pub(super) fn carry_out_with_consent(
    fixer: &mut Fixer,
    plan: &mut FixPlan,
    output: &Output,
    has_consent: bool,
) -> Result<()> {
    if output.json {
        if has_consent {
            fixer.carry_out(plan);
        }
        return output.result(plan, Page::fix_plan);
    }
    output.result(plan, Page::fix_plan)?;
    if plan.actions.is_empty() {
        return Ok(());
    }
    if !(has_consent || (can_ask(output) && confirm("Do this?")?)) {
        complain("nothing was changed; --yes carries out the plan");
        return Ok(());
    }
    fixer.carry_out(plan);
    let mut page = output.page();
    plan.actions.iter().for_each(|action| page.action("", action));
    print_page(&page)
}

fn can_ask(output: &Output) -> bool {
    !output.json && io::stdin().is_terminal() && is_a_terminal()
}

fn confirm(question: &str) -> Result<bool> {
    write!(io::stdout(), "{question} [y/N] ")?;
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
