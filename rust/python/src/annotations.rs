use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use numpy::ndarray::ArrayView2;
use numpy::{PyArray1, PyArray2, ToPyArray};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use stoker_annotations::{Annotations, Options, Problem};

use crate::arrays::borrowed;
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

    fn content_hash(&self) -> u64 {
        self.0.content_hash()
    }

    /// path bytes, path offsets, box offsets, box edges, labels and crowd flags, without a copy
    fn columns<'py>(this: &Bound<'py, Self>) -> [Bound<'py, PyAny>; 6] {
        [
            borrowed(this, |table| table.0.columns().path_bytes).into_any(),
            borrowed(this, |table| table.0.columns().path_offsets).into_any(),
            borrowed(this, |table| table.0.columns().box_offsets).into_any(),
            borrowed(this, |table| table.0.columns().boxes.as_flattened()).into_any(),
            borrowed(this, |table| table.0.columns().labels).into_any(),
            borrowed(this, |table| bytemuck::checked::cast_slice::<_, bool>(table.0.columns().crowd))
                .into_any(),
        ]
    }

    fn drawn_sizes<'py>(this: &Bound<'py, Self>) -> Bound<'py, PyArray1<u32>> {
        borrowed(this, |table| table.0.columns().drawn_sizes.as_flattened())
    }

    fn read<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &detached(py, |_| self.0.read(index))?))
    }

    fn drawn_size(&self, index: usize) -> Option<[u32; 2]> {
        (index < self.0.len()).then(|| self.0.row(index).drawn_size)?
    }

    fn inspect(&self, threads: usize, show: &Bound<'_, PyAny>) -> PyResult<Vec<ProblemTuple>> {
        let found = with_progress(show, |progress, interrupt| {
            stoker_annotations::inspect(&self.0, threads, progress, interrupt)
        })?;
        Ok(found.iter().map(from_problem).collect())
    }

    /// All boxes on the upright pixels, or None if those of `columns` are.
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

    /// Copies, so that nothing a caller does reaches the table. The boxes are `upright`, or else as written.
    fn row<'py>(&self, py: Python<'py>, index: usize, upright: bool) -> PyResult<Row<'_, 'py>> {
        if index >= self.0.len() {
            return Err(PyIndexError::new_err(index));
        }
        let row = self.0.row(index);
        let boxes = if upright { detached(py, |_| self.0.upright_boxes(index))? } else { row.boxes.into() };
        let boxes = ArrayView2::from(&*boxes).to_pyarray(py);
        Ok((row.path.as_os_str(), boxes, row.labels.to_pyarray(py), row.crowd.to_pyarray(py)))
    }
}

#[pyclass(frozen, module = "stoker._native")]
pub struct Scanned(pub Annotations);

/// file, line, message, severity
pub type ProblemTuple = (OsString, Option<u64>, String, &'static str);

pub fn from_problem(problem: &Problem) -> ProblemTuple {
    (problem.file.clone().into(), problem.line, problem.message.clone(), problem.severity.name())
}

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
    fn problems(&self, count: usize) -> Vec<ProblemTuple> {
        self.0.problems.iter().take(count).map(from_problem).collect()
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &detached(py, |_| Ok(self.0.to_bytes()))?))
    }

    #[staticmethod]
    fn of_pack(
        py: Python<'_>,
        index: PathBuf,
        checksum: u64,
        shards: Vec<(PathBuf, u64)>,
        classes: Vec<String>,
        fingerprint: Option<u64>,
    ) -> PyResult<Self> {
        let table = detached(py, |_| stoker_annotations::Table::of_pack(&index, checksum, shards, classes))?;
        let table = table.with_fingerprint(fingerprint).into();
        Ok(Self(Annotations { table, format: "pack", problems: Vec::new(), notes: Vec::new() }))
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
