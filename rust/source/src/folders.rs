//! Folder listings, each made once. They answer every question about which files exist, so that no
//! file costs a `stat`.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use stoker_runtime::process::lock;
use stoker_runtime::{Cancel, Error, ErrorKind, Result, files, overlap};
use unicode_normalization::UnicodeNormalization;

use crate::paths;
use crate::strings::Strings;
use crate::suffixes::{IMAGE_EXTENSIONS, is_litter};

/// macOS stores an accent apart from its letter, and most editors join the two.
fn other_spellings(name: &[u8]) -> impl Iterator<Item = String> {
    let accented = str::from_utf8(name).ok().filter(|name| !name.is_ascii());
    accented.into_iter().flat_map(|name| [name.nfc().collect(), name.nfd().collect()])
}

pub struct Folder {
    pub path: PathBuf,
    /// The sorted names of everything but folders and litter.
    names: Strings,
    /// Whether each name is a regular file, and no pipe, device or broken link.
    regular: Vec<bool>,
    /// The extensions among `names`, so that asking for an absent kind takes no pass over them.
    extensions: HashSet<Vec<u8>>,
    pub subfolders: Vec<PathBuf>,
    pub image_count: usize,
}

/// The names of files that a list gives, and how often. A repeat oversamples its image.
pub type Mentions = BTreeMap<Vec<u8>, usize>;

/// A file in a listing.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub folder: &'a Folder,
    index: usize,
}

impl<'a> Entry<'a> {
    pub fn name(self) -> &'a [u8] {
        self.folder.names.get(self.index)
    }

    pub fn stem(self) -> &'a [u8] {
        paths::stem(self.name())
    }

    pub fn is_regular(self) -> bool {
        self.folder.regular[self.index]
    }

    pub fn path(self) -> PathBuf {
        self.folder.path.join(paths::from_bytes(self.name()))
    }

    /// The path, in a buffer that is reused from file to file.
    pub fn path_in(self, buffer: &mut PathBuf) -> &Path {
        self.folder.path.clone_into(buffer);
        buffer.push(paths::from_bytes(self.name()));
        buffer
    }

    /// The order of the paths' bytes.
    pub fn order(self, other: Self) -> Ordering {
        if std::ptr::eq(self.folder, other.folder) {
            return self.index.cmp(&other.index);
        }
        let bytes = |entry: Self| paths::bytes(&entry.folder.path).iter().chain(b"/").chain(entry.name());
        bytes(self).cmp(bytes(other))
    }
}

impl Folder {
    fn list(path: &Path, cancel: &Cancel) -> Result<Self> {
        let (mut found, mut kinds) = (Strings::default(), Vec::new());
        for entry in fs::read_dir(path)? {
            cancel.check()?;
            let entry = entry?;
            let name = entry.file_name();
            if !is_litter(name.as_encoded_bytes()) {
                found.push(name.as_encoded_bytes());
                kinds.push((kinds.len(), entry.file_type()?));
            }
        }
        let path_of = |index| path.join(paths::from_bytes(found.get(index)));
        let links = Vec::from_iter(kinds.iter().filter(|(_, kind)| kind.is_symlink()).copied());
        let follow = |link: usize| match fs::metadata(path_of(links[link].0)).map_err(Error::from) {
            Err(error) if error.is_transient() => Err(error),
            // A broken link stays in the listing, and is reported when it is read.
            target => cancel.check().map(|()| target.map_or(links[link].1, |target| target.file_type())),
        };
        for (&(index, _), kind) in links.iter().zip(overlap::map(links.len(), follow)?) {
            kinds[index].1 = kind;
        }
        // Names mostly differ soon after the part that all share, so most comparisons are of two numbers.
        let first = found.iter().next().unwrap_or_default();
        let shared = found.iter().fold(first.len(), |shared, name| {
            name.iter().zip(&first[..shared]).take_while(|(a, b)| a == b).count()
        });
        let lead = |index| {
            found.get(index)[shared..]
                .iter()
                .chain(&[0; 8])
                .take(8)
                .fold(0_u64, |lead, &byte| lead << 8 | u64::from(byte))
        };
        let mut kinds: Vec<_> = kinds.into_iter().map(|(index, kind)| (lead(index), index, kind)).collect();
        kinds.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| found.get(a.1).cmp(found.get(b.1))));
        let (mut names, mut regular, mut subfolders) = (Strings::default(), Vec::new(), Vec::new());
        for (_, index, kind) in kinds {
            if kind.is_dir() {
                subfolders.push(path_of(index));
            } else {
                names.push(found.get(index));
                regular.push(kind.is_file());
            }
        }
        let (mut extensions, mut image_count, mut previous) = (HashSet::new(), 0, None);
        for name in names.iter() {
            let extension = paths::split_extension(name).1;
            if previous.is_none_or(|(previous, _)| previous != extension) {
                extensions.insert(extension.to_ascii_lowercase());
                previous = Some((extension, paths::is_among(extension, IMAGE_EXTENSIONS)));
            }
            image_count += usize::from(previous.is_some_and(|(_, is_image)| is_image));
        }
        Ok(Self { path: path.to_owned(), names, regular, extensions, subfolders, image_count })
    }

    fn entries_from(&self, first: usize) -> impl Iterator<Item = Entry<'_>> {
        (first..self.names.len()).map(|index| Entry { folder: self, index })
    }

    /// `extensions` are in lower case, and match in any.
    pub fn files(&self, extensions: &[&str]) -> impl Iterator<Item = Entry<'_>> {
        let present =
            extensions.iter().filter(|extension| self.extensions.contains(extension.as_bytes())).count();
        let (first, are_all) =
            (if present == 0 { self.names.len() } else { 0 }, present == self.extensions.len());
        self.entries_from(first)
            .filter(move |entry| are_all || paths::has_extension(entry.name(), extensions))
    }

    fn starting_with(&self, prefix: &[u8]) -> impl Iterator<Item = Entry<'_>> {
        let (mut low, mut high) = (0, self.names.len());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.names.get(middle) < prefix { (middle + 1, high) } else { (low, middle) };
        }
        self.entries_from(low).take_while(move |entry| entry.name().starts_with(prefix))
    }

    pub fn file(&self, name: &[u8]) -> Option<Entry<'_>> {
        let find = |name: &[u8]| self.starting_with(name).next().filter(|entry| entry.name() == name);
        find(name).or_else(|| other_spellings(name).find_map(|name| find(name.as_bytes())))
    }

    pub fn mentioned<'a>(&'a self, names: &'a Mentions) -> impl Iterator<Item = Entry<'a>> {
        names.iter().filter_map(|(name, &count)| Some(std::iter::repeat_n(self.file(name)?, count))).flatten()
    }

    pub fn with_stem(&self, stem: &[u8], extensions: &[&str]) -> impl Iterator<Item = Entry<'_>> {
        let find = |stem: &[u8]| with_stem_among(self.starting_with(stem), stem, extensions).next();
        let first = find(stem).or_else(|| other_spellings(stem).find_map(|stem| find(stem.as_bytes())));
        first
            .into_iter()
            .flat_map(move |first| with_stem_among(self.entries_from(first.index), first.stem(), extensions))
    }

    /// The subfolders that have one of `names`, in any case, in the order of `names`.
    pub fn subfolders_named(&self, names: &[&str]) -> impl Iterator<Item = &PathBuf> {
        names.iter().flat_map(|&name| {
            self.subfolders.iter().filter(move |path| paths::is_among(paths::last(path), &[name]))
        })
    }
}

/// `entries` must begin where those that start with `stem` do, or later.
fn with_stem_among<'a>(
    entries: impl Iterator<Item = Entry<'a>>,
    stem: &[u8],
    extensions: &[&str],
) -> impl Iterator<Item = Entry<'a>> {
    // Past the dot in byte order come `img10` and its kin, which may be many.
    let may_match = move |entry: &Entry<'_>| {
        entry.name().strip_prefix(stem).is_some_and(|rest| rest.first() <= Some(&b'.'))
    };
    entries.take_while(may_match).filter(move |entry| {
        let (found, extension) = paths::split_extension(entry.name());
        found.len() == stem.len() && paths::is_among(extension, extensions)
    })
}

/// The folders that have been listed so far.
pub struct Listings<'a> {
    cancel: &'a Cancel,
    known: Mutex<HashMap<PathBuf, Result<Arc<Folder>>>>,
}

/// The folders beneath a root, and those that could not be listed.
#[derive(Default)]
pub struct Tree {
    pub folders: Vec<Arc<Folder>>,
    pub failures: Vec<Error>,
}

impl Tree {
    /// The files with one of these `extensions`, folder by folder, in the order of torchvision's `ImageFolder`.
    pub fn files(&self, extensions: &[&str]) -> Vec<Entry<'_>> {
        let mut folders = Vec::from_iter(&self.folders);
        folders.sort_by(|a, b| paths::python_order(paths::bytes(&a.path), paths::bytes(&b.path)));
        let mut files = Vec::new();
        for folder in folders {
            let first = files.len();
            files.extend(folder.files(extensions));
            files[first..].sort_by(|a, b| paths::python_order(a.name(), b.name()));
        }
        files
    }
}

impl<'a> Listings<'a> {
    pub fn new(cancel: &'a Cancel) -> Self {
        Self { cancel, known: Mutex::default() }
    }

    pub fn list(&self, path: &Path) -> Result<Arc<Folder>> {
        if let Some(known) = lock(&self.known).get(path) {
            return known.clone();
        }
        let listed = files::retrying(|| Folder::list(path, self.cancel))
            .map(Arc::new)
            .map_err(|error| error.in_file(path));
        lock(&self.known).entry(path.to_owned()).or_insert(listed).clone()
    }

    /// Fails if the storage did while a folder was listed, which to a probe looked like a folder that is absent.
    pub fn check(&self) -> Result<()> {
        let listings = lock(&self.known);
        let fault =
            listings.values().filter_map(|listed| listed.as_ref().err()).find(|error| error.is_transient());
        fault.cloned().map_or(Ok(()), Err)
    }

    /// Lists a folder that only might exist.
    pub fn probe(&self, path: &Path) -> Option<Arc<Folder>> {
        self.list(path).ok()
    }

    /// Follows links, but enters no folder twice and none above `root`.
    pub fn walk(&self, root: &Path) -> Result<Tree> {
        let real_root = root.canonicalize().map_err(|cause| Error::from(cause).in_file(root))?;
        let mut seen: HashSet<PathBuf> = real_root.ancestors().map(Path::to_owned).collect();
        let mut tree = Tree { folders: vec![self.list(root)?], failures: Vec::new() };
        let mut done = 0;
        while done < tree.folders.len() {
            let below = Vec::from_iter(tree.folders[done..].iter().flat_map(|folder| &folder.subfolders));
            let reals = overlap::map(below.len(), |index| {
                self.cancel.check().map(|()| below[index].canonicalize().ok())
            })?;
            let is_new = |(path, real): (&PathBuf, Option<PathBuf>)| {
                real.is_none_or(|real| seen.insert(real)).then(|| path.clone())
            };
            let level = Vec::from_iter(below.into_iter().zip(reals).filter_map(is_new));
            done = tree.folders.len();
            for listed in overlap::map(level.len(), |index| Ok(self.list(&level[index])))? {
                match listed {
                    Ok(folder) => tree.folders.push(folder),
                    Err(error) if error.kind() == ErrorKind::Interrupted || error.is_transient() => {
                        return Err(error);
                    }
                    Err(error) => tree.failures.push(error),
                }
            }
        }
        tree.folders.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(tree)
    }
}
