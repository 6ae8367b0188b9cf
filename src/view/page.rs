//! Lines of styled text. Everything that goes in is made harmless to a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::diagnose::Severity;
use crate::job::State;
use crate::model::Outcome;
use crate::os::is_unprintable;

/// `text` on one line, with anything that a terminal would act on spelled out.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let spell = |c: char| match c {
        '\n' | '\t' | '\r' => " ".into(),
        _ if is_unprintable(c) => c.escape_unicode().to_string(),
        _ => c.to_string(),
    };
    text.chars().map(spell).collect::<String>().into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    Good,
    Busy,
    Warning,
    Bad,
    Command,
}

impl Tone {
    pub fn of_state(state: State) -> Self {
        match state {
            State::Succeeded => Self::Good,
            State::Running => Self::Busy,
            State::Held | State::Suspended => Self::Warning,
            State::Failed => Self::Bad,
            _ => Self::Plain,
        }
    }

    pub fn of_outcome(outcome: Outcome) -> Self {
        outcome.state().map_or(Self::Plain, Self::of_state)
    }

    pub fn of_severity(severity: Severity) -> Self {
        [Self::Bad, Self::Warning, Self::Busy][severity as usize]
    }

    pub fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Busy => AnsiColor::Cyan.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
            Self::Command => AnsiColor::Green.on_default().bold(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Line(Vec<(Tone, String)>);

impl Line {
    pub fn of(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().and(tone, text)
    }

    pub fn and(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        self.0.push((tone, printable(text.as_ref()).into_owned()));
        self
    }

    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    pub fn spans(&self) -> &[(Tone, String)] {
        &self.0
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub fn first_tone(&self) -> Tone {
        self.0.first().map_or(Tone::Plain, |(tone, _)| *tone)
    }

    pub fn write(&self, out: &mut dyn Write, has_colour: bool) -> io::Result<()> {
        for (tone, text) in &self.0 {
            let style = if has_colour { tone.style() } else { Style::new() };
            write!(out, "{style}{text}{style:#}")?;
        }
        writeln!(out)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Page {
    /// `None` in a pipe, where nothing is wrapped.
    pub width: Option<usize>,
    /// Whether long lists are shown whole.
    pub is_whole: bool,
    pub lines: Vec<Line>,
}

impl Page {
    pub fn new(width: Option<usize>, is_whole: bool) -> Self {
        Self { width, is_whole, lines: Vec::new() }
    }

    /// `most`, unless lists are shown whole.
    pub fn limit(&self, most: usize) -> usize {
        if self.is_whole { usize::MAX } else { most }
    }

    pub fn push(&mut self, line: Line) {
        self.lines.push(line);
    }

    /// A blank line, unless there is one or the page is empty.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| line.width() > 0) {
            self.push(Line::default());
        }
    }

    pub fn say(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.wrap(Line::default(), 0, tone, text.as_ref());
    }

    /// A label, and text that wraps clear of it.
    pub fn field(&mut self, label: &str, indent: usize, text: impl AsRef<str>) {
        self.wrap(Line::of(Tone::Faint, format!("{label:indent$}")), indent, Tone::Plain, text.as_ref());
    }

    /// Adds `text` after `start`, with later lines indented. A path is never broken.
    pub fn wrap(&mut self, start: Line, indent: usize, tone: Tone, text: &str) {
        let Some(width) = self.width else { return self.push(start.and(tone, text)) };
        let (first, rest) = (" ".repeat(start.width()), " ".repeat(indent));
        let options = textwrap::Options::new(width).initial_indent(&first).subsequent_indent(&rest);
        let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        let mut start = Some(start);
        for part in textwrap::wrap(&printable(text), options) {
            self.push(match start.take() {
                Some(start) => start.and(tone, part.get(first.len()..).unwrap_or_default()),
                None => Line::of(tone, part),
            });
        }
    }

    pub fn write(&self, out: &mut dyn Write, has_colour: bool) -> io::Result<()> {
        self.lines.iter().try_for_each(|line| line.write(out, has_colour))
    }
}
