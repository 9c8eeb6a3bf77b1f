use std::path::PathBuf;
use std::sync::Arc;

use numpy::{PyArray1, PyArray3, PyReadonlyArray1};
use pyo3::prelude::*;
use stoker_annotations::speech::stats::{self, Stats};
use stoker_audio::{AudioFile, Features, Padding, Samples, Segment};
use stoker_runtime::random::Words;
use stoker_runtime::{Buffer, Pool};

use crate::annotations::{Manifest, ProblemTuple, from_problem};
use crate::arrays;
use crate::call::{detached, exception, with_progress};

/// Work on fewer samples ends within milliseconds, so it needs no thread to keep Ctrl-C working.
const INLINE_SAMPLES: usize = 1 << 22;

pub fn from_samples(py: Python<'_>, samples: Samples) -> PyResult<Bound<'_, PyArray1<f32>>> {
    let len = samples.len();
    arrays::from_buffer(py, samples.into_buffer(), [len])
}

pub type Stacked<'py> = (Bound<'py, PyArray3<f32>>, Bound<'py, PyArray1<i64>>);

/// The padded array, and each clip's columns.
pub fn from_stack<'py>(
    py: Python<'py>,
    (values, shape): (Buffer, [usize; 3]),
    clips: &[&Features],
) -> PyResult<Stacked<'py>> {
    Ok((
        arrays::from_buffer(py, values, shape)?,
        PyArray1::from_iter(py, clips.iter().map(|clip| clip.columns() as i64)),
    ))
}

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
) -> PyResult<(Bound<'py, PyArray1<f32>>, u32, Option<String>)> {
    let segment = Segment { offset, duration, channel };
    let audio = detached(py, |interrupt| {
        Pool::resident(threads)?.run(interrupt, |_| {
            let source = AudioFile { path: &path, content: content.map(Arc::from) };
            stoker_audio::load(&source, rate, segment)
        })
    })?;
    let overrun = segment.check_overrun(audio.overrun).err().map(|error| error.in_file(&path).to_string());
    Ok((from_samples(py, audio.samples)?, audio.rate, overrun))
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

/// For each filter, its first bin and its weights.
#[pyfunction]
fn mel_filters(sample_rate: f64, n_fft: usize, count: usize) -> Vec<(usize, Vec<f32>)> {
    let filters = stoker_audio::mel::filters(sample_rate, n_fft, count, 1.0);
    filters.into_iter().map(|filter| (filter.first_bin, filter.weights)).collect()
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
pub struct LogMel {
    pub kernel: Arc<stoker_audio::LogMel>,
}

#[pymethods]
impl LogMel {
    #[new]
    fn new(settings: &str) -> PyResult<Self> {
        stoker_audio::LogMel::from_json(settings)
            .map(|kernel| Self { kernel: Arc::new(kernel) })
            .map_err(exception)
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
        let (stacked, features) =
            detached(py, |interrupt| self.kernel.batch(&clips, &dither_seeds, padding, threads, interrupt))?;
        from_stack(py, stacked, &features.iter().collect::<Vec<_>>())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(load_audio, module)?)?;
    module.add_function(wrap_pyfunction!(resample, module)?)?;
    module.add_function(wrap_pyfunction!(check_clip, module)?)?;
    module.add_function(wrap_pyfunction!(measure_clip, module)?)?;
    module.add_function(wrap_pyfunction!(load_where_dali_errs, module)?)?;
    module.add_function(wrap_pyfunction!(mel_filters, module)?)?;
    module.add_function(wrap_pyfunction!(normal_quantiles, module)?)?;
    module.add_function(wrap_pyfunction!(dither_noise, module)?)?;
    module.add_class::<LogMel>()
}
