//! The task of the YOLO recipe.

use std::sync::Arc;

use pyo3::prelude::*;
use stoker_loader::tasks::yolo::{self, Cache, Yolo};
use stoker_runtime::Pool;

use crate::annotations::DetectionTable;
use crate::call::{detached, exception};
use crate::loader::{Engine, Epoch, Options, Samples};

#[pyclass(frozen, module = "stoker._native")]
struct YoloTask {
    table: Arc<stoker_annotations::DetectionTable>,
    count: usize,
    aspects: Option<Arc<[f64]>>,
    cache: Option<Arc<Cache>>,
}

#[pymethods]
impl YoloTask {
    /// Of the table's first `count` images.
    #[new]
    fn new(
        py: Python<'_>,
        table: &DetectionTable,
        count: usize,
        rect: bool,
        cache_bytes: usize,
        threads: usize,
    ) -> PyResult<Self> {
        let table = table.0.clone();
        let measure = |cancel: &_| yolo::aspects(&table, count, cancel);
        let aspects = rect
            .then(|| detached(py, |interrupt| Pool::shared(threads)?.run(interrupt, measure)))
            .transpose()?;
        let cache = (cache_bytes > 0).then(|| Arc::new(Cache::new(count, cache_bytes)));
        Ok(Self { table, count, aspects, cache })
    }

    fn engine(&self, py: Python<'_>, options: Options) -> PyResult<Engine> {
        let lengths = self.aspects.as_deref().map(yolo::widest_first);
        let all = Samples::all(&self.table.source, py.detach(|| self.table.fingerprint()));
        Engine::new::<Yolo>(py, options, Samples { count: self.count, lengths, ..all })
    }

    fn start(&self, py: Python<'_>, engine: &Engine, settings: &str) -> PyResult<Epoch> {
        let task = Yolo::new(self.table.clone(), settings, self.aspects.clone(), self.cache.clone());
        Ok(engine.start(py, task.map_err(exception)?))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<YoloTask>()
}
