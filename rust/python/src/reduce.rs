//! Sums and sorting of arrays of any layout.

use numpy::{
    Element, PyArray1, PyArrayDescr, PyArrayDescrMethods, PyReadonlyArray1, PyUntypedArray,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use stoker_reduce::{Fold, SHARED_FROM, Summand};
use stoker_runtime::Buffer;

use crate::arrays::{from_buffer, from_bytes, view_of};
use crate::call::detached;
use crate::runtime::default_threads;

fn threads_for(py: Python<'_>, bytes: usize, given: Option<usize>) -> PyResult<usize> {
    match given {
        _ if bytes < SHARED_FROM => Ok(1),
        Some(threads) => Ok(threads),
        None => default_threads(py),
    }
}

fn sums<'py, T: stoker_reduce::Sum + Element>(
    factors: &[Bound<'py, PyUntypedArray>],
    kept: usize,
    term: Summand<'_, T>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyArray1<T>>> {
    let (py, views) = (factors[0].py(), factors.iter().map(view_of).collect::<Vec<_>>());
    let outputs = 1 + usize::from(matches!(term, Summand::Deviation(_)));
    let count = outputs * factors[0].shape()[..kept].iter().product::<usize>();
    let threads = threads_for(py, factors.len() * factors[0].len() * size_of::<T>(), threads)?;
    let buffer = detached(py, |interrupt| {
        let mut buffer = Buffer::new(count.saturating_mul(size_of::<T>()))?;
        Fold { factors: &views, kept, term }.run(
            threads,
            interrupt,
            bytemuck::cast_slice_mut(&mut buffer),
        )?;
        Ok(buffer)
    })?;
    from_buffer(py, buffer, [count])
}

#[pyfunction]
fn fold<'py>(
    factors: Vec<Bound<'py, PyUntypedArray>>,
    kept: usize,
    term: &str,
    centres: Option<PyReadonlyArray1<'py, f64>>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    let term = match (term, &centres) {
        ("wrapped", _) => return sums::<u64>(&factors, kept, Summand::Value, threads).map(Bound::into_any),
        ("magnitude", _) => Summand::Magnitude,
        (_, Some(centres)) => Summand::Deviation(centres.as_slice()?),
        _ => Summand::Value,
    };
    sums(&factors, kept, term, threads).map(Bound::into_any)
}

#[pyfunction]
fn byte_moments(
    pixels: PyReadonlyArray1<'_, u8>,
    channels: usize,
    plane: usize,
    threads: Option<usize>,
) -> PyResult<Vec<[u64; 2]>> {
    let (py, bytes) = (pixels.py(), pixels.as_slice()?);
    let threads = threads_for(py, bytes.len() / 2, threads)?;
    detached(py, |interrupt| stoker_reduce::byte_moments(bytes, channels, plane, threads, interrupt))
}

#[pyfunction]
fn argsort<'py>(
    array: Bound<'py, PyUntypedArray>,
    dtype: Bound<'py, PyArrayDescr>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, view, len, width) = (array.py(), view_of(&array), array.len(), dtype.itemsize());
    let threads = threads_for(py, len.saturating_mul(64), threads)?;
    let buffer = detached(py, |interrupt| {
        let mut buffer = Buffer::new(len.saturating_mul(width))?;
        stoker_reduce::argsort(&view, width, &mut buffer, threads, interrupt).map(|()| buffer)
    })?;
    from_bytes(buffer, dtype, array.shape())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fold, module)?)?;
    module.add_function(wrap_pyfunction!(byte_moments, module)?)?;
    module.add_function(wrap_pyfunction!(argsort, module)?)
}
