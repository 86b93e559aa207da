//! Iterators and closures, for rustc's DWARF: names in namespaces, inlining across units.

fn main() {
    let mut lengths: Vec<usize> = std::env::args().map(|word| word.chars().count()).collect();
    lengths.retain(|length| length % 3 != 0);
    println!("{}", lengths.iter().map(|length| length * length).sum::<usize>());
}
