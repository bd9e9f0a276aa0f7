//! The merger's role: from the partitions' reports to the output stream.

use async_nats::HeaderName;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::FuturesUnordered;

use super::keeper::{Due, Keeper, Note, refused, unusable};
use super::role::{MESSAGE_OVERHEAD, Pool};
use crate::Error;
use crate::nats::{HeaderMap, Item, Reader};
use crate::steps::Merger;

/// A match's id, which is also its sequence in the output stream.
const ID_HEADER: HeaderName = HeaderName::from_static("Cedro-Id");

fn message(id: u64, line: Vec<u8>) -> (u64, HeaderMap, Bytes) {
    let mut headers = HeaderMap::new();
    headers.insert(ID_HEADER, id.to_string());
    (id, headers, line.into())
}

async fn read(partition: usize, mut reader: Reader) -> (Result<Item, Error>, usize, Reader) {
    (reader.next().await, partition, reader)
}

pub(super) async fn run(pool: &Pool, keeper: &mut Keeper<'_>) -> Result<(), Error> {
    let (inputs, partitions) = (&pool.found, pool.found.len());
    let (mut merger, mut positions) = match keeper.load(partitions).await? {
        Some(saved) => {
            let merger = Merger::restore(partitions, &saved.state);
            (merger.map_err(unusable)?, saved.marks)
        }
        None => (Merger::new(partitions), vec![0; partitions]),
    };
    let mut trimmed = vec![0; partitions];
    let mut writer = pool.matches.writer().await?;
    // A partition that is far ahead of the others is not read until they have caught up.
    let reader = |it: usize| (it, inputs[it].reader(positions[it] + 1));
    let mut resting: Vec<_> = (0..partitions).map(reader).collect();
    let mut reading = FuturesUnordered::new();
    loop {
        for (partition, reader) in resting.extract_if(.., |it| merger.wants(it.0)) {
            reading.push(read(partition, reader));
        }
        tokio::select! {
            biased;
            due = keeper.due() => {
                writer.flush().await?;
                let position = positions.iter().sum();
                keeper.save(position, &positions, || merger.save(), Note::default()).await?;
                if due == Due::Leaving {
                    return Ok(());
                }
                let moved = (0..partitions).filter(|&it| trimmed[it] < positions[it]);
                let trims: Vec<_> = moved.map(|it| inputs[it].trim(positions[it] + 1)).collect();
                try_join_all(trims).await?;
                trimmed.clone_from(&positions);
            }
            Some((item, partition, reader)) = reading.next() => {
                let (item, subject) = (item?, inputs[partition].subject());
                let taken = merger.take(&item.payload);
                taken.map_err(|error| refused(subject, item.sequence, error))?;
                positions[partition] = item.sequence;
                resting.push((partition, reader));
                let matches = std::iter::from_fn(|| merger.next_match());
                let before = pool.record.matches_before;
                writer.write(matches.map(|(number, line)| message(before + number, line))).await?;
                keeper.count(item.payload.len() + MESSAGE_OVERHEAD);
            }
        }
    }
}
