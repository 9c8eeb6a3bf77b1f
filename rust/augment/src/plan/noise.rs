//! Noise for each pixel, which is only a seed in the plan and is made a row at a time.

use fearless_simd::{dispatch, prelude::*};
use serde::Serialize;
use stoker_image::buffer::real::{ROUNDER, to_u8};
use stoker_image::{Image, Shape, View};
use stoker_runtime::buffer::prefetch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::quantiles::{self, TABLE_LEN};
use stoker_runtime::random::Words;
use stoker_runtime::{Result, simd};

/// Each half of a word picks one of the distribution's 65,536 quantiles. Every row starts a new word.
#[derive(Debug, Clone, Serialize)]
pub struct Noise {
    pub shape: Shape,
    pub seed: u64,
    pub distribution: Distribution,
    pub centre: f32,
    pub scale: f32,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Distribution {
    Uniform,
    Normal,
    Laplace,
}

impl Noise {
    /// The number of each value's quantile in row `y`. `words` is a buffer that the caller reuses.
    fn picks<'a>(&self, y: usize, words: &'a mut Vec<[u32; 16]>) -> &'a [u16] {
        let len = self.shape.row_len();
        let (stream, first) = (Words(self.seed), y * len.div_ceil(2));
        words.resize(len.div_ceil(32), [0; 16]);
        dispatch!(simd::level(), simd => for (block, words) in words.iter_mut().enumerate() {
            stream.sixteen(simd, (first + 16 * block) as u32).store_array(words);
        });
        &bytemuck::cast_slice(words)[..len]
    }

    /// `None` for the uniform distribution, whose quantiles are quicker to work out.
    fn quantiles(&self) -> Option<&'static [f32; TABLE_LEN]> {
        match self.distribution {
            Distribution::Uniform => None,
            Distribution::Normal => Some(quantiles::normal_table()),
            Distribution::Laplace => Some(quantiles::laplace_table()),
        }
    }

    fn look_up(&self, picks: &[u16], values: &mut [f32]) {
        let (centre, scale, pairs) = (self.centre, self.scale, values.iter_mut().zip(picks));
        dispatch!(simd::level(), _simd => match self.quantiles() {
            None => pairs.for_each(|(value, &pick)| *value = centre + scale * ((f32::from(pick) + 0.5) / TABLE_LEN as f32)),
            Some(table) => pairs.for_each(|(value, &pick)| *value = centre + scale * table[usize::from(pick)]),
        });
    }

    pub fn write(&self, y: usize, words: &mut Vec<[u32; 16]>, values: &mut [f32]) {
        self.look_up(self.picks(y, words), values);
    }
}

/// What each quantile of some noise adds to a uint8 level, once the sum is rounded. This table is a quarter of the size
/// of that of the quantiles, and so stays mostly in the first cache.
pub struct Shifts<'a> {
    noise: &'a Noise,
    table: Box<[i8; TABLE_LEN]>,
}

/// Stands for a value that is too large for the table, or so near a half that its rounding depends on the level.
const UNLISTED: i8 = i8::MIN;

impl<'a> Shifts<'a> {
    /// `None` if the noise has to be stretched over `image` in another way than from one channel to three, or if a
    /// table would not repay its making.
    pub fn new(noise: &'a Noise, image: Shape) -> Option<Self> {
        let fits =
            noise.shape == image || (noise.shape.with_channels(3) == image && noise.shape.channels == 1);
        if !fits || noise.shape.len() < 2 * TABLE_LEN {
            return None;
        }
        let (quantiles, mut table) = (noise.quantiles()?, Box::new([0; TABLE_LEN]));
        dispatch!(simd::level(), _simd => list(quantiles, noise.centre, noise.scale, &mut table));
        let unlisted = memchr::memchr_iter(UNLISTED as u8, bytemuck::cast_slice(&table[..])).count();
        (unlisted <= TABLE_LEN / 256).then_some(Self { noise, table })
    }

    pub fn add(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        let (len, mut words) = (source.shape().row_len(), Vec::new());
        let copies = len / self.noise.shape.row_len();
        let (mut shifts, mut tripled) = (vec![0; len / copies], vec![[0; 3]; len / 3]);
        for (y, row) in target.rows_mut().enumerate() {
            checkpoint()?;
            let (picks, levels) = (self.noise.picks(y, &mut words), source.row(y));
            look_up_shifts(&self.table, picks, &mut shifts, levels);
            dispatch!(simd::level(), _simd => {
                let mut each = &shifts[..];
                if copies == 3 {
                    tripled.iter_mut().zip(each).for_each(|(pixel, &shift)| *pixel = [shift; 3]);
                    each = tripled.as_flattened();
                }
                for ((to, &level), &shift) in row.iter_mut().zip(levels).zip(each) {
                    *to = ((level ^ 128) as i8).saturating_add(shift) as u8 ^ 128;
                }
            });
            for place in memchr::memchr_iter(UNLISTED as u8, bytemuck::cast_slice(&shifts)) {
                let mut value = [0.0];
                self.noise.look_up(&picks[place..], &mut value);
                (copies * place..copies * (place + 1))
                    .for_each(|x| row[x] = to_u8(f32::from(levels[x]) + value[0]));
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn list(quantiles: &[f32; TABLE_LEN], centre: f32, scale: f32, shifts: &mut [i8; TABLE_LEN]) {
    for (shift, quantile) in shifts.iter_mut().zip(quantiles) {
        let value = centre + scale * quantile;
        // A sum below 256 is off by at most 2^-17 before it is rounded to a level.
        let rounded = value + ROUNDER;
        let is_listed = (value.abs() <= 127.0) & ((rounded - ROUNDER - value).abs() < 0.5 - 1.0 / 65536.0);
        *shift = if is_listed { rounded.to_bits() as i8 } else { UNLISTED };
    }
}

/// The `levels` that are about to be shifted are fetched on the way, so that the wait for memory hides behind the look-ups.
fn look_up_shifts(table: &[i8; TABLE_LEN], picks: &[u16], shifts: &mut [i8], levels: &[u8]) {
    let ((blocks, last_picks), (runs, last_shifts)) = (picks.as_chunks::<16>(), shifts.as_chunks_mut::<16>());
    let step = 16 * levels.len() / picks.len();
    for (number, (run, block)) in runs.iter_mut().zip(blocks).enumerate() {
        prefetch(levels.as_ptr().wrapping_add(number * step));
        run.iter_mut().zip(block).for_each(|(shift, &pick)| *shift = table[usize::from(pick)]);
    }
    last_shifts.iter_mut().zip(last_picks).for_each(|(shift, &pick)| *shift = table[usize::from(pick)]);
}
