//! Turns a file's YAML documents into manifests. Lists are unpacked, and documents that are not Kubernetes objects are
//! dropped.

use std::cell::LazyCell;
use std::sync::Arc;

use super::hints::ContentHints;
use crate::diagnostic::{Code, Diagnostic, nearest, quote};
use crate::kube::{Kind, Manifest};
use crate::settings::is_settings;
use crate::source::Source;
use crate::value::{FieldPath, Value};
use crate::yaml::{self, Origin};

const GROUP: &str = "serving.knative.dev";

#[derive(Clone, Default)]
pub struct Input {
    pub manifests: Vec<Manifest>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    /// The user named this file, so it must be readable and hold only objects.
    Named,
    /// It was found in a folder. Its errors count only if it has to do with Knative.
    Found,
}

impl Input {
    /// Objects that have no namespace get `namespace`.
    pub fn add(&mut self, source: &Arc<Source>, strictness: Strictness, namespace: &str) {
        let text = source.text();
        // Most of the JSON and YAML in a repository is no manifest, and some of that is large.
        if strictness == Strictness::Found && !text.contains("kind") && !text.contains("knative") {
            return;
        }
        let defines_knative = LazyCell::new(|| ContentHints::of(text).defines_knative());
        let errors_count = || strictness == Strictness::Named || *defines_knative;
        let is_template = LazyCell::new(|| text.lines().any(has_template_action));
        let documents = yaml::read(source);
        if documents.is_empty() && strictness == Strictness::Named {
            let message = format!("{} is empty", quote(source.name()));
            let help = "if a command wrote it, check that the command did not fail";
            self.diagnostics
                .push(Diagnostic::warning(Code::EmptyInput, message).help(help));
        }
        for document in documents {
            let document = match document {
                Ok(document) => document,
                Err(error) if errors_count() => {
                    self.diagnostics.push(explain(error, source, *is_template));
                    continue;
                }
                Err(_) => continue,
            };
            if let Some(error) = false_indentation(&document.value, &document.origin)
                && errors_count()
            {
                self.diagnostics.push(error);
                continue;
            }
            let first = self.manifests.len();
            self.unpack(document.value, document.origin, strictness, namespace);
            let is_knative = self.manifests[first..].iter().any(may_be_knatives);
            for warning in document.warnings {
                // A dropped document, or an object that a missing `---` merged into the next, may have been anything.
                let hides_an_object = warning.code == Code::DroppedDocument
                    || (warning.code == Code::DuplicateKey && is_about_a_header(&warning));
                if is_knative || (hides_an_object && errors_count()) {
                    self.diagnostics.push(warning);
                }
            }
        }
    }

    pub fn append(&mut self, mut other: Self) {
        self.manifests.append(&mut other.manifests);
        self.diagnostics.append(&mut other.diagnostics);
    }

    fn unpack(&mut self, value: Value, origin: Origin, strictness: Strictness, namespace: &str) {
        let kind = value["kind"].str();
        if kind.ends_with("List") && value.map().contains("items") {
            for (index, item) in value["items"].items().iter().enumerate() {
                let item_origin = origin.inner(&FieldPath::of(&["items"]).index(index));
                self.unpack(item.clone(), item_origin, strictness, namespace);
            }
            return;
        }
        let has_type = !kind.is_empty() || value["apiVersion"].str().contains("knative.dev");
        let manifest = Manifest::new(value, origin, namespace);
        if has_type || is_settings(&manifest) {
            self.manifests.push(manifest);
        } else if manifest.body.exists() && strictness == Strictness::Named {
            let place = manifest.origin.key(&FieldPath::default());
            self.diagnostics
                .push(not_an_object(&manifest.body).at(place));
        }
    }
}

/// Whether this is meant for Knative Serving: one of the kinds that users write, or settings, even if misspelt.
pub(crate) fn is_for_serving(manifest: &Manifest) -> bool {
    is_serving_object(manifest) || is_settings(manifest)
}

pub(crate) fn is_serving_object(manifest: &Manifest) -> bool {
    let api_version = manifest.body["apiVersion"].str();
    let group = api_version.split('/').next().unwrap_or_default();
    // `eventing.knative.dev` is close enough to pass for a typo, so the kind has to match too.
    let is_its_kind = |kind: &Kind| kind.is_serving() && kind.name() == manifest.body["kind"].str();
    let spec = &manifest.body["spec"];
    let is_misspelt = || {
        Kind::ALL.iter().any(is_its_kind)
            && match api_version {
                "" | "v1" => spec["template"].exists() || spec["traffic"].exists(),
                _ => group.contains('.') && nearest(group, [GROUP]).is_some(),
            }
    };
    (group == GROUP && !is_settings(manifest))
        || is_misspelt()
        || manifest.is_service_with_wrong_api_version()
}

fn may_be_knatives(manifest: &Manifest) -> bool {
    manifest.body["apiVersion"].str().contains("knative.dev")
        || manifest.name().starts_with("config-")
}

fn is_about_a_header(warning: &Diagnostic) -> bool {
    let place = warning.place.as_ref();
    place.is_some_and(|key| key.column() == 1 && matches!(key.text(), "apiVersion" | "kind"))
}

/// Text from a web page is often indented with no-break spaces. It parses, with every such line as a key of the top level.
fn false_indentation(value: &Value, origin: &Origin) -> Option<Diagnostic> {
    let is_blank = |c: char| c.is_whitespace() && !c.is_ascii();
    let indented = value.map().keys().filter(|key| key.starts_with(is_blank));
    let key = indented.min_by_key(|key| key.len() - key.trim_start().len())?;
    let place = origin.key(&FieldPath::default().key(key));
    let message = "this line is indented with no-break spaces, which YAML reads as part of the key";
    let help = "replace them with plain spaces, throughout the file";
    Some(
        Diagnostic::error(Code::Syntax, message)
            .help(help)
            .at(place),
    )
}

fn not_an_object(value: &Value) -> Diagnostic {
    // A dump that is cut off between two items is still valid YAML.
    let (message, help) = if value.map().contains("items") {
        (
            "this document has `items` but no `kind`, so it was probably cut short",
            "kubectl writes `kind` after the items; run `kubectl get` again, and save all its output",
        )
    } else if value.is_map() {
        (
            "this is not a Kubernetes object: it has no `kind`",
            "add `apiVersion` and `kind`, or leave the file out",
        )
    } else {
        (
            "this is not a Kubernetes object",
            "a manifest is a map with `apiVersion`, `kind` and `metadata`",
        )
    };
    Diagnostic::error(Code::Syntax, message).help(help)
}

/// Knative's own settings hold Go templates too, but always inside a string.
pub(crate) fn has_template_action(line: &str) -> bool {
    line.split_once("{{")
        .is_some_and(|(before, _)| !before.contains(['"', '\'', '#']))
}

/// Adds the likely cause of a syntax error, where the text shows that it is more than a typo in the YAML.
fn explain(error: Diagnostic, source: &Source, is_template: bool) -> Diagnostic {
    let Some(place) = &error.place else {
        return error;
    };
    if error.code != Code::Syntax {
        return error;
    }
    // A parser often stumbles a line or two after the cause.
    let from_above = &source.text()[source.line_start(place.line().saturating_sub(2))..];
    let nearby: Vec<&str> = from_above.lines().take(3).collect();
    if is_template {
        error.help(
            "this file is a template; fill it in first, as in `helm template . | knplan check -`",
        )
    } else if nearby.iter().any(|line| line.starts_with("```")) {
        error.help("remove the lines of backticks, which belong to Markdown")
    } else if nearby
        .iter()
        .any(|line| line.trim_start().starts_with("//"))
    {
        error.help("remove the `//` comment; JSON has no comments, and YAML's start with `#`")
    } else if nearby.iter().any(|line| line.contains('\u{A0}')) {
        error.help("there is a no-break space (U+00A0) on this line or just above; replace it with a plain one")
    } else {
        error
    }
}
