use super::survive::fatal_losses;
use super::*;

/// The smallest clusters, grown so that most no longer fit, with two kinds of host on offer. Half have nothing placed.
fn grown(seed: u64) -> (Cluster, [Offer; 2]) {
    let mut rng = Rng::new(seed);
    let is_tiny = |cluster: &Cluster| {
        cluster.hosts.len() == 3 && cluster.assignment.iter().map(|(.., replicas)| replicas.len()).sum::<usize>() <= 4
    };
    let mut cluster = std::iter::repeat_with(|| draw(&mut rng)).find(|it| is_tiny(it) && is_sound(it)).unwrap();
    cluster.scale("cpu", rng.pick(&[1.5, 2.0, 2.5])).unwrap();
    if rng.chance(50) {
        cluster.assignment = Assignment::default();
    }
    let offers = [("h0", 6..=9, 4..=6), ("h1", 12..=20, 7..=11)].map(|(like, cpu, price)| Offer {
        like: like.into(),
        labels: [("cpu".into(), rng.roll(cpu).to_string().into())].into(),
        price: rng.roll(price).into(),
    });
    (cluster, offers)
}

fn with_bought(cluster: &Cluster, offers: &[Offer], counts: &[usize]) -> Cluster {
    with(cluster.clone(), |cluster| {
        offers
            .iter()
            .zip(counts)
            .for_each(|(offer, &count)| cluster.add_hosts(count, &offer.like, &offer.labels).unwrap());
    })
}

/// The least price of up to three hosts with which a cluster `is_enough`.
fn least_price(cluster: &Cluster, offers: &[Offer; 2], is_enough: impl Fn(&Cluster) -> bool) -> Option<f64> {
    let price = |counts: &[usize; 2]| counts[0] as f64 * offers[0].price + counts[1] as f64 * offers[1].price;
    let all = (0..=3).flat_map(|first| (0..=3 - first).map(move |second| [first, second]));
    let mut all = all.sorted_by(|left, right| price(left).total_cmp(&price(right)));
    all.find(|counts| is_enough(&with_bought(cluster, offers, counts))).as_ref().map(price)
}

fn assert_cheapest(survive: Option<&str>, step: usize, is_good: &dyn Fn(&Cluster) -> bool) {
    let mut prices = Vec::new();
    for seed in random::seeds().step_by(step) {
        let (cluster, offers) = grown(seed);
        let buy = planner(&cluster).buy(&offers, survive, &Options::default()).unwrap();
        let price = buy.purchase.as_ref().map(|purchase| purchase.price.to_f64());
        if let Some(purchase) = &buy.purchase {
            let larger = with_bought(&cluster, &offers, &purchase.counts);
            assert_eq!(planner(&larger).check_plan(&purchase.plan).map(drop), Ok(()), "seed {seed}");
            let after = with(larger, |cluster| cluster.assignment = purchase.plan.assignment.clone());
            assert!(is_sound(&after) && is_good(&after), "seed {seed}");
            assert!(buy.bound.is_some_and(|bound| bound <= purchase.price), "seed {seed}");
        }
        if let Some(least) = least_price(&cluster, &offers, |it| can_reassign(it, is_good)) {
            assert!(buy.bound.is_some_and(|bound| bound.to_f64() <= least), "seed {seed}");
        }
        // Replicas that run may have no room to change places, even where a sound assignment exists.
        let can_get_there = |it: &Cluster| {
            it.assignment.iter().next().is_none() || planner(it).plan(&Options::default()).unwrap().status == Status::Ok
        };
        if let Some(least) = least_price(&cluster, &offers, |it| can_reassign(it, is_good) && can_get_there(it)) {
            assert!(price.is_some_and(|price| price <= least), "seed {seed}: {price:?}, where {least} is enough");
        }
        prices.push(price.map(f64::to_bits));
    }
    assert!(prices.len() < 10 || prices.iter().unique().count() > 2, "the answers hardly differ");
}

#[test]
fn the_purchase_is_enough_and_no_cheaper_one_is() {
    assert_cheapest(None, 1, &|_| true);
}

#[test]
fn the_purchase_survives_and_no_cheaper_one_does() {
    assert_cheapest(Some("host"), 4, &|cluster| fatal_losses(cluster, "host").is_empty());
}
