//! Resizing uint8 in fixed point, with up to four taps an axis: across first, and each row only once.
//!
//! Weights across are whole 128ths, as in a warp. They are negated, since a signed byte holds -128 but not 128,
//! and sums are centred on zero to leave room for a cubic's overshoot. The weights down undo both.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;

#[cfg(target_arch = "x86_64")]
use std::{cell::Cell, rc::Rc, thread::LocalKey};

use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

use super::{Filter, Taps};
use crate::arithmetic::fixed;
use crate::buffer::band::Aligned;
use crate::geometry::letterbox::Placement;
use crate::{Image, View};

/// Rows go through the pass across this many at a time, which share its tables.
const GROUP: usize = 4;
const RING: usize = 2 * GROUP;
const CENTRE: i16 = 128 << 7;

/// The filter, the widths before and after, the channels, and whether neither axis grows.
type Task = (Filter, usize, usize, usize, bool);

/// For each pixel of a resized row, `count` places in the source's row with their weights.
struct Across {
    taps: Vec<(usize, i8)>,
    count: usize,
    channels: usize,
}

pub fn resize(
    source: View<'_>,
    part: Placement,
    filter: Filter,
    shrinking: bool,
    target: &mut Image,
) -> Result<()> {
    let (from, to) = (source.shape().resized(part.height, part.width), target.shape());
    let (down, task) = (
        &Taps::new(filter, from.height, to.height, shrinking),
        (filter, from.width, to.width, from.channels, shrinking),
    );
    let row = |y: usize| &source.row(part.top + y)[part.left * from.channels..][..from.row_len()];
    #[cfg(target_arch = "x86_64")]
    {
        thread_local! {
            static PERMUTATIONS: Last<Option<avx512::Permutations>> = const { Cell::new(None) };
            static SHUFFLES: Last<avx2::Shuffles> = const { Cell::new(None) };
        }
        let level = stoker_runtime::simd::level();
        if let Some(token) = level.as_avx512()
            && let Some(tables) = &*remembered(&PERMUTATIONS, task, avx512::Permutations::new)
        {
            return blend_rows(row, down, target, |rows, sums| avx512::across(token, tables, rows, sums));
        }
        if let Some(token) = level.as_avx2().filter(|_| from.row_len() >= avx2::WINDOW) {
            let shuffles = remembered(&SHUFFLES, task, avx2::Shuffles::new);
            return blend_rows(row, down, target, |rows, sums| avx2::across(token, &shuffles, rows, sums));
        }
    }
    let across = Across::new(task);
    blend_rows(row, down, target, |rows, sums| {
        rows.iter()
            .zip(sums.chunks_exact_mut(sums.len() / GROUP))
            .for_each(|(row, sums)| across.apply(row, sums));
    })
}

#[cfg(target_arch = "x86_64")]
type Last<T> = Cell<Option<(Task, Rc<T>)>>;

/// Making a kernel's tables takes a tenth of a resize, and the next image often has the same width. `make` also takes
/// the length of a row of the source.
#[cfg(target_arch = "x86_64")]
fn remembered<T>(last: &'static LocalKey<Last<T>>, task: Task, make: fn(&Across, usize) -> T) -> Rc<T> {
    const LONGEST_ROW: usize = 1 << 14;
    let (_, from, to, channels, _) = task;
    let known = last.take().filter(|last| last.0 == task).map(|last| last.1);
    let tables = known.unwrap_or_else(|| Rc::new(make(&Across::new(task), from * channels)));
    last.set((to * channels <= LONGEST_ROW).then(|| (task, tables.clone())));
    tables
}

impl Across {
    fn new((filter, from, to, channels, shrinking): Task) -> Self {
        let exact = Taps::<f64>::new(filter, from, to, shrinking);
        let mut taps = Vec::with_capacity(exact.taps.len());
        for pixel_taps in exact.taps.chunks_exact(exact.per_target) {
            let weights = fixed::quantised(pixel_taps.iter().map(|tap| -tap.1), 7);
            taps.extend(
                pixel_taps.iter().zip(weights).map(|(tap, weight)| (tap.0 as usize * channels, weight as i8)),
            );
        }
        Self { taps, count: exact.per_target, channels }
    }

    fn apply(&self, row: &[u8], sums: &mut [i16]) {
        if self.channels == 3 {
            // Each tap is read and checked once for all three channels, and not once for each.
            for (pixel, taps) in sums.as_chunks_mut().0.iter_mut().zip(self.taps.chunks_exact(self.count)) {
                *pixel = taps.iter().fold([CENTRE; 3], |sums, &(at, weight)| {
                    let levels = &row[at..at + 3];
                    [0, 1, 2].map(|channel| {
                        sums[channel].wrapping_add(i16::from(levels[channel]) * i16::from(weight))
                    })
                });
            }
            return;
        }
        for (pixel, taps) in sums.chunks_exact_mut(self.channels).zip(self.taps.chunks_exact(self.count)) {
            for (channel, sum) in pixel.iter_mut().enumerate() {
                let terms = taps.iter().map(|&(at, weight)| i16::from(row[at + channel]) * i16::from(weight));
                *sum = terms.fold(CENTRE, i16::wrapping_add);
            }
        }
    }
}

fn blend_rows<'a>(
    source_row: impl Fn(usize) -> &'a [u8],
    down: &Taps<f64>,
    target: &mut Image,
    across: impl Fn([&[u8]; GROUP], &mut [i16]),
) -> Result<()> {
    // The source's rows that are needed, and for each tap its row's place among them.
    let mut needed: Vec<u32> = Vec::new();
    let place = |&(y, _): &(u32, f64)| {
        if needed.last().is_none_or(|&last| last < y) {
            needed.push(y);
        }
        needed.len() - 1 - (needed[needed.len() - 1] - y) as usize
    };
    let places: Vec<usize> = down.taps.iter().map(place).collect();
    let (stride, count) = (target.shape().row_len().next_multiple_of(fixed::BLOCK), down.per_target);
    let (mut ring, mut ready, mut taps) = (Aligned::new(RING * stride)?, 0, Vec::new());
    let ring = &mut *ring;
    for ((row, pixel_taps), places) in
        target.rows_mut().zip(down.taps.chunks_exact(count)).zip(places.chunks_exact(count))
    {
        checkpoint()?;
        while ready <= places[count - 1] {
            let rows =
                std::array::from_fn(|row| source_row(needed[(ready + row).min(needed.len() - 1)] as usize));
            across(rows, &mut ring[ready % RING * stride..][..GROUP * stride]);
            ready += GROUP;
        }
        taps.clear();
        taps.extend(
            places
                .iter()
                .map(|place| place % RING * stride)
                .zip(fixed::quantised(pixel_taps.iter().map(|tap| -tap.1), 14)),
        );
        fixed::sum_to_levels(ring, &taps, CENTRE / 2 + 32, 6, &[], row);
    }
    Ok(())
}
