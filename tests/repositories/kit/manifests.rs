//! Small manifests, each a base object to which a test makes small changes.

use std::fmt::{self, Display};

use serde_json::{Value, json};

pub const ORIGIN: &str = "https://git.invalid/press/site.git";

/// It is displayed as block YAML, with one field to a line.
#[derive(Clone)]
pub struct Manifest(pub Value);

impl Manifest {
    /// Sets the field at a dotted path, and makes the maps on the way.
    pub fn set(mut self, path: &str, value: impl Into<Value>) -> Self {
        let mut field = &mut self.0;
        for key in path.split('.') {
            field = match key.parse::<usize>() {
                Ok(index) => &mut field[index],
                Err(_) => &mut field[key],
            };
        }
        *field = value.into();
        self
    }

    pub fn without(mut self, parent: &str, key: &str) -> Self {
        let parent = self
            .0
            .pointer_mut(&format!("/{}", parent.replace('.', "/")));
        parent.unwrap().as_object_mut().unwrap().remove(key);
        self
    }

    pub fn within(self, namespace: &str) -> Self {
        self.set("metadata.namespace", namespace)
    }

    pub fn annotated(mut self, key: &str, value: &str) -> Self {
        self.0["metadata"]["annotations"][key] = value.into();
        self
    }

    pub fn container(self, path: &str, value: impl Into<Value>) -> Self {
        self.set(&format!("spec.template.spec.containers.0.{path}"), value)
    }

    pub fn env(self, name: &str, value: &str) -> Self {
        self.container("env", json!([{"name": name, "value": value}]))
    }

    /// With a variable that Knative keeps for itself.
    pub fn refused(self) -> Self {
        self.env("K_SERVICE", "mine")
    }
}

impl Display for Manifest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", lines(&self.0).join("\n"))
    }
}

fn is_block(value: &Value) -> bool {
    match value {
        Value::Object(map) => !map.is_empty(),
        Value::Array(items) => !items.is_empty(),
        _ => false,
    }
}

fn is_plain(text: &str) -> bool {
    let words = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "./:_-".contains(it))
        && !text.ends_with(':')
        && !words.contains(&text.to_lowercase().as_str())
}

fn lines(value: &Value) -> Vec<String> {
    let mut all = Vec::new();
    match value {
        Value::Object(map) if is_block(value) => {
            for (key, field) in map {
                if is_block(field) {
                    all.push(format!("{key}:"));
                    all.extend(lines(field).iter().map(|line| format!("  {line}")));
                } else {
                    all.push(format!("{key}: {}", lines(field)[0]));
                }
            }
        }
        Value::Array(items) if is_block(value) => {
            for item in items {
                for (index, line) in lines(item).iter().enumerate() {
                    all.push(format!("{} {line}", if index == 0 { '-' } else { ' ' }));
                }
            }
        }
        Value::String(text) if is_plain(text) => all.push(text.clone()),
        _ => all.push(value.to_string()),
    }
    all
}

pub fn yaml(value: Value) -> Manifest {
    Manifest(value)
}

pub fn documents(manifests: &[Manifest]) -> String {
    let texts: Vec<String> = manifests.iter().map(Manifest::to_string).collect();
    texts.join("---\n")
}

pub fn object(api_version: &str, kind: &str, name: &str) -> Manifest {
    yaml(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}))
}

pub fn image(name: &str) -> String {
    format!("registry.example/app/{name}")
}

/// An entry of a kustomization's `images`.
pub fn retag(name: &str, tag: &str) -> Value {
    json!({"name": image(name), "newTag": tag})
}

pub fn service(name: &str, tag: &str) -> Manifest {
    let containers = json!([{"image": format!("{}:{tag}", image(name))}]);
    object("serving.knative.dev/v1", "Service", name)
        .set("spec.template.spec.containers", containers)
}

pub fn config_map(name: &str, data: Value) -> Manifest {
    let config_map = object("v1", "ConfigMap", name).within("flux-system");
    config_map.set("data", data)
}

pub fn secret(name: &str, data: Value) -> Manifest {
    let secret = object("v1", "Secret", name).within("flux-system");
    secret.set("stringData", data)
}

pub fn settings(name: &str, data: Value) -> Manifest {
    config_map(name, data).within("knative-serving")
}

/// It deploys `path` of this repository to the namespace `news` of the cluster `main`, and prunes.
pub fn application(name: &str, path: &str) -> Manifest {
    let spec = json!({
        "project": "default",
        "source": {"repoURL": ORIGIN, "targetRevision": "main", "path": path},
        "destination": {"name": "main", "namespace": "news"},
        "syncPolicy": {"automated": {"prune": true}},
    });
    let application = object("argoproj.io/v1alpha1", "Application", name);
    application.within("argocd").set("spec", spec)
}

pub fn application_set(generator: Value, template: &Manifest) -> Manifest {
    object("argoproj.io/v1alpha1", "ApplicationSet", "set")
        .within("argocd")
        .set("spec.generators", json!([generator]))
        .set(
            "spec.template.metadata.name",
            template.0["metadata"]["name"].clone(),
        )
        .set("spec.template.spec", template.0["spec"].clone())
}

/// A Flux Kustomization that prunes.
pub fn flux(name: &str, path: &str) -> Manifest {
    let spec = json!({
        "interval": "10m", "prune": true, "path": path,
        "sourceRef": {"kind": "GitRepository", "name": "flux-system"},
    });
    let kustomization = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name);
    kustomization.within("flux-system").set("spec", spec)
}

pub fn git_repository(name: &str, url: &str) -> Manifest {
    let spec = json!({"interval": "1m", "url": url, "ref": {"branch": "main"}});
    let source = object("source.toolkit.fluxcd.io/v1", "GitRepository", name);
    source.within("flux-system").set("spec", spec)
}

/// What `flux bootstrap` writes to `gotk-sync.yaml`.
pub fn flux_sync(folder: &str) -> String {
    documents(&[
        git_repository("flux-system", "ssh://git@git.invalid/press/site"),
        flux("flux-system", &format!("./{folder}")),
    ])
}

/// It follows every commit of a chart of this repository.
pub fn helm_release(name: &str, chart: &str) -> Manifest {
    let chart = json!({
        "chart": chart, "reconcileStrategy": "Revision",
        "sourceRef": {"kind": "GitRepository", "name": "flux-system"},
    });
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name)
        .within("flux-system")
        .set("spec.interval", "10m")
        .set("spec.chart.spec", chart)
}
