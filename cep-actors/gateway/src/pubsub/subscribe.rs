//! Making, changing and ending subscriptions.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::{Edit, PubSubError, Registration, Subscriber, Wish, check_name, wish};
use crate::Hub;
use crate::core::Command;
use crate::hub::blocking;

impl Hub {
    /// Subscribes to a filter such as `Temp(celsius > 30)`, or to a pattern, which is one query.
    /// It is stored, and in effect at every gateway within reach when this returns.
    ///
    /// If the name is in use, that subscription changes, and keeps what it has not confirmed.
    ///
    /// ```
    /// use cedro_gateway::{Config, Gateway, Notification};
    ///
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let folder = tempfile::tempdir()?;
    /// # let mut config = Config::default();
    /// # (config.state, config.listen) = (folder.path().into(), "0".into());
    /// let gateway = Gateway::start(config, "none.cedr", "").await?;
    /// let hub = gateway.hub();
    /// hub.advertise("boiler", "Temp").await?;
    /// let mut hot = hub.subscribe("hot", "Temp(celsius > 30)").await?;
    /// hub.publish(r#"[{"type": "Temp", "celsius": 20}, {"type": "Temp", "celsius": 35}]"#).await?;
    ///
    /// let [Notification::Event { id, json, .. }] = &hot.next(10).await?[..] else { panic!() };
    /// assert!(json.ends_with(r#""celsius":35}"#));
    /// hot.confirm(*id).await?;
    /// hub.unsubscribe("hot").await?;
    /// hub.unadvertise("boiler").await?;
    /// # Ok(gateway.stop().await?)
    /// # }
    /// ```
    pub async fn subscribe(&self, name: &str, text: &str) -> Result<Subscriber, PubSubError> {
        self.register(name, text, None).await?;
        self.subscriber(name)
    }

    /// Ends a subscription, and drops what it has not confirmed. A pattern's query goes too.
    pub async fn unsubscribe(&self, name: &str) -> Result<(), PubSubError> {
        let name = name.to_owned();
        self.change_everywhere(|hub| async move {
            let old = hub.shared.pubsub.subscription(&name)?;
            hub.replace(name, Some(old), None).await.map(drop)
        })
        .await
    }

    /// Gives whether it was there before, and the compiler's warnings.
    pub(crate) async fn register(
        &self,
        name: &str,
        text: &str,
        expires: Option<Duration>,
    ) -> Result<(bool, String), PubSubError> {
        check_name(name)?;
        let (name, text, zone) = (name.to_owned(), text.trim(), self.time_zone().clone());
        let text = text.to_owned();
        let (wish, text) = blocking(move || (Wish::parse(&text, &zone), text)).await?;
        let wish = wish?;
        self.change_everywhere(|hub| async move {
            let registry = &hub.shared.pubsub;
            let old = registry.subscription(&name).ok();
            let mailbox = match &old {
                Some(old) if old.text == text && old.expires == expires => {
                    return Ok((true, String::new()));
                }
                Some(old) => old.mailbox.clone(),
                None => registry.new_mailbox()?,
            };
            let new = Registration {
                name: name.clone(),
                text,
                wish,
                expires,
                mailbox,
                expiry: Default::default(),
            };
            Ok((
                old.is_some(),
                hub.replace(name, old, Some(new.into())).await?,
            ))
        })
        .await
    }

    /// Stores the change and that of the queries in one commit. Gives the compiler's warnings.
    async fn replace(
        &self,
        name: String,
        old: Option<Arc<Registration>>,
        new: Option<Arc<Registration>>,
    ) -> Result<String, PubSubError> {
        let (hub, own_name, from, to) = (self.clone(), name.clone(), old.clone(), new.clone());
        let recompile = move || {
            let (registry, change) = (&hub.shared.pubsub, (from.as_deref(), to.as_deref()));
            let running = (&hub.schema().catalogue, registry);
            wish::recompile(running, &own_name, change, &registry.options)
        };
        let (compiled, mut warnings) = (blocking(recompile).await??, String::new());
        let edit = Edit::Replace(old.clone(), new.clone());
        if let Some(mut compiled) = compiled {
            (warnings, compiled.edit) = (std::mem::take(&mut compiled.warnings), Some(edit));
            self.ask(|reply| Command::Change(compiled, reply)).await?;
        } else {
            self.ask(|reply| Command::PubSub(edit, reply)).await?;
        }
        let subscriptions = &self.shared.pubsub.subscriptions;
        // The new filter goes first, so that nothing which both accept is missed.
        if let Some(new) = new {
            subscriptions.lock().insert(name, new.clone());
            new.begin(self);
        } else {
            subscriptions.lock().remove(&name);
        }
        if let Some(old) = old {
            old.end(self);
        }
        Ok(warnings)
    }
}

impl Registration {
    pub(super) fn begin(self: Arc<Self>, hub: &Hub) {
        if let Wish::Filter(filter) = &self.wish {
            hub.links.subscribe(filter.clone());
        }
        if let Some(expires) = self.expires {
            let (hub, own) = (hub.clone(), self.clone());
            let task = tokio::spawn(async move {
                tokio::select! {
                    () = hub.stopping() => {}
                    () = own.expire(expires, &hub) => {}
                }
            });
            *self.expiry.lock() = Some(task.abort_handle());
        }
    }

    fn end(&self, hub: &Hub) {
        if let Wish::Filter(filter) = &self.wish {
            hub.links.unsubscribe(filter);
        }
        if let Some(task) = self.expiry.lock().take() {
            task.abort();
        }
    }

    /// Ends it once it has had no reader for so long.
    async fn expire(self: Arc<Self>, expires: Duration, hub: &Hub) {
        let mut readers = self.mailbox.readers.subscribe();
        loop {
            // The sender lives as long as the mailbox.
            let _ = readers.wait_for(|&count| count == 0).await;
            if timeout(expires, readers.changed()).await.is_ok() {
                continue;
            }
            let own = self.clone();
            let ended = hub.change_everywhere(|hub| async move {
                let current = hub.shared.pubsub.subscription(&own.name)?;
                match Arc::ptr_eq(&current, &own) {
                    true => hub
                        .replace(own.name.clone(), Some(own), None)
                        .await
                        .map(drop),
                    false => Ok(()),
                }
            });
            // A pattern stays for as long as another query cannot do without it.
            if !matches!(ended.await, Err(PubSubError::Conflict(_))) {
                return;
            }
        }
    }
}
