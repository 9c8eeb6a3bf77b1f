//! The files that describe a YOLO data set: Ultralytics' YAML, Darknet's `.data`, and lists of names.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use stoker_runtime::{Error, Result};
use stoker_source::folders::{Entry, Folder};
use stoker_source::paths;

use super::rows::MAX_CLASSES;
use crate::discover::locate::{self, IMAGE_FOLDERS, LABEL_FOLDERS};
use crate::discover::splits;
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::table::keypoints::{MAX_KEYPOINTS, Skeleton, check_flip_idx};
use crate::{Problem, text};

const EXTENSIONS: &[&str] = &["yaml", "yml", "data"];
const NAME_LISTS: &[&str] = &["classes.txt", "_classes.txt", "class_names.txt", "names.txt", "labels.txt"];

#[derive(Default)]
pub struct Description {
    pub file: PathBuf,
    /// The folders that its paths may start from.
    pub bases: Vec<PathBuf>,
    /// Each split's folders and lists, as written.
    pub splits: Vec<(&'static str, Vec<String>)>,
    pub names: Option<Vec<String>>,
    pub pose: Pose,
}

/// What follows the box in a row of a pose data set.
#[derive(Default)]
pub struct Pose {
    /// The count of keypoints, and of the numbers of each.
    pub shape: Option<[usize; 2]>,
    flip_idx: Option<Vec<String>>,
    /// The names of each class's keypoints.
    names: Vec<Vec<String>>,
}

impl Pose {
    /// Checks what a scan for boxes alone has no use for.
    pub fn skeleton(&self, scan: &Scan<'_>) -> Checked<Skeleton> {
        let [count, values] = self.shape.ok_or(
            "targets= asks for keypoints, but no data.yaml has a kpt_shape; pass kpt_shape=, such as (17, 3)",
        )?;
        if !(1..=MAX_KEYPOINTS).contains(&count) || !(2..=3).contains(&values) {
            return Err(format!(
                "kpt_shape is [{count}, {values}], not 1 to {MAX_KEYPOINTS} points of 2 or 3 numbers"
            ));
        }
        let names = match &self.names[..] {
            [first, others @ ..] if first.len() == count && others.iter().all(|other| other == first) => {
                first.clone()
            }
            _ => (0..count).map(|number| number.to_string()).collect(),
        };
        let places = |written: &Vec<String>| {
            let place = |text: &String| {
                text::whole_number(text).ok_or_else(|| format!("flip_idx holds {}", quoted(text)))
            };
            let places = written.iter().map(place).collect::<Checked<Vec<_>>>()?;
            check_flip_idx(&places, count).map(|()| places)
        };
        let flip_idx = self.flip_idx.as_ref().filter(|_| scan.options.flip_idx.is_none());
        Ok(Skeleton { names, flip_idx: flip_idx.map(places).transpose()? })
    }
}

fn candidates(folder: &Folder) -> Vec<Entry<'_>> {
    let is_usual = |file: Entry<'_>| paths::is_among(file.stem(), &["data", "dataset", "obj"]);
    let describes = |&file: &Entry<'_>| {
        let head = text::head(&file.path());
        let mut keys =
            head.split(['\n', '\r']).filter_map(|line| Some(line.split_once([':', '='])?.0.trim_end()));
        // Other tools have a `dataset.yaml` too, but a broken `data.yaml` is to be reported.
        keys.any(|key| key == "names" || key == "nc")
            || paths::is_among(file.name(), &["data.yaml", "obj.data"])
    };
    let mut found: Vec<_> = folder.files(EXTENSIONS).filter(describes).collect();
    if let Some(&usual) = found.iter().find(|&&file| is_usual(file)) {
        found = vec![usual];
    }
    found
}

/// The description that the scanned path is, or holds at its top.
pub fn path(scan: &Scan<'_>) -> Result<Option<PathBuf>> {
    if !scan.is_folder {
        return Ok(scan.is_file_of(EXTENSIONS).then(|| scan.path.clone()));
    }
    let folder = scan.listings.list(&scan.path)?;
    match candidates(&folder)[..] {
        [] => Ok(None),
        [only] => Ok(Some(only.path())),
        [first, second, ..] => {
            let [first, second] = [first.name(), second.name()].map(quoted);
            let message = format!("both {first} and {second} describe a data set; pass the path of one");
            Err(Error::argument(message).in_file(&scan.path))
        }
    }
}

/// A YAML scalar, list or mapping, with each scalar as it is spelt: `no` and `007` are fine class names.
#[derive(Default, PartialEq)]
enum TextList {
    #[default]
    Absent,
    One(String),
    List(Vec<String>),
    Numbered(Vec<(String, String)>),
}

impl<'de> Deserialize<'de> for TextList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(TextListVisitor)
    }
}

struct TextListVisitor;

impl<'de> Visitor<'de> for TextListVisitor {
    type Value = TextList;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text or a list of texts")
    }

    fn visit_unit<E: de::Error>(self) -> std::result::Result<TextList, E> {
        Ok(TextList::Absent)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> std::result::Result<TextList, E> {
        Ok(if text.is_empty() { TextList::Absent } else { TextList::One(text.to_owned()) })
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> std::result::Result<TextList, E> {
        Ok(TextList::One(number.to_string()))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> std::result::Result<TextList, E> {
        Ok(TextList::One(number.to_string()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<TextList, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<std::result::Result<_, _>>()
            .map(TextList::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut items: A) -> std::result::Result<TextList, A::Error> {
        std::iter::from_fn(|| items.next_entry().transpose())
            .collect::<std::result::Result<_, _>>()
            .map(TextList::Numbered)
    }
}

impl TextList {
    fn into_list(self) -> Vec<String> {
        match self {
            Self::Absent => Vec::new(),
            Self::One(text) => vec![text],
            Self::List(texts) => texts,
            Self::Numbered(pairs) => pairs.into_iter().map(|(_, text)| text).collect(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    path: TextList,
    train: TextList,
    #[serde(alias = "valid", alias = "validation")]
    val: TextList,
    minival: TextList,
    test: TextList,
    names: TextList,
    nc: TextList,
    kpt_shape: TextList,
    flip_idx: TextList,
    kpt_names: KeypointNames,
}

/// Ultralytics lists the names under each class's number. One list for all classes is taken too.
#[derive(Default)]
struct KeypointNames(Vec<Vec<String>>);

impl<'de> Deserialize<'de> for KeypointNames {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for KeypointNames {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of names for each class")
    }

    fn visit_unit<E: de::Error>(self) -> std::result::Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> std::result::Result<Self, A::Error> {
        TextListVisitor.visit_seq(items).map(|names| Self(vec![names.into_list()]))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut items: A) -> std::result::Result<Self, A::Error> {
        while let Some((_, names)) = items.next_entry::<String, TextList>()? {
            self.0.push(names.into_list());
        }
        Ok(self)
    }
}

impl Settings {
    fn from_yaml(text: &str) -> Result<Self> {
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        serde_saphyr::from_str_with_options(text.trim_end_matches('\u{1A}'), options).map_err(|cause| {
            // The parser's advice is for Rust programmers.
            let advice = "cannot deserialize null into string; use Option<String>";
            let explained = cause.to_string().replace(advice, "a name or a path is empty or null");
            let error = Error::malformed(format!("invalid YAML: {explained}"));
            cause.location().into_iter().fold(error, |error, place| error.at_line(place.line()))
        })
    }

    fn from_darknet(text: &str) -> Result<Self> {
        let mut settings = Self::default();
        for (line, row) in text::lines(text).filter(|(_, row)| !row.starts_with(['#', ';', '['])) {
            let no_setting =
                || Error::malformed(format!("{} is not \"key = value\"", quoted(row))).at_line(line);
            let (key, value) = row.split_once('=').ok_or_else(no_setting)?;
            let setting = match text::trim(key).to_lowercase().as_str() {
                "train" => &mut settings.train,
                "valid" | "val" => &mut settings.val,
                "test" => &mut settings.test,
                "names" => &mut settings.names,
                "classes" => &mut settings.nc,
                _ => continue,
            };
            let value = text::trim(value.split(" #").next().unwrap_or(value)).trim_matches(['"', '\'']);
            if !value.is_empty() {
                *setting = TextList::One(value.to_owned());
            }
        }
        Ok(settings)
    }
}

pub fn read(scan: &Scan<'_>, file: &Path) -> Result<Description> {
    let mut bytes = Vec::new();
    let text = text::read(file, &mut bytes)?;
    if text::trim(&text.content).is_empty() {
        return Err(Error::malformed("the file is empty").in_file(file));
    }
    scan.report(text.encoding_warning(file));
    let is_darknet = paths::has_extension(paths::last(file), &["data"]);
    let parse = if is_darknet { Settings::from_darknet } else { Settings::from_yaml };
    parse(&text.content)
        .and_then(|settings| describe(scan, file, settings))
        .map_err(|error| error.in_file(file))
}

fn describe(scan: &Scan<'_>, file: &Path, settings: Settings) -> Result<Description> {
    let home = file.parent().unwrap_or(file);
    let mut bases = Vec::from_iter(scan.root.clone());
    if let TextList::One(root) = &settings.path {
        // Ultralytics starts a relative `path` from its `datasets` folder.
        let starts = [home.to_owned(), home.join("datasets"), home.join("../datasets")];
        let mut readings =
            locate::readings(root, &starts).map(|reading| reading.into_iter().find(|path| path.is_dir()));
        // Ultralytics also tries the working directory. A relative `path` that ends with the name of the description's
        // own folder means that folder, wherever training is run.
        let names_home = Path::new(root).is_relative() && Path::new(root).file_name() == home.file_name();
        let from_here = || std::path::absolute(root).ok().filter(|path| !names_home && path.is_dir());
        let as_written = readings.next().flatten().or_else(from_here);
        let found = as_written.clone().or_else(|| readings.flatten().next());
        if as_written.is_none() && !names_home && scan.root.is_none() {
            let taken = found.as_deref().unwrap_or(home).display();
            let message =
                format!("path is {}, which does not exist, so {taken} was read in its place", quoted(root));
            scan.report([Problem::warning(file, None, message)]);
        }
        bases.extend(found);
    }
    bases.push(home.to_owned());
    // Darknet's paths start from where it is run, which is above `cfg` or `data`.
    if paths::is_among(paths::last(home), &["cfg", "data"]) {
        bases.extend(home.parent().map(Path::to_owned));
    }

    let number = |key: &str, text: &str| {
        let number = text::whole_number(text).map(|number| number as usize).filter(|&n| n < MAX_CLASSES);
        number.ok_or_else(|| {
            Error::malformed(format!("{key}: {} is not a class number or count", quoted(text)))
        })
    };
    let count = settings.nc.into_list().first().map(|count| number("nc", count)).transpose()?;
    let numbers = |count: usize| (0..count).map(|number| number.to_string()).collect::<Vec<_>>();
    let names = match settings.names {
        TextList::Absent => count.map(numbers),
        TextList::List(names) => Some(names),
        TextList::One(list) => match locate::readings(&list, &bases).flatten().find(|path| path.is_file()) {
            Some(list) => read_names(scan, &list)?.or_else(|| count.map(numbers)),
            None => {
                let message = format!("names is {}, which is neither a list nor a file", quoted(&list));
                scan.report(scan.classes.is_none().then(|| Problem::warning(file, None, message)));
                count.map(numbers)
            }
        },
        TextList::Numbered(pairs) => {
            let keys = pairs.iter().map(|(key, _)| number("names", key)).collect::<Result<Vec<_>>>()?;
            let mut names = numbers(keys.iter().max().map_or(0, |last| last + 1));
            keys.into_iter().zip(pairs).for_each(|(key, (_, name))| names[key] = name);
            Some(names)
        }
    };
    if let Some((count, names)) = count.zip(names.as_ref()).filter(|(count, names)| *count != names.len()) {
        let message = format!("it counts {count} classes but names {}; the names were taken", names.len());
        scan.report([Problem::warning(file, None, message)]);
    }
    let shape = match &settings.kpt_shape.into_list()[..] {
        [] => None,
        [points, values] => Some([number("kpt_shape", points)?, number("kpt_shape", values)?]),
        _ => return Err(Error::malformed("kpt_shape must be [points, values per point]")),
    };
    let flip_idx = Some(settings.flip_idx.into_list()).filter(|places| !places.is_empty());
    let pose = Pose { shape, flip_idx, names: settings.kpt_names.0 };
    let splits = [
        ("train", settings.train),
        ("val", settings.val),
        ("minival", settings.minival),
        ("test", settings.test),
    ];
    let splits = splits.map(|(name, places)| (name, places.into_list())).into_iter();
    let splits = splits.filter(|(_, places)| !places.is_empty()).collect();
    Ok(Description { file: file.to_owned(), bases, splits, names, pose })
}

fn read_names(scan: &Scan<'_>, list: &Path) -> Result<Option<Vec<String>>> {
    let mut bytes = Vec::new();
    let text = text::read(list, &mut bytes)?;
    scan.report(text.encoding_warning(list));
    let names: Vec<_> = text::lines(&text.content).collect();
    if names.is_empty() {
        scan.report([Problem::warning(list, None, "the list of class names is empty")]);
        return Ok(None);
    }
    if let Some((blank, _)) = (1..).zip(&names).find(|(expected, (line, _))| expected != line) {
        let message = "a blank line before a name was not counted as a class; Darknet would count it";
        scan.report([Problem::warning(list, Some(blank), message)]);
    }
    Ok(Some(names.into_iter().map(|(_, name)| name.to_owned()).collect()))
}

pub fn is_name_list(name: &[u8]) -> bool {
    paths::is_among(name, NAME_LISTS) || paths::has_extension(name, &["names", "labels"])
}

impl Description {
    /// labelImg writes a list of names into each folder of labels, and numbers mean nothing if those disagree.
    /// `declared` says that the names come from a description, which then has the last word.
    pub fn reconcile(&mut self, scan: &Scan<'_>, labels: &Folder, declared: bool) -> Result<()> {
        let Some(list) =
            labels.files(&["txt", "names"]).find(|file| is_name_list(file.name())).map(Entry::path)
        else {
            return Ok(());
        };
        let listed = if declared { read_names(scan, &list).ok().flatten() } else { read_names(scan, &list)? };
        let (listed, names) = (listed.unwrap_or_default(), self.names.get_or_insert_default());
        match (0..).zip(listed.iter().zip(&*names)).find(|(_, (listed, name))| listed != name) {
            Some((number, (listed, name))) => {
                let clash = format!(
                    "class {number} is {} here, but {} elsewhere in the data set",
                    quoted(listed),
                    quoted(name)
                );
                if !declared {
                    return Err(Error::malformed(format!("{clash}; scan the folders apart, with classes="))
                        .in_file(list));
                }
                scan.report([Problem::warning(&list, None, format!("{clash}; the latter was taken"))]);
            }
            None if !declared && listed.len() > names.len() => *names = listed,
            None => {}
        }
        self.names.take_if(|names| names.is_empty());
        Ok(())
    }

    /// Takes the names from beside the labels or from above them, as far up as the data set reaches.
    pub fn adopt_nearby(&mut self, scan: &Scan<'_>, labels: Option<&Path>) -> Result<()> {
        for place in labels.unwrap_or(scan.folder()).ancestors() {
            let Some(folder) = scan.listings.probe(place) else { break };
            if let [other] = candidates(&folder)[..]
                && let Description { names: names @ Some(_), pose, .. } = read(scan, &other.path())?
            {
                (self.names, self.pose) = (names, pose);
                break;
            }
            if let Some(list) =
                folder.files(&["txt", "names", "labels"]).find(|file| is_name_list(file.name()))
            {
                self.names = read_names(scan, &list.path())?;
                break;
            }
            let name = paths::last(place);
            let is_inner = paths::is_among(name, LABEL_FOLDERS)
                || paths::is_among(name, IMAGE_FOLDERS)
                || splits::kind(&String::from_utf8_lossy(name)).is_some();
            if !is_inner && scan.folder().starts_with(place) {
                break;
            }
        }
        Ok(())
    }
}
