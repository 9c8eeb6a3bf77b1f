//! Closed polygons, in continuous pixel coordinates.

pub type Point = [f64; 2];
/// An upright box: x1, y1, x2, y2.
pub type Edges = [f64; 4];

pub fn corners_of([x1, y1, x2, y2]: Edges) -> [Point; 4] {
    [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]
}

/// The box around the points, which is NaN if there is none.
pub fn bounds<'a>(points: impl IntoIterator<Item = &'a Point>) -> Edges {
    let widen = |[x1, y1, x2, y2]: Edges, &[x, y]: &Point| [x1.min(x), y1.min(y), x2.max(x), y2.max(y)];
    points.into_iter().fold([f64::NAN; 4], widen)
}

pub fn area([x1, y1, x2, y2]: Edges) -> f64 {
    (x2 - x1) * (y2 - y1)
}

/// What two boxes have in common, unless that has no area. NaN has none.
pub fn overlap([x1, y1, x2, y2]: Edges, [left, top, right, bottom]: Edges) -> Option<Edges> {
    let ([x1, x2], [y1, y2]) =
        ([x1, x2].map(|x| x.clamp(left, right)), [y1, y2].map(|y| y.clamp(top, bottom)));
    (x1 < x2 && y1 < y2).then_some([x1, y1, x2, y2])
}

pub fn sides(ring: &[Point]) -> impl Iterator<Item = (Point, Point)> {
    ring.iter().copied().zip(ring.iter().copied().cycle().skip(1))
}

/// The same ring, with each side in so many `parts`.
pub fn subdivided(ring: &[Point], parts: impl Fn(Point, Point) -> usize) -> Vec<Point> {
    let along = |(from, to)| {
        let parts = parts(from, to);
        (0..parts).map(move |part| between(from, to, part as f64 / parts as f64))
    };
    sides(ring).flat_map(along).collect()
}

pub fn between(from: Point, to: Point, share: f64) -> Point {
    [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * share)
}

/// Cuts off what lies outside `frame`. It leaves no point if no area is left.
pub fn clip(ring: &mut Vec<Point>, frame: Edges) {
    if cut(ring, frame) {
        remove_spikes(ring);
    }
}

/// [`clip`] for a ring that is convex, or nearly so, which leaves no spikes. It cuts at one edge at a time (Sutherland
/// and Hodgman), and tells whether it did.
pub fn cut(ring: &mut Vec<Point>, [x1, y1, x2, y2]: Edges) -> bool {
    let mut was_cut = false;
    for (axis, edge, inwards) in [(0, x1, 1.0), (1, y1, 1.0), (0, x2, -1.0), (1, y2, -1.0)] {
        let is_inside = |point: Point| (point[axis] - edge) * inwards >= 0.0;
        if ring.iter().copied().all(is_inside) {
            continue;
        }
        let mut kept = Vec::with_capacity(ring.len());
        for (from, to) in sides(ring) {
            if is_inside(from) {
                kept.push(from);
            }
            if is_inside(from) != is_inside(to) {
                let mut crossing = between(from, to, (edge - from[axis]) / (to[axis] - from[axis]));
                crossing[axis] = edge;
                kept.push(crossing);
            }
        }
        (*ring, was_cut) = (kept, true);
    }
    was_cut
}

/// Where a polygon reaches round a corner of the frame, clipping leaves spikes along the frame. They have no area, but
/// would widen its box.
fn remove_spikes(ring: &mut Vec<Point>) {
    let is_straight = |a: Point, b: Point, c: Point| {
        ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])).abs() < 1e-9
    };
    let mut kept: Vec<Point> = Vec::with_capacity(ring.len());
    for &point in &*ring {
        while matches!(kept[..], [.., a, b] if is_straight(a, b, point)) {
            kept.pop();
        }
        kept.push(point);
    }
    let mut rest = &kept[..];
    *ring = loop {
        rest = match *rest {
            [first, .., before, last] if is_straight(before, last, first) => &rest[..rest.len() - 1],
            [first, second, .., last] if is_straight(last, first, second) => &rest[1..],
            [_, _, _, ..] => break rest.to_vec(),
            _ => break Vec::new(),
        };
    };
}

/// The rectangle around `points` that is turned as the smallest one around `corners` is. Its corners come in the order
/// that lies closest to theirs.
pub fn fitted_rectangle(corners: [Point; 4], points: &[Point]) -> [Point; 4] {
    let extent = |points: &[Point], [cos, sin]: Point| {
        bounds(&Vec::from_iter(points.iter().map(|[x, y]| [x * cos + y * sin, y * cos - x * sin])))
    };
    // One side of the smallest rectangle lies along a side of the convex hull.
    let directions = [(0, 1), (1, 2), (2, 3), (3, 0), (0, 2), (1, 3)].into_iter().filter_map(|(from, to)| {
        let [x, y] = [0, 1].map(|axis| corners[to][axis] - corners[from][axis]);
        Some(x.hypot(y)).filter(|&length| length > 0.0).map(|length| [x / length, y / length])
    });
    let size = |direction: &Point| area(extent(&corners, *direction));
    let direction @ [cos, sin] = directions.min_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or([1.0, 0.0]);
    let fitted = corners_of(extent(points, direction)).map(|[u, v]| [u * cos - v * sin, u * sin + v * cos]);
    let orders = (0..4)
        .flat_map(|first| [1, 3].map(|step| [0, 1, 2, 3].map(|place| fitted[(first + step * place) % 4])));
    let distance = |order: &[Point; 4]| -> f64 {
        order.iter().zip(corners).map(|(a, b)| (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)).sum()
    };
    orders.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(fitted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_polygon_that_only_reaches_round_the_frame_leaves_nothing() {
        let mut ring = vec![[-1.0, 5.0], [-3.0, 5.0], [-3.0, -3.0], [5.0, -3.0], [5.0, -1.0], [-1.0, -1.0]];
        let mut with_a_tip = ring.clone();
        clip(&mut ring, [0.0, 0.0, 9.0, 9.0]);
        assert!(ring.is_empty());
        with_a_tip.splice(4..5, [[5.0, 2.0], [4.0, 2.0], [4.0, -1.0]]);
        clip(&mut with_a_tip, [0.0, 0.0, 9.0, 9.0]);
        assert_eq!(bounds(&with_a_tip), [4.0, 0.0, 5.0, 2.0]);
    }

    #[test]
    fn a_rectangle_is_fitted_by_itself_in_its_own_order() {
        let corners = [[0.0, 0.0], [-3.0, 4.0], [5.0, 10.0], [8.0, 6.0]];
        let fitted = fitted_rectangle(corners, &corners);
        assert!(fitted.as_flattened().iter().zip(corners.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-9));
    }
}
