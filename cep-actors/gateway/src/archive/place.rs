//! The grids by which places are indexed.
//!
//! An event is listed under one cell of each of three sizes, in order of time. A region is covered
//! by a few cells of the smallest size that needs only a few, and their lists are merged. So a page
//! costs the same however long the history is, which a tree over places alone would not give.
//! The archive's version covers the numbering of cells.

/// How many of the smallest cells make a degree. In the plane they are one unit wide.
const PER_DEGREE: f64 = 512.0;
const ROUND_THE_EARTH: i64 = 360 * PER_DEGREE as i64;
const SIZES: u32 = 3;
/// Each size is 32 times as wide as the one before.
const STEP: u32 = 5;
/// Of a cell's row, and of its column. Places further out share the outermost cells.
const BITS: u32 = 28;
const MOST_CELLS: i64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    /// A point is a latitude and a longitude.
    Globe,
    Plane,
}

impl Space {
    /// On the globe the column is yet to be wrapped.
    fn row_and_column(self, (a, b): (f64, f64)) -> (i64, i64) {
        let half = f64::from(1 << (BITS - 1));
        let plane = |value: f64| (value.floor().clamp(-half, half - 1.0) + half) as i64;
        let globe = |degrees: f64| (degrees * PER_DEGREE).floor() as i64;
        match self {
            Self::Globe => (globe(a.clamp(-90.0, 90.0) + 90.0), globe(b)),
            Self::Plane => (plane(a), plane(b)),
        }
    }

    /// `row` and `column` count cells of that size.
    fn number(self, size: u32, row: i64, column: i64) -> i64 {
        let column = match self {
            Self::Globe => column.rem_euclid(ROUND_THE_EARTH >> (size * STEP)),
            Self::Plane => column,
        };
        ((i64::from(size) << 1 | self as i64) << BITS | row) << BITS | column
    }

    /// The smallest cell that holds a point.
    pub fn cell(self, point: (f64, f64)) -> i64 {
        let (row, column) = self.row_and_column(point);
        self.number(0, row, column)
    }

    /// A smallest cell, and the larger ones that hold it.
    pub fn around(self, cell: i64) -> impl Iterator<Item = i64> {
        let mask = (1 << BITS) - 1;
        let (row, column) = (cell >> BITS & mask, cell & mask);
        (0..SIZES).map(move |size| self.number(size, row >> (size * STEP), column >> (size * STEP)))
    }

    /// Cells that together hold a box, or none if it is too large for the index to help.
    pub fn cover(self, low: (f64, f64), high: (f64, f64)) -> Option<Vec<i64>> {
        let (low, high) = (self.row_and_column(low), self.row_and_column(high));
        (0..SIZES).find_map(|size| {
            let range = |low: i64, high: i64| low >> (size * STEP)..=high >> (size * STEP);
            let (rows, columns) = (range(low.0, high.0), range(low.1, high.1));
            let count = (rows.end() - rows.start() + 1) * (columns.end() - columns.start() + 1);
            let row = |row| (columns.clone()).map(move |column| self.number(size, row, column));
            (count <= MOST_CELLS).then(|| rows.flat_map(row).collect())
        })
    }
}
