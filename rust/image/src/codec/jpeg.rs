//! JPEG, through `libjpeg-turbo-rs`: its SIMD code is Rust, so it needs no assembler to build.

use libjpeg_turbo_rs::{Decoder, JpegError, PixelFormat, ScalingFactor};
use stoker_runtime::{Buffer, Error, ErrorKind, Result};

use crate::{Image, Shape};

pub fn description() -> String {
    let levels = stoker_runtime::simd::available();
    let level = ["avx2", "sse2", "neon"].into_iter().find(|level| levels.contains(level));
    format!("libjpeg-turbo-rs 0.9.0, {}", level.unwrap_or("no SIMD"))
}

pub fn decode(bytes: &[u8], stored: Shape, divisor: usize) -> Result<Image> {
    let mut decoder = Decoder::new(bytes).map_err(broken)?;
    decoder.set_scale(ScalingFactor::try_new(1, divisor as u32).map_err(broken)?);
    let mut image =
        Image::new(stored.resized(stored.height.div_ceil(divisor), stored.width.div_ceil(divisor)))?;
    if decoder.header().components.len() != 4 {
        decoder.set_output_format(PixelFormat::Rgb);
        decoder.decode_image_into(image.data_mut()).map_err(broken)?;
        return Ok(image);
    }
    let mut inks = Buffer::new(image.shape().len() / 3 * 4)?;
    decoder.set_output_format(PixelFormat::Cmyk);
    decoder.decode_image_into(&mut inks).map_err(broken)?;
    // Adobe's programs store the inks inverted, and every reader assumes so.
    for (rgb, &[c, m, y, k]) in image.data_mut().as_chunks_mut().0.iter_mut().zip(inks.as_chunks().0) {
        *rgb = [c, m, y].map(|ink| ((u32::from(ink) * u32::from(k) + 127) / 255) as u8);
    }
    Ok(image)
}

fn broken(cause: JpegError) -> Error {
    let kind = if matches!(cause, JpegError::Unsupported(_)) {
        ErrorKind::Unsupported
    } else {
        ErrorKind::Malformed
    };
    Error::new(kind, format!("cannot decode the JPEG: {cause}"))
}
