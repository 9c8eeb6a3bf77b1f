//! The runner for programs with steps in Python. It walks the tree with a whole batch, runs each native subtree in one
//! call, and yields to a [`Host`] in between. Every node draws what it would draw in one native call.

use std::collections::BTreeMap;

use stoker_image::Shape;
use stoker_runtime::Result;
use stoker_runtime::cancel::Interrupt;

use super::batch::{Batch, Keys, Outcome, Threads};
use super::wrapping::Wrapping;
use super::{Node, Program};
use crate::operations::masks::Mask;
use crate::operations::wrappers::Wrapper;
use crate::plan::field::Field;
use crate::{DrawContext, DrawKey, PythonParameter};

/// Which rows of a whole batch a part of it has. Draws go by these numbers.
pub struct Selection {
    pub numbers: Vec<usize>,
    pub total: usize,
}

/// Native work on a batch, given the results that a host has for a wrapper's children.
pub type Work<'w> = &'w (dyn Fn(Batch<'_>, &[Batch<'_>], Interrupt<'_>) -> Result<Outcome> + Sync);

/// Holds the data in whatever form its steps need, and runs those steps. The runner enters a node before any call that
/// is about that node.
pub trait Host {
    type Rows;

    /// Whether the host must enter every node, so that no subtree may run in one call.
    fn watches_every_node(&self) -> bool;
    /// Goes to that child of the current node, or to the root.
    fn enter(&self, child: Option<usize>, rows: Self::Rows) -> Result<Self::Rows>;
    /// Goes back to the parent. `ran_natively` says that the whole node ran in one call.
    fn leave(&self, rows: Self::Rows, ran_natively: bool) -> Result<Self::Rows>;
    /// Runs the current node.
    fn step(&self, key: DrawKey, rows: Self::Rows) -> Result<Self::Rows>;
    /// The current blend's mask for each row.
    fn masks(&self, key: DrawKey, rows: &Self::Rows) -> Result<Vec<(Shape, Vec<f32>)>>;

    fn selection(&self, rows: &Self::Rows) -> Result<Selection>;
    fn select(&self, rows: &Self::Rows, indices: &[usize]) -> Result<Self::Rows>;
    fn merge(&self, rows: Self::Rows, indices: &[usize], part: Self::Rows) -> Result<Self::Rows>;
    /// Lends `rows` and `results` to `work` as arrays, and gives its outcome as new rows.
    fn native(&self, rows: &Self::Rows, results: &[Self::Rows], work: Work<'_>) -> Result<Self::Rows>;
}

struct Runner<'a, H> {
    host: &'a H,
    keys: Keys<'a>,
    python: &'a dyn PythonParameter,
    threads: Threads<'a>,
}

impl Program {
    pub fn run_with_host<H: Host>(
        &self,
        host: &H,
        keys: Keys<'_>,
        rows: H::Rows,
        python: &dyn PythonParameter,
        threads: Threads<'_>,
    ) -> Result<H::Rows> {
        let key = DrawContext::new(keys, 0, python).root()?;
        Runner { host, keys, python, threads }.visit(self, None, key, rows)
    }

    fn is_native(&self) -> bool {
        !self.uses_host && self.children.iter().all(Self::is_native)
    }
}

impl<H: Host> Runner<'_, H> {
    fn visit(&self, node: &Program, index: Option<usize>, key: DrawKey, rows: H::Rows) -> Result<H::Rows> {
        let (host, threads) = (self.host, self.threads);
        let rows = host.enter(index, rows)?;
        let Selection { numbers, total } = host.selection(&rows)?;
        let context = DrawContext::new(self.keys, total, self.python);
        let in_one_call = node.is_native() && (node.children.is_empty() || !host.watches_every_node());
        let rows = match &node.node {
            Node::Python => host.step(key, rows)?,
            _ if !node.activated || numbers.is_empty() => return host.leave(rows, false),
            _ if in_one_call => host.native(&rows, &[], &|batch, _, interrupt| {
                let number = |row: usize| numbers.get(row).copied().unwrap_or(row);
                batch
                    .plan(&|row, builder| node.draw(&context, key, number(row), builder))?
                    .execute(threads, interrupt)
            })?,
            Node::Around(wrapper) => {
                let masks = if node.uses_host { host.masks(key, &rows)? } else { Vec::new() };
                let blend =
                    |(shape, values)| Wrapper::Blend { mask: Mask::Given(Field::Values { shape, values }) };
                let by_row = masks.into_iter().map(blend).collect();
                self.wrap(
                    &Wrapping { node, wrapper, by_row, context: &context, key, numbers: &numbers },
                    rows,
                )?
            }
            _ if node.uses_host => host.step(key, rows)?,
            Node::SomeOf { .. } | Node::Sometimes { .. } | Node::Operation(_) => {
                let orders =
                    numbers.iter().map(|&row| node.choose(&context, key, row)).collect::<Result<_>>()?;
                self.in_order(node, key, orders, rows)?
            }
        };
        host.leave(rows, in_one_call)
    }

    fn visit_child(&self, parent: &Program, index: usize, key: DrawKey, rows: H::Rows) -> Result<H::Rows> {
        let child = &parent.children[index];
        self.visit(child, Some(index), child.key_under(key, index, self.keys), rows)
    }

    /// Takes each row through the children in its order. The earliest child that any row waits for runs next, so that
    /// in a fixed order each child is called once.
    fn in_order(
        &self,
        node: &Program,
        key: DrawKey,
        orders: Vec<Vec<usize>>,
        mut rows: H::Rows,
    ) -> Result<H::Rows> {
        let mut orders: Vec<_> = orders.into_iter().map(Vec::into_iter).collect();
        let (mut waiting, mut ready) =
            (BTreeMap::<usize, Vec<usize>>::new(), Vec::from_iter(0..orders.len()));
        loop {
            for row in ready {
                orders[row].next().into_iter().for_each(|child| waiting.entry(child).or_default().push(row));
            }
            let Some((child, mut chosen)) = waiting.pop_first() else { return Ok(rows) };
            chosen.sort_unstable();
            rows = if chosen.len() == orders.len() {
                self.visit_child(node, child, key, rows)?
            } else {
                let part = self.visit_child(node, child, key, self.host.select(&rows, &chosen)?)?;
                self.host.merge(rows, &chosen, part)?
            };
            ready = chosen;
        }
    }

    fn wrap(&self, wrapping: &Wrapping<'_>, rows: H::Rows) -> Result<H::Rows> {
        let (host, threads) = (self.host, self.threads);
        let run_child = |index| {
            let input = host.native(&rows, &[], &|batch, _, interrupt| {
                wrapping.plan_up_to_child(index, batch)?.execute(threads, interrupt)
            })?;
            self.visit_child(wrapping.node, index, wrapping.key, input)
        };
        let results = (0..wrapping.node.children.len()).map(run_child).collect::<Result<Vec<_>>>()?;
        host.native(&rows, &results, &|batch, results, interrupt| {
            wrapping.plan_after_children(batch, results)?.execute(threads, interrupt)
        })
    }
}
