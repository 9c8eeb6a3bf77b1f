//! The loader's one pass: from decoded pixels, through a folded chain of warps, to normalised planes.

use fearless_simd::dispatch;
use serde::Serialize;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::streaming::Streamer;
use crate::warp::{LANES, LEVEL, Projection, Projector};
use crate::{Matrix, Shape, View};

/// Where a picture lies on its canvas.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Placement {
    pub top: usize,
    pub left: usize,
    pub height: usize,
    pub width: usize,
}

impl Placement {
    /// Scales `picture` to this placement's size.
    pub fn stretch(self, picture: Shape) -> Matrix {
        Matrix::scaling(self.width as f64 / picture.width as f64, self.height as f64 / picture.height as f64)
    }
}

/// The output: its size, the colour around the picture, and the normalisation on the 0 to 1 scale.
#[derive(Debug, Clone, Copy)]
pub struct Canvas {
    pub height: usize,
    pub width: usize,
    pub fill: [u8; 3],
    pub mean: [f64; 3],
    pub std: [f64; 3],
}

impl Canvas {
    pub fn shape(&self) -> Shape {
        Shape::rgb(self.height, self.width)
    }

    /// Centres `picture` at the largest size that keeps its aspect.
    pub fn place(&self, picture: Shape) -> Placement {
        let scale =
            f64::min(self.height as f64 / picture.height as f64, self.width as f64 / picture.width as f64);
        let fit =
            |side: usize, room: usize| ((side as f64 * scale).round_ties_even() as usize).clamp(1, room);
        let (height, width) = (fit(picture.height, self.height), fit(picture.width, self.width));
        Placement { top: (self.height - height) / 2, left: (self.width - width) / 2, height, width }
    }

    /// Fills `planes` (3 x height x width) with `projection` of the RGB image `source` at `placement`.
    pub fn draw(
        &self,
        source: View<'_>,
        projection: &Projection,
        placement: Placement,
        planes: &mut [f32],
    ) -> Result<()> {
        let Placement { top, left, height, width } = placement;
        let projector = Projector::new(source, projection, width);
        let scales = self.std.map(|std| (1.0 / (255.0 * f64::from(LEVEL) * std)) as f32);
        let biases: [f32; 3] =
            std::array::from_fn(|channel| (-self.mean[channel] / self.std[channel]) as f32);
        let blank = self.fill.map(|level| vec![f32::from(level) * LEVEL; self.width + LANES]);
        let mut rows = blank.clone();
        let mut streamer = Streamer::new(planes);
        for y in 0..self.height {
            checkpoint()?;
            dispatch!(simd::level(), simd => {
                let in_picture = (top..top + height).contains(&y);
                if in_picture {
                    projector.row(simd, y - top, rows.each_mut().map(|row| &mut row[left..]));
                    for (row, blank) in rows.iter_mut().zip(&blank) {
                        row[left + width..][..LANES].copy_from_slice(&blank[..LANES]);
                    }
                }
                for (channel, row) in (if in_picture { &rows } else { &blank }).iter().enumerate() {
                    let offset = (channel * self.height + y) * self.width;
                    streamer.write(offset, &row[..self.width], scales[channel], biases[channel]);
                }
            });
        }
        Ok(())
    }
}
