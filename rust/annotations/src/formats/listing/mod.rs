//! Formats in which one file lists many images: finding the files, choosing a split, finding the images.

mod entries;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use stoker_image::codec::Header;
use stoker_runtime::{ErrorKind, Result, cancel};
use stoker_source::folders::Entry;
use stoker_source::paths;
use stoker_source::strings::Interner;

pub use self::entries::{Listing, Shape};
use crate::discover::locate::ImageFinder;
use crate::discover::splits;
use crate::formats::builder::{Builder, checked_box};
use crate::formats::evidence;
use crate::formats::lookalikes;
use crate::formats::{kitti, labelme};
use crate::problem::quoted;
use crate::scan::Scan;
use crate::table::classes::Classes;
use crate::table::frames;
use crate::{Problem, text};

/// A download keeps a few dozen tables side by side. Past these, a folder has a file per image.
const SAMPLED_FILES: usize = 32;
/// Labels of single images that end the search of a folder, or a tree of small ones would be read whole.
const FOREIGN_FILES: usize = 2;

pub struct ListFormat {
    /// The files that are looked at in a folder.
    pub extensions: &'static [&'static str],
    /// Whether a file is of this format, or is meant to be, by its name in lower case and by its start.
    pub claims: fn(name: &str, head: &str) -> bool,
    pub parse: Parse,
    /// Whether coordinates are fractions of the upright image.
    pub in_fractions: bool,
    /// The name of the regions in which nothing should count.
    pub ignored_class: Option<&'static str>,
}

pub enum Parse {
    /// A file is one split, so only the chosen files are read.
    OneSplit(fn(&Scan<'_>, &Path) -> Result<Listing>),
    /// A file names the split of each run of images.
    Subsets(fn(&Scan<'_>, &Path) -> Result<Vec<Listing>>),
}

impl ListFormat {
    fn claims_file(&self, path: &Path, head: &str) -> bool {
        (self.claims)(&String::from_utf8_lossy(paths::last(path)).to_lowercase(), head)
    }

    fn files(&self, scan: &Scan<'_>) -> Result<Vec<PathBuf>> {
        if !scan.is_folder {
            return Ok(vec![scan.path.clone()]);
        }
        let mut found = Vec::new();
        for folder in &scan.tree()?.folders {
            let (before, mut foreign) = (found.len(), 0);
            for (index, path) in folder.files(self.extensions).map(Entry::path).enumerate() {
                scan.cancel.check()?;
                let is_foreign = foreign == FOREIGN_FILES && scan.options.format.is_none();
                if found.len() == before && (index == SAMPLED_FILES || is_foreign) {
                    break;
                }
                let head = text::head(&path);
                if self.claims_file(&path, &head) {
                    found.push(path);
                } else if describes_one_image(&head) {
                    foreign += 1;
                }
            }
        }
        Ok(found)
    }

    pub fn evidence(&self, scan: &Scan<'_>) -> Result<usize> {
        if !scan.is_folder {
            return Ok(if self.claims_file(&scan.path, &text::head(&scan.path)) {
                evidence::CERTAIN
            } else {
                0
            });
        }
        if self.files(scan)?.is_empty() { Ok(0) } else { evidence::of_one_file(scan) }
    }

    pub fn read(&self, scan: &Scan<'_>) -> Result<Builder> {
        let (mut listings, declared) = self.chosen_listings(scan)?;
        let (image_paths, owners) = locate(scan, &listings)?;
        let declared_classes = (!declared.is_empty()).then(|| Classes::new(declared));
        let classes = scan.classes.as_ref().or(declared_classes.as_ref());
        let numbers: Vec<_> = (0..owners.len()).collect();
        let mut read = Builder::from_files(&numbers, scan, |&number, builder, _| {
            let (listing, image) = (&listings[owners[number].0], owners[number].1);
            let path = paths::from_bytes(image_paths.get(number));
            let (mut size, mut scale) = (listing.images[image].size, [1.0; 2]);
            if self.in_fractions {
                let header = Header::of_file(path)?;
                let upright = header.upright();
                size = frames::size_for_fractions(&header);
                scale = [upright.width, upright.height].map(|side| side as f64);
            }
            for (line, shape, details) in listing.shapes_of(image) {
                cancel::checkpoint()?;
                let corners = checked_box(std::array::from_fn(|at| shape.corners[at] * scale[at % 2]));
                if let (Ok(corners), true) = (&corners, self.ignored_class == Some(shape.class)) {
                    builder.push_region(*corners, classes, shape.class);
                    continue;
                }
                let label = builder.label(classes, shape.class).map_err(|cause| match scan.classes {
                    Some(_) => cause,
                    None => format!("the class {} is not among the file's labels", quoted(shape.class)),
                });
                match corners.and_then(|corners| Ok((corners, label?))) {
                    Ok((corners, label)) => {
                        builder.push_box(corners, label, shape.crowd);
                        details.inspect(|details| builder.set_details(details));
                    }
                    Err(cause) => builder.problems.push(Problem::error(&listing.file, Some(line), cause)),
                }
            }
            builder.end_image(path, size);
            Ok(())
        })?;
        let mut seen = HashSet::new();
        for listing in &mut listings {
            read.problems.append(&mut listing.problems);
            read.table.held |= listing.held;
            read.table
                .skeleton
                .names
                .extend(listing.keypoint_names.drain(..).filter(|name| seen.insert(name.clone())));
        }
        read.name_classes(classes);
        scan.report(lookalikes::among_classes(&read, &scan.path));
        Ok(read)
    }

    /// What the chosen split lists, and the classes that the files declare.
    fn chosen_listings(&self, scan: &Scan<'_>) -> Result<(Vec<Listing>, Vec<String>)> {
        let split_of = |file: &Path| splits::name_in(&file.with_extension(""), scan.folder());
        let mut files = self.files(scan)?;
        if let Parse::OneSplit(_) = self.parse {
            files = splits::choose(scan, files.into_iter().map(|file| (split_of(&file), file)).collect())?;
        }
        let mut listings = Vec::new();
        for file in &files {
            let parsed = match self.parse {
                Parse::OneSplit(parse) => parse(scan, file).map(|listing| vec![listing]),
                Parse::Subsets(parse) => parse(scan, file),
            };
            match parsed {
                Ok(parsed) => listings.extend(parsed),
                Err(error) if files.len() == 1 || error.kind() == ErrorKind::Interrupted => {
                    return Err(error);
                }
                Err(error) => scan.report([error.try_into()?]),
            }
        }
        let mut seen = HashSet::new();
        let declared = listings.iter().flat_map(|listing| &listing.declared);
        let declared = declared.filter(|&name| seen.insert(name)).cloned().collect();
        if let Parse::Subsets(_) = self.parse {
            let named = |listing: Listing| {
                let telling = listing.subset.clone().filter(|subset| subset != "default");
                (telling.or_else(|| split_of(&listing.file)).or_else(|| listing.subset.clone()), listing)
            };
            listings = splits::choose(scan, listings.into_iter().map(named).collect())?;
        }
        Ok((listings, declared))
    }
}

fn describes_one_image(head: &str) -> bool {
    evidence::resembles_voc(head)
        || labelme::resembles(head)
        || kitti::resembles(head)
        || evidence::resembles_yolo(head) == Some(true)
}

/// The paths of the images that exist, and for each its listing and its number there.
fn locate(scan: &Scan<'_>, listings: &[Listing]) -> Result<(Interner, Vec<(usize, usize)>)> {
    let (mut found, mut owners, mut buffer) = (Interner::default(), Vec::new(), PathBuf::new());
    for (index, listing) in listings.iter().enumerate() {
        let stem = String::from_utf8_lossy(paths::stem(paths::last(&listing.file)));
        let mut finder = ImageFinder::near(scan, &listing.file, listing.subset.as_deref().unwrap_or(&stem));
        finder.expect(listing.written.iter());
        for (image, written) in
            listing.written.iter().enumerate().filter(|(at, _)| !listing.images[*at].is_void)
        {
            scan.cancel.check()?;
            let problem = |cause: &str| {
                let message = format!("the image {} {cause}", quoted(written));
                Problem::error(&listing.file, Some(listing.images[image].line), message)
            };
            let Some((_, entry)) = finder.find(&String::from_utf8_lossy(written)) else {
                scan.report([problem(
                    "was not found; if it lies elsewhere, pass root= (image_root= in stoker.detection.scan)",
                )]);
                continue;
            };
            let Some(&(first, its_image)) =
                owners.get(found.intern(paths::bytes(entry.path_in(&mut buffer))))
            else {
                owners.push((index, image));
                continue;
            };
            let first: &Listing = &listings[first];
            let shapes = listing.shapes_of(image).map(|(_, shape, _)| shape);
            scan.report([if shapes.eq(first.shapes_of(its_image).map(|(_, shape, _)| shape)) {
                Problem { severity: crate::Severity::Warning, ..problem("is listed twice; it is kept once") }
            } else {
                problem("is listed twice, with other boxes; only the first entry is kept")
            }]);
        }
    }
    Ok((found, owners))
}
