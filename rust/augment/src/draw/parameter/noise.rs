//! Parameters that draw images: a small one, enlarged to the size that was asked for.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use rustfft::FftPlannerScalar;
use rustfft::num_complex::Complex;
use serde::Deserialize;
use stoker_image::geometry::resize::{Filter, resize};
use stoker_image::{Dtype, Image, Shape, View};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::random::Words;
use stoker_runtime::{Error, Result};

use super::{Parameter, Variate};
use crate::draw::{Draws, Size};

/// Draws on a coarse grid and enlarges that, as imgaug's `FromLowerResolution` does.
#[derive(Debug, Clone, Deserialize)]
pub struct Coarse {
    pub inner: Parameter,
    size: Parameter,
    in_pixels: bool,
    method: Parameter,
    min_size: usize,
}

impl Coarse {
    pub fn is_blocky(&self) -> bool {
        matches!(&self.method, Parameter::Text(name) if name == "nearest")
    }

    /// The shape of the small image, and how it is enlarged.
    pub fn draw_grid(&self, draws: &mut Draws<'_>, shape: Shape) -> Result<(Shape, Filter)> {
        let sizes = self.size.numbers(draws, Size::whole(&[1, 2]))?;
        let [height, width] = [0, 1].map(|axis| {
            let side = sizes[axis] * if self.in_pixels { 1.0 } else { shape.size()[axis] as f64 };
            (side as usize).max(self.min_size).max(1)
        });
        let small = shape.resized(height, width);
        small.check_limit()?;
        Ok((small, self.method.one(draws)?.filter()?))
    }

    pub fn fill<'a>(
        &'a self,
        draws: &mut Draws<'_>,
        size: Size<'_>,
        values: &mut [Variate<'a>],
    ) -> Result<()> {
        let (&[height, width, channels] | &[_, height, width, channels]) = size.dims else {
            return Err(wrong_rank(
                "FromLowerResolution",
                "(height, width, channels) or a batch of those",
                size,
            ));
        };
        let shape = Shape { height, width, channels };
        for values in values.chunks_mut(shape.len().max(1)) {
            let (small, filter) = self.draw_grid(draws, shape)?;
            let drawn = self.inner.array(draws, Size::whole(&[1, small.height, small.width, channels]))?;
            let whole =
                filter == Filter::Nearest && drawn.iter().all(|value| matches!(value, Variate::Int(_)));
            let numbers = drawn.into_iter().map(Variate::any_number).collect::<Result<Vec<_>>>()?;
            let mut large = Image::typed(shape, Dtype::F64)?;
            resize(View::typed(small, Dtype::F64, bytemuck::cast_slice(&numbers))?, filter, &mut large)?;
            for (value, &number) in values.iter_mut().zip(bytemuck::cast_slice::<_, f64>(large.view().data()))
            {
                *value = if whole { Variate::Int(number as i64) } else { Variate::single(number) };
            }
        }
        Ok(())
    }
}

/// `FrequencyNoise`, or without an exponent `SimplexNoise`. Values are from 0 to 1.
#[derive(Debug, Clone, Deserialize)]
pub struct Texture {
    exponent: Option<Parameter>,
    longest_side: Parameter,
    method: Parameter,
}

impl Texture {
    pub fn fill(&self, draws: &mut Draws<'_>, size: Size<'_>, values: &mut [Variate<'_>]) -> Result<()> {
        let (shape, channels) = match *size.dims {
            [height, width] => (Shape { height, width, channels: 1 }, 1),
            [height, width, channels] => (Shape { height, width, channels: 1 }, channels),
            _ => return Err(wrong_rank("this noise", "(height, width) or (height, width, channels)", size)),
        };
        for channel in (0..channels).take(values.len()) {
            let plane = self.draw_plane(draws, shape)?;
            for (value, &level) in values[channel..].iter_mut().step_by(channels).zip(plane.view().data()) {
                *value = Variate::single(f64::from(level) / 255.0);
            }
        }
        Ok(())
    }

    /// Draws one channel of the texture in 256 levels, as imgaug does.
    pub fn draw_plane(&self, draws: &mut Draws<'_>, shape: Shape) -> Result<Image> {
        let factor = (self.longest_side.argument(draws)? / shape.height.max(shape.width) as f64).min(1.0);
        let least = if self.exponent.is_some() { 4 } else { 1 };
        let [height, width] = shape.size().map(|side| ((side as f64 * factor) as usize).max(least));
        let small = shape.resized(height, width);
        let noise = match &self.exponent {
            Some(exponent) => frequency_noise(small, exponent.argument(draws)?, draws)?,
            None => simplex_noise(small, Words(draws.next_u64())),
        };
        let levels: Vec<u8> = noise.iter().map(|value| (value * 255.0) as u8).collect();
        let mut plane = Image::new(shape)?;
        resize(View::new(small, &levels)?, self.method.one(draws)?.filter()?, &mut plane)?;
        Ok(plane)
    }
}

fn wrong_rank(name: &str, takes: &str, size: Size<'_>) -> Error {
    Error::argument(format!("{name} draws arrays of shape {takes}, not {:?}", size.dims))
}

/// Kurt Spencer's OpenSimplex at whole coordinates: each near point of a triangular lattice adds a ramp in a
/// random direction, faded by its distance.
fn simplex_noise(shape: Shape, words: Words) -> Vec<f64> {
    let (stretch, squish) = ((3f64.sqrt().recip() - 1.0) / 2.0, (3f64.sqrt() - 1.0) / 2.0);
    let at = |index: usize| {
        let (x, y) = ((index % shape.width) as f64, (index / shape.width) as f64);
        let [column, row] = [x, y].map(|value| (value + (x + y) * stretch).floor());
        let ramp = |corner: i32| {
            let (i, j) = (column + f64::from(corner % 4 - 1), row + f64::from(corner / 4 - 1));
            let (dx, dy) = (x - i - (i + j) * squish, y - j - (i + j) * squish);
            let word = words.at(((i as i32) << 16).wrapping_add(j as i32) as u32);
            let (long, short) = if word & 1 == 0 { (dx, dy) } else { (dy, dx) };
            let slope = long * if word & 2 == 0 { 5.0 } else { -5.0 }
                + short * if word & 4 == 0 { 2.0 } else { -2.0 };
            (2.0 - dx * dx - dy * dy).max(0.0).powi(4) * slope
        };
        ((0..16).map(ramp).sum::<f64>() / 47.0 + 1.0) / 2.0
    };
    (0..shape.len()).map(at).collect()
}

/// Waves of random phase whose amplitude goes with frequency to the power of `exponent`, stretched to 0 to 1.
fn frequency_noise(shape: Shape, exponent: f64, draws: &mut Draws<'_>) -> Result<Vec<f64>> {
    let Shape { height, width, .. } = shape;
    let (columns, power) = (width / 2 + 1, exponent.clamp(-50.0, 50.0) / 2.0);
    let amplitude = |index: usize| match index {
        0 => 0.0,
        _ => (((index / columns).pow(2) + (index % columns).pow(2)) as f64).powf(power),
    };
    let amplitudes: Vec<f64> = (0..(height / 2 + 1) * columns).map(amplitude).collect();
    let (mut planner, words) = (FftPlannerScalar::new(), Words(draws.next_u64()));
    let (across, down) = (planner.plan_fft_inverse(width), planner.plan_fft_inverse(height));
    let mut scratch =
        vec![Complex::ZERO; across.get_inplace_scratch_len().max(down.get_inplace_scratch_len())];
    let wave = |y: usize, x: usize| {
        let word = words.at((x * height + y) as u32);
        PHASES[word as usize % PHASES.len()] * f64::from((word >> 10) + 1)
    };
    // Only the real part is wanted. So each wave is joined with its mirror image, which leaves half the columns
    // to transform, and lets two rows share a transform. The gap keeps columns off each other's cache lines.
    let (mirror, stride) = (|at: usize, side: usize| if at == 0 { 0 } else { side - at }, height + 4);
    let mut waves = vec![Complex::ZERO; columns * stride];
    for (x, column) in waves.chunks_exact_mut(stride).enumerate() {
        checkpoint()?;
        for (y, value) in column[..height].iter_mut().enumerate() {
            let both = wave(y, x) + wave(mirror(y, height), mirror(x, width)).conj();
            *value = both * amplitudes[y.min(height - y) * columns + x];
        }
        down.process_with_scratch(&mut column[..height], &mut scratch);
    }
    let (mut image, mut line) = (Vec::with_capacity(shape.len() + width), vec![Complex::ZERO; width]);
    for y in (0..height).step_by(2) {
        checkpoint()?;
        for (x, column) in waves.chunks_exact(stride).enumerate() {
            let (upper, lower) = (column[y], column[y + 1]);
            line[mirror(x, width)] = Complex::new(upper.re + lower.im, lower.re - upper.im);
            line[x] = Complex::new(upper.re - lower.im, lower.re + upper.im);
        }
        across.process_with_scratch(&mut line, &mut scratch);
        image.extend(line.iter().map(|value| value.re).chain(line.iter().map(|value| value.im)));
    }
    image.truncate(shape.len());
    let widen = |[low, high]: [f64; 2], &level: &f64| {
        [if level < low { level } else { low }, if level > high { level } else { high }]
    };
    let [low, high] = image.iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen);
    image.iter_mut().for_each(|level| *level = (*level - low) / (high - low));
    Ok(image)
}

/// imgaug's imaginary part carries the cosine too.
static PHASES: LazyLock<[Complex<f64>; 1024]> = LazyLock::new(|| {
    std::array::from_fn(|step| {
        let (sin, cos) = (TAU * (step as f64 + 0.5) / 1024.0).sin_cos();
        Complex::new(cos, cos * sin)
    })
});
