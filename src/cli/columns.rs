//! Tables as text.

/// `rows` in columns: the first `left` of them flush left, and the rest flush right.
pub(super) fn columns(rows: &[Vec<String>], left: usize) -> String {
    /// A longer cell overhangs, rather than widen every row.
    const WIDEST: usize = 100;
    let width = |at| {
        let cells = rows.iter().filter_map(|row| row.get(at));
        cells.map(|cell: &String| cell.chars().take(WIDEST).count()).max()
    };
    let widths = Vec::from_iter((0..).map_while(width));
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(&widths).enumerate().map(|(at, (cell, width))| match at < left {
                true => format!("{cell:<width$}"),
                false => format!("{cell:>width$}"),
            });
        Vec::from_iter(cells).join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
