use std::ffi::OsString;
use std::sync::Arc;

use pyo3::prelude::*;
use stoker_loader::{BadSample, Budget, Loader, Settings, Sharding, Task};

use crate::call::exception;

/// index, file, cause
pub type BadSampleTuple = (u64, Option<OsString>, String);

pub fn from_bad_samples(samples: Vec<BadSample>) -> Vec<BadSampleTuple> {
    let to_tuple =
        |BadSample { index, error }| (index, error.file().map(OsString::from), error.message().to_owned());
    samples.into_iter().map(to_tuple).collect()
}

/// What every kind of loader takes; read from the attributes of `stoker.loader.engine.Options`.
#[derive(FromPyObject)]
pub struct Options {
    batch_size: u64,
    shuffle: bool,
    seed: u64,
    threads: usize,
    drop_last: bool,
    rank: u64,
    world_size: u64,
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
        let Options { batch_size, shuffle, seed, threads, drop_last, rank, world_size, prefetch, .. } =
            options;
        let sharding = Sharding { samples: samples as u64, batch_size, rank, world_size, drop_last };
        let budget = options.max_bad_samples.map_or(Budget::Default, Budget::Count);
        let settings = Settings { sharding, shuffle, threads, prefetch, budget, fingerprint };
        Loader::new(settings, lengths, seed, T::STAGES).map(Self).map_err(exception)
    }
}

#[pymethods]
impl Engine {
    fn batches_per_epoch(&self) -> u64 {
        self.0.batches_per_epoch()
    }

    fn seed(&self) -> u64 {
        self.0.seed()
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
