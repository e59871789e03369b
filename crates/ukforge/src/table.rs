//! Text in columns.

/// Lines the cells up, two spaces apart. The first column is flush left; the others are flush right
/// if `numeric`.
pub(crate) fn table(rows: &[Vec<String>], numeric: bool) -> String {
    let width = |column| {
        rows.iter().filter_map(|row| row.get(column)).map(|c: &String| c.chars().count()).max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            if numeric && column > 0 { format!("{cell:>width$}") } else { format!("{cell:width$}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A row of a table, from anything that can be displayed.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
pub(crate) use row;
