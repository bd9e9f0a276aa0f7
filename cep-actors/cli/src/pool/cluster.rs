//! `cedro cluster`: looks at a pool, and resets it.

use std::io::{self, Write};

use cedro_cluster::nats::Connection;
use cedro_cluster::pool::{Rejections, Status, reset};
use cedro_io::printable;

use crate::failure::{Failure, say};
use crate::nats::{NatsArgs, block_on};
use crate::run::count;

#[derive(clap::Subcommand)]
pub enum ClusterCommand {
    /// Show the workers, the owner and lag of each role, and the counts of events
    Status {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        nats: NatsArgs,
    },
    /// List the latest events that were bad or late, as JSON Lines
    Rejected {
        /// How many
        #[arg(long, value_name = "N", default_value_t = 100)]
        last: u64,
        #[command(flatten)]
        nats: NatsArgs,
    },
    /// Work off a stopped pool's events, then forget its queries, settings and open windows
    Reset {
        /// Work nothing off; events that were under way may give no match, or theirs twice
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        nats: NatsArgs,
    },
}

pub fn cluster(command: &ClusterCommand) -> Result<(), Failure> {
    use ClusterCommand::{Rejected, Reset, Status as Show};

    let (Show { nats, .. } | Rejected { nats, .. } | Reset { nats, .. }) = command;
    let settings = nats.settings()?;
    block_on(async {
        let connection = Connection::open(&settings).await?;
        let name = connection.cluster();
        let no_pool = format!("the cluster `{name}` has no pool; `cedro worker` starts one");
        match *command {
            Show { json, .. } => match Status::read(&connection).await? {
                Some(status) if json => print_json(serde_json::to_string(&status))?,
                Some(status) => print_status(&status)?,
                None => return Err(Failure::Message(no_pool)),
            },
            Rejected { last, .. } => {
                let mut rejections = Rejections::latest(&connection, last).await?;
                while let Some(rejected) = rejections.next().await? {
                    print_json(serde_json::to_string(&rejected))?;
                }
            }
            Reset { force, .. } => match reset(&connection, force).await? {
                true => writeln!(
                    io::stdout(),
                    "the pool is gone; the next worker starts a new one"
                )?,
                false => say("note", no_pool),
            },
        }
        Ok(())
    })
}

fn print_json(json: serde_json::Result<String>) -> io::Result<()> {
    writeln!(io::stdout(), "{}", json?)
}

fn print_status(status: &Status) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let (clock, lateness, counts) = (status.clock, status.lateness, status.counts);
    let workers = count(status.workers.len() as u64, "worker");
    let partitions = count(status.roles.len() as u64 - 2, "partition");
    writeln!(
        out,
        "{workers}, {partitions}, clock {clock}, lateness {lateness} s"
    )?;
    writeln!(
        out,
        "{} taken, {} waiting for late ones, {} late, {} bad, {} matched\n",
        count(counts.events, "event"),
        counts.held,
        counts.late,
        counts.bad,
        status.matches,
    )?;
    let owners = status.roles.iter().filter_map(|role| role.owner.as_ref());
    let width = owners.map(String::len).fold("owner".len(), usize::max);
    let mut row = |[role, owner, epoch, position, lag]: [&str; 5]| {
        writeln!(
            out,
            "{role:13}  {owner:width$}  {epoch:>5}  {position:>10}  {lag:>8}"
        )
    };
    row(["role", "owner", "epoch", "position", "lag"])?;
    for role in &status.roles {
        let owner = printable(role.owner.as_deref().unwrap_or("-"));
        let [epoch, position, lag] = [role.epoch, role.position, role.lag].map(|n| n.to_string());
        row([&role.role, &owner, &epoch, &position, &lag])?;
    }
    let owns = |name: &String| (status.roles.iter()).any(|role| role.owner.as_ref() == Some(name));
    for spare in status.workers.iter().filter(|name| !owns(name)) {
        row(["-", &printable(spare), "-", "-", "-"])?;
    }
    for role in &status.roles {
        for trouble in role.fault.iter().chain(&role.losses) {
            say("warning", format_args!("{}: {trouble}", role.role));
        }
    }
    if !status.unseen.is_empty() {
        let names = status.unseen.join("`, `");
        say(
            "note",
            format_args!("since the dealer last started, no event has had: `{names}`"),
        );
    }
    if counts.hurried > 0 {
        let events = count(counts.hurried, "event");
        let why = "could not wait for all of --lateness, because the buffer was full";
        say("warning", format_args!("{events} {why}"));
    }
    if counts.late + counts.bad > 0 {
        say(
            "note",
            "`cedro cluster rejected` lists the late and bad events",
        );
    }
    Ok(())
}
