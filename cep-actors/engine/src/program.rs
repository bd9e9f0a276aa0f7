//! Compiled queries, and what they read and give.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use cedro_clauses::plan::{Kind, OwnedPlan};
use cedro_kernel::Duration;
use cedro_lang::analysis::{Analysis, Board};
use cedro_lang::checked::{FieldType, File};
use cedro_lang::plan::{Capacity, Compiled, DEFAULT_DEADLINE, Needs, Settings};
use cedro_lang::{Diagnostic, fold};

use crate::Options;

/// Compiled queries. Clones share one plan.
///
/// ```
/// let program = cedro::Program::compile("EVENT Hot WHEN Reading(celsius > 30) AS r OUTPUT r.room")?;
/// let fields: Vec<_> = program.inputs()[program.input("reading").unwrap()].fields().iter().collect();
/// assert_eq!(fields.len(), 2);
/// assert_eq!(program.queries()[0].fields(), ["room"]);
/// # Ok::<(), cedro::CompileError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    options: Options,
    source: String,
    warnings: Vec<Diagnostic>,
    file: File,
    compiled: Compiled,
    inputs: Vec<Input>,
    inputs_by_name: HashMap<String, usize>,
    queries: Vec<Query>,
}

impl Program {
    /// Compiles the text of a query file with the default [`Options`].
    pub fn compile(source: &str) -> Result<Self, CompileError> {
        Self::compile_with(source, &Options::default())
    }

    /// Compiles the text of a query file.
    pub fn compile_with(source: &str, options: &Options) -> Result<Self, CompileError> {
        let error = |diagnostics| CompileError {
            source: source.into(),
            diagnostics,
        };
        let extensions = options.extensions().map_err(error)?;
        let (file, warnings) = cedro_lang::check_with(source, &extensions);
        let Some(mut file) = file else {
            return Err(error(warnings));
        };
        cedro_lang::split::leave_out(&mut file, source, &options.parts);
        Self::planned(source, options, file, warnings).map_err(error)
    }

    /// The same queries with another `LATENCY` for some inputs, which go by their folded names. A
    /// state that either saves restores in the other. For Cedro's own tools.
    #[doc(hidden)]
    #[must_use]
    pub fn with_latencies(&self, latencies: &BTreeMap<String, Duration>) -> Self {
        if latencies.is_empty() {
            return self.clone();
        }
        let (parts, mut file) = (&self.0, self.0.file.clone());
        for event in &mut file.types {
            event.latency = *latencies.get(&fold(&event.name)).unwrap_or(&event.latency);
        }
        Self::planned(&parts.source, &parts.options, file, parts.warnings.clone())
            .expect("on a host no limit of a plan depends on a latency")
    }

    fn planned(
        source: &str,
        options: &Options,
        file: File,
        warnings: Vec<Diagnostic>,
    ) -> Result<Self, Vec<Diagnostic>> {
        let settings = Settings {
            capacity: Capacity::UpTo(options.capacity),
            zone: cedro_lang::offsets(&options.time_zone),
            independent: options.independent,
        };
        let compiled = cedro_lang::plan::plan(&file, &settings)?;
        let inputs = inputs(&file, &compiled);
        let inputs_by_name = inputs
            .iter()
            .map(|input| fold(&input.name))
            .zip(0..)
            .collect();
        let mut timing = vec![Default::default(); file.queries.len()];
        for object in &compiled.plan.objects {
            if let Kind::Output { query, .. } = object.kind {
                timing[usize::from(query)] = object.latency;
            }
        }
        let queries = file
            .queries
            .iter()
            .zip(timing)
            .map(|(query, latency)| Query {
                keys: query.partition.len(),
                latency,
                deadline: query.deadline.unwrap_or(DEFAULT_DEADLINE),
                name: query.name.clone(),
                event_type: file.types[query.produces].name.clone(),
                fields: query.outputs.iter().map(|(name, _)| name.clone()).collect(),
            });
        let queries = queries.collect();
        Ok(Self(Arc::new(Parts {
            options: options.clone(),
            source: source.into(),
            warnings,
            file,
            compiled,
            inputs,
            inputs_by_name,
            queries,
        })))
    }

    /// The types of event that it takes.
    pub fn inputs(&self) -> &[Input] {
        &self.0.inputs
    }

    /// The index of the input with this name, in any letter case.
    pub fn input(&self, name: &str) -> Option<usize> {
        self.0.inputs_by_name.get(&fold(name)).copied()
    }

    /// Its queries, in the order of the text.
    pub fn queries(&self) -> &[Query] {
        &self.0.queries
    }

    /// What is legal but probably not meant, as a compiler prints it. Empty if there is nothing.
    pub fn render_warnings(&self, file_name: &str, colour: bool) -> String {
        render(&self.0.warnings, file_name, &self.0.source, colour)
    }

    /// For Cedro's own tools; it may change in any version.
    #[doc(hidden)]
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// For Cedro's own tools; it may change in any version.
    #[doc(hidden)]
    pub fn compiled(&self) -> &Compiled {
        &self.0.compiled
    }

    /// For Cedro's own tools; it may change in any version.
    #[doc(hidden)]
    pub fn checked(&self) -> &File {
        &self.0.file
    }

    /// Bounds each query's response on a board, from the declared rates.
    ///
    /// # Errors
    /// The clauses whose state or rate has no bound.
    pub fn analyze(&self, board: &Board) -> Result<Analysis, CompileError> {
        cedro_lang::analysis::analyze(&self.0.file, board).map_err(|diagnostics| CompileError {
            source: self.0.source.clone(),
            diagnostics,
        })
    }

    /// The plan sized by the declared rates, as a node takes it. For Cedro's own tools.
    #[doc(hidden)]
    pub fn declared(&self) -> Result<(OwnedPlan, Needs), CompileError> {
        let error = |diagnostics| CompileError {
            source: self.0.source.clone(),
            diagnostics,
        };
        let settings = Settings {
            zone: self.0.compiled.plan.zone.clone(),
            ..Settings::new(Capacity::Declared)
        };
        let compiled = cedro_lang::plan::plan(&self.0.file, &settings).map_err(error)?;
        let needs = compiled.needs(&self.0.file);
        Ok((compiled.plan, needs.map_err(|one| error(vec![one]))?))
    }

    /// In words, what a node's objects counted while they ran `plan`. For Cedro's own tools.
    #[doc(hidden)]
    pub fn losses(
        &self,
        plan: &OwnedPlan,
        counters: &[cedro_clauses::Counters],
        refused_events: u32,
    ) -> Vec<crate::Loss> {
        let mut losses = crate::loss::of_objects(self, plan, counters.iter().copied());
        losses.extend(crate::loss::of_inputs(refused_events));
        losses
    }

    pub(crate) fn source(&self) -> &str {
        &self.0.source
    }

    pub(crate) fn options(&self) -> &Options {
        &self.0.options
    }

    /// The queries that hold an object, for a message.
    pub(crate) fn queries_of(&self, object: usize) -> String {
        let queries = self.0.compiled.objects[object].queries.iter();
        let names: Vec<_> = queries.map(|&query| self.queries()[query].name()).collect();
        format!("`{}`", names.join("`, `"))
    }

    /// The plan for events that are already in order, which need not wait out any latency.
    pub(crate) fn plan_without_latency(&self) -> OwnedPlan {
        let mut plan = self.0.compiled.plan.clone();
        plan.inputs
            .iter_mut()
            .for_each(|input| input.latency = Duration::ZERO);
        plan.objects
            .iter_mut()
            .for_each(|object| object.latency = Duration::ZERO);
        plan
    }
}

fn inputs(file: &File, compiled: &Compiled) -> Vec<Input> {
    let mut produced = vec![false; file.types.len()];
    file.queries
        .iter()
        .for_each(|query| produced[query.produces] = true);
    let inputs = compiled
        .inputs
        .iter()
        .zip(&compiled.plan.inputs)
        .map(|(notes, planned)| {
            let event = &file.types[notes.event_type];
            let field = |name: &String| {
                let declared = event.fields.iter().find(|it| fold(&it.0) == *name);
                Field {
                    name: name.clone(),
                    declared: declared.map(|it| it.1),
                }
            };
            Input {
                name: event.name.clone(),
                fields: notes.fields.iter().map(field).collect(),
                latency: planned.latency,
                is_read: !planned.edges.is_empty(),
                is_produced: produced[notes.event_type],
                remote: event.remote,
            }
        });
    inputs.collect()
}

fn render(diagnostics: &[Diagnostic], file_name: &str, source: &str, colour: bool) -> String {
    let each = diagnostics
        .iter()
        .map(|diagnostic| diagnostic.render(file_name, source, colour));
    each.map(|text| format!("{}\n\n", text.trim_end()))
        .collect()
}

/// A type of event that a program takes.
#[derive(Clone, Debug)]
pub struct Input {
    name: String,
    fields: Vec<Field>,
    latency: Duration,
    is_read: bool,
    is_produced: bool,
    pub(crate) remote: Option<cedro_lang::split::Extent>,
}

impl Input {
    /// As the queries spell it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The fields that the queries read, in the order in which an event's values are given.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Its `LATENCY`: how long after its time an event may still arrive.
    pub fn latency(&self) -> Duration {
        self.latency
    }

    /// Whether any query reads it.
    pub fn is_read(&self) -> bool {
        self.is_read
    }

    /// Whether a query's matches have this type too.
    pub fn is_produced(&self) -> bool {
        self.is_produced
    }
}

/// A field of an input.
#[derive(Clone, Debug)]
pub struct Field {
    name: String,
    declared: Option<FieldType>,
}

impl Field {
    /// In lower case, with dots between the levels of nested data.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is declared as `text`.
    pub fn is_text(&self) -> bool {
        self.declared == Some(FieldType::Text)
    }

    /// A sentence about a value that is not what the field is declared as. Text takes anything.
    #[doc(hidden)]
    pub fn misfit<T: AsRef<str>>(&self, value: &crate::Value<T>) -> Option<String> {
        use crate::Value::{Bool, Float, Int, Text};
        let (name, declared) = (&self.name, self.declared?);
        let shown = match (declared, value) {
            (FieldType::Text, _) => return None,
            (FieldType::Bool, Int(_) | Float(_)) => "a number".into(),
            (FieldType::Int | FieldType::Float, Bool(truth)) => format!("`{truth}`"),
            (_, Text(text)) => format!("the text `{:.40}`", text.as_ref()),
            _ => return None,
        };
        let wanted = match declared {
            FieldType::Bool => "`true` or `false`",
            _ => "a number",
        };
        Some(format!(
            "`{name}` is declared as {wanted}, but holds {shown}"
        ))
    }
}

/// One `EVENT` statement.
#[derive(Clone, Debug)]
pub struct Query {
    name: String,
    event_type: String,
    latency: Duration,
    deadline: Duration,
    fields: Vec<String>,
    keys: usize,
}

impl Query {
    /// The name after `EVENT`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of its matches: its name, unless `OUTPUT` gives another.
    pub fn event_type(&self) -> &str {
        &self.event_type
    }

    /// How long after its end a match can first be decided: the largest `LATENCY` below it.
    pub fn latency(&self) -> Duration {
        self.latency
    }

    /// How long after that a match is due: its `DEADLINE`, or one second.
    pub fn deadline(&self) -> Duration {
        self.deadline
    }

    /// The fields of its `PARTITION BY`, with which its [`fields`](Self::fields) begin.
    pub fn partition(&self) -> &[String] {
        &self.fields[..self.keys]
    }

    /// The fields of its matches: the partition fields, then the `OUTPUT` values.
    pub fn fields(&self) -> &[String] {
        &self.fields
    }
}

/// Everything that is wrong with a query file. It displays as a compiler prints it.
#[derive(Clone)]
pub struct CompileError {
    source: String,
    diagnostics: Vec<Diagnostic>,
}

impl CompileError {
    /// The errors and warnings with their lines of the text, for a terminal if `colour` is set.
    pub fn render(&self, file_name: &str, colour: bool) -> String {
        render(&self.diagnostics, file_name, &self.source, colour)
    }

    /// For Cedro's own tools; it may change in any version.
    #[doc(hidden)]
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render("query", false).trim_end())
    }
}

/// As `Display`, so that `unwrap` and `main` show the diagnostics.
impl fmt::Debug for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for CompileError {}
