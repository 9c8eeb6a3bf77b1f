//! Writing a pack's index.

use std::path::{Path, PathBuf};

use stoker_runtime::{Error, ErrorKind, Result};
use stoker_source::blobs::{BLOB_RANGES, BLOCKS};
use stoker_source::columns::Columns;
use stoker_source::strings::Strings;
use stoker_source::{LIST_ENDS, LISTS, MAP_NAMES, NAMES, paths};

/// The bytes of [`crate::INDEX_FILE`] for the `columns` of a data set that lies in `root`, and whose blobs now lie
/// in the shards at `ranges`. `root` is empty if it is not known.
pub fn index_bytes(mut columns: Columns, root: &Path, ranges: Vec<[u64; 4]>) -> Result<Vec<u8>> {
    if let Some(names) = columns.get(NAMES) {
        columns.insert(NAMES, shared_names(names.iter(), root)?);
    }
    if let Some(names) = columns.get(MAP_NAMES) {
        columns.insert(MAP_NAMES, shared_names(names.iter(), root)?);
    }
    columns.insert(BLOB_RANGES, ranges);
    for name in [BLOCKS.name, LISTS.name, LIST_ENDS.name] {
        columns.remove(name);
    }
    if !columns.are_consistent() {
        return Err(Error::new(ErrorKind::Internal, "the shards do not fit the columns of their source"));
    }
    Ok(columns.to_bytes())
}

/// Packs are shared, so they do not say where the data set lay. A file outside it keeps the name of its folder.
fn shared_names<'a>(names: impl Iterator<Item = &'a [u8]>, root: &Path) -> Result<Strings> {
    let (mut shared, mut last_folder, mut prefix) = (Strings::default(), None, PathBuf::new());
    for name in names.map(paths::from_bytes) {
        let (Some(folder), Some(file_name)) = (name.parent(), name.file_name()) else {
            shared.push(b"");
            continue;
        };
        if last_folder.replace(folder) != Some(folder) {
            // Without a root on this machine, a name must not be completed by the working directory.
            let folder = if root.is_absolute() {
                paths::absolute(&root.join(folder).join("."))?
            } else {
                folder.into()
            };
            let within = folder.strip_prefix(root).ok().filter(|_| root.is_absolute());
            prefix = within.unwrap_or(paths::from_bytes(paths::last(&folder))).to_owned();
        }
        shared.push(paths::bytes(&prefix.join(file_name)));
    }
    Ok(shared)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn names_do_not_tell_where_the_data_lay() {
        let names = ["/home/me/set/a/1.jpg", "2.jpg", "b/../c/3.jpg", "../other/4.jpg", "/5.jpg", ""];
        let shared = |root| shared_names(names.iter().map(|name| name.as_bytes()), Path::new(root)).unwrap();
        let expected = ["a/1.jpg", "2.jpg", "c/3.jpg", "other/4.jpg", "5.jpg", ""];
        assert_eq!(shared("/home/me/set"), expected.into_iter().collect());
        for root in ["", "s3://bucket/set"] {
            assert_eq!(shared(root), expected.into_iter().collect());
        }
    }
}
