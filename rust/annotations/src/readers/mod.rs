//! The ways in which data sets are stored, and telling which of them a path holds.

pub mod class_folders;
mod class_maps;
pub mod corpora;
mod packs;
mod unlabelled;

use std::path::Path;

use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Error, Pool, Progress, Result};
use stoker_source::suffixes::AUDIO_EXTENSIONS;

use crate::formats;
use crate::scan::{Options, Scan};
use crate::scanned::{Kind, Scanned};

/// A way in which data sets are stored.
struct Reader {
    /// The kind of data that it gives, unless it can give any.
    kind: Option<Kind>,
    /// Whether `format=` with this name asks for it.
    has_format: fn(&str) -> bool,
    /// Gives `None` for a path that holds something else. It need not be sure of a path if [`Scan::kind`] is its kind.
    read: fn(&Scan<'_>) -> Result<Option<Scanned>>,
}

/// These are tried in order. Class folders come late, since most folders of images look like them.
static READERS: &[Reader] = &[
    Reader { kind: None, has_format: |name| name == packs::FORMAT, read: packs::read },
    Reader { kind: Some(Kind::Speech), has_format: corpora::has_format, read: corpora::read },
    Reader { kind: Some(Kind::Detection), has_format: formats::has_format, read: formats::read },
    Reader { kind: Some(Kind::Segmentation), has_format: class_maps::has_format, read: class_maps::read },
    Reader {
        kind: Some(Kind::Classification),
        has_format: |name| name == class_folders::FORMAT,
        read: class_folders::read,
    },
    Reader {
        kind: Some(Kind::Detection),
        has_format: |name| name == unlabelled::FORMAT,
        read: unlabelled::read,
    },
];

pub fn scan(
    path: &Path,
    options: &Options,
    threads: usize,
    progress: &Progress,
    interrupt: Interrupt<'_>,
) -> Result<Scanned> {
    Pool::shared(threads)?.run(interrupt, |cancel| {
        let scan = Scan::new(path, options, wanted_kind(options)?, cancel, progress)?;
        let may_fit =
            |reader: &&Reader| reader.kind.zip(scan.kind).is_none_or(|(given, wanted)| given == wanted);
        for reader in READERS.iter().filter(may_fit) {
            if let Some(scanned) = (reader.read)(&scan)? {
                note_stray_annotations(&scan, &scanned);
                return scan.finish(scanned);
            }
        }
        Err(formats::nothing_found(&scan, &what_else(&scan)))
    })
}

/// A few annotation files make a folder of classes look like a small detection data set.
fn note_stray_annotations(scan: &Scan<'_>, scanned: &Scanned) {
    let annotated = scanned.table.source().len();
    if scan.kind.is_none()
        && scanned.table.kind() == Kind::Detection
        && let Some(images) = class_folders::count_if_alike(scan).filter(|&images| images > 2 * annotated)
    {
        scan.note(format!(
            "it is read as {}, though only {annotated} of its {images} images have annotations; if its folders are \
             classes, pass kind=\"classification\"",
            scanned.format
        ));
    }
}

/// The end of the message for a path in which nothing was found: what the path seems to be instead.
fn what_else(scan: &Scan<'_>) -> String {
    let listing = scan.is_folder.then(|| scan.listings.list(&scan.path).ok()).flatten();
    let mut lists = listing.iter().flat_map(|folder| folder.files(&["txt", "json", "jsonl"]));
    if !scan.is_folder && corpora::resembles(&scan.path) {
        "; it is a list of clips, which is speech data, for a SpeechLoader".into()
    } else if scan.kind.is_some() && corpora::is_corpus(&scan.path) {
        "; it is a speech corpus, for a SpeechLoader".into()
    } else if let Some(list) =
        lists.by_ref().take(20).map(|file| file.path()).find(|path| corpora::resembles(path))
    {
        format!("; for speech, name the list of clips, {}", list.display())
    } else if listing.iter().any(|folder| folder.files(AUDIO_EXTENSIONS).next().is_some()) {
        "; for speech, list its clips in a CSV with the columns audio and text, and pass that".into()
    } else if scan.kind.is_none() {
        format!(
            ", and no {}",
            if scan.is_folder { "images in folders of classes, or speech corpus" } else { "list of clips" }
        )
    } else if class_folders::count_if_alike(scan).is_some() {
        "; it has a folder for each class, which is classification data, for a ClassificationLoader".into()
    } else {
        String::new()
    }
}

/// The kind of data that was asked for, by name or through a format.
fn wanted_kind(options: &Options) -> Result<Option<Kind>> {
    let has_targets = !options.targets.is_empty() || options.kpt_shape.is_some();
    let kind = match options.kind {
        Some(kind) if has_targets && kind != Kind::Detection => {
            return Err(Error::argument(format!("targets= does not apply to {} data", kind.name())));
        }
        kind => kind.or(has_targets.then_some(Kind::Detection)),
    };
    let Some(format) = &options.format else { return Ok(kind) };
    // VOC is a format of two kinds of data.
    let named = READERS.iter().filter(|reader| (reader.has_format)(&format.to_ascii_lowercase()));
    let reader = named.min_by_key(|reader| reader.kind != kind);
    match (reader.map(|reader| reader.kind), kind) {
        (Some(Some(found)), Some(wanted)) if found != wanted => {
            Err(Error::argument(format!("the format {format:?} is not one of {} data", wanted.name())))
        }
        (Some(found), wanted) => Ok(found.or(wanted)),
        (None, _) => Err(Error::argument(format!(
            "format must be one of {}, images, folders, masks, cityscapes, ade20k, speech, dali, jasper, nemo, lhotse, kaldi, common_voice, librispeech, pack, csv, jsonl, parquet, arrow, tar or zip, not {format:?}",
            formats::names()
        ))),
    }
}
