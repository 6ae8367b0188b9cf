//! One vectorised pass that counts lines, and finds where a record may start or end.

use wide::u8x16;

const STRIDE: usize = 64;
/// A mark is told by up to three bytes.
const WINDOW: usize = STRIDE + 2;

/// Either a newline before `.`, `}` or `<`, or the `) 2` in the middle of a header.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Mark {
    pub at: usize,
    /// How many newlines come before it.
    pub line: u64,
}

pub(super) struct Marks<'a> {
    bytes: &'a [u8],
    /// Where the next window starts. The two masks are those of the window before it.
    next: usize,
    marks: u64,
    newlines: u64,
    lines_before_window: u64,
}

#[inline(always)]
fn masks(window: &[u8; WINDOW]) -> (u64, u64) {
    let lanes = |at: usize| u8x16::from_array(std::array::from_fn(|lane| window[at + lane]));
    let is = |bytes: u8x16, wanted: u8| bytes.simd_eq(u8x16::splat(wanted));
    let (mut marks, mut newlines) = (0, 0);
    for at in [0, 16, 32, 48] {
        let (first, second, third) = (lanes(at), lanes(at + 1), lanes(at + 2));
        let newline = is(first, b'\n');
        let closer = is(second, b'.') | is(second, b'}') | is(second, b'<');
        let digit = is(third & u8x16::splat(0xf0), b'0');
        let mark = (newline & closer) | (is(first, b')') & digit);
        marks |= u64::from(mark.to_bitmask() as u16) << at;
        newlines |= u64::from(newline.to_bitmask() as u16) << at;
    }
    (marks, newlines)
}

impl<'a> Marks<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, next: 0, marks: 0, newlines: 0, lines_before_window: 0 }
    }

    /// The count of newlines, once every mark has been taken.
    pub fn lines(&self) -> u64 {
        self.lines_before_window + u64::from(self.newlines.count_ones())
    }
}

impl Iterator for Marks<'_> {
    type Item = Mark;

    #[inline]
    fn next(&mut self) -> Option<Mark> {
        while self.marks == 0 {
            let rest = self.bytes.get(self.next..)?;
            self.lines_before_window = self.lines();
            (self.marks, self.newlines) = match rest.first_chunk() {
                Some(window) => masks(window),
                None => masks(&std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))),
            };
            self.next += STRIDE;
        }
        let bit = self.marks.trailing_zeros();
        self.marks &= self.marks - 1;
        let line = self.lines_before_window + u64::from((self.newlines & ((1 << bit) - 1)).count_ones());
        Some(Mark { at: self.next - STRIDE + bit as usize, line })
    }
}
