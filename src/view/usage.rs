//! Used against requested, and where the time went.

use super::page::{Line, Page, Tone};
use super::table::{Column, Table, cell, optional};
use crate::diagnose::advice::{FEWEST_JOBS, Figures, Usage};
use crate::diagnose::wording::{count, duration, number, size};
use crate::job::usage::{Resource, Times};
use crate::results::UsageSummary;

pub(super) const HEADINGS: [&str; 6] = ["", "requested", "median", "95%", "peak", "jobs"];

pub(super) fn amount(resource: Resource, figure: f64) -> String {
    if resource.is_size() { size(figure) } else { format!("{}", (figure * 100.0).round() / 100.0) }
}

/// The cells under `HEADINGS`. GPUs get no row where none was asked for.
pub(super) fn rows(usage: &Usage) -> impl Iterator<Item = [Option<String>; 6]> {
    let is_shown = |it: &&Figures| {
        it.resource != Resource::Gpus || it.used.is_some() || it.requested.is_some_and(|it| it.peak > 0.0)
    };
    usage.resources.iter().filter(is_shown).map(|&Figures { resource, used, requested, .. }| {
        let requested = requested
            .map(|it| format!("{}{}", amount(resource, it.median), if it.peak > it.median { "+" } else { "" }));
        let figure = |figure: Option<f64>| figure.map(|figure| amount(resource, figure));
        let (median, p95, peak) = (used.map(|it| it.median), used.map(|it| it.p95), used.map(|it| it.peak));
        [
            Some(resource.name().into()),
            requested,
            figure(median),
            figure(p95),
            figure(peak),
            used.map(|it| number(it.jobs as u64)),
        ]
    })
}

pub(super) fn caveats(usage: &Usage) -> Vec<String> {
    let stopped = usage.resources.iter().filter(|it| it.stopped_at_limit > 0).map(|it| {
        let bound = it.lower_bound.map(|bound| format!(" ({})", size(bound))).unwrap_or_default();
        format!(
            "Not counted: {} stopped at the {} limit, which gives only a lower bound{bound}.",
            count(it.stopped_at_limit, "job"),
            it.resource.name()
        )
    });
    let too_few = usage
        .advice
        .is_empty()
        .then(|| format!("No advice: it takes figures from {FEWEST_JOBS} jobs that have ended."));
    stopped.chain(too_few).collect()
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
    let lost = lost.iter().any(|part| part.0 > 0).then(|| ("lost", spell(&lost)));
    [("time", spell(&spent))].into_iter().chain(lost).collect()
}

impl Page {
    pub(super) fn times(&mut self, spent: &Times) {
        times(spent).into_iter().for_each(|(label, text)| self.field(label, 8, text));
    }

    pub fn usage_summary(&mut self, summary: &UsageSummary<'_>) {
        /// The latest groups are the ones whose submit files are still in use.
        const MOST_GROUPS: usize = 3;
        if let [only] = &summary.groups[..] {
            self.usage(&only.name, &only.usage);
        } else {
            let hidden = summary.groups.len().saturating_sub(self.limit(MOST_GROUPS));
            if hidden > 0 {
                let groups = count(hidden, "earlier group");
                self.say(Tone::Faint, format!("{groups} not shown; use --all, or --job for one"));
            }
            for group in &summary.groups[hidden..] {
                self.usage(&group.name, &group.usage);
            }
            self.usage("overall", &summary.overall);
        }
    }

    fn usage(&mut self, name: &str, usage: &Usage) {
        self.gap();
        self.push(Line::of(Tone::Strong, name).and(Tone::Plain, format!(": {}", count(usage.jobs, "job"))));
        let mut table = Table::new(
            HEADINGS.map(|heading| (heading, if heading.is_empty() { Column::Text } else { Column::Number })),
        );
        rows(usage).for_each(|[name, figures @ ..]| {
            table.row([cell(name.unwrap_or_default())].into_iter().chain(figures.map(optional)))
        });
        table.lay_out(self);
        self.times(&usage.seconds);
        caveats(usage).iter().for_each(|caveat| self.say(Tone::Faint, caveat));
        for advice in &usage.advice {
            // Both lines can be pasted into a submit file.
            let options = textwrap::Options::new(self.width.unwrap_or(usize::MAX))
                .initial_indent("  # ")
                .subsequent_indent("  # ");
            self.lines.extend(textwrap::wrap(&advice.reason, options).iter().map(|part| Line::of(Tone::Faint, part)));
            self.push(Line::of(Tone::Plain, "  ").and(Tone::Command, &advice.line));
        }
    }
}
