//! The advice and the assumptions of an analysis.

use cedro_kernel::Duration;

use super::{Analysis, Board};

/// As a query would give it, rounded up to three digits or so.
fn time(duration: Duration) -> String {
    let (micros, rounded) = (duration.as_micros(), |value: u64, unit| {
        let digits = 10_u64.pow(value.checked_ilog10().unwrap_or(0).saturating_sub(2));
        value.div_ceil(digits).saturating_mul(digits) as f64 / unit
    });
    match micros {
        ..1000 => format!("{micros} us"),
        1000..1_000_000 => format!("{} ms", rounded(micros, 1e3)),
        _ => format!("{} s", rounded(micros, 1e6)),
    }
}

fn counted(number: f64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1.0 { "" } else { "s" })
}

pub(super) fn assumptions(board: &Board) -> Vec<String> {
    let speed = format!(
        "An instruction takes {} and {} at {} MHz.",
        counted(board.cycles_per_instruction, "cycle"),
        counted(board.wait_states, "wait state"),
        board.clock_hz / 1e6
    );
    let method = match board.estimate {
        true => {
            "This is an estimate, not a bound: it takes a microcontroller's instruction counts for \
             one thread, and leaves out the operating system, caches and all input and output."
        }
        false => {
            "The costs were measured on worst-case paths of Cedro's own firmware. \
             The bounds are measurement-based, not certified."
        }
    };
    let texts = match board.hostile_text {
        true => "",
        false => {
            " A number in a text has at most 19 digits, and keys that hold state together have \
             one spelling each and differ somewhere in their 32-bit hash."
        }
    };
    let others = match board.loads.len() {
        0 => "Nothing else runs".into(),
        1 => "Nothing else runs but what the board file states".into(),
        count => format!("Nothing else runs but the {count} stated objects and interrupts"),
    };
    vec![
        method.into(),
        speed,
        "Every input keeps to its declared rate, latency and types.".into(),
        format!("No text is longer than {} bytes.{texts}", board.text_bytes),
        format!(
            "{others}, and the outlet takes {} instructions a match. Drivers and the link count \
             only if they are stated.",
            board.outlet_instructions
        ),
    ]
}

impl Analysis {
    pub(super) fn advise(&self) -> Vec<String> {
        let mut advice = Vec::new();
        if self.schedulable {
            return advice;
        }
        if let Some(limits) = &self.sensitivity {
            for (query, deadline) in self.queries.iter().zip(&limits.tightest_deadlines) {
                advice.extend(
                    deadline.map(|deadline| {
                        format!("Give {} `DEADLINE {}`.", query.name, time(deadline))
                    }),
                );
            }
            for rate in &limits.highest_rates {
                advice.extend(rate.highest.map(|(events, per)| {
                    let (input, per) = (&rate.input, time(per));
                    format!("Slow {input} to `AT MOST {events} PER {per}`.")
                }));
            }
            if let Some(factor) = limits
                .rate_factor
                .filter(|_| limits.highest_rates.len() != 1)
            {
                let times = (100.0 / factor).ceil() / 100.0;
                advice.push(format!(
                    "Make the period of every input {times} times as long."
                ));
            }
            advice.extend(limits.slowest_clock.map(|hertz| {
                format!(
                    "Use a clock of at least {} MHz.",
                    (hertz / 1e5).ceil() / 10.0
                )
            }));
        }
        let heaviest = self.overload.as_ref().and_then(|it| it.shares.first());
        advice.push(match heaviest {
            Some((name, _)) if self.board.loads.iter().any(|load| load.name == *name) => {
                format!("Lighten {name}: make it cheaper or rarer, or allow it more time.")
            }
            Some((name, _)) => format!(
                "Lighten {name}: smaller bursts, shorter windows and fewer keys leave less to do at once."
            ),
            None => "Lower the rates: the processor is full in the long run.".into(),
        });
        advice
    }
}
