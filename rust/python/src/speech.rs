use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use stoker_audio::{Augmentation, Padding};
use stoker_loader::tasks::speech::{self, Corpus, Output, Speech, Surroundings};
use stoker_runtime::Pool;

use crate::annotations::{Manifest, ProblemTuple, from_problem};
use crate::audio::FrontEnd;
use crate::call::{detached, exception};
use crate::loader::{Engine, Epoch, Options, Samples};

#[pyclass(frozen, module = "stoker._native")]
struct Sounds(Arc<speech::Sounds>);

#[pymethods]
impl Sounds {
    #[new]
    fn new(manifest: &Manifest, list: Option<PathBuf>) -> Self {
        Self(speech::Sounds::new(manifest.0.clone(), list).into())
    }

    fn problems(&self) -> Vec<ProblemTuple> {
        self.0.problems().iter().map(from_problem).collect()
    }
}

/// Read from the attributes of `stoker.loader.surroundings.Surroundings`.
#[derive(FromPyObject)]
struct GivenSurroundings {
    reverb: Option<(Py<Sounds>, f64)>,
    noise: Option<(Py<Sounds>, [f64; 2], f64)>,
    gain: Option<([f64; 2], f64)>,
}

impl From<GivenSurroundings> for Surroundings {
    fn from(GivenSurroundings { reverb, noise, gain }: GivenSurroundings) -> Self {
        Self {
            reverb: reverb.map(|(rooms, chance)| (rooms.get().0.clone(), chance)),
            noise: noise.map(|(sounds, snr, chance)| (sounds.get().0.clone(), snr, chance)),
            gain,
        }
    }
}

#[pyclass(frozen, module = "stoker._native")]
struct SpeechTask {
    corpus: Arc<Corpus>,
    longest: f64,
    channel: Option<u32>,
}

#[pymethods]
impl SpeechTask {
    #[new]
    fn new(
        py: Python<'_>,
        manifest: &Manifest,
        limits: Option<(f64, f64)>,
        longest: f64,
        channel: Option<u32>,
        keeps_untranscribed: bool,
        threads: usize,
    ) -> PyResult<Self> {
        let limits = limits.map(|(least, most)| least..=most);
        let select =
            |cancel: &_| Corpus::select(manifest.0.clone(), limits, longest, keeps_untranscribed, cancel);
        let corpus = detached(py, |interrupt| Pool::shared(threads)?.run(interrupt, select))?.into();
        Ok(Self { corpus, longest, channel })
    }

    fn __len__(&self) -> usize {
        self.corpus.count()
    }

    fn too_long(&self) -> Vec<(usize, f64)> {
        self.corpus.too_long.clone()
    }

    fn engine(
        &self,
        py: Python<'_>,
        options: Options,
        bucket: bool,
        batch_milliseconds: Option<u64>,
    ) -> PyResult<Engine> {
        let corpus = &self.corpus;
        let lengths = corpus.durations.clone().filter(|_| bucket || batch_milliseconds.is_some());
        let all = Samples::all(&corpus.manifest.source, py.detach(|| corpus.fingerprint()));
        let entry = &|index| corpus.entry(index);
        Engine::new::<Speech>(
            py,
            options,
            Samples { count: corpus.count(), entry, lengths, batch_milliseconds, ..all },
        )
    }

    /// Without `padding`, batches hold samples and draws, for another backend.
    fn start(
        &self,
        engine: &Bound<'_, Engine>,
        front_end: &FrontEnd,
        augmentation: &str,
        surroundings: GivenSurroundings,
        padding: Option<(usize, usize)>,
        trims: bool,
    ) -> PyResult<Epoch> {
        let task = Speech {
            corpus: self.corpus.clone(),
            front_end: front_end.kernel.clone(),
            channel: self.channel,
            longest: self.longest,
            augmentation: Augmentation::from_json(augmentation).map_err(exception)?,
            surroundings: surroundings.into(),
            output: match padding {
                Some((least, multiple)) => Output::Features(Padding { least, multiple }),
                None if trims => Output::TrimmedSamples,
                None => Output::Samples,
            },
        };
        Ok(engine.get().start(engine.py(), task))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Sounds>()?;
    module.add_class::<SpeechTask>()
}
