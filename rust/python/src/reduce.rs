//! Sums and sorting of arrays of any layout.

use numpy::{
    Element, PyArrayDescr, PyArrayDescrMethods, PyReadonlyArray1, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PyTuple};
use stoker_reduce::{Fold, Operands, SHARED_FROM, Statistic, Summand};
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Buffer, Result};

use crate::arrays::{from_bytes, view_of};
use crate::call::detached;
use crate::runtime::default_threads;

fn threads_for(py: Python<'_>, is_worth_sharing: bool, given: Option<usize>) -> PyResult<usize> {
    match given {
        _ if !is_worth_sharing => Ok(1),
        Some(threads) => Ok(threads),
        None => default_threads(py),
    }
}

/// An array of `shape` that `fill` writes without the GIL.
fn filled<'py, T: stoker_reduce::Sum + Element>(
    py: Python<'py>,
    shape: &[usize],
    fill: impl FnOnce(Interrupt<'_>, &mut [T]) -> Result<()> + Send,
) -> PyResult<Bound<'py, PyAny>> {
    let buffer = detached(py, |interrupt| {
        let mut buffer =
            Buffer::new(shape.iter().fold(size_of::<T>(), |len, &side| len.saturating_mul(side)))?;
        fill(interrupt, bytemuck::cast_slice_mut(&mut buffer)).map(|()| buffer)
    })?;
    from_bytes(buffer, T::get_dtype(py), shape)
}

#[pyfunction]
fn fold<'py>(
    py: Python<'py>,
    factors: Vec<Bound<'py, PyUntypedArray>>,
    kept: usize,
    term: &str,
    centres: Option<PyReadonlyArray1<'py, f64>>,
    mask: Option<Bound<'py, PyUntypedArray>>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (views, mask) = (Vec::from_iter(factors.iter().map(view_of)), mask.as_ref().map(view_of));
    let operands = Operands { factors: &views, mask: mask.as_ref(), kept };
    let count = factors[0].shape()[..kept].iter().product::<usize>();
    let term = match (term, &centres) {
        ("wrapped", _) => {
            let fold = Fold::<u64>::new(operands, Summand::Value);
            let threads = threads_for(py, fold.is_worth_sharing(), threads)?;
            return filled(py, &[count], |interrupt, sums| fold.run(threads, interrupt, sums));
        }
        ("magnitude", _) => Summand::Magnitude,
        (_, Some(centres)) => Summand::Deviation(centres.as_slice()?),
        _ => Summand::Value,
    };
    let fold = Fold::new(operands, term);
    let threads = threads_for(py, fold.is_worth_sharing(), threads)?;
    filled(py, &[count * term.outputs()], |interrupt, sums| fold.run(threads, interrupt, sums))
}

/// A NumPy array that is not empty, and whose dtype needs no second look.
fn plain_array<'a, 'py>(
    value: &'a Bound<'py, PyAny>,
    kinds: &[u8],
) -> Option<&'a Bound<'py, PyUntypedArray>> {
    let array = value.cast_exact::<PyUntypedArray>().ok()?;
    let (kind, width) = (array.dtype().kind(), array.dtype().itemsize());
    let is_known = kinds.contains(&kind) && width <= 8 && (kind, width) != (b'f', 1);
    (is_known && !array.is_empty()).then_some(array)
}

fn plain_integer(value: &Bound<'_, PyAny>) -> Option<isize> {
    value.cast_exact::<PyInt>().ok()?.extract().ok()
}

/// A bit for each axis that `axis` names.
fn plain_axes(axis: &Bound<'_, PyAny>, ndim: usize) -> Option<u64> {
    let add = |named: u64, axis: &Bound<'_, PyAny>| {
        let place = plain_integer(axis).filter(|place| (-(ndim as isize)..ndim as isize).contains(place))?;
        let bit = 1 << place.rem_euclid(ndim as isize);
        (named & bit == 0).then_some(named | bit)
    };
    match axis.cast_exact::<PyTuple>() {
        Ok(axes) => axes.iter().try_fold(0, |named, axis| add(named, &axis)),
        Err(_) if axis.is_none() => Some(u64::MAX),
        Err(_) => add(0, axis),
    }
}

/// The whole of a call with the usual arguments. It gives None for any others, which the facade reads or refuses.
#[pyfunction]
fn statistic<'py>(
    name: &str,
    factors: &Bound<'py, PyTuple>,
    axis: &Bound<'py, PyAny>,
    keepdims: &Bound<'py, PyAny>,
    ddof: f64,
    threads: &Bound<'py, PyAny>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (statistic, kinds): (_, &[u8]) = match name {
        "sum" => (Statistic::Sum, b"f"),
        "mean" => (Statistic::Mean, b"biuf"),
        _ => (Statistic::Spread { ddof, is_root: name == "std" }, b"biuf"),
    };
    let (py, factors) = (factors.py(), Vec::from_iter(factors));
    let plain = || {
        let arrays = factors.iter().map(|factor| plain_array(factor, kinds)).collect::<Option<Vec<_>>>()?;
        let shape = arrays.first()?.shape();
        let threads = match threads.is_none() {
            true => None,
            false => Some(plain_integer(threads).filter(|threads| (1..=1024).contains(threads))? as usize),
        };
        let (named, keepdims) =
            (plain_axes(axis, shape.len())?, keepdims.cast_exact::<PyBool>().ok()?.is_true());
        arrays.iter().all(|array| array.shape() == shape).then_some((arrays, shape, named, keepdims, threads))
    };
    let Some((arrays, shape, named, keepdims, threads)) = plain() else { return Ok(None) };
    let is_kept = |axis: &usize| named >> axis & 1 == 0;
    let views = Vec::from_iter(arrays.into_iter().map(|array| view_of(array).with_first(is_kept)));
    let kept = (0..shape.len()).filter(is_kept).count();
    let side = |axis| if is_kept(&axis) { Some(shape[axis]) } else { keepdims.then_some(1) };
    let fold = Fold::new(Operands { factors: &views, mask: None, kept }, Summand::Value);
    let threads = threads_for(py, fold.is_worth_sharing(), threads)?;
    let shape = Vec::from_iter((0..shape.len()).filter_map(side));
    let results = filled(py, &shape, |interrupt, results| statistic.run(&fold, threads, interrupt, results))?;
    Ok(Some(if shape.is_empty() { results.get_item(())? } else { results }))
}

#[pyfunction]
fn byte_moments(
    pixels: PyReadonlyArray1<'_, u8>,
    channels: usize,
    plane: usize,
    threads: Option<usize>,
) -> PyResult<Vec<[u64; 2]>> {
    let (py, bytes) = (pixels.py(), pixels.as_slice()?);
    let threads = threads_for(py, bytes.len() / 2 >= SHARED_FROM, threads)?;
    detached(py, |interrupt| stoker_reduce::byte_moments(bytes, channels, plane, threads, interrupt))
}

#[pyfunction]
fn argsort<'py>(
    array: Bound<'py, PyUntypedArray>,
    dtype: Bound<'py, PyArrayDescr>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, view, len, width) = (array.py(), view_of(&array), array.len(), dtype.itemsize());
    let threads = threads_for(py, len >= SHARED_FROM / 64, threads)?;
    let buffer = detached(py, |interrupt| {
        let mut buffer = Buffer::new(len.saturating_mul(width))?;
        stoker_reduce::argsort(&view, width, &mut buffer, threads, interrupt).map(|()| buffer)
    })?;
    from_bytes(buffer, dtype, array.shape())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fold, module)?)?;
    module.add_function(wrap_pyfunction!(statistic, module)?)?;
    module.add_function(wrap_pyfunction!(byte_moments, module)?)?;
    module.add_function(wrap_pyfunction!(argsort, module)?)
}
