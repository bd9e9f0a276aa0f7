//! The running queries subscribe to what their operands need.

use std::sync::{Arc, Weak};

use cedro_routing::{Filter, needs};

use super::{Links, lineage};
use crate::hub::blocking;
use crate::schema::Schema;
use crate::{Hub, Stopped};

#[derive(Default)]
pub(super) struct Followed {
    schema: Weak<Schema>,
    filters: Vec<Filter>,
}

impl Links {
    /// Brings the filters up to the queries that are running now.
    pub(super) async fn follow_queries(&self) -> Result<(), Stopped> {
        let mut followed = self.0.followed.lock().await;
        let schema = self.shared()?.schema.read().clone();
        let current = Arc::downgrade(&schema);
        if current.ptr_eq(&followed.schema) {
            return Ok(());
        }
        let derive = move || (needs(&schema.program), lineage::digests(&schema));
        let (filters, digests) = blocking(derive).await?;
        self.0.twins.lock().own = digests.into_iter().collect();
        // The new ones first, so that what both want is never given up.
        self.change(|state| {
            for filter in &filters {
                state.router.subscribe(filter.clone());
            }
            for filter in &followed.filters {
                state.router.unsubscribe(filter);
            }
        });
        (followed.schema, followed.filters) = (current, filters);
        Ok(())
    }
}

/// A lone gateway catches up when its first link comes. It only has to have subscribed at all,
/// because the others are read from then on.
pub(super) async fn follow(hub: Hub) -> Result<(), Stopped> {
    let mut changed = hub.shared.changed.subscribe();
    loop {
        if hub.links.is_in_use() || hub.links.0.followed.lock().await.filters.is_empty() {
            hub.links.follow_queries().await?;
        }
        changed.changed().await.map_err(|_| Stopped)?;
    }
}
