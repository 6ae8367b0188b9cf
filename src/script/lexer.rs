//! Cuts a shell script into statements. It knows quotes, comments and here-documents, and expands nothing.

use std::ops::Range;

/// What joins a command to the one before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Join {
    None,
    Pipe,
    And,
    Or,
}

#[derive(Debug)]
pub(super) struct Command<'s> {
    pub join: Join,
    /// With their quotes.
    pub words: Vec<&'s str>,
    pub bytes: Range<usize>,
}

/// Commands joined by `|`, `&&` or `||`. There is at least one.
#[derive(Debug)]
pub(super) struct Statement<'s> {
    pub commands: Vec<Command<'s>>,
    pub is_in_background: bool,
}

impl Statement<'_> {
    pub fn bytes(&self) -> Range<usize> {
        self.commands[0].bytes.start..self.commands[self.commands.len() - 1].bytes.end
    }
}

/// `None` if a quote or a bracket is not closed.
pub(super) fn statements(script: &str) -> Option<Vec<Statement<'_>>> {
    let mut statements = Vec::new();
    let mut commands: Vec<Command<'_>> = Vec::new();
    // The operator that waits for its command.
    let mut join = Some(Join::None);
    let mut here_document: Option<&str> = None;
    let mut at = 0;
    while let Some(&byte) = script.as_bytes().get(at) {
        let rest = &script[at..];
        let operators = [("&&", Join::And), ("||", Join::Or), ("|&", Join::Pipe), ("|", Join::Pipe)];
        if matches!(byte, b' ' | b'\t' | b'\r') {
            at += 1;
        } else if let Some(joiner) = ["\\\n", "\\\r\n"].into_iter().find(|joiner| rest.starts_with(joiner)) {
            at += joiner.len();
        } else if byte == b'#' {
            at += rest.find('\n').unwrap_or(rest.len());
        } else if let Some((symbol, operator)) = operators.into_iter().find(|(symbol, _)| rest.starts_with(symbol)) {
            at += symbol.len();
            join = Some(operator);
        } else if matches!(byte, b'\n' | b';') || (byte == b'&' && !rest.starts_with("&>")) {
            at += 1;
            if join.is_none() {
                statements.push(Statement { commands: std::mem::take(&mut commands), is_in_background: byte == b'&' });
                join = Some(Join::None);
            }
            if let Some(end) = here_document.take_if(|_| byte == b'\n') {
                at += here_document_length(&script[at..], end);
            }
        } else {
            let word = &rest[..word_length(rest.as_bytes())?];
            if let Some(join) = join.take() {
                commands.push(Command { join, words: Vec::new(), bytes: at..at });
            }
            let command = commands.last_mut()?;
            here_document = here_document_end(command.words.last().copied(), word).or(here_document);
            at += word.len();
            command.words.push(word);
            command.bytes.end = at;
        }
    }
    if !commands.is_empty() {
        statements.push(Statement { commands, is_in_background: false });
    }
    Some(statements)
}

/// Quotes and brackets are part of the word, so a subshell is one word.
fn word_length(text: &[u8]) -> Option<usize> {
    // The bytes that will close what is open.
    let mut open: Vec<u8> = Vec::new();
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let (before, after) = (text[..at].last().copied(), text.get(at + 1).copied());
        match (open.last().copied(), byte) {
            (Some(closer), _) if byte == closer => _ = open.pop(),
            (Some(b'\''), _) => {}
            (None, b'\\') if at > 0 && matches!(after, Some(b'\n' | b'\r')) => break,
            (_, b'\\') => at += 1,
            (_, b'(') if before == Some(b'$') => open.push(b')'),
            (_, b'{') if before == Some(b'$') => open.push(b'}'),
            (Some(b'"'), _) => {}
            (_, b'(') => open.push(b')'),
            (_, b'\'' | b'"' | b'`') => open.push(byte),
            (None, b'&') if matches!(before, Some(b'>' | b'<')) || after == Some(b'>') => {}
            (None, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'|' | b'&') => break,
            _ => {}
        }
        at += 1;
    }
    open.is_empty().then_some(at.min(text.len()))
}

/// The line that will end the here-document, if `word` names one.
fn here_document_end<'s>(previous: Option<&str>, word: &'s str) -> Option<&'s str> {
    let name = match previous {
        Some("<<" | "<<-") => word,
        _ if word.contains("<<<") || word.contains('(') || word.starts_with(['"', '\'']) => return None,
        _ => word.split_once("<<")?.1.trim_start_matches('-'),
    };
    Some(name.trim_matches(['\'', '"', '\\'])).filter(|name| !name.is_empty())
}

fn here_document_length(text: &str, end: &str) -> usize {
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        length += line.len();
        if line.trim() == end {
            break;
        }
    }
    length
}
