//! Table look-up. Each function reads `source`, or `target` itself if there is none.

use fearless_simd::dispatch;
use stoker_runtime::{Result, simd};

use crate::planes;

pub type Table = [u8; 256];

/// `tables` holds one table for all channels, or one for each. None stands for no change.
pub fn apply(tables: &[Table], source: Option<&[u8]>, target: &mut [u8]) -> Result<()> {
    match tables {
        [table] => Method::of(table).apply(source, target),
        [first, second, third] => {
            let methods = [first, second, third].map(Method::of);
            planes::change(source, target, |planes| {
                methods.iter().zip(planes).for_each(|(method, plane)| method.apply(None, plane));
            })?;
        }
        _ => {
            source.inspect(|source| target.copy_from_slice(source));
            for pixel in target.chunks_exact_mut(tables.len().max(1)).take_while(|_| !tables.is_empty()) {
                pixel.iter_mut().zip(tables).for_each(|(value, table)| *value = table[usize::from(*value)]);
            }
        }
    }
    Ok(())
}

/// Arithmetic is several times as fast as a look-up, so it stands in wherever it gives the same table.
#[derive(Clone, Copy)]
enum Method<'a> {
    Shift {
        up: u8,
        down: u8,
    },
    /// Flips some bits of those that it keeps.
    Bits {
        keep: u8,
        flip: u8,
    },
    Scale {
        whole: u8,
        fraction: u16,
    },
    Look(&'a Table),
}

impl<'a> Method<'a> {
    fn of(table: &'a Table) -> Self {
        let levels: Table = std::array::from_fn(|level| level as u8);
        let gives_table = |method: &Self| {
            let mut found = [0; 256];
            method.apply(Some(&levels), &mut found);
            found == *table
        };
        let least_factor =
            || (1..256).map(|level| (u32::from(table[level]) << 16).div_ceil(level as u32)).fold(0, u32::max);
        let scale = |factor: u32| Self::Scale { whole: (factor >> 16) as u8, fraction: factor as u16 };
        [
            Self::Shift { up: table[0], down: !table[255] },
            Self::Bits { keep: table[0] ^ table[255], flip: table[0] },
        ]
        .into_iter()
        .chain(std::iter::once_with(least_factor).map(scale))
        .find(gives_table)
        .unwrap_or(Self::Look(table))
    }

    fn apply(self, source: Option<&[u8]>, target: &mut [u8]) {
        macro_rules! each {
            (|$level:ident| $result:expr) => {
                dispatch!(simd::level(), _simd => map(source, target, #[inline(always)] move |$level: u8| $result))
            };
        }
        match self {
            Self::Shift { up, down } => each!(|level| level.saturating_add(up).saturating_sub(down)),
            Self::Bits { keep, flip } => each!(|level| level & keep ^ flip),
            Self::Scale { whole, fraction } => each!(|level| {
                let part = ((u32::from(level) * u32::from(fraction)) >> 16) as u16;
                (u16::from(level) * u16::from(whole) + part).min(255) as u8
            }),
            Self::Look(table) => look(table, source, target),
        }
    }
}

#[inline(always)]
fn map(source: Option<&[u8]>, target: &mut [u8], change: impl Fn(u8) -> u8) {
    match source {
        Some(source) => target.iter_mut().zip(source).for_each(|(to, &from)| *to = change(from)),
        None => target.iter_mut().for_each(|level| *level = change(*level)),
    }
}

fn look(table: &Table, source: Option<&[u8]>, target: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    let (source, target) = match simd::level().as_avx2() {
        Some(avx2) => {
            let ((blocks, tail), source) = (target.as_chunks_mut(), source.map(<[u8]>::as_chunks));
            look_avx2(avx2, table, source.map(|parts| parts.0), blocks);
            (source.map(|parts| parts.1), tail)
        }
        None => (source, target),
    };
    map(source, target, |level| table[usize::from(level)]);
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// A byte shuffle looks up 16 entries and gives 0 for a negative index. Lowering the index by 16
    /// at each step makes a value collect every row up to its own, so rows are stored as XOR differences.
    fn look_avx2(avx2: Avx2, table: &Table, source: Option<&[[u8; 32]]>, blocks: &mut [[u8; 32]]) {
        use std::arch::x86_64::*;

        let rows: [__m128i; 16] = bytemuck::cast(*table);
        let mut steps = [_mm256_setzero_si256(); 16];
        for (index, step) in steps.iter_mut().enumerate() {
            let row = if index % 8 == 0 { rows[index] } else { _mm_xor_si128(rows[index], rows[index - 1]) };
            *step = _mm256_broadcastsi128_si256(row);
        }
        for (number, block) in blocks.iter_mut().enumerate() {
            let mut low: __m256i = bytemuck::cast(*source.map_or(&*block, |source| &source[number]));
            let mut high = _mm256_xor_si256(low, _mm256_set1_epi8(i8::MIN));
            let mut found = _mm256_setzero_si256();
            for index in 0..8 {
                found = _mm256_xor_si256(found, _mm256_shuffle_epi8(steps[index], low));
                found = _mm256_xor_si256(found, _mm256_shuffle_epi8(steps[index + 8], high));
                low = _mm256_subs_epi8(low, _mm256_set1_epi8(16));
                high = _mm256_subs_epi8(high, _mm256_set1_epi8(16));
            }
            *block = bytemuck::cast(found);
        }
    }
);
