//! Custom resources, such as an ExternalSecret, whose controllers create Secrets or ConfigMaps that no manifest
//! declares.

use super::RelatedObjects;
use crate::kube::{Key, Kind, Manifest};
use crate::value::{Text, Value};

/// Kinds that create one Secret, each with the field of its spec that names the Secret. By default the Secret has the
/// resource's name.
const SECRET_PRODUCERS: [(&str, &[&str]); 10] = [
    ("Certificate", &["secretName"]),
    ("DopplerSecret", &["managedSecret", "name"]),
    ("ExternalSecret", &["target", "name"]),
    ("InfisicalSecret", &["managedSecretReference", "secretName"]),
    ("KafkaUser", &[]),
    ("OnePasswordItem", &[]),
    ("SealedSecret", &[]),
    ("VaultDynamicSecret", &["destination", "name"]),
    ("VaultPKISecret", &["destination", "name"]),
    ("VaultStaticSecret", &["destination", "name"]),
];

/// Substrings of the annotation keys of tools that copy an object to other namespaces.
const COPYING_TOOLS: [&str; 4] = [
    "reflector.",
    "replicator.",
    "kubed.appscode.com",
    "secretgen.",
];

/// Groups whose objects refer to Secrets and ConfigMaps, and make none for others.
const MAKE_NOTHING: [&str; 4] = ["knative.dev", "k8s.io", "argoproj.io", "fluxcd.io"];

pub(super) fn is_producer(manifest: &Manifest) -> bool {
    !products(manifest).is_empty()
}

/// What the controller of a well-known custom resource makes in its namespace.
pub(super) fn products(manifest: &Manifest) -> Vec<(Kind, Text)> {
    let kind = manifest.body["kind"].str();
    let spec = &manifest.body["spec"];
    let own_name = Text::from(manifest.name());
    let secrets = |list: &str, field: &str| -> Vec<(Kind, Text)> {
        let items = spec[list].items().iter();
        items
            .map(|item| (Kind::Secret, item[field].text()))
            .collect()
    };
    match kind {
        "SopsSecret" => return secrets("secretTemplates", "name"),
        "SecretProviderClass" => return secrets("secretObjects", "secretName"),
        "ObjectBucketClaim" => {
            return vec![
                (Kind::Secret, own_name.clone()),
                (Kind::ConfigMap, own_name),
            ];
        }
        _ => {}
    }
    let Some((_, path)) = SECRET_PRODUCERS
        .iter()
        .find(|(producer, _)| *producer == kind)
    else {
        return Vec::new();
    };
    let named = path.iter().fold(spec, |value, key| &value[*key]);
    let name = named.as_str().map_or(own_name, Text::from);
    vec![(Kind::Secret, name)]
}

/// All the keys of the Secret that `producer` creates. None if its manifest does not show them all.
pub(in crate::lint) fn produced_keys(producer: &Manifest) -> Option<Vec<&str>> {
    let spec = &producer.body["spec"];
    let mut keys = Vec::new();
    match producer.body["kind"].str() {
        "SealedSecret" if !spec["data"].exists() && !patches_its_secret(&producer.body) => {
            for map in [&spec["encryptedData"], &spec["template"]["data"]] {
                keys.extend(map.map().keys().map(Text::as_str));
            }
        }
        "ExternalSecret" if spec["dataFrom"].is_empty() && owns_a_plain_secret(&spec["target"]) => {
            for entry in spec["data"].items() {
                keys.push(entry["secretKey"].as_str()?);
            }
        }
        _ => {}
    }
    (!keys.is_empty()).then_some(keys)
}

fn patches_its_secret(sealed: &Value) -> bool {
    const PATCH: &str = "sealedsecrets.bitnami.com/patch";
    let holders = [sealed, &sealed["spec"]["template"]];
    holders
        .iter()
        .any(|it| it["metadata"]["annotations"][PATCH].exists())
}

fn owns_a_plain_secret(target: &Value) -> bool {
    matches!(target["creationPolicy"].str(), "" | "Owner")
        && target["template"].is_empty()
        && target["manifest"].is_empty()
}

/// Kubernetes makes these itself.
pub(super) fn is_in_every_namespace(key: &Key) -> bool {
    matches!(
        (key.kind, key.name.as_str()),
        (Kind::ServiceAccount, "default") | (Kind::ConfigMap, "kube-root-ca.crt")
    )
}

/// Whether a controller that knplan does not know may make this object, or copy it from another namespace.
///
/// This scans the whole input, so call it only when the object appears to be missing.
pub(in crate::lint) fn may_be_made_elsewhere(key: &Key, related: &RelatedObjects) -> bool {
    let mut same_name = related
        .inventory(key.kind)
        .in_any_namespace(key)
        .into_iter();
    if same_name.any(|it| asks_for_copies(&it.manifest().body)) {
        return true;
    }
    related
        .planned
        .objects()
        .any(|manifest| may_make(manifest, key))
}

/// The annotation may be nested, in the template of a resource that creates the object.
fn asks_for_copies(value: &Value) -> bool {
    value.map().iter().any(|(key, inner)| {
        COPYING_TOOLS.iter().any(|tool| key.contains(tool)) || asks_for_copies(inner)
    })
}

/// An operator usually names an object after the custom resource, with or without a suffix, or as the resource's spec
/// says.
fn may_make(manifest: &Manifest, key: &Key) -> bool {
    let group = manifest.group();
    let is_custom = group.contains('.') && !MAKE_NOTHING.iter().any(|known| group.ends_with(known));
    let is_in_scope = manifest.namespace == key.namespace || is_cluster_wide(manifest);
    // What a well-known resource creates is already in the inventory.
    if !is_custom || !is_in_scope || is_producer(manifest) {
        return false;
    }
    let has_its_name = match key.name.strip_prefix(manifest.name()) {
        Some(suffix) => suffix.is_empty() || suffix.starts_with('-'),
        None => false,
    };
    has_its_name || mentions(&manifest.body["spec"], &key.name)
}

fn is_cluster_wide(manifest: &Manifest) -> bool {
    let kind = manifest.body["kind"].str();
    kind == "Bundle" || (kind.starts_with("Cluster") && kind != "Cluster")
}

fn mentions(value: &Value, name: &str) -> bool {
    value.as_str() == Some(name)
        || value.items().iter().any(|item| mentions(item, name))
        || value.map().iter().any(|(_, inner)| mentions(inner, name))
}
