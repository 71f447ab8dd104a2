//! What a checkout deploys, by the real kustomize and Helm run on a full copy. Of knplan it uses only the YAML reader.

use std::collections::BTreeMap;

use knplan::source::Source;
use serde_json::Value;

use super::site::{Layout, STAGES};
use crate::repositories::kit::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tool {
    Kustomize,
    Helm,
    Kubectl,
}

/// One build, and where its output goes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unit {
    environment: String,
    path: String,
    release: String,
    namespace: String,
    values: Vec<String>,
    /// Argo CD tells the tool by the files that it finds, and a script always runs the same.
    tool: Option<Tool>,
    /// Argo CD's own rules say what becomes of the objects when one of these changes.
    ownership: Value,
}

#[derive(Debug, PartialEq)]
pub struct Truth {
    pub units: Vec<Unit>,
    /// By environment, sorted.
    pub objects: BTreeMap<String, Vec<Value>>,
}

impl Truth {
    /// The error is that of the first build to fail.
    pub fn of(repo: &Repo, layout: Layout) -> Result<Self, String> {
        repo.sh("rm -rf ../full && mkdir ../full && cp -R * ../full");
        let units = units(repo, layout)?;
        let mut objects: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        let mut outputs = BTreeMap::new();
        for unit in &units {
            let line = command(repo, unit);
            let run = outputs
                .entry(line.clone())
                .or_insert_with(|| repo.run(&format!("cd ../full && {line}")));
            if run.code != 0 {
                return Err(format!("{line}: {}", run.stderr));
            }
            for mut object in read(&run.stdout)? {
                if object["metadata"].is_object() && object["metadata"]["namespace"].is_null() {
                    object["metadata"]["namespace"] = json!(unit.namespace);
                }
                let environment = objects.entry(unit.environment.clone());
                environment.or_default().push(object);
            }
        }
        for all in objects.values_mut() {
            all.sort_by_key(Value::to_string);
        }
        Ok(Self { units, objects })
    }

    /// Serving's objects and settings.
    pub fn knative_objects(&self) -> Vec<(&String, &Value)> {
        let mut found = Vec::new();
        for (environment, objects) in &self.objects {
            let ours = objects.iter().filter(|it| is_knatives(it));
            found.extend(ours.map(|it| (environment, it)));
        }
        found
    }

    /// Whether a new file has a Knative object that no build gives. Someone may apply that by hand.
    pub fn leaves_out_a_new_file(&self, repo: &Repo) -> bool {
        let built: Vec<_> = self.objects.values().flatten().map(identity).collect();
        let files =
            repo.sh("git diff --name-only --no-renames --diff-filter=A HEAD; git ls-files -o");
        let objects = files.lines().flat_map(|file| read(&repo.read(file)));
        objects
            .flatten()
            .any(|it| is_knatives(&it) && !built.contains(&identity(&it)))
    }

    /// A builder may print what is no object at all.
    pub fn has_only_objects(&self) -> bool {
        let mut all = self.objects.values().flatten().flat_map(identity);
        all.all(Value::is_string)
    }

    pub fn has_the_owners_of(&self, other: &Self) -> bool {
        let owners = |truth: &Self| -> Vec<_> {
            let units = truth.units.iter();
            units
                .map(|it| (it.environment.clone(), it.ownership.clone()))
                .collect()
        };
        owners(self) == owners(other)
    }
}

fn is_knatives(object: &Value) -> bool {
    text(&object["apiVersion"]).starts_with("serving.knative.dev/")
        || object["metadata"]["namespace"] == "knative-serving"
}

fn identity(object: &Value) -> [&Value; 3] {
    [
        &object["apiVersion"],
        &object["kind"],
        &object["metadata"]["name"],
    ]
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn read(output: &str) -> Result<Vec<Value>, String> {
    let mut objects = Vec::new();
    for document in knplan::yaml::read(&Source::new("output", output.into())) {
        let document = document.map_err(|error| format!("not YAML: {}", error.message))?;
        objects.push(serde_json::to_value(&document.value).unwrap());
    }
    objects.retain(|it| !it.is_null());
    Ok(objects)
}

fn print_manifests(folder: &str, is_recursive: bool) -> String {
    let depth = if is_recursive { "" } else { "-maxdepth 1" };
    let files = format!("find {folder} {depth} -name '*.yaml' -o -name '*.yml' | sort");
    format!("for file in $({files}); do echo ---; cat $file; done")
}

fn command(repo: &Repo, unit: &Unit) -> String {
    let Unit { path, .. } = unit;
    let has = |name| repo.path(&format!("{path}/{name}")).is_file();
    let found = if has("kustomization.yaml") || has("kustomization.yml") {
        Tool::Kustomize
    } else if has("Chart.yaml") {
        Tool::Helm
    } else {
        Tool::Kubectl
    };
    match unit.tool.unwrap_or(found) {
        Tool::Kustomize => format!("kustomize build {path}"),
        Tool::Helm => {
            let values = String::from_iter(unit.values.iter().map(|it| format!(" -f {it}")));
            format!(
                "cd {path} && if grep -q file:// Chart.yaml && ! test -f Chart.lock; \
                 then helm dependency build --skip-refresh >&2; fi && helm template {} . -n {}{values}",
                unit.release, unit.namespace,
            )
        }
        Tool::Kubectl => {
            // Argo CD reads no subfolders unless it is told to.
            let print = print_manifests(path, unit.ownership.is_null());
            format!("test -d {path} && {print}")
        }
    }
}

fn units(repo: &Repo, layout: Layout) -> Result<Vec<Unit>, String> {
    let unit = |environment: &str, path: &str, tool| Unit {
        environment: environment.into(),
        path: path.into(),
        release: "cart".into(),
        namespace: "default".into(),
        tool,
        ..Unit::default()
    };
    let mut units = Vec::new();
    for stage in STAGES {
        let own = match layout {
            Layout::Plain => return Ok(vec![unit("", "k8s", Some(Tool::Kubectl))]),
            Layout::Argo => return applications(repo),
            Layout::Overlays => {
                let folder = format!("feed/overlays/{stage}");
                unit(&folder, &folder, Some(Tool::Kustomize))
            }
            Layout::Chart => Unit {
                values: vec![format!("values-{stage}.yaml")],
                ..unit(
                    &format!("charts/cart/{stage}"),
                    "charts/cart",
                    Some(Tool::Helm),
                )
            },
        };
        units.extend([unit(&own.environment, "platform", None), own]);
    }
    Ok(units)
}

fn applications(repo: &Repo) -> Result<Vec<Unit>, String> {
    let mut units = Vec::new();
    let root = Unit {
        path: "argo".into(),
        ..Unit::default()
    };
    let run = repo.run(&command(repo, &root));
    if run.code != 0 {
        return Err(run.stderr);
    }
    for application in read(&run.stdout)? {
        let spec = &application["spec"];
        let (source, destination) = (&spec["source"], &spec["destination"]);
        if application["apiVersion"] != "argoproj.io/v1alpha1"
            || application["kind"] != "Application"
            || source["repoURL"] != ORIGIN
        {
            continue;
        }
        let required = |value: &Value| {
            let found = value.as_str().map(String::from);
            found.ok_or_else(|| format!("Argo CD refuses {application}"))
        };
        let files = source["helm"]["valueFiles"].as_array();
        let name = required(&application["metadata"]["name"])?;
        units.push(Unit {
            environment: required(&destination["name"])?,
            path: required(&source["path"])?,
            namespace: destination["namespace"]
                .as_str()
                .unwrap_or("default")
                .into(),
            values: files.into_iter().flatten().map(text).collect(),
            tool: None,
            ownership: json!([name, spec["syncPolicy"], source["targetRevision"]]),
            release: name,
        });
    }
    units.sort_by(|one, other| one.release.cmp(&other.release));
    Ok(units)
}
