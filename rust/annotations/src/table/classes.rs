//! Looking labels up by the names of their classes.

use crate::problem::{Checked, quoted};

/// A list of classes that is known before the boxes are read.
pub struct Classes {
    pub names: Vec<String>,
    labels: hashbrown::HashMap<String, i64>,
}

impl Classes {
    pub fn new(names: Vec<String>) -> Self {
        // In reverse, so that a repeated name keeps its first label.
        let labels =
            names.iter().enumerate().rev().map(|(label, name)| (name.clone(), label as i64)).collect();
        Self { names, labels }
    }

    pub fn label(&self, name: &str) -> Checked<i64> {
        self.labels.get(name).copied().ok_or_else(|| format!("the class {} is not in classes=", quoted(name)))
    }
}
