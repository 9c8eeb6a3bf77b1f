//! `stoker._native`. Each binding converts its arguments, releases the GIL, calls a core crate and maps
//! the error. `python/stoker/_native.pyi` describes the result.

mod annotations;
mod arrays;
mod audio;
mod augment;
mod call;
mod cells;
mod gate;
mod image;
mod image_tasks;
mod loader;
mod pack;
mod pipeline;
mod pixels;
mod reduce;
mod runtime;
mod speech;
mod storage;
mod table;
mod values;
mod yolo;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    runtime::register(module)?;
    gate::register(module)?;
    image::register(module)?;
    annotations::register(module)?;
    pack::register(module)?;
    augment::register(module)?;
    loader::register(module)?;
    image_tasks::register(module)?;
    yolo::register(module)?;
    audio::register(module)?;
    speech::register(module)?;
    storage::register(module)?;
    table::register(module)?;
    reduce::register(module)?;
    // PyO3 lists every name there, which the stub would have to repeat.
    module.delattr("__all__")
}
