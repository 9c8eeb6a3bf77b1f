//! Resizing uint8 in fixed point, with up to four taps an axis: across first, and each row only once.
//!
//! Weights across are whole 128ths, as in a warp. They are negated, since a signed byte holds -128 but not 128,
//! and sums are centred on zero to leave room for a cubic's overshoot. The weights down undo both.

use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

use super::{Filter, Taps};
use crate::arithmetic::fixed;
use crate::buffer::band::Aligned;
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

pub fn resize(source: View<'_>, filter: Filter, shrinking: bool, target: &mut Image) -> Result<()> {
    let (from, to) = (source.shape(), target.shape());
    let (down, task) = (
        &Taps::new(filter, from.height, to.height, shrinking),
        (filter, from.width, to.width, from.channels, shrinking),
    );
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = stoker_runtime::simd::level().as_avx2().filter(|_| from.row_len() >= avx2::WINDOW) {
        let shuffles = avx2::Shuffles::of(task);
        return blend_rows(source, down, target, |rows, sums| avx2::across(token, &shuffles, rows, sums));
    }
    let across = Across::new(task);
    blend_rows(source, down, target, |rows, sums| {
        rows.iter()
            .zip(sums.chunks_exact_mut(sums.len() / GROUP))
            .for_each(|(row, sums)| across.apply(row, sums));
    })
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
        for (pixel, taps) in sums.chunks_exact_mut(self.channels).zip(self.taps.chunks_exact(self.count)) {
            for (channel, sum) in pixel.iter_mut().enumerate() {
                let terms = taps.iter().map(|&(at, weight)| i16::from(row[at + channel]) * i16::from(weight));
                *sum = terms.fold(CENTRE, i16::wrapping_add);
            }
        }
    }
}

fn blend_rows(
    source: View<'_>,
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
                std::array::from_fn(|row| source.row(needed[(ready + row).min(needed.len() - 1)] as usize));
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
        fixed::sum_to_levels(ring, &taps, CENTRE / 2 + 32, 6, row);
    }
    Ok(())
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::cell::Cell;
    use std::rc::Rc;

    use super::{Across, CENTRE, GROUP, Task};

    /// The bytes that a shuffle can choose from.
    pub const WINDOW: usize = 16;

    /// Adds up to two taps to each of 16 sums. Each half of them has its own window.
    #[derive(Default)]
    #[repr(C, align(32))]
    struct Shuffle {
        places: [[u8; 2]; 16],
        weights: [[i8; 2]; 16],
        starts: [u32; 2],
        /// Whether the sums are then complete.
        is_last: bool,
    }

    pub struct Shuffles(Vec<Shuffle>);

    impl Shuffles {
        /// Making them takes a tenth of a resize, and the next image often has the same width.
        pub fn of(task: Task) -> Rc<Self> {
            const MAX_KEPT: usize = 1 << 12;
            thread_local!(static LAST: Cell<Option<(Task, Rc<Shuffles>)>> = const { Cell::new(None) });
            let known = LAST.take().filter(|last| last.0 == task).map(|last| last.1);
            let shuffles = known.unwrap_or_else(|| Rc::new(Self::new(&Across::new(task), task.1 * task.3)));
            LAST.set((shuffles.0.len() <= MAX_KEPT).then(|| (task, shuffles.clone())));
            shuffles
        }

        fn new(Across { taps, count, channels }: &Across, row_len: usize) -> Self {
            let mut values = taps
                .chunks_exact(*count)
                .map(|taps| &taps[..taps.iter().rposition(|tap| tap.1 != 0).map_or(0, |last| last + 1)])
                .flat_map(|taps| (0..*channels).map(move |channel| (taps, channel)))
                .peekable();
            let mut shuffles = Vec::with_capacity((taps.len() * channels).div_ceil(16));
            while values.peek().is_some() {
                let mut left: [(&[(usize, i8)], usize); 16] =
                    std::array::from_fn(|_| values.next().unwrap_or_default());
                loop {
                    let mut shuffle = Shuffle::default();
                    for (half, left) in left.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                        let firsts =
                            left.iter().filter_map(|(taps, channel)| Some(taps.first()?.0 + channel));
                        let start = firsts.fold(row_len - WINDOW, usize::min);
                        shuffle.starts[half] = start as u32;
                        for (sum, (taps, channel)) in (8 * half..).zip(left) {
                            for slot in 0..2 {
                                // The instruction clips a pair's sum, unless their weights add up to a signed byte.
                                if let [(at, weight), rest @ ..] = *taps
                                    && at + *channel < start + WINDOW
                                    && weight.checked_add(shuffle.weights[sum][0]).is_some()
                                {
                                    shuffle.places[sum][slot] = (at + *channel - start) as u8;
                                    (shuffle.weights[sum][slot], *taps) = (*weight, rest);
                                }
                            }
                        }
                    }
                    let is_last = left.iter().all(|(taps, _)| taps.is_empty());
                    shuffles.push(Shuffle { is_last, ..shuffle });
                    if is_last {
                        break;
                    }
                }
            }
            Self(shuffles)
        }
    }

    fearless_simd::kernel!(
        pub fn across(avx2: Avx2, shuffles: &Shuffles, rows: [&[u8]; GROUP], sums: &mut [i16]) {
            // With lengths that are plainly the same, one check of bounds serves all rows.
            let len = rows[0].len();
            let rows = [rows[0], &rows[1][..len], &rows[2][..len], &rows[3][..len]];
            let blocks = sums.as_chunks_mut::<16>().0;
            let stride = blocks.len() / GROUP;
            let (mut totals, mut block) = ([_mm256_set1_epi16(CENTRE); GROUP], 0);
            for shuffle in &shuffles.0 {
                let (places, weights) = (bytemuck::cast(shuffle.places), bytemuck::cast(shuffle.weights));
                let (low, high) = (shuffle.starts[0] as usize, shuffle.starts[1] as usize);
                for (total, row) in totals.iter_mut().zip(rows) {
                    let low = bytemuck::pod_read_unaligned(&row[low..low + WINDOW]);
                    let both = _mm256_set_m128i(bytemuck::pod_read_unaligned(&row[high..high + WINDOW]), low);
                    *total = _mm256_add_epi16(
                        *total,
                        _mm256_maddubs_epi16(_mm256_shuffle_epi8(both, places), weights),
                    );
                }
                if shuffle.is_last {
                    for (row, total) in totals.iter_mut().enumerate() {
                        blocks[row * stride + block] = bytemuck::cast(*total);
                        *total = _mm256_set1_epi16(CENTRE);
                    }
                    block += 1;
                }
            }
        }
    );
}
