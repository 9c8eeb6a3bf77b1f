//! The pass across with byte shuffles, as many as each 16 sums need.

use std::arch::x86_64::*;

use super::{Across, CENTRE, GROUP};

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
    pub fn new(Across { taps, count, channels }: &Across, row_len: usize) -> Self {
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
                    let firsts = left.iter().filter_map(|(taps, channel)| Some(taps.first()?.0 + channel));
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
