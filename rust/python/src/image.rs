use std::path::PathBuf;

use numpy::PyArray3;
use pyo3::prelude::*;
use stoker_augment::Variate;
use stoker_image::{Image, codec};

use crate::arrays;
use crate::call::detached;
use crate::pixels::Held;

type AtLeast = Option<(usize, usize)>;

#[pyfunction]
fn decode_file(py: Python<'_>, path: PathBuf, at_least: AtLeast) -> PyResult<Bound<'_, PyArray3<u8>>> {
    arrays::from_image(py, detached(py, |interrupt| codec::decode_file(&path, at_least, interrupt))?)
}

#[pyfunction]
fn decode_bytes<'py>(py: Python<'py>, data: &[u8], at_least: AtLeast) -> PyResult<Bound<'py, PyArray3<u8>>> {
    arrays::from_image(py, detached(py, |interrupt| codec::decode(data, at_least, interrupt))?)
}

#[pyfunction]
fn resize<'py>(
    image: &Bound<'py, PyAny>,
    height: usize,
    width: usize,
    filter: &str,
) -> PyResult<Bound<'py, PyAny>> {
    let held = Held::image(image)?;
    let resized = detached(image.py(), |_| {
        let source = held.view(0)?;
        let mut target = Image::typed(source.shape().resized(height, width), source.dtype())?;
        stoker_image::geometry::resize::resize(source, Variate::Text(filter).filter()?, &mut target)
            .map(|()| target)
    });
    held.like(image.py(), resized?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(resize, module)?)?;
    module.add_function(wrap_pyfunction!(decode_file, module)?)?;
    module.add_function(wrap_pyfunction!(decode_bytes, module)?)
}
