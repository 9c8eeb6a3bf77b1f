//! Making run lengths: from pixels, and from those of an image that is turned or scaled.

use stoker_image::{Matrix, Shape};
use stoker_runtime::{Error, Result};

use super::outlines::check_runs;

/// The runs of one mask, while its set pixels are added column by column.
#[derive(Default, Clone)]
pub struct RunWriter {
    runs: Vec<u32>,
    /// The place after the last pixel that is set.
    end: usize,
}

impl RunWriter {
    /// `place` is `x * height + y`, and grows from call to call.
    pub fn set(&mut self, place: usize) {
        match self.runs.last_mut() {
            Some(run) if place == self.end => *run += 1,
            _ => self.runs.extend([(place - self.end) as u32, 1]),
        }
        self.end = place + 1;
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn finish(mut self, pixels: usize) -> Vec<u32> {
        self.runs.extend((pixels > self.end).then_some((pixels - self.end) as u32));
        self.runs
    }
}

/// The shape of a mask of this height and width, if runs can count its pixels and the limit allows them.
pub fn mask_shape([height, width]: [u32; 2]) -> Result<Shape> {
    let shape = Shape { height: height as usize, width: width as usize, channels: 1 };
    shape.check_limit()?;
    match height.checked_mul(width) {
        Some(1..) => Ok(shape),
        _ => Err(Error::malformed(format!("a mask cannot have {width} x {height} pixels"))),
    }
}

/// The runs over an image of `size` of a mask that covers only a `part` of it, whose top left pixel is at `origin`.
pub fn of_part(
    size: [u32; 2],
    origin: [i64; 2],
    part: Shape,
    is_set: impl Fn(usize, usize) -> bool,
) -> Result<Vec<u32>> {
    let (shape, mut writer) = (mask_shape(size)?, RunWriter::default());
    let within = |start: i64, len: usize, side: usize| {
        let places = (0..len).map(move |at| (at, start.saturating_add(at as i64) as usize));
        places.filter(move |&(_, place)| place < side)
    };
    for (part_x, x) in within(origin[0], part.width, shape.width) {
        for (_, y) in
            within(origin[1], part.height, shape.height).filter(|&(part_y, _)| is_set(part_x, part_y))
        {
            writer.set(x * shape.height + y);
        }
    }
    Ok(writer.finish(shape.len()))
}

/// The runs of the same mask in an image of `new_size`, to which `matrix` maps it. Each pixel takes the nearest one.
pub fn moved(size: [u32; 2], runs: &[u32], matrix: Matrix, new_size: [u32; 2]) -> Result<Vec<u32>> {
    check_runs(size, runs).map_err(Error::malformed)?;
    let (shape, mut pixels) = (mask_shape(size)?, Vec::new());
    for (number, &run) in runs.iter().enumerate() {
        pixels.resize(pixels.len() + run as usize, number % 2 == 1);
    }
    let Matrix(back) = matrix.inverse().ok_or_else(|| Error::argument("the matrix has no inverse"))?;
    of_part(new_size, [0; 2], mask_shape(new_size)?, |x, y| {
        let [x, y] =
            back.map(|[a, b, c]| (a * (x as f64 + 0.5) + b * (y as f64 + 0.5) + c).floor() as i64 as usize);
        x < shape.width && y < shape.height && pixels[x * shape.height + y]
    })
}
