//! Packed logs: telling the format from the first bytes, and unpacking it.

use std::io::{self, BufRead, BufReader, Read};

use bzip2::read::MultiBzDecoder;
use flate2::read::MultiGzDecoder;
use lzma_rust2::XzReader;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::error::Problem;

/// The most memory that a packed file may ask for. `xz -9` needs 65 MiB, and `zstd --ultra -22` 128.
const MAX_WINDOW_MIB: u32 = 128;
/// Enough bytes to tell any format.
pub(super) const MAGIC_BYTES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Packing {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
    /// One that we only know by sight.
    Other {
        format: &'static str,
        command: &'static str,
    },
}

impl Packing {
    pub fn of(head: &[u8]) -> Option<Self> {
        let other = |format, command| Self::Other { format, command };
        Some(match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] => other("zip", "unzip"),
            [b'7', b'z', 0xbc, 0xaf, ..] => other("7-Zip", "7z x"),
            [b'R', b'a', b'r', b'!', 0x1a, ..] => other("RAR", "unrar x"),
            [0x04, 0x22, 0x4d, 0x18, ..] => other("LZ4", "lz4 -d"),
            [b'L', b'Z', b'I', b'P', 1, ..] => other("lzip", "lzip -d"),
            [0x89, b'L', b'Z', b'O', ..] => other("lzop", "lzop -d"),
            [0x5d, 0, 0, ..] => other("LZMA", "unlzma"),
            [0x1f, 0x9d, ..] => other("compress", "gzip -d"),
            _ => return None,
        })
    }

    pub fn unpack(self, packed: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(packed)),
            Self::Bzip2 => Box::new(MultiBzDecoder::new(packed)),
            Self::Xz => Box::new(XzReader::new_mem_limit(BufReader::new(packed), true, (MAX_WINDOW_MIB + 1) << 10)),
            Self::Zstd => {
                let mut decoder = FrameDecoder::new();
                decoder.set_max_window_size(u64::from(MAX_WINDOW_MIB) << 20);
                Box::new(ZstdFrames { packed: BufReader::new(packed), decoder, is_in_frame: false })
            }
            Self::Other { format, command } => return Err(io::Error::other(Problem::Packed { format, command })),
        })
    }
}

/// ruzstd's own reader stops after one frame, and does not compare its checksum.
struct ZstdFrames<R> {
    packed: BufReader<R>,
    decoder: FrameDecoder,
    is_in_frame: bool,
}

impl<R: Read> ZstdFrames<R> {
    fn start_frame(&mut self) -> io::Result<()> {
        match self.decoder.reset(&mut self.packed) {
            Ok(()) => self.is_in_frame = true,
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame { length, .. })) => {
                io::copy(&mut self.packed.by_ref().take(length.into()), &mut io::sink())?;
            }
            Err(FrameDecoderError::WindowSizeTooBig { .. }) => {
                let limit = format!("its zstd window is over the limit of {MAX_WINDOW_MIB} MiB");
                return Err(io::Error::other(format!("{limit}; unpack it with `zstd -d --long=31`")));
            }
            Err(error) => return Err(io::Error::other(error)),
        }
        Ok(())
    }

    fn end_frame(&mut self) -> io::Result<()> {
        self.is_in_frame = false;
        let stated = self.decoder.get_checksum_from_data();
        if stated.is_some() && stated != self.decoder.get_calculated_checksum() {
            return Err(io::Error::other("its zstd checksum is wrong"));
        }
        Ok(())
    }
}

impl<R: Read> Read for ZstdFrames<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        loop {
            if !self.is_in_frame {
                if self.packed.fill_buf()?.is_empty() {
                    return Ok(0);
                }
                self.start_frame()?;
            } else if self.decoder.can_collect() > 0 {
                return self.decoder.read(bytes);
            } else if self.decoder.is_finished() {
                self.end_frame()?;
            } else {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                self.decoder.decode_blocks(&mut self.packed, one_block).map_err(io::Error::other)?;
            }
        }
    }
}
