//! With `system-internal-tls`, the queue-proxies of a namespace share one Certificate, which the namespace owns.

use crate::api::conditions::Condition;
use crate::api::keys::networking::{CERTIFICATE_CLASS, CERTIFICATE_TYPE};
use crate::api::names::SERVING_CERTS;
use crate::controllers::context::{Context, Halt, Outcome};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Kind, Object};
use crate::value::{Map, Value, object};

/// Halts until the Certificate is ready. Mirrors `reconcileQueueProxyCertificate` and `MakeQueueProxyCertificate`.
pub(super) fn reconcile(context: &mut Context, revision: &Object) -> Outcome {
    let key = revision.key.sibling(Kind::Certificate, SERVING_CERTS);
    let existing = context.cluster.get(&key).cloned();
    if existing.as_ref().is_some_and(|existing| {
        existing
            .controller_key()
            .is_none_or(|owner| owner.kind != Kind::Namespace)
    }) {
        let finding = Diagnostic::error(
            Code::NotOwned,
            format!("the queue-proxy needs the {key}, which exists and was not made by Knative"),
        );
        return Err(context.fail(finding.help("delete that Certificate")));
    }
    let namespace_key = key.sibling(Kind::Namespace, revision.namespace().clone());
    let namespace = context.cluster.get(&namespace_key).cloned();
    let namespace = namespace.unwrap_or_else(|| {
        Object::new(
            namespace_key.clone(),
            object! { metadata: { uid: context.cluster.new_uid(&namespace_key) } },
        )
    });
    let class = CERTIFICATE_CLASS
        .non_empty(revision.annotations())
        .unwrap_or(&context.settings.network.certificate_class);
    let body = object! {
        metadata: {
            annotations: Map::new().with(CERTIFICATE_CLASS.key(), class),
            labels: Map::new().with(CERTIFICATE_TYPE, "system-internal"),
            ownerReferences: [namespace.as_controller()],
        },
        spec: {
            dnsNames: [Value::from(format!("kn-user-{}", revision.namespace())), "data-plane.knative.dev".into()],
            secretName: SERVING_CERTS,
        },
    };
    let certificate = context.save_whole(existing, Object::new(key.clone(), body))?;
    if Condition::ready(&certificate).is_true() {
        // It is not watched from here on: Revisions that ask for different classes would take turns for ever.
        return Ok(());
    }
    context.get(&key);
    Err(Halt)
}
