//! Runs a case on the product.

use cedro::{Datum, Duration, Graph, Instant, Program, Replay};
use cedro_tests::cases::Case;
use cedro_tests::reference::{Event, Match, Value};
use fastrand::Rng;

/// The input that `event` belongs to, if the program has one, and its fields in that input's order.
pub fn encode<'a>(program: &Program, event: &'a Event) -> Option<(usize, Vec<Datum<'a>>)> {
    let input = program.input(&event.kind)?;
    let fields = program.inputs()[input].fields().iter();
    let values = fields.map(|field| match event.field(field.name()) {
        Value::Missing => Datum::Missing,
        Value::Bool(truth) => Datum::Bool(*truth),
        Value::Int(whole) => Datum::Int(*whole),
        Value::Number(number) => Datum::Float(*number),
        Value::Time(micros) => Datum::Time(*micros),
        Value::Duration(micros) => Datum::Duration(*micros),
        Value::Text(text) => Datum::Text(text),
    });
    Some((input, values.collect()))
}

pub fn decode(program: &Program, found: cedro::Match) -> Match {
    let query = &program.queries()[found.query()];
    let values = found.values().map(|value| match value {
        Datum::Missing => Value::Missing,
        Datum::Bool(truth) => Value::Bool(truth),
        Datum::Int(whole) => Value::Int(whole),
        Datum::Float(number) => Value::Number(number),
        Datum::Time(micros) => Value::Time(micros),
        Datum::Duration(micros) => Value::Duration(micros),
        Datum::Text(text) => Value::Text(text.into()),
    });
    Match {
        start: found.start().as_micros(),
        event: Event {
            kind: query.event_type().into(),
            time: found.time().as_micros(),
            fields: query
                .fields()
                .iter()
                .map(|name| name.to_lowercase())
                .zip(values)
                .collect(),
        },
    }
}

/// Pushes events in order, runs the clock on to `until`, and returns the new matches.
pub fn feed(program: &Program, replay: &mut Replay, events: &[Event], until: i64) -> Vec<Match> {
    let mut matches = Vec::new();
    for event in events {
        let time = Instant::from_micros(event.time);
        match encode(program, event) {
            Some((input, values)) => replay
                .push(input, time, &values)
                .expect("events are in order"),
            None => replay.advance(time),
        }
        matches.extend(replay.matches().map(|found| decode(program, found)));
    }
    replay.advance(Instant::from_micros(until));
    matches.extend(replay.matches().map(|found| decode(program, found)));
    matches
}

/// How many arrivals found a clause or a key table full.
pub fn refusals(replay: &Replay) -> u64 {
    replay
        .losses()
        .into_iter()
        .filter(|loss| loss.is_refusal())
        .map(|loss| loss.count())
        .sum()
}

/// Replays a case, which must lose nothing and give its matches in order of time.
pub fn replay(program: &Program, case: &Case) -> Result<Vec<Match>, String> {
    let mut replay = Replay::new(program);
    let matches = feed(program, &mut replay, &case.events, case.until);
    if refusals(&replay) > 0 {
        return Err("an arrival was refused".into());
    }
    if !matches.is_sorted_by_key(|found| found.event.time) {
        return Err("matches are not in order of time".into());
    }
    Ok(matches)
}

/// Runs a case on a simulated processor: each event is delayed by up to its `LATENCY`, and each
/// message takes up to `most_cost` microseconds.
pub fn simulate(
    program: &Program,
    case: &Case,
    most_cost: u64,
    rng: &mut Rng,
    mut between_messages: impl FnMut(&mut Graph, &mut Rng),
) -> Result<Vec<Match>, String> {
    // Made from the back, so that no event is delivered after a later one with the same time.
    let mut deliveries: Vec<(Instant, Instant, usize, Vec<Datum>)> = Vec::new();
    for event in case.events.iter().rev() {
        let Some((input, values)) = encode(program, event) else {
            continue;
        };
        let time = Instant::from_micros(event.time);
        let latency = program.inputs()[input].latency().as_micros();
        let delay = [0, latency, rng.u64(..=latency)][rng.usize(..3)];
        let mut delivery = time + Duration::from_micros(delay);
        if let Some(next) = deliveries.last().filter(|next| next.1 == time) {
            delivery = delivery.min(next.0);
        }
        deliveries.push((delivery, time, input, values));
    }
    deliveries.reverse();
    deliveries.sort_by_key(|(delivery, ..)| *delivery);
    let mut deliveries = deliveries.into_iter().peekable();

    let latency = program.inputs().iter().map(|input| input.latency()).max();
    let end = Instant::from_micros(case.until) + latency.unwrap_or_default();
    let mut graph = Graph::new(program);
    let mut matches = Vec::new();
    // The clock starts where that of a replay does.
    let started = case.events.first().map_or(case.until, |first| first.time);
    let mut wake = Some(Instant::from_micros(started));
    while let Some(now) = wake {
        // Deliveries interrupt the method that was running, so they keep their own times.
        while let Some((delivery, time, input, values)) = deliveries.next_if(|next| next.0 <= now) {
            graph.advance(delivery);
            graph
                .post(input, time, &values)
                .map_err(|_| "a punctual event was called late")?;
        }
        graph.advance(now);
        wake = if graph.run_one() {
            // A cycle could keep an overloaded processor busy for ever, so time stops in the end.
            Some(
                (now + Duration::from_micros(rng.u64(..=most_cost)))
                    .min(end + Duration::from_secs(60)),
            )
        } else {
            let delivery = deliveries.peek().map(|(delivery, ..)| *delivery);
            delivery
                .into_iter()
                .chain(graph.next_release())
                .min()
                .filter(|next| *next <= end)
        };
        matches.extend(graph.matches().map(|found| decode(program, found)));
        between_messages(&mut graph, rng);
    }
    if graph
        .losses()
        .into_iter()
        .any(|loss| loss.is_refusal() && loss.count() > 0)
    {
        return Err("an arrival was refused".into());
    }
    matches.retain(|found| found.event.time <= case.until);
    Ok(matches)
}
