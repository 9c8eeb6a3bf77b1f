//! Curves that map each grey level on its own. The arithmetic and rounding are imgaug's.

use serde::{Deserialize, Serialize};
use stoker_image::lookup::Table;
use stoker_image::{Dtype, Image, real};
use stoker_runtime::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Curve {
    Add,
    Multiply,
    LinearContrast,
    Gamma,
}

impl Curve {
    fn table(self, value: f64) -> Table {
        let value = value as f32;
        // The cast both clips and rounds down.
        let tabulate = |curve: &dyn Fn(f32) -> f32| std::array::from_fn(|level| curve(level as f32) as u8);
        match self {
            Self::Add => tabulate(&|level| level + value.round_ties_even()),
            Self::Multiply => tabulate(&|level| level * value),
            Self::LinearContrast => tabulate(&|level| 127.0 + value * (level - 127.0)),
            // Raised in double precision, so that the table does not depend on the platform's `powf`.
            Self::Gamma => tabulate(&|level| f64::from(level / 255.0).powf(f64::from(value)) as f32 * 255.0),
        }
    }

    /// For dtypes other than uint8.
    pub fn apply(self, values: &[f64], image: &mut Image) -> Result<()> {
        let dtype = image.dtype();
        let [low, high] = if dtype.is_float() { [-1.0, 1.0] } else { dtype.range() };
        let centre = if dtype == Dtype::Bool { 0.5 } else { ((low + high) / 2.0).trunc() };
        let curve = |level: f64, value: f64| match self {
            Self::Add => level + value,
            Self::Multiply => level * value,
            Self::LinearContrast => centre + value * (level - centre),
            Self::Gamma => ((level.abs() / high).powf(value) * high).copysign(level),
        };
        real::change_rows(image, |_, row| {
            row.iter_mut()
                .zip(values.iter().cycle())
                .for_each(|(level, &value)| *level = curve(*level, value));
        })
    }

    /// Makes `tables` do what they did, followed by this curve. No tables stands for no change.
    pub fn append_to(self, tables: &mut Vec<Table>, values: &[f64]) {
        let next: Vec<Table> = values.iter().map(|&value| self.table(value)).collect();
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
