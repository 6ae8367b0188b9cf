//! One vectorised pass that counts lines, and finds where a record may start or end.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x32};

const STRIDE: usize = 64;
const BATCH: usize = 64;
/// A mark is told by up to three bytes.
const WINDOW: usize = STRIDE + 2;

/// Likely a newline before `.`, `}` or `<`, or the `) 2` in the middle of a header.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Mark {
    pub at: usize,
    /// How many newlines come before it.
    pub line: u64,
}

/// The bits of one stride.
#[derive(Clone, Copy, Default)]
struct Stride {
    start: usize,
    marks: u64,
    newlines: u64,
    lines_before: u64,
}

/// Strides are scanned a batch at a time, in a loop with no branch that depends on the text.
pub(super) struct Marks<'a> {
    bytes: &'a [u8],
    scanned: usize,
    lines: u64,
    /// Those of the last batch that have a mark, and the ones of them that are left.
    strides: [Stride; BATCH],
    left: Range<usize>,
}

#[inline(always)]
fn masks<S: Simd>(simd: S, window: &[u8; WINDOW]) -> (u64, u64) {
    let (mut marks, mut newlines) = (0, 0);
    for at in [0, 32] {
        let first = u8x32::from_slice(simd, &window[at..][..32]);
        let second = u8x32::from_slice(simd, &window[at + 1..][..32]);
        let third = u8x32::from_slice(simd, &window[at + 2..][..32]);
        let newline = first.simd_eq(b'\n');
        // `.`, `}` and `<` share these bits, and no indent or digit has them all.
        let closer = (second & 0x2c).simd_eq(0x2c);
        let digit = (third & 0xf0).simd_eq(b'0');
        let mark = (newline & closer) | (first.simd_eq(b')') & digit);
        marks |= mark.to_bitmask() << at;
        newlines |= newline.to_bitmask() << at;
    }
    (marks, newlines)
}

impl<'a> Marks<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, scanned: 0, lines: 0, strides: [Stride::default(); BATCH], left: 0..0 }
    }

    /// The count of newlines, once every mark has been taken.
    pub fn lines(&self) -> u64 {
        self.lines
    }

    /// It uses the widest vectors that this CPU has.
    #[inline(never)]
    fn scan_batch(&mut self) -> Option<()> {
        dispatch!(Level::new(), simd => self.scan_batch_with(simd))
    }

    #[inline(always)]
    fn scan_batch_with<S: Simd>(&mut self, simd: S) -> Option<()> {
        let mut rest = self.bytes.get(self.scanned..)?;
        let mut padded = [0; WINDOW];
        if let Some(start) = padded.get_mut(..rest.len()) {
            start.copy_from_slice(rest);
            rest = &padded;
        }
        let (mut start, mut lines, mut kept) = (self.scanned, self.lines, 0);
        for _ in 0..BATCH {
            let Some(window) = rest.first_chunk() else { break };
            let (marks, newlines) = masks(simd, window);
            self.strides[kept % BATCH] = Stride { start, marks, newlines, lines_before: lines };
            kept += usize::from(marks != 0);
            (start, lines, rest) = (start + STRIDE, lines + u64::from(newlines.count_ones()), &rest[STRIDE..]);
        }
        (self.scanned, self.lines, self.left) = (start, lines, 0..kept);
        Some(())
    }
}

impl Iterator for Marks<'_> {
    type Item = Mark;

    #[inline(always)]
    fn next(&mut self) -> Option<Mark> {
        while self.left.is_empty() {
            self.scan_batch()?;
        }
        let stride = &mut self.strides[self.left.start % BATCH];
        let bit = stride.marks.trailing_zeros();
        stride.marks &= stride.marks - 1;
        self.left.start += usize::from(stride.marks == 0);
        let line = stride.lines_before + u64::from((stride.newlines & ((1 << bit) - 1)).count_ones());
        Some(Mark { at: stride.start + bit as usize, line })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrow_and_wide_vectors_find_each_mark_at_any_place() {
        for level in [Level::baseline(), Level::new()] {
            for at in 0..STRIDE {
                for (text, is_mark) in [(b"\n..", true), (b"\n}\n", true), (b") 2", true), (b"\n\t1", false)] {
                    let mut window = [b'x'; WINDOW];
                    window[at..at + 3].copy_from_slice(text);
                    let (marks, newlines) = dispatch!(level, simd => masks(simd, &window));
                    assert_eq!(marks, u64::from(is_mark) << at);
                    assert_eq!(newlines >> at & 1 == 1, text[0] == b'\n');
                }
            }
        }
    }
}
