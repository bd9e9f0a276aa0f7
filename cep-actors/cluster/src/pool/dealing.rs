//! The dealer's role: from the input stream to the partitions' streams.

use std::time::Duration;

use bytes::Bytes;
use futures_util::future::try_join_all;
use tokio::time::{Instant, sleep, timeout_at};

use super::keeper::{Due, Keeper, Note, unusable};
use super::rejected::Rejected;
use super::role::{MESSAGE_OVERHEAD, Pool, pass_on};
use crate::nats::{HeaderMap, Item, Stream, Writer};
use crate::steps::{Arrival, CLOCK_HEADER, Clock, Dealer, TIMES_HEADER};
use crate::{Error, ErrorKind};

/// How often the wall clock is written to the input stream.
const TICK: Duration = Duration::from_millis(200);
/// A round of batches ends after this much input.
const ROUND_BYTES: usize = 1 << 20;
/// A round costs two messages a partition, so one that is not full keeps this far from the last.
const ROUND_GAP: Duration = Duration::from_millis(5);
/// While the stream has more, a round waits this long for it, so that a backlog goes in full rounds.
const LONGEST_ROUND: Duration = Duration::from_millis(200);

pub(super) async fn run(pool: &Pool, keeper: &mut Keeper<'_>) -> Result<(), Error> {
    let ticks = pool.timing.wall_clock && pool.record.last_event.is_none();
    tokio::select! {
        outcome = deal(pool, keeper) => outcome,
        outcome = tick(&pool.events), if ticks => outcome,
    }
}

/// Writes a message that moves the clock, and gives its sequence.
pub(super) async fn move_clock(events: &Stream, clock: Clock) -> Result<u64, Error> {
    let mut headers = HeaderMap::new();
    headers.insert(CLOCK_HEADER, clock.to_string());
    events.append(headers, Bytes::new()).await
}

async fn tick(events: &Stream) -> Result<(), Error> {
    loop {
        // A later tick makes up for one that is lost.
        if let Err(error) = move_clock(events, Clock::Tick).await
            && !matches!(error.kind(), ErrorKind::Full | ErrorKind::Unavailable)
        {
            return Err(error);
        }
        sleep(TICK).await;
    }
}

struct Dealing {
    dealer: Dealer,
    /// The last message that it took.
    position: u64,
    rejections: Writer,
    /// The sequence of the last rejection.
    rejected: u64,
}

async fn deal(pool: &Pool, keeper: &mut Keeper<'_>) -> Result<(), Error> {
    let (plan, timing, record) = (&pool.plan, &pool.timing, &pool.record);
    let (dealer, rejected) = match keeper.load(1).await? {
        Some(saved) => {
            let dealer = Dealer::restore(plan, timing, &saved.state);
            (dealer.map_err(unusable)?, saved.marks[0])
        }
        None => (Dealer::new(plan, timing), record.rejected_before),
    };
    let mut own = Dealing {
        position: dealer.sequence().max(record.events_before),
        dealer,
        rejections: pool.rejected.writer().await?,
        rejected,
    };
    let last = record.last_event.unwrap_or(u64::MAX);
    let mut reader = pool.events.reader(own.position + 1);
    let mut next_round = Instant::now();
    let mut trimmed = 0;
    loop {
        tokio::select! {
            biased;
            due = keeper.due() => {
                own.save(keeper).await?;
                if due == Due::Leaving {
                    return Ok(());
                }
                if trimmed < own.position {
                    pool.events.trim(own.position + 1).await?;
                    trimmed = own.position;
                }
            }
            item = reader.next(), if own.position < last => {
                let (mut item, latest) = (item?, Instant::now() + LONGEST_ROUND);
                let mut bytes = own.take(&item).await?;
                while bytes < ROUND_BYTES && own.position < last {
                    let end = if item.pending > 0 { latest } else { next_round };
                    item = match reader.try_next() {
                        Some(next) => next,
                        None => match timeout_at(end, reader.next()).await {
                            Ok(next) => next?,
                            Err(_) => break,
                        },
                    };
                    bytes += own.take(&item).await?;
                }
                next_round = Instant::now();
                if bytes < ROUND_BYTES {
                    next_round += ROUND_GAP;
                }
                own.send(&pool.dealt).await?;
                keeper.count(bytes);
            }
        }
    }
}

impl Dealing {
    /// Gives a message to the dealer, and tells how much work it was, in bytes.
    async fn take(&mut self, item: &Item) -> Result<usize, Error> {
        let arrival = Arrival {
            sequence: item.sequence,
            stamp: cedro::Instant::from_micros(item.time),
            times: item.header(TIMES_HEADER),
            clock: item.header(CLOCK_HEADER),
            payload: &item.payload,
        };
        self.position = item.sequence;
        for rejection in self.dealer.take(&arrival) {
            self.rejected += 1;
            let json = Rejected::of(rejection, &item.payload).encode().into();
            (self
                .rejections
                .write([(self.rejected, HeaderMap::new(), json)]))
            .await?;
        }
        Ok(item.payload.len() + MESSAGE_OVERHEAD)
    }

    /// Sends to all partitions at once. One whose stream is full may be waiting for the merger,
    /// and the merger for the others to hear of this round.
    async fn send(&mut self, streams: &[Stream]) -> Result<(), Error> {
        self.dealer.flush();
        let mut batches = vec![Vec::new(); streams.len()];
        while let Some((partition, batch)) = self.dealer.next_batch() {
            batches[partition].push(batch);
        }
        let sends = streams.iter().zip(batches);
        try_join_all(sends.map(|(stream, batches)| send_in_order(stream, batches))).await?;
        Ok(())
    }

    async fn save(&mut self, keeper: &mut Keeper<'_>) -> Result<(), Error> {
        self.rejections.flush().await?;
        let note = Note {
            counts: Some(self.dealer.counts()),
            unseen: self.dealer.unseen(),
            ..Note::default()
        };
        let dealer = &mut self.dealer;
        (keeper.save(self.position, &[self.rejected], move || dealer.save(), note)).await
    }
}

async fn send_in_order(stream: &Stream, batches: Vec<Vec<u8>>) -> Result<(), Error> {
    for batch in batches {
        pass_on(stream, batch).await?;
    }
    Ok(())
}
