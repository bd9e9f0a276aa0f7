//! Advertisements: what will be published at this gateway.

use super::wish::parse_filter;
use super::{Edit, PubSubError, check_name};
use crate::core::Command;
use crate::hub::blocking;
use crate::{Config, Error, Hub};

pub(super) fn start(config: &Config, hub: &Hub) -> Result<(), Error> {
    for text in config.advertise.iter().flatten() {
        let wrong = |why| Error::new(format_args!("advertise: `{text}`: {why}"));
        (hub.links).advertise(parse_filter(text.trim(), hub.time_zone()).map_err(wrong)?);
    }
    for (_, filter) in hub.shared.pubsub.advertisements.lock().values() {
        hub.links.advertise(filter.clone());
    }
    hub.links.set_complete(config.advertise.is_some());
    Ok(())
}

impl Hub {
    /// Says that events which a filter accepts will be published here. It is stored, and replaces
    /// any advertisement of that name. [`Hub::subscribe`] has an example.
    pub async fn advertise(&self, name: &str, filter: &str) -> Result<(), PubSubError> {
        self.set_advertisement(name, Some(filter)).await.map(drop)
    }

    /// Withdraws an advertisement.
    pub async fn unadvertise(&self, name: &str) -> Result<(), PubSubError> {
        self.set_advertisement(name, None).await.map(drop)
    }

    /// Gives whether it was there before.
    pub(crate) async fn set_advertisement(
        &self,
        name: &str,
        text: Option<&str>,
    ) -> Result<bool, PubSubError> {
        check_name(name)?;
        let (name, text) = (name.to_owned(), text.map(|it| it.trim().to_owned()));
        let zone = self.time_zone().clone();
        let parse = move |text: String| parse_filter(&text, &zone).map(|filter| (text, filter));
        let new = blocking(move || text.map(parse).transpose()).await??;
        self.change_everywhere(|hub| async move {
            let (registry, all) = (&hub.shared.pubsub, &hub.shared.pubsub.advertisements);
            let old = all.lock().get(&name).cloned();
            match (&old, &new) {
                (None, None) => return Err(PubSubError::unknown("advertisement", &name)),
                (None, _) => registry.check_room(all.lock().len(), "advertisements")?,
                _ => {}
            }
            let edit = Edit::Advertise(name.clone(), new.as_ref().map(|it| it.0.clone()));
            hub.ask(|reply| Command::PubSub(edit, reply)).await?;
            if let Some(new) = new {
                hub.links.advertise(new.1.clone());
                all.lock().insert(name, new);
            } else {
                all.lock().remove(&name);
            }
            if let Some((_, filter)) = &old {
                hub.links.unadvertise(filter);
            }
            Ok(old.is_some())
        })
        .await
    }
}
