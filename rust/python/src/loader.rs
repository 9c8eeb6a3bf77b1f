use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use numpy::{PyArray1, PyArrayDescr, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use stoker_loader::{
    Array, BadSample, Batches, Blocks, Budget, Column, Dealing, Loader, Sampling, Settings, Sharding, Task,
};
use stoker_runtime::process::lock;
use stoker_source::Source;
use stoker_source::cache::Cache;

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
    /// It is absent where seconds bound a batch.
    batch_size: Option<u64>,
    shuffle: bool,
    drop_last: bool,
    prefetch: Option<usize>,
    max_bad_samples: Option<u64>,
    #[pyo3(attribute("_choice"))]
    choice: Choice,
}

/// Read from the attributes of `stoker.loader.choosing.Choice`.
#[derive(FromPyObject)]
struct Choice {
    /// One for each sample of the source.
    weights: Option<Py<PyArray1<f64>>>,
    samples_per_epoch: Option<u64>,
    /// It is 0 for no cache.
    cache_bytes: u64,
    cache_folder: Option<PathBuf>,
}

/// The samples that a task takes from its source.
pub struct Samples<'a> {
    pub source: &'a Source,
    pub count: usize,
    /// Gives a sample's number in the source.
    pub entry: &'a (dyn Fn(usize) -> usize + Sync),
    pub fingerprint: u64,
    /// See [`Sampling::lengths`].
    pub lengths: Option<Arc<[f64]>>,
    pub batch_milliseconds: Option<u64>,
    /// How often a batch holds each.
    pub repeats: u64,
}

impl<'a> Samples<'a> {
    pub fn all(source: &'a Source, fingerprint: u64) -> Self {
        Self {
            source,
            count: source.len(),
            entry: &|index| index,
            fingerprint,
            lengths: None,
            batch_milliseconds: None,
            repeats: 1,
        }
    }
}

#[pyclass(frozen, module = "stoker._native")]
pub struct Engine(pub Arc<Loader>);

impl Engine {
    pub fn new<T: Task>(py: Python<'_>, options: Options, samples: Samples<'_>) -> PyResult<Self> {
        let Options { batch_size, shuffle, drop_last, prefetch, max_bad_samples, choice } = options;
        let Samples { source, count, entry, fingerprint, lengths, batch_milliseconds, repeats } = samples;
        let batch_size = batch_size.unwrap_or(1);
        let weights = choice.weights.map(|weights| weights.bind(py).to_vec()).transpose()?;
        // The rank and the threads are settled at each use, through `set_process`.
        let (population, rank, world_size, threads, dealing) = (count as u64, 0, 1, 1, Dealing::RoundRobin);
        let samples = choice.samples_per_epoch.unwrap_or(population);
        let sharding = Sharding { samples, population, batch_size, rank, world_size, drop_last, dealing }
            .with_repeats(repeats);
        let budget = max_bad_samples.map_or(Budget::Default, Budget::Count);
        let settings = Settings { sharding, shuffle, threads, prefetch, budget, fingerprint };
        detached(py, |_| {
            let totals = weights
                .map(|weights| Sampling::running_totals((0..count).map(|index| weights[entry(index)])))
                .transpose()?;
            let blocks = Blocks::of(population, |index| source.block(entry(index as usize))).map(Arc::new);
            let cache = (choice.cache_bytes > 0)
                .then(|| Cache::new(choice.cache_folder, choice.cache_bytes))
                .transpose()?;
            Loader::new(
                settings,
                Sampling { lengths, batch_milliseconds, totals, blocks },
                cache.map(Arc::new),
                T::STAGES,
            )
            .map(Self)
        })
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
