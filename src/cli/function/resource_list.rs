//! The list that a KRM function reads and writes.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::kube::Manifest;
use crate::redact::Redacted;
use crate::source::Source;
use crate::value::{FieldPath, Value, object, omit_empty};
use crate::yaml::{self, Document, Origin};

pub(super) struct ResourceList {
    source: Arc<Source>,
    value: Value,
    origin: Origin,
}

impl ResourceList {
    pub(crate) fn read(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let mut documents = yaml::read(source)
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?;
        let is_list = |value: &Value| {
            value["kind"].str() == "ResourceList"
                && matches!(value["items"], Value::Null | Value::List(_))
        };
        match documents.pop() {
            Some(Document { value, origin, .. }) if documents.is_empty() && is_list(&value) => {
                Ok(Self {
                    source: Arc::clone(source),
                    value,
                    origin,
                })
            }
            _ => Err(Diagnostic::error(
                Code::Syntax,
                format!("{} does not hold one ResourceList", source.name()),
            )
            .help(
                "`knplan fn` is for kustomize to run. For plain manifests use `knplan render -`",
            )),
        }
    }

    pub(crate) fn config(&self) -> (&Value, Origin) {
        (
            &self.value["functionConfig"],
            self.origin.inner(&FieldPath::of(&["functionConfig"])),
        )
    }

    pub(crate) fn items(&self, namespace: &str) -> impl Iterator<Item = Manifest> {
        let items = self.value["items"].items().iter().enumerate();
        items.map(move |(index, item)| {
            let origin = self.origin.inner(&FieldPath::of(&["items"]).index(index));
            Manifest::new(item.clone(), origin, namespace)
        })
    }

    /// The list as YAML, without the items at the indexes in `dropped`, with `more` added, and `found` as its results.
    pub(crate) fn with(
        &self,
        dropped: &BTreeSet<usize>,
        more: &[Value],
        found: &[Diagnostic],
    ) -> String {
        let results: Vec<Value> = Redacted::new(found.to_vec()).iter().map(result).collect();
        let mut text = String::new();
        // The items' own text goes through where it can. That keeps their comments, and the scalars that kustomize
        // and kubectl read differently, such as `yes`.
        if let Some((block, indent)) = self.items_as_written() {
            text += "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n";
            let item_start = format!("{indent}-");
            let (mut next_index, mut is_kept) = (0, true);
            for line in block.split_inclusive('\n') {
                if line.starts_with(&item_start) {
                    is_kept = !dropped.contains(&next_index);
                    next_index += 1;
                }
                if is_kept {
                    text += line;
                }
            }
            let mut added = String::new();
            more.iter()
                .for_each(|item| yaml::write(&Value::from([item]), &mut added));
            text.extend(added.split_inclusive('\n').flat_map(|line| [indent, line]));
            if !results.is_empty() {
                yaml::write(&object! { results: results }, &mut text);
            }
        } else {
            let items = self.value["items"].items().iter().enumerate();
            let kept = items.filter(|(index, _)| !dropped.contains(index));
            let items: Value = kept.map(|(_, item)| item).chain(more).collect();
            let results = omit_empty(results);
            let list = object! { apiVersion: "config.kubernetes.io/v1", kind: "ResourceList", items: items, results: results };
            yaml::write(&list, &mut text);
        }
        text
    }

    /// The lines of the items and their indentation, if they are a YAML block that means the same on its own.
    fn items_as_written(&self) -> Option<(&str, &str)> {
        let key = self.origin.key(&FieldPath::of(&["items"]));
        let rest =
            self.source.text()[self.source.line_start(key.line())..].strip_prefix("items:\n")?;
        let is_inside = |line: &&str| {
            line.starts_with([' ', '#', '\n']) || line.starts_with("- ") || *line == "-\n"
        };
        let lines = rest.split_inclusive('\n').take_while(is_inside);
        let block = &rest[..lines.map(str::len).sum()];
        let first = block
            .lines()
            .find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))?;
        let indent = &first[..first.len() - first.trim_start().len()];
        let is_same = first.trim_start().starts_with('-')
            && yaml::read_value(block.strip_suffix('\n')?).ok()? == self.value["items"];
        is_same.then_some((block, indent))
    }
}

/// kpt shows these. kustomize discards them.
fn result(found: &Diagnostic) -> Value {
    let subject = found.subject.as_ref().map(|it| {
        object! { apiVersion: &it.api_version, kind: &it.kind, name: &it.name, namespace: &it.namespace }
    });
    object! {
        field: found.field().map(|path| object! { path: path }),
        message: &found.message,
        resourceRef: subject,
        severity: if found.severity == Severity::Note { "info" } else { found.severity.name() },
        tags: { code: found.code.name() },
    }
}
