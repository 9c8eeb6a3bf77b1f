//! Drawing stoker's parameters for Python, and users' parameters for Rust.

use std::sync::OnceLock;

use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use stoker_augment::{DrawContext, DrawKey, Parameter, PythonParameter, Variate};
use stoker_runtime::{Error, Result};

use crate::call::{detached, exception};

/// Calls `draw(index, seed, shape)`, which gives a flat array of int64 or float64, or a list.
pub struct Callback<'a> {
    draw: &'a Py<PyAny>,
    raised: OnceLock<PyErr>,
}

impl<'a> Callback<'a> {
    pub fn new(draw: &'a Py<PyAny>) -> Self {
        Self { draw, raised: OnceLock::new() }
    }

    /// What the user's code raised comes before the error that stood in for it.
    pub fn settle<T>(&self, result: PyResult<T>) -> PyResult<T> {
        self.raised.get().map_or(result, |raised| Err(Python::attach(|py| raised.clone_ref(py))))
    }

    /// Keeps an exception for `settle`, and gives the core an error that makes it unwind.
    pub fn keep<T>(&self, result: PyResult<T>) -> Result<T> {
        result.map_err(|raised| self.raised.set(raised)).map_err(|_| Error::interrupted())
    }

    fn call(
        &self,
        py: Python<'_>,
        index: usize,
        seed: u64,
        dims: &[usize],
    ) -> PyResult<Vec<Variate<'static>>> {
        let drawn = self.draw.bind(py).call1((index, seed, PyTuple::new(py, dims)?))?;
        if let Ok(numbers) = drawn.cast::<PyArray1<i64>>() {
            return Ok(numbers.to_vec()?.into_iter().map(Variate::Int).collect());
        }
        if let Ok(numbers) = drawn.cast::<PyArray1<f64>>() {
            return Ok(numbers.to_vec()?.into_iter().map(Variate::Float).collect());
        }
        let value = |item: Bound<'_, PyAny>| match item.cast::<PyString>() {
            Ok(text) => Ok(Variate::word(text.to_str()?)),
            Err(_) => item.extract().map(Variate::Int).or_else(|_| item.extract().map(Variate::Float)),
        };
        drawn.try_iter()?.map(|item| value(item?)).collect()
    }
}

impl PythonParameter for Callback<'_> {
    fn draw(&self, index: usize, seed: u64, dims: &[usize]) -> Result<Vec<Variate<'static>>> {
        crate::gate::enter(|py| self.keep(self.call(py, index, seed, dims)))
            .unwrap_or_else(|| Err(Error::interrupted()))
    }
}

/// Gives a flat array of int64 or float64, or a list if there is text among the draws.
#[pyfunction]
pub fn draw_parameter<'py>(
    py: Python<'py>,
    description: &str,
    draw_in_python: Py<PyAny>,
    key: (u64, u64),
    dims: Vec<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (parameter, callback) =
        (Parameter::from_json(description).map_err(exception)?, Callback::new(&draw_in_python));
    let keys = [(0, DrawKey { seed: key.0, position: key.1 })];
    let values = detached(py, |_| parameter.sample(&DrawContext::new(&keys, 1, &callback), &dims));
    let values = callback.settle(values)?;
    let whole = |value: &Variate<'_>| if let Variate::Int(number) = value { Some(*number) } else { None };
    if let Some(numbers) = values.iter().map(whole).collect() {
        return Ok(PyArray1::from_vec(py, numbers).into_any());
    }
    if let Ok(numbers) = values.iter().map(|value| value.any_number()).collect() {
        return Ok(PyArray1::from_vec(py, numbers).into_any());
    }
    let list = PyList::empty(py);
    for value in values {
        match value {
            Variate::Int(number) => list.append(number),
            Variate::Float(number) => list.append(number),
            Variate::Text(text) => list.append(text),
        }?;
    }
    Ok(list.into_any())
}
