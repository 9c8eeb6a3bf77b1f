//! Finding what a path holds besides its label files: the images and the splits.

pub mod locate;
pub mod splits;
pub mod twins;
