//! Shortening calling contexts.

/// What is done to a context's callers, which run from the outermost in. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shortening {
    /// The longest run of calls that is dropped where it directly repeats.
    pub max_repeat: Option<usize>,
    /// How many of the innermost callers are kept.
    pub max_depth: Option<usize>,
}

impl Shortening {
    pub(crate) fn apply<T: PartialEq>(&self, callers: &mut Vec<T>) {
        let mut len = 1;
        while len <= (callers.len() / 2).min(self.max_repeat.unwrap_or(usize::MAX)) {
            drop_repeats(callers, len);
            len += 1;
        }
        callers.drain(..self.max_depth.map_or(0, |depth| callers.len().saturating_sub(depth)));
    }
}

/// Drops, from left to right, each run of `len` items that the same run follows.
fn drop_repeats<T: PartialEq>(items: &mut Vec<T>, len: usize) {
    // A repeat makes `len` items in a row equal to the one `len` further on, so one in every `len`
    // is enough to look at.
    let mut probe = len - 1;
    while probe + len < items.len() {
        let recurs = |index: &usize| items[*index] == items[index + len];
        if !recurs(&probe) {
            probe += len;
            continue;
        }
        let start = probe - (probe + 1 - len..probe).rev().take_while(recurs).count();
        let end = probe + (probe..items.len() - len).take_while(recurs).count();
        let dropped = (end - start) / len * len;
        items.drain(start..start + dropped);
        probe = end - dropped + len;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(max_repeat: Option<usize>, max_depth: Option<usize>, callers: &str, expected: &str) {
        let mut callers = callers.as_bytes().to_vec();
        Shortening { max_repeat, max_depth }.apply(&mut callers);
        assert_eq!(callers, expected.as_bytes());
    }

    #[test]
    fn repeats_go_from_the_shortest_up() {
        check(None, None, "aaaa", "a");
        check(None, None, "aabcabcbcd", "abcd");
        check(None, None, "xabababay", "xabay");
        check(None, None, "abcab", "abcab");
        check(None, None, "", "");
    }

    #[test]
    fn limits_hold() {
        check(Some(0), None, "aabab", "aabab");
        check(Some(1), None, "aabab", "abab");
        check(None, Some(2), "aabcc", "bc");
        check(None, Some(0), "ab", "");
    }

    #[test]
    fn skipping_finds_what_a_plain_scan_finds() {
        for code in 0..3usize.pow(9) {
            let items: Vec<_> = (0..9).map(|place| code / 3usize.pow(place) % 3).collect();
            for len in 1..=4 {
                let (mut fast, mut plain) = (items.clone(), Vec::new());
                drop_repeats(&mut fast, len);
                for &item in &items {
                    plain.push(item);
                    let Some(start) = plain.len().checked_sub(2 * len) else { continue };
                    if plain[start..start + len] == plain[start + len..] {
                        plain.truncate(start + len);
                    }
                }
                assert_eq!(fast, plain, "{items:?}, {len}");
            }
        }
    }
}
