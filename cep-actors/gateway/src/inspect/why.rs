//! Why a stored match happened.

use cedro::why::{Answer, Attempt, Clause, Explanation, Occurrence, Origin, Outcome, clauses};
use cedro::{Instant, Options, Program, Query};
use cedro_io::why::Account;
use cedro_lang::fold;
use serde_json::{Value as Json, json};

use super::replay::{Search, Wanted};
use super::{Calendar, View};
use crate::archive::sources;
use crate::clock::shift;
use crate::core::Marks;
use crate::hub::blocking;
use crate::schema::Schema;
use crate::{Hub, Stopped, StoredMatch};

/// How many matches back it looks for those that differ only in their ids.
const MOST_NEIGHBOURS: u64 = 10_000;
const PAGE: u64 = 250;
const CHANGED: &str = "\nA query has changed since. This is what the present ones give.\n";
const TOO_SHORT: &str =
    "\nThe replay could not begin early enough to rule out that older events played a part.\n";

/// Why there is no explanation.
pub(crate) enum Unexplained {
    NoSuchMatch,
    Gone(String),
    NotFoundAgain(String),
    Archive(String),
    Stopped,
}

impl From<Stopped> for Unexplained {
    fn from(_: Stopped) -> Self {
        Self::Stopped
    }
}

/// A match's text after its id, and without its marks.
fn content(found: &StoredMatch) -> &str {
    let members = found.json.split_once(',').map_or("", |it| it.1);
    Marks::strip(members).1
}

fn date(found: &Json, member: &str) -> Option<Instant> {
    let date: jiff::Timestamp = found[member].as_str()?.parse().ok()?;
    Some(Instant::from_micros(date.as_microsecond()))
}

fn position(program: &Program, name: &str) -> Option<usize> {
    (program.queries().iter()).position(|query| fold(query.name()) == fold(name))
}

/// A program of only what can bear on a query, and its clauses with lines that count from the
/// beginning of their own query.
fn excerpt(schema: &Schema, query: usize, options: &Options) -> Option<(Program, Vec<Clause>)> {
    let needed = sources(schema.written.checked(), query).into_iter();
    let needed = needed.map(|query| schema.program.queries()[query].name());
    let catalogue = schema.catalogue.clone().only(needed);
    let (source, program) = (catalogue.source(), catalogue.compile(options).ok()?.program);
    let lines_before = |query: &Query| {
        let text = schema.catalogue.query(query.name())?;
        let (before, _) = source.split_once(&format!("{text};"))?;
        Some(before.matches('\n').count())
    };
    let lines_before: Vec<_> = program.queries().iter().map(lines_before).collect();
    let mut clauses = clauses(&program);
    for (clause, notes) in clauses.iter_mut().zip(&program.compiled().objects) {
        let before = notes.queries.first().and_then(|&query| lines_before[query]);
        for quote in clause.conditions.iter_mut().chain([&mut clause.source]) {
            quote.line = quote.line.saturating_sub(before.unwrap_or(0));
        }
    }
    Some((program, clauses))
}

fn branch(occurrence: &Occurrence, clauses: &[Clause], calendar: &Calendar) -> Json {
    let label = match &occurrence.origin {
        Origin::Event { name, .. } => name.to_string(),
        Origin::Match { name } => format!("match of {name}"),
        Origin::Clause { clause } => clauses[*clause].title.clone(),
    };
    let children = occurrence.parts.iter();
    json!({
        "label": label,
        "start": calendar.date(occurrence.start),
        "end": calendar.date(occurrence.end),
        "fields": calendar.fields(&occurrence.fields),
        "omitted": occurrence.omitted,
        "children": children.map(|it| branch(it, clauses, calendar)).collect::<Vec<_>>(),
    })
}

fn describe(
    query: &str,
    attempt: Attempt,
    clauses: Vec<Clause>,
    calendar: &Calendar,
) -> (String, Json) {
    let children = attempt.parts.iter();
    let tree = json!({
        "label": format!("match of {query}"),
        "start": calendar.date(attempt.start),
        "end": calendar.date(attempt.end),
        "fields": match &attempt.outcome {
            Outcome::Matched { fields } => calendar.fields(fields),
            _ => json!({}),
        },
        "omitted": attempt.omitted,
        "children": children.map(|it| branch(it, &clauses, calendar)).collect::<Vec<_>>(),
    });
    let explanation = Explanation {
        version: 1,
        time: attempt.end,
        answers: vec![Answer {
            query: query.into(),
            matches: 1,
            attempts: vec![attempt],
            omitted: 0,
        }],
        clauses,
    };
    let account = Account {
        explanation: &explanation,
        style: &calendar.style,
        is_at: true,
        last: 1,
    };
    (account.to_string(), tree)
}

impl Hub {
    /// How many matches before this one differ from it only in their ids.
    async fn twins(&self, own: &StoredMatch, time: Instant) -> Result<usize, Unexplained> {
        let (mut end, mut twins, mut is_crowded) = (own.id, 0, false);
        while end > 1 && own.id - end < MOST_NEIGHBOURS {
            let first = end.saturating_sub(PAGE).max(1);
            let (mut after, mut is_done) = (first - 1, false);
            is_crowded = false;
            while after + 1 < end {
                let page = self.matches(after, (end - after - 1) as usize).await?;
                after = page.last().map_or(end, |last| last.id);
                for other in page
                    .iter()
                    .filter(|it| it.id < end && it.query == own.query)
                {
                    let fields = serde_json::from_str(&other.json).unwrap_or_default();
                    twins += usize::from(content(other) == content(own));
                    is_done |= date(&fields, "time") != Some(time);
                    is_crowded = true;
                }
            }
            if is_done {
                return Ok(twins);
            }
            end = first;
        }
        let crowded = format!("it cannot be told from over {MOST_NEIGHBOURS} matches of its time");
        match is_crowded && end > 1 && twins > 0 {
            true => Err(Unexplained::NotFoundAgain(crowded)),
            false => Ok(twins),
        }
    }

    pub(crate) async fn why(&self, id: u64, options: Options) -> Result<Json, Unexplained> {
        let stored = self.matches(id.saturating_sub(1), 1).await?.pop();
        let stored = stored.filter(|found| found.id == id);
        let stored = stored.ok_or(Unexplained::NoSuchMatch)?;
        let fields: Json = serde_json::from_str(&stored.json).unwrap_or_default();
        let undated = || Unexplained::NotFoundAgain("its time cannot be read back".into());
        let span = date(&fields, "start").zip(date(&fields, "time"));
        let (start, time) = span.ok_or_else(undated)?;
        let wanted = Wanted {
            id,
            twins: self.twins(&stored, time).await?,
            marks: Marks::strip(&stored.json).0,
            json: stored.json,
            start,
            time,
        };
        let turn = self.shared.inspection.replaying.clone().lock_owned().await;
        let look = |view: View<'_>| {
            (
                view.schema.clone(),
                view.counts.installed.clone(),
                view.offset,
            )
        };
        let ((schema, installed, offset), hub) = (self.look(look).await?, self.clone());
        let explain = move || {
            let (_turn, name) = (turn, &stored.query);
            let removed = || Unexplained::Gone(format!("its query `{name}` has been removed"));
            let query = position(&schema.program, name).ok_or_else(removed)?;
            let (program, clauses) = excerpt(&schema, query, &options).ok_or_else(removed)?;
            let placement = &schema.catalogue.placement;
            if let Some(site) =
                (program.queries().iter()).find_map(|it| placement.site_of(it.name()))
            {
                let why = format!("it was detected at {site}, so its events did not come here");
                return Err(Unexplained::NotFoundAgain(why));
            }
            let since = |query: &Query| {
                let since = position(&schema.program, query.name()).map(|it| installed[it]);
                let since = since.filter(|&since| since > Instant::MIN);
                since.map_or(Instant::MIN, |since| shift(since, offset))
            };
            let mut installed: Vec<_> = program.queries().iter().map(since).collect();
            // One that was installed after the match has replaced one that may be much the same.
            let is_changed = installed.iter().any(|&since| since > time);
            (installed.iter_mut().filter(|since| **since > time)).for_each(|it| *it = Instant::MIN);
            let search = Search {
                hub: &hub,
                program: &program,
                query: position(&program, name).ok_or_else(removed)?,
                wanted: &wanted,
                installed,
            };
            let (attempt, is_certain) = search.find()?;
            let (text, tree) = describe(name, attempt, clauses, &hub.calendar(0));
            let doubt = (is_changed.then_some(CHANGED)).or((!is_certain).then_some(TOO_SHORT));
            let (text, is_certain) = (text + doubt.unwrap_or(""), doubt.is_none());
            Ok(json!({ "match": fields, "text": text, "certain": is_certain, "tree": tree }))
        };
        blocking(explain).await?
    }
}
