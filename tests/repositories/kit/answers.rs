//! The parts of knplan's JSON that the tests compare. Every list is sorted.

use serde_json::Value;

use crate::common::Run;

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("-")
}

fn is_service(object: &Value) -> bool {
    object["apiVersion"] == "serving.knative.dev/v1" && object["kind"] == "Service"
}

fn sorted(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = lines.collect();
    lines.sort();
    lines
}

impl Run {
    #[track_caller]
    pub fn list(&self, key: &str) -> Vec<Value> {
        match self.json()[key].take() {
            Value::Array(items) => items,
            _ => panic!("no list {key} in:\n{}", self.screen()),
        }
    }

    /// `ACTION NAMESPACE/NAME` for each Knative Service of a diff.
    pub fn changes(&self) -> Vec<String> {
        let changes = self.list("changes").into_iter().filter(is_service);
        sorted(changes.map(|change| {
            let [action, namespace, name] =
                ["action", "namespace", "name"].map(|key| text(&change[key]));
            format!("{action} {namespace}/{name}")
        }))
    }

    /// `NAMESPACE/NAME:TAG` for each Knative Service of `render --all`.
    pub fn services(&self) -> Vec<String> {
        let services = self.list("items").into_iter().filter(is_service);
        sorted(services.map(|service| {
            let [namespace, name] =
                ["namespace", "name"].map(|key| text(&service["metadata"][key]));
            let image = text(&service["spec"]["template"]["spec"]["containers"][0]["image"]);
            format!("{namespace}/{name}:{}", image.rsplit(':').next().unwrap())
        }))
    }

    /// The first Knative Service of `render --all`.
    pub fn service(&self) -> Value {
        self.list("items").into_iter().find(is_service).unwrap()
    }

    pub fn environments(&self) -> Vec<String> {
        let environments = self.list("environments").into_iter();
        sorted(environments.map(|environment| text(&environment["name"]).to_owned()))
    }

    /// Each file that is not planned, with ` (changed)` if it is.
    pub fn unplanned(&self) -> Vec<String> {
        sorted(self.list("unplanned").iter().map(|entry| {
            let mark = if entry["changed"] == true {
                " (changed)"
            } else {
                ""
            };
            format!("{}{mark}", text(&entry["file"]))
        }))
    }

    /// The changed files that have one of these states.
    #[track_caller]
    pub fn files(&self, states: &[&str]) -> Vec<String> {
        let files = self.list("files").into_iter();
        let wanted = files.filter(|it| states.contains(&text(&it["state"])));
        sorted(wanted.map(|it| text(&it["file"]).to_owned()))
    }

    pub fn reasons(&self) -> String {
        let entries = self.list("unplanned").into_iter();
        sorted(entries.map(|entry| text(&entry["reason"]).to_owned())).join("\n")
    }

    /// `SEVERITY[CODE]` for each warning and error.
    pub fn problems(&self) -> Vec<String> {
        let diagnostics = self.list("diagnostics").into_iter();
        let problems = diagnostics.filter(|diagnostic| diagnostic["severity"] != "note");
        sorted(problems.map(|it| format!("{}[{}]", text(&it["severity"]), text(&it["code"]))))
    }

    /// The file, message and help of every diagnostic with this code. There has to be one.
    #[track_caller]
    pub fn diagnostic_text(&self, code: &str) -> String {
        let diagnostics = self.list("diagnostics").into_iter();
        let lines = sorted(diagnostics.filter(|it| it["code"] == code).map(|it| {
            ["file", "message", "help"]
                .map(|key| text(&it[key]))
                .join(" ")
        }));
        assert!(!lines.is_empty(), "no {code} in:\n{}", self.screen());
        lines.join("\n")
    }

    /// `FILE:LINE` of each cause of a new Revision.
    pub fn causes(&self) -> Vec<String> {
        let consequences = self.list("consequences");
        let causes = consequences.iter().filter_map(|it| it["causes"].as_array());
        let place = |cause: &Value| format!("{}:{}", text(&cause["file"]), cause["line"]);
        sorted(causes.flatten().map(place))
    }
}
