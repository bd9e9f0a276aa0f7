//! A whole workflow in one process.

use std::fmt;

use cedro::{Instant, Loss, Program};
use cedro_io::{Report, TimeStyle};

use super::Workflow;
use super::entrance::{Entrance, Rejected};
use super::layout::INPUT;
use super::position::Position;
use super::stage::Stage;

/// How many steps a worker takes before its readers get their turn, which bounds what waits.
const TURN: usize = 1024;

/// Runs a [`Workflow`] inside your calls, without NATS.
///
/// Each call finishes its work. It gives `sink` every new element of every stream, the input too,
/// with the stream's name.
pub struct Run {
    entrance: Entrance,
    stages: Stages,
}

struct Stages {
    flow: Workflow,
    each: Vec<Stage>,
}

impl Run {
    /// A run with nothing pending.
    pub fn new(workflow: &Workflow) -> Self {
        Self {
            entrance: Entrance::new(workflow.lateness),
            stages: Stages {
                each: workflow.workers.iter().map(Stage::new).collect(),
                flow: workflow.clone(),
            },
        }
    }

    /// Takes an event: a JSON object with a type and a time.
    ///
    /// # Errors
    /// One that is broken or late changes nothing.
    pub fn push(
        &mut self,
        json: &[u8],
        sink: &mut impl FnMut(&str, &[u8]),
    ) -> Result<(), Rejected> {
        let give = &mut |at, json: &[u8]| self.stages.deliver(INPUT, at, json, sink);
        self.entrance.event(json, None, give)?;
        self.settle(sink);
        Ok(())
    }

    /// Moves the clock to `time`, and fires the timers that are due up to and at that time.
    pub fn advance(&mut self, time: Instant, sink: &mut impl FnMut(&str, &[u8])) {
        (self.entrance).clock(time, &mut |at, json| {
            self.stages.deliver(INPUT, at, json, sink)
        });
        self.settle(sink);
    }

    /// Runs the events that still wait out the workflow's `lateness`. The clock stops at the last.
    pub fn finish(&mut self, sink: &mut impl FnMut(&str, &[u8])) {
        (self.entrance).finish(&mut |at, json| self.stages.deliver(INPUT, at, json, sink));
        self.settle(sink);
    }

    /// How many windows could still give a match without another event.
    pub fn open_windows(&self) -> usize {
        self.stages.each.iter().map(Stage::open_windows).sum()
    }

    /// What has been left out so far, each with the name of its worker.
    pub fn losses(&self) -> Vec<(&str, Loss)> {
        let workers = self.stages.flow.workers().zip(&self.stages.each);
        workers
            .flat_map(|(name, stage)| stage.losses().into_iter().map(move |loss| (name, loss)))
            .collect()
    }

    /// Gives each worker's queries with what it has read, and whether that was the input alone.
    #[doc(hidden)]
    pub fn readings(&self, mut give: impl FnMut(&Program, &Report, &[usize], bool)) {
        for (plan, stage) in self.stages.flow.workers.iter().zip(&self.stages.each) {
            let (report, inputs) = stage.reading();
            give(&plan.program, &report, inputs, plan.reads == [INPUT]);
        }
    }

    /// Says how times are to be printed, before the first event.
    #[doc(hidden)]
    pub fn set_time_style(&mut self, style: &TimeStyle) {
        self.entrance.set_style(Some(style));
    }

    fn settle(&mut self, sink: &mut impl FnMut(&str, &[u8])) {
        for stage in &mut self.stages.each {
            stage.begin(self.entrance.origin());
        }
        self.stages.complete(INPUT, self.entrance.complete());
        self.stages.settle(0, sink);
    }
}

impl Stages {
    fn deliver(
        &mut self,
        stream: usize,
        at: Position,
        json: &[u8],
        sink: &mut impl FnMut(&str, &[u8]),
    ) {
        let stream = &self.flow.streams[stream];
        sink(&stream.name, json);
        for &(reader, lane) in &stream.readers {
            self.each[reader].take(lane, at, json);
        }
    }

    fn complete(&mut self, stream: usize, at: Position) {
        for &(reader, lane) in &self.flow.streams[stream].readers {
            self.each[reader].complete(lane, at);
        }
    }

    /// Runs the workers from this place in the order on, until each has to wait.
    fn settle(&mut self, from: usize, sink: &mut impl FnMut(&str, &[u8])) {
        for rank in from..self.each.len() {
            while self.turn(self.flow.order[rank], sink) {
                self.settle(rank + 1, sink);
            }
        }
    }

    /// True if the worker has more to do.
    fn turn(&mut self, worker: usize, sink: &mut impl FnMut(&str, &[u8])) -> bool {
        let mut given = Vec::new();
        let mut give = |place: usize, at, json: &[u8]| given.push((place, at, json.to_vec()));
        let has_more = (0..TURN).all(|_| self.each[worker].step(&mut give));
        for (place, at, json) in given {
            self.deliver(self.flow.workers[worker].writes[place], at, &json, sink);
        }
        let done = self.each[worker].done();
        for place in 0..self.flow.workers[worker].writes.len() {
            self.complete(self.flow.workers[worker].writes[place], done);
        }
        has_more
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").finish_non_exhaustive()
    }
}
