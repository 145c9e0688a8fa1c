//! Finds a cluster and its credentials, as kubectl does.

use std::env;
use std::path::PathBuf;

use itertools::Itertools;
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use trimtab_format::Diagnostic;

/// Which cluster to connect to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Connection {
    /// By default, the current one.
    pub context: Option<String>,
    /// By default, those in `KUBECONFIG`, or else `~/.kube/config`, or else the service account of the pod.
    pub kubeconfig: Option<PathBuf>,
}

impl Connection {
    /// The kubeconfig files, of which the earlier ones win.
    pub(in crate::kubernetes) fn files(&self) -> Vec<PathBuf> {
        if let Some(file) = &self.kubeconfig {
            return vec![file.clone()];
        }
        let files = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
            Some(list) => env::split_paths(&list).collect_vec(),
            None => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
        };
        files.into_iter().filter(|file| file.exists()).collect()
    }

    /// The settings, and what to call the cluster.
    pub(super) async fn config(&self) -> Result<(Config, String), Diagnostic> {
        let mut files = self.files().into_iter().map(read);
        let Some(first) = files.next() else {
            let config = Config::incluster().ok().filter(|_| self.context.is_none()).ok_or_else(|| {
                Diagnostic::new("there is no kubeconfig, so no cluster to read")
                    .help("set KUBECONFIG or pass --kubeconfig. To import a saved dump, name its file")
            })?;
            return Ok((config, "the cluster that this pod runs in".into()));
        };
        let all = files.try_fold(first?, |all, next| all.merge(next?).map_err(|it| Diagnostic::new(it.to_string())))?;
        let is_known = |name: &&String| all.contexts.iter().any(|context| context.name == **name);
        let wanted = self.context.as_ref().or(all.current_context.as_ref()).filter(|name| !name.is_empty());
        let Some(name) = wanted.filter(is_known).cloned() else {
            let lacking = wanted.map_or("no current context".into(), |name| format!("no context `{name}`"));
            let known = all.contexts.iter().map(|context| &context.name).join(", ");
            return Err(
                Diagnostic::new(format!("the kubeconfig has {lacking}")).help(&format!("--context takes: {known}"))
            );
        };
        let options = KubeConfigOptions { context: Some(name.clone()), ..KubeConfigOptions::default() };
        let config = Config::from_custom_kubeconfig(all, &options).await;
        let config = config.map_err(|cause| Diagnostic::new(format!("can't use the context `{name}`: {cause}")))?;
        let title = format!("the context `{name}`, at {}", config.cluster_url.host().unwrap_or_default());
        Ok((config, title))
    }
}

fn read(file: PathBuf) -> Result<Kubeconfig, Diagnostic> {
    Kubeconfig::read_from(&file).map_err(|error| match error {
        KubeconfigError::ReadConfig(cause, _) => Diagnostic::new(format!("can't read {}: {cause}", file.display())),
        KubeconfigError::Parse(cause) => {
            let line = cause.location().map(|at| format!(":{}", at.line())).unwrap_or_default();
            Diagnostic::new(format!("{}{line}: this is not a valid kubeconfig", file.display()))
                .help("no line is shown, since the file holds secrets")
        }
        other => Diagnostic::new(format!("{}: {other}", file.display())),
    })
}
