//! What a node runs: parts, and a query for each input that is also wanted as it is.

use cedro::analysis::Board;
use cedro::split::{Part, text};
use cedro::{Duration, Instant, Options, Program};
use cedro_io::link::{Amounts, Package, PackageError, Resource};
use cedro_lang::checked::{EventType, FieldType};
use cedro_lang::fold;
use cedro_node::link::Bytes;
use cedro_node::loaded::{Large, Size, Small};
use cedro_routing::{Filter, needs};

use super::guests::type_of;

/// Before the name of an input, it is the type under which the node passes its events on.
const RAW: char = '~';
/// Of a node's link, unless it is set.
pub(crate) const NODE_LATENCY: Duration = Duration::from_millis(250);
/// The most that a frame takes beside a match's names and values.
const FRAME_OVERHEAD: usize = 80;
/// The most that a value takes beside its text.
const VALUE_BYTES: usize = 10;

/// The input whose event a node has passed on under this type.
pub(crate) fn raw_type(event_type: &str) -> Option<&str> {
    event_type.strip_prefix(RAW)
}

/// What a node has to offer.
#[derive(Clone, Debug)]
pub(crate) struct Room {
    pub limits: Amounts,
    pub frame_bytes: usize,
    /// Of its link. Passing an event on may take half of it.
    pub latency: Duration,
    /// Without one, deadlines are not analysed.
    pub board: Option<Board>,
}

impl Room {
    /// That of the general image on a board.
    pub fn of(board: Board) -> Self {
        fn room<S: Size>() -> (Amounts, usize) {
            (S::LIMITS, S::Frame::LENGTH)
        }
        let (limits, frame_bytes) = match board.name.starts_with("mps2") {
            true => room::<Large>(),
            false => room::<Small>(),
        };
        Self {
            limits,
            frame_bytes,
            latency: NODE_LATENCY,
            board: Some(board),
        }
    }
}

/// Makes the plans of one node.
pub(super) struct Planner<'a> {
    inputs: Vec<&'a EventType>,
    room: &'a Room,
    options: Options,
    now: Instant,
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn declaration(input: &EventType) -> String {
    let fields = input.fields.iter().map(|(name, of)| {
        let of = match of {
            FieldType::Int => "int",
            FieldType::Float => "float",
            FieldType::Bool => "bool",
            FieldType::Text => "text",
        };
        format!("{} {of}", quoted(name))
    });
    let fields = fields.collect::<Vec<_>>().join(", ");
    let mut text = format!("INPUT {}({fields})", quoted(&input.name));
    if let Some(rate) = input.rate {
        text += &format!(" AT MOST {} PER {} us", rate.events, rate.per.as_micros());
    }
    if let latency @ 1.. = input.latency.as_micros() {
        text += &format!(" LATENCY {latency} us");
    }
    text + ";\n"
}

/// Passes on the events that meet any of the conditions, or all if there are none.
fn forwarder(input: &EventType, conditions: &[&str], room: &Room) -> String {
    let conditions: Vec<_> = conditions.iter().map(|it| format!("({it})")).collect();
    let condition = match conditions.join(" OR ") {
        none if none.is_empty() => none,
        any => format!("({any})"),
    };
    let fields = (input.fields.iter()).map(|(name, _)| format!("e.{0} AS {0}", quoted(name)));
    let output = match fields.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => none,
        fields => format!(" OUTPUT {fields}"),
    };
    let (name, of) = (quoted(&format!("{RAW}{}", input.name)), quoted(&input.name));
    let deadline = (room.latency.as_micros() / 2).max(1);
    format!("EVENT {name} WHEN {of}{condition} AS e DEADLINE {deadline} us{output};\n")
}

impl<'a> Planner<'a> {
    pub fn new(
        (written, inputs): (&'a Program, &[String]),
        room: &'a Room,
        zone: &jiff::tz::TimeZone,
    ) -> Result<Self, String> {
        Ok(Self {
            inputs: declared(written, inputs)?,
            room,
            options: Options::default().time_zone(zone.clone()),
            now: cedro_io::link::now(),
        })
    }

    fn package(&self, parts: &[Part], forwarders: &str) -> Result<(Program, Package), String> {
        let bare = |part: &Part| Part {
            inputs: Vec::new(),
            ..part.clone()
        };
        let declarations: String = self.inputs.iter().map(|it| declaration(it)).collect();
        let parts: Vec<_> = parts.iter().map(bare).collect();
        let source = text(&parts) + &declarations + forwarders;
        let first = |error: cedro::CompileError| match error.diagnostics().first() {
            Some(problem) => problem.message().to_owned(),
            None => error.to_string(),
        };
        let program = Program::compile_with(&source, &self.options).map_err(first)?;
        match Package::new(&program, &self.room.limits, self.now) {
            Ok(package) => Ok((program, package)),
            Err(PackageError::Unbounded(error)) => Err(first(error)),
            Err(other) => Err(other.to_string()),
        }
    }

    /// As [`package`](Self::package), if the node is certain to lose nothing and to be on time.
    fn certain(&self, parts: &[Part], forwarders: &str) -> Result<(Program, Package), String> {
        let ((program, package), room) = (self.package(parts, forwarders)?, self.room);
        let (texts, most) = (package.worst_texts(), room.limits[Resource::Texts]);
        if texts > most.into() {
            return Err(format!(
                "the plan may hold {texts} different texts, and the node has room for {most}"
            ));
        }
        if package.zone_end().is_some() && parts.iter().any(|it| it.time_zone.is_some()) {
            return Err("the node has no room for the time zone".into());
        }
        let has_text = |it: &&EventType| it.fields.iter().any(|it| it.1 == FieldType::Text);
        let text_bytes = match self.inputs.iter().any(has_text) {
            true => room.limits[Resource::TextBytes] as usize,
            false => 0,
        };
        let bytes = |part: &Part| {
            let fields = part.fields.iter();
            let fields = fields.map(|name| name.len() + 1 + VALUE_BYTES + text_bytes);
            FRAME_OVERHEAD + part.name.len() + fields.sum::<usize>()
        };
        if parts.iter().any(|part| bytes(part) > room.frame_bytes) {
            return Err("its matches may be longer than the node's frames".into());
        }
        if let Some(board) = &room.board
            && !program.analyze(board).is_ok_and(|it| it.schedulable)
        {
            return Err(format!("a deadline can be missed on {}", board.name));
        }
        Ok((program, package))
    }

    /// Parts fit only beside the passing on of every event, which a later query may ask for.
    pub fn fits(&self, parts: &[Part]) -> Result<(), String> {
        let forwarders: String = self
            .inputs
            .iter()
            .map(|it| forwarder(it, &[], self.room))
            .collect();
        self.certain(parts, &forwarders).map(drop)
    }

    /// The plan with these parts, for a gateway that runs `remainder` and wants the types `whole`.
    pub fn plan(
        &self,
        parts: &[Part],
        remainder: &Program,
        whole: &[String],
    ) -> Result<(Program, Package), String> {
        let filters = needs(remainder);
        let (mut narrow, mut wide) = (String::new(), String::new());
        for input in &self.inputs {
            let wanted = filters.iter().filter(|it| it.admits_type(&input.name));
            let conditions: Option<Vec<_>> = wanted.map(Filter::condition).collect();
            let is_whole = whole.iter().any(|it| fold(it) == fold(&input.name));
            let conditions = conditions.filter(|_| !is_whole);
            if conditions.as_ref().is_none_or(|it| !it.is_empty()) {
                narrow += &forwarder(input, &conditions.unwrap_or_default(), self.room);
                wide += &forwarder(input, &[], self.room);
            }
        }
        // A condition might read the calendar in a zone that the node does not have.
        let has_zone = |(_, package): &(Program, Package)| {
            package.zone_end().is_none() && remainder.checked().time_zone.is_none()
        };
        let narrow = self.certain(parts, &narrow).ok().filter(has_zone);
        narrow.map_or_else(|| self.package(parts, &wide), Ok)
    }
}

/// The declarations of a node's inputs, which size its memory.
pub(crate) fn declared<'a>(
    written: &'a Program,
    inputs: &[String],
) -> Result<Vec<&'a EventType>, String> {
    let mut found: Vec<&EventType> = Vec::new();
    for name in inputs {
        let Some(input) = type_of(written, name).filter(|it| it.rate.is_some()) else {
            return Err(format!(
                "inputs: the gateway's queries must declare `{name}` with a rate, as in \
                 `INPUT {name}() AT MOST 10 PER 1 s`"
            ));
        };
        if !found.iter().any(|it| it.name == input.name) {
            found.push(input);
        }
    }
    Ok(found)
}
