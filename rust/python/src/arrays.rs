//! Handing buffers to NumPy without a copy.
#![allow(unsafe_code)]

use numpy::ndarray::{ArrayView1, ArrayViewMut, Dimension, IntoDimension};
use numpy::{Element, PyArray, PyArray1, PyArray2, PyArray3, PyArrayMethods};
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
