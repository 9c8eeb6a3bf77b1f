use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use stoker_loader::{Array, BadSample, Batches, Budget, Column, Dealing, Loader, Settings, Sharding, Task};
use stoker_runtime::process::lock;

use crate::arrays;
use crate::call::{detached, exception};

/// index, file, cause
type BadSampleTuple = (u64, Option<OsString>, String);

fn from_bad_samples(samples: Vec<BadSample>) -> Vec<BadSampleTuple> {
    let to_tuple =
        |BadSample { index, error }| (index, error.file().map(OsString::from), error.message().to_owned());
    samples.into_iter().map(to_tuple).collect()
}

/// What every kind of loader takes; read from a loader's public attributes.
#[derive(FromPyObject)]
pub struct Options {
    batch_size: u64,
    shuffle: bool,
    drop_last: bool,
    prefetch: Option<usize>,
    max_bad_samples: Option<u64>,
}

#[pyclass(frozen, module = "stoker._native")]
pub struct Engine(pub Arc<Loader>);

impl Engine {
    pub fn new<T: Task>(
        options: Options,
        samples: usize,
        fingerprint: u64,
        lengths: Option<Arc<[f64]>>,
    ) -> PyResult<Self> {
        Self::with_repeats::<T>(options, 1, samples, fingerprint, lengths)
    }

    pub fn with_repeats<T: Task>(
        options: Options,
        repeats: u64,
        samples: usize,
        fingerprint: u64,
        lengths: Option<Arc<[f64]>>,
    ) -> PyResult<Self> {
        let Options { batch_size, shuffle, drop_last, prefetch, max_bad_samples } = options;
        // The rank and the threads are settled at each use, through `set_process`.
        let (samples, rank, world_size, threads, dealing) = (samples as u64, 0, 1, 1, Dealing::RoundRobin);
        let sharding =
            Sharding { samples, population: samples, batch_size, rank, world_size, drop_last, dealing }
                .with_repeats(repeats);
        let budget = max_bad_samples.map_or(Budget::Default, Budget::Count);
        let settings = Settings { sharding, shuffle, threads, prefetch, budget, fingerprint };
        Loader::new(settings, lengths, T::STAGES).map(Self).map_err(exception)
    }

    pub fn start(&self, py: Python<'_>, task: impl Task) -> Epoch {
        Epoch(Mutex::new(py.detach(|| self.0.start(task))))
    }
}

#[pymethods]
impl Engine {
    fn set_process(&self, rank: u64, world_size: u64, threads: usize, dealing: &str) -> PyResult<()> {
        dealing
            .parse()
            .and_then(|dealing| self.0.set_process(rank, world_size, threads, dealing))
            .map_err(exception)
    }

    fn samples(&self) -> u64 {
        self.0.samples()
    }

    fn batches_per_epoch(&self) -> u64 {
        self.0.batches_per_epoch()
    }

    fn seed(&self) -> u64 {
        self.0.seed()
    }

    fn set_seed(&self, seed: u64) {
        self.0.set_seed(seed);
    }

    fn upcoming(&self) -> (u64, u64, u64) {
        self.0.upcoming()
    }

    fn skip_steps(&self, steps: u64) {
        self.0.skip_steps(steps);
    }

    fn set_epoch(&self, epoch: u64) {
        self.0.set_epoch(epoch);
    }

    fn fingerprint(&self) -> u64 {
        self.0.fingerprint()
    }

    fn save(&self) -> String {
        self.0.save()
    }

    fn restore(&self, state: &str) -> PyResult<()> {
        self.0.restore(state).map_err(exception)
    }

    fn report(&self) -> String {
        self.0.report().to_json()
    }

    fn bad_samples(&self) -> Vec<BadSampleTuple> {
        from_bad_samples(self.0.bad_samples())
    }
}

/// An iteration of any loader.
#[pyclass(frozen, module = "stoker._native")]
pub struct Epoch(Mutex<Box<dyn Batches>>);

#[pymethods]
impl Epoch {
    /// The batch, which is `None` at the end of the epoch; the warnings that come with it; and its receipt.
    fn next_batch<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Option<Bound<'py, PyDict>>, Vec<String>, Receipt)> {
        let (batch, receipt) = detached(py, |interrupt| lock(&self.0).next(interrupt))?;
        let Some(batch) = batch else { return Ok((None, Vec::new(), Receipt(receipt))) };
        let to_numpy =
            |Array { dtype, shape, data }| arrays::from_bytes(data, PyArrayDescr::new(py, dtype)?, &shape);
        let fields = PyDict::new(py);
        for (key, column) in batch.columns {
            match column {
                Column::Dense(array) => fields.set_item(key, to_numpy(array)?)?,
                Column::Ragged(rows) => {
                    fields.set_item(key, rows.into_iter().map(to_numpy).collect::<PyResult<Vec<_>>>()?)?
                }
            }
        }
        Ok((Some(fields), batch.warnings, Receipt(receipt)))
    }
}

#[pyclass(frozen, module = "stoker._native")]
struct Receipt(stoker_loader::Receipt);

#[pymethods]
impl Receipt {
    fn redeem(&self, last_stage: Option<&str>, seconds: f64) {
        self.0.redeem(last_stage.map(|name| (name, Duration::from_secs_f64(seconds))));
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Engine>()?;
    module.add_class::<Epoch>()?;
    module.add_class::<Receipt>()
}
