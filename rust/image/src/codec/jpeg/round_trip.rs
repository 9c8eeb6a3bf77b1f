//! What saving as a JPEG does to an image, with libjpeg's defaults and pixels. The bitstream loses nothing,
//! so the quantised blocks go straight to the decoder's inverse transform.

use fearless_simd::{dispatch, i16x8, i32x8, prelude::*};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, Result, simd};

use super::colour::{self, Model};
use super::frame::{Component, Frame};
use super::idct::{Output, narrow, transpose};
use crate::arithmetic::rows::ROUNDER;
use crate::buffer::planes::{self, Apart};
use crate::colour::enhance::luma;
use crate::{Image, View};

/// The quantisation tables for luma and for chroma, from annex K of the standard.
#[rustfmt::skip]
const QUANTISERS: [[u8; 64]; 2] = [
    [
        16, 11, 10, 16, 24, 40, 51, 61, 12, 12, 14, 19, 26, 58, 60, 55,
        14, 13, 16, 24, 40, 57, 69, 56, 14, 17, 22, 29, 51, 87, 80, 62,
        18, 22, 37, 56, 68, 109, 103, 77, 24, 35, 55, 64, 81, 104, 113, 92,
        49, 64, 78, 87, 103, 121, 120, 101, 72, 92, 95, 98, 112, 100, 103, 99,
    ],
    [
        17, 18, 24, 47, 99, 99, 99, 99, 18, 21, 26, 66, 99, 99, 99, 99,
        24, 26, 56, 99, 99, 99, 99, 99, 47, 66, 99, 99, 99, 99, 99, 99,
        99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99,
        99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99,
    ],
];

/// The first half of each frequency's wave, in 13 bits.
const WAVES: [[i32; 4]; 8] = [
    [8192, 8192, 8192, 8192],
    [11363, 9633, 6437, 2260],
    [10703, 4433, -4433, -10703],
    [9633, -2259, -11362, -6436],
    [8192, -8192, -8192, 8192],
    [6437, -11362, 2261, 9633],
    [4433, -10704, 10704, -4433],
    [2260, -6436, 9633, -11363],
];

/// `source` is uint8 with pixels, of one channel or three. `quality` is from 1 to 100.
pub fn round_trip(source: View<'_>, quality: u8, target: &mut Image) -> Result<()> {
    let shape = source.shape();
    let [Ok([y1, y0]), Ok([x1, x0])] = shape.size().map(|side| u16::try_from(side).map(u16::to_be_bytes))
    else {
        return Err(Error::argument(format!(
            "a JPEG has at most 65535 pixels a side, not {:?}",
            shape.size()
        )));
    };
    let header = [8, y1, y0, x1, x0, shape.channels as u8, 1, 0x22, 0, 2, 0x11, 1, 3, 0x11, 1];
    let mut frame = Frame::new(0xC0, &header, 1, None)?;
    #[allow(clippy::redundant_closure, reason = "only a closure is sure to be inlined")]
    let mut apart = Apart::new(source, |planes| {
        dispatch!(simd::level(), _simd => planes::each(planes, #[inline(always)] |pixel| to_luma_chroma(pixel)));
    })?;
    let percent =
        if quality < 50 { 5000 / u32::from(quality.max(1)) } else { 200 - 2 * u32::from(quality.min(100)) };
    for (channel, component) in frame.components.iter_mut().enumerate() {
        let steps = QUANTISERS[channel.min(1)]
            .map(|step| ((u32::from(step) * percent + 50) / 100).clamp(1, 255) as u16);
        degrade(apart.channel(channel), shape.width, steps, component)?;
    }
    if let [grey] = &frame.components[..] {
        target.rows_mut().enumerate().for_each(|(y, row)| row.copy_from_slice(grey.row(y)));
        return Ok(());
    }
    colour::write_rgb(&frame, Model::LumaChroma, target)
}

#[inline(always)]
fn to_luma_chroma(pixel: [u8; 3]) -> [u8; 3] {
    let (r, g, b, centre) =
        (i32::from(pixel[0]), i32::from(pixel[1]), i32::from(pixel[2]), (128 << 16) + 32767);
    let (blue, red) = (32768 * b - 11059 * r - 21709 * g, 32768 * r - 27439 * g - 5329 * b);
    [luma(pixel), ((blue + centre) >> 16) as u8, ((red + centre) >> 16) as u8]
}

fn degrade(plane: &[u8], width: usize, steps: [u16; 64], component: &mut Component) -> Result<()> {
    let mut zigzag: [u8; 64] = std::array::from_fn(|place| place as u8);
    zigzag.sort_by_key(|place| {
        (place / 8 + place % 8, if (place / 8 + place % 8) % 2 == 1 { place / 8 } else { place % 8 })
    });
    component.quantisation = Some(zigzag.map(|place| steps[usize::from(place)]));
    // The transform leaves a factor of 8. The excess turns ties away from zero.
    let shares = steps.map(|step| 1.000_001 / f32::from(8 * step));
    let Component { blocks: [across, down], size: [_, height], stretch: [shrink, _], .. } = *component;
    let (mut output, mut band, mut wide) =
        (Output::new(component), vec![0; 64 * across], vec![0; 32 * across]);
    let extend = |y: usize, row: &mut [u8]| {
        let samples = &plane[(y * width).min(plane.len() - width)..][..width];
        row[..width].copy_from_slice(samples);
        row[width..].fill(samples[width - 1]);
    };
    for y in 0..down {
        checkpoint()?;
        dispatch!(simd::level(), simd => {
            for (line, row) in band.chunks_exact_mut(8 * across).enumerate() {
                let line = (8 * y + line).min(height - 1);
                if shrink == 1 {
                    extend(line, row);
                } else {
                    let (upper, lower) = wide.split_at_mut(16 * across);
                    extend(2 * line, upper);
                    extend(2 * line + 1, lower);
                    halve(upper, lower, row);
                }
            }
            for x in 0..across {
                let mut lines = [i16x8::splat(simd, 0); 8];
                for (index, line) in lines.iter_mut().enumerate() {
                    let mut levels = [0; 8];
                    for (to, &from) in levels.iter_mut().zip(&band[8 * (index * across + x)..][..8]) {
                        *to = i16::from(from) - 128;
                    }
                    *line = i16x8::load_array_ref(simd, &levels);
                }
                let (lines, mut sums, mut block) = (pass(simd, transpose(pass(simd, transpose(lines), 11)), 15), [0; 64], [0; 64]);
                for (eight, line) in sums.as_chunks_mut::<8>().0.iter_mut().zip(lines) {
                    eight.copy_from_slice(&line.as_array()[..]);
                }
                for (sum, share) in sums.iter_mut().zip(&shares) {
                    *sum = (f32::from(*sum) * share + ROUNDER).to_bits() as i16;
                }
                for (to, place) in block.iter_mut().zip(zigzag) {
                    *to = sums[usize::from(place % 64)];
                }
                output.write(simd, &block, [x, y]);
            }
        });
    }
    Ok(())
}

/// Means of four, with libjpeg's alternating rounding. Two are made at a time, in the halves of a word.
#[inline(always)]
fn halve(upper: &[u8], lower: &[u8], row: &mut [u8]) {
    for ((pair, &upper), &lower) in
        row.as_chunks_mut().0.iter_mut().zip(upper.as_chunks().0).zip(lower.as_chunks().0)
    {
        let (a, b, even) = (u32::from_le_bytes(upper), u32::from_le_bytes(lower), 0x00FF_00FF);
        let means = ((a & even) + (a >> 8 & even) + (b & even) + (b >> 8 & even) + 0x0002_0001) >> 2 & even;
        *pair = ((means | means >> 8) as u16).to_le_bytes();
    }
}

/// Transforms eight lines at once, and shifts down by `shift`.
#[inline(always)]
fn pass<S: Simd>(simd: S, mut lines: [i16x8<S>; 8], shift: u32) -> [i16x8<S>; 8] {
    let mut folded = [[i32x8::splat(simd, 0); 4]; 2];
    for index in 0..4 {
        let (sum, difference) =
            ((lines[index] + lines[7 - index]).widen(), (lines[index] - lines[7 - index]).widen());
        (folded[0][index], folded[1][index]) = (sum.0.combine(sum.1), difference.0.combine(difference.1));
    }
    for (frequency, line) in lines.iter_mut().enumerate() {
        let ([a, b, c, d], wave) = (folded[frequency % 2], WAVES[frequency]);
        *line = narrow((a * wave[0] + b * wave[1] + c * wave[2] + d * wave[3] + (1 << (shift - 1))) >> shift);
    }
    lines
}
