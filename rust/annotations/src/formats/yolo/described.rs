//! The images of the splits that a description names.

use std::path::PathBuf;

use stoker_runtime::{Error, ErrorKind, Result};
use stoker_source::paths;
use stoker_source::suffixes::IMAGE_EXTENSIONS;

use super::description::Description;
use super::image_folder::ImageFolder;
use super::layout::{sources_in, sources_listed, sources_of_entries};
use crate::Problem;
use crate::discover::{locate, splits};
use crate::problem::quoted;
use crate::scan::Scan;

#[derive(PartialEq)]
struct Split<'a> {
    /// Each folder or list, or else its path as written if that leads nowhere.
    places: Vec<std::result::Result<PathBuf, &'a str>>,
    /// The images that the description names one by one.
    images: Vec<(Option<u64>, &'a str)>,
}

fn is_image(written: &str) -> bool {
    paths::has_extension(written.as_bytes(), IMAGE_EXTENSIONS)
}

impl Description {
    fn find(&self, scan: &Scan<'_>, written: &str) -> Option<PathBuf> {
        // The last reading may be the base itself, which stands only for a path that is just ".".
        let has_name = written.contains(|c| !matches!(c, '.' | '/' | '\\'));
        let readings = locate::readings(written, &self.bases).flatten();
        let found: Vec<_> =
            readings.filter(|path| path.exists() && !(has_name && self.bases.contains(path))).collect();
        // An export without its images may still have their folders.
        let is_hollow = |path: &PathBuf| {
            scan.root.is_some()
                && scan
                    .listings
                    .probe(path)
                    .is_some_and(|folder| folder.image_count == 0 && folder.subfolders.is_empty())
        };
        found.iter().find(|path| !is_hollow(path)).or(found.first()).cloned()
    }

    /// A stale `../holdout/images` must not turn into another split's `images`.
    fn belongs_to_other(&self, scan: &Scan<'_>, written: &str, place: &PathBuf) -> bool {
        let mut others = self.splits.iter().flat_map(|(_, others)| others).filter(|other| !is_image(other));
        let parts = |path: &str| path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).count();
        !self.bases.iter().any(|base| paths::absolute(&base.join(written)).is_ok_and(|exact| exact == *place))
            && others.any(|other| {
                other != written
                    && parts(other) <= parts(written)
                    && self.find(scan, other).as_ref() == Some(place)
            })
    }

    fn locate<'a>(&self, scan: &Scan<'_>, written: &'a [String]) -> Split<'a> {
        let (images, others): (Vec<_>, Vec<_>) =
            written.iter().map(String::as_str).partition(|path| is_image(path));
        let place = |written| {
            self.find(scan, written)
                .filter(|place| !self.belongs_to_other(scan, written, place))
                .ok_or(written)
        };
        Split {
            places: others.into_iter().map(place).collect(),
            images: images.into_iter().map(|written| (None, written)).collect(),
        }
    }
}

pub fn sources(scan: &Scan<'_>, description: &Description) -> Result<Vec<ImageFolder>> {
    let (mut found, mut lists) = (Vec::<(Option<String>, Split<'_>)>::new(), Vec::new());
    for &(name, ref written) in &description.splits {
        let split = description.locate(scan, written);
        lists.extend(
            split.places.iter().flatten().filter(|place| place.is_file()).map(|list| (name, list.clone())),
        );
        // Exports name splits that they left out, and small sets validate on their training images.
        let is_absent = split.images.is_empty() && split.places.iter().all(|place| place.is_err());
        let is_idle = is_absent && !splits::wants_all(scan) || found.iter().any(|known| known.1 == split);
        let is_wanted = scan.options.split.as_deref().and_then(splits::kind).unwrap_or("train") == name;
        if is_wanted || !is_idle {
            found.push((Some(name.to_owned()), split));
        }
    }
    splits::report_overlaps(scan, &lists);
    let mut sources = Vec::new();
    for (number, Split { places, images }) in splits::choose(scan, found)?.into_iter().enumerate() {
        let mut add = |place: &PathBuf, found: Vec<ImageFolder>| {
            if !found.is_empty() && !found.iter().any(ImageFolder::has_labels) {
                scan.report([Problem::warning(
                    place,
                    None,
                    "no image here has a label file, so all are background",
                )]);
            }
            sources.extend(found.into_iter().map(|source| ImageFolder { split: number, ..source }));
        };
        if !images.is_empty() {
            add(
                &description.file,
                sources_of_entries(scan, &description.file, &images, description.bases.clone())?,
            );
        }
        for place in places {
            match place {
                Ok(folder) if folder.is_dir() => add(&folder, sources_in(scan, &folder)?),
                Ok(list) => add(&list, sources_listed(scan, &list, &description.bases)?),
                Err(written) => {
                    let message = format!(
                        "{} was not found; correct it, or pass root= (image_root= in stoker.detection.scan)",
                        quoted(written)
                    );
                    let error = Error::new(ErrorKind::NotFound, message).in_file(&description.file);
                    if !splits::wants_all(scan) {
                        return Err(error);
                    }
                    scan.report([error.try_into()?]);
                }
            }
        }
    }
    Ok(sources)
}
