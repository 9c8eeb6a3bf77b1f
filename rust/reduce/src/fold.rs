//! Sums along the last axes of one array or of the products of two, shared among threads.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Result, pool};

use crate::plan::{Operands, Plan};
use crate::tree::{LANES, RUN, Sum, Tree, fold_halves};
use crate::{SHARED_FROM, floats, gathered};

/// About so many elements are one thread's turn.
const PIECE: usize = 1 << 16;
/// The most sums of one turn, so that what is worked out from them finds them in the cache.
const MOST_SUMS: usize = 1 << 12;

#[derive(Clone, Copy)]
pub enum Summand<'a, T> {
    Value,
    Magnitude,
    /// From each sum's own centre. It gives two sums: of the deviations, and of their squares.
    Deviation(&'a [T]),
}

impl<T> Summand<'_, T> {
    pub fn outputs(&self) -> usize {
        1 + usize::from(matches!(self, Self::Deviation(_)))
    }

    fn of(self, sums: Range<usize>) -> Self {
        if let Self::Deviation(centres) = self { Self::Deviation(&centres[sums]) } else { self }
    }
}

pub struct Fold<'a, T> {
    plan: Plan<'a>,
    term: Summand<'a, T>,
}

/// Makes the sums of one turn, whose centres alone it is given.
pub(crate) type Adder<'a, T> = &'a mut dyn FnMut(Summand<'_, T>, &mut [T]) -> Result<()>;

#[derive(Default)]
struct Worker<T> {
    floats: floats::Workspace,
    gathered: gathered::Workspace<T>,
}

impl<'a, T: Sum> Fold<'a, T> {
    pub fn new(operands: Operands<'a>, term: Summand<'a, T>) -> Self {
        Self { plan: Plan::new(operands, T::IS_FLOAT && !matches!(term, Summand::Magnitude)), term }
    }

    pub(crate) fn terms(&self) -> usize {
        self.plan.terms
    }

    /// Whether the work takes longer than waking other threads.
    pub fn is_worth_sharing(&self) -> bool {
        let Plan { sums, terms, factors, is_in_place, .. } = &self.plan;
        let elements = (sums * terms).saturating_mul(factors.len());
        match is_in_place {
            true => elements.saturating_add(8 * sums) >= 4 * SHARED_FROM / factors[0].summed.dtype.width,
            false => elements >= SHARED_FROM / size_of::<T>(),
        }
    }

    /// The sums in C order; for deviations, the two of each side by side.
    pub fn run(&self, threads: usize, interrupt: Interrupt<'_>, sums: &mut [T]) -> Result<()> {
        self.in_turns(threads, interrupt, sums, &|add, turn, sums| add(self.term.of(turn), sums))
    }

    /// Has `work` fill the results of a range of sums at a time.
    pub(crate) fn in_turns(
        &self,
        threads: usize,
        interrupt: Interrupt<'_>,
        mut results: &mut [T],
        work: &(impl Fn(Adder<'_, T>, Range<usize>, &mut [T]) -> Result<()> + Sync),
    ) -> Result<()> {
        let (plan, outputs) = (&self.plan, self.term.outputs());
        let (tiles, tile_len) = (plan.tiles(), plan.terms * plan.width);
        // A power of two, so that each piece is a subtree, and few enough that their sums take little memory.
        let piece_terms = (RUN * (PIECE / RUN / plan.width).max(8)).max(plan.terms / 512).next_power_of_two();
        let is_whole = plan.terms <= piece_terms || tiles >= 8 * threads && tile_len <= PIECE << 7;
        let each = if is_whole { (PIECE / tile_len).min(MOST_SUMS / plan.width).max(1) } else { 1 };
        let turns = (0..tiles).step_by(each).map(|first| {
            let sums = plan.first_sum(first)..plan.first_sum(tiles.min(first + each));
            (sums.clone(), results.split_off_mut(..sums.len() * outputs).unwrap_or_default())
        });
        if is_whole {
            let threads = if tiles > each { threads } else { 1 };
            return pool::share(threads, interrupt, turns, |worker: &mut Worker<T>, (sums, results)| {
                let mut add = |term: Summand<'_, T>, target: &mut [T]| {
                    worker.add(plan, term, sums.clone(), None, target);
                    Ok(())
                };
                // Only an adder that shares its work can be interrupted.
                let _ = work(&mut add, sums.clone(), results);
            });
        }
        for (sums, results) in turns {
            let mut add = |term: Summand<'_, T>, target: &mut [T]| {
                let lanes = LANES * target.len();
                let mut partial = vec![T::NOTHING; plan.terms.div_ceil(piece_terms) * lanes];
                let pieces = (0..plan.terms).step_by(piece_terms).zip(partial.chunks_mut(lanes));
                pool::share(threads, interrupt, pieces, |worker: &mut Worker<T>, (first, lanes)| {
                    let terms = first..plan.terms.min(first + piece_terms);
                    worker.add(plan, term, sums.clone(), Some(terms), lanes);
                })?;
                let mut tree = Tree::default();
                tree.restart(lanes);
                for piece in partial.chunks(lanes) {
                    tree.open().copy_from_slice(piece);
                    tree.close();
                }
                finish(tree.total(), term.outputs(), target);
                Ok(())
            };
            work(&mut add, sums.clone(), results)?;
        }
        Ok(())
    }
}

impl<T: Sum> Worker<T> {
    /// Gives `target` the sums of whole tiles, or the lanes of a `piece` of one tile's terms.
    fn add(
        &mut self,
        plan: &Plan<'_>,
        term: Summand<'_, T>,
        sums: Range<usize>,
        piece: Option<Range<usize>>,
        target: &mut [T],
    ) {
        let (is_folded, terms) = (piece.is_none(), piece.unwrap_or(0..plan.terms));
        if plan.is_in_place {
            let centres =
                if let Summand::Deviation(centres) = term { Some(cast_slice(centres)) } else { None };
            let task = floats::Task { sums, terms, centres, is_folded };
            return floats::add_up(plan, &task, &mut self.floats, cast_slice_mut(target));
        }
        let (mut sum, outputs) = (sums.start, term.outputs());
        while sum < sums.end {
            let (width, done) = (plan.width.min(plan.side - sum % plan.side), sum - sums.start);
            let term = term.of(done..done + width);
            let lanes = gathered::lanes(plan, term, sum..sum + width, terms.clone(), &mut self.gathered);
            match is_folded {
                true => finish(lanes, outputs, &mut target[done * outputs..][..width * outputs]),
                false => target.copy_from_slice(lanes),
            }
            sum += width;
        }
    }
}

/// From lanes as [output][lane][sum] to sums as [sum][output].
fn finish<T: Sum>(lanes: &mut [T], outputs: usize, sums: &mut [T]) {
    let (width, row) = (sums.len() / outputs, lanes.len() / outputs);
    for (output, lanes) in lanes.chunks_mut(row).enumerate() {
        // NumPy's sums start from +0, so none is -0.
        let places = sums[output..].iter_mut().step_by(outputs);
        places.zip(fold_halves(lanes, width)).for_each(|(sum, lane)| *sum = lane.plus(T::default()));
    }
}
