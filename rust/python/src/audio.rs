use std::path::PathBuf;
use std::sync::Arc;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use stoker_annotations::speech::stats::{self, Stats};
use stoker_audio::{AudioFile, Filter, Padding, Samples, Segment, effects};
use stoker_runtime::Pool;
use stoker_runtime::random::Words;

use crate::annotations::{Manifest, ProblemTuple, from_problem};
use crate::arrays;
use crate::call::{detached, exception, with_progress};

/// Work on fewer samples ends within milliseconds, so it needs no thread to keep Ctrl-C working.
const INLINE_SAMPLES: usize = 1 << 22;

pub fn from_samples(py: Python<'_>, samples: Samples) -> PyResult<Bound<'_, PyArray1<f32>>> {
    let len = samples.len();
    arrays::from_buffer(py, samples.into_buffer(), [len])
}

/// The padded array, and each clip's columns.
type Stacked<'py> = (Bound<'py, PyAny>, Bound<'py, PyArray1<i64>>);

/// The samples, their rate, and what is wrong if the segment overruns the file.
#[pyfunction]
#[allow(clippy::too_many_arguments, reason = "they are those of `stoker.audio.load`")]
fn load_audio<'py>(
    py: Python<'py>,
    path: PathBuf,
    content: Option<&[u8]>,
    rate: Option<u32>,
    offset: f64,
    duration: Option<f64>,
    threads: usize,
    channel: Option<u32>,
    front_end: Option<&FrontEnd>,
) -> PyResult<(Bound<'py, PyArray1<f32>>, u32, Option<String>)> {
    let segment = Segment { offset, duration, channel };
    let filter = front_end.map_or(Filter::Clean, |front_end| front_end.kernel.settings.filter());
    let audio = detached(py, |interrupt| {
        Pool::resident(threads)?.run(interrupt, |_| {
            let source = AudioFile { path: &path, content: content.map(Arc::from) };
            stoker_audio::load_through(&source, rate, segment, filter)
        })
    })?;
    let overrun = segment.check_overrun(audio.overrun).err().map(|error| error.in_file(&path).to_string());
    Ok((from_samples(py, audio.samples)?, audio.rate, overrun))
}

/// A file's rate and channels.
#[pyfunction]
fn audio_header(py: Python<'_>, path: PathBuf, content: Option<&[u8]>) -> PyResult<(u32, usize)> {
    let info =
        detached(py, |_| stoker_audio::header(&AudioFile { path: &path, content: content.map(Arc::from) }))?;
    Ok((info.rate, info.channels))
}

#[pyfunction]
fn resample<'py>(
    samples: PyReadonlyArray1<'py, f32>,
    rate_in: f64,
    rate_out: f64,
    antialias: bool,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let (py, samples) = (samples.py(), samples.as_slice()?);
    let work = || stoker_audio::resample(samples, rate_in, rate_out, antialias);
    let is_short = samples.len() as f64 * (rate_out / rate_in).max(1.0) < INLINE_SAMPLES as f64 / 8.0;
    from_samples(
        py,
        detached(
            py,
            |interrupt| if is_short { work() } else { Pool::resident(threads)?.run(interrupt, |_| work()) },
        )?,
    )
}

/// The duration of a clip by its file, and whether it is all of that.
#[pyfunction]
fn measure_clip(
    py: Python<'_>,
    path: PathBuf,
    content: Option<&[u8]>,
    offset: f64,
    duration: Option<f64>,
    may_be_whole: bool,
) -> PyResult<(f64, bool)> {
    detached(py, |_| {
        stoker_annotations::speech::measure_segment(
            &AudioFile { path: &path, content: content.map(Arc::from) },
            Segment { offset, duration, channel: None },
            may_be_whole,
        )
    })
}

#[pyfunction]
fn load_where_dali_errs(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    rate: u32,
    threads: usize,
) -> PyResult<Vec<Option<Bound<'_, PyArray1<f32>>>>> {
    let clips =
        detached(py, |interrupt| stoker_audio::load_where_dali_errs(&paths, rate, threads, interrupt))?;
    clips.into_iter().map(|clip| clip.map(|samples| from_samples(py, samples)).transpose()).collect()
}

#[pyfunction]
fn check_clip(samples: PyReadonlyArray1<'_, f32>) -> PyResult<()> {
    stoker_audio::check_clip(samples.as_slice()?).map_err(exception)
}

#[pyfunction]
fn add_noise<'py>(
    samples: PyReadonlyArray1<'py, f32>,
    noise: PyReadonlyArray1<'py, f32>,
    snr: f64,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let mut noisy = Samples::copy_of(samples.as_slice()?).map_err(exception)?;
    effects::add_noise(&mut noisy, noise.as_slice()?, snr);
    from_samples(samples.py(), noisy)
}

#[pyfunction]
fn reverberate<'py>(
    samples: PyReadonlyArray1<'py, f32>,
    response: PyReadonlyArray1<'py, f32>,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    from_samples(
        samples.py(),
        effects::reverberate(samples.as_slice()?, response.as_slice()?).map_err(exception)?,
    )
}

#[pyfunction]
fn normal_quantiles(py: Python<'_>) -> Bound<'_, PyArray1<f32>> {
    PyArray1::from_slice(py, stoker_runtime::quantiles::normal_table())
}

#[pyfunction]
fn dither_noise(py: Python<'_>, seed: u64, count: usize) -> Bound<'_, PyArray1<f32>> {
    PyArray1::from_iter(py, (0..count).map(|index| stoker_audio::dither_noise(Words(seed), index)))
}

#[pyclass(frozen, module = "stoker._native")]
pub struct FrontEnd {
    pub kernel: Arc<stoker_audio::FrontEnd>,
}

#[pymethods]
impl FrontEnd {
    #[new]
    fn new(settings: &str) -> PyResult<Self> {
        stoker_audio::FrontEnd::from_json(settings)
            .map(|kernel| Self { kernel: Arc::new(kernel) })
            .map_err(exception)
    }

    /// For each filter, its first bin and its weights.
    fn filters(&self) -> Vec<(usize, Vec<f32>)> {
        let filters = stoker_audio::mel::filters(&self.kernel.settings, 1.0);
        filters.into_iter().map(|filter| (filter.first_bin, filter.weights)).collect()
    }

    fn window(&self) -> Vec<f32> {
        self.kernel.settings.window_weights()
    }

    /// The place of the first frame's first sample, what is added to an energy, and the least that one counts as.
    fn constants(&self) -> (isize, [f32; 2]) {
        (self.kernel.settings.origin(), stoker_audio::guard_and_floor(self.kernel.settings.style))
    }

    /// The own and the computed frames of a clip of `count` samples, which must fit.
    fn frames(&self, count: usize) -> PyResult<(usize, usize)> {
        self.kernel.check_count(count).map_err(exception)?;
        Ok((self.kernel.settings.frames(count), self.kernel.settings.computed_frames(count)))
    }

    fn trim<'py>(&self, samples: PyReadonlyArray1<'py, f32>) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let (py, samples) = (samples.py(), samples.as_slice()?);
        from_samples(py, detached(py, |_| self.kernel.prepare(samples, 1.0))?)
    }

    /// The mean and deviation of each row before normalising, the clips' durations, and the clips that failed.
    #[allow(clippy::type_complexity)]
    fn stats(
        &self,
        manifest: &Manifest,
        entries: Vec<usize>,
        threads: usize,
        show: &Bound<'_, PyAny>,
    ) -> PyResult<(Vec<f64>, Vec<f64>, Vec<f64>, Vec<ProblemTuple>)> {
        let Stats { moments, durations, problems } = with_progress(show, |progress, interrupt| {
            stats::of_entries(&manifest.0, &entries, &self.kernel, threads, progress, interrupt)
        })?;
        Ok((moments.means(), moments.deviations(), durations, problems.iter().map(from_problem).collect()))
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        clips: Vec<PyReadonlyArray1<'py, f32>>,
        dither_seeds: Vec<u64>,
        padding: (usize, usize),
        threads: usize,
    ) -> PyResult<Stacked<'py>> {
        let clips = clips.iter().map(|clip| clip.as_slice()).collect::<Result<Vec<_>, _>>()?;
        let padding = Padding { least: padding.0, multiple: padding.1 };
        let ((values, shape), features) =
            detached(py, |interrupt| self.kernel.batch(&clips, &dither_seeds, padding, threads, interrupt))?;
        let lengths = PyArray1::from_iter(py, features.iter().map(|clip| clip.columns() as i64));
        Ok((arrays::from_bytes(values, numpy::dtype::<f32>(py), &shape)?.into_any(), lengths))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(load_audio, module)?)?;
    module.add_function(wrap_pyfunction!(audio_header, module)?)?;
    module.add_function(wrap_pyfunction!(resample, module)?)?;
    module.add_function(wrap_pyfunction!(check_clip, module)?)?;
    module.add_function(wrap_pyfunction!(measure_clip, module)?)?;
    module.add_function(wrap_pyfunction!(load_where_dali_errs, module)?)?;
    module.add_function(wrap_pyfunction!(add_noise, module)?)?;
    module.add_function(wrap_pyfunction!(reverberate, module)?)?;
    module.add_function(wrap_pyfunction!(normal_quantiles, module)?)?;
    module.add_function(wrap_pyfunction!(dither_noise, module)?)?;
    module.add_class::<FrontEnd>()
}
