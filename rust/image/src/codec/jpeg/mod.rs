//! A decoder for 8-bit Huffman JPEG (ITU-T T.81), sequential and progressive, that gives libjpeg-turbo's
//! pixels. It is our own because the libraries that are fast without an assembler either cannot decode
//! at a reduced size or take twice as long; `docs/architecture.md` has the figures.
//!
//! Unlike libjpeg it never makes up pixels: damaged or missing data is an error.

mod bits;
mod colour;
mod frame;
mod huffman;
mod idct;
mod markers;
mod progressive;
mod round_trip;
mod scan;
mod sequential;
mod tables;
mod upsample;

use stoker_runtime::{Error, ErrorKind, Result};

use crate::Image;
use colour::Model;
use frame::Frame;
pub use markers::header;
pub use round_trip::round_trip;
use scan::Scan;
use tables::Tables;

/// Encoders write about ten. Each costs a pass over the image, however few bytes it has.
const MAX_SCANS: usize = 256;

fn damaged(cause: &str) -> Error {
    Error::malformed(format!("the JPEG is damaged: {cause}"))
}

fn unsupported(feature: &str) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format!("the JPEG uses {feature}; save it again as an ordinary JPEG or a PNG"),
    )
}

fn cut_short() -> Error {
    Error::malformed("the JPEG's data ends before its image does")
}

pub fn is_progressive(mut rest: &[u8]) -> bool {
    let mut next = || {
        markers::next(&mut rest).ok().and_then(|(marker, length)| rest.split_off(..length).map(|_| marker))
    };
    std::iter::from_fn(&mut next).find(|&marker| markers::starts_frame(marker)) == Some(0xC2)
}

/// `divisor` is 1, 2, 4 or 8. Gives pixels that hold `part`, and their left and top in the full image.
pub fn decode(mut rest: &[u8], divisor: usize, part: Option<[usize; 4]>) -> Result<(Image, [usize; 2])> {
    let mut tables = Tables::default();
    let mut frame: Option<Frame> = None;
    let (mut jfif, mut adobe_transform, mut scans) = (false, None, 0);
    // Whatever follows the last needed scan does not matter, so a missing end marker does no harm.
    while !frame.as_ref().is_some_and(Frame::is_complete) {
        let (marker, length) = markers::next(&mut rest).map_err(|_| cut_short())?;
        let segment = rest.split_off(..length).ok_or_else(cut_short)?;
        match (marker, &mut frame) {
            (markers::JFIF, _) => jfif |= segment.starts_with(b"JFIF\0"),
            (markers::ADOBE, _) if segment.starts_with(b"Adobe") => {
                adobe_transform = segment.get(11).copied()
            }
            (markers::HUFFMAN_TABLES, _) => tables.read_huffman(segment)?,
            (markers::QUANTISATION_TABLES, _) => tables.read_quantisation(segment)?,
            (markers::RESTART_INTERVAL, _) => tables.read_restart_interval(segment)?,
            (_, None) if markers::starts_frame(marker) => {
                frame = Some(Frame::new(marker, segment, divisor, part)?)
            }
            (markers::START_OF_SCAN, Some(_)) if scans == MAX_SCANS => {
                return Err(unsupported(&format!("over {MAX_SCANS} scans")));
            }
            (markers::START_OF_SCAN, Some(frame)) => {
                scans += 1;
                let scan = Scan::new(segment, &mut rest, frame, &mut tables)?;
                if frame.progressive {
                    progressive::decode(&scan, frame)
                } else {
                    sequential::decode(&scan, frame)
                }?;
            }
            // A progressive file may leave out the finest detail on purpose.
            (markers::END_OF_IMAGE, Some(frame)) if frame.has_every_component() => break,
            (markers::END_OF_IMAGE, _) => return Err(cut_short()),
            _ if marker == markers::START_OF_SCAN || markers::starts_frame(marker) => {
                return Err(damaged("its segments are out of order"));
            }
            _ => {}
        }
    }
    let mut frame = frame.ok_or_else(cut_short)?;
    if frame.progressive {
        progressive::finish(&mut frame)?;
    }
    Ok((colour::to_rgb(&frame, Model::of(&frame, jfif, adobe_transform))?, frame.origin))
}
