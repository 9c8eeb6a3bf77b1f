use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::PyArray1;
use pyo3::prelude::*;
use stoker_audio::{Augmentation, Padding};
use stoker_loader::tasks::speech::{self, Corpus, Output, Speech};
use stoker_runtime::Pool;

use crate::annotations::{ProblemTuple, from_problem};
use crate::audio::{LogMel, from_samples};
use crate::call::{detached, exception};
use crate::loader::{Engine, Epoch, Options};

/// line, path, label, duration, offset, and the duration of the segment
type ClipTuple = (u64, OsString, i64, Option<f64>, f64, Option<f64>);
/// entry, and its duration or its problem
type Finding = (usize, Option<f64>, Option<ProblemTuple>);

#[pyclass(frozen, module = "stoker._native")]
pub struct Manifest(pub Arc<stoker_annotations::speech::Manifest>);

#[pymethods]
impl Manifest {
    #[new]
    fn new(py: Python<'_>, file: PathBuf, root: PathBuf, threads: usize) -> PyResult<Self> {
        let read = |_: &_| stoker_annotations::speech::Manifest::read(&file, &root).map(Arc::new);
        detached(py, |interrupt| Pool::shared(threads)?.run(interrupt, read)).map(Self)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn format(&self) -> &'static str {
        self.0.format
    }

    fn clip(&self, entry: usize) -> Option<ClipTuple> {
        let clip = self.0.clip(entry)?;
        Some((
            clip.line,
            self.0.path(entry).into(),
            clip.label,
            clip.duration,
            clip.segment.offset,
            clip.segment.duration,
        ))
    }

    fn transcripts(&self) -> Vec<&str> {
        (0..self.0.len()).map(|entry| self.0.transcript(entry)).collect()
    }

    fn load<'py>(
        &self,
        py: Python<'py>,
        entry: usize,
        rate: Option<u32>,
    ) -> PyResult<(Bound<'py, PyArray1<f32>>, u32)> {
        let audio = detached(py, |_| self.0.load(entry, rate))?;
        Ok((from_samples(py, audio.samples)?, audio.rate))
    }

    #[staticmethod]
    fn of_pack(py: Python<'_>, index: PathBuf, checksum: u64, shards: Vec<(PathBuf, u64)>) -> PyResult<Self> {
        detached(py, |_| stoker_annotations::speech::Manifest::of_pack(&index, checksum, shards))
            .map(|own| Self(own.into()))
    }

    fn problems(&self) -> Vec<ProblemTuple> {
        self.0.problems.iter().map(from_problem).collect()
    }

    fn inspect(&self, py: Python<'_>, deep: bool, threads: usize) -> PyResult<Vec<Finding>> {
        let found = detached(py, |interrupt| {
            Pool::shared(threads)?.run(interrupt, |cancel| speech::inspect(&self.0, deep, cancel))
        })?;
        Ok(found
            .into_iter()
            .map(|(entry, result)| {
                (entry, result.as_ref().ok().copied(), result.err().as_ref().map(from_problem))
            })
            .collect())
    }
}

#[pyclass(frozen, module = "stoker._native")]
struct SpeechTask(Arc<Corpus>);

#[pymethods]
impl SpeechTask {
    #[new]
    fn new(
        py: Python<'_>,
        manifest: &Manifest,
        limits: Option<(f64, f64)>,
        keeps_untranscribed: bool,
        threads: usize,
    ) -> PyResult<Self> {
        let select = |cancel: &_| {
            Corpus::select(
                manifest.0.clone(),
                limits.map(|(least, most)| least..=most),
                keeps_untranscribed,
                cancel,
            )
        };
        detached(py, |interrupt| Pool::shared(threads)?.run(interrupt, select))
            .map(|corpus| Self(Arc::new(corpus)))
    }

    fn __len__(&self) -> usize {
        self.0.count()
    }

    fn engine(&self, py: Python<'_>, options: Options, bucket: bool) -> PyResult<Engine> {
        let durations = self.0.durations.clone().filter(|_| bucket);
        Engine::new::<Speech>(options, self.0.count(), py.detach(|| self.0.fingerprint()), durations)
    }

    /// Without `padding`, batches hold samples and draws, for another backend.
    fn start(
        &self,
        py: Python<'_>,
        engine: &Engine,
        log_mel: &LogMel,
        augmentation: &str,
        padding: Option<(usize, usize)>,
        trims: bool,
    ) -> PyResult<Epoch> {
        let augmentation = Augmentation::from_json(augmentation).map_err(exception)?;
        let output = match padding {
            Some((least, multiple)) => Output::Features(Padding { least, multiple }),
            None if trims => Output::TrimmedSamples,
            None => Output::Samples,
        };
        Ok(engine.start(
            py,
            Speech { corpus: self.0.clone(), log_mel: log_mel.kernel.clone(), augmentation, output },
        ))
    }
}

#[pyfunction]
fn is_speech_manifest(py: Python<'_>, file: PathBuf) -> bool {
    py.detach(|| stoker_annotations::speech::is_manifest(&file))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(is_speech_manifest, module)?)?;
    module.add_class::<Manifest>()?;
    module.add_class::<SpeechTask>()
}
