//! Random repositories with two stages, in which every kind of file has an effect on some build.

use serde_json::Value;

use crate::repositories::kit::*;

pub const STAGES: [&str; 2] = ["dev", "prod"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// `kubectl apply -R -f k8s`.
    Plain,
    /// `feed/overlays/STAGE`, each applied with `platform`.
    Overlays,
    /// `charts/cart` with `values-STAGE.yaml`, each applied with `platform`.
    Chart,
    /// The Applications in `argo`, several to a cluster.
    Argo,
}

const TEMPLATE: &str = r#"apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: {{ include "cart.name" . }}
  namespace: {{ .Values.namespace }}
spec:
  template:
    metadata:
      annotations:
        checksum/config: {{ include "common.checksum" . | quote }}
    spec:
      containers:
      - image: registry.example/app/cart:{{ tpl .Values.tag . }}
        envFrom:
        - configMapRef:
            name: {{ .Values.options }}
"#;

const HELPER: &str = r#"{{- define "cart.name" -}}
cart
{{- end }}
"#;

const LIBRARY: &str = r#"{{- define "common.checksum" -}}
{{ (.Files.Glob "config/*").AsConfig | sha256sum }}
{{- end }}
"#;

pub fn write(repo: &Repo, layout: Layout, random: &mut Random) {
    repo.put("README.md", "# Site\n\nowner: press\n");
    repo.put("scripts/release.sh", "#!/bin/sh\nTAG=v1\ngit tag $TAG\n");
    match layout {
        Layout::Plain => {
            repo.put("k8s/mail.yaml", mail().within("news"));
            repo.put("k8s/shop/till.yml", service("till", "v1").within("shop"));
            put_each(repo, "k8s/platform", &platform(&["news", "shop"]));
            put_each(repo, "k8s/options", &[options("news")]);
            put_each(repo, "k8s/hosts", &[host("mail", "news")]);
        }
        Layout::Overlays => {
            overlays(repo, random);
            unit(repo, "platform", &platform(&["news"]), random);
        }
        Layout::Chart => {
            chart(repo, random);
            unit(repo, "platform", &platform(&["news", "shop"]), random);
        }
        Layout::Argo => applications(repo, random),
    }
}

fn mail() -> Manifest {
    service("mail", "v1")
        .container("envFrom", json!([{"configMapRef": {"name": "options"}}]))
        .set("spec.template.spec.timeoutSeconds", 200)
}

fn options(namespace: &str) -> Manifest {
    config_map("options", json!({"MODE": "calm"})).within(namespace)
}

fn quota(namespace: &str) -> Manifest {
    let quota = object("v1", "ResourceQuota", "budget").within(namespace);
    quota.set("spec.hard.pods", 10)
}

fn host(target: &str, namespace: &str) -> Manifest {
    let name = format!("{target}.press.example");
    let to = json!({"apiVersion": "serving.knative.dev/v1", "kind": "Service", "name": target});
    let mapping = object("serving.knative.dev/v1beta1", "DomainMapping", &name);
    mapping.within(namespace).set("spec.ref", to)
}

fn cluster_settings() -> [Manifest; 2] {
    let claims = json!({"autocreate-cluster-domain-claims": "true"});
    [
        settings("config-defaults", json!({"container-concurrency": "10"})),
        settings("config-network", claims),
    ]
}

fn platform(namespaces: &[&str]) -> Vec<Manifest> {
    let quotas = namespaces.iter().map(|it| quota(it));
    quotas.chain(cluster_settings()).collect()
}

/// Returns the files' names.
fn put_each(repo: &Repo, folder: &str, manifests: &[Manifest]) -> Vec<String> {
    let put = |manifest: &Manifest| {
        let part = |key| manifest.0["metadata"][key].as_str().unwrap_or("any");
        let name = format!("{}-{}.yaml", part("name"), part("namespace"));
        repo.put(&format!("{folder}/{name}"), manifest);
        name
    };
    manifests.iter().map(put).collect()
}

/// Plain files, or a kustomization.
fn unit(repo: &Repo, folder: &str, manifests: &[Manifest], random: &mut Random) {
    let files = put_each(repo, folder, manifests);
    if random.one_in(2) {
        repo.kustomization(folder, json!({"resources": files}));
    }
}

fn set_field(path: &str, value: impl Into<Value>) -> Manifest {
    let path = format!("/spec/template/spec/{path}");
    yaml(json!([{"op": "add", "path": path, "value": value.into()}]))
}

fn overlays(repo: &Repo, random: &mut Random) {
    let file = random.pick(&["service.yaml", "feed.ksvc"]);
    let from = json!([{"configMapRef": {"name": "feed"}}]);
    let feed = service("feed", "v1").container("envFrom", from);
    repo.put(&format!("feed/base/{file}"), feed);
    repo.put("feed/base/feed.env", "MODE=calm\nSIZE=10\n");
    repo.put("feed/base/README.md", "owner: press\n");
    let generators = json!([{"name": "feed", "envs": ["feed.env"]}]);
    let base = json!({"resources": [file], "configMapGenerator": generators});
    repo.kustomization("feed/base", base);

    let patch = |file| json!([{"path": file, "target": {"kind": "Service"}}]);
    let component = json!({
        "apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component",
        "patches": patch("timeout.yaml"),
    });
    repo.kustomization("feed/slow", component);
    repo.put("feed/slow/timeout.yaml", set_field("timeoutSeconds", 200));

    // Its path is relative to the kustomization that uses it.
    let transformer = object("builtin", "PatchTransformer", "port")
        .set("path", "port.yaml")
        .set("target.kind", "Service");
    repo.put("feed/edits/transformer.yaml", transformer);
    repo.kustomization("feed/edits", json!({"resources": ["transformer.yaml"]}));

    let lucky = random.pick(&STAGES);
    for stage in STAGES {
        let folder = format!("feed/overlays/{stage}");
        let mut overlay = json!({"namespace": "news", "resources": ["../../base"]});
        let mut has = |key: &str, value: Value| {
            let is_wanted = stage == lucky || random.one_in(2);
            is_wanted.then(|| overlay[key] = value).is_some()
        };
        has("components", json!(["../../slow"]));
        has("images", json!([retag("feed", "v3")]));
        if has("patches", patch("load.yaml")) {
            let patch = set_field("containerConcurrency", 20);
            repo.put(&format!("{folder}/load.yaml"), patch);
        }
        if has("transformers", json!(["../../edits"])) {
            let patch = set_field("containers/0/ports", json!([{"containerPort": 3000}]));
            repo.put(&format!("{folder}/port.yaml"), patch);
        }
        repo.kustomization(&folder, overlay);
    }
}

fn chart(repo: &Repo, random: &mut Random) {
    let library = if random.one_in(3) {
        let from =
            json!([{"name": "common", "version": "0.1.0", "repository": "file://../common"}]);
        repo.empty_chart("charts/cart", from);
        "charts/common"
    } else {
        repo.empty_chart("charts/cart", json!([]));
        "charts/cart/charts/common"
    };
    let about = "apiVersion: v2\nname: common\nversion: 0.1.0\ntype: library\n";
    repo.put(&format!("{library}/Chart.yaml"), about);
    repo.put(&format!("{library}/templates/_checksum.tpl"), LIBRARY);
    let values = "namespace: shop\noptions: options\ntag: '{{ .Files.Get \"VERSION\" | trim }}'\n";
    for (file, text) in [
        ("templates/service.yaml", TEMPLATE),
        ("templates/_helpers.tpl", HELPER),
        ("config/cart.ini", "MODE=calm\nSIZE=10\n"),
        ("VERSION", "v1\n"),
        ("README.md", "owner: press\n"),
        ("values.yaml", values),
        ("values-dev.yaml", "namespace: news\n"),
        ("values-prod.yaml", "namespace: shop\ntag: v3\n"),
    ] {
        repo.put(&format!("charts/cart/{file}"), text);
    }
}

fn applications(repo: &Repo, random: &mut Random) {
    overlays(repo, random);
    chart(repo, random);
    unit(repo, "mail", &[mail()], random);
    unit(repo, "hosts", &[host("mail", "news")], random);
    unit(repo, "settings", &cluster_settings(), random);
    unit(repo, "quotas", &[quota("news"), quota("shop")], random);
    unit(repo, "options", &[options("news"), options("shop")], random);
    let till = [service("till", "v1").within("shop"), host("till", "shop")];
    unit(repo, "till", &till, random);

    // One cluster has it all, so that nothing is left over for the layout.
    let lucky = random.pick(&STAGES);
    for stage in STAGES {
        let overlay = format!("feed/overlays/{stage}");
        for (name, path, namespace, is_needed) in [
            ("feed", overlay.as_str(), "news", true),
            ("cart", "charts/cart", "shop", true),
            ("settings", "settings", "knative-serving", true),
            ("options", "options", "default", true),
            ("quotas", "quotas", "default", false),
            ("mail", "mail", "news", true),
            ("hosts", "hosts", "default", false),
            ("till", "till", "default", false),
        ] {
            if !is_needed && stage != lucky && random.one_in(2) {
                continue;
            }
            let destination = json!({"name": stage, "namespace": namespace});
            let mut application =
                application(&format!("{name}-{stage}"), path).set("spec.destination", destination);
            if name == "cart" {
                let files = json!([format!("values-{stage}.yaml")]);
                application = application.set("spec.source.helm.valueFiles", files);
            }
            repo.put(&format!("argo/{name}-{stage}.yaml"), application);
        }
    }
}
