//! Short cuts for the parameters that built-in augmenters draw for every pixel. Each looks its values up in a table.

use stoker_image::Shape;
use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::random::Words;

use super::derived::{Aggregation, Change, aggregation};
use super::{Parameter, Texture, Variate};
use crate::draw::{Draws, Size};

/// Up to this mean, Poisson's distribution is tabulated.
const MAX_MEAN: f64 = 500.0;

impl Parameter {
    /// `None`, with nothing drawn, if there is no short cut.
    pub(crate) fn image(&self, draws: &mut Draws<'_>, shape: Shape) -> Result<Option<Vec<f32>>> {
        if shape.is_empty() {
            return Ok(None);
        }
        if let Self::Derived(parts) = self
            && let (Self::Poisson(mean), Change::RandomSign { positive }) = &**parts
        {
            return signed_poisson(mean.poisson_mean(draws)?, *positive, draws, shape).map(Some);
        }
        let Some((levels, table)) = self.levels(draws, shape)? else { return Ok(None) };
        let table = table.into_iter().map(|value| Ok(value.number()? as f32)).collect::<Result<Vec<_>>>()?;
        Ok(Some(levels.into_iter().map(|level| table[level as usize]).collect()))
    }

    /// For textures: a level for each pixel and channel, and the value of each level.
    fn levels(&self, draws: &mut Draws<'_>, shape: Shape) -> Result<Option<(Vec<u32>, Vec<Variate<'_>>)>> {
        let table =
            |top: u32| (0..=top).map(|level| Variate::single(f64::from(level) / f64::from(top))).collect();
        let parts = match self {
            Self::Texture(texture) => {
                let mut levels = vec![0; shape.len()];
                merge_texture(texture, draws, shape, u32::max, &mut levels)?;
                return Ok(Some((levels, table(255))));
            }
            Self::Derived(parts) => &**parts,
            _ => return Ok(None),
        };
        match parts {
            (inner, change @ Change::Sigmoid { .. }) => {
                let Some((levels, mut table)) = inner.levels(draws, shape)? else { return Ok(None) };
                change.apply(inner, draws, Size::whole(&[table.len()]), &mut table)?;
                Ok(Some((levels, table)))
            }
            (Self::Texture(texture), Change::Aggregate { iterations, method }) => {
                let mut levels = vec![0; shape.len()];
                merge_texture(texture, draws, shape, u32::max, &mut levels)?;
                let (method, count) = aggregation(iterations, method, draws)?;
                for _ in 1..count as usize {
                    match method {
                        Aggregation::Min => merge_texture(texture, draws, shape, u32::min, &mut levels)?,
                        Aggregation::Max => merge_texture(texture, draws, shape, u32::max, &mut levels)?,
                        Aggregation::Avg => merge_texture(texture, draws, shape, |a, b| a + b, &mut levels)?,
                    }
                }
                Ok(Some((levels, table(if method == Aggregation::Avg { 255 * count as u32 } else { 255 }))))
            }
            _ => Ok(None),
        }
    }
}

fn merge_texture(
    texture: &Texture,
    draws: &mut Draws<'_>,
    shape: Shape,
    rule: impl Fn(u32, u32) -> u32,
    levels: &mut [u32],
) -> Result<()> {
    for channel in 0..shape.channels {
        let plane = texture.draw_plane(draws, shape.with_channels(1))?;
        for (pixel, &level) in levels.chunks_exact_mut(shape.channels).zip(plane.view().data()) {
            pixel[channel] = rule(pixel[channel], level.into());
        }
    }
    Ok(())
}

fn signed_poisson(mean: f64, positive: f64, draws: &mut Draws<'_>, shape: Shape) -> Result<Vec<f32>> {
    let mut values = vec![0.0; shape.len()];
    if mean > MAX_MEAN {
        for row in values.chunks_mut(shape.row_len()) {
            checkpoint()?;
            row.fill_with(|| draws.poisson(mean) as f32 * if draws.unit() < positive { 1.0 } else { -1.0 });
        }
        return Ok(values);
    }
    // Each value, with the last word that gives it.
    let (mut ladder, mut chance, mut total) = (Vec::new(), (-mean).exp(), 0.0);
    for count in 0..(mean + 7.0 * mean.sqrt()) as u32 + 12 {
        for (sign, share) in [(1.0, positive), (-1.0, 1.0 - positive)] {
            total += chance * share;
            ladder.push((sign * count as f32, (total * 2f64.powi(32)) as u32));
        }
        chance *= mean / f64::from(count + 1);
    }
    ladder.push((0.0, u32::MAX));
    // A word's top bits tell from which rung to search.
    let firsts: [usize; 1024] =
        std::array::from_fn(|top| ladder.partition_point(|rung| rung.1 < (top as u32) << 22));
    let words = Words(draws.next_u64());
    for (y, row) in values.chunks_mut(shape.row_len()).enumerate() {
        checkpoint()?;
        for (index, value) in (y * row.len()..).zip(row) {
            let word = words.at(index as u32);
            let mut rung = firsts[word as usize >> 22];
            while ladder[rung].1 < word {
                rung += 1;
            }
            *value = ladder[rung].0;
        }
    }
    Ok(values)
}
