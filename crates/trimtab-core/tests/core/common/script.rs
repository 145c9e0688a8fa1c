//! Assignments and plans written as a line of text.

use trimtab_core::*;

use super::with;

/// `w/0: a b:inactive c:lagging; v/0: a@192.0.2.1 b.d0`. A dot goes before each device, here and in steps.
pub fn assignment(text: &str) -> Assignment {
    let mut assignment = Assignment::default();
    for entry in text.split_terminator(';') {
        let (title, replicas) = entry.trim().split_once(": ").expect("a partition and its replicas");
        let (workload, partition) = title.split_once('/').expect("workload/partition");
        assignment.set(workload, partition, replicas.split_whitespace().map(replica));
    }
    assignment
}

fn place(text: &str) -> Replica {
    let mut names = text.split('.');
    let replica = Replica::on(names.next().expect("a host"));
    names.fold(replica, Replica::with_device)
}

fn replica(text: &str) -> Replica {
    let (text, address) = split_address(text);
    let (host, mark) = text.split_once(':').unwrap_or((text, ""));
    let state = ReplicaState::ALL.iter().copied().find(|state| state.as_str() == mark).unwrap_or_default();
    with(place(host), |replica| (replica.state, replica.lagging, replica.address) = (state, mark == "lagging", address))
}

/// `add w/0 a@192.0.2.1, lead w/1 b | move w/1 a c`: commas part steps, and bars part waves.
pub fn waves(text: &str) -> Vec<Vec<Step>> {
    text.split_terminator('|').map(|wave| wave.trim().split_terminator(',').map(step).collect()).collect()
}

fn step(text: &str) -> Step {
    let (text, address) = split_address(text.trim());
    let devices = place(text).devices;
    let words: Vec<&str> = text.split([' ', '/', '.']).take(text.split([' ', '/']).count()).collect();
    let op = match (words[0], &words[3..]) {
        ("add", &[host]) => Op::Add(host.into()),
        ("move", &[from, to]) => Op::Move { from: from.into(), to: to.into() },
        ("drop", &[host]) => Op::Drop(host.into()),
        ("lead", &[host]) => Op::Lead(host.into()),
        ("resize", &[host]) => Op::Resize(host.into()),
        ("activate", &[host]) => Op::Activate(host.into()),
        _ => panic!("unreadable step {text:?}"),
    };
    with(Step::new(words[1], words[2], op, "balance"), |step| (step.address, step.devices) = (address, devices))
}

fn split_address(text: &str) -> (&str, Option<Name>) {
    text.split_once('@').map_or((text, None), |(rest, address)| (rest, Some(address.into())))
}

/// A plan that tells the truth about where these waves lead, safe or not.
pub fn honest_plan(cluster: &Cluster, waves: Vec<Vec<Step>>) -> Plan {
    let mut plan = Plan::default();
    plan.assignment = cluster.assignment.clone();
    waves.iter().flatten().for_each(|step| apply(step, &mut plan.assignment));
    plan.waves = waves;
    if let Ok(result) = Planner::new(with(cluster.clone(), |cluster| cluster.assignment = plan.assignment.clone())) {
        let findings = result.check();
        (plan.status, plan.unplaced, plan.violations) = (findings.status, findings.unplaced, findings.violations);
        plan.unplaced
            .iter_mut()
            .for_each(|unplaced| unplaced.reasons.push(Reason::new("capacity", 0, Objection::NoOpenHost)));
    }
    plan
}

fn apply(step: &Step, assignment: &mut Assignment) {
    let mut list = assignment.get(&step.workload, &step.partition).to_vec();
    let on = |address: &Option<Name>| {
        with(Replica::on(step.op.host()), |replica| {
            (replica.address, replica.devices) = (address.clone(), step.devices.clone())
        })
    };
    let source = if let Op::Move { from, .. } = &step.op { from } else { step.op.host() };
    match (&step.op, list.iter().position(|replica| replica.host == *source)) {
        (Op::Add(_), _) => list.push(on(&step.address)),
        (Op::Move { .. }, Some(place)) => list[place] = on(&step.address),
        (Op::Drop(_), Some(place)) => drop(list.remove(place)),
        (Op::Lead(_), Some(place)) => list[..=place].rotate_right(1),
        (Op::Resize(_), Some(place)) => list[place].resources = None,
        (Op::Activate(_), Some(place)) => {
            let old = list.remove(place);
            list.push(on(&old.address));
        }
        _ => {}
    }
    assignment.set(&step.workload, &step.partition, list);
}
