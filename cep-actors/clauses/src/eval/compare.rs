//! The order of values.

use core::cmp::Ordering;

use crate::code::Binary;
use crate::state::{Cell, Memory};
use crate::{Storage, Texts, Value};

#[inline]
pub(super) fn is_comparison(operator: Binary) -> bool {
    use Binary::*;
    matches!(
        operator,
        Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual
    )
}

#[inline]
pub(super) fn satisfies(order: Ordering, comparison: Binary) -> bool {
    // One bit each for less, equal and greater, so that the data decides no branch.
    let accepted: u8 = match comparison {
        Binary::Less => 0b001,
        Binary::Equal => 0b010,
        Binary::LessOrEqual => 0b011,
        Binary::Greater => 0b100,
        Binary::NotEqual => 0b101,
        _ => 0b110,
    };
    accepted >> (order as i8 + 1) & 1 == 1
}

/// The order of two numbers. Exact, though most large integers have no equal among the floats.
pub fn compare_mixed(int: i64, float: f64) -> Option<Ordering> {
    match (int as f64).partial_cmp(&float)? {
        Ordering::Equal if float >= i64::MAX as f64 => Some(Ordering::Less),
        Ordering::Equal => Some(int.cmp(&(float as i64))),
        order => Some(order),
    }
}

impl<S: Storage> Memory<S> {
    /// `None` if either is missing or they are of unlike types.
    pub(crate) fn compare(&self, left: Cell, right: Cell) -> Option<Ordering> {
        if let (Some(left), Some(right)) = (left.text(), right.text()) {
            return Some(self.texts.get(left).cmp(self.texts.get(right)));
        }
        match (self.numeric(left), self.numeric(right)) {
            (Value::Int(a), Value::Int(b))
            | (Value::Time(a), Value::Time(b))
            | (Value::Duration(a), Value::Duration(b)) => Some(a.cmp(&b)),
            (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(&b)),
            (Value::Float(a), Value::Float(b)) => a.partial_cmp(&b),
            (Value::Int(a), Value::Float(b)) => compare_mixed(a, b),
            (Value::Float(a), Value::Int(b)) => compare_mixed(b, a).map(Ordering::reverse),
            _ => None,
        }
    }
}
