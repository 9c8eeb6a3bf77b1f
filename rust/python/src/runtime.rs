use std::collections::BTreeMap;

use pyo3::prelude::*;
use stoker_runtime::cores::{self, Role};
use stoker_runtime::{buffer, limits, random, simd};

use crate::call::exception;

/// The number of threads to use here when the caller names none.
#[pyfunction]
pub fn default_threads(py: Python<'_>) -> PyResult<usize> {
    cores::default_threads(role(py)?).map_err(exception)
}

pub fn role(py: Python<'_>) -> PyResult<Role> {
    let torch = py.import("stoker._support.torch_state")?;
    Ok(Role {
        is_dataloader_worker: !torch.call_method0("worker_seed")?.is_none(),
        local_ranks: torch.call_method0("local_ranks")?.extract()?,
    })
}

#[pyfunction]
fn simd_level() -> &'static str {
    simd::name()
}

#[pyfunction]
fn simd_levels() -> Vec<&'static str> {
    simd::available()
}

#[pyfunction]
fn set_simd_level(name: &str) -> PyResult<()> {
    simd::force(name).map_err(exception)
}

#[pyfunction]
fn get_limits() -> BTreeMap<&'static str, u64> {
    limits::ALL.iter().map(|limit| (limit.name, limit.get())).collect()
}

#[pyfunction]
fn set_limit(name: &str, value: u64) -> PyResult<()> {
    limits::named(name).map(|limit| limit.set(value)).map_err(exception)
}

#[pyfunction]
fn idle_buffer_bytes() -> usize {
    buffer::idle_bytes()
}

#[pyfunction]
fn derive_seed(seed: u64, number: u64) -> u64 {
    random::derive_seed(seed, number)
}

#[pyfunction]
fn child_seed(seed: u64, index: usize) -> u64 {
    stoker_augment::DrawKey { seed, position: 0 }.child(index).seed
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    stoker_runtime::silence_panics();
    limits::read_environment().and_then(|()| simd::read_environment()).map_err(exception)?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("OPTIMISED", !cfg!(debug_assertions))?;
    module.add_function(wrap_pyfunction!(default_threads, module)?)?;
    module.add_function(wrap_pyfunction!(simd_level, module)?)?;
    module.add_function(wrap_pyfunction!(simd_levels, module)?)?;
    module.add_function(wrap_pyfunction!(set_simd_level, module)?)?;
    module.add_function(wrap_pyfunction!(get_limits, module)?)?;
    module.add_function(wrap_pyfunction!(set_limit, module)?)?;
    module.add_function(wrap_pyfunction!(idle_buffer_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(child_seed, module)?)?;
    module.add_function(wrap_pyfunction!(derive_seed, module)?)
}
