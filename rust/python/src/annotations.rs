use std::sync::Arc;

use pyo3::prelude::*;

#[pyclass(frozen, module = "stoker._native")]
pub struct Table(pub Arc<stoker_annotations::Table>);

#[pymethods]
impl Table {
    fn __len__(&self) -> usize {
        self.0.len()
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Table>()
}
