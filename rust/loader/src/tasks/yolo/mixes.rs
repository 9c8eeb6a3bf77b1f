//! Copy-paste, mixup and cutmix. Each renders a second scene, and takes part of it.

use std::sync::Arc;

use stoker_image::buffer::planar::{Planar, PlanarMut};
use stoker_image::geometry::polygon::{self, Edges};
use stoker_image::{Matrix, Projective};
use stoker_runtime::Result;

use super::PasteFrom;
use super::scene::Draws;
use super::tiles::Tile;
use crate::tasks::instances::Instance;

/// Both parameters of the beta distribution of mixup's weight, which keep it near a half.
const EVENNESS: f64 = 32.0;
/// An instance is pasted only if it covers less than this share of each one that is there.
const MOST_COVERED: f64 = 0.3;
/// The rectangles that cutmix draws in search of one that touches no instance.
const CUTS_TRIED: usize = 3;

/// Renders the sample up to its change of colour, and gives its instances.
pub fn mixed(draws: &mut Draws<'_>, main: Arc<Tile>, image: &mut PlanarMut<'_>) -> Result<Vec<Instance>> {
    let mut instances = with_pasted(draws, main.clone(), image)?;
    let another = |draws: &mut Draws<'_>| {
        let (mut other, partner) = (Planar::new(image.shape)?, draws.partner(&main)?);
        with_pasted(draws, partner, &mut other.as_mut()).map(|instances| (other, instances))
    };
    let (settings, shape) = (draws.settings(), image.shape);
    let blended = draws.happens(settings.mixup).then(|| another(draws)).transpose()?;
    instances.extend(blended.iter().flat_map(|(_, others)| others.iter().cloned()));
    let cut = draws
        .happens(settings.cutmix)
        .then(|| free_cut(draws, [shape.width, shape.height], &instances))
        .flatten();
    let cut = cut.map(|cut| another(draws).map(|other| (cut, other))).transpose()?;
    if let Some((mut other, _)) = blended {
        let weight = (draws.stream.beta(EVENNESS, EVENNESS) * 256.0).round() as u16;
        for (level, &other) in image.data.iter_mut().zip(&*other.as_mut().data) {
            *level = ((u16::from(*level) * weight + u16::from(other) * (256 - weight) + 128) >> 8) as u8;
        }
    }
    if let Some((cut, (other, mut others))) = cut {
        let least = |instance: &Instance| if instance.is_outlined() { 0.01 } else { 0.1 };
        others.retain_mut(|instance| covered(instance.bounds, cut) >= least(instance) && instance.clip(cut));
        let [left, top, right, bottom] = cut.map(|edge| edge as usize);
        for (channel, plane) in image.planes().into_iter().enumerate().filter(|_| !others.is_empty()) {
            for start in (top..bottom).map(|y| y * shape.width) {
                plane[start + left..start + right]
                    .copy_from_slice(&other.plane(channel)[start + left..start + right]);
            }
        }
        instances.append(&mut others);
    }
    Ok(instances)
}

/// The share of `edges` that lies under `cover`.
fn covered(edges: Edges, cover: Edges) -> f64 {
    polygon::overlap(edges, cover).map_or(0.0, |common| polygon::area(common) / polygon::area(edges))
}

fn free_cut(draws: &mut Draws<'_>, sides: [usize; 2], instances: &[Instance]) -> Option<Edges> {
    (0..CUTS_TRIED).find_map(|_| {
        let share = draws.stream.unit().sqrt();
        let [[left, right], [top, bottom]] = sides.map(|side| {
            let (middle, reach) =
                (draws.stream.below(side as u64) as usize, (side as f64 * share) as usize / 2);
            [middle.saturating_sub(reach), (middle + reach).min(side)].map(|edge| edge as f64)
        });
        Some([left, top, right, bottom])
            .filter(|&cut| instances.iter().all(|instance| covered(instance.bounds, cut) == 0.0))
    })
}

/// Renders one scene, with outlined instances pasted in from its mirror image or from another scene.
fn with_pasted(draws: &mut Draws<'_>, main: Arc<Tile>, image: &mut PlanarMut<'_>) -> Result<Vec<Instance>> {
    let (scene, settings, shape) = (draws.scene(main.clone())?, draws.settings(), image.shape);
    scene.render(image)?;
    let on_canvas = scene.on_canvas();
    let has_outlines = on_canvas.iter().any(|instance| instance.is_outlined());
    if settings.copy_paste == 0.0 || !has_outlines {
        return Ok(scene.survivors(on_canvas, shape));
    }
    let mut instances = scene.survivors(on_canvas.clone(), shape);
    let (donor, mut pasted) = match settings.copy_paste_mode {
        PasteFrom::Flip => {
            let (mirror, mut donor) =
                (Matrix([[-1.0, 0.0, scene.canvas[2]], [0.0, 1.0, 0.0]]), scene.clone());
            donor.to_output = Projective::from(mirror).then(scene.to_output);
            let chosen = least_covering(
                on_canvas.clone(),
                |edges| mirror.bounds(edges),
                &on_canvas,
                settings.copy_paste,
            );
            let pasted = donor.survivors(chosen, shape);
            (donor, pasted)
        }
        PasteFrom::Mixup if draws.happens(settings.copy_paste) => {
            let partner = draws.partner(&main)?;
            let donor = draws.scene(partner)?;
            let offered = donor.survivors(donor.on_canvas(), shape);
            (donor, least_covering(offered, |edges| edges, &instances, settings.copy_paste))
        }
        PasteFrom::Mixup => return Ok(instances),
    };
    if !pasted.is_empty() {
        let mut other = Planar::new(shape)?;
        donor.render(&mut other.as_mut())?;
        for patch in
            pasted.iter().map(|instance| instance.shape().fill(shape.height, shape.width, 1.0, &[[0.0; 2]]))
        {
            for (channel, plane) in image.planes().into_iter().enumerate() {
                patch.copy(other.plane(channel), plane, shape.width);
            }
        }
    }
    instances.append(&mut pasted);
    Ok(instances)
}

/// Of those that would hide little of what is `present`, this `share`. `place` says where an offered box would go.
fn least_covering(
    offered: Vec<Instance>,
    place: impl Fn(Edges) -> Edges,
    present: &[Instance],
    share: f64,
) -> Vec<Instance> {
    let worst = |instance: &Instance| {
        present.iter().map(|other| covered(other.bounds, place(instance.bounds))).fold(0.0, f64::max)
    };
    let outlined = offered.into_iter().filter(|instance| instance.is_outlined());
    let mut rated = Vec::from_iter(
        outlined.map(|instance| (worst(&instance), instance)).filter(|(worst, _)| *worst < MOST_COVERED),
    );
    rated.sort_by(|a, b| a.0.total_cmp(&b.0));
    rated.truncate((share * rated.len() as f64).round_ties_even() as usize);
    rated.into_iter().map(|(_, instance)| instance).collect()
}
