//! Small nom parsers that the others are made of.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};
use nom::error::{Error, ErrorKind};
use nom::{Err, IResult};

pub(super) fn refuse<I, T>(input: I) -> IResult<I, T> {
    Err(Err::Error(Error::new(input, ErrorKind::Verify)))
}

/// What follows `prefix`, in any letter case.
#[inline(always)]
pub(super) fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    let initial = |text: &str| text.bytes().next().map(|byte| byte | 0x20);
    (initial(start) == initial(prefix) && (start == prefix || start.eq_ignore_ascii_case(prefix))).then_some(rest)
}

/// Like `tag_no_case`, which folds Unicode case and is several times slower.
#[inline]
pub(super) fn words(expected: &'static str) -> impl Fn(&str) -> IResult<&str, ()> {
    move |input| after(input, expected).map_or_else(|| refuse(input), |rest| Ok((rest, ())))
}

/// A signed decimal of up to 18 digits, which can't overflow, and what follows it.
#[inline(always)]
pub(super) fn leading_integer(bytes: &[u8]) -> Option<(i64, &[u8])> {
    let (sign, digits) = bytes.strip_prefix(b"-").map_or((1, bytes), |digits| (-1, digits));
    let (mut rest, mut value) = (digits, 0_i64);
    while let [digit @ b'0'..=b'9', more @ ..] = rest {
        (rest, value) = (more, value.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')));
    }
    matches!(digits.len() - rest.len(), 1..=18).then(|| (sign * value, rest))
}

#[inline(always)]
pub(super) fn integer(input: &str) -> IResult<&str, i64> {
    match leading_integer(input.as_bytes()) {
        Some((value, rest)) => Ok((&input[input.len() - rest.len()..], value)),
        None => refuse(input),
    }
}

/// Most lines are so short that a call to `memchr` costs more than its search.
#[inline(always)]
pub(super) fn find_byte(bytes: &[u8], wanted: u8) -> Option<usize> {
    let (chunks, rest) = bytes.as_chunks::<16>();
    let in_chunk = |chunk: &[u8; 16]| dispatch!(const { Level::baseline() }, simd => u8x16::from_slice(simd, chunk).simd_eq(wanted).to_bitmask());
    for (index, found) in chunks.iter().map(in_chunk).enumerate() {
        if found != 0 {
            return Some(index * 16 + found.trailing_zeros() as usize);
        }
    }
    match bytes.last_chunk() {
        Some(last) => Some(in_chunk(last))
            .filter(|&found| found != 0)
            .map(|found| bytes.len() - 16 + found.trailing_zeros() as usize),
        None => rest.iter().position(|&byte| byte == wanted),
    }
}

/// The text before the first of `stops` or control character, and the rest.
#[inline(always)]
pub(super) fn split_plain<const N: usize>(text: &str, stops: [u8; N]) -> Option<(&str, &str)> {
    let (chunks, rest) = text.as_bytes().as_chunks::<16>();
    for (index, chunk) in chunks.iter().enumerate() {
        let found = dispatch!(const { Level::baseline() }, simd => {
            let bytes = u8x16::from_slice(simd, chunk);
            stops.iter().fold(bytes.simd_lt(b' '), |found, &stop| found | bytes.simd_eq(stop)).to_bitmask()
        });
        if found != 0 {
            return text.split_at_checked(index * 16 + found.trailing_zeros() as usize);
        }
    }
    let in_rest = rest.iter().position(|byte| *byte < b' ' || stops.contains(byte))?;
    text.split_at_checked(chunks.len() * 16 + in_rest)
}

/// The lines of a record that are not blank, each without its line end.
#[derive(Clone)]
pub(super) struct Lines<'a>(pub &'a str);

impl<'a> Lines<'a> {
    /// The next line, even if it is blank.
    #[inline]
    pub fn take_line(&mut self) -> &'a str {
        let end = find_byte(self.0.as_bytes(), b'\n').map_or(self.0.len(), |at| at + 1);
        let (line, rest) = self.0.split_at(end);
        self.0 = rest;
        line.trim_ascii_end()
    }

    /// Takes the next line if `parse` accepts it without its indent.
    #[inline]
    pub fn take_if<T>(&mut self, parse: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = self.clone();
        let found = parse(ahead.next()?.trim_ascii_start())?;
        *self = ahead;
        Some(found)
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        while !self.0.is_empty() {
            let line = self.take_line();
            if !line.is_empty() {
                return Some(line);
            }
        }
        None
    }
}
