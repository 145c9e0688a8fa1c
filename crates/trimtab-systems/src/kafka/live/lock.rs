//! Keeps two runs off one cluster.
//!
//! A run writes a record of its own, and reads until it sees it. Records appear in one order everywhere, so of two runs
//! at least the later sees the other's, and gives way. The holder keeps raising its record's number. One whose number
//! has stood still for a whole lease is dead, and no two clocks need agree on that.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use trimtab_run::Failure;

use super::records::{self, Records};
use crate::kafka::client::Client;

const PREFIX: &str = "lock|";
const LEASE: Duration = Duration::from_secs(10);
const RENEWAL: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(100);

pub(super) struct Lock {
    record: String,
    /// When the last renewal was sent that has worked; `None` once another run has taken over.
    renewed: Arc<Mutex<Option<Instant>>>,
    /// Dropping the sender ends the thread.
    renewer: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Lock {
    /// Takes the lock, and gives all the records as they are then.
    pub fn take(client: &mut Client) -> Result<(Self, Records), Failure> {
        outwait_others(client)?;
        let holder = format!("process {} on {}", std::process::id(), gethostname::gethostname().to_string_lossy());
        let (record, start) = (format!("{PREFIX}{:08x}|{holder}", fastrand::u32(..)), Instant::now());
        records::write(client, [&record], Some(1.0))?;
        let mut contest = || loop {
            let records = records::read(client)?;
            let rival = locks(&records).map(|(name, _)| name).find(|&name| *name != record).cloned();
            match (records.contains_key(&record), rival) {
                (true, None) => return Ok(records),
                (true, Some(rival)) => return Err(busy(&rival)),
                _ if start.elapsed() > LEASE => {
                    return Err(Failure::Temporary("the cluster doesn't show this run's lock".into()));
                }
                _ => thread::sleep(POLL),
            }
        };
        let records = contest().inspect_err(|_| _ = records::write(client, [&record], None))?;
        let (renewed, (stop, stopped)) = (Arc::new(Mutex::new(Some(start))), mpsc::channel());
        let (mut own, name, shared) = (client.another(RENEWAL), record.clone(), renewed.clone());
        let renewer = thread::spawn(move || {
            for number in (2..u32::MAX).take_while(|_| stopped.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout))
            {
                let sent = Instant::now();
                let Ok(is_held) = renew(&mut own, &name, number) else { continue };
                *shared.lock().unwrap_or_else(PoisonError::into_inner) = is_held.then_some(sent);
                if !is_held {
                    return;
                }
            }
        });
        Ok((Self { record, renewed, renewer: Some((stop, renewer)) }, records))
    }

    /// Fails unless it is certain that no other run has taken over.
    pub fn check(&self) -> Result<(), Failure> {
        match *self.renewed.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(renewed) if renewed.elapsed() < LEASE - RENEWAL => Ok(()),
            Some(_) => Err(Failure::Temporary("this run can't renew its lock on the cluster".into())),
            None => {
                Err(Failure::Refused("another run has taken the cluster over, and will put the settings back".into()))
            }
        }
    }

    pub fn give_up(&mut self, client: &mut Client) -> Result<(), Failure> {
        if let Some((stop, renewer)) = self.renewer.take() {
            drop(stop);
            _ = renewer.join();
        }
        records::write(client, [&self.record], None)
    }
}

pub(super) fn locks(records: &Records) -> impl Iterator<Item = (&String, &f64)> {
    records.iter().filter(|(name, _)| name.starts_with(PREFIX))
}

fn busy(record: &str) -> Failure {
    Failure::Temporary(format!(
        "another run of trimtab is at work on this cluster: {}",
        record.rsplit('|').next().unwrap_or_default()
    ))
}

/// Removes the locks of runs that are dead, and fails if one is not.
fn outwait_others(client: &mut Client) -> Result<(), Failure> {
    let (first, start) = (records::read(client)?, Instant::now());
    loop {
        let now = records::read(client)?;
        if let Some((alive, _)) = locks(&now).find(|&(name, number)| first.get(name) != Some(number)) {
            return Err(busy(alive));
        }
        if locks(&now).next().is_none() || start.elapsed() > LEASE {
            return records::write(client, locks(&now).map(|(name, _)| name), None);
        }
        thread::sleep(2 * POLL);
    }
}

/// Tells whether the lock was still there.
fn renew(client: &mut Client, record: &String, number: u32) -> Result<bool, Failure> {
    let is_held = records::read(client)?.contains_key(record);
    records::write(client, is_held.then_some(record), Some(number.into())).map(|()| is_held)
}
