//! RGB with a fourth, unused byte in each pixel, which is how Pillow holds it.

use fearless_simd::{dispatch, prelude::*, u8x16, u8x64};
use stoker_runtime::{Error, Result, simd};

use crate::{Dtype, Image, View};

/// Takes the fourth byte off each pixel that has one, and otherwise adds a copy of the third.
pub fn repacked(source: View<'_>) -> Result<Image> {
    match (source.dtype(), source.shape().channels) {
        (Dtype::U8, 4) => with_channels::<4, 3>(source),
        (Dtype::U8, 3) => with_channels::<3, 4>(source),
        _ => Err(Error::argument("only uint8 of three or four channels can be repacked")),
    }
}

fn with_channels<const FROM: usize, const TO: usize>(source: View<'_>) -> Result<Image> {
    let mut image = Image::new(source.shape().with_channels(TO))?;
    let (from, to) = (source.data(), image.data_mut());
    dispatch!(simd::level(), simd => repack::<_, FROM, TO>(simd, from, to));
    Ok(image)
}

/// On the side that has three bytes for each pixel, a vector reaches into the pixels of the next.
#[inline(always)]
fn repack<S: Simd, const FROM: usize, const TO: usize>(simd: S, mut from: &[u8], mut to: &mut [u8]) {
    macro_rules! steps {
        ($vector:ident, $len:literal, $shuffle:ident) => {
            let order = std::array::from_fn(|byte| ((byte / TO * FROM + (byte % TO).min(2)) % $len) as u8);
            let order = $vector::load_array(simd, order);
            while let (Some(given), Some(made)) = (from.first_chunk(), to.first_chunk_mut()) {
                $vector::load_array_ref(simd, given).$shuffle(order).store_array(made);
                from = &from[$len / 4 * FROM..];
                to = &mut to[$len / 4 * TO..];
            }
        };
    }
    if S::u8s::LEN == 64 {
        steps!(u8x64, 64, swizzle_dyn);
    }
    steps!(u8x16, 16, swizzle_dyn_within_blocks);
    for (pixel, given) in to.chunks_exact_mut(TO).zip(from.chunks_exact(FROM)) {
        pixel.iter_mut().zip([0, 1, 2, 2]).for_each(|(level, channel)| *level = given[channel]);
    }
}
