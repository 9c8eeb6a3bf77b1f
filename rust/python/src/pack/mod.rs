//! `stoker_pack`, and what writing shards needs beside the Arrow writer.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use stoker_annotations::speech::CUT_DURATIONS;
use stoker_annotations::{Problem, set_shrunk_boxes};
use stoker_image::codec::Header;
use stoker_pack::{Contents, Pack};
use stoker_runtime::limits::MAX_IMAGE_BYTES;
use stoker_runtime::{Buffer, Error, Pool, cancel, files};
use stoker_source::blobs::MAP_RANGES;
use stoker_source::columns::SharedBytes;
use stoker_source::walk;

use crate::annotations::{ProblemTuple, Scanned, from_problem};
use crate::call::{detached, exception, with_progress};
use crate::storage::check_signals;

/// The writer takes this as it takes `bytes`, which would be one more copy.
#[pyclass(frozen, module = "stoker._native")]
pub struct FileBytes(pub Buffer);

#[pymethods]
impl FileBytes {
    fn __bytes__<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0)
    }
}

/// For each image's file its bytes, or the exception that reading it raises. An annotation can name any file, so
/// one without an image's header is refused.
#[pyfunction]
fn read_images(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<Vec<Py<PyAny>>> {
    let read = |path: &PathBuf| {
        let bytes = files::read(path, &MAX_IMAGE_BYTES)?;
        Header::of_bytes(&bytes).map(|_| bytes).map_err(|error| error.in_file(path))
    };
    let contents = detached(py, |_| Ok(Vec::from_iter(paths.iter().map(read))))?;
    let to_python = |content: Result<Buffer, _>| match content {
        Ok(bytes) => FileBytes(bytes).into_py_any(py),
        Err(error) => Ok(exception(error).into_value(py).into_any()),
    };
    contents.into_iter().map(to_python).collect()
}

#[pyclass(frozen, module = "stoker._native")]
struct Walk {
    walk: Arc<walk::Walk>,
    /// It is asked while a read waits for a server, on a thread that Ctrl-C does not reach.
    should_stop: Py<PyAny>,
}

impl Walk {
    fn fetch(&self, py: Python<'_>, place: usize, is_map: bool) -> PyResult<Buffer> {
        let walk = self.walk.clone();
        let read = move || walk.read(place, is_map);
        let goes_on = |py: Python<'_>| {
            self.should_stop.bind(py).call0().and_then(|stop| stop.is_truthy()).is_ok_and(|stop| !stop)
        };
        let check = || {
            check_signals().and_then(|()| {
                (crate::gate::enter(goes_on) == Some(true)).then_some(()).ok_or_else(Error::interrupted)
            })
        };
        detached(py, |_| if self.walk.is_on_disk(place) { read() } else { cancel::abandonable(read, check) })
    }
}

#[pymethods]
impl Walk {
    #[new]
    fn new(scanned: &Scanned, indices: Vec<usize>, should_stop: Py<PyAny>) -> Self {
        Self { walk: walk::Walk::new(scanned.source(), indices).into(), should_stop }
    }

    fn is_file(&self, place: usize) -> bool {
        self.walk.is_file(place)
    }

    #[pyo3(signature = (place, is_map=false))]
    fn read<'py>(&self, py: Python<'py>, place: usize, is_map: bool) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.fetch(py, place, is_map)?))
    }

    /// It refuses what has no image's header, as `read_images` does.
    fn read_image(&self, py: Python<'_>, place: usize, is_map: bool) -> PyResult<FileBytes> {
        let bytes = self.fetch(py, place, is_map)?;
        Header::of_bytes(&bytes).map_err(exception)?;
        Ok(FileBytes(bytes))
    }
}

#[pyfunction]
fn is_pack(path: PathBuf) -> bool {
    stoker_pack::is_pack(&path)
}

#[pyfunction]
fn file_stats(py: Python<'_>, paths: Vec<PathBuf>, threads: usize) -> PyResult<Bound<'_, PyArray1<i64>>> {
    let stats = detached(py, |interrupt| files::stats(&paths, threads, interrupt))?;
    Ok(PyArray1::from_vec(py, stats.into_flattened()))
}

#[pyfunction]
fn file_checksum(py: Python<'_>, path: PathBuf) -> PyResult<String> {
    detached(py, |_| stoker_pack::file_checksum(&path))
}

fn rows_of<T: numpy::Element + Copy, const N: usize>(
    array: &PyReadonlyArray2<'_, T>,
) -> PyResult<Vec<[T; N]>> {
    Ok(array.as_slice()?.as_chunks().0.to_vec())
}

/// The keywords are the columns that packing has changed or added. `moved_targets` has the bytes of more, by name.
#[pyfunction]
#[pyo3(signature = (scanned, ranges, *, drawn_sizes=None, boxes=None, cut_durations=None, map_ranges=None, moved_targets=BTreeMap::new()))]
fn pack_index<'py>(
    scanned: &Scanned,
    ranges: PyReadonlyArray2<'py, u64>,
    drawn_sizes: Option<PyReadonlyArray2<'py, u32>>,
    boxes: Option<PyReadonlyArray2<'py, f32>>,
    cut_durations: Option<PyReadonlyArray1<'py, f64>>,
    map_ranges: Option<PyReadonlyArray2<'py, u64>>,
    moved_targets: BTreeMap<String, PyReadonlyArray1<'py, u8>>,
) -> PyResult<Bound<'py, PyBytes>> {
    let (py, mut columns, ranges) =
        (ranges.py(), scanned.0.table.source().columns().clone(), rows_of(&ranges)?);
    if let Some((drawn_sizes, boxes)) = drawn_sizes.zip(boxes) {
        set_shrunk_boxes(&mut columns, rows_of(&drawn_sizes)?, rows_of(&boxes)?);
    }
    if let Some(map_ranges) = map_ranges {
        columns.insert(MAP_RANGES, rows_of(&map_ranges)?);
    }
    for (name, bytes) in moved_targets {
        let (layout, _) = columns.bytes(&name).ok_or_else(|| PyKeyError::new_err(name.clone()))?;
        columns.insert_bytes(&name, layout.clone(), SharedBytes::copy_of(bytes.as_slice()?));
    }
    if let Some(durations) = cut_durations {
        columns.insert(CUT_DURATIONS, durations.as_slice()?.to_vec());
    }
    Ok(PyBytes::new(py, &detached(py, |_| stoker_pack::index_bytes(columns, &scanned.0.root, ranges))?))
}

/// It is read from the attributes of `stoker.pack._shards.Shard`.
#[derive(FromPyObject)]
struct Shard {
    file: String,
    rows: u64,
    size: u64,
    checksum: String,
}

/// The text of the contents file. `plan` is JSON.
#[pyfunction]
fn pack_contents(
    py: Python<'_>,
    folder: PathBuf,
    scanned: &Scanned,
    plan: &str,
    shards: Vec<Shard>,
    other_files: Vec<String>,
) -> PyResult<String> {
    let convert = |Shard { file, rows, size, checksum }| stoker_pack::Shard { file, rows, size, checksum };
    let (shards, kind) = (shards.into_iter().map(convert).collect(), scanned.0.table.kind().name());
    detached(py, |_| {
        Ok(Contents::describe(&folder, kind, &scanned.0.source_format, plan, shards, other_files)?.to_json())
    })
}

/// The plan of a finished pack as JSON, and the checksum of each shard by its name.
#[pyfunction]
fn pack_plan(py: Python<'_>, folder: PathBuf) -> PyResult<(String, BTreeMap<String, String>)> {
    let Contents { plan, shards, .. } = detached(py, |_| Pack::read(&folder))?.contents;
    Ok((plan.to_string(), shards.into_iter().map(|shard| (shard.file, shard.checksum)).collect()))
}

#[pyfunction]
fn verify_pack(path: PathBuf, show: &Bound<'_, PyAny>) -> PyResult<Vec<ProblemTuple>> {
    let faults = with_progress(show, |progress, interrupt| {
        Pool::shared(1)?.run(interrupt, |_| Pack::read(&path)?.verify(progress))
    })?;
    Ok(faults.iter().map(|fault| from_problem(&Problem::of_error(fault))).collect())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("PACK_CONTENTS_FILE", stoker_pack::CONTENTS_FILE)?;
    module.add("PACK_PLAN_FILE", stoker_pack::PLAN_FILE)?;
    module.add("PACK_INDEX_FILE", stoker_pack::INDEX_FILE)?;
    module.add_class::<FileBytes>()?;
    module.add_class::<Walk>()?;
    module.add_function(wrap_pyfunction!(read_images, module)?)?;
    module.add_function(wrap_pyfunction!(is_pack, module)?)?;
    module.add_function(wrap_pyfunction!(file_stats, module)?)?;
    module.add_function(wrap_pyfunction!(file_checksum, module)?)?;
    module.add_function(wrap_pyfunction!(pack_index, module)?)?;
    module.add_function(wrap_pyfunction!(pack_contents, module)?)?;
    module.add_function(wrap_pyfunction!(pack_plan, module)?)?;
    module.add_function(wrap_pyfunction!(verify_pack, module)?)
}
