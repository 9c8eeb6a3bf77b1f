//! The outline of an instance: rings of points, or the run lengths of its mask.

use stoker_source::columns::{ColumnKey, Columns, Numbers, Offsets};

use super::targets::INSTANCES;
use crate::problem::Checked;

pub const RINGS: ColumnKey<Offsets> = ColumnKey::new("rings", INSTANCES.name);
pub const RING_POINTS: ColumnKey<Offsets> = ColumnKey::new("ring_points", RINGS.name);
pub const POINTS: ColumnKey<[f32; 2]> = ColumnKey::new("points", RING_POINTS.name);
pub const RUNS: ColumnKey<Offsets> = ColumnKey::new("runs", INSTANCES.name);
pub const RUN_LENGTHS: ColumnKey<u32> = ColumnKey::new("run_lengths", RUNS.name);
/// The height and width that an instance's runs fill.
pub const RUN_SIZES: ColumnKey<[u32; 2]> = ColumnKey::new("run_sizes", INSTANCES.name);

#[derive(Debug, Clone, PartialEq)]
pub enum Outline<'a> {
    None,
    /// Rings of three points or more, in pixels and in the frame of the boxes. Their union is the instance.
    Rings(Vec<&'a [[f32; 2]]>),
    /// Runs as COCO has them: column by column, starting with background. They add up to `height * width`.
    Runs {
        height: u32,
        width: u32,
        runs: &'a [u32],
    },
}

/// Fails unless `ring` can be filled.
pub fn check_ring(ring: &[[f32; 2]]) -> Checked<()> {
    if ring.len() < 3 {
        return Err(format!("a polygon has {} point(s), and needs 3 or more", ring.len()));
    }
    if !are_finite(ring.as_flattened()) {
        return Err("a polygon has a point that is too large to be pixels".into());
    }
    Ok(())
}

/// The ring of these x, y pairs.
pub fn ring_of(numbers: &[f64]) -> Checked<Vec<[f32; 2]>> {
    let (pairs, []) = numbers.as_chunks::<2>() else {
        return Err(format!("a polygon has {} numbers, which are not x, y pairs", numbers.len()));
    };
    let ring: Vec<_> = pairs.iter().map(|point| point.map(|value| value as f32)).collect();
    check_ring(&ring).map(|()| ring)
}

/// Fails unless `runs` fill this height and width exactly.
pub fn check_runs([height, width]: [u32; 2], runs: &[u32]) -> Checked<()> {
    let (covered, pixels) =
        (runs.iter().map(|&run| u64::from(run)).sum::<u64>(), u64::from(height) * u64::from(width));
    if covered != pixels || pixels == 0 {
        return Err(format!("the run lengths cover {covered} pixels, but {width} x {height} has {pixels}"));
    }
    Ok(())
}

/// It has no early exit, so that it is vectorised: a large data set has tens of millions of points.
pub fn are_finite(values: &[f32]) -> bool {
    values.iter().fold(true, |all, value| all & value.is_finite())
}

pub struct Outlines {
    rings: Option<(Offsets, Offsets, Numbers<[f32; 2]>)>,
    runs: Option<(Offsets, Numbers<u32>, Numbers<[u32; 2]>)>,
}

impl Outlines {
    /// Gives `None` if the columns hold what no reader writes.
    pub fn new(columns: &Columns) -> Option<Self> {
        let mut outlines = Self { rings: None, runs: None };
        if let Some(rings) = columns.get(RINGS) {
            let (ring_points, points) = (columns.get(RING_POINTS)?, columns.get(POINTS)?);
            let are_rings = ring_points.0.windows(2).all(|ring| ring[1] - ring[0] >= 3);
            (are_rings && are_finite(points.as_flattened())).then_some(())?;
            outlines.rings = Some((rings, ring_points, points));
        }
        if let Some(runs) = columns.get(RUNS) {
            let (lengths, sizes) = (columns.get(RUN_LENGTHS)?, columns.get(RUN_SIZES)?);
            let is_sound = |(instance, &size)| {
                let span = runs.span(instance);
                span.is_empty() || check_runs(size, &lengths[span]).is_ok()
            };
            sizes.iter().enumerate().all(is_sound).then_some(())?;
            outlines.runs = Some((runs, lengths, sizes));
        }
        Some(outlines)
    }

    pub fn get(&self, instance: usize) -> Outline<'_> {
        if let Some((rings, ring_points, points)) = &self.rings
            && !rings.span(instance).is_empty()
        {
            return Outline::Rings(
                rings.span(instance).map(|ring| &points[ring_points.span(ring)]).collect(),
            );
        }
        match &self.runs {
            Some((runs, lengths, sizes)) if !runs.span(instance).is_empty() => {
                let [height, width] = sizes[instance];
                Outline::Runs { height, width, runs: &lengths[runs.span(instance)] }
            }
            _ => Outline::None,
        }
    }
}
