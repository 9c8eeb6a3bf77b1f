//! The order of additions: rows of 32 lanes, runs of 16 rows, and then neighbours in pairs.

use crate::view::{Dtype, Wide};

pub const LANES: usize = 32;
pub const RUN_ROWS: usize = 16;
pub const RUN: usize = LANES * RUN_ROWS;

/// What sums are kept in: floats, or integers that wrap around.
pub trait Sum: Wide {
    /// Adding it changes no bit.
    const NOTHING: Self;
    const IS_FLOAT: bool;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn magnitude(self) -> Self;
}

impl Wide for f64 {
    inlined! {
        fn holds_as_it_is(dtype: Dtype) -> bool { (dtype.kind, dtype.width) == (b'f', 8) }
        fn signed(value: i64) -> Self { value as f64 }
        fn unsigned(value: u64) -> Self { value as f64 }
        fn float(value: f64) -> Self { value }
    }
}

impl Sum for f64 {
    const NOTHING: Self = -0.0;
    const IS_FLOAT: bool = true;

    inlined! {
        fn plus(self, other: Self) -> Self { self + other }
        fn minus(self, other: Self) -> Self { self - other }
        fn times(self, other: Self) -> Self { self * other }
        fn magnitude(self) -> Self { self.abs() }
    }
}

impl Wide for u64 {
    inlined! {
        fn holds_as_it_is(dtype: Dtype) -> bool { dtype.width == 8 }
        fn signed(value: i64) -> Self { value as u64 }
        fn unsigned(value: u64) -> Self { value }
        fn float(value: f64) -> Self { value.to_bits() }
    }
}

impl Sum for u64 {
    const NOTHING: Self = 0;
    const IS_FLOAT: bool = false;

    inlined! {
        fn plus(self, other: Self) -> Self { self.wrapping_add(other) }
        fn minus(self, other: Self) -> Self { self.wrapping_sub(other) }
        fn times(self, other: Self) -> Self { self.wrapping_mul(other) }
        fn magnitude(self) -> Self { self }
    }
}

#[inline(always)]
fn add<T: Sum>(sums: &mut [T], terms: &[T]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum = sum.plus(*term));
}

/// Folds the upper half of the lanes onto the lower until one is left. Each lane has `width` sums.
#[inline]
pub fn fold_halves<T: Sum>(mut lanes: &mut [T], width: usize) -> &[T] {
    while lanes.len() > width {
        let (lower, upper) = lanes.split_at_mut(lanes.len() / 2);
        add(lower, upper);
        lanes = lower;
    }
    lanes
}

/// Adds rows of one width in pairs, level by level, while they arrive.
#[derive(Default)]
pub struct Tree<T> {
    /// The sums of whole subtrees, the largest first.
    stack: Vec<T>,
    width: usize,
    count: usize,
}

impl<T: Sum> Tree<T> {
    pub fn restart(&mut self, width: usize) {
        self.stack.clear();
        (self.width, self.count) = (width, 0);
    }

    /// The next row, which the caller adds to and then closes.
    #[inline(always)]
    pub fn open(&mut self) -> &mut [T] {
        let start = self.stack.len();
        self.stack.resize(start + self.width, T::NOTHING);
        &mut self.stack[start..]
    }

    #[inline(always)]
    pub fn close(&mut self) {
        for _ in 0..self.count.trailing_ones() {
            self.join();
        }
        self.count += 1;
    }

    #[inline(always)]
    fn join(&mut self) {
        let last = self.stack.len() - self.width;
        let (earlier, later) = self.stack.split_at_mut(last);
        add(&mut earlier[last - self.width..], later);
        self.stack.truncate(last);
    }

    /// There must have been a row.
    pub fn total(&mut self) -> &mut [T] {
        while self.stack.len() > self.width {
            self.join();
        }
        &mut self.stack
    }
}
