use std::ffi::OsString;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use stoker_loader::{BadSample, Budget, Dealing, Loader, Settings, Sharding, Task};

use crate::call::exception;

/// index, file, cause
type BadSampleTuple = (u64, Option<OsString>, String);

/// A batch and the warnings that come with it, or `None` at the end of the epoch.
pub type Delivered<'py> = PyResult<Option<(Bound<'py, PyDict>, Vec<String>)>>;

fn from_bad_samples(samples: Vec<BadSample>) -> Vec<BadSampleTuple> {
    let to_tuple =
        |BadSample { index, error }| (index, error.file().map(OsString::from), error.message().to_owned());
    samples.into_iter().map(to_tuple).collect()
}

/// What every kind of loader takes; read from the attributes of `stoker.loader.options.Options`.
#[derive(FromPyObject)]
pub struct Options {
    batch_size: u64,
    shuffle: bool,
    seed: Option<u64>,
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
        let Options { batch_size, shuffle, seed, drop_last, prefetch, max_bad_samples } = options;
        // The rank and the threads are settled at each use, through `set_process`.
        let (rank, world_size, threads, dealing) = (0, 1, 1, Dealing::RoundRobin);
        let sharding = Sharding { samples: samples as u64, batch_size, rank, world_size, drop_last, dealing };
        let budget = max_bad_samples.map_or(Budget::Default, Budget::Count);
        let settings = Settings { sharding, shuffle, threads, prefetch, budget, fingerprint };
        Loader::new(settings, lengths, seed.unwrap_or(0), T::STAGES).map(Self).map_err(exception)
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

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Engine>()
}
