//! The promises, judged by the hook's log alone. They hold as stated here while no agent is frozen or killed.

use std::collections::BTreeSet;

use crate::harness::hook::Call;

pub fn assert_kept(calls: &[Call], replicas: usize) {
    for key in BTreeSet::from_iter(calls.iter().map(|call| &call.key)) {
        let calls = Vec::from_iter(calls.iter().filter(|call| call.key == *key));
        assert_one_leader_in_rising_epochs(&calls);
        assert_copies_come_before_drops(&calls, replicas);
    }
}

fn assert_one_leader_in_rising_epochs(calls: &[&Call]) {
    let leads = Vec::from_iter(calls.iter().filter(|call| call.verb == "lead"));
    for (old, new) in leads.iter().zip(leads.iter().skip(1)) {
        assert!(new.epoch > old.epoch, "the epoch didn't rise from {old:?} to {new:?}");
        let is_between = |call: &Call| old.began < call.began && call.ended_before(new);
        let has_followed = calls.iter().any(|call| call.is(&old.host, "follow") && is_between(call));
        assert!(has_followed, "two leaders: {old:?} and {new:?}");
    }
}

fn assert_copies_come_before_drops(calls: &[&Call], replicas: usize) {
    let mut copies = Vec::<&Call>::new();
    for call in calls {
        let own = copies.iter().position(|add| add.host == call.host);
        match call.verb.as_str() {
            "add" => {
                assert_eq!(own, None, "{call:?} is repeated");
                copies.push(call);
            }
            "drop" => {
                copies.remove(own.unwrap_or_else(|| panic!("{call:?} is repeated")));
                let ready = copies.iter().filter(|add| add.ended_before(call)).count();
                assert!(ready >= replicas, "{call:?} leaves {ready} copies");
            }
            _ => {}
        }
    }
}
