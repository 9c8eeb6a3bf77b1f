//! Oriented boxes, as their four corners.

use stoker_source::columns::ColumnKey;

use super::targets::INSTANCES;

/// Each edge that is tried takes a pass over the hull, so of a hull with more only some are tried.
const MOST_EDGES: usize = 1024;

pub type Corners = [[f32; 2]; 4];

pub const CORNERS: ColumnKey<Corners> = ColumnKey::new("corners", INSTANCES.name);

/// The corners of an upright box, clockwise on the screen from the top left.
pub fn of_box<T: Copy>([x1, y1, x2, y2]: [T; 4]) -> [[T; 2]; 4] {
    [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]
}

/// The corners of a box after it is turned about its centre, clockwise on the screen.
pub fn of_turned_box(edges @ [x1, y1, x2, y2]: [f64; 4], radians: f64) -> Corners {
    let ((sin, cos), [x0, y0]) = (radians.sin_cos(), [x1.midpoint(x2), y1.midpoint(y2)]);
    let turn =
        |[x, y]: [f64; 2]| [x0 + (x - x0) * cos - (y - y0) * sin, y0 + (x - x0) * sin + (y - y0) * cos];
    of_box(edges).map(|corner| turn(corner).map(|value| value as f32))
}

/// Four points as they are, since that is how formats write an oriented box. Of any other count, which must not be 0,
/// it is the smallest rectangle around them.
pub fn around(points: &[[f32; 2]]) -> Corners {
    if let Ok(four) = points.try_into() {
        return four;
    }
    // One side of the smallest rectangle lies along an edge of the hull.
    let hull = convex_hull(points);
    let along_edge = |(from, to): (&[f64; 2], &[f64; 2])| {
        let (sin, cos) = (to[1] - from[1]).atan2(to[0] - from[0]).sin_cos();
        let grow = |[u1, v1, u2, v2]: [f64; 4], &[x, y]: &[f64; 2]| {
            let (u, v) = (x * cos + y * sin, y * cos - x * sin);
            [u1.min(u), v1.min(v), u2.max(u), v2.max(v)]
        };
        let edges @ [u1, v1, u2, v2] = hull.iter().fold([f64::MAX, f64::MAX, f64::MIN, f64::MIN], grow);
        let corners = of_box(edges).map(|[u, v]| [(u * cos - v * sin) as f32, (u * sin + v * cos) as f32]);
        ((u2 - u1) * (v2 - v1), corners)
    };
    let rectangles =
        hull.iter().zip(hull.iter().cycle().skip(1)).step_by(hull.len() / MOST_EDGES + 1).map(along_edge);
    rectangles.min_by(|a, b| a.0.total_cmp(&b.0)).map_or([points[0]; 4], |(_, corners)| corners)
}

/// Andrew's monotone chain.
fn convex_hull(points: &[[f32; 2]]) -> Vec<[f64; 2]> {
    let mut sorted: Vec<_> = points.iter().map(|point| point.map(f64::from)).collect();
    sorted.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    let mut hull: Vec<[f64; 2]> = Vec::new();
    for _ in 0..2 {
        let start = hull.len();
        for &point @ [x, y] in &sorted {
            while let [.., [x1, y1], [x2, y2]] = hull[start..]
                && (x2 - x1) * (y - y1) <= (y2 - y1) * (x - x1)
            {
                hull.pop();
            }
            hull.push(point);
        }
        // It is the first point of the other half.
        hull.pop();
        sorted.reverse();
    }
    hull
}
