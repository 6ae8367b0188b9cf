//! A DAG file's text to statements: comments dropped, continued lines joined, inline descriptions set aside.

use std::borrow::Cow;

use super::syntax::block_end;

/// One command, not yet parsed.
pub(super) struct Statement<'a> {
    /// The line that it starts on.
    pub line: u32,
    pub text: Cow<'a, str>,
    pub block: Option<Box<Block<'a>>>,
}

/// A submit description between `{` and `}`, or between `@=TAG` and `@TAG`.
pub(super) struct Block<'a> {
    pub first_line: u32,
    pub text: &'a str,
    /// The rest of the closing line. It is `None` if the block is never closed.
    pub after: Option<&'a str>,
}

pub(super) struct Statements<'a> {
    rest: &'a str,
    line: u32,
}

impl<'a> Statements<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 0 }
    }

    /// The next line that is neither blank nor a comment, trimmed.
    fn next_line(&mut self) -> Option<&'a str> {
        while !self.rest.is_empty() {
            let line = self.take_line();
            if !(line.is_empty() || line.starts_with('#') || line.starts_with("//")) {
                return Some(line);
            }
        }
        None
    }

    fn take_line(&mut self) -> &'a str {
        let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
        self.rest = rest;
        self.line = self.line.saturating_add(1);
        line.trim_ascii()
    }

    fn take_block(&mut self, end: &str) -> Block<'a> {
        let first_line = self.line.saturating_add(1);
        let start = self.rest;
        while !self.rest.is_empty() {
            let length = start.len() - self.rest.len();
            if let Some(after) = self.take_line().strip_prefix(end)
                && (after.is_empty() || after.starts_with([' ', '\t']))
            {
                return Block { first_line, text: &start[..length], after: Some(after) };
            }
        }
        Block { first_line, text: start, after: None }
    }
}

impl<'a> Iterator for Statements<'a> {
    type Item = Statement<'a>;

    fn next(&mut self) -> Option<Statement<'a>> {
        let mut text = Cow::Borrowed(self.next_line()?);
        let line = self.line;
        while text.ends_with('\\') {
            let joined = text.to_mut();
            joined.pop();
            let Some(more) = self.next_line() else { break };
            joined.push(' ');
            joined.push_str(more);
        }
        let block = block_end(&text).map(|end| Box::new(self.take_block(&end)));
        Some(Statement { line, text, block })
    }
}
