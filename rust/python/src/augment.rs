use std::sync::Arc;

use numpy::{PyArray2, PyArray3, PyReadonlyArray2, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use stoker_augment::batch::{Batch, Coordinates, Labels};
use stoker_augment::{Parameter, Source, Value};
use stoker_image::{Shape, View};
use stoker_runtime::{Error, catch_panic};

use crate::arrays;
use crate::call::{detached, exception};
use crate::runtime::default_threads;

/// place, seed, epoch, sample
type SourceTuple = (u32, u64, u64, u64);
/// row, coordinates, height, width
type LabelsIn<'py> = (usize, PyReadonlyArray2<'py, f32>, usize, usize);
type LabelsOut<'py> = (Bound<'py, PyArray2<f32>>, usize, usize);
type Augmented<'py> = (Vec<Bound<'py, PyArray3<u8>>>, Vec<LabelsOut<'py>>);

#[pyclass(frozen, module = "stoker._native")]
pub struct Program(pub Arc<stoker_augment::Program>);

#[pymethods]
impl Program {
    #[new]
    fn new(description: &str) -> PyResult<Self> {
        stoker_augment::Program::from_json(description)
            .map(|program| Self(Arc::new(program)))
            .map_err(exception)
    }

    fn plan(
        &self,
        sources: Vec<SourceTuple>,
        height: usize,
        width: usize,
        channels: usize,
    ) -> PyResult<String> {
        let plan = catch_panic(|| self.0.draw(&to_sources(sources), 0, Shape { height, width, channels }));
        Ok(plan.map_err(exception)?.to_json())
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        sources: Vec<SourceTuple>,
        images: Vec<PyReadonlyArrayDyn<'py, u8>>,
        labels: Vec<LabelsIn<'py>>,
    ) -> PyResult<Augmented<'py>> {
        let views = images.iter().map(to_view).collect::<PyResult<Vec<_>>>()?;
        let mut labels = labels.into_iter().map(to_labels).collect::<PyResult<Vec<_>>>()?;
        let batch = catch_panic(|| Batch::draw(&self.0, &to_sources(sources), &views, &mut labels))
            .map_err(exception)?;
        let threads = batch.wants_pool().then(|| default_threads(py)).transpose()?;
        let images = detached(py, |interrupt| batch.run(threads, interrupt))?;
        Ok((
            images.into_iter().map(|image| arrays::from_image(py, image)).collect::<PyResult<_>>()?,
            labels.into_iter().map(|labels| from_labels(py, labels)).collect::<PyResult<_>>()?,
        ))
    }
}

fn to_sources(sources: Vec<SourceTuple>) -> Vec<Source> {
    sources.into_iter().map(|(place, seed, epoch, sample)| Source::new(place, seed, epoch, sample)).collect()
}

fn to_view<'a>(image: &'a PyReadonlyArrayDyn<'_, u8>) -> PyResult<View<'a>> {
    let shape = match *image.shape() {
        [height, width] if image.is_c_contiguous() => Shape { height, width, channels: 1 },
        [height, width, channels] if image.is_c_contiguous() => Shape { height, width, channels },
        _ => {
            return Err(exception(Error::argument(
                "an image must be a C-contiguous array of 2 or 3 dimensions",
            )));
        }
    };
    View::new(shape, image.as_slice()?).map_err(exception)
}

fn to_labels((row, array, height, width): LabelsIn<'_>) -> PyResult<Labels> {
    let values = array.as_slice()?;
    let coordinates = match array.shape()[1] {
        2 => Coordinates::Points(values.as_chunks().0.to_vec()),
        _ => Coordinates::Boxes(values.as_chunks().0.to_vec()),
    };
    Ok(Labels { row, height, width, coordinates })
}

fn from_labels(py: Python<'_>, labels: Labels) -> PyResult<LabelsOut<'_>> {
    let array = match &labels.coordinates {
        Coordinates::Points(points) => arrays::from_rows(py, points)?,
        Coordinates::Boxes(boxes) => arrays::from_rows(py, boxes)?,
    };
    Ok((array, labels.height, labels.width))
}

#[derive(IntoPyObject)]
enum Drawn {
    Int(i64),
    Float(f64),
    Text(String),
}

#[pyfunction]
fn draw_parameter(
    py: Python<'_>,
    description: &str,
    seed: u64,
    position: u64,
    count: usize,
) -> PyResult<Vec<Drawn>> {
    let owned = |value: Value<'_>| match value {
        Value::Int(number) => Drawn::Int(number),
        Value::Float(number) => Drawn::Float(number),
        Value::Text(text) => Drawn::Text(text.to_owned()),
    };
    detached(py, |_| {
        let mut stream = Source::new(0, seed, 0, position).stream(0, 0);
        Ok(Parameter::from_json(description)?.draw_many(&mut stream, count)?.into_iter().map(owned).collect())
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Program>()?;
    module.add_function(wrap_pyfunction!(draw_parameter, module)?)
}
