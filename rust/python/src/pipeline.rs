//! A compiled transform for a loader's threads. `stoker.loader.pipelines` describes the objects.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use pyo3::intern;
use pyo3::prelude::*;
use stoker_augment::DrawKey;
use stoker_image::Image;
use stoker_loader::tasks::pipeline::{Handed, Layout, Pipeline, PythonSteps, Rest, Resumed};
use stoker_runtime::process::lock;
use stoker_runtime::{Error, Pool, Result};

use crate::augment::Program;
use crate::call::exception;
use crate::pixels::{Held, to_array};

#[derive(FromPyObject)]
pub struct GivenPipeline {
    head: Py<Program>,
    is_planar: bool,
    python: Option<Py<PyAny>>,
}

#[derive(FromPyObject)]
struct GivenView<'py> {
    image: Bound<'py, PyAny>,
    labels: BTreeMap<String, Bound<'py, PyAny>>,
    tail: Option<Py<Program>>,
    is_planar: bool,
    shape: Option<Vec<usize>>,
    sized_by: Option<String>,
}

fn layout(is_planar: bool) -> Layout {
    if is_planar { Layout::ChannelsFirst } else { Layout::ChannelsLast }
}

impl From<GivenPipeline> for Pipeline {
    fn from(GivenPipeline { head, is_planar, python }: GivenPipeline) -> Self {
        let rest = python.map_or(Rest::None(layout(is_planar)), |steps| Rest::Python(Arc::new(Steps(steps))));
        Self { head: head.get().tree.clone(), rest }
    }
}

struct Steps(Py<PyAny>);

/// What Python raises is carried to the consumer. An interpreter that is shutting down ends the work.
fn attached<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
    crate::gate::enter(work).ok_or_else(Error::interrupted)?.map_err(Error::raising)
}

impl PythonSteps for Steps {
    fn run(&self, key: DrawKey, file: &Path, image: Image, labels: Handed) -> Result<Vec<Resumed>> {
        attached(|py| {
            let labels = labels.into_iter().map(|(name, array)| Ok((name, to_array(py, array, false)?)));
            let labels = labels.collect::<PyResult<BTreeMap<_, _>>>()?;
            let arguments = ((key.seed, key.position), file.as_os_str(), to_array(py, image, false)?, labels);
            let views: Vec<GivenView<'_>> =
                self.0.bind(py).call_method1(intern!(py, "run"), arguments)?.extract()?;
            let copy =
                |array| Held::image(&array)?.view(0).and_then(|view| view.to_image()).map_err(exception);
            let resume = |GivenView { image, labels, tail, is_planar, shape, sized_by }| {
                Ok(Resumed {
                    image: copy(image)?,
                    labels: labels
                        .into_iter()
                        .map(|(name, array)| Ok((name, copy(array)?)))
                        .collect::<PyResult<_>>()?,
                    tail: tail.map(|tail: Py<Program>| tail.get().tree.clone()),
                    layout: shape.map_or(layout(is_planar), Layout::Other),
                    sized_by,
                })
            };
            views.into_iter().map(resume).collect()
        })
    }

    fn pool(&self, threads: usize) -> Result<Arc<Pool>> {
        Pool::on_threads_of(threads, |body| {
            let start = |py: Python<'_>| {
                self.0.call_method1(py, "start_thread", (ThreadBody(Mutex::new(Some(body))),)).map(drop)
            };
            Python::attach(start).map_err(io::Error::other)
        })
    }
}

/// What a Python thread runs to be one of a pool's.
#[pyclass(frozen, module = "stoker._native")]
struct ThreadBody(Mutex<Option<Box<dyn FnOnce() + Send>>>);

#[pymethods]
impl ThreadBody {
    fn __call__(&self, py: Python<'_>) {
        let body = lock(&self.0).take();
        py.detach(|| body.into_iter().for_each(|body| body()));
    }
}
