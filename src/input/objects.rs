//! A source's documents to manifests: lists are unpacked, and what is not a Kubernetes object is sorted out.

use std::cell::LazyCell;
use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic, nearest, quote};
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
        if strictness == Strictness::Found
            && !["kind", "knative"]
                .iter()
                .any(|word| source.text().contains(word))
        {
            return;
        }
        let faults_count = strictness == Strictness::Named || is_about_knative(source.text());
        let is_template = LazyCell::new(|| source.text().lines().any(has_template_action));
        let documents = yaml::read(source);
        if documents.is_empty() && strictness == Strictness::Named {
            let warning = Diagnostic::warning(
                Code::EmptyInput,
                format!("{} is empty", quote(source.name())),
            );
            self.diagnostics
                .push(warning.help("if a command wrote it, check that the command did not fail"));
        }
        for document in documents {
            match document {
                Ok(document) => {
                    let first = self.manifests.len();
                    self.unpack(document.value, document.origin, strictness, namespace);
                    // What a dropped document holds is not known.
                    let is_ours = self.manifests[first..].iter().any(|manifest| {
                        manifest.body["apiVersion"].str().contains("knative.dev")
                            || manifest.name().starts_with("config-")
                    });
                    let warnings = document.warnings.into_iter().filter(|warning| {
                        is_ours || (faults_count && warning.code == Code::DroppedDocument)
                    });
                    self.diagnostics.extend(warnings);
                }
                Err(fault) if faults_count => {
                    self.diagnostics.push(explain(fault, source, *is_template))
                }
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
            _ if value.map().contains("items") => (
                "this list has no `kind`, so it was probably cut short",
                "make the dump again",
            ),
            Value::Map(_) => (
                "this is not a Kubernetes object: it has no `kind`",
                "add `apiVersion` and `kind`, or leave the file out",
            ),
            _ => (
                "this is not a Kubernetes object",
                "a manifest is a map with `apiVersion`, `kind` and `metadata`",
            ),
        };
        if strictness == Strictness::Named {
            self.diagnostics.push(
                Diagnostic::error(Code::Syntax, problem.0)
                    .at(origin.key(&FieldPath::default()))
                    .help(problem.1),
            );
        }
    }
}

/// Whether this is meant for Knative Serving: a source, be it misspelt, or settings.
pub fn is_for_serving(manifest: &Manifest) -> bool {
    is_source(manifest) || is_settings(manifest)
}

pub fn is_source(manifest: &Manifest) -> bool {
    let group = manifest.body["apiVersion"]
        .str()
        .split('/')
        .next()
        .unwrap_or_default();
    let has_knative_spec =
        || manifest.body["spec"]["template"].exists() || manifest.body["spec"]["traffic"].exists();
    (group.len() > "serving".len() && nearest(group, ["serving.knative.dev"]).is_some())
        || (matches!(group, "" | "v1")
            && manifest.body["kind"].str() == "Service"
            && has_knative_spec())
}

pub(super) fn is_settings(manifest: &Manifest) -> bool {
    manifest.kind() == Some(Kind::KnativeServing) || !ConfigMaps::find([manifest], false).is_empty()
}

/// Goes by the text, which may not parse: does some `apiVersion` name Knative, or is this one of its ConfigMaps?
pub(super) fn is_about_knative(text: &str) -> bool {
    let value_of = |key: &'static str| {
        text.match_indices(key)
            .map(move |(at, _)| text[at + key.len()..].trim_start_matches([':', ' ', '"', '\'']))
    };
    value_of("apiVersion").any(|value| {
        value.starts_with("serving.knative.dev/") || value.starts_with("operator.knative.dev/")
    }) || (value_of("namespace").any(|value| value.starts_with("knative-serving"))
        && value_of("name").any(|value| value.starts_with("config-")))
}

/// Knative's own settings hold Go templates too, but always inside a string.
fn has_template_action(line: &str) -> bool {
    line.split_once("{{")
        .is_some_and(|(before, _)| !before.contains(['"', '\'', '#']))
}

/// Names the cause of a syntax error, where the text shows that it is not a slip of YAML.
fn explain(fault: Diagnostic, source: &Source, is_template: bool) -> Diagnostic {
    let Some(place) = fault.place.as_ref().filter(|_| fault.code == Code::Syntax) else {
        return fault;
    };
    // A parser often stumbles a line or two after the cause.
    let nearby = &source.text()[source.line_start(place.line().saturating_sub(2))..];
    let nearby = || nearby.lines().take(3);
    if is_template {
        fault.help(
            "this file is a template; fill it in first, as in `helm template . | knplan check -`",
        )
    } else if nearby().any(|line| line.starts_with("```")) {
        fault.help("remove the lines of backticks, which belong to Markdown")
    } else if nearby().any(|line| line.trim_start().starts_with("//")) {
        fault.help("remove the `//` comment; JSON has no comments, and YAML's start with `#`")
    } else if nearby().any(|line| line.contains('\u{A0}')) {
        fault.help("there is a no-break space (U+00A0) on this line or just above; replace it with a plain one")
    } else {
        fault
    }
}
