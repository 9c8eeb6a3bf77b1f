//! The loader's one pass: from decoded pixels, through a folded chain of warps, to normalised values.

#[cfg(target_arch = "x86_64")]
mod avx512;

use fearless_simd::dispatch;
use serde::Serialize;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::buffer::band::Aligned;
use crate::buffer::last_pass::Scaling;
use crate::buffer::streaming::Streamer;
use crate::codec::converted;
use crate::geometry::warp::{LANES, LEVEL, Projection, Projector};
use crate::{Dtype, Image, Matrix, Shape, View};

/// Where an image lies on its canvas.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Placement {
    pub top: usize,
    pub left: usize,
    pub height: usize,
    pub width: usize,
}

impl Placement {
    /// All of `image`, in the top left corner.
    pub fn of(image: Shape) -> Self {
        Self { top: 0, left: 0, height: image.height, width: image.width }
    }

    /// x1, y1, x2, y2.
    pub fn edges(self) -> [f64; 4] {
        [self.left, self.top, self.left + self.width, self.top + self.height].map(|edge| edge as f64)
    }

    /// Scales `image` to this placement's size.
    pub fn stretch(self, image: Shape) -> Matrix {
        Matrix::scaling(self.width as f64 / image.width as f64, self.height as f64 / image.height as f64)
    }
}

/// The output: its size, the colour around the image, and the normalisation on the 0 to 1 scale.
#[derive(Debug, Clone, Copy)]
pub struct Canvas {
    pub height: usize,
    pub width: usize,
    /// 3, or 1 for grey, which takes the first of `fill`, `mean` and `std`.
    pub channels: usize,
    pub fill: [u8; 3],
    pub mean: [f64; 3],
    pub std: [f64; 3],
    /// uint8, which is not normalised, float16 or float32.
    pub dtype: Dtype,
    pub channels_last: bool,
}

impl Canvas {
    pub fn shape(&self) -> Shape {
        Shape { height: self.height, width: self.width, channels: self.channels }
    }

    /// A canvas that is written as an image of `dtype`, with levels from 0 to 255.
    pub fn of_levels(self, dtype: Dtype) -> Self {
        Self { mean: [0.0; 3], std: [1.0 / 255.0; 3], dtype, channels_last: true, ..self }
    }

    pub(super) fn is_interleaved(&self) -> bool {
        self.channels_last && self.channels > 1
    }

    /// Centres `image` at the largest size that keeps its aspect.
    pub fn place(&self, image: Shape) -> Placement {
        let scale =
            f64::min(self.height as f64 / image.height as f64, self.width as f64 / image.width as f64);
        let fit =
            |side: usize, room: usize| ((side as f64 * scale).round_ties_even() as usize).clamp(1, room);
        let (height, width) = (fit(image.height, self.height), fit(image.width, self.width));
        Placement { top: (self.height - height) / 2, left: (self.width - width) / 2, height, width }
    }

    pub fn whole(&self) -> Placement {
        Placement { top: 0, left: 0, height: self.height, width: self.width }
    }

    /// The normalisation, which uint8 does not get.
    pub fn scaling(&self) -> Option<Scaling> {
        (self.dtype != Dtype::U8).then(|| Scaling {
            scales: self.std[..self.channels].iter().map(|std| 1.0 / (255.0 * std)).collect(),
            biases: self.mean[..self.channels].iter().zip(self.std).map(|(mean, std)| -mean / std).collect(),
        })
    }

    pub fn bytes(&self) -> usize {
        self.shape().len() * self.dtype.size()
    }

    /// Fills `target` with `projection` of `source` at `placement`. Levels of uint8 are rounded to whole ones
    /// first, so that every form of output, and normalising on a GPU, holds the same image. Deep levels, which are
    /// float32 from 0 to 255, are not.
    pub fn draw(
        &self,
        source: View<'_>,
        projection: &Projection,
        placement: Placement,
        target: &mut [u8],
    ) -> Result<()> {
        self.draw_corner(source, projection, placement, self.shape().size(), target)
    }

    /// As `draw`, for a `placement` in the top left corner, with zeros around it in place of the normalised fill.
    pub fn draw_on_zeros(
        &self,
        source: View<'_>,
        projection: &Projection,
        placement: Placement,
        target: &mut [u8],
    ) -> Result<()> {
        self.draw_corner(source, projection, placement, [placement.height, placement.width], target)?;
        let pixel = self.pixel_bytes();
        for plane in target.chunks_exact_mut(self.height * self.width * pixel) {
            let (beside, below) = plane.split_at_mut(placement.height * self.width * pixel);
            beside
                .chunks_exact_mut(self.width * pixel)
                .for_each(|row| row[placement.width * pixel..].fill(0));
            below.fill(0);
        }
        Ok(())
    }

    /// Zeroes the pixels of `target` that are 0 in `mask`.
    pub fn keep_only(&self, mask: &[u8], target: &mut [u8]) {
        let pixels = target.chunks_exact_mut(self.pixel_bytes()).zip(mask.iter().cycle());
        pixels.filter(|(_, kept)| **kept == 0).for_each(|(pixel, _)| pixel.fill(0));
    }

    /// What a pixel takes in each plane. With the channels last there is one plane.
    fn pixel_bytes(&self) -> usize {
        self.dtype.size() * if self.channels_last { self.channels } else { 1 }
    }

    /// Writes only the first rows and columns of the canvas, so many as `extent` says.
    fn draw_corner(
        &self,
        source: View<'_>,
        projection: &Projection,
        placement: Placement,
        extent: [usize; 2],
        target: &mut [u8],
    ) -> Result<()> {
        if source.dtype() == Dtype::F32 {
            return self.draw_deep(source, projection, placement, extent, target);
        }
        // The projector reads a pixel as one word, so it takes hardly longer for three equal channels than it would for one.
        let tripled = (self.channels == 1).then(|| converted(source, 3, Dtype::U8)).transpose()?;
        let source = tripled.as_ref().map_or(source, Image::view);
        let scales = self.std.map(|std| (1.0 / (255.0 * std)) as f32);
        let biases: [f32; 3] =
            std::array::from_fn(|channel| (-self.mean[channel] / self.std[channel]) as f32);
        let normal = |channel: usize, level: usize| level as f32 * scales[channel] + biases[channel];
        #[cfg(target_arch = "x86_64")]
        if let Some(token) = simd::level().as_avx512()
            && (self.dtype, self.channels, self.channels_last) == (Dtype::F32, 3, false)
            && self.width.is_multiple_of(avx512::LINE)
            && let Some(lines) = Streamer::new(bytemuck::cast_slice_mut(target)).lines()
            && let before = placement.left % avx512::LINE
            && let width = (before + placement.width).next_multiple_of(avx512::LINE)
            && let projector = Projector::new(source, projection, width, before)
            && projector.has_vectors()
        {
            return avx512::draw(token, self, &projector, placement, extent, [scales, biases], lines);
        }
        let rows = CanvasRows {
            canvas: self,
            projector: Projector::new(source, projection, placement.width, 0),
            placement,
            extent,
        };
        match self.dtype {
            Dtype::U8 => rows.write(target, |_, level| level),
            Dtype::F16 => {
                let tables = tables(|channel, level| half::f16::from_f32(normal(channel, level)).to_bits());
                rows.write(bytemuck::cast_slice_mut(target), |channel, level| {
                    tables[channel][usize::from(level)]
                })
            }
            _ if self.is_interleaved() => {
                rows.write(bytemuck::cast_slice_mut(target), |channel, level| normal(channel, level.into()))
            }
            _ => {
                let mut streamer = Streamer::new(bytemuck::cast_slice_mut(target));
                rows.each(
                    #[inline(always)]
                    |y, row| {
                        for (channel, values) in row.into_iter().enumerate().take(self.channels) {
                            let offset = (channel * self.height + y) * self.width;
                            streamer.write(
                                offset,
                                values,
                                [ROUNDER, scales[channel] / LEVEL, biases[channel]],
                            );
                        }
                    },
                )
            }
        }
    }
}

/// Adding this rounds to a whole level, and leaves that in the lowest bits.
const ROUNDER: f32 = LEVEL * 8_388_608.0;

fn tables(entry: impl Fn(usize, usize) -> u16) -> [[u16; 256]; 3] {
    std::array::from_fn(|channel| std::array::from_fn(|level| entry(channel, level)))
}

struct CanvasRows<'a> {
    canvas: &'a Canvas,
    projector: Projector<'a>,
    placement: Placement,
    extent: [usize; 2],
}

impl CanvasRows<'_> {
    /// Gives `sink` each row of the canvas, by channel and in units of [`LEVEL`].
    fn each(&self, mut sink: impl FnMut(usize, [&[f32]; 3])) -> Result<()> {
        let (canvas, Placement { top, left, height, width }) = (self.canvas, self.placement);
        // With so many values before a row, the image starts on a cache line, and no vector is stored across two.
        let skipped = left.next_multiple_of(16) - left;
        let stride = (skipped + canvas.width + LANES).next_multiple_of(16);
        let mut values = Aligned::<f32>::new(6 * stride)?;
        let mut lines = values.chunks_exact_mut(stride);
        let [blank, mut rows] = [(); 2].map(|()| {
            canvas.fill.map(|level| {
                let row = &mut lines.next().expect("there are six")[skipped..];
                row.fill(f32::from(level) * LEVEL);
                row
            })
        });
        for y in 0..self.extent[0] {
            checkpoint()?;
            let in_image = (top..top + height).contains(&y);
            if in_image {
                self.project(y - top, rows.each_mut().map(|row| &mut row[left..]));
                for (row, blank) in rows.iter_mut().zip(&blank) {
                    row[left + width..][..LANES].copy_from_slice(&blank[..LANES]);
                }
            }
            let row = (if in_image { &rows } else { &blank }).each_ref().map(|row| &row[..self.extent[1]]);
            dispatch!(simd::level(), _simd => sink(y, row));
        }
        Ok(())
    }

    #[inline(never)]
    fn project(&self, y: usize, row: [&mut [f32]; 3]) {
        dispatch!(simd::level(), simd => self.projector.row(simd, y, row));
    }

    /// `convert` takes a channel and a level.
    fn write<T>(&self, target: &mut [T], convert: impl Fn(usize, u8) -> T) -> Result<()> {
        let (Canvas { height, width, channels, .. }, is_interleaved) =
            (*self.canvas, self.canvas.is_interleaved());
        self.each(
            #[inline(always)]
            |y, [red, green, blue]| {
                let entry = |channel: usize, value: &f32| convert(channel, (value + ROUNDER).to_bits() as u8);
                if is_interleaved {
                    let pixels = &mut target.as_chunks_mut::<3>().0[y * width..][..width];
                    for (pixel, ((red, green), blue)) in
                        pixels.iter_mut().zip(red.iter().zip(green).zip(blue))
                    {
                        *pixel = [entry(0, red), entry(1, green), entry(2, blue)];
                    }
                } else {
                    for (channel, values) in [red, green, blue].into_iter().enumerate().take(channels) {
                        let places = &mut target[(channel * height + y) * width..][..width];
                        places
                            .iter_mut()
                            .zip(values)
                            .for_each(|(place, value)| *place = entry(channel, value));
                    }
                }
            },
        )
    }
}
