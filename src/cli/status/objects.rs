//! The objects in what `kubectl get` prints: one, a list, or a series of watch events.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::diagnostic::{Code, Diagnostic, quote};
use crate::input::{Input, Strictness, read_source};
use crate::source::Source;
use crate::status::Id;
use crate::value::Value;
use crate::yaml;

type Objects = Result<Vec<Value>, Vec<Diagnostic>>;

/// Reports the errors of all files, not only of the first.
pub(super) fn read_files(files: &[PathBuf]) -> Objects {
    let mut objects = Vec::new();
    let mut errors = Vec::new();
    for file in files {
        match read_file(file) {
            Ok(found) => objects.extend(found),
            Err(found) => errors.extend(found),
        }
    }
    if errors.is_empty() {
        Ok(objects)
    } else {
        Err(errors)
    }
}

fn read_file(file: &Path) -> Objects {
    read_text(&read_source(file, &file.display().to_string())?)
}

pub(super) fn read_text(source: &Arc<Source>) -> Objects {
    if source.text().trim().is_empty() {
        return Err(vec![empty(source.name())]);
    }
    let mut input = Input::default();
    input.add(source, Strictness::Named, "default");
    // Watch events have no `kind`, so they fail to parse as manifests. On an error, try the file as a saved watch.
    bodies(input).or_else(|errors| replay(source).unwrap_or(Err(errors)))
}

pub(super) fn empty(name: &str) -> Diagnostic {
    Diagnostic::error(Code::Syntax, format!("{name} is empty"))
        .help("check that the kubectl command succeeded; where it finds nothing, it still prints an empty list")
}

fn bodies(mut input: Input) -> Objects {
    input.diagnostics.retain(Diagnostic::is_error);
    if !input.diagnostics.is_empty() {
        return Err(input.diagnostics);
    }
    Ok(input.manifests.into_iter().map(|it| it.body).collect())
}

/// None if the file has no watch events.
fn replay(source: &Arc<Source>) -> Option<Objects> {
    if !source.text().contains("object") {
        return None;
    }
    let documents = yaml::read(source)
        .into_iter()
        .collect::<Result<Vec<_>, _>>()
        .ok()?;
    if !documents.iter().any(|document| is_event(&document.value)) {
        return None;
    }
    let mut watched = Watched::default();
    for document in documents {
        if let Err(error) = watched.take(&document.value, source.name()) {
            return Some(Err(vec![error]));
        }
    }
    Some(Ok(watched.objects().collect()))
}

fn is_event(document: &Value) -> bool {
    !document["kind"].exists() && document["type"].exists() && document["object"].is_map()
}

/// The current objects, after applying a series of objects, lists and watch events.
#[derive(Default)]
pub(super) struct Watched {
    /// Each with the number of the list that it came in, if any.
    objects: BTreeMap<Id, (Value, Option<usize>)>,
    lists: usize,
}

impl Watched {
    pub(crate) fn objects(&self) -> impl Iterator<Item = Value> {
        self.objects.values().map(|(object, _)| object.clone())
    }

    /// `origin` names the stream in an error.
    pub(crate) fn take(&mut self, document: &Value, origin: &str) -> Result<(), Diagnostic> {
        let (object, event) = if is_event(document) {
            (&document["object"], document["type"].str())
        } else {
            (document, "")
        };
        let kind = object["kind"].str();
        if event == "ERROR" {
            let message = format!(
                "the watch in {origin} has failed: {}",
                quote(object["message"].str())
            );
            return Err(Diagnostic::error(Code::Unreadable, message).help("start it again"));
        } else if kind.is_empty() {
            let message = format!(
                "{origin} holds something that is neither a Kubernetes object nor a watch event"
            );
            return Err(Diagnostic::error(Code::Syntax, message)
                .help("give it the output of `kubectl get -o json`"));
        } else if kind.ends_with("List") && object.map().contains("items") {
            self.apply_list(object["items"].items());
        } else if event != "BOOKMARK"
            && let Some(id) = Id::of(object)
        {
            // Without --output-watch-events, kubectl reports a deletion by printing the object's last state.
            let metadata = &object["metadata"];
            let is_gone = metadata["deletionGracePeriodSeconds"].as_int() == Some(0)
                && metadata["finalizers"].is_empty();
            if event == "DELETED" || is_gone {
                self.objects.remove(&id);
            } else {
                self.objects.insert(id, (object.clone(), None));
            }
        }
        Ok(())
    }

    /// A list that shares an object with an earlier list is a newer result of the same query, so the objects that it
    /// lacks were deleted.
    pub(crate) fn apply_list(&mut self, items: &[Value]) {
        self.lists += 1;
        let mut replaced = FxHashSet::default();
        for item in items {
            let Some(id) = Id::of(item) else {
                continue;
            };
            let earlier = self.objects.insert(id, (item.clone(), Some(self.lists)));
            if let Some((_, Some(list))) = earlier {
                replaced.insert(list);
            }
        }
        replaced.remove(&self.lists);
        if !replaced.is_empty() {
            self.objects
                .retain(|_, (_, list)| list.is_none_or(|list| !replaced.contains(&list)));
        }
    }
}
