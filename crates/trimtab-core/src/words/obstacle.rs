use itertools::Itertools;

use crate::{Blocked, Objection, Obstacle, Quantity};

says!(Obstacle, |obstacle| sentence(obstacle));
says!(Blocked, |blocked| why_blocked(blocked));

fn sentence(obstacle: &Obstacle) -> String {
    use Obstacle::*;
    let miss =
        |nearest: &Option<Objection>| nearest.as_ref().map_or("no other host is open".into(), ToString::to_string);
    match obstacle {
        NoHost { partition, is_beside_others, nearest_miss } => {
            let beside = if *is_beside_others { " beside the others" } else { "" };
            format!("{partition} fits nowhere{beside}: {}", miss(nearest_miss))
        }
        NoLeader { partition, nearest_miss } => format!("{partition} could have no leader: {}", miss(nearest_miss)),
        NoRoomToLead { partition, host, resource, needed, limit } => {
            let [needed, limit] = [*needed, *limit].map(Quantity::rounded);
            format!("no standby can lead {partition}: {host} would need {needed} of {resource}, and may use {limit}")
        }
        MayNotLead { partition, rule } => format!("the rule `{rule}` lets no standby lead {partition}"),
        NoSource { partition } => {
            format!(
                "{partition} would have no live replica to copy, and is neither `stateless` nor on `shared_storage`"
            )
        }
        Pinned { partition } => format!("{partition} is pinned"),
        BreaksRule { rule } => format!("there is room, but not without breaking the rule `{rule}`"),
        AwaitsRepair { partition } => format!("{partition} has no other live replica before that repair has run"),
        MinActive { partition, live: 1, .. } => format!("it has the only live replica of {partition}"),
        MinActive { partition, live, needed } => format!("{partition} has {live} live replicas and must keep {needed}"),
        OneDomain { partition, label } => {
            format!("{partition} would be live on only one {label}, and `policy.survive` is to be able to lose any")
        }
        OutageNotSurvived => "while it is away, the cluster would not keep `policy.survive`".into(),
        GrowthNotSurvived { labels } => {
            format!("with it, more replicas would find no place after the loss of a {}", labels.iter().format(" or "))
        }
        CannotLeave { violation: Some(violation), .. } => violation.to_string(),
        CannotLeave { partition, violation: None } => format!("{partition} can't leave it"),
        Evicts { partition } => format!("its drain would evict {partition}"),
        NoSafeOrder => "its moves have no safe order".into(),
        TrialLimit { most } => format!("no more than {most} were tried"),
    }
}

fn why_blocked(Blocked { needed_by, need, evacuation, .. }: &Blocked) -> String {
    let need = need.as_ref().map(ToString::to_string).unwrap_or_default();
    match (needed_by, evacuation) {
        (0, Some(obstacle)) => obstacle.to_string(),
        (1, Some(obstacle)) => format!("{need}, and {obstacle}"),
        (_, Some(obstacle)) => format!("{needed_by} of its replicas can't be spared, and {obstacle}"),
        (0 | 1, None) => need,
        (2, None) => format!("{need}; 1 more partition needs it too"),
        (_, None) => format!("{need}; {} more partitions need it too", needed_by - 1),
    }
}
