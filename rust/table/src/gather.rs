//! Stacking rows of one shape into an array.

use std::ops::Range;

use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Buffer, Result, pool};

use crate::{Field, Node, Number};

/// Neighbouring values of a node.
pub type Run<'a> = (Node<'a>, Range<usize>);

/// In bytes of the result: what one thread takes at a time.
const PIECE: usize = 128 << 10;

/// An array that is yet to be copied.
pub struct Stack<'a> {
    pub shape: Vec<usize>,
    pub number: Number,
    to_standard: bool,
    numbers: Vec<Run<'a>>,
}

impl<'a> Stack<'a> {
    /// None unless the values of `runs` are numbers, or arrays of them of one shape, without a null.
    pub fn plan(field: &Field, runs: &[Run<'a>], to_standard: bool) -> Result<Option<Self>> {
        let Some(stored) = field.leaf().number() else { return Ok(None) };
        let (mut sides, mut numbers) = (Vec::new(), Vec::with_capacity(runs.len()));
        for (node, range) in runs {
            let mut depth = 0;
            let block = node.block(range.clone(), |side| {
                if depth == sides.len() {
                    sides.push(side);
                }
                depth += 1;
                sides[depth - 1] == side
            })?;
            let Some(block) = block else { return Ok(None) };
            numbers.push(block);
        }
        if runs.is_empty() {
            let axes = std::iter::successors(Some(field), |field| field.children.first());
            sides.extend(axes.take_while(|field| field.is_list()).map(Field::length));
        }
        // Free axes below an empty one are left out, as NumPy does for empty lists.
        let known = sides.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let count = runs.iter().map(|(_, range)| range.len()).sum();
        let shape = [count].into_iter().chain(sides[..known].iter().map(|side| side.unwrap_or(0))).collect();
        let number = if to_standard { stored.standard() } else { stored };
        Ok(Some(Self { shape, number, to_standard, numbers }))
    }

    pub fn bytes(&self) -> usize {
        self.shape.iter().fold(self.number.width(), |bytes, &side| bytes.saturating_mul(side))
    }

    pub fn copy_into(&self, target: &mut [u8]) {
        self.pieces(target, usize::MAX)
            .for_each(|((node, range), target)| node.copy(range, self.to_standard, target));
    }

    pub fn copy(&self, threads: usize, interrupt: Interrupt<'_>) -> Result<Buffer> {
        let mut buffer = Buffer::new(self.bytes())?;
        let mut pieces: Vec<_> = self.pieces(&mut buffer, PIECE / self.number.width()).collect();
        let least = PIECE * pieces.len() / self.bytes().max(1);
        pool::share(threads, interrupt, pieces.chunks_mut(least.max(1)), |(), pieces| {
            for ((node, range), target) in pieces {
                node.copy(range.clone(), self.to_standard, target);
            }
        })?;
        Ok(buffer)
    }

    /// Of at most `longest` numbers, each with its part of `target`.
    fn pieces<'t>(
        &self,
        mut target: &'t mut [u8],
        longest: usize,
    ) -> impl Iterator<Item = (Run<'a>, &'t mut [u8])> {
        let cut = move |(node, range): &Run<'a>| {
            let (node, end) = (*node, range.end);
            range.clone().step_by(longest).map(move |start| (node, start..start + longest.min(end - start)))
        };
        self.numbers.iter().flat_map(cut).map(move |run| {
            let (piece, rest) = std::mem::take(&mut target).split_at_mut(run.1.len() * self.number.width());
            target = rest;
            (run, piece)
        })
    }
}
