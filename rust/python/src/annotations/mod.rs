//! `stoker_annotations`: scanning, and what all kinds of data have in common.

mod detection;
mod given;
mod speech;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use stoker_annotations::{AnyTable, ClassTable, Kind, Options, Problem, SegmentationTable, TargetSet};
use stoker_source::columns::{ColumnType, Dtype, TextColumn};
use stoker_source::{Source, paths};

pub use self::detection::DetectionTable;
pub use self::speech::Manifest;
use crate::arrays::borrowed;
use crate::call::{detached, exception, with_progress};

/// The file, the line, the message and the severity, which are the fields of `stoker.detection.Problem`.
pub type ProblemTuple = (OsString, Option<u64>, String, &'static str);

pub fn from_problem(problem: &Problem) -> ProblemTuple {
    (problem.file.clone().into(), problem.line, problem.message.clone(), problem.severity.name())
}

#[pyclass(frozen, module = "stoker._native")]
pub struct Scanned(pub stoker_annotations::Scanned);

impl Scanned {
    pub fn source(&self) -> &Source {
        self.0.table.source()
    }

    fn wrong_kind(&self) -> PyErr {
        PyTypeError::new_err(format!("this does not apply to {} data", self.kind()))
    }

    pub fn class_table(&self) -> PyResult<Arc<ClassTable>> {
        let AnyTable::Classification(table) = &self.0.table else { return Err(self.wrong_kind()) };
        Ok(table.clone())
    }

    pub fn segmentation_table(&self) -> PyResult<Arc<SegmentationTable>> {
        let AnyTable::Segmentation(table) = &self.0.table else { return Err(self.wrong_kind()) };
        Ok(table.clone())
    }
}

#[pymethods]
impl Scanned {
    fn __len__(&self) -> usize {
        self.source().len()
    }

    fn kind(&self) -> &'static str {
        self.0.table.kind().name()
    }

    fn format(&self) -> &str {
        &self.0.format
    }

    fn source_format(&self) -> &str {
        &self.0.source_format
    }

    fn root(&self) -> OsString {
        self.0.root.clone().into()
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

    fn classes(&self) -> Vec<OsString> {
        let classes = self.source().columns().get(stoker_source::CLASSES);
        classes.iter().flat_map(|names| names.iter()).map(|name| paths::from_bytes(name).into()).collect()
    }

    fn path(&self, index: usize) -> OsString {
        self.source().path(index).into()
    }

    fn read<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &detached(py, |_| self.source().read(index))?))
    }

    fn map_path(&self, index: usize) -> PyResult<OsString> {
        Ok(self.segmentation_table()?.map_path(index).into())
    }

    fn read_map<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyBytes>> {
        let table = self.segmentation_table()?;
        Ok(PyBytes::new(py, &detached(py, |_| table.read_map(index))?))
    }

    fn segmentation_fingerprint(&self) -> PyResult<u64> {
        Ok(self.segmentation_table()?.fingerprint())
    }

    fn columns(&self) -> crate::storage::Columns {
        crate::storage::Columns(self.source().columns().clone())
    }

    fn are_files(&self, py: Python<'_>) -> PyResult<bool> {
        detached(py, |_| Ok(self.source().are_files()))
    }

    fn blob_stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, numpy::PyArray1<i64>>> {
        Ok(numpy::PyArray1::from_vec(py, detached(py, |_| Ok(self.source().stats()))?.into_flattened()))
    }

    fn has_column(&self, name: &str) -> bool {
        self.source().columns().bytes(name).is_some()
    }

    /// The rows of a column of text, or none if it is absent.
    fn texts(&self, name: &str) -> Vec<String> {
        let columns = self.source().columns();
        let texts = columns.bytes(name).and_then(|(layout, _)| TextColumn::view(columns, name, &layout.per));
        texts.map(|texts| texts.to_strings()).unwrap_or_default()
    }

    /// A read-only view of any column, which has a second axis if its rows hold several numbers.
    fn column<'py>(this: &Bound<'py, Self>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        fn view<'py, T: numpy::Element + bytemuck::Pod>(
            this: &Bound<'py, Scanned>,
            name: &str,
        ) -> Bound<'py, PyAny> {
            borrowed::<_, T>(this, |scanned| {
                scanned.source().columns().bytes(name).map_or(&[], |(_, bytes)| bytemuck::cast_slice(bytes))
            })
            .into_any()
        }
        let found = this.get().source().columns().bytes(name);
        let (layout, _) = found.ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        let flat = match layout.dtype {
            Dtype::Uint8 => view::<u8>(this, name),
            Dtype::Uint32 => view::<u32>(this, name),
            Dtype::Uint64 | Dtype::Offsets => view::<u64>(this, name),
            Dtype::Int64 => view::<i64>(this, name),
            Dtype::Float32 => view::<f32>(this, name),
            Dtype::Float64 => view::<f64>(this, name),
        };
        if layout.width > 1 { flat.call_method1("reshape", (-1, layout.width)) } else { Ok(flat) }
    }

    fn inspect_images(&self, threads: usize, show: &Bound<'_, PyAny>) -> PyResult<Vec<ProblemTuple>> {
        let found = with_progress(show, |progress, interrupt| {
            stoker_annotations::inspect(&self.0.table, threads, progress, interrupt)
        })?;
        Ok(found.iter().map(from_problem).collect())
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &detached(py, |_| Ok(self.0.to_bytes()))?))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, data: &[u8]) -> PyResult<Self> {
        detached(py, |_| stoker_annotations::Scanned::from_bytes(data)).map(Self)
    }

    #[staticmethod]
    fn of_classified_files(
        files: Vec<OsString>,
        labels: Vec<i64>,
        classes: Vec<OsString>,
        fingerprint: u64,
    ) -> PyResult<Self> {
        let [files, classes] =
            [files, classes].map(|names| names.iter().map(|name| name.as_encoded_bytes()).collect());
        stoker_annotations::of_classified_files(Path::new(""), files, labels, classes, fingerprint)
            .map(Self)
            .map_err(exception)
    }
}

#[pyfunction]
#[pyo3(signature = (path, *, kind, format, classes, root, split, targets, kpt_shape, flip_idx, keep, threads, show))]
#[allow(clippy::too_many_arguments, reason = "they are keywords")]
fn scan(
    path: PathBuf,
    kind: Option<&str>,
    format: Option<String>,
    classes: Option<Vec<OsString>>,
    root: Option<PathBuf>,
    split: Option<String>,
    targets: Vec<String>,
    kpt_shape: Option<[usize; 2]>,
    flip_idx: Option<Vec<u32>>,
    keep: Vec<String>,
    threads: usize,
    show: &Bound<'_, PyAny>,
) -> PyResult<Scanned> {
    let kind = kind.map(Kind::named).transpose().map_err(exception)?;
    let targets = TargetSet::named(&targets).map_err(exception)?;
    let options = Options { kind, format, classes, root, split, targets, kpt_shape, flip_idx, keep };
    with_progress(show, |progress, interrupt| {
        stoker_annotations::scan(&path, &options, threads, progress, interrupt)
    })
    .map(Scanned)
}

#[pyfunction]
fn switch_quick_path(name: &str, is_on: bool) -> PyResult<()> {
    stoker_annotations::quick_paths::switch(name, is_on).map_err(exception)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Scanned>()?;
    module.add_class::<Manifest>()?;
    module.add_function(wrap_pyfunction!(scan, module)?)?;
    module.add_function(wrap_pyfunction!(switch_quick_path, module)?)?;
    detection::register(module)?;
    given::register(module)
}
