use std::path::PathBuf;

use numpy::{PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray3};
use pyo3::prelude::*;
use stoker_augment::Variate;
use stoker_image::buffer::planar::{Planar, PlanarMut};
use stoker_image::geometry::polygon::Point;
use stoker_image::raster::regions::Region;
use stoker_image::{Dtype, Image, Projective, Shape, codec};

use crate::call::{detached, exception};
use crate::pixels::{Held, to_array};

/// The least size, the channels, and whether the samples are to have 16 bits.
type Asked = (Option<(usize, usize)>, usize, bool);

fn wanted((at_least, channels, is_deep): Asked) -> codec::Wanted {
    codec::Wanted {
        at_least,
        channels: if channels == 1 { 1 } else { 3 },
        dtype: if is_deep { Dtype::U16 } else { Dtype::U8 },
    }
}

#[pyfunction]
fn decode_file(py: Python<'_>, path: PathBuf, asked: Asked) -> PyResult<Bound<'_, PyAny>> {
    to_array(py, detached(py, |interrupt| codec::decode_file(&path, wanted(asked), interrupt))?, false)
}

#[pyfunction]
fn decode_bytes<'py>(py: Python<'py>, data: &[u8], asked: Asked) -> PyResult<Bound<'py, PyAny>> {
    to_array(py, detached(py, |interrupt| codec::decode(data, wanted(asked), interrupt))?, false)
}

/// Whether the file has 16 bits for each sample.
#[pyfunction]
fn is_deep(data: &[u8]) -> PyResult<bool> {
    codec::Header::of_bytes(data).map(|header| header.is_deep).map_err(exception)
}

/// The labels as height x width, in uint8 or uint16.
#[pyfunction]
fn decode_class_map<'py>(py: Python<'py>, data: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    let map = detached(py, |_| codec::decode_class_map(data))?;
    let (size, dtype) = (map.shape().size(), if map.dtype() == Dtype::U8 { "uint8" } else { "uint16" });
    PyArray1::from_slice(py, map.view().data())
        .call_method1("view", (dtype,))?
        .call_method1("reshape", (size,))
}

#[pyfunction]
fn resize<'py>(
    image: &Bound<'py, PyAny>,
    height: usize,
    width: usize,
    filter: &str,
) -> PyResult<Bound<'py, PyAny>> {
    let held = Held::image(image)?;
    let resized = detached(image.py(), |_| {
        let source = held.view(0)?;
        let mut target = Image::typed(source.shape().resized(height, width), source.dtype())?;
        stoker_image::geometry::resize::resize(source, Variate::Text(filter).filter()?, &mut target)
            .map(|()| target)
    });
    held.like(image.py(), resized?)
}

/// A copy of the planar `target`, with the RGB image `source` pasted in.
#[pyfunction]
fn paste<'py>(
    source: &Bound<'py, PyAny>,
    to_source: [[f64; 3]; 3],
    shown: [f64; 4],
    target: PyReadonlyArray3<'py, u8>,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let held = Held::image(source)?;
    changed(target, |target| {
        stoker_image::geometry::paste::paste(
            &Planar::of(held.view(0)?)?,
            Projective(to_source),
            shown,
            target,
        )
    })
}

#[pyfunction]
fn jitter(planes: PyReadonlyArray3<'_, u8>, turn: f64, gains: [f64; 2]) -> PyResult<Bound<'_, PyArray3<u8>>> {
    changed(planes, |planes| stoker_image::colour::jitter::jitter(planes, turn, gains))
}

fn changed<'py>(
    planes: PyReadonlyArray3<'py, u8>,
    change: impl FnOnce(&mut PlanarMut<'_>) -> stoker_runtime::Result<()>,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let (mut data, (channels, height, width)) = (planes.to_vec()?, planes.as_array().dim());
    change(&mut PlanarMut { shape: Shape { height, width, channels }, data: &mut data })
        .map_err(exception)?;
    PyArray1::from_vec(planes.py(), data).reshape([channels, height, width])
}

#[pyfunction]
fn fill_rings(
    py: Python<'_>,
    rings: Vec<Vec<Point>>,
    has_holes: bool,
    height: usize,
    width: usize,
) -> PyResult<Bound<'_, PyArray2<bool>>> {
    let mut mask = vec![false; height * width];
    Region { rings, has_holes }.fill(height, width, 1.0, &[[0.0; 2]]).paint(&mut mask, width, true);
    PyArray1::from_vec(py, mask).reshape([height, width])
}

#[pyfunction]
fn trace_runs(height: usize, width: usize, runs: Vec<u32>) -> PyResult<Vec<Vec<Point>>> {
    Region::of_runs(height, width, &runs).map(|region| region.rings).map_err(exception)
}

#[pyfunction]
fn repacked<'py>(image: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (py, held) = (image.py(), Held::image(image)?);
    // This takes less time than getting the GIL back from a loader's other thread would.
    held.like(py, held.view(0).and_then(stoker_image::buffer::padded::repacked).map_err(exception)?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(repacked, module)?)?;
    module.add_function(wrap_pyfunction!(paste, module)?)?;
    module.add_function(wrap_pyfunction!(jitter, module)?)?;
    module.add_function(wrap_pyfunction!(fill_rings, module)?)?;
    module.add_function(wrap_pyfunction!(trace_runs, module)?)?;
    module.add_function(wrap_pyfunction!(resize, module)?)?;
    module.add_function(wrap_pyfunction!(decode_class_map, module)?)?;
    module.add_function(wrap_pyfunction!(is_deep, module)?)?;
    module.add_function(wrap_pyfunction!(decode_file, module)?)?;
    module.add_function(wrap_pyfunction!(decode_bytes, module)?)
}
