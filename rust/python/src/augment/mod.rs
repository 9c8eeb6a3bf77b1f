mod columns;
mod imgaug;
mod parameters;

use std::sync::Arc;

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use stoker_augment::call::{ArrayColumn, Call, Outcome, Pixels, Selection};
use stoker_augment::{DrawContext, Subject};
use stoker_image::{Dtype, Shape};
use stoker_runtime::{Result, catch_panic, cores};

use crate::augment::columns::{Job, Keys, to_keys};
use crate::augment::parameters::{Callback, draw_parameter};
use crate::call::{detached, exception, raise};
use crate::pixels::Held;
use crate::runtime::role;

/// The numbers of a call's rows in a larger batch, and the size of that.
type Rows = (Vec<usize>, usize);

#[pyclass(frozen, module = "stoker._native")]
pub struct Program {
    pub tree: Arc<stoker_augment::Program>,
    python: Py<PyAny>,
}

#[pymethods]
impl Program {
    #[new]
    fn new(description: &str, python: Py<PyAny>) -> PyResult<Self> {
        Ok(Self {
            tree: Arc::new(stoker_augment::Program::from_json(description).map_err(exception)?),
            python,
        })
    }

    fn plan(&self, keys: Keys, shape: [usize; 3], dtype: &Bound<'_, PyArrayDescr>) -> PyResult<String> {
        let [height, width, channels] = shape;
        let dtype = Dtype::from_numpy(dtype.kind(), dtype.itemsize()).unwrap_or(Dtype::U8);
        self.drawing(&keys, 1, |context| {
            Ok(self.tree.peek(context, Shape { height, width, channels }, dtype)?.to_json())
        })
    }

    fn choose(&self, keys: Keys, rows: Rows) -> PyResult<Vec<Vec<usize>>> {
        let (numbers, total) = rows;
        self.drawing(&keys, total, |context| {
            numbers.iter().map(|&row| self.tree.choose(context, row)).collect()
        })
    }

    fn run_image<'py>(&self, keys: Keys, image: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, held) = (image.py(), Held::image(image)?);
        let view = held.view(0).map_err(exception)?;
        let arrays =
            vec![ArrayColumn { subject: Subject::Image, views: vec![(view, view.shape())], stacked: true }];
        let call = Call { keys: to_keys(&keys), rows: 1, selection: None, arrays, labels: Vec::new() };
        match self.call(py, call)?.arrays.pop() {
            Some((Pixels::Stacked(buffer, _, shape, dtype), _)) => held.array(py, buffer, None, shape, dtype),
            _ => Err(raise("InternalError", "an image was lost".into())),
        }
    }

    #[pyo3(signature = (keys, columns, rows=None))]
    fn run<'py>(
        &self,
        keys: Keys,
        columns: &Bound<'py, PyTuple>,
        rows: Option<Rows>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let job = Job::new(keys, columns)?;
        let call = job.call(rows.map(|(numbers, total)| Selection { numbers, total })).map_err(exception)?;
        job.finish(columns.py(), self.call(columns.py(), call)?)
    }

    /// For each job its columns, or the exception that it met.
    fn run_jobs<'py>(
        &self,
        py: Python<'py>,
        jobs: Vec<Bound<'py, Job>>,
        threads: usize,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let jobs: Vec<&Job> = jobs.iter().map(Bound::get).collect();
        let outcomes = detached(py, |interrupt| {
            Call::run_all(
                jobs.iter().map(|job| job.call(None)).collect::<Result<_>>()?,
                &self.tree,
                threads,
                interrupt,
            )
        })?;
        let finish = |(job, outcome): (&Job, Result<Outcome>)| {
            let columns = outcome.map_err(exception).and_then(|outcome| job.finish(py, outcome));
            columns.map_or_else(|error| error.into_value(py).into_bound(py).into_any(), Bound::into_any)
        };
        Ok(jobs.into_iter().zip(outcomes).map(finish).collect())
    }
}

impl Program {
    fn call(&self, py: Python<'_>, call: Call<'_>) -> PyResult<Outcome> {
        let callback = Callback::new(&self.python);
        let threads =
            || cores::default_threads(Python::try_attach(role).and_then(PyResult::ok).unwrap_or_default());
        let outcome = detached(py, |interrupt| call.run(&self.tree, &callback, &threads, interrupt));
        callback.settle(outcome)
    }

    fn drawing<T>(
        &self,
        keys: &Keys,
        rows: usize,
        work: impl FnOnce(&DrawContext<'_>) -> Result<T>,
    ) -> PyResult<T> {
        let callback = Callback::new(&self.python);
        let result = catch_panic(|| work(&DrawContext::new(&to_keys(keys), rows, &callback)));
        callback.settle(result.map_err(exception))
    }
}

/// Into a recycled buffer, which is quicker than NumPy's own copy of a small batch.
#[pyfunction]
fn copy_images<'py>(images: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    Held::stack(images)?.copy(images.py())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Program>()?;
    module.add_class::<Job>()?;
    module.add_function(wrap_pyfunction!(copy_images, module)?)?;
    module.add_function(wrap_pyfunction!(draw_parameter, module)?)
}
