//! From outlines to pixels, as pycocotools fills them, and from run lengths back to outlines.

use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

use crate::Shape;
use crate::geometry::polygon::{self, Edges, Point};

/// COCO rounds corners to so many steps a pixel, and walks each side on that grid.
const STEPS: i64 = 5;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Region {
    pub rings: Vec<Vec<Point>>,
    /// Whether a ring inside another is a hole. Otherwise the region is the union of its rings.
    pub has_holes: bool,
}

/// The pixels of a region within its box: 1 inside, and 0 outside.
#[derive(Default)]
pub struct Patch {
    left: usize,
    top: usize,
    width: usize,
    pixels: Vec<u8>,
}

impl Region {
    /// The outline along the pixels' edges, so that filling it gives the same pixels again. `runs` go down the columns,
    /// start with the background, and add up to no more than the image.
    pub fn of_runs(height: usize, width: usize, runs: &[u32]) -> Result<Self> {
        Shape { height, width, channels: 1 }.check_limit()?;
        let (mut inside, mut start) = (Vec::new(), 0);
        for (number, &run) in runs.iter().enumerate() {
            if number % 2 == 1 && run > 0 {
                inside.push(start..start + run as usize);
            }
            start += run as usize;
        }
        let (Some(first), Some(last)) = (inside.first(), inside.last()) else { return Ok(Self::default()) };
        // Only the columns that the region touches are laid out.
        let (left, right) = (first.start / height, last.end.div_ceil(height));
        let mut pixels = vec![Pixel::Outside; (right - left) * height];
        inside
            .iter()
            .for_each(|run| pixels[run.start - left * height..run.end - left * height].fill(Pixel::Inside));
        let mut tracer = Tracer { pixels, height: height as i64, width: (right - left) as i64 };
        let mut rings = Vec::new();
        for run in inside {
            checkpoint()?;
            // Every ring has a top edge, which is where a run starts or enters a column.
            for place in std::iter::once(run.start)
                .chain((run.start.next_multiple_of(height)..run.end).step_by(height))
            {
                rings.extend(
                    tracer.ring_from([(place / height - left) as i64, (place % height) as i64], left as f64),
                );
            }
        }
        Ok(Self { rings, has_holes: true })
    }

    pub fn points_mut(&mut self) -> impl Iterator<Item = &mut Point> {
        self.rings.iter_mut().flatten()
    }

    /// NaN if the region is empty.
    pub fn bounds(&self) -> Edges {
        polygon::bounds(self.rings.iter().flatten())
    }

    pub fn clip(&mut self, frame: Edges) {
        self.rings.iter_mut().for_each(|ring| polygon::clip(ring, frame));
        self.rings.retain(|ring| !ring.is_empty());
    }

    /// The pixels in an image of `height` x `width`, after each corner is multiplied by `scale`. With several `shifts`,
    /// it is the union of the region moved by each. Corners far outside the image should have been clipped.
    pub fn fill(&self, height: usize, width: usize, scale: f64, shifts: &[Point]) -> Patch {
        let ([x1, y1, x2, y2], reach) = (self.bounds().map(|edge| edge * scale), polygon::bounds(shifts));
        let within = |low: f64, high: f64, side: usize| {
            ((low - 1.0) as usize).min(side)..((high + 2.0) as usize).min(side)
        };
        let (columns, rows) =
            (within(x1 + reach[0], x2 + reach[2], width), within(y1 + reach[1], y2 + reach[3], height));
        if columns.is_empty() || rows.is_empty() {
            return Patch::default();
        }
        let mut patch = Patch {
            left: columns.start,
            top: rows.start,
            width: columns.len(),
            pixels: vec![0; columns.len() * rows.len()],
        };
        let (mut crossings, mut inside) = (vec![0u8; patch.pixels.len()], vec![0u8; patch.width]);
        for (shift, group) in shifts.iter().flat_map(|shift| {
            self.rings
                .chunks(if self.has_holes { self.rings.len() } else { 1 })
                .map(move |group| (shift, group))
        }) {
            let on_grid = |point: Point| {
                [0, 1].map(|axis| ((point[axis] * scale + shift[axis]) * STEPS as f64 + 0.5) as i64)
            };
            for (from, to) in group.iter().flat_map(|ring| polygon::sides(ring)) {
                cross_columns(
                    on_grid(from),
                    on_grid(to),
                    columns.start as i64..columns.end as i64,
                    |x, y| {
                        let row = (y.max(0) as usize).saturating_sub(rows.start);
                        if row < rows.len() {
                            crossings[row * patch.width + x as usize - patch.left] ^= 1;
                        }
                    },
                );
            }
            inside.fill(0);
            for (pixels, crossings) in
                patch.pixels.chunks_mut(patch.width).zip(crossings.chunks_mut(patch.width))
            {
                for ((pixel, crossing), inside) in pixels.iter_mut().zip(crossings).zip(&mut inside) {
                    *inside ^= std::mem::take(crossing);
                    *pixel |= *inside;
                }
            }
        }
        patch
    }
}

/// For each of `columns` whose middle a side crosses, gives the first row whose middle lies below the crossing.
fn cross_columns(
    from: [i64; 2],
    to: [i64; 2],
    columns: std::ops::Range<i64>,
    mut cross: impl FnMut(i64, i64),
) {
    // The side is walked along its longer axis, from the lower end.
    let long = usize::from((to[0] - from[0]).abs() < (to[1] - from[1]).abs());
    let (start, end) = if from[long] > to[long] { (to, from) } else { (from, to) };
    let length = end[long] - start[long];
    let slope = (end[1 - long] - start[1 - long]) as f64 / length as f64;
    let aside = |steps: i64| (start[1 - long] as f64 + slope * steps as f64 + 0.5) as i64;
    let first_past_middle = |steps: i64| (steps + STEPS / 2).div_euclid(STEPS);
    let crossed = first_past_middle(from[0].min(to[0])).max(columns.start)
        ..first_past_middle(from[0].max(to[0])).min(columns.end);
    for column in crossed {
        // The middle of the column lies between this step and the next.
        let before = column * STEPS + STEPS / 2;
        let y = if long == 0 {
            aside(before - start[0]).min(aside(before - start[0] + 1))
        } else {
            let has_crossed = |steps: i64| (aside(steps) > before) == (slope > 0.0);
            let guess = ((before as f64 + 0.5 - start[0] as f64) / slope) as i64;
            start[1] + ((guess - 1).max(1)..=length).find(|&steps| has_crossed(steps)).unwrap_or(length) - 1
        };
        cross(column, first_past_middle(y));
    }
}

impl Patch {
    pub fn area(&self) -> usize {
        self.pixels.iter().map(|&pixel| u32::from(pixel)).sum::<u32>() as usize
    }

    /// Sets the region's pixels to `value`, in an image with one channel and the `width` that the patch was filled for.
    pub fn paint<T: Copy>(&self, image: &mut [T], width: usize, value: T) {
        for (start, inside) in self.rows(width) {
            for (pixel, &inside) in image[start..].iter_mut().zip(inside) {
                *pixel = if inside == 1 { value } else { *pixel };
            }
        }
    }

    /// Copies the region's pixels from `source` to `image`, both of that `width`.
    pub fn copy(&self, source: &[u8], image: &mut [u8], width: usize) {
        for (start, inside) in self.rows(width) {
            for ((pixel, &level), &inside) in image[start..].iter_mut().zip(&source[start..]).zip(inside) {
                *pixel = if inside == 1 { level } else { *pixel };
            }
        }
    }

    /// Each row, with its place in the image.
    fn rows(&self, width: usize) -> impl Iterator<Item = (usize, &[u8])> {
        (self.top * width + self.left..).step_by(width.max(1)).zip(self.pixels.chunks(self.width.max(1)))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Pixel {
    Outside,
    Inside,
    /// Inside, with its top edge on a ring already.
    Traced,
}

/// Follows the edges between pixels, with the region on its right.
struct Tracer {
    /// Column by column.
    pixels: Vec<Pixel>,
    height: i64,
    width: i64,
}

impl Tracer {
    fn at(&self, [x, y]: [i64; 2]) -> Pixel {
        let is_within = (0..self.width).contains(&x) && (0..self.height).contains(&y);
        if is_within { self.pixels[(x * self.height + y) as usize] } else { Pixel::Outside }
    }

    /// The ring along the top edge of this pixel, unless there is none or it has been traced.
    fn ring_from(&mut self, start: [i64; 2], left: f64) -> Option<Vec<Point>> {
        const RIGHT: [i64; 2] = [1, 0];
        if self.at(start) != Pixel::Inside || self.at([start[0], start[1] - 1]) != Pixel::Outside {
            return None;
        }
        let (mut ring, [mut x, mut y], mut heading) = (Vec::new(), start, RIGHT);
        loop {
            let [dx, dy] = heading;
            if heading == RIGHT {
                self.pixels[(x * self.height + y) as usize] = Pixel::Traced;
            }
            (x, y) = (x + dx, y + dy);
            let ahead =
                |[sx, sy]: [i64; 2]| self.at([x + ((dx + sx) >> 1), y + ((dy + sy) >> 1)]) != Pixel::Outside;
            let (to_right, to_left) = ([-dy, dx], [dy, -dx]);
            heading = if !ahead(to_right) {
                to_right
            } else if ahead(to_left) {
                to_left
            } else {
                heading
            };
            if heading != [dx, dy] {
                ring.push([x as f64 + left, y as f64]);
            }
            if ([x, y], heading) == (start, RIGHT) {
                return Some(ring);
            }
        }
    }
}
