//! Reductions whose bits depend on the values and their order alone, and a stable argsort.

/// Functions that the SIMD loops call.
macro_rules! inlined {
    ($(fn $name:ident($($parameters:tt)*) -> $result:ty $body:block)*) => {
        $(#[inline(always)] fn $name($($parameters)*) -> $result $body)*
    };
}

mod argsort;
mod channels;
mod floats;
mod fold;
mod gathered;
mod network;
mod plan;
mod statistic;
#[cfg(test)]
mod tests;
mod tree;
mod view;

pub use argsort::argsort;
pub use channels::byte_moments;
pub use fold::{Fold, Summand};
pub use plan::Operands;
pub use statistic::Statistic;
pub use tree::Sum;
pub use view::{Dtype, View};

/// In bytes of input: below this, waking other threads takes longer than the work.
pub const SHARED_FROM: usize = 1 << 20;
