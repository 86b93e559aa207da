//! Records of one function that differ in their checksum.
//!
//! They come from different source code, so their probe ids cannot be added. Each version is summed
//! on its own while profiles are merged. Choosing only at the end is what makes the choice
//! independent of the order of the inputs.

use profile_core::count::Adder;
use profile_core::names::NameId;

use super::{Draft, Function, Node};

/// Makes one function of all the `versions` that have one key, and of the versions of each of its
/// inlinees. The heaviest wins, and the names of those that lost go to `conflicts`. A record
/// without a checksum contradicts no version, and is added to the winner.
pub(crate) fn settle_versions(
    versions: &mut [Function],
    conflicts: &mut Vec<NameId>,
    adder: &mut Adder,
) -> Function {
    let mut scratch = Function::default();
    let mut function = match versions {
        [only] => std::mem::take(only),
        _ => {
            versions.sort_unstable_by_key(|version| version.nodes[0].checksum);
            let is_same = |a: &Function, b: &Function| a.nodes[0].checksum == b.nodes[0].checksum;
            let mut sums: Vec<Function> = (versions.chunk_by_mut(is_same))
                .map(|same| add_up(same, &mut scratch, adder))
                .collect();
            sums.sort_unstable_by_key(|sum| weight(&sum.nodes[0]));
            let mut winner = sums.pop().expect("a key has a record");
            for other in sums {
                match other.nodes[0].checksum {
                    0 => winner.add(&other, &mut scratch, adder),
                    _ => conflicts.push(other.name()),
                }
            }
            winner
        }
    };
    // Joining a winner with its unversioned twin can bring two versions together further down.
    while let Some(verdicts) = judge_outermost(&function) {
        function = apply(function, &verdicts, conflicts, adder);
    }
    function
}

fn add_up(functions: &mut [Function], scratch: &mut Function, adder: &mut Adder) -> Function {
    let mut sum = super::Sum::new(std::mem::take(&mut functions[0]));
    functions[1..].iter().for_each(|function| sum.add(function, scratch, adder));
    sum.finish(scratch, adder)
}

/// The checksum breaks ties, so that even they do not depend on order.
fn weight(node: &Node) -> impl Ord + use<> {
    (node.checksum != 0, node.total, node.checksum)
}

/// For each node, the checksum that wins at its call site. Only the outermost sites with several
/// versions are judged, since what lies under them may yet be joined. `None` if there is none.
fn judge_outermost(function: &Function) -> Option<Vec<u64>> {
    let nodes = &function.nodes;
    if nodes[1..].iter().all(|node| node.checksum == 0) {
        return None;
    }
    // The first version at each node's site, and the heaviest for each such first one.
    let (mut first, mut path) = (Vec::with_capacity(nodes.len()), Vec::<usize>::new());
    let mut heaviest: Vec<Option<usize>> = vec![None; nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        let is_rival = |&&before: &&usize| {
            (nodes[before].location, nodes[before].name) == (node.location, node.name)
        };
        let site = path.get(node.depth()).filter(is_rival).map_or(index, |&before| first[before]);
        if site != index {
            let best = heaviest[site].unwrap_or(site);
            heaviest[site] = Some(if weight(node) > weight(&nodes[best]) { index } else { best });
        }
        first.push(site);
        path.truncate(node.depth());
        path.push(index);
    }
    heaviest.iter().any(Option::is_some).then(|| {
        let mut judged_depth = usize::MAX;
        let verdict = |(node, &site): (&Node, &usize)| {
            if node.depth() > judged_depth {
                return node.checksum;
            }
            judged_depth = heaviest[site].map_or(usize::MAX, |_| node.depth());
            heaviest[site].map_or(node.checksum, |winner| nodes[winner].checksum)
        };
        nodes.iter().zip(&first).map(verdict).collect()
    })
}

fn apply(
    mut function: Function,
    verdicts: &[u64],
    conflicts: &mut Vec<NameId>,
    adder: &mut Adder,
) -> Function {
    for (node, &winner) in function.nodes.iter_mut().zip(verdicts) {
        if node.checksum == 0 {
            node.checksum = winner;
        }
    }
    let mut draft = Draft::default();
    draft.start_filtered(&function, |instance| {
        let wins = instance.node.checksum == verdicts[instance.index];
        if !wins {
            conflicts.push(instance.node.name);
        }
        wins
    });
    draft.build(adder)
}
