//! A picture, decoded whole, as deep grey, reduced and in part, and as a class map.
#![no_main]

use stoker_fuzz::{accepted, prepare};
use stoker_image::Dtype;
use stoker_image::codec::{Header, decode_class_map};

libfuzzer_sys::fuzz_target!(init: prepare(), |data: &[u8]| {
    let Some(header) = accepted(Header::of_bytes(data)) else { return };
    if let Some(decoded) = accepted(header.decode(data, 1.0)) {
        assert_eq!(decoded.image.shape(), header.upright());
    }
    if let Some(grey) = accepted(header.with_channels(1).with_dtype(Dtype::F32).decode(data, 1.0)) {
        assert_eq!(grey.image.shape(), header.upright().with_channels(1));
    }
    if let Some(map) = accepted(decode_class_map(data)) {
        assert_eq!(map.shape(), header.stored.with_channels(1));
    }
    let (width, height) = (header.upright().width as f64, header.upright().height as f64);
    let part = [(width / 2.0).floor(), (height / 3.0).floor(), width, height];
    accepted(header.decode_part(data, f64::from(1 << (data.len() % 4)), Some(part)));
});
