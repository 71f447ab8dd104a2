//! A whole ConfigMap that Knative does not read, because of its name or its namespace.

use super::{config_map_of, keys_of};
use crate::diagnostic::{Code, Diagnostic, nearest, quote};
use crate::kube::Manifest;
use crate::settings::config_map::ConfigMap;
use crate::settings::evidence::has_serving_label;
use crate::settings::ingresses::is_istio_gateway;
use crate::settings::names::{self, COMMON, DOMAIN, ISTIO, PREFIX, without_prefix};
use crate::settings::reader::KnownKeys;
use crate::value::FieldPath;

/// For a ConfigMap in Knative's namespace.
pub(super) fn misnamed(name: &str, map: &ConfigMap, known: &KnownKeys) -> Option<Diagnostic> {
    if names::all().any(|other| other == name) {
        return None;
    }
    let near = nearest(without_prefix(name), names::all().map(without_prefix));
    let meant = match near {
        Some(short) => format!("{PREFIX}{short}"),
        None => {
            let mut owners = map.data.keys().filter_map(|key| config_map_of(key, known));
            owners.find(|it| !COMMON.contains(it))?.to_owned()
        }
    };
    let message = format!("Knative reads no ConfigMap called {}", quote(name));
    let warning = Diagnostic::warning(Code::IgnoredSetting, message)
        .at(map.origin.key(&FieldPath::default()))
        .help(format!(
            "name it `{meant}`, exactly; a generated ConfigMap must have no hash suffix"
        ));
    Some(warning)
}

/// For a `config-*` ConfigMap outside the namespace that Knative runs in.
pub(super) fn misplaced(
    manifest: &Manifest,
    system_namespace: &str,
    known: &KnownKeys,
) -> Option<Diagnostic> {
    // OpenShift Serverless runs Kourier's controller in a namespace of its own.
    if !is_meant_for_serving(manifest, known)
        || manifest.namespace == format!("{system_namespace}-ingress")
    {
        return None;
    }
    let namespace = quote(&manifest.namespace);
    let place = if manifest.has_certain_namespace() {
        format!("is in {namespace}")
    } else {
        format!("names no namespace, and so goes to {namespace}")
    };
    let system_namespace = quote(system_namespace);
    let message = format!(
        "{} {place}, and Knative reads its settings only in {system_namespace}",
        quote(manifest.name())
    );
    let help = format!("put it in {system_namespace}; a setting applies to the whole cluster");
    let warning = Diagnostic::warning(Code::IgnoredSetting, message)
        .on(FieldPath::of(&["metadata", "namespace"]))
        .help(help);
    Some(manifest.locate(warning))
}

/// Other programs use the same names, so the ConfigMap must also have a key that only Knative Serving reads.
fn is_meant_for_serving(manifest: &Manifest, known: &KnownKeys) -> bool {
    let name = manifest.name();
    let keys = keys_of(name, known);
    let is_shared = COMMON.contains(&name) && !has_serving_label(manifest);
    for (key, value) in manifest.body["data"].map().iter() {
        let is_read_by_serving = if name == DOMAIN {
            key.contains('.') && (value.is_empty() || value.str().contains("selector"))
        } else if is_shared {
            keys.contains(&key.as_str())
                && (key.starts_with("logging.") || key.ends_with("queueproxy"))
        } else {
            keys.contains(&key.as_str()) || (name == ISTIO.config_map && is_istio_gateway(key))
        };
        if is_read_by_serving {
            return true;
        }
    }
    false
}
