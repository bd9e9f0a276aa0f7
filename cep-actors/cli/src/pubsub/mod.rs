//! `cedro publish`, `subscribe`, `unsubscribe`, `advertise` and `unadvertise`.

mod publish;
mod remote;
mod subscribe;

use cedro_gateway::Call;

use crate::failure::Failure;
pub use remote::GatewayArgs;

#[derive(clap::Subcommand)]
pub enum PubSubCommand {
    /// Send events to a gateway
    Publish(publish::PublishArgs),
    /// Print what a filter or a pattern finds, at a gateway and all that are linked to it
    Subscribe(subscribe::SubscribeArgs),
    /// End a named subscription
    Unsubscribe(NameArgs),
    /// Say which events will be published at a gateway
    Advertise(AdvertiseArgs),
    /// Withdraw an advertisement
    Unadvertise(NameArgs),
}

#[derive(clap::Args)]
pub struct NameArgs {
    /// The name that it was given
    name: String,
    #[command(flatten)]
    gateway: GatewayArgs,
}

#[derive(clap::Args)]
pub struct AdvertiseArgs {
    /// A name by which to replace or withdraw it
    name: String,
    /// A type, with or without a condition, such as "Door(floor = 2)"
    filter: String,
    #[command(flatten)]
    gateway: GatewayArgs,
}

pub fn run(command: PubSubCommand) -> Result<(), Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Failure::Message(format!("cannot start: {error}")))?;
    runtime.block_on(async {
        let (gateway, method, kind, name, body) = match command {
            PubSubCommand::Publish(args) => return publish::publish(args).await,
            PubSubCommand::Subscribe(args) => return subscribe::subscribe(args).await,
            PubSubCommand::Unsubscribe(it) => {
                (it.gateway, "DELETE", "subscriptions", it.name, None)
            }
            PubSubCommand::Unadvertise(it) => {
                (it.gateway, "DELETE", "advertisements", it.name, None)
            }
            PubSubCommand::Advertise(it) => (
                it.gateway,
                "PUT",
                "advertisements",
                it.name,
                Some(it.filter),
            ),
        };
        let call = Call {
            method,
            path: &[kind, &name],
            body: body.as_deref().unwrap_or_default().as_bytes(),
            ..Call::default()
        };
        gateway.remote()?.once(call).await?.body().map(drop)
    })
}
