//! What the values of a data set's class maps stand for. The maps do not say, and are not decoded to find out.

use std::path::Path;

use stoker_runtime::{Error, Result};
use stoker_source::paths;
use stoker_source::strings::Strings;

use super::FolderPair;
use crate::formats::evidence::ADE20K_LIST;
use crate::scan::Scan;
use crate::text;

const VOC: &str = "background,aeroplane,bicycle,bird,boat,bottle,bus,car,cat,chair,cow,diningtable,dog,horse,\
                   motorbike,person,pottedplant,sheep,sofa,train,tvmonitor";
const CITYSCAPES_IDS: &str = "unlabeled,ego vehicle,rectification border,out of roi,static,dynamic,ground,road,\
                              sidewalk,parking,rail track,building,wall,fence,guard rail,bridge,tunnel,pole,polegroup,\
                              traffic light,traffic sign,vegetation,terrain,sky,person,rider,car,truck,bus,caravan,\
                              trailer,train,motorcycle,bicycle";
const CITYSCAPES_TRAIN_IDS: &str = "road,sidewalk,building,wall,fence,pole,traffic light,traffic sign,vegetation,\
                                    terrain,sky,person,rider,car,truck,bus,train,motorcycle,bicycle";
/// CVAT writes the last, with a colour after each name.
const LISTS: &[&str] = &[ADE20K_LIST, "classes.txt", "class_names.txt", "labelmap.txt"];

/// The name of the format, and those of the classes if they can be told.
pub fn of(scan: &Scan<'_>, first: &FolderPair, maps: &Strings) -> Result<(&'static str, Vec<String>)> {
    let start = first.maps.as_ref().map_or(&*scan.path, |maps| &maps.path);
    // The path may lead into a split, or be the folder of the maps.
    let homes =
        || start.ancestors().take_while(|home| home.starts_with(scan.path.parent().unwrap_or(&scan.path)));
    let list = homes().find_map(|home| {
        let folder = scan.listings.probe(home)?;
        LISTS.iter().find_map(|name| Some(folder.file(name.as_bytes())?.path()))
    });
    let is_ade20k = list.as_ref().is_some_and(|list| list.ends_with(ADE20K_LIST));
    let count_of = |suffix: &[u8]| maps.iter().filter(|map| paths::stem(map).ends_with(suffix)).count();
    let (format, usual) = match (count_of(b"_labelIds"), count_of(b"_labelTrainIds")) {
        (0, 0) if first.is_voc() => {
            let is_download = start.ancestors().any(|home| paths::last(home).starts_with(b"VOC20"));
            ("voc", if is_download { VOC } else { "" })
        }
        (0, 0) => (if is_ade20k { "ade20k" } else { "masks" }, ""),
        (0, _) => ("cityscapes", CITYSCAPES_TRAIN_IDS),
        (_, 0) => {
            scan.note(
                "there are no labelTrainIds maps, so the maps hold Cityscapes' 34 ids, and not the 19 classes that \
                 it is scored on"
                    .into(),
            );
            ("cityscapes", CITYSCAPES_IDS)
        }
        (lacking, _) => {
            let message = format!(
                "{lacking} images have only a labelIds map, whose values differ from those of the others' \
                 labelTrainIds; make those for all images"
            );
            return Err(Error::malformed(message).in_file(&scan.path));
        }
    };
    let classes = match (&scan.classes, list) {
        (Some(given), _) => given.names.clone(),
        (None, Some(list)) => listed(scan, &list)?,
        (None, None) => usual.split_terminator(',').map(String::from).collect(),
    };
    Ok((format, classes))
}

fn listed(scan: &Scan<'_>, list: &Path) -> Result<Vec<String>> {
    let mut bytes = Vec::new();
    let text = text::read(list, &mut bytes)?;
    scan.report(text.encoding_warning(list));
    let rows = text::lines(&text.content).map(|(_, row)| row).filter(|row| !row.starts_with('#'));
    let names: Vec<_> = if list.ends_with(ADE20K_LIST) {
        // The first row names the columns, and 0 is for all that has no class.
        let name = |row| str::rsplit(row, '\t').next().unwrap_or(row);
        ["other"].into_iter().chain(rows.skip(1).map(name)).collect()
    } else if list.ends_with("labelmap.txt") {
        rows.map(|row| row.split(':').next().unwrap_or(row)).collect()
    } else {
        // LabelMe gives this name the value -1.
        rows.filter(|&row| row != "__ignore__").collect()
    };
    Ok(names.into_iter().map(|name| text::trim(name).to_owned()).collect())
}
