//! From the samples that a file holds to the channels and the depth that a caller wants.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::buffer::planes::{self, BLOCK};
use crate::{Dtype, Image, View};

/// The first of one or two channels is grey, and the first three of more are RGB. `source` is `U8` or `U16`. It gives
/// one or three `channels`, as `U8`, which is the high byte, or as `U16`, or as `F32` on the scale of `U8`.
pub fn converted(source: View<'_>, channels: usize, dtype: Dtype) -> Result<Image> {
    let mut image = Image::typed(source.shape().with_channels(channels), dtype)?;
    let wide = |byte: u8| u32::from(byte) * 257;
    match (source.dtype(), dtype) {
        (Dtype::U8, Dtype::U8) if (source.shape().channels, channels) == (3, 1) => {
            to_grey(source.data(), image.data_mut())
        }
        (Dtype::U8, Dtype::U8) if (source.shape().channels, channels) == (1, 3) => {
            to_rgb(source.data(), image.data_mut())
        }
        (Dtype::U8, Dtype::U8) => each(source, &mut image, |byte: u8| byte.into(), |level| level as u8),
        (Dtype::U8, Dtype::U16) => each(source, &mut image, wide, |level| level as u16),
        (Dtype::U8, _) => each(source, &mut image, |byte: u8| byte.into(), |level| level as f32),
        (_, Dtype::U8) => each(source, &mut image, |value: u16| u32::from(value >> 8), |level| level as u8),
        (_, Dtype::U16) => each(source, &mut image, |value: u16| value.into(), |level| level as u16),
        _ => each(source, &mut image, |value: u16| value.into(), |level| level as f32 / 257.0),
    }?;
    Ok(image)
}

/// As [`converted`], with no copy of an image that needs no change.
pub fn into_form(image: Image, channels: usize, dtype: Dtype) -> Result<Image> {
    let is_ready = (image.shape().channels, image.dtype()) == (channels, dtype);
    if is_ready { Ok(image) } else { converted(image.view(), channels, dtype) }
}

/// ITU-R 601's luma, with the weights and the rounding of Pillow's mode "L".
#[inline(always)]
fn grey([red, green, blue]: [u32; 3]) -> u32 {
    (19_595 * red + 38_470 * green + 7_471 * blue + 0x8000) >> 16
}

fn to_grey(pixels: &[u8], levels: &mut [u8]) -> Result<()> {
    let mut planes = [[0; BLOCK]; 3];
    for (pixels, levels) in pixels.chunks(3 * BLOCK).zip(levels.chunks_mut(BLOCK)) {
        checkpoint()?;
        planes::split(pixels, &mut planes);
        let [reds, greens, blues] = &planes;
        dispatch!(simd::level(), _simd => for (((level, &red), &green), &blue) in levels.iter_mut().zip(reds).zip(greens).zip(blues) {
            *level = grey([red.into(), green.into(), blue.into()]) as u8;
        });
    }
    Ok(())
}

fn to_rgb(levels: &[u8], pixels: &mut [u8]) -> Result<()> {
    let mut planes = [[0; BLOCK]; 3];
    for (levels, pixels) in levels.chunks(BLOCK).zip(pixels.chunks_mut(3 * BLOCK)) {
        checkpoint()?;
        planes.iter_mut().for_each(|plane| plane[..levels.len()].copy_from_slice(levels));
        planes::join(&planes, pixels);
    }
    Ok(())
}

fn each<S: bytemuck::Pod, T: bytemuck::Pod>(
    source: View<'_>,
    target: &mut Image,
    read: impl Fn(S) -> u32,
    write: impl Fn(u32) -> T,
) -> Result<()> {
    let (had, wanted) = (source.shape().channels, target.shape().channels);
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        let (from, to): (&[S], &mut [T]) =
            (bytemuck::cast_slice(source.row(y)), bytemuck::cast_slice_mut(row));
        let (pixels, colour) =
            (from.chunks_exact(had), |pixel: &[S]| [pixel[0], pixel[1], pixel[2]].map(&read));
        match (had, wanted) {
            (1, 3) => {
                to.as_chunks_mut().0.iter_mut().zip(from).for_each(|(to, &from)| *to = [write(read(from)); 3])
            }
            (2, 3) => to
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(pixels)
                .for_each(|(to, from)| *to = [write(read(from[0])); 3]),
            (_, 3) => to
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(pixels)
                .for_each(|(to, from)| *to = colour(from).map(&write)),
            (1 | 2, _) => to.iter_mut().zip(pixels).for_each(|(to, from)| *to = write(read(from[0]))),
            (3, _) => to
                .iter_mut()
                .zip(from.as_chunks().0)
                .for_each(|(to, from)| *to = write(grey(from.map(&read)))),
            _ => to.iter_mut().zip(pixels).for_each(|(to, from)| *to = write(grey(colour(from)))),
        }
    }
    Ok(())
}

/// The RGB image whose colours `indices` name. One past the palette's end is black, as in Pillow.
pub fn from_palette(indices: View<'_>, palette: &[[u8; 3]]) -> Result<Image> {
    let colours: [[u8; 3]; 256] =
        std::array::from_fn(|index| palette.get(index).copied().unwrap_or_default());
    let mut image = Image::new(indices.shape().with_channels(3))?;
    let pixels = indices.data().chunks_exact(indices.shape().channels);
    for (colour, pixel) in image.data_mut().as_chunks_mut().0.iter_mut().zip(pixels) {
        *colour = colours[usize::from(pixel[0])];
    }
    Ok(image)
}
