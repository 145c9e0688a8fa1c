use serde::{Deserialize, Serialize, Serializer};
use trimtab_core::{Name, Offer, Quantity, Repairs, Resources, Survival, WhatIf};

use crate::error::Error;
use crate::json::{AsInFile, FixJson, Subject, fixes, subject, with_unchecked};
use crate::request::{Context, Question};
use crate::response::{Answer, Response, Unchecked};

/// If any one host, or one value of a label, is lost: is everything served and rebuilt?
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Survive {
    /// `host`, or a label such as `zone`.
    pub label: Name,
}

/// How many more partitions of a workload fit, with nothing else moving?
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fit {
    /// The workload.
    pub workload: Name,
}

/// Which hosts could go, all together?
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shrink {
    /// The rest must still survive the loss of any one value of this label, or of any `host`.
    pub survive: Option<Name>,
}

/// What is the cheapest purchase of hosts with which everything fits and survives?
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Buy {
    /// The kinds of host that can be bought.
    pub offers: Vec<Offer>,
    /// The cluster must then survive the loss of any one value of this label, or of any `host`.
    #[serde(default)]
    pub survive: Option<Name>,
}

impl Question for Survive {
    type Answer = Survival;

    fn answer(&self, context: Context) -> Result<Response<Survival>, Error> {
        let mut response = context.respond(|planner, options| planner.survival(&self.label, options))?;
        response.unchecked.extend(response.answer.unchecked.clone());
        Ok(response)
    }
}

impl Question for Fit {
    type Answer = trimtab_core::Fit;

    fn answer(&self, context: Context) -> Result<Response<Self::Answer>, Error> {
        context.respond(|planner, options| planner.fit(&self.workload, options))
    }
}

impl Question for Shrink {
    type Answer = trimtab_core::Shrink;

    fn answer(&self, context: Context) -> Result<Response<Self::Answer>, Error> {
        context.respond(|planner, options| planner.shrink(self.survive.as_deref(), options))
    }
}

impl Question for Buy {
    type Answer = trimtab_core::Buy;

    fn answer(&self, context: Context) -> Result<Response<Self::Answer>, Error> {
        context.respond(|planner, options| planner.buy(&self.offers, self.survive.as_deref(), options))
    }
}

#[derive(Serialize)]
struct RepairsJson {
    steps: usize,
    status: &'static str,
}

impl From<Repairs> for RepairsJson {
    fn from(repairs: Repairs) -> Self {
        Self { steps: repairs.steps, status: repairs.status.as_str() }
    }
}

#[derive(Serialize)]
struct SurvivalJson<'a> {
    survives: bool,
    proven: bool,
    domains: usize,
    failures: Vec<LossJson<'a>>,
    fixes: Vec<FixJson>,
    repairs: RepairsJson,
}

#[derive(Serialize)]
struct LossJson<'a> {
    domain: &'a Name,
    served: bool,
    reason: String,
    #[serde(flatten)]
    subject: Option<Subject<'a>>,
    proven: bool,
}

impl Answer for Survival {
    fn is_yes(&self) -> bool {
        self.survives()
    }

    fn serialize_with<S: Serializer>(&self, unchecked: &Unchecked, serializer: S) -> Result<S::Ok, S::Error> {
        let failures = self.failures.iter().map(|it| LossJson {
            domain: &it.domain,
            served: it.served,
            reason: it.reason.to_string(),
            subject: subject(&it.reason),
            proven: it.proven,
        });
        let json = SurvivalJson {
            survives: self.survives(),
            proven: self.proven(),
            domains: self.domains,
            failures: failures.collect(),
            fixes: fixes(&self.fixes),
            repairs: self.repairs.into(),
        };
        with_unchecked(json, unchecked, serializer)
    }
}

#[derive(Serialize)]
struct FitJson<'a> {
    more: Option<u64>,
    bound: Option<u64>,
    limited_by: Option<&'a Name>,
    reason: Option<String>,
    size: AsInFile<'a, Resources>,
    unlimited: bool,
    proven: bool,
    repairs: RepairsJson,
}

impl Answer for trimtab_core::Fit {
    fn is_yes(&self) -> bool {
        self.more != Some(0)
    }

    fn serialize_with<S: Serializer>(&self, unchecked: &Unchecked, serializer: S) -> Result<S::Ok, S::Error> {
        let json = FitJson {
            more: self.more,
            bound: self.bound,
            limited_by: self.limited_by.as_ref(),
            reason: self.reason.as_ref().map(ToString::to_string),
            size: AsInFile(&self.size),
            unlimited: self.more.is_none(),
            proven: self.proven(),
            repairs: self.repairs.into(),
        };
        with_unchecked(json, unchecked, serializer)
    }
}

#[derive(Serialize)]
struct BuyJson<'a> {
    counts: Option<&'a [usize]>,
    price: Option<f64>,
    bound: Option<f64>,
    proven: bool,
    moves: usize,
    edits: &'a [WhatIf],
}

impl Answer for trimtab_core::Buy {
    fn is_yes(&self) -> bool {
        self.purchase.is_some()
    }

    fn serialize_with<S: Serializer>(&self, unchecked: &Unchecked, serializer: S) -> Result<S::Ok, S::Error> {
        let purchase = self.purchase.as_ref();
        let json = BuyJson {
            counts: purchase.map(|it| &it.counts[..]),
            price: purchase.map(|it| it.price.to_f64()),
            bound: self.bound.map(Quantity::to_f64),
            proven: self.proven(),
            moves: purchase.map_or(0, |it| it.plan.summary.moves),
            edits: purchase.map_or(&[], |it| &it.what_ifs),
        };
        with_unchecked(json, unchecked, serializer)
    }
}

#[derive(Serialize)]
struct ShrinkJson<'a> {
    removable: &'a [Name],
    bound: usize,
    proven: bool,
    moves: usize,
}

impl Answer for trimtab_core::Shrink {
    fn is_yes(&self) -> bool {
        !self.removable.is_empty()
    }

    fn serialize_with<S: Serializer>(&self, unchecked: &Unchecked, serializer: S) -> Result<S::Ok, S::Error> {
        let moves = self.plan.as_ref().map_or(0, |plan| plan.summary.moves);
        let json = ShrinkJson { removable: &self.removable, bound: self.bound, proven: self.proven(), moves };
        with_unchecked(json, unchecked, serializer)
    }
}
