//! Handing buffers to NumPy without a copy.
#![allow(unsafe_code)]

use std::ptr::null_mut;

use numpy::ndarray::{ArrayView1, ArrayViewMut, Dimension, IntoDimension};
use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes};
use numpy::{
    Element, PY_ARRAY_API, PyArray, PyArray1, PyArray2, PyArray3, PyArrayDescr, PyArrayDescrMethods,
    PyArrayMethods,
};
use pyo3::PyClass;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use stoker_image::Image;
use stoker_runtime::Buffer;

/// The `base` of an array. The buffer goes back to the pool when the array's last view dies.
#[pyclass(frozen, module = "stoker._native")]
pub struct BufferOwner {
    _buffer: Buffer,
}

impl BufferOwner {
    pub fn new(buffer: Buffer) -> Self {
        Self { _buffer: buffer }
    }
}

pub fn from_buffer<'py, T: Element + bytemuck::Pod, D: Dimension>(
    py: Python<'py>,
    mut buffer: Buffer,
    shape: impl IntoDimension<Dim = D>,
) -> PyResult<Bound<'py, PyArray<T, D>>> {
    let view =
        ArrayViewMut::from_shape(shape.into_dimension(), bytemuck::cast_slice_mut::<u8, T>(&mut buffer));
    let raw = view.map_err(|cause| PyValueError::new_err(cause.to_string()))?.raw_view_mut();
    let owner = Bound::new(py, BufferOwner::new(buffer))?.into_any();
    // SAFETY: moving a `Buffer` does not move its bytes, and `owner`, which the array keeps alive,
    // neither frees nor touches them until it is dropped.
    Ok(unsafe { PyArray::borrow_from_array(&raw.deref_into_view_mut(), owner) })
}

/// Of any dtype.
pub fn from_bytes<'py>(
    mut buffer: Buffer,
    dtype: Bound<'py, PyArrayDescr>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyAny>> {
    assert_eq!(buffer.len(), shape.iter().fold(dtype.itemsize(), |len, &side| len.saturating_mul(side)));
    let (py, data) = (dtype.py(), buffer.as_mut_ptr());
    let owner = Bound::new(py, BufferOwner::new(buffer))?;
    // SAFETY: the buffer has the size that the shape and the dtype say, moving it does not move its bytes, and
    // `owner` becomes the array's base. The shape is only read. Both calls take over the references that they are given.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            dtype.into_dtype_ptr(),
            shape.len() as _,
            shape.as_ptr().cast_mut().cast(),
            null_mut(),
            data.cast(),
            NPY_ARRAY_WRITEABLE,
            null_mut(),
        );
        let array = Bound::from_owned_ptr_or_err(py, array)?;
        PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), owner.into_ptr());
        Ok(array)
    }
}

pub fn from_image(py: Python<'_>, image: Image) -> PyResult<Bound<'_, PyArray3<u8>>> {
    let shape = image.shape();
    from_buffer(py, image.into_buffer(), [shape.height, shape.width, shape.channels])
}

pub fn from_rows<'py, const COLUMNS: usize>(
    py: Python<'py>,
    rows: &[[f32; COLUMNS]],
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let array = PyArray2::zeros(py, [rows.len(), COLUMNS], false);
    // SAFETY: nobody else has the array yet.
    unsafe { array.as_slice_mut() }?.copy_from_slice(rows.as_flattened());
    Ok(array)
}

/// A read-only array on memory that belongs to `owner`. `pick` can only return what lives as long as
/// `owner` does, and a frozen class never changes it.
pub fn borrowed<'py, O: PyClass<Frozen = True> + Sync, T: Element>(
    owner: &Bound<'py, O>,
    pick: impl FnOnce(&O) -> &[T],
) -> Bound<'py, PyArray1<T>> {
    // SAFETY: the array keeps `owner` alive, and with it the slice, which nothing moves or changes.
    let array =
        unsafe { PyArray::borrow_from_array(&ArrayView1::from(pick(owner.get())), owner.clone().into_any()) };
    array.readwrite().make_nonwriteable();
    array
}
