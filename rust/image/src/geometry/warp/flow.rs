//! An elastic warp: each pixel moves by blurred uniform noise.

use std::sync::{Arc, OnceLock};

use fearless_simd::{dispatch, f32x16, prelude::*};
use serde::Serialize;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::random::Words;
use stoker_runtime::{Buffer, Error, Result, simd};

use super::SUBPIXELS;
use super::remap::Writer;
use crate::{Border, Shape};

const MAX_SIGMA: f64 = 500.0;
/// A point's new place is sought this many pixels around it at most.
const MAX_SEARCH: f32 = 64.0;
const MAX_STARTS: usize = 48;
const BLOCK: usize = 64;

#[derive(Debug, Clone, Serialize)]
pub struct Flow {
    height: usize,
    width: usize,
    seed: u64,
    alpha: f32,
    /// Down and across, from the middle tap outwards.
    weights: [Vec<f32>; 2],
    /// Whether the noise beyond the edges mirrors that within.
    pub mirrored: bool,
    #[serde(skip)]
    shifts: Arc<OnceLock<Shifts>>,
}

/// For each row, how far its pixels have moved across and then how far down; each half is `stride` long.
struct Shifts {
    values: Buffer,
    stride: usize,
    longest: OnceLock<f32>,
}

impl std::fmt::Debug for Shifts {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Shifts")
    }
}

impl Shifts {
    fn row(&self, y: usize, axis: usize) -> &[f32] {
        &bytemuck::cast_slice(&self.values)[(2 * y + axis) * self.stride..][..self.stride]
    }
}

impl Flow {
    pub fn new(size: [usize; 2], seed: u64, alpha: f64, sigma: f64) -> Result<Self> {
        if sigma > MAX_SIGMA {
            return Err(Error::argument(format!("sigma must be at most {MAX_SIGMA}, not {sigma}")));
        }
        // The taps of imgaug's blur.
        let span = sigma
            * if sigma < 3.0 {
                3.3
            } else if sigma < 5.0 {
                2.9
            } else {
                2.6
            };
        let radius = if sigma > 1e-3 { (span as usize).max(5) / 2 } else { 0 };
        Self::with_bells(size, seed, alpha, [(sigma, radius); 2])
    }

    /// `bells` are the deviation and the radius of the blur, down and across.
    pub fn with_bells(
        [height, width]: [usize; 2],
        seed: u64,
        alpha: f64,
        bells: [(f64, usize); 2],
    ) -> Result<Self> {
        let weights = bells.map(|(sigma, radius)| {
            let bell = (0..=radius).map(|tap| (-0.5 * (tap as f64 / sigma.max(1e-3)).powi(2)).exp());
            let total = 2.0 * bell.clone().sum::<f64>() - 1.0;
            bell.map(|weight| (weight / total) as f32).collect()
        });
        Shape { height: height + 2 * bells[0].1, width, channels: 1 }.check_limit()?;
        Ok(Self {
            height,
            width,
            seed,
            alpha: alpha.clamp(-1e6, 1e6) as f32,
            weights,
            mirrored: false,
            shifts: Arc::default(),
        })
    }

    fn shifts(&self) -> Result<&Shifts> {
        if let Some(shifts) = self.shifts.get() {
            return Ok(shifts);
        }
        let made = self.make()?;
        Ok(self.shifts.get_or_init(|| made))
    }

    /// Whose noise `place` shows, on a side with a `margin` at both ends.
    fn origin(&self, place: usize, margin: usize, side: usize) -> usize {
        let within = Border::Symmetric.resolve(place as i64 - margin as i64, side).filter(|_| self.mirrored);
        within.map_or(place, |within| within + margin)
    }

    fn make(&self) -> Result<Shifts> {
        let mut rows = FlowRows::new(self)?;
        let mut values = Buffer::new(2 * self.height * rows.stride * size_of::<f32>())?;
        for row in bytemuck::cast_slice_mut(&mut values).chunks_mut(2 * rows.stride) {
            checkpoint()?;
            rows.next(row);
        }
        Ok(Shifts { values, stride: rows.stride, longest: OnceLock::new() })
    }

    /// Rows must be asked for in order.
    pub(super) fn writer(&self) -> Result<Writer<'_>> {
        let mut rows = FlowRows::new(self)?;
        let mut shifts = vec![0.0; 2 * rows.stride];
        Ok(Box::new(move |y, [xs, ys]| {
            rows.next(&mut shifts);
            dispatch!(simd::level(), _simd => {
                for (column, (x, shift)) in xs.iter_mut().zip(&shifts).enumerate() {
                    *x = (column as i32 as f32 - shift) * SUBPIXELS as f32;
                }
                for (position, shift) in ys.iter_mut().zip(&shifts[rows.stride..]) {
                    *position = (y as f32 - shift) * SUBPIXELS as f32;
                }
            })
        }))
    }

    /// Newton's method from a guess, and failing that from the pixels that show the places nearest to `point`.
    pub(super) fn forward(&self, point: [f64; 2]) -> Result<[f64; 2]> {
        let (shifts, point) = (self.shifts()?, point.map(|value| value - 0.5));
        let last = [self.width - 1, self.height - 1];
        let shift_at = |place: [f64; 2]| {
            let [x, y] = [0, 1].map(|axis| place[axis].clamp(0.0, last[axis] as f64));
            let (left, top) = (x as usize, y as usize);
            [0, 1].map(|axis| {
                let along = |row: usize| {
                    let [a, b] = [left, (left + 1).min(last[0])]
                        .map(|column| f64::from(shifts.row(row, axis)[column]));
                    a + (b - a) * x.fract()
                };
                along(top) + (along((top + 1).min(last[1])) - along(top)) * y.fract()
            })
        };
        let miss = |place: [f64; 2]| {
            let shift = shift_at(place);
            [0, 1].map(|axis| place[axis] - shift[axis] - point[axis])
        };
        let length = |[x, y]: [f64; 2]| x * x + y * y;
        let refine = |mut place: [f64; 2]| {
            for _ in 0..8 {
                let off = miss(place);
                let [[a, c], [b, d]] = [[1e-3, 0.0], [0.0, 1e-3]].map(|[dx, dy]| {
                    let moved = miss([place[0] + dx, place[1] + dy]);
                    [0, 1].map(|axis| (moved[axis] - off[axis]) * 1e3)
                });
                let step =
                    [d * off[0] - b * off[1], a * off[1] - c * off[0]].map(|term| term / (a * d - b * c));
                let tries = [1.0, 0.5, 0.2].map(|share| [0, 1].map(|axis| place[axis] - share * step[axis]));
                match tries.into_iter().find(|&next| length(miss(next)) < length(off)) {
                    Some(next) if length(off) > 1e-10 => place = next,
                    _ => break,
                }
            }
            place
        };
        let start = shift_at(point);
        let mut place = refine([0, 1].map(|axis| point[axis] + start[axis]));
        if length(miss(place)) > 1e-4 {
            let all: &[f32] = bytemuck::cast_slice(&shifts.values);
            let reach =
                f64::from(*shifts.longest.get_or_init(|| {
                    all.iter().fold(0.0, |most, shift| shift.abs().max(most)).min(MAX_SEARCH)
                })) + 1.0;
            let [columns, rows] = [0, 1].map(|axis| {
                (point[axis] - reach) as usize..=((point[axis] + reach) as usize).min(last[axis])
            });
            let pixels = rows.flat_map(|y| columns.clone().map(move |x| [x as f64, y as f64]));
            let mut starts: Vec<_> = pixels.map(|pixel| (length(miss(pixel)), pixel)).collect();
            starts.sort_by(|a, b| a.0.total_cmp(&b.0));
            // Where the flow folds, the nearest pixel may lie in a hollow that does not reach the point.
            for (_, start) in starts.into_iter().take(MAX_STARTS) {
                let found = refine(start);
                if length(miss(found)) < length(miss(place)) {
                    place = found;
                }
                if length(miss(place)) <= 1e-4 {
                    break;
                }
            }
        }
        Ok(place.map(|value| value + 0.5))
    }
}

/// Makes the shifts row by row. The noise reaches past the edges; a word's low half is for the shift across, and its
/// high half for that down.
struct FlowRows<'a> {
    flow: &'a Flow,
    stride: usize,
    noise: Vec<f32>,
    /// The last rows of noise, blurred across.
    ring: Buffer,
    count: usize,
    /// The first block of each of those rows, from the top one on.
    starts: Vec<usize>,
    /// The weights down, times alpha.
    scaled: Vec<f32>,
}

impl<'a> FlowRows<'a> {
    fn new(flow: &'a Flow) -> Result<Self> {
        let ([down, across], stride) = (
            flow.weights.each_ref().map(|weights| 2 * weights.len() - 1),
            flow.width.next_multiple_of(BLOCK),
        );
        let mut rows = Self {
            flow,
            stride,
            noise: vec![0.0; 2 * (stride + across - 1).next_multiple_of(16)],
            ring: Buffer::new(down * Self::pitch(stride) * size_of::<f32>())?,
            count: 0,
            starts: vec![0; down],
            scaled: flow.weights[0].iter().map(|weight| weight * flow.alpha / 32768.0).collect(),
        };
        for _ in 1..down {
            checkpoint()?;
            rows.add_noise();
        }
        Ok(rows)
    }

    /// With a gap, since rows that lie a multiple of 4 KiB apart push each other out of the cache.
    fn pitch(stride: usize) -> usize {
        2 * stride + BLOCK
    }

    fn add_noise(&mut self) {
        let (flow, stride, taps) = (self.flow, self.stride, self.starts.len());
        let (margin, padded) = (flow.weights[1].len() - 1, self.noise.len() / 2);
        let first = flow.origin(self.count, taps / 2, flow.height) * (flow.width + 2 * margin);
        let blurred = &mut bytemuck::cast_slice_mut(&mut self.ring)
            [self.count % taps * Self::pitch(stride)..][..2 * stride];
        dispatch!(simd::level(), simd => {
            let (across, down) = self.noise.split_at_mut(padded);
            for (block, (across, down)) in across.as_chunks_mut().0.iter_mut().zip(down.as_chunks_mut().0).enumerate() {
                let words = Words(flow.seed).sixteen(simd, (first + 16 * block) as u32).cast_signed();
                ((words << 16 >> 16).to_float::<f32x16<_>>() + 0.5).store_array(across);
                ((words >> 16).to_float::<f32x16<_>>() + 0.5).store_array(down);
            }
            for x in (0..margin).chain(margin + flow.width..2 * margin + flow.width).take_while(|_| flow.mirrored) {
                let from = flow.origin(x, margin, flow.width);
                (across[x], down[x]) = (across[from], down[from]);
            }
            for (noise, blurred) in self.noise.chunks(padded).zip(blurred.chunks_mut(stride)) {
                for (block, sums) in blurred.as_chunks_mut().0.iter_mut().enumerate() {
                    let (before, after) = (&noise[block * BLOCK..][..BLOCK + margin], &noise[block * BLOCK + margin..][..BLOCK + margin]);
                    symmetric_sum(simd, before.windows(BLOCK).rev(), after.windows(BLOCK), &flow.weights[1], sums);
                }
            }
        });
        self.count += 1;
    }

    fn next(&mut self, shifts: &mut [f32]) {
        self.add_noise();
        let (taps, pitch) = (self.starts.len(), Self::pitch(self.stride));
        self.starts.iter_mut().zip(self.count..).for_each(|(start, row)| *start = row % taps * pitch / BLOCK);
        let ring: &[[f32; BLOCK]] = bytemuck::cast_slice(&self.ring).as_chunks().0;
        let (above, below, blocks) =
            (&self.starts[..=taps / 2], &self.starts[taps / 2..], shifts.as_chunks_mut().0);
        dispatch!(simd::level(), simd => for step in 0..blocks.len() {
            // The ring is larger than the first cache, so each row starts at the end where the last one stopped.
            let block = if self.count.is_multiple_of(2) { step } else { blocks.len() - 1 - step };
            let run = |start: &usize| &ring[start + block][..];
            symmetric_sum(simd, above.iter().rev().map(run), below.iter().map(run), &self.scaled, &mut blocks[block]);
        });
    }
}

/// Weighs the runs of values `before` and `after` the middle one, with which both start. Those equally far from it share
/// a weight.
#[inline(always)]
fn symmetric_sum<'a, S: Simd>(
    simd: S,
    before: impl Iterator<Item = &'a [f32]>,
    after: impl Iterator<Item = &'a [f32]>,
    weights: &[f32],
    sums: &mut [f32; BLOCK],
) {
    let mut terms = before.zip(after).zip(weights);
    let Some(((middle, _), &weight)) = terms.next() else { return };
    let mut totals = [f32x16::splat(simd, 0.0); BLOCK / 16];
    for (part, total) in totals.iter_mut().enumerate() {
        *total = f32x16::from_slice(simd, &middle[16 * part..][..16]) * weight;
    }
    for ((before, after), &weight) in terms {
        for (part, total) in totals.iter_mut().enumerate() {
            *total += (f32x16::from_slice(simd, &before[16 * part..][..16])
                + f32x16::from_slice(simd, &after[16 * part..][..16]))
                * weight;
        }
    }
    for (total, sums) in totals.iter().zip(sums.as_chunks_mut().0) {
        total.store_array(sums);
    }
}
