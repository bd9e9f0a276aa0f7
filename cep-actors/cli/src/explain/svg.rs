//! The object graph as an SVG drawing.

use std::fmt;

use cedro::explain::{Layout, Node, NodeKind, Role};
use cedro_io::printable;
use unicode_width::UnicodeWidthChar;

const MARGIN: usize = 16;
const WIDTH: usize = 300;
const GUTTER: usize = 72;
const HEADER: usize = 26;
const LINE: usize = 16;
/// How many letters fit in a heading and in a value.
const HEADING_CELLS: usize = 38;
const VALUE_CELLS: usize = 28;
/// A longer value is cut short, and the box's tooltip has all of it.
const MAX_VALUE_LINES: usize = 4;

/// Text stands only on filled boxes and wires are mid-tones, so any page's colour will do.
/// Every rule is scoped, for a page that holds the drawing inline.
const STYLE: &str = "\
.cedro-graph text{font:12px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1c2430;white-space:pre}
.cedro-graph .heading{font-weight:bold}
.cedro-graph .label{fill:#566173}
.cedro-graph rect{fill:#fbfcfe;stroke:#7d8899}
.cedro-graph .input{fill:#e3e7ed}
.cedro-graph .clause{fill:#d5e5fb}
.cedro-graph .query{fill:#fbe9bd}
.cedro-graph .wire{fill:none;stroke:#7d8899;stroke-width:1.5}
.cedro-graph .negated{stroke:#e0524d;stroke-dasharray:6 3}
.cedro-graph .on{stroke:#2a9d5c}
.cedro-graph .off{stroke:#c77c14;stroke-dasharray:2 3}";

/// Displays as an `svg` element.
pub struct Drawing<'a>(pub &'a [Node]);

/// What a node's box says.
struct Card {
    rows: Vec<(&'static str, String)>,
    /// For each operand, how far down the box its wires end.
    inlets: Vec<usize>,
    tooltip: String,
}

impl Card {
    fn of(node: &Node, nodes: &[Node]) -> Self {
        let (mut rows, mut inlets) = (Vec::new(), Vec::new());
        let mut tooltip = escape(&node.heading());
        for (label, value) in node.lines(nodes) {
            if inlets.len() < node.operands.len() {
                inlets.push(middle(rows.len()));
            }
            tooltip += &format!("\n{label}: {}", escape(&value));
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            rows.extend(labels.zip(wrap(&value, VALUE_CELLS, MAX_VALUE_LINES)));
        }
        Self {
            rows,
            inlets,
            tooltip,
        }
    }

    fn height(&self) -> usize {
        middle(self.rows.len()) - 2
    }

    fn draw(&self, f: &mut fmt::Formatter<'_>, node: &Node, x: usize, y: usize) -> fmt::Result {
        let class = match node.kind {
            NodeKind::Input => "input",
            NodeKind::Clause => "clause",
            NodeKind::Query => "query",
        };
        let heading = escape(&wrap(&node.heading(), HEADING_CELLS, 1).concat());
        let (tooltip, height) = (&self.tooltip, self.height());
        writeln!(
            f,
            r#"<g transform="translate({x} {y})"><title>{tooltip}</title>"#
        )?;
        writeln!(f, r#"<rect width="{WIDTH}" height="{height}" rx="3"/>"#)?;
        writeln!(
            f,
            r#"<rect class="{class}" width="{WIDTH}" height="{HEADER}" rx="3"/>"#
        )?;
        writeln!(f, r#"<text class="heading" x="10" y="17">{heading}</text>"#)?;
        for (row, (label, value)) in self.rows.iter().enumerate() {
            let y = middle(row) + 4;
            write!(f, r#"<text class="label" x="10" y="{y}">{label}</text>"#)?;
            writeln!(f, r#"<text x="86" y="{y}">{}</text>"#, escape(value))?;
        }
        writeln!(f, "</g>")
    }
}

impl fmt::Display for Drawing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = self.0;
        let cards: Vec<_> = nodes.iter().map(|node| Card::of(node, nodes)).collect();
        let heights: Vec<_> = cards.iter().map(Card::height).collect();
        let layout = Layout::of(nodes, &heights, HEADER / 2);
        // A wire that runs backwards needs room to turn after the last column.
        let width = left(layout.column.iter().max().unwrap_or(&0) + 1);
        let height = layout.height + 2 * MARGIN;
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" class="cedro-graph" width="{width}" height="{height}" viewBox="-{MARGIN} -{MARGIN} {width} {height}">"#
        )?;
        writeln!(f, "<title>Object graph</title>\n<style>{STYLE}</style>")?;
        for (id, (node, card)) in nodes.iter().zip(&cards).enumerate() {
            for (operand, inlet) in node.operands.iter().zip(&card.inlets) {
                let class = match operand.role {
                    Role::Plain => "wire",
                    Role::Negated => "wire negated",
                    Role::On => "wire on",
                    Role::Off => "wire off",
                };
                for &source in &operand.sources {
                    let path = wire(&layout, source, id, layout.top[id] + inlet);
                    writeln!(f, r#"<path class="{class}" d="{path}"/>"#)?;
                }
            }
            card.draw(f, node, left(layout.column[id]), layout.top[id])?;
        }
        writeln!(f, "</svg>")
    }
}

fn left(column: usize) -> usize {
    column * (WIDTH + GUTTER)
}

/// How far down its box the middle of a row is.
fn middle(row: usize) -> usize {
    HEADER + 12 + row * LINE
}

/// The path of an arrow from `source` to the left edge of `reader` at height `inlet`.
fn wire(layout: &Layout, source: usize, reader: usize, inlet: usize) -> String {
    let (from, to) = (layout.column[source], layout.column[reader]);
    let mut path = format!(
        "M{} {}",
        left(from) + WIDTH,
        layout.top[source] + HEADER / 2
    );
    let mut height = layout.top[source] + HEADER / 2;
    // Curves to a point, bending in the gutter after this column, and runs on level to `end`.
    let mut bend = |gutter: usize, x: usize, y: usize, end: usize| {
        let turn = left(gutter) + WIDTH + GUTTER / 2;
        path += &format!("C{turn} {height} {turn} {y} {x} {y}H{end}");
        height = y;
    };
    let Some(crossed) = layout.crossed(source, reader) else {
        // The operand's row names the source.
        return format!("M{} {inlet}m-24 0h24m-6 -4l6 4l-6 4", left(to));
    };
    let lane = |column| (left(column), layout.lanes[&(source, column)]);
    for step in 0..crossed.len() {
        if from < to {
            let (x, y) = lane(from + 1 + step);
            bend(from + step, x, y, x + WIDTH);
        } else {
            let (x, y) = lane(from - step);
            bend(from - step, x + WIDTH, y, x);
        }
    }
    bend(
        to.saturating_sub(1),
        left(to).saturating_sub(8),
        inlet,
        left(to),
    );
    path + "m-6 -4l6 4l-6 4"
}

/// Breaks text into lines, after a space where it can, and ends with `…` if some is left over.
fn wrap(text: &str, cells: usize, max_lines: usize) -> Vec<String> {
    let text = printable(text);
    let (mut rest, mut lines) = (&*text, Vec::new());
    loop {
        let mut used = 0;
        let overflow = rest.char_indices().find(|(_, letter)| {
            used += letter.width().unwrap_or(1);
            used > cells
        });
        let Some((end, _)) = overflow else {
            lines.push(rest.into());
            return lines;
        };
        if lines.len() + 1 == max_lines {
            lines.push(format!("{}…", &rest[..end]));
            return lines;
        }
        let end = rest[..end].rfind(' ').map_or(end, |space| space + 1);
        lines.push(rest[..end].into());
        rest = &rest[end..];
    }
}

/// Makes text safe as an element's content. XML has no way to write U+FFFE or U+FFFF.
pub fn escape(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use cedro::explain::Operand;

    use super::*;

    #[test]
    fn a_cycle_runs_back_in_lanes_clear_of_the_boxes() {
        let node = |sources: &[usize]| Node {
            kind: NodeKind::Clause,
            name: "n".into(),
            operands: vec![Operand {
                label: "operand",
                role: Role::On,
                sources: sources.into(),
            }],
            facts: Vec::new(),
        };
        let nodes = [node(&[]), node(&[0, 2]), node(&[1])];
        let layout = Layout::of(&nodes, &[50; 3], 10);
        assert_eq!(layout.column, [0, 1, 2]);
        for id in [1, 2] {
            let top = layout.top[id];
            assert!(!(top..=top + 50).contains(&layout.lanes[&(2, id)]));
        }
        let drawing = Drawing(&nodes).to_string();
        assert_eq!(drawing.matches("class=\"wire on\"").count(), 3);
    }
}
