//! Cropping or padding to a size that a rule gives.

use serde::Deserialize;
use stoker_image::Border;
use stoker_image::geometry::pad::PadMode;
use stoker_runtime::Result;

use super::Position;
use crate::Parameter;
use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;

#[derive(Debug, Clone, Deserialize)]
pub struct ToSize {
    rule: Rule,
    position: Position,
    /// The mode and the level to pad with; without them it crops.
    padding: Option<(Parameter, Parameter)>,
}

/// Pairs are for the height and the width; `None` leaves a side alone.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Rule {
    Size([Option<u32>; 2]),
    Multiples([Option<u32>; 2]),
    Powers([Option<u32>; 2]),
    /// The aspect ratio to reach, as width over height.
    Aspect(f64),
}

impl Rule {
    fn size(&self, sides @ [height, width]: [usize; 2], pads: bool) -> [usize; 2] {
        let each = |numbers: &[Option<u32>; 2], rule: &dyn Fn(usize, usize) -> usize| {
            [0, 1].map(|axis| numbers[axis].map_or(sides[axis], |number| rule(sides[axis], number as usize)))
        };
        match (self, pads) {
            (Self::Size(size), true) => each(size, &usize::max),
            (Self::Size(size), false) => each(size, &usize::min),
            (Self::Multiples(steps), true) => {
                each(steps, &|side, step| side.max(1).next_multiple_of(step.max(1)))
            }
            (Self::Multiples(steps), false) => each(steps, &|side, step| side - side % step.max(1)),
            (Self::Powers(bases), true) => {
                each(bases, &|side, base| base.saturating_pow((side.max(2) - 1).ilog(base.max(2)) + 1))
            }
            (Self::Powers(bases), false) => each(bases, &|side, base| {
                if side < base.max(1) { side } else { base.pow(side.ilog(base.max(2))) }
            }),
            (&Self::Aspect(ratio), _) => {
                let (height, width) = if pads { (height.max(1), width.max(1)) } else { (height, width) };
                // imgaug rounds one half of the change down and the other up.
                let whole = |change: f64| {
                    ((change / 2.0).floor() + (change / 2.0).ceil()).min(f64::from(i32::MAX)) as usize
                };
                let (tall, wide) = (height as f64, width as f64);
                match (pads, wide / tall < ratio) {
                    _ if wide / tall == ratio || height * width == 0 => [height, width],
                    (true, true) => [height, width + whole(ratio * tall - wide)],
                    (true, false) => [height + whole(1.0 / ratio * wide - tall), width],
                    (false, true) => {
                        [height.saturating_sub(whole((tall - wide / ratio).min(tall - 1.0))), width]
                    }
                    (false, false) => {
                        [height, width.saturating_sub(whole((wide - tall * ratio).min(wide - 1.0)))]
                    }
                }
            }
        }
    }
}

impl ToSize {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let ([x, y], sides) = (self.position.draw(draws)?, builder.frame.size());
        let (mode, fill) = match &self.padding {
            Some((mode, fill)) => (mode.draw(draws)?.choice("pad_mode")?, fill.number(draws)?),
            None => (PadMode::Border(Border::Constant), 0.0),
        };
        let size = self.rule.size(sides, self.padding.is_some());
        builder.frame.resized(size[0], size[1]).check_limit()?;
        let [down, across] = [0, 1].map(|axis| size[axis] as i64 - sides[axis] as i64);
        let before = |change: i64, position: f64| {
            // imgaug subtracts in double precision to pad, and in single to crop.
            let position = position.clamp(0.0, 1.0) as f32;
            let share = if change > 0 { 1.0 - f64::from(position) } else { f64::from(1.0 - position) };
            (share * change as f64) as i64
        };
        let (top, left) = (before(down, y), before(across, x));
        builder.crop_and_pad([top, across - left, down - top, left], mode, fill)
    }
}
