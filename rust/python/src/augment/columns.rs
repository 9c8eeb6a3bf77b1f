//! The seven columns of a batch, from Python's objects to a [`Call`] and back.

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use stoker_augment::call::{ArrayColumn, Call, Labels, Outcome, Pixels, Selection};
use stoker_augment::{DrawKey, Subject};
use stoker_runtime::Result;

use crate::augment::imgaug::labels::{KINDS, OnImage};
use crate::call::{raise, type_name};
use crate::pixels::Held;

/// place, seed, position
pub type Keys = Vec<(u32, u64, u64)>;

pub fn to_keys(keys: &Keys) -> Vec<(u32, DrawKey)> {
    keys.iter().map(|&(id, seed, position)| (id, DrawKey { seed, position })).collect()
}

enum Column {
    Absent,
    Stack(Held),
    Images(Vec<Held>),
    Maps(Subject, Vec<(OnImage, Held)>),
    Coordinates(Vec<OnImage>),
}

/// A batch that is ready to run. It has a copy of the coordinates, and refers to the pixels.
#[pyclass(frozen, module = "stoker._native")]
pub struct Job {
    keys: Keys,
    columns: Vec<Column>,
    labels: Vec<Labels>,
    rows: usize,
}

#[pymethods]
impl Job {
    #[new]
    pub fn new(keys: Keys, columns: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let mut job = Self { keys, columns: Vec::with_capacity(columns.len()), labels: Vec::new(), rows: 0 };
        let mut counted = "";
        for (index, given) in columns.iter().enumerate().take(KINDS.len() + 1) {
            let (name, column) = match index.checked_sub(1) {
                _ if given.is_none() => ("", Column::Absent),
                None => ("images", read_images(&given)?),
                Some(kind) => (KINDS[kind].0, read_labels(&given, kind, &mut job.labels)?),
            };
            match column.rows() {
                rows if job.rows == 0 => (job.rows, counted) = (rows, name),
                rows if rows == 0 || rows == job.rows => {}
                rows => {
                    let message =
                        format!("there are {name} for {rows} images, but {counted} has {} entries", job.rows);
                    return Err(raise("ArgumentError", message));
                }
            }
            job.columns.push(column);
        }
        Ok(job)
    }
}

impl Job {
    pub fn call(&self, selection: Option<Selection>) -> Result<Call<'_>> {
        let arrays = self.columns.iter().filter_map(|column| column.arrays().transpose());
        Ok(Call {
            keys: to_keys(&self.keys),
            rows: self.rows,
            selection,
            arrays: arrays.collect::<Result<_>>()?,
            labels: self.labels.clone(),
        })
    }

    /// The columns that came in, augmented.
    pub fn finish<'py>(&self, py: Python<'py>, outcome: Outcome) -> PyResult<Bound<'py, PyTuple>> {
        let (mut arrays, mut labels) = (outcome.arrays.into_iter(), outcome.labels.iter());
        let columns = self.columns.iter().map(|column| {
            let entries: PyResult<Vec<_>> = match column {
                Column::Absent => return Ok(py.None().into_bound(py)),
                Column::Coordinates(entries) => {
                    entries.iter().zip(&mut labels).map(|(entry, labels)| entry.moved(py, labels)).collect()
                }
                _ => match (column, arrays.next()) {
                    (Column::Stack(held), Some((Pixels::Stacked(buffer, count, shape, dtype), _))) => {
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
                        let results = entries.iter().zip(images).zip(frames);
                        let rebuilt = results.map(|(((map, held), image), frame)| {
                            let arguments =
                                (held.like(py, image)?, map.shape_of(py, frame.shape)?, frame.was_resized);
                            map.object.bind(py).call_method1(intern!(py, "_augmented"), arguments)
                        });
                        rebuilt.collect()
                    }
                    _ => Err(raise("InternalError", "a batch lost a column".into())),
                },
            };
            Ok(PyList::new(py, entries?)?.into_any())
        });
        PyTuple::new(py, columns.collect::<PyResult<Vec<_>>>()?)
    }
}

impl Column {
    fn rows(&self) -> usize {
        match self {
            Self::Absent => 0,
            Self::Stack(held) => held.count,
            Self::Images(entries) => entries.len(),
            Self::Maps(_, entries) => entries.len(),
            Self::Coordinates(entries) => entries.len(),
        }
    }

    fn arrays(&self) -> Result<Option<ArrayColumn<'_>>> {
        fn image(held: &Held, index: usize) -> Result<(stoker_image::View<'_>, stoker_image::Shape)> {
            held.view(index).map(|view| (view, view.shape()))
        }
        let (subject, views): (_, Result<_>) = match self {
            Self::Absent | Self::Coordinates(_) => return Ok(None),
            Self::Stack(held) => (Subject::Image, (0..held.count).map(|index| image(held, index)).collect()),
            Self::Images(entries) => (Subject::Image, entries.iter().map(|held| image(held, 0)).collect()),
            Self::Maps(subject, entries) => {
                (*subject, entries.iter().map(|(map, held)| Ok((held.view(0)?, map.frame))).collect())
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

fn read_images(given: &Bound<'_, PyAny>) -> PyResult<Column> {
    if given.cast::<PyUntypedArray>().is_ok_and(|array| !array.dtype().has_object()) {
        return Held::stack(given).map(Column::Stack);
    }
    entries(given, "images")?.map(|image| Held::image(&image?)).collect::<PyResult<_>>().map(Column::Images)
}

fn read_labels(given: &Bound<'_, PyAny>, kind: usize, labels: &mut Vec<Labels>) -> PyResult<Column> {
    let py = given.py();
    let entries = entries(given, KINDS[kind].0)?.map(|entry| OnImage::new(entry?, kind));
    let Some(&subject) = [Subject::Heatmap, Subject::SegmentationMap].get(kind) else {
        let read = |(row, entry): (usize, PyResult<OnImage>)| {
            let mut entry = entry?;
            labels.push(entry.read(py, kind, row)?);
            Ok(entry)
        };
        return entries.enumerate().map(read).collect::<PyResult<_>>().map(Column::Coordinates);
    };
    let with_array = |map: PyResult<OnImage>| {
        let map = map?;
        let array = match subject {
            Subject::Heatmap => {
                let array = map.object.bind(py).getattr(intern!(py, "arr_0to1"))?;
                py.import("numpy")?.call_method1("asarray", (array, numpy::dtype::<f32>(py)))?
            }
            _ => map.object.bind(py).getattr(intern!(py, "arr"))?,
        };
        Ok((map, Held::image(&array)?))
    };
    Ok(Column::Maps(subject, entries.map(with_array).collect::<PyResult<_>>()?))
}
