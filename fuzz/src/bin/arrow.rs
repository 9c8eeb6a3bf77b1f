//! An Arrow stream: its first rows are stacked, and written out again.
#![no_main]

use std::sync::Arc;

use stoker_fuzz::{accepted, prepare};
use stoker_table::{Column, Part, Rows, Stack, Stream, Writer};

libfuzzer_sys::fuzz_target!(init: prepare(), |data: &[u8]| {
    let Some(stream) = accepted(Stream::new(data.to_vec(), "data".as_ref())).map(Arc::new) else { return };
    let rows = Rows::Steps { start: 0, step: 1, count: stream.rows().min(40) };
    let fields = stream.columns.children.iter().enumerate();
    let columns = fields.map(|(position, field)| Column::new(vec![Part { stream: stream.clone(), path: vec![position] }], field.clone()));
    let Some(columns) = accepted(columns.collect::<Result<Vec<_>, _>>()) else { return };
    for column in &columns {
        let runs = column.runs(rows).unwrap();
        if let Some(stack) = accepted(Stack::plan(&column.field, &runs, true)).flatten() {
            stack.copy_into(&mut vec![0; stack.bytes()]);
        }
    }
    let Some(mut writer) = accepted(Writer::new(&stream.columns, None, None, 16)) else { return };
    let chosen: Vec<_> = columns.iter().map(|column| (column, rows)).collect();
    if accepted(writer.copy(&chosen, &mut || false)).is_some() && !columns.is_empty() {
        writer.finish().unwrap();
        assert_eq!(Stream::new(writer.take_bytes(), "copy".as_ref()).unwrap().rows(), rows.count());
    }
});
