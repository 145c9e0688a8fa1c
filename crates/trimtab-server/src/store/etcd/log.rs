//! The commits in etcd: numbered chunks, and a head that says which of them count.
//!
//! A commit of any size writes chunks beyond the head, and then moves the head, so it is there whole or not at all.
//! A chunk that the head has passed never changes, and so can be read at any revision, however etcd is compacted.

use std::ops;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use trimtab_control::manager::{FORMAT_VERSION, Unreadable};

use super::election::{DEPOSED, Fence};
use super::image::Image;
use super::members::{Members, SHORT_CALL};
use super::messages::{Compare, KeyValue, Op, Put, Range, Txn, TxnResponse};
use crate::store::{Entries, StoreError, Write};

const CHUNK_BYTES: usize = 256 << 10;
/// That makes 1 MiB, and etcd takes 1.5.
const CHUNKS_PER_WRITE: usize = 4;
const CHUNKS_PER_READ: u64 = 128;
/// To delete more at once would make that commit slow.
const CHUNKS_PER_TRIM: u64 = 256;
/// A read of chunks may take so much longer for each, in case they are all full.
const READ_LIMIT_PER_CHUNK: Duration = Duration::from_millis(50);
const WRITE_LIMIT: Duration = Duration::from_secs(2);
/// A write is repeated while its manager is known to lead, but no longer than this.
const WRITE_PATIENCE: Duration = Duration::from_secs(8);
const RETRY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Head {
    /// Of this layout, and of the entries.
    version: u32,
    /// Drawn at random each time that a manager begins to write.
    term: u64,
    /// The chunks before this one are deleted.
    oldest: u64,
    /// The log is the chunks from this one, up to but not including `next`.
    first: u64,
    next: u64,
}

pub struct Log {
    members: Arc<Members>,
    prefix: String,
    head: Head,
    /// When the head was written, or 0 if there is none.
    revision: i64,
    image: Image,
    /// Whether this manager has written since it last read.
    has_begun: bool,
}

impl Log {
    pub fn new(members: Arc<Members>, prefix: &str) -> Self {
        let (head, revision, image, has_begun) = Default::default();
        Self { members, prefix: prefix.into(), head, revision, image, has_begun }
    }

    pub fn entries(&self) -> Entries {
        self.image.entries()
    }

    /// Reads the commits that it lacks.
    pub async fn catch_up(&mut self) -> Result<(), StoreError> {
        self.has_begun = false;
        self.image.abandon_sweep();
        let (mut head, mut revision) = self.read_head().await?;
        if revision < self.revision || head.next < self.head.next {
            return Err(StoreError::Rewound(self.members.name.clone()));
        }
        while (head, revision) != (self.head, self.revision) {
            // Another term's log may not be ours at all, if etcd was put back from a backup while we were away.
            let is_sequel = (head.term, head.first) == (self.head.term, self.head.first) && head.next >= self.head.next;
            let from = if is_sequel { self.head.next } else { head.first };
            if let Some(commits) = self.read_chunks(from..head.next).await? {
                if from == head.first {
                    (self.image, self.head, self.revision) = Default::default();
                }
                self.image.replay(&commits, (head.next - from) as usize).map_err(|error| self.damaged(error))?;
                (self.head, self.revision) = (head, revision);
                break;
            }
            // The leader may have trimmed them while they were being read.
            let first = head.first;
            (head, revision) = self.read_head().await?;
            if head.first == first {
                return Err(self.damaged(format_args!("a chunk from {from} to {} is missing", head.next)));
            }
        }
        Ok(())
    }

    /// etcd's revision at the last commit.
    pub fn revision(&self) -> i64 {
        self.revision
    }

    /// Returns the bytes written. After an error, [`catch_up`](Self::catch_up) must come first.
    pub async fn append(&mut self, writes: &[Write], fence: &Fence<'_>) -> Result<usize, StoreError> {
        if !self.has_begun {
            // A write of our own that was given up on may still be on its way. A new term fences that off too.
            let leftovers = Op::Delete(self.chunks(self.head.next..u64::MAX));
            let head = Head { version: FORMAT_VERSION, term: fastrand::u64(1..1 << 53), ..self.head };
            self.move_head(head, vec![leftovers], fence).await?;
            self.has_begun = true;
        }
        let (commit, swept_from) = self.image.compose(writes, self.head.next);
        let chunks = (self.head.next..).zip(commit.chunks(CHUNK_BYTES));
        let mut puts = Vec::from_iter(chunks.map(|(number, chunk)| Op::Put(Put::new(self.chunk_key(number), chunk))));
        let (Head { oldest, first, next, .. }, count) = (self.head, puts.len());
        while puts.len() > CHUNKS_PER_WRITE {
            if !self.transact(puts.drain(..CHUNKS_PER_WRITE).collect(), fence).await?.succeeded {
                return Err(DEPOSED);
            }
        }
        let first = swept_from.unwrap_or(first);
        let head = Head { oldest: first.min(oldest + CHUNKS_PER_TRIM), first, next: next + count as u64, ..self.head };
        puts.extend((head.oldest > oldest).then(|| Op::Delete(self.chunks(oldest..head.oldest))));
        self.move_head(head, puts, fence).await?;
        self.image.replay(&commit, count).map_err(|error| self.damaged(error))?;
        Ok(commit.len())
    }

    async fn move_head(&mut self, head: Head, mut along: Vec<Op>, fence: &Fence<'_>) -> Result<(), StoreError> {
        let value = serde_json::to_vec(&head).expect("a head is only numbers");
        along.push(Op::Put(Put::new(self.head_key(), value.clone())));
        let response = self.transact(along, fence).await?;
        // A repeat fails if the first try has worked. No two writes give the same head, so that shows.
        let found = response.last_read().and_then(|mut found| found.entries.pop()).filter(|found| found.value == value);
        (self.revision, self.head) = (found.ok_or(DEPOSED)?.mod_revision, head);
        Ok(())
    }

    /// Writes if our election key is still there and the head is as we know it. Either way, it ends by reading the head.
    async fn transact(&self, mut writes: Vec<Op>, fence: &Fence<'_>) -> Result<TxnResponse, StoreError> {
        let unmoved = Compare::modified_at(self.head_key(), self.revision);
        let (read_head, start) = (Op::Get(Range::one(self.head_key())), Instant::now());
        writes.push(read_head.clone());
        let txn = Txn::new(vec![fence.election_key.is_still_there(), unmoved], writes, vec![read_head]);
        let persist = async {
            loop {
                match self.members.call(WRITE_LIMIT, |etcd| etcd.transact(txn.clone())).await {
                    Err(StoreError::Unreachable(..)) if start.elapsed() < WRITE_PATIENCE => sleep(RETRY).await,
                    ending => return ending,
                }
            }
        };
        tokio::select! {
            biased;
            ending = persist => ending,
            error = fence.lapse() => Err(error),
        }
    }

    async fn read_head(&self) -> Result<(Head, i64), StoreError> {
        let key = &self.head_key();
        let mut found = self.members.call(SHORT_CALL, |etcd| etcd.get(Range::one(&**key))).await?;
        match found.pop() {
            Some(found) => Ok((self.parse_head(&found)?, found.mod_revision)),
            None if self.has_only_chunks().await? => Err(self.damaged(format_args!("{key} is missing"))),
            None => Ok(Default::default()),
        }
    }

    /// Whether there are chunks and no head, at one revision.
    async fn has_only_chunks(&self) -> Result<bool, StoreError> {
        let is_headless = Compare::created_at(self.head_key(), 0);
        let count = Op::Get(Range::with_prefix(&format!("{}/chunk/", self.prefix)).count_only());
        let txn = Txn::new(vec![is_headless], vec![count], Vec::new());
        let response = self.members.call(SHORT_CALL, |etcd| etcd.transact(txn.clone())).await?;
        Ok(response.last_read().is_some_and(|found| found.count > 0))
    }

    fn parse_head(&self, found: &KeyValue) -> Result<Head, StoreError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let damaged = |error| self.damaged(format_args!("{} is not a manager's: {error}", self.head_key()));
        let Versioned { version } = serde_json::from_slice(&found.value).map_err(damaged)?;
        if version > FORMAT_VERSION {
            return Err(StoreError::Unreadable(self.members.name.clone(), Unreadable::Newer(version).to_string()));
        }
        let head: Head = serde_json::from_slice(&found.value).map_err(damaged)?;
        let is_sound = [head.oldest, head.first, head.next].is_sorted() && head.next < u64::MAX / 2;
        is_sound.then_some(head).ok_or_else(|| self.damaged(format_args!("{} makes no sense", self.head_key())))
    }

    /// The chunks end to end, unless one is missing.
    async fn read_chunks(&self, numbers: ops::Range<u64>) -> Result<Option<Vec<u8>>, StoreError> {
        let mut bytes = Vec::new();
        for from in numbers.clone().step_by(CHUNKS_PER_READ as usize) {
            let to = numbers.end.min(from + CHUNKS_PER_READ);
            let found = self
                .members
                .call(SHORT_CALL + READ_LIMIT_PER_CHUNK * (to - from) as u32, |etcd| etcd.get(self.chunks(from..to)))
                .await?;
            if found.len() as u64 != to - from {
                return Ok(None);
            }
            found.iter().for_each(|chunk| bytes.extend_from_slice(&chunk.value));
        }
        Ok(Some(bytes))
    }

    fn chunks(&self, numbers: ops::Range<u64>) -> Range {
        Range::between(self.chunk_key(numbers.start), self.chunk_key(numbers.end))
    }

    fn head_key(&self) -> String {
        format!("{}/head", self.prefix)
    }

    fn chunk_key(&self, number: u64) -> String {
        format!("{}/chunk/{number:016x}", self.prefix)
    }

    fn damaged(&self, cause: impl ToString) -> StoreError {
        StoreError::Damaged(self.members.name.clone(), cause.to_string())
    }
}
