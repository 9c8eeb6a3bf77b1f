//! The tasks of the loaders of images.

use std::collections::HashMap;
use std::sync::Arc;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use stoker_image::geometry::letterbox::Canvas;
use stoker_image::{Dtype, Shape};
use stoker_loader::tasks::classification::{Classification, Framed, SoftLabels, Views};
use stoker_loader::tasks::decoding::Decoding;
use stoker_loader::tasks::detection::{Detection, Mixing, Targets};
use stoker_loader::tasks::fitting::{Fit, Fitting};
use stoker_loader::tasks::images::Allocate;
use stoker_loader::tasks::labelled::Steps;
use stoker_loader::tasks::pipeline::Pipeline;
use stoker_loader::tasks::segmentation::{Labelling, Segmentation};
use stoker_loader::tasks::stacking::Stacking;
use stoker_runtime::{Buffer, Error, ErrorKind};

use crate::annotations::{DetectionTable, Scanned};
use crate::arrays;
use crate::augment::Program;
use crate::call::exception;
use crate::loader::{Engine, Epoch, Options, Samples};
use crate::pipeline::GivenPipeline;

/// Read from the attributes of `stoker.loader.images.OutputSpec`.
#[derive(FromPyObject)]
struct OutputSpec {
    channels: usize,
    fill: [u8; 3],
    mean: [f64; 3],
    std: [f64; 3],
    dtype: String,
    channels_last: bool,
}

impl OutputSpec {
    fn canvas(self, [height, width]: [usize; 2]) -> PyResult<Canvas> {
        let Self { channels, fill, mean, std, dtype, channels_last } = self;
        Shape::rgb(height, width).check_limit().map_err(|error| exception(error.about("size")))?;
        let dtype =
            [Dtype::F32, Dtype::F16].into_iter().find(|float| float.name() == dtype).unwrap_or(Dtype::U8);
        Ok(Canvas { height, width, channels, fill, mean, std, dtype, channels_last })
    }
}

/// Read from the attributes of `stoker.loader.fitting.Layout`.
#[derive(FromPyObject)]
struct Layout {
    fit: String,
    sizes: Vec<[usize; 2]>,
    size_multiple: usize,
}

impl Layout {
    fn fitting(self, output: OutputSpec) -> PyResult<Fitting> {
        let Self { fit, sizes, size_multiple: multiple } = self;
        let check = |&[height, width]: &[usize; 2]| Shape::rgb(height, width).check_limit();
        sizes.iter().try_for_each(check).map_err(|error| exception(error.about("size")))?;
        Ok(Fitting {
            fit: Fit::named(&fit).map_err(exception)?,
            output: output.canvas([0, 0])?,
            sizes: sizes.into(),
            multiple,
        })
    }
}

/// Read from the attributes of `stoker.loader.fitting.Steps`.
#[derive(FromPyObject)]
struct GivenSteps {
    pipeline: Option<GivenPipeline>,
    is_whole: bool,
}

impl From<GivenSteps> for Steps {
    fn from(GivenSteps { pipeline, is_whole }: GivenSteps) -> Self {
        Self { pipeline: pipeline.map(Pipeline::from), is_whole }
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
    fitting: Fitting,
    targets: Targets,
}

#[pymethods]
impl DetectionTask {
    #[new]
    fn new(
        table: &DetectionTable,
        output: OutputSpec,
        layout: Layout,
        targets: Vec<String>,
        mask_stride: usize,
    ) -> PyResult<Self> {
        let [polygons, masks, keypoints, corners] = ["polygons", "masks", "keypoints", "corners"]
            .map(|name| targets.iter().any(|wanted| wanted == name));
        let targets = Targets { polygons, masks, keypoints, corners, mask_stride };
        Ok(Self { table: table.0.clone(), fitting: layout.fitting(output)?, targets })
    }

    fn engine(&self, py: Python<'_>, options: Options) -> PyResult<Engine> {
        Engine::new::<Detection>(
            py,
            options,
            Samples::all(&self.table.source, py.detach(|| self.table.fingerprint())),
        )
    }

    fn start(
        &self,
        py: Python<'_>,
        engine: &Engine,
        steps: GivenSteps,
        allocate: Option<Py<PyAny>>,
        mixing: MixingSettings,
    ) -> Epoch {
        let MixingSettings { mosaic, mixup, min_visibility } = mixing;
        let task = Detection {
            decoding: Decoding::of(&self.fitting.output),
            table: self.table.clone(),
            steps: steps.into(),
            fitting: self.fitting.clone(),
            targets: self.targets,
            allocate: allocator(allocate),
            mixing: Mixing { mosaic, mixup, min_visibility },
        };
        engine.start(py, task)
    }
}

/// Read from the attributes of `stoker.loader.classification.Views`.
#[derive(FromPyObject)]
struct GivenViews {
    crop: Option<Py<Program>>,
    pipelines: Vec<GivenPipeline>,
}

/// Read from the attributes of `stoker.loader.classification.Softening`.
#[derive(FromPyObject)]
struct Softening {
    mixup: f64,
    cutmix: f64,
    label_smoothing: f64,
}

#[pyclass(frozen, module = "stoker._native")]
struct ClassificationTask {
    table: Arc<stoker_annotations::ClassTable>,
    canvas: Canvas,
    batch_size: usize,
    repeats: usize,
}

#[pymethods]
impl ClassificationTask {
    #[new]
    fn new(
        scanned: &Scanned,
        output: OutputSpec,
        size: [usize; 2],
        batch_size: usize,
        repeats: usize,
    ) -> PyResult<Self> {
        Ok(Self { table: scanned.class_table()?, canvas: output.canvas(size)?, batch_size, repeats })
    }

    fn engine(&self, py: Python<'_>, options: Options) -> PyResult<Engine> {
        let samples = Samples {
            repeats: self.repeats as u64,
            ..Samples::all(&self.table.source, self.table.fingerprint)
        };
        Engine::new::<Classification>(py, options, samples)
    }

    fn start(
        &self,
        py: Python<'_>,
        engine: &Engine,
        views: GivenViews,
        allocate: Option<Py<PyAny>>,
        softening: Option<Softening>,
        classes: usize,
    ) -> Epoch {
        let (&Self { canvas, batch_size, repeats, .. }, mut pipelines) =
            (self, views.pipelines.into_iter().map(Pipeline::from));
        let soft = |Softening { mixup, cutmix, label_smoothing: smoothing }| SoftLabels {
            mixup,
            cutmix,
            smoothing,
            classes,
        };
        let task = Classification {
            decoding: Decoding::of(&canvas),
            table: self.table.clone(),
            views: match views.crop {
                Some(crop) => {
                    Views::Framed(Framed { crop: crop.get().tree.clone(), augment: pipelines.next(), canvas })
                }
                None => Views::Transformed(pipelines.collect()),
            },
            stacking: Stacking::of(&canvas),
            allocate: allocator(allocate),
            repeats,
            batch_size,
            soft_labels: softening.map(soft),
        };
        engine.start(py, task)
    }
}

#[pyclass(frozen, module = "stoker._native")]
struct SegmentationTask {
    table: Arc<stoker_annotations::SegmentationTable>,
    fitting: Fitting,
    labelling: Labelling,
}

#[pymethods]
impl SegmentationTask {
    #[new]
    fn new(
        scanned: &Scanned,
        output: OutputSpec,
        layout: Layout,
        ignore_index: i64,
        relabel: HashMap<u16, i64>,
    ) -> PyResult<Self> {
        let labelling = Labelling { ignore_index, relabel: relabel.into() };
        Ok(Self { table: scanned.segmentation_table()?, fitting: layout.fitting(output)?, labelling })
    }

    fn engine(&self, py: Python<'_>, options: Options) -> PyResult<Engine> {
        Engine::new::<Segmentation>(
            py,
            options,
            Samples::all(&self.table.source, py.detach(|| self.table.fingerprint())),
        )
    }

    fn start(
        &self,
        py: Python<'_>,
        engine: &Engine,
        steps: GivenSteps,
        allocate: Option<Py<PyAny>>,
    ) -> Epoch {
        let task = Segmentation {
            decoding: Decoding::of(&self.fitting.output),
            table: self.table.clone(),
            steps: steps.into(),
            fitting: self.fitting.clone(),
            labelling: self.labelling.clone(),
            allocate: allocator(allocate),
            has_warned: false.into(),
        };
        engine.start(py, task)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<SegmentationTask>()?;
    module.add_class::<DetectionTask>()?;
    module.add_class::<ClassificationTask>()
}
