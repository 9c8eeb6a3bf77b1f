//! The last step of a scan for targets: the checks of the whole data set that hold for every format.

use stoker_runtime::limits::MAX_ANNOTATION_BYTES;
use stoker_runtime::{Error, Result};

use crate::formats::builder::Builder;
use crate::formats::lookalikes;
use crate::scan::Scan;
use crate::table::corners;
use crate::table::keypoints::{MAX_KEYPOINTS, check_flip_idx};
use crate::table::targets::Target;
use crate::{Problem, Severity, TargetSet};

/// Refuses a data set that lacks a target altogether, and fills in what only some instances lack.
pub fn complete_targets(scan: &Scan<'_>, format: &str, read: &mut Builder) -> Result<()> {
    read.name_keypoints();
    if read.has_named_points() {
        scan.report(lookalikes::among(&read.table.skeleton.names, "keypoint", &scan.path));
    }
    let (wanted, table) = (scan.options.targets, &mut read.table);
    table.wanted = wanted;
    let (targets, instances) = (&mut table.targets, table.ends.last().map_or(0, |&end| end as usize));
    let refuse = |message: String| Err(Error::argument(message).in_file(&scan.path));
    let lacks = |what: &str| {
        let fault = read.problems.iter().find(|problem| problem.severity == Severity::Error);
        let fault = fault.map(|problem| format!(" (the first problem: {problem})")).unwrap_or_default();
        refuse(format!("targets= asks for {what}, but no instance of this {format} data has any{fault}"))
    };
    let warn = |message: String| scan.report([Problem::warning(&scan.path, None, message)]);
    if wanted.has_any(TargetSet::OUTLINES) {
        let is_bare = |&at: &usize| targets.rings.span(at).is_empty() && targets.runs.span(at).is_empty();
        match (0..instances).filter(is_bare).count() {
            0 => {}
            bare if bare == instances => return lacks("polygons or masks"),
            bare => warn(format!("{bare} of the {instances} instances have a box, but no polygon or mask")),
        }
    }
    if wanted.has_any(TargetSet::KEYPOINTS) {
        let count = table.skeleton.names.len();
        if count == 0 && instances > 0 {
            return lacks("keypoints");
        }
        if count > MAX_KEYPOINTS {
            return refuse(format!("there are {count} names of keypoints, and the limit is {MAX_KEYPOINTS}"));
        }
        let bytes = count as u64 * instances as u64 * size_of::<[f32; 3]>() as u64;
        let needed =
            MAX_ANNOTATION_BYTES.check(bytes, format_args!("a table of {instances} x {count} keypoints"));
        needed.map_err(|error| error.in_file(&scan.path))?;
        if let Some(given) = &scan.options.flip_idx {
            check_flip_idx(given, count).or_else(refuse)?;
            table.skeleton.flip_idx = Some(given.clone());
        }
    }
    if wanted.has_any(TargetSet::CORNERS) {
        if targets.corners.is_empty() && instances > 0 {
            warn("no instance is turned or has a polygon, so the corners are those of upright boxes".into());
        }
        targets.corners.pad(instances);
        for (corners, &edges) in targets.corners.iter_mut().zip(&targets.boxes) {
            if !corners.as_flattened().iter().all(|value| value.is_finite()) {
                *corners = corners::of_box(edges);
            }
        }
    }
    Ok(())
}
