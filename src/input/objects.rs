//! A source's documents to manifests: lists are unpacked, and what is not a Kubernetes object is sorted out.

use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic, nearest};
use crate::kube::{Kind, Manifest};
use crate::settings::ConfigMaps;
use crate::source::Source;
use crate::value::{FieldPath, Value};
use crate::yaml::{self, Origin};

#[derive(Clone, Default)]
pub struct Input {
    pub manifests: Vec<Manifest>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// The user named this file, so it must be readable and hold only objects.
    Named,
    /// It was found in a folder. Its faults count only if it has to do with Knative.
    Found,
}

impl Input {
    /// Objects that have no namespace get `namespace`.
    pub fn add(&mut self, source: &Arc<Source>, strictness: Strictness, namespace: &str) {
        // Most of the JSON and YAML in a repository is no manifest, and some of that is large.
        if strictness == Strictness::Found && !["kind", "knative"].iter().any(|word| source.text().contains(word)) {
            return;
        }
        let faults_count = strictness == Strictness::Named || is_about_knative(source.text());
        for document in yaml::read(source) {
            match document {
                Ok(document) => {
                    let first = self.manifests.len();
                    self.unpack(document.value, document.origin, strictness, namespace);
                    // What a dropped document holds is not known.
                    let is_ours = self.manifests[first..].iter().any(|manifest| {
                        manifest.body["apiVersion"].str().contains("knative.dev")
                            || manifest.name().starts_with("config-")
                    });
                    let warnings = document
                        .warnings
                        .into_iter()
                        .filter(|warning| is_ours || (faults_count && warning.code == Code::DroppedDocument));
                    self.diagnostics.extend(warnings);
                }
                Err(fault) if faults_count => self.diagnostics.push(explain_template(fault, source)),
                Err(_) => {}
            }
        }
    }

    pub fn append(&mut self, mut other: Self) {
        self.manifests.append(&mut other.manifests);
        self.diagnostics.append(&mut other.diagnostics);
    }

    fn unpack(&mut self, value: Value, origin: Origin, strictness: Strictness, namespace: &str) {
        let kind = value["kind"].str();
        let problem = match &value {
            Value::Null => return,
            _ if kind.ends_with("List") && value.map().contains("items") => {
                for (index, item) in value["items"].items().iter().enumerate() {
                    self.unpack(
                        item.clone(),
                        origin.inner(&FieldPath::of(&["items"]).index(index)),
                        strictness,
                        namespace,
                    );
                }
                return;
            }
            _ if !kind.is_empty() || value["apiVersion"].str().contains("knative.dev") => {
                return self.manifests.push(Manifest::new(value, origin, namespace));
            }
            // kubectl writes a list's `kind` after its items, so a dump that is cut between two is still sound YAML.
            _ if value.map().contains("items") => {
                ("this list has no `kind`, so it was probably cut short", "make the dump again")
            }
            Value::Map(_) => (
                "this is not a Kubernetes object: it has no `kind`",
                "add `apiVersion` and `kind`, or leave the file out",
            ),
            _ => ("this is not a Kubernetes object", "a manifest is a map with `apiVersion`, `kind` and `metadata`"),
        };
        if strictness == Strictness::Named {
            self.diagnostics
                .push(Diagnostic::error(Code::Syntax, problem.0).at(origin.key(&FieldPath::default())).help(problem.1));
        }
    }
}

/// Whether this is meant for Knative Serving: a source, be it misspelt, or settings.
pub fn is_for_serving(manifest: &Manifest) -> bool {
    is_source(manifest) || is_settings(manifest)
}

pub fn is_source(manifest: &Manifest) -> bool {
    let group = manifest.body["apiVersion"].str().split('/').next().unwrap_or_default();
    let has_knative_spec = || manifest.body["spec"]["template"].exists() || manifest.body["spec"]["traffic"].exists();
    (group.len() > "serving".len() && nearest(group, ["serving.knative.dev"]).is_some())
        || (matches!(group, "" | "v1") && manifest.body["kind"].str() == "Service" && has_knative_spec())
}

pub(super) fn is_settings(manifest: &Manifest) -> bool {
    manifest.kind() == Some(Kind::KnativeServing) || !ConfigMaps::find([manifest], false).is_empty()
}

/// Goes by the text, which may not parse: does some `apiVersion` name Knative, or is this one of its ConfigMaps?
pub(super) fn is_about_knative(text: &str) -> bool {
    let value_of = |key: &'static str| {
        text.match_indices(key).map(move |(at, _)| text[at + key.len()..].trim_start_matches([':', ' ', '"', '\'']))
    };
    value_of("apiVersion")
        .any(|value| value.starts_with("serving.knative.dev/") || value.starts_with("operator.knative.dev/"))
        || (value_of("namespace").any(|value| value.starts_with("knative-serving"))
            && value_of("name").any(|value| value.starts_with("config-")))
}

fn explain_template(fault: Diagnostic, source: &Source) -> Diagnostic {
    // Knative's own settings hold Go templates too, but always inside a string.
    let is_action = |line: &str| line.split_once("{{").is_some_and(|(before, _)| !before.contains(['"', '\'', '#']));
    if fault.code == Code::Syntax && source.text().lines().any(is_action) {
        fault.help("this file is a template; fill it in first, as in `helm template . | knplan check -`")
    } else {
        fault
    }
}
