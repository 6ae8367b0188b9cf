//! The commands of a DAG file, parsed with nom. It takes what either of DAGMan's two parsers takes.

use std::borrow::Cow;

use nom::branch::alt;
use nom::bytes::complete::{take_till, take_till1};
use nom::character::complete::{anychar, char, i32, space0, u32};
use nom::combinator::{all_consuming, map, opt, recognize, rest, value, verify};
use nom::error::Error;
use nom::multi::{fold_many0, many0_count, many1};
use nom::sequence::{delimited, preceded, separated_pair, terminated};
use nom::{IResult, Parser};

pub(super) type Word<'a> = Cow<'a, str>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Keyword {
    Job,
    Final,
    Provisioner,
    Service,
    SubDag,
    Splice,
    Description,
    Include,
    Parent,
    Weak,
    Vars,
    Retry,
    Script,
    AbortOn,
    Tolerance,
    Done,
    StatusFile,
    Connect,
    PinIn,
    PinOut,
    /// It has no bearing on a node's state.
    Other,
}

/// Each keyword, with the form of its command. The commonest come first.
const KEYWORDS: [(&str, Keyword, &str); 31] = [
    ("JOB", Keyword::Job, "name file [DIR folder] [NOOP] [DONE]"),
    ("VARS", Keyword::Vars, "node name=\"value\" ..."),
    ("PARENT", Keyword::Parent, "node ... CHILD node ..."),
    ("RETRY", Keyword::Retry, "node times [UNLESS-EXIT code]"),
    ("SCRIPT", Keyword::Script, "PRE|POST|HOLD node command"),
    ("PRIORITY", Keyword::Other, ""),
    ("CATEGORY", Keyword::Other, ""),
    ("FINAL", Keyword::Final, "name file [DIR folder] [NOOP]"),
    ("PROVISIONER", Keyword::Provisioner, "name file"),
    ("SERVICE", Keyword::Service, "name file"),
    ("SUBDAG", Keyword::SubDag, "EXTERNAL name file [DIR folder] [NOOP] [DONE]"),
    ("SPLICE", Keyword::Splice, "name file [DIR folder]"),
    ("SUBMIT-DESCRIPTION", Keyword::Description, "name {"),
    ("INCLUDE", Keyword::Include, "file"),
    ("WEAK", Keyword::Weak, "PARENT node ... CHILD node ..."),
    ("ABORT-DAG-ON", Keyword::AbortOn, "node code [RETURN code]"),
    ("TOLERANCE", Keyword::Tolerance, "node number[%]"),
    ("DONE", Keyword::Done, "node"),
    ("NODE_STATUS_FILE", Keyword::StatusFile, "file [seconds]"),
    ("CONNECT", Keyword::Connect, "splice splice"),
    ("PIN_IN", Keyword::PinIn, "node number"),
    ("PIN_OUT", Keyword::PinOut, "node number"),
    ("PRE_SKIP", Keyword::Other, ""),
    ("MAXJOBS", Keyword::Other, ""),
    ("CONFIG", Keyword::Other, ""),
    ("ENV", Keyword::Other, ""),
    ("SET_JOB_ATTR", Keyword::Other, ""),
    ("DOT", Keyword::Other, ""),
    ("REJECT", Keyword::Other, ""),
    ("SAVE_POINT_FILE", Keyword::Other, ""),
    ("JOBSTATE_LOG", Keyword::Other, ""),
];

impl Keyword {
    pub(super) fn of(word: &str) -> Option<Self> {
        KEYWORDS.iter().find(|(name, ..)| is_keyword(word, name)).map(|&(_, keyword, _)| keyword)
    }

    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        KEYWORDS.iter().map(|&(name, ..)| name)
    }

    /// How the command is written, as in `INCLUDE file`.
    pub fn form(self) -> String {
        let entry = KEYWORDS.iter().find(|&&(_, keyword, _)| keyword == self);
        entry.map(|(name, _, form)| format!("{name} {form}")).unwrap_or_default()
    }
}

/// Keywords ignore case, and take `-` and `_` alike.
pub(super) fn is_keyword(word: &str, keyword: &str) -> bool {
    let plain = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_uppercase() };
    word.len() == keyword.len() && word.bytes().map(plain).eq(keyword.bytes().map(plain))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ScriptKind {
    Pre,
    Post,
    Hold,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Retry {
    pub times: u32,
    pub unless_exit: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct AbortRule {
    pub on_exit: i32,
    pub returns: Option<i32>,
}

/// How many of a node's jobs may fail while the node succeeds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tolerance {
    Jobs(u32),
    Percent(u32),
}

#[derive(Debug, Default)]
pub(super) struct NodeOptions<'a> {
    pub folder: Option<Word<'a>>,
    pub is_done: bool,
    pub is_noop: bool,
}

#[derive(Debug)]
pub(super) struct NodeLine<'a> {
    pub name: Word<'a>,
    pub file: Word<'a>,
    pub options: NodeOptions<'a>,
}

#[derive(Debug)]
pub(super) struct ScriptLine<'a> {
    pub kind: ScriptKind,
    pub output: Option<Word<'a>>,
    pub command: &'a str,
}

/// What a command says of one node, or of all.
#[derive(Debug)]
pub(super) enum Setting<'a> {
    /// The pairs as written, which [`macros`] takes apart.
    Vars(&'a str),
    Retry(Retry),
    Script(ScriptLine<'a>),
    AbortOn(AbortRule),
    Tolerance(Tolerance),
    Done,
}

#[derive(Debug)]
pub(super) enum Command<'a> {
    Node(NodeLine<'a>),
    Splice(NodeLine<'a>),
    Description(Word<'a>),
    Include(Word<'a>),
    Edges { parents: Vec<Word<'a>>, children: Vec<Word<'a>> },
    Set { node: Word<'a>, setting: Setting<'a> },
    StatusFile(Word<'a>),
    Connect { from: Word<'a>, to: Word<'a> },
    Pin { node: Word<'a>, number: u32 },
    Other,
}

/// A macro of a `VARS` line.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Macro {
    pub name: String,
    pub value: String,
}

/// A statement's first word, and the rest.
pub(super) fn split_keyword(statement: &str) -> (&str, &str) {
    statement.split_at(statement.find(is_space).unwrap_or(statement.len()))
}

/// The word that closes the inline description which `statement` opens, if it opens one.
pub(super) fn block_end(statement: &str) -> Option<String> {
    let last = statement.rsplit(is_space).next()?;
    let end = if last == "{" { "}".to_owned() } else { format!("@{}", last.strip_prefix("@=")?) };
    use Keyword::*;
    matches!(Keyword::of(split_keyword(statement).0)?, Job | Final | Provisioner | Service | Description).then_some(end)
}

/// The command that `keyword` starts, from the text after it.
pub(super) fn command(keyword: Keyword, text: &str) -> Option<Command<'_>> {
    match keyword {
        Keyword::Job | Keyword::Final | Keyword::Provisioner | Keyword::Service => {
            whole(map(node, Command::Node), text)
        }
        Keyword::SubDag => whole(map(preceded(literal("EXTERNAL"), node), Command::Node), text),
        Keyword::Splice => whole(map(node, Command::Splice), text),
        Keyword::Description => whole(map(terminated(word, word), Command::Description), text),
        Keyword::Include => whole(map(word, Command::Include), text),
        Keyword::Parent => whole(edges, text),
        Keyword::Weak => whole(preceded(literal("PARENT"), edges), text),
        Keyword::Vars => set(map(vars, Setting::Vars), text),
        Keyword::Retry => set(map(retry, Setting::Retry), text),
        Keyword::Script => whole(script, text),
        Keyword::AbortOn => set(map(abort_rule, Setting::AbortOn), text),
        Keyword::Tolerance => set(map(tolerance, Setting::Tolerance), text),
        Keyword::Done => set(map(space0, |_| Setting::Done), text),
        Keyword::StatusFile => whole(map(terminated(word, rest), Command::StatusFile), text),
        Keyword::Connect => whole(map((word, word), |(from, to)| Command::Connect { from, to }), text),
        Keyword::PinIn | Keyword::PinOut => {
            whole(map((word, preceded(space0, u32)), |(node, number)| Command::Pin { node, number }), text)
        }
        Keyword::Other => Some(Command::Other),
    }
}

/// The options that follow the end of an inline description.
pub(super) fn options_after_block(text: &str) -> Option<NodeOptions<'_>> {
    whole(node_options, text)
}

/// The macros of a [`Setting::Vars`].
pub(super) fn macros(mut text: &str) -> Vec<Macro> {
    let mut macros = Vec::new();
    while let Ok((rest, (name, value))) = pair(text) {
        let name = name.strip_prefix('+').map_or(name.to_owned(), |attribute| format!("My.{attribute}"));
        macros.push(Macro { name, value: value.into_owned() });
        text = rest;
    }
    macros
}

fn whole<'a, T>(parser: impl Parser<&'a str, Output = T, Error = Error<&'a str>>, text: &'a str) -> Option<T> {
    all_consuming(terminated(parser, space0)).parse(text).ok().map(|(_, parsed)| parsed)
}

fn set<'a>(
    setting: impl Parser<&'a str, Output = Setting<'a>, Error = Error<&'a str>>,
    text: &'a str,
) -> Option<Command<'a>> {
    whole(map((word, setting), |(node, setting)| Command::Set { node, setting }), text)
}

fn is_space(c: char) -> bool {
    c == ' ' || c == '\t'
}

fn bare(input: &str) -> IResult<&str, &str> {
    verify(take_till1(is_space), |word: &str| !word.starts_with(['"', '\''])).parse(input)
}

fn quoted<'a>(quote: char) -> impl Parser<&'a str, Output = Word<'a>, Error = Error<&'a str>> {
    let plain = move || take_till(move |c| c == quote || c == '\\');
    let inside = recognize((plain(), many0_count((char('\\'), anychar, plain()))));
    map(delimited(char(quote), inside, char(quote)), unescape)
}

fn unescape(text: &str) -> Word<'_> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        plain.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    plain.into()
}

fn word(input: &str) -> IResult<&str, Word<'_>> {
    preceded(space0, alt((map(bare, Word::Borrowed), quoted('"'), quoted('\'')))).parse(input)
}

fn literal<'a>(keyword: &'static str) -> impl Parser<&'a str, Output = &'a str, Error = Error<&'a str>> {
    verify(preceded(space0, bare), move |word: &str| is_keyword(word, keyword))
}

fn node(input: &str) -> IResult<&str, NodeLine<'_>> {
    map((word, word, node_options), |(name, file, options)| NodeLine { name, file, options }).parse(input)
}

fn node_options(mut input: &str) -> IResult<&str, NodeOptions<'_>> {
    let mut options = NodeOptions::default();
    loop {
        if let Ok((rest, folder)) = preceded(literal("DIR"), word).parse(input) {
            options.folder = Some(folder);
            input = rest;
        } else if let Ok((rest, _)) = literal("NOOP").parse(input) {
            options.is_noop = true;
            input = rest;
        } else if let Ok((rest, _)) = literal("DONE").parse(input) {
            options.is_done = true;
            input = rest;
        } else {
            return Ok((input, options));
        }
    }
}

fn edges(input: &str) -> IResult<&str, Command<'_>> {
    let names = || many1(verify(word, |name: &str| !is_keyword(name, "CHILD")));
    map(separated_pair(names(), literal("CHILD"), names()), |(parents, children)| Command::Edges { parents, children })
        .parse(input)
}

fn pair(input: &str) -> IResult<&str, (&str, Word<'_>)> {
    let name = take_till1(|c| is_space(c) || matches!(c, '=' | '"' | '\''));
    separated_pair(delimited(space0, name, space0), char('='), word).parse(input)
}

fn vars(input: &str) -> IResult<&str, &str> {
    let order = opt(alt((literal("PREPEND"), literal("APPEND"))));
    preceded(order, recognize((pair, many0_count(pair)))).parse(input)
}

fn code_after<'a>(keyword: &'static str) -> impl Parser<&'a str, Output = Option<i32>, Error = Error<&'a str>> {
    opt(preceded((literal(keyword), space0), i32))
}

fn retry(input: &str) -> IResult<&str, Retry> {
    map((preceded(space0, u32), code_after("UNLESS-EXIT")), |(times, unless_exit)| Retry { times, unless_exit })
        .parse(input)
}

fn abort_rule(input: &str) -> IResult<&str, AbortRule> {
    map((preceded(space0, i32), code_after("RETURN")), |(on_exit, returns)| AbortRule { on_exit, returns }).parse(input)
}

fn tolerance(input: &str) -> IResult<&str, Tolerance> {
    let amount = map((preceded(space0, u32), opt((space0, char('%')))), |(number, percent)| match percent {
        Some(_) => Tolerance::Percent(number),
        None => Tolerance::Jobs(number),
    });
    terminated(amount, opt(alt((literal("FAIL-FAST"), literal("WAIT"))))).parse(input)
}

fn script(input: &str) -> IResult<&str, Command<'_>> {
    let defer = value(None, (literal("DEFER"), word, word));
    let debug = map(delimited(literal("DEBUG"), word, word), Some);
    let output = fold_many0(alt((defer, debug)), || None, |earlier, file| file.or(earlier));
    let kind = alt((
        value(ScriptKind::Pre, literal("PRE")),
        value(ScriptKind::Post, literal("POST")),
        value(ScriptKind::Hold, literal("HOLD")),
    ));
    let command = verify(preceded(space0, rest), |command: &str| !command.is_empty());
    map((output, kind, word, command), |(output, kind, node, command)| Command::Set {
        node,
        setting: Setting::Script(ScriptLine { kind, output, command }),
    })
    .parse(input)
}
