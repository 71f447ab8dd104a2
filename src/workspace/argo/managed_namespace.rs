//! The Namespace that Argo CD makes for an Application, whose labels may set a level of Pod Security.

use crate::kube::{Kind, Manifest};
use crate::value::{FieldPath, object};

/// None unless the Application has `CreateNamespace=true` and gives the namespace labels.
pub(in crate::workspace) fn managed_namespace(application: &Manifest) -> Option<Manifest> {
    let spec = &application.body["spec"];
    let path = FieldPath::of(&["spec", "syncPolicy", "managedNamespaceMetadata"]);
    let labels = &path.follow(&application.body)["labels"];
    let name = spec["destination"]["namespace"].str();
    let mut options = spec["syncPolicy"]["syncOptions"].items().iter();
    let is_created = options.any(|option| option.str() == "CreateNamespace=true");
    if !is_created || labels.is_empty() || name.is_empty() {
        return None;
    }
    let body = object! {
        apiVersion: Kind::Namespace.api_version(),
        kind: Kind::Namespace.name(),
        metadata: { labels: labels, name: name },
    };
    Some(Manifest::new(body, application.origin.inner(&path), name))
}
