//! The inputs' events with all their fields, for commands that pass them on as JSON.

use cedro_io::{Report, Step, TimeStyle};
use cedro_kernel::Instant;

use super::{InputArgs, Source};
use crate::failure::Failure;

/// What [`WholeEvents::next`] found.
pub enum Next {
    /// An event of this time has been appended.
    Event(Instant),
    /// The next call may block on a pipe, so this is the moment to flush.
    Waiting,
    End,
}

/// Events in the order in which `cedro run` takes them, with their times in one style.
pub struct WholeEvents {
    source: Source,
    style: Option<TimeStyle>,
}

impl WholeEvents {
    /// Reads and sorts the files, and starts on the pipes.
    pub fn open(args: &InputArgs) -> Result<Self, Failure> {
        let source = Source::open_whole(args)?;
        let style = source.events.time_style().cloned();
        Ok(Self { source, style })
    }

    /// Appends the next event to `out`, as one JSON object without a line break.
    pub fn next(&mut self, out: &mut Vec<u8>) -> Result<Next, Failure> {
        let event = match self.source.step()?.0 {
            Step::Event(event) => event,
            Step::Waiting(_) => return Ok(Next::Waiting),
            Step::End => return Ok(Next::End),
        };
        let time = event.time();
        if let Some(style) = &self.style {
            event.write_whole(style, out);
        } else {
            // A pipe's style can be asked only once its first event has been let go.
            let members = event.whole_members().to_owned();
            let style = self.source.events.time_style().cloned().unwrap_or_default();
            cedro_io::write_whole(time, &members, self.style.insert(style), out);
        }
        Ok(Next::Event(time))
    }

    /// How the events' times are written, once there has been one.
    pub fn style(&self) -> Option<&TimeStyle> {
        self.style.as_ref()
    }

    /// What has been read so far.
    pub fn report(&self) -> Report {
        self.source.events.report()
    }
}
