//! HSV and HLS in eight bits, as OpenCV has them: hue counts to 180.

use fearless_simd::dispatch;
use stoker_runtime::{Result, simd};

use crate::arithmetic::rows::{greater, lesser, round, to_u8};
use crate::buffer::planes;
use crate::colour::spaces::Space;

/// Adds to hue and saturation. Pixels have three channels, and are read from `target` if there is no `source`.
pub fn shift(
    source: Option<&[u8]>,
    target: &mut [u8],
    space: Space,
    hue: i32,
    saturation: i32,
) -> Result<()> {
    let hue = hue.rem_euclid(180) as u8;
    let [up, down] = [saturation, saturation.saturating_neg()].map(|step| step.clamp(0, 255) as u8);
    planes::change(source, target, |planes| {
        space.change(Space::Hsv, planes);
        dispatch!(simd::level(), _simd => planes::each(planes, #[inline(always)] move |[h, s, v]| {
            let h = within_circle(h);
            [h.wrapping_add(if h >= 180 - hue { hue.wrapping_sub(180) } else { hue }), s.saturating_add(up).saturating_sub(down), v]
        }));
        Space::Hsv.change(space, planes);
    })
}

/// Adds to the hue, the saturation and the value of RGB pixels. Grey stays grey.
pub fn shift_all(source: &[u8], [hue, saturation, value]: [i32; 3], target: &mut [u8]) -> Result<()> {
    let hue = hue.rem_euclid(180) as u8;
    let [[up, down], [brighter, darker]] =
        [saturation, value].map(|shift| [shift, shift.saturating_neg()].map(|step| step.clamp(0, 255) as u8));
    planes::change(Some(source), target, |planes| {
        Space::Rgb.change(Space::Hsv, planes);
        dispatch!(simd::level(), _simd => planes::each(planes, #[inline(always)] move |[h, s, v]| {
            let h = within_circle(h);
            [
                h.wrapping_add(if h >= 180 - hue { hue.wrapping_sub(180) } else { hue }),
                if s == 0 { 0 } else { s.saturating_add(up).saturating_sub(down) },
                v.saturating_add(brighter).saturating_sub(darker),
            ]
        }));
        Space::Hsv.change(Space::Rgb, planes);
    })
}

/// The highest level, its distance from the lowest, and the hue from -30 to 150.
#[inline(always)]
fn hexagon([r, g, b]: [u8; 3]) -> [f32; 3] {
    let (r, g, b) = (f32::from(r), f32::from(g), f32::from(b));
    let value = greater(r, greater(g, b));
    let spread = value - lesser(r, lesser(g, b));
    let turn = if value == g { b - r + 2.0 * spread } else { r - g + 4.0 * spread };
    let turn = if value == r { g - b } else { turn };
    [value, spread, turn * 30.0 / greater(spread, 1.0)]
}

#[inline(always)]
fn within_circle(hue: u8) -> u8 {
    hue.min(hue.wrapping_sub(180))
}

/// How far red, green and blue have fallen from the highest level to the lowest, from 0 to 30.
#[inline(always)]
fn falls(hue: u8) -> [u8; 3] {
    let hue = within_circle(hue);
    [
        hue.saturating_sub(30).min(150u8.saturating_sub(hue)).min(30),
        (hue.saturating_sub(90) | 30u8.saturating_sub(hue)).min(30),
        (hue.saturating_sub(150) | 90u8.saturating_sub(hue)).min(30),
    ]
}

/// `slope` has 11 bits of fraction. The result is rounded down, as in OpenCV.
#[inline(always)]
fn fade(value: u8, slope: u32, fall: u8) -> u8 {
    value.wrapping_sub(((slope * u32::from(fall) + 2047) >> 11) as u8)
}

#[inline(always)]
fn positive(hue: f32) -> u8 {
    to_u8(if hue < 0.0 { hue + 180.0 } else { hue })
}

#[inline(always)]
pub(crate) fn to_hsv(rgb: [u8; 3]) -> [u8; 3] {
    let [value, spread, hue] = hexagon(rgb);
    [positive(round(hue)), to_u8(spread * 255.0 / greater(value, 1.0)), to_u8(value)]
}

#[inline(always)]
pub(crate) fn from_hsv([hue, saturation, value]: [u8; 3]) -> [u8; 3] {
    let ([r, g, b], slope) = (falls(hue), (u32::from(value) * u32::from(saturation) * 17544) >> 16);
    [fade(value, slope, r), fade(value, slope, g), fade(value, slope, b)]
}

#[inline(always)]
pub(crate) fn to_hls(rgb: [u8; 3]) -> [u8; 3] {
    let [value, spread, hue] = hexagon(rgb);
    let sum = 2.0 * value - spread;
    // Half of all sums are ties, which this way round fall as they do in OpenCV.
    let lightness = (value * (1.0 / 255.0) + (value - spread) * (1.0 / 255.0)) * 0.5;
    [positive(hue), to_u8(lightness * 255.0), to_u8(spread * 255.0 / greater(lesser(sum, 510.0 - sum), 1.0))]
}

#[inline(always)]
pub(crate) fn from_hls([hue, lightness, saturation]: [u8; 3]) -> [u8; 3] {
    let lightness = f32::from(lightness);
    let reach = lesser(lightness, 255.0 - lightness) * f32::from(saturation) * (1.0 / 255.0);
    let ([r, g, b], value, slope) = (falls(hue), lightness + reach, 2.0 * reach * (1.0 / 30.0));
    [
        to_u8(value - slope * f32::from(r)),
        to_u8(value - slope * f32::from(g)),
        to_u8(value - slope * f32::from(b)),
    ]
}
