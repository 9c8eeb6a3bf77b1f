//! Decoded images with their instances. A mosaic's partners come from nearby places in this rank's order, so an image
//! is decoded about once an epoch, however many samples show it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use stoker_annotations::DetectionTable;
use stoker_image::buffer::planar::Planar;
use stoker_image::codec::{Decoded, converted};
use stoker_image::geometry::resize::{Filter, resize};
use stoker_image::{Dtype, Image, Matrix, Shape};
use stoker_runtime::process::{Unforked, lock};
use stoker_runtime::random::Stream;
use stoker_runtime::{Error, Result, budget};

use super::{DECODE, Kind, READ, Settings};
use crate::engine::bad_samples::is_fault_of_sample;
use crate::tasks::decoding::Decoding;
use crate::tasks::instances::{Instance, Wanted};
use crate::{Request, StageClock, Step};

/// Partners are drawn from so many of the rank's latest samples: eight batches of 16.
const NEIGHBOURS: u64 = 128;
/// A partner that cannot be loaded is passed over so often; it is reported when its own turn comes.
const PARTNER_TRIES: usize = 16;

pub struct Tile {
    /// No larger than `size`. A small image is enlarged only when it is drawn, so that it is resampled once.
    pub pixels: Planar,
    /// The size that the recipe counts in, whose long side is `imgsz`.
    pub size: Shape,
    pub upright: Shape,
    /// In pixels of `size`.
    pub instances: Vec<Instance>,
    pub warning: Option<String>,
}

/// Locked while its tile is loaded, so that a thread that needs the same waits and does not decode it again.
type Entry = Mutex<Option<Arc<Tile>>>;
/// By position and index, so that the one furthest back is dropped first.
type Recent = BTreeMap<(u64, u64), Arc<Entry>>;

/// Keeps tiles from one epoch to the next, as far as they fit.
pub struct Cache {
    /// Another process's locks may be held for ever, so a forked child does without.
    entries: Unforked<Vec<Entry>>,
    bytes_left: AtomicUsize,
}

impl Cache {
    pub fn new(count: usize, bytes: usize) -> Self {
        Self {
            entries: Unforked::new((0..count).map(|_| Entry::default()).collect()),
            bytes_left: bytes.into(),
        }
    }
}

pub struct Tiles {
    pub table: Arc<DetectionTable>,
    pub decoding: Decoding,
    settings: Settings,
    recent: Unforked<Mutex<Recent>>,
    cache: Option<Arc<Cache>>,
}

impl Tiles {
    pub fn new(table: Arc<DetectionTable>, settings: Settings, cache: Option<Arc<Cache>>) -> Self {
        let decoding = Decoding::new(settings.channels, false);
        Self { table, decoding, settings, recent: Unforked::new(Mutex::default()), cache }
    }

    /// The image `index`, which stands at `position` in the order of the epoch.
    pub fn at(&self, position: u64, index: u64, step: &Step, clock: &mut StageClock) -> Result<Arc<Tile>> {
        let Settings { train, mosaic, mixup, cutmix, copy_paste, .. } = self.settings;
        let has_partners = train && mosaic + mixup + cutmix + copy_paste > 0.0;
        let Some(recent) = self.recent.get().filter(|_| has_partners) else {
            return self.cached(index as usize, clock);
        };
        let entry = {
            let mut recent = lock(recent);
            // The threads work on samples that lie a little apart.
            if recent.len() > NEIGHBOURS as usize + step.slots.len().min(32) + rayon::current_num_threads() {
                recent.pop_first();
            }
            recent.entry((position, index)).or_default().clone()
        };
        let mut entry = lock(&entry);
        match &*entry {
            Some(tile) => Ok(tile.clone()),
            None => Ok(entry.insert(self.cached(index as usize, clock)?).clone()),
        }
    }

    /// A random neighbour of the requested sample; `None` if none of those tried can be loaded.
    pub fn partner(
        &self,
        request: Request<'_>,
        stream: &mut Stream,
        clock: &mut StageClock,
    ) -> Result<Option<Arc<Tile>>> {
        let schedule = &request.step.schedule;
        let (ranks, samples) = (schedule.sharding.world_size, schedule.sharding.samples);
        // A rank's samples lie one world size apart. The first of them have none behind, and look ahead.
        let (lane, place) = (request.position % ranks, request.position / ranks);
        let (first, count) =
            ((place + 1).saturating_sub(NEIGHBOURS), (samples - lane).div_ceil(ranks).min(NEIGHBOURS));
        for _ in 0..PARTNER_TRIES {
            let position = (first + stream.below(count)) * ranks + lane;
            match self.at(position, schedule.index_at(position), request.step, clock) {
                Err(error) if is_fault_of_sample(&error) => {}
                outcome => return outcome.map(Some),
            }
        }
        Ok(None)
    }

    fn cached(&self, index: usize, clock: &mut StageClock) -> Result<Arc<Tile>> {
        // The share of the budget ends with the tile, since this thread may next wait for one that another is loading.
        let load = |clock| {
            budget::scope(|| self.load(index, clock))
                .map_err(|error: Error| error.in_file(self.table.source.path(index)))
        };
        let Some((cache, entries)) =
            self.cache.as_ref().and_then(|cache| Some((cache, cache.entries.get()?)))
        else {
            return load(clock);
        };
        let mut entry = lock(&entries[index]);
        let tile = match &*entry {
            Some(tile) => return Ok(tile.clone()),
            None => load(clock)?,
        };
        let take = |left: usize| left.checked_sub(tile.pixels.shape().len());
        if cache.bytes_left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).is_ok() {
            *entry = Some(tile.clone());
        }
        Ok(tile)
    }

    fn load(&self, index: usize, clock: &mut StageClock) -> Result<Arc<Tile>> {
        let Settings { imgsz, train, .. } = self.settings;
        let bytes = self.table.source.read(index)?;
        let row = self.table.row(index);
        let header = self.decoding.header(&bytes, row.path)?;
        clock.lap(READ);
        let upright = header.upright();
        let scale = imgsz as f64 / upright.height.max(upright.width) as f64;
        let [height, width] =
            [upright.height, upright.width].map(|side| ((side as f64 * scale).ceil() as usize).min(imgsz));
        // Validation is to have Ultralytics' pixels, which come from the whole image.
        let Decoded { mut image, from_upright } =
            header.decode(&bytes, if train { 1.0 / scale } else { 1.0 })?;
        let size = upright.resized(height, width);
        // The last row and column of a reduced image may cover less than the others, so labels go by way of its pixels.
        let decoded = image.shape();
        let to_size = from_upright.then(Matrix::scaling(
            width as f64 / decoded.width as f64,
            height as f64 / decoded.height as f64,
        ));
        if image.shape() != size && (!train || scale < 1.0) {
            let whole = std::mem::replace(&mut image, Image::new(size)?);
            resize(whole.view(), Filter::Linear, &mut image)?;
        }
        if upright.channels == 1 {
            image = converted(image.view(), 3, Dtype::U8)?;
        }
        let pixels = Planar::of(image.view())?;
        clock.lap(DECODE);
        let instances = self.instances(index, row.to_upright(&header).then(to_size))?;
        let warning = row.ambiguity(&header).map(|problem| problem.to_string());
        Ok(Arc::new(Tile { pixels, size: size.with_channels(3), upright, instances, warning }))
    }

    /// Without crowds, which YOLO's loss cannot ignore, and without repeated rows.
    fn instances(&self, index: usize, to_size: Matrix) -> Result<Vec<Instance>> {
        let Settings { task, single_cls, ref classes, .. } = self.settings;
        let wanted = Wanted {
            regions: matches!(task, Kind::Detect | Kind::Segment),
            keypoints: task == Kind::Pose,
            corners: task == Kind::Obb,
        };
        let mut kept: Vec<Instance> = Vec::new();
        for instance in Instance::all_in(&self.table, index, wanted)? {
            let is_wanted = !instance.is_crowd
                && classes.as_ref().is_none_or(|classes| classes.contains(&instance.label));
            if is_wanted && !kept.iter().any(|other| other.repeats(&instance)) {
                kept.push(instance);
            }
        }
        for instance in &mut kept {
            instance.label = if single_cls { 0 } else { instance.label };
            instance.apply(|point| to_size.apply(point));
        }
        Ok(kept)
    }
}
