//! The tasks of the loaders of images.

use std::sync::Arc;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use stoker_image::geometry::letterbox::Canvas;
use stoker_image::{Dtype, Shape};
use stoker_loader::tasks::classification::Classification;
use stoker_loader::tasks::detection::{Detection, Mixing};
use stoker_loader::tasks::images::Allocate;
use stoker_runtime::{Buffer, Error, ErrorKind};

use crate::annotations::{DetectionTable, Scanned};
use crate::arrays;
use crate::augment::Program;
use crate::call::exception;
use crate::loader::{Engine, Epoch, Options};

/// Read from the attributes of `stoker.loader.images.OutputSpec`.
#[derive(FromPyObject)]
struct OutputSpec {
    size: (usize, usize),
    fill: [u8; 3],
    mean: [f64; 3],
    std: [f64; 3],
    dtype: String,
    channels_last: bool,
}

impl OutputSpec {
    fn canvas(self) -> PyResult<Canvas> {
        let Self { size: (height, width), fill, mean, std, dtype, channels_last } = self;
        Shape::rgb(height, width).check_limit().map_err(|error| exception(error.about("size")))?;
        let dtype =
            [Dtype::F32, Dtype::F16].into_iter().find(|float| float.name() == dtype).unwrap_or(Dtype::U8);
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

/// Read from the attributes of `stoker.loader.detection.Mixing`.
#[derive(FromPyObject)]
struct MixingSettings {
    mosaic: f64,
    mixup: f64,
    min_visibility: f64,
}

#[pyclass(frozen, module = "stoker._native")]
struct DetectionTask {
    table: Arc<stoker_annotations::DetectionTable>,
    canvas: Canvas,
}

#[pymethods]
impl DetectionTask {
    #[new]
    fn new(table: &DetectionTable, output: OutputSpec) -> PyResult<Self> {
        Ok(Self { table: table.0.clone(), canvas: output.canvas()? })
    }

    fn engine(&self, py: Python<'_>, options: Options) -> PyResult<Engine> {
        Engine::new::<Detection>(
            options,
            self.table.source.len(),
            py.detach(|| self.table.fingerprint()),
            None,
        )
    }

    fn start(
        &self,
        py: Python<'_>,
        engine: &Engine,
        program: Option<&Program>,
        allocate: Option<Py<PyAny>>,
        mixing: MixingSettings,
    ) -> Epoch {
        let MixingSettings { mosaic, mixup, min_visibility } = mixing;
        let task = Detection {
            table: self.table.clone(),
            program: program.map(|program| program.tree.clone()),
            canvas: self.canvas,
            allocate: allocator(allocate),
            mixing: Mixing { mosaic, mixup, min_visibility },
        };
        engine.start(py, task)
    }
}

#[pyclass(frozen, module = "stoker._native")]
struct ClassificationTask {
    table: Arc<stoker_annotations::ClassTable>,
    canvas: Canvas,
    crop: Arc<stoker_augment::Program>,
}

#[pymethods]
impl ClassificationTask {
    #[new]
    fn new(scanned: &Scanned, output: OutputSpec, crop: &Program) -> PyResult<Self> {
        let crop = crop.tree.clone();
        Ok(Self { table: scanned.class_table()?, canvas: output.canvas()?, crop })
    }

    fn engine(&self, options: Options) -> PyResult<Engine> {
        Engine::new::<Classification>(options, self.table.source.len(), self.table.fingerprint, None)
    }

    fn start(
        &self,
        py: Python<'_>,
        engine: &Engine,
        program: Option<&Program>,
        allocate: Option<Py<PyAny>>,
    ) -> Epoch {
        let task = Classification {
            table: self.table.clone(),
            program: program.map(|program| program.tree.clone()),
            canvas: self.canvas,
            allocate: allocator(allocate),
            crop: self.crop.clone(),
        };
        engine.start(py, task)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<DetectionTask>()?;
    module.add_class::<ClassificationTask>()
}
