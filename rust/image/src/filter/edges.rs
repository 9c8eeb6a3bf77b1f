//! Finding edges in uint8 images. A mask has one channel, which is 1 on an edge and 0 elsewhere.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::arithmetic::rows::{round, weighted_sum};
use crate::buffer::band::{Band, Margins};
use crate::filter::convolve::convolve;
use crate::filter::median::median;
use crate::{Border, Image, View};

/// Sobel's smoothing and difference, by aperture.
const SOBEL: [[&[f32]; 2]; 3] = [
    [&[1.0, 2.0, 1.0], &[-1.0, 0.0, 1.0]],
    [&[1.0, 4.0, 6.0, 4.0, 1.0], &[-1.0, -2.0, 0.0, 2.0, 1.0]],
    [&[1.0, 6.0, 15.0, 20.0, 15.0, 6.0, 1.0], &[-1.0, -4.0, -5.0, 0.0, 5.0, 4.0, 1.0]],
];
/// tan(22.5 degrees), in units of 2^-15.
const TANGENT: i32 = 13573;
const WEAK: u8 = 1;
const STRONG: u8 = 2;
const EDGE: u8 = 3;

/// One row of gradients. Strengths have a zero before and after.
#[derive(Clone)]
struct Gradients {
    strengths: Vec<i32>,
    across: Vec<i32>,
    down: Vec<i32>,
}

/// Canny's edges by OpenCV's rules, from the strongest of the first three channels. `aperture` is 3, 5 or 7.
/// A gradient's strength is its length if `euclidean`, else the sum of its sides.
pub fn canny(source: View<'_>, thresholds: [f64; 2], aperture: usize, euclidean: bool) -> Result<Image> {
    let (shape, [smooth, differ]) = (source.shape(), SOBEL[aperture / 2 - 1]);
    let (width, scale) = (shape.width, if aperture == 7 { 1.0 / 16.0 } else { 1.0 });
    let [low, high] = thresholds
        .map(|level| (level * f64::from(scale)).min(32767.0))
        .map(|level| (if euclidean && level > 0.0 { level * level } else { level }).floor() as i32);
    let plane = shape.with_channels(1);
    let mut bands = (0..shape.channels.min(3))
        .map(|_| Band::<f32>::new(plane, [aperture, 1], Border::Edge))
        .collect::<Result<Vec<_>>>()?;
    let margins = Margins::new(plane, aperture, Border::Edge);
    let (mut padded, mut slopes) = (vec![0.0; margins.len], [vec![0.0; width], vec![0.0; width]]);
    let blank = Gradients { strengths: vec![0; width + 2], across: vec![0; width], down: vec![0; width] };
    let mut rows = [blank.clone(), blank.clone(), blank];
    let mut marks = vec![0; (shape.height + 2) * (width + 2)];
    for y in 0..=shape.height {
        checkpoint()?;
        rows.rotate_left(1);
        rows[2].strengths.fill(0);
        for (channel, band) in bands.iter_mut().enumerate().filter(|_| y < shape.height) {
            band.advance(y, |y, values| {
                let pixels = source.row(y).chunks_exact(shape.channels);
                values.iter_mut().zip(pixels).for_each(|(value, pixel)| *value = pixel[channel].into());
            });
            dispatch!(simd::level(), _simd => {
                for (slope, [down, across]) in slopes.iter_mut().zip([[smooth, differ], [differ, smooth]]) {
                    let lines = down.iter().enumerate().map(|(y, weight)| (weight * scale, band.row(y)));
                    weighted_sum::<f32, f32>(lines, &mut padded[margins.first..][..width]);
                    margins.fill(&mut padded);
                    weighted_sum::<f32, f32>(across.iter().enumerate().map(|(x, &weight)| (weight, &padded[margins.window + x..])), slope);
                }
                rows[2].keep_stronger(&slopes, euclidean);
            });
        }
        if y > 0 {
            dispatch!(simd::level(), _simd => mark_ridges(&rows, low, high, &mut marks[y * (width + 2) + 1..][..width]));
        }
    }
    follow(&mut marks, width + 2);
    let mut mask = Image::new(plane)?;
    for (row, marks) in mask.rows_mut().zip(marks.chunks_exact(width + 2).skip(1)) {
        row.iter_mut().zip(&marks[1..]).for_each(|(to, &mark)| *to = u8::from(mark == EDGE));
    }
    Ok(mask)
}

impl Gradients {
    #[inline(always)]
    fn keep_stronger(&mut self, [across, down]: &[Vec<f32>; 2], euclidean: bool) {
        let kept = self.strengths[1..].iter_mut().zip(self.across.iter_mut().zip(&mut self.down));
        for ((best, (best_x, best_y)), (&x, &y)) in kept.zip(across.iter().zip(down)) {
            let (x, y) = (round(x) as i32, round(y) as i32);
            let strength = if euclidean { x * x + y * y } else { x.abs() + y.abs() };
            (*best, *best_x, *best_y) =
                if strength > *best { (strength, x, y) } else { (*best, *best_x, *best_y) };
        }
    }
}

/// Marks the pixels of the middle row that are stronger than both neighbours along their gradient.
#[inline(always)]
fn mark_ridges([above, row, below]: &[Gradients; 3], low: i32, high: i32, marks: &mut [u8]) {
    let width = marks.len();
    let (across, down) = (&row.across[..width], &row.down[..width]);
    let (above, row, below) =
        (&above.strengths[..width + 2], &row.strengths[..width + 2], &below.strengths[..width + 2]);
    for x in 0..width {
        let (strength, run, rise) = (row[x + 1], across[x].abs(), down[x].abs() << 15);
        let (flat, steep) = (rise < run * TANGENT, rise > run * (TANGENT + (1 << 16)));
        let (slanted, falling) = (!flat & !steep, (across[x] ^ down[x]) >= 0);
        let ridge = (flat & (strength > row[x]) & (strength >= row[x + 2]))
            | (steep & (strength > above[x + 1]) & (strength >= below[x + 1]))
            | (slanted & falling & (strength > above[x]) & (strength > below[x + 2]))
            | (slanted & !falling & (strength > above[x + 2]) & (strength > below[x]));
        marks[x] = u8::from(ridge & (strength > low)) + u8::from(ridge & (strength > high));
    }
}

/// Turns strong marks, and weak ones that are joined to them, into edges.
fn follow(marks: &mut [u8], stride: usize) {
    let mut waiting = Vec::new();
    for seed in 0..marks.len() {
        if marks[seed] == STRONG {
            marks[seed] = EDGE;
            waiting.push(seed);
        }
        while let Some(at) = waiting.pop() {
            for next in [
                at - stride - 1,
                at - stride,
                at - stride + 1,
                at - 1,
                at + 1,
                at + stride - 1,
                at + stride,
                at + stride + 1,
            ] {
                if marks[next] == WEAK {
                    marks[next] = EDGE;
                    waiting.push(next);
                }
            }
        }
    }
}

/// Where a grey image's squared Laplacian is above about 0.4 of the `percentile` of all of them, despeckled.
pub fn laplacian(grey: View<'_>, percentile: usize) -> Result<Image> {
    let shape = grey.shape();
    let mut band = Band::<u8>::new(shape, [3, 3], Border::Reflect)?;
    let (mut bends, mut counts) = (Vec::with_capacity(shape.len()), [0; 4 * 255 + 1]);
    for y in 0..shape.height {
        checkpoint()?;
        band.advance(y, |y, values| values.copy_from_slice(grey.row(y)));
        let [above, row, below] = [0, 1, 2].map(|y| band.row(y));
        let around =
            |x: usize| [above[x + 1], row[x], row[x + 2], below[x + 1]].map(u16::from).iter().sum::<u16>();
        bends.extend((0..shape.width).map(|x| around(x).abs_diff(4 * u16::from(row[x + 1]))));
    }
    bends.iter().for_each(|&bend| counts[usize::from(bend)] += 1);
    (1..counts.len()).for_each(|bend| counts[bend] += counts[bend - 1]);
    let square_at = |rank: usize| counts.partition_point(|&up_to| up_to <= rank).pow(2) as f64;
    let rank = (bends.len() - 1) * percentile;
    let [below, above] = [rank / 100, rank.div_ceil(100)].map(square_at);
    let top = below + (above - below) * (rank % 100) as f64 / 100.0;
    let (mut speckled, mut mask) = (Image::new(shape)?, Image::new(shape)?);
    for (to, &bend) in speckled.data_mut().iter_mut().zip(&bends) {
        *to = u8::from(top > 0.0 && f64::from(bend).powi(2) * 255.0 > 100.5 * top);
    }
    median(speckled.view(), 3, &mut mask)?;
    Ok(mask)
}

/// Clears the pixels of a mask that lie within blobs, and then those that stand alone.
pub fn keep_lines(mask: &mut Image) -> Result<()> {
    let mut counts = Image::new(mask.shape())?;
    for (side, kept) in [(3, 0..=7), (5, 3..=25)] {
        convolve(mask.view(), &vec![1.0; side * side], side, Border::Reflect, 0.0, &mut counts)?;
        mask.data_mut()
            .iter_mut()
            .zip(counts.view().data())
            .for_each(|(edge, count)| *edge &= u8::from(kept.contains(count)));
    }
    Ok(())
}
