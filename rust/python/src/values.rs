//! Python's objects as the values of a table.
#![allow(unsafe_code)]

use numpy::npyffi::{self, NPY_ARRAY_C_CONTIGUOUS};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use stoker_runtime::{Error, Result};
use stoker_table::{Dense, Field, Kind, Number, Scalar, Value, View};

use crate::pack::FileBytes;

pub struct Object<'py>(pub Bound<'py, PyAny>);

impl<'py> Object<'py> {
    fn refusal(&self, failure: PyErr) -> Error {
        let py = self.0.py();
        match failure.is_instance_of::<PyException>(py) {
            true => Error::argument(failure.value(py).to_string()),
            false => Error::interrupted(),
        }
    }

    /// `stoker.datasets` turns tensors, times and all else into what is understood here.
    #[cold]
    fn plain(&self, field: &Field) -> Result<View<'_, Self>> {
        static PLAIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let dtype = if let Kind::Opaque { dtype, .. } = &field.kind { Some(dtype) } else { None };
        let plain = PLAIN.import(self.0.py(), "stoker.datasets._values._plain", "plain");
        let plain = plain.and_then(|plain| plain.call1((&self.0, dtype)));
        plain.map(|plain| View::Other(Self(plain))).map_err(|failure| self.refusal(failure))
    }

    fn dense(&self) -> Option<Dense<'_>> {
        let array = self.0.cast_exact::<PyUntypedArray>().ok()?;
        let descriptor = array.dtype();
        let number = Number::from_numpy(descriptor.kind(), descriptor.itemsize())?;
        // SAFETY: `array` is an ndarray, and we hold the GIL.
        let fields = unsafe { &*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr()) };
        if fields.flags & NPY_ARRAY_C_CONTIGUOUS == 0 || descriptor.is_native_byteorder() == Some(false) {
            return None;
        }
        let bytes = match array.len() * number.width() {
            0 => &[][..],
            // SAFETY: a contiguous array has so many bytes, and NumPy does not resize one that we hold.
            len => unsafe { std::slice::from_raw_parts(fields.data.cast(), len) },
        };
        Some(Dense { number, shape: array.shape().to_vec().into(), bytes: bytes.into() })
    }
}

impl Value for Object<'_> {
    #[inline(always)]
    fn view(&self, field: &Field) -> Result<View<'_, Self>> {
        let object = &self.0;
        if matches!(field.kind, Kind::Opaque { .. }) && !object.is_none() {
            // `plain` answers with a tuple of the stored bytes.
            let stored =
                object.cast_exact::<PyTuple>().ok().and_then(|tuple| tuple.get_borrowed_item(0).ok());
            return stored
                .and_then(|item| item.extract().ok())
                .map_or_else(|| self.plain(field), |bytes| Ok(View::Opaque(bytes)));
        }
        Ok(if let Ok(float) = object.cast_exact::<PyFloat>() {
            View::Scalar(Scalar::Float(float.value()), Number::F64)
        } else if let Ok(int) = object.cast_exact::<PyInt>() {
            let whole = int.extract::<i64>().map(i128::from).or_else(|_| int.extract());
            View::Scalar(Scalar::Int(whole.map_err(|failure| self.refusal(failure))?), Number::I64)
        } else if let Ok(list) = object.cast::<PyList>() {
            View::Items(list.len())
        } else if let Ok(text) = object.cast::<PyString>() {
            View::Text(text.to_str().map_err(|failure| self.refusal(failure))?)
        } else if let Ok(dict) = object.cast_exact::<PyDict>() {
            View::Members(dict.len())
        } else if object.is_none() {
            View::Null
        } else if let Ok(flag) = object.cast_exact::<PyBool>() {
            View::Scalar(Scalar::Bool(flag.is_true()), Number::Bool)
        } else if let Some(dense) = self.dense() {
            View::Dense(dense)
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            View::Bytes(bytes.as_bytes())
        } else if let Ok(file) = object.cast_exact::<FileBytes>() {
            View::Bytes(&file.get().0)
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            View::Items(tuple.len())
        } else {
            return self.plain(field);
        })
    }

    #[inline(always)]
    fn item(&self, index: usize) -> Result<Self> {
        let item = self
            .0
            .cast_exact::<PyList>()
            .map_or_else(|_| self.0.get_item(index), |list| list.get_item(index));
        item.map(Self).map_err(|failure| self.refusal(failure))
    }

    fn member(&self, name: &str) -> Result<Option<Self>> {
        let member = self.0.cast::<PyDict>().map_or(Ok(None), |dict| dict.get_item(name));
        member.map(|member| member.map(Self)).map_err(|failure| self.refusal(failure))
    }

    fn member_names(&self) -> Vec<String> {
        let keys = self.0.cast::<PyDict>().into_iter().flat_map(|dict| dict.keys());
        keys.map(|key| key.to_string()).collect()
    }
}
