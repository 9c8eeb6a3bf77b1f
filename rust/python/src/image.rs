use std::path::PathBuf;

use numpy::PyArray3;
use pyo3::prelude::*;
use stoker_image::codec;

use crate::arrays;
use crate::call::detached;

type AtLeast = Option<(usize, usize)>;

#[pyfunction]
fn decode_file(py: Python<'_>, path: PathBuf, at_least: AtLeast) -> PyResult<Bound<'_, PyArray3<u8>>> {
    arrays::from_image(py, detached(py, |interrupt| codec::decode_file(&path, at_least, interrupt))?)
}

#[pyfunction]
fn decode_bytes<'py>(py: Python<'py>, data: &[u8], at_least: AtLeast) -> PyResult<Bound<'py, PyArray3<u8>>> {
    arrays::from_image(py, detached(py, |interrupt| codec::decode(data, at_least, interrupt))?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(decode_file, module)?)?;
    module.add_function(wrap_pyfunction!(decode_bytes, module)?)
}
