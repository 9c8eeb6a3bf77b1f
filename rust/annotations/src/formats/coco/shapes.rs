//! What an annotation holds besides its box: polygons or run lengths, and keypoints.

use crate::TargetSet;
use crate::formats::builder::Builder;
use crate::problem::{Checked, quoted};
use crate::table::corners::Corners;
use crate::table::keypoints::checked_point;
use crate::table::outlines::{check_ring, check_runs, ring_of};
use crate::table::targets::{Lists, Target};
use crate::text;
use crate::text::json::{Cursor, RawValue, tree};
use crate::text::quick_paths::PLAIN_JSON;

/// The shapes of the items in one chunk of the list, with a row for each item. They stay here until the annotations
/// are sorted by image, so each point is copied once.
#[derive(Default)]
pub struct Shapes {
    pub rings: Lists<Lists<Vec<[f32; 2]>>>,
    /// The height and the width, and then the runs.
    runs: Lists<Vec<u32>>,
    pub keypoints: Lists<Vec<[f32; 3]>>,
    /// Of rectangles that CVAT has turned.
    corners: Vec<Corners>,
}

impl Shapes {
    /// Which target a `segmentation` is, by its first bytes.
    pub fn kind_of(segmentation: RawValue<'_>) -> TargetSet {
        match segmentation.0 {
            [b'{', ..] => TargetSet::MASKS,
            list if list.iter().any(u8::is_ascii_digit) => TargetSet::POLYGONS,
            _ => TargetSet::NONE,
        }
    }

    pub fn read_polygons(&mut self, row: usize, polygons: RawValue<'_>) -> Checked<()> {
        self.rings.pad(row);
        if !PLAIN_JSON.is_on() || plain_rings(polygons.0, &mut self.rings.items).is_none() {
            self.rings.discard_row();
            let not_a_list = || format!("the segmentation {} is not a list of polygons", quoted(polygons.0));
            let mut rings = tree::items(polygons).ok_or_else(not_a_list)?;
            // Some tools leave out the outer list.
            if !rings.iter().any(|ring| ring.0.starts_with(b"[")) {
                rings = vec![polygons];
            }
            for ring in rings {
                let mut numbers = Vec::new();
                ring.numbers(&mut numbers).map_err(|cause| format!("the polygon {cause}"))?;
                if !numbers.is_empty() {
                    self.rings.items.push(&ring_of(&numbers)?);
                }
            }
        }
        self.rings.end_row();
        Ok(())
    }

    pub fn read_runs(&mut self, row: usize, mask: RawValue<'_>) -> Checked<()> {
        let Ok([Some(size), Some(counts)]) = Cursor::new(mask.0).fields(["size", "counts"]) else {
            return Err("the run lengths need a \"size\" and \"counts\"".into());
        };
        let size = <[u32; 2]>::try_from(whole_numbers(size)?)
            .map_err(|_| format!("the size {} is not a height and a width", quoted(size.0)))?;
        let runs = match counts.0 {
            [b'"', ..] => decompressed(counts.text().as_bytes())
                .ok_or_else(|| format!("the counts {} are not compressed run lengths", quoted(counts.0)))?,
            _ => whole_numbers(counts)?,
        };
        check_runs(size, &runs)?;
        self.runs.pad(row);
        self.runs.items.extend(size);
        self.runs.push(&runs);
        Ok(())
    }

    pub fn read_keypoints(
        &mut self,
        row: usize,
        keypoints: RawValue<'_>,
        numbers: &mut Vec<f64>,
    ) -> Checked<()> {
        numbers.clear();
        keypoints.numbers(numbers).map_err(|cause| format!("the keypoints: {cause}"))?;
        let (points, []) = numbers.as_chunks() else {
            return Err(format!(
                "the keypoints have {} numbers, not x, y and visibility for each",
                numbers.len()
            ));
        };
        self.keypoints.pad(row);
        for &point in points {
            self.keypoints.items.push(checked_point(point)?);
        }
        self.keypoints.end_row();
        Ok(())
    }

    pub fn set_corners(&mut self, row: usize, corners: Corners) {
        self.corners.pad(row);
        self.corners.push(corners);
    }

    /// Forgets what a bad item has left.
    pub fn discard(&mut self, row: usize) {
        self.rings.truncate(row);
        self.runs.truncate(row);
        self.keypoints.truncate(row);
        self.corners.truncate(row);
    }

    pub fn shrink_to_fit(&mut self) {
        self.rings.offsets.shrink_to_fit();
        self.rings.items.offsets.shrink_to_fit();
        self.rings.items.items.shrink_to_fit();
        self.keypoints.items.shrink_to_fit();
    }

    /// Fails if the row has run lengths of another size than its image, which is this wide and high.
    pub fn check_size(&self, row: usize, image: [Option<u32>; 2]) -> Checked<()> {
        match (self.runs.row(row), image) {
            (&[height, width, ..], [Some(across @ 1..), Some(down @ 1..)])
                if [width, height] != [across, down] =>
            {
                Err(format!(
                    "the run lengths fill {width} x {height} pixels, but the image is {across} x {down}"
                ))
            }
            _ => Ok(()),
        }
    }

    /// Gives the builder's last box the outline and the corners of a row.
    pub fn add_outline(&self, row: usize, builder: &mut Builder) {
        let rings = self.rings.span(row);
        if !rings.is_empty() {
            builder.set_polygon(rings.map(|ring| self.rings.items.row(ring)));
        } else if let &[height, width, ref runs @ ..] = self.runs.row(row) {
            builder.table.targets.set_runs([height, width], runs);
        } else if let Some(corners) = self.corners.get(row).filter(|corners| check_ring(*corners).is_ok()) {
            builder.set_polygon([&corners[..]].into_iter());
        }
    }
}

/// Adds the rings of `[[x, y, ...], ...]` as programs write it. It gives up on anything else, faults included.
fn plain_rings(json: &[u8], rings: &mut Lists<Vec<[f32; 2]>>) -> Option<()> {
    /// Steps over white space, and takes the next byte.
    #[inline(always)]
    fn token(bytes: &[u8]) -> Option<(u8, &[u8])> {
        let (&byte, rest) = bytes.split_first()?;
        if byte > b' ' {
            Some((byte, rest))
        } else {
            rest.trim_ascii_start().split_first().map(|(&byte, rest)| (byte, rest))
        }
    }
    let (mut more_rings, mut rest) = token(json).filter(|(byte, _)| *byte == b'[')?;
    while more_rings != b']' {
        let (mut more_points, start) = (b',', rings.items.len());
        rest = token(rest).filter(|(byte, _)| *byte == b'[')?.1;
        while more_points == b',' {
            let (x, after) = text::plain_single(rest.trim_ascii_start())?;
            let (_, after) = token(after).filter(|(byte, _)| *byte == b',')?;
            let (y, after) = text::plain_single(after.trim_ascii_start())?;
            rings.items.push([x, y]);
            (more_points, rest) = token(after)?;
        }
        (more_points == b']' && rings.items.len() - start >= 3).then(|| rings.end_row())?;
        (more_rings, rest) = token(rest).filter(|(byte, _)| matches!(byte, b',' | b']'))?;
    }
    rest.is_empty().then_some(())
}

fn whole_numbers(list: RawValue<'_>) -> Checked<Vec<u32>> {
    let mut numbers = Vec::new();
    list.numbers(&mut numbers).map_err(|cause| format!("the run lengths: {cause}"))?;
    let whole = |&number: &f64| match number as u32 {
        whole if f64::from(whole) == number => Ok(whole),
        _ => Err(format!("the run lengths hold {number}, which is not a count")),
    };
    numbers.iter().map(whole).collect()
}

/// In COCO's compressed form each letter, less 48, holds five bits of a signed number and whether more follow. From
/// the fourth on, a number is the difference from the run two places earlier.
fn decompressed(letters: &[u8]) -> Option<Vec<u32>> {
    let (mut runs, mut value, mut shift) = (Vec::<u32>::new(), 0_i64, 0);
    for letter in letters {
        let code = i64::from(letter.checked_sub(48).filter(|&code| code < 64 && shift < 40)?);
        value |= (code & 31) << shift;
        shift += 5;
        if code & 32 == 0 {
            let signed = value - ((code >> 4 & 1) << shift);
            let earlier = if runs.len() > 2 { runs[runs.len() - 2] } else { 0 };
            runs.push((signed + i64::from(earlier)).try_into().ok()?);
            (value, shift) = (0, 0);
        }
    }
    (shift == 0).then_some(runs)
}
