//! What every other crate stands on: threads, cancellation, buffers, random streams, the SIMD level,
//! limits and errors.

pub mod budget;
pub mod buffer;
pub mod cancel;
pub mod cores;
mod distributions;
mod error;
pub mod files;
pub mod limits;
pub mod mapped;
pub mod overlap;
pub mod pool;
pub mod process;
mod progress;
pub mod quantiles;
pub mod random;
pub mod simd;

pub use buffer::Buffer;
pub use cancel::Cancel;
pub use error::{Error, ErrorKind, Result, catch_panic, silence_panics};
pub use pool::Pool;
pub use progress::Progress;
