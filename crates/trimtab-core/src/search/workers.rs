//! Work on all cores, with the same result for any number of them.

use rayon::prelude::*;

use crate::state::State;

/// Runs each job from the same state, and gives the results in order. The state is left as it was.
///
/// A thread rolls its copy back between jobs, so no job can tell which others its thread has run.
pub(crate) fn run_each<Job: Sync, Output: Send>(
    state: &mut State,
    jobs: &[Job],
    run: impl Fn(&mut State, &Job) -> Output + Sync,
) -> Vec<Output> {
    let run_on = |state: &mut State, job: &Job| {
        let mark = state.mark();
        let output = run(state, job);
        state.rollback(mark);
        output
    };
    let threads = if jobs.len() > 1 { rayon::current_num_threads().min(jobs.len()) } else { 1 };
    if threads == 1 {
        return jobs.iter().map(|job| run_on(state, job)).collect();
    }
    let next = std::sync::atomic::AtomicUsize::new(0);
    let work = |_| {
        let mut own = state.clone();
        let claimed = std::iter::repeat_with(|| next.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
        claimed
            .take_while(|&index| index < jobs.len())
            .map(|index| (index, run_on(&mut own, &jobs[index])))
            .collect::<Vec<_>>()
    };
    let mut outputs: Vec<_> = (0..threads).into_par_iter().flat_map_iter(work).collect();
    outputs.sort_by_key(|&(index, _)| index);
    outputs.into_iter().map(|(_, output)| output).collect()
}
