//! What the EasyCV sources need besides a scan.

use std::ffi::OsString;
use std::path::PathBuf;

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use stoker_annotations::frames;
use stoker_annotations::given::{self, LabelFormat};
use stoker_image::codec::Header;
use stoker_runtime::Pool;
use stoker_source::suffixes::IMAGE_EXTENSIONS;

use super::{ProblemTuple, Scanned, from_problem};
use crate::call::{detached, exception, with_progress};

/// The files are YOLO's if there is a `delimiter`, and else VOC's.
#[pyfunction]
fn read_pairs(
    pairs: Vec<(PathBuf, PathBuf)>,
    delimiter: Option<String>,
    threads: usize,
    show: &Bound<'_, PyAny>,
) -> PyResult<Scanned> {
    let format = delimiter.map_or(LabelFormat::Voc, |delimiter| LabelFormat::Yolo { delimiter });
    with_progress(show, |progress, interrupt| {
        given::read_pairs(&pairs, &format, threads, progress, interrupt)
    })
    .map(Scanned)
}

#[pyfunction]
fn read_text(py: Python<'_>, path: PathBuf) -> PyResult<(String, Option<ProblemTuple>)> {
    detached(py, |_| given::read_text(&path))
        .map(|(text, warning)| (text, warning.as_ref().map(from_problem)))
}

/// Without `extensions`, it lists the images.
#[pyfunction]
fn list_files(
    py: Python<'_>,
    root: PathBuf,
    extensions: Option<Vec<String>>,
    threads: usize,
) -> PyResult<(Vec<OsString>, Vec<ProblemTuple>)> {
    let extensions = extensions.as_ref().map(|given| Vec::from_iter(given.iter().map(String::as_str)));
    let list =
        |cancel: &_| given::list_files(&root, extensions.as_deref().unwrap_or(IMAGE_EXTENSIONS), cancel);
    let (files, problems) = detached(py, |interrupt| Pool::shared(threads)?.run(interrupt, list))?;
    Ok((files.into_iter().map(OsString::from).collect(), problems.iter().map(from_problem).collect()))
}

#[pyfunction]
fn is_corpus(py: Python<'_>, path: PathBuf) -> bool {
    py.detach(|| stoker_annotations::is_corpus(&path))
}

#[pyfunction]
fn training_twin(py: Python<'_>, path: PathBuf) -> Option<OsString> {
    py.detach(|| stoker_annotations::training_twin(&path).map(OsString::from))
}

/// The upright height and width, from the header alone.
#[pyfunction]
fn image_size(py: Python<'_>, path: PathBuf) -> PyResult<(usize, usize)> {
    detached(py, |_| Header::of_file(&path)).map(|header| (header.upright().height, header.upright().width))
}

/// From boxes that were drawn on this width and height to the upright image.
#[pyfunction]
fn to_upright(py: Python<'_>, path: PathBuf, drawn_size: [u32; 2]) -> PyResult<[[f64; 3]; 2]> {
    detached(py, |_| Header::of_file(&path)).map(|header| frames::to_upright(&header, Some(drawn_size)).0)
}

#[pyclass(module = "stoker._native")]
struct Collector(given::Collector);

#[pymethods]
impl Collector {
    #[new]
    fn new() -> Self {
        Self(given::Collector::default())
    }

    fn push(
        &mut self,
        image: PathBuf,
        size: [Option<u32>; 2],
        boxes: PyReadonlyArray2<'_, f32>,
        labels: PyReadonlyArray1<'_, i64>,
        crowd: PyReadonlyArray1<'_, bool>,
    ) -> PyResult<()> {
        self.0
            .push(&image, size, boxes.as_slice()?.as_chunks().0, labels.as_slice()?, crowd.as_slice()?)
            .map_err(exception)
    }

    fn finish(&mut self, classes: Vec<String>) -> PyResult<Scanned> {
        std::mem::take(&mut self.0).finish(classes).map(Scanned).map_err(exception)
    }
}

#[pyclass(frozen, module = "stoker._native")]
struct CocoIndex(stoker_annotations::CocoIndex);

#[pymethods]
impl CocoIndex {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let read = |cancel: &_| stoker_annotations::CocoIndex::read(&path, cancel);
        detached(py, |interrupt| Pool::shared(1)?.run(interrupt, read)).map(Self)
    }

    fn sizes(&self) -> Vec<[u32; 2]> {
        self.0.sizes.clone()
    }

    fn fingerprint(&self) -> u64 {
        self.0.fingerprint()
    }

    fn categories(&self) -> String {
        self.0.categories()
    }

    fn image(&self, position: usize) -> Option<String> {
        self.0.image(position)
    }

    fn annotations(&self, position: usize) -> Option<String> {
        self.0.annotations(position)
    }

    fn has_any_of(&self, py: Python<'_>, category_ids: Vec<String>) -> Vec<bool> {
        py.detach(|| self.0.has_any_of(&category_ids))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Collector>()?;
    module.add_class::<CocoIndex>()?;
    module.add_function(wrap_pyfunction!(read_pairs, module)?)?;
    module.add_function(wrap_pyfunction!(list_files, module)?)?;
    module.add_function(wrap_pyfunction!(read_text, module)?)?;
    module.add_function(wrap_pyfunction!(is_corpus, module)?)?;
    module.add_function(wrap_pyfunction!(training_twin, module)?)?;
    module.add_function(wrap_pyfunction!(to_upright, module)?)?;
    module.add_function(wrap_pyfunction!(image_size, module)?)
}
