//! Where an augmenter's random numbers come from.

pub(crate) mod builder;
pub(crate) mod expression;
pub(crate) mod parameter;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use stoker_runtime::process::lock;
use stoker_runtime::random::{Key, Purpose, Stream, derive_seed};
use stoker_runtime::{Error, Result};

use crate::Variate;

/// The randomness of one augmenter: row `n` of a call draws from the stream of `position + n`.
#[derive(Debug, Clone, Copy)]
pub struct DrawKey {
    pub seed: u64,
    pub position: u64,
}

impl DrawKey {
    /// The key of a loader's sample.
    pub fn in_epoch(seed: u64, epoch: u64, index: u64) -> Self {
        Self { seed: derive_seed(seed, epoch), position: index }
    }

    /// What the child at `index` inherits, unless it was given a key.
    pub fn child(self, index: usize) -> Self {
        // Positions, from which Python derives seeds too, never count this high.
        Self { seed: derive_seed(self.seed, !(index as u64)), ..self }
    }

    /// The key of another view or repeat of the same sample. The first has this one.
    pub fn sibling(self, number: usize) -> Self {
        if number == 0 { self } else { self.child(number | 1 << 48) }
    }

    fn stream(self, row: usize, lane: u32) -> Stream {
        Key::new(self.seed, 0, Purpose::Augment).stream(self.position.wrapping_add(row as u64), lane)
    }
}

/// Draws the parameters that users wrote in Python.
pub trait PythonParameter: Sync {
    /// An array of shape `dims` from the program's `index`th such parameter.
    fn draw(&self, index: usize, seed: u64, dims: &[usize]) -> Result<Vec<Variate<'static>>>;
}

pub struct NoPython;

impl PythonParameter for NoPython {
    fn draw(&self, _: usize, _: u64, _: &[usize]) -> Result<Vec<Variate<'static>>> {
        Err(Error::argument("a parameter written in Python cannot be drawn here"))
    }
}

/// A python parameter's index, its turn among its augmenter's python draws, and the shape of one row.
type BatchDraw = (usize, u32, Vec<usize>);

/// What all rows of one call share.
pub struct DrawContext<'a> {
    /// The id and key of each node that does not inherit its key. The root is first.
    pub(crate) keys: &'a [(u32, DrawKey)],
    rows: usize,
    python: &'a dyn PythonParameter,
    /// As in imgaug, a user's parameter is asked once for the whole batch.
    answers: Mutex<HashMap<BatchDraw, Vec<Variate<'static>>>>,
}

impl<'a> DrawContext<'a> {
    pub fn new(keys: &'a [(u32, DrawKey)], rows: usize, python: &'a dyn PythonParameter) -> Self {
        Self { keys, rows, python, answers: Mutex::default() }
    }

    pub(crate) fn root(&self) -> Result<DrawKey> {
        let root = self.keys.first().map(|&(_, key)| key);
        root.ok_or_else(|| Error::argument("a program needs a key to draw from"))
    }

    pub(crate) fn draws_from(&self, stream: Stream) -> Draws<'_> {
        Draws { stream, key: DrawKey { seed: 0, position: 0 }, row: 0, entry: 0, turn: 0, context: self }
    }

    pub(crate) fn draws(&self, key: DrawKey, row: usize) -> Draws<'_> {
        Draws { stream: key.stream(row, 0), key, row, entry: row, turn: 0, context: self }
    }
}

/// The draws of one augmenter for one row.
pub struct Draws<'a> {
    stream: Stream,
    key: DrawKey,
    pub row: usize,
    /// The place in a list of values that is this row's. It is the row, unless a row takes several places.
    pub entry: usize,
    turn: u32,
    context: &'a DrawContext<'a>,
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
    /// The sum over the batch's earlier rows of `count`, which must be the first thing that each of them draws.
    pub fn before(&self, count: impl Fn(&mut Draws<'_>) -> Result<usize>) -> Result<usize> {
        (0..self.row).map(|row| count(&mut self.context.draws(self.key, row))).sum()
    }

    pub fn python<'v>(&mut self, index: usize, size: Size<'_>, values: &mut [Variate<'v>]) -> Result<()> {
        let DrawContext { rows, python, answers, .. } = self.context;
        let mut copy = |drawn: &[Variate<'v>], row: usize| {
            let part = drawn.get(row * values.len()..(row + 1) * values.len());
            part.map(|part| values.copy_from_slice(part))
                .ok_or_else(|| Error::argument("a parameter drew too few values"))
        };
        if !size.is_row {
            return copy(&python.draw(index, self.stream.next_u64(), size.dims)?, 0);
        }
        self.turn += 1;
        match lock(answers).entry((index, self.turn, size.dims.to_vec())) {
            Entry::Occupied(known) => copy(known.get(), self.row),
            Entry::Vacant(new) => {
                let seed = self.key.stream(0, self.turn).next_u64();
                copy(new.insert(python.draw(index, seed, &[&[*rows], size.dims].concat())?), self.row)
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
