//! Rows of values, as in the label files of YOLO, KITTI and WIDER FACE.

use crate::text;

/// The lines that hold more than a comment, without it.
pub fn rows(text: &str) -> impl Iterator<Item = (u64, &str)> {
    let has_comments = text.contains('#');
    let uncommented = text::lines(text).map(move |(line, row)| {
        (line, if has_comments { row.split_once('#').map_or(row, |cut| cut.0) } else { row })
    });
    uncommented.filter(|(_, row)| !row.is_empty())
}

/// Commas separate values, unless something else does and they stand within the values.
pub fn fields(row: &str) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| c.is_whitespace() || c == ';';
    let by_comma = row.contains(',') && (row.contains('.') || row.contains(", ") || !row.contains(is_gap));
    row.split(move |c| is_gap(c) || (by_comma && c == ',')).filter(|field| !field.is_empty())
}
