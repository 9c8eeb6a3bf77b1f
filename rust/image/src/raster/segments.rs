//! Cutting an image into segments, and painting each in its mean colour. A label is the number of a pixel's segment.

use std::ops::Range;

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::buffer::real::{Level, Real, change_rows, with_levels};
use crate::{Dtype, Image, Shape, View};

/// Paints the segments for which `chosen`, repeated as needed, holds. `finish` is applied to an integer's mean.
pub fn paint(
    source: View<'_>,
    labels: &[u32],
    chosen: &[bool],
    finish: fn(f64) -> f64,
    target: &mut Image,
) -> Result<()> {
    let Shape { width, channels, .. } = source.shape();
    let mut means = with_levels!(source, |levels| means(levels, channels, labels));
    if !source.dtype().is_float() {
        means.iter_mut().for_each(|mean| *mean = finish(*mean));
    }
    let (colours, size) = (source.dtype().encode(&means), source.pixel_size());
    let chosen: Vec<bool> = chosen.iter().copied().cycle().take(means.len() / channels).collect();
    for (y, (row, labels)) in target.rows_mut().zip(labels.chunks_exact(width)).enumerate() {
        checkpoint()?;
        let line = source.row(y);
        crate::geometry::rearrange::gather(size, row, |x| match labels[x] as usize {
            label if chosen[label] => &colours[label * size..],
            _ => &line[x * size..],
        });
    }
    Ok(())
}

/// The mean colour of each label, which is NaN for a label that no pixel has.
fn means<T: Level>(levels: &[T], channels: usize, labels: &[u32]) -> Vec<f64> {
    let count = labels.iter().max().map_or(0, |&last| last as usize + 1);
    let (mut sums, mut sizes) = (vec![0.0; count * channels], vec![0usize; count]);
    for (pixel, &label) in levels.chunks_exact(channels).zip(labels) {
        sizes[label as usize] += 1;
        sums[label as usize * channels..]
            .iter_mut()
            .zip(pixel)
            .for_each(|(sum, &level)| *sum += level.into().wide());
    }
    sums.iter().enumerate().map(|(at, sum)| sum / sizes[at / channels] as f64).collect()
}

/// Labels each pixel with the first of the `points`, as x and y, that is nearest to its centre.
pub fn voronoi(shape: Shape, points: &[[f64; 2]]) -> Result<Vec<u32>> {
    let mut labels = vec![0; shape.height * shape.width];
    let all: Vec<u32> = (0..points.len() as u32).collect();
    label_nearest(points, &all, [0..shape.width, 0..shape.height], shape.width, &mut labels)?;
    Ok(labels)
}

/// Drops the candidates that cannot be nearest anywhere in `area`, and halves that until it is small.
fn label_nearest(
    points: &[[f64; 2]],
    candidates: &[u32],
    area: [Range<usize>; 2],
    width: usize,
    labels: &mut [u32],
) -> Result<()> {
    checkpoint()?;
    let square = |label: u32, gap: fn(f64, f64) -> f64| -> f64 {
        let sides = points[label as usize].iter().zip(&area);
        sides.map(|(at, side)| gap(side.start as f64 + 0.5 - at, at - (side.end as f64 - 0.5)).powi(2)).sum()
    };
    let enough = candidates.iter().map(|&label| square(label, f64::min)).fold(f64::INFINITY, f64::min);
    let near: Vec<u32> = candidates
        .iter()
        .copied()
        .filter(|&label| square(label, |a, b| a.max(b).max(0.0)) <= enough)
        .collect();
    if near.len() > 1 && area[0].len() * area[1].len() > 32 {
        let axis = usize::from(area[1].len() > area[0].len());
        let (middle, mut first, mut second) = (area[axis].start.midpoint(area[axis].end), area.clone(), area);
        (first[axis].end, second[axis].start) = (middle, middle);
        return [first, second]
            .into_iter()
            .try_for_each(|half| label_nearest(points, &near, half, width, labels));
    }
    for y in area[1].clone() {
        for x in area[0].clone() {
            let mut best = (f64::INFINITY, near[0]);
            for &label in &near {
                let [across, down] = points[label as usize];
                let distance = (x as f64 + 0.5 - across).powi(2) + (y as f64 + 0.5 - down).powi(2);
                best = if distance < best.0 { (distance, label) } else { best };
            }
            labels[y * width + x] = best.1;
        }
    }
    Ok(())
}

/// About `count` superpixels by SLIC (Achanta et al., 2012), with scikit-image's start and clean-up.
pub fn superpixels(source: View<'_>, count: usize) -> Result<Vec<u32>> {
    const ROUNDS: usize = 10;
    let (Shape { height, width, channels }, features) = (source.shape(), features(source)?);
    let (pixels, depth) = (height * width, channels + 2);
    let planes: Vec<f32> =
        (0..channels).flat_map(|channel| features[channel + 2..].iter().step_by(depth)).copied().collect();
    let [(top, down), (left, across)] = grid(height, width, count);
    let starts = (top..height)
        .step_by(down)
        .flat_map(|y| (left..width).step_by(across).map(move |x| [y as f32, x as f32]));
    let mut centres: Vec<f32> =
        starts.flat_map(|start| start.into_iter().chain(std::iter::repeat_n(0.0, channels))).collect();
    let (count, nearness) = (centres.len() / depth, 1.0 / down.max(across).pow(2) as f32);
    let reach = grid(height, width, count).map(|(_, step)| 2.0 * step as f32);
    let (mut labels, mut least, mut distances) = (vec![0; pixels], vec![0.0; pixels], vec![0.0; width]);
    let columns: Vec<f32> = (0..width).map(|x| x as f32).collect();
    for _ in 0..ROUNDS {
        least.fill(f32::INFINITY);
        for (label, centre) in
            centres.chunks_exact(depth).enumerate().filter(|(_, centre)| !centre[0].is_nan())
        {
            checkpoint()?;
            let span = |axis: usize, len: usize| {
                (centre[axis] - reach[axis]) as usize..len.min((centre[axis] + reach[axis] + 1.0) as usize)
            };
            let (rows, within) = (span(0, height), span(1, width));
            dispatch!(simd::level(), _simd => for y in rows {
                let (first, rise) = (y * width + within.start, (y as f32 - centre[0]).powi(2));
                let distances = &mut distances[..within.len()];
                distances.iter_mut().zip(&columns[within.start..]).for_each(|(to, x)| *to = (rise + (x - centre[1]).powi(2)) * nearness);
                for (plane, mean) in planes.chunks_exact(pixels).zip(&centre[2..]) {
                    distances.iter_mut().zip(&plane[first..]).for_each(|(to, value)| *to += (value - mean).powi(2));
                }
                for ((least, owner), &distance) in least[first..].iter_mut().zip(&mut labels[first..]).zip(&*distances) {
                    (*least, *owner) = if distance < *least { (distance, label as u32) } else { (*least, *owner) };
                }
            });
        }
        centres = means(&features, depth, &labels).into_iter().map(|mean| mean as f32).collect();
    }
    Ok(connected(&labels, width, pixels / (2 * count), 3 * pixels / count))
}

/// For each axis, the first place and the step of a grid of about `count` points.
fn grid(height: usize, width: usize, count: usize) -> [(usize, usize); 2] {
    let side = ((height * width) as f64 / count as f64).sqrt().max(1.0);
    let steps = match (height as f64, width as f64) {
        (height, width) if height < side => [height, width / count as f64],
        (height, width) if width < side => [height / count as f64, width],
        _ => [side; 2],
    };
    steps.map(|step| ((step / 2.0) as usize, step.round_ties_even() as usize))
}

/// For each pixel its y, its x and a tenth of its colour, which is stretched to 0 to 1 and then, if RGB, taken to Lab.
fn features(source: View<'_>) -> Result<Vec<f32>> {
    let (channels, mut range) = (source.shape().channels, [f64::INFINITY, f64::NEG_INFINITY]);
    let mut copy = source.to_image()?;
    change_rows(&mut copy, |_, row| {
        row.iter().for_each(|&value| range = [range[0].min(value), range[1].max(value)])
    })?;
    let stretched =
        |value: f64| if range[1] > range[0] { (value - range[0]) / (range[1] - range[0]) } else { 0.0 };
    let linear = |value: f64| match stretched(value) {
        value if value > 0.04045 => ((value + 0.055) / 1.055).powf(2.4),
        value => value / 12.92,
    };
    let table: Vec<f64> = (0..=255).map(|level| linear(level.into())).collect();
    let mut features = Vec::with_capacity(source.shape().with_channels(channels + 2).len());
    change_rows(&mut copy, |y, row| {
        for (x, pixel) in row.chunks_exact(channels).enumerate() {
            features.extend([y as f32, x as f32]);
            let tenth = |value: f64| (value * 0.1) as f32;
            match *pixel {
                [r, g, b] if source.dtype() == Dtype::U8 => {
                    features.extend(lab([r, g, b].map(|level| table[level as usize])).map(tenth))
                }
                [r, g, b] => features.extend(lab([r, g, b].map(linear)).map(tenth)),
                _ => features.extend(pixel.iter().map(|&value| tenth(stretched(value)))),
            }
        }
    })?;
    Ok(features)
}

fn lab([r, g, b]: [f64; 3]) -> [f64; 3] {
    const XYZ_AND_WHITE: [[f64; 4]; 3] = [
        [0.412453, 0.357580, 0.180423, 0.95047],
        [0.212671, 0.715160, 0.072169, 1.0],
        [0.019334, 0.119193, 0.950227, 1.08883],
    ];
    let [x, y, z] = XYZ_AND_WHITE.map(|row| match (row[0] * r + row[1] * g + row[2] * b) / row[3] {
        share if share > 0.008856 => share.cbrt(),
        share => 7.787 * share + 16.0 / 116.0,
    });
    [116.0 * y - 16.0, 500.0 * (x - y), 200.0 * (y - z)]
}

/// Numbers the connected pieces, of at most `largest` pixels each. One below `smallest` joins a neighbour.
fn connected(labels: &[u32], width: usize, smallest: usize, largest: usize) -> Vec<u32> {
    const UNSEEN: u32 = u32::MAX;
    let (mut pieces, mut piece, mut number) = (vec![UNSEEN; labels.len()], Vec::new(), 0);
    for seed in 0..labels.len() {
        if pieces[seed] != UNSEEN {
            continue;
        }
        let (mut visited, mut neighbour) = (0, 0);
        piece.clear();
        piece.push(seed);
        pieces[seed] = number;
        while let Some(&at) = piece.get(visited) {
            let around = [
                (at % width + 1 < width).then_some(at + 1),
                (at % width > 0).then(|| at - 1),
                Some(at + width).filter(|&below| below < labels.len()),
                at.checked_sub(width),
            ];
            for next in around.into_iter().flatten() {
                if pieces[next] == UNSEEN && labels[next] == labels[seed] && piece.len() < largest {
                    pieces[next] = number;
                    piece.push(next);
                } else if pieces[next] != UNSEEN && pieces[next] != number {
                    neighbour = pieces[next];
                }
            }
            visited += 1;
        }
        if piece.len() < smallest {
            piece.iter().for_each(|&at| pieces[at] = neighbour);
        } else {
            number += 1;
        }
    }
    pieces
}
