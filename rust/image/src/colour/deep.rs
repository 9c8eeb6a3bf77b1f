//! Colour changes of deep levels: float32 from 0 to 255, which hold all of a 16-bit sample. None clips its result.

use crate::{Image, View};

const LUMA: [f32; 3] = [0.299, 0.587, 0.114];

fn weighed(weights: [f32; 3], [red, green, blue]: [f32; 3]) -> f32 {
    weights[0] * red + weights[1] * green + weights[2] * blue
}

fn each<T: bytemuck::Pod>(source: View<'_>, target: &mut Image, change: impl Fn(T) -> T) {
    let pairs =
        bytemuck::cast_slice_mut(target.data_mut()).iter_mut().zip(bytemuck::cast_slice(source.data()));
    pairs.for_each(|(to, &from)| *to = change(from));
}

/// As [`super::mix::mix`].
pub fn mix(source: View<'_>, weights: [[f32; 3]; 3], target: &mut Image) {
    each(source, target, |pixel| weights.map(|row| weighed(row, pixel)));
}

/// As [`super::enhance::colour`].
pub fn colour(source: View<'_>, factor: f32, target: &mut Image) {
    each(source, target, |pixel| {
        let grey = weighed(LUMA, pixel);
        pixel.map(|level| grey + factor * (level - grey))
    });
}

/// As [`super::enhance::contrast`].
pub fn contrast(source: View<'_>, factor: f32, target: &mut Image) {
    let (shape, levels) = (source.shape(), bytemuck::cast_slice::<_, f32>(source.data()));
    let sum: f64 = match shape.channels {
        3 => levels.as_chunks().0.iter().map(|&pixel| f64::from(weighed(LUMA, pixel))).sum(),
        _ => levels.iter().map(|&level| f64::from(level)).sum(),
    };
    let mean = (sum / (shape.height * shape.width) as f64) as f32;
    each(source, target, |level: f32| mean + factor * (level - mean));
}

pub fn clip(source: View<'_>, target: &mut Image) {
    each(source, target, |level: f32| level.clamp(0.0, 255.0));
}
