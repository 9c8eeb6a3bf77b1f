//! The epochs of the loaders of pictures.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use numpy::{PyArray1, PyArrayDescr, PyArrayMethods};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use stoker_image::geometry::letterbox::Canvas;
use stoker_image::{Dtype, Shape};
use stoker_loader::classification::{Classification, Crop};
use stoker_loader::detection::{Detection, Recipe};
use stoker_loader::pictures::Allocate;
use stoker_loader::{Epoch, Task};
use stoker_runtime::process::lock;
use stoker_runtime::{Buffer, Error, ErrorKind};

use crate::annotations::Table;
use crate::arrays;
use crate::augment::Program;
use crate::call::{detached, exception};
use crate::loader::{Delivered, Engine, Options};

/// Read from the attributes of `stoker.loader.pictures.Form`.
#[derive(FromPyObject)]
struct Form {
    size: (usize, usize),
    fill: [u8; 3],
    mean: [f64; 3],
    std: [f64; 3],
    item_size: usize,
    channels_last: bool,
}

impl Form {
    fn canvas(self) -> PyResult<Canvas> {
        let Self { size: (height, width), fill, mean, std, item_size, channels_last } = self;
        Shape::rgb(height, width).check_limit().map_err(|error| exception(error.about("size")))?;
        let dtype = Dtype::from_numpy(b'f', item_size).unwrap_or(Dtype::U8);
        Ok(Canvas { height, width, fill, mean, std, dtype, channels_last })
    }
}

/// `allocate` gives an array of so many bytes.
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

/// `add` puts in what the samples have besides their pixels.
fn next_batch<'py, T: Task>(
    py: Python<'py>,
    epoch: &Mutex<Epoch<T>>,
    Canvas { height, width, dtype, channels_last, .. }: Canvas,
    add: impl FnOnce(&Bound<'py, PyDict>, &[T::Extra]) -> PyResult<()>,
) -> Delivered<'py> {
    let Some(batch) = detached(py, |interrupt| lock(epoch).next(interrupt))? else { return Ok(None) };
    let (fields, count) = (PyDict::new(py), batch.extras.len());
    let shape = if channels_last { [count, height, width, 3] } else { [count, 3, height, width] };
    fields
        .set_item("images", arrays::from_bytes(batch.data, PyArrayDescr::new(py, dtype.name())?, &shape)?)?;
    add(&fields, &batch.extras)?;
    fields.set_item("indices", PyArray1::from_slice(py, &batch.indices))?;
    fields.set_item("valid", PyArray1::from_slice(py, &batch.valid))?;
    Ok(Some((fields, batch.warnings)))
}

#[pyclass(frozen, module = "stoker._native")]
struct DetectionTask {
    table: Arc<stoker_annotations::Table>,
    canvas: Canvas,
}

#[pymethods]
impl DetectionTask {
    #[new]
    fn new(table: &Table, form: Form) -> PyResult<Self> {
        Ok(Self { table: table.0.clone(), canvas: form.canvas()? })
    }

    fn engine(&self, py: Python<'_>, options: Options) -> PyResult<Engine> {
        Engine::new::<Detection>(options, self.table.len(), py.detach(|| self.table.fingerprint()), None)
    }

    fn start(
        &self,
        engine: &Engine,
        program: Option<&Program>,
        allocate: Option<Py<PyAny>>,
        recipe: [f64; 3],
    ) -> DetectionEpoch {
        let [mosaic, mixup, min_visibility] = recipe;
        let task = Detection {
            table: self.table.clone(),
            program: program.map(|program| program.tree.clone()),
            canvas: self.canvas,
            allocate: allocator(allocate),
            recipe: Recipe { mosaic, mixup, min_visibility },
        };
        DetectionEpoch(Mutex::new(engine.0.start(task)), self.canvas)
    }
}

#[pyclass(frozen, module = "stoker._native")]
struct DetectionEpoch(Mutex<Epoch<Detection>>, Canvas);

#[pymethods]
impl DetectionEpoch {
    fn next_batch<'py>(&self, py: Python<'py>) -> Delivered<'py> {
        next_batch(py, &self.0, self.1, |fields, targets| {
            let boxes = targets.iter().map(|own| arrays::from_rows(py, &own.boxes));
            let matrices =
                targets.iter().map(|own| own.transform.map_or([[f64::NAN; 3]; 2], |matrix| matrix.0));
            fields.set_item("boxes", boxes.collect::<PyResult<Vec<_>>>()?)?;
            fields.set_item(
                "labels",
                Vec::from_iter(targets.iter().map(|own| PyArray1::from_slice(py, &own.labels))),
            )?;
            fields.set_item(
                "crowd",
                Vec::from_iter(targets.iter().map(|own| PyArray1::from_slice(py, &own.crowd))),
            )?;
            fields.set_item(
                "sizes",
                PyArray1::from_iter(py, targets.iter().flat_map(|own| own.size))
                    .reshape([targets.len(), 2])?,
            )?;
            fields.set_item(
                "transforms",
                PyArray1::from_iter(py, matrices.flatten().flatten()).reshape([targets.len(), 2, 3])?,
            )
        })
    }
}

#[pyclass(frozen, module = "stoker._native")]
struct ClassificationTask {
    files: Arc<[PathBuf]>,
    canvas: Canvas,
    crop: Crop,
}

#[pymethods]
impl ClassificationTask {
    /// `random` is the scale, the ratio and the chance of a flip; without it the `centre` is taken.
    #[new]
    fn new(
        files: Vec<PathBuf>,
        form: Form,
        random: Option<([f64; 2], [f64; 2], f64)>,
        centre: f64,
    ) -> PyResult<Self> {
        let crop =
            random.map_or(Crop::Centre(centre), |(scale, ratio, flip)| Crop::Random { scale, ratio, flip });
        Ok(Self { files: files.into(), canvas: form.canvas()?, crop })
    }

    fn engine(&self, options: Options, fingerprint: u64) -> PyResult<Engine> {
        Engine::new::<Classification>(options, self.files.len(), fingerprint, None)
    }

    fn start(
        &self,
        engine: &Engine,
        program: Option<&Program>,
        allocate: Option<Py<PyAny>>,
    ) -> ClassificationEpoch {
        let task = Classification {
            files: self.files.clone(),
            program: program.map(|program| program.tree.clone()),
            canvas: self.canvas,
            allocate: allocator(allocate),
            crop: self.crop,
        };
        ClassificationEpoch(Mutex::new(engine.0.start(task)), self.canvas)
    }
}

#[pyclass(frozen, module = "stoker._native")]
struct ClassificationEpoch(Mutex<Epoch<Classification>>, Canvas);

#[pymethods]
impl ClassificationEpoch {
    fn next_batch<'py>(&self, py: Python<'py>) -> Delivered<'py> {
        next_batch(py, &self.0, self.1, |fields, crops| {
            fields.set_item("crops", arrays::from_rows(py, crops)?)
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<DetectionTask>()?;
    module.add_class::<DetectionEpoch>()?;
    module.add_class::<ClassificationTask>()?;
    module.add_class::<ClassificationEpoch>()
}
