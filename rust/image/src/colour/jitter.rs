//! Turns the hue and scales saturation and value of an image, without converting it to HSV and back.
//!
//! A pixel's channels lie below its highest level by shares of its spread that only the hue decides. So the hue can stay
//! in units of the spread, and the one division is for how much the spread changes.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::buffer::planar::PlanarMut;
use crate::buffer::planes;

/// The pixels between two looks at Ctrl-C.
const STRETCH: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Jitter {
    /// In sixths of the circle, from -3 to 3, with 13 bits of fraction.
    turn: i16,
    saturation: f32,
    /// With 15 bits of fraction.
    value: u16,
}

/// Turns the hue by `turn` of the circle, and multiplies saturation and value by `gains` of 0 to 2.
pub fn jitter(image: &mut PlanarMut<'_>, turn: f64, gains: [f64; 2]) -> Result<()> {
    let jitter = Jitter::new(turn, gains);
    let [reds, greens, blues] = image.planes().map(|plane| plane.chunks_mut(STRETCH));
    for ((reds, greens), blues) in reds.zip(greens).zip(blues) {
        checkpoint()?;
        jitter.change(reds, greens, blues);
    }
    Ok(())
}

/// As [`jitter`], for RGB pixels.
pub fn jitter_pixels(source: &[u8], turn: f64, gains: [f64; 2], target: &mut [u8]) -> Result<()> {
    let jitter = Jitter::new(turn, gains);
    planes::change(Some(source), target, |[reds, greens, blues]| jitter.change(reds, greens, blues))
}

#[inline(always)]
fn high_half(a: i16, b: i32) -> i16 {
    ((i32::from(a) * b) >> 16) as i16
}

impl Jitter {
    fn new(turn: f64, [saturation, value]: [f64; 2]) -> Self {
        Self {
            turn: (((turn + 0.5).rem_euclid(1.0) - 0.5) * 6.0 * 8192.0) as i16,
            saturation: saturation as f32,
            value: (value * 32768.0) as u16,
        }
    }

    fn change(self, reds: &mut [u8], greens: &mut [u8], blues: &mut [u8]) {
        #[cfg(target_arch = "x86_64")]
        let done = simd::level().as_avx2().map_or(0, |token| avx2::apply(token, self, reds, greens, blues));
        #[cfg(not(target_arch = "x86_64"))]
        let done = 0;
        let pixels = reds[done..].iter_mut().zip(&mut greens[done..]).zip(&mut blues[done..]);
        dispatch!(simd::level(), _simd => for ((red, green), blue) in pixels {
            [*red, *green, *blue] = self.apply([*red, *green, *blue]);
        });
    }

    #[inline(always)]
    fn apply(self, [r, g, b]: [u8; 3]) -> [u8; 3] {
        let (r, g, b) = (i16::from(r), i16::from(g), i16::from(b));
        let value = r.max(g).max(b);
        let (spread, top) = (value - r.min(g).min(b), high_half(value << 1, self.value.into()).min(255));
        // The new spread over the old one, with 11 bits of fraction. The greater divisor keeps the saturation within 1.
        let (unclipped, clipped) = (f32::from(value.max(1)), f32::from(spread) * self.saturation);
        let slope = f32::from(top) * (self.saturation * 2048.0)
            / if unclipped > clipped { unclipped } else { clipped };
        let slope = ((slope + 8_388_608.0).to_bits() & 0xFFFF) as i32;
        let hue = if value == g { b - r + 2 * spread } else { r - g + 4 * spread };
        let hue = (if value == r { g - b } else { hue }) * 16 + high_half(spread << 7, self.turn.into());
        let sixth = spread * 16;
        let hue = hue + if hue < 0 { 6 * sixth } else { 0 } - if hue > 6 * sixth { 6 * sixth } else { 0 };
        let level = |fall: i16| {
            (i32::from(top) - ((i32::from(fall.max(0).min(sixth)) * slope + (1 << 14)) >> 15)).max(0) as u8
        };
        [
            level(2 * sixth - (hue - 3 * sixth).abs()),
            level((hue - 2 * sixth).abs() - sixth),
            level((hue - 4 * sixth).abs() - sixth),
        ]
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::Jitter;

    /// As `Jitter::apply`, on 16 pixels in 16 bits.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn turned(jitter: Jitter, [r, g, b]: [__m256i; 3], [value, spread, top]: [__m256i; 3]) -> [__m256i; 3] {
        let (zero, saturation) = (_mm256_setzero_si256(), _mm256_set1_ps(jitter.saturation));
        let slope = |value, spread, top| {
            let divisor = _mm256_max_ps(
                _mm256_cvtepi32_ps(value),
                _mm256_mul_ps(_mm256_cvtepi32_ps(spread), saturation),
            );
            let dividend = _mm256_mul_ps(_mm256_cvtepi32_ps(top), _mm256_set1_ps(jitter.saturation * 2048.0));
            _mm256_cvtps_epi32(_mm256_div_ps(dividend, divisor))
        };
        let (even, odd) =
            (|x| _mm256_and_si256(x, _mm256_set1_epi32(0xFFFF)), |x| _mm256_srli_epi32::<16>(x));
        let least = _mm256_max_epi16(value, _mm256_set1_epi16(1));
        let slope = _mm256_or_si256(
            slope(even(least), even(spread), even(top)),
            _mm256_slli_epi32::<16>(slope(odd(least), odd(spread), odd(top))),
        );
        let from_green = _mm256_add_epi16(_mm256_sub_epi16(b, r), _mm256_slli_epi16::<1>(spread));
        let from_blue = _mm256_add_epi16(_mm256_sub_epi16(r, g), _mm256_slli_epi16::<2>(spread));
        let hue = _mm256_blendv_epi8(from_blue, from_green, _mm256_cmpeq_epi16(value, g));
        let hue = _mm256_blendv_epi8(hue, _mm256_sub_epi16(g, b), _mm256_cmpeq_epi16(value, r));
        let turn = _mm256_mulhi_epi16(_mm256_slli_epi16::<7>(spread), _mm256_set1_epi16(jitter.turn));
        let (hue, sixth) =
            (_mm256_add_epi16(_mm256_slli_epi16::<4>(hue), turn), _mm256_slli_epi16::<4>(spread));
        let third = _mm256_add_epi16(sixth, sixth);
        let half = _mm256_add_epi16(third, sixth);
        let circle = _mm256_add_epi16(half, half);
        let wrapped = _mm256_add_epi16(hue, _mm256_and_si256(circle, _mm256_cmpgt_epi16(zero, hue)));
        let hue = _mm256_sub_epi16(wrapped, _mm256_and_si256(circle, _mm256_cmpgt_epi16(hue, circle)));
        let from = |angle| _mm256_abs_epi16(_mm256_sub_epi16(hue, angle));
        let level = |fall| _mm256_sub_epi16(top, _mm256_mulhrs_epi16(_mm256_min_epi16(fall, sixth), slope));
        [
            level(_mm256_subs_epu16(third, from(half))),
            level(_mm256_subs_epu16(from(third), sixth)),
            level(_mm256_subs_epu16(from(_mm256_add_epi16(third, third)), sixth)),
        ]
    }

    fearless_simd::kernel!(
        /// Gives the number of pixels that it has done.
        pub fn apply(
            avx2: Avx2,
            jitter: Jitter,
            reds: &mut [u8],
            greens: &mut [u8],
            blues: &mut [u8],
        ) -> usize {
            let (done, zero) = (reds.len() / 32 * 32, _mm256_setzero_si256());
            let (low, high) = (|x| _mm256_unpacklo_epi8(x, zero), |x| _mm256_unpackhi_epi8(x, zero));
            let gained =
                |x| _mm256_mulhi_epu16(_mm256_add_epi16(x, x), _mm256_set1_epi16(jitter.value as i16));
            let blocks = reds.as_chunks_mut::<32>().0.iter_mut().zip(greens.as_chunks_mut::<32>().0);
            for ((red, green), blue) in blocks.zip(blues.as_chunks_mut::<32>().0) {
                let (r, g, b) = (cast(*red), cast(*green), cast(*blue));
                let value = _mm256_max_epu8(_mm256_max_epu8(r, g), b);
                let spread = _mm256_sub_epi8(value, _mm256_min_epu8(_mm256_min_epu8(r, g), b));
                let top = _mm256_packus_epi16(gained(low(value)), gained(high(value)));
                // Grey has no hue, and much of a mosaic is grey.
                if _mm256_testz_si256(spread, spread) == 1 {
                    [*red, *green, *blue] = [cast(top); 3];
                    continue;
                }
                let first = turned(jitter, [low(r), low(g), low(b)], [low(value), low(spread), low(top)]);
                let second =
                    turned(jitter, [high(r), high(g), high(b)], [high(value), high(spread), high(top)]);
                let joined = |channel: usize| cast(_mm256_packus_epi16(first[channel], second[channel]));
                [*red, *green, *blue] = [joined(0), joined(1), joined(2)];
            }
            done
        }
    );
}
