//! imgaug's labels, in and out. `augmentables/_on_image.py` describes how they are stored; for
//! stoker's own classes this does the same as their `_pack` and `_unpack`, several times faster.

use std::cell::Cell;

use numpy::PyArray2;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyList, PyTuple, PyType};
use stoker_augment::batch::{Coordinates, Frame, Labels};
use stoker_image::Shape;

use crate::augment::columns::{Carrier, Kind, NAMES, read_coordinates, write_coordinates};
use crate::call::{raise, type_name};

/// The class of the entries of each [`Kind`].
const CONTAINERS: [&str; 6] = [
    "HeatmapsOnImage",
    "SegmentationMapsOnImage",
    "KeypointsOnImage",
    "BoundingBoxesOnImage",
    "PolygonsOnImage",
    "LineStringsOnImage",
];

struct Classes {
    containers: Vec<Py<PyType>>,
    keypoint: Py<PyType>,
    bounding_box: Py<PyType>,
    /// `object.__new__`, which makes an instance without running its `__init__`.
    allocate: Py<PyAny>,
}

fn classes(py: Python<'_>) -> PyResult<&Classes> {
    static CLASSES: PyOnceLock<Classes> = PyOnceLock::new();
    CLASSES.get_or_try_init(py, || {
        let module = py.import("stoker.imgaug.augmentables")?;
        let class = |name: &str| Ok::<_, PyErr>(module.getattr(name)?.cast_into::<PyType>()?.unbind());
        Ok(Classes {
            containers: CONTAINERS.into_iter().map(class).collect::<PyResult<_>>()?,
            keypoint: class("Keypoint")?,
            bounding_box: class("BoundingBox")?,
            allocate: py.get_type::<PyAny>().getattr("__new__")?.unbind(),
        })
    })
}

/// An entry of a column of labels, and the shape of the image that it is on.
pub struct OnImage {
    object: Py<PyAny>,
    shape: Py<PyAny>,
    frame: Shape,
    /// Whether its class is stoker's, and not a user's subclass.
    plain: bool,
    /// Whether every coordinate was an `int`, which users then slice with.
    whole: bool,
    tags: Option<Py<PyAny>>,
}

impl Carrier for OnImage {
    fn open(object: Bound<'_, PyAny>, kind: Kind) -> PyResult<Self> {
        let (py, column, class_name) = (object.py(), NAMES[kind as usize + 1], CONTAINERS[kind as usize]);
        let class = classes(py)?.containers[kind as usize].bind(py);
        let plain = object.is_exact_instance(class);
        if !plain && !object.is_instance(class)? {
            return Err(raise(
                "ArgumentTypeError",
                format!("{column} takes {class_name}, not {}", type_name(&object)),
            ));
        }
        let shape = object.getattr(intern!(py, "shape"))?;
        let wrong =
            || raise("ArgumentError", format!("the shape of a {class_name} must be an image's, not {shape}"));
        let frame = to_frame(&shape).ok_or_else(wrong)?;
        Ok(Self { object: object.unbind(), shape: shape.unbind(), frame, plain, whole: false, tags: None })
    }

    fn frame(&self) -> Shape {
        self.frame
    }

    fn map<'py>(&self, py: Python<'py>, kind: Kind) -> PyResult<Bound<'py, PyAny>> {
        if kind == Kind::SegmentationMaps {
            return self.object.bind(py).getattr(intern!(py, "arr"));
        }
        let array = self.object.bind(py).getattr(intern!(py, "arr_0to1"))?;
        py.import("numpy")?.call_method1("asarray", (array, numpy::dtype::<f32>(py)))
    }

    fn coordinates(&mut self, py: Python<'_>, kind: Kind) -> PyResult<Coordinates> {
        let whole = Cell::new(true);
        let (coordinates, tags) = match self.read_items(py, kind, &whole) {
            Some(read) => {
                self.whole = whole.get();
                read
            }
            None => {
                let packed = self.object.bind(py).call_method0(intern!(py, "_pack"))?;
                let (array, tags): (Bound<'_, PyArray2<f32>>, _) = packed.extract()?;
                (read_coordinates(&array, kind)?, Some(tags))
            }
        };
        self.tags = tags.filter(|tags| !tags.is_none()).map(Bound::unbind);
        Ok(coordinates)
    }

    fn with_map<'py>(&self, map: Bound<'py, PyAny>, frame: Frame) -> PyResult<Bound<'py, PyAny>> {
        let py = map.py();
        let arguments = (map, self.shape_of(py, frame.shape)?, frame.was_resized);
        self.object.bind(py).call_method1(intern!(py, "_augmented"), arguments)
    }

    fn with_coordinates<'py>(&self, py: Python<'py>, labels: &Labels) -> PyResult<Bound<'py, PyAny>> {
        let (object, shape) = (self.object.bind(py), self.shape_of(py, labels.frame.shape)?);
        let array = || write_coordinates(py, &labels.coordinates);
        if matches!(labels.coordinates, Coordinates::Erased) {
            return object.call_method1(intern!(py, "deepcopy"), (PyList::empty(py), shape));
        }
        if !self.plain {
            return object.call_method1(intern!(py, "_unpack"), (array()?, &self.tags, shape));
        }
        let moved = classes(py)?.allocate.bind(py).call1((object.get_type(),))?;
        moved.setattr(intern!(py, "shape"), shape)?;
        if let Some(items) = self.whole_items(py, &labels.coordinates)? {
            moved.setattr(intern!(py, "_items"), items)?;
        } else {
            moved.setattr(intern!(py, "_array"), array()?)?;
            self.tags.iter().try_for_each(|tags| moved.setattr(intern!(py, "_tags"), tags))?;
        }
        Ok(moved)
    }
}

impl OnImage {
    /// Gives `None` for anything unusual, which is left to Python.
    fn read_items<'py>(
        &self,
        py: Python<'py>,
        kind: Kind,
        whole: &Cell<bool>,
    ) -> Option<(Coordinates, Option<Bound<'py, PyAny>>)> {
        let classes = classes(py).ok().filter(|_| self.plain)?;
        let items = self.object.bind(py).getattr(intern!(py, "_items")).ok()?.cast_into::<PyList>().ok()?;
        let number = |item: &Bound<'_, PyAny>, name| {
            let value = item.getattr(name).ok()?;
            whole.set(whole.get() && !value.is_instance_of::<PyFloat>() && value.extract::<i32>().is_ok());
            value.extract::<f32>().ok()
        };
        match kind {
            Kind::Keypoints => {
                let point = |item: Bound<'_, PyAny>| {
                    item.is_exact_instance(classes.keypoint.bind(py)).then_some(())?;
                    Some([number(&item, intern!(py, "x"))?, number(&item, intern!(py, "y"))?])
                };
                Some((Coordinates::Points(items.iter().map(point).collect::<Option<_>>()?), None))
            }
            Kind::Boxes => {
                let tags = PyList::empty(py);
                let edges = |item: Bound<'_, PyAny>| {
                    item.is_exact_instance(classes.bounding_box.bind(py)).then_some(())?;
                    tags.append(item.getattr(intern!(py, "label")).ok()?).ok()?;
                    let names = [intern!(py, "x1"), intern!(py, "y1"), intern!(py, "x2"), intern!(py, "y2")];
                    let [x1, y1, x2, y2] = names.map(|name| number(&item, name));
                    Some([x1?, y1?, x2?, y2?])
                };
                let boxes = items.iter().map(edges).collect::<Option<_>>()?;
                Some((Coordinates::Boxes(boxes), Some(tags.into_any())))
            }
            _ => None,
        }
    }

    /// Objects with `int` coordinates, if they came so and are still whole.
    fn whole_items<'py>(
        &self,
        py: Python<'py>,
        coordinates: &Coordinates,
    ) -> PyResult<Option<Bound<'py, PyList>>> {
        let classes = classes(py)?;
        let (class, values, names): (_, _, &[_]) = match coordinates {
            Coordinates::Points(points) => {
                (&classes.keypoint, points.as_flattened(), &[intern!(py, "x"), intern!(py, "y")])
            }
            Coordinates::Boxes(boxes) => (
                &classes.bounding_box,
                boxes.as_flattened(),
                &[intern!(py, "x1"), intern!(py, "y1"), intern!(py, "x2"), intern!(py, "y2")],
            ),
            _ => return Ok(None),
        };
        if !self.whole || values.iter().any(|&value| value as i32 as f32 != value) {
            return Ok(None);
        }
        let items = PyList::empty(py);
        for (index, row) in values.chunks(names.len()).enumerate() {
            let item = classes.allocate.bind(py).call1((class,))?;
            names.iter().zip(row).try_for_each(|(&name, &value)| item.setattr(name, value as i32))?;
            self.tags
                .iter()
                .try_for_each(|tags| item.setattr(intern!(py, "label"), tags.bind(py).get_item(index)?))?;
            items.append(item)?;
        }
        Ok(Some(items))
    }

    /// `frame` as a tuple, with as many axes as the shape that came in.
    fn shape_of<'py>(&self, py: Python<'py>, frame: Shape) -> PyResult<Bound<'py, PyAny>> {
        let shape = self.shape.bind(py);
        if frame == self.frame && shape.is_instance_of::<PyTuple>() {
            return Ok(shape.clone());
        }
        Ok(PyTuple::new(py, &[frame.height, frame.width, frame.channels][..shape.len()?])?.into_any())
    }
}

fn to_frame(shape: &Bound<'_, PyAny>) -> Option<Shape> {
    let side = |axis: usize| match shape.cast::<PyTuple>() {
        Ok(tuple) => tuple.get_borrowed_item(axis).ok()?.extract::<u32>().ok(),
        Err(_) => shape.get_item(axis).ok()?.extract().ok(),
    };
    let channels = match shape.len().ok()? {
        2 => 1,
        3 => side(2)?,
        _ => return None,
    };
    Some(Shape { height: side(0)? as usize, width: side(1)? as usize, channels: channels as usize })
}
