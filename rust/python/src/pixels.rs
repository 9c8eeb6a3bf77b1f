//! NumPy images of any dtype, in and out, without a copy where their layout allows.
#![allow(unsafe_code)]

use numpy::npyffi::{self, NPY_ARRAY_ALIGNED, NPY_ARRAY_C_CONTIGUOUS};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use stoker_image::buffer::last_pass::interleaved;
use stoker_image::{Dtype, Image, Shape, View};
use stoker_runtime::{Buffer, Result};

use crate::arrays::from_bytes;
use crate::call::{exception, raise, type_name};

/// An array of three axes. With `is_planar`, the data of `image` has one channel after the other.
pub fn to_array(py: Python<'_>, image: Image, is_planar: bool) -> PyResult<Bound<'_, PyAny>> {
    let (Shape { height, width, channels }, descriptor) =
        (image.shape(), PyArrayDescr::new(py, image.dtype().name())?);
    from_bytes(
        image.into_buffer(),
        descriptor,
        &if is_planar { [channels, height, width] } else { [height, width, channels] },
    )
}

/// One image, or a stack of them, that threads can read without the GIL.
pub struct Held {
    _array: Py<PyUntypedArray>,
    descriptor: Py<PyArrayDescr>,
    address: usize,
    pub count: usize,
    shape: Shape,
    dtype: Dtype,
    /// Whether the array came without an axis for channels.
    flat: bool,
}

impl Held {
    pub fn image(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::new(object, false)
    }

    /// Also tells whether the data has one channel after the other, as a tensor's has. Then it is held as it lies.
    pub fn image_or_planes(object: &Bound<'_, PyAny>) -> PyResult<(Self, bool)> {
        match Self::planes(object)? {
            Some(planes) => Ok((planes, true)),
            None => Ok((Self::image(object)?, false)),
        }
    }

    fn planes(object: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        let Some(array) = object.cast::<PyUntypedArray>().ok().filter(|array| !array.is_c_contiguous())
        else {
            return Ok(None);
        };
        let &[height, width, channels] = array.shape() else { return Ok(None) };
        let planes = object.call_method1("transpose", (2, 0, 1))?;
        if !planes.cast::<PyUntypedArray>()?.is_c_contiguous() {
            return Ok(None);
        }
        Ok(Some(Self { shape: Shape { height, width, channels }, ..Self::image(&planes)? }))
    }

    pub fn stack(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::new(object, true)
    }

    fn new(object: &Bound<'_, PyAny>, stacked: bool) -> PyResult<Self> {
        let wrong_type = |message| raise("ArgumentTypeError", message);
        let array = object.cast::<PyUntypedArray>();
        let array = array
            .map_err(|_| wrong_type(format!("an image must be a NumPy array, not {}", type_name(object))))?;
        let descriptor = array.dtype();
        let dtype = Dtype::from_numpy(descriptor.kind(), descriptor.itemsize());
        let dtype = dtype.ok_or_else(|| {
            wrong_type(format!("images must hold bools, integers or floats, not {descriptor}"))
        })?;
        let (count, sides) = match array.shape().split_first() {
            Some((&count, sides)) if stacked => (count, sides),
            _ => (1, array.shape()),
        };
        let shape = match *sides {
            [height, width] => Shape { height, width, channels: 1 },
            [height, width, channels] => Shape { height, width, channels },
            _ => {
                let takes = match stacked {
                    true => {
                        "an array of images must be (count, height, width) or (count, height, width, channels)"
                    }
                    false => "an image must be (height, width) or (height, width, channels)",
                };
                return Err(raise("ArgumentError", format!("{takes}, not {}", object.getattr("shape")?)));
            }
        };
        // SAFETY: `array` is an ndarray, and we hold the GIL.
        let fields = unsafe { &*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr()) };
        let (address, flags) = (fields.data as usize, fields.flags);
        let plain = NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_ALIGNED;
        if flags & plain != plain || descriptor.is_native_byteorder() == Some(false) {
            // NumPy takes several times as long to bring a tensor's planes together.
            if !stacked && let Some(planes) = Self::planes(object)? {
                let image = interleaved(planes.bytes(), shape, dtype).map_err(exception)?;
                return Self::image(&to_array(object.py(), image, false)?);
            }
            let native = descriptor.call_method1("newbyteorder", ("=",))?;
            let copy = object.py().import("numpy")?.call_method1("require", (object, native, "CAE"))?;
            return Self::new(&copy, stacked);
        }
        let flat = sides.len() == 2;
        Ok(Self {
            _array: array.clone().unbind(),
            descriptor: descriptor.unbind(),
            address,
            count,
            shape,
            dtype,
            flat,
        })
    }

    fn bytes(&self) -> &[u8] {
        match self.count * self.shape.len() * self.dtype.size() {
            0 => bytemuck::cast_slice::<u128, u8>(&[]),
            // SAFETY: `_array` keeps these contiguous bytes alive, and NumPy will not resize what others refer to.
            len => unsafe { std::slice::from_raw_parts(self.address as *const u8, len) },
        }
    }

    pub fn view(&self, index: usize) -> Result<View<'_>> {
        let len = self.shape.len() * self.dtype.size();
        View::typed(self.shape, self.dtype, &self.bytes()[index * len..][..len])
    }

    /// Copies a stack of images into a new array.
    pub fn copy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let mut buffer = Buffer::new(self.bytes().len()).map_err(exception)?;
        buffer.copy_from_slice(self.bytes());
        self.array(py, buffer, Some(self.count), self.shape, self.dtype)
    }

    /// `image` in the form that this one came in.
    pub fn like<'py>(&self, py: Python<'py>, image: Image) -> PyResult<Bound<'py, PyAny>> {
        let (shape, dtype) = (image.shape(), image.dtype());
        self.array(py, image.into_buffer(), None, shape, dtype)
    }

    /// `buffer` holds `count` images of `shape`.
    pub fn array<'py>(
        &self,
        py: Python<'py>,
        buffer: Buffer,
        count: Option<usize>,
        shape: Shape,
        dtype: Dtype,
    ) -> PyResult<Bound<'py, PyAny>> {
        let descriptor = if dtype == self.dtype {
            self.descriptor.bind(py).clone()
        } else {
            PyArrayDescr::new(py, dtype.name())?
        };
        let dims = [count.unwrap_or(1), shape.height, shape.width, shape.channels];
        let dims = &dims[usize::from(count.is_none())..4 - usize::from(self.flat && shape.channels == 1)];
        from_bytes(buffer, descriptor, dims)
    }
}
