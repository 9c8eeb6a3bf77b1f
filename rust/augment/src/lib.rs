//! Augmentation in three steps. Python *describes* augmenters as a [`Program`]; for each sample a
//! [`Plan`] of concrete primitives is *drawn* from it; the plan is *run* on pixels and on labels.

mod antialias;
pub mod call;
mod draft;
mod draws;
mod field;
mod fold;
mod formula;
mod labels;
mod operations;
mod outline;
mod parameter;
mod plan;
mod program;
mod run;
mod tone;

pub use draft::Subject;
pub use draws::{Foreign, NoForeign, Occasion, Source};
pub use fold::Folded;
pub use parameter::{Parameter, Value};
pub use plan::{Plan, Primitive, Step};
pub use program::Program;
