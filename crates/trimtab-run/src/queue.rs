//! Which changes may start: those whose prerequisites are over, while the throttle has room.

use std::collections::HashMap;

use itertools::Itertools;
use trimtab_core::Name;

use crate::Change;
use crate::work::Work;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Waiting,
    /// It has been asked for.
    Started,
    /// The system has been seen to copy for it.
    Copying,
    Done,
}

impl Stage {
    pub fn is_running(self) -> bool {
        matches!(self, Self::Started | Self::Copying)
    }
}

/// The stage of each change.
#[derive(Clone)]
pub(crate) struct Queue(pub Vec<Stage>);

impl Queue {
    pub fn new(work: &Work) -> Self {
        Self(vec![Stage::Waiting; work.changes.len()])
    }

    pub fn running<'a>(&self, work: &'a Work) -> Vec<&'a Change> {
        work.changes.iter().zip(&self.0).filter(|(_, stage)| stage.is_running()).map(|(change, _)| change).collect()
    }

    pub fn done(&self) -> usize {
        self.0.iter().filter(|&&stage| stage == Stage::Done).count()
    }

    /// Starts each task that is ready and that `may_start`, which is given its changes and those that are running.
    pub fn start_ready(&mut self, work: &Work, mut may_start: impl FnMut(&[&Change], &[&Change]) -> bool) {
        let mut running = self.running(work);
        let mut busy: HashMap<&Name, usize> = running.iter().flat_map(|change| change.busy_hosts()).counts();
        let mut copies: usize = running.iter().map(|change| change.copies().count()).sum();
        let is_over =
            work.tasks.iter().map(|task| task.changes.iter().all(|&it| self.0[it] == Stage::Done)).collect_vec();
        for (task, _) in work.tasks.iter().zip(&is_over).filter(|&(_, &is_over)| !is_over) {
            if !task.waits_for.iter().all(|&earlier| is_over[earlier]) {
                continue;
            }
            let waiting = task.changes.iter().copied().filter(|&it| self.0[it] == Stage::Waiting).collect_vec();
            let changes = waiting.iter().map(|&it| &work.changes[it]).collect_vec();
            let hosts = changes.iter().flat_map(|change| change.busy_hosts()).counts();
            let more = changes.iter().map(|change| change.copies().count()).sum();
            // A task that is larger than the throttle allows runs alone.
            let fits = |now: usize, more: usize, most: u32| now == 0 || more == 0 || now + more <= most as usize;
            let has_room = work.throttle.per_wave.is_none_or(|most| fits(copies, more, most))
                && hosts
                    .iter()
                    .all(|(host, &more)| fits(busy.get(host).map_or(0, |&now| now), more, work.throttle.per_host));
            if !changes.is_empty() && has_room && may_start(&changes, &running) {
                waiting.into_iter().for_each(|change| self.0[change] = Stage::Started);
                hosts.into_iter().for_each(|(host, more)| *busy.entry(host).or_default() += more);
                running.extend(changes);
                copies += more;
            }
        }
    }
}
