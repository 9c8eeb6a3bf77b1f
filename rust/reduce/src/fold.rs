//! Sums along the last axes of one array or of the products of two.

use fearless_simd::{dispatch, prelude::*};
use stoker_runtime::buffer::prefetch_ahead;
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Result, pool, simd};

use crate::View;
use crate::tree::{LANES, RUN, RUN_ROWS, Sum, Tree, add};
use crate::view::Scratch;

/// The most sums that are made side by side.
const WIDEST: usize = 256;
/// The terms of a lone sum that are added up before the tree takes them.
const LEAF: usize = 4 * RUN;
/// About so many elements are one thread's turn.
const PIECE: usize = 1 << 15;

#[derive(Clone, Copy)]
pub enum Summand<'a, T> {
    Value,
    Magnitude,
    /// From each sum's own centre. It gives two sums: of the deviations, and of their squares.
    Deviation(&'a [T]),
}

pub struct Fold<'a, T> {
    pub factors: &'a [View<'a>],
    /// So many leading axes stay.
    pub kept: usize,
    pub term: Summand<'a, T>,
}

/// Sums whose terms lie closer to each other's than to their own next are made side by side, as one tile. Its
/// elements are read with the sum as the last axis, and so fill the lanes of all its sums in turn.
struct Plan<'a, T> {
    term: Summand<'a, T>,
    outputs: usize,
    terms: usize,
    /// The length of the kept axis that is cut into tiles, and their width.
    side: usize,
    width: usize,
    /// For each factor: its kept axes, a whole tile, and the last tile of a side.
    factors: Vec<[View<'a>; 3]>,
}

#[derive(Default)]
struct Worker<T> {
    scratch: [Scratch<T>; 2],
    centres: Vec<T>,
    tree: Tree<T>,
}

impl<T: Sum> Fold<'_, T> {
    /// The sums in C order; for deviations, the two of each side by side. No axis may be empty.
    pub fn run(&self, threads: usize, interrupt: Interrupt<'_>, sums: &mut [T]) -> Result<()> {
        let plan = self.plan();
        let tiles = sums.len() / plan.outputs / plan.side * plan.side.div_ceil(plan.width);
        let tile_len = plan.terms * plan.width;
        // A power of two, so that each piece is a subtree, and few enough that their sums take little memory.
        let piece_terms = (RUN * (PIECE / RUN / plan.width).max(8)).max(plan.terms / 512).next_power_of_two();
        let mut rest = sums;
        let mut take = |range: std::ops::Range<usize>| {
            let len = (plan.first_sum(range.end) - plan.first_sum(range.start)) * plan.outputs;
            rest.split_off_mut(..len).unwrap_or_default()
        };
        if plan.terms <= piece_terms || tiles >= 8 * threads && tile_len <= PIECE << 8 {
            let each = (PIECE / tile_len).max(1);
            let groups = (0..tiles).step_by(each).map(|first| first..tiles.min(first + each));
            let work = |worker: &mut Worker<T>, (group, mut sums): (std::ops::Range<usize>, &mut [T])| {
                for tile in group {
                    let tile_sums =
                        sums.split_off_mut(..plan.tile_width(tile) * plan.outputs).unwrap_or_default();
                    plan.finish(plan.lanes(worker, tile, 0, plan.terms), tile_sums);
                }
            };
            return pool::share(threads, interrupt, groups.map(|group| (group.clone(), take(group))), work);
        }
        let (mut tree, pieces) = (Tree::default(), plan.terms.div_ceil(piece_terms));
        for tile in 0..tiles {
            let lanes = LANES * plan.tile_width(tile) * plan.outputs;
            let mut partial = vec![T::NOTHING; pieces * lanes];
            let work = |worker: &mut Worker<T>, (piece, target): (usize, &mut [T])| {
                let first = piece * piece_terms;
                target.copy_from_slice(plan.lanes(worker, tile, first, piece_terms.min(plan.terms - first)));
            };
            pool::share(threads, interrupt, partial.chunks_mut(lanes).enumerate(), work)?;
            tree.restart(lanes);
            for piece in partial.chunks(lanes) {
                tree.open().copy_from_slice(piece);
                tree.close();
            }
            plan.finish(tree.total(), take(tile..tile + 1));
        }
        Ok(())
    }

    fn plan(&self) -> Plan<'_, T> {
        let part = |factor: &View<'_>, range| {
            factor.axes.get::<std::ops::Range<usize>>(range).unwrap_or(&[]).to_vec()
        };
        let (first, ndim) = (&self.factors[0], self.factors[0].axes.len());
        let (kept, summed) =
            (first.along(part(first, 0..self.kept)), first.along(part(first, self.kept..ndim)));
        let (last_kept, terms) = (kept.axes[kept.axes.len() - 1], summed.len());
        let is_nearer = last_kept.1.abs() < summed.axes[summed.axes.len() - 1].1.abs();
        // Two factors may join their axes differently.
        let is_tiled = (is_nearer || terms < 2 * LANES) && self.factors.len() == 1;
        let (side, width) = if is_tiled { (last_kept.0, last_kept.0.min(WIDEST)) } else { (1, 1) };
        let factors = self.factors.iter().map(|factor| {
            let tile =
                |width| factor.along(part(factor, self.kept..ndim).into_iter().chain([(width, last_kept.1)]));
            [factor.along(part(factor, 0..self.kept)), tile(width), tile(side % width)]
        });
        let outputs = 1 + usize::from(matches!(self.term, Summand::Deviation(_)));
        Plan { term: self.term, outputs, terms, side, width, factors: factors.collect() }
    }
}

impl<T: Sum> Plan<'_, T> {
    fn first_sum(&self, tile: usize) -> usize {
        let each_side = self.side.div_ceil(self.width);
        tile / each_side * self.side + tile % each_side * self.width
    }

    fn tile_width(&self, tile: usize) -> usize {
        self.first_sum(tile + 1) - self.first_sum(tile)
    }

    /// Of `count` terms from `first` on, as [output][lane][sum of the tile].
    fn lanes<'w>(&self, worker: &'w mut Worker<T>, tile: usize, first: usize, count: usize) -> &'w mut [T] {
        let (sum, width) = (self.first_sum(tile), self.tile_width(tile));
        let Worker { scratch: [scratch, other_scratch], centres, tree } = worker;
        // Lanes that no term reaches are left out.
        let row = self.terms.next_power_of_two().min(LANES) * width;
        if let Summand::Deviation(all) = self.term {
            centres.clear();
            centres.extend(all[sum..sum + width].iter().cycle().take(row));
        }
        let source = |factor: usize| {
            self.factors
                .get(factor)
                .map(|views| (&views[1 + usize::from(width < self.width)], views[0].offset(sum)))
        };
        let (Some((view, shift)), other) = (source(0), source(1)) else { return &mut [] };
        // A lone sum reads several runs at once, and a tile a few rows.
        let (leaf, stretch) =
            if width == 1 { (LEAF, LEAF) } else { (RUN * width, row * (RUN_ROWS / width).max(1)) };
        let (start, end) = (first * width, (first + count) * width);
        tree.restart(row * self.outputs);
        dispatch!(simd::level(), simd => {
            for leaf_start in (start..end).step_by(leaf) {
                let (sums, leaf_end) = (tree.open(), end.min(leaf_start + leaf));
                for place in (leaf_start..leaf_end).step_by(stretch) {
                    let count = stretch.min(leaf_end - place);
                    let values = view.read(shift, place, count, scratch);
                    let others = other.map(|(view, shift)| view.read(shift, place, count, other_scratch));
                    match (self.term, others) {
                        (Summand::Value, None) => add_rows(simd, sums, values, values, row, |x, _| x),
                        (Summand::Value, Some(others)) => add_rows(simd, sums, values, others, row, T::times),
                        (Summand::Magnitude, None) => add_rows(simd, sums, values, values, row, |x, _| x.magnitude()),
                        (Summand::Magnitude, Some(others)) => add_rows(simd, sums, values, others, row, |x, y| x.times(y).magnitude()),
                        (Summand::Deviation(_), _) => {
                            let (plain, squares) = sums.split_at_mut(row);
                            add_rows(simd, plain, values, centres, 0, T::minus);
                            add_rows(simd, squares, values, centres, 0, |x, centre| x.minus(centre).times(x.minus(centre)));
                        }
                    }
                }
                tree.close();
            }
        });
        tree.total()
    }

    /// Folds each upper half of the lanes onto the lower.
    fn finish(&self, lanes: &mut [T], sums: &mut [T]) {
        let (width, row) = (sums.len() / self.outputs, lanes.len() / self.outputs);
        for (output, mut lanes) in lanes.chunks_mut(row).enumerate() {
            while lanes.len() > width {
                let (lower, upper) = lanes.split_at_mut(lanes.len() / 2);
                add(lower, upper);
                lanes = lower;
            }
            // NumPy's sums start from +0, so none is -0.
            let places = sums[output..].iter_mut().step_by(self.outputs);
            places.zip(lanes).for_each(|(sum, lane)| *sum = lane.plus(T::default()));
        }
    }
}

/// Adds rows as long as `sums` to them in turn; the last may be short, and `others` has one every `pitch`. Values of
/// more than one run are a lone sum's leaf.
#[inline(always)]
fn add_rows<S: Simd, T: Sum>(
    _: S,
    sums: &mut [T],
    values: &[T],
    others: &[T],
    pitch: usize,
    term: impl Fn(T, T) -> T,
) {
    if sums.len() != LANES || values.len() <= RUN && !values.len().is_multiple_of(LANES) {
        return add_any_rows(sums, values, others, pitch, &term);
    }
    let mut runs = [[T::NOTHING; LANES]; LEAF / RUN];
    runs[0].copy_from_slice(sums);
    for (number, (lanes, values)) in runs.iter_mut().zip(values.chunks(RUN)).enumerate() {
        let ((rows, rest), others) = (values.as_chunks::<LANES>(), &others[number * RUN_ROWS * pitch..]);
        // These stay in registers.
        let mut held = *lanes;
        for (number, row) in rows.iter().enumerate() {
            let other = &others[number * pitch..][..LANES];
            // Hints help Zen 3; from Zen 4, the first with AVX-512, they get in the way of its own prefetching.
            if S::u8s::LEN < 64 {
                prefetch_ahead(row);
                prefetch_ahead(other);
            }
            for lane in 0..LANES {
                held[lane] = held[lane].plus(term(row[lane], other[lane]));
            }
        }
        *lanes = held;
        add_any_rows(lanes, rest, &others[rows.len() * pitch..], 0, &term);
    }
    for (lane, sum) in sums.iter_mut().enumerate() {
        *sum = runs[0][lane].plus(runs[1][lane]).plus(runs[2][lane].plus(runs[3][lane]));
    }
}

#[inline(always)]
fn add_any_rows<T: Sum>(sums: &mut [T], values: &[T], others: &[T], pitch: usize, term: &impl Fn(T, T) -> T) {
    for (number, row) in values.chunks(sums.len()).enumerate() {
        for ((sum, value), other) in sums.iter_mut().zip(row).zip(&others[number * pitch..]) {
            *sum = sum.plus(term(*value, *other));
        }
    }
}
