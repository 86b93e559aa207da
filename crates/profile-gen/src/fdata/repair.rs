//! Mends the edges that BOLT 22's instrumentation gets wrong.
//!
//! It counts the edges outside a depth-first spanning tree of each function, and works out those of
//! the tree from the leaves up. Two things go wrong:
//!
//! - A conditional jump out of the function, as a tail call or to its cold part, is a *leak*: the
//!   way on past it has no record. All that went that way is missing from the tree edges above it,
//!   and from the calls on that path. With `--conservative-instrumentation` there is no tree, and
//!   only that one edge is missing.
//! - The record from `[unknown]` to an entry also holds the jumps that lead there.
//!
//! A block is left as often as it is entered, which gives the lost counts back.

use elf_image::code::{Flow, Instruction};
use perf_input::EXTERNAL;
use perf_input::unsymbolized::Counted;
use profile_core::count::bump;

use super::edges::{Edges, is_call, jump_target, sum};

pub(super) struct Repair<'a> {
    pub(super) edges: &'a Edges,
    /// Not so after `--instrument-calls=0`.
    pub(super) has_calls: bool,
}

/// What to do to a profile's edges.
#[derive(Default)]
pub(super) struct Changes {
    added: Vec<Counted>,
    /// Addresses, and how many of their entries from outside came from within after all.
    explained: Vec<(u64, u64)>,
}

impl Changes {
    pub(super) fn plus(mut self, mut other: Changes) -> Changes {
        self.added.append(&mut other.added);
        self.explained.append(&mut other.explained);
        self
    }

    /// The sum of the counts that are put back.
    pub(super) fn added(&self) -> u64 {
        sum(self.added.iter())
    }

    pub(super) fn apply(self, edges: Edges, is_code: impl Fn(u64) -> bool) -> Edges {
        if self.added.is_empty() && self.explained.is_empty() {
            return edges;
        }
        let mut all = edges.by_source;
        for (address, count) in self.explained {
            if let Ok(index) = all.binary_search_by_key(&(EXTERNAL, address), |&(ends, _)| ends) {
                all[index].1 = all[index].1.saturating_sub(count);
            }
        }
        all.retain(|&(_, count)| count > 0);
        let added = self.added.into_iter();
        all.extend(
            added.map(|((from, to), n)| ((from, if is_code(to) { to } else { EXTERNAL }), n)),
        );
        Edges::new(all)
    }
}

struct Block<'a> {
    code: &'a [Instruction],
    /// The sum of the edges that lead to it from within the binary.
    entered: u64,
    /// The count of the record that leads to it from outside.
    from_outside: u64,
    /// The sum of the edges that lead out of it, if fdata would show them.
    left: Option<u64>,
    /// How often it has run at least, by its calls or its record as an entry.
    seen: u64,
    is_leak: bool,
    /// Whether an edge out of it was raised, so that the one into it may be too low as well.
    is_raised: bool,
    /// The block above it in the spanning tree.
    parent: Option<usize>,
}

impl Block<'_> {
    fn start(&self) -> u64 {
        self.code[0].address
    }

    /// For BOLT, a conditional jump and the plain one after it end one block, at the first.
    fn exits(&self) -> &[Instruction] {
        let is_pair =
            matches!(self.code, [.., Instruction { flow: Flow::ConditionalJump(_), .. }, _]);
        &self.code[self.code.len() - 1 - usize::from(is_pair)..]
    }

    /// How often it has run at least, by what it did itself.
    fn runs(&self) -> u64 {
        self.seen.max(self.left.unwrap_or(0))
    }

    /// Whether only the edges into it can tell how often it ran.
    fn is_silent(&self) -> bool {
        self.left.is_none() && self.seen == 0
    }
}

impl Repair<'_> {
    pub(super) fn function(&self, code: &[Instruction]) -> Changes {
        let (Some(first), Some(last)) = (code.first(), code.last()) else {
            return Changes::default();
        };
        let is_inside = |address: u64| (first.address..last.end()).contains(&address);
        let is_leak = |jump: &Instruction| {
            matches!(jump.flow, Flow::ConditionalJump(target) if !is_inside(target))
                && is_inside(jump.end())
        };
        let is_jumped_to = |&((_, to), _): &Counted| {
            to != first.address || self.edges.entering(to).iter().any(|it| is_inside(it.0.1))
        };
        if !code.iter().any(is_leak) && !self.entries(first, last).any(is_jumped_to) {
            return Changes::default();
        }

        let starts_block = self.edges.block_starts(code);
        let stays = |flow| jump_target(flow).is_some_and(is_inside);
        let goes_on = |a: &Instruction, b: &Instruction| match (a.flow, b.flow) {
            _ if starts_block(b.address) => false,
            (Flow::ConditionalJump(_), Flow::Jump(_)) => stays(a.flow) && stays(b.flow),
            (flow, _) => flow == Flow::Next || is_call(flow),
        };
        let block = |code| self.block(code, first.address, is_inside, is_leak);
        let blocks = code.chunk_by(goes_on).map(block).collect();
        let mut function = Function { edges: self.edges, blocks, changes: Changes::default() };
        function.mend(self.has_calls);
        function.changes
    }

    /// The records from outside into the instructions from `first` to `last`.
    fn entries(&self, first: &Instruction, last: &Instruction) -> impl Iterator<Item = &Counted> {
        let (all, last) = (&self.edges.by_source, last.address);
        let from = &all[all.partition_point(|&(ends, _)| ends < (EXTERNAL, first.address))..];
        from.iter().take_while(move |&&(ends, _)| ends <= (EXTERNAL, last))
    }

    fn block<'c>(
        &self,
        code: &'c [Instruction],
        function_start: u64,
        is_inside: impl Fn(u64) -> bool,
        is_leak: impl Fn(&Instruction) -> bool,
    ) -> Block<'c> {
        let (first, last) = (&code[0], &code[code.len() - 1]);
        let from_outside = sum(self.entries(first, first));
        let calls =
            code.iter().filter(|it| is_call(it.flow)).map(|it| times_called(self.edges, it));
        let as_entry = if first.address == function_start { 0 } else { from_outside };
        let records = self.edges.leaving(first.address, last.address);
        let is_from_call = |from| {
            code.binary_search_by_key(&from, |it| it.address).is_ok_and(|at| is_call(code[at].flow))
        };
        let ways_out =
            records.iter().filter(|&&((from, to), _)| to == last.end() || !is_from_call(from));
        let shows_ways_out = match last.flow {
            Flow::Return | Flow::Trap | Flow::Invalid => false,
            Flow::Jump(target) => self.has_calls || is_inside(target),
            Flow::IndirectJump => self.has_calls,
            _ => true,
        };
        let is_passed = records.iter().any(|&(ends, _)| ends == (last.address, last.end()));
        Block {
            code,
            entered: sum(self.edges.entering(first.address).iter().filter(|it| it.0.1 != EXTERNAL)),
            from_outside,
            left: shows_ways_out.then(|| sum(ways_out)),
            seen: calls.fold(as_entry, u64::max),
            is_leak: is_leak(last) && !is_passed,
            is_raised: false,
            parent: None,
        }
    }
}

/// One function under repair.
struct Function<'a> {
    edges: &'a Edges,
    /// In address order, so a leak's way on is the next.
    blocks: Vec<Block<'a>>,
    changes: Changes,
}

impl Function<'_> {
    fn mend(&mut self, has_calls: bool) {
        self.discount_loop_at_start();
        let leaks: Vec<_> = (0..self.blocks.len()).filter(|&it| self.blocks[it].is_leak).collect();
        if !leaks.is_empty() {
            let order = self.span_tree();
            // Without calls there is no telling what was taken off at a leak.
            leaks.iter().filter(|_| has_calls).for_each(|&leak| self.pass_on(leak));
            order.into_iter().rev().for_each(|block| self.pull_in(block));
            if has_calls {
                self.send_rest_to_return(&leaks);
                self.raise_calls();
            }
        }
        let later_entries = self.blocks[1..].iter().filter(|it| it.from_outside > 0);
        self.changes.explained.extend(later_entries.map(|it| (it.start(), it.entered)));
    }

    fn discount_loop_at_start(&mut self) {
        let block = &mut self.blocks[0];
        let needed = block.runs().saturating_sub(block.entered);
        if block.left.is_some() && !block.is_leak && needed < block.from_outside {
            self.changes.explained.push((block.start(), block.from_outside - needed));
            block.from_outside = needed;
        }
    }

    /// Sets the parents as BOLT does, which tries a fall-through first. Returns the blocks that the
    /// start leads to, parents before their children.
    fn span_tree(&mut self) -> Vec<usize> {
        let (mut order, mut is_visited) = (Vec::new(), vec![false; self.blocks.len()]);
        let mut stack = vec![(None, 0)];
        while let Some((parent, index)) = stack.pop() {
            if std::mem::replace(&mut is_visited[index], true) {
                continue;
            }
            order.push(index);
            self.blocks[index].parent = parent;
            let exits = self.blocks[index].exits();
            let last = exits[exits.len() - 1];
            let table = self.edges.leaving(last.address, last.address).iter();
            let table = table.filter(|_| last.flow == Flow::IndirectJump).map(|it| it.0.1);
            let goes_on =
                matches!(last.flow, Flow::Next | Flow::ConditionalJump(_)) || is_call(last.flow);
            let jumps = exits.iter().filter_map(|it| jump_target(it.flow));
            let targets = table.chain(jumps).chain(goes_on.then(|| last.end()));
            let found =
                targets.filter_map(|it| self.blocks.binary_search_by_key(&it, Block::start).ok());
            stack.extend(found.map(|successor| (Some(index), successor)));
        }
        order
    }

    /// What came into `block` and is not known to have left.
    fn surplus(&self, block: usize) -> u64 {
        let Block { entered, from_outside, left, .. } = self.blocks[block];
        let runs = if block == 0 {
            entered.saturating_add(from_outside)
        } else {
            entered.max(from_outside)
        };
        left.map_or(0, |left| runs.saturating_sub(left))
    }

    /// What came to `leak` and did not jump has gone on, unless a call threw it out.
    fn pass_on(&mut self, leak: usize) {
        let next = &self.blocks[leak + 1];
        let room = match next.is_silent() || next.is_leak {
            true => u64::MAX,
            false => next.runs().saturating_sub(next.entered),
        };
        self.raise(leak, leak + 1, self.surplus(leak).min(room));
    }

    /// What has left the block at `index` must have come in, and only its tree edge can be too low.
    fn pull_in(&mut self, index: usize) {
        let block = &self.blocks[index];
        if let Some(parent) = block.parent
            && (block.is_raised || self.blocks[parent].is_leak)
        {
            self.raise(parent, index, block.runs().saturating_sub(block.entered));
        }
    }

    /// A leak just before a return leaves no trace below it. If there is only one such, it has had
    /// the calls of the function that are still not accounted for.
    fn send_rest_to_return(&mut self, leaks: &[usize]) {
        let is_before_return = |&&leak: &&usize| {
            self.blocks[leak + 1].is_silent() && self.blocks[leak + 1].parent == Some(leak)
        };
        let found: Vec<_> = leaks.iter().filter(is_before_return).collect();
        let (&[&leak], rest) = (&found[..], self.surplus(0)) else { return };
        let mut block = leak + 1;
        while let Some(parent) = self.blocks[block].parent {
            self.raise(parent, block, rest);
            block = parent;
        }
    }

    /// Direct calls are not counted, but given the count of their block. Their callees have made up
    /// for the difference with entries from outside.
    fn raise_calls(&mut self) {
        for block in self.blocks.iter().filter(|block| block.is_raised) {
            for call in block.code {
                let Flow::Call(callee) = call.flow else { continue };
                let missing =
                    block.left.unwrap_or(0).saturating_sub(times_called(self.edges, call));
                if missing > 0 {
                    self.changes.added.push(((call.address, callee), missing));
                    self.changes.explained.push((callee, missing));
                }
            }
        }
    }

    fn raise(&mut self, from: usize, to: usize, count: u64) {
        if count > 0 {
            let ends = (self.blocks[from].exits()[0].address, self.blocks[to].start());
            self.changes.added.push((ends, count));
            bump(self.blocks[from].left.get_or_insert(0), count);
            bump(&mut self.blocks[to].entered, count);
            self.blocks[from].is_raised = true;
        }
    }
}

fn times_called(edges: &Edges, call: &Instruction) -> u64 {
    sum(edges.leaving(call.address, call.address).iter().filter(|it| it.0.1 != call.end()))
}

#[cfg(test)]
mod tests {
    use elf_image::code::Flow::{Call, ConditionalJump, Next, Return};

    use super::*;

    /// Mends `recorded`, of a function at 10 whose instructions are one byte long.
    #[track_caller]
    fn check(flows: &[Flow], recorded: &[Counted], expected: &[Counted]) {
        let instruction =
            |(address, &flow)| Instruction { address, len: 1, flow, starts_with_lock: false };
        let code: Vec<_> = (10..).zip(flows).map(instruction).collect();
        let edges = Edges::new(recorded.to_vec());
        let changes = Repair { edges: &edges, has_calls: true }.function(&code);
        assert_eq!(
            changes.apply(edges, |_| true).by_source,
            Edges::new(expected.to_vec()).by_source
        );
    }

    #[test]
    fn a_loop_at_the_start_is_no_entry_from_outside() {
        let right = [((5, 10), 30), ((11, 10), 2970), ((11, 12), 30)];
        let recorded = [&right[..], &[((EXTERNAL, 10), 2970)]].concat();
        check(&[Next, ConditionalJump(10), Return], &recorded, &right);
    }

    #[test]
    fn what_passes_a_leak_is_put_back_on_its_path() {
        let code = [
            ConditionalJump(12),
            Call(80),
            ConditionalJump(90),
            ConditionalJump(15),
            Return,
            Return,
        ];
        let counted =
            [((5, 10), 100), ((10, 12), 40), ((12, 90), 10), ((13, 14), 70), ((13, 15), 20)];
        let path = [((10, 11), 60), ((11, 12), 60), ((11, 80), 60)];
        let right = [&counted[..], &path, &[((12, 13), 90)]].concat();
        check(&code, &[&counted[..], &[((EXTERNAL, 80), 60)]].concat(), &right);
        // Conservative instrumentation has the path.
        check(&code, &[&counted[..], &path].concat(), &right);
    }

    #[test]
    fn a_return_after_a_leak_gets_the_other_calls() {
        let counted = [((5, 10), 100), ((10, 13), 40), ((11, 90), 10)];
        let recorded = [&counted[..], &[((10, 11), 10)]].concat();
        let right = [&counted[..], &[((10, 11), 60), ((11, 12), 50)]].concat();
        check(&[ConditionalJump(13), ConditionalJump(90), Return, Return], &recorded, &right);
    }

    #[test]
    fn the_way_back_from_a_cold_part_counts_once() {
        let counted = [((5, 10), 100), ((10, 90), 10), ((91, 11), 10)];
        let recorded = [&counted[..], &[((EXTERNAL, 11), 100)]].concat();
        let right = [&counted[..], &[((10, 11), 90)]].concat();
        check(&[ConditionalJump(90), Return], &recorded, &right);
    }
}
