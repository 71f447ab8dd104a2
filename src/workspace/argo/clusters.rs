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
use crate::workspace::placeholder::{has_placeholder, regex};

pub(super) const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";
pub(super) const REGISTER_CLUSTERS_REMEDY: &str =
    "list them under `clusters` in knplan.yaml, or commit Argo CD's cluster Secrets";

static CLUSTER_LABEL: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?m)^[^#\n]*/secret-type["']?\s*[:=]\s*["']?cluster"#));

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
        let files = context.files;
        let mut found = Self::default();
        let labelled = context.files_with(SECRET_TYPE);
        let written = Vec::from_iter(labelled.iter().flat_map(|it| files.manifests(it).to_vec()));
        // The deployed form of a Secret wins over the one in its file, since a build may have patched it.
        for secret in context.cluster.iter().chain(&written) {
            let metadata = &secret.body["metadata"];
            if secret.kind_name() == "Secret" && metadata["labels"][SECRET_TYPE].str() == "cluster"
            {
                let own = metadata["namespace"].str();
                let is_elsewhere = !own.is_empty() && namespace.is_some_and(|it| it != own);
                match read(secret) {
                    None if !is_elsewhere => found.unreadable.push(files.file_of(secret)),
                    cluster => {
                        found.known.extend(cluster.filter(|_| !is_elsewhere));
                        found.read.push(files.file_of(secret));
                    }
                }
            }
        }
        // The label also appears, harmlessly, in a kustomization that adds it to Secrets that were read, and in an
        // ApplicationSet's selector.
        for file in labelled.iter() {
            let own = match has_kustomization_name(file) {
                true => path::parent(file),
                false => file,
            };
            if !found.read.iter().any(|it| path::is_within(it, own))
                && !files.hints(file).declares_units
                && CLUSTER_LABEL.is_match(&files.text(file))
            {
                found.unreadable.push(file.clone());
            }
        }
        found.known.extend_from_slice(&context.options.clusters);
        found.known.sort_by(|one, other| one.name.cmp(&other.name));
        found.known.dedup_by(|later, kept| later.name == kept.name);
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
        let entries = body["metadata"][field].map().iter();
        let entries = entries.filter(|(key, _)| *key != LAST_APPLIED);
        let texts = entries.map(|(key, it)| Some((key.to_string(), it.scalar_text()?.into())));
        texts.collect()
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
