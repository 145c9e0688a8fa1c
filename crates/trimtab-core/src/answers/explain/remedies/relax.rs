//! Relax one rule.

use std::fmt::Display;

use itertools::Itertools;

use super::{Case, Remedy, set};
use crate::answers::explain::trials::Dial;
use crate::answers::setting::quoted;
use crate::model::WorkloadRow;
use crate::{Group, Host, HostState, Name, Setting, Spread, Workload};

/// How many of the nearest misses have their own taints, reservation or state put in question.
const HOSTS_TRIED: usize = 3;

impl<'a> Case<'a> {
    pub(super) fn relaxed_rules(&self) -> Vec<Remedy<'a>> {
        let ideas = [
            ("pinned", self.unpin()),
            ("taint", self.tolerate()),
            ("selector", self.drop_terms()),
            ("spread", self.soften_spreads()),
            ("group", self.soften_groups()),
            ("reservation", self.unreserve()),
            ("state", self.reopen()),
        ];
        let relevant = ideas.into_iter().filter(|(rule, _)| self.prospects.meet(rule)).flat_map(|(_, ideas)| ideas);
        let ideas = self.make_room().into_iter().chain(relevant).chain(self.share_hosts());
        ideas.map(|(message, setting)| vec![Dial::switch(message, set(setting))]).collect()
    }

    fn make_room(&self) -> Option<(String, Setting)> {
        const MOST_NAMED: usize = 3;
        let mut moves = self.would_help.iter().take(MOST_NAMED).map(ToString::to_string).collect_vec();
        moves.extend(self.would_help.len().checked_sub(MOST_NAMED + 1).map(|more| format!("{} more", more + 1)));
        let setting = Setting::of_policy(&["stay_put"], false, |policy| policy.stay_put = false);
        (!moves.is_empty()).then(|| (format!("make room, which the scheduler won't: {}", moves.join(", ")), setting))
    }

    pub(super) fn hard_spreads(&self) -> impl Iterator<Item = (usize, &'a Spread)> + use<'a> {
        let is_in_the_way = self.prospects.meet("spread");
        let spreads = self.row().spreads.iter().map(|spread| &spread.spec).enumerate();
        spreads.filter(move |(_, spread)| is_in_the_way && !spread.soft)
    }

    fn nearest(&self, rule: &'static str) -> impl Iterator<Item = &'a Host> {
        let misses = self.prospects.hosts.iter().filter(move |miss| miss.is_by(rule));
        misses.map(|miss| &self.end.model().hosts[miss.host])
    }

    fn unpin(&self) -> Vec<(String, Setting)> {
        let (name, id) = (&self.row().name, self.end.placement.partition(self.prospects.replica));
        let partition = self.end.model().partition_names[id].clone();
        let whole = Setting::of(name, &["pinned"], false, |workload: &mut Workload| workload.pinned = false);
        let keys = ["overrides", &self.end.model().partition_names[id], "pinned"];
        let one = Setting::of(name, &keys, false, move |workload: &mut Workload| {
            workload.overrides.entry(partition.clone()).or_default().pinned = Some(false);
        });
        let mut ideas = vec![
            (format!("unpin {}", self.row().title), whole),
            (format!("unpin {}", self.end.model().title(id)), one),
        ];
        if self.row().partitions().count() > 1 {
            ideas.reverse();
        }
        ideas
    }

    fn tolerate(&self) -> Vec<(String, Setting)> {
        let row = self.row();
        let untolerated =
            |host: &Host| host.taints.iter().filter(|it| !row.tolerate.contains(it)).cloned().sorted().collect();
        let idea = |taints: Vec<Name>| {
            let all = [&row.tolerate[..], &taints].concat();
            let list = format!("[{}]", all.iter().map(|taint| quoted(taint)).format(","));
            let setting =
                Setting::of(&row.name, &["tolerate"], list, move |it: &mut Workload| it.tolerate.clone_from(&all));
            (format!("let {} tolerate {}", row.title, taints.iter().format(" and ")), setting)
        };
        self.nearest("taint").map(untolerated).unique().take(HOSTS_TRIED).map(idea).collect()
    }

    fn drop_terms(&self) -> Vec<(String, Setting)> {
        let row = self.row();
        let terms =
            row.require.keys().map(|label| ("require", label)).chain(row.avoid.keys().map(|label| ("avoid", label)));
        let idea = |(key, label): (&'static str, &Name)| {
            let dropped = label.clone();
            let setting = Setting::of(&row.name, &[key, label], "null", move |workload: &mut Workload| {
                (if key == "require" { &mut workload.require } else { &mut workload.avoid }).remove(&dropped);
            });
            (format!("drop {label} from the `{key}` of {}", row.title), setting)
        };
        terms.map(idea).collect()
    }

    fn soften_spreads(&self) -> Vec<(String, Setting)> {
        let idea = |(index, spread): (usize, &Spread)| {
            let setting = of_spread(self.row(), index, "soft", true, |spread| spread.soft = true);
            (format!("make the spread of {} by {} soft", self.row().name, spread.by), setting)
        };
        self.hard_spreads().map(idea).collect()
    }

    fn soften_groups(&self) -> Vec<(String, Setting)> {
        let groups = self.row().groups.iter().map(|&group| &self.end.model().groups[group].spec);
        let soften = |name| Setting::of(name, &["soft"], true, |group: &mut Group| group.soft = true);
        groups
            .filter(|group| !group.soft)
            .map(|group| (format!("make group {} soft", group.name), soften(&group.name)))
            .collect()
    }

    fn unreserve(&self) -> Vec<(String, Setting)> {
        let idea = |host: &Host| {
            let setting =
                Setting::of(&host.name, &["reserved_for"], "null", |host: &mut Host| host.reserved_for = None);
            (format!("end the reservation of {}", host.name), setting)
        };
        self.nearest("reservation").take(HOSTS_TRIED).map(idea).collect()
    }

    /// A host that is merely closed to new replicas, or one that is away with the partition's data.
    fn reopen(&self) -> Vec<(String, Setting)> {
        let (placement, model) = (&self.end.placement, self.end.model());
        let spots = placement.spots_of(placement.partition(self.prospects.replica)).iter();
        let away =
            spots.filter(|spot| spot.active).map(|spot| &model.hosts[spot.host]).filter(|host| host.state.is_away());
        let closed =
            self.nearest("state").filter(|host| matches!(host.state, HostState::Cordoned | HostState::Retiring));
        let idea = |host: &Host| {
            let setting =
                Setting::of(&host.name, &["state"], "active", |host: &mut Host| host.state = HostState::Active);
            (format!("bring {}, which is {}, back into service", host.name, host.state.as_str()), setting)
        };
        closed.take(HOSTS_TRIED).chain(away).map(idea).collect()
    }

    fn share_hosts(&self) -> Option<(String, Setting)> {
        let name = &self.row().name;
        let setting = Setting::of(name, &["isolated_hosts"], "null", |it: &mut Workload| it.isolated_hosts = None);
        self.row().isolated_hosts.map(|_| (format!("let {name} share its hosts"), setting))
    }
}

/// A key of one of a workload's spreads. Those that it takes from the policy become its own.
pub(super) fn of_spread(
    row: &WorkloadRow,
    index: usize,
    key: &str,
    value: impl Display,
    edit: impl Fn(&mut Spread),
) -> Setting {
    let mut spreads = row.spreads.iter().map(|spread| spread.spec.clone()).collect_vec();
    edit(&mut spreads[index]);
    let keys = ["spread", &index.to_string(), key];
    Setting::of(&row.name, &keys, value, move |workload: &mut Workload| workload.spread = Some(spreads.clone()))
}
