//! A query file after checking: names are resolved and every term is at its clause.
//! Planning starts from this and reports nothing but exceeded limits.

use cedro_clauses::Value;
use cedro_clauses::code::{self, Binary, Unary};
use cedro_kernel::Duration;

use crate::Span;

/// A whole file.
#[derive(Clone, Debug)]
pub struct File {
    /// Every type that is declared, read or produced.
    pub types: Vec<EventType>,
    /// In the order of the text.
    pub queries: Vec<Query>,
    /// The folded names of the application's functions: at most 256.
    pub functions: Vec<String>,
    /// The application's workers.
    pub workers: Vec<Worker>,
    /// The offsets of its `TIMEZONE`.
    pub time_zone: Option<Vec<cedro_clauses::plan::Offset>>,
}

/// A kind of object that an application adds.
#[derive(Clone, Debug)]
pub struct Worker {
    /// Folded.
    pub name: String,
    /// The fields that it reads of each operand, folded.
    pub reads: Vec<String>,
}

/// A type of event.
#[derive(Clone, Debug)]
pub struct EventType {
    /// As spelt by its `INPUT`, else by its first producer, else by its first reader.
    pub name: String,
    /// Where it has that spelling.
    pub span: Span,
    /// Whether events of it may come from outside: it is declared, or the file declares nothing.
    pub external: bool,
    /// The fields of its `INPUT`, in order and as spelt there.
    pub fields: Vec<(String, FieldType)>,
    /// `AT MOST n PER d`
    pub rate: Option<Rate>,
    /// `LATENCY`, or zero.
    pub latency: Duration,
    /// Set if its events are the occurrences of a clause that runs elsewhere.
    pub remote: Option<crate::split::Extent>,
}

/// The declared type of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldType {
    /// `int`
    Int,
    /// `float`
    Float,
    /// `bool`
    Bool,
    /// `text`
    Text,
}

/// At most `events` in any span of `per`. Neither is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    /// How many.
    pub events: u32,
    /// In how long.
    pub per: Duration,
}

/// One `EVENT` statement.
#[derive(Clone, Debug)]
pub struct Query {
    /// As written.
    pub name: String,
    /// Of the name.
    pub span: Span,
    /// The type of its matches, as an index into [`File::types`].
    pub produces: usize,
    /// `WHEN`, with the terms of `WHERE` in their places.
    pub clause: Clause,
    /// The `PARTITION BY` fields, folded like [`Field::Named`].
    pub partition: Vec<String>,
    /// `PARTITION BY … AT MOST n`
    pub max_keys: Option<u32>,
    /// `MATCH`
    pub policy: Policy,
    /// `DEADLINE`
    pub deadline: Option<Duration>,
    /// The fields of a match, named as written: the partition fields, then the `OUTPUT` values.
    /// Paths start at [`Query::clause`]. No two names are equal when folded.
    pub outputs: Vec<(String, Expr)>,
}

/// `MATCH`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Policy {
    /// `EACH`
    #[default]
    Each,
    /// `ALL`
    All,
    /// `LATEST`
    Latest,
    /// `ONCE`
    Once,
}

/// A clause with its share of the conditions. Paths in them start at this clause.
#[derive(Clone, Debug)]
pub struct Clause {
    /// Of the whole clause, without its alias.
    pub span: Span,
    /// Which clause it is.
    pub kind: ClauseKind,
    /// In the order of the text, except that `NOT(N, E)` is turned into `CANCEL_WHEN(E, N)`.
    pub operands: Vec<Clause>,
    /// Whether this is an N of its parent, or an Off, a Reset or a Remove.
    pub negated: bool,
    /// Whether its parent makes a list of it: `E+`, the E of a clause over many events or of a
    /// CONTEXT, or the Row of a SNAPSHOT.
    pub listed: bool,
    /// What only some clauses have.
    pub details: Details,
    /// Terms that are judged while the clause picks its operands, and that do not read its own alias.
    ///
    /// - In SEQUENCE, ALL and ATLEAST a term says what fits, or, if it reads a negated operand (one
    ///   at most), what cancels. A term that reads a field of a list's element says which elements
    ///   fit, and reads no later operand. One that reads a list only by aggregates is judged with
    ///   the operand after the list at the earliest.
    /// - In UNLESS and CANCEL_WHEN it says what cancels.
    /// - In CONTEXT it reads Open and a field of E or of Close, and says which of those fit.
    ///
    /// - In SNAPSHOT it reads a field of Row, and says which rows count.
    ///
    /// Other clauses have none.
    pub terms: Vec<Expr>,
    /// Terms that are judged on the clause's result: an event's own condition, terms that read the
    /// clause's alias, terms of ANY and WHILE, and at the root those that read no alias.
    /// They read no negated operand.
    pub filters: Vec<Expr>,
    /// Where each of `terms` stands.
    pub term_spans: Vec<Span>,
    /// Where each of `filters` stands.
    pub filter_spans: Vec<Span>,
    /// Where the argument of each of [`Details::aggregates`] stands.
    pub aggregate_spans: Vec<Span>,
}

/// The arguments that only some clauses have. Paths in them start at the clause.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    /// Every distinct aggregate of its lists that the query reads.
    pub aggregates: Vec<Aggregate>,
    /// See [`ClauseKind`].
    pub values: Vec<Expr>,
    /// The `BY` fields of its TABLE, or the field after `FOR`, folded.
    pub fields: Vec<String>,
    /// The `AT MOST` of its TABLE.
    pub max_rows: Option<u32>,
}

/// A function of a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    /// Which.
    pub function: code::Aggregate,
    /// The listed operand.
    pub operand: usize,
    /// It reads fields of that operand and of the clauses in it, and may also read earlier operands
    /// of a SEQUENCE, the Open of a CONTEXT or the When of a SNAPSHOT. `count(e)` counts a constant.
    pub value: Expr,
}

/// The kinds of clause. A window of `None` has no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClauseKind {
    /// An index into [`File::types`].
    Event(usize),
    /// `ANY(E1, …)`
    Any,
    /// `SEQUENCE(E1, …, w)`
    Sequence(Option<Duration>),
    /// `ATLEAST(n, E1, …, w)`, and `ALL`, for which n is the number of operands.
    AtLeast(usize, Option<Duration>),
    /// `UNLESS(E, N, w)`
    Unless(Duration),
    /// `CANCEL_WHEN(E, N)`
    CancelWhen,
    /// `WHILE(E, On [, Off])`
    While,
    /// `SLIDING(E, w)`, and with a count `ATMOST(n, E, w)`.
    Sliding(Duration, Option<u32>),
    /// `SLIDING(E, n)`, where n is not zero.
    SlidingCount(u32),
    /// `TUMBLING(E, w)`
    Tumbling(Duration),
    /// `SESSION(E, gap)`
    Session(Duration),
    /// `CHANGED(E, value)`, with one [value](Details::values).
    Changed,
    /// `HOLDS(E, condition, w)`, with the condition as its one [value](Details::values).
    Holds(Duration),
    /// `THROTTLE(E, w [, Reset])`
    Throttle(Duration),
    /// `STARTUP()`, or with a period `EVERY(d)`. With `FOR field IN (…)` it has one
    /// [field](Details::fields) and a constant [value](Details::values) for each occurrence.
    Clock(Option<Duration>),
    /// `CONTEXT(Open, E [, Close], w [, length])`, with the length as a [value](Details::values)
    /// that reads only Open.
    Context(Duration),
    /// `LOOKUP(E, TABLE(Row BY … [REMOVE Remove]) [, e.field, …])`. Its operands are E, Row and Remove.
    /// It has a [value](Details::values) for each [field](Details::fields): an [`Expr::Read`] of E.
    Lookup,
    /// `SNAPSHOT(When, TABLE(Row BY … [REMOVE Remove]) [, BY value, …])`. Its operands are When, Row and
    /// Remove, and its [values](Details::values) read only Row. Its query has no partition.
    Snapshot,
    /// `TOP(n, E, value)`, with one [value](Details::values). n is from 1 to 1,000.
    Top(u32),
    /// `WORKER(name, E1, …)`, with an index into [`File::workers`]. Its result has any named field.
    Worker(usize),
}

/// A value or a condition.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// A literal.
    Constant(Value<String>),
    /// `alias.field`
    Read(Read),
    /// A function of one value.
    Unary(Unary, Box<Expr>),
    /// `((first op e) op e) …`, flat so that a long chain does not nest.
    Fold(Box<Expr>, Vec<(Binary, Expr)>),
    /// `value IN (…)`
    In(Box<Expr>, Vec<Expr>),
    /// One of [`File::functions`], with at most 255 arguments.
    Call(String, Vec<Expr>),
}

/// A field of a clause.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    /// Indices into [`Clause::operands`], down to the clause that has the alias.
    pub path: Vec<usize>,
    /// What is read there.
    pub field: Field,
}

/// What can be read from a clause.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    /// A field of an event, or of the operand of an ANY that occurred. The name is in lower case,
    /// with dots between the levels of nested JSON.
    Named(String),
    /// `type`, of the same.
    Type,
    /// `time`
    Time,
    /// `start`
    Start,
    /// This one of [`Details::aggregates`]. The path leads to the listed operand.
    Aggregate(usize),
    /// This one of the values that a SNAPSHOT groups by. The path leads to its Row.
    Group(usize),
    /// The place of an occurrence of a TOP, from one. The path leads to the TOP.
    Rank,
    /// This partition field. The path is empty. Inside `Type(condition)` a bare name is always
    /// [`Field::Named`].
    Key(usize),
}
