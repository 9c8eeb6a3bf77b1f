//! Handing buffers to NumPy, and taking them from it, without a copy.
#![allow(unsafe_code)]

use std::ptr::null_mut;

use numpy::ndarray::{ArrayView1, ArrayViewMut, Dimension, IntoDimension};
use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes};
use numpy::{
    Element, PY_ARRAY_API, PyArray, PyArray1, PyArray2, PyArrayDescr, PyArrayDescrMethods, PyArrayMethods,
    PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::PyClass;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use stoker_reduce::{Dtype, View};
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

/// Of an array that is not empty.
pub fn view_of<'a>(array: &'a Bound<'_, PyUntypedArray>) -> View<'a> {
    assert!(!array.is_empty());
    let descriptor = array.dtype();
    let is_swapped = descriptor.is_native_byteorder() == Some(false);
    let dtype = Dtype { kind: descriptor.kind(), width: descriptor.itemsize(), is_swapped };
    let axes: Vec<_> = array.shape().iter().copied().zip(array.strides().iter().copied()).collect();
    let reaches = || axes.iter().map(|&(len, stride)| (len - 1) as isize * stride);
    let origin = reaches().map(|reach| reach.min(0).unsigned_abs()).sum();
    let len = reaches().map(isize::unsigned_abs).sum::<usize>() + dtype.width;
    // SAFETY: an array's elements lie in one allocation, which it keeps alive, and these are its first and last.
    let bytes = unsafe {
        let data = (*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data;
        std::slice::from_raw_parts(data.cast::<u8>().sub(origin), len)
    };
    View { bytes, origin, axes, dtype }
}

/// A contiguous array of bytes, which its maker has given up until it comes back by `from_bytes`.
struct Lent {
    _array: Py<PyArray1<u8>>,
    start: usize,
    len: usize,
}

impl stoker_runtime::buffer::Foreign for Lent {
    fn bytes(&self) -> &[u8] {
        // SAFETY: `_array` keeps them alive, and nobody else uses them.
        unsafe { std::slice::from_raw_parts(self.start as *const u8, self.len) }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.start as *mut u8, self.len) }
    }
}

/// `array` must be new, and of no further use to the caller.
pub fn into_buffer(array: Bound<'_, PyArray1<u8>>) -> PyResult<Buffer> {
    let (start, len) =
        array.try_readwrite()?.as_slice_mut().map(|bytes| (bytes.as_mut_ptr() as usize, bytes.len()))?;
    Ok(Buffer::foreign(Box::new(Lent { _array: array.unbind(), start, len })))
}
