//! The power spectra of eight frames at once, each in a SIMD lane of its own, so that no value changes lanes.

use std::f64::consts::TAU;
use std::sync::Arc;

use fearless_simd::{f32x8, prelude::*};
use rustfft::FftPlannerScalar;
use rustfft::num_complex::Complex;

use crate::lanes::{LANES, Lanes};

type Turn = [f32; 2];
/// Real and imaginary parts.
type Pair = [Lanes; 2];

pub enum Fft {
    /// A real transform by a complex one of half the size, in which even samples are real and odd ones imaginary.
    PowerOfTwo {
        /// For each radix-4 pass, the three factors of each butterfly.
        passes: Vec<Vec<[Turn; 3]>>,
        /// For each bin up to a quarter of the size: where it and its mirror lie, and the factor that joins them.
        joins: Vec<([u32; 2], Turn)>,
    },
    /// One frame after another.
    Other(Arc<dyn rustfft::Fft<f32>>),
}

fn turn(step: usize, steps: usize) -> Turn {
    let (sin, cos) = (-TAU * step as f64 / steps as f64).sin_cos();
    [cos as f32, sin as f32]
}

impl Fft {
    pub fn new(size: usize) -> Self {
        if !size.is_power_of_two() || size < 8 {
            return Self::Other(FftPlannerScalar::new().plan_fft_forward(size));
        }
        let half = size / 2;
        let lengths =
            std::iter::successors(Some(half), |length| Some(length / 4)).take_while(|&length| length >= 4);
        let place = |bin: usize| ((bin % half) as u32).reverse_bits() >> (32 - half.ilog2());
        Self::PowerOfTwo {
            passes: lengths
                .map(|length| {
                    (0..length / 4).map(|step| [1, 2, 3].map(|times| turn(times * step, length))).collect()
                })
                .collect(),
            joins: (0..=half / 2).map(|bin| ([place(bin), place(half - bin)], turn(bin, size))).collect(),
        }
    }

    /// Writes four times the squared magnitudes of the `size / 2 + 1` bins, and spoils `frames`.
    #[inline(always)]
    pub fn power<S: Simd>(&self, simd: S, frames: &mut [Lanes], powers: &mut [Lanes]) {
        let (passes, joins) = match self {
            Self::PowerOfTwo { passes, joins } => (passes, joins),
            Self::Other(fft) => return one_by_one(&**fft, frames, powers),
        };
        let values: &mut [Pair] = frames.as_chunks_mut().0;
        for turns in passes {
            if turns.len() == 1 {
                for [a, b, c, d] in values.as_chunks_mut::<4>().0 {
                    butterfly(simd, [a, b, c, d], None);
                }
                continue;
            }
            for block in values.chunks_exact_mut(4 * turns.len()) {
                let (front, back) = block.split_at_mut(2 * turns.len());
                let ((a, b), (c, d)) = (front.split_at_mut(turns.len()), back.split_at_mut(turns.len()));
                for ((((a, b), c), d), turns) in a.iter_mut().zip(b).zip(c).zip(d).zip(turns) {
                    butterfly(simd, [a, b, c, d], Some(turns));
                }
            }
        }
        if values.len().ilog2() % 2 == 1 {
            for [first, second] in values.as_chunks_mut::<2>().0 {
                let (a, b) = (Wave::load(simd, first), Wave::load(simd, second));
                a.plus(b).store(first);
                a.minus(b).store(second);
            }
        }
        for (bin, &([direct, mirror], turn)) in joins.iter().enumerate() {
            let (a, b) =
                (Wave::load(simd, &values[direct as usize]), Wave::load(simd, &values[mirror as usize]));
            let (even, odd) = (Wave(a.0 + b.0, a.1 - b.1), Wave(a.1 + b.1, b.0 - a.0).times(turn));
            even.plus(odd).power().store_array(&mut powers[bin]);
            even.minus(odd).power().store_array(&mut powers[values.len() - bin]);
        }
    }
}

/// Two radix-2 steps by decimation in frequency, so the results end in bit-reversed order.
#[inline(always)]
fn butterfly<S: Simd>(simd: S, [first, second, third, fourth]: [&mut Pair; 4], turns: Option<&[Turn; 3]>) {
    let (a, b, c, d) = (
        Wave::load(simd, first),
        Wave::load(simd, second),
        Wave::load(simd, third),
        Wave::load(simd, fourth),
    );
    let (sum, difference, other_sum, other) = (a.plus(c), a.minus(c), b.plus(d), b.minus(d));
    let mut one = Wave(difference.0 + other.1, difference.1 - other.0);
    let mut two = sum.minus(other_sum);
    let mut three = Wave(difference.0 - other.1, difference.1 + other.0);
    if let Some(turns) = turns {
        (one, two, three) = (one.times(turns[0]), two.times(turns[1]), three.times(turns[2]));
    }
    sum.plus(other_sum).store(first);
    two.store(second);
    one.store(third);
    three.store(fourth);
}

/// Eight complex numbers.
#[derive(Clone, Copy)]
struct Wave<S: Simd>(f32x8<S>, f32x8<S>);

impl<S: Simd> Wave<S> {
    #[inline(always)]
    fn load(simd: S, pair: &Pair) -> Self {
        Self(f32x8::load_array_ref(simd, &pair[0]), f32x8::load_array_ref(simd, &pair[1]))
    }

    #[inline(always)]
    fn store(self, pair: &mut Pair) {
        self.0.store_array(&mut pair[0]);
        self.1.store_array(&mut pair[1]);
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1)
    }

    #[inline(always)]
    fn times(self, [cos, sin]: Turn) -> Self {
        Self(self.0 * cos - self.1 * sin, self.0 * sin + self.1 * cos)
    }

    #[inline(always)]
    fn power(self) -> f32x8<S> {
        self.0 * self.0 + self.1 * self.1
    }
}

fn one_by_one(fft: &dyn rustfft::Fft<f32>, frames: &[Lanes], powers: &mut [Lanes]) {
    let lanes = (0..LANES).flat_map(|lane| frames.iter().map(move |values| Complex::new(values[lane], 0.0)));
    let mut waves: Vec<_> = lanes.collect();
    fft.process(&mut waves);
    for (lane, bins) in waves.chunks(frames.len()).enumerate() {
        powers.iter_mut().zip(bins).for_each(|(power, bin)| power[lane] = 4.0 * bin.norm_sqr());
    }
}
