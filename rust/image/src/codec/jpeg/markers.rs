//! Hopping from marker to marker, and the size and orientation that this finds.

use std::io::{BufRead, Seek};

use stoker_runtime::{Error, Result};

use crate::Shape;
use crate::codec::Orientation;

pub const HUFFMAN_TABLES: u8 = 0xC4;
pub const END_OF_IMAGE: u8 = 0xD9;
pub const START_OF_SCAN: u8 = 0xDA;
pub const QUANTISATION_TABLES: u8 = 0xDB;
pub const RESTART_INTERVAL: u8 = 0xDD;
pub const JFIF: u8 = 0xE0;
pub const EXIF: u8 = 0xE1;
pub const ADOBE: u8 = 0xEE;

pub fn starts_frame(marker: u8) -> bool {
    matches!(marker, 0xC0..=0xCF) && !matches!(marker, HUFFMAN_TABLES | 0xC8 | 0xCC)
}

/// The next marker that matters, and the length of its segment. Stray bytes between segments are passed
/// over, as in libjpeg.
pub fn next(reader: &mut impl BufRead) -> Result<(u8, usize)> {
    let mut previous = 0;
    loop {
        let [byte] = bytes(reader)?;
        match (std::mem::replace(&mut previous, byte), byte) {
            (0xFF, END_OF_IMAGE) => return Ok((byte, 0)),
            (0xFF, 0x00 | 0x01 | 0xD0..=0xD8 | 0xFF) => {}
            (0xFF, _) => {
                return Ok((byte, usize::from(u16::from_be_bytes(bytes(reader)?)).saturating_sub(2)));
            }
            _ => {}
        }
    }
}

pub fn header(mut reader: impl BufRead + Seek) -> Result<(Shape, Orientation)> {
    let mut orientation = None;
    loop {
        match next(&mut reader)? {
            (START_OF_SCAN | END_OF_IMAGE, _) => {
                return Err(Error::malformed("the JPEG has no frame header"));
            }
            (marker, _) if starts_frame(marker) => {
                return Ok((frame_shape(bytes(&mut reader)?), orientation.unwrap_or_default()));
            }
            (EXIF, length) if orientation.is_none() => {
                let mut segment = vec![0; length];
                reader.read_exact(&mut segment)?;
                orientation = segment.starts_with(b"Exif\0\0").then(|| Orientation::from_exif(&segment));
            }
            (_, length) => reader.seek_relative(length as i64)?,
        }
    }
}

pub fn frame_shape([_precision, h1, h0, w1, w0]: [u8; 5]) -> Shape {
    Shape::rgb(u16::from_be_bytes([h1, h0]).into(), u16::from_be_bytes([w1, w0]).into())
}

fn bytes<const N: usize>(reader: &mut impl BufRead) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}
