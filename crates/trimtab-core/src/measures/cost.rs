//! The sum that `goal: cost` lowers, by term.

use itertools::Itertools;

use super::load;
use crate::model::{Amount, Layout, Model};
use crate::{Cost, Goal, Op, Quantity, Step};

/// The cost of a layout that these waves lead to. `None` under another goal.
pub(crate) fn cost(model: &Model, layout: &Layout, waves: &[Vec<Step>]) -> Option<Cost> {
    if model.policy.goal != Goal::Cost {
        return None;
    }
    let add = |sums: [Amount; 2], terms: [Amount; 2]| [sums[0] + terms[0], sums[1] + terms[1]];
    let load = load(model, layout);
    let [over_target, stranded] =
        model.hosts.ids().map(|host| model.price_of_load(host, &load[host])).fold([0; 2], add);
    let moves = waves.iter().flatten().filter_map(|step| {
        let Op::Move { from, to } = &step.op else { return None };
        let workload = model.workload_id(&step.workload)?;
        let partition = model.partition_id(workload, &step.partition)?;
        Some((workload, model.price_of_move(partition, model.host_id(from)?, model.host_id(to)?)))
    });
    let (workloads, prices): (Vec<_>, Vec<_>) = moves.unzip();
    let [move_cost, routes] = prices.into_iter().fold([0; 2], add);
    let busiest = model.price_of_busiest(workloads.into_iter().counts().into_values().max().unwrap_or(0));
    Some(Cost {
        total: Quantity(over_target + stranded + move_cost + routes + busiest),
        over_target: Quantity(over_target),
        stranded: Quantity(stranded),
        move_cost: Quantity(move_cost),
        routes: Quantity(routes),
        busiest_workload: Quantity(busiest),
    })
}
