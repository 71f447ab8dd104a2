//! The files that say what a model deploys, in each layout.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde_json::Value;

use super::model::{Layout, Model, Team};
use crate::repositories::kit::*;

const TEMPLATE: &str = "\
{{- range $name, $app := .Values.apps }}
{{- if $app.enabled }}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ $.Values.namespace | default $.Release.Namespace }}
spec:
  template:
    spec:
      containers:
      - image: registry.example/app/{{ $name }}:{{ $app.tag }}
        env:
        - {name: MODE, value: {{ $app.mode }}}
{{- end }}
{{- end }}
";

pub fn files(model: &Model) -> BTreeMap<String, String> {
    let mut files = BTreeMap::from([("README.md".to_owned(), "# Site\n".to_owned())]);
    for team in &model.teams {
        let mut writer = Writer {
            team,
            files: &mut files,
        };
        match team.layout {
            Layout::Plain | Layout::Folders => writer.folders(),
            Layout::Overlays => writer.overlays(),
            Layout::Chart => writer.chart_with_values_files(),
            Layout::Applications => writer.applications(),
            Layout::ApplicationSet => writer.application_set(),
            Layout::FluxVariables => writer.flux_variables(),
            Layout::HelmReleases => writer.helm_releases(),
        }
    }
    files
}

struct Writer<'a> {
    team: &'a Team,
    files: &'a mut BTreeMap<String, String>,
}

impl Writer<'_> {
    fn put_at_top(&mut self, name: &str, content: impl Display) {
        let comment = if self.team.has_comments {
            "# Reviewed.\n"
        } else {
            ""
        };
        self.files
            .insert(name.to_owned(), format!("{comment}{content}"));
    }

    fn put(&mut self, name: &str, content: impl Display) {
        self.put_at_top(&format!("{}/{name}", self.team.folder), content);
    }

    fn service(&self, app: &str, tag: &str) -> Manifest {
        service(app, tag).env("MODE", &self.team.apps[app].mode)
    }

    /// A file for each Service of a stage, or one for them all.
    fn folders(&mut self) {
        let team = self.team;
        for (stage, members) in &team.stages {
            let mut together = Vec::new();
            for app in members.keys() {
                let service = self.service(app, &team.tag(stage, app));
                let service = service.within(&team.namespace(stage));
                if team.is_other_form {
                    together.push(service);
                } else {
                    self.put(&format!("{stage}/{app}.yaml"), service);
                }
            }
            if !together.is_empty() {
                self.put(&format!("{stage}/all.yml"), documents(&together));
            }
        }
    }

    fn bases(&mut self) {
        for (name, app) in &self.team.apps {
            self.put(
                &format!("apps/{name}/service.yaml"),
                self.service(name, &app.tag),
            );
            let kustomization = yaml(json!({"resources": ["service.yaml"]}));
            self.put(&format!("apps/{name}/kustomization.yaml"), kustomization);
        }
    }

    /// An override is an entry of `images`, or a patch.
    fn overlays(&mut self) {
        self.bases();
        let team = self.team;
        for (stage, members) in &team.stages {
            let (mut resources, mut images, mut patches) = (vec![], vec![], vec![]);
            for (app, tag) in members {
                resources.push(format!("../../apps/{app}"));
                let Some(tag) = tag else { continue };
                if team.is_other_form {
                    let path = "/spec/template/spec/containers/0/image";
                    let value = format!("{}:{tag}", image(app));
                    let patch = json!([{"op": "replace", "path": path, "value": value}]);
                    self.put(&format!("overlays/{stage}/{app}.yaml"), yaml(patch));
                    patches.push(json!({"path": format!("{app}.yaml"), "target": {"name": app}}));
                } else {
                    images.push(retag(app, tag));
                }
            }
            let kustomization = json!({
                "namespace": team.namespace(stage), "resources": resources,
                "images": images, "patches": patches,
            });
            self.put(
                &format!("overlays/{stage}/kustomization.yaml"),
                yaml(kustomization),
            );
        }
    }

    /// By default it deploys nothing.
    fn chart(&mut self) {
        let mut apps = json!({});
        for (name, app) in &self.team.apps {
            apps[name] = json!({"enabled": false, "tag": app.tag, "mode": app.mode});
        }
        self.put(
            "chart/Chart.yaml",
            "apiVersion: v2\nname: chart\nversion: 0.1.0\n",
        );
        self.put("chart/values.yaml", yaml(json!({"apps": apps})));
        self.put("chart/templates/services.yaml", TEMPLATE);
    }

    fn values(&self, stage: &str) -> Value {
        let mut apps = json!({});
        for (app, tag) in &self.team.stages[stage] {
            apps[app]["enabled"] = json!(true);
            if let Some(tag) = tag {
                apps[app]["tag"] = json!(tag);
            }
        }
        json!({"apps": apps, "namespace": self.team.namespace(stage)})
    }

    /// The values are the chart's own, or those of another that depends on it.
    fn chart_with_values_files(&mut self) {
        self.chart();
        for stage in self.team.stages.keys() {
            let values = self.values(stage);
            if self.team.is_other_form {
                let chart = json!({
                    "apiVersion": "v2", "name": "site", "version": "0.1.0",
                    "dependencies": [{"name": "chart", "version": "0.1.0", "repository": "file://../chart"}],
                });
                self.put("site/Chart.yaml", yaml(chart));
                self.put("site/values.yaml", "{}\n");
                self.put(
                    &format!("site/values.{stage}.yaml"),
                    yaml(json!({"chart": values})),
                );
            } else {
                self.put(&format!("chart/values-{stage}.yaml"), yaml(values));
            }
        }
    }

    fn application(&self, name: &str, path: &str, stage: &str) -> Manifest {
        let destination = json!({"name": stage, "namespace": self.team.namespace(stage)});
        application(name, &format!("{}/{path}", self.team.folder))
            .set("spec.destination", destination)
    }

    /// One for each app of a stage over its base, or one for each stage over the chart.
    fn applications(&mut self) {
        let team = self.team;
        for (stage, members) in &team.stages {
            if team.is_other_form {
                self.chart();
                let name = format!("{}-{stage}", team.name);
                let application = self.application(&name, "chart", stage);
                let application =
                    application.set("spec.source.helm.valuesObject", self.values(stage));
                self.put_at_top(&format!("argo/{name}.yaml"), application);
                continue;
            }
            self.bases();
            for (app, tag) in members {
                let name = format!("{app}-{stage}");
                let mut application = self.application(&name, &format!("apps/{app}"), stage);
                if let Some(tag) = tag {
                    let images = json!([format!("{}:{tag}", image(app))]);
                    application = application.set("spec.source.kustomize.images", images);
                }
                self.put_at_top(&format!("argo/{name}.yaml"), application);
            }
        }
    }

    /// A list with the default templates, or git files with Go's.
    fn application_set(&mut self) {
        self.bases();
        let team = self.team;
        let mut elements = Vec::new();
        for (stage, members) in &team.stages {
            for app in members.keys() {
                let element = json!({"app": app, "stage": stage, "tag": team.tag(stage, app)});
                if team.is_other_form {
                    self.put(&format!("stages/{stage}/{app}.yaml"), yaml(element.clone()));
                }
                elements.push(element);
            }
        }
        let template = self
            .application("{{app}}-{{stage}}", "apps/{{app}}", "{{stage}}")
            .set(
                "spec.source.kustomize.images",
                json!([image("{{app}}:{{tag}}")]),
            );
        let text = if team.is_other_form {
            let files = json!([{"path": format!("{}/stages/*.yaml", team.folder)}]);
            let generator = json!({"git": {"repoURL": ORIGIN, "revision": "main", "files": files}});
            let set = application_set(generator, &template).set("spec.goTemplate", true);
            set.set("metadata.name", &*team.name)
                .to_string()
                .replace("{{", "{{.")
        } else {
            let set = application_set(json!({"list": {"elements": elements}}), &template);
            set.set("metadata.name", &*team.name).to_string()
        };
        self.put_at_top(&format!("argo/{}.yaml", team.name), text);
    }

    fn put_in_cluster(&mut self, stage: &str, name: &str, manifests: &[Manifest]) {
        let cluster = format!("clusters/{stage}");
        self.files
            .insert(format!("{cluster}/sync.yaml"), flux_sync(&cluster));
        self.put_at_top(&format!("{cluster}/{name}.yaml"), documents(manifests));
    }

    /// The variables are in the Kustomization, or in a ConfigMap.
    fn flux_variables(&mut self) {
        let team = self.team;
        for (name, app) in &team.apps {
            let service = self.service(name, &format!("${{TAG:={}}}", app.tag));
            self.put(&format!("apps/{name}/service.yaml"), service);
        }
        for (stage, members) in &team.stages {
            for (app, tag) in members {
                let mut variables = json!({"STAGE": stage});
                if let Some(tag) = tag {
                    variables["TAG"] = json!(tag);
                }
                let owner = flux(app, &format!("./{}/apps/{app}", team.folder))
                    .set("spec.targetNamespace", team.namespace(stage));
                let manifests = if team.is_other_form {
                    let from = json!([{"kind": "ConfigMap", "name": app}]);
                    let owner = owner.set("spec.postBuild.substituteFrom", from);
                    vec![owner, config_map(app, variables)]
                } else {
                    vec![owner.set("spec.postBuild.substitute", variables)]
                };
                self.put_in_cluster(stage, app, &manifests);
            }
        }
    }

    /// The values are in the HelmRelease, or in a ConfigMap.
    fn helm_releases(&mut self) {
        self.chart();
        let team = self.team;
        for stage in team.stages.keys() {
            let release = helm_release(&team.name, &format!("./{}/chart", team.folder));
            let manifests = if team.is_other_form {
                let from = json!([{"kind": "ConfigMap", "name": team.name}]);
                let data = json!({"values.yaml": yaml(self.values(stage)).to_string()});
                vec![
                    release.set("spec.valuesFrom", from),
                    config_map(&team.name, data),
                ]
            } else {
                vec![release.set("spec.values", self.values(stage))]
            };
            self.put_in_cluster(stage, &team.name, &manifests);
        }
    }
}
