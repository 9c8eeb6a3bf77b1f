//! A random number for each pixel. The common kinds are only a seed in the plan, and are made as they are used.

use fearless_simd::{dispatch, mask16x16, prelude::*};
use serde::Serialize;
use stoker_image::{Image, Shape, mask, real};
use stoker_runtime::random::Words;
use stoker_runtime::{Result, simd};

use crate::Parameter;
use crate::draws::{Draws, Size};

/// It has one channel or the image's.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Field {
    /// 1 where a word is below `threshold`, else 0; stretched over the image without blending.
    Coins {
        shape: Shape,
        seed: u64,
        threshold: u64,
    },
    Values {
        shape: Shape,
        values: Vec<f32>,
    },
}

impl Field {
    pub fn draw(parameter: &Parameter, draws: &mut Draws<'_>, shape: Shape) -> Result<Self> {
        let coins = |probability: &Parameter, draws: &mut Draws<'_>, shape| {
            let threshold = (probability.probability(draws)? * 2f64.powi(32)) as u64;
            Ok(Self::Coins { shape, seed: draws.next_u64(), threshold })
        };
        if let Parameter::Binomial(probability) = parameter {
            return coins(probability, draws, shape);
        }
        if let Parameter::Coarse(coarse) = parameter
            && let Parameter::Binomial(probability) = &coarse.inner
            && coarse.is_blocky()
        {
            let (small, _) = coarse.draw_grid(draws, shape)?;
            return coins(probability, draws, small);
        }
        let values = parameter.numbers(draws, Size::whole(&[shape.height, shape.width, shape.channels]))?;
        Ok(Self::Values { shape, values: values.into_iter().map(|value| value as f32).collect() })
    }

    pub fn multiply(&self, image: &mut Image) -> Result<()> {
        match *self {
            Self::Coins { shape, seed, threshold } => match u32::try_from(threshold) {
                Ok(threshold) => {
                    mask::keep(image, shape, |first, mask| toss(Words(seed), threshold, first, mask))
                }
                Err(_) => Ok(()),
            },
            Self::Values { shape, ref values } => {
                let repeats = image.shape().channels / shape.channels;
                // imgaug rounds down for uint8 alone.
                let floors = image.dtype() == stoker_image::Dtype::U8;
                real::change_rows(image, |y, row| {
                    for (levels, &factor) in row.chunks_mut(repeats).zip(&values[y * shape.row_len()..]) {
                        for level in levels {
                            *level = if floors {
                                f64::from((*level as f32 * factor) as u8)
                            } else {
                                *level * f64::from(factor)
                            };
                        }
                    }
                })
            }
        }
    }
}

fn toss(words: Words, threshold: u32, first: usize, mask: &mut [u8]) {
    let mut index = first as u32;
    dispatch!(simd::level(), simd => {
        let (blocks, rest) = mask.as_chunks_mut::<32>();
        for block in blocks {
            let coins = sixteen(simd, words, threshold, index).narrow(sixteen(simd, words, threshold, index.wrapping_add(16)));
            coins.to_vector().cast_unsigned().store_array(block);
            index = index.wrapping_add(32);
        }
        for (keep, step) in rest.iter_mut().zip(0..) {
            *keep = if words.at(index.wrapping_add(step)) < threshold { u8::MAX } else { 0 };
        }
    });
}

#[inline(always)]
fn sixteen<S: Simd>(simd: S, words: Words, threshold: u32, first: u32) -> mask16x16<S> {
    let (low, high) = (words.eight(simd, first), words.eight(simd, first.wrapping_add(8)));
    low.simd_lt(threshold).narrow(high.simd_lt(threshold))
}
