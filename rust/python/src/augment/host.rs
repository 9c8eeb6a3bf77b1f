//! A Python object as the runner's [`Host`]. `stoker.program.Host` describes its methods.

use std::marker::PhantomData;

use numpy::{PyArray3, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::call::PyCallArgs;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;
use stoker_augment::{DrawKey, Host, Selection, Work};
use stoker_image::Shape;
use stoker_runtime::Result;

use super::columns::{Carrier, Columns};
use super::parameters::Callback;
use crate::call::detached;

pub struct PythonHost<'a, 'py, C> {
    object: Bound<'py, PyAny>,
    watches_every_node: bool,
    /// It keeps what Python raises while the runner unwinds.
    callback: &'a Callback<'a>,
    carrier: PhantomData<C>,
}

impl<'a, 'py, C> PythonHost<'a, 'py, C> {
    pub fn new(object: Bound<'py, PyAny>, callback: &'a Callback<'a>) -> PyResult<Self> {
        let watches_every_node = object.getattr(intern!(object.py(), "watches_every_node"))?.extract()?;
        Ok(Self { object, watches_every_node, callback, carrier: PhantomData })
    }

    fn call(&self, name: &str, arguments: impl PyCallArgs<'py>) -> Result<Bound<'py, PyAny>> {
        self.callback.keep(self.object.call_method1(PyString::intern(self.object.py(), name), arguments))
    }
}

impl<'py, C: Carrier> Host for PythonHost<'_, 'py, C> {
    type Rows = Bound<'py, PyAny>;

    fn watches_every_node(&self) -> bool {
        self.watches_every_node
    }

    fn enter(&self, child: Option<usize>, rows: Self::Rows) -> Result<Self::Rows> {
        self.call("enter", (child, rows))
    }

    fn leave(&self, rows: Self::Rows, ran_natively: bool) -> Result<Self::Rows> {
        self.call("leave", (rows, ran_natively))
    }

    fn step(&self, key: DrawKey, rows: Self::Rows) -> Result<Self::Rows> {
        self.call("step", (key.seed, key.position, rows))
    }

    fn masks(&self, key: DrawKey, rows: &Self::Rows) -> Result<Vec<(Shape, Vec<f32>)>> {
        let masks: Vec<Bound<'py, PyArray3<f32>>> =
            self.callback.keep(self.call("masks", (key.seed, key.position, rows))?.extract())?;
        let read = |mask: &Bound<'py, PyArray3<f32>>| {
            let sides = mask.shape();
            Ok((Shape { height: sides[0], width: sides[1], channels: sides[2] }, mask.to_vec()?))
        };
        self.callback.keep(masks.iter().map(read).collect())
    }

    fn selection(&self, rows: &Self::Rows) -> Result<Selection> {
        let (numbers, total) = self.callback.keep(self.call("selection", (rows,))?.extract())?;
        Ok(Selection { numbers, total })
    }

    fn select(&self, rows: &Self::Rows, indices: &[usize]) -> Result<Self::Rows> {
        self.call("select", (rows, indices))
    }

    fn merge(&self, rows: Self::Rows, indices: &[usize], part: Self::Rows) -> Result<Self::Rows> {
        self.call("merge", (rows, indices, part))
    }

    fn native(&self, rows: &Self::Rows, results: &[Self::Rows], work: Work<'_>) -> Result<Self::Rows> {
        let read = |rows: &Self::Rows| {
            let columns = self.call("columns", (rows,))?;
            self.callback.keep(columns.cast().map_err(PyErr::from).and_then(Columns::<C>::read))
        };
        let (py, given) = (self.object.py(), read(rows)?);
        let children = results.iter().map(read).collect::<Result<Vec<_>>>()?;
        let (batch, batches) =
            (given.batch(), children.iter().map(Columns::batch).collect::<Result<Vec<_>>>());
        let outcome = detached(py, |interrupt| work(batch?, &batches?, interrupt));
        let columns = self.callback.keep(outcome.and_then(|outcome| given.write(py, outcome, &children)))?;
        self.call("with_columns", (results.first().unwrap_or(rows), columns))
    }
}
