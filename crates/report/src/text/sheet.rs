//! Lines of text, wrapped and set in columns to fit a terminal.

use crate::words::clip;

/// No line is wider.
pub(crate) const WIDTH: usize = 120;

#[derive(Default)]
pub(crate) struct Sheet {
    lines: Vec<String>,
}

impl Sheet {
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push(clip(text.as_ref().trim_end(), WIDTH));
    }

    /// A line after an empty one.
    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.line("");
        self.line(text);
    }

    /// `text` after `lead`, on at most `most` lines. Those after the first are indented as far as `lead` is long.
    pub fn wrap(&mut self, lead: &str, text: &str, most: usize) {
        let (indent, mut line, mut left) = (lead.chars().count(), lead.to_owned(), most);
        for word in text.split_whitespace() {
            let length = line.chars().count();
            if left > 1 && length > indent && length + word.chars().count() > WIDTH {
                self.line(std::mem::replace(&mut line, " ".repeat(indent)));
                left -= 1;
            }
            line.extend([word, " "]);
        }
        self.line(line);
    }

    /// Rows under a heading row, after an empty line. `sides` has `<` or `>` for the side to which each column is set.
    /// A row with one cell runs on from the last column.
    pub fn table(&mut self, sides: &str, head: &[&str], rows: Vec<Vec<String>>) {
        if rows.is_empty() {
            return;
        }
        let indented = rows.into_iter().map(|mut row| {
            row[0].insert_str(0, "  ");
            row
        });
        let rows: Vec<Vec<String>> =
            [head.iter().map(|&cell| cell.to_owned()).collect()].into_iter().chain(indented).collect();
        let width = |column: usize| {
            rows.iter().filter(|row| row.len() > 1).map(|row| row[column].chars().count()).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..head.len()).map(width).collect();
        self.line("");
        for row in &rows {
            let set = |((cell, &width), side): ((&String, &usize), char)| match side {
                '>' => format!("{cell:>width$}"),
                _ => format!("{cell:width$}"),
            };
            match row.as_slice() {
                [more] => self.line(" ".repeat(widths[..head.len() - 1].iter().map(|width| width + 2).sum()) + more),
                _ => self.line(row.iter().zip(&widths).zip(sides.chars()).map(set).collect::<Vec<_>>().join("  ")),
            }
        }
    }

    pub fn finish(self) -> String {
        self.lines.into_iter().flat_map(|line| [line, "\n".into()]).collect()
    }
}

/// A bar of up to `width` characters.
pub(crate) fn bar(share: f64, width: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * (8 * width) as f64).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
