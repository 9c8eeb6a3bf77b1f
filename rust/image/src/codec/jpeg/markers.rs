//! Hopping from marker to marker, and the size and orientation that this finds.

use std::io::{BufRead, Seek};

use stoker_runtime::{Error, Result};

use crate::Shape;
use crate::codec::Orientation;
use crate::codec::metadata::{EXIF_PREFIX, Metadata};

pub const HUFFMAN_TABLES: u8 = 0xC4;
pub const END_OF_IMAGE: u8 = 0xD9;
pub const START_OF_SCAN: u8 = 0xDA;
pub const QUANTISATION_TABLES: u8 = 0xDB;
pub const RESTART_INTERVAL: u8 = 0xDD;
pub const JFIF: u8 = 0xE0;
/// APP1, which holds EXIF or XMP.
const METADATA: u8 = 0xE1;
pub const ADOBE: u8 = 0xEE;

const XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";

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

/// Reads up to the first scan, since metadata may also follow the frame header.
pub fn header(mut reader: impl BufRead + Seek) -> Result<(Shape, Orientation)> {
    let (mut shape, mut metadata) = (None, Metadata::default());
    let ending = loop {
        match read_segment(&mut reader, &mut shape, &mut metadata) {
            Ok(START_OF_SCAN | END_OF_IMAGE) => break Error::malformed("the JPEG has no frame header"),
            Ok(_) => {}
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => break error,
        }
    };
    // Whatever is wrong after the frame header, the decoder will name.
    Ok((shape.ok_or(ending)?, metadata.orientation()))
}

/// Notes what the next segment says of the image, and gives its marker.
fn read_segment(
    reader: &mut (impl BufRead + Seek),
    shape: &mut Option<Shape>,
    metadata: &mut Metadata,
) -> Result<u8> {
    let (marker, length) = next(reader)?;
    if marker == METADATA {
        let mut segment = vec![0; length];
        reader.read_exact(&mut segment)?;
        if let Some(exif) = segment.strip_prefix(EXIF_PREFIX) {
            // EXIF that is too long for one segment goes on in the next.
            metadata.exif.get_or_insert_default().extend(exif);
        } else if segment.starts_with(XMP_PREFIX) {
            metadata.xmp = Some(segment);
        }
    } else if starts_frame(marker) && shape.is_none() {
        let size = bytes(reader)?;
        *shape = Some(frame_shape(size));
        reader.seek_relative(length.saturating_sub(size.len()) as i64)?;
    } else {
        reader.seek_relative(length as i64)?;
    }
    Ok(marker)
}

pub fn frame_shape([_precision, h1, h0, w1, w0]: [u8; 5]) -> Shape {
    Shape::rgb(u16::from_be_bytes([h1, h0]).into(), u16::from_be_bytes([w1, w0]).into())
}

fn bytes<const N: usize>(reader: &mut impl BufRead) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}
