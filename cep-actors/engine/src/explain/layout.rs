//! Places nodes in columns from left to right, and keeps lanes free for the wires between them.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::model::Node;

/// The most columns that a wire crosses. It keeps a drawing's size in proportion to the graph's.
const MAX_CROSSED: usize = 16;
const GAP: usize = 14;

/// Where everything is.
pub struct Layout {
    /// For each node.
    pub column: Vec<usize>,
    /// For each node, its upper edge.
    pub top: Vec<usize>,
    /// By source and column, the height at which all that source's wires cross it.
    pub lanes: HashMap<(usize, usize), usize>,
    pub height: usize,
}

fn sources(node: &Node) -> impl Iterator<Item = usize> {
    node.operands
        .iter()
        .flat_map(|operand| &operand.sources)
        .copied()
}

impl Layout {
    /// Lays out boxes of these heights, whose wires leave `outlet` below their upper edge.
    pub fn of(nodes: &[Node], heights: &[usize], outlet: usize) -> Self {
        let mut layout = Self {
            column: vec![0; nodes.len()],
            top: vec![0; nodes.len()],
            lanes: HashMap::new(),
            height: 0,
        };
        for (id, node) in nodes.iter().enumerate() {
            // Later sources close cycles, and are not followed.
            let earlier = sources(node).filter(|&source| source < id);
            let last = earlier.map(|source| layout.column[source]).max();
            layout.column[id] = last.map_or(0, |column| column + 1);
        }

        // Each column's members, as a node and whether this is only a lane of it.
        let count = layout.column.iter().max().map_or(0, |last| last + 1);
        let mut members = vec![BTreeSet::new(); count];
        for (id, node) in nodes.iter().enumerate() {
            members[layout.column[id]].insert((id, false));
            for source in sources(node) {
                for column in layout.crossed(source, id).unwrap_or_default() {
                    members[column].insert((source, true));
                }
            }
        }

        for (column, members) in members.into_iter().enumerate() {
            let wishes = members.into_iter().map(|(id, is_lane)| {
                let exit = |source| layout.exit(source, column, outlet);
                let wish = match is_lane {
                    true => exit(id).unwrap_or(0),
                    false => {
                        let exits: Vec<_> = sources(&nodes[id]).filter_map(exit).collect();
                        exits.iter().sum::<usize>() / exits.len().max(1)
                    }
                };
                (wish, id, is_lane)
            });
            let mut free = 0;
            for (wish, id, is_lane) in wishes.collect::<BTreeSet<_>>() {
                if is_lane {
                    free = free.max(wish);
                    layout.lanes.insert((id, column), free);
                } else {
                    layout.top[id] = free.max(wish.saturating_sub(outlet));
                    free = layout.top[id] + heights[id];
                }
                layout.height = layout.height.max(free);
                free += GAP;
            }
        }
        layout
    }

    /// The columns that a wire crosses, or `None` if it is too long to draw.
    /// One that runs backwards passes both of its ends.
    pub fn crossed(&self, source: usize, reader: usize) -> Option<Range<usize>> {
        let (from, to) = (self.column[source], self.column[reader]);
        let columns = if from < to {
            from + 1..to
        } else {
            to..from + 1
        };
        (columns.len() <= MAX_CROSSED).then_some(columns)
    }

    /// The height at which a source's wires leave the column before this one, if they do.
    fn exit(&self, source: usize, column: usize, outlet: usize) -> Option<usize> {
        let before = column.checked_sub(1)?;
        match self.column[source] == before {
            true => Some(self.top[source] + outlet),
            false => self.lanes.get(&(source, before)).copied(),
        }
    }
}
