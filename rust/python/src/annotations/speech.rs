//! The entries of a list of clips.

use std::ffi::OsString;
use std::sync::Arc;

use numpy::PyArray1;
use pyo3::prelude::*;
use stoker_annotations::{AnyTable, speech};
use stoker_runtime::Pool;

use super::{ProblemTuple, Scanned, from_problem};
use crate::audio::from_samples;
use crate::call::detached;

/// The fields of `stoker.audio.Entry`.
type ClipTuple = (u64, OsString, i64, Option<f64>, f64, Option<f64>);
/// An entry, and its duration or its problem.
type Finding = (usize, Option<f64>, Option<ProblemTuple>);

#[pyclass(frozen, module = "stoker._native")]
pub struct Manifest(pub Arc<speech::Manifest>);

#[pymethods]
impl Manifest {
    #[new]
    fn new(scanned: &Scanned) -> PyResult<Self> {
        let AnyTable::Speech(manifest) = &scanned.0.table else { return Err(scanned.wrong_kind()) };
        Ok(Self(manifest.clone()))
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

    fn channel(&self, entry: usize) -> Option<u32> {
        self.0.clip(entry)?.segment.channel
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

    fn inspect(&self, py: Python<'_>, deep: bool, threads: usize) -> PyResult<Vec<Finding>> {
        let found = detached(py, |interrupt| {
            Pool::shared(threads)?.run(interrupt, |cancel| speech::inspect::inspect(&self.0, deep, cancel))
        })?;
        Ok(found
            .into_iter()
            .map(|(entry, result)| {
                (entry, result.as_ref().ok().copied(), result.err().as_ref().map(from_problem))
            })
            .collect())
    }
}
