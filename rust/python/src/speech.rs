use std::sync::Arc;

use pyo3::prelude::*;
use stoker_audio::{Augmentation, Padding};
use stoker_loader::tasks::speech::{Corpus, Output, Speech};
use stoker_runtime::Pool;

use crate::annotations::Manifest;
use crate::audio::LogMel;
use crate::call::{detached, exception};
use crate::loader::{Engine, Epoch, Options, Samples};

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
        let all = Samples::all(&self.0.manifest.source, py.detach(|| self.0.fingerprint()));
        let entry = &|index| self.0.entry(index);
        Engine::new::<Speech>(
            py,
            options,
            Samples { count: self.0.count(), entry, lengths: durations, ..all },
        )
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

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<SpeechTask>()
}
