//! Each kernel on a picture of VOC's size, at each SIMD level: `cargo bench -p stoker-image`.

use criterion::{Criterion, criterion_group, criterion_main};
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use stoker_image::colour::spaces::Space;
use stoker_image::colour::{hsv, lookup};
use stoker_image::filter::blur;
use stoker_image::geometry::letterbox::Canvas;
use stoker_image::geometry::pad::PadMode;
use stoker_image::geometry::resize::Filter;
use stoker_image::geometry::warp::{Frame, Interpolation, Projection};
use stoker_image::geometry::{pad, rearrange, resize, warp};
use stoker_image::{Border, Image, Matrix, Shape, codec};
use stoker_runtime::random::{Key, Purpose};
use stoker_runtime::simd;

const SHAPE: Shape = Shape::rgb(375, 500);
const TILT: Matrix = Matrix([[0.98, -0.1, 20.0], [0.1, 0.98, -15.0]]);

/// Waves with enough grain that their JPEG is as large as a photograph's.
fn picture() -> Image {
    let mut stream = Key::new(0, 0, Purpose::Augment).stream(0, 0);
    let mut image = Image::new(SHAPE).unwrap();
    for (y, row) in image.rows_mut().enumerate() {
        for (x, pixel) in row.chunks_mut(3).enumerate() {
            let grain = stream.unit() * 40.0;
            for (value, period) in pixel.iter_mut().zip([31.0, 47.0, 59.0]) {
                *value = (100.0 + 90.0 * (x as f64 / period).sin() * (y as f64 / period).cos() + grain) as u8;
            }
        }
    }
    image
}

fn jpeg(image: &Image, progressive: bool) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, 90);
    encoder.set_sampling_factor(SamplingFactor::R_4_2_0);
    encoder.set_progressive(progressive);
    encoder.encode(image.view().data(), SHAPE.width as u16, SHAPE.height as u16, ColorType::Rgb).unwrap();
    bytes
}

fn kernels(criterion: &mut Criterion) {
    let image = picture();
    let (source, sequential, progressive) = (image.view(), jpeg(&image, false), jpeg(&image, true));
    let table = [std::array::from_fn(|level| !(level as u8))];
    let canvas = Canvas {
        channels: 3,
        height: 640,
        width: 640,
        fill: [0; 3],
        mean: [0.5; 3],
        std: [0.25; 3],
        dtype: stoker_image::Dtype::F32,
        channels_last: false,
    };
    let placement = canvas.place(SHAPE);
    let to_source = placement.stretch(SHAPE).inverse().unwrap().then(TILT);
    let frames = vec![Frame { to_frame: to_source, shape: SHAPE, fill: [0; 3] }];
    let projection = Projection { frames, ..Projection::new(to_source) };
    let mut planes = stoker_runtime::Buffer::new(canvas.bytes()).unwrap();

    for level in simd::available() {
        simd::force(level).unwrap();
        let mut group = criterion.benchmark_group(level);
        let mut time = |name: &str, shape: Shape, kernel: &mut dyn FnMut(&mut Image)| {
            let mut target = Image::new(shape).unwrap();
            group.bench_function(name, |bencher| bencher.iter(|| kernel(&mut target)));
        };
        time("jpeg", SHAPE, &mut |target| {
            *target = codec::decode(&sequential, codec::Wanted::RGB, &mut || false).unwrap()
        });
        time("jpeg at half size", SHAPE, &mut |target| {
            *target = codec::decode(
                &sequential,
                codec::Wanted { at_least: Some((180, 250)), ..codec::Wanted::RGB },
                &mut || false,
            )
            .unwrap()
        });
        time("jpeg progressive", SHAPE, &mut |target| {
            *target = codec::decode(&progressive, codec::Wanted::RGB, &mut || false).unwrap()
        });
        time("lookup", SHAPE, &mut |target| lookup::apply(&table, None, target.data_mut()).unwrap());
        time("hue", SHAPE, &mut |target| hsv::shift(None, target.data_mut(), Space::Rgb, 9, 9).unwrap());
        time("flip", SHAPE, &mut |target| rearrange::flip_left_right(source, target));
        time("crop", Shape::rgb(300, 400), &mut |target| rearrange::crop(source, 9, 9, target));
        time("pad", canvas.shape(), &mut |target| {
            pad::pad(source, 9, 9, PadMode::Border(Border::Constant), 0.0, target).unwrap()
        });
        time("blur", SHAPE, &mut |target| {
            blur::gaussian(source, 2.0, 3, stoker_image::Border::Reflect, target).unwrap()
        });
        for filter in [Filter::Nearest, Filter::Linear, Filter::Area, Filter::Cubic] {
            time(&format!("resize {filter:?}"), Shape::rgb(224, 224), &mut |target| {
                resize::resize(source, filter, target).unwrap()
            });
        }
        for order in [Interpolation::Nearest, Interpolation::Linear, Interpolation::Cubic] {
            time(&format!("warp {order:?}"), SHAPE, &mut |target| {
                warp::warp(source, warp::Map::Affine(TILT), order, Border::Constant, &[0.0; 3], target)
                    .unwrap()
            });
        }
        time("letterbox", SHAPE, &mut |_| canvas.draw(source, &projection, placement, &mut planes).unwrap());
    }
}

criterion_group!(benches, kernels);
criterion_main!(benches);
