//! Tables with a name in the last column, laid out as llvm-profdata does.

/// How many rows one thread formats at a time.
pub(crate) const ROWS_IN_PIECE: usize = 256;

/// Appends `cells`, each padded to the column where the next one starts, with at least one space.
pub(crate) fn push_cells<const N: usize>(
    out: &mut Vec<u8>,
    ends: [usize; N],
    cells: [impl AsRef<str>; N],
) {
    let start = out.len();
    for (end, cell) in ends.into_iter().zip(cells) {
        out.extend_from_slice(cell.as_ref().as_bytes());
        out.resize((start + end).max(out.len() + 1), b' ');
    }
}
