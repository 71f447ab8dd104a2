//! With `system-internal-tls`, the queue-proxies of a namespace share one Certificate, which the namespace owns.

use crate::api::keys::networking::{CERTIFICATE_CLASS, CERTIFICATE_TYPE};
use crate::api::names::SERVING_CERTS;
use crate::api::networking::{Certificate, CertificateSpec, certificate_type};
use crate::api::serving::Revision;
use crate::api::{Metadata, Owner};
use crate::controllers::certificate::namespace_as_owner;
use crate::controllers::context::{Context, Halt, Outcome};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::Kind;
use crate::settings::Settings;
use crate::value::Map;

/// Halts until the Certificate is ready. Mirrors `reconcileQueueProxyCertificate`.
pub(super) fn reconcile(context: &mut Context, revision: &Revision) -> Outcome {
    let key = revision.metadata.sibling(Kind::Certificate, SERVING_CERTS);
    if let Some(existing) = context.cluster().get(&key)
        && existing.controller_key().map(|owner| owner.kind) != Some(Kind::Namespace)
    {
        let message =
            format!("the queue-proxy needs the {key}, which exists and was not made by Knative");
        let error = Diagnostic::error(Code::NotOwned, message).help("delete that Certificate");
        return Err(context.fail(error));
    }
    let owner = namespace_as_owner(context.cluster(), &revision.metadata.namespace);
    context.save_whole(certificate(revision, owner, context.settings).encode())?;

    // A ready Certificate is not watched: two Revisions that ask for different classes would overwrite it for ever.
    let id = context.store.id(&key);
    let saved = context.store.get::<CertificateSpec>(id);
    if saved.is_some_and(|saved| saved.ready().is_true()) {
        return Ok(());
    }
    context.watch(&key);
    Err(Halt)
}

/// Mirrors `MakeQueueProxyCertificate`.
fn certificate(revision: &Revision, namespace: Owner, settings: &Settings) -> Certificate {
    let class = CERTIFICATE_CLASS
        .non_empty(&revision.metadata.annotations)
        .unwrap_or(&settings.network.certificate_class);
    let dns_names = vec![
        format!("kn-user-{}", namespace.name).into(),
        "data-plane.knative.dev".into(),
    ];
    Certificate::new(
        Metadata {
            labels: Map::new().with(CERTIFICATE_TYPE, certificate_type::SYSTEM_INTERNAL),
            annotations: Map::new().with(CERTIFICATE_CLASS.key(), class),
            controller: Some(namespace),
            ..revision.child(SERVING_CERTS)
        },
        CertificateSpec {
            dns_names,
            domain: None,
            secret_name: SERVING_CERTS.into(),
        },
    )
}
