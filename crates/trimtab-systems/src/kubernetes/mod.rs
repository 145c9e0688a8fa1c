//! Kubernetes: a running cluster, or what `kubectl get` prints of one, as JSON or YAML.
//!
//! There is no export, since the scheduler takes no plan. [`KubernetesDriver`] evicts pods, and steers the scheduler.
//!
//! ```
//! use trimtab_systems::kubernetes::{ImportOptions, import};
//!
//! let dump = r#"{"kind": "Node", "metadata": {"name": "a"}, "status": {"allocatable": {"cpu": "3900m"}}}"#;
//! let imported = import([("nodes.json", dump.as_bytes())], &ImportOptions::default())?;
//! assert_eq!(imported.cluster.hosts[0].capacity.get("cpu"), "3.9".parse().ok());
//! # Ok::<(), trimtab_format::Error>(())
//! ```

mod command;
mod live;
mod note;

// From objects to the little that is kept of them.
mod field;
mod objects;
mod pod;
mod requests;
mod rules;
mod selector;

// From that to a cluster.
mod affinity;
mod attachments;
mod evictions;
mod index;
mod nodes;
mod pod_affinity;
mod relations;
mod spreads;
mod taints;
mod workloads;
mod written;

use std::io::Read;

use trimtab_format::document::stream;
use trimtab_format::{Diagnostic, Error};

pub use self::live::{Connection, KubernetesDriver, import_live};
use self::objects::Objects;
use crate::common::Imported;

pub(crate) const SYSTEM: crate::System = crate::System::without_export::<command::Import>(
    "kubernetes",
    "there is no export for Kubernetes: its scheduler picks the node of every new pod, and takes no plan. `trimtab run \
     kubernetes` carries a plan out, and `trimtab export table` lists its steps",
)
.with_driver::<command::Run, command::Watch>();

const COMMAND: &str = "save the output of \
    `kubectl get nodes,pods,persistentvolumes,poddisruptionbudgets,csinodes --all-namespaces -o json`";

/// How to read a dump.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// Pins the pods whose disruption budget allows no disruption, so that they stay even on a node that is lost.
    pub pin_protected: bool,
    /// A drain may take pods away from what they keep in an `emptyDir` or a `hostPath`.
    pub delete_emptydir_data: bool,
}

/// Reads files of any size and in any order, one object at a time. Each comes with the name that errors call it by.
///
/// Nothing of a pod's `env`, `command` or `args`, of an annotation or of a Secret is kept, and no error quotes a file.
pub fn import(
    files: impl IntoIterator<Item = (impl AsRef<str>, impl Read)>,
    options: &ImportOptions,
) -> Result<Imported, Error> {
    let mut objects = Objects::default();
    for (name, mut file) in files {
        read(name.as_ref(), &mut file, &mut objects)?;
    }
    if objects.nodes.is_empty() {
        return Err(Diagnostic::new("the input holds no Kubernetes node").help(COMMAND).into());
    }
    Ok(workloads::translate(objects, options))
}

fn read(name: &str, file: &mut dyn Read, objects: &mut Objects) -> Result<(), Diagnostic> {
    let known_before = objects.known;
    let stream::Surroundings { has_error_line } =
        stream::read(file, &mut |object| objects.add(object)).map_err(|broken| {
            Diagnostic::new(format!("{name}:{}: {}", broken.at, broken.message))
                .help("no line is shown, since a dump may hold secrets")
        })?;
    match (objects.known > known_before, has_error_line) {
        (true, false) => {}
        (true, true) => objects.remarks.about(note::incomplete_dump(), format!("an error of kubectl's in {name}")),
        (false, true) => {
            return Err(Diagnostic::new(format!("{name} holds an error of kubectl's, and no object")).help(COMMAND));
        }
        (false, false) => {
            return Err(Diagnostic::new(format!("{name} is empty, or holds no Kubernetes object")).help(COMMAND));
        }
    }
    Ok(())
}
