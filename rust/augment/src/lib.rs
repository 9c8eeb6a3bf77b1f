//! Augmentation in three steps. Python *describes* transforms as a [`Program`]; for each sample a
//! [`Plan`] of concrete primitives is *drawn* from it; the plan is *run* on pixels and on labels.

mod description;
mod draw;
mod operations;
mod plan;
mod program;
#[cfg(test)]
mod tests;

pub use draw::builder::Subject;
pub use draw::parameter::{Parameter, Variate};
pub use draw::{DrawContext, DrawKey, NoPython, PythonParameter};
pub use plan::class_map::FoldedMap;
pub use plan::fold::Folded;
pub use plan::framing::{Framing, Need};
pub use plan::merge::Unwritten;
pub use plan::{Plan, Primitive, Step};
pub use program::runner::{Host, Selection, Work};
pub use program::{Program, batch, sample};
