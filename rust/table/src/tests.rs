//! Rows go through the writer and come back from the stream.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use stoker_runtime::Result;
use stoker_runtime::simd::at_every_level;

use crate::{Cell, Column, Field, Number, Part, Rows, Scalar, Stack, Stream, Value, View, Writer};

const LAYOUT: &str = r#"{"dtype": "struct", "children": [
    {"name": "text", "dtype": "string"},
    {"name": "pair", "dtype": "list", "children": [{"name": "item", "dtype": "int16"}]}]}"#;

impl Value for &Json {
    fn view(&self, _: &Field) -> Result<View<'_, Self>> {
        Ok(match self {
            Json::Null => View::Null,
            Json::Bool(flag) => View::Scalar(Scalar::Bool(*flag), Number::Bool),
            Json::Number(number) => View::Scalar(Scalar::Int(number.as_i128().unwrap()), Number::I64),
            Json::String(text) => View::Text(text),
            Json::Array(items) => View::Items(items.len()),
            Json::Object(members) => View::Members(members.len()),
        })
    }

    fn item(&self, index: usize) -> Result<Self> {
        Ok(&self[index])
    }

    fn member(&self, name: &str) -> Result<Option<Self>> {
        Ok(self.get(name))
    }

    fn member_names(&self) -> Vec<String> {
        self.as_object().unwrap().keys().cloned().collect()
    }
}

fn as_json(cell: Cell<'_>) -> Json {
    match cell.read().unwrap() {
        View::Null => Json::Null,
        View::Text(text) => json!(text),
        View::Scalar(Scalar::Int(number), _) => json!(number as i64),
        View::Items(count) => (0..count).map(|index| as_json(cell.item(index).unwrap())).collect(),
        _ => unreachable!("the layout has no other kind"),
    }
}

fn rows() -> Vec<Json> {
    (0..10).map(|n| json!({"text": (n % 3 > 0).then(|| "é".repeat(n)), "pair": [n, -(n as i64)]})).collect()
}

/// In batches of four rows. Gives the stream, and how many rows were refused.
fn written(rows: &[Json]) -> (Vec<u8>, usize) {
    let mut writer = Writer::new(&Field::from_json(LAYOUT).unwrap(), None, None, 4).unwrap();
    let refused = rows.iter().filter(|row| writer.write(row, &mut |slow| slow()).is_err()).count();
    writer.finish().unwrap();
    (writer.take_bytes(), refused)
}

fn column(bytes: Vec<u8>, position: usize) -> Column {
    let stream = Arc::new(Stream::new(bytes, Path::new("test")).unwrap());
    Column::new(
        vec![Part { stream, path: vec![position] }],
        Field::from_json(LAYOUT).unwrap().children.remove(position),
    )
    .unwrap()
}

#[test]
fn every_row_comes_back() {
    for (position, name) in ["text", "pair"].into_iter().enumerate() {
        let column = column(written(&rows()).0, position);
        for (index, row) in rows().iter().enumerate() {
            assert_eq!(as_json(column.cell(index).unwrap()), row[name]);
        }
        assert!(column.cell(10).is_err());
    }
}

#[test]
fn a_row_that_is_refused_leaves_no_trace() {
    let mut with_misfit = rows();
    with_misfit.insert(5, json!({"text": "fits", "pair": [1, 40_000]}));
    assert_eq!(written(&with_misfit), (written(&rows()).0, 1));
}

#[test]
fn rows_of_several_batches_are_stacked_and_widened() {
    let column = column(written(&rows()).0, 1);
    at_every_level(|| {
        let runs = column.runs(Rows::Listed(&[9, 3, 4, 0])).unwrap();
        let stack = Stack::plan(&column.field, &runs, true).unwrap().unwrap();
        let mut bytes = vec![0; stack.bytes()];
        stack.copy_into(&mut bytes);
        assert_eq!((&stack.shape[..], stack.number), (&[4, 2][..], Number::I64));
        assert_eq!(bytes, [9i64, -9, 3, -3, 4, -4, 0, 0].map(i64::to_le_bytes).concat());
    });
}

#[test]
fn a_stream_that_is_cut_anywhere_is_refused() {
    let bytes = written(&rows()).0;
    for len in 0..bytes.len() {
        assert!(Stream::new(bytes[..len].to_vec(), Path::new("test")).is_err(), "{len} bytes");
    }
}
