//! The result of a scan.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use stoker_runtime::{Error, ErrorKind, Result};
use stoker_source::Source;
use stoker_source::blobs::{Blobs, Files};
use stoker_source::columns::Columns;

use crate::speech::Manifest;
use crate::{ClassTable, DetectionTable, Problem, SegmentationTable};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Detection,
    Classification,
    Segmentation,
    Speech,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Detection => "detection",
            Self::Classification => "classification",
            Self::Segmentation => "segmentation",
            Self::Speech => "speech",
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        let found = [Self::Detection, Self::Classification, Self::Segmentation, Self::Speech]
            .into_iter()
            .find(|kind| kind.name() == name);
        found.ok_or_else(|| {
            Error::argument(format!(
                "kind must be detection, classification, segmentation or speech, not {name:?}"
            ))
        })
    }
}

/// A source, through the view that its kind has of the columns.
pub enum AnyTable {
    Detection(Arc<DetectionTable>),
    Classification(Arc<ClassTable>),
    Segmentation(Arc<SegmentationTable>),
    Speech(Arc<Manifest>),
}

impl AnyTable {
    /// Gives `None` if the columns are not those of that kind.
    pub fn new(kind: Kind, source: Source) -> Option<Self> {
        Some(match kind {
            Kind::Detection => Self::Detection(DetectionTable::new(source)?.into()),
            Kind::Classification => Self::Classification(ClassTable::new(source)?.into()),
            Kind::Segmentation => Self::Segmentation(SegmentationTable::new(source)?.into()),
            Kind::Speech => Self::Speech(Manifest::new(source)?.into()),
        })
    }

    /// `blobs` is `None` if they did not fit the columns.
    pub fn of(kind: Kind, columns: Columns, blobs: Option<impl Blobs + 'static>) -> Result<Self> {
        let table = blobs.and_then(|blobs| Self::new(kind, Source::new(columns, blobs)?));
        table.ok_or_else(|| Error::new(ErrorKind::Internal, "the columns do not fit each other"))
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Detection(_) => Kind::Detection,
            Self::Classification(_) => Kind::Classification,
            Self::Segmentation(_) => Kind::Segmentation,
            Self::Speech(_) => Kind::Speech,
        }
    }

    pub fn source(&self) -> &Source {
        match self {
            Self::Detection(table) => &table.source,
            Self::Classification(table) => &table.source,
            Self::Segmentation(table) => &table.source,
            Self::Speech(manifest) => &manifest.source,
        }
    }
}

pub struct Scanned {
    pub table: AnyTable,
    /// The format that was read, such as "voc" or "pack".
    pub format: String,
    /// The same, except that for a pack it is the format of the data that was packed.
    pub source_format: String,
    /// The folder of the data set or the pack. It is empty if the caller listed the files.
    pub root: PathBuf,
    /// These are sorted by file, and then by line.
    pub problems: Vec<Problem>,
    /// Choices that the arguments left open. They are no fault of the data set.
    pub notes: Vec<String>,
}

impl Scanned {
    /// A data set in which each sample is a file, whose name is absolute or starts at `root`.
    pub(crate) fn of_files(kind: Kind, format: &str, root: &Path, columns: Columns) -> Result<Self> {
        Ok(Self {
            table: AnyTable::of(kind, columns, Some(Files { root: root.into() }))?,
            format: format.into(),
            source_format: format.into(),
            root: root.into(),
            problems: Vec::new(),
            notes: Vec::new(),
        })
    }
}
