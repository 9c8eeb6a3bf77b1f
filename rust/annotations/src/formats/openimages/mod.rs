//! Open Images: a CSV file with one box per row, in fractions of the image.

mod cells;

use std::path::Path;

use stoker_runtime::{Error, Result};
use stoker_source::strings::Interner;

use self::cells::Cells;
use super::listing::{ListFormat, Listing, Parse, Shape};
use super::yolo::SLACK;
use crate::formats::builder::{Builder, checked_box};
use crate::formats::evidence;
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::text;

const NEEDED: [&str; 6] = ["ImageID", "LabelName", "XMin", "YMin", "XMax", "YMax"];
const GROUP: &str = "IsGroupOf";
const DELIMITERS: &[u8] = b",;\t|";
/// How many rows of titles and notes may stand above the header.
const MAX_TITLE_ROWS: usize = 50;

static FORMAT: ListFormat = ListFormat {
    extensions: &["csv", "tsv"],
    claims: |name, head| name.ends_with("annotations-bbox.csv") || resembles(head),
    parse: Parse::OneSplit(parse),
    in_fractions: true,
    ignored_class: None,
};

fn resembles(head: &str) -> bool {
    text::lines(head).take(MAX_TITLE_ROWS + 1).any(|(_, row)| Header::find(row).is_some())
}

pub fn evidence(scan: &Scan<'_>) -> Result<usize> {
    if scan.is_file_of(FORMAT.extensions) { Ok(evidence::CERTAIN) } else { FORMAT.evidence(scan) }
}

pub fn read(scan: &Scan<'_>) -> Result<Builder> {
    FORMAT.read(scan)
}

/// `XMin` is also `x_min` and `X Min`.
fn is_called(cell: &str, name: &str) -> bool {
    let letters = cell.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    letters.eq(name.bytes().map(|letter| letter.to_ascii_lowercase()))
}

struct Header {
    /// The row that was split last.
    cells: Cells,
    /// The column of each of [`NEEDED`].
    columns: [usize; 6],
    group: Option<usize>,
    width: usize,
}

impl Header {
    /// `None` if the row is no header, and an error if it is an ambiguous one.
    fn find(row: &str) -> Option<Checked<Self>> {
        // Setting up a parser costs far more than this look.
        if !row.to_ascii_lowercase().contains("max") {
            return None;
        }
        DELIMITERS.iter().find_map(|&delimiter| {
            let mut cells = Cells::new(delimiter);
            cells.split(row);
            let called = |name: &str| -> Vec<_> {
                (0..cells.len()).filter(|&at| is_called(cells.get(at), name)).collect()
            };
            let mut columns = [0; 6];
            for (column, name) in columns.iter_mut().zip(NEEDED) {
                *column = *called(name).first()?;
            }
            if let Some(name) = NEEDED.into_iter().chain([GROUP]).find(|name| called(name).len() > 1) {
                return Some(Err(format!("the header has the column {name} twice")));
            }
            let (group, width) = (called(GROUP).first().copied(), cells.filled());
            Some(Ok(Self { cells, columns, group, width }))
        })
    }

    fn cell(&self, needed: usize) -> &str {
        self.cells.get(self.columns[needed])
    }

    /// The image of the latest row. A row of another width may have shifted, so none of it is trusted.
    fn image(&self) -> Checked<&str> {
        if self.cells.len() < self.width
            || (self.cells.len() > self.width && self.cells.filled() > self.width)
        {
            return Err(format!("there are {} columns, not the header's {}", self.cells.len(), self.width));
        }
        Some(self.cell(0)).filter(|id| !id.is_empty()).ok_or_else(|| "ImageID is empty".to_owned())
    }

    fn shape(&self) -> Checked<Shape<&str>> {
        let class = Some(self.cell(1)).filter(|class| !class.is_empty()).ok_or("LabelName is empty")?;
        let mut corners = [0.0; 4];
        for (corner, needed) in corners.iter_mut().zip(2..) {
            *corner = fraction(self.cell(needed)).map_err(|cause| format!("{}: {cause}", NEEDED[needed]))?;
        }
        checked_box(corners)?;
        let group = self.group.map_or("", |column| self.cells.get(column));
        // -1 stands for unknown.
        let crowd = text::flag(group).or_else(|| (text::number(group) == Ok(-1.0)).then_some(false));
        let crowd = crowd.ok_or_else(|| format!("{GROUP} is {}, not 0 or 1", quoted(group)))?;
        Ok(Shape { class, corners, crowd })
    }
}

fn fraction(cell: &str) -> Checked<f64> {
    // In a fraction, no comma separates thousands.
    let value =
        text::number(cell).or_else(|cause| text::number(&cell.replace(',', ".")).map_err(|_| cause))?;
    if (-SLACK..=1.0 + SLACK).contains(&value) {
        return Ok(value);
    }
    let hint = if value > 0.0 { " (pixels must be divided by the image's size)" } else { "" };
    Err(format!("{value} is not a fraction from 0 to 1{hint}"))
}

fn parse(scan: &Scan<'_>, file: &Path) -> Result<Listing> {
    let no_header = || {
        let message = format!("not Open Images: no header row has the columns {}", NEEDED.join(", "));
        Error::malformed(message).in_file(file)
    };
    let (mut header, mut titles, mut ids) = (None::<Header>, 0, Interner::default());
    let listing = Listing::from_lines(scan, file, |listing, line, row| {
        if let Some(header) = &mut header {
            header.cells.split(row);
        }
        // Files that were joined repeat their header, perhaps with the columns in another order.
        let may_be_header = header.as_ref().is_none_or(|header| header.cell(2).parse::<f64>().is_err());
        if let Some(found) = may_be_header.then(|| Header::find(row)).flatten() {
            header = Some(found.map_err(|cause| Error::malformed(cause).at_line(line).in_file(file))?);
            return Ok(());
        }
        let Some(header) = &header else {
            titles += 1;
            return if titles > MAX_TITLE_ROWS { Err(no_header()) } else { Ok(()) };
        };
        let in_row = |cause| format!("{cause}, in the row {}", quoted(row));
        match header.image() {
            Ok(id) => {
                let image = ids.intern(id.as_bytes());
                if image == listing.images.len() {
                    listing.add_image(id, line, [None; 2]);
                }
                // A row with only an id is an image without boxes.
                if (1..NEEDED.len()).any(|needed| !header.cell(needed).is_empty()) {
                    listing.add_shape(image, line, header.shape().map_err(in_row));
                }
            }
            Err(_) if header.cells.filled() == 0 => {}
            Err(cause) => listing.refuse(line, in_row(cause)),
        }
        Ok(())
    })?;
    header.map(|_| listing).ok_or_else(no_header)
}
