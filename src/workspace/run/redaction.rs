//! Redacts the secrets in a finished plan and in its diagnostics, before any output format sees them.

use crate::cluster::Cluster;
use crate::diagnostic::Diagnostic;
use crate::input::is_for_serving;
use crate::kube::{Key, Object};
use crate::plan::{Baseline, Plan, Request};
use crate::redact::{Redactor, Secret};
use crate::value::{FieldPath, Step, Value};
use crate::workspace::summary::UnitSummary;

/// The secrets of `known` that appear in a side's Knative objects. Any other secret would match only by coincidence.
pub(super) fn secrets_in(side: &Request, known: &Redactor) -> Vec<Secret> {
    if known.is_empty() {
        return Vec::new();
    }
    let manifests = side.manifests.iter().chain(&side.config);
    let bodies = manifests.filter(|it| is_for_serving(it)).map(|it| &it.body);
    known.found_in(&bodies.collect(), "")
}

/// What a dump has in the fields where the manifests have a secret.
pub(super) fn live_secrets(plan: &Plan, redactor: &Redactor) -> Vec<Secret> {
    let mut found = Vec::new();
    if plan.baseline != Baseline::Live || redactor.is_empty() {
        return found;
    }
    for (key, manifest) in &plan.parents {
        let Some(live) = plan.before.get(key) else {
            continue;
        };
        for (path, value) in manifest.body.leaves() {
            let key = path.last_key();
            let earlier = counterpart(&path, &manifest.body, &live.body);
            if let Some(secret) = redactor.found_in(value, key).first()
                && redactor.found_in(earlier, key).is_empty()
            {
                found.push(Secret::new(&secret.name, key, &earlier.scalar_string()));
            }
        }
    }
    found
}

pub(super) fn plan(plan: &mut Plan, units: &mut [UnitSummary], redactor: &Redactor) {
    if redactor.is_empty() {
        return;
    }
    let key = |it: &Key| {
        let namespace = redactor.text(&it.namespace).into();
        Key::new(it.kind, &namespace, redactor.text(&it.name))
    };
    let object = |it: &Object| Object::new(key(&it.key), redactor.value(&it.body));
    let cluster = |it: &Cluster| it.objects().map(object).collect();
    (plan.before, plan.after) = (cluster(&plan.before), cluster(&plan.after));
    plan.roots = plan.roots.iter().map(key).collect();
    for (parent, mut manifest) in std::mem::take(&mut plan.parents) {
        manifest.body = redactor.value(&manifest.body);
        manifest.namespace = redactor.text(&manifest.namespace).into();
        plan.parents.insert(key(&parent), manifest);
    }
    for settings in plan.settings_before.iter_mut().chain([&mut plan.settings]) {
        settings.config_maps.rewrite(|data| redactor.value(data));
    }
    for object in units.iter_mut().flat_map(|unit| &mut unit.objects) {
        *object = key(object);
    }
}

pub(super) fn diagnostic(diagnostic: &mut Diagnostic, redactor: &Redactor) {
    if redactor.is_empty() {
        return;
    }
    redactor.messages(diagnostic, 1);
    if let Some(subject) = &mut diagnostic.subject {
        subject.name = redactor.text(&subject.name).into();
        subject.namespace = redactor.text(&subject.namespace).into();
    }
    let field = diagnostic.field();
    if field.is_some_and(|it| redactor.text(&it) != it) {
        diagnostic.path = None;
        diagnostic.reported_as = None;
    }
    // Built text has the values filled in, perhaps in another form.
    if let Some(place) = diagnostic.place.take_if(|it| it.build().is_some()) {
        diagnostic.place = Some(place.unquoted());
    }
}

/// The field of `other` that matches a field of `own`. Items of a list are matched by name if they have one.
fn counterpart<'a>(path: &FieldPath, mut own: &Value, mut other: &'a Value) -> &'a Value {
    for step in &path.0 {
        (own, other) = match step {
            Step::Key(key) => (&own[key.as_str()], &other[key.as_str()]),
            Step::Index(index) => {
                let name = &own[*index]["name"];
                let is_match = |item: &&Value| name.exists() && item["name"] == *name;
                let same_name = other.items().iter().find(is_match);
                (&own[*index], same_name.unwrap_or(&other[*index]))
            }
        };
    }
    other
}
