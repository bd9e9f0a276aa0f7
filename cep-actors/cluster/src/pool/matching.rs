//! A partition's role: from its batches to its reports.

use super::keeper::{Due, Keeper, Note, refused, unusable};
use super::role::{MESSAGE_OVERHEAD, Pool, pass_on};
use crate::Error;
use crate::steps::Partition;

pub(super) async fn run(pool: &Pool, index: usize, keeper: &mut Keeper<'_>) -> Result<(), Error> {
    let (input, output) = (&pool.dealt[index], &pool.found[index]);
    let (mut partition, mut position) = match keeper.load(1).await? {
        Some(saved) => {
            let partition = Partition::restore(&pool.plan, index, &saved.state);
            (partition.map_err(unusable)?, saved.marks[0])
        }
        None => (Partition::new(&pool.plan, index), 0),
    };
    let mut trimmed = 0;
    let mut reader = input.reader(position + 1);
    loop {
        tokio::select! {
            biased;
            due = keeper.due() => {
                let note = Note {
                    losses: partition.losses().iter().map(ToString::to_string).collect(),
                    ..Note::default()
                };
                let partition = &mut partition;
                keeper.save(position, &[position], move || partition.save(), note).await?;
                if due == Due::Leaving {
                    return Ok(());
                }
                if trimmed < position {
                    input.trim(position + 1).await?;
                    trimmed = position;
                }
            }
            item = reader.next() => {
                let item = item?;
                position = item.sequence;
                let reports = partition.take(&item.payload);
                for report in reports.map_err(|error| refused(input.subject(), position, error))? {
                    pass_on(output, report).await?;
                }
                keeper.count(item.payload.len() + MESSAGE_OVERHEAD);
            }
        }
    }
}
