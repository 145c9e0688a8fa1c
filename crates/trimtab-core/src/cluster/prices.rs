use std::collections::BTreeMap;

use crate::{Name, Quantity};

/// What [`Goal::Cost`](crate::Goal::Cost) adds up. Prices are in any one currency, and are 0 unless given.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Prices {
    /// For each resource, the price of each unit that a host uses above its `target`.
    pub over_target: BTreeMap<Name, f64>,
    /// The prices of free room that nothing could use.
    pub stranded: Vec<Stranded>,
    /// The price of each unit of move cost.
    pub move_cost: f64,
    /// The price of a move, by where it goes from and to.
    pub routes: Option<Routes>,
    /// The price of each move in the workload that has the most.
    pub busiest_workload: f64,
}

/// A price on free room in one resource with too little of another beside it, such as CPU without memory.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stranded {
    /// The resource that is left over.
    pub free: Name,
    /// The resource that it is no use without.
    pub needs: Name,
    /// How much of `needs` goes with each unit of `free`.
    pub ratio: Quantity,
    /// The price of each unit of `needs` that a host lacks for that.
    pub price: f64,
}

/// A table of prices for moves between the values of a label.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Routes {
    /// The label, which may be `host`.
    pub by: Name,
    /// The value that each column stands for.
    pub to: Vec<Name>,
    /// A row for each value, with a price for each column.
    pub from: BTreeMap<Name, Vec<f64>>,
}
