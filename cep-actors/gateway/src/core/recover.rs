//! Starting from what the store holds, and going on under other queries.

use std::collections::VecDeque;
use std::sync::Arc;

use cedro::{Graph, Instant, Program, RestoreError};
use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use super::latency::delayed;
use super::linked::{Kept, Linked};
use super::{Core, Held, Printer, Retention, Spool};
use crate::archive::Archive;
use crate::catalogue::{Catalogue, Compiled, Refusal};
use crate::clock::{Clock, shift};
use crate::error::{say, say_rendered};
use crate::hub::Shared;
use crate::inspect::Counts;
use crate::links::{Links, Outbox};
use crate::record::translate;
use crate::store::{Fault, Progress, Reader, Saved, Settings, Store};
use crate::{Config, Error, TimeSource, pubsub, services};

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Compile(diagnostics) => Self::rendered(diagnostics),
            Refusal::Request(sentence) => Self::new(sentence),
            Refusal::NoSuchQuery => Self::new("there is no such query"),
        }
    }
}

pub(super) fn restore(program: &Program, saved: &[u8]) -> Result<Graph, Fault> {
    Graph::restore(program, saved).map_err(|error: RestoreError| Fault::Damaged(error.to_string()))
}

impl Core {
    /// Replays the log under the queries and settings that it was written with, and only then
    /// takes up those of this start. `file` is the query file's name and text.
    pub fn recover(
        config: &Config,
        file: (&str, &str),
        time: Arc<dyn TimeSource>,
    ) -> Result<Self, Error> {
        let failed = |fault: Fault| fault.in_folder(&config.state);
        let settings = Settings::of(config);
        let options = settings.options()?;
        config.archive.check()?;
        let (store, saved) = Store::open(&config.state).map_err(failed)?;
        let stored_services = store.cursor(services::SOURCE).map_err(failed)?;
        services::check_file(stored_services.as_deref(), file)?;
        let zone = settings.time_zone()?;
        let pubsub = pubsub::Registry::load(&store, config, &options, &zone).map_err(failed)?;
        pubsub::check_file(&pubsub, file)?;
        let checkpoint = saved.as_ref().map(|saved| &saved.checkpoint);
        let catalogue = checkpoint.map_or_else(Catalogue::default, |it| it.catalogue.clone());
        let wanted = catalogue.follow_file(file, &options)?;
        say_rendered(&wanted.warnings);
        let (running, earlier) = match checkpoint {
            Some(checkpoint) => (catalogue, checkpoint.settings.clone()),
            None => (wanted.catalogue.clone(), settings.clone()),
        };
        let is_changed = running != wanted.catalogue || earlier != settings;
        let running = running.compile(&earlier.options()?)?;
        let restarted = wanted.changed_since(&running);
        if !restarted.is_empty() {
            let names = restarted.join(", ");
            let what = "these queries have changed, and their changed clauses start empty";
            say("note", format_args!("{what}: {names}"));
        }
        let kept = Kept::load(&store).map_err(failed)?;
        let schema = delayed(running.catalogue, &running.program, &kept.latencies);
        let shared = Arc::new(Shared {
            schema: RwLock::new(schema.clone()),
            changed: watch::Sender::new(()),
            changing: Arc::default(),
            pubsub,
            services: Default::default(),
            last_id: watch::Sender::new(0),
            stopping: watch::Sender::new(false),
            failure: Mutex::default(),
            links: Links::new(config, &store, time.clone())?,
            metrics: Mutex::default(),
            inspection: Default::default(),
            reader: Mutex::default(),
            archive: Arc::new(Archive::new(config.archive, &config.state)),
            timing: Default::default(),
            placement: crate::placement::Placer::new(config)?,
            folder: config.state.clone(),
            store_id: store.id().map_err(failed)?,
            zone,
        });
        let begin = || {
            let mut core = Self::load(
                config,
                earlier,
                shared,
                (store, saved),
                (kept, running.program),
                time,
            )?;
            core.catch_up()?;
            core.counts = Counts::new(&core.schema.program);
            if core.follows_wall() {
                let started = Some(core.graph.now()).filter(|&now| now > Instant::MIN);
                let first = started.unwrap_or_else(|| core.free_target());
                core.spool.begin(shift(first, core.stamp_offset()));
            }
            core.settings = settings;
            match is_changed {
                true => core.change(wanted)?,
                false => core.checkpoint().and_then(|()| core.commit())?,
            }
            *core.shared.reader.lock() = Some(Reader::open(&config.state)?);
            Ok(core)
        };
        begin().map_err(failed)
    }

    fn load(
        config: &Config,
        settings: Settings,
        shared: Arc<Shared>,
        (store, saved): (Store, Option<Saved>),
        (kept, declared): (Kept, Program),
        time: Arc<dyn TimeSource>,
    ) -> Result<Self, Fault> {
        let schema = shared.schema.read().clone();
        let program = &schema.program;
        let timers = kept.timers_of(&schema);
        let (graph, held, mut progress) = match saved {
            None => (Graph::new(program), Held::default(), Progress::default()),
            Some(saved) => {
                let (checkpoint, layouts) = (saved.checkpoint, schema.layouts());
                let runs = checkpoint.held.into_iter().chain(saved.log);
                let held = runs.map(|run| translate(run, &checkpoint.layouts, &layouts));
                let graph = restore(program, &checkpoint.graph)?;
                (graph, Held::new(held, timers), saved.progress)
            }
        };
        let mut repeats = std::mem::replace(&mut progress.stored, vec![0; program.queries().len()]);
        repeats.resize(program.queries().len(), 0);
        // Ticks leave no quiet moment in which to catch up with a wall that stepped forward.
        let offset = match schema.has_clocks() {
            true => progress.offset.min(0),
            false => progress.offset,
        };
        let clock = Clock::resume(time, progress.clock, offset);
        let mut core = Self {
            config: config.clone(),
            linked: Linked::new(
                (config, shared.links.clone()),
                kept,
                declared,
                (clock.now(), progress.newest),
            ),
            clock,
            printer: Printer::new(program, &shared.zone),
            mailboxes: pubsub::Mailboxes::load(&store, shared.clone())?,
            retention: Retention::load(&store, config.keep, progress.last_match)?,
            spool: Spool::load(&store, shared.clone(), &progress)?,
            outbox: Outbox::load(&store, shared.links.clone(), &config.links)?,
            rates: Default::default(),
            counts: Counts::new(program),
            journal: Default::default(),
            pending: Default::default(),
            resumed: Instant::MIN,
            parked: VecDeque::new(),
            changes: VecDeque::new(),
            settling: Vec::new(),
            message_cost: 1e-6,
            settings,
            shared,
            schema,
            graph,
            held,
            store,
            progress,
            repeats,
        };
        core.publish_queries();
        Ok(core)
    }

    /// Runs up to where the last run had got, passing over the matches that it stored.
    fn catch_up(&mut self) -> Result<(), Fault> {
        if self.follows_wall() && self.progress.commits > 0 {
            self.resumed = self.clock.now();
        }
        let decided = self.progress.decided;
        while self.has_work(decided) {
            self.run_slice(decided)?;
        }
        if decided > Instant::MIN {
            self.graph.advance(decided);
        } else if self.follows_wall() && self.schema.has_clocks() {
            let target = self.free_target();
            let first = self.held.next_time().map_or(target, |it| it.min(target));
            self.graph.advance(first);
        }
        for (query, repeats) in self.schema.program.queries().iter().zip(&mut self.repeats) {
            if let count @ 1.. = std::mem::take(repeats) {
                let name = query.name();
                let what = format!("{count} stored match(es) of `{name}` were not found again");
                say("warning", format_args!("{what} when the log was replayed"));
            }
        }
        Ok(())
    }

    /// Goes on under other queries, and commits. Those that are the same keep their state.
    pub(super) fn change(&mut self, compiled: Compiled) -> Result<(), Fault> {
        // The old queries get all that is due, and a new `EVERY` counts from the present.
        let target = match compiled.keeps_time {
            true => self.graph.now(),
            false => self.target_of_change(),
        };
        let began = std::time::Instant::now();
        while self.has_work(target) && began.elapsed() < super::CHANGE_PATIENCE {
            self.run_slice(target)?;
        }
        self.post_due(target, usize::MAX);
        if target > Instant::MIN {
            self.graph.advance(target);
        }
        self.commit()?;
        if !self.passes_guard(&compiled, self.target()) {
            return Ok(());
        }

        if let Some(edit) = compiled.edit {
            self.mailboxes.edit(&self.store, edit)?;
        }
        if let Some(rider) = compiled.rider {
            self.store.set_cursor(services::SOURCE, &rider.record)?;
            let (store, last) = (&self.store, self.progress.last_match);
            match rider.is_kept {
                true => _ = self.retention.confirm(store, rider.outlet, 0, last)?,
                false => self.retention.release(store, &rider.outlet)?,
            }
        }
        let schema = self.delay(compiled.catalogue, compiled.program);
        let (old, new) = (self.schema.layouts(), schema.layouts());
        let runs = self.held.save().into_iter();
        let runs = runs.map(|run| translate(run, &old, &new));
        self.held = Held::new(runs, self.linked.kept.timers_of(&schema));
        self.graph = restore(&schema.program, &self.graph.save())?;
        self.counts = self
            .counts
            .carried(&self.schema.program, &schema.program, target);
        self.printer = Printer::new(&schema.program, &self.shared.zone);
        self.repeats = vec![0; schema.program.queries().len()];
        self.schema = schema;
        self.checkpoint()?;
        self.commit()?;
        self.publish_queries();
        Ok(())
    }

    pub(super) fn publish_queries(&mut self) {
        self.follow_queries();
        self.rates.follow(&self.schema);
        *self.shared.schema.write() = self.schema.clone();
        self.shared.changed.send_replace(());
        let measured = &mut self.shared.metrics.lock().queries;
        let names = self.schema.written.queries().iter().map(cedro::Query::name);
        let kept = names.map(|name| (name.into(), measured.remove(name).unwrap_or_default()));
        *measured = kept.collect();
    }
}
