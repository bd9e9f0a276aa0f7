//! The first step: from the input stream's messages to a batch for each partition.

use cedro::parts::HORIZON;
use cedro::{Datum, Duration, Instant, Value};
use cedro_io::{DateHabits, JsonDecoder, ReadOptions, TimeStyle, WantedType};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::batch::{Batches, size_of_event};
use super::holding::Holding;
use super::wire::{self, MAX_ITEM_BYTES, StepError};
use super::{Arrival, Clock, Plan, parse_times, times_header};

const MARK: &[u8; 8] = b"CEDRODEA";
/// Under the wall clock, how far a time may be ahead of its message's stamp.
const MAX_AHEAD: Duration = Duration::from_micros(60_000_000);
/// The most rejections that are described for one message. All are counted.
const MAX_DESCRIBED: usize = 100;

/// How the clock moves. It must be the same whenever a stream is dealt.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    /// Whether the clock stays behind the stream's stamps. An event that is up to a minute ahead
    /// then waits for its time, and one further ahead is refused.
    pub wall_clock: bool,
    /// How far behind the newest time an event may be.
    pub lateness: Duration,
    /// The zone of a date that names none. UTC if unset.
    pub time_zone: Option<TimeZone>,
}

/// Why an event was left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RejectionKind {
    /// It cannot be read, is too large, or is too far ahead.
    Bad,
    /// The clock had passed its time.
    Late,
}

/// An event that was left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// Its message's sequence in the input stream.
    pub sequence: u64,
    /// Its line in that message, from 1.
    pub line: usize,
    /// Whether it was bad or late.
    pub kind: RejectionKind,
    /// The cause, for the user.
    pub reason: String,
}

/// What a dealer has met since the stream began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Events that were taken, whether or not a query reads them.
    pub events: u64,
    /// See [`RejectionKind::Bad`].
    pub bad: u64,
    /// See [`RejectionKind::Late`].
    pub late: u64,
    /// Events that did not wait for late ones, because 64 MiB were waiting.
    pub hurried: u64,
    /// Events that wait for late ones now.
    pub held: u64,
}

type Refusal = (RejectionKind, String);

fn bad(reason: impl ToString) -> Refusal {
    (RejectionKind::Bad, reason.to_string())
}

/// Reads events, puts them in order as `cedro run` does those of a pipe, and deals them out.
pub struct Dealer {
    plan: Plan,
    timing: Timing,
    decoder: JsonDecoder,
    /// The input of each type that the decoder wants.
    inputs: Vec<usize>,
    state: State,
}

#[derive(Serialize, Deserialize)]
struct State {
    sequence: u64,
    counts: Counts,
    holding: Holding,
    batches: Batches,
}

impl Dealer {
    /// A dealer at the beginning of the stream.
    pub fn new(plan: &Plan, timing: &Timing) -> Self {
        let (wanted, inputs) = WantedType::of_program(plan.division.program());
        let mut options = ReadOptions::default();
        options.time_zone.clone_from(&timing.time_zone);
        Self {
            plan: plan.clone(),
            timing: timing.clone(),
            decoder: JsonDecoder::with_rows(&wanted, &options),
            inputs,
            state: State {
                sequence: 0,
                counts: Counts::default(),
                holding: Holding::new(),
                batches: Batches::new(plan.partitions()),
            },
        }
    }

    /// Continues from what [`save`](Self::save) gave.
    pub fn restore(plan: &Plan, timing: &Timing, saved: &[u8]) -> Result<Self, StepError> {
        let (fingerprint, habits, state): (u32, DateHabits, State) = wire::unseal(MARK, saved)?;
        plan.check(fingerprint)?;
        let mut dealer = Self::new(plan, timing);
        dealer.decoder.set_date_habits(habits);
        Ok(Self { state, ..dealer })
    }

    /// Its state, with the events that it holds and the batches that have not been taken.
    pub fn save(&self) -> Vec<u8> {
        let habits = self.decoder.date_habits();
        wire::seal(MARK, &(self.plan.fingerprint, habits, &self.state))
    }

    /// Takes the stream's next message, and describes the first hundred events that it leaves out.
    /// A message that it has had before changes nothing.
    pub fn take(&mut self, arrival: &Arrival<'_>) -> Vec<Rejection> {
        let mut rejections = Vec::new();
        if arrival.sequence <= self.state.sequence {
            return rejections;
        }
        self.state.sequence = arrival.sequence;
        let mut counts = Counts::default();
        let mut reject = |offset: usize, (kind, reason): Refusal| {
            match kind {
                RejectionKind::Bad => counts.bad += 1,
                RejectionKind::Late => counts.late += 1,
            }
            if rejections.len() < MAX_DESCRIBED {
                let breaks = arrival.payload[..offset].iter().filter(|&&b| b == b'\n');
                rejections.push(Rejection {
                    sequence: arrival.sequence,
                    line: breaks.count() + 1,
                    kind,
                    reason,
                });
            }
        };
        if let Err(refusal) = self.take_message(arrival, &mut reject) {
            reject(0, refusal);
        }
        self.state.counts.bad += counts.bad;
        self.state.counts.late += counts.late;
        rejections
    }

    fn take_message(
        &mut self,
        arrival: &Arrival<'_>,
        reject: &mut impl FnMut(usize, Refusal),
    ) -> Result<(), Refusal> {
        let style = arrival.times.map(parse_times).transpose().map_err(bad)?;
        let clock: Option<Clock> = arrival.clock.map(str::parse).transpose().map_err(bad)?;
        self.decoder.set_time_unit(match style {
            Some(TimeStyle::Number(unit)) => Some(unit),
            _ => None,
        });
        self.settle_style(style.as_ref());
        let payload = arrival.payload;
        let mut rest =
            (payload.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(payload)).trim_ascii_start();
        if rest.is_empty() && clock.is_none() {
            return Err(bad("the message is empty; expected a JSON object"));
        }
        while !rest.is_empty() {
            let (length, outcome) = self.take_event(rest, arrival.stamp);
            if let Err(refusal) = outcome {
                reject(payload.len() - rest.len(), refusal);
            }
            rest = rest[length..].trim_ascii_start();
        }
        clock.map_or(Ok(()), |clock| self.move_clock(clock, arrival.stamp))
    }

    /// The first style that is given or read is that of all matches.
    fn settle_style(&mut self, given: Option<&TimeStyle>) {
        if self.state.batches.style.is_none() {
            self.state.batches.style = given.or(self.decoder.time_style()).map(times_header);
        }
    }

    /// Takes the event at the start of `text`, and tells how much of the text it was.
    fn take_event(&mut self, text: &[u8], stamp: Instant) -> (usize, Result<(), Refusal>) {
        if self.state.batches.style.is_none() {
            let has_time = self.decoder.decode_first(text, None).is_ok();
            let dates = TimeStyle::Date(self.timing.time_zone.clone().unwrap_or(TimeZone::UTC));
            let is_stamped = !has_time && self.decoder.decode_first(text, Some(stamp)).is_ok();
            self.settle_style(is_stamped.then_some(&dates));
        }
        match self.decoder.decode_first(text, Some(stamp)) {
            Ok((event, length)) => {
                let input = event.wanted_type().map(|wanted| self.inputs[wanted]);
                let (plan, timing, state) = (&self.plan, &self.timing, &mut self.state);
                let times = (event.time(), stamp);
                let admit = |values: &[Datum<'_>]| state.admit(plan, timing, times, input, values);
                (length, event.with_values(admit))
            }
            Err(error) => {
                let length = self.decoder.measure(text);
                (length.unwrap_or_else(|_| broken(text)), Err(bad(error)))
            }
        }
    }

    fn move_clock(&mut self, clock: Clock, stamp: Instant) -> Result<(), Refusal> {
        let (state, timing) = (&mut self.state, &self.timing);
        match clock {
            Clock::Tick => state.hear_of(stamp, timing.lateness),
            Clock::Until(time) => {
                state.hear_of(timing.reach(time.min(HORIZON), stamp)?, Duration::ZERO);
            }
        }
        state.release(&self.plan, true);
        Ok(())
    }

    /// Closes a batch for every partition, if there is news of an event or of the time.
    pub fn flush(&mut self) {
        self.state.batches.close(&self.plan);
    }

    /// Takes a closed batch, with the index of its partition.
    pub fn next_batch(&mut self) -> Option<(usize, Vec<u8>)> {
        self.state.batches.next_closed()
    }

    /// The sequence of the last message that it took, or 0.
    pub fn sequence(&self) -> u64 {
        self.state.sequence
    }

    /// The clock, once it has started.
    pub fn now(&self) -> Option<Instant> {
        wire::time_of(self.state.batches.clock)
    }

    /// The types, and fields as `Type.field`, that the queries read and that no event has had since
    /// this dealer was made or restored.
    pub fn unseen(&self) -> Vec<String> {
        let (report, inputs) = (self.decoder.report(), self.plan.division.program().inputs());
        let mut names = Vec::new();
        for (&input, seen) in self.inputs.iter().zip(&report.types) {
            let (input, name) = (&inputs[input], inputs[input].name());
            if seen.events > 0 {
                let lacked = input
                    .fields()
                    .iter()
                    .zip(&seen.had_field)
                    .filter(|it| !it.1);
                names.extend(lacked.map(|it| format!("{name}.{}", it.0.name())));
            } else if report.events > 0 && !input.is_produced() {
                names.push(name.into());
            }
        }
        names
    }

    /// What it has met since the stream began.
    pub fn counts(&self) -> Counts {
        Counts {
            hurried: self.state.holding.hurried,
            held: self.state.holding.len() as u64,
            ..self.state.counts
        }
    }
}

impl Timing {
    /// How far a time in a message with this stamp may move the clock.
    fn reach(&self, time: Instant, stamp: Instant) -> Result<Instant, Refusal> {
        if time > HORIZON {
            Err(bad("the time is too near the end of the year 9999"))
        } else if !self.wall_clock {
            Ok(time)
        } else if time > stamp + MAX_AHEAD {
            Err(bad("the time is over a minute ahead of the wall clock"))
        } else {
            Ok(time.min(stamp))
        }
    }
}

impl State {
    fn admit(
        &mut self,
        plan: &Plan,
        timing: &Timing,
        (time, stamp): (Instant, Instant),
        input: Option<usize>,
        values: &[Datum<'_>],
    ) -> Result<(), Refusal> {
        let reach = timing.reach(time, stamp)?;
        let routes = |input| plan.division.routes(input, values.iter().copied()).len();
        if size_of_event(values) * input.map_or(0, routes) > MAX_ITEM_BYTES {
            let most = MAX_ITEM_BYTES >> 10;
            return Err(bad(format_args!(
                "what the queries read of the event takes over {most} KiB"
            )));
        }
        if time < self.holding.floor {
            let behind = (self.holding.newest.max(self.holding.floor) - time).as_micros();
            let behind = behind as f64 / 1e6;
            let reason = format!("the event is {behind} s behind the newest time");
            return Err((RejectionKind::Late, reason));
        }
        self.counts.events += 1;
        self.hear_of(reach, timing.lateness);
        if time == self.holding.floor && self.holding.len() == 0 {
            self.pass_on(plan, time, input, values);
            return Ok(());
        }
        // An event that no query reads matters only as a time at which the clock may start.
        if input.is_some() || !self.batches.has_started() {
            self.holding.hold(time, input, values);
        }
        self.release(plan, false);
        Ok(())
    }

    fn hear_of(&mut self, time: Instant, lateness: Duration) {
        let holding = &mut self.holding;
        holding.newest = holding.newest.max(time);
        holding.floor = holding.floor.max(holding.newest - lateness);
    }

    /// Passes on the events whose turn has come. Unless told to, only one of them starts the clock.
    fn release(&mut self, plan: &Plan, starts_clock: bool) {
        while let Some((time, held)) = self.holding.release() {
            let values: Vec<_> = held.values.iter().map(Value::as_datum).collect();
            self.pass_on(plan, time, held.input, &values);
        }
        if starts_clock || self.batches.has_started() {
            self.batches.advance(self.holding.floor);
        }
    }

    fn pass_on(&mut self, plan: &Plan, time: Instant, input: Option<usize>, values: &[Datum<'_>]) {
        self.batches.advance(time);
        if input.is_some_and(|input| !self.batches.add(plan, input, values)) {
            self.counts.bad += 1;
        }
    }
}

/// The length of a broken object: its line, and those after it that are indented or close it.
pub(crate) fn broken(text: &[u8]) -> usize {
    let begins_row = |pair: &[u8]| pair[0] == b'\n' && !matches!(pair[1], b' ' | b'\t' | b'}');
    (text.windows(2).position(begins_row)).map_or(text.len(), |end| end + 1)
}
