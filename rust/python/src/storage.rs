//! Sources that Python has assembled: their columns, and storage that Python reads. `stoker.sources.assembly` describes both.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use stoker_annotations::{Kind, Problem};
use stoker_runtime::{Buffer, Error, ErrorKind, Result, cancel, mapped};
use stoker_source::blobs::{self, Addressing, Blobs, Chosen, Files, LocalFiles, Shard, Shards, copy_of};
use stoker_source::columns::{self, ColumnLayout, SharedBytes};
use stoker_source::suffixes;

use crate::annotations::Scanned;
use crate::arrays::borrowed;
use crate::call::{detached, exception};
use crate::pixels::Held;

/// A column's name, the name of its dtype, its width, and what it has a row for.
type Layout = (String, String, usize, String);
type NamesAndSizes = Vec<(String, u64)>;
/// The offsets and the bytes of some strings.
type Texts<'py> = (Bound<'py, PyArray1<u64>>, Bound<'py, PyArray1<u8>>);

#[pyclass(frozen, module = "stoker._native")]
pub struct Columns(pub columns::Columns);

#[pymethods]
impl Columns {
    #[new]
    fn new() -> Self {
        Self(columns::Columns::default())
    }

    fn with_column(&self, layout: Layout, bytes: PyReadonlyArray1<'_, u8>) -> PyResult<Self> {
        let ((name, dtype, width, per), mut columns) = (layout, self.0.clone());
        let layout = ColumnLayout { dtype: dtype.parse().map_err(exception)?, width, per };
        columns.insert_bytes(&name, layout, SharedBytes::copy_of(bytes.as_slice()?));
        Ok(Self(columns))
    }

    fn without(&self, name: &str) -> Self {
        let mut columns = self.0.clone();
        columns.remove(name);
        Self(columns)
    }

    fn layouts(&self) -> Vec<Layout> {
        self.0
            .layouts()
            .map(|(name, layout)| (name.into(), layout.dtype.name(), layout.width, layout.per.clone()))
            .collect()
    }

    fn bytes<'py>(this: &Bound<'py, Self>, name: &str) -> Bound<'py, PyArray1<u8>> {
        borrowed(this, |columns| columns.0.bytes(name).map_or(&[][..], |(_, bytes)| bytes))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.to_bytes())
    }

    /// `None` if the file is damaged.
    #[staticmethod]
    fn mapped(py: Python<'_>, file: PathBuf) -> PyResult<Option<Self>> {
        detached(py, |_| Ok(columns::Columns::from_bytes(&mapped::map(&file)?.into()).map(Self)))
    }

    /// Those of the pack whose contents and index are in `folder`, with its kind, its source's format and its shards.
    #[staticmethod]
    fn of_pack(py: Python<'_>, folder: PathBuf) -> PyResult<(Self, String, String, NamesAndSizes)> {
        detached(py, |_| {
            let pack = stoker_pack::Pack::read(&folder)?;
            let (columns, contents) = (pack.columns()?.ok_or_else(|| pack.damaged_index())?, pack.contents);
            let shards = contents.shards.into_iter().map(|shard| (shard.file, shard.size));
            Ok((Self(columns), contents.kind, contents.source_format, shards.collect()))
        })
    }
}

/// Shards that a Python object reads.
struct Hosted {
    shards: Vec<Shard>,
    host: Arc<Py<PyAny>>,
}

impl blobs::Storage for Hosted {
    fn shards(&self) -> &[Shard] {
        &self.shards
    }

    fn read(&self, shard: usize, start: u64, len: u64, name: &Path) -> Result<Buffer> {
        let (host, name) = (self.host.clone(), name.to_owned());
        let call = move |py: Python<'_>| {
            let called =
                host.bind(py).call_method1(intern!(py, "read"), (shard, start, len, name.as_os_str()));
            called.and_then(|bytes| Held::image(&bytes)).map_err(|raised| fault(py, raised))
        };
        let read = move || copy_of(crate::gate::enter(call).ok_or_else(Error::interrupted)??.view(0)?.data());
        // A server may take minutes to answer, and only a file on this machine has an absolute path.
        if self.shards[shard].name.is_absolute() { read() } else { cancel::abandonable(read, check_signals) }
    }

    fn version(&self, shard: usize) -> Option<String> {
        crate::gate::enter(|py| self.host.call_method1(py, "version", (shard,)).ok()?.extract(py).ok())?
    }
}

pub fn check_signals() -> Result<()> {
    crate::gate::enter(|py| py.check_signals().map_err(Error::raising)).ok_or_else(Error::interrupted)?
}

/// What is wrong with one file costs its samples. Anything else ends the epoch, as it was raised.
fn fault(py: Python<'_>, raised: PyErr) -> Error {
    let is = |class: &str| {
        py.import("stoker.errors")
            .and_then(|errors| errors.getattr(class))
            .is_ok_and(|class| raised.is_instance(py, &class))
    };
    let kind = [("NotFoundError", ErrorKind::NotFound), ("DataError", ErrorKind::Malformed)]
        .into_iter()
        .find(|(class, _)| is(class));
    kind.map_or_else(
        || Error::raising(raised.clone_ref(py)),
        |(_, kind)| Error::new(kind, raised.value(py).to_string()),
    )
}

/// Shards that are arrays of bytes. A range starts one byte late, since 0 marks one that is absent.
struct InMemory {
    shards: Vec<Shard>,
    arrays: Vec<Held>,
}

impl blobs::Storage for InMemory {
    fn shards(&self) -> &[Shard] {
        &self.shards
    }

    fn read(&self, shard: usize, start: u64, len: u64, _: &Path) -> Result<Buffer> {
        let bytes = self.arrays[shard]
            .view(0)?
            .data()
            .get(start as usize - 1..)
            .and_then(|rest| rest.get(..len as usize));
        copy_of(bytes.ok_or_else(|| Error::malformed("its bytes lie outside their column"))?)
    }

    fn version(&self, _: usize) -> Option<String> {
        None
    }

    fn mark(&self, shard: usize) -> u64 {
        self.arrays[shard].view(0).map_or(0, |bytes| blobs::checksum(bytes.data()))
    }
}

#[pyclass(frozen, module = "stoker._native")]
struct Storage(Arc<dyn blobs::Storage>);

fn to_shards(shards: Vec<(PathBuf, u64)>) -> Vec<Shard> {
    shards.into_iter().map(|(name, size)| Shard { name, size }).collect()
}

#[pymethods]
impl Storage {
    #[staticmethod]
    fn local(shards: Vec<(PathBuf, u64)>) -> Self {
        Self(Arc::new(LocalFiles::new(to_shards(shards))))
    }

    #[staticmethod]
    fn hosted(shards: Vec<(PathBuf, u64)>, host: Py<PyAny>) -> Self {
        Self(Arc::new(Hosted { shards: to_shards(shards), host: host.into() }))
    }

    #[staticmethod]
    fn in_memory(shards: Vec<(PathBuf, u64)>, arrays: Vec<Bound<'_, PyAny>>) -> PyResult<Self> {
        Ok(Self(Arc::new(InMemory {
            shards: to_shards(shards),
            arrays: arrays.iter().map(Held::image).collect::<PyResult<_>>()?,
        })))
    }

    /// The names, the contents, the starts and lengths in turn, and the count of links.
    fn tar_members<'py>(
        &self,
        py: Python<'py>,
        shard: usize,
        least: u64,
    ) -> PyResult<(Texts<'py>, Texts<'py>, Bound<'py, PyArray1<u64>>, u64)> {
        let members = detached(py, |_| stoker_source::tar::members(&*self.0, shard, least))?;
        let texts = |strings: stoker_source::strings::Strings| {
            (PyArray1::from_vec(py, strings.offsets), PyArray1::from_vec(py, strings.bytes))
        };
        Ok((
            texts(members.names),
            texts(members.contents),
            PyArray1::from_slice(py, members.spans.as_flattened()),
            members.links,
        ))
    }
}

/// Read from the attributes of `stoker.sources.assembly.Description`.
#[derive(FromPyObject)]
struct Description {
    kind: String,
    format: String,
    source_format: String,
    root: PathBuf,
    problems: Vec<(PathBuf, Option<u64>, String, String)>,
    notes: Vec<String>,
}

impl Description {
    fn of(
        self,
        columns: &Columns,
        blobs: Option<impl Blobs + 'static>,
    ) -> Result<stoker_annotations::Scanned> {
        let Self { kind, format, source_format, root, problems, notes } = self;
        let table = stoker_annotations::AnyTable::of(Kind::named(&kind)?, columns.0.clone(), blobs)?;
        let problem = |(file, line, message, severity): (PathBuf, _, String, String)| {
            if severity == "error" {
                Problem::error(&file, line, message)
            } else {
                Problem::warning(&file, line, message)
            }
        };
        Ok(stoker_annotations::Scanned {
            table,
            format,
            source_format,
            root,
            problems: problems.into_iter().map(problem).collect(),
            notes,
        })
    }
}

#[pyfunction]
fn assemble_files(py: Python<'_>, description: Description, columns: &Columns) -> PyResult<Scanned> {
    let files = Files { root: description.root.clone() };
    detached(py, |_| description.of(columns, Some(files))).map(Scanned)
}

#[pyfunction]
fn assemble_shards(
    py: Python<'_>,
    description: Description,
    columns: &Columns,
    storage: &Storage,
    addressing: &str,
) -> PyResult<Scanned> {
    detached(py, |_| {
        description.of(columns, Shards::new(storage.0.clone(), addressing.parse::<Addressing>()?, &columns.0))
    })
    .map(Scanned)
}

#[pyfunction]
fn assemble_chosen(
    py: Python<'_>,
    description: Description,
    columns: &Columns,
    parts: Vec<Py<Scanned>>,
    origins: PyReadonlyArray2<'_, u64>,
) -> PyResult<Scanned> {
    let (parts, origins) = (
        Vec::from_iter(parts.iter().map(|part| part.get().0.table.source())),
        origins.as_slice()?.as_chunks().0.to_vec(),
    );
    detached(py, |_| description.of(columns, Chosen::new(&parts, origins))).map(Scanned)
}

#[pyfunction]
fn choose_splits(
    path: PathBuf,
    splits: Vec<Option<String>>,
    wanted: Option<&str>,
) -> PyResult<(Vec<bool>, Vec<String>)> {
    stoker_annotations::choose_splits(&path, &splits, wanted).map_err(exception)
}

#[pyfunction]
fn has_litter(path: PathBuf) -> bool {
    suffixes::has_litter(path.as_os_str().as_encoded_bytes())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("IMAGE_SUFFIXES", suffixes::IMAGE_EXTENSIONS)?;
    module.add("AUDIO_SUFFIXES", suffixes::AUDIO_EXTENSIONS)?;
    module.add_function(wrap_pyfunction!(choose_splits, module)?)?;
    module.add_function(wrap_pyfunction!(has_litter, module)?)?;
    module.add_class::<Columns>()?;
    module.add_class::<Storage>()?;
    module.add_function(wrap_pyfunction!(assemble_files, module)?)?;
    module.add_function(wrap_pyfunction!(assemble_shards, module)?)?;
    module.add_function(wrap_pyfunction!(assemble_chosen, module)?)
}
