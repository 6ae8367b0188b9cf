//! Used against requested, and where the time went.

use super::page::{Line, Page, Tone};
use super::table::{Column, Table, cell, optional};
use crate::diagnose::advice::{Advice, Change, FEWEST_JOBS, Figures, Outliers, Usage};
use crate::diagnose::wording::{count, duration, id_ranges, list, number, size};
use crate::job::usage::{Resource, Spread, Times};
use crate::results::{GroupUsage, UsageSummary};

pub(super) const HEADINGS: [&str; 6] = ["", "requested", "median", "95%", "peak", "jobs"];
const MOST_ROWS: usize = 10;
const MOST_IN_FULL: usize = 3;
const MOST_NAMED: usize = 8;

/// Under `HEADINGS`.
type Cells = [Option<String>; 6];

pub(super) fn amount(resource: Resource, figure: f64) -> String {
    if resource.is_size() { size(figure) } else { format!("{}", (figure * 100.0).round() / 100.0) }
}

fn run_time(seconds: f64) -> String {
    duration(seconds as u64)
}

fn row(name: &str, requested: Option<String>, used: Option<Spread>, spell: impl Fn(f64) -> String) -> Cells {
    let figure = |which: fn(Spread) -> f64| used.map(|used| spell(which(used)));
    let jobs = used.map(|used| number(used.jobs as u64));
    [Some(name.into()), requested, figure(|it| it.median), figure(|it| it.p95), figure(|it| it.peak), jobs]
}

/// The usual request, with a `+` if some jobs asked for more.
fn request(figures: &Figures) -> Option<String> {
    let Spread { median, peak, .. } = figures.requested?;
    Some(format!("{}{}", amount(figures.resource, median), if peak > median { "+" } else { "" }))
}

/// GPUs get no row where none was asked for.
pub(super) fn rows(usage: &Usage) -> Vec<Cells> {
    let mut rows = Vec::new();
    for figures @ &Figures { resource, used, requested, .. } in &usage.resources {
        if resource != Resource::Gpus || used.is_some() || requested.is_some_and(|it| it.peak > 0.0) {
            rows.push(row(resource.name(), request(figures), used, |figure| amount(resource, figure)));
        }
    }
    rows.push(row("run time", None, usage.run_seconds, run_time));
    rows
}

/// The advice that is worth pasting.
pub(super) fn changes(usage: &Usage) -> impl Iterator<Item = &Advice> {
    usage.advice.iter().filter(|advice| advice.change != Change::Keep)
}

pub(super) fn caveats(usage: &Usage) -> Vec<String> {
    let mut caveats = Vec::new();
    for figures in &usage.resources {
        let name = figures.resource.name();
        if figures.impossible > 0 {
            let jobs = count(figures.impossible, "job");
            caveats.push(format!("{jobs} logged an impossibly high value for {name}. That value is left out."));
        }
        if figures.running > 0 {
            caveats
                .push(format!("The {name} row counts the peak so far of {}.", count(figures.running, "running job")));
        }
        caveats.extend(figures.outliers.as_ref().map(|outliers| few_need_more(figures.resource, outliers)));
        if figures.stopped_at_limit > 0 {
            let jobs = count(figures.stopped_at_limit, "job");
            caveats.push(format!("The table leaves out {jobs} stopped at the {name} limit."));
        }
        if figures.suspected > 0 {
            let jobs = count(figures.suspected, "job");
            caveats.push(format!("{jobs} may have run out of {name} between two measurements: see `htlog status`."));
        }
    }
    let kept = usage.advice.iter().filter(|advice| advice.change == Change::Keep).map(|advice| advice.line.as_str());
    let kept: Vec<&str> = kept.collect();
    if !kept.is_empty() {
        caveats.push(format!("No need to change: {}.", kept.join(", ")));
    } else if usage.advice.is_empty() && caveats.is_empty() {
        caveats.push(format!("No advice: htlog needs figures from {FEWEST_JOBS} jobs that succeeded."));
    }
    caveats
}

fn few_need_more(resource: Resource, Outliers { jobs, nodes, peak_of_others, line, .. }: &Outliers) -> String {
    let name = resource.name();
    let names = match nodes.len() == jobs.len() {
        true => list(nodes.iter().map(|node| format!("\"{node}\"")), MOST_NAMED),
        false => id_ranges(jobs, MOST_NAMED),
    };
    let (verb, them) = if jobs.len() == 1 { ("needs", "that job") } else { ("need", "those jobs") };
    let (few, peak) = (count(jobs.len(), "job"), size(*peak_of_others));
    format!("{few} {verb} far more {name} than the rest, whose peak is {peak}: {names}. Give only {them} `{line}`.")
}

/// Labelled sentences.
pub(super) fn times(times: &Times) -> Vec<(&'static str, String)> {
    let spell = |parts: &[(u64, &str)]| {
        parts.iter().map(|&(seconds, what)| format!("{} {what}", duration(seconds))).collect::<Vec<_>>().join(", ")
    };
    let mut spent = vec![(times.queued, "queued"), (times.transferring, "transferring"), (times.running, "running")];
    spent.extend([(times.suspended, "suspended"), (times.held, "held")].into_iter().filter(|part| part.0 > 0));
    spent.extend(times.cpu.map(|seconds| (seconds, "of CPU")));
    let lost = [
        (times.lost_to_evictions, "to evictions"),
        (times.lost_to_holds, "to holds"),
        (times.lost_to_failures, "to failures"),
    ];
    let lost: Vec<(u64, &str)> = lost.into_iter().filter(|part| part.0 > 0).collect();
    let lost = (!lost.is_empty()).then(|| ("lost", spell(&lost)));
    [("time", spell(&spent))].into_iter().chain(lost).collect()
}

impl Page {
    pub(super) fn times(&mut self, spent: &Times) {
        for (label, text) in times(spent) {
            self.field(label, 8, text);
        }
    }

    /// `sets` are the summary's kinds, or its groups.
    pub fn usage_summary(&mut self, summary: &UsageSummary<'_>, sets: &[GroupUsage]) {
        if sets.len() > 1 {
            self.push(Line::of(Tone::Strong, count(summary.overall.jobs, "job")));
            self.times(&summary.overall.seconds);
            self.gap();
            self.usage_overview(sets);
        } else if sets.is_empty() {
            self.say(Tone::Plain, "No jobs.");
        }
        let is_worth_showing = |set: &&GroupUsage| {
            let is_doubted = |it: &Figures| it.suspected + it.stopped_at_limit + it.impossible > 0;
            let has_remark = set.usage.resources.iter().any(|it| is_doubted(it) || it.outliers.is_some());
            self.is_whole || sets.len() == 1 || has_remark || changes(&set.usage).next().is_some()
        };
        let notable: Vec<&GroupUsage> = sets.iter().filter(is_worth_showing).collect();
        let shown = notable.len().min(self.limit(MOST_IN_FULL));
        for set in &notable[..shown] {
            self.usage(&set.name, &set.usage);
        }
        if shown < sets.len() {
            self.gap();
            let rest = match notable.len() - shown {
                0 if shown == 0 => "No request change is advised".into(),
                0 => "No other change is advised".into(),
                more => format!("{more} more have advice"),
            };
            self.say(Tone::Faint, format!("{rest}; --all shows each in full."));
        }
    }

    pub fn waste_by_owner(&mut self, owners: &[GroupUsage]) {
        let numbers = ["jobs", "unused GB-hours", "unused core-hours"].map(|name| (name, Column::Number));
        let mut table = Table::new([("owner", Column::Text)].into_iter().chain(numbers));
        let hours = |hours: Option<f64>| optional(hours.map(|hours| format!("{hours:.2}")));
        let shown = owners.len().min(self.limit(MOST_ROWS * 2));
        for owner in &owners[..shown] {
            let jobs = cell(number(owner.usage.jobs as u64));
            table.row([cell(&owner.name), jobs, hours(owner.unused_gb_hours), hours(owner.unused_core_hours)]);
        }
        table.lay_out(self);
        if shown < owners.len() {
            self.say(Tone::Faint, format!("and {}; --all shows them", count(owners.len() - shown, "more owner")));
        }
        self.say(Tone::Faint, "For one person's requests, use `--user NAME` in place of `--by owner`.");
    }

    fn usage_overview(&mut self, sets: &[GroupUsage]) {
        let numbers = ["jobs", "run: median", "95%", "peak memory", "requested"].map(|name| (name, Column::Number));
        let mut table = Table::new([("", Column::Path)].into_iter().chain(numbers));
        let shown = sets.len().min(self.limit(MOST_ROWS));
        for GroupUsage { name, usage, .. } in &sets[..shown] {
            let memory = usage.resources.iter().find(|figures| figures.resource == Resource::Memory);
            table.row([
                cell(name),
                cell(number(usage.jobs as u64)),
                optional(usage.run_seconds.map(|run| run_time(run.median))),
                optional(usage.run_seconds.map(|run| run_time(run.p95))),
                optional(memory.and_then(|memory| memory.used).map(|used| size(used.peak))),
                optional(memory.and_then(request)),
            ]);
        }
        table.lay_out(self);
        if shown < sets.len() {
            self.say(Tone::Faint, format!("and {} more", number((sets.len() - shown) as u64)));
        }
    }

    fn usage(&mut self, name: &str, usage: &Usage) {
        self.gap();
        self.push(Line::of(Tone::Strong, name).and(Tone::Plain, format!(": {}", count(usage.jobs, "job"))));
        let column = |heading: &str| if heading.is_empty() { Column::Text } else { Column::Number };
        let mut table = Table::new(HEADINGS.map(|heading| (heading, column(heading))));
        for cells in rows(usage) {
            table.row(cells.map(optional));
        }
        table.lay_out(self);
        self.times(&usage.seconds);
        for caveat in caveats(usage) {
            self.say(Tone::Faint, caveat);
        }
        for advice in changes(usage) {
            // Both lines can be pasted into a submit file.
            let options = textwrap::Options::new(self.width.unwrap_or(usize::MAX));
            for part in textwrap::wrap(&advice.reason, options.initial_indent("  # ").subsequent_indent("  # ")) {
                self.push(Line::of(Tone::Faint, part));
            }
            self.push(Line::of(Tone::Plain, "  ").and(Tone::Command, &advice.line));
        }
    }
}
