//! What writing a pack needs beside the Arrow writer.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use stoker_annotations::pack;
use stoker_image::codec::Header;
use stoker_runtime::limits::MAX_IMAGE_BYTES;
use stoker_runtime::{Buffer, files, mapped};

use crate::call::{detached, exception};

/// The writer takes this as it takes `bytes`, which would be one more copy.
#[pyclass(frozen, module = "stoker._native")]
pub struct FileBytes(pub Buffer);

#[pymethods]
impl FileBytes {
    fn __bytes__<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0)
    }
}

/// For each image's file its bytes, or the exception that reading it raises. An annotation can name any file, so
/// one without an image's header is refused.
#[pyfunction]
fn read_images(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<Vec<Py<PyAny>>> {
    let read = |path: &PathBuf| {
        let bytes = files::read(path, &MAX_IMAGE_BYTES)?;
        Header::of_bytes(&bytes).map(|_| bytes).map_err(|error| error.in_file(path))
    };
    let contents = detached(py, |_| Ok(Vec::from_iter(paths.iter().map(read))))?;
    let to_python = |content: Result<Buffer, _>| match content {
        Ok(bytes) => FileBytes(bytes).into_py_any(py),
        Err(error) => Ok(exception(error).into_value(py).into_any()),
    };
    contents.into_iter().map(to_python).collect()
}

#[pyfunction]
fn file_stats(py: Python<'_>, paths: Vec<PathBuf>, threads: usize) -> PyResult<Bound<'_, PyArray1<i64>>> {
    let stats = detached(py, |interrupt| files::stats(&paths, threads, interrupt))?;
    Ok(PyArray1::from_vec(py, stats.into_flattened()))
}

#[pyfunction]
fn file_checksum(py: Python<'_>, path: PathBuf) -> PyResult<u64> {
    detached(py, |_| {
        mapped::map(&path).map(|bytes| pack::checksum(&bytes)).map_err(|error| error.in_file(&path))
    })
}

/// The upright height and width of the image in `content`, and `boxes` in its upright pixels.
#[pyfunction]
fn upright(
    content: &[u8],
    drawn_size: [u32; 2],
    boxes: Vec<[f64; 4]>,
) -> PyResult<([usize; 2], Vec<[f64; 4]>)> {
    let header = Header::of_bytes(content).map_err(exception)?;
    let row = stoker_annotations::Row {
        path: "".as_ref(),
        drawn_size: Some(drawn_size),
        boxes: &[],
        labels: &[],
        crowd: &[],
    };
    let (matrix, shape) = (row.to_upright(&header), header.upright());
    Ok(([shape.height, shape.width], boxes.into_iter().map(|edges| matrix.bounds(edges)).collect()))
}

/// Both readings, if boxes that were drawn on `drawn_size` can lie on the image in `content` in two ways.
#[pyfunction]
fn doubt_of_frame(content: &[u8], drawn_size: [u32; 2]) -> PyResult<Option<String>> {
    let row = stoker_annotations::Row {
        path: "".as_ref(),
        drawn_size: (drawn_size != [0, 0]).then_some(drawn_size),
        boxes: &[[0.0; 4]],
        labels: &[0],
        crowd: &[false],
    };
    Ok(row.frame(&Header::of_bytes(content).map_err(exception)?).doubt.map(|problem| problem.message))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<FileBytes>()?;
    module.add_function(wrap_pyfunction!(read_images, module)?)?;
    module.add_function(wrap_pyfunction!(file_stats, module)?)?;
    module.add_function(wrap_pyfunction!(file_checksum, module)?)?;
    module.add_function(wrap_pyfunction!(doubt_of_frame, module)?)?;
    module.add_function(wrap_pyfunction!(upright, module)?)
}
