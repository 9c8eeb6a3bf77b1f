//! Arrow streams, their columns, and the writer.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyRange, PyRangeMethods};
use stoker_runtime::{Result, catch_panic};
use stoker_table::{self as table, BlobRange, Field, Part, Pause, Rows};

use crate::arrays::borrowed;
use crate::call::{detached, exception};
use crate::cells::Maker;
use crate::runtime::default_threads;
use crate::values::Object;

#[pyclass(frozen, module = "stoker._native")]
struct ArrowStream(Arc<table::Stream>);

#[pymethods]
impl ArrowStream {
    #[new]
    #[pyo3(signature = (path, content = None))]
    fn new(py: Python<'_>, path: PathBuf, content: Option<PyBackedBytes>) -> PyResult<Self> {
        let open =
            || content.map_or_else(|| table::Stream::open(&path), |bytes| table::Stream::new(bytes, &path));
        detached(py, |_| open().map(|stream| Self(stream.into())))
    }

    fn __len__(&self) -> usize {
        self.0.rows()
    }

    fn layout(&self) -> String {
        self.0.columns.to_json()
    }

    fn features(&self) -> Option<&str> {
        self.0.features.as_deref()
    }

    fn content<'py>(this: &Bound<'py, Self>) -> Bound<'py, PyArray1<u8>> {
        borrowed(this, |stream| stream.0.bytes())
    }
}

/// A `range`, or an array of int64.
enum Selection<'py> {
    Steps(Rows<'static>),
    Listed(PyReadonlyArray1<'py, i64>),
}

impl<'py> Selection<'py> {
    fn new(rows: &Bound<'py, PyAny>) -> PyResult<Self> {
        let Ok(range) = rows.cast::<PyRange>() else { return Ok(Self::Listed(rows.extract()?)) };
        Ok(Self::Steps(Rows::Steps {
            start: range.start()? as i64,
            step: range.step()? as i64,
            count: range.len()?,
        }))
    }

    fn rows(&self) -> PyResult<Rows<'_>> {
        match self {
            Self::Steps(rows) => Ok(*rows),
            Self::Listed(array) => Ok(Rows::Listed(array.as_slice()?)),
        }
    }
}

#[pyclass(frozen, module = "stoker._native")]
struct ArrowColumn(table::Column);

#[pymethods]
impl ArrowColumn {
    #[new]
    fn new(parts: Vec<(Bound<'_, ArrowStream>, Vec<usize>)>, layout: &str) -> PyResult<Self> {
        let parts = parts.into_iter().map(|(stream, path)| Part { stream: stream.get().0.clone(), path });
        let column = Field::from_json(layout).and_then(|field| table::Column::new(parts.collect(), field));
        column.map(Self).map_err(exception)
    }

    fn check_text(&self, rows: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, selection) = (rows.py(), Selection::new(rows)?);
        let (rows, threads) = (selection.rows()?, default_threads(py)?);
        detached(py, |interrupt| self.0.check_text(rows, threads, interrupt))
    }

    fn has_nulls(&self) -> bool {
        self.0.has_nulls()
    }

    fn nbytes(&self) -> usize {
        self.0.bytes()
    }

    fn blob_ranges(&self, py: Python<'_>, rows: usize) -> PyResult<Vec<BlobRange>> {
        detached(py, |_| (0..rows).map(|row| self.0.blob_range(row)).collect())
    }

    fn row<'py>(
        &self,
        py: Python<'py>,
        to_standard: Option<bool>,
        row: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        Maker { py, arrays: to_standard }.cell(self.0.cell(row).map_err(exception)?)
    }

    fn rows<'py>(&self, to_standard: Option<bool>, rows: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let runs = self.0.runs(Selection::new(rows)?.rows()?).map_err(exception)?;
        Maker { py: rows.py(), arrays: to_standard }.runs(&self.0.field, &runs)
    }
}

#[pyclass(module = "stoker._native")]
struct StreamWriter(table::Writer);

/// Runs `work`, which holds the GIL but for its pauses.
fn pausing(py: Python<'_>, work: impl FnOnce(Pause<'_>) -> Result<()>) -> PyResult<()> {
    let mut raised = None;
    let outcome = catch_panic(|| {
        work(&mut |slow| {
            py.detach(slow)?;
            raised = py.check_signals().err();
            raised.as_ref().map_or(Ok(()), |_| Err(stoker_runtime::Error::interrupted()))
        })
    });
    raised.map_or_else(|| outcome.map_err(exception), Err)
}

#[pymethods]
impl StreamWriter {
    #[new]
    fn new(layout: &str, features: Option<&str>, path: Option<PathBuf>, batch_rows: usize) -> PyResult<Self> {
        let path: Option<&Path> = path.as_deref();
        let writer = Field::from_json(layout)
            .and_then(|columns| table::Writer::new(&columns, features, path, batch_rows));
        writer.map(Self).map_err(exception)
    }

    #[staticmethod]
    fn recording_ranges(layout: &str, features: &str, path: PathBuf, batch_rows: usize) -> PyResult<Self> {
        let writer = Field::from_json(layout)
            .and_then(|columns| table::Writer::recording_ranges(&columns, Some(features), &path, batch_rows));
        writer.map(Self).map_err(exception)
    }

    fn recorder(&self) -> Option<(&[BlobRange], u64)> {
        self.0.recorder().map(|recorder| (&recorder.ranges[..], recorder.checksum()))
    }

    fn __len__(&self) -> usize {
        self.0.rows()
    }

    fn set_batch_rows(&mut self, rows: usize) {
        self.0.batch_rows = rows;
    }

    fn write(&mut self, row: Bound<'_, PyAny>) -> PyResult<()> {
        pausing(row.py(), |pause| self.0.write(&Object(row), pause))
    }

    fn write_batch(&mut self, batch: Bound<'_, PyAny>, count: usize) -> PyResult<()> {
        pausing(batch.py(), |pause| self.0.write_batch(&Object(batch), count, pause))
    }

    fn copy(
        &mut self,
        py: Python<'_>,
        columns: Vec<(Bound<'_, ArrowColumn>, Bound<'_, PyAny>)>,
    ) -> PyResult<()> {
        let selections =
            columns.iter().map(|(_, rows)| Selection::new(rows)).collect::<PyResult<Vec<_>>>()?;
        let pairs =
            columns.iter().zip(&selections).map(|((column, _), rows)| Ok((&column.get().0, rows.rows()?)));
        let pairs = pairs.collect::<PyResult<Vec<_>>>()?;
        detached(py, |interrupt| self.0.copy(&pairs, interrupt))
    }

    fn finish(&mut self, py: Python<'_>) -> PyResult<(usize, usize)> {
        detached(py, |_| self.0.finish())
    }

    fn take_bytes<'py>(&mut self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.take_bytes())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ArrowStream>()?;
    module.add_class::<ArrowColumn>()?;
    module.add_class::<StreamWriter>()
}
