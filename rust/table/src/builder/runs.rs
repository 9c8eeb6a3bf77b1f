//! Copying neighbouring values of a stored column at once, where that gives what pushing each would.

use std::ops::Range;

use stoker_runtime::Result;

use super::Builder;
use crate::{Cell, Kind, Node};

impl Builder {
    /// An error need not name the value at fault; `push` does.
    pub fn push_run(&mut self, node: Node<'_>, range: Range<usize>) -> Result<()> {
        let is_whole = range.len() > 1 && !node.has_nulls(range.clone());
        let same_keys = || node.field.children.iter().map(|child| &child.name).eq(self.keys());
        match (&node.field.kind, &self.field.kind) {
            (&Kind::Number(from), Kind::Number(_)) if is_whole => {
                let bytes = &node.values()[range.start * from.width()..range.end * from.width()];
                self.push_dense(from, range.len(), &[], bytes)
            }
            (Kind::Text { .. }, Kind::Text { .. }) if is_whole => {
                node.check_text(range.clone())?;
                let span = self.close_like(node, range)?;
                self.values.push(&node.values()[span])
            }
            // The offsets of deeper lists are even as a rule, and `push` makes those without reading them.
            (Kind::List { .. }, Kind::List { .. })
                if is_whole && self.field.length().is_none() && !node.field.children[0].is_list() =>
            {
                let span = self.close_like(node, range)?;
                self.children[0].push_run(node.child(0), span)
            }
            (Kind::Struct, Kind::Struct) if is_whole && same_keys() => {
                self.len += range.len();
                let mut members = self.children.iter_mut().enumerate();
                members.try_for_each(|(position, child)| child.push_run(node.child(position), range.clone()))
            }
            _ => range.into_iter().try_for_each(|index| self.push(&Cell { node, index })),
        }
    }

    fn keys(&self) -> impl Iterator<Item = &String> {
        self.field.children.iter().map(|child| &child.name)
    }

    /// Ends a value for each of `range`, as long as that one, and gives where their items or bytes lie.
    fn close_like(&mut self, node: Node<'_>, range: Range<usize>) -> Result<Range<usize>> {
        let (span, start) = (node.span(range.clone())?, self.offset(self.len));
        self.check_end(start + span.len())?;
        let width = self.field.kind.offset_width();
        if self.offsets.is_empty() {
            self.offsets.grow(width)?.fill(0);
        }
        let offsets = self.offsets.grow(range.len() * width)?;
        for (offset, index) in offsets.chunks_exact_mut(width).zip(range.clone()) {
            let end = start + node.span(index..index + 1)?.end - span.start;
            match width {
                4 => offset.copy_from_slice(&(end as u32).to_le_bytes()),
                _ => offset.copy_from_slice(&(end as u64).to_le_bytes()),
            }
        }
        self.len += range.len();
        Ok(span)
    }
}
