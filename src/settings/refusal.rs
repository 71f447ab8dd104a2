//! Why the operator refuses to install a KnativeServing that the API server has accepted.

use super::config_maps::ConfigMaps;
use super::evidence::Evidence;
use super::names::KOURIER;
use super::operator::Operator;
use super::release::Release;
use crate::diagnostic::{Code, Diagnostic, one_of, quote};

/// An operator bundles its own minor release of Knative, and this many before it.
const EARLIER_SERIES: i64 = 3;

struct Refusal {
    field: &'static [&'static str],
    problem: String,
    help: String,
}

impl Refusal {
    fn new(field: &'static [&str], problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            field,
            problem: problem.into(),
            help: help.into(),
        }
    }
}

/// The warning for the KnativeServing of `now`, in a cluster that had `before`.
pub(crate) fn refusal(before: &ConfigMaps, now: &ConfigMaps) -> Option<Diagnostic> {
    let operator = now.operator.as_ref()?;
    let refusal = skipped_series(before, now)
        .or_else(|| not_bundled(operator, now.operators_release()))
        .or_else(|| custom_certificates(operator))
        .or_else(|| kourier_service(operator))?;
    let message = format!(
        "{}, so it ignores the whole KnativeServing",
        refusal.problem
    );
    let warning = Diagnostic::warning(Code::IgnoredSetting, message).help(refusal.help);
    Some(operator.locate(warning, refusal.field))
}

/// Mirrors `IsVersionValidMigrationEligible`.
fn skipped_series(before: &ConfigMaps, now: &ConfigMaps) -> Option<Refusal> {
    let release = |settings: &ConfigMaps| {
        let found = settings.version.as_ref()?;
        let is_operators = found.evidence > Evidence::ConfigMapLabel;
        Release::find(&found.text).ok().filter(|_| is_operators)
    };
    let (from, to) = (release(before)?, release(now)?);
    if !now.has_the_knative_serving_of(before) || to.series_after(from).abs() < 2 {
        return None;
    }
    let problem = format!(
        "Knative stays at {}: the operator moves it by only one minor release at a time",
        from.written
    );
    let help = "go through each release in between, in a change of its own";
    Some(Refusal::new(&["spec", "version"], problem, help))
}

/// The operator looks up `spec.version` as the exact name of a folder. Which patch releases it bundles is unknown.
fn not_bundled(operator: &Operator, own: Option<&Release>) -> Option<Refusal> {
    const FIELD: &[&str] = &["spec", "version"];
    if !operator.spec()["manifests"].is_empty() {
        return None;
    }
    let version = operator.spec()["version"].str();
    if let Some(bare) = version.strip_prefix('v') {
        let problem = "the operator does not accept a leading `v` in `spec.version`";
        return Some(Refusal::new(
            FIELD,
            problem,
            format!("write {}", quote(bare)),
        ));
    }
    let (own, wanted) = (own?, Release::find(version).ok()?);
    if (0..=EARLIER_SERIES).contains(&own.series_after(wanted)) {
        return None;
    }
    let problem = format!(
        "version {} of the operator does not bundle Knative {version}",
        own.series()
    );
    let help = "an operator installs its own minor release and the three before it; change one of the two versions";
    Some(Refusal::new(FIELD, problem, help))
}

/// Mirrors `configureCustomCerts`.
fn custom_certificates(operator: &Operator) -> Option<Refusal> {
    let certificates = &operator.spec()["controller-custom-certs"];
    let (kind, name) = (certificates["type"].str(), certificates["name"].str());
    if matches!(
        (kind, name.is_empty()),
        ("", true) | ("ConfigMap" | "Secret", false)
    ) {
        return None;
    }
    Some(Refusal::new(
        &["spec", "controller-custom-certs"],
        "the operator cannot mount these certificates",
        "give a `name`, and the `type` `ConfigMap` or `Secret`",
    ))
}

/// Mirrors `configureGatewayService`.
fn kourier_service(operator: &Operator) -> Option<Refusal> {
    const TYPES: [&str; 3] = ["LoadBalancer", "NodePort", "ClusterIP"];
    const TYPE: &[&str] = &["spec", "ingress", "kourier", "service-type"];
    const NEEDS: [(&[&str], &str); 3] = [
        (
            &["spec", "ingress", "kourier", "service-load-balancer-ip"],
            "LoadBalancer",
        ),
        (&["spec", "ingress", "kourier", "http-port"], "NodePort"),
        (&["spec", "ingress", "kourier", "https-port"], "NodePort"),
    ];
    if !operator.enables(&KOURIER) || operator.is_openshift {
        return None;
    }
    let options = &operator.spec()["ingress"]["kourier"];
    let kind = match options["service-type"].str() {
        "" => TYPES[0],
        kind => kind,
    };
    if !TYPES.contains(&kind) {
        let problem = format!(
            "the operator does not accept the service type {}",
            quote(kind)
        );
        return Some(Refusal::new(
            TYPE,
            problem,
            format!("use {}", one_of(&TYPES)),
        ));
    }
    let mut needs = NEEDS.into_iter();
    let (field, needed) =
        needs.find(|(field, needed)| kind != *needed && !options[field[3]].is_empty())?;
    let problem = format!(
        "the operator does not accept `{}` for a Service of the type `{kind}`",
        field[3]
    );
    Some(Refusal::new(
        field,
        problem,
        format!("remove it, or set `service-type: {needed}`"),
    ))
}
