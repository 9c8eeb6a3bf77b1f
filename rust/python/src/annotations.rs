use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::ndarray::ArrayView2;
use numpy::{PyArray1, PyArray2, ToPyArray};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use stoker_annotations::{Annotations, Options};

use crate::call::{detached, with_progress};

#[pyclass(frozen, module = "stoker._native")]
pub struct Table(pub Arc<stoker_annotations::Table>);

type Row<'a, 'py> =
    (&'a OsStr, Bound<'py, PyArray2<f32>>, Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<bool>>);

#[pymethods]
impl Table {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn box_count(&self) -> usize {
        self.0.box_count()
    }

    fn classes(&self) -> Vec<String> {
        self.0.classes().to_vec()
    }

    fn fingerprint(&self) -> u64 {
        self.0.fingerprint()
    }

    /// Copies, so that nothing a caller does reaches the table.
    fn row<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Row<'_, 'py>> {
        if index >= self.0.len() {
            return Err(PyIndexError::new_err(index));
        }
        let row = self.0.row(index);
        let boxes = ArrayView2::from(row.boxes).to_pyarray(py);
        Ok((row.path.as_os_str(), boxes, row.labels.to_pyarray(py), row.crowd.to_pyarray(py)))
    }
}

#[pyclass(frozen, module = "stoker._native")]
struct Scanned(Annotations);

#[pymethods]
impl Scanned {
    fn table(&self) -> Table {
        Table(self.0.table.clone())
    }

    fn format(&self) -> &'static str {
        self.0.format
    }

    fn notes(&self) -> Vec<String> {
        self.0.notes.clone()
    }

    fn problem_count(&self) -> usize {
        self.0.problems.len()
    }

    /// The first `count` problems.
    fn problems(&self, count: usize) -> Vec<(&OsStr, Option<u64>, &str, &'static str)> {
        let first = self.0.problems.iter().take(count);
        first.map(|p| (p.file.as_os_str(), p.line, p.message.as_str(), p.severity.name())).collect()
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &detached(py, |_| Ok(self.0.to_bytes()))?))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, data: &[u8]) -> PyResult<Self> {
        detached(py, |_| Annotations::from_bytes(data)).map(Self)
    }
}

#[pyfunction]
fn scan(
    path: PathBuf,
    format: Option<String>,
    classes: Option<Vec<String>>,
    image_root: Option<PathBuf>,
    split: Option<String>,
    threads: usize,
    show: &Bound<'_, PyAny>,
) -> PyResult<Scanned> {
    let options = Options { format, classes, image_root, split };
    with_progress(show, |progress, interrupt| {
        stoker_annotations::scan(&path, &options, threads, progress, interrupt)
    })
    .map(Scanned)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Table>()?;
    module.add_class::<Scanned>()?;
    module.add_function(wrap_pyfunction!(scan, module)?)
}
