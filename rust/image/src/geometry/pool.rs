//! One value for each block of pixels. The image is first padded evenly to whole blocks.

use serde::{Deserialize, Serialize};
use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

use crate::buffer::real::{Level, Real, with_levels};
use crate::geometry::rearrange::gather;
use crate::{Border, Dtype, Image, Shape, View};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Statistic {
    Mean,
    Max,
    Min,
    Median,
}

/// The largest block for which sorting whole rows pays.
const MAX_SORTED: usize = 100;

/// `block` is a height and a width. An integer loses its fraction.
pub fn pool(source: View<'_>, block: [usize; 2], statistic: Statistic, target: &mut Image) -> Result<()> {
    if (statistic, source.dtype()) == (Statistic::Median, Dtype::U8) && block[0] * block[1] <= MAX_SORTED {
        return byte_medians(source, block, target);
    }
    with_levels!(source, |levels| match statistic {
        Statistic::Mean => reduce(levels, source.shape(), block, Border::Reflect, target, |values| values
            .iter()
            .sum::<f64>()
            / values.len() as f64),
        Statistic::Max =>
            reduce(levels, source.shape(), block, Border::Edge, target, |values| extreme(values, |a, b| a
                > b)),
        Statistic::Min =>
            reduce(levels, source.shape(), block, Border::Edge, target, |values| extreme(values, |a, b| a
                < b)),
        Statistic::Median => reduce(levels, source.shape(), block, Border::Reflect, target, median),
    })
}

fn extreme(values: &[f64], beats: impl Fn(f64, f64) -> bool) -> f64 {
    values.iter().fold(values[0], |best, &value| if beats(value, best) { value } else { best })
}

fn median(values: &mut [f64]) -> f64 {
    let count = values.len();
    if count <= 25 {
        // An insertion sort without branches, which a photograph's values would make hard to predict.
        for end in 1..count {
            let mut carried = values[end];
            for value in &mut values[..end] {
                (*value, carried) = (
                    if *value < carried { *value } else { carried },
                    if carried > *value { carried } else { *value },
                );
            }
            values[end] = carried;
        }
        return if count % 2 == 1 {
            values[count / 2]
        } else {
            (values[count / 2 - 1] + values[count / 2]) / 2.0
        };
    }
    let (below, &mut middle, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 { middle } else { (extreme(below, |a, b| a > b) + middle) / 2.0 }
}

/// Where each padded row starts in the image, and each padded column in a row.
fn starts(from: Shape, to: Shape, block: [usize; 2], border: Border) -> [Vec<usize>; 2] {
    [0, 1].map(|axis| {
        let (padded, len) = (to.size()[axis] * block[axis], from.size()[axis]);
        let places = (0..padded).map(|at| border.resolve(at as i64 - ((padded - len) / 2) as i64, len));
        places.map(|place| place.unwrap_or(0) * [from.row_len(), from.channels][axis]).collect()
    })
}

/// An insertion sort of all blocks of a row at once.
fn byte_medians(source: View<'_>, [rows, columns]: [usize; 2], target: &mut Image) -> Result<()> {
    let (to, count) = (target.shape(), rows * columns);
    let [down, across] = starts(source.shape(), to, [rows, columns], Border::Reflect);
    let stride = to.row_len().next_multiple_of(64);
    let mut ranks = vec![0; count * stride];
    for (row, down) in target.rows_mut().zip(down.chunks_exact(rows)) {
        checkpoint()?;
        for place in 0..count {
            let (sorted, rest) = ranks.split_at_mut(place * stride);
            let (line, across) = (&source.data()[down[place / columns]..], &across[place % columns..]);
            gather(to.channels, &mut rest[..row.len()], |x| &line[across[x * columns]..]);
            for rank in sorted.chunks_exact_mut(stride) {
                rank.iter_mut()
                    .zip(&mut *rest)
                    .for_each(|(a, b)| (*a, *b) = (u8::min(*a, *b), u8::max(*a, *b)));
            }
        }
        let middles = ranks[(count - 1) / 2 * stride..].iter().zip(&ranks[count / 2 * stride..]);
        row.iter_mut().zip(middles).for_each(|(level, (&low, &high))| *level = low.midpoint(high));
    }
    Ok(())
}

fn reduce<T: Level>(
    levels: &[T],
    from: Shape,
    [rows, columns]: [usize; 2],
    border: Border,
    target: &mut Image,
    statistic: impl Fn(&mut [f64]) -> f64,
) -> Result<()> {
    let (to, dtype) = (target.shape(), target.dtype());
    let [down, across] = starts(from, to, [rows, columns], border);
    let (mut block, mut results) = (vec![0.0; rows * columns], vec![0.0; to.row_len()]);
    for (row, down) in target.rows_mut().zip(down.chunks_exact(rows)) {
        checkpoint()?;
        for (pixel, across) in results.chunks_exact_mut(to.channels).zip(across.chunks_exact(columns)) {
            for (channel, result) in pixel.iter_mut().enumerate() {
                let mut at = 0;
                for y in down {
                    for x in across {
                        block[at] = levels[y + x + channel].into().wide();
                        at += 1;
                    }
                }
                *result = statistic(&mut block);
            }
        }
        match dtype {
            Dtype::U8 | Dtype::Bool => {
                let level =
                    |value: f64| if dtype == Dtype::Bool { u8::from(value != 0.0) } else { value as u8 };
                row.iter_mut().zip(&results).for_each(|(to, &value)| *to = level(value));
            }
            _ => {
                if !dtype.is_float() {
                    results.iter_mut().for_each(|value| *value = value.trunc());
                }
                dtype.store(&results, row);
            }
        }
    }
    Ok(())
}
