//! Table look-up. Each function reads `source`, or `target` itself if there is none.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;

use fearless_simd::dispatch;
use stoker_runtime::{Result, simd};

use crate::buffer::planes;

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
        let simple = [
            Self::Shift { up: table[0], down: !table[255] },
            Self::Bits { keep: table[0] ^ table[255], flip: table[0] },
        ];
        // With AVX-512 a look-up is quicker than a product.
        #[cfg(target_arch = "x86_64")]
        if simd::level().as_avx512().is_some() {
            return simple.into_iter().find(gives_table).unwrap_or(Self::Look(table));
        }
        let least_factor =
            || (1..256).map(|level| (u32::from(table[level]) << 16).div_ceil(level as u32)).fold(0, u32::max);
        let scale =
            |factor: u32| Self::Scale { whole: (factor >> 16).min(127) as u8, fraction: factor as u16 };
        simple
            .into_iter()
            .chain(std::iter::once_with(least_factor).map(scale))
            .find(gives_table)
            .unwrap_or(Self::Look(table))
    }

    fn apply(self, source: Option<&[u8]>, target: &mut [u8]) {
        #[cfg(target_arch = "x86_64")]
        let (source, target) = match (self, simd::level().as_avx512(), simd::level().as_avx2()) {
            (Self::Look(table), Some(token), _) => {
                let ((blocks, tail), source) = (target.as_chunks_mut(), source.map(<[u8]>::as_chunks));
                avx512::look(token, table, source.map(|parts| parts.0), blocks);
                (source.map(|parts| parts.1), tail)
            }
            (Self::Scale { .. } | Self::Look(_), _, Some(token)) => {
                let ((blocks, tail), source) = (target.as_chunks_mut(), source.map(<[u8]>::as_chunks));
                avx2::apply(token, self, source.map(|parts| parts.0), blocks);
                (source.map(|parts| parts.1), tail)
            }
            _ => (source, target),
        };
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
            Self::Look(table) => map(source, target, |level| table[usize::from(level)]),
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
