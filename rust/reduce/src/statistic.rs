//! Means and variances in one call, by the arithmetic that the facade does for the other backends.

use fearless_simd::dispatch;
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Result, simd};

use crate::{Fold, Summand};

#[derive(Clone, Copy)]
pub enum Statistic {
    Sum,
    Mean,
    /// The variance, or its root.
    Spread {
        ddof: f64,
        is_root: bool,
    },
}

impl Statistic {
    /// `fold` is one of values, without a mask.
    pub fn run(
        self,
        fold: &Fold<'_, f64>,
        threads: usize,
        interrupt: Interrupt<'_>,
        results: &mut [f64],
    ) -> Result<()> {
        let count = fold.terms() as f64;
        fold.in_turns(threads, interrupt, results, &|add, _, results| {
            add(Summand::Value, results)?;
            if !matches!(self, Self::Sum) {
                results.iter_mut().for_each(|sum| *sum /= count);
            }
            if let Self::Spread { ddof, is_root } = self {
                let mut sums = vec![[0.0; 2]; results.len()];
                add(Summand::Deviation(results), sums.as_flattened_mut())?;
                spreads(&sums, count, (count - ddof).max(0.0), is_root, results);
            }
            Ok(())
        })
    }
}

fn spreads(sums: &[[f64; 2]], count: f64, divisor: f64, is_root: bool, results: &mut [f64]) {
    dispatch!(simd::level(), _simd => {
        for (result, &[deviations, squares]) in results.iter_mut().zip(sums) {
            // The deviations add up to what rounding the mean lost.
            let corrected = (squares - deviations * (deviations / count)).max(0.0);
            *result = if squares.is_finite() { corrected } else { squares } / divisor;
        }
        if is_root {
            results.iter_mut().for_each(|variance| *variance = variance.sqrt());
        }
    });
}
