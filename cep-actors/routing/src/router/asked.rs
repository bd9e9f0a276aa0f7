//! What a gateway needs to know of its router in order to place queries.

use std::sync::Arc;

use super::Router;
use crate::{Filter, Record};

impl Router {
    /// What the others are told of this gateway.
    pub fn record(&mut self) -> Arc<Record> {
        self.own_record()
    }

    /// Whether some event of this type would be sent to a neighbour. It reads every filter.
    pub fn is_asked_for(&self, event_type: &str) -> bool {
        let key = crate::type_key(event_type);
        let admits = |filter: &Filter| filter.type_key().is_none_or(|it| it == key);
        let mut links = self.links.values();
        links.any(|link| link.sends_all || link.subscriptions.held.iter().any(admits))
    }
}
