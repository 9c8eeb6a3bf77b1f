//! The loader's one pass for deep levels: float32 from 0 to 255, which hold all of a 16-bit sample.

use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

use super::letterbox::{Canvas, Placement};
use super::warp::Projection;
use crate::{Shape, View};

impl Canvas {
    /// Writes only the first rows and columns of the canvas, so many as `extent` says.
    pub(super) fn draw_deep(
        &self,
        source: View<'_>,
        projection: &Projection,
        Placement { top, left, height, width }: Placement,
        [rows, columns]: [usize; 2],
        target: &mut [u8],
    ) -> Result<()> {
        let (channels, size) = (self.channels, self.dtype.size());
        let scales = self.std.map(|std| (1.0 / (255.0 * std)) as f32);
        let biases = [0, 1, 2].map(|channel| (-self.mean[channel] / self.std[channel]) as f32);
        let [pixel_step, channel_step] = if self.is_interleaved() { [channels, 1] } else { [1, columns] };
        let mut values = vec![0.0; columns * channels];
        for y in 0..rows {
            checkpoint()?;
            for x in 0..columns {
                let levels = match (top..top + height).contains(&y) && (left..left + width).contains(&x) {
                    true => projected(source, projection, [x - left, y - top]),
                    false => self.fill.map(f32::from),
                };
                for (channel, level) in levels.into_iter().enumerate().take(channels) {
                    values[x * pixel_step + channel * channel_step] =
                        level * scales[channel] + biases[channel];
                }
            }
            for (plane, values) in values.chunks_exact(columns * pixel_step).enumerate() {
                let start = (plane * self.height + y) * self.width * pixel_step;
                self.dtype.store(values, &mut target[start * size..][..values.len() * size]);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn projected(source: View<'_>, projection: &Projection, pixel: [usize; 2]) -> [f32; 3] {
    let within = |point: [f64; 2], window: [f64; 4]| {
        [0, 1].map(|axis| point[axis].max(window[axis]).min(window[axis + 2]))
    };
    let centre = within(pixel.map(|at| at as f64 + 0.5), projection.output_window);
    let mut levels = sample(source, within(projection.to_source.apply(centre), projection.source_window));
    for frame in &projection.frames {
        let coverage = |at: f64, side: usize| (at.min(side as f64 - at) + 0.5).clamp(0.0, 1.0) as f32;
        let [x, y] = frame.to_frame.apply(centre);
        let bare = 1.0 - coverage(x, frame.shape.width) * coverage(y, frame.shape.height);
        for (level, fill) in levels.iter_mut().zip(frame.fill) {
            *level += (f32::from(fill) - *level) * bare;
        }
    }
    levels
}

/// Bilinear, and clamped to the pixels' centres.
#[inline(always)]
fn sample(source: View<'_>, [x, y]: [f64; 2]) -> [f32; 3] {
    let (Shape { height, width, channels }, levels) =
        (source.shape(), bytemuck::cast_slice::<_, f32>(source.data()));
    let neighbours = |at: f64, side: usize| {
        let at = (at - 0.5).max(0.0).min((side - 1) as f64);
        let first = at as usize;
        (first, (first + 1).min(side - 1), (at - first as f64) as f32)
    };
    let ((left, right, across), (upper, lower, down)) = (neighbours(x, width), neighbours(y, height));
    let mix = |from: f32, to: f32, share: f32| from + (to - from) * share;
    let mut pixel = [0.0; 3];
    for (channel, level) in pixel.iter_mut().enumerate().take(channels) {
        let at = |row: usize, column: usize| levels[(row * width + column) * channels + channel];
        let along = |row| mix(at(row, left), at(row, right), across);
        *level = mix(along(upper), along(lower), down);
    }
    pixel
}
