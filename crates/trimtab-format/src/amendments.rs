//! Tells a later file's new entry from an amendment whose name is a slip. The slip would add an empty host or
//! workload, and leave the real one without its rule.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use trimtab_core::{Cluster, HostState, Mistake, Name};

use crate::document::Node;
use crate::error::Diagnostic;

/// A file with more new hosts than this was not typed by hand.
const MOST_TYPED: usize = 100;

/// How many entries each list had before a file was merged.
pub(crate) struct Earlier {
    hosts: usize,
    /// For each of those hosts.
    devices: Vec<usize>,
    tenants: usize,
    groups: usize,
    rules: usize,
    workloads: usize,
}

/// An entry of a later file under a new name.
struct NewEntry<'a> {
    name: &'a str,
    node: Node<'a>,
}

impl Earlier {
    pub fn of(cluster: &Cluster) -> Self {
        let Cluster { hosts, tenants, groups, rules, workloads, .. } = cluster;
        Self {
            hosts: hosts.len(),
            devices: hosts.iter().map(|host| host.devices.len()).collect(),
            tenants: tenants.len(),
            groups: groups.len(),
            rules: rules.len(),
            workloads: workloads.len(),
        }
    }

    /// `cluster` has the file merged, whose top is `root`.
    pub fn slips<'a>(&'a self, cluster: &'a Cluster, root: Node<'a>) -> impl Iterator<Item = Diagnostic> {
        let hosts = new_entries(root, "hosts", &cluster.hosts, self.hosts, |it| &it.name);
        let workloads = new_entries(root, "workloads", &cluster.workloads, self.workloads, |it| &it.name);
        let tenants = new_entries(root, "tenants", &cluster.tenants, self.tenants, |it| &it.name);
        let groups = new_entries(root, "groups", &cluster.groups, self.groups, |it| &it.name);
        let rules = new_entries(root, "rules", &cluster.rules, self.rules, |it| &it.name);
        let owners = || {
            cluster
                .workloads
                .iter()
                .flat_map(|it| &it.tenant)
                .chain(cluster.hosts.iter().flat_map(|it| &it.reserved_for))
        };
        let joined = || cluster.workloads.iter().flat_map(|it| &it.groups);
        let (known_tenants, known_groups) = (&cluster.tenants[..self.tenants], &cluster.groups[..self.groups]);
        itertools::chain!(
            hosts.filter_map(|new| self.host_slip(cluster, &new)),
            workloads.filter_map(|new| self.workload_slip(cluster, &new)),
            self.label_slips(cluster, root),
            self.device_slips(cluster, root),
            rules.filter_map(|new| self.rule_slip(cluster, &new)),
            tenants.filter_map(move |new| new.slip_if_unused(known_tenants.iter().map(|it| &it.name), owners())),
            groups.filter_map(move |new| new.slip_if_unused(known_groups.iter().map(|it| &it.name), joined())),
        )
    }

    fn host_slip(&self, cluster: &Cluster, new: &NewEntry) -> Option<Diagnostic> {
        let earlier = &cluster.hosts[..self.hosts];
        let is_closed = new
            .node
            .get("state")
            .and_then(Node::as_text)
            .is_some_and(|it| !HostState::ALL.iter().any(|state| state.is_open() && state.as_str() == it));
        let holds_replicas =
            || cluster.assignment.iter().flat_map(|(.., replicas)| replicas).any(|it| it.host == new.name);
        let is_slip = !new.has("capacity")
            && !new.node.get("devices").is_some_and(|list| list.children().any(|it| it.get("capacity").is_some()))
            && new.node.children().count() > 2
            && (is_closed || earlier.iter().all(|host| !host.capacity.is_empty() || !host.devices.is_empty()))
            && !holds_replicas();
        if is_slip {
            let nearest = new.nearest(earlier.iter().map(|it| &it.name));
            return Some(new.refuse(nearest, "a host, give it a `capacity`, even `{}`"));
        }
        let may_be_typed = cluster.hosts.len() - earlier.len() <= MOST_TYPED && !new.has("state");
        let names = earlier.iter().map(|host| host.name.as_str()).take_while(|_| may_be_typed);
        let meant = Mistake::misspelt(new.name, names).filter(|_| !holds_replicas())?;
        Some(new.refuse(Some(meant), "a host of so like a name, give it `state: active`"))
    }

    /// `/d1/` beside `/d1` would be a disk that isn't there. To resize a device is to give its `capacity`, so that key
    /// can't tell that one is new.
    fn device_slips(&self, cluster: &Cluster, root: Node) -> Vec<Diagnostic> {
        let grown = cluster.hosts.iter().zip(&self.devices).filter(|&(host, &earlier)| host.devices.len() > earlier);
        let grown: FxHashMap<_, _> = grown.map(|(host, &earlier)| (host.name.as_str(), (host, earlier))).collect();
        let nodes =
            root.get("hosts").filter(|list| list.is_list() && !grown.is_empty()).into_iter().flat_map(Node::children);
        let nodes = nodes.filter_map(|node| Some((node, grown.get(node.get("name")?.as_text()?)?)));
        let slips = nodes.flat_map(|(node, &(host, earlier))| {
            new_entries(node, "devices", &host.devices, earlier, |it| &it.name).filter_map(move |new| {
                let meant = Mistake::misspelt(new.name, host.devices[..earlier].iter().map(|it| it.name.as_str()))?;
                (!new.has("state"))
                    .then(|| new.refuse(Some(meant), "a device of so like a name, give it `state: active`"))
            })
        });
        slips.take(MOST_TYPED).collect()
    }

    /// `rack: A` beside `rack: a` would be a rack of its own, and a spread over racks would count it so.
    fn label_slips(&self, cluster: &Cluster, root: Node) -> Vec<Diagnostic> {
        let Some(hosts) = root.get("hosts").filter(|_| self.hosts > 0) else { return Vec::new() };
        let labels = cluster.hosts.iter().flat_map(|host| &host.labels).unique();
        let spellings = labels.map(|(label, value)| ((label.as_str(), value.to_lowercase()), value)).into_group_map();
        let maps = hosts.children().filter_map(|host| host.get("labels")).filter(|labels| labels.is_map());
        let slips = maps.filter_map(Node::entries).flatten().filter_map(|(label, node)| {
            let typed = node.as_text()?;
            let other = spellings.get(&(label, typed.to_lowercase()))?.iter().find(|value| value.as_str() != typed)?;
            let message = format!("{label} `{typed}` differs only in case from another host's `{other}`");
            Some(node.mark(Diagnostic::new(message).help("spell both alike, or give them names that differ")))
        });
        slips.take(MOST_TYPED).collect()
    }

    /// One that says nothing of what it is about, under a name that is nearly an earlier rule's.
    fn rule_slip(&self, cluster: &Cluster, new: &NewEntry) -> Option<Diagnostic> {
        let meant = Mistake::misspelt(new.name, cluster.rules[..self.rules].iter().map(|rule| rule.name.as_str()));
        let is_slip = new.has("disabled") || (meant.is_some() && !new.has("match") && !new.has("each"));
        let nearest = new.nearest(cluster.rules[..self.rules].iter().map(|rule| &rule.name));
        is_slip.then(|| new.refuse(nearest, "a rule, give it a `match`, even `{}`, and leave out `disabled`"))
    }

    fn workload_slip(&self, cluster: &Cluster, new: &NewEntry) -> Option<Diagnostic> {
        let earlier = &cluster.workloads[..self.workloads];
        let namesakes = earlier.iter().filter(|it| it.is_familiar_as(new.name));
        if let names @ [_, ..] = &namesakes.map(|it| format!("`{}`", it.name)).collect_vec()[..] {
            let message = format!("`{}` amends nothing: {} has that name", new.name, names.iter().format(" and "));
            let help = format!("write {} here, or give a new workload a name of its own", names.iter().format(" or "));
            return Some(new.node.mark(Diagnostic::new(message).help(&help)));
        }
        let is_placed = cluster.assignment.partitions(new.name).next().is_some();
        if is_placed || new.has("resources") || new.has("partitions") || new.node.children().count() <= 2 {
            return None;
        }
        let nearest = new.nearest(earlier.iter().map(|it| &it.name));
        let are_sized = earlier.iter().any(|it| !it.resources.is_empty() || !it.overrides.is_empty());
        let is_slip = nearest.is_some() || (are_sized && !new.has("replicas"));
        is_slip.then(|| new.refuse(nearest, "a workload, give it `resources` or `partitions`"))
    }
}

/// The entries that a file has added to a list that had some.
fn new_entries<'a, T>(
    root: Node<'a>,
    key: &str,
    list: &'a [T],
    earlier: usize,
    name_of: fn(&T) -> &Name,
) -> impl Iterator<Item = NewEntry<'a>> {
    let added: FxHashSet<&str> =
        list[earlier..].iter().filter(|_| earlier > 0).map(|it| name_of(it).as_str()).collect();
    let items = root.get(key).filter(|list| list.is_list() && !added.is_empty()).into_iter().flat_map(Node::children);
    items.filter_map(move |node| {
        Some(NewEntry { name: node.get("name")?.as_text().filter(|name| added.contains(name))?, node })
    })
}

impl NewEntry<'_> {
    fn has(&self, key: &str) -> bool {
        self.node.get(key).is_some()
    }

    fn nearest<'n>(&self, known: impl Iterator<Item = &'n Name>) -> Option<&'n str> {
        Mistake::nearest(self.name, known.map(Name::as_str))
    }

    /// A tenant or a group may be declared before anything uses it, and then its name tells by a number or a letter.
    fn slip_if_unused<'n>(
        &self,
        known: impl Iterator<Item = &'n Name>,
        mut uses: impl Iterator<Item = &'n Name>,
    ) -> Option<Diagnostic> {
        let stem = |name: &str| {
            name.trim_end_matches(|it: char| it.is_ascii_digit())
                .rsplit_once(['-', '_'])
                .map(|(stem, _)| stem.to_owned())
        };
        let is_sibling = |other: &str| {
            self.name.contains(|it: char| it.is_ascii_digit())
                || stem(other).is_some_and(|it| Some(it) == stem(self.name))
        };
        let nearest = self.nearest(known).filter(|nearest| !is_sibling(nearest))?;
        (!uses.any(|used| used == self.name))
            .then(|| self.refuse(Some(nearest), "one, name it in a workload of the same file"))
    }

    fn refuse(&self, nearest: Option<&str>, how_to_add: &str) -> Diagnostic {
        let suggestion = nearest.map(|nearest| format!("did you mean `{nearest}`? ")).unwrap_or_default();
        let message = format!("`{}` amends nothing: no earlier file has that name", self.name);
        self.node.mark(Diagnostic::new(message).help(&format!("{suggestion}To add {how_to_add}")))
    }
}
