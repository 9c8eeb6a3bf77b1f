//! PNG, WebP and BMP, through the `image` crate.

use std::io::{BufRead, Cursor, Seek};

use image::{ColorType, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, Limits};
use stoker_runtime::limits::MAX_PIXELS;
use stoker_runtime::{Error, ErrorKind, Result};

use super::metadata::Metadata;
use super::{Orientation, webp};
use crate::{Dtype, Image, Shape};

/// Also tells whether the samples have 16 bits.
pub fn header(mut reader: impl BufRead + Seek, format: ImageFormat) -> Result<(Shape, Orientation, bool)> {
    if format == ImageFormat::Bmp {
        // The crate has a limit of its own, and would call a larger image malformed.
        declared_bmp_shape(reader.fill_buf()?).map_or(Ok(()), Shape::check_limit)?;
    }
    let mut decoder = open(&mut reader, format)?;
    let (shape, is_deep) = (shape_of(&decoder), dtype_of(decoder.color_type()) == Dtype::U16);
    if format == ImageFormat::Png {
        drop(decoder);
        reader.rewind()?;
        return Ok((shape, Metadata::of_png(reader)?.orientation(), is_deep));
    }
    // Damaged metadata leaves an image upright, but a fault of the storage must not.
    let lenient = |read: ImageResult<Option<Vec<u8>>>| match read.map_err(|cause| broken(format, cause)) {
        Err(error) if error.is_transient() => Err(error),
        read => Ok(read.ok().flatten()),
    };
    let metadata =
        Metadata { exif: lenient(decoder.exif_metadata())?, xmp: lenient(decoder.xmp_metadata())? };
    Ok((shape, metadata.orientation(), is_deep))
}

/// Grey or RGB, as `U8` or `U16`, and then alpha if the file has it.
pub fn decode(bytes: &[u8], format: ImageFormat) -> Result<Image> {
    let decoder = open(Cursor::new(bytes), format)?;
    let colour = decoder.color_type();
    let mut image =
        Image::typed(shape_of(&decoder).with_channels(colour.channel_count().into()), dtype_of(colour))?;
    if !(format == ImageFormat::WebP && webp::is_lossy(bytes) && webp::decode_lossy(bytes, &mut image)) {
        decoder.read_image(image.data_mut()).map_err(|cause| broken(format, cause))?;
    }
    Ok(image)
}

fn dtype_of(colour: ColorType) -> Dtype {
    if colour.bytes_per_pixel() > colour.channel_count() { Dtype::U16 } else { Dtype::U8 }
}

fn open<'a>(reader: impl BufRead + Seek + 'a, format: ImageFormat) -> Result<impl ImageDecoder + 'a> {
    let mut reader = ImageReader::with_format(reader, format);
    let mut limits = Limits::default();
    limits.max_alloc = limits.max_alloc.max(Some(MAX_PIXELS.get().saturating_mul(8)));
    reader.limits(limits);
    reader.into_decoder().map_err(|cause| broken(format, cause))
}

/// `None` for the oldest kind of header, whose sides have 16 bits.
fn declared_bmp_shape(start: &[u8]) -> Option<Shape> {
    let field = |offset: usize| {
        Some(i32::from_le_bytes(*start.get(offset..)?.first_chunk()?).unsigned_abs() as usize)
    };
    (field(14)? >= 40).then_some(Shape::rgb(field(22)?, field(18)?))
}

fn shape_of(decoder: &impl ImageDecoder) -> Shape {
    let (width, height) = decoder.dimensions();
    Shape::rgb(height as usize, width as usize)
}

pub fn broken(format: ImageFormat, cause: ImageError) -> Error {
    let kind = match cause {
        ImageError::IoError(cause) => return cause.into(),
        ImageError::Unsupported(_) => ErrorKind::Unsupported,
        ImageError::Limits(_) => ErrorKind::Limit,
        _ => ErrorKind::Malformed,
    };
    Error::new(kind, format!("cannot decode the {}: {cause}", format!("{format:?}").to_uppercase()))
}
