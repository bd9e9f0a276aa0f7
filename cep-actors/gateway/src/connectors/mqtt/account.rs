//! A configured broker, as services use it.

use super::publish::{self, Publisher};
use super::session::Broker;
use crate::connectors::outlet::Types;
use crate::connectors::requested::{Objection, Topic};

pub struct Account {
    pub(super) broker: Broker,
    pub(super) client_id: String,
    /// A service's topic begins with one of these, if they are given.
    pub(super) prefixes: Option<Vec<String>>,
}

impl Account {
    pub fn publisher(
        &self,
        name: &str,
        asked: Topic,
        types: Types,
    ) -> Result<Publisher, Objection> {
        // A field could become anything, so only what stands before the first counts.
        let fixed = asked.topic.split('{').next().unwrap_or_default();
        if let Some(prefixes) = &self.prefixes
            && !prefixes.iter().any(|prefix| fixed.starts_with(prefix))
        {
            let why = format!("mqtt.topic: it must begin with one of {prefixes:?}");
            return Err(Objection::Forbidden(why));
        }
        let invalid = |why| Objection::Invalid(format!("mqtt.topic: {why}"));
        Ok(Publisher {
            config: publish::Config {
                topic: asked.topic.try_into().map_err(invalid)?,
                types,
                payload: asked.payload,
                retain: asked.retain,
            },
            broker: self.broker.clone(),
            client_id: format!("{}-{name}", self.client_id),
        })
    }
}
