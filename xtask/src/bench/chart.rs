//! The table's ratios as bars, in SVG.

use std::fmt::{self, Write};

use super::Row;

const LABEL_WIDTH: f64 = 300.0;
const PANEL_WIDTH: f64 = 280.0;
/// The longest bar leaves room for its figure.
const BAR_WIDTH: f64 = PANEL_WIDTH - 60.0;
const LINE_HEIGHT: usize = 20;

/// A title, a colour, and the ratio that the bars show.
type Panel = (&'static str, &'static str, fn(&Row) -> f64);

const PANELS: [Panel; 2] = [
    ("Times faster than the peer", "#2a6fb0", Row::speedup),
    ("Times less memory", "#c8762b", Row::memory_saving),
];

pub(super) fn draw(rows: &[Row]) -> Result<String, fmt::Error> {
    let baseline = |line: usize| (line + 1) * LINE_HEIGHT;
    let (width, height) = (LABEL_WIDTH + 2.0 * PANEL_WIDTH, baseline(rows.len() + 1));
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
"#
    );
    for (row, line) in rows.iter().zip(1..) {
        let (x, y) = (LABEL_WIDTH - 10.0, baseline(line));
        let (job, program) = (row.job, row.program.replace('&', "&amp;").replace('<', "&lt;"));
        writeln!(svg, r#"<text x="{x}" y="{y}" text-anchor="end">{job} ({program})</text>"#)?;
    }
    for ((title, colour, ratio), left) in
        PANELS.into_iter().zip([LABEL_WIDTH, LABEL_WIDTH + PANEL_WIDTH])
    {
        let unit = BAR_WIDTH / rows.iter().map(ratio).fold(1.0, f64::max);
        writeln!(svg, r#"<text x="{left}" y="{}" font-weight="bold">{title}</text>"#, baseline(0))?;
        for (ratio, line) in rows.iter().map(ratio).zip(1..) {
            let (length, y) = (unit * ratio, baseline(line));
            let (top, end) = (y - 11, left + length + 5.0);
            writeln!(
                svg,
                r#"<rect x="{left}" y="{top}" width="{length:.1}" height="14" fill="{colour}"/>"#
            )?;
            writeln!(svg, r#"<text x="{end:.1}" y="{y}">{ratio:.1}</text>"#)?;
        }
        // The peer itself.
        let (x, top, bottom) = (left + unit, baseline(0) + 6, baseline(rows.len()) + 6);
        writeln!(svg, r#"<path d="M{x:.1} {top}V{bottom}" stroke="black" stroke-dasharray="2"/>"#)?;
    }
    Ok(svg + "</svg>\n")
}
