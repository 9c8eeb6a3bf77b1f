//! A pack as a source.

use stoker_pack::{Pack, is_pack};
use stoker_runtime::{Error, Result};
use stoker_source::CLASSES;

use crate::scan::{Options, Scan};
use crate::scanned::{AnyTable, Kind, Scanned};

pub const FORMAT: &str = "pack";

pub fn read(scan: &Scan<'_>) -> Result<Option<Scanned>> {
    let Options { format, classes, root, split, targets, kpt_shape, flip_idx, .. } = scan.options;
    let is_named = format.as_deref().map(|format| format.eq_ignore_ascii_case(FORMAT));
    if is_named != Some(true) && !is_pack(&scan.path) {
        return Ok(None);
    }
    let pack = Pack::read(&scan.path)?;
    let kind = Kind::named(&pack.contents.kind).map_err(|_| pack.unknown_kind())?;
    let refusal = |message: String| Err(Error::argument(message).in_file(&pack.folder));
    if let Some(wanted) = scan.kind.filter(|&wanted| wanted != kind) {
        return refusal(format!("it is a pack of {} data, not of {} data", kind.name(), wanted.name()));
    }
    let table = AnyTable::new(kind, pack.open()?).ok_or_else(|| pack.damaged_index())?;
    let packed_classes = table.source().columns().get(CLASSES);
    let has_other_classes = classes.as_ref().is_some_and(|given| {
        packed_classes.is_none_or(|packed| packed.iter().ne(given.iter().map(|name| name.as_encoded_bytes())))
    });
    // A speech loader takes a pack in the place of its list, whatever root it was given for that.
    let has_options = is_named == Some(false) || root.is_some() || kpt_shape.is_some();
    if has_other_classes || split.is_some() || has_options && kind != Kind::Speech {
        return refusal(
            "it is a pack, whose format, classes, files and split were settled when it was made".into(),
        );
    }
    if let AnyTable::Detection(table) = &table {
        if let Some(missing) = targets.beyond(table.targets()).names().next() {
            return refusal(format!("the pack has no {missing}; pack the data set again with that target"));
        }
        if flip_idx.as_deref().is_some_and(|given| table.mirrored_keypoints() != Some(given)) {
            return refusal("it is a pack, whose flip_idx was settled when it was made".into());
        }
    }
    let (Pack { folder: root, contents }, problems, notes) = (pack, Vec::new(), Vec::new());
    Ok(Some(Scanned {
        table,
        format: FORMAT.into(),
        source_format: contents.source_format,
        root,
        problems,
        notes,
    }))
}
