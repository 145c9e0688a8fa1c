//! The promises that show only in a cluster that is at rest.

use rand::RngExt;
use trimtab_control::wire::Verb;

use crate::world::World;

impl World {
    pub fn isolate(&mut self, nodes: &[usize], leases: f64) {
        let until = self.now + self.lease().mul_f64(leases);
        nodes.iter().for_each(|&node| (self.nodes[node].mute_until, self.nodes[node].deaf_until) = (until, until));
        self.run_for(leases + 0.3);
    }

    /// The verbs that are called while something happens, and until all has settled again.
    pub fn verbs_during(&mut self, happen: impl FnOnce(&mut Self)) -> Vec<Verb> {
        let earlier = self.calls.len();
        happen(self);
        self.settle();
        self.calls[earlier..].iter().map(|&(.., verb)| verb).collect()
    }

    fn assert_moves_no_data(&mut self, promise: &str, happen: impl FnOnce(&mut Self)) {
        // A partial plan may find another way once anything changes.
        let was_whole = !self.status().progress.partial;
        let verbs = self.verbs_during(happen);
        assert!(!was_whole || !verbs.iter().any(|verb| matches!(verb, Verb::Add | Verb::Drop)), "{promise}: {verbs:?}");
        self.assert_all_is_placed();
    }

    pub fn assert_change_of_manager_goes_unnoticed(&mut self) {
        let (routes, was_whole) = (self.routes.since(None).routes, !self.status().progress.partial);
        let verbs = self.verbs_during(|world| {
            let seat = world.leading_seat().unwrap();
            (world.seats[seat].manager, world.seats[seat].dead_until) = (None, world.now + world.lease() / 2);
            world.run_for(2.0);
        });
        assert!(!was_whole || verbs.is_empty(), "promise 3: a change of manager called {verbs:?}");
        assert!(
            !was_whole || self.routes.since(None).routes == routes,
            "promise 3: a change of manager changed routes"
        );
    }

    pub fn assert_blip_moves_no_data(&mut self) {
        let node = self.rng.random_range(0..self.nodes.len());
        self.assert_moves_no_data("promise 5", |world| world.isolate(&[node], 3.0));
    }

    pub fn assert_mass_silence_moves_no_data(&mut self) {
        self.assert_moves_no_data("promise 5", |world| world.isolate(&[0, 1, 2], 8.0));
    }

    pub fn assert_service_outlives_managers(&mut self) {
        self.assert_moves_no_data("promise 6", |world| {
            let leaders = |world: &Self| {
                world.nodes.iter().flat_map(|node| node.copies.values()).filter(|copy| copy.leads.is_some()).count()
            };
            let (before, until) = (leaders(world), world.now + 7 * world.lease());
            world.seats.iter_mut().for_each(|seat| (seat.manager, seat.dead_until) = (None, until));
            world.run_for(6.9);
            assert_eq!(leaders(world), if world.setting.keep_leading { before } else { 0 }, "promise 6");
            world.run_for(1.0);
        });
    }
}
