//! The fast path for imgaug's objects: the calls of [`Program`], with labels read from those objects and built as them.
//! Going through arrays in Python would cost more than a small batch does.

mod labels;

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use stoker_augment::DrawKey;
use stoker_augment::batch::Outcome;
use stoker_runtime::Result;

use self::labels::OnImage;
use super::columns::Columns;
use super::{Keys, Program, to_keys};
use crate::call::{detached, exception};
use crate::pixels::Held;

#[pyfunction]
fn run_imgaug<'py>(
    program: &Program,
    keys: Keys,
    columns: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyTuple>> {
    program.run_columns::<OnImage>(keys, columns)
}

#[pyfunction]
fn run_imgaug_with_host<'py>(
    program: &Program,
    keys: Keys,
    host: Bound<'py, PyAny>,
    rows: Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    program.run_hosted::<OnImage>(keys, host, rows)
}

/// A batch of a `Pool`, read ahead of its run.
#[pyclass(frozen, module = "stoker._native")]
struct ImgaugJob {
    keys: Vec<(u32, DrawKey)>,
    columns: Columns<OnImage>,
}

#[pymethods]
impl ImgaugJob {
    #[new]
    fn new(keys: Keys, columns: &Bound<'_, PyTuple>) -> PyResult<Self> {
        Ok(Self { keys: to_keys(keys), columns: Columns::read(columns)? })
    }
}

/// Gives each job's columns, or the exception that it met.
#[pyfunction]
fn run_imgaug_jobs<'py>(
    py: Python<'py>,
    program: &Program,
    jobs: Vec<Bound<'py, ImgaugJob>>,
    threads: usize,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let jobs: Vec<&ImgaugJob> = jobs.iter().map(Bound::get).collect();
    let outcomes = detached(py, |interrupt| {
        let batches = jobs.iter().map(|job| Ok((&job.keys[..], job.columns.batch()?)));
        program.tree.run_all(batches.collect::<Result<_>>()?, threads, interrupt)
    })?;
    let finish = |(job, outcome): (&ImgaugJob, Result<Outcome>)| {
        let columns = outcome.map_err(exception).and_then(|outcome| job.columns.write(py, outcome, &[]));
        columns.map_or_else(|error| error.into_value(py).into_bound(py).into_any(), Bound::into_any)
    };
    Ok(jobs.into_iter().zip(outcomes).map(finish).collect())
}

/// Copies into a recycled buffer, which is quicker than NumPy's copy of a small batch.
#[pyfunction]
fn copy_images<'py>(images: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    Held::stack(images)?.copy(images.py())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ImgaugJob>()?;
    module.add_function(wrap_pyfunction!(run_imgaug, module)?)?;
    module.add_function(wrap_pyfunction!(run_imgaug_with_host, module)?)?;
    module.add_function(wrap_pyfunction!(run_imgaug_jobs, module)?)?;
    module.add_function(wrap_pyfunction!(copy_images, module)?)
}
