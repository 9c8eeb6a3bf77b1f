//! A JPEG's size and orientation, found by hopping from marker to marker.

use std::io::{BufRead, Seek};

use stoker_runtime::{Error, Result};

use super::Orientation;
use crate::Shape;

const APP1: u8 = 0xE1;
const START_OF_SCAN: u8 = 0xDA;
const END_OF_IMAGE: u8 = 0xD9;

pub fn read(mut reader: impl BufRead + Seek) -> Result<(Shape, Orientation)> {
    let mut orientation = None;
    loop {
        let marker = next_marker(&mut reader)?;
        match marker {
            START_OF_SCAN | END_OF_IMAGE => return Err(Error::malformed("the JPEG has no frame header")),
            // These markers have no length.
            0x01 | 0xD0..=0xD8 => continue,
            _ => {}
        }
        let length = usize::from(u16::from_be_bytes(bytes(&mut reader)?)).saturating_sub(2);
        match marker {
            0xC0..=0xCF if !matches!(marker, 0xC4 | 0xC8 | 0xCC) => {
                let [_precision, h1, h0, w1, w0] = bytes(&mut reader)?;
                let side = |high, low| usize::from(u16::from_be_bytes([high, low]));
                return Ok((Shape::rgb(side(h1, h0), side(w1, w0)), orientation.unwrap_or_default()));
            }
            APP1 if orientation.is_none() => {
                let mut segment = vec![0; length];
                reader.read_exact(&mut segment)?;
                orientation = segment.starts_with(b"Exif\0\0").then(|| Orientation::from_exif(&segment));
            }
            _ => reader.seek_relative(length as i64)?,
        }
    }
}

/// Passes over stray bytes between segments, as libjpeg does.
fn next_marker(reader: &mut impl BufRead) -> Result<u8> {
    let mut previous = 0;
    loop {
        let [byte] = bytes(reader)?;
        if previous == 0xFF && byte != 0xFF && byte != 0 {
            return Ok(byte);
        }
        previous = byte;
    }
}

fn bytes<const N: usize>(reader: &mut impl BufRead) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}
