//! Workflows: workers that read and write named streams, in one process or spread over peers.
//!
//! A [`Workflow`] is a checked file. A [`Run`] runs it inside your calls, and [`Workflow::host`]
//! runs a share of it on NATS, with the same results. [`Streams`] reads its streams from there.
//!
//! ```
//! use cedro_cluster::workflow::{Run, Workflow};
//!
//! let file = r#"
//!     input = "readings"
//!     worker = [
//!         { name = "filter", queries = "hot.cedr", reads = ["readings"], writes = "hot" },
//!         { name = "watch", queries = "twice.cedr", reads = ["hot"], writes = "alarms" },
//!     ]"#;
//! let queries = |name: &str| Ok(String::from(match name {
//!     "hot.cedr" => "EVENT Hot WHEN Reading(celsius > 30)",
//!     _ => "EVENT Twice WHEN SEQUENCE(Hot, Hot, 1 min)",
//! }));
//! let workflow = Workflow::parse(file, queries, &cedro::Options::default())?;
//!
//! let (mut run, mut last) = (Run::new(&workflow), (String::new(), Vec::new()));
//! let mut sink = |stream: &str, json: &[u8]| last = (stream.into(), json.into());
//! run.push(br#"{"type":"Reading","time":1,"celsius":31}"#, &mut sink)?;
//! run.push(br#"{"type":"Reading","time":2,"celsius":35}"#, &mut sink)?;
//! assert_eq!(last, ("alarms".into(), br#"{"type":"Twice","time":2,"start":1}"#.into()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod admin;
mod chores;
mod entrance;
mod file;
mod layout;
mod peer;
mod position;
mod registry;
mod run;
mod shift;
mod stage;
mod streams;
mod tap;
mod wire;

use std::io;
use std::path::Path;

use cedro::{Duration, Options};

#[doc(hidden)]
pub use admin::{WorkerStatus, remove, status};
pub use entrance::Rejected;
use file::Text;
pub use file::WorkflowError;
use layout::{StreamPlan, WorkerPlan};
pub use peer::Peer;
pub(crate) use registry::{BUCKET_BYTES, exists};
pub use run::Run;
pub use streams::{Element, Start, StreamInfo, Streams, Subscription};

/// A workflow file that has been checked, with its queries compiled.
#[derive(Clone, Debug)]
pub struct Workflow {
    streams: Vec<StreamPlan>,
    /// In the order of the file.
    workers: Vec<WorkerPlan>,
    /// The workers with each after those that it reads.
    order: Vec<usize>,
    lateness: Duration,
    takeover: std::time::Duration,
    keep: u64,
}

impl Workflow {
    /// Reads a workflow file, and its query files from the same folder. `options` bring the
    /// application's own functions and [`Worker`](cedro::Worker)s.
    pub fn load(path: impl AsRef<Path>, options: &Options) -> Result<Self, WorkflowError> {
        let path = path.as_ref();
        let name = &path.display().to_string();
        let text = &file::read(path)
            .map_err(|error| WorkflowError(format!("error: {name}: cannot be read: {error}")))?;
        let folder = path.parent().unwrap_or(path);
        let queries = |file: &str| file::read(&folder.join(file));
        layout::lay_out(Text { name, text }, queries, options)
    }

    /// As [`load`](Self::load), from the file's text. `queries` gives the text of a query file.
    pub fn parse(
        text: &str,
        queries: impl FnMut(&str) -> io::Result<String>,
        options: &Options,
    ) -> Result<Self, WorkflowError> {
        let name = "workflow";
        layout::lay_out(Text { name, text }, queries, options)
    }

    /// The names of its streams, the input first.
    pub fn streams(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.streams.iter().map(|stream| &*stream.name)
    }

    /// The names of the streams that no worker reads.
    pub fn final_streams(&self) -> impl Iterator<Item = &str> {
        let unread = self.streams.iter().filter(|s| s.readers.is_empty());
        unread.map(|stream| &*stream.name)
    }

    /// The names of its workers, in the order of the file.
    pub fn workers(&self) -> impl ExactSizeIterator<Item = &str> {
        self.workers.iter().map(|worker| &*worker.name)
    }

    /// What in its queries is legal but probably not meant, as a compiler prints it.
    pub fn render_warnings(&self, colour: bool) -> String {
        let each = self.workers.iter();
        (each.map(|worker| worker.program.render_warnings(&worker.file, colour))).collect()
    }
}
