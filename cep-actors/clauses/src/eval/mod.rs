//! Runs the code of conditions and values.

pub(crate) mod arithmetic;
mod calendar;
mod compare;
mod hash;
mod text;

use cedro_kernel::Instant;

pub use compare::compare_mixed;
pub(crate) use hash::is_plain_number;

use crate::code::{Binary, Op, Operand, Unary};
use crate::plan::{Features, Plan, Run};
use crate::state::{Cell, Memory, Slots};
use crate::{Storage, Texts, Value};

/// What the operands of a piece of code refer to.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    pub held: Slots,
    pub new: Slots,
    pub start: Instant,
    pub end: Instant,
}

impl Scope {
    /// For code that reads what ports have taken, which includes any times that it needs.
    #[inline]
    pub fn of(held: Slots, new: Slots) -> Self {
        Self {
            held,
            new,
            start: Instant::ZERO,
            end: Instant::ZERO,
        }
    }
}

impl<S: Storage> Memory<S> {
    #[inline(always)]
    fn operand(&self, operand: Operand, scope: &Scope) -> Cell {
        self.get(match operand {
            Operand::New(slot) => scope.new.at(slot),
            Operand::Held(slot) => scope.held.at(slot),
            Operand::Constant(index) => Slots::CONSTANTS.at(index),
            Operand::Saved(index) => self.saved.at(index),
            Operand::Missing => return Cell::MISSING,
            Operand::NewStart => return scope.start.into(),
            Operand::NewEnd => return scope.end.into(),
        })
    }

    /// The value of one entry of a list of loads.
    #[inline(always)]
    pub fn load(&self, op: Op, scope: &Scope) -> Cell {
        match op {
            Op::Load(operand) if S::SHORT_CUTS => self.common_operand(operand, scope),
            Op::Load(operand) => self.operand(operand, scope),
            _ => Cell::MISSING,
        }
    }

    /// As `operand`, without a jump through a table for fields and constants.
    #[inline(always)]
    fn common_operand(&self, operand: Operand, scope: &Scope) -> Cell {
        self.get(match operand {
            Operand::New(slot) => scope.new.at(slot),
            Operand::Held(slot) => scope.held.at(slot),
            Operand::Constant(index) => Slots::CONSTANTS.at(index),
            _ => return self.rare_operand(operand, *scope),
        })
    }

    #[cold]
    #[inline(never)]
    fn rare_operand(&self, operand: Operand, scope: Scope) -> Cell {
        self.operand(operand, &scope)
    }

    /// Most code is one field, or one comparison of two.
    #[inline(always)]
    pub fn evaluate(&mut self, plan: &Plan<'_>, code: Run, scope: &Scope) -> Cell {
        if !S::SHORT_CUTS {
            return self.interpret(plan, code, scope);
        }
        match *code.of(plan.ops) {
            [Op::Load(only)] | [Op::Load(only), Op::Gather(_)] => self.common_operand(only, scope),
            [Op::Load(left), Op::Binary(operator, right)] => {
                let left = self.common_operand(left, scope);
                self.apply(operator, left, self.common_operand(right, scope))
            }
            _ => self.interpret(plan, code, scope),
        }
    }

    #[inline(always)]
    fn apply(&mut self, operator: Binary, left: Cell, right: Cell) -> Cell {
        match (left.int(), right.int()) {
            (Some(a), Some(b)) if compare::is_comparison(operator) => {
                compare::satisfies(a.cmp(&b), operator).into()
            }
            _ => self.binary(operator, left, right),
        }
    }

    fn interpret(&mut self, plan: &Plan<'_>, code: Run, scope: &Scope) -> Cell {
        let mut accumulator = Cell::MISSING;
        for &op in code.of(plan.ops) {
            match op {
                Op::Load(operand) => accumulator = self.operand(operand, scope),
                Op::Gather(_) => {}
                _ if !S::FEATURES.has(Features::CONDITIONS) => {}
                Op::Save(index) => self.set(self.saved.at(index), accumulator),
                Op::Unary(function) => accumulator = self.unary(plan, function, accumulator).into(),
                Op::Call {
                    function,
                    arguments,
                    first,
                } => accumulator = self.call(function, arguments, self.saved.at(first)),
                Op::Binary(operator, right) => {
                    let right = self.operand(right, scope);
                    accumulator = self.apply(operator, accumulator, right);
                }
            }
        }
        accumulator
    }

    /// Whether every term holds whose operands are all in `bound`.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn holds(&mut self, plan: &Plan<'_>, terms: Run, bound: u64, scope: &Scope) -> bool {
        if terms.is_empty() {
            return true;
        }
        for term in terms.of(plan.expressions) {
            if term.needs & !bound == 0 && !self.evaluate(plan, term.ops, scope).is_true() {
                return false;
            }
        }
        true
    }

    /// Text that spells a number as that number; anything else as it is.
    #[inline]
    pub fn numeric(&self, cell: Cell) -> Value<u32> {
        match cell.value() {
            Value::Text(id) if S::FEATURES.has(Features::SPELLED_NUMBERS) => self.texts.number(id),
            Value::Text(_) => Value::Missing,
            other => other,
        }
    }

    #[inline(never)]
    fn unary(&mut self, plan: &Plan<'_>, function: Unary, cell: Cell) -> Value<u32> {
        let linked = |features| S::FEATURES.has(features);
        match (function, cell.value()) {
            (Unary::IsNull, value) => Value::Bool(value.is_missing()),
            (Unary::Not, Value::Bool(value)) => Value::Bool(!value),
            (Unary::Negate | Unary::Abs | Unary::Seconds, _) if linked(Features::ARITHMETIC) => {
                arithmetic::unary(function, self.numeric(cell))
            }
            (Unary::Floor | Unary::Ceil, _) if linked(Features::ROUNDING) => {
                arithmetic::whole(function, self.numeric(cell))
            }
            (Unary::Sqrt, _) if linked(Features::POWERS) => arithmetic::sqrt(self.numeric(cell)),
            (Unary::Sin | Unary::Cos | Unary::Asin, _) if linked(Features::ANGLES) => {
                arithmetic::angle(function, self.numeric(cell))
            }
            (Unary::TimeOfDay, Value::Time(time)) if linked(Features::CALENDAR) => {
                Value::Duration(calendar::time_of_day(time, plan.zone))
            }
            (Unary::Length, Value::Text(id)) if linked(Features::TEXT_SEARCH) => {
                Value::Int(self.texts.get(id).chars().count() as i64)
            }
            (Unary::Lower | Unary::Upper, Value::Text(id)) if linked(Features::NEW_TEXTS) => {
                let rewrite = if function == Unary::Lower {
                    text::lower
                } else {
                    text::upper
                };
                let id = self.texts.rewrite(id, &rewrite);
                self.stored_text(id)
            }
            (Unary::Hour | Unary::Minute | Unary::Weekday, Value::Time(time))
                if linked(Features::CALENDAR) =>
            {
                Value::Int(calendar::part(function, time, plan.zone))
            }
            _ => Value::Missing,
        }
    }

    #[inline(never)]
    fn binary(&mut self, operator: Binary, left: Cell, right: Cell) -> Cell {
        use Binary::*;
        let linked = |features| S::FEATURES.has(features);
        match operator {
            And | Or => {
                let (decisive, neutral) = (Cell::from(operator == Or), Cell::from(operator == And));
                if left == decisive || right == decisive {
                    decisive
                } else if left == neutral && right == neutral {
                    neutral
                } else {
                    Cell::MISSING
                }
            }
            Equal | NotEqual if left.text().is_some() && right.text().is_some() => {
                ((left == right) == (operator == Equal)).into()
            }
            Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual => {
                self.compare(left, right).map_or(Cell::MISSING, |order| {
                    compare::satisfies(order, operator).into()
                })
            }
            Coalesce => {
                if left.is_missing() {
                    right
                } else {
                    left
                }
            }
            OnlyIf => {
                if right.is_true() {
                    left
                } else {
                    Cell::MISSING
                }
            }
            Least | Greatest => self.compare(left, right).map_or(Cell::MISSING, |order| {
                if order.is_le() == (operator == Least) {
                    left
                } else {
                    right
                }
            }),
            Add | Subtract | Multiply | Divide | Remainder if linked(Features::ARITHMETIC) => {
                arithmetic::binary(operator, self.numeric(left), self.numeric(right)).into()
            }
            Round if linked(Features::ROUNDING) => {
                arithmetic::round(self.numeric(left), self.numeric(right)).into()
            }
            Power if linked(Features::POWERS) => {
                arithmetic::power(self.numeric(left), self.numeric(right)).into()
            }
            Like | StartsWith | EndsWith | Contains if linked(Features::TEXT_SEARCH) => left
                .text()
                .zip(right.text())
                .map_or(Cell::MISSING, |(left, right)| {
                    text::search(operator, self.texts.get(left), self.texts.get(right)).into()
                }),
            Left | Right if linked(Features::NEW_TEXTS) => self.end_of_text(operator, left, right),
            _ => Cell::MISSING,
        }
    }

    /// Out of line, so that only these functions have the new text's buffer on the stack.
    #[inline(never)]
    fn end_of_text(&mut self, side: Binary, whole: Cell, count: Cell) -> Cell {
        let count = match self.numeric(count) {
            Value::Int(count) if count >= 0 => usize::try_from(count).unwrap_or(usize::MAX),
            Value::Float(count) if count >= 0.0 => count as usize,
            _ => return Cell::MISSING,
        };
        let Some(id) = whole.text() else {
            return Cell::MISSING;
        };
        let id = self.texts.rewrite(id, &|whole, out| {
            out.write_str(text::end(side, whole, count))
        });
        self.stored_text(id).into()
    }
}
