//! The seven columns of a batch, from Python's lists to a [`Batch`] and back.

use numpy::{PyArray2, PyArrayDescrMethods, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use stoker_augment::Subject;
use stoker_augment::batch::{ArrayColumn, Batch, Coordinates, Frame, Labels, Outcome, Pixels, count_rows};
use stoker_image::{Shape, View};
use stoker_runtime::Result;

use crate::arrays;
use crate::call::{exception, raise, type_name};
use crate::pixels::Held;

/// The kinds of label, in the order of their columns after that of the images.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Heatmaps,
    SegmentationMaps,
    Keypoints,
    Boxes,
    Polygons,
    LineStrings,
}

const KINDS: [Kind; 6] =
    [Kind::Heatmaps, Kind::SegmentationMaps, Kind::Keypoints, Kind::Boxes, Kind::Polygons, Kind::LineStrings];
pub const NAMES: [&str; 7] =
    ["images", "heatmaps", "segmentation_maps", "keypoints", "bounding_boxes", "polygons", "line_strings"];

/// The form in which Python holds the labels of one kind on one image.
pub trait Carrier: Sized {
    fn open(object: Bound<'_, PyAny>, kind: Kind) -> PyResult<Self>;
    /// The shape of the image that the labels are on.
    fn frame(&self) -> Shape;
    fn map<'py>(&self, py: Python<'py>, kind: Kind) -> PyResult<Bound<'py, PyAny>>;
    fn coordinates(&mut self, py: Python<'_>, kind: Kind) -> PyResult<Coordinates>;
    fn with_map<'py>(&self, map: Bound<'py, PyAny>, frame: Frame) -> PyResult<Bound<'py, PyAny>>;
    fn with_coordinates<'py>(&self, py: Python<'py>, labels: &Labels) -> PyResult<Bound<'py, PyAny>>;
}

/// The neutral form: a pair of an array and its image's height, width and channels.
pub struct ArrayOnImage(Py<PyAny>, Shape);

impl Carrier for ArrayOnImage {
    fn open(object: Bound<'_, PyAny>, _: Kind) -> PyResult<Self> {
        let (array, [height, width, channels]): (_, [usize; 3]) = object.extract()?;
        Ok(Self(array, Shape { height, width, channels }))
    }

    fn frame(&self) -> Shape {
        self.1
    }

    fn map<'py>(&self, py: Python<'py>, _: Kind) -> PyResult<Bound<'py, PyAny>> {
        Ok(self.0.bind(py).clone())
    }

    fn coordinates(&mut self, py: Python<'_>, kind: Kind) -> PyResult<Coordinates> {
        read_coordinates(self.0.bind(py).cast()?, kind)
    }

    fn with_map<'py>(&self, map: Bound<'py, PyAny>, _: Frame) -> PyResult<Bound<'py, PyAny>> {
        Ok(map)
    }

    fn with_coordinates<'py>(&self, py: Python<'py>, labels: &Labels) -> PyResult<Bound<'py, PyAny>> {
        write_coordinates(py, &labels.coordinates).map(Bound::into_any)
    }
}

pub fn read_coordinates(array: &Bound<'_, PyArray2<f32>>, kind: Kind) -> PyResult<Coordinates> {
    let values = array.to_vec()?;
    Ok(match kind {
        Kind::Boxes => Coordinates::Boxes(values.as_chunks().0.to_vec()),
        Kind::Keypoints => Coordinates::Points(values.as_chunks().0.to_vec()),
        _ => Coordinates::Corners(values.as_chunks().0.to_vec()),
    })
}

pub fn write_coordinates<'py>(
    py: Python<'py>,
    coordinates: &Coordinates,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    match coordinates {
        Coordinates::Points(points) | Coordinates::Corners(points) => arrays::from_rows(py, points),
        Coordinates::Boxes(boxes) => arrays::from_rows(py, boxes),
        Coordinates::Erased => arrays::from_rows::<2>(py, &[]),
    }
}

enum Column<C> {
    Absent,
    Stack(Held),
    Images(Vec<Held>),
    Maps(Subject, Vec<(C, Held)>),
    Coordinates(Vec<C>),
}

/// A batch that is ready to run. It has a copy of the coordinates, and refers to the pixels.
pub struct Columns<C> {
    columns: Vec<Column<C>>,
    labels: Vec<Labels>,
    rows: usize,
}

impl<C: Carrier> Columns<C> {
    pub fn read(given: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let (mut columns, mut labels) = (Vec::with_capacity(NAMES.len()), Vec::new());
        for (index, given) in given.iter().enumerate().take(NAMES.len()) {
            columns.push(match index.checked_sub(1) {
                _ if given.is_none() => Column::Absent,
                None => read_images(&given)?,
                Some(kind) => read_labels(&given, KINDS[kind], &mut labels)?,
            });
        }
        let rows = count_rows(NAMES.into_iter().zip(columns.iter().map(Column::rows))).map_err(exception)?;
        Ok(Self { columns, labels, rows })
    }

    pub fn batch(&self) -> Result<Batch<'_>> {
        let arrays = self.columns.iter().filter_map(|column| column.arrays().transpose());
        Ok(Batch { rows: self.rows, arrays: arrays.collect::<Result<_>>()?, labels: self.labels.clone() })
    }

    /// Gives the outcome the form of the columns that came in. `results` are those of a wrapper's children.
    pub fn write<'py>(
        &self,
        py: Python<'py>,
        outcome: Outcome,
        results: &[Self],
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (mut arrays, mut labels) = (outcome.arrays.into_iter(), outcome.labels.iter());
        let columns = self.columns.iter().enumerate().map(|(index, column)| {
            let from_child =
                |frame: Frame, row| results.get(frame.from_child?)?.columns.get(index)?.carrier(row);
            let entries: PyResult<Vec<_>> = match column {
                Column::Absent => return Ok(py.None().into_bound(py)),
                Column::Coordinates(entries) => {
                    let write = |(entry, labels): (&C, &Labels)| {
                        from_child(labels.frame, labels.row).unwrap_or(entry).with_coordinates(py, labels)
                    };
                    entries.iter().zip(&mut labels).map(write).collect()
                }
                _ => match (column, arrays.next()) {
                    (Column::Stack(held), Some((Pixels::Stacked { buffer, count, shape, dtype }, _))) => {
                        return held.array(py, buffer, Some(count), shape, dtype);
                    }
                    (Column::Stack(held), _) if held.count == 0 => return held.copy(py),
                    (Column::Stack(held), Some((Pixels::Separate(images), _))) => {
                        images.into_iter().map(|image| held.like(py, image)).collect()
                    }
                    (Column::Images(entries), Some((Pixels::Separate(images), _))) => {
                        entries.iter().zip(images).map(|(held, image)| held.like(py, image)).collect()
                    }
                    (Column::Maps(_, entries), Some((Pixels::Separate(images), frames))) => {
                        let rows = entries.iter().zip(images).zip(frames).enumerate();
                        let written = rows.map(|(row, (((entry, held), image), frame))| {
                            from_child(frame, row).unwrap_or(entry).with_map(held.like(py, image)?, frame)
                        });
                        written.collect()
                    }
                    _ => Err(raise("InternalError", "a batch lost a column".into())),
                },
            };
            Ok(PyList::new(py, entries?)?.into_any())
        });
        PyTuple::new(py, columns.collect::<PyResult<Vec<_>>>()?)
    }
}

impl<C: Carrier> Column<C> {
    fn rows(&self) -> usize {
        match self {
            Self::Absent => 0,
            Self::Stack(held) => held.count,
            Self::Images(entries) => entries.len(),
            Self::Maps(_, entries) => entries.len(),
            Self::Coordinates(entries) => entries.len(),
        }
    }

    fn carrier(&self, row: usize) -> Option<&C> {
        match self {
            Self::Absent | Self::Stack(_) | Self::Images(_) => None,
            Self::Maps(_, entries) => entries.get(row).map(|(carrier, _)| carrier),
            Self::Coordinates(entries) => entries.get(row),
        }
    }

    fn arrays(&self) -> Result<Option<ArrayColumn<'_>>> {
        fn image(held: &Held, index: usize) -> Result<(View<'_>, Shape)> {
            held.view(index).map(|view| (view, view.shape()))
        }
        let (subject, views): (_, Result<_>) = match self {
            Self::Absent | Self::Coordinates(_) => return Ok(None),
            Self::Stack(held) => (Subject::Image, (0..held.count).map(|index| image(held, index)).collect()),
            Self::Images(entries) => (Subject::Image, entries.iter().map(|held| image(held, 0)).collect()),
            Self::Maps(subject, entries) => {
                (*subject, entries.iter().map(|(map, held)| Ok((held.view(0)?, map.frame()))).collect())
            }
        };
        Ok(Some(ArrayColumn { subject, views: views?, stacked: matches!(self, Self::Stack(_)) }))
    }
}

fn entries<'py>(
    given: &Bound<'py, PyAny>,
    name: &str,
) -> PyResult<impl Iterator<Item = PyResult<Bound<'py, PyAny>>>> {
    given
        .try_iter()
        .map_err(|_| raise("ArgumentTypeError", format!("{name} must be a list, not {}", type_name(given))))
}

fn read_images<C>(given: &Bound<'_, PyAny>) -> PyResult<Column<C>> {
    if given.cast::<PyUntypedArray>().is_ok_and(|array| !array.dtype().has_object()) {
        return Held::stack(given).map(Column::Stack);
    }
    entries(given, NAMES[0])?.map(|image| Held::image(&image?)).collect::<PyResult<_>>().map(Column::Images)
}

fn read_labels<C: Carrier>(
    given: &Bound<'_, PyAny>,
    kind: Kind,
    labels: &mut Vec<Labels>,
) -> PyResult<Column<C>> {
    let (py, entries) =
        (given.py(), entries(given, NAMES[kind as usize + 1])?.map(|entry| C::open(entry?, kind)));
    let Some(&subject) = [Subject::Heatmap, Subject::SegmentationMap].get(kind as usize) else {
        let read = |(row, entry): (usize, PyResult<C>)| {
            let mut entry = entry?;
            labels.push(Labels {
                row,
                frame: entry.frame().into(),
                coordinates: entry.coordinates(py, kind)?,
            });
            Ok(entry)
        };
        return entries.enumerate().map(read).collect::<PyResult<_>>().map(Column::Coordinates);
    };
    let with_array = |entry: C| Held::image(&entry.map(py, kind)?).map(|held| (entry, held));
    Ok(Column::Maps(subject, entries.map(|entry| with_array(entry?)).collect::<PyResult<_>>()?))
}
