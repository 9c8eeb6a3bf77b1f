//! One image or a mosaic of four, and the warp that takes it to the output. The mosaic's canvas exists only as
//! coordinates: each output pixel is sampled once, from the image that it shows.

use std::sync::Arc;

use stoker_image::buffer::planar::PlanarMut;
use stoker_image::geometry::paste::paste;
use stoker_image::geometry::polygon::{self, Edges};
use stoker_image::{Matrix, Projective, Shape};
use stoker_runtime::Result;
use stoker_runtime::random::Stream;

use super::tiles::Tile;
use super::{FILL, Settings, Yolo};
use crate::tasks::instances::Instance;
use crate::{Request, StageClock};

/// A box is kept if its sides are longer than this, and neither is so many times the other.
const LEAST_SIDE: f64 = 2.0;
const MOST_ASPECT: f64 = 100.0;

/// The draws of one sample.
pub struct Draws<'a> {
    task: &'a Yolo,
    request: Request<'a>,
    pub stream: Stream,
    pub clock: &'a mut StageClock,
    output: Shape,
    /// The flips come last in the recipe. They are drawn first, so that every warp can include them.
    flips: [bool; 2],
}

#[derive(Clone)]
pub struct Scene {
    /// Each with its top left corner on the canvas.
    tiles: Vec<(Arc<Tile>, [f64; 2])>,
    pub canvas: Edges,
    pub to_output: Projective,
    scale: f64,
}

impl<'a> Draws<'a> {
    pub fn new(
        task: &'a Yolo,
        request: Request<'a>,
        mut stream: Stream,
        output: Shape,
        clock: &'a mut StageClock,
    ) -> Self {
        let flips =
            [task.settings.fliplr, task.settings.flipud].map(|probability| stream.unit() < probability);
        Self { task, request, stream, clock, output, flips }
    }

    pub fn settings(&self) -> &'a Settings {
        &self.task.settings
    }

    pub fn is_mirrored(&self) -> bool {
        self.flips[0] != self.flips[1]
    }

    pub fn happens(&mut self, probability: f64) -> bool {
        self.stream.unit() < probability
    }

    pub fn around_zero(&mut self, reach: f64) -> f64 {
        (2.0 * self.stream.unit() - 1.0) * reach
    }

    /// `fallback` stands in if no neighbour can be loaded.
    pub fn partner(&mut self, fallback: &Arc<Tile>) -> Result<Arc<Tile>> {
        let partner = self.task.tiles.partner(self.request, &mut self.stream, self.clock)?;
        Ok(partner.unwrap_or_else(|| fallback.clone()))
    }

    pub fn scene(&mut self, main: Arc<Tile>) -> Result<Scene> {
        let settings = self.settings();
        let mut scene = Scene::alone(main.clone(), Matrix::IDENTITY.into());
        if self.happens(settings.mosaic) {
            let side = settings.imgsz as f64;
            let [x, y] = [(); 2].map(|()| (side + self.around_zero(side / 2.0)).floor());
            scene.canvas = [0.0, 0.0, 2.0 * side, 2.0 * side];
            scene.tiles.clear();
            for corner in 0..4 {
                let tile = if corner == 0 { main.clone() } else { self.partner(&main)? };
                let left = if corner % 2 == 0 { x - tile.size.width as f64 } else { x };
                let top = if corner < 2 { y - tile.size.height as f64 } else { y };
                scene.tiles.push((tile, [left, top]));
            }
        }
        let [least, most] = settings.scale;
        scene.scale = least + (most - least) * self.stream.unit();
        scene.to_output = self.warp(scene.canvas, scene.scale);
        Ok(scene)
    }

    fn warp(&mut self, [_, _, right, bottom]: Edges, scale: f64) -> Projective {
        let (settings, sides) =
            (self.settings(), [self.output.width, self.output.height].map(|side| side as f64));
        let [tilt_x, tilt_y] = [(); 2].map(|()| self.around_zero(settings.perspective));
        let (sin, cos) = self.around_zero(settings.degrees).to_radians().sin_cos();
        let [shear_x, shear_y] = [(); 2].map(|()| self.around_zero(settings.shear).to_radians().tan());
        let [x, y] = sides.map(|side| (0.5 + self.around_zero(settings.translate)) * side);
        let [[flip_x, shift_x], [flip_y, shift_y]] =
            [0, 1].map(|axis| if self.flips[axis] { [-1.0, sides[axis]] } else { [1.0, 0.0] });
        Projective::from(Matrix::translation(-right / 2.0, -bottom / 2.0))
            .then(Projective([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [tilt_x, tilt_y, 1.0]]))
            .then(Matrix([[scale * cos, scale * sin, 0.0], [-scale * sin, scale * cos, 0.0]]))
            .then(Matrix([[1.0, shear_x, x], [shear_y, 1.0, y]]))
            .then(Matrix([[flip_x, 0.0, shift_x], [0.0, flip_y, shift_y]]))
    }
}

pub fn edges(shape: Shape) -> Edges {
    [0.0, 0.0, shape.width as f64, shape.height as f64]
}

impl Scene {
    pub fn alone(tile: Arc<Tile>, to_output: Projective) -> Self {
        Self { canvas: edges(tile.size), tiles: vec![(tile, [0.0; 2])], to_output, scale: 1.0 }
    }

    pub fn render(&self, image: &mut PlanarMut<'_>) -> Result<()> {
        image.data.fill(FILL);
        let Some(to_canvas) = self.to_output.inverse() else { return Ok(()) };
        for (tile, [left, top]) in &self.tiles {
            let (pixels, size) = (tile.pixels.shape(), tile.size);
            let to_pixels = Matrix::translation(-left, -top).then(Matrix::scaling(
                pixels.width as f64 / size.width as f64,
                pixels.height as f64 / size.height as f64,
            ));
            if let Some(shown) = polygon::overlap(to_pixels.bounds(self.canvas), edges(pixels)) {
                paste(&tile.pixels, to_canvas.then(to_pixels), shown, image)?;
            }
        }
        Ok(())
    }

    /// What the canvas shows of each instance.
    pub fn on_canvas(&self) -> Vec<Instance> {
        let placed = self.tiles.iter().flat_map(|(tile, [left, top])| {
            tile.instances.iter().cloned().filter_map(move |mut instance| {
                instance.apply(|[x, y]| [x + left, y + top]);
                instance.clip(self.canvas).then_some(instance)
            })
        });
        placed.collect()
    }

    /// Takes instances from the canvas to an output of `shape`, and drops those of which too little is left.
    pub fn survivors(&self, mut instances: Vec<Instance>, shape: Shape) -> Vec<Instance> {
        instances.retain_mut(|instance| {
            // An outline gives a tight box for any part of its object, so less of it has to remain.
            let least_share = if instance.is_outlined() { 0.01 } else { 0.1 };
            let least_area = least_share * polygon::area(instance.bounds) * self.scale * self.scale;
            instance.apply(|point| self.to_output.apply(point));
            instance.clip(edges(shape)) && {
                let [x1, y1, x2, y2] = instance.bounds;
                let (short, long) = (f64::min(x2 - x1, y2 - y1), f64::max(x2 - x1, y2 - y1));
                short > LEAST_SIDE && long < MOST_ASPECT * short && short * long > least_area
            }
        });
        instances
    }

    /// For validation, which keeps every instance whole.
    pub fn unfiltered_instances(&self) -> Vec<Instance> {
        let mut instances = self.tiles[0].0.instances.clone();
        instances.iter_mut().for_each(|instance| instance.apply(|point| self.to_output.apply(point)));
        instances
    }
}
