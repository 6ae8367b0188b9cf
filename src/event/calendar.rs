//! Years for dates written as `MM/DD`.
//!
//! Such dates fall into runs that share a year. A first pass finds the runs, and dates them from
//! the last one back, each as late as what follows it allows.

use super::time::{DAY, Timestamp};

/// A step back of up to this many days is a clock or a merge of logs, and not a New Year.
const LONGEST_STEP_BACK: i32 = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    SameRun,
    /// A late December event among January's.
    Straggler,
    NewRun,
}

/// Splits a log's dates into runs.
#[derive(Clone, Debug, Default)]
struct Runs {
    last_day: Option<i32>,
}

impl Runs {
    fn step(&mut self, time: Timestamp) -> Step {
        let day = i32::from(time.month) * 31 + i32::from(time.day);
        let step = match self.last_day.map(|last| day - last) {
            Some(ahead) if ahead >= 12 * 31 - 2 => return Step::Straggler,
            Some(ahead) if ahead >= -LONGEST_STEP_BACK => Step::SameRun,
            _ => Step::NewRun,
        };
        self.last_day = Some(day);
        step
    }
}

#[derive(Clone, Copy, Debug)]
struct Run {
    last: Timestamp,
    has_leap_day: bool,
    /// The time of the event after it, if that one has a year.
    before: Option<i64>,
}

impl Run {
    fn of(time: Timestamp) -> Self {
        Self { last: time, has_leap_day: is_leap_day(time), before: None }
    }

    fn latest_year(self, bound: i64, at_most: u16) -> u16 {
        // The writer's zone is unknown, so its clock can be a day ahead of ours.
        let bound = Timestamp::local(bound.saturating_add(DAY));
        let too_late = (self.last.month, self.last.day) > (bound.month, bound.day);
        let latest = at_most.min(bound.year - u16::from(too_late));
        (1..=latest).rev().find(|&year| !self.has_leap_day || is_leap(year)).unwrap_or(1)
    }
}

fn is_leap_day(time: Timestamp) -> bool {
    (time.month, time.day) == (2, 29)
}

fn is_leap(year: u16) -> bool {
    year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400))
}

/// The first pass.
#[derive(Debug, Default)]
pub(crate) struct YearSurvey {
    splitter: Runs,
    runs: Vec<Run>,
}

impl YearSurvey {
    /// Far more New Years than a log can see. It bounds the memory that junk dates can take.
    const MAX_RUNS: usize = 1000;

    pub fn note_all(&mut self, events: &[super::Event<'_>]) {
        for event in events {
            self.note(event.time());
        }
    }

    fn note(&mut self, time: Timestamp) {
        if time.year != 0 {
            if let (Some(_), Some(run)) = (self.splitter.last_day.take(), self.runs.last_mut()) {
                run.before = Some(time.unix_seconds());
            }
            return;
        }
        let room = self.runs.len() < Self::MAX_RUNS;
        match (self.splitter.step(time), self.runs.last_mut()) {
            (Step::SameRun, Some(run)) => {
                run.last = time;
                run.has_leap_day |= is_leap_day(time);
            }
            (Step::NewRun, _) if room => self.runs.push(Run::of(time)),
            _ => {}
        }
    }

    /// Each run's year, last run first.
    fn years(&self, written: i64) -> Vec<u16> {
        let mut next_year = u16::MAX;
        let dated = self.runs.iter().rev().map(|run| {
            next_year = match run.before {
                Some(bound) => run.latest_year(bound, u16::MAX),
                None => run.latest_year(written, next_year - 1),
            };
            next_year
        });
        dated.collect()
    }
}

/// The second pass, which also goes on into what is appended later.
#[derive(Clone, Debug, Default)]
pub(crate) struct Calendar {
    splitter: Runs,
    planned: Option<Vec<u16>>,
    year: u16,
}

impl Calendar {
    /// Gives each event a year. `survey` is called once, and only if some date lacks its year.
    pub fn date(
        &mut self,
        events: &mut [super::Event<'_>],
        written: i64,
        survey: impl FnOnce(&[super::Event<'_>]) -> YearSurvey,
    ) {
        if self.planned.is_none() && events.iter().any(|event| event.time().year == 0) {
            self.planned = Some(survey(events).years(written));
        }
        if self.planned.is_some() {
            for event in events {
                self.date_one(&mut event.header.time, written);
            }
        }
    }

    fn date_one(&mut self, time: &mut Timestamp, written: i64) {
        if time.year != 0 {
            self.splitter.last_day = None;
            return;
        }
        let follows_a_run = self.splitter.last_day.is_some();
        let step = self.splitter.step(*time);
        if step == Step::NewRun {
            self.year = match self.planned.as_mut().and_then(Vec::pop) {
                Some(year) => year,
                None if follows_a_run => (self.year + 1).min(9999),
                None => Run::of(*time).latest_year(written, u16::MAX),
            };
        }
        time.year = (self.year - u16::from(step == Step::Straggler)).max(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn years(dates: &[&str], written: &str) -> Vec<u16> {
        let log: String = dates.iter().map(|date| format!("011 (1.0.0) {date} 12:00:00 x\n...\n")).collect();
        let written = Timestamp::parse(&format!("{written} 12:00:00")).unwrap().1.unix_seconds();
        let mut events = crate::event::frame(&log, false).events;
        Calendar::default().date(&mut events, written, |events| {
            let mut survey = YearSurvey::default();
            survey.note_all(events);
            survey
        });
        events.iter().map(|event| event.time().year).collect()
    }

    #[test]
    fn each_date_gets_the_latest_year_that_it_can() {
        assert_eq!(years(&["12/31", "01/01"], "2026-06-01"), [2025, 2026]);
        assert_eq!(years(&["11/30"], "2026-06-01"), [2025]);
        assert_eq!(years(&["06/01", "03/01", "01/15"], "2026-06-01"), [2024, 2025, 2026]);
    }

    #[test]
    fn a_leap_day_needs_a_leap_year() {
        assert_eq!(years(&["12/31", "02/29", "03/01"], "2026-06-01"), [2023, 2024, 2024]);
    }

    #[test]
    fn a_small_step_back_is_no_new_year() {
        assert_eq!(years(&["03/04", "03/03"], "2026-06-01"), [2026, 2026]);
        assert_eq!(years(&["12/31", "01/01", "12/31", "01/01"], "2026-06-01"), [2025, 2026, 2025, 2026]);
    }

    #[test]
    fn a_later_full_date_bounds_the_year() {
        assert_eq!(years(&["12/30", "2020-01-02"], "2026-06-01"), [2019, 2020]);
    }
}
