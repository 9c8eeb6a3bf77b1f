//! The recipe that YOLO models train and validate on: mosaic, one warp, mixes, colour and flips.

mod columns;
mod mixes;
mod scene;
mod tiles;

use std::sync::Arc;

use rayon::prelude::*;
use serde::Deserialize;
use stoker_annotations::DetectionTable;
use stoker_image::buffer::planar::PlanarMut;
use stoker_image::codec::Header;
use stoker_image::colour::jitter::jitter;
use stoker_image::{Matrix, Shape};
use stoker_runtime::random::{Key, Purpose};
use stoker_runtime::{Buffer, Cancel, Error, Result, files};
use stoker_source::Source;

use crate::engine::bad_samples::is_fault_of_sample;
use crate::tasks::instances::Instance;
use crate::{Columns, Request, StageClock, Step, Task};
use columns::Labels;
use scene::{Draws, Scene};
pub use tiles::Cache;
use tiles::Tiles;

const READ: usize = 0;
const DECODE: usize = 1;
const RENDER: usize = 2;
const COLOUR: usize = 3;
const LABELS: usize = 4;

/// The grey around the images.
const FILL: u8 = 114;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Detect,
    Segment,
    Pose,
    Obb,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum PasteFrom {
    /// The mirror image of the sample itself.
    Flip,
    /// Another sample.
    Mixup,
}

/// As `stoker.recipes.yolo` has checked them, and under Ultralytics' names.
#[derive(Debug, Clone, Deserialize)]
pub struct Settings {
    task: Kind,
    train: bool,
    imgsz: usize,
    /// With 1, all three planes hold the grey levels.
    channels: usize,
    stride: usize,
    mask_ratio: usize,
    overlap_mask: bool,
    single_cls: bool,
    /// The labels to keep, unless all are.
    classes: Option<Vec<i64>>,
    mosaic: f64,
    mixup: f64,
    cutmix: f64,
    copy_paste: f64,
    copy_paste_mode: PasteFrom,
    degrees: f64,
    translate: f64,
    /// The least and the most.
    scale: [f64; 2],
    shear: f64,
    perspective: f64,
    hsv_h: f64,
    hsv_s: f64,
    hsv_v: f64,
    flipud: f64,
    fliplr: f64,
    bgr: f64,
}

pub struct Yolo {
    settings: Settings,
    tiles: Tiles,
    /// Each image's height over its width, if batches are to be only as large as their images need.
    aspects: Option<Arc<[f64]>>,
}

pub struct Sample {
    labels: Labels,
    /// The height and width of the upright image.
    size: [i64; 2],
    /// The height and width that it is loaded at, and then the padding on its left and above it.
    framing: [[i64; 2]; 2],
    warning: Option<String>,
}

/// The height over the width of the first `count` images, on the current pool. One that cannot be read counts as
/// square; the loader reports it when its turn comes.
pub fn aspects(table: &DetectionTable, count: usize, cancel: &Cancel) -> Result<Arc<[f64]>> {
    let header = |index: usize| match table.source.local_file(index) {
        Some(file) => Header::of_file(&file),
        None => files::retrying(|| Header::of_bytes(&table.source.read(index)?)),
    };
    let aspect = |index: usize| match cancel.scope(|| header(index)) {
        Err(error) if is_fault_of_sample(&error) => Ok(1.0),
        header => header.map(|header| header.upright().height as f64 / header.upright().width as f64),
    };
    (0..count).into_par_iter().map(aspect).collect::<Result<Vec<_>>>().map(Arc::from)
}

/// The lengths by which the engine puts images of like aspect into one batch. It takes the longest first.
pub fn widest_first(aspects: &[f64]) -> Arc<[f64]> {
    aspects.iter().map(|aspect| -aspect).collect()
}

impl Yolo {
    pub fn new(
        table: Arc<DetectionTable>,
        settings: &str,
        aspects: Option<Arc<[f64]>>,
        cache: Option<Arc<Cache>>,
    ) -> Result<Self> {
        let settings: Settings =
            serde_json::from_str(settings).map_err(|cause| Error::argument(cause.to_string()))?;
        Shape::rgb(settings.imgsz, settings.imgsz).check_limit().map_err(|error| error.about("imgsz"))?;
        Ok(Self { tiles: Tiles::new(table, settings.clone(), cache), settings, aspects })
    }

    /// The shape of the images in a batch.
    fn shape(&self, step: &Step) -> Shape {
        let Settings { imgsz, stride, train, .. } = self.settings;
        let Some(aspects) = &self.aspects else { return Shape::rgb(imgsz, imgsz) };
        let side = |share: fn(f64) -> f64| {
            let largest =
                step.slots.iter().map(|slot| share(aspects[slot.index as usize])).fold(0.0, f64::max);
            // Validation leaves at least half a stride of padding.
            (largest.min(1.0) * imgsz as f64 / stride as f64 + if train { 0.0 } else { 0.5 }).ceil() as usize
                * stride
        };
        Shape::rgb(side(|aspect| aspect), side(|aspect| 1.0 / aspect))
    }

    fn augment(
        &self,
        draws: &mut Draws<'_>,
        main: Arc<tiles::Tile>,
        image: &mut PlanarMut<'_>,
    ) -> Result<Vec<Instance>> {
        let settings = &self.settings;
        let mut instances = mixes::mixed(draws, main, image)?;
        draws.clock.lap(RENDER);
        if [settings.hsv_h, settings.hsv_s, settings.hsv_v] != [0.0; 3] {
            // Ultralytics counts the hue in 180 steps, and rounds down.
            let turn = (draws.around_zero(settings.hsv_h) * 180.0).floor() / 180.0;
            let gains = [settings.hsv_s, settings.hsv_v].map(|reach| 1.0 + draws.around_zero(reach));
            jitter(image, turn, gains)?;
        }
        if draws.happens(settings.bgr) {
            let [red, _, blue] = image.planes();
            red.swap_with_slice(blue);
        }
        draws.clock.lap(COLOUR);
        if let Some(mirrored) = self.tiles.table.mirrored_keypoints().filter(|_| draws.is_mirrored()) {
            instances.iter_mut().for_each(|instance| instance.swap_sides(mirrored));
        }
        Ok(instances)
    }
}

impl Task for Yolo {
    type Sample = Sample;

    const STAGES: &'static [&'static str] = &["read", "decode", "render", "colour", "labels"];

    fn source(&self) -> &Source {
        &self.tiles.table.source
    }

    fn sample_bytes(&self, step: &Step) -> usize {
        self.shape(step).len()
    }

    fn load(&self, request: Request<'_>, output: &mut [u8], clock: &mut StageClock) -> Result<Sample> {
        let main = self.tiles.at(request.position, request.index, request.step, clock)?;
        let (shape, loaded) = (self.shape(request.step), main.size);
        let mut image = PlanarMut { shape, data: output };
        let (size, warning) = (
            [main.upright.height, main.upright.width].map(|side| side as i64),
            main.warning.clone().or_else(|| self.tiles.decoding.warning()),
        );
        let (instances, framing) = if self.settings.train {
            let stream = Key::new(request.seed, request.epoch, Purpose::Mix).stream(request.index, 0);
            let mut draws = Draws::new(self, request, stream, shape, clock);
            (self.augment(&mut draws, main, &mut image)?, [[loaded.height, loaded.width], [0, 0]])
        } else {
            // Only a stand-in for a bad image can be too large for its batch.
            let scale = f64::min(
                shape.height as f64 / loaded.height as f64,
                shape.width as f64 / loaded.width as f64,
            )
            .min(1.0);
            let [height, width] =
                [loaded.height, loaded.width].map(|side| (side as f64 * scale).round() as usize);
            let [left, top] = [(shape.width - width) / 2, (shape.height - height) / 2];
            let to_output = Matrix::scaling(scale, scale).then(Matrix::translation(left as f64, top as f64));
            let scene = Scene::alone(main, to_output.into());
            scene.render(&mut image)?;
            clock.lap(RENDER);
            (scene.unfiltered_instances(), [[height, width], [left, top]])
        };
        let labels = Labels::new(&self.settings, instances, shape, self.tiles.table.keypoint_count());
        clock.lap(LABELS);
        Ok(Sample { labels, size, framing: framing.map(|pair| pair.map(|value| value as i64)), warning })
    }

    fn collate(&self, step: &Step, data: Buffer, samples: Vec<Sample>) -> Result<Columns> {
        columns::collate(&self.settings, self.shape(step), self.tiles.table.keypoint_count(), data, &samples)
    }

    fn warning(sample: &Sample) -> Option<&str> {
        sample.warning.as_deref()
    }
}
