//! A DomainMapping claims a host name, and makes an Ingress that sends it on to a Service.

use super::context::{Context, Halt, Outcome};
use super::{certificate, ingress};
use crate::api::conditions::{
    CERTIFICATE_PROVISIONED, Condition, DOMAIN_CLAIMED, INGRESS_READY, REFERENCE_RESOLVED, Status,
};
use crate::api::{keys, names};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Kind, Object};
use crate::settings::HttpProtocol;
use crate::value::{FieldPath, Map, Text, Value, object, omit_empty};

pub(super) fn reconcile(context: &mut Context, mapping: &Object, status: &mut Status) -> Outcome {
    if !mapping.is_observed() {
        status.mark(INGRESS_READY, ingress::NOT_CONFIGURED);
    }
    set_url(mapping, &context.settings.network.external_scheme, status);
    claim(context, mapping, status)?;
    let (tls, challenges) = tls(context, mapping, status)?;
    let backend = resolve(context, mapping, status)?;
    let http_option = ingress::http_option(context, mapping)?;

    let desired = mapping.child(
        Kind::Ingress,
        names::child(mapping.name(), ""),
        mapping.labels().clone().with(keys::MAPPING_UID, mapping.uid()).with(keys::MAPPING_NAMESPACE, mapping.namespace()),
        ingress::inherited_annotations(mapping, ingress::class_annotation(mapping, context.settings)),
        object! { httpOption: http_option, rules: rules(mapping, &backend, &context.settings.domains.local, challenges), tls: tls.map(|entry| [entry]) },
    );
    let existing = context.get(&desired.key);
    ingress::observe(&ingress::save(context, existing, desired)?, status);
    Ok(())
}

/// A claim that Knative made goes with its DomainMapping.
pub(super) fn finalize(context: &mut Context, mapping: &Object) {
    let key = mapping.key.namesake(Kind::ClusterDomainClaim);
    let is_ours = context
        .get(&key)
        .is_some_and(|claim| claim.spec()["namespace"].str() == mapping.namespace());
    if is_ours && context.settings.network.autocreate_domain_claims {
        context.delete(&key);
    }
}

fn set_url(mapping: &Object, scheme: &str, status: &mut Status) {
    let url = format!("{scheme}://{}", mapping.name());
    status.set("address", object! { url: &url });
    status.set("url", url);
}

fn claim(context: &mut Context, mapping: &Object, status: &mut Status) -> Outcome {
    let (key, host) = (
        mapping.key.namesake(Kind::ClusterDomainClaim),
        quote(mapping.name()),
    );
    let add_one = format!(
        "add a ClusterDomainClaim named {host} with `spec.namespace: {}`, or set `autocreate-cluster-domain-claims: \"true\"` in `config-network`",
        mapping.namespace()
    );
    let refusal = match context
        .get(&key)
        .map(|claim| claim.spec()["namespace"].text())
    {
        Some(holder) if holder == *mapping.namespace() => None,
        Some(holder) => Some(
            Diagnostic::error(
                Code::NotOwned,
                format!("the namespace {} has claimed {host}", quote(&holder)),
            )
            .help("map the host there, or change its ClusterDomainClaim"),
        ),
        None if context.settings.network.autocreate_domain_claims => {
            context.save(Object::new(
                key,
                object! { spec: { namespace: mapping.namespace() } },
            ))?;
            None
        }
        None if context.is_taken_to_exist(&key) => {
            context.report(
                Diagnostic::note(
                    Code::AssumedReference,
                    format!("no ClusterDomainClaim for {host} is in the input, so the cluster is taken to have one"),
                )
                .help(add_one),
            );
            None
        }
        None => Some(
            Diagnostic::error(
                Code::MissingReference,
                format!("nothing lets this namespace use {host}"),
            )
            .help(add_one),
        ),
    };
    status.mark(
        DOMAIN_CLAIMED,
        refusal.as_ref().map_or(Condition::TRUE, |refusal| {
            Condition::failed("DomainAlreadyClaimed", &refusal.message)
        }),
    );
    refusal.map_or(Ok(()), |refusal| Err(context.fail(refusal)))
}

type Challenges = Vec<(Text, Value)>;

fn tls(
    context: &mut Context,
    mapping: &Object,
    status: &mut Status,
) -> Outcome<(Option<Value>, Challenges)> {
    let settings = context.settings;
    let secret = if mapping.spec()["tls"].exists() {
        mapping.spec()["tls"]["secretName"].clone()
    } else if certificate::wants_external_tls(mapping, settings) {
        let request = certificate::Request {
            name: names::child(mapping.name(), ""),
            owner_label: keys::MAPPING_UID,
            purpose: certificate::EXTERNAL,
            class: &settings.network.certificate_class,
            hosts: vec![mapping.name().clone()],
            domain: mapping.name(),
        };
        let issued = certificate::save(context, mapping, request, status)?;
        if !Condition::ready(&issued).is_true() {
            let allows_http = settings.network.http_protocol == HttpProtocol::Enabled;
            set_url(mapping, if allows_http { "http" } else { "https" }, status);
            if allows_http {
                status.mark(CERTIFICATE_PROVISIONED, certificate::HTTP_DOWNGRADE)
            } else {
                certificate::mark_waiting(&issued, status)
            }
            return Ok((None, certificate::challenge_paths(&issued)));
        }
        issued.spec()["secretName"].clone()
    } else {
        status.mark(CERTIFICATE_PROVISIONED, certificate::TLS_NOT_ENABLED);
        return Ok((None, Vec::new()));
    };
    set_url(mapping, "https", status);
    status.mark(CERTIFICATE_PROVISIONED, Condition::TRUE);
    Ok((
        Some(certificate::tls_entry(
            [mapping.name()],
            &secret,
            mapping.namespace(),
        )),
        Vec::new(),
    ))
}

/// The name of the Kubernetes Service that the target is reached by. Mirrors `resolveRef`.
fn resolve(context: &mut Context, mapping: &Object, status: &mut Status) -> Outcome<Text> {
    let reference = &mapping.spec()["ref"];
    let name = reference["name"].text();
    let what = format!("{} {}", reference["kind"].str(), quote(&name));
    let at_reference = |finding: Diagnostic| finding.on(FieldPath::of(&["spec", "ref", "name"]));
    let kind = Kind::find(reference["apiVersion"].str(), reference["kind"].str());
    let is_served = kind.is_none_or(|kind| kind.api_version() == reference["apiVersion"].str());
    let target = kind.and_then(|kind| context.get(&mapping.key.sibling(kind, name.clone())));
    let problem = match (kind, target) {
        (Some(kind), _) if !is_served => Some((
            format!("the cluster has no {what} in that API version"),
            format!("use `{}`", kind.api_version()),
        )),
        (None, _)
            if reference["apiVersion"]
                .str()
                .starts_with("serving.knative.dev/") =>
        {
            Some((
                format!(
                    "Knative Serving has no kind {}",
                    quote(reference["kind"].str())
                ),
                "refer to a `Service` or a `Route`".into(),
            ))
        }
        (Some(Kind::KnativeService | Kind::Route), _) if !reference["address"].is_empty() => {
            Some((
                format!(
                    "the {what} has no address named {}",
                    quote(reference["address"].str())
                ),
                "remove `address`; a Service or a Route has only one".into(),
            ))
        }
        (Some(Kind::Service), Some(_)) => None,
        (Some(Kind::KnativeService | Kind::Route), Some(target))
            if !target.status()["address"].exists() =>
        {
            // The target's own trouble is the cause, and is reported there.
            status.mark(
                REFERENCE_RESOLVED,
                Condition::failed("ResolveFailed", &format!("the {what} has no address")),
            );
            return Err(Halt);
        }
        (Some(Kind::KnativeService | Kind::Route), Some(_)) => None,
        (Some(kind @ (Kind::KnativeService | Kind::Route | Kind::Service)), None)
            if !context.is_taken_to_exist(&mapping.key.sibling(kind, name.clone())) =>
        {
            Some((
                format!("there is no {what} in `{}`", mapping.namespace()),
                "add it, or correct the name".into(),
            ))
        }
        (Some(Kind::KnativeService | Kind::Route | Kind::Service) | None, _) => {
            let note = Diagnostic::note(
                Code::AssumedReference,
                format!("the input has no valid {what}, so the cluster is taken to have one"),
            );
            context.report(at_reference(note).help("check the name, or pass --live"));
            None
        }
        (Some(_), _) => Some((
            format!("the {what} has no address to map to"),
            "refer to a Knative Service, a Route or a Kubernetes Service".into(),
        )),
    };
    status.mark(
        REFERENCE_RESOLVED,
        problem.as_ref().map_or(Condition::TRUE, |(message, _)| {
            Condition::failed("ResolveFailed", message)
        }),
    );
    problem.map_or(Ok(name), |(message, help)| {
        Err(context.fail(at_reference(
            Diagnostic::error(Code::MissingReference, message).help(help),
        )))
    })
}

/// Mirrors the rules of `MakeIngress`.
fn rules(mapping: &Object, backend: &Text, local_domain: &str, challenges: Challenges) -> Value {
    let to_backend = object! {
        rewriteHost: format!("{backend}.{}.{local_domain}", mapping.namespace()),
        splits: [{
            appendHeaders: Map::new().with("K-Original-Host", mapping.name()),
            percent: 100,
            serviceName: backend,
            serviceNamespace: omit_empty(mapping.namespace()),
            servicePort: 80,
        }],
    };
    let (own, others): (Challenges, Challenges) = challenges
        .into_iter()
        .partition(|(host, _)| host == mapping.name());
    let paths = own
        .into_iter()
        .rev()
        .map(|(_, path)| path)
        .chain([to_backend])
        .collect();
    let for_others = others
        .into_iter()
        .map(|(host, path)| ingress::rule([host], true, vec![path]));
    std::iter::once(ingress::rule([mapping.name()], true, paths))
        .chain(for_others)
        .collect()
}
