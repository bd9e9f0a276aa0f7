//! How to compile, and what an application adds to the language.

use std::sync::Arc;

use cedro_lang::{Diagnostic, Extensions, Span, checked, fold};
use jiff::tz::TimeZone;

use crate::functions::{Function, MAX_ARGUMENTS, MAX_FUNCTIONS};
use crate::workers::Recipe;
use crate::{Datum, Value, Worker};

pub(crate) const DEFAULT_CAPACITY: u32 = 4_000_000;
const MAX_WORKERS: usize = 1 << 16;

/// How to compile.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) capacity: u32,
    pub(crate) time_zone: TimeZone,
    pub(crate) independent: bool,
    open_world: bool,
    pub(crate) functions: Vec<Function>,
    pub(crate) workers: Vec<Recipe>,
    pub(crate) parts: Vec<cedro_lang::split::Part>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            capacity: DEFAULT_CAPACITY,
            time_zone: TimeZone::UTC,
            independent: false,
            open_world: false,
            functions: Vec::new(),
            workers: Vec::new(),
            parts: Vec::new(),
        }
    }
}

impl Options {
    /// The most rows (attempts, open windows, kept events) that one clause holds: 4,000,000 unless
    /// set. A full clause refuses the newest arrival, and that is counted as a [`Loss`](crate::Loss).
    #[must_use]
    pub fn capacity(mut self, rows: u32) -> Self {
        self.capacity = rows;
        self
    }

    /// The zone of `hour`, `minute` and `weekday` in a file without a `TIMEZONE`: UTC unless set.
    #[must_use]
    pub fn time_zone(mut self, zone: TimeZone) -> Self {
        self.time_zone = zone;
        self
    }

    /// Gives each query state of its own, even for a sub-expression that another query has too.
    /// A saved state then restores every unchanged query exactly, whichever others have been added,
    /// changed or removed, and a new query starts with nothing pending.
    #[must_use]
    pub fn independent_queries(mut self) -> Self {
        self.independent = true;
        self
    }

    /// Whether an event may be undeclared although others are declared.
    #[doc(hidden)]
    #[must_use]
    pub fn open_world(mut self, is_open: bool) -> Self {
        self.open_world = is_open;
        self
    }

    /// Adds a function that takes `arguments` values, in the place of any other of that name. There
    /// may be 256 functions of up to 16 arguments.
    ///
    /// Its result must depend on its arguments alone: it is called on any thread, and any number of
    /// times for one event. If it panics its result is missing, which is reported as a
    /// [`Loss`](crate::Loss).
    ///
    /// ```
    /// use cedro::{Datum, Instant, Options, Program, Replay, Value};
    ///
    /// let options = Options::default().function("fahrenheit", 1, |values| {
    ///     values[0].as_f64().map_or(Value::Missing, |celsius| Value::Float(celsius * 1.8 + 32.0))
    /// });
    /// let text = "EVENT Hot WHEN Reading(fahrenheit(celsius) > 100)";
    /// let program = Program::compile_with(text, &options)?;
    /// let (mut replay, reading) = (Replay::new(&program), program.input("Reading").unwrap());
    /// replay.push(reading, Instant::ZERO, &[Datum::Int(37)])?;
    /// replay.push(reading, Instant::ZERO, &[Datum::Int(38)])?;
    /// assert_eq!(replay.matches().len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn function(
        mut self,
        name: &str,
        arguments: usize,
        code: impl Fn(&[Datum<'_>]) -> Value<String> + Send + Sync + 'static,
    ) -> Self {
        let (name, code) = (fold(name), Arc::new(code));
        self.functions.retain(|function| function.name != name);
        self.functions.push(Function {
            name,
            arguments,
            code,
        });
        self
    }

    /// Adds a [`Worker`], in the place of any other of that name. It is given the fields in `reads`
    /// of each operand. `make` is called once for each `WORKER` clause that names it, and again
    /// after a panic.
    #[must_use]
    pub fn worker<W: Worker>(
        mut self,
        name: &str,
        reads: &[&str],
        make: impl Fn() -> W + Send + Sync + 'static,
    ) -> Self {
        let name = fold(name);
        self.workers.retain(|worker| worker.name != name);
        self.workers.push(Recipe {
            name,
            reads: reads.iter().map(|field| fold(field)).collect(),
            make: Arc::new(move || Box::new(make())),
        });
        self
    }

    /// What the checker has to know of the functions and workers.
    pub(crate) fn extensions(&self) -> Result<Extensions, Vec<Diagnostic>> {
        let refuse = |message: String| Err(vec![Diagnostic::error(Span::default(), message)]);
        let counts = [
            (self.functions.len(), MAX_FUNCTIONS, "functions"),
            (self.workers.len(), MAX_WORKERS, "workers"),
        ];
        if let Some((count, most, things)) = counts.iter().find(|(count, most, _)| count > most) {
            return refuse(format!(
                "the options add {count} {things}, and the limit is {most}"
            ));
        }
        let mut extensions = Extensions {
            open_world: self.open_world,
            ..Extensions::default()
        };
        for Function {
            name, arguments, ..
        } in &self.functions
        {
            if *arguments > MAX_ARGUMENTS {
                return refuse(format!(
                    "the function `{name}` takes {arguments} arguments, and the limit is {MAX_ARGUMENTS}"
                ));
            }
            extensions.functions.push((name.clone(), *arguments as u8));
        }
        for Recipe { name, reads, .. } in self.workers.iter().cloned() {
            extensions.workers.push(checked::Worker { name, reads });
        }
        Ok(extensions)
    }
}
