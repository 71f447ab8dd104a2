//! The clusters that a repository registers with Argo CD: by Secrets, and under `clusters` in `knplan.yaml`.
//!
//! Anything read from a Secret here may end up in the output, so its credentials are never read.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex_lite::Regex;
use sha2::{Digest, Sha256};

use crate::hex::hex;
use crate::input::path;
use crate::kube::{LAST_APPLIED, Manifest};
use crate::workspace::declared::Context;
use crate::workspace::inputs::has_kustomization_name;
use crate::workspace::options::Cluster;
use crate::workspace::placeholder::has_placeholder;

pub(super) const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";
pub(super) const REGISTER_CLUSTERS_REMEDY: &str =
    "list them under `clusters` in knplan.yaml, or commit Argo CD's cluster Secrets";

static CLUSTER_LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^[^#\n]*/secret-type["']?\s*[:=]\s*["']?cluster"#)
        .expect("the pattern is valid")
});

#[derive(Default)]
pub(super) struct Clusters {
    /// Sorted by name.
    pub known: Vec<Cluster>,
    /// The files of the Secrets that were read.
    pub read: Vec<String>,
    /// The files that register a cluster in a form that cannot be read: sealed, encrypted, or a template.
    pub unreadable: Vec<String>,
}

impl Clusters {
    /// `namespace` is the one that Argo CD runs in, if that is known. It ignores the Secrets of any other.
    pub(crate) fn find(context: &Context, namespace: Option<&str>) -> Self {
        let mut found = Self::default();
        let mut by_name = BTreeMap::new();
        let labelled = context.files_with(SECRET_TYPE);
        let written: Vec<_> = labelled
            .iter()
            .map(|it| context.files.manifests(it))
            .collect();
        // The deployed form of a Secret wins over the one in its file, since a build may have patched it.
        for secret in context
            .cluster
            .iter()
            .chain(written.iter().flat_map(|it| it.iter()))
        {
            let metadata = &secret.body["metadata"];
            if secret.body["kind"].str() != "Secret"
                || metadata["labels"][SECRET_TYPE].str() != "cluster"
            {
                continue;
            }
            let own = metadata["namespace"].str();
            let is_elsewhere = !own.is_empty() && namespace.is_some_and(|it| it != own);
            match read(secret) {
                _ if is_elsewhere => {}
                Some(cluster) => drop(by_name.entry(cluster.name.clone()).or_insert(cluster)),
                None => {
                    found.unreadable.push(context.files.file_of(secret));
                    continue;
                }
            }
            found.read.push(context.files.file_of(secret));
        }
        // The label also appears, harmlessly, in a kustomization that adds it to Secrets that were read, and in an
        // ApplicationSet's selector.
        let others = labelled.iter().filter(|file| {
            let own = if has_kustomization_name(file) {
                path::parent(file)
            } else {
                file
            };
            !found.read.iter().any(|it| path::is_within(it, own))
                && !context.files.hints(file).declares_units
                && CLUSTER_LABEL.is_match(&context.files.text(file))
        });
        found.unreadable.extend(others.cloned());
        for listed in &context.run_options.clusters {
            by_name
                .entry(listed.name.clone())
                .or_insert_with(|| listed.clone());
        }
        found.known = by_name.into_values().collect();
        found
    }
}

/// None if another tool must first decrypt it or fill it in.
fn read(secret: &Manifest) -> Option<Cluster> {
    let body = &secret.body;
    let data = |key: &str| match body["stringData"].map().get(key) {
        Some(text) => text.scalar_text().map(String::from),
        None => {
            // kustomize breaks a long value into lines.
            let encoded = body["data"][key].str().replace('\n', "");
            String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
        }
    };
    let strings = |field: &str| -> Option<BTreeMap<String, String>> {
        // The last-applied annotation holds all of the Secret's data.
        let entries = body["metadata"][field]
            .map()
            .without(|key| key == LAST_APPLIED);
        let entries = entries.iter();
        entries
            .map(|(key, value)| Some((key.to_string(), value.scalar_text()?.into())))
            .collect()
    };
    let cluster = Cluster {
        name: data("name")?,
        server: data("server")?,
        project: stand_in(&data("project")?),
        labels: strings("labels")?,
        annotations: strings("annotations")?,
    };
    let is_final = !body["sops"].exists()
        && !has_placeholder(&cluster.name)
        && !has_placeholder(&cluster.server)
        && !cluster.labels.values().any(|it| has_placeholder(it));
    (is_final && !cluster.server.is_empty()).then_some(cluster)
}

/// A short hash of the project, which changes with it and is safe to print.
fn stand_in(project: &str) -> String {
    if project.is_empty() {
        return String::new();
    }
    format!("project-{}", hex(&Sha256::digest(project)[..2]))
}
