//! A number for each pixel. The common random kinds are only a seed in the plan, and are made as they are used.

use fearless_simd::{dispatch, mask16x32, prelude::*};
use serde::Serialize;
use stoker_image::geometry::resize::nearest_pixels;
use stoker_image::raster::mask;
use stoker_image::{Image, Shape};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::random::Words;
use stoker_runtime::{Result, simd};

use crate::Parameter;
use crate::draw::parameter::centre_and_scale;
use crate::draw::{Draws, Size};
use crate::plan::noise::{Distribution, Noise};

/// It has one channel or the image's, and is stretched over the image without blending.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Field {
    /// 1 where a word is below `threshold`, else 0.
    Coins {
        shape: Shape,
        seed: u64,
        threshold: u64,
    },
    Noise(Noise),
    Values {
        shape: Shape,
        values: Vec<f32>,
    },
}

impl Field {
    pub fn draw(parameter: &Parameter, draws: &mut Draws<'_>, shape: Shape) -> Result<Self> {
        Self::draw_as(parameter, draws, shape, &[shape.height, shape.width, shape.channels])
    }

    /// `dims` is the shape that `parameter` is asked for.
    pub fn draw_as(
        parameter: &Parameter,
        draws: &mut Draws<'_>,
        shape: Shape,
        dims: &[usize],
    ) -> Result<Self> {
        let coins = |probability: &Parameter, draws: &mut Draws<'_>, shape| {
            let threshold = (probability.probability(draws)? * 2f64.powi(32)) as u64;
            Ok(Self::Coins { shape, seed: draws.next_u64(), threshold })
        };
        if let Parameter::Coarse(coarse) = parameter
            && let Parameter::Binomial(probability) = &coarse.inner
            && coarse.is_blocky()
        {
            let (small, _) = coarse.draw_grid(draws, shape)?;
            return coins(probability, draws, small);
        }
        let (distribution, [centre, scale]) = match parameter {
            Parameter::Binomial(probability) => return coins(probability, draws, shape),
            Parameter::Int(_) | Parameter::Float(_) => {
                return Ok(Self::constant(&[parameter.argument(draws)?]));
            }
            Parameter::Normal(moments) => (Distribution::Normal, centre_and_scale(moments, draws)?),
            Parameter::Laplace(moments) => (Distribution::Laplace, centre_and_scale(moments, draws)?),
            Parameter::Uniform(ends) => {
                let (a, b) = (ends[0].argument(draws)?, ends[1].argument(draws)?);
                (Distribution::Uniform, [a, b - a])
            }
            _ => {
                return Ok(match parameter.image(draws, shape)? {
                    Some(values) => Self::Values { shape, values },
                    None => Self::of(shape, parameter.numbers(draws, Size::whole(dims))?),
                });
            }
        };
        Ok(Self::noise(distribution, centre, scale, draws, shape))
    }

    pub fn noise(
        distribution: Distribution,
        centre: f64,
        scale: f64,
        draws: &mut Draws<'_>,
        shape: Shape,
    ) -> Self {
        let (seed, centre, scale) = (draws.next_u64(), centre as f32, scale as f32);
        Self::Noise(Noise { shape, seed, distribution, centre, scale })
    }

    pub fn of(shape: Shape, values: impl IntoIterator<Item = f64>) -> Self {
        Self::Values { shape, values: values.into_iter().map(|value| value as f32).collect() }
    }

    /// One value for all channels, or one for each.
    pub fn constant(values: &[f64]) -> Self {
        Self::of(Shape { height: 1, width: 1, channels: values.len() }, values.iter().copied())
    }

    pub fn shape(&self) -> Shape {
        let (Self::Coins { shape, .. } | Self::Noise(Noise { shape, .. }) | Self::Values { shape, .. }) =
            self;
        *shape
    }

    /// The values when stretched to `shape`, a row at a time.
    pub fn rows(&self, shape: Shape) -> FieldRows<'_> {
        let stored = self.shape();
        let spread = (stored.width, stored.channels) != (shape.width, shape.channels);
        let of_pixel = |x: usize| {
            (0..shape.channels).map(move |channel| x * stored.channels + channel % stored.channels)
        };
        FieldRows {
            field: self,
            source_rows: nearest_pixels(stored.height, shape.height).collect(),
            places: spread.then(|| nearest_pixels(stored.width, shape.width).flat_map(of_pixel).collect()),
            thrice: (stored.width, stored.channels, shape.channels) == (shape.width, 1, 3),
            current: None,
            words: Vec::new(),
            unspread: vec![0.0; stored.row_len()],
            spread: vec![0.0; if spread { shape.row_len() } else { 0 }],
        }
    }

    /// All values, when stretched to `shape`.
    pub fn values(&self, shape: Shape) -> Result<Vec<f32>> {
        let (mut rows, mut values) = (self.rows(shape), Vec::with_capacity(shape.len()));
        for y in 0..shape.height {
            checkpoint()?;
            values.extend_from_slice(rows.get(y));
        }
        Ok(values)
    }

    /// Zeroes the pixels where a field of coins is 0. It reads `source`, or `image` itself if there is none.
    pub fn keep(&self, source: Option<&[u8]>, image: &mut Image) -> Result<()> {
        match *self {
            Self::Coins { shape, seed, threshold } if threshold >> 32 == 0 => {
                mask::keep(source, image, shape, |first, mask| {
                    toss(Words(seed), threshold as u32, first, mask)
                })
            }
            _ => {
                source.inspect(|source| image.data_mut().copy_from_slice(source));
                Ok(())
            }
        }
    }
}

pub struct FieldRows<'a> {
    field: &'a Field,
    source_rows: Vec<usize>,
    /// For each value of a stretched row, its place in the field's own.
    places: Option<Vec<usize>>,
    /// Whether stretching only repeats each value for three channels.
    thrice: bool,
    current: Option<usize>,
    words: Vec<[u32; 16]>,
    unspread: Vec<f32>,
    spread: Vec<f32>,
}

impl FieldRows<'_> {
    pub fn get(&mut self, y: usize) -> &[f32] {
        let y = self.source_rows[y];
        if self.current.replace(y) != Some(y) {
            self.make(y);
            if self.thrice {
                let pairs = self.spread.as_chunks_mut().0.iter_mut().zip(&self.unspread);
                dispatch!(simd::level(), _simd => pairs.for_each(|(pixel, &value)| *pixel = [value; 3]));
            } else if let Some(places) = &self.places {
                self.spread.iter_mut().zip(places).for_each(|(value, &place)| *value = self.unspread[place]);
            }
        }
        if self.places.is_some() { &self.spread } else { &self.unspread }
    }

    fn make(&mut self, y: usize) {
        let (unspread, len) = (&mut self.unspread[..], self.field.shape().row_len());
        match *self.field {
            Field::Values { ref values, .. } => unspread.copy_from_slice(&values[y * len..][..len]),
            Field::Coins { seed, threshold, .. } => dispatch!(simd::level(), _simd => {
                for (x, value) in unspread.iter_mut().enumerate() {
                    *value = f32::from(u64::from(Words(seed).at((y * len + x) as u32)) < threshold);
                }
            }),
            Field::Noise(ref noise) => noise.write(y, &mut self.words, unspread),
        }
    }
}

fn toss(words: Words, threshold: u32, first: usize, mask: &mut [u8]) {
    let mut index = first as u32;
    dispatch!(simd::level(), simd => {
        let (blocks, rest) = mask.as_chunks_mut::<64>();
        for block in blocks {
            let coins = half_block(simd, words, threshold, index).narrow(half_block(simd, words, threshold, index.wrapping_add(32)));
            coins.to_vector().cast_unsigned().store_array(block);
            index = index.wrapping_add(64);
        }
        for (keep, step) in rest.iter_mut().zip(0..) {
            *keep = if words.at(index.wrapping_add(step)) < threshold { u8::MAX } else { 0 };
        }
    });
}

#[inline(always)]
fn half_block<S: Simd>(simd: S, words: Words, threshold: u32, first: u32) -> mask16x32<S> {
    let (low, high) = (words.sixteen(simd, first), words.sixteen(simd, first.wrapping_add(16)));
    low.simd_lt(threshold).narrow(high.simd_lt(threshold))
}
