//! Padding in every mode of `numpy.pad`, which pads above and below first and then the sides.

use serde::{Deserialize, Serialize};
use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

use crate::geometry::rearrange::gather;
use crate::{Border, Dtype, Image, View};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PadMode {
    /// Fades from the edge pixel to the fill value.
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
    fill: f64,
    target: &mut Image,
) -> Result<()> {
    let (inner, outer, dtype) = (source.shape(), target.shape(), source.dtype());
    let border = match mode {
        PadMode::Border(border) if !inner.is_empty() => border,
        _ => Border::Constant,
    };
    pad_with_border(source, top, left, border, fill, target)?;
    if inner.is_empty() || matches!(mode, PadMode::Border(_)) {
        return Ok(());
    }
    let (size, start) = (dtype.size(), left * outer.channels);
    let mut column = Line::new(dtype, outer.row_len(), top, inner.height, outer.height);
    for offset in start..start + inner.row_len() {
        checkpoint()?;
        column.extend(&mut target.data_mut()[offset * size..], mode, fill);
    }
    let mut across = Line::new(dtype, outer.channels, left, inner.width, outer.width);
    for row in target.rows_mut() {
        checkpoint()?;
        (0..outer.channels).for_each(|channel| across.extend(&mut row[channel * size..], mode, fill));
    }
    Ok(())
}

fn pad_with_border(
    source: View<'_>,
    top: usize,
    left: usize,
    border: Border,
    fill: f64,
    target: &mut Image,
) -> Result<()> {
    let (inner, outer, size) = (source.shape(), target.shape(), source.pixel_size());
    let filled = source.dtype().encode(&[fill]).repeat(outer.row_len());
    let (start, end) = (left * size, (left + inner.width) * size);
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        let Some(y) = border.resolve(y as i64 - top as i64, inner.height) else {
            row.copy_from_slice(&filled);
            continue;
        };
        let line = source.row(y);
        row[start..end].copy_from_slice(line);
        for (part, first) in [(0..start, -(left as i64)), (end..row.len(), inner.width as i64)] {
            if border == Border::Constant {
                row[part.clone()].copy_from_slice(&filled[part]);
            } else {
                let column = |x: usize| border.resolve(first + x as i64, inner.width).unwrap_or(0);
                gather(size, &mut row[part], |x| &line[column(x) * size..]);
            }
        }
    }
    Ok(())
}

/// One channel of a row or column: `len` values, of which `known` are set, after `before` unset ones.
struct Line {
    dtype: Dtype,
    /// The stride, in bytes.
    stride: usize,
    before: usize,
    known: Vec<f64>,
    len: usize,
}

impl Line {
    fn new(dtype: Dtype, stride: usize, before: usize, known: usize, len: usize) -> Self {
        Self { dtype, stride: stride * dtype.size(), before, known: vec![0.0; known], len }
    }

    fn extend(&mut self, bytes: &mut [u8], mode: PadMode, fill: f64) {
        let Self { dtype, stride, before, len, .. } = *self;
        let after = len - before - self.known.len();
        if before + after == 0 {
            return;
        }
        let at = |index: usize| index * stride..index * stride + dtype.size();
        let known = (before..).zip(&mut self.known);
        match dtype {
            Dtype::U8 => known.for_each(|(index, value)| *value = bytes[index * stride].into()),
            _ => known
                .for_each(|(index, value)| dtype.load_inline(&bytes[at(index)], std::slice::from_mut(value))),
        }
        let (first, last) = (self.known[0], self.known[self.known.len() - 1]);
        let level = statistic(mode, &mut self.known);
        let ramp = |edge: f64, step: usize, steps: usize| {
            let level = step as f64 * ((edge - fill) / steps as f64) + fill;
            if dtype.is_float() { level } else { level.floor() }
        };
        for step in 0..before {
            dtype.store_inline(&[level.unwrap_or_else(|| ramp(first, step, before))], &mut bytes[at(step)]);
        }
        for step in 0..after {
            dtype.store_inline(
                &[level.unwrap_or_else(|| ramp(last, step, after))],
                &mut bytes[at(len - 1 - step)],
            );
        }
    }
}

fn statistic(mode: PadMode, values: &mut [f64]) -> Option<f64> {
    let count = values.len();
    match mode {
        PadMode::Maximum => values.iter().copied().reduce(f64::max),
        PadMode::Minimum => values.iter().copied().reduce(f64::min),
        PadMode::Mean => Some(values.iter().sum::<f64>() / count as f64),
        PadMode::Median => {
            let (below, &mut high, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
            let low = below.iter().copied().max_by(f64::total_cmp).filter(|_| count.is_multiple_of(2));
            Some((low.unwrap_or(high) + high) / 2.0)
        }
        PadMode::LinearRamp | PadMode::Border(_) => None,
    }
}
