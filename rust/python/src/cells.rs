//! The values of a table as Python's objects.

use std::ops::Range;

use numpy::PyArrayDescr;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyList, PyString};
use stoker_runtime::Buffer;
use stoker_table::{Cell, Field, Kind, Node, Number, Run, Scalar, Stack, View};

use crate::arrays::from_bytes;
use crate::call::{detached, exception};
use crate::runtime::default_threads;

/// In bytes: from here on a copy is worth releasing the GIL for, and then worth sharing among threads.
const DETACHED_FROM: usize = 256 << 10;
const SHARED_FROM: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Maker<'py> {
    pub py: Python<'py>,
    /// Whether numbers of one shape become an array, and then whether of int64 and float32.
    pub arrays: Option<bool>,
}

type Items<'py> = Vec<Bound<'py, PyAny>>;
type Made<'py> = PyResult<Bound<'py, PyAny>>;

impl<'py> Maker<'py> {
    #[inline(always)]
    fn scalar(self, scalar: Scalar) -> Bound<'py, PyAny> {
        match scalar {
            Scalar::Float(value) => PyFloat::new(self.py, value).into_any(),
            Scalar::Bool(value) => pyo3::types::PyBool::new(self.py, value).to_owned().into_any(),
            Scalar::Int(value) => {
                let Ok(int) = i64::try_from(value).map_or_else(
                    |_| (value as u64).into_pyobject(self.py),
                    |value| value.into_pyobject(self.py),
                );
                int.into_any()
            }
        }
    }

    pub fn cell(self, cell: Cell<'_>) -> Made<'py> {
        let (py, Cell { node, index }) = (self.py, cell);
        match cell.read().map_err(exception)? {
            View::Scalar(scalar, _) => Ok(self.scalar(scalar)),
            View::Text(text) => Ok(PyString::new(py, text).into_any()),
            View::Bytes(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
            View::Opaque(bytes) => {
                static RESTORE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
                let dtype = String::from(node.field.kind.clone());
                RESTORE.import(py, "stoker.datasets._values._plain", "restore")?.call1((bytes, dtype))
            }
            View::Items(_) => {
                let (items, span) = (node.child(0), node.span(index..index + 1).map_err(exception)?);
                self.runs(items.field, &[(items, span)])
            }
            View::Members(count) => {
                let members = PyDict::new(py);
                for node in (0..count).map(|position| node.child(position)) {
                    members.set_item(&node.field.name, self.cell(Cell { node, index })?)?;
                }
                Ok(members.into_any())
            }
            _ => Ok(py.None().into_bound(py)),
        }
    }

    /// One array if that is wanted and possible, and else a list.
    pub fn runs(self, field: &Field, runs: &[Run<'_>]) -> Made<'py> {
        if let Some(to_standard) = self.arrays
            && let Some(stack) = Stack::plan(field, runs, to_standard).map_err(exception)?
        {
            return self.stack(&stack);
        }
        let mut items = Vec::with_capacity(runs.iter().map(|(_, range)| range.len()).sum());
        for (node, range) in runs.iter().cloned() {
            match field.kind {
                _ if node.has_nulls(range.clone()) => self.cells(node, range, &mut items)?,
                // With a constant, the type is matched once and not for each value.
                Kind::Number(Number::F32) => self.numbers(node, range, Number::F32, &mut items),
                Kind::Number(Number::F64) => self.numbers(node, range, Number::F64, &mut items),
                Kind::Number(Number::I64) => self.numbers(node, range, Number::I64, &mut items),
                Kind::Number(Number::U8) => self.numbers(node, range, Number::U8, &mut items),
                Kind::Number(number) => self.numbers(node, range, number, &mut items),
                Kind::Text { .. } => self.texts(node, range, &mut items)?,
                _ => self.cells(node, range, &mut items)?,
            }
            if runs.len() > 1 {
                self.py.check_signals()?;
            }
        }
        PyList::new(self.py, items)?.into_bound_py_any(self.py)
    }

    fn cells(self, node: Node<'_>, range: Range<usize>, items: &mut Items<'py>) -> PyResult<()> {
        for index in range {
            items.push(self.cell(Cell { node, index })?);
            if items.len().is_multiple_of(16) {
                self.py.check_signals()?;
            }
        }
        Ok(())
    }

    /// Python checks the UTF-8 anyway, so the core is asked only for the message.
    fn texts(self, node: Node<'_>, range: Range<usize>, items: &mut Items<'py>) -> PyResult<()> {
        for index in range {
            let text = PyString::from_bytes(self.py, node.bytes_of(index).map_err(exception)?);
            items.push(text.map(Bound::into_any).or_else(|_| self.cell(Cell { node, index }))?);
        }
        Ok(())
    }

    #[inline(always)]
    fn numbers(self, node: Node<'_>, range: Range<usize>, number: Number, items: &mut Items<'py>) {
        let values = node.values();
        items.extend(range.map(|index| self.scalar(number.get(values, index))));
    }

    fn stack(self, stack: &Stack<'_>) -> Made<'py> {
        static DTYPES: [PyOnceLock<Py<PyArrayDescr>>; Number::ALL.len()] =
            [const { PyOnceLock::new() }; Number::ALL.len()];
        let py = self.py;
        let threads = match stack.bytes() {
            ..SHARED_FROM => 1,
            _ => default_threads(py)?,
        };
        let alone = || Buffer::new(stack.bytes()).map(|mut buffer| (stack.copy_into(&mut buffer), buffer).1);
        let buffer = match (threads, stack.bytes()) {
            (_, ..DETACHED_FROM) => alone().map_err(exception)?,
            (1, _) => detached(py, |_| alone())?,
            _ => detached(py, |interrupt| stack.copy(threads, interrupt))?,
        };
        let dtype = DTYPES[stack.number as usize]
            .get_or_try_init(py, || PyArrayDescr::new(py, stack.number.name()).map(Bound::unbind))?;
        from_bytes(buffer, dtype.bind(py).clone(), &stack.shape)
    }
}
