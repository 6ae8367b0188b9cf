//! The clauses that HTCondor puts before a failure, to say where it happened.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till1, take_until};
use nom::character::complete::u32;
use nom::combinator::{opt, value};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use super::statement::{Direction, Frame, Side};
use crate::job::host_of;

/// Nobody reads why a parser did not match, so its error is nothing.
pub(super) type Parsed<'t, T> = IResult<&'t str, T, ()>;

/// Reads one such clause into `frame`, and gives the text after it.
pub(super) fn read_clause<'t>(text: &'t str, frame: &mut Frame<'t>) -> Option<&'t str> {
    let parsed = match text.as_bytes().first()? {
        b'E' => error_from(text, *frame),
        b'T' => transfer_failure(text, *frame).or_else(|_| daemon_at(text, *frame)),
        b'S' | b'C' => daemon_at(text, *frame),
        b'F' => harmless_plugin(text, *frame).or_else(|_| failed_to_transfer(text, *frame)),
        b'f' | b's' | b'r' => file_in_transit(text, *frame).or_else(|_| failed_to_send(text, *frame)),
        b'0'..=b'9' => count_of_failures(text, *frame),
        _ => return None,
    };
    let (rest, read) = parsed.ok()?;
    *frame = read;
    Some(rest)
}

fn word(text: &str) -> Parsed<'_, &str> {
    take_till1(|c: char| c.is_ascii_whitespace()).parse(text)
}

fn host_in(slot: &str) -> Option<&str> {
    host_of(slot.trim_end_matches([':', '.', ',', ';']))
}

/// `Error from slot1@ep1: `, or in old releases `Error from starter on ep1: `.
fn error_from<'t>(text: &'t str, frame: Frame<'t>) -> Parsed<'t, Frame<'t>> {
    let (rest, slot) = preceded((tag("Error from "), opt(tag("starter on "))), word).parse(text)?;
    if !slot.ends_with(':') && !slot.contains('@') {
        return Err(nom::Err::Error(()));
    }
    Ok((rest, Frame { host: host_in(slot), ..frame }))
}

/// `access point ap1`, `execution point slot1@ep1` or `the execution point`, with the execute host if it is named.
fn point(text: &str) -> Parsed<'_, (Side, Option<&str>)> {
    let side = || alt((value(Side::Submit, tag("access point")), value(Side::Execute, tag("execution point"))));
    let unnamed = preceded(tag("the "), side()).map(|side| (side, None));
    let named = (side(), opt(preceded(tag(" "), word)))
        .map(|(side, name)| (side, name.filter(|_| side == Side::Execute).and_then(host_in)));
    alt((unnamed, named)).parse(text)
}

/// Since 10: `Transfer input files failure at POINT while sending files to POINT. Details: `.
fn transfer_failure<'t>(text: &'t str, frame: Frame<'t>) -> Parsed<'t, Frame<'t>> {
    let direction = alt((value(Direction::Input, tag("input")), value(Direction::Output, tag("output"))));
    let opening = preceded((tag("Transfer "), opt(tag("common "))), terminated(direction, tag(" files failure")));
    let peer = preceded(alt((tag(" while sending files to "), tag(" while receiving files from "))), point);
    let (rest, (direction, at, peer, protocol, _)) = (
        opening,
        opt(preceded(tag(" at "), point)),
        opt(peer),
        opt(preceded(tag(" using protocol "), word)),
        opt((opt(tag(".")), tag(" Details:"))),
    )
        .parse(text)?;
    let host = [at, peer].into_iter().find_map(|point| point?.1);
    let read = Frame {
        host: host.or(frame.host),
        side: at.map(|(side, _)| side),
        direction: Some(direction),
        is_transfer: true,
        is_by_plugin: protocol.is_some(),
        ..frame
    };
    Ok((rest, read))
}

/// `SHADOW at 192.0.2.1`. The last daemon to be named before a failure is the one that met it.
fn daemon_at<'t>(text: &'t str, frame: Frame<'t>) -> Parsed<'t, Frame<'t>> {
    let daemon = alt((
        value(Some(Side::Submit), alt((tag("SHADOW"), tag("TOOL"), tag("SUBMIT")))),
        value(Some(Side::Execute), tag("STARTER")),
        // These two move a spooled or a grid job's files, in either direction.
        value(None, alt((tag("SCHEDD"), tag("C_GAHP_WORKER_THREAD")))),
    ));
    let (rest, side) = terminated(daemon, (tag(" at "), word)).parse(text)?;
    Ok((rest, Frame { side, is_transfer: true, ..frame }))
}

/// `failed to send file(s) to <192.0.2.1:9618>`.
fn failed_to_send<'t>(text: &'t str, frame: Frame<'t>) -> Parsed<'t, Frame<'t>> {
    let verb = alt((tag("failed to send file(s) to "), tag("failed to receive file(s) from ")));
    let (rest, _) = (verb, word).parse(text)?;
    Ok((rest, Frame { is_transfer: true, ..frame }))
}

fn failed_to_transfer<'t>(text: &'t str, frame: Frame<'t>) -> Parsed<'t, Frame<'t>> {
    let (rest, _) = tag("Failed to transfer files").parse(text)?;
    Ok((rest, Frame { is_transfer: true, ..frame }))
}

/// `sending file PATH`, before whatever went wrong with it.
fn file_in_transit<'t>(text: &'t str, frame: Frame<'t>) -> Parsed<'t, Frame<'t>> {
    let verb = alt((tag("sending file "), tag("receiving file "), tag("failed to receive file ")));
    let (rest, file) = preceded(verb, up_to(&[": ", "; ", "|"])).parse(text)?;
    Ok((rest, Frame { file: Some(file), is_transfer: true, ..frame }))
}

fn count_of_failures<'t>(text: &'t str, frame: Frame<'t>) -> Parsed<'t, Frame<'t>> {
    let (rest, failures) = terminated(u32, tag(" total failures: first failure:")).parse(text)?;
    Ok((rest, Frame { failures, ..frame }))
}

/// A plugin that the job does not use, and that could not be asked what it does.
fn harmless_plugin<'t>(text: &'t str, frame: Frame<'t>) -> Parsed<'t, Frame<'t>> {
    let (rest, remark) = preceded(tag("FILETRANSFER:1:"), alt((take_until("|"), nom::combinator::rest))).parse(text)?;
    if remark.ends_with(", ignoring") { Ok((rest, frame)) } else { Err(nom::Err::Error(())) }
}

/// The text before the earliest of `ends`, or all of it. A path may have spaces, so only what follows ends it.
pub(super) fn up_to<'t>(ends: &'static [&'static str]) -> impl Fn(&'t str) -> Parsed<'t, &'t str> {
    move |text| {
        let mut taken = text;
        for end in ends {
            if let Some((before, _)) = taken.split_once(end) {
                taken = before;
            }
        }
        match taken.trim_end() {
            "" => Err(nom::Err::Error(())),
            trimmed => Ok((&text[taken.len()..], trimmed)),
        }
    }
}
