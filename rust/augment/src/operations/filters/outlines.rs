//! The augmenters that find edges and draw them.

use serde::{Deserialize, Serialize};
use stoker_image::filter::edges;
use stoker_image::{Image, View};
use stoker_runtime::{Error, Result};

use super::blurs;
use crate::draw::builder::PlanBuilder;
use crate::draw::{Draws, Size};
use crate::operations::Pair;
use crate::operations::colours::{self, Space};
use crate::plan::Kernel;
use crate::plan::tone::Curve;
use crate::{Parameter, Primitive};

#[derive(Debug, Clone, Deserialize)]
pub struct Canny {
    alpha: Parameter,
    thresholds: Pair,
    aperture: Parameter,
    /// Off an edge, and on one.
    colours: [Parameter; 2],
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "canny")]
struct PaintEdges {
    thresholds: [f64; 2],
    aperture: usize,
    alpha: f64,
    /// Off an edge and on one, a level for each channel but an alpha channel.
    colours: [Vec<u8>; 2],
}

impl Canny {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        builder.require_colour(&[1, 3, 4])?;
        let (alpha, [a, b]) = (self.alpha.number(draws)?.min(1.0), self.thresholds.numbers(draws)?);
        let aperture = match self.aperture.number(draws)? as usize {
            size @ ..=8 => size.saturating_sub(1) | 1,
            size => return Err(Error::argument(format!("sobel_kernel_size must be at most 7, not {size}"))),
        };
        let mut colour = |parameter: &Parameter| -> Result<Vec<u8>> {
            Ok(match parameter.numbers(draws, Size::whole(&[3]))?[..] {
                [r, g, b] if builder.shape().channels == 1 => vec![(0.299 * r + 0.587 * g + 0.114 * b) as u8],
                ref levels => levels.iter().map(|&level| level as u8).collect(),
            })
        };
        let colours = [colour(&self.colours[0])?, colour(&self.colours[1])?];
        if alpha > 0.0 && aperture > 1 {
            builder.apply(PaintEdges { thresholds: [a.min(b), a.max(b)], aperture, alpha, colours });
        }
        Ok(())
    }
}

impl Kernel for PaintEdges {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        let (mask, channels) =
            (edges::canny(source, self.thresholds, self.aperture, true)?, source.shape().channels);
        let blend = |colour: u8, level: usize| {
            (level as f64 + self.alpha * (f64::from(colour) - level as f64)).round_ties_even() as u8
        };
        for channel in 0..channels {
            let tables: [[u8; 256]; 2] = self.colours.each_ref().map(|colour| {
                std::array::from_fn(|level| {
                    colour.get(channel).map_or(level as u8, |&colour| blend(colour, level))
                })
            });
            let pixels =
                target.data_mut().chunks_exact_mut(channels).zip(source.data().chunks_exact(channels));
            for ((to, from), &edge) in pixels.zip(mask.view().data()) {
                to[channel] = tables[usize::from(edge & 1)][usize::from(from[channel])];
            }
        }
        Ok(())
    }

    fn cost(&self) -> usize {
        12
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Cartoon {
    blur_ksize: Parameter,
    segmentation_size: Parameter,
    saturation: Parameter,
    edge_prevalence: Parameter,
    only_lines: bool,
    space: Space,
}

/// Blackens the edges of an RGB image.
#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "ink")]
struct Ink {
    /// Whether Canny finds the edges. Otherwise the Laplacian does, and `threshold` is a percentile.
    by_canny: bool,
    threshold: usize,
    only_lines: bool,
}

impl Cartoon {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        builder.require_colour(&[3])?;
        let is_small = builder.shape().size().iter().all(|&side| side < 400);
        let ([radius, colour_radius], [usual, highest]) =
            if is_small { ([10.0, 20.0], [200, 254]) } else { ([15.0, 40.0], [90, 99]) };
        blurs::median(builder, self.blur_ksize.number(draws)?.round_ties_even())?;
        let (size, saturation) = (self.segmentation_size.number(draws)?, self.saturation.number(draws)?);
        if size > 0.0 {
            blurs::mean_shift(builder, (radius * size).trunc(), (colour_radius * size).trunc(), false)?;
        }
        let threshold =
            highest.min((usual as f64 * self.edge_prevalence.number(draws)?.max(0.0).recip()) as usize);
        colours::convert(builder, self.space, Space::Rgb)?;
        builder.apply(Ink { by_canny: is_small, threshold, only_lines: self.only_lines });
        if (saturation - 1.0).abs() <= 0.01 {
            return colours::convert(builder, Space::Rgb, self.space);
        }
        colours::convert(builder, Space::Rgb, Space::Hsv)?;
        builder
            .plan
            .push(Primitive::Tone { curve: Curve::Multiply, values: vec![1.0, saturation.max(0.0), 1.0] });
        colours::convert(builder, Space::Hsv, self.space)
    }
}

impl Kernel for Ink {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        let (pixels, mut grey) =
            (source.data().as_chunks::<3>().0, Image::new(source.shape().with_channels(1))?);
        for (level, pixel) in grey.data_mut().iter_mut().zip(pixels) {
            let [r, g, b] = pixel.map(u32::from);
            *level = ((9798 * r + 19235 * g + 3735 * b + (1 << 14)) >> 15) as u8;
        }
        let mut mask = match self.by_canny {
            true => edges::canny(grey.view(), [self.threshold as f64; 2], 3, false)?,
            false => edges::laplacian(grey.view(), self.threshold)?,
        };
        if self.only_lines {
            edges::keep_lines(&mut mask)?;
        }
        for ((to, &from), &edge) in
            target.data_mut().as_chunks_mut().0.iter_mut().zip(pixels).zip(mask.view().data())
        {
            *to = if edge == 0 { from } else { [0; 3] };
        }
        Ok(())
    }

    fn cost(&self) -> usize {
        12
    }
}
