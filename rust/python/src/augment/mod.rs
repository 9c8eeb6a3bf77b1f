//! Programs, and running them on arrays. Only `imgaug/` knows the objects of any library.

mod columns;
mod host;
mod imgaug;
mod parameters;

use std::sync::Arc;

use numpy::{PyArray1, PyArrayDescr, PyArrayDescrMethods, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use stoker_augment::sample::Sample;
use stoker_augment::{DrawContext, DrawKey};
use stoker_image::{Dtype, Shape};
use stoker_runtime::{Result, catch_panic, cores};

use self::columns::{ArrayOnImage, Carrier, Columns};
use self::host::PythonHost;
use self::parameters::{Callback, draw_parameter};
use crate::call::{detached, exception};
use crate::pixels::{Held, to_array};
use crate::runtime::role;

/// The id, seed and position of each node that does not inherit its key.
type Keys = Vec<(u32, u64, u64)>;

/// A sample's images and its masks.
type Arrays<'py> = [Vec<Bound<'py, PyAny>>; 2];
/// Its boxes and its points, each as one run of numbers.
type Labels<'py> = [Option<Bound<'py, PyArray1<f64>>>; 2];

fn to_keys(keys: Keys) -> Vec<(u32, DrawKey)> {
    keys.into_iter().map(|(id, seed, position)| (id, DrawKey { seed, position })).collect()
}

fn threads() -> Result<usize> {
    cores::default_threads(Python::try_attach(role).and_then(PyResult::ok).unwrap_or_default())
}

#[pyclass(frozen, module = "stoker._native")]
pub struct Program {
    pub tree: Arc<stoker_augment::Program>,
    draw_in_python: Py<PyAny>,
}

#[pymethods]
impl Program {
    #[new]
    fn new(description: &str, draw_in_python: Py<PyAny>) -> PyResult<Self> {
        let tree = stoker_augment::Program::from_json(description).map_err(exception)?;
        Ok(Self { tree: Arc::new(tree), draw_in_python })
    }

    fn plan(&self, keys: Keys, shape: [usize; 3], dtype: &Bound<'_, PyArrayDescr>) -> PyResult<String> {
        let ([height, width, channels], callback) = (shape, Callback::new(&self.draw_in_python));
        let dtype = Dtype::from_numpy(dtype.kind(), dtype.itemsize()).unwrap_or(Dtype::U8);
        let plan = catch_panic(|| {
            self.tree.peek(
                &DrawContext::new(&to_keys(keys), 1, &callback),
                Shape { height, width, channels },
                dtype,
            )
        });
        callback.settle(plan.map(|plan| plan.to_json()).map_err(exception))
    }

    fn run_image<'py>(&self, keys: Keys, image: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, held) = (image.py(), Held::image(image)?);
        let (keys, callback) = (to_keys(keys), Callback::new(&self.draw_in_python));
        let result = detached(py, |interrupt| {
            self.tree.run_image(&DrawContext::new(&keys, 1, &callback), held.view(0)?, &threads, interrupt)
        });
        held.like(py, callback.settle(result)?)
    }

    #[pyo3(signature = (key, arrays, labels, is_planar, blank=None))]
    fn run_sample<'py>(
        &self,
        py: Python<'py>,
        key: (u64, u64),
        arrays: Arrays<'py>,
        labels: Labels<'py>,
        is_planar: bool,
        blank: Option<f64>,
    ) -> PyResult<(Arrays<'py>, Labels<'py>)> {
        let ((seed, position), [images, masks], [boxes, points]) = (key, arrays, labels);
        let (images, are_planar): (Vec<_>, _) =
            images.iter().map(Held::image_or_planes).collect::<PyResult<_>>()?;
        let masks = masks.iter().map(Held::image).collect::<PyResult<Vec<_>>>()?;
        let numbers = |array: &Option<Bound<'py, PyArray1<f64>>>| {
            array.as_ref().map_or(Ok(Vec::new()), |array| array.to_vec())
        };
        let (edges, places) = (numbers(&boxes)?, numbers(&points)?);
        let result = detached(py, |interrupt| {
            let sample = Sample {
                images: images.iter().map(|held| held.view(0)).collect::<Result<_>>()?,
                are_planar,
                masks: masks.iter().map(|held| held.view(0)).collect::<Result<_>>()?,
                blank,
                boxes: edges.as_chunks().0.to_vec(),
                points: places.as_chunks().0.to_vec(),
            };
            self.tree.run_sample(DrawKey { seed, position }, &sample, is_planar, interrupt)
        })?;
        let images = result.images.into_iter().map(|image| to_array(py, image, is_planar));
        let masks = masks.iter().zip(result.masks).map(|(held, mask)| held.like(py, mask));
        let boxes = boxes.map(|_| PyArray1::from_slice(py, result.boxes.as_flattened()));
        let points = points.map(|_| PyArray1::from_slice(py, result.points.as_flattened()));
        Ok(([images.collect::<PyResult<_>>()?, masks.collect::<PyResult<_>>()?], [boxes, points]))
    }

    fn run_with_host<'py>(
        &self,
        keys: Keys,
        host: Bound<'py, PyAny>,
        rows: Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.run_hosted::<ArrayOnImage>(keys, host, rows)
    }
}

impl Program {
    fn run_columns<'py, C: Carrier>(
        &self,
        keys: Keys,
        columns: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (py, columns) = (columns.py(), Columns::<C>::read(columns)?);
        let (keys, callback, batch) = (to_keys(keys), Callback::new(&self.draw_in_python), columns.batch());
        let outcome = detached(py, |interrupt| self.tree.run(&keys, batch?, &callback, &threads, interrupt));
        columns.write(py, callback.settle(outcome)?, &[])
    }

    fn run_hosted<'py, C: Carrier>(
        &self,
        keys: Keys,
        host: Bound<'py, PyAny>,
        rows: Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let callback = Callback::new(&self.draw_in_python);
        let host = PythonHost::<C>::new(host, &callback)?;
        let rows = catch_panic(|| self.tree.run_with_host(&host, &to_keys(keys), rows, &callback, &threads));
        callback.settle(rows.map_err(exception))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Program>()?;
    module.add_function(wrap_pyfunction!(draw_parameter, module)?)?;
    imgaug::register(module)
}
