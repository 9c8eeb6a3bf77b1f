//! Curves that map each grey level on its own. The arithmetic and rounding are imgaug's.

use serde::{Deserialize, Serialize};
use stoker_image::buffer::real;
use stoker_image::colour::lookup::Table;
use stoker_image::{Dtype, Image};
use stoker_runtime::Result;

/// Each has a value for all channels, or one for each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Curve {
    Add,
    Multiply,
    /// Multiplies, and rounds to the nearest level.
    Scale,
    LinearContrast,
    Gamma,
    Log,
    /// The values are gains, and there are as many cutoffs.
    Sigmoid {
        cutoffs: Vec<f64>,
    },
    /// The values count the bins, and levels go to the start or the centre of theirs. For uint8.
    Quantise {
        centred: bool,
    },
    /// For uint8: the 256 new levels of each channel, before they are rounded down. The values only count the channels.
    Table(Vec<f64>),
    /// Where the value is over a half, it mirrors the levels from `threshold` on, or those below, within `range`.
    Invert {
        range: [f64; 2],
        threshold: Option<f64>,
        above: bool,
    },
}

impl Curve {
    fn table(&self, channel: usize, value: f64) -> Table {
        // The cast both clips and rounds down.
        fn tabulate(curve: impl Fn(f32) -> f32) -> Table {
            std::array::from_fn(|level| curve(level as f32) as u8)
        }
        let single = value as f32;
        match *self {
            Self::Table(ref levels) => {
                let own = levels.as_chunks().0.get(channel);
                own.map_or_else(|| tabulate(|level| level), |own: &[f64; 256]| own.map(|level| level as u8))
            }
            Self::Add => tabulate(|level| level + single.round_ties_even()),
            Self::Multiply => tabulate(|level| level * single),
            Self::Scale => tabulate(|level| (level * single).round_ties_even()),
            Self::LinearContrast => tabulate(|level| 127.0 + single * (level - 127.0)),
            // In double precision, so that the tables do not depend on the platform's `powf` and its kin.
            Self::Gamma => tabulate(|level| f64::from(level / 255.0).powf(f64::from(single)) as f32 * 255.0),
            Self::Log | Self::Sigmoid { .. } => {
                tabulate(|level| self.at(level.into(), channel, value, [127.0, 255.0]) as f32)
            }
            Self::Quantise { .. } if value >= 256.0 => tabulate(|level| level),
            Self::Quantise { centred } => {
                let width = (256.0 / value) as f32;
                tabulate(|level| {
                    ((level / width).floor() * width + if centred { width / 2.0 } else { 0.0 })
                        .round_ties_even()
                })
            }
            Self::Invert { range: [low, high], .. } => tabulate(|level| match f64::from(level) {
                level if self.selects(level, value) => (high - (level - low).abs()).max(low) as f32,
                _ => level,
            }),
        }
    }

    fn selects(&self, level: f64, value: f64) -> bool {
        matches!(*self, Self::Invert { threshold, above, .. } if value > 0.5 && threshold.is_none_or(|edge| (level >= edge) == above))
    }

    #[inline(always)]
    fn at(&self, level: f64, channel: usize, value: f64, [centre, top]: [f64; 2]) -> f64 {
        match *self {
            Self::Add => level + value,
            Self::Multiply | Self::Scale => level * value,
            Self::LinearContrast => centre + value * (level - centre),
            Self::Gamma => ((level.abs() / top).powf(value) * top).copysign(level),
            Self::Log => (1.0 + level.abs() / top).log2().copysign(level) * top * value,
            Self::Sigmoid { ref cutoffs } => {
                let cutoff = cutoffs.get(channel).copied().unwrap_or(0.5);
                top / (1.0 + (value * (cutoff - level / top)).exp())
            }
            Self::Invert { range: [low, high], .. } if self.selects(level, value) => {
                if low == -high {
                    -level
                } else {
                    (low + high) - level.clamp(low, high)
                }
            }
            Self::Invert { .. } | Self::Quantise { .. } | Self::Table(_) => level,
        }
    }

    /// Applies the curve to an image of any dtype but uint8, which goes through tables.
    pub fn apply(&self, values: &[f64], image: &mut Image) -> Result<()> {
        let (dtype, channels) = (image.dtype(), values.iter().copied().enumerate().cycle());
        if let (Self::Invert { .. }, Dtype::I64 | Dtype::U64) = (self, dtype) {
            // Floats would lose the low bits.
            for (bits, (_, value)) in
                bytemuck::cast_slice_mut::<u8, u64>(image.data_mut()).iter_mut().zip(channels)
            {
                if self.selects(if dtype == Dtype::I64 { *bits as i64 as f64 } else { *bits as f64 }, value) {
                    *bits = !*bits;
                }
            }
            return Ok(());
        }
        let [low, high] = if dtype.is_float() { [-1.0, 1.0] } else { dtype.range() };
        let centre = if dtype == Dtype::Bool { 0.5 } else { ((low + high) / 2.0).trunc() };
        let along: Vec<f64> = values.iter().copied().cycle().take(image.shape().row_len()).collect();
        real::change_rows(image, |_, row| {
            let pairs = row.iter_mut().zip(&along);
            // The curves that are quick to compute get loops of their own, which vectorise.
            match self {
                Self::Add => pairs.for_each(|(level, value)| *level += value),
                Self::Multiply | Self::Scale => pairs.for_each(|(level, value)| *level *= value),
                _ => {
                    for ((level, _), (channel, value)) in pairs.zip(channels.clone()) {
                        *level = self.at(*level, channel, value, [centre, high]);
                    }
                }
            }
        })
    }

    /// Applies a curve for uint8 to floats from 0 to 255, without rounding. A table's entries are joined by lines.
    pub(super) fn apply_deep(&self, values: &[f64], image: &mut Image) -> Result<()> {
        real::change_rows(image, |_, row| {
            for (level, (channel, &value)) in row.iter_mut().zip(values.iter().enumerate().cycle()) {
                let changed = match self {
                    Self::Table(levels) => {
                        let below = (*level as usize).min(254);
                        let [low, high] = [below, below + 1].map(|entry| levels[256 * channel + entry]);
                        low + (high - low) * (*level - below as f64)
                    }
                    _ => self.at(*level, channel, value, [127.0, 255.0]),
                };
                *level = changed.clamp(0.0, 255.0);
            }
        })
    }

    /// Makes `tables` do what they did, followed by this curve. No tables stands for no change.
    pub fn append_to(&self, tables: &mut Vec<Table>, values: &[f64]) {
        let next: Vec<Table> =
            values.iter().enumerate().map(|(channel, &value)| self.table(channel, value)).collect();
        let Some(&first) = tables.first() else {
            *tables = next;
            return;
        };
        tables.resize(tables.len().max(next.len()), first);
        for (table, next) in tables.iter_mut().zip(next.iter().cycle()) {
            *table = table.map(|level| next[usize::from(level)]);
        }
    }
}
