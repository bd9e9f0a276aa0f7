//! Home Assistant's entities: which there are, their discovery messages and their states.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use cedro::Program;
use cedro_lang::fold;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::Span;
use crate::connectors::outlet::{Found, Types};
use crate::connectors::template::{field, plain};
use crate::connectors::{Name, Named};

/// Home Assistant refuses a longer state.
const MAX_STATE_CHARS: usize = 255;
/// The state that it shows as unknown.
const UNKNOWN: &str = "None";

/// The table `homeassistant` of a broker.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    prefix: Option<String>,
    status_topic: Option<String>,
    id: Option<Name>,
    name: Option<String>,
    /// Those of the queries that get an `event` entity.
    #[serde(default)]
    types: Types,
    #[serde(default)]
    sensor: Named<Sensor>,
    #[serde(default)]
    binary_sensor: Named<BinarySensor>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Sensor {
    types: Vec<String>,
    field: String,
    name: Option<String>,
    unit: Option<String>,
    device_class: Option<String>,
    state_class: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct BinarySensor {
    on: Vec<String>,
    #[serde(default)]
    off: Vec<String>,
    off_after: Option<Span>,
    name: Option<String>,
    device_class: Option<String>,
}

/// What sets an entity's state.
enum Source {
    /// The matches of the query with this folded name.
    Query(String),
    Field(Types, String),
    Switch {
        on: Types,
        off: Types,
    },
}

pub struct Entity {
    pub config_topic: String,
    pub config: String,
    pub state_topic: String,
    /// An event, or an `ON` that times out, would happen again whenever it was replayed.
    pub is_retained: bool,
    source: Source,
}

/// The gateway, as a device of Home Assistant.
pub struct Device {
    config: Config,
    id: String,
    prefix: String,
    /// Where Home Assistant says that it has started.
    pub birth_topic: String,
    pub availability_topic: String,
}

/// A name in the letters that a discovery topic allows. Different queries get different ids.
fn object_id(query: &str) -> String {
    let mut id = String::new();
    for byte in fold(query).bytes() {
        match byte.is_ascii_alphanumeric() || byte == b'_' {
            true => id.push(byte.into()),
            false => _ = write!(id, "-{byte:02x}"),
        }
    }
    id
}

fn listed(names: &[String]) -> Types {
    Types::named(Some(names.into()))
}

impl Device {
    pub fn new(config: Config, store_id: &str) -> Result<Self, String> {
        let topic = |key: &str, given: &Option<String>, usual: &str| {
            let topic = given.as_deref().unwrap_or(usual).trim_end_matches('/');
            let is_plain = |it: char| (it == ' ' || it.is_ascii_graphic()) && !"+#".contains(it);
            match (1..=256).contains(&topic.len()) && topic.chars().all(is_plain) {
                true => Ok(topic.to_owned()),
                false => Err(format!(
                    "homeassistant.{key}: it is 1 to 256 ASCII characters, without + and #"
                )),
            }
        };
        for (name, sensor) in &config.binary_sensor {
            if sensor.off.is_empty() && sensor.off_after.is_none() {
                return Err(format!(
                    "homeassistant.binary_sensor.{name}: it needs `off` or `off_after`"
                ));
            }
        }
        let id = config.id.as_ref().map_or(store_id.into(), Name::to_string);
        Ok(Self {
            prefix: topic("prefix", &config.prefix, "homeassistant")?,
            birth_topic: topic("status_topic", &config.status_topic, "homeassistant/status")?,
            availability_topic: format!("cedro/{id}/status"),
            id,
            config,
        })
    }

    /// The types that some entity takes.
    pub fn types(&self) -> Types {
        let sensors = self.config.sensor.values().map(|it| listed(&it.types));
        let switches = self.config.binary_sensor.values();
        let switches = switches.flat_map(|it| [listed(&it.on), listed(&it.off)]);
        let each = Vec::from_iter(sensors.chain(switches));
        Types::union(each.iter().chain([&self.config.types]))
    }

    /// Names a sensor's field that its queries lack, as that would leave it unknown for ever.
    pub fn missing_fields(&self, program: &Program) -> BTreeSet<String> {
        let mut missing = BTreeSet::new();
        for (name, sensor) in &self.config.sensor {
            let (types, wanted) = (listed(&sensor.types), fold(&sensor.field));
            let is_built_in = ["id", "id_", "late_", "type", "time", "start"].contains(&&*wanted);
            for query in program.queries() {
                let has_it = is_built_in || query.fields().iter().any(|it| fold(it) == wanted);
                if types.has(query.event_type()) && !has_it {
                    let (query, field) = (query.name(), &sensor.field);
                    missing.insert(format!("sensor.{name}: `{query}` has no field `{field}`"));
                }
            }
        }
        missing
    }

    /// The entities for these queries. A sensor is there while a query gives one of its types.
    pub fn entities(&self, program: &Program) -> Vec<Entity> {
        let (queries, mut entities) = (program.queries(), Vec::new());
        let is_given = |types: &Types| queries.iter().any(|it| types.has(it.event_type()));
        for query in (queries.iter()).filter(|it| self.config.types.has(it.event_type())) {
            let own = json!({ "name": query.name(), "event_types": [query.event_type()] });
            let source = Source::Query(fold(query.name()));
            entities.push(self.entity(("event", &object_id(query.name())), own, source, false));
        }
        for (Name(id), sensor) in &self.config.sensor {
            let own = json!({
                "name": sensor.name.as_ref().unwrap_or(id),
                "unit_of_measurement": sensor.unit,
                "device_class": sensor.device_class,
                "state_class": sensor.state_class,
            });
            let types = listed(&sensor.types);
            if is_given(&types) {
                let source = Source::Field(types, sensor.field.clone());
                entities.push(self.entity(("sensor", id), own, source, true));
            }
        }
        for (Name(id), sensor) in &self.config.binary_sensor {
            let seconds =
                (sensor.off_after).map(|span| span.0.as_secs_f64().ceil().max(1.0) as u64);
            let own = json!({
                "name": sensor.name.as_ref().unwrap_or(id),
                "device_class": sensor.device_class,
                "off_delay": seconds,
            });
            let (on, off) = (listed(&sensor.on), listed(&sensor.off));
            if is_given(&on) || is_given(&off) {
                let source = Source::Switch { on, off };
                entities.push(self.entity(("binary_sensor", id), own, source, seconds.is_none()));
            }
        }
        entities
    }

    /// `own` has the members of its kind, of which those that are null are left out.
    fn entity(
        &self,
        (component, object): (&str, &str),
        own: Value,
        source: Source,
        is_retained: bool,
    ) -> Entity {
        let (node, version) = (format!("cedro_{}", self.id), env!("CARGO_PKG_VERSION"));
        let state_topic = format!("cedro/{}/{component}/{object}", self.id);
        let common = json!({
            "unique_id": format!("{node}_{component}_{object}"),
            "state_topic": state_topic,
            "qos": 1,
            "availability_topic": self.availability_topic,
            "device": {
                "identifiers": [node],
                "name": self.config.name.as_deref().unwrap_or("Cedro"),
                "model": "Cedro gateway",
                "sw_version": version,
            },
            "origin": { "name": "Cedro", "sw_version": version },
        });
        let members = [&own, &common].into_iter().filter_map(Value::as_object);
        let members = members.flatten().filter(|(_, value)| !value.is_null());
        Entity {
            config_topic: format!("{}/{component}/{node}/{object}/config", self.prefix),
            config: json!(members.collect::<BTreeMap<_, _>>()).to_string(),
            state_topic,
            is_retained,
            source,
        }
    }
}

impl Entity {
    /// The payload with which a match sets its state, if it does. `query` is the match's, folded.
    pub fn state(&self, query: &str, found: &Found) -> Option<String> {
        match &self.source {
            Source::Query(name) if name == query => {
                let mut fields = found.fields();
                // The query's own field of that name moves aside, and so on.
                let mut name = String::from("event_type");
                let mut value = json!(found.event_type);
                while let Some(displaced) = fields.insert(name.clone(), value) {
                    (name, value) = (name + "_", displaced);
                }
                Some(Value::Object(fields).to_string())
            }
            Source::Field(types, name) if types.has(&found.event_type) => {
                // An empty payload would delete the retained state, and not set it.
                Some(match &*plain(field(&found.fields(), name)) {
                    "" => UNKNOWN.into(),
                    text => text.chars().take(MAX_STATE_CHARS).collect(),
                })
            }
            Source::Switch { on, .. } if on.has(&found.event_type) => Some("ON".into()),
            Source::Switch { off, .. } if off.has(&found.event_type) => Some("OFF".into()),
            _ => None,
        }
    }
}
