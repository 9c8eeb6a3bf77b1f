//! From a frame's components to RGB.

#[cfg(target_arch = "x86_64")]
mod avx512;

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use super::frame::Frame;
use super::upsample::Upsampler;
use crate::Image;

/// What the first three components are. A fourth is always black ink.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Model {
    Direct,
    LumaChroma,
}

impl Model {
    /// The standard leaves this open, so these are the customs that libjpeg follows.
    pub fn of(frame: &Frame, jfif: bool, adobe_transform: Option<u8>) -> Self {
        let direct = match (frame.components.len(), adobe_transform) {
            (1, _) | (4, None) => true,
            (3, _) if jfif => false,
            (_, Some(transform)) => transform == 0,
            _ => frame.components.iter().map(|component| component.id).eq(*b"RGB"),
        };
        if direct { Self::Direct } else { Self::LumaChroma }
    }
}

pub fn to_rgb(frame: &Frame, model: Model) -> Result<Image> {
    let mut image = Image::new(frame.output)?;
    write_rgb(frame, model, &mut image)?;
    Ok(image)
}

pub fn write_rgb(frame: &Frame, model: Model, image: &mut Image) -> Result<()> {
    let mut upsamplers: Vec<_> =
        frame.components.iter().map(|component| Upsampler::new(frame, component)).collect();
    #[cfg(target_arch = "x86_64")]
    if let (Some(token), Model::LumaChroma, [luma, blue, red]) =
        (simd::level().as_avx512(), model, &upsamplers[..])
        && luma.keeps_size()
        && blue.doubles_width()
        && red.doubles_width()
        && frame.output.width >= avx512::MIN_DOUBLED
    {
        for (y, row) in image.rows_mut().enumerate() {
            checkpoint()?;
            avx512::double_and_convert(token, luma.rows(y).near, [blue.rows(y), red.rows(y)], row);
        }
        return Ok(());
    }
    for (y, row) in image.rows_mut().enumerate() {
        checkpoint()?;
        dispatch!(simd::level(), _simd => {
            let mut samples: [&[u8]; 4] = [&[]; 4];
            for (samples, upsampler) in samples.iter_mut().zip(&mut upsamplers) {
                *samples = upsampler.row(y);
            }
            let [a, b, c, black] = if frame.components.len() == 1 { [samples[0], samples[0], samples[0], &[]] } else { samples };
            let pixels = row.as_chunks_mut::<3>().0;
            #[cfg(target_arch = "x86_64")]
            let done = match (fearless_simd::Simd::level(_simd), model) {
                (fearless_simd::Level::Avx512(token), Model::LumaChroma) if pixels.len() >= 64 => {
                    avx512::convert(token, [a, b, c], pixels)
                }
                (level, Model::LumaChroma) => {
                    level.as_avx2().map_or(0, |token| from_luma_chroma_avx2(token, a, b, c, pixels))
                }
                _ => 0,
            };
            #[cfg(not(target_arch = "x86_64"))]
            let done = 0;
            let triples = pixels[done..].iter_mut().zip(&a[done..]).zip(&b[done..]).zip(&c[done..]);
            match model {
                Model::Direct => for (((pixel, &a), &b), &c) in triples {
                    *pixel = [a, b, c];
                },
                Model::LumaChroma => for (((pixel, &luma), &blue), &red) in triples {
                    *pixel = from_luma_chroma(luma, blue, red);
                },
            }
            // Adobe's programs store inks inverted, and every reader assumes so. YCCK undoes that for
            // the three colours.
            let flip = if model == Model::LumaChroma { 0xFF } else { 0 };
            for (pixel, &black) in pixels.iter_mut().zip(black) {
                for value in pixel {
                    *value = ((u16::from(*value ^ flip) * u16::from(black) + 127) / 255) as u8;
                }
            }
        });
    }
    Ok(())
}

/// JFIF's formulas, with 16 bits of fraction.
#[inline(always)]
fn from_luma_chroma(luma: u8, blue: u8, red: u8) -> [u8; 3] {
    let (blue, red) = (i32::from(blue) - 128, i32::from(red) - 128);
    let level = |chroma: i32| (i32::from(luma) + ((chroma + 32_768) >> 16)).clamp(0, 255) as u8;
    [level(91_881 * red), level(-22_554 * blue - 46_802 * red), level(116_130 * blue)]
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// Gives the number of pixels converted: all of them, or none for a row of under 32.
    fn from_luma_chroma_avx2(
        avx2: Avx2,
        lumas: &[u8],
        blues: &[u8],
        reds: &[u8],
        pixels: &mut [[u8; 3]],
    ) -> usize {
        use std::arch::x86_64::*;

        /// For each third of 16 pixels and each channel, where that channel's bytes go.
        const SPREAD: [[[u8; 32]; 3]; 3] = {
            let (mut shuffles, mut byte) = ([[[0xFF; 32]; 3]; 3], 0);
            while byte < 48 {
                shuffles[byte / 16][byte % 3][byte % 16] = byte as u8 / 3;
                shuffles[byte / 16][byte % 3][byte % 16 + 16] = byte as u8 / 3;
                byte += 1;
            }
            shuffles
        };
        let Some(last) = pixels.len().checked_sub(32) else { return 0 };
        // Whole multiples are split off the factors, so that what is left fits 16 bits and rounds the same.
        let convert = |luma: __m256i, blue: __m256i, red: __m256i| {
            let (blue, red) = (
                _mm256_sub_epi16(blue, _mm256_set1_epi16(128)),
                _mm256_sub_epi16(red, _mm256_set1_epi16(128)),
            );
            let green = |both: __m256i| {
                let sum =
                    _mm256_madd_epi16(both, _mm256_set1_epi32((65_536 - 46_802) << 16 | (65_536 - 22_554)));
                _mm256_srai_epi32::<16>(_mm256_add_epi32(sum, _mm256_set1_epi32(32_768)))
            };
            let green = _mm256_packs_epi32(
                green(_mm256_unpacklo_epi16(blue, red)),
                green(_mm256_unpackhi_epi16(blue, red)),
            );
            let (red_part, blue_part) = (
                _mm256_mulhrs_epi16(red, _mm256_set1_epi16(13172)),
                _mm256_mulhrs_epi16(blue, _mm256_set1_epi16(-7471)),
            );
            [
                _mm256_add_epi16(_mm256_add_epi16(luma, red), red_part),
                _mm256_add_epi16(_mm256_sub_epi16(luma, red), green),
                _mm256_add_epi16(_mm256_add_epi16(luma, blue_part), _mm256_add_epi16(blue, blue)),
            ]
        };
        // The last block overlaps the one before.
        for block in 0..pixels.len().div_ceil(32) {
            let x = (32 * block).min(last);
            let widen = |row: &[u8]| {
                let bytes = bytemuck::pod_read_unaligned(&row[x..x + 32]);
                (
                    _mm256_unpacklo_epi8(bytes, _mm256_setzero_si256()),
                    _mm256_unpackhi_epi8(bytes, _mm256_setzero_si256()),
                )
            };
            let (luma, blue, red) = (widen(lumas), widen(blues), widen(reds));
            let (low, high) = (convert(luma.0, blue.0, red.0), convert(luma.1, blue.1, red.1));
            let target = pixels[x..x + 32].as_flattened_mut().as_chunks_mut::<16>().0;
            for third in 0..3 {
                let mut bytes = _mm256_setzero_si256();
                for channel in 0..3 {
                    let levels = _mm256_packus_epi16(low[channel], high[channel]);
                    bytes = _mm256_or_si256(
                        bytes,
                        _mm256_shuffle_epi8(levels, bytemuck::cast(SPREAD[third][channel])),
                    );
                }
                [target[third], target[third + 3]] = bytemuck::cast(bytes);
            }
        }
        pixels.len()
    }
);
