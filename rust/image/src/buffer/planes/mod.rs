//! Taking pixels of three channels apart, since arithmetic vectorises over planes and not over pixels.

use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Buffer, Result};

use crate::{Image, View};

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx512;

pub const BLOCK: usize = 256;
pub type Planes = [[u8; BLOCK]; 3];

/// Lets `change` rewrite `target` block by block, starting from `source`, or from `target` if there is none.
pub fn change(source: Option<&[u8]>, target: &mut [u8], mut change: impl FnMut(&mut Planes)) -> Result<()> {
    let mut planes = [[0; BLOCK]; 3];
    for (number, block) in target.chunks_mut(3 * BLOCK).enumerate() {
        if number % 64 == 0 {
            checkpoint()?;
        }
        split(source.map_or(block, |source| &source[3 * BLOCK * number..][..block.len()]), &mut planes);
        change(&mut planes);
        join(&planes, block);
    }
    Ok(())
}

/// All of an image, one channel after the other.
pub struct Apart {
    data: Buffer,
    /// The bytes of a channel, without and with padding to whole blocks.
    len: usize,
    stride: usize,
}

impl Apart {
    /// `source` has pixels. If it is uint8 with three channels, `convert` may change each block on the way.
    pub fn new(source: View<'_>, convert: impl Fn(&mut Planes)) -> Result<Self> {
        let (channels, size) = (source.shape().channels, source.dtype().size());
        let len = source.data().len() / channels;
        let stride = len.next_multiple_of(BLOCK);
        let (mut data, mut planes) = (Buffer::new(channels * stride)?, [[0; BLOCK]; 3]);
        for (number, block) in source.data().chunks(channels * BLOCK).enumerate() {
            checkpoint()?;
            if (channels, size) == (3, 1) {
                split(block, &mut planes);
                convert(&mut planes);
            }
            for (channel, plane) in data.chunks_exact_mut(stride).enumerate() {
                let part = &mut plane[number * BLOCK..][..BLOCK];
                match (channels, size) {
                    (3, 1) => part.copy_from_slice(&planes[channel]),
                    _ => copy_values(&block[channel * size..], channels, part, 1, size),
                }
            }
        }
        Ok(Self { data, len, stride })
    }

    pub fn channel(&mut self, channel: usize) -> &mut [u8] {
        &mut self.data[channel * self.stride..][..self.len]
    }

    pub fn join(&self, convert: impl Fn(&mut Planes), target: &mut Image) -> Result<()> {
        let (channels, size, mut planes) = (target.shape().channels, target.dtype().size(), [[0; BLOCK]; 3]);
        for (number, block) in target.data_mut().chunks_mut(channels * BLOCK).enumerate() {
            checkpoint()?;
            for (channel, plane) in self.data.chunks_exact(self.stride).enumerate() {
                let part = &plane[number * BLOCK..][..BLOCK];
                match (channels, size) {
                    (3, 1) => planes[channel].copy_from_slice(part),
                    _ => copy_values(part, 1, &mut block[channel * size..], channels, size),
                }
            }
            if (channels, size) == (3, 1) {
                convert(&mut planes);
                join(&planes, block);
            }
        }
        Ok(())
    }
}

/// Copies values of `size` bytes, stepping by that many values on either side.
pub(super) fn copy_values(
    source: &[u8],
    source_step: usize,
    target: &mut [u8],
    target_step: usize,
    size: usize,
) {
    fn copy<const SIZE: usize>(source: &[u8], source_step: usize, target: &mut [u8], target_step: usize) {
        let from = source.as_chunks::<SIZE>().0.chunks(source_step);
        target
            .as_chunks_mut::<SIZE>()
            .0
            .chunks_mut(target_step)
            .zip(from)
            .for_each(|(to, from)| to[0] = from[0]);
    }
    let copy = match size {
        1 => copy::<1>,
        2 => copy::<2>,
        4 => copy::<4>,
        8 => copy::<8>,
        _ => copy::<16>,
    };
    copy(source, source_step, target, target_step);
}

/// Rewrites each pixel. `pixel` must be inlined for the loop to vectorise.
#[inline(always)]
pub fn each([first, second, third]: &mut Planes, pixel: impl Fn([u8; 3]) -> [u8; 3]) {
    for x in 0..BLOCK {
        [first[x], second[x], third[x]] = pixel([first[x], second[x], third[x]]);
    }
}

/// `pixels` holds at most a block.
pub fn split(pixels: &[u8], planes: &mut Planes) {
    #[cfg(target_arch = "x86_64")]
    if let (Some(avx2), Ok(pixels)) = (stoker_runtime::simd::level().as_avx2(), pixels.try_into()) {
        return match stoker_runtime::simd::level().as_avx512() {
            Some(avx512) => avx512::split(avx512, pixels, planes),
            None => avx2::split(avx2, pixels, planes),
        };
    }
    for (x, pixel) in pixels.as_chunks().0.iter().enumerate().take(BLOCK) {
        [planes[0][x], planes[1][x], planes[2][x]] = *pixel;
    }
}

pub fn join(planes: &Planes, pixels: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if let (Some(avx2), Ok(pixels)) = (stoker_runtime::simd::level().as_avx2(), (&mut *pixels).try_into()) {
        return match stoker_runtime::simd::level().as_avx512() {
            Some(avx512) => avx512::join(avx512, planes, pixels),
            None => avx2::join(avx2, planes, pixels),
        };
    }
    for (x, pixel) in pixels.as_chunks_mut().0.iter_mut().enumerate().take(BLOCK) {
        *pixel = [planes[0][x], planes[1][x], planes[2][x]];
    }
}

pub(crate) fn split_up_to_three(pixels: &[u8], channels: usize, planes: &mut Planes) {
    match (channels, planes) {
        (1, [first, ..]) => first[..pixels.len()].copy_from_slice(pixels),
        (2, [first, second, _]) => {
            for ((a, b), &pixel) in first.iter_mut().zip(second).zip(pixels.as_chunks().0) {
                let both = u16::from_le_bytes(pixel);
                (*a, *b) = (both as u8, (both >> 8) as u8);
            }
        }
        (_, planes) => split(pixels, planes),
    }
}

pub(crate) fn join_up_to_three(planes @ [first, second, _]: &Planes, channels: usize, pixels: &mut [u8]) {
    match channels {
        1 => pixels.copy_from_slice(&first[..pixels.len()]),
        2 => {
            for ((&a, &b), pixel) in first.iter().zip(second).zip(pixels.as_chunks_mut().0) {
                *pixel = [a, b];
            }
        }
        _ => join(planes, pixels),
    }
}
