//! Sums of any dtype and layout, whose terms are gathered and widened a stretch at a time. A tile's elements are read
//! with the sum as the last axis, and so fill the lanes of all its sums in turn.

use std::ops::Range;

use fearless_simd::dispatch;
use stoker_runtime::simd;

use crate::plan::{Factor, Plan};
use crate::tree::{LANES, RUN, RUN_ROWS, Sum, Tree};
use crate::view::Scratch;
use crate::{Summand, View};

/// The terms of a lone sum that are added up before the tree takes them.
const LEAF: usize = 4 * RUN;

#[derive(Default)]
pub struct Workspace<T> {
    scratch: [Scratch<T>; 2],
    /// The mask's bytes, and each factor with zeros where they are false.
    flags: Vec<u8>,
    chosen: [Vec<T>; 2],
    centres: Vec<T>,
    zeros: Vec<T>,
    tree: Tree<T>,
}

/// Of the tile that has these `sums`, as [output][lane][sum]. Centres are those of the tile.
pub fn lanes<'w, T: Sum>(
    plan: &Plan<'_>,
    term: Summand<'_, T>,
    sums: Range<usize>,
    terms: Range<usize>,
    workspace: &'w mut Workspace<T>,
) -> &'w mut [T] {
    let Workspace { scratch: [scratch, other_scratch], flags, chosen, centres, zeros, tree } = workspace;
    let (width, [chosen, other_chosen]) = (sums.len(), chosen);
    // Lanes that no term reaches are left out.
    let row = plan.terms.next_power_of_two().min(LANES) * width;
    if plan.mask.is_some() {
        zeros.resize(row, T::default());
    }
    let zeros = &zeros[..];
    let centres = match term {
        Summand::Deviation(own) => {
            centres.clear();
            centres.extend(own.iter().cycle().take(row));
            &centres[..]
        }
        _ => zeros,
    };
    let is_whole = width == plan.width;
    let ((view, shift), other) = (
        source(&plan.factors[0], sums.start, is_whole),
        plan.factors.get(1).map(|factor| source(factor, sums.start, is_whole)),
    );
    let mask = plan.mask.as_ref().map(|mask| source(mask, sums.start, is_whole));
    // A lone sum reads several runs at once, and a tile a few rows.
    let (leaf, stretch) =
        if width == 1 { (LEAF, LEAF) } else { (RUN * width, row * (RUN_ROWS / width).max(1)) };
    let (start, end) = (terms.start * width, terms.end * width);
    tree.restart(row * term.outputs());
    dispatch!(simd::level(), _simd => {
        for leaf_start in (start..end).step_by(leaf) {
            let (sums, leaf_end) = (tree.open(), end.min(leaf_start + leaf));
            for place in (leaf_start..leaf_end).step_by(stretch) {
                let count = stretch.min(leaf_end - place);
                let (mut values, mut centres) = (view.read(shift, place, count, scratch), centres);
                let mut others = other.map(|(view, shift)| view.read(shift, place, count, other_scratch));
                if let Some((mask, shift)) = mask {
                    let flags = mask.raw(shift, place, count, flags);
                    (values, centres) = (choose(values, centres, flags, chosen), zeros);
                    others = others.map(|others| choose(others, zeros, flags, other_chosen));
                }
                match (term, others) {
                    (Summand::Value, None) => add_rows(sums, values, values, row, |x, _| x),
                    (Summand::Value, Some(others)) => add_rows(sums, values, others, row, T::times),
                    (Summand::Magnitude, None) => add_rows(sums, values, values, row, |x, _| x.magnitude()),
                    (Summand::Magnitude, Some(others)) => add_rows(sums, values, others, row, |x, y| x.times(y).magnitude()),
                    (Summand::Deviation(_), _) => {
                        let (plain, squares) = sums.split_at_mut(row);
                        add_rows(plain, values, centres, 0, T::minus);
                        add_rows(squares, values, centres, 0, |x, centre| x.minus(centre).times(x.minus(centre)));
                    }
                }
            }
            tree.close();
        }
    });
    tree.total()
}

/// The tile that starts at `sum`, and how far its origin is moved.
fn source<'a>(factor: &'a Factor<'a>, sum: usize, is_whole: bool) -> (&'a View<'a>, isize) {
    (&factor.tiles[usize::from(!is_whole)], factor.kept.offset(sum))
}

/// Each value less its centre where its flag is set, and zero elsewhere. The centres are those of one row.
fn choose<'c, T: Sum>(values: &[T], centres: &[T], flags: &[u8], chosen: &'c mut Vec<T>) -> &'c [T] {
    chosen.resize(values.len(), T::default());
    let row = centres.len();
    dispatch!(simd::level(), _simd => {
        for ((chosen, values), flags) in chosen.chunks_mut(row).zip(values.chunks(row)).zip(flags.chunks(row)) {
            for (((chosen, value), centre), flag) in chosen.iter_mut().zip(values).zip(centres).zip(flags) {
                let deviation = value.minus(*centre);
                *chosen = if *flag != 0 { deviation } else { T::default() };
            }
        }
    });
    chosen
}

/// Adds rows as long as `sums` to them in turn; the last may be short, and `others` has one every `pitch`. Values of
/// more than one run are a lone sum's leaf.
#[inline(always)]
fn add_rows<T: Sum>(sums: &mut [T], values: &[T], others: &[T], pitch: usize, term: impl Fn(T, T) -> T) {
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
