//! A cluster that is registered with Argo CD.

use std::collections::BTreeMap;

use super::table::Table;

/// What the `clusters` generator knows of one.
#[derive(Clone, Default)]
pub(crate) struct Cluster {
    pub name: String,
    pub server: String,
    pub project: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

impl Cluster {
    pub(super) fn read(table: &mut Table) -> Self {
        for key in ["name", "server"] {
            let help = "add it as `argocd cluster list` shows it";
            table.require(key, &format!("this cluster has no `{key}`"), help);
        }
        Self {
            name: table.one("name", str::parse).unwrap_or_default(),
            server: table.one("server", str::parse).unwrap_or_default(),
            project: table.one("project", str::parse).unwrap_or_default(),
            labels: table.strings("labels"),
            annotations: table.strings("annotations"),
        }
    }
}
