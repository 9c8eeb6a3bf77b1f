//! The power spectra of several frames at once, each in a SIMD lane of its own, so that no value changes lanes.

use std::f64::consts::TAU;
use std::sync::Arc;

use fearless_simd::prelude::*;
use rustfft::FftPlannerScalar;
use rustfft::num_complex::Complex;

type Turn = [f32; 2];
/// Real and imaginary parts.
type Pair<S> = [<S as Simd>::f32s; 2];

pub enum Fft {
    /// A real transform by a complex one of half the size, in which even samples are real and odd ones imaginary.
    InLanes {
        passes: Vec<Pass>,
        /// For each bin up to a quarter of the size: where it and its mirror lie, and the factor that joins them.
        joins: Vec<([u32; 2], Turn)>,
    },
    /// One frame after another.
    Other(Arc<dyn rustfft::Fft<f32>>),
}

/// A step of decimation in frequency, with the factors of each of a block's butterflies.
pub enum Pass {
    Four(Vec<[Turn; 3]>),
    Five(Vec<[Turn; 4]>),
    /// It comes last, and so has no factors.
    Two,
}

fn turn(step: usize, steps: usize) -> Turn {
    let (sin, cos) = (-TAU * step as f64 / steps as f64).sin_cos();
    [cos as f32, sin as f32]
}

fn turns<const COUNT: usize>(length: usize) -> Vec<[Turn; COUNT]> {
    (0..length / (COUNT + 1))
        .map(|step| std::array::from_fn(|less| turn((less + 1) * step, length)))
        .collect()
}

impl Pass {
    /// For each remainder of a bin by the radix, the part of a block in which it ends up.
    fn parts(&self) -> &'static [usize] {
        match self {
            Self::Four(_) => &[0, 2, 1, 3],
            Self::Five(_) => &[0, 1, 2, 3, 4],
            Self::Two => &[0, 1],
        }
    }
}

impl Fft {
    pub fn new(size: usize) -> Self {
        let (half, mut passes) = (size / 2, Vec::new());
        let mut length = half;
        while length > 1 {
            passes.push(match length {
                _ if length.is_multiple_of(4) => Pass::Four(turns(length)),
                _ if length.is_multiple_of(5) => Pass::Five(turns(length)),
                2 => Pass::Two,
                _ => break,
            });
            length /= passes[passes.len() - 1].parts().len();
        }
        if length > 1 || size < 8 || size % 2 == 1 {
            return Self::Other(FftPlannerScalar::new().plan_fft_forward(size));
        }
        let place = |bin: usize| {
            let step = |(place, bin): (usize, usize), parts: &[usize]| {
                (place * parts.len() + parts[bin % parts.len()], bin / parts.len())
            };
            passes.iter().map(Pass::parts).fold((0, bin % half), step).0 as u32
        };
        let joins = (0..=half / 2).map(|bin| ([place(bin), place(half - bin)], turn(bin, size))).collect();
        Self::InLanes { passes, joins }
    }

    /// Writes four times the squared magnitudes of the `size / 2 + 1` bins, and spoils `frames`.
    #[inline(always)]
    pub fn power<S: Simd>(&self, frames: &mut [S::f32s], powers: &mut [S::f32s]) {
        let (passes, joins) = match self {
            Self::InLanes { passes, joins } => (passes, joins),
            Self::Other(fft) => return one_by_one::<S>(&**fft, frames, powers),
        };
        let values: &mut [Pair<S>] = frames.as_chunks_mut().0;
        for pass in passes {
            match pass {
                Pass::Four(turns) if turns.len() == 1 => {
                    for [a, b, c, d] in values.as_chunks_mut::<4>().0 {
                        four::<S>([a, b, c, d], None);
                    }
                }
                Pass::Four(turns) => {
                    for block in values.chunks_exact_mut(4 * turns.len()) {
                        let [a, b, c, d] = parts_of(block, turns.len());
                        for (step, turns) in turns.iter().enumerate() {
                            four::<S>([&mut a[step], &mut b[step], &mut c[step], &mut d[step]], Some(turns));
                        }
                    }
                }
                Pass::Five(turns) => {
                    for block in values.chunks_exact_mut(5 * turns.len()) {
                        let [a, b, c, d, e] = parts_of(block, turns.len());
                        five::<S>([&mut a[0], &mut b[0], &mut c[0], &mut d[0], &mut e[0]], None);
                        for (step, turns) in turns.iter().enumerate().skip(1) {
                            five::<S>(
                                [&mut a[step], &mut b[step], &mut c[step], &mut d[step], &mut e[step]],
                                Some(turns),
                            );
                        }
                    }
                }
                Pass::Two => {
                    for [first, second] in values.as_chunks_mut::<2>().0 {
                        let (a, b) = (Wave::<S>::load(first), Wave::load(second));
                        a.plus(b).store(first);
                        a.minus(b).store(second);
                    }
                }
            }
        }
        for (bin, &([direct, mirror], turn)) in joins.iter().enumerate() {
            let (a, b) =
                (Wave::<S>::load(&values[direct as usize]), Wave::<S>::load(&values[mirror as usize]));
            let (even, odd) = (Wave::<S>(a.0 + b.0, a.1 - b.1), Wave(a.1 + b.1, b.0 - a.0).times(turn));
            powers[bin] = even.plus(odd).power();
            powers[values.len() - bin] = even.minus(odd).power();
        }
    }
}

#[inline(always)]
fn parts_of<T, const COUNT: usize>(block: &mut [T], len: usize) -> [&mut [T]; COUNT] {
    let mut parts = block.chunks_exact_mut(len);
    std::array::from_fn(|_| &mut parts.next().expect("a block has so many parts")[..len])
}

/// Two radix-2 steps, so the results are in bit-reversed order.
#[inline(always)]
fn four<S: Simd>([first, second, third, fourth]: [&mut Pair<S>; 4], turns: Option<&[Turn; 3]>) {
    let (a, b, c, d) =
        (Wave::<S>::load(first), Wave::<S>::load(second), Wave::load(third), Wave::load(fourth));
    let (sum, other_sum) = (a.plus(c), b.plus(d));
    let (mut one, mut three) = a.minus(c).with_quarter_turned(b.minus(d));
    let mut two = sum.minus(other_sum);
    if let Some(turns) = turns {
        (one, two, three) = (one.times(turns[0]), two.times(turns[1]), three.times(turns[2]));
    }
    sum.plus(other_sum).store(first);
    two.store(second);
    one.store(third);
    three.store(fourth);
}

#[inline(always)]
fn five<S: Simd>([first, second, third, fourth, fifth]: [&mut Pair<S>; 5], turns: Option<&[Turn; 4]>) {
    // The sines of a fifth and of two fifths of a turn, and half the difference of their cosines, whose mean is -1/4.
    const SINES: [f32; 2] = [0.951_056_54, 0.587_785_24];
    const GAP: f32 = 0.559_017;
    let (a, b, c) = (Wave::<S>::load(first), Wave::<S>::load(second), Wave::<S>::load(third));
    let (d, e) = (Wave::load(fourth), Wave::load(fifth));
    let (outer_sum, inner_sum, outer, inner) = (b.plus(e), c.plus(d), b.minus(e), c.minus(d));
    let sum = outer_sum.plus(inner_sum);
    let (middle, gap) = (a.minus(sum.scaled(0.25)), outer_sum.minus(inner_sum).scaled(GAP));
    let (mut one, mut four) =
        middle.plus(gap).with_quarter_turned(outer.scaled(SINES[0]).plus(inner.scaled(SINES[1])));
    let (mut two, mut three) =
        middle.minus(gap).with_quarter_turned(outer.scaled(SINES[1]).minus(inner.scaled(SINES[0])));
    if let Some(turns) = turns {
        (one, two, three, four) =
            (one.times(turns[0]), two.times(turns[1]), three.times(turns[2]), four.times(turns[3]));
    }
    a.plus(sum).store(first);
    one.store(second);
    two.store(third);
    three.store(fourth);
    four.store(fifth);
}

/// A complex number in each lane.
#[derive(Clone, Copy)]
struct Wave<S: Simd>(S::f32s, S::f32s);

impl<S: Simd> Wave<S> {
    #[inline(always)]
    fn load(pair: &Pair<S>) -> Self {
        Self(pair[0], pair[1])
    }

    #[inline(always)]
    fn store(self, pair: &mut Pair<S>) {
        *pair = [self.0, self.1];
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1)
    }

    /// This minus i times `other`, and this plus that.
    #[inline(always)]
    fn with_quarter_turned(self, other: Self) -> (Self, Self) {
        (Self(self.0 + other.1, self.1 - other.0), Self(self.0 - other.1, self.1 + other.0))
    }

    #[inline(always)]
    fn scaled(self, factor: f32) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }

    #[inline(always)]
    fn times(self, [cos, sin]: Turn) -> Self {
        Self(self.0 * cos - self.1 * sin, self.0 * sin + self.1 * cos)
    }

    #[inline(always)]
    fn power(self) -> S::f32s {
        self.0 * self.0 + self.1 * self.1
    }
}

fn one_by_one<S: Simd>(fft: &dyn rustfft::Fft<f32>, frames: &[S::f32s], powers: &mut [S::f32s]) {
    let frame = |lane: usize| frames.iter().map(move |values| Complex::new(values[lane], 0.0));
    let mut waves: Vec<_> = (0..S::f32s::LEN).flat_map(frame).collect();
    fft.process(&mut waves);
    for (lane, bins) in waves.chunks(frames.len()).enumerate() {
        powers.iter_mut().zip(bins).for_each(|(power, bin)| power[lane] = 4.0 * bin.norm_sqr());
    }
}
