//! RGB with a fourth, unused byte in each pixel, which is how Pillow holds it.

use fearless_simd::{dispatch, prelude::*, u8x16};
use stoker_runtime::{Error, Result, simd};

use crate::{Dtype, Image, View};

/// Takes the fourth byte off each pixel that has one, and otherwise adds a copy of the third.
pub fn repacked(source: View<'_>) -> Result<Image> {
    let (from, to, order) = match (source.dtype(), source.shape().channels) {
        (Dtype::U8, 4) => (4, 3, [0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0]),
        (Dtype::U8, 3) => (3, 4, [0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11]),
        _ => return Err(Error::argument("only uint8 of three or four channels can be repacked")),
    };
    let (mut image, bytes) = (Image::new(source.shape().with_channels(to))?, source.data());
    // A vector has four pixels, and reaches into the next two on the side that has three bytes for each.
    let (target, quads) = (image.data_mut(), (bytes.len() / from).saturating_sub(2) / 4);
    dispatch!(simd::level(), simd => for quad in 0..quads {
        let pixels = u8x16::from_slice(simd, &bytes[4 * from * quad..][..16]);
        pixels.swizzle_dyn_within_blocks(u8x16::load_array(simd, order)).store_slice(&mut target[4 * to * quad..][..16]);
    });
    for (pixel, given) in target.chunks_exact_mut(to).zip(bytes.chunks_exact(from)).skip(4 * quads) {
        pixel.iter_mut().zip([0, 1, 2, 2]).for_each(|(level, channel)| *level = given[channel]);
    }
    Ok(image)
}
