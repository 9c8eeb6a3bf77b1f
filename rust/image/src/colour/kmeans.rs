//! Reducing an image to few colours by Lloyd's algorithm. It starts where OpenCV's does with a seed of 1,
//! so it finds the colours that imgaug finds.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::buffer::planes::{Apart, BLOCK};
use crate::{Image, View};

/// `source` is uint8 with more pixels than `count`. It stops early once no centre moves further than `rest`.
pub fn quantise(source: View<'_>, count: usize, rounds: usize, rest: f64, target: &mut Image) -> Result<()> {
    let (channels, mut apart) = (source.shape().channels, Apart::new(source, |_| {})?);
    let mut centres = scatter(&mut apart, channels, count);
    let mut labels = vec![0; source.shape().len() / channels];
    for _ in 1..rounds.max(2) {
        assign(&mut apart, &centres, channels, &mut labels)?;
        let moved = means(source.data(), channels, count, &mut labels)?;
        let pairs = moved.chunks(channels).zip(centres.chunks(channels));
        let furthest = pairs.map(|(new, old)| distance(new, old)).fold(0.0, f32::max);
        centres = moved;
        if f64::from(furthest) <= rest * rest {
            break;
        }
    }
    let colours: Vec<u8> = centres.iter().map(|&level| level as u8).collect();
    for (pixel, &label) in target.data_mut().chunks_exact_mut(channels).zip(&labels) {
        pixel.iter_mut().zip(&colours[label as usize * channels..]).for_each(|(to, &from)| *to = from);
    }
    Ok(())
}

/// The squared distance from a point to a centre.
fn distance<T: Copy + Into<f32>>(point: &[T], centre: &[f32]) -> f32 {
    point.iter().zip(centre).map(|(&a, b)| (a.into() - b) * (a.into() - b)).sum()
}

/// Centres in and around the box that holds the colours, from Marsaglia's multiply-with-carry generator.
fn scatter(apart: &mut Apart, channels: usize, count: usize) -> Vec<f32> {
    let ends =
        |plane: &[u8]| plane.iter().fold((255, 0), |(low, high), &level| (level.min(low), level.max(high)));
    let ranges: Vec<(u8, u8)> = (0..channels).map(|channel| ends(apart.channel(channel))).collect();
    let (mut state, margin) = (1u64, 1.0 / channels as f32);
    let coordinate = |&(low, high): &(u8, u8)| {
        state = (state & 0xFFFF_FFFF) * 4_164_903_690 + (state >> 32);
        (state as u32 as f32 / 4_294_967_296.0 * (1.0 + 2.0 * margin) - margin) * f32::from(high - low)
            + f32::from(low)
    };
    ranges.iter().cycle().take(count * channels).map(coordinate).collect()
}

fn assign(apart: &mut Apart, centres: &[f32], channels: usize, labels: &mut [u32]) -> Result<()> {
    let mut points = vec![[0.0; BLOCK]; channels];
    for (number, labels) in labels.chunks_mut(BLOCK).enumerate() {
        checkpoint()?;
        dispatch!(simd::level(), _simd => {
            for (channel, values) in points.iter_mut().enumerate() {
                values.iter_mut().zip(&apart.channel(channel)[number * BLOCK..]).for_each(|(to, &from)| *to = f32::from(from));
            }
            let (mut least, mut nearest) = ([f32::MAX; BLOCK], [0; BLOCK]);
            for (label, centre) in centres.chunks_exact(channels).enumerate() {
                let mut distances = [0.0; BLOCK];
                for (values, &mean) in points.iter().zip(centre) {
                    distances.iter_mut().zip(values).for_each(|(sum, value)| *sum += (value - mean) * (value - mean));
                }
                for x in 0..BLOCK {
                    // Labels rise, so a maximum takes the place of a branch.
                    nearest[x] = u32::max(nearest[x], label as u32 * u32::from(distances[x] < least[x]));
                    least[x] = crate::arithmetic::rows::lesser(distances[x], least[x]);
                }
            }
            labels.copy_from_slice(&nearest[..labels.len()]);
        });
    }
    Ok(())
}

/// An empty cluster takes the furthest member of the largest.
fn means(pixels: &[u8], channels: usize, count: usize, labels: &mut [u32]) -> Result<Vec<f32>> {
    let (mut sums, mut sizes) = (vec![0u64; count * channels], vec![0usize; count]);
    for (pixel, &label) in pixels.chunks_exact(channels).zip(&*labels) {
        sizes[label as usize] += 1;
        sums[label as usize * channels..]
            .iter_mut()
            .zip(pixel)
            .for_each(|(sum, &level)| *sum += u64::from(level));
    }
    let mean = |sum: u64, size: usize| sum as f32 * (1.0 / size as f32);
    for empty in 0..count {
        if sizes[empty] > 0 {
            continue;
        }
        checkpoint()?;
        let largest = (0..count).rev().max_by_key(|&label| sizes[label]).unwrap_or(0);
        let centre: Vec<f32> =
            sums[largest * channels..][..channels].iter().map(|&sum| mean(sum, sizes[largest])).collect();
        let members =
            pixels.chunks_exact(channels).zip(&mut *labels).filter(|member| *member.1 as usize == largest);
        if let Some((pixel, label)) = members.max_by_key(|member| distance(member.0, &centre).to_bits()) {
            (*label, sizes[empty], sizes[largest]) = (empty as u32, 1, sizes[largest] - 1);
            for (channel, &level) in pixel.iter().enumerate() {
                sums[largest * channels + channel] -= u64::from(level);
                sums[empty * channels + channel] = u64::from(level);
            }
        }
    }
    Ok(sums.iter().enumerate().map(|(index, &sum)| mean(sum, sizes[index / channels])).collect())
}
