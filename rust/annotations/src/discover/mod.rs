//! Finding what a path holds besides its label files: the images, the splits and the numbering of classes.

pub mod locate;
pub mod lookalikes;
pub mod numbering;
pub mod splits;
pub mod twins;
