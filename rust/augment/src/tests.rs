//! Tests from a description to pixels and labels. The kernels are compared with their NumPy twins from Python.

use serde_json::{Value as Json, json};
use stoker_image::{Dtype, Shape, View};

use crate::batch::{ArrayColumn, Batch, Coordinates, Labels, Pixels};
use crate::{DrawContext, DrawKey, NoPython, Parameter, Program, Subject};

const SHAPE: Shape = Shape { height: 24, width: 32, channels: 3 };

fn node(node: Json, children: &[Json]) -> Json {
    json!({"name": "tested", "activated": true, "node": node, "children": children})
}

fn operation(name: &str, fields: Json) -> Json {
    node(json!({"operation": {name: fields}}), &[])
}

fn program(description: &Json) -> Program {
    Program::from_json(&description.to_string()).unwrap()
}

fn key(position: u64) -> DrawKey {
    DrawKey { seed: 7, position }
}

/// Every operation that moves labels by an affine map, with arguments that keep the middle of the image in view.
fn moving_operations() -> Vec<Json> {
    let pair = |first: f64, second: f64| json!([{"float": first}, {"float": second}]);
    let resampling = json!({"order": {"int": 1}, "mode": {"text": "constant"}, "cval": {"int": 0}});
    let crop = |region: Json| operation("resized_crop", json!({"height": 30, "width": 40, "region": region}));
    vec![
        operation("flip_left_right", json!({"p": {"int": 1}})),
        operation("flip_up_down", json!({"p": {"int": 1}})),
        operation(
            "quarter_turns",
            json!({"k": {"discrete_uniform": [{"int": 1}, {"int": 3}]}, "keep_size": false}),
        ),
        operation(
            "resize",
            json!({"size": pair(2.0, 1.5), "shorter_first": false, "interpolation": {"text": "linear"}}),
        ),
        operation(
            "crop_and_pad",
            json!({"sides": {"independent": {"discrete_uniform": [{"int": -4}, {"int": 4}]}}, "in_pixels": true,
                   "pad_mode": {"text": "constant"}, "pad_cval": {"int": 0}, "keep_size": false}),
        ),
        operation(
            "affine",
            json!({"scale": pair(1.2, 1.1), "translate": pair(2.0, -1.0), "translate_in_pixels": true,
                   "rotate": {"uniform": pair(-30.0, 30.0)}, "shear": pair(5.0, 0.0), "resampling": resampling,
                   "fit_output": false}),
        ),
        crop(json!({"random": {"scale": [0.8, 1.0], "ratio": [1.0, 1.5], "flip": 0.5}})),
        crop(json!({"centre": {"share": 0.875}})),
    ]
}

/// Runs `rows` copies of a bright square around (13, 11), and gives each one's centre of brightness and keypoint.
fn run_square(program: &Program, position: u64, rows: usize) -> Vec<([f64; 2], [f32; 2])> {
    let is_lit =
        |pixel: usize| (11..15).contains(&(pixel % SHAPE.width)) && (9..13).contains(&(pixel / SHAPE.width));
    let pixels: Vec<u8> = (0..SHAPE.len()).map(|index| 255 * u8::from(is_lit(index / 3))).collect();
    let views = vec![(View::new(SHAPE, &pixels).unwrap(), SHAPE); rows];
    let labels =
        |row| Labels { row, frame: SHAPE.into(), coordinates: Coordinates::Points(vec![[13.0, 11.0]]) };
    let arrays = vec![ArrayColumn { subject: Subject::Image, views, stacked: false }];
    let batch = Batch { rows, arrays, labels: (0..rows).map(labels).collect() };
    let outcome = program.run(&[(0, key(position))], batch, &NoPython, &|| Ok(1), &mut || false).unwrap();
    let (Pixels::Separate(images), _) = &outcome.arrays[0] else { panic!("the images were stacked") };
    let measure = |(image, labels): (&stoker_image::Image, &Labels)| {
        let Coordinates::Points(points) = &labels.coordinates else { panic!("the keypoint was lost") };
        assert_eq!(labels.frame.shape, image.shape());
        let (width, mut sums) = (image.shape().width, [0.0; 3]);
        for (pixel, &level) in image.view().data().iter().step_by(3).enumerate() {
            let terms = [(pixel % width) as f64 + 0.5, (pixel / width) as f64 + 0.5, 1.0];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term * f64::from(level));
        }
        ([sums[0] / sums[2], sums[1] / sums[2]], points[0])
    };
    images.iter().zip(&outcome.labels).map(measure).collect()
}

#[test]
fn a_keypoint_stays_on_its_pixels() {
    for description in moving_operations() {
        for ([x, y], [key_x, key_y]) in run_square(&program(&description), 0, 8) {
            assert!((x - f64::from(key_x)).hypot(y - f64::from(key_y)) < 0.15, "{description}: {x}, {y}");
        }
    }
}

#[test]
fn a_row_draws_by_its_position_alone() {
    let some = json!({"some_of": {"count": {"int": 2}, "random_order": true}});
    let program = program(&node(some, &moving_operations()));
    let together = run_square(&program, 100, 10);
    assert_eq!(together, Vec::from_iter((100..110).map(|position| run_square(&program, position, 1)[0])));
    assert!(together.iter().any(|row| *row != together[0]));
}

#[test]
fn a_plans_matrix_moves_points_as_its_steps_do() {
    let all =
        program(&node(json!({"some_of": {"count": null, "random_order": false}}), &moving_operations()));
    let (plan, _) = all.draw_image(key(0), (SHAPE, stoker_image::Dtype::U8), Vec::new).unwrap();
    let ([x, y], [key_x, key_y]) = (plan.matrix().unwrap().apply([13.0, 11.0]), run_square(&all, 0, 1)[0].1);
    assert!((x - f64::from(key_x)).hypot(y - f64::from(key_y)) < 1e-3);
}

#[test]
fn a_plan_that_bends_has_no_matrix() {
    let polar = program(&node(json!({"around": {"polar": {}}}), &[]));
    assert!(
        polar.draw_image(key(0), (SHAPE, stoker_image::Dtype::U8), Vec::new).unwrap().0.matrix().is_none()
    );
}

#[test]
fn distributions_have_their_moments() {
    let ends = json!([{"float": 2.0}, {"float": 5.0}]);
    for (description, mean, variance) in [
        (json!({"uniform": ends}), 3.5, 0.75),
        (json!({"discrete_uniform": ends}), 3.5, 1.25),
        (json!({"normal": ends}), 2.0, 25.0),
        (json!({"laplace": ends}), 2.0, 50.0),
        (json!({"binomial": {"float": 0.3}}), 0.3, 0.21),
        (json!({"poisson": {"float": 40.0}}), 40.0, 40.0),
        (json!({"chi_square": {"int": 3}}), 3.0, 6.0),
    ] {
        let (parameter, keys) = (Parameter::from_json(&description.to_string()).unwrap(), [(0, key(0))]);
        let drawn = parameter.sample(&DrawContext::new(&keys, 1, &NoPython), &[40_000]).unwrap();
        let average = |of: &dyn Fn(f64) -> f64| {
            drawn.iter().map(|one| of(one.number().unwrap())).sum::<f64>() / 40_000.0
        };
        assert!((average(&|x| x) - mean).abs() < 0.02 * f64::sqrt(variance), "{description}");
        assert!((average(&|x| (x - mean).powi(2)) / variance - 1.0).abs() < 0.05, "{description}");
    }
}

#[test]
fn descriptions_that_cannot_run_are_refused_in_words() {
    let refusal = |description: &Json| Program::from_json(&description.to_string()).unwrap_err().to_string();
    let all = json!({"some_of": {"count": null, "random_order": false}});
    let deep = (0..70).fold(node(all.clone(), &[]), |inner, _| node(all.clone(), &[inner]));
    assert!(refusal(&deep).contains("nested too deeply"));
    assert!(refusal(&operation("unheard_of", json!({}))).contains("cannot use this augmenter"));
    let (step, keys) = (program(&node(json!("python"), &[])), [(0, key(0))]);
    let error = step.peek(&DrawContext::new(&keys, 1, &NoPython), SHAPE, Dtype::U8).unwrap_err();
    assert_eq!(error.to_string(), "tested: is written in Python, and cannot run here");
}
