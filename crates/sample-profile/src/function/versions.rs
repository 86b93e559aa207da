//! Records of one function that differ in their checksum.
//!
//! They come from different source code, so their probe ids cannot be added. Each version is summed
//! on its own while profiles are merged. Choosing only at the end is what makes the choice
//! independent of the order of the inputs.

use profile_core::count::Adder;
use profile_core::names::NameId;

use super::{Draft, Function, Node, Sum};

/// Makes one function of all the `versions` that have one key, and of the versions of each of its
/// inlinees. It takes the place of the first, and the others are left empty.
///
/// The heaviest wins, and the names of those that lost go to `conflicts`. A record without a
/// checksum contradicts no version, and is added to the winner.
pub(crate) fn settle_versions(
    versions: &mut [Function],
    conflicts: &mut Vec<NameId>,
    adder: &mut Adder,
) {
    if versions.len() > 1 {
        let winner = choose(versions, conflicts, adder);
        versions.fill_with(Function::default);
        versions[0] = winner;
    }
    // Joining a winner with its unversioned twin can bring two versions together further down.
    while let Some(verdicts) = judge_outermost(&versions[0]) {
        apply(&mut versions[0], &verdicts, conflicts, adder);
    }
}

fn choose(versions: &mut [Function], conflicts: &mut Vec<NameId>, adder: &mut Adder) -> Function {
    let (checksum, mut scratch) = (|it: &Function| it.nodes[0].checksum, Function::default());
    versions.sort_unstable_by_key(checksum);
    let mut sums: Vec<Function> = (versions.chunk_by_mut(|a, b| checksum(a) == checksum(b)))
        .map(|same| Sum::of(std::mem::take(&mut same[0]), same[1..].iter(), &mut scratch, adder))
        .collect();
    sums.sort_unstable_by_key(|sum| weight(&sum.nodes[0]));
    let mut winner = sums.pop().expect("a key has a record");
    for other in sums {
        match checksum(&other) {
            0 => winner.add(&other, &mut scratch, adder),
            _ => conflicts.push(other.name()),
        }
    }
    winner
}

/// The checksum breaks ties, so that even they do not depend on order.
fn weight(node: &Node) -> impl Ord + use<> {
    (node.checksum != 0, node.total, node.checksum)
}

/// For each node, the checksum that wins at its call site. Only the outermost sites with several
/// versions are judged, since what lies under them may yet be joined. `None` if there is none.
fn judge_outermost(function: &Function) -> Option<Vec<u64>> {
    let nodes = function.nodes();
    let site = |index: usize| (nodes[index].location, nodes[index].name);
    let mut rivals = function.neighbours().filter(|&(a, b)| site(a) == site(b)).peekable();
    rivals.peek()?;
    // The first version at each node's site, and the heaviest for each such first one.
    let mut first: Vec<usize> = (0..nodes.len()).collect();
    let mut heaviest: Vec<Option<usize>> = vec![None; nodes.len()];
    for (before, index) in rivals {
        first[index] = first[before];
        let best = heaviest[first[index]].get_or_insert(before);
        if weight(&nodes[index]) > weight(&nodes[*best]) {
            *best = index;
        }
    }
    let mut judged_depth = usize::MAX;
    let verdict = |(node, &site): (&Node, &usize)| {
        if node.depth() > judged_depth {
            return node.checksum;
        }
        judged_depth = heaviest[site].map_or(usize::MAX, |_| node.depth());
        heaviest[site].map_or(node.checksum, |winner| nodes[winner].checksum)
    };
    Some(nodes.iter().zip(&first).map(verdict).collect())
}

/// Drops the inlinees whose checksum is not their verdict.
fn apply(
    function: &mut Function,
    verdicts: &[u64],
    conflicts: &mut Vec<NameId>,
    adder: &mut Adder,
) {
    for (node, &winner) in function.nodes.iter_mut().zip(verdicts) {
        if node.checksum == 0 {
            node.checksum = winner;
        }
    }
    let mut draft = Draft::default();
    draft.start_filtered(function, |instance| {
        let wins = instance.node.checksum == verdicts[instance.index];
        if !wins {
            conflicts.push(instance.node.name);
        }
        wins
    });
    draft.finish(function, adder);
}
