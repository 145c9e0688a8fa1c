use std::thread;

use fastrand::Rng;
use trimtab_client::{Peer, Picker};

const PICKS: usize = 100_000;

fn peer(number: usize) -> Peer {
    Peer::new(format!("m{number}"), format!("10.0.0.{number}:7070"))
}

/// One observation takes a new peer half way.
fn weighing(weights: &[f64]) -> Picker {
    let picker = Picker::default();
    weights.iter().enumerate().for_each(|(number, weight)| picker.observe(&peer(number), 2.0 * weight));
    picker
}

/// Each peer's share of the picks.
fn shares(picker: &Picker, excluded: &[&str]) -> Vec<f64> {
    let mut random = Rng::with_seed(1);
    let picks = Vec::from_iter((0..PICKS).map(|_| picker.select(excluded, || random.f64()).unwrap()));
    picker
        .weights()
        .keys()
        .map(|peer| picks.iter().filter(|&pick| pick == peer).count() as f64 / PICKS as f64)
        .collect()
}

#[track_caller]
fn assert_near(shares: Vec<f64>, expected: &[f64]) {
    let is_near = |(&share, &expected): (&f64, &f64)| (share - expected).abs() <= 0.03 * expected;
    assert!(shares.iter().zip(expected).all(is_near), "{shares:?}");
}

#[test]
fn picks_follow_the_weights() {
    assert_near(shares(&weighing(&[1.0, 3.0, 6.0]), &[]), &[0.1, 0.3, 0.6]);
}

#[test]
fn a_peer_is_excluded_by_its_id_or_by_its_address() {
    let picker = weighing(&[100.0, 1.0, 100.0, 3.0]);
    assert_near(shares(&picker, &["m0", "10.0.0.2:7070"]), &[0.0, 0.25, 0.0, 0.75]);
}

#[test]
fn weights_of_zero_or_less_share_the_picks_evenly() {
    assert_near(shares(&Picker::new((0..4).map(peer)), &[]), &[0.25; 4]);
    assert_near(shares(&weighing(&[-256.0, -1.0, 0.0, -30.0]), &[]), &[0.25; 4]);
}

#[test]
fn a_nan_counts_as_zero_and_weights_are_clipped() {
    let picker = weighing(&[8.0, f64::INFINITY, f64::NEG_INFINITY, 1e300, f64::NAN]);
    picker.observe(&peer(0), f64::NAN);
    assert_eq!(Vec::from_iter(picker.weights().into_values()), [4.0, 256.0, -256.0, 256.0, 0.0]);
}

#[test]
fn it_fails_clearly_when_none_is_left() {
    let picker = weighing(&[1.0, 1.0]);
    picker.remove(&peer(0));
    picker.observe_if_exists(&peer(0), Picker::SUCCESS);
    picker.observe_if_exists(&peer(1), Picker::SUCCESS);
    assert_eq!(picker.weights(), [(peer(1), 5.5)].into());
    assert!(picker.select(&["m1"], || 0.5).unwrap_err().to_string().contains("no peer to pick"));
    assert!(Picker::default().select(&[], || 0.5).is_err());
}

#[test]
fn a_random_source_out_of_range_still_picks_an_allowed_peer() {
    for draw in [0.0, 1.0, -1.0, 7.0, f64::NAN] {
        assert_eq!(weighing(&[1.0, 1.0, 1.0]).select(&["m0", "m2"], || draw), Ok(peer(1)));
    }
}

#[test]
fn a_failing_peer_gets_a_thousandth_at_most_and_its_share_back_once_it_heals() {
    for seed in 0..3 {
        let (picker, mut random, sick) = (weighing(&[10.0, 10.0]), Rng::with_seed(seed), peer(0));
        // Only the peer that is picked is observed, so nothing but a pick can find out that it has healed.
        let mut picks_of_sick = |observation| {
            let picks = (0..2 * PICKS).map(|_| picker.select(&[], || random.f64()).unwrap());
            let picks =
                picks.inspect(|pick| picker.observe(pick, if *pick == sick { observation } else { Picker::SUCCESS }));
            picks.filter(|pick| *pick == sick).count()
        };
        assert!((2..=2 * PICKS / 1_000).contains(&picks_of_sick(Picker::FAILURE)), "seed {seed}");
        picks_of_sick(Picker::SUCCESS);
        assert_near(shares(&picker, &[]), &[0.5, 0.5]);
    }
}

#[test]
fn threads_may_share_a_picker() {
    let picker = &Picker::default();
    thread::scope(|scope| {
        for number in 0..4 {
            scope.spawn(move || (0..100).for_each(|_| picker.observe(&peer(number), Picker::SUCCESS)));
        }
    });
    assert_eq!(Vec::from_iter(picker.weights().into_values()), [10.0; 4]);
}
