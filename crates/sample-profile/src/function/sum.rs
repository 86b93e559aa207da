//! Adding functions up.

use std::cmp::{Ordering, Reverse};

use profile_core::count::Adder;
use smallvec::SmallVec;

use super::{Counted, Function, Instance};

/// A running total of functions that have one key.
///
/// An addition rewrites the whole total. So that many small records do not each pay for a large
/// one, they are first added up among themselves.
#[derive(Debug)]
pub(crate) struct Sum {
    large: Function,
    small: Option<Box<Sum>>,
}

impl Sum {
    pub(crate) fn new(first: Function) -> Sum {
        Sum { large: first, small: None }
    }

    /// The sum of `first` and `others`, with the key of `first`.
    pub(crate) fn of<'a>(
        first: Function,
        others: impl Iterator<Item = &'a Function>,
        scratch: &mut Function,
        adder: &mut Adder,
    ) -> Function {
        let mut sum = Sum::new(first);
        others.for_each(|function| sum.add(function, scratch, adder));
        sum.finish(scratch, adder)
    }

    /// A part of the sum, which has its key.
    #[inline]
    pub(crate) fn key(&self) -> &Function {
        &self.large
    }

    /// Adds `function`. `scratch` is any function, and is overwritten.
    pub(crate) fn add(&mut self, function: &Function, scratch: &mut Function, adder: &mut Adder) {
        let size = self.large.size();
        if size < 64 + 8 * function.size() {
            return self.large.add(function, scratch, adder);
        }
        // Each level is at most a quarter of the one above, so this recursion is shallow.
        match &mut self.small {
            Some(small) => small.add(function, scratch, adder),
            None => self.small = Some(Box::new(Sum::new(function.clone()))),
        }
        if let Some(small) = self.small.take_if(|small| 4 * small.large.size() > size) {
            self.large.add(&small.finish(scratch, adder), scratch, adder);
        }
    }

    pub(crate) fn finish(mut self, scratch: &mut Function, adder: &mut Adder) -> Function {
        if let Some(small) = self.small {
            self.large.add(&small.finish(scratch, adder), scratch, adder);
        }
        self.large
    }
}

impl Function {
    /// Adds the counts of `other`, whatever its name and context.
    pub(super) fn add(&mut self, other: &Function, scratch: &mut Function, adder: &mut Adder) {
        adder.add(&mut self.head, other.head);
        self.timestamp = self.timestamp.into_iter().chain(other.timestamp).min();
        scratch.clear();
        scratch.push_sum(self.root(), other.root(), adder);
        // Both trees are in preorder. Of two nodes at different depths the deeper comes first, and
        // two at the same depth are siblings in the sum.
        let (mut ours, mut theirs) = (1, 1);
        while let (Some(a), Some(b)) = (self.nodes.get(ours), other.nodes.get(theirs)) {
            let order = (Reverse(a.depth), a.key()).cmp(&(Reverse(b.depth), b.key()));
            match order {
                Ordering::Less => scratch.push_copy(self.instance(ours)),
                Ordering::Greater => scratch.push_copy(other.instance(theirs)),
                Ordering::Equal => {
                    scratch.push_sum(self.instance(ours), other.instance(theirs), adder);
                }
            }
            ours += usize::from(order.is_le());
            theirs += usize::from(order.is_ge());
        }
        (ours..self.nodes.len()).for_each(|index| scratch.push_copy(self.instance(index)));
        (theirs..other.nodes.len()).for_each(|index| scratch.push_copy(other.instance(index)));

        if self.nodes.len() == scratch.nodes.len() {
            self.nodes.copy_from_slice(&scratch.nodes);
        } else {
            self.nodes = SmallVec::from_slice(&scratch.nodes);
        }
        replace(&mut self.lines, &scratch.lines);
        replace(&mut self.targets, &scratch.targets);
    }

    #[inline]
    fn push_copy(&mut self, instance: Instance<'_>) {
        self.push_node(*instance.node);
        self.lines.extend(instance.lines.iter().copied());
        self.targets.extend(instance.targets.iter().copied());
    }

    #[inline]
    fn push_sum(&mut self, a: Instance<'_>, b: Instance<'_>, adder: &mut Adder) {
        let mut node = *a.node;
        adder.add(&mut node.total, b.node.total);
        node.attributes |= b.node.attributes;
        self.push_node(node);
        push_merged(a.lines, b.lines, &mut self.lines, adder);
        push_merged(a.targets, b.targets, &mut self.targets, adder);
    }
}

#[inline]
fn push_merged<T: Counted>(mut a: &[T], mut b: &[T], out: &mut Vec<T>, adder: &mut Adder) {
    while let ([ours, ..], [theirs, ..]) = (a, b) {
        let order = ours.key().cmp(&theirs.key());
        let mut item = if order.is_le() { *ours } else { *theirs };
        if order.is_eq() {
            adder.add(item.count(), *{ *theirs }.count());
        }
        out.push(item);
        a = &a[usize::from(order.is_le())..];
        b = &b[usize::from(order.is_ge())..];
    }
    a.iter().chain(b).for_each(|&item| out.push(item));
}

/// Like `clone_from`, but without room to spare: most totals soon stop growing.
#[inline]
fn replace<T: Copy>(items: &mut Vec<T>, new: &[T]) {
    if items.capacity() < new.len() {
        *items = Vec::new();
    }
    items.clear();
    items.reserve_exact(new.len());
    items.extend_from_slice(new);
}
