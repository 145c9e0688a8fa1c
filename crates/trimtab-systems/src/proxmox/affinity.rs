//! HA's rules, and the groups that came before them, as selectors and groups.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashSet;
use trimtab_core::{Group, Host, Name, Workload};
use trimtab_format::Diagnostic;

use super::sections::Section;
use super::{FAILBACK, HA_STATE, note, pin};
use crate::common::Notes;

/// Amends the guests, and gives the groups that they now belong to.
pub(super) fn apply(
    sections: &[Section],
    hosts: &mut [Host],
    guests: &mut BTreeMap<u32, Workload>,
    notes: &mut Notes,
) -> Result<Vec<Group>, Diagnostic> {
    if let Some(second) = sections.iter().duplicates_by(|section| (section.kind, section.id)).next() {
        return Err(second.mistake(second.id, "it is there twice"));
    }
    if let Some(group) = sections.iter().find(|section| section.kind == "group")
        && !sections.iter().any(|section| matches!(section.kind, "vm" | "ct"))
        && guests.values().any(|guest| guest.annotations.contains_key(HA_STATE))
    {
        let help = "give /etc/pve/ha/resources.cfg too";
        return Err(group.mistake(group.id, "no file says which guests are in it").help(help));
    }
    let mut rules =
        Rules { hosts, guests, notes, groups: Vec::new(), together: Vec::new(), bound: FxHashSet::default() };
    for section in sections {
        match section.kind {
            "group" => {}
            "vm" | "ct" => rules.resource(section, sections)?,
            _ if section.flag("disable")? == Some(true) => {
                rules.notes.about(note::disabled_rule(), section.id);
            }
            "node-affinity" => rules.node_affinity(section, &members(section)?, "strict")?,
            "resource-affinity" => rules.resource_affinity(section)?,
            kind if section.get("resources").is_some() => {
                rules.pin_all(&members(section)?, &format!("a guest under a rule of the unknown kind `{kind}`"));
            }
            _ => {
                return Err(
                    section.mistake(section.kind, "this is not a section of rules.cfg, groups.cfg or resources.cfg")
                );
            }
        }
    }
    for (mut group, members) in std::mem::take(&mut rules.together) {
        // HA moves all of them with the first.
        (group.together, group.at_once) = (true, true);
        rules.add_group(group, members);
    }
    Ok(rules.groups)
}

struct Rules<'a> {
    hosts: &'a mut [Host],
    guests: &'a mut BTreeMap<u32, Workload>,
    notes: &'a mut Notes,
    groups: Vec<Group>,
    /// The positive rules, with those that share a guest joined, as HA joins them.
    together: Vec<(Group, BTreeSet<u32>)>,
    /// The guests that a rule or a group has tied to nodes.
    bound: FxHashSet<u32>,
}

impl Rules<'_> {
    /// A section of `resources.cfg`.
    fn resource(&mut self, resource: &Section, sections: &[Section]) -> Result<(), Diagnostic> {
        let id = guest_id(resource, resource.id)?;
        let mut fails_back = resource.flag("failback")? != Some(false);
        if let Some(name) = resource.get("group") {
            match sections.iter().find(|section| (section.kind, section.id) == ("group", name)) {
                Some(group) => {
                    fails_back &= group.flag("nofailback")? != Some(true);
                    self.node_affinity(group, &[id], "restricted")?;
                }
                None => self.pin_all(&[id], &format!("a guest of the group `{name}`, which needs groups.cfg")),
            }
        }
        if let Some(guest) = self.guests.get_mut(&id).filter(|_| !fails_back) {
            guest.annotations.insert(FAILBACK.into(), "0".into());
        }
        Ok(())
    }

    fn node_affinity(&mut self, rule: &Section, members: &[u32], hard_key: &str) -> Result<(), Diagnostic> {
        let is_hard = rule.flag(hard_key)? == Some(true);
        let is_negative = is_negative(rule)?.unwrap_or(false);
        let listed = self.priorities(rule)?;
        // HA takes the nodes that are up, and of those the ones with the highest priority.
        let open = self.hosts.iter().filter(|host| host.state.is_open()).map(|host| &host.name);
        let wanted = open.filter(|name| listed.contains_key(*name) != is_negative);
        let preferred = wanted.cloned().max_set_by_key(|name| listed.get(name).copied());
        let next_best =
            if is_negative { Vec::new() } else { self.label_lower_priorities(rule.id, &listed, &preferred, is_hard) };

        for id in self.known(members) {
            let Some(guest) = self.guests.get_mut(&id) else { continue };
            if !self.bound.insert(id) {
                pin(guest, "a guest under two rules for nodes", self.notes);
            } else if is_hard && !is_negative && listed.is_empty() {
                pin(guest, format!("a guest that `{}` confines to nodes that aren't listed", rule.id), self.notes);
            } else {
                let hard = if is_negative { &mut guest.avoid } else { &mut guest.require };
                if is_hard && !listed.is_empty() {
                    hard.insert("host".into(), listed.keys().cloned().collect());
                }
                if !preferred.is_empty() {
                    guest.prefer.insert("host".into(), preferred.clone());
                }
                guest.prefer.extend(next_best.iter().map(|label| (label.clone(), vec!["true".into()])));
            }
        }
        Ok(())
    }

    /// For each priority below that of the `preferred` nodes, a label on the nodes that have at least that. A guest
    /// prefers them all, so the lower a node's priority, the more of these preferences go unmet there.
    fn label_lower_priorities(
        &mut self,
        rule: &str,
        listed: &BTreeMap<Name, u32>,
        preferred: &[Name],
        is_hard: bool,
    ) -> Vec<Name> {
        let open = self.hosts.iter().filter(|host| host.state.is_open());
        let priorities: BTreeSet<_> =
            open.map(|host| listed.get(&host.name)).filter(|it| it.is_some() || !is_hard).collect();
        let highest = preferred.first().and_then(|name| listed.get(name));
        let between = priorities.into_iter().skip(1).filter(|&priority| priority < highest).flatten();
        let labels = between.map(|&priority| (Name::from(format!("ha/{rule}/{priority}")), priority)).collect_vec();
        for (label, priority) in &labels {
            let nodes = self.hosts.iter_mut().filter(|host| listed.get(&host.name) >= Some(priority));
            nodes.for_each(|host| _ = host.labels.insert(label.clone(), "true".into()));
        }
        labels.into_iter().map(|(label, _)| label).collect()
    }

    /// Reads `a:2,b:1,c`.
    fn priorities(&mut self, rule: &Section) -> Result<BTreeMap<Name, u32>, Diagnostic> {
        let mut priorities = BTreeMap::new();
        for item in rule.list("nodes")? {
            let (node, priority) = item.split_once(':').unwrap_or((item, "0"));
            let unreadable = |_| rule.mistake(item, format!("expected a node such as `pve1:2`, but found `{item}`"));
            let priority = priority.parse().map_err(unreadable)?;
            if self.hosts.iter().any(|host| host.name == node) {
                priorities.insert(node.into(), priority);
            } else {
                self.notes.about(note::unlisted_node(), node);
            }
        }
        Ok(priorities)
    }

    fn resource_affinity(&mut self, rule: &Section) -> Result<(), Diagnostic> {
        let is_negative = is_negative(rule)?.ok_or_else(|| rule.mistake(rule.id, "`affinity` is missing"))?;
        let members = members(rule)?;
        if self.known(&members).len() < members.len() {
            self.pin_all(&members, &format!("a guest that `{}` ties to one that isn't listed", rule.id));
            return Ok(());
        }
        let (group, mut members) = (Group::new(rule.id), BTreeSet::from_iter(members));
        if is_negative {
            self.add_group(group, members);
            return Ok(());
        }
        let joined = self.together.extract_if(.., |(_, others)| !others.is_disjoint(&members)).collect_vec();
        members.extend(joined.iter().flat_map(|(_, others)| others));
        self.together.push((joined.into_iter().next().map_or(group, |(first, _)| first), members));
        Ok(())
    }

    fn add_group(&mut self, group: Group, members: BTreeSet<u32>) {
        for id in members {
            self.guests.entry(id).and_modify(|guest| guest.groups.push(group.name.clone()));
        }
        self.groups.push(group);
    }

    fn pin_all(&mut self, members: &[u32], reason: &str) {
        for id in self.known(members) {
            self.guests.entry(id).and_modify(|guest| pin(guest, reason, self.notes));
        }
    }

    fn known(&mut self, members: &[u32]) -> Vec<u32> {
        let (known, missing): (_, Vec<u32>) = members.iter().partition(|id| self.guests.contains_key(id));
        for id in missing {
            self.notes.about(note::unlisted_guest(), id);
        }
        known
    }
}

fn is_negative(rule: &Section) -> Result<Option<bool>, Diagnostic> {
    match rule.get("affinity") {
        None => Ok(None),
        Some(word @ ("positive" | "negative")) => Ok(Some(word == "negative")),
        Some(word) => Err(rule.mistake(word, format!("expected `positive` or `negative`, but found `{word}`"))),
    }
}

fn members(rule: &Section) -> Result<Vec<u32>, Diagnostic> {
    rule.list("resources")?.into_iter().map(|item| guest_id(rule, item)).process_results(|ids| ids.unique().collect())
}

fn guest_id(section: &Section, text: &str) -> Result<u32, Diagnostic> {
    let digits = text.strip_prefix("vm:").or_else(|| text.strip_prefix("ct:")).unwrap_or(text);
    digits.parse().map_err(|_| section.mistake(text, format!("expected a guest such as `vm:100`, but found `{text}`")))
}
