//! The first page of a TIFF. The `tiff` crate reads its tags and unpacks its strips or tiles; their colours are
//! worked out here, since it has no palettes, and JPEG goes to our own decoder.

mod chunks;
mod colours;

use std::io::{Read, Seek};

use stoker_runtime::{Error, ErrorKind, Result};
use tiff::TiffError;
use tiff::decoder::Decoder;
use tiff::tags::Tag;

use super::Orientation;
use super::metadata::Metadata;
use crate::{Dtype, Image, Shape};

const JPEG: u16 = 7;
/// Satellites' images have a dozen bands, of which nothing says which are to be shown.
const MOST_SAMPLES: usize = 5;

/// What the samples of a pixel mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Model {
    WhiteIsZero,
    Grey,
    Rgb,
    Palette,
    Cmyk,
    YCbCr,
}

/// A page of a kind that can be read.
struct Page {
    /// It has a channel for each sample.
    shape: Shape,
    bits: usize,
    model: Model,
    compression: u16,
    is_planar: bool,
    /// Whether the colours are multiplied by the sample after them.
    is_premultiplied: bool,
}

pub fn has_signature(start: &[u8]) -> bool {
    matches!(start, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

/// Also tells whether the samples have 16 bits.
pub fn header(reader: impl Read + Seek) -> Result<(Shape, Orientation, bool)> {
    let mut decoder = Decoder::new(reader).map_err(broken)?;
    let page = Page::of(&mut decoder)?;
    // Damaged metadata leaves an image upright, but a fault of the storage must not.
    let mut lenient = |tag| match decoder.find_tag(tag).map_err(broken) {
        Err(error) if error.is_transient() => Err(error),
        found => Ok(found.ok().flatten()),
    };
    let orientation = match lenient(Tag::Orientation)? {
        Some(tag) => Orientation::from_tag(tag.into_u32().unwrap_or(1)),
        None => {
            let xmp = lenient(Tag::from_u16_exhaustive(700))?.and_then(|xmp| xmp.into_u8_vec().ok());
            Metadata { exif: None, xmp }.orientation()
        }
    };
    Ok((page.shape.with_channels(3), orientation, page.bits == 16))
}

/// Grey or RGB, as `U8` or `U16`, perhaps with more channels after those.
pub fn decode(bytes: &[u8]) -> Result<Image> {
    let mut decoder = Decoder::new(std::io::Cursor::new(bytes)).map_err(broken)?;
    let page = Page::of(&mut decoder)?;
    let palette = numbers(&mut decoder, Tag::ColorMap)?;
    colours::of(chunks::samples(bytes, &page)?, &page, &palette)
}

/// The samples as they are stored, and how many of a pixel's are its colour.
pub fn labels(bytes: &[u8]) -> Result<(Image, usize)> {
    let page = Page::of(&mut Decoder::new(std::io::Cursor::new(bytes)).map_err(broken)?)?;
    if page.compression == JPEG || page.model == Model::YCbCr {
        return Err(super::lossy_class_map());
    }
    Ok((chunks::samples(bytes, &page)?, page.model.colours()))
}

impl Model {
    fn colours(self) -> usize {
        match self {
            Self::WhiteIsZero | Self::Grey | Self::Palette => 1,
            Self::Rgb | Self::YCbCr => 3,
            Self::Cmyk => 4,
        }
    }
}

impl Page {
    fn of<R: Read + Seek>(decoder: &mut Decoder<R>) -> Result<Self> {
        let (width, height) = decoder.dimensions().map_err(broken)?;
        let has = |decoder: &mut Decoder<R>, tag| {
            decoder.image_ifd().find_entry(Tag::from_u16_exhaustive(tag)).is_some()
        };
        let (is_dng, has_subimages) = (has(decoder, 50_706), has(decoder, 330));
        let subsampling = numbers(decoder, Tag::ChromaSubsampling)?;
        let mut first =
            |tag, default| numbers(decoder, tag).map(|all| all.first().copied().unwrap_or(default));
        if is_dng || has_subimages && first(Tag::NewSubfileType, 0)? & 1 == 1 {
            return Err(unsupported("is a camera's raw file, or starts with a thumbnail"));
        }
        let model = match first(Tag::PhotometricInterpretation, 1)? {
            0 => Model::WhiteIsZero,
            1 => Model::Grey,
            2 => Model::Rgb,
            3 => Model::Palette,
            5 => Model::Cmyk,
            6 => Model::YCbCr,
            8..=10 => return Err(unsupported("has Lab colours")),
            other => return Err(unsupported(&format!("has the photometric interpretation {other}"))),
        };
        let (samples, bits) = (usize::from(first(Tag::SamplesPerPixel, 1)?), first(Tag::BitsPerSample, 1)?);
        let depths: &[u16] = match model {
            Model::WhiteIsZero | Model::Grey => &[1, 2, 4, 8, 16],
            Model::Palette => &[1, 2, 4, 8],
            Model::Rgb | Model::Cmyk => &[8, 16],
            Model::YCbCr => &[8],
        };
        let compression = first(Tag::Compression, 1)?;
        let fault = match (first(Tag::SampleFormat, 1)?, compression) {
            (2, _) => Some(format!("has signed samples of {bits} bits, whose range is not known")),
            (3, _) => Some("has floating-point samples, whose range is not known".into()),
            (5.., _) => Some("has complex samples".into()),
            _ if !depths.contains(&bits) => Some(format!("has {bits} bits per sample")),
            _ if samples < model.colours() || samples > MOST_SAMPLES.min(model.colours() + 1) => {
                Some(format!("has {samples} samples per pixel, where its colours take {}", model.colours()))
            }
            (_, JPEG)
                if bits != 8
                    || samples != model.colours()
                    || matches!(model, Model::Cmyk | Model::Palette) =>
            {
                Some("has JPEG compression of other than 8-bit grey, RGB or YCbCr".into())
            }
            (_, JPEG) => None,
            _ if model == Model::YCbCr && subsampling != [1, 1] => Some("has subsampled YCbCr".into()),
            (_, 1 | 5 | 8 | 32_773 | 32_946) => None,
            (_, 4) if (bits, samples) == (1, 1) => None,
            (_, other) => Some(format!("uses {}", compression_name(other))),
        };
        if let Some(fault) = fault {
            return Err(unsupported(&fault));
        }
        let page = Self {
            shape: Shape { height: height as usize, width: width as usize, channels: samples },
            bits: bits.into(),
            model,
            compression,
            is_planar: first(Tag::PlanarConfiguration, 1)? == 2,
            is_premultiplied: first(Tag::ExtraSamples, 0)? == 1 && samples > model.colours(),
        };
        if page.is_planar && (compression, model) == (JPEG, Model::YCbCr) {
            return Err(unsupported("has planar YCbCr in JPEG"));
        }
        Ok(page)
    }

    fn dtype(&self) -> Dtype {
        if self.bits == 16 { Dtype::U16 } else { Dtype::U8 }
    }
}

/// None if the tag is absent.
fn numbers<R: Read + Seek>(decoder: &mut Decoder<R>, tag: Tag) -> Result<Vec<u16>> {
    decoder.find_tag_unsigned_vec(tag).map(Option::unwrap_or_default).map_err(broken)
}

fn compression_name(code: u16) -> String {
    let name = match code {
        2 | 3 => "CCITT Group 3",
        6 => "old-style JPEG",
        33_003 | 33_005 | 34_712 => "JPEG 2000",
        34_925 => "LZMA",
        50_000 => "Zstandard",
        50_001 => "WebP",
        _ => return format!("the compression {code}"),
    };
    format!("{name} compression")
}

fn unsupported(fault: &str) -> Error {
    let remedy = "save it again as a PNG, or as a TIFF of 8 or 16 unsigned bits with LZW or Deflate";
    Error::new(ErrorKind::Unsupported, format!("the TIFF {fault}; {remedy}"))
}

fn broken(cause: TiffError) -> Error {
    let kind = match cause {
        TiffError::IoError(cause) if cause.raw_os_error().is_some() => return cause.into(),
        TiffError::UnsupportedError(_) => ErrorKind::Unsupported,
        _ => ErrorKind::Malformed,
    };
    Error::new(kind, format!("cannot decode the TIFF: {cause}"))
}
