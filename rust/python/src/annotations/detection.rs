//! The boxes of a detection data set, and the pixels that they lie on.

use std::ffi::OsStr;
use std::sync::Arc;

use numpy::ndarray::ArrayView2;
use numpy::{PyArray1, PyArray2, ToPyArray};
use pyo3::prelude::*;
use stoker_annotations::{AnyTable, frames};
use stoker_image::Matrix;
use stoker_image::codec::Header;

use super::Scanned;
use crate::call::{detached, exception, with_progress};

#[pyclass(frozen, module = "stoker._native")]
pub struct DetectionTable(pub Arc<stoker_annotations::DetectionTable>);

/// The path, the boxes, the labels and the crowd flags.
type RowTuple<'a, 'py> =
    (&'a OsStr, Bound<'py, PyArray2<f32>>, Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<bool>>);

/// The two rows of a matrix.
type Rows = [[f64; 3]; 2];

#[pymethods]
impl DetectionTable {
    #[new]
    fn new(scanned: &Scanned) -> PyResult<Self> {
        let AnyTable::Detection(table) = &scanned.0.table else { return Err(scanned.wrong_kind()) };
        Ok(Self(table.clone()))
    }

    fn fingerprint(&self) -> u64 {
        self.0.fingerprint()
    }

    fn content_hash(&self) -> u64 {
        self.0.content_hash()
    }

    fn drawn_size(&self, index: usize) -> Option<[u32; 2]> {
        self.0.row(index).drawn_size
    }

    /// The map from an image's labels to its upright pixels, and their height and width, unless it moves nothing.
    fn turn(&self, py: Python<'_>, index: usize) -> PyResult<Option<(Rows, [usize; 2])>> {
        Ok(detached(py, |_| self.0.turn(index))?.map(|(matrix, shape)| (matrix.0, shape.size())))
    }

    /// All boxes on the upright pixels, or None if the column holds just those.
    fn upright_boxes<'py>(
        &self,
        threads: usize,
        show: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, PyArray1<f32>>>> {
        let boxes = with_progress(show, |progress, interrupt| {
            self.0.all_upright_boxes(threads, progress, interrupt)
        })?;
        Ok(boxes.map(|boxes| PyArray1::from_vec(show.py(), boxes.into_flattened())))
    }

    /// It gives copies, so that nothing a caller does reaches the table. The boxes are `upright`, or else as written.
    fn row<'py>(&self, py: Python<'py>, index: usize, upright: bool) -> PyResult<RowTuple<'_, 'py>> {
        let row = self.0.row(index);
        let boxes = if upright { detached(py, |_| self.0.upright_boxes(index))? } else { row.boxes.into() };
        let boxes = ArrayView2::from(&*boxes).to_pyarray(py);
        Ok((row.path.as_os_str(), boxes, row.labels.to_pyarray(py), row.crowd.to_pyarray(py)))
    }
}

/// The upright height and width of the image in `content`, and `boxes` in its upright pixels.
#[pyfunction]
fn upright(
    content: &[u8],
    drawn_size: [u32; 2],
    boxes: Vec<[f64; 4]>,
) -> PyResult<([usize; 2], Vec<[f64; 4]>)> {
    let (shape, boxes) = frames::upright(content, drawn_size, &boxes).map_err(exception)?;
    Ok(([shape.height, shape.width], boxes))
}

/// The map from labels that were drawn on `drawn_size` to the upright pixels of the image in `content`.
#[pyfunction]
fn upright_matrix(content: &[u8], drawn_size: [u32; 2]) -> PyResult<Rows> {
    Ok(frames::to_upright(&Header::of_bytes(content).map_err(exception)?, Some(drawn_size)).0)
}

/// The runs of the same mask in an image of `new_size`. Each size is a height and a width.
#[pyfunction]
fn moved_runs(
    py: Python<'_>,
    size: [u32; 2],
    runs: Vec<u32>,
    matrix: Rows,
    new_size: [u32; 2],
) -> PyResult<Vec<u32>> {
    detached(py, |_| stoker_annotations::moved_runs(size, &runs, Matrix(matrix), new_size))
}

/// Both readings, if boxes that were drawn on `drawn_size` can lie on the image in `content` in two ways.
#[pyfunction]
fn both_readings(content: &[u8], drawn_size: [u32; 2]) -> PyResult<Option<String>> {
    Ok(frames::both_readings(&Header::of_bytes(content).map_err(exception)?, drawn_size))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<DetectionTable>()?;
    module.add_function(wrap_pyfunction!(upright, module)?)?;
    module.add_function(wrap_pyfunction!(upright_matrix, module)?)?;
    module.add_function(wrap_pyfunction!(moved_runs, module)?)?;
    module.add_function(wrap_pyfunction!(both_readings, module)?)
}
