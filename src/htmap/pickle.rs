//! Reads strings out of a pickle, as data. Nothing in it is ever run.
//!
//! A dictionary's key is often a memo reference to a string seen earlier in another role, so this
//! keeps the stack and the memo as Python would, with every object but a string left opaque.

use nom::bytes::complete::{take, take_until};
use nom::multi::length_data;
use nom::number::complete::{le_u8, le_u32, le_u64};
use nom::sequence::terminated;
use nom::{IResult, Parser};
use rustc_hash::FxHashMap;

/// The most objects on the stack, or in the memo.
const MAX_OBJECTS: usize = 1 << 18;

/// A string's bytes, or `None` for any other object.
type Object<'a> = Option<&'a [u8]>;

#[derive(Clone, Copy)]
enum Operation<'a> {
    Push(Object<'a>),
    /// Takes some objects, and leaves an opaque one or none.
    Combine {
        pops: usize,
        pushes: bool,
    },
    /// The same, for all objects down to the last mark.
    CombineMarked {
        pushes: bool,
    },
    SetItem,
    SetItems,
    Mark,
    Duplicate,
    Put(Option<u32>),
    Get(u32),
    Stop,
}

/// One opcode of protocols 2 to 5, with its argument.
fn operation(input: &[u8]) -> IResult<&[u8], Operation<'_>> {
    use Operation::*;
    let (input, opcode) = le_u8(input)?;
    let opaque = |_| Push(None);
    let ignored = |_| Combine { pops: 0, pushes: false };
    let line = || terminated(take_until("\n"), take(1_u8));
    let plain = match opcode {
        0x8c => return length_data(le_u8).map(|text| Push(Some(text))).parse(input),
        b'X' => return length_data(le_u32).map(|text| Push(Some(text))).parse(input),
        0x8d => return length_data(le_u64).map(|text| Push(Some(text))).parse(input),
        b'C' | b'U' | 0x8a => return length_data(le_u8).map(opaque).parse(input),
        b'B' | b'T' | 0x8b => return length_data(le_u32).map(opaque).parse(input),
        0x8e | 0x96 => return length_data(le_u64).map(opaque).parse(input),
        b'K' | 0x82 => return take(1_u8).map(opaque).parse(input),
        b'M' | 0x83 => return take(2_u8).map(opaque).parse(input),
        b'J' | 0x84 => return take(4_u8).map(opaque).parse(input),
        b'G' => return take(8_u8).map(opaque).parse(input),
        b'c' => return terminated(line(), line()).map(opaque).parse(input),
        0x80 => return take(1_u8).map(ignored).parse(input),
        0x95 => return take(8_u8).map(ignored).parse(input),
        b'q' => return le_u8.map(|key| Put(Some(key.into()))).parse(input),
        b'r' => return le_u32.map(|key| Put(Some(key))).parse(input),
        b'h' => return le_u8.map(|key| Get(key.into())).parse(input),
        b'j' => return le_u32.map(Get).parse(input),
        0x94 => Put(None),
        b'N' | b')' | b']' | b'}' | 0x88 | 0x89 | 0x8f | 0x97 => Push(None),
        b'0' | b'a' | b'b' => Combine { pops: 1, pushes: false },
        b'Q' | 0x85 | 0x98 => Combine { pops: 1, pushes: true },
        b'R' | 0x81 | 0x86 | 0x93 => Combine { pops: 2, pushes: true },
        0x87 | 0x92 => Combine { pops: 3, pushes: true },
        b'1' | b'e' | 0x90 => CombineMarked { pushes: false },
        b'd' | b'l' | b'o' | b't' | 0x91 => CombineMarked { pushes: true },
        b's' => SetItem,
        b'u' => SetItems,
        b'(' => Mark,
        b'2' => Duplicate,
        b'.' => Stop,
        _ => return nom::combinator::fail().parse(input),
    };
    Ok((input, plain))
}

/// The string that the first pickle of `bytes` is, and that pickle's length.
pub(crate) fn status(bytes: &[u8]) -> Option<(&[u8], usize)> {
    let (mut rest, mut text) = (bytes, None);
    loop {
        let (next, operation) = operation(rest).ok()?;
        rest = next;
        match operation {
            Operation::Push(object) => text = object,
            Operation::Stop => return Some((text?, bytes.len() - rest.len())),
            _ => {}
        }
    }
}

/// The first string that the pickle stores under `key` in any dictionary.
pub(crate) fn field<'a>(mut bytes: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
    let (mut stack, mut marks) = (Vec::<Object<'a>>::new(), Vec::new());
    let mut memo = FxHashMap::<u32, Object<'a>>::default();
    while stack.len().max(marks.len()).max(memo.len()) <= MAX_OBJECTS {
        let (rest, operation) = operation(bytes).ok()?;
        bytes = rest;
        let (keep, pushed) = match operation {
            Operation::Push(object) => (stack.len(), Some(object)),
            Operation::Get(index) => (stack.len(), Some(*memo.get(&index)?)),
            Operation::Duplicate => (stack.len(), Some(*stack.last()?)),
            Operation::Combine { pops, pushes } => (stack.len().checked_sub(pops)?, pushes.then_some(None)),
            Operation::CombineMarked { pushes } => (marks.pop()?, pushes.then_some(None)),
            Operation::SetItem => (stack.len().checked_sub(2)?, None),
            Operation::SetItems => (marks.pop()?, None),
            Operation::Mark => {
                marks.push(stack.len());
                continue;
            }
            Operation::Put(index) => {
                memo.insert(index.unwrap_or(memo.len() as u32), *stack.last()?);
                continue;
            }
            Operation::Stop => return None,
        };
        if matches!(operation, Operation::SetItem | Operation::SetItems)
            && let Some(pair) =
                stack.get(keep..)?.chunks_exact(2).find(|pair| pair[0] == Some(key) && pair[1].is_some())
        {
            return pair[1];
        }
        stack.truncate(keep);
        stack.extend(pushed);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_through_the_memo_and_not_by_its_neighbour() {
        // (("key", "decoy"), {"key": "right"})
        let pickle = b"\x80\x04\x8c\x03key\x94\x8c\x05decoy\x94\x86}h\x00\x8c\x05rights\x86.";
        assert_eq!(field(pickle, b"key"), Some(&b"right"[..]));
        assert_eq!(field(pickle, b"decoy"), None);
    }

    #[test]
    fn a_flood_of_objects_is_refused() {
        let mut pickle = vec![b'N'; MAX_OBJECTS + 1];
        pickle.extend(b"}\x8c\x01k\x8c\x01vs.");
        assert_eq!(field(&pickle, b"k"), None);
        assert_eq!(field(&pickle[10..], b"k"), Some(&b"v"[..]));
    }
}
