//! Changing the sample rate by any ratio, with a sinc under a window. Input arrives in blocks, and only
//! what later output needs is kept.

use std::f64::consts::PI;
use std::sync::{Arc, LazyLock};

use fearless_simd::{dispatch, f32x4, f32x8, f32x16, prelude::*};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, Result, simd};

use crate::lanes::{LANES, Lanes, transpose};
use crate::samples::{Samples, check_length, check_values};

/// Zero crossings on each side of DALI's sinc, which lies under a Hann window.
const LOBES: f64 = 16.0;
/// The same of the one that lowers a rate, under a Kaiser window of this shape. It is cut off at this share of the new
/// Nyquist frequency, and so passes up to 0.88 times that, and takes 70 dB from 1.07 times it on.
const CLEAN_LOBES: f64 = 24.0;
const KAISER_BETA: f64 = 7.0;
const CUT_OFF: f64 = 0.97;
/// Weights are tabulated this often between two crossings, and interpolated.
const PHASES: f64 = 64.0;
/// Wider filters are computed weight by weight, since their table would outgrow the clip.
const WIDEST_TABULATED: f64 = 4096.0;
const BLOCK: usize = 4096;

/// How a rate is lowered. All raise one as DALI does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    /// It lets everything alias.
    Dali,
    /// DALI's, cut off at the new Nyquist frequency. Jasper's front end reads files through it.
    Widened,
    Clean,
}

pub fn resample(samples: &[f32], rate_in: f64, rate_out: f64, antialias: bool) -> Result<Samples> {
    check_values(samples, 0)?;
    let filter = if antialias { Filter::Clean } else { Filter::Dali };
    let mut resampler = Resampler::new(rate_in, rate_out, filter, samples.len())?;
    samples.chunks(BLOCK).try_for_each(|block| resampler.push(block))?;
    resampler.finish()
}

fn weight(distance: f64, widening: f64, is_clean: bool) -> f64 {
    /// Speed perturbation needs another filter for each clip, so the clean one's shape is worked out once.
    static CLEAN: LazyLock<Vec<f64>> = LazyLock::new(|| {
        let window = |share: f64| bessel(KAISER_BETA * (1.0 - share * share).sqrt()) / bessel(KAISER_BETA);
        let at = |lobes: f64| sinc(lobes) * window(lobes / CLEAN_LOBES);
        (0..=(CLEAN_LOBES * STEPS) as usize).map(|step| at(step as f64 / STEPS)).collect()
    });
    const STEPS: f64 = 512.0;
    match (distance / widening).abs() {
        lobes @ ..LOBES if !is_clean => sinc(lobes) * (0.5 + 0.5 * (PI * lobes / LOBES).cos()) / widening,
        lobes @ ..CLEAN_LOBES if is_clean => {
            let (step, share) = ((lobes * STEPS) as usize, (lobes * STEPS).fract());
            (CLEAN[step] + (CLEAN[step + 1] - CLEAN[step]) * share) / widening
        }
        _ => 0.0,
    }
}

fn sinc(lobes: f64) -> f64 {
    if lobes == 0.0 { 1.0 } else { (PI * lobes).sin() / (PI * lobes) }
}

/// The modified Bessel function of the first kind and of order 0.
fn bessel(value: f64) -> f64 {
    (1..24).rev().fold(1.0, |sum, term| 1.0 + sum * (value / 2.0 / f64::from(term)).powi(2))
}

struct Table {
    phases: usize,
    /// For each phase and each eight taps.
    weights: Vec<Taps>,
}

/// Weights, and how they change up to the next phase, in one cache line.
#[repr(align(64))]
struct Taps([Lanes; 2]);

impl Table {
    /// Tap `reach - 1` is the sample at or before the position.
    fn new(widening: f64, is_clean: bool, reach: usize) -> Arc<Self> {
        let (phases, taps) = ((PHASES / widening).ceil() as usize, 2 * reach);
        let at = |index: usize| {
            weight(
                (index % taps + 1) as f64 - reach as f64 - (index / taps) as f64 / phases as f64,
                widening,
                is_clean,
            )
        };
        let exact: Vec<f64> = (0..(phases + 1) * taps).map(at).collect();
        let group = |first: usize| {
            let weight = |lane: usize| exact[first + lane];
            Taps([
                std::array::from_fn(|lane| weight(lane) as f32),
                std::array::from_fn(|lane| (weight(lane + taps) - weight(lane)) as f32),
            ])
        };
        Arc::new(Self { phases, weights: (0..phases * taps).step_by(LANES).map(group).collect() })
    }
}

pub struct Resampler {
    rates: [f64; 2],
    widening: f64,
    is_clean: bool,
    /// Input samples to each side of a position; a multiple of four, or of eight for the clean filter at a whole step.
    reach: usize,
    table: Option<Arc<Table>>,
    /// Input from sample `first` on, which is negative for the zeros before the clip.
    pending: Vec<f32>,
    first: i64,
    output: Samples,
}

impl Resampler {
    /// `expected` is a guess at the number of input samples.
    pub fn new(rate_in: f64, rate_out: f64, filter: Filter, expected: usize) -> Result<Self> {
        static PLAIN: LazyLock<Arc<Table>> = LazyLock::new(|| Table::new(1.0, false, LOBES as usize));
        if !(rate_in / rate_out).is_normal() || rate_in.min(rate_out) <= 0.0 {
            return Err(Error::argument(format!(
                "cannot resample from a rate of {rate_in} to one of {rate_out}"
            )));
        }
        let (step, is_clean) = (rate_in / rate_out, filter == Filter::Clean && rate_in > rate_out);
        let (widening, lobes) = match filter {
            Filter::Clean if is_clean => (step / CUT_OFF, CLEAN_LOBES),
            Filter::Widened => (step.max(1.0), LOBES),
            _ => (1.0, LOBES),
        };
        let is_whole = is_clean && step.fract() == 0.0;
        let reach =
            ((lobes * widening).ceil().min(1e15) as usize).next_multiple_of(if is_whole { 8 } else { 4 });
        let table = match widening {
            1.0 => Some(PLAIN.clone()),
            ..=WIDEST_TABULATED => Some(Table::new(widening, is_clean, reach)),
            _ => None,
        };
        let zeros = if table.is_some() { reach } else { 0 };
        let output = Samples::with_capacity((expected as f64 * rate_out / rate_in).ceil() as usize)?;
        Ok(Self {
            rates: [rate_in, rate_out],
            widening,
            is_clean,
            reach,
            table,
            pending: vec![0.0; zeros],
            first: -(zeros as i64),
            output,
        })
    }

    fn received(&self) -> i64 {
        self.first + self.pending.len() as i64
    }

    /// The output samples that lie before input sample `end`.
    fn outputs_before(&self, end: i64) -> usize {
        (end as f64 * self.rates[1] / self.rates[0]).ceil() as usize
    }

    pub fn push(&mut self, block: &[f32]) -> Result<()> {
        checkpoint()?;
        if self.rates[0] == self.rates[1] {
            self.output.grow(block.len())?.copy_from_slice(block);
            return Ok(());
        }
        self.pending.extend_from_slice(block);
        // One sample is in hand for the rounding of positions.
        self.write_until(self.outputs_before(self.received() - self.reach as i64 - 1))?;
        let next = (self.output.len() as f64 * (self.rates[0] / self.rates[1])) as i64;
        let used = (next - self.reach as i64 - self.first).clamp(0, self.pending.len() as i64);
        self.pending.drain(..used as usize);
        self.first += used;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Samples> {
        let count = self.outputs_before(self.received());
        if self.table.is_some() {
            self.pending.resize(self.pending.len() + self.reach + 1, 0.0);
        }
        self.write_until(count)?;
        Ok(self.output)
    }

    fn write_until(&mut self, count: usize) -> Result<()> {
        check_length(count as u64)?;
        let step = self.rates[0] / self.rates[1];
        while self.output.len() < count {
            checkpoint()?;
            let (done, most) = (self.output.len(), if self.table.is_some() { BLOCK } else { 1 });
            let target = self.output.grow((count - done).min(most))?;
            let Some(table) = &self.table else {
                let distances = (self.first..).map(|index| index as f64 - done as f64 * step);
                let terms = self.pending.iter().zip(distances).map(|(&sample, distance)| {
                    f64::from(sample) * weight(distance, self.widening, self.is_clean)
                });
                target[0] = terms.sum::<f64>() as f32;
                continue;
            };
            let convolution = Convolution {
                table,
                samples: &self.pending,
                shift: 1 - self.reach as i64 - self.first,
                step,
            };
            dispatch!(simd::level(), simd => match self.reach {
                reach if self.is_clean && step.fract() == 0.0 => convolution.write_whole_steps(simd, 2 * reach, done, target),
                16 => convolution.write(simd, 4, done, target),
                reach => convolution.write(simd, 2 * reach / LANES, done, target),
            });
        }
        Ok(())
    }
}

struct Convolution<'a> {
    table: &'a Table,
    samples: &'a [f32],
    /// From the input sample at or before a position, to the place of the first tap in `samples`.
    shift: i64,
    step: f64,
}

impl Convolution<'_> {
    /// Every output has the first phase, as from 48 to 16 kHz, so four share each load of the weights.
    #[inline(always)]
    fn write_whole_steps<S: Simd>(&self, simd: S, taps: usize, first: usize, target: &mut [f32]) {
        let join = |pair: &[Taps]| {
            f32x8::load_array_ref(simd, &pair[0].0[0]).combine(f32x8::load_array_ref(simd, &pair[1].0[0]))
        };
        let (weights, step) =
            (Vec::from_iter(self.table.weights[..taps / LANES].chunks(2).map(join)), self.step as usize);
        let samples = &self.samples[((first * step) as i64 + self.shift) as usize..];
        for (quad, target) in target.chunks_mut(4).enumerate() {
            let run = |place: usize| {
                samples[(4 * quad + place.min(target.len() - 1)) * step..][..taps].as_chunks().0
            };
            let mut sums = [f32x16::splat(simd, 0.0); 4];
            for ((((a, b), c), d), &weights) in
                run(0).iter().zip(run(1)).zip(run(2)).zip(run(3)).zip(&weights)
            {
                sums[0] += f32x16::load_array_ref(simd, a) * weights;
                sums[1] += f32x16::load_array_ref(simd, b) * weights;
                sums[2] += f32x16::load_array_ref(simd, c) * weights;
                sums[3] += f32x16::load_array_ref(simd, d) * weights;
            }
            let mut quarters = [f32x4::splat(simd, 0.0); 4];
            for (quarter, sum) in quarters.iter_mut().zip(sums) {
                let (low, high) = sum.split();
                let (low, high) = (low + high).split();
                *quarter = low + high;
            }
            let [a, b, c, d] = transpose(quarters);
            let results = ((a + b) + (c + d)).to_array();
            match target.first_chunk_mut() {
                Some(whole) => *whole = results,
                None => target.copy_from_slice(&results[..target.len()]),
            }
        }
    }

    /// The output from number `first` on, by `groups` of eight taps.
    #[inline(always)]
    fn write<S: Simd>(&self, simd: S, groups: usize, first: usize, target: &mut [f32]) {
        let (mut starts, mut phases, mut shares) = ([0; 64], [0; 64], [0.0; 64]);
        for (block, target) in target.chunks_mut(starts.len()).enumerate() {
            // Positions are found apart, so that the compiler vectorises that too.
            let (first, last) = ((first + block * starts.len()) as f64, target.len() as i32 - 1);
            let base = (first * self.step).floor();
            for (index, ((start, phase), share)) in
                starts.iter_mut().zip(&mut phases).zip(&mut shares).enumerate()
            {
                let position = (first + f64::from((index as i32).min(last))) * self.step - base;
                let fine = (position - position.floor()) * self.table.phases as f64;
                (*start, *phase, *share) =
                    (whole(position.floor()), whole(fine.floor()), (fine - fine.floor()) as f32);
            }
            let samples = &self.samples[(base as i64 + self.shift) as usize..];
            let mut results = [0.0; 64];
            for (quad, result) in
                results.as_chunks_mut().0.iter_mut().enumerate().take(target.len().div_ceil(4))
            {
                let mut sums = [f32x4::splat(simd, 0.0); 4];
                for (sum, index) in sums.iter_mut().zip(4 * quad..) {
                    let run = samples[starts[index] as usize..][..groups * LANES].as_chunks().0;
                    let mut total = f32x8::splat(simd, 0.0);
                    for (values, Taps([weights, changes])) in
                        run.iter().zip(&self.table.weights[phases[index] as usize * groups..][..groups])
                    {
                        let weights = f32x8::load_array_ref(simd, weights)
                            + f32x8::load_array_ref(simd, changes) * shares[index];
                        total += f32x8::load_array_ref(simd, values) * weights;
                    }
                    let (low, high) = total.split();
                    *sum = low + high;
                }
                let [a, b, c, d] = transpose(sums);
                ((a + b) + (c + d)).store_array(result);
            }
            target.copy_from_slice(&results[..target.len()]);
        }
    }
}

/// A whole number below 2^52. Adding that leaves it in the low bits, without the checks of a cast.
#[inline(always)]
fn whole(value: f64) -> u64 {
    const SHIFT: f64 = (1u64 << 52) as f64;
    (value + SHIFT).to_bits() - SHIFT.to_bits()
}
