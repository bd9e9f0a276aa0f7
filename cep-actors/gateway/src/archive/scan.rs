//! Reads the database and the backlog as one list, in order of time and then of arrival.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use cedro::{Datum, Instant, Program};
use cedro_io::{JsonDecoder, ReadOptions, WantedType};
use cedro_lang::fold;
use rusqlite::{Connection, Rows};

use super::{Archive, Chunk, Gap, Kind, Stored, Trouble, database};
use crate::decode::NO_FIELD;

/// A time in microseconds and a sequence number: a place in the order.
pub(crate) type Key = (i64, i64);

#[derive(Clone)]
pub(crate) struct Selection {
    /// Both ends are included.
    pub from: Instant,
    pub to: Instant,
    /// Folded names. None means every type.
    pub types: Option<Vec<String>>,
    pub kind: Option<Kind>,
    /// If given, what lies in none of these cells may be passed over.
    pub cells: Option<Vec<i64>>,
    pub newest_first: bool,
    pub after: Option<Key>,
}

impl Selection {
    pub fn between(from: Instant, to: Instant) -> Self {
        Self {
            from,
            to,
            types: None,
            kind: None,
            cells: None,
            newest_first: false,
            after: None,
        }
    }

    fn takes(&self, name: &str, kind: Kind) -> bool {
        self.kind.is_none_or(|wanted| wanted == kind)
            && (self.types.as_ref()).is_none_or(|types| types.contains(&fold(name)))
    }

    /// The least key and the greatest that it may give.
    fn ends(&self) -> (Key, Key) {
        let (low, high) = ((self.from.as_micros(), 0), (self.to.as_micros(), i64::MAX));
        match (self.after, self.newest_first) {
            (None, _) => (low, high),
            (Some((time, sequence)), false) => (low.max((time, sequence.saturating_add(1))), high),
            (Some((time, sequence)), true) => (low, high.min((time, sequence.saturating_sub(1)))),
        }
    }

    /// Statements that each give keys in order, straight from an index. Only numbers go into them.
    fn statements(&self, connection: &Connection) -> Result<Vec<String>, Trouble> {
        let lists = match (&self.cells, &self.types) {
            (Some(cells), _) => (cells.iter())
                .map(|cell| format!("places WHERE cell = {cell} AND"))
                .collect(),
            (None, None) => vec!["events INDEXED BY by_time WHERE".into()],
            (None, Some(types)) => {
                let sql = "SELECT id, is_match FROM types WHERE folded = ?";
                let (mut statement, mut lists) = (connection.prepare(sql)?, Vec::new());
                for name in types {
                    for row in statement.query_map([name], |row| row.try_into())? {
                        let (id, is_match): (i64, bool) = row?;
                        if self.kind.is_none_or(|kind| kind == kind_of(is_match)) {
                            lists.push(format!("events INDEXED BY by_type WHERE type = {id} AND"));
                        }
                    }
                }
                lists
            }
        };
        // A page that begins among many equal times must not pass over the others again.
        let ((mut from, first), (mut to, last)) = self.ends();
        let mut ranges = Vec::new();
        if from <= to && (first > 0 || last < i64::MAX) {
            let time = if first > 0 { from } else { to };
            ranges.push(format!(
                "time = {time} AND sequence BETWEEN {first} AND {last}"
            ));
            match first > 0 {
                _ if from == to => (from, to) = (1, 0),
                true => from += 1,
                false => to -= 1,
            }
        }
        ranges.push(format!("time BETWEEN {from} AND {to}"));
        let way = if self.newest_first { "DESC" } else { "" };
        let each = lists.iter().flat_map(|list| {
            let order = format!("ORDER BY time {way}, sequence {way}");
            (ranges.iter())
                .map(move |range| format!("SELECT time, sequence FROM {list} {range} {order}"))
        });
        Ok(each.collect())
    }

    /// The slots of a chunk that lie between the ends.
    fn slots(&self, chunk: &Chunk) -> Range<usize> {
        let before = |(time, sequence): Key| {
            let earlier = chunk.slots.partition_point(|it| it.0.as_micros() < time);
            let up_to = chunk.slots.partition_point(|it| it.0.as_micros() <= time);
            let numbered = usize::try_from(sequence.saturating_sub(chunk.first as i64).max(0));
            numbered.unwrap_or(usize::MAX).clamp(earlier, up_to)
        };
        let (low, (to, last)) = self.ends();
        before(low)..before((to, last.saturating_add(1)))
    }
}

pub(super) fn kind_of(is_match: bool) -> Kind {
    if is_match { Kind::Match } else { Kind::Event }
}

enum Source<'a> {
    Index(Rows<'a>),
    /// The slots that are left, and whether each of the chunk's names is wanted.
    Memory(&'a Chunk, Range<usize>, Vec<bool>),
}

impl Source<'_> {
    fn next(&mut self, is_backwards: bool) -> Result<Option<Key>, Trouble> {
        Ok(match self {
            Self::Index(rows) => rows.next()?.map(Key::try_from).transpose()?,
            Self::Memory(chunk, slots, wanted) => {
                let is_wanted = |&index: &usize| wanted[chunk.slots[index].1.name as usize];
                let index = match is_backwards {
                    true => slots.rfind(is_wanted),
                    false => slots.find(is_wanted),
                };
                index.map(|it| {
                    (
                        chunk.slots[it].0.as_micros(),
                        chunk.first as i64 + it as i64,
                    )
                })
            }
        })
    }
}

/// The database at one moment, and the chunks that it lacked then.
pub(super) struct View {
    pub database: Option<Connection>,
    pub backlog: Vec<Arc<Chunk>>,
}

impl Archive {
    /// Lets `read` see all that has been acknowledged. Damage that it meets shows in the status.
    pub(super) fn read<T>(
        &self,
        read: impl FnOnce(&View) -> Result<T, Trouble>,
    ) -> Result<T, Trouble> {
        // The backlog is taken first, so a chunk that is being written is in one or both.
        let state = self.state.lock();
        let (mut backlog, is_open) = (Vec::from(state.backlog.clone()), state.is_open);
        drop(state);
        let snapshot = is_open.then(|| database::snapshot(&self.path)).transpose();
        let outcome = snapshot.and_then(|snapshot| {
            let written = snapshot.as_ref().map_or(0, |it| it.1.written.sequence);
            backlog.retain(|chunk| chunk.first > written);
            if let Some((_, ledger)) = &snapshot {
                // The keeper may not yet have told of what its last commit removed.
                let missing = |gaps: &[Gap]| gaps.iter().map(|gap| gap.missing).sum::<u64>();
                let known = &mut self.state.lock().database_gaps;
                if missing(&ledger.gaps) > missing(known) {
                    known.clone_from(&ledger.gaps);
                }
            }
            let database = snapshot.map(|it| it.0);
            read(&View { database, backlog })
        });
        if let Err(trouble @ Trouble::Damaged(_)) = &outcome {
            self.state.lock().damage = Some(trouble.to_string());
        }
        outcome
    }

    /// Calls `visit` with each key that it looks at, and with what is there if the selection takes
    /// it. This blocks. What is missing is told by [`Archive::gaps`].
    pub fn scan(
        &self,
        selection: &Selection,
        visit: impl FnMut(Key, Option<Stored<'_>>) -> ControlFlow<()>,
    ) -> Result<(), Trouble> {
        self.read(|view| view.scan(selection, visit))
    }

    /// Gives the stored events that a program reads between two times, both included, in the order
    /// in which the graph took them: each input's index, time and values, as for `Replay::push`.
    pub fn inputs(
        &self,
        program: &Program,
        (from, to): (Instant, Instant),
        mut push: impl FnMut(usize, Instant, &[Datum<'_>]) -> ControlFlow<()>,
    ) -> Result<(), Trouble> {
        let decoders = program.inputs().iter().map(|input| {
            let fields = input.fields().iter();
            let wanted = fields.fold(WantedType::new(input.name()), |wanted, field| {
                wanted.field(field.name(), field.is_text())
            });
            let mut options = ReadOptions::default();
            options.event_type = Some(input.name().into());
            options.time_fields = vec![NO_FIELD.into()];
            JsonDecoder::new(&[wanted], &options)
        });
        let mut decoders: Vec<_> = decoders.collect();
        let read = program.inputs().iter().filter(|input| input.is_read());
        let selection = Selection {
            types: Some(read.map(|input| fold(input.name())).collect()),
            kind: Some(Kind::Event),
            ..Selection::between(from, to)
        };
        self.scan(&selection, |_, stored| {
            let event = stored.and_then(|stored| {
                let input = program.input(stored.event_type)?;
                let event = decoders[input].decode(stored.json, Some(stored.time));
                Some((input, event.ok()?))
            });
            event.map_or(ControlFlow::Continue(()), |(input, event)| {
                event.with_values(|values| push(input, event.time(), values))
            })
        })
    }
}

impl View {
    fn scan(
        &self,
        selection: &Selection,
        mut visit: impl FnMut(Key, Option<Stored<'_>>) -> ControlFlow<()>,
    ) -> Result<(), Trouble> {
        let (mut statements, mut fetch) = (Vec::new(), None);
        if let Some(connection) = &self.database {
            for sql in selection.statements(connection)? {
                statements.push(connection.prepare(&sql)?);
            }
            fetch = Some(connection.prepare(
                "SELECT name, is_match, json, crc FROM events JOIN types ON id = type
                 WHERE sequence = ?",
            )?);
        }
        let indexes = statements
            .iter_mut()
            .map(|it| Source::Index(it.raw_query()));
        let memory = self.backlog.iter().filter_map(|chunk| {
            let slots = Some(selection.slots(chunk)).filter(|slots| !slots.is_empty())?;
            let wanted = chunk
                .names()
                .iter()
                .map(|it| selection.takes(it, chunk.kind));
            Some(Source::Memory(chunk, slots, wanted.collect()))
        });
        let mut sources: Vec<_> = indexes.chain(memory).collect();

        let is_backwards = selection.newest_first;
        // It turns the order round, and is its own inverse.
        let turn = |key: Key| if is_backwards { (!key.0, !key.1) } else { key };
        let mut heads = BinaryHeap::new();
        for (index, source) in sources.iter_mut().enumerate() {
            heads.extend((source.next(is_backwards)?).map(|key| Reverse((turn(key), index))));
        }
        while let Some(Reverse((key, index))) = heads.pop() {
            let (key, source) = (turn(key), &mut sources[index]);
            let flow = match (&*source, &mut fetch) {
                (Source::Memory(chunk, ..), _) => {
                    visit(key, Some(chunk.get((key.1 as u64 - chunk.first) as usize)))
                }
                (Source::Index(_), Some(fetch)) => {
                    let mut rows = fetch.query([key.1])?;
                    let stored = rows.next()?.and_then(|row| checked(key, row));
                    let broken = || Trouble::Damaged(format!("its event {} is broken", key.1));
                    let stored = Some(stored.ok_or_else(broken)?);
                    visit(
                        key,
                        stored.filter(|it| selection.takes(it.event_type, it.kind)),
                    )
                }
                (Source::Index(_), None) => ControlFlow::Break(()),
            };
            if flow.is_break() {
                break;
            }
            heads.extend((source.next(is_backwards)?).map(|key| Reverse((turn(key), index))));
        }
        Ok(())
    }
}

fn checked<'a>((time, sequence): Key, row: &'a rusqlite::Row<'_>) -> Option<Stored<'a>> {
    let json = row.get_ref(2).ok()?.as_blob().ok()?;
    (row.get(3) == Ok(crc32fast::hash(json))).then_some(Stored {
        sequence: sequence as u64,
        time: Instant::from_micros(time),
        kind: kind_of(row.get(1).ok()?),
        event_type: row.get_ref(0).ok()?.as_str().ok()?,
        json,
    })
}
