//! Where an augmenter's random numbers come from.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::{Deref, DerefMut};

use stoker_runtime::random::{Key, Purpose, Stream, derive_seed};
use stoker_runtime::{Error, Result};

use crate::Value;

/// The randomness of one augmenter: row `n` of a call draws from the stream of `position + n`.
#[derive(Debug, Clone, Copy)]
pub struct Source {
    pub seed: u64,
    pub position: u64,
}

impl Source {
    /// For a loader's sample.
    pub fn in_epoch(seed: u64, epoch: u64, index: u64) -> Self {
        Self { seed: derive_seed(seed, epoch), position: index }
    }

    /// What the child at `index` inherits, if it has no source of its own.
    pub fn child(self, index: usize) -> Self {
        // Positions, from which Python derives seeds too, never count this high.
        Self { seed: derive_seed(self.seed, !(index as u64)), ..self }
    }

    fn stream(self, row: usize, lane: u32) -> Stream {
        Key::new(self.seed, 0, Purpose::Augment).stream(self.position.wrapping_add(row as u64), lane)
    }
}

/// Draws the parameters that users wrote in Python.
pub trait Foreign: Sync {
    /// An array of shape `dims` from the program's `index`th such parameter.
    fn draw(&self, index: usize, seed: u64, dims: &[usize]) -> Result<Vec<Value<'static>>>;
}

pub struct NoForeign;

impl Foreign for NoForeign {
    fn draw(&self, _: usize, _: u64, _: &[usize]) -> Result<Vec<Value<'static>>> {
        Err(Error::argument("a parameter written in Python cannot be drawn here"))
    }
}

/// A foreign parameter's index, its turn among its augmenter's foreign draws, and the shape of one row.
type BatchDraw = (usize, u32, Vec<usize>);

/// What all rows of one call share.
pub struct Occasion<'a> {
    /// The augmenters that have a source of their own, by place. The root is first.
    pub(crate) sources: &'a [(u32, Source)],
    rows: usize,
    foreign: &'a dyn Foreign,
    /// As in imgaug, a user's parameter is asked once for the whole batch.
    answers: RefCell<HashMap<BatchDraw, Vec<Value<'static>>>>,
}

impl<'a> Occasion<'a> {
    pub fn new(sources: &'a [(u32, Source)], rows: usize, foreign: &'a dyn Foreign) -> Self {
        Self { sources, rows, foreign, answers: RefCell::default() }
    }

    pub(crate) fn root(&self) -> Result<Source> {
        let root = self.sources.first().map(|&(_, source)| source);
        root.ok_or_else(|| Error::argument("a program needs a source of randomness"))
    }

    pub(crate) fn draws(&self, source: Source, row: usize) -> Draws<'_> {
        Draws { stream: source.stream(row, 0), source, row, turn: 0, occasion: self }
    }
}

/// The draws of one augmenter for one row.
pub struct Draws<'a> {
    stream: Stream,
    source: Source,
    pub row: usize,
    turn: u32,
    occasion: &'a Occasion<'a>,
}

/// The shape of a draw.
#[derive(Debug, Clone, Copy)]
pub struct Size<'a> {
    pub dims: &'a [usize],
    /// Whether imgaug would draw it as one row of an array for the whole batch.
    pub is_row: bool,
}

impl<'a> Size<'a> {
    pub fn whole(dims: &'a [usize]) -> Self {
        Self { dims, is_row: false }
    }

    pub fn row(dims: &'a [usize]) -> Self {
        Self { dims, is_row: true }
    }

    pub fn count(self) -> usize {
        self.dims.iter().fold(1, |count, &side| count.saturating_mul(side))
    }
}

impl Draws<'_> {
    pub fn foreign<'v>(&mut self, index: usize, size: Size<'_>, values: &mut [Value<'v>]) -> Result<()> {
        let Occasion { rows, foreign, answers, .. } = self.occasion;
        let mut copy = |drawn: &[Value<'v>], row: usize| {
            let part = drawn.get(row * values.len()..(row + 1) * values.len());
            part.map(|part| values.copy_from_slice(part))
                .ok_or_else(|| Error::argument("a parameter drew too few values"))
        };
        if !size.is_row {
            return copy(&foreign.draw(index, self.stream.next_u64(), size.dims)?, 0);
        }
        self.turn += 1;
        match answers.borrow_mut().entry((index, self.turn, size.dims.to_vec())) {
            Entry::Occupied(known) => copy(known.get(), self.row),
            Entry::Vacant(new) => {
                let seed = self.source.stream(0, self.turn).next_u64();
                copy(new.insert(foreign.draw(index, seed, &[&[*rows], size.dims].concat())?), self.row)
            }
        }
    }
}

impl Deref for Draws<'_> {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.stream
    }
}

impl DerefMut for Draws<'_> {
    fn deref_mut(&mut self) -> &mut Stream {
        &mut self.stream
    }
}
