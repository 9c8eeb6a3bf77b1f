//! The corruptions of ImageNet-C (Hendrycks and Dietterich, 2019), with the figures of the imagecorruptions package.

mod blurs;
mod kernels;
mod layers;

use serde::Deserialize;
use stoker_image::geometry::warp::{Flow, Interpolation, Remap};
use stoker_image::{Border, Dtype};
use stoker_runtime::{Error, Result};

use super::colours;
use super::elementwise::Select;
use super::warps::at_full_size;
use crate::Parameter;
use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;
use crate::operations::formula::{Operator, Reduction, Term};
use crate::plan::field::Field;
use crate::plan::noise::Distribution;
use kernels::Corrupting;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    GaussianNoise,
    ShotNoise,
    ImpulseNoise,
    SpeckleNoise,
    GaussianBlur,
    GlassBlur,
    DefocusBlur,
    MotionBlur,
    ZoomBlur,
    Fog,
    Frost,
    Snow,
    Spatter,
    Contrast,
    Brightness,
    Saturate,
    JpegCompression,
    Pixelate,
    ElasticTransform,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Corruption {
    kind: Kind,
    severity: Parameter,
}

impl Corruption {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let grade = match self.severity.number(draws)? {
            severity @ 1.0..=5.0 => severity as usize - 1,
            severity => return Err(Error::argument(format!("severity must be from 1 to 5, not {severity}"))),
        };
        if self.kind == Kind::ElasticTransform {
            builder.frame.check_limit()?;
            return elastic([12.5, 16.25, 21.25, 25.0, 30.0][grade], builder, draws);
        }
        if !builder.has_colours() {
            return Ok(());
        }
        builder.require_colour(&[1, 3])?;
        let shape = builder.shape();
        if shape.channels == 3 {
            return self.kind.draw(grade, builder, draws);
        }
        builder.convert(Select { channels: vec![0; 3] }, shape.with_channels(3), Dtype::U8)?;
        self.kind.draw(grade, builder, draws)?;
        builder.convert(Select { channels: vec![0] }, shape, Dtype::U8)
    }
}

impl Kind {
    /// Adds the corruption's steps for uint8 RGB. `grade` is the severity, counted from 0 to 4.
    fn draw(self, grade: usize, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let (shape, pixels) = (builder.shape(), || Term::Pixels);
        let mut noise = |distribution, centre, scale| Field::noise(distribution, centre, scale, draws, shape);
        let (brightest, by_brightest) =
            (|| Term::Shared, |term| pixels().reduced(Reduction::HighestChannel).shared_by(term));
        // Gives black and grey the hue of red.
        let hair = 1e-4;
        match self {
            Self::GaussianNoise => builder.evaluate(
                pixels()
                    + Term::Field(noise(
                        Distribution::Normal,
                        0.0,
                        255.0 * [0.08, 0.12, 0.18, 0.26, 0.38][grade],
                    )),
            ),
            Self::ShotNoise => {
                builder.apply(Corrupting::Photons { most: [60, 25, 12, 5, 3][grade], seed: draws.next_u64() })
            }
            Self::ImpulseNoise => {
                let (share, chance) = (
                    [0.03, 0.06, 0.09, 0.17, 0.27][grade] / 2.0,
                    Term::Field(noise(Distribution::Uniform, 0.0, 1.0)),
                );
                builder.evaluate(chance.shared_by(
                    pixels()
                        + (Term::Shared.below(share) - Term::from(1.0 - share).below(Term::Shared)) * 255.0,
                ))
            }
            Self::SpeckleNoise => builder.evaluate(
                pixels() * Term::Field(noise(Distribution::Normal, 1.0, [0.15, 0.2, 0.35, 0.45, 0.6][grade])),
            ),
            Self::GaussianBlur => blurs::gaussian([1.0, 2.0, 3.0, 4.0, 6.0][grade], builder)?,
            Self::GlassBlur => {
                let (sigma, reach, rounds) =
                    [(0.7, 1, 2), (0.9, 2, 1), (1.0, 2, 3), (1.1, 3, 2), (1.5, 4, 2)][grade];
                blurs::gaussian(sigma, builder)?;
                builder.apply(Corrupting::Scatter { reach, rounds, seed: draws.next_u64() });
                blurs::gaussian(sigma, builder)?
            }
            Self::DefocusBlur => {
                blurs::defocus([3, 4, 6, 8, 10][grade], if grade == 0 { 0.1 } else { 0.5 }, builder)?
            }
            Self::MotionBlur => {
                let (radius, sigma) = [(10, 3.0), (15, 5.0), (15, 8.0), (15, 12.0), (20, 15.0)][grade];
                blurs::streak(radius, sigma, 90.0 * draws.unit() - 45.0, builder)?
            }
            Self::ZoomBlur => {
                let (count, step) = [(12, 0.01), (16, 0.01), (11, 0.02), (13, 0.02), (11, 0.03)][grade];
                blurs::zoom(count, step, builder)?
            }
            Self::Fog => layers::fog(grade, builder, draws)?,
            Self::Frost => layers::frost(grade, builder, draws)?,
            Self::Snow => layers::snow(grade, builder, draws)?,
            Self::Spatter => layers::spatter(grade, builder, draws)?,
            Self::Contrast => {
                let kept = [0.4, 0.3, 0.2, 0.1, 0.05][grade];
                builder
                    .evaluate(pixels() * kept + pixels().reduced(Reduction::MeanOfEachChannel) * (1.0 - kept))
            }
            Self::Brightness => {
                let raised = (brightest() + 25.5 * (grade + 1) as f64).each(Operator::Minimum, 255.0);
                builder.evaluate(by_brightest((pixels() + hair) * (raised / (brightest() + hair))))
            }
            Self::Saturate => {
                let (gain, shift) = [(0.3, 0.0), (0.1, 0.0), (2.0, 0.0), (5.0, 0.1), (20.0, 0.2)][grade];
                let spread = || (brightest() - pixels()).reduced(Reduction::HighestChannel);
                let wanted = (spread() * gain + brightest() * shift).each(Operator::Minimum, brightest());
                builder.evaluate(by_brightest(
                    brightest()
                        - (brightest() - pixels() + Term::colour(&[0.0, hair, hair]))
                            * (wanted / (spread() + hair)),
                ))
            }
            Self::JpegCompression => colours::jpeg(builder, [25, 18, 15, 10, 7][grade])?,
            Self::Pixelate => builder.apply(Corrupting::Pixelate {
                cells: shape
                    .size()
                    .map(|side| ((side as f64 * [0.6, 0.5, 0.4, 0.3, 0.25][grade]) as usize).max(1)),
            }),
            Self::ElasticTransform => unreachable!("it moves labels too, and is drawn before"),
        }
        Ok(())
    }
}

fn elastic(strength: f64, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
    let size = builder.frame.size();
    if size.contains(&0) || builder.shape().size().contains(&0) {
        return Ok(());
    }
    let bells = size.map(|side| (side as f64 * 0.01, (side as f64 * 0.03 + 0.5) as usize));
    let mut flow = Flow::with_bells(size, draws.next_u64(), strength * size[0] as f64 * 0.005, bells)?;
    flow.mirrored = true;
    let sampling = builder.sampling(Interpolation::Linear, Border::Symmetric, &[0.0]);
    let warp = |builder: &mut PlanBuilder| builder.remap(Remap::Flow(flow), sampling, size);
    if !builder.has_colours() {
        return at_full_size(builder, warp);
    }
    builder.labels_apart = true;
    builder.evaluate(Term::Pixels.through(builder.shape(), Dtype::F32, warp)?);
    Ok(())
}
