//! The pass across with byte permutations, each of which brings two taps to each of 32 sums.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};
use stoker_runtime::buffer::prefetch;

use super::{Across, CENTRE, GROUP};

/// The bytes that a permutation of two vectors can choose from.
const WINDOW: usize = 128;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Permutation {
    places: [[u8; 2]; 32],
    weights: [[i8; 2]; 32],
}

pub struct Permutations {
    /// For each 32 sums, where their window starts, and one permutation or two.
    starts: Vec<usize>,
    permutations: Vec<Permutation>,
    /// Whether some window is more than one vector.
    is_wide: bool,
}

impl Permutations {
    /// `None` if the rows shrink too far for the windows, or are shorter than one.
    pub fn new(Across { taps, count, channels }: &Across, row_len: usize) -> Option<Self> {
        let (sums, pairs) = (taps.len() / count * channels, count.div_ceil(2));
        let (mut starts, mut span) = (Vec::with_capacity(sums.div_ceil(32)), 0);
        for first in (0..sums).step_by(32) {
            // Taps are in the order of their places.
            let (first, last) = (first / channels, (first + 31).min(sums - 1) / channels);
            starts.push(taps[first * count].0);
            span = span.max(taps[last * count + count - 1].0 + channels - taps[first * count].0);
        }
        if span > WINDOW || pairs > 2 || row_len < WINDOW {
            return None;
        }
        let is_wide = span > WINDOW / 2;
        starts
            .iter_mut()
            .for_each(|start| *start = (*start).min(row_len - if is_wide { WINDOW } else { WINDOW / 2 }));
        let blank = Permutation { places: [[0; 2]; 32], weights: [[0; 2]; 32] };
        let mut permutations = vec![blank; starts.len() * pairs];
        for (pixel, taps) in taps.chunks_exact(*count).enumerate() {
            for (number, pair) in taps.chunks(2).enumerate() {
                let (first, second) = (pair[0], pair.get(1).copied().unwrap_or((pair[0].0, 0)));
                // The instruction clips a pair's sum, unless their weights add up to a signed byte.
                first.1.checked_add(second.1)?;
                for (channel, sum) in (0..*channels).zip(pixel * channels..) {
                    let (permutation, start) =
                        (&mut permutations[sum / 32 * pairs + number], starts[sum / 32]);
                    permutation.places[sum % 32] = [first.0, second.0].map(|at| (at + channel - start) as u8);
                    permutation.weights[sum % 32] = [first.1, second.1];
                }
            }
        }
        Some(Self { starts, permutations, is_wide })
    }
}

fearless_simd::kernel!(
    pub fn across(avx512: Avx512, tables: &Permutations, rows: [&[u8]; GROUP], sums: &mut [i16]) {
        match (tables.is_wide, tables.permutations.len() > tables.starts.len()) {
            (false, false) => weigh::<64, 1>(tables, rows, sums),
            (false, true) => weigh::<64, 2>(tables, rows, sums),
            (true, false) => weigh::<WINDOW, 1>(tables, rows, sums),
            (true, true) => weigh::<WINDOW, 2>(tables, rows, sums),
        }
    }
);

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn weigh<const BYTES: usize, const PAIRS: usize>(
    tables: &Permutations,
    rows: [&[u8]; GROUP],
    sums: &mut [i16],
) {
    // With lengths that are plainly the same, one check of bounds serves all rows.
    let len = rows[0].len();
    let rows = [rows[0], &rows[1][..len], &rows[2][..len], &rows[3][..len]];
    // About as far on lie the next rows, which are seldom in the cache.
    let ahead = rows[GROUP - 1].as_ptr().addr() - rows[0].as_ptr().addr() + len;
    let blocks = sums.as_chunks_mut::<32>().0;
    let stride = blocks.len() / GROUP;
    for (block, (&start, permutations)) in
        tables.starts.iter().zip(tables.permutations.as_chunks::<PAIRS>().0).enumerate()
    {
        for (number, row) in rows.iter().enumerate() {
            let (window, mut total) = (&row[start..start + BYTES], _mm512_set1_epi16(CENTRE));
            prefetch(window.as_ptr().wrapping_add(ahead));
            let (low, high) = (pod_read_unaligned(&window[..64]), pod_read_unaligned(&window[BYTES - 64..]));
            for Permutation { places, weights } in permutations {
                let levels = match BYTES {
                    WINDOW => _mm512_permutex2var_epi8(low, cast(*places), high),
                    _ => _mm512_permutexvar_epi8(cast(*places), low),
                };
                total = _mm512_add_epi16(total, _mm512_maddubs_epi16(levels, cast(*weights)));
            }
            blocks[number * stride + block] = cast(total);
        }
    }
}
