//! One worker, without I/O: it merges its streams and runs its queries over them.
//!
//! What it gives depends on the elements alone, and not on when or in what portions they came.

use std::collections::VecDeque;

use cedro::{Instant, Loss, Replay, RestoreError};
use cedro_io::{JsonDecoder, MatchFormat, MatchShape, MatchWriter, ReadOptions, WantedType};
use serde::{Deserialize, Serialize};

use super::layout::WorkerPlan;
use super::position::{Origin, Position};

/// What has come of one stream.
#[derive(Clone, Serialize, Deserialize)]
struct Lane {
    waiting: VecDeque<(Position, Vec<u8>)>,
    /// Every element up to and at this position has come.
    complete: Position,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedStage {
    replay: Vec<u8>,
    lanes: Vec<Lane>,
    done: Position,
    origin: Option<Origin>,
}

pub(super) struct Stage {
    replay: Replay,
    decoder: JsonDecoder,
    /// The program's index of each type that the decoder takes.
    inputs: Vec<usize>,
    printer: MatchWriter<Vec<u8>>,
    routes: Vec<Vec<usize>>,
    lanes: Vec<Lane>,
    done: Position,
    origin: Option<Origin>,
}

impl Stage {
    pub fn new(plan: &WorkerPlan) -> Self {
        let (wanted, inputs) = WantedType::of_program(&plan.program);
        let shapes = plan.program.queries().iter().map(|query| MatchShape {
            event_type: query.event_type(),
            fields: query.fields(),
        });
        // An element's position has its time, so the decoder is to find none.
        let mut options = ReadOptions::default();
        options.time_fields = vec!["\0".into()];
        let lane = Lane {
            waiting: VecDeque::new(),
            complete: Position::MIN,
        };
        Self {
            replay: Replay::new(&plan.program),
            decoder: JsonDecoder::with_rows(&wanted, &options),
            inputs,
            printer: MatchWriter::new(Vec::new(), MatchFormat::Json, &shapes.collect::<Vec<_>>()),
            routes: plan.routes.clone(),
            lanes: vec![lane; plan.reads.len()],
            done: Position::MIN,
            origin: None,
        }
    }

    pub fn restore(plan: &WorkerPlan, saved: SavedStage) -> Result<Self, RestoreError> {
        let mut stage = Self::new(plan);
        if saved.lanes.len() != stage.lanes.len() {
            return Err(RestoreError::Damaged);
        }
        stage.replay = Replay::restore(&plan.program, &saved.replay)?;
        (stage.lanes, stage.done) = (saved.lanes, saved.done);
        stage.begin(saved.origin.as_ref());
        Ok(stage)
    }

    pub fn save(&self) -> SavedStage {
        SavedStage {
            replay: self.replay.save(),
            lanes: self.lanes.clone(),
            done: self.done,
            origin: self.origin.clone(),
        }
    }

    /// Nothing runs before this has been given an origin. Only the first counts.
    pub fn begin(&mut self, origin: Option<&Origin>) {
        if let (None, Some(origin)) = (&self.origin, origin) {
            self.printer
                .set_time_style(origin.time_style().unwrap_or_default());
            self.origin = Some(origin.clone());
        }
    }

    /// Takes the next element of the stream at this place in `reads`.
    pub fn take(&mut self, lane: usize, position: Position, json: &[u8]) {
        self.complete(lane, position.before());
        (self.lanes[lane].waiting).push_back((position, json.to_vec()));
    }

    /// Notes that a stream has given all that it holds up to and at `position`.
    pub fn complete(&mut self, lane: usize, position: Position) {
        let complete = &mut self.lanes[lane].complete;
        *complete = position.max(*complete);
    }

    /// Runs one element, or the timers of one time. False if it has to wait for its streams.
    /// `give` gets each match with the place of its stream in `writes`.
    pub fn step(&mut self, give: &mut impl FnMut(usize, Position, &[u8])) -> bool {
        let Some(start) = self.origin.as_ref().map(|origin| origin.time) else {
            return false;
        };
        let unstarted = Position::of_timer(start).before();
        if self.done < unstarted {
            if !self.fire(start, give) {
                self.done = unstarted;
            }
            return true;
        }
        let Some((position, lane)) = self.next() else {
            let complete = self.lanes.iter().map(|lane| lane.complete).min();
            let complete = complete.unwrap_or(Position::MIN);
            let fired = self.fire(complete.time, give);
            if !fired {
                self.done = self.done.max(complete);
            }
            return fired;
        };
        if !self.fire(position.time, give)
            && let Some((_, json)) = self.lanes[lane].waiting.pop_front()
        {
            self.push(position.time, &json);
            self.done = self.done.max(position.before());
            self.print(position.cause, give);
        }
        true
    }

    /// The first element that waits, if no stream can still bring one that goes before it.
    fn next(&self) -> Option<(Position, usize)> {
        let heads = self.lanes.iter().zip(0..);
        let heads = heads.filter_map(|(lane, index)| Some((lane.waiting.front()?.0, index)));
        let (position, index) = heads.min()?;
        let (earlier, later) = self.lanes.split_at(index);
        let is_first = earlier.iter().all(|lane| lane.complete >= position)
            && later.iter().all(|lane| lane.complete >= position.before());
        is_first.then_some((position, index))
    }

    fn fire(&mut self, limit: Instant, give: &mut impl FnMut(usize, Position, &[u8])) -> bool {
        let fired = self.replay.step(limit);
        self.print(0, give);
        fired
    }

    /// The entrance has judged the events and a printer has written the rest, so all of them
    /// decode, and none is behind the clock.
    fn push(&mut self, time: Instant, json: &[u8]) {
        if let Ok(event) = self.decoder.decode(json, Some(time))
            && let Some(wanted) = event.wanted_type()
        {
            let _ = event.with_values(|values| self.replay.push(self.inputs[wanted], time, values));
        }
    }

    fn print(&mut self, cause: u64, give: &mut impl FnMut(usize, Position, &[u8])) {
        for found in self.replay.matches() {
            let (query, time) = (found.query(), found.time());
            let position = Position { time, cause };
            self.done = self.done.max(position.before());
            if self.routes[query].is_empty() {
                continue;
            }
            // Writing to a vector cannot fail.
            let _ = (self.printer).write(query, time, found.start(), found.values());
            let _ = self.printer.flush();
            let line = self.printer.get_mut();
            for &stream in &self.routes[query] {
                give(stream, position, line.trim_ascii_end());
            }
            line.clear();
        }
    }

    /// It has given every match up to and at this position.
    pub fn done(&self) -> Position {
        self.done
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }

    /// How many elements of a stream wait for the other streams.
    pub fn waiting(&self, lane: usize) -> usize {
        self.lanes[lane].waiting.len()
    }

    /// What its elements have held, and the program's index of each type in that.
    pub fn reading(&self) -> (cedro_io::Report, &[usize]) {
        (self.decoder.report(), &self.inputs)
    }

    pub fn open_windows(&self) -> usize {
        self.replay.open_windows()
    }

    pub fn losses(&self) -> Vec<Loss> {
        self.replay.losses()
    }
}
