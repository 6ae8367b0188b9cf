//! The report's plots, as SVG. Their size does not grow with the number of jobs.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::printable;
use crate::diagnose::HostRecord;
use crate::diagnose::wording::{count, excerpt, number};
use crate::job::usage::Resource;
use crate::job::{Job, State};
use crate::results::StatesOverTime;

/// The area inside the axes, within a picture of 440 by 260.
const LEFT: f64 = 62.0;
const RIGHT: f64 = 424.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 214.0;

struct Axis {
    label: String,
    top: f64,
    step: f64,
}

impl Axis {
    /// From 0 to a round number no smaller than `most`, in whole steps.
    fn new(label: impl Into<String>, most: f64) -> Self {
        let power = 10_f64.powf((most / 5.0).max(1.0).log10().floor());
        let step =
            [1.0, 2.0, 5.0].map(|it| it * power).into_iter().find(|step| most / step <= 5.0).unwrap_or(power * 10.0);
        Self { label: label.into(), top: (most / step).ceil().max(1.0) * step, step }
    }

    /// An axis of time in the unit that suits it, and that unit's seconds.
    fn of_seconds(what: &str, most: f64) -> (Self, f64) {
        let (unit, seconds) = [("days", 86_400.0), ("hours", 3600.0), ("minutes", 60.0)]
            .into_iter()
            .find(|unit| most >= unit.1 * 3.0)
            .unwrap_or(("seconds", 1.0));
        (Self::new(format!("{unit} {what}"), most / seconds), seconds)
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (0..=(self.top / self.step).round() as u32).map(|tick| f64::from(tick) * self.step)
    }

    fn x(&self, value: f64) -> f64 {
        ((LEFT + value / self.top * (RIGHT - LEFT)) * 10.0).round() / 10.0
    }

    fn y(&self, value: f64) -> f64 {
        ((BOTTOM - value / self.top * (BOTTOM - TOP)) * 10.0).round() / 10.0
    }
}

fn tick_text(value: f64) -> String {
    if value >= 10_000.0 { format!("{}k", value / 1000.0) } else { value.to_string() }
}

fn figure(title: &str, picture: Result<Markup, &str>, caption: Markup) -> Markup {
    html! {
        figure.absent[picture.is_err()] {
            h3 { (title) }
            @match picture {
                Ok(picture) => {
                    svg viewBox="0 0 440 260" role="img" aria-label=(title) { (picture) }
                    figcaption { (caption) }
                }
                Err(why) => { p.faint { (why) } }
            }
        }
    }
}

fn framed(x: &Axis, y: &Axis, marks: Markup) -> Markup {
    html! {
        @for tick in y.ticks() {
            line.grid x1=(LEFT) x2=(RIGHT) y1=(y.y(tick)) y2=(y.y(tick)) {}
            text x=(LEFT - 6.0) y=(y.y(tick) + 4.0) text-anchor="end" { (tick_text(tick)) }
        }
        @for tick in x.ticks() { text x=(x.x(tick)) y=(BOTTOM + 17.0) text-anchor="middle" { (tick_text(tick)) } }
        (marks)
        text x=((LEFT + RIGHT) / 2.0) y="253" text-anchor="middle" { (x.label) }
        text transform="rotate(-90)" x=(-(TOP + BOTTOM) / 2.0) y="14" text-anchor="middle" { (y.label) }
    }
}

pub(super) fn states_over_time(states: Option<&StatesOverTime>) -> Markup {
    const TITLE: &str = "Jobs by state over time";
    use State::*;
    const STACK: [State; 8] = [Succeeded, Failed, Removed, Unknown, Held, Suspended, Running, Idle];
    let Some(StatesOverTime { start, seconds: span, steps: counts }) = states else {
        return figure(TITLE, Err("There are no jobs."), html! {});
    };
    let height = |step: &[i64; 8], layers: usize| {
        STACK[..layers].iter().map(|&state| step[state as usize].max(0)).sum::<i64>() as f64
    };
    let (x, unit) = Axis::of_seconds(&format!("after {}", start.plain()), *span);
    let y = Axis::new("jobs", counts.iter().map(|step| height(step, 8)).fold(1.0, f64::max));
    let outline = |layers: usize| {
        let steps = counts.iter().enumerate().map(|(at, step)| {
            format!("V{}H{}", y.y(height(step, layers)), x.x((at + 1) as f64 * span / counts.len() as f64 / unit))
        });
        format!("M{LEFT} {BOTTOM}{}V{BOTTOM}Z", steps.collect::<String>())
    };
    let present =
        || STACK.into_iter().enumerate().filter(|(_, state)| counts.iter().any(|step| step[*state as usize] > 0));
    let marks =
        html! { @for (layer, state) in present().rev() { path class=(state.name()) d=(outline(layer + 1)) {} } };
    figure(
        TITLE,
        Ok(framed(&x, &y, marks)),
        html! { @for (_, state) in present().rev() { span.key { i class=(state.name()) {} (state.name()) } " " } },
    )
}

pub(super) fn run_times(jobs: &[&Job]) -> Markup {
    const TITLE: &str = "Run times";
    const BINS: usize = 25;
    let ended = || jobs.iter().filter(|job| matches!(job.state, State::Succeeded | State::Failed) && job.attempts > 0);
    let Some(longest) = ended().map(|job| job.attempt_seconds).max() else {
        return figure(TITLE, Err("No job has run to its end."), html! {});
    };
    let (x, unit) = Axis::of_seconds("that the last attempt ran", longest.into());
    let mut bins = [(0.0, 0.0); BINS];
    for job in ended() {
        let bin = &mut bins[((f64::from(job.attempt_seconds) / unit / x.top * BINS as f64) as usize).min(BINS - 1)];
        *bin = (bin.0 + 1.0, bin.1 + f64::from(job.state == State::Failed));
    }
    let y = Axis::new("jobs", bins.iter().map(|bin| bin.0).fold(1.0, f64::max));
    let bar = |at: usize, jobs: f64, class: &str| {
        let (left, top) = (x.x(at as f64 * x.top / BINS as f64), y.y(jobs).min(BOTTOM - 1.0));
        html! { @if jobs > 0.0 { rect class=(class) x=(left) y=(top) width="13" height=((BOTTOM - top).round()) {} } }
    };
    let marks = html! {
        @for (at, &(all, failed)) in bins.iter().enumerate() { (bar(at, all, "succeeded")) (bar(at, failed, "failed")) }
    };
    figure(
        TITLE,
        Ok(framed(&x, &y, marks)),
        html! { span.key { i.succeeded {} "succeeded" } " " span.key { i.failed {} "failed" } },
    )
}

pub(super) fn memory(jobs: &[&Job]) -> Markup {
    const TITLE: &str = "Memory against its request";
    let pairs = || {
        jobs.iter().filter_map(|job| {
            Some((
                Resource::Memory.requested(job).or(job.slot_memory_mb())?,
                Resource::Memory.used(job).filter(|&used| used > 0.0)?,
            ))
        })
    };
    let Some(most) = pairs().map(|(requested, used)| requested.max(used)).reduce(f64::max) else {
        return figure(TITLE, Err("No job has both figures in the log."), html! {});
    };
    let (x, y) = (Axis::new("MB requested", most), Axis::new("MB used at the peak", most));
    let dots: BTreeSet<(u32, u32, bool)> = pairs()
        .map(|(requested, used)| (x.x(requested) as u32 / 4 * 4, y.y(used) as u32 / 4 * 4, used > requested))
        .collect();
    let marks = html! {
        line.limit x1=(LEFT) y1=(BOTTOM) x2=(RIGHT) y2=(TOP) {}
        @for (x, y, is_over) in dots {
            circle class=(if is_over { "failed" } else { "running" }) cx=(x + 2) cy=(y + 2) r="3" {}
        }
    };
    figure(
        TITLE,
        Ok(framed(&x, &y, marks)),
        html! { "A dot is one job or more. Those above the dashed line used more than they asked for. "
        "Where the log lacks the request, the slot's memory stands for it." },
    )
}

/// A table and not a picture, so that a long name can wrap.
pub(super) fn failures_by_host(hosts: &[HostRecord<'_>]) -> Markup {
    const TITLE: &str = "Failures by host";
    const MOST_HOSTS: usize = 10;
    const LONGEST_NAME: usize = 253;
    let worst: Vec<&HostRecord<'_>> = hosts.iter().filter(|host| host.failed > 0).take(MOST_HOSTS).collect();
    let Some(first) = worst.first() else { return figure(TITLE, Err("No host has failed a job."), html! {}) };
    html! {
        figure {
            h3 { (TITLE) }
            table.hosts {
                @for host in &worst {
                    tr {
                        td { (excerpt(&printable(host.host), LONGEST_NAME)) }
                        td { i.failed style={ "width:" (host.failed * 100 / first.failed) "%" } {} }
                        td { (number(host.failed)) " of " (number(host.jobs)) }
                    }
                }
            }
            figcaption {
                "Jobs that failed, or were held or evicted there."
                @if hosts.len() > worst.len() { " The worst " (worst.len()) " of " (count(hosts.len(), "host")) "." }
            }
        }
    }
}
