//! Antialiased bilinear resizing, as in Pillow and torchvision: the triangle widens with the step between pixels.

use stoker_runtime::Result;

use super::{Taps, weighted};
use crate::{Image, View};

/// Stretches `part` of a uint8 `source` over `target`. Its edges may lie between pixels, and the pixels around it
/// take part as they would in a resize of the whole image.
pub fn resize_part(source: View<'_>, [left, top, right, bottom]: [f64; 4], target: &mut Image) -> Result<()> {
    let (from, to) = (source.shape(), target.shape());
    let (down, across) =
        (taps([top, bottom], from.height, to.height), taps([left, right], from.width, to.width));
    weighted(source.data(), from, &down, &across, target)
}

fn taps([start, end]: [f64; 2], from: usize, to: usize) -> Taps<f32> {
    let step = (end - start) / to as f64;
    let radius = step.max(1.0);
    let per_target = (2.0 * radius).ceil() as usize;
    let mut taps = Vec::with_capacity(to * per_target);
    for position in 0..to {
        let centre = (start + (position as f64 + 0.5) * step).clamp(0.5, from as f64 - 0.5);
        let first = (centre - radius + 0.5) as usize;
        let weight = |pixel: usize| match pixel < from {
            true => (radius - (pixel as f64 + 0.5 - centre).abs()).max(0.0),
            false => 0.0,
        };
        let pixels = first..first + per_target;
        let total: f64 = pixels.clone().map(weight).sum();
        taps.extend(pixels.map(|pixel| (pixel.min(from - 1) as u32, (weight(pixel) / total) as f32)));
    }
    Taps { per_target, taps }
}
