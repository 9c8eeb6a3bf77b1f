//! The first frame of a GIF, through the `gif` crate.

use std::io::Read;

use gif::{ColorOutput, DecodeOptions, Decoder, DecodingError};
use stoker_runtime::{Buffer, Error, Result};

use super::samples::from_palette;
use crate::{Image, Shape};

/// Where the first frame lies on the screen.
struct Area {
    left: usize,
    top: usize,
    width: usize,
    /// The index of all around it, which is Pillow's choice.
    around: u8,
}

pub fn header(reader: impl Read) -> Result<Shape> {
    open(reader).map(|(_, shape, _)| shape)
}

pub fn decode(bytes: &[u8]) -> Result<Image> {
    let (indices, palette) = indexed(bytes)?;
    from_palette(indices.view(), &palette)
}

/// A GIF has no grey mode, and writers renumber the levels in use. So a palette of greys gives its levels, and any other
/// its indices.
pub fn labels(bytes: &[u8]) -> Result<Image> {
    let (mut map, palette) = indexed(bytes)?;
    if palette.iter().all(|&[red, green, blue]| red == green && green == blue) {
        for label in map.data_mut() {
            *label = palette.get(usize::from(*label)).map_or(*label, |grey| grey[0]);
        }
    }
    Ok(map)
}

fn indexed(bytes: &[u8]) -> Result<(Image, Vec<[u8; 3]>)> {
    let (mut decoder, shape, area) = open(bytes)?;
    let mut indices = Image::new(shape.with_channels(1))?;
    let palette = decoder.palette().map_err(broken)?.as_chunks().0.to_vec();
    let mut frame = Buffer::new(decoder.buffer_size())?;
    decoder.read_into_buffer(&mut frame).map_err(broken)?;
    indices.data_mut().fill(area.around);
    for (row, shown) in indices.rows_mut().skip(area.top).zip(frame.chunks_exact(area.width)) {
        row[area.left..][..area.width].copy_from_slice(shown);
    }
    Ok((indices, palette))
}

/// The screen grows to hold a frame that juts out of it.
fn open<R: Read>(reader: R) -> Result<(Decoder<R>, Shape, Area)> {
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::Indexed);
    options.allow_unknown_blocks(true);
    let mut decoder = options.read_info(reader).map_err(broken)?;
    let screen = [decoder.height(), decoder.width()].map(usize::from);
    let frame =
        decoder.next_frame_info().map_err(broken)?.filter(|frame| frame.width > 0 && frame.height > 0);
    let frame = frame.ok_or_else(|| Error::malformed("the GIF has no frame with pixels"))?;
    let [left, top, width, height] = [frame.left, frame.top, frame.width, frame.height].map(usize::from);
    let area = Area { left, top, width, around: frame.transparent.unwrap_or(0) };
    Ok((decoder, Shape::rgb(screen[0].max(top + height), screen[1].max(left + width)), area))
}

fn broken(cause: DecodingError) -> Error {
    match cause {
        DecodingError::Io(cause) if cause.raw_os_error().is_some() => cause.into(),
        cause => Error::malformed(format!("cannot decode the GIF: {cause}")),
    }
}
