//! Finding the orientation in a file's metadata, wherever Pillow finds it: in EXIF, or else in XMP.

use std::io::{BufRead, Read, Seek};

use flate2::read::ZlibDecoder;
use memchr::memmem;
use stoker_runtime::{Error, Result};

use super::Orientation;

pub const EXIF_PREFIX: &[u8] = b"Exif\0\0";
const ORIENTATION_TAG: u32 = 0x0112;
/// No more of a PNG's chunk is read or inflated than this.
const MAX_CHUNK_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub struct Metadata {
    pub exif: Option<Vec<u8>>,
    pub xmp: Option<Vec<u8>>,
}

impl Metadata {
    pub fn orientation(&self) -> Orientation {
        let tag = self.exif.as_deref().and_then(tag_in_exif).or_else(|| tag_in_xmp(self.xmp.as_deref()?));
        Orientation::from_tag(tag.unwrap_or(1))
    }

    /// Walks over all chunks, since metadata may follow the pixels. A file that ends early is left to the decoder.
    pub fn of_png(mut reader: impl BufRead + Seek) -> Result<Self> {
        const SIGNATURE_BYTES: i64 = 8;
        const CHECKSUM_BYTES: i64 = 4;
        let (mut found, mut start) = (Self::default(), [[0; 4]; 2]);
        reader.seek_relative(SIGNATURE_BYTES)?;
        loop {
            match reader.read_exact(start.as_flattened_mut()).map_err(Error::from) {
                Err(error) if error.is_transient() => return Err(error),
                Ok(()) if start[1] != *b"IEND" && start[1].iter().all(u8::is_ascii_alphabetic) => {}
                _ => return Ok(found),
            }
            let (length, mut data) = (u32::from_be_bytes(start[0]), Vec::new());
            if matches!(&start[1], b"eXIf" | b"tEXt" | b"zTXt" | b"iTXt") {
                reader.by_ref().take(MAX_CHUNK_BYTES.min(length.into())).read_to_end(&mut data)?;
                found.add_png_chunk(&start[1], &data);
            }
            reader.seek_relative(i64::from(length) - data.len() as i64 + CHECKSUM_BYTES)?;
        }
    }

    fn add_png_chunk(&mut self, kind: &[u8; 4], data: &[u8]) {
        if kind == b"eXIf" {
            self.exif = Some(data.to_vec());
        } else if let Some(rest) = data.strip_prefix(b"XML:com.adobe.xmp\0") {
            self.xmp = png_text(kind, rest);
        } else if let Some(rest) = data.strip_prefix(b"Raw profile type exif\0") {
            self.exif = self.exif.take().or_else(|| raw_profile(&png_text(kind, rest)?));
        }
    }
}

/// The text of a chunk, from what follows its keyword.
fn png_text(kind: &[u8; 4], rest: &[u8]) -> Option<Vec<u8>> {
    let (is_compressed, text) = match kind {
        b"zTXt" => (true, rest.get(1..)?),
        // A language and a translated keyword come first.
        b"iTXt" => (*rest.first()? != 0, rest.get(2..)?.splitn(3, |&byte| byte == 0).nth(2)?),
        _ => (false, rest),
    };
    if !is_compressed {
        return Some(text.to_vec());
    }
    let mut inflated = Vec::new();
    ZlibDecoder::new(text).take(MAX_CHUNK_BYTES).read_to_end(&mut inflated).ok().map(|_| inflated)
}

/// ImageMagick stores EXIF as text: three lines of heading, and then the bytes in hexadecimal.
fn raw_profile(text: &[u8]) -> Option<Vec<u8>> {
    let hexadecimal = text.splitn(4, |&byte| byte == b'\n').nth(3)?;
    let digits: Vec<u32> = hexadecimal.iter().filter_map(|&byte| char::from(byte).to_digit(16)).collect();
    Some(digits.as_chunks().0.iter().map(|[high, low]| (high << 4 | low) as u8).collect())
}

fn tag_in_exif(mut tiff: &[u8]) -> Option<u32> {
    while let Some(rest) = tiff.strip_prefix(EXIF_PREFIX) {
        tiff = rest;
    }
    let is_big_endian = match tiff.first_chunk()? {
        b"MM" => true,
        b"II" => false,
        _ => return None,
    };
    let number = |offset: usize, size: usize| {
        let (bytes, push) =
            (tiff.get(offset..)?.get(..size)?.iter(), |high: u32, &low: &u8| high << 8 | u32::from(low));
        Some(if is_big_endian { bytes.fold(0, push) } else { bytes.rfold(0, push) })
    };
    // A directory is a count, and then entries of 12 bytes: a tag, a type, a count, and the value or its offset.
    let directory = number(4, 4)? as usize;
    let mut entries = (0..number(directory, 2)? as usize).map(|index| directory + 2 + 12 * index);
    let entry = entries.rfind(|&entry| number(entry, 2) == Some(ORIENTATION_TAG))?;
    // The standard asks for a SHORT, but cameras and editors also write the other kinds of number.
    match number(entry + 2, 2)? {
        3 | 8 => number(entry + 8, 2),
        4 | 9 => number(entry + 8, 4),
        5 | 10 => {
            let offset = number(entry + 8, 4)? as usize;
            number(offset, 4)?.checked_div(number(offset + 4, 4)?)
        }
        _ => None,
    }
}

/// It is written as an attribute or as an element.
fn tag_in_xmp(xmp: &[u8]) -> Option<u32> {
    const NAME: &[u8] = b"tiff:Orientation";
    memmem::find_iter(xmp, NAME).find_map(|start| match xmp[start + NAME.len()..] {
        [b'=', b'"', digit, ..] | [b'>', digit, ..] => char::from(digit).to_digit(10),
        _ => None,
    })
}
