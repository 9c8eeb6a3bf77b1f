//! Each kernel beside its definition, written as plainly as possible.

use stoker_runtime::random::{Key, Purpose};
use stoker_runtime::simd::at_every_level;

use crate::tree::{LANES, RUN};
use crate::{Dtype, Fold, Operands, Summand, View, argsort, byte_moments};

fn noise(count: usize) -> Vec<f64> {
    let mut stream = Key::new(1, 0, Purpose::Augment).stream(count as u64, 0);
    (0..count).map(|_| (stream.unit() - 0.5) * 10f64.powf(8.0 * stream.unit())).collect()
}

/// Of floats. Each axis is a length, and a stride in elements.
fn view<'a, T: bytemuck::Pod>(values: &'a [T], axes: &[(usize, usize)]) -> View<'a> {
    let width = size_of::<T>();
    View {
        bytes: bytemuck::cast_slice(values),
        origin: 0,
        axes: axes.iter().map(|&(len, stride)| (len, (stride * width) as isize)).collect(),
        dtype: Dtype { kind: b'f', width, is_swapped: false },
    }
}

/// The order of additions that `docs/reduce.md` promises.
fn ordered_sum(terms: &[f64]) -> f64 {
    let lanes_of = |run: &[f64]| -> Vec<f64> {
        (0..LANES)
            .map(|lane| run.iter().skip(lane).step_by(LANES).fold(-0.0, |sum, term| sum + term))
            .collect()
    };
    let add = |a: &[f64], b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a + b));
    let mut subtrees: Vec<_> = terms.chunks(RUN).map(lanes_of).collect();
    while subtrees.len() > 1 {
        let join = |pair: &[Vec<f64>]| pair.get(1).map_or(pair[0].clone(), |second| add(&pair[0], second));
        subtrees = subtrees.chunks(2).map(join).collect();
    }
    let mut lanes = subtrees.remove(0);
    while lanes.len() > 1 {
        lanes = add(&lanes[..lanes.len() / 2], &lanes[lanes.len() / 2..]);
    }
    lanes[0]
}

#[test]
fn sums_have_the_promised_bits_on_any_number_of_threads() {
    for count in [1, 31, 513, 1600, 200_001] {
        let terms = noise(count);
        at_every_level(|| {
            for threads in [1, 3] {
                let (factors, mut sum) = ([view(&terms, &[(count, 1)])], [0.0]);
                Fold::new(Operands { factors: &factors, mask: None, kept: 0 }, Summand::Value)
                    .run(threads, &mut || false, &mut sum)
                    .unwrap();
                assert_eq!(sum[0], ordered_sum(&terms), "{count} terms");
            }
        });
    }
}

#[test]
fn sums_of_columns_have_the_bits_of_each_column_alone() {
    let (rows, columns) = (700, 13);
    let values = noise(rows * columns);
    let column = |first: usize| Vec::from_iter(values.iter().copied().skip(first).step_by(columns));
    let expected = Vec::from_iter((0..columns).map(|first| ordered_sum(&column(first))));
    at_every_level(|| {
        let (factors, mut sums) = ([view(&values, &[(columns, 1), (rows, columns)])], vec![0.0; columns]);
        Fold::new(Operands { factors: &factors, mask: None, kept: 1 }, Summand::Value)
            .run(1, &mut || false, &mut sums)
            .unwrap();
        assert_eq!(sums, expected);
    });
}

#[test]
fn argsort_is_stable_for_rows_of_every_kind_of_length() {
    for (rows, len) in [(1, 1), (9, 5), (17, 64), (8, 1000), (2, 5000)] {
        // Few different values, so that there are many ties.
        let values = Vec::from_iter(noise(rows * len).iter().map(|&value| (value as i64 % 9) as f32));
        let sorted = |row: &[f32]| {
            let mut order = Vec::from_iter(0..len as u32);
            order.sort_by(|&a, &b| row[a as usize].total_cmp(&row[b as usize]));
            order
        };
        let expected = Vec::from_iter(values.chunks(len).flat_map(sorted));
        at_every_level(|| {
            let mut found = vec![0u32; rows * len];
            let target = bytemuck::cast_slice_mut(&mut found);
            argsort(&view(&values, &[(rows, len), (len, 1)]), 4, target, 1, &mut || false).unwrap();
            assert_eq!(found, expected, "{rows} x {len}");
        });
    }
}

#[test]
fn the_moments_of_bytes_are_exact_for_both_layouts() {
    let bytes = Vec::from_iter(noise(90_000).iter().map(|&value| value as i64 as u8));
    for (channels, plane) in [(1, 1), (3, 1), (20, 1), (3, 10_000)] {
        let mut expected = vec![[0; 2]; channels];
        for (place, byte) in bytes.iter().copied().map(u64::from).enumerate() {
            let [sum, squares] = &mut expected[place / plane % channels];
            (*sum, *squares) = (*sum + byte, *squares + byte * byte);
        }
        at_every_level(|| {
            assert_eq!(byte_moments(&bytes, channels, plane, 2, &mut || false).unwrap(), expected)
        });
    }
}
