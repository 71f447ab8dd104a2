//! The JSON output of `diff`, `compare` and `rollout`.

use super::{Fields, check, each, fields, if_some, object, place, unplanned};
use crate::api::rollout::Share;
use crate::diff::{
    Change, EnvironmentDiff, FieldChange, Footprint, Outcome, Section, SettingChange, Timeline,
};

pub(crate) fn diff(outcome: &Outcome) -> Fields {
    let (mut changes, mut effects, mut settings) = (Vec::new(), Vec::new(), Vec::new());
    for review in &outcome.reviews {
        let in_environment =
            |item: Fields| item.and(if_some("environment", review.environment.as_ref()));
        for section in &review.sections {
            changes.extend(section.changes.iter().map(change).map(in_environment));
            for consequence in consequences(section) {
                effects.push(in_environment(consequence.and(object(&section.parent))));
            }
        }
        for it in &review.settings {
            settings.push(in_environment(fields! {
                ..setting(it),
                reaches: it.impact.as_ref().map(|impact| each(&impact.parents, object)),
                ..place(it.place.as_ref()),
            }));
        }
    }
    fields! { changes: changes, consequences: effects, settings: settings, ..check(outcome) }
}

pub(crate) fn comparison(diff: &EnvironmentDiff) -> Fields {
    fields! {
        environments: each([0, 1], |side| fields! {
            name: &diff.names[side],
            only: each(&diff.only[side], object),
            refused: each(&diff.refused[side], object),
            unplanned: each(&diff.unplanned[side], unplanned),
        }),
        differences: each(&diff.different, |difference| fields! {
            objects: each(&difference.keys, object),
            fields: each(&difference.fields, field),
        }),
        same: diff.same,
        settings: each(&diff.settings, setting),
    }
}

pub(crate) fn rollouts(timelines: &[Timeline]) -> Fields {
    fields! {
        rollouts: each(timelines, |timeline| fields! {
            namespace: &timeline.route.namespace,
            route: &timeline.route.name,
            configuration: &timeline.configuration,
            tag: &timeline.tag,
            steps: each(&timeline.steps, |(seconds, split)| fields! {
                afterSeconds: seconds,
                revisions: each(split, share),
            }),
            ..if_some("environment", timeline.environment.as_ref()),
        }),
    }
}

fn change(change: &Change) -> Fields {
    fields! {
        action: change.action.name(),
        ..object(&change.key),
        predecessor: change.predecessor().map(|key| &key.name),
        fields: each(&change.fields, field),
        patch: change.patch(),
    }
}

fn field(field: &FieldChange) -> Fields {
    fields! { path: field.path.to_string(), before: &field.before, after: &field.after }
}

fn setting(setting: &SettingChange) -> Fields {
    fields! {
        configMap: &setting.config_map,
        key: &setting.key,
        before: &setting.before,
        after: &setting.after,
    }
}

fn consequences(section: &Section) -> Vec<Fields> {
    let mut all = Vec::new();
    for revision in &section.new_revisions {
        all.push(fields! {
            type: "newRevision",
            revision: &revision.name,
            predecessor: &revision.predecessor,
            occasion: revision.trigger.name(),
            causes: each(&revision.causes, |it| field(&it.field).and(place(it.place.as_ref()))),
        });
    }
    if section.keeps_revision {
        all.push(fields! { type: "noNewRevision" });
    }
    if !section.restarted.is_empty() {
        all.push(fields! { type: "restart", revisions: &section.restarted });
    }
    for shift in &section.shifts {
        all.push(fields! {
            type: "traffic",
            host: (!shift.host.is_empty()).then_some(&shift.host),
            before: each(&shift.before, share),
            after: each(&shift.after, share),
            rolloutSeconds: shift.rollout.as_ref().map(|pace| pace.seconds),
            stepPercent: shift.rollout.as_ref().map(|pace| pace.step_percent),
            unknownRevisions: &shift.unknown,
        });
    }
    for url in &section.urls {
        all.push(fields! {
            type: if url.is_gained { "urlGained" } else { "urlLost" },
            url: &url.url,
            public: url.is_public,
            becomesPublic: url.becomes_public(),
        });
    }
    for target in &section.targets {
        all.push(fields! {
            type: "target",
            before: &target.before,
            after: &target.after,
            becomesPublic: target.becomes_public,
        });
    }
    if !section.collected.is_empty() {
        all.push(fields! { type: "collected", revisions: &section.collected });
    }
    if let Some(pods) = &section.min_pods {
        all.push(fields! {
            type: "minPods",
            before: footprint(pods.before),
            after: footprint(pods.after),
            duringRollout: pods.during_rollout.map(footprint),
            uncountedRevisions: &pods.uncounted,
        });
    }
    all
}

fn share(share: &Share) -> Fields {
    fields! { percent: share.percent, revisionName: &share.revision_name }
}

fn footprint(footprint: Footprint) -> Fields {
    fields! { cpu: footprint.cpu().to_string(), memory: footprint.memory().to_string(), pods: footprint.pods }
}
