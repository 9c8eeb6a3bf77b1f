//! Padding in every mode of `numpy.pad`, which pads above and below first and then the sides.

use serde::{Deserialize, Serialize};
use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

use crate::{Border, Image, View};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PadMode {
    /// From the edge pixel down to the fill value.
    LinearRamp,
    Maximum,
    Mean,
    Median,
    Minimum,
    #[serde(untagged)]
    Border(Border),
}

/// Places `source` at (`top`, `left`) in `target` and makes up the rest.
pub fn pad(
    source: View<'_>,
    top: usize,
    left: usize,
    mode: PadMode,
    fill: u8,
    target: &mut Image,
) -> Result<()> {
    let (inner, outer) = (source.shape(), target.shape());
    let mode = if inner.is_empty() { PadMode::Border(Border::Constant) } else { mode };
    if let PadMode::Border(border) = mode {
        return pad_with_border(source, top, left, border, fill, target);
    }
    let start = left * outer.channels;
    for (y, row) in target.rows_mut().skip(top).take(inner.height).enumerate() {
        row[start..][..inner.row_len()].copy_from_slice(source.row(y));
    }
    let column = Line { stride: outer.row_len(), before: top, known: inner.height, len: outer.height };
    for offset in start..start + inner.row_len() {
        checkpoint()?;
        column.extend(&mut target.data_mut()[offset..], mode, fill);
    }
    let across = Line { stride: outer.channels, before: left, known: inner.width, len: outer.width };
    for row in target.rows_mut() {
        checkpoint()?;
        (0..outer.channels).for_each(|channel| across.extend(&mut row[channel..], mode, fill));
    }
    Ok(())
}

fn pad_with_border(
    source: View<'_>,
    top: usize,
    left: usize,
    border: Border,
    fill: u8,
    target: &mut Image,
) -> Result<()> {
    let (inner, outer) = (source.shape(), target.shape());
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        let Some(y) = border.resolve(y as i64 - top as i64, inner.height) else {
            row.fill(fill);
            continue;
        };
        row[left * outer.channels..][..inner.row_len()].copy_from_slice(source.row(y));
        for x in (0..left).chain(left + inner.width..outer.width) {
            let pixel = &mut row[x * outer.channels..][..outer.channels];
            match border.resolve(x as i64 - left as i64, inner.width) {
                Some(x) => pixel.copy_from_slice(source.pixel(y, x)),
                None => pixel.fill(fill),
            }
        }
    }
    Ok(())
}

/// One channel of a row or column: `len` values, of which `known` are set, after `before` unset ones.
struct Line {
    stride: usize,
    before: usize,
    known: usize,
    len: usize,
}

impl Line {
    fn extend(&self, values: &mut [u8], mode: PadMode, fill: u8) {
        let Self { stride, before, known, len } = *self;
        let after = len - before - known;
        let level = statistic(mode, values[before * stride..].iter().step_by(stride).take(known));
        let (first, last) = (values[before * stride], values[(before + known - 1) * stride]);
        let ramp = |edge: u8, step: usize, steps: usize| {
            (step as f64 * ((f64::from(edge) - f64::from(fill)) / steps as f64) + f64::from(fill)) as u8
        };
        for step in 0..before {
            values[step * stride] = level.unwrap_or_else(|| ramp(first, step, before));
        }
        for step in 0..after {
            values[(len - 1 - step) * stride] = level.unwrap_or_else(|| ramp(last, step, after));
        }
    }
}

fn statistic<'a>(mode: PadMode, values: impl ExactSizeIterator<Item = &'a u8>) -> Option<u8> {
    let count = values.len();
    let average = |sum: u64, count: usize| Some((sum as f64 / count as f64).round_ties_even() as u8);
    match mode {
        PadMode::Maximum => values.max().copied(),
        PadMode::Minimum => values.min().copied(),
        PadMode::Mean => average(values.map(|&value| u64::from(value)).sum(), count),
        PadMode::Median => {
            let mut histogram = [0; 256];
            values.for_each(|&value| histogram[usize::from(value)] += 1);
            let at_rank = |rank: usize| {
                let mut seen = 0;
                let reached = |count: &usize| {
                    seen += count;
                    seen > rank
                };
                histogram.iter().position(reached).unwrap_or(0) as u64
            };
            average(at_rank((count - 1) / 2) + at_rank(count / 2), 2)
        }
        PadMode::LinearRamp | PadMode::Border(_) => None,
    }
}
