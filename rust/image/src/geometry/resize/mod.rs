//! Resizing with OpenCV's four rules for placing and weighing pixels.

mod antialiased;
mod bytes;

use fearless_simd::{dispatch, prelude::*, u8x16};
use serde::{Deserialize, Serialize};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, Result, simd};

use crate::arithmetic::rows::{cubic_weights, weighted_sum};
use crate::buffer::real::{Level, Real, with_levels};
use crate::geometry::letterbox::Placement;
use crate::geometry::rearrange::{crop, gather};
use crate::{Dtype, Image, Shape, View};
pub use antialiased::{Shaping, resize_part};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    Nearest,
    Linear,
    Area,
    Cubic,
}

/// For each target position on one axis, `per_target` source positions with their weights.
struct Taps<R> {
    per_target: usize,
    taps: Vec<(u32, R)>,
}

impl<R: Real> Taps<R> {
    /// `Area` averages only when neither axis grows; otherwise it is a sharper kind of `Linear`.
    fn new(filter: Filter, from: usize, to: usize, shrinking: bool) -> Self {
        // The dispatch makes `floor` an instruction, where it would be a call.
        dispatch!(simd::level(), _simd => Self::weigh(filter, from, to, shrinking))
    }

    #[inline(always)]
    fn weigh(filter: Filter, from: usize, to: usize, shrinking: bool) -> Self {
        let growth = to as f64 / from as f64;
        // OpenCV's own expression: `from / to` would round some positions the other way.
        let step = 1.0 / growth;
        let per_target = match filter {
            Filter::Nearest => 1,
            Filter::Area if shrinking => step.ceil() as usize + 1,
            Filter::Linear | Filter::Area => 2,
            Filter::Cubic => 4,
        };
        let mut taps = Vec::with_capacity(to * per_target);
        for position in (0..to).map(|position| position as f64) {
            let (start, end, centre) =
                (position * step, (position + 1.0) * step, (position + 0.5) * step - 0.5);
            let clamped = |pixel: f64| pixel.clamp(0.0, (from - 1) as f64) as u32;
            let pair = |pixel: f64, fraction: f64| {
                [(clamped(pixel), 1.0 - fraction), (clamped(pixel + 1.0), fraction)]
            };
            match filter {
                Filter::Nearest => taps.push((clamped(start.floor()), 1.0)),
                Filter::Linear => taps.extend(pair(centre.floor(), centre - centre.floor())),
                Filter::Cubic => {
                    let pixels = [-1.0, 0.0, 1.0, 2.0].map(|offset| clamped(centre.floor() + offset));
                    taps.extend(pixels.into_iter().zip(cubic_weights(centre - centre.floor())));
                }
                Filter::Area if shrinking => taps.extend((0..per_target).map(|offset| {
                    let pixel = start.floor() + offset as f64;
                    (clamped(pixel), (end.min(pixel + 1.0) - start.max(pixel)).max(0.0) / step)
                })),
                Filter::Area => {
                    let overhang = f64::from((position + 1.0 - (start.floor() + 1.0) * growth) as f32);
                    taps.extend(pair(start.floor(), overhang.max(0.0).fract()));
                }
            }
        }
        Self { per_target, taps: taps.into_iter().map(|(pixel, weight)| (pixel, R::of(weight))).collect() }
    }
}

/// For each of `to` positions on an axis of `from` pixels, the one that [`Filter::Nearest`] takes.
pub fn nearest_pixels(from: usize, to: usize) -> impl Iterator<Item = usize> {
    let step = 1.0 / (to as f64 / from as f64);
    (0..to).map(move |position| ((position as f64 * step) as usize).min(from - 1))
}

pub fn resize(source: View<'_>, filter: Filter, target: &mut Image) -> Result<()> {
    crop_and_resize(source, Placement::of(source.shape()), filter, target)
}

/// Resizes `part` of `source` as if it were the whole image.
pub fn crop_and_resize(source: View<'_>, part: Placement, filter: Filter, target: &mut Image) -> Result<()> {
    let (from, to) = (source.shape().resized(part.height, part.width), target.shape());
    if to.is_empty() {
        return Ok(());
    }
    if from.is_empty() {
        return Err(Error::argument("cannot enlarge an image that has no pixels"));
    }
    let shrinking = to.height <= from.height && to.width <= from.width;
    // A mean of more than four pixels an axis needs finer weights than fixed point has.
    let is_far = |from: usize, to: usize| from as f64 > 2.9 * to as f64;
    let many_taps = filter == Filter::Area
        && shrinking
        && (is_far(from.height, to.height) || is_far(from.width, to.width));
    if filter != Filter::Nearest && source.dtype() == Dtype::U8 && !many_taps {
        return bytes::resize(source, part, filter, shrinking, target);
    }
    if from != source.shape() {
        let mut cropped = Image::typed(from, source.dtype())?;
        crop(source, part.top, part.left, &mut cropped);
        return resize(cropped.view(), filter, target);
    }
    match filter {
        Filter::Nearest => take_pixels(
            source,
            nearest_pixels(from.height, to.height),
            nearest_pixels(from.width, to.width),
            target,
        ),
        _ => with_levels!(source, |levels| {
            let down = Taps::new(filter, from.height, to.height, shrinking);
            weighted(levels, from, &down, &Taps::new(filter, from.width, to.width, shrinking), target)
        }),
    }
}

/// Resizes `source`, which has pixels, by taking the one under each new pixel's centre.
pub fn nearest_centres(source: View<'_>, target: &mut Image) -> Result<()> {
    // Pillow adds up its steps, and that decides which way a centre on the edge between two pixels falls.
    let under = |from: usize, to: usize| {
        let step = from as f64 / to as f64;
        std::iter::successors(Some(step / 2.0), move |centre| Some(centre + step))
            .map(move |centre| (centre as usize).min(from - 1))
            .take(to)
    };
    let (from, to) = (source.shape(), target.shape());
    take_pixels(source, under(from.height, to.height), under(from.width, to.width), target)
}

fn take_pixels(
    source: View<'_>,
    rows: impl Iterator<Item = usize>,
    columns: impl Iterator<Item = usize>,
    target: &mut Image,
) -> Result<()> {
    let size = source.pixel_size();
    let offsets: Vec<usize> = columns.map(|x| x * size).collect();
    let shuffles = shuffles(&offsets, size, source.row(0).len());
    let mut above: Option<(usize, &[u8])> = None;
    for (row, y) in target.rows_mut().zip(rows) {
        checkpoint()?;
        let line = source.row(y);
        match (above, &shuffles) {
            (Some((same, made)), _) if same == y => row.copy_from_slice(made),
            (_, Some(shuffles)) => {
                dispatch!(simd::level(), simd => for &Shuffle { from, to, places } in shuffles {
                    let window = u8x16::from_slice(simd, &line[from..from + 16]);
                    window.swizzle_dyn_within_blocks(u8x16::load_array(simd, places)).store_slice(&mut row[to..to + 16]);
                })
            }
            _ => gather(size, row, |x| &line[offsets[x]..]),
        }
        above = Some((y, row));
    }
    Ok(())
}

/// Makes the 16 bytes of a row from `to` on out of those of another from `from` on.
struct Shuffle {
    from: usize,
    to: usize,
    places: [u8; 16],
}

/// Those that take the pixels at `offsets` out of a row of `len` bytes, or `None` if they lie too far apart.
fn shuffles(offsets: &[usize], size: usize, len: usize) -> Option<Vec<Shuffle>> {
    let (last_from, last_to) = (len.checked_sub(16)?, (offsets.len() * size).checked_sub(16)?);
    if len > last_to + 16 {
        return None;
    }
    let bytes = Vec::from_iter(offsets.iter().flat_map(|&offset| offset..offset + size));
    let shuffle = |to: usize| {
        let sixteen = &bytes[to..to + 16];
        let from = sixteen.iter().copied().fold(last_from, usize::min);
        let places = || std::array::from_fn(|byte| (sixteen[byte] - from) as u8);
        sixteen.iter().all(|&byte| byte < from + 16).then(|| Shuffle { from, to, places: places() })
    };
    (0..bytes.len()).step_by(16).map(|to| shuffle(to.min(last_to))).collect()
}

fn weighted<T: Level>(
    levels: &[T],
    from: Shape,
    down: &Taps<T::Real>,
    across: &Taps<T::Real>,
    target: &mut Image,
) -> Result<()> {
    let (to, dtype) = (target.shape(), target.dtype());
    // Channels move four at a time, so both rows have slack at their end.
    let mut blended = vec![Real::of(0.0); from.row_len() + 4];
    let mut resized = vec![Real::of(0.0); to.row_len() + 4];
    for (row, taps) in target.rows_mut().zip(down.taps.chunks_exact(down.per_target)) {
        checkpoint()?;
        dispatch!(simd::level(), _simd => {
        let line = |y: u32| &levels[y as usize * from.row_len()..][..from.row_len()];
        weighted_sum(taps.iter().map(|&(y, weight)| (weight, line(y))), &mut blended);
        // Constant tap counts let the compiler unroll the common cases.
        match (across.per_target, from.channels) {
            (2, 3) => resize_row::<_, 4>(&blended, &across.taps, 2, 3, &mut resized),
            (3, 3) => resize_row::<_, 4>(&blended, &across.taps, 3, 3, &mut resized),
            (4, 3) => resize_row::<_, 4>(&blended, &across.taps, 4, 3, &mut resized),
            (2, 1) => resize_row::<_, 1>(&blended, &across.taps, 2, 1, &mut resized),
            (4, 1) => resize_row::<_, 1>(&blended, &across.taps, 4, 1, &mut resized),
            (count, channels) => resize_row::<_, 4>(&blended, &across.taps, count, channels, &mut resized),
        }
        });
        dtype.store(&resized, row);
    }
    Ok(())
}

#[inline(always)]
fn resize_row<R: Real, const WIDE: usize>(
    from: &[R],
    taps: &[(u32, R)],
    count: usize,
    channels: usize,
    to: &mut [R],
) {
    for (x, taps) in taps.chunks_exact(count).enumerate() {
        for channel in (0..channels).step_by(WIDE) {
            let mut sums = [R::of(0.0); WIDE];
            for &(pixel, weight) in taps {
                let values = &from[pixel as usize * channels + channel..][..WIDE];
                sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += value * weight);
            }
            to[x * channels + channel..][..WIDE].copy_from_slice(&sums);
        }
    }
}
