//! An object that the base declares exists even if Knative would refuse it, and an assumed release causes no error.

use knplan::diagnostic::Code;
use knplan::kube::Manifest;
use knplan::plan::{Request, plan};
use knplan::source::Source;
use knplan::yaml;

use crate::common::{Run, Scratch};

const TILL: &str = "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: till
  namespace: shop
spec:
  template:
    spec:
      containers:
      - image: registry.example/till:v1
";

const HOST: &str = "\
apiVersion: serving.knative.dev/v1alpha1
kind: DomainMapping
metadata: {name: till.shop.example, namespace: shop}
spec:
  ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: till}
";

const DEFAULTS: &str = "\
apiVersion: v1
kind: ConfigMap
metadata: {name: config-defaults, namespace: knative-serving}
data: {revision-timeout-seconds: \"100\"}
";

/// Each is an edit of `TILL` that Knative refuses.
const REFUSED_EDITS: [(&str, &str); 7] = [
    ("dev/v1", "dev/v1alpha1"),
    ("serving.knative", "servng.knative"),
    ("serving.knative.dev/v1", "v1"),
    ("kind: Service", "kind: Servce"),
    ("      containers", "      colour: red\n      containers"),
    (
        "      containers",
        "      timeoutSeconds: -1\n      containers",
    ),
    ("  name: till", "  generateName: till"),
];

fn operator(spec: &str) -> String {
    format!(
        "apiVersion: operator.knative.dev/v1beta1\nkind: KnativeServing\n\
         metadata: {{name: main, namespace: knative-serving}}\nspec: {{{spec}}}\n"
    )
}

/// A repository in which `a.yaml` goes from `base` to `head`, beside a file that stays.
fn change(staying: &str, base: &str, head: &str) -> Scratch {
    let scratch = Scratch::with_commit(&[("a.yaml", base), ("b.yaml", staying)]);
    scratch.write("a.yaml", head);
    scratch
}

fn diff(staying: &str, base: &str, head: &str) -> Run {
    change(staying, base, head).knplan("diff --base HEAD -o json")
}

fn cart() -> String {
    TILL.replace("till", "cart")
}

/// One field of each row of a list in the report.
fn column(run: &Run, list: &str, field: &str) -> Vec<String> {
    let report = run.json();
    let rows = report[list].as_array().unwrap().iter();
    rows.map(|row| row[field].as_str().unwrap_or_default().to_owned())
        .collect()
}

#[test]
fn a_refused_service_of_the_base_exists() {
    for (from, to) in REFUSED_EDITS {
        let refused = TILL.replace(from, to);
        let deleted = diff(&cart(), &refused, "").exits(1);
        assert_eq!(column(&deleted, "changes", "action"), ["delete"], "{to}");

        let edited = diff(&cart(), &refused, &refused.replace(":v1", ":v2")).exits(3);
        assert!(!edited.screen().contains("the base has this"), "{to}");

        diff(&cart(), &refused, &format!("# A comment\n{refused}")).exits(0);
        let untouched = diff(&refused, "", &cart()).exits(1);
        assert!(!untouched.screen().contains("as new"), "{to}");
    }
}

#[test]
fn a_route_without_its_group_exists() {
    let route = "apiVersion: v1\nkind: Route\nmetadata: {name: till}\nspec: {traffic: []}\n";
    let run = diff(&cart(), route, "").exits(1);
    assert_eq!(column(&run, "changes", "action"), ["delete"]);
}

#[test]
fn fixing_a_refused_service_changes_it() {
    for (from, to) in &REFUSED_EDITS[..6] {
        let fixed = diff(&cart(), &TILL.replace(from, to), TILL).exits(1);
        assert_eq!(column(&fixed, "changes", "action")[0], "change", "{to}");
        assert!(fixed.screen().contains("children show as new"), "{to}");
    }
}

#[test]
fn a_refused_service_is_pruned_like_any_other() {
    let marked = "  annotations: {argocd.argoproj.io/sync-options: Prune=false}\n  name:";
    let kept = TILL
        .replace("dev/v1", "dev/v1alpha1")
        .replace("  name:", marked);
    let run = diff(&cart(), &kept, "").exits(0);
    assert!(run.screen().contains("not-pruned"));
}

#[test]
fn an_old_typo_does_not_hide_the_deletion_of_an_object_with_the_same_name() {
    let route =
        "apiVersion: serving.knative.dev/v1\nkind: Rout\nmetadata: {name: till, namespace: shop}\n";
    let run = diff(route, TILL, "").exits(1);
    assert_eq!(column(&run, "changes", "action")[0], "delete");
}

#[test]
fn an_edit_of_the_earlier_of_two_definitions_shows() {
    let twice = |tag: &str| format!("{}---\n{TILL}", TILL.replace(":v1", tag));
    let run = diff(&cart(), &twice(":v2"), &twice(":v3")).exits(1);
    assert!(run.screen().contains("till:v3"));
    diff(&cart(), &twice(":v1"), TILL).exits(0);
}

#[test]
fn a_knative_serving_and_what_it_installs_are_settings() {
    let bare = operator("");
    for (base, head) in [("", bare.as_str()), (bare.as_str(), "")] {
        let run = diff(TILL, base, head).exits(1);
        assert!(column(&run, "settings", "key").contains(&"metadata.name".into()));
    }
    for (spec, keys) in [
        (
            "ingress: {kourier: {enabled: true}}",
            &["spec.ingress.istio.enabled", "spec.ingress.kourier.enabled"][..],
        ),
        ("manifests: [{URL: a}]", &["spec.manifests[0].URL"]),
        (
            "ingress: {istio: {enabled: true}, kourier: {enabled: false}}",
            &[],
        ),
        (
            "high-availability: {replicas: 2}, workloads: [{name: webhook}]",
            &[],
        ),
        ("config: {network: {}, gc: null}, security: {}", &[]),
    ] {
        let run = diff(TILL, &bare, &operator(spec)).exits(i32::from(!keys.is_empty()));
        assert_eq!(column(&run, "settings", "key"), keys, "{spec}");
    }
}

#[test]
fn a_patch_of_a_secret_is_not_printed() {
    let patch = |value| {
        operator(&format!(
            "patches: [{{target: {{kind: Secret}}, patch: {value}}}]"
        ))
    };
    let run = diff(TILL, &patch("hunter2"), &patch("hunter3")).exits(1);
    assert!(!run.screen().contains("hunter"));
}

#[test]
fn settings_that_are_invalid_on_both_sides_differ() {
    let with = |data: &str| DEFAULTS.replace("{revision-timeout-seconds: \"100\"}", data);
    diff(TILL, &with("[a]"), &with("[b]")).exits(2);
    diff(TILL, &with("[a]"), "").exits(1);
    diff(TILL, &DEFAULTS.replace('"', ""), DEFAULTS).exits(1);
}

#[test]
fn settings_with_a_wrong_header_get_an_error_and_are_not_deleted() {
    let pinned = operator("version: \"1.20\", config: {gc: {min-non-active-revisions: \"100\"}}");
    for (right, from, to) in [
        (DEFAULTS, "ConfigMap", "Configmap"),
        (DEFAULTS, "apiVersion: v1", "apiVersion: apps/v1"),
        (DEFAULTS, "apiVersion: v1", "apiVersion: v2"),
        (&pinned, "KnativeServing", "KnativeServng"),
        (&pinned, "operator.knative", "operators.knative"),
        (&pinned, "v1beta1", "v1"),
        (&pinned, "v1beta1", "v1alpha1"),
    ] {
        let wrong = right.replace(from, to);
        let run = diff(TILL, right, &wrong).exits(3);
        assert!(
            column(&run, "diagnostics", "file").contains(&"a.yaml".into()),
            "{to}"
        );
        assert!(column(&run, "changes", "action").is_empty(), "{to}");
        assert_eq!(column(&run, "settings", "key").len(), 1, "{to}");

        diff(TILL, &wrong, &wrong.replace("100", "200")).exits(3);
        diff(TILL, &wrong, "").exits(1);
        diff(&wrong, TILL, &format!("# A comment\n{TILL}")).exits(0);
    }
    let eventing = operator("").replace("KnativeServing", "KnativeEventing");
    diff(TILL, "", &eventing).exits(0);
}

/// Knative dropped DomainMapping v1alpha1 in 1.12, and the other kinds' v1alpha1 and v1beta1 in 0.19.
#[test]
fn an_api_version_is_accepted_up_to_the_release_that_dropped_it() {
    let mapping = format!("{TILL}---\n{HOST}");
    let service = TILL.replace("dev/v1", "dev/v1beta1");
    for (manifests, release, exit) in [
        (&mapping, "1.11", 0),
        (&mapping, "1.12", 3),
        (&service, "0.18", 0),
        (&service, "0.19", 3),
    ] {
        let scratch = change("", "", manifests);
        scratch
            .knplan(&format!("check --knative {release}"))
            .exits(exit);
    }
    let pinned = operator("version: \"0.18\"");
    diff(&pinned, &service, TILL).exits(0);
}

#[test]
fn an_object_that_only_the_pinned_release_may_accept_is_compared_as_written() {
    let old = "apiVersion: serving.knative.dev/v1alpha1\nkind: Service\nmetadata: {name: till}\n\
               spec: {runLatest: {configuration: {image: \"till:v1\"}}}\n";
    let new = TILL.replace(
        "      containers",
        "      colour: \":v1\"\n      containers",
    );
    for (release, text) in [("0.6", old), ("1.99", &new)] {
        let pinned = operator(&format!("version: \"{release}\""));
        let edited = text.replacen(":v1", ":v2", 1);
        for (base, head, action) in [
            ("", text, "add"),
            (text, &edited, "change"),
            (text, "", "delete"),
        ] {
            let run = diff(&pinned, base, head).exits(1);
            assert_eq!(column(&run, "changes", "action"), [action], "{release}");
        }
        diff(&pinned, text, &format!("# A comment\n{text}")).exits(0);
    }
    let pinned = operator("version: \"1.99\"");
    let run = diff(&pinned, TILL, &new).exits(1);
    assert_eq!(column(&run, "changes", "action"), ["change"]);
    diff(&pinned, TILL, &TILL.replace("image", "imag")).exits(3);
}

#[test]
fn what_an_unknown_release_may_allow_is_a_warning() {
    let gated = TILL.replace(
        "      containers",
        "      nodeSelector: {a: b}\n      containers",
    );
    let closed = "config: {features: {kubernetes.podspec-nodeselector: disabled}}";
    let word = "config: {network: {http-protocol: Upgraded}}";
    for (manifest, release, spec, exit) in [
        (gated.as_str(), "1.99", "", 0),
        (&gated, "1.99", closed, 3),
        (&gated, "1.20", "", 3),
        (TILL, "1.99", word, 0),
        (TILL, "1.20", word, 2),
    ] {
        let settings = operator(&format!("version: \"{release}\", {spec}"));
        change(&settings, "", manifest).knplan("check").exits(exit);
    }
}

#[test]
fn invalid_settings_do_not_stop_list() {
    let scratch = change(TILL, "", &DEFAULTS.replace("100", "soon"));
    let screen = scratch.knplan("list").exits(0).screen();
    assert!(screen.contains("shop/till") && screen.contains("would be refused"));
}

#[test]
fn a_reference_to_what_may_be_in_the_cluster_too_is_not_missing() {
    let read = |text: &str| {
        let documents = yaml::read(&Source::new("in.yaml", text.into())).into_iter();
        let manifests = documents.flatten();
        Vec::from_iter(manifests.map(|it| Manifest::new(it.value, it.origin, "default")))
    };
    let host = HOST.replace("v1alpha1", "v1beta1");
    let manifests = read(&format!("{host}---\n{}", TILL.replace("till", "tills")));
    for (elsewhere, is_missing) in [("", true), (TILL, false)] {
        let request = Request {
            manifests: manifests.clone(),
            elsewhere: read(elsewhere),
            ..Request::default()
        };
        let diagnostics = plan(request, None).unwrap().diagnostics;
        let mut codes = diagnostics.iter().map(|it| it.code);
        assert_eq!(codes.any(|it| it == Code::MissingReference), is_missing);
    }
}
