//! The search for a large set that passes a costly trial.

/// Takes as many of the candidates as it can, preferring the earlier. It offers them in runs that halve on a refusal
/// and double on a success, and `passes` sees the whole set each time: the last set to pass is the result.
pub(super) fn grow<T: Copy, E>(
    candidates: &[T],
    first_run: usize,
    most_trials: usize,
    mut passes: impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Vec<T>, E> {
    let (mut taken, mut rest, mut run) = (Vec::new(), candidates, first_run.max(1));
    // Misfits among the first candidates must not use the trials up, and leave nothing taken.
    let (mut trials, mut spare_trials, mut is_near_limit) = (0, 3 * most_trials, false);
    while !rest.is_empty() && (trials < most_trials || (taken.is_empty() && run > 1)) {
        if taken.is_empty() && spare_trials > 0 && trials > 0 {
            spare_trials -= 1
        } else {
            trials += 1
        }
        let (offered, later) = rest.split_at(run.min(rest.len()));
        taken.extend(offered);
        if passes(&taken)? {
            // Just after a refusal the limit is within the next run, so that one is halved too.
            (rest, run) = (later, if is_near_limit { run.div_ceil(2) } else { run * 2 });
            is_near_limit &= offered.len() > 1;
            continue;
        }
        taken.truncate(taken.len() - offered.len());
        (run, is_near_limit) = (offered.len().div_ceil(2), offered.len() > 1);
        if offered.len() == 1 {
            (rest, run) = (later, if taken.is_empty() { first_run.max(1) } else { 1 });
        }
    }
    Ok(taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misfit_at_the_very_start_leaves_trials_for_the_rest() {
        let candidates: Vec<u32> = (0..60).collect();
        let taken = grow(&candidates, 42, 6, |set| Ok::<_, ()>(!set.contains(&0) && set.len() <= 42));
        assert_eq!(taken, Ok((1..=42).collect()));
    }

    #[test]
    fn it_steps_over_a_misfit_and_stops_at_the_limit() {
        let candidates: Vec<u32> = (0..1000).collect();
        let taken = grow(&candidates, 1000, 60, |set| Ok::<_, ()>(!set.contains(&7) && set.len() <= 300));
        assert_eq!(taken, Ok((0..=300).filter(|&number| number != 7).collect()));
    }
}
