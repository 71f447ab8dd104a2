//! Cascading errors. An object that is only waiting for a failed object gets no error of its own.

use super::result::{Plan, subject_key};
use crate::diagnostic::Code;
use crate::kube::{Key, Kind};

/// Drops the errors of the Routes and DomainMappings whose targets already have an error.
pub(super) fn drop_errors(plan: &mut Plan) {
    let failed = plan.broken_parents();
    if failed.len() < 2 {
        return;
    }
    let mut diagnostics = std::mem::take(&mut plan.diagnostics);
    diagnostics.retain(|diagnostic| {
        let is_about_waiting = matches!(diagnostic.code, Code::NotReady | Code::MissingReference);
        let follows = |parent: Key| targets(plan, &parent).iter().any(|it| failed.contains(it));
        !(diagnostic.is_error() && is_about_waiting && subject_key(diagnostic).is_some_and(follows))
    });
    plan.diagnostics = diagnostics;
}

/// The Knative objects that must be ready before `parent` can be.
fn targets(plan: &Plan, parent: &Key) -> Vec<Key> {
    let Some(object) = plan.after.get(parent) else {
        return Vec::new();
    };
    let spec = object.spec();
    let mut named = Vec::new();
    if parent.kind == Kind::DomainMapping {
        let target = &spec["ref"];
        let kind = Kind::find(target["apiVersion"].str(), target["kind"].str());
        named.extend(kind.map(|kind| parent.sibling(kind, target["name"].text())));
    } else if parent.kind == Kind::Route {
        for target in spec["traffic"].items() {
            let configuration = target["configurationName"].text();
            // A Service that is refused makes no Configuration.
            named.push(parent.sibling(Kind::KnativeService, configuration.clone()));
            named.push(parent.sibling(Kind::Configuration, configuration));
            named.push(parent.sibling(Kind::Revision, target["revisionName"].text()));
        }
    }
    let topmost = |key: Key| match plan.after.get(&key) {
        Some(object) => plan.after.root_of(object).key.clone(),
        None => key,
    };
    named
        .into_iter()
        .map(topmost)
        .filter(|it| it != parent)
        .collect()
}
