//! The windows that are open now.

use std::sync::Arc;

use cedro::explain::Window;
use cedro::why::Fields;
use cedro::{Datum, Instant, Value};
use cedro_io::why::shorten;
use serde_json::{Value as Json, json};

use super::View;
use crate::{Hub, Stopped};

/// How many rows the core thread walks to count them, in all. The rest are taken to be open.
const MOST_ROWS: usize = 4096;
/// Of a text in a key.
const MOST_CHARS: usize = 200;

struct Reading {
    total: usize,
    is_exact: bool,
    /// Each with its object.
    listed: Vec<(usize, Window<Vec<Value<String>>>)>,
}

/// One item for each of an object's first `most` rows, which is its window if that is open.
fn rows<'a>(
    view: &View<'a>,
    object: usize,
    most: usize,
) -> impl Iterator<Item = Option<Window<impl Iterator<Item = Datum<'a>> + use<'a>>>> + use<'a> {
    let decided = view.target - view.schema.program.compiled().plan.objects[object].latency;
    let rows = view.graph.windows(object).take(most);
    rows.map(move |row| row.filter(|window| window.end.is_none_or(|end| end >= decided)))
}

fn read(view: &View<'_>, limit: usize) -> Reading {
    let objects = 0..view.schema.program.compiled().objects.len();
    let has_rows = |&object: &usize| view.graph.windows(object).next().is_some();
    let is_own = |&object: &usize| {
        let queries = &view.schema.program.compiled().objects[object].queries;
        queries
            .iter()
            .all(|&it| it < view.schema.written.queries().len())
    };
    let objects: Vec<_> = objects.filter(has_rows).filter(is_own).collect();
    let most = MOST_ROWS.div_ceil(objects.len().max(1));
    let (mut total, mut is_exact, mut counts) = (0, true, Vec::new());
    for object in objects {
        let (mut walked, mut open, mut is_last_open) = (0, 0, false);
        for row in rows(view, object, most) {
            is_last_open = row.is_some();
            (walked, open) = (walked + 1, open + usize::from(is_last_open));
        }
        let rest = (view.graph.rows(object) as usize).saturating_sub(walked);
        if walked == most && rest > 0 {
            is_exact = false;
            total += if is_last_open { rest } else { 0 };
        }
        total += open;
        counts.push((open, object));
    }
    // Those with the fewest take their share first, so a busy clause crowds out no other.
    counts.retain(|&(open, _)| open > 0);
    counts.sort_unstable();
    let mut listed = Vec::new();
    for (done, &(_, object)) in counts.iter().enumerate() {
        let share = (limit - listed.len()).div_ceil(counts.len() - done);
        for Window { start, end, key } in rows(view, object, most).flatten().take(share) {
            let key = key.map(|value| value.map_text(|text| shorten(text, MOST_CHARS)));
            let key = key.collect();
            listed.push((object, Window { start, end, key }));
        }
    }
    Reading {
        total,
        is_exact,
        listed,
    }
}

impl Hub {
    /// At most `limit` of them, the newest first.
    pub(crate) async fn windows(&self, limit: usize) -> Result<Json, Stopped> {
        let look = move |view: View<'_>| {
            let program = view.schema.program.clone();
            (read(&view, limit), program, view.now, view.offset)
        };
        let (mut reading, program, now, offset) = self.look(look).await?;
        let calendar = self.calendar(offset);
        (reading.listed).sort_by_key(|(_, window)| std::cmp::Reverse(window.start));
        let windows = reading.listed.into_iter().map(|(object, window)| {
            let notes = &program.compiled().objects[object];
            let names = notes.partition.iter().map(|name| Arc::from(&**name));
            let key = Fields(names.zip(window.key).collect());
            json!({
                "query": notes.queries.first().map(|&query| program.queries()[query].name()),
                "clause": notes.title,
                "start": calendar.date(window.start),
                "end": window.end.map(|end| calendar.date(end)),
                "key": (!key.0.is_empty()).then(|| calendar.fields(&key)),
            })
        });
        Ok(json!({
            "now": (now > Instant::MIN).then(|| calendar.date(now)),
            "total": reading.total,
            "exact": reading.is_exact,
            "windows": windows.collect::<Vec<_>>(),
        }))
    }
}
