//! HSV and HLS in eight bits, as OpenCV has them: hue counts to 180.

use fearless_simd::dispatch;
use stoker_runtime::{Result, simd};

use crate::planes;
use crate::rows::{greater, lesser, round, to_u8};
use crate::spaces::Space;

/// Adds to hue and saturation. Pixels have three channels, and are read from `target` if there is no `source`.
pub fn shift(
    source: Option<&[u8]>,
    target: &mut [u8],
    space: Space,
    hue: i32,
    saturation: i32,
) -> Result<()> {
    let (hue, saturation) = (hue.rem_euclid(180) as u16, saturation.clamp(-255, 255) as i16);
    planes::change(source, target, |planes| {
        space.change(Space::Hsv, planes);
        dispatch!(simd::level(), _simd => planes::each(planes, #[inline(always)] |[h, s, v]| {
            [((u16::from(h) + hue) % 180) as u8, (i16::from(s) + saturation).clamp(0, 255) as u8, v]
        }));
        Space::Hsv.change(space, planes);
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
fn from_hexagon(hue: u8, value: f32, spread: f32) -> [u8; 3] {
    let (hue, slope) = (f32::from(hue), spread * (1.0 / 30.0));
    let hue = if hue >= 180.0 { hue - 180.0 } else { hue };
    let (red, green, blue) =
        (60.0 - (hue - 90.0).abs(), (hue - 60.0).abs() - 30.0, (hue - 120.0).abs() - 30.0);
    [fade(value, slope, red), fade(value, slope, green), fade(value, slope, blue)]
}

#[inline(always)]
fn fade(value: f32, slope: f32, away: f32) -> u8 {
    to_u8(value - slope * lesser(greater(away, 0.0), 30.0))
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
    from_hexagon(hue, f32::from(value), f32::from(value) * f32::from(saturation) * (1.0 / 255.0))
}

#[inline(always)]
pub(crate) fn to_hls(rgb: [u8; 3]) -> [u8; 3] {
    let [value, spread, hue] = hexagon(rgb);
    let sum = 2.0 * value - spread;
    [positive(hue), to_u8(sum * 0.5), to_u8(spread * 255.0 / greater(lesser(sum, 510.0 - sum), 1.0))]
}

#[inline(always)]
pub(crate) fn from_hls([hue, lightness, saturation]: [u8; 3]) -> [u8; 3] {
    let lightness = f32::from(lightness);
    let reach = lesser(lightness, 255.0 - lightness) * f32::from(saturation) * (1.0 / 255.0);
    from_hexagon(hue, lightness + reach, 2.0 * reach)
}
