//! Filters in the partial order of covering.

use std::collections::{BTreeSet, HashMap};

use crate::Filter;
use crate::index::{Id, Narrow, Wide};

/// Counted filters, of which the *roots* are those that no other covers. The roots together accept
/// just what all the filters do.
///
/// Each other filter is kept under one that covers it, so only a root's own children are looked at
/// again when it goes. Roots are compared through indexes.
///
/// ```
/// use cedro_routing::{Filter, Poset};
///
/// let (warm, hot): (Filter, Filter) = ("T(c > 20)".parse()?, "T(c > 30)".parse()?);
/// let mut poset = Poset::default();
/// assert_eq!(poset.insert(warm.clone()).added, [warm.clone()]);
/// assert!(poset.insert(hot.clone()).added.is_empty());
/// let change = poset.remove(&warm);
/// assert_eq!((change.added, change.removed), (vec![hot], vec![warm]));
/// # Ok::<(), cedro_routing::FilterError>(())
/// ```
#[derive(Debug, Default)]
pub struct Poset {
    ids: HashMap<Filter, Id>,
    nodes: HashMap<Id, Node>,
    /// The roots, to find one that covers a filter.
    wide: Wide,
    /// The roots, to find those that a filter covers.
    narrow: Narrow,
    next_id: Id,
    len: usize,
}

#[derive(Debug)]
struct Node {
    filter: Filter,
    /// A filter that has gone stays with a count of zero while it has a parent and two children,
    /// which spares moving them.
    count: usize,
    parent: Option<Id>,
    children: BTreeSet<Id>,
}

/// How the roots changed. Whoever follows them should add before removing, so that no event falls
/// between the two.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// The new roots.
    pub added: Vec<Filter>,
    /// The roots that have gone or are now covered.
    pub removed: Vec<Filter>,
}

impl Poset {
    /// How many different filters there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether this very filter is there.
    pub fn contains(&self, filter: &Filter) -> bool {
        (self.ids.get(filter)).is_some_and(|id| self.nodes[id].count > 0)
    }

    /// Whether some filter covers this one.
    pub fn covers(&self, filter: &Filter) -> bool {
        self.contains(filter) || self.root_over(filter).is_some()
    }

    /// The roots, the oldest first.
    pub fn roots(&self) -> impl Iterator<Item = &Filter> {
        self.narrow.filters()
    }

    /// Each different filter, the oldest first.
    pub fn filters(&self) -> impl Iterator<Item = &Filter> {
        let mut all: Vec<_> = self.nodes.iter().filter(|(_, it)| it.count > 0).collect();
        all.sort_unstable_by_key(|&(id, _)| id);
        all.into_iter().map(|(_, node)| &node.filter)
    }

    /// Counts the filter once more.
    pub fn insert(&mut self, filter: Filter) -> Change {
        let id = *self.ids.entry(filter.clone()).or_insert(self.next_id);
        let node = self.nodes.entry(id).or_insert_with(|| Node {
            filter,
            count: 0,
            parent: None,
            children: BTreeSet::new(),
        });
        self.len += usize::from(node.count == 0);
        node.count += 1;
        if id != self.next_id {
            return Change::default();
        }
        self.next_id += 1;
        self.settle(vec![id])
    }

    /// Counts the filter once less, if it is there.
    pub fn remove(&mut self, filter: &Filter) -> Change {
        let Some(&id) = self.ids.get(filter).filter(|id| self.nodes[id].count > 0) else {
            return Change::default();
        };
        let node = self.node(id);
        node.count -= 1;
        if node.count > 0 {
            return Change::default();
        }
        let (filter, is_root) = (node.filter.clone(), node.parent.is_none());
        self.len -= 1;
        if !is_root {
            self.prune(id);
            return Change::default();
        }
        self.unlist(id);
        let orphans = self.orphans(id);
        let orphans = self.pair_off(orphans);
        let mut change = self.settle(orphans);
        change.removed.push(filter);
        change
    }

    fn node(&mut self, id: Id) -> &mut Node {
        self.nodes.get_mut(&id).expect("an id in use has a node")
    }

    fn root_over(&self, filter: &Filter) -> Option<Id> {
        let covers = |id: &Id| self.nodes[id].filter.covers(filter);
        let mut found = self.wide.unfiled().find(covers);
        filter.shape().each_term(true, &mut |subject, values| {
            found = found.or_else(|| self.wide.around(subject, values).find(covers));
        });
        found
    }

    /// Puts each of these under a root, or makes it one.
    fn settle(&mut self, loose: Vec<Id>) -> Change {
        let (mut added, mut removed) = (BTreeSet::new(), Vec::new());
        for id in loose {
            let filter = self.nodes[&id].filter.clone();
            if let Some(root) = self.root_over(&filter) {
                self.adopt(root, id);
                continue;
            }
            for covered in self.narrow.covered_by(&filter) {
                self.unlist(covered);
                self.adopt(id, covered);
                removed.extend((!added.remove(&covered)).then_some(covered));
            }
            self.node(id).parent = None;
            self.wide.insert(id, filter.shape());
            self.narrow.insert(id, &filter);
            added.insert(id);
        }
        let filter = |id| self.nodes[&id].filter.clone();
        Change {
            added: added.into_iter().map(filter).collect(),
            removed: removed.into_iter().map(filter).collect(),
        }
    }

    fn unlist(&mut self, root: Id) {
        self.wide.remove(root);
        self.narrow.remove(root);
    }

    fn adopt(&mut self, parent: Id, child: Id) {
        self.node(parent).children.insert(child);
        self.node(child).parent = Some(parent);
    }

    /// Drops a node, and gives its children.
    fn discard(&mut self, id: Id) -> BTreeSet<Id> {
        self.nodes.remove(&id).map_or_else(BTreeSet::new, |node| {
            self.ids.remove(&node.filter);
            node.children
        })
    }

    /// Drops this node and those above it for as long as they have gone and join nothing.
    fn prune(&mut self, mut id: Id) {
        while let node @ &Node {
            count: 0,
            parent: Some(parent),
            ..
        } = &self.nodes[&id]
            && node.children.len() < 2
        {
            self.node(parent).children.remove(&id);
            (self.discard(id).into_iter()).for_each(|child| self.adopt(parent, child));
            id = parent;
        }
    }

    /// Drops a root that has gone, and gives the highest filters below it.
    fn orphans(&mut self, root: Id) -> Vec<Id> {
        let (mut pending, mut orphans) = (vec![root], Vec::new());
        while let Some(id) = pending.pop() {
            match self.nodes[&id].count {
                0 => pending.extend(self.discard(id)),
                _ => orphans.push(id),
            }
        }
        orphans.sort_unstable();
        orphans
    }

    /// Links neighbours in rounds, as a pairing heap does. Otherwise each of a chain of thresholds
    /// would inherit all the rest, and removing them in order would take quadratic time.
    fn pair_off(&mut self, mut ids: Vec<Id>) -> Vec<Id> {
        loop {
            let mut left = Vec::new();
            for pair in ids.chunks(2) {
                let covers = |a, b| self.nodes[&a].filter.covers(&self.nodes[&b].filter);
                let (wide, narrow) = match *pair {
                    [a, b] if covers(a, b) => (a, b),
                    [a, b] if covers(b, a) => (b, a),
                    _ => {
                        left.extend(pair);
                        continue;
                    }
                };
                self.adopt(wide, narrow);
                left.push(wide);
            }
            if left.len() * 8 >= ids.len() * 7 {
                return left;
            }
            ids = left;
        }
    }
}
