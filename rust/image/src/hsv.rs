//! Shifting hue and saturation in place, through 8-bit HSV as OpenCV has it: hue counts to 180.

use fearless_simd::dispatch;
use serde::{Deserialize, Serialize};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::rows::{greater, lesser, round, to_u8};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum ColorSpace {
    Rgb,
    Bgr,
    Hsv,
}

const BLOCK: usize = 256;

/// `pixels` has three channels.
pub fn shift(pixels: &mut [u8], space: ColorSpace, hue: i32, saturation: i32) -> Result<()> {
    let pixels = pixels.as_chunks_mut::<3>().0;
    if space == ColorSpace::Hsv {
        for [h, s, _] in pixels {
            *h = (i32::from(*h) + hue).rem_euclid(180) as u8;
            *s = (i32::from(*s) + saturation).clamp(0, 255) as u8;
        }
        return Ok(());
    }
    let (hue, saturation) = (hue.rem_euclid(180) as f32, saturation as f32);
    let (red, blue) = if space == ColorSpace::Rgb { (0, 2) } else { (2, 0) };
    // The arithmetic vectorises over planes, not over interleaved pixels.
    let mut planes = [[0u8; BLOCK]; 3];
    for block in pixels.chunks_mut(BLOCK) {
        checkpoint()?;
        dispatch!(simd::level(), _simd => {
            for (x, pixel) in block.iter().enumerate().take(BLOCK) {
                [planes[0][x], planes[1][x], planes[2][x]] = *pixel;
            }
            if let Ok([reds, greens, blues]) = planes.get_disjoint_mut([red, 1, blue]) {
                for ((r, g), b) in reds.iter_mut().zip(greens).zip(blues) {
                    [*r, *g, *b] = shift_pixel(f32::from(*r), f32::from(*g), f32::from(*b), hue, saturation);
                }
            }
            for (x, pixel) in block.iter_mut().enumerate().take(BLOCK) {
                *pixel = [planes[0][x], planes[1][x], planes[2][x]];
            }
        });
    }
    Ok(())
}

#[inline(always)]
fn shift_pixel(r: f32, g: f32, b: f32, hue_shift: f32, saturation_shift: f32) -> [u8; 3] {
    let value = greater(r, greater(g, b));
    let spread = value - lesser(r, lesser(g, b));
    let turn = if value == g { b - r + 2.0 * spread } else { r - g + 4.0 * spread };
    let turn = if value == r { g - b } else { turn };
    let hue = round(turn * 30.0 / greater(spread, 1.0)) + hue_shift;
    let saturation = round(spread * 255.0 / greater(value, 1.0)) + saturation_shift;
    let depth = value * lesser(greater(saturation, 0.0), 255.0) * (1.0 / (255.0 * 30.0));
    let channel = |own_hue: f32| {
        let away = hue - own_hue;
        let away = (away - 180.0 * round(away * (1.0 / 180.0))).abs();
        to_u8(value - depth * lesser(greater(away - 30.0, 0.0), 30.0))
    };
    [channel(0.0), channel(60.0), channel(120.0)]
}
