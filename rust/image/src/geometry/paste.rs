//! Draws one planar image on another, through any projective map. Pixels that it does not cover stay as they are, so
//! a mosaic is a few of these and needs no canvas of its own.
//!
//! Sampling is bilinear: first down and then across, each with a weight in 128ths and rounded to whole levels.

use std::ops::Range;

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::buffer::planar::{Planar, PlanarMut, SLACK};
use crate::{Projective, Shape};

/// Draws each pixel of `target` whose centre `to_source` takes into `shown`, a box `[x1, y1, x2, y2]` in `source`.
pub fn paste(
    source: &Planar,
    to_source: Projective,
    shown: [f64; 4],
    target: &mut PlanarMut<'_>,
) -> Result<()> {
    match to_source.0 {
        [[a, 0.0, c], [0.0, e, f], [0.0, 0.0, 1.0]] => {
            let (from, to) = (source.shape(), target.shape);
            let across = Axis::new(|x| a * x + c, shown[0]..shown[2], from.width, to.width);
            let down = Axis::new(|y| e * y + f, shown[1]..shown[3], from.height, to.height);
            along_axes(source, &across, &down, target)
        }
        _ => pixel_by_pixel(source, to_source, shown, target),
    }
}

/// The pixel before a position, and the weight of the one after it.
#[derive(Clone, Copy)]
struct Tap {
    pixel: usize,
    weight: u16,
}

/// A position in 128ths of a pixel from the centre of the first, within the centres of `side` pixels.
#[inline(always)]
fn subpixels(position: f64, side: usize) -> u32 {
    let within = if position > 0.5 { position - 0.5 } else { 0.0 };
    let within = if within < (side - 1) as f64 { within } else { (side - 1) as f64 };
    // Adding 2^52 rounds to a whole number, and leaves that in the low bits.
    (within * 128.0 + 4_503_599_627_370_496.0).to_bits() as u32
}

#[inline(always)]
fn mix(first: u8, second: u8, weight: u16) -> u8 {
    ((u16::from(first) * (128 - weight) + u16::from(second) * weight + 64) >> 7) as u8
}

/// The taps of the target's pixels from `first` on, as far as the source is shown.
struct Axis {
    first: usize,
    taps: Vec<Tap>,
}

impl Axis {
    fn new(to_source: impl Fn(f64) -> f64, shown: Range<f64>, from: usize, to: usize) -> Self {
        let positions = (0..to).map(|pixel| to_source(pixel as f64 + 0.5));
        Self {
            first: positions.clone().position(|position| shown.contains(&position)).unwrap_or(0),
            taps: positions
                .filter(|position| shown.contains(position))
                .map(|position| subpixels(position, from))
                .map(|at| Tap { pixel: at as usize >> 7, weight: at as u16 & 127 })
                .collect(),
        }
    }
}

fn along_axes(source: &Planar, across: &Axis, down: &Axis, target: &mut PlanarMut<'_>) -> Result<()> {
    let (Some(one_end), Some(other_end)) = (across.taps.first(), across.taps.last()) else { return Ok(()) };
    let (from, width) = (source.shape(), target.shape.width);
    let (left, count) = (one_end.pixel.min(other_end.pixel), one_end.pixel.abs_diff(other_end.pixel) + 2);
    let mut between = vec![0; count + SLACK];
    #[cfg(target_arch = "x86_64")]
    let tuned = simd::level().as_avx2().zip(avx2::Shuffles::new(&across.taps, left));
    for (channel, plane) in target.planes().into_iter().enumerate() {
        checkpoint()?;
        // A pixel past the last column or row has no weight, so any bytes will do for it.
        let row = |y: usize| source.starting_at(channel, y.min(from.height - 1) * from.width + left);
        for (tap, target) in down.taps.iter().zip(plane.chunks_exact_mut(width).skip(down.first)) {
            let (above, below, target) =
                (row(tap.pixel), row(tap.pixel + 1), &mut target[across.first..][..across.taps.len()]);
            #[cfg(target_arch = "x86_64")]
            if let Some((token, shuffles)) = &tuned {
                avx2::row(*token, shuffles, [above, below], tap.weight, &mut between, target);
                continue;
            }
            for ((level, &above), &below) in between[..count].iter_mut().zip(above).zip(below) {
                *level = mix(above, below, tap.weight);
            }
            for (level, tap) in target.iter_mut().zip(&across.taps) {
                *level = mix(between[tap.pixel - left], between[tap.pixel - left + 1], tap.weight);
            }
        }
    }
    Ok(())
}

/// The pixels of a row that are sampled together, when the map turns or tilts.
const BLOCK: usize = 32;

fn pixel_by_pixel(
    source: &Planar,
    to_source: Projective,
    shown: [f64; 4],
    target: &mut PlanarMut<'_>,
) -> Result<()> {
    let ([x1, y1, x2, y2], [[a, b, c], [d, e, f], [g, h, i]]) = (shown, to_source.0);
    let (width, height, mut planes) = (target.shape.width, target.shape.height, target.planes());
    for y in 0..height {
        checkpoint()?;
        let centre = y as f64 + 0.5;
        let [c, f, i] = [b * centre + c, e * centre + f, h * centre + i];
        // Each edge of the shown box bounds the row on one side. A pixel of margin leaves the verdict to the exact test.
        let (mut start, mut end) = (0.0, width as f64);
        for (slope, offset) in [
            (a - x1 * g, c - x1 * i),
            (x2 * g - a, x2 * i - c),
            (d - y1 * g, f - y1 * i),
            (y2 * g - d, y2 * i - f),
        ] {
            if slope > 1e-9 {
                start = f64::max(start, -offset / slope - 1.5);
            } else if slope < -1e-9 {
                end = f64::min(end, -offset / slope + 1.5);
            } else if offset < -1.0 {
                end = 0.0;
            }
        }
        dispatch!(simd::level(), _simd => for first in (start as usize..end as usize).step_by(BLOCK) {
            let block = Block::locate(first, [[a, c], [d, f], [g, i]], shown, source.shape());
            for (channel, plane) in planes.iter_mut().enumerate() {
                block.sample(source, channel, &mut plane[y * width..][first..(first + BLOCK).min(width)]);
            }
        });
    }
    Ok(())
}

/// Where some neighbouring pixels of the target lie in the source.
struct Block {
    places: [u32; BLOCK],
    weights: [[u16; BLOCK]; 2],
    is_shown: [bool; BLOCK],
}

impl Block {
    /// `row` is the map along this row of the target: the slope and the offset of x, y and the divisor.
    #[inline(always)]
    fn locate(first: usize, row: [[f64; 2]; 3], [x1, y1, x2, y2]: [f64; 4], source: Shape) -> Self {
        let mut block = Self { places: [0; BLOCK], weights: [[0; BLOCK]; 2], is_shown: [false; BLOCK] };
        let ([[a, c], [d, f], [g, i]], first) = (row, first as f64 + 0.5);
        for lane in 0..BLOCK {
            let x = first + f64::from(lane as i32);
            let (depth, scale) = (g * x + i, 1.0 / (g * x + i));
            let (u, v) = ((a * x + c) * scale, (d * x + f) * scale);
            let (across, down) = (subpixels(u, source.width), subpixels(v, source.height));
            block.is_shown[lane] = (depth > 0.0) & (x1 <= u) & (u < x2) & (y1 <= v) & (v < y2);
            block.places[lane] = (down >> 7) * source.width as u32 + (across >> 7);
            (block.weights[0][lane], block.weights[1][lane]) = (across as u16 & 127, down as u16 & 127);
        }
        block
    }

    #[inline(always)]
    fn sample(&self, source: &Planar, channel: usize, target: &mut [u8]) {
        let (levels, width) = (source.starting_at(channel, 0), source.shape().width);
        // Each load takes two neighbours. What lies past the last row has no weight.
        let pair = |place: usize| {
            u16::from_le_bytes(levels.get(place..place + 2).map_or([0; 2], |pair| [pair[0], pair[1]]))
        };
        let (mut above, mut below, mut mixed) = ([0; BLOCK], [0; BLOCK], [0; BLOCK]);
        for lane in 0..BLOCK {
            (above[lane], below[lane]) =
                (pair(self.places[lane] as usize), pair(self.places[lane] as usize + width));
        }
        for lane in 0..BLOCK {
            let column = |shift: u32| {
                mix((above[lane] >> shift) as u8, (below[lane] >> shift) as u8, self.weights[1][lane])
            };
            mixed[lane] = mix(column(0), column(8), self.weights[0][lane]);
        }
        for ((level, mixed), is_shown) in target.iter_mut().zip(mixed).zip(self.is_shown) {
            *level = if is_shown { mixed } else { *level };
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};
    use stoker_runtime::buffer::prefetch;

    use super::Tap;

    /// The outputs that one half of a byte shuffle serves, and the bytes that it can choose from.
    const GROUP: usize = 8;
    const WINDOW: usize = 16;

    /// Makes four groups of outputs, each from a window of its own.
    #[derive(Default)]
    #[repr(C, align(32))]
    struct Shuffle {
        /// For each output, the places of its two pixels in the window. Packing puts the groups in the order 0, 2, 1, 3.
        places: [[[u8; 2]; GROUP]; 4],
        weights: [[[u8; 2]; GROUP]; 4],
        starts: [u32; 4],
    }

    pub struct Shuffles {
        shuffles: Vec<Shuffle>,
        /// The first output of each. The last one may overlap the one before, so that it ends with the row.
        firsts: Vec<usize>,
    }

    impl Shuffles {
        /// `None` for a short row, and for taps that lie too far apart, which is when the image shrinks to under half.
        pub fn new(taps: &[Tap], left: usize) -> Option<Self> {
            let last = taps.len().checked_sub(4 * GROUP)?;
            let firsts = Vec::from_iter((0..taps.len()).step_by(4 * GROUP).map(|first| first.min(last)));
            let shuffle = |&first: &usize| {
                let mut shuffle = Shuffle::default();
                for (slot, group) in [0, 2, 1, 3].into_iter().zip(taps[first..].chunks(GROUP)) {
                    let start = group.iter().map(|tap| tap.pixel).min()?;
                    shuffle.starts[slot] = (start - left) as u32;
                    for (output, tap) in group.iter().enumerate() {
                        let place = Some(tap.pixel - start).filter(|place| place + 1 < WINDOW)? as u8;
                        shuffle.places[slot][output] = [place, place + 1];
                        shuffle.weights[slot][output] = [128 - tap.weight as u8, tap.weight as u8];
                    }
                }
                Some(shuffle)
            };
            Some(Self { shuffles: firsts.iter().map(shuffle).collect::<Option<_>>()?, firsts })
        }
    }

    fearless_simd::kernel!(
        /// The multiply takes its weights unsigned and its pixels signed, so levels are less 128 until they are stored.
        pub fn row(
            avx2: Avx2,
            across: &Shuffles,
            rows: [&[u8]; 2],
            weight: u16,
            between: &mut [u8],
            target: &mut [u8],
        ) {
            let (sign, down) =
                (_mm256_set1_epi8(i8::MIN), _mm256_set1_epi16((weight << 8 | (128 - weight)) as i16));
            let mix = |weights, pairs| {
                _mm256_mulhrs_epi16(_mm256_maddubs_epi16(weights, pairs), _mm256_set1_epi16(256))
            };
            let sources = rows[0].as_chunks::<32>().0.iter().zip(rows[1].as_chunks::<32>().0);
            let ahead = 3 * (rows[0].len() - rows[1].len());
            for (levels, (above, below)) in between.as_chunks_mut::<32>().0.iter_mut().zip(sources) {
                // Rows are too short for the processor to foresee the next.
                prefetch(below.as_ptr().wrapping_add(ahead));
                let (above, below) =
                    (_mm256_xor_si256(cast(*above), sign), _mm256_xor_si256(cast(*below), sign));
                let (low, high) = (_mm256_unpacklo_epi8(above, below), _mm256_unpackhi_epi8(above, below));
                *levels = cast(_mm256_packs_epi16(mix(down, low), mix(down, high)));
            }
            for (shuffle, &first) in across.shuffles.iter().zip(&across.firsts) {
                let window =
                    |slot: usize| pod_read_unaligned(&between[shuffle.starts[slot] as usize..][..WINDOW]);
                let [places, weights]: [[__m256i; 2]; 2] = [cast(shuffle.places), cast(shuffle.weights)];
                let two = |half: usize| {
                    mix(
                        weights[half],
                        _mm256_shuffle_epi8(
                            _mm256_set_m128i(window(2 * half + 1), window(2 * half)),
                            places[half],
                        ),
                    )
                };
                let levels: [u8; 32] = cast(_mm256_xor_si256(_mm256_packs_epi16(two(0), two(1)), sign));
                target[first..][..32].copy_from_slice(&levels);
            }
        }
    );
}
