//! Images whose pixels are labels. Grey levels, 16-bit values and palette indices all stay as they are stored.

use std::io::Cursor;

use image::codecs::bmp::BmpDecoder;
use image::{ImageDecoder, ImageFormat};
use png::{BitDepth, ColorType, DecodingError};
use stoker_runtime::{Buffer, Error, ErrorKind, Result};

use super::{Codec, Header, gif, guarded, raster, tiff, webp};
use crate::{Dtype, Image, Shape};

/// The labels in a PNG, a BMP, a TIFF, a GIF or a lossless WebP, as one channel of `U8` or `U16`. No EXIF orientation is applied.
pub fn decode_class_map(bytes: &[u8]) -> Result<Image> {
    let header = Header::of_bytes(bytes)?;
    let shape = header.stored.with_channels(1);
    guarded(|| match header.codec {
        Codec::Jpeg => Err(lossy_class_map()),
        Codec::Raster(ImageFormat::WebP) if webp::is_lossy(bytes) => Err(lossy_class_map()),
        Codec::Raster(ImageFormat::Png) => of_png(bytes, shape),
        Codec::Raster(ImageFormat::Bmp) if bmp_depth(bytes) <= 8 => of_indexed_bmp(bytes, shape),
        Codec::Raster(format) => raster::decode(bytes, format).and_then(|image| {
            let colours = if image.shape().channels < 3 { 1 } else { 3 };
            of_samples(image, colours)
        }),
        Codec::Gif => gif::labels(bytes),
        Codec::Tiff => tiff::labels(bytes).and_then(|(image, colours)| of_samples(image, colours)),
    })
}

/// The first `colours` channels of `image` must be equal.
fn of_samples(image: Image, colours: usize) -> Result<Image> {
    match image.shape() {
        Shape { channels: 1, .. } => Ok(image),
        shape => first_channel(
            image.view().data(),
            shape.with_channels(1),
            image.dtype().size(),
            [colours, shape.channels],
            u16::from_ne_bytes,
        ),
    }
}

pub fn lossy_class_map() -> Error {
    let message =
        "the class map is in a lossy format, which makes up labels along every edge; save it as a PNG";
    Error::new(ErrorKind::Unsupported, message)
}

/// The bits of a pixel. The oldest kind of header, of 12 bytes, has them earlier.
fn bmp_depth(bytes: &[u8]) -> u8 {
    bytes.get(if bytes.get(14) == Some(&12) { 24 } else { 28 }).copied().unwrap_or(0)
}

fn of_indexed_bmp(bytes: &[u8], shape: Shape) -> Result<Image> {
    // The crate gives the indices of no other kind.
    if bmp_depth(bytes) != 8 || bytes.get(14) != Some(&12) && bytes.get(30) != Some(&0) {
        let message = "the class map is a BMP that is compressed or has under 8 bits; save it as a PNG";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let broken = |cause| raster::broken(ImageFormat::Bmp, cause);
    let (mut decoder, mut map) = (BmpDecoder::new(Cursor::new(bytes)).map_err(broken)?, Image::new(shape)?);
    decoder.set_indexed_color(true);
    decoder.read_image(map.data_mut()).map_err(broken).map(|()| map)
}

fn of_png(bytes: &[u8], shape: Shape) -> Result<Image> {
    let broken = |cause: DecodingError| Error::malformed(format!("cannot decode the PNG: {cause}"));
    let mut reader = png::Decoder::new(Cursor::new(bytes)).read_info().map_err(broken)?;
    let (colour, depth) = reader.output_color_type();
    if depth == BitDepth::Eight && colour.samples() == 1 {
        let mut map = Image::new(shape)?;
        return reader.next_frame(map.data_mut()).map_err(broken).map(|_| map);
    }
    let mut samples = Buffer::new(reader.output_buffer_size().unwrap_or(usize::MAX))?;
    let row_bytes = reader.next_frame(&mut samples).map_err(broken)?.line_size;
    let bits = depth as usize;
    if bits >= 8 {
        let colours = if matches!(colour, ColorType::Rgb | ColorType::Rgba) { 3 } else { 1 };
        return first_channel(&samples, shape, bits / 8, [colours, colour.samples()], u16::from_be_bytes);
    }
    let mut map = Image::new(shape)?;
    for (row, packed) in map.rows_mut().zip(samples.chunks_exact(row_bytes)) {
        for (x, label) in row.iter_mut().enumerate() {
            *label = packed[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1 << bits) - 1);
        }
    }
    Ok(map)
}

/// A pixel has `channels` samples of `size` bytes, which `read` joins. The first `colours` of them must be equal.
fn first_channel(
    samples: &[u8],
    shape: Shape,
    size: usize,
    [colours, channels]: [usize; 2],
    read: fn([u8; 2]) -> u16,
) -> Result<Image> {
    let mut map = Image::typed(shape, if size == 1 { Dtype::U8 } else { Dtype::U16 })?;
    let pixels = map.data_mut().chunks_exact_mut(size).zip(samples.chunks_exact(size * channels));
    for (at, (label, pixel)) in pixels.enumerate() {
        let (first, others) = pixel[..size * colours].split_at(size);
        if others.chunks_exact(size).any(|other| other != first) {
            return Err(Error::malformed(format!(
                "the class map is in colour, as at x = {}, y = {}; save the number of each pixel's class, as a grey \
                 level or as an index into a palette",
                at % shape.width,
                at / shape.width
            )));
        }
        match *first {
            [one, other] => label.copy_from_slice(&read([one, other]).to_ne_bytes()),
            _ => label[0] = first[0],
        }
    }
    Ok(map)
}
