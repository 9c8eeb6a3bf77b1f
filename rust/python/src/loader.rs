use std::ffi::OsString;
use std::sync::{Arc, Mutex};

use numpy::{PyArray1, PyArrayDescr};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use stoker_image::Dtype;
use stoker_image::letterbox::Canvas;
use stoker_loader::detection::{Allocate, Detection};
use stoker_loader::{BadSample, Budget, Epoch, Loader, Settings, Sharding, Task};
use stoker_runtime::process::lock;
use stoker_runtime::{Buffer, Error, ErrorKind};

use crate::annotations::Table;
use crate::arrays;
use crate::augment::Program;
use crate::call::{detached, exception};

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

#[pyclass(frozen, module = "stoker._native")]
struct DetectionTask {
    table: Arc<stoker_annotations::Table>,
    canvas: Canvas,
}

#[pymethods]
impl DetectionTask {
    #[new]
    fn new(
        table: &Table,
        size: (usize, usize),
        fill: [u8; 3],
        mean: [f64; 3],
        std: [f64; 3],
        item_size: usize,
        channels_last: bool,
    ) -> PyResult<Self> {
        let dtype = Dtype::from_numpy(b'f', item_size).unwrap_or(Dtype::U8);
        let canvas = Canvas { height: size.0, width: size.1, fill, mean, std, dtype, channels_last };
        canvas.shape().check_limit().map_err(|error| exception(error.about("size")))?;
        Ok(Self { table: table.0.clone(), canvas })
    }

    fn engine(&self, py: Python<'_>, options: Options) -> PyResult<Engine> {
        Engine::new::<Detection>(options, self.table.len(), py.detach(|| self.table.fingerprint()), None)
    }

    /// `allocate` gives an array of so many bytes, for a batch.
    fn start(
        &self,
        engine: &Engine,
        program: Option<&Program>,
        allocate: Option<Py<PyAny>>,
    ) -> DetectionEpoch {
        let program = program.map(|program| program.tree.clone());
        let task = Detection {
            table: self.table.clone(),
            program,
            canvas: self.canvas,
            allocate: allocator(allocate),
        };
        DetectionEpoch { epoch: Mutex::new(engine.0.start(task)), canvas: self.canvas }
    }
}

fn allocator(allocate: Option<Py<PyAny>>) -> Allocate {
    let Some(allocate) = allocate else { return Box::new(Buffer::new) };
    Box::new(move |len| {
        Python::attach(|py| {
            let lent =
                allocate.bind(py).call1((len,)).and_then(|array| arrays::into_buffer(array.cast_into()?));
            lent.map_err(|failure| match failure.is_instance_of::<PyException>(py) {
                true => Error::new(ErrorKind::Memory, format!("cannot pin {len} bytes: {failure}")),
                false => Error::interrupted(),
            })
        })
    })
}

/// N x 3 x height x width, or N x height x width x 3.
fn images<'py>(
    py: Python<'py>,
    data: Buffer,
    Canvas { height, width, dtype, channels_last, .. }: Canvas,
) -> PyResult<Bound<'py, PyAny>> {
    let count = data.len() / (3 * height * width * dtype.size());
    let shape = if channels_last { [count, height, width, 3] } else { [count, 3, height, width] };
    arrays::from_bytes(data, PyArrayDescr::new(py, dtype.name())?, &shape)
}

#[pyclass(frozen, module = "stoker._native")]
struct DetectionEpoch {
    epoch: Mutex<Epoch<Detection>>,
    canvas: Canvas,
}

#[pymethods]
impl DetectionEpoch {
    fn next_batch<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<Option<(Bound<'py, PyDict>, Vec<BadSampleTuple>)>> {
        let Some(batch) = detached(py, |interrupt| lock(&self.epoch).next(interrupt))? else {
            return Ok(None);
        };
        let boxes = batch.extras.iter().map(|targets| arrays::from_rows(py, &targets.boxes));
        let labels = batch.extras.iter().map(|targets| PyArray1::from_slice(py, &targets.labels));
        let fields = PyDict::new(py);
        fields.set_item("images", images(py, batch.data, self.canvas)?)?;
        fields.set_item("boxes", boxes.collect::<PyResult<Vec<_>>>()?)?;
        fields.set_item("labels", labels.collect::<Vec<_>>())?;
        fields.set_item("indices", PyArray1::from_slice(py, &batch.indices))?;
        fields.set_item("valid", PyArray1::from_slice(py, &batch.valid))?;
        Ok(Some((fields, from_bad_samples(batch.new_bad_samples))))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Engine>()?;
    module.add_class::<DetectionTask>()?;
    module.add_class::<DetectionEpoch>()
}
