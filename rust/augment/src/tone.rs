//! Curves that map each grey level on its own. The arithmetic and rounding are imgaug's.

use serde::{Deserialize, Serialize};
use stoker_image::lookup::Table;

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
