//! The worker in Rust. A query adds up events; this adds up the time between them, and cuts a
//! spell of possession at each report, so that a window gets just the part that lies in it.

use std::collections::BTreeMap;
use std::error::Error;

use cedro::{Datum, Instant, Occurrence, Worker, WorkerContext};
use serde::{Deserialize, Serialize};

const STATE_VERSION: u32 = 1;
/// Reports pause when nobody has had the ball for the longest window, in microseconds.
const IDLE: i64 = 20 * 60 * 1_000_000;

/// Times who has the ball. Each occurrence names the new holder, or nobody.
pub struct Stopwatch {
    /// The field that names the holder.
    field: &'static str,
    /// Between reports, in microseconds.
    period: i64,
    state: State,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    holder: Option<String>,
    /// Up to when the holder has been credited, or when the last one lost the ball.
    credited: i64,
    is_reporting: bool,
    accounts: BTreeMap<String, Account>,
}

#[derive(Default, Serialize, Deserialize)]
struct Account {
    micros: i64,
    hits: i64,
    /// Since the last report.
    new_micros: i64,
    new_hits: i64,
}

impl Stopwatch {
    /// From the first hit on it reports on all `names`, at each multiple of `period` microseconds.
    pub fn new(field: &'static str, period: i64, names: &[&str]) -> Self {
        let accounts = names.iter().map(|&name| (name.into(), Account::default()));
        let state = State {
            accounts: accounts.collect(),
            ..State::default()
        };
        Self {
            field,
            period,
            state,
        }
    }

    fn credit(&mut self, now: i64) {
        let state = &mut self.state;
        if let Some(holder) = &state.holder {
            let account = state.accounts.entry(holder.clone()).or_default();
            account.micros += now - state.credited;
            account.new_micros += now - state.credited;
            state.credited = now;
        }
    }

    fn plan_report(&mut self, context: &mut WorkerContext<'_>) {
        let periods = context.now().as_micros().div_euclid(self.period);
        let next = Instant::from_micros((periods + 1) * self.period);
        self.state.is_reporting = context.wake_at(next);
    }
}

impl Worker for Stopwatch {
    fn occur(&mut self, change: &Occurrence<'_>, context: &mut WorkerContext<'_>) {
        let now = context.now().as_micros();
        self.credit(now);
        (self.state.holder, self.state.credited) = (None, now);
        if let Datum::Text(holder) = change.get(self.field) {
            let account = self.state.accounts.entry(holder.into()).or_default();
            account.hits += 1;
            account.new_hits += 1;
            self.state.holder = Some(holder.into());
        }
        if !self.state.is_reporting {
            self.plan_report(context);
        }
    }

    fn timer(&mut self, context: &mut WorkerContext<'_>) {
        let now = context.now().as_micros();
        self.credit(now);
        let accounts = &mut self.state.accounts;
        let all: i64 = accounts.values().map(|it| it.micros).sum();
        let new_all: i64 = accounts.values().map(|it| it.new_micros).sum();
        let seconds = |micros: i64| Datum::Float(micros as f64 / 1e6);
        for (name, account) in accounts {
            context.emit(&[
                (self.field, Datum::Text(name)),
                ("seconds", seconds(account.micros)),
                ("all_seconds", seconds(all)),
                ("hits", Datum::Int(account.hits)),
                ("new_seconds", seconds(account.new_micros)),
                ("new_all_seconds", seconds(new_all)),
                ("new_hits", Datum::Int(account.new_hits)),
            ]);
            (account.new_micros, account.new_hits) = (0, 0);
        }
        match now - self.state.credited <= IDLE {
            true => self.plan_report(context),
            false => self.state.is_reporting = false,
        }
    }

    fn save(&self) -> Option<Vec<u8>> {
        serde_json::to_vec(&(STATE_VERSION, &self.state)).ok()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Box<dyn Error>> {
        match serde_json::from_slice(saved)? {
            (STATE_VERSION, state) => self.state = state,
            (version, _) => return Err(format!("a stopwatch of unknown version {version}").into()),
        }
        Ok(())
    }
}
