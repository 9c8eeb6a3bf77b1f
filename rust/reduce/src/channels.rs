//! Exact sums and sums of squares for each channel of images of bytes.

use std::sync::Mutex;

use fearless_simd::{dispatch, prelude::*, u8x32, u16x16, u32x8};
use stoker_runtime::buffer::prefetch;
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::process::lock;
use stoker_runtime::{Result, pool, simd};

const VECTOR: usize = 32;
/// So many bytes add up within 16 bits.
const ROWS: usize = 256;
const PIECE: usize = 192 << 10;

/// In `bytes`, each of `channels` has `plane` bytes in turn. Gives each one's sum and sum of squares.
pub fn byte_moments(
    bytes: &[u8],
    channels: usize,
    plane: usize,
    threads: usize,
    interrupt: Interrupt<'_>,
) -> Result<Vec<[u64; 2]>> {
    let totals = Mutex::new(vec![[0; 2]; channels]);
    let (stretch, interleaved) = if plane == 1 { (bytes.len(), channels) } else { (plane, 1) };
    // A row is the fewest vectors after which the channels start over.
    let row = VECTOR * (interleaved >> interleaved.trailing_zeros().min(5));
    let pieces = bytes.chunks(stretch.max(1)).enumerate().flat_map(|(number, stretch)| {
        stretch.chunks(PIECE.next_multiple_of(row * ROWS)).map(move |piece| (number % channels, piece))
    });
    pool::share(threads, interrupt, pieces, |columns: &mut Vec<[u64; 2]>, (first_channel, piece)| {
        columns.clear();
        columns.resize(row, [0; 2]);
        #[cfg(target_arch = "x86_64")]
        let piece = match simd::level().as_avx512().filter(|_| interleaved <= avx512::MOST_CHANNELS) {
            Some(token) => &piece[avx512::add_pixels(token, piece, &mut columns[..interleaved])..],
            None => piece,
        };
        add_columns(piece, columns);
        let mut totals = lock(&totals);
        for (column, channel) in columns.iter().zip((first_channel..first_channel + interleaved).cycle()) {
            totals[channel] = [totals[channel][0] + column[0], totals[channel][1] + column[1]];
        }
    })?;
    Ok(lock(&totals).clone())
}

fn add_columns(bytes: &[u8], columns: &mut [[u64; 2]]) {
    let row = columns.len();
    let (whole, tail) = bytes.split_at(bytes.len() - bytes.len() % row);
    dispatch!(simd::level(), simd => for block in whole.chunks(row * ROWS) {
        add_block(simd, block, columns);
    });
    for (column, byte) in columns.iter_mut().zip(tail.iter().copied().map(u64::from)) {
        *column = [column[0] + byte, column[1] + byte * byte];
    }
}

#[inline(always)]
fn add_block<S: Simd>(simd: S, block: &[u8], columns: &mut [[u64; 2]]) {
    let (vectors, columns) = (block.as_chunks::<VECTOR>().0, columns.as_chunks_mut::<VECTOR>().0);
    let row = columns.len();
    for (mut at, columns) in columns.iter_mut().enumerate() {
        // Each is for the even bytes, and then for the odd ones.
        let mut sums = [u16x16::splat(simd, 0); 2];
        let (mut paired, mut upper) = ([u32x8::splat(simd, 0); 2], [u32x8::splat(simd, 0); 2]);
        while let Some(bytes) = vectors.get(at) {
            // The passes over this block fetch the next between them.
            prefetch(bytes.as_ptr().wrapping_add(block.len()));
            at += row;
            let words: u16x16<_> = u8x32::load_array_ref(simd, bytes).bitcast();
            for (parity, values) in [(0, words & 0xFF), (1, words >> 8)] {
                let squares: u32x8<_> = (values * values).bitcast();
                sums[parity] += values;
                paired[parity] += squares;
                upper[parity] += squares >> 16;
            }
        }
        for parity in 0..2 {
            // Two squares were added as one number, which may have wrapped; the upper's sum gives the lower's.
            let squares = [(paired[parity] - (upper[parity] << 16)).to_array(), upper[parity].to_array()];
            for (word, sum) in sums[parity].to_array().into_iter().enumerate() {
                columns[2 * word + parity][0] += u64::from(sum);
                columns[2 * word + parity][1] += u64::from(squares[word % 2][word / 2]);
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    /// Each word of a vector takes four bytes of one channel.
    pub const MOST_CHANNELS: usize = 16;
    /// So many products of a byte and a signed byte add up within 31 bits, four at a time.
    const STEPS: usize = 1 << 14;

    fearless_simd::kernel!(
        /// Adds whole pixels to the totals of their `channels`, and gives the number of bytes that it took.
        pub fn add_pixels(avx512: Avx512, bytes: &[u8], channels: &mut [[u64; 2]]) -> usize {
            let count = channels.len();
            let words = MOST_CHANNELS / count * count;
            let order: [u8; 64] = std::array::from_fn(|place| {
                let (word, pixel) = (place / 4, place % 4);
                ((word / count * 4 + pixel) * count + word % count) as u8
            });
            let (order, ones, sign) = (cast(order), _mm512_set1_epi8(1), _mm512_set1_epi8(i8::MIN));
            let (stride, mut at) = (4 * words, 0);
            while bytes.len() >= at + stride + 64 {
                let mut held = [[_mm512_setzero_si512(); 2]; 2];
                for _ in 0..STEPS.min((bytes.len() - at + stride - 64) / (2 * stride)) {
                    for [sums, products] in &mut held {
                        let levels = _mm512_permutexvar_epi8(order, pod_read_unaligned(&bytes[at..at + 64]));
                        *sums = _mm512_dpbusd_epi32(*sums, levels, ones);
                        // One factor must be signed, so this is x * (x - 128).
                        *products = _mm512_dpbusd_epi32(*products, levels, _mm512_xor_si512(levels, sign));
                        at += stride;
                    }
                }
                for [sums, products] in cast::<_, [[[i32; 16]; 2]; 2]>(held) {
                    for word in 0..words {
                        let (sum, totals) = (i64::from(sums[word]), &mut channels[word % count]);
                        totals[0] += sum as u64;
                        totals[1] += (i64::from(products[word]) + 128 * sum) as u64;
                    }
                }
            }
            at
        }
    );
}
