//! The rows of `/cluster/resources`.

use std::collections::{BTreeMap, BTreeSet};

use trimtab_core::{HostState, Name, Quantity, Resources};
use trimtab_format::document;
use trimtab_format::value::Readable;

use super::{CPU, HOW_TO_LIST, MEMORY};

#[derive(Default)]
pub(super) struct Listing {
    /// `None` for one that only its guests tell of.
    pub nodes: BTreeMap<Name, Option<Node>>,
    pub guests: BTreeMap<u32, Guest>,
    /// Those that may hold guests' disks, by node and name.
    pub storages: BTreeMap<Name, BTreeMap<Name, Storage>>,
    pub unknown_types: BTreeSet<Name>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Node {
    pub state: HostState,
    /// As much of it as is listed.
    pub capacity: Resources,
    /// With that of its guests.
    pub memory_in_use: Option<Quantity>,
    pub architecture: Option<Name>,
}

pub(super) struct Storage {
    pub is_shared: bool,
    pub is_available: bool,
    pub size: Option<Quantity>,
    pub used: Option<Quantity>,
    /// The kinds of content that it allows, if they are listed.
    content: Option<String>,
}

impl Storage {
    /// Whether it may hold the disks of a container, or else of a VM.
    pub fn serves(&self, is_container: bool) -> bool {
        let wanted = if is_container { "rootdir" } else { "images" };
        self.content.as_ref().is_none_or(|content| content.split(',').any(|kind| kind.trim() == wanted))
    }
}

#[derive(PartialEq)]
pub(super) struct Guest {
    /// As in `qemu/100`.
    pub title: Name,
    pub name: Option<String>,
    pub node: Name,
    pub status: String,
    /// Only if HA manages it.
    pub ha_state: Option<String>,
    /// `None` if the listing doesn't tell its memory.
    pub uses: Option<Resources>,
    /// What its node has given it so far.
    pub memory_in_use: Option<Quantity>,
    pub vcpus: Option<Quantity>,
    /// The size of its boot disk alone.
    pub disk: Option<Quantity>,
    pub is_container: bool,
    pub is_template: bool,
    pub is_locked: bool,
    pub pool: Option<Name>,
    tags: String,
}

impl Guest {
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.tags.split([';', ',', ' ']).filter(|tag| !tag.is_empty())
    }

    /// Like Proxmox, it minds neither case nor which separator was typed.
    pub fn has_tag(&self, wanted: &str) -> bool {
        self.tags().any(|tag| tag.eq_ignore_ascii_case(wanted))
    }
}

impl Listing {
    /// Takes `pvesh`'s bare list, the API's `{"data": [...]}`, or a single row.
    pub fn read(&mut self, reply: document::Node) {
        let rows = reply.get("data").unwrap_or(reply);
        if rows.get("type").is_some() {
            self.row(Row(rows));
        } else if !rows.is_list() {
            rows.object("this is not a list of nodes and guests", Some(HOW_TO_LIST.into()));
        } else {
            for row in rows.children() {
                self.row(Row(row));
            }
        }
    }

    fn row(&mut self, row: Row) -> Option<()> {
        match row.required::<String>("type")?.as_str() {
            "node" => return self.node(row),
            kind @ ("qemu" | "lxc") => return self.guest(row, kind),
            "storage" => return self.storage(row),
            "pool" | "sdn" | "network" => {}
            "node-affinity" | "resource-affinity" | "group" | "vm" | "ct" => {
                let help = "give rules.cfg, groups.cfg and resources.cfg as they are in /etc/pve/ha";
                return row.0.refuse("HA's settings aren't read as JSON", Some(help.into()));
            }
            other => _ = self.unknown_types.insert(other.into()),
        }
        Some(())
    }

    fn node(&mut self, row: Row) -> Option<()> {
        let name: Name = row.required("node")?;
        let state = match (row.required::<Name>("status")?.as_str(), row.optional::<Name>("hastate").as_deref()) {
            ("online", Some("maintenance")) => HostState::Draining,
            // HA drops requests for a node that it doesn't count as online.
            ("online", Some("fence" | "unknown" | "gone")) => HostState::Cordoned,
            ("online", _) => HostState::Active,
            _ => HostState::Offline,
        };
        let size = |(resource, key)| Some((resource, row.optional::<Quantity>(key)?));
        let capacity = [(CPU, "maxcpu"), (MEMORY, "maxmem")].into_iter().filter_map(size).collect();
        let node =
            Node { state, capacity, memory_in_use: row.optional("mem"), architecture: row.optional("host-arch") };
        let known = self.nodes.entry(name.clone()).or_default().get_or_insert_with(|| node.clone());
        if *known == node { Some(()) } else { row.refuse_repeated(&name) }
    }

    fn storage(&mut self, row: Row) -> Option<()> {
        let storage = Storage {
            is_shared: row.is_set("shared"),
            is_available: row.optional::<Name>("status").is_none_or(|status| status == "available"),
            size: row.optional("maxdisk"),
            used: row.optional("disk"),
            content: row.optional("content"),
        };
        let (node, name) = (row.optional("node")?, row.optional("storage")?);
        if storage.serves(true) || storage.serves(false) {
            self.storages.entry(node).or_default().insert(name, storage);
        }
        Some(())
    }

    fn guest(&mut self, row: Row, kind: &str) -> Option<()> {
        let id: u32 = row.required("vmid")?;
        let status = row.optional("status").unwrap_or_else(|| "unknown".to_owned());
        let ha_state = row.optional::<String>("hastate").filter(|state| state != "ignored");
        let stays_stopped = status == "stopped" && !ha_state.as_ref().is_some_and(|state| state.contains("start"));
        let amount = |key| row.optional::<Quantity>(key).filter(|&amount| amount != Quantity::ZERO);
        let guest = Guest {
            title: format!("{kind}/{id}").into(),
            name: row.optional("name"),
            node: row.required("node")?,
            ha_state,
            // A guest that is paused keeps its memory, and one that doesn't report may.
            uses: if stays_stopped { Some(Resources::default()) } else { row.uses() },
            status,
            memory_in_use: amount("memhost").or(row.optional("mem")),
            vcpus: amount("maxcpu"),
            disk: amount("maxdisk"),
            is_container: kind == "lxc",
            is_template: row.is_set("template"),
            is_locked: row.optional::<Name>("lock").is_some(),
            pool: row.optional("pool"),
            tags: row.optional("tags").unwrap_or_default(),
        };
        if self.guests.get(&id).is_some_and(|known| *known != guest) {
            return row.refuse_repeated(&guest.title);
        }
        self.nodes.entry(guest.node.clone()).or_default();
        self.guests.insert(id, guest);
        Some(())
    }
}

#[derive(Clone, Copy)]
struct Row<'a>(document::Node<'a>);

impl<'a> Row<'a> {
    fn field(self, key: &str) -> Option<document::Node<'a>> {
        self.0.get(key).filter(|value| !value.is_null() && value.as_text() != Some(""))
    }

    fn optional<V: Readable>(self, key: &str) -> Option<V> {
        V::read(self.field(key)?)
    }

    fn is_set(self, key: &str) -> bool {
        self.optional::<Name>(key).is_some_and(|flag| flag.parse() != Ok(0.0_f64) && flag != "false")
    }

    fn required<V: Readable>(self, key: &str) -> Option<V> {
        V::read(self.field(key).or_else(|| self.0.refuse(format!("`{key}` is missing"), Some(HOW_TO_LIST.into())))?)
    }

    /// All the memory that it may take, and the cores that it keeps busy: `cpu` is a share of `maxcpu`.
    fn uses(self) -> Option<Resources> {
        let bytes = self.optional::<Quantity>("maxmem").filter(|&bytes| bytes != Quantity::ZERO)?;
        let Some((share, cores)) = self.optional::<f64>("cpu").zip(self.optional::<f64>("maxcpu")) else {
            return Some(Resources::from_iter([(MEMORY, bytes)]));
        };
        // Nine decimals lose the error of the product, which would otherwise round a whole thousandth up.
        match format!("{:.9}", share * cores).parse() {
            Ok(busy) => Some(Resources::from_iter([(CPU, busy), (MEMORY, bytes)])),
            Err(cause) => self.field("cpu")?.refuse(format!("can't use `cpu` times `maxcpu`: {cause}"), None),
        }
    }

    fn refuse_repeated(self, name: &str) -> Option<()> {
        self.0.refuse(format!("{name} is listed twice, in different ways"), Some("give one listing".into()))
    }
}
