//! A Gardener ManagedResource's `ResourcesProgressing`, as its resource manager would write it.

use super::dump::Dump;
use super::gardener::ManagedResource;
use super::id::{DumpKind, Id};
use super::verdict::{State, Verdict};
use super::workload::progress;
use crate::api::conditions::Condition;
use crate::diagnostic::quote;
use crate::readiness::words::because;
use crate::readiness::workload::generation_lag;

/// The class of a ManagedResource that names none.
pub(crate) const DEFAULT_CLASS: &str = "resources";
const EVERY_CLASS: &str = "*";
const IGNORE: &str = "resources.gardener.cloud/ignore";
const RESOURCES_APPLIED: &str = "ResourcesApplied";
const RESOURCES_PROGRESSING: &str = "ResourcesProgressing";

/// If Gardener would write no condition, the verdict has none. It is `Skipped` if Gardener would not requeue the object
/// either.
pub(super) fn evaluate(dump: &Dump, id: &Id, managed: &ManagedResource, class: &str) -> Verdict {
    let mut verdict = Verdict::new(dump, id.clone());
    if let Some(why) = skip_reason(managed, class) {
        verdict.conclude(State::Skipped, format!("not checked, as {why}"));
        return verdict;
    }
    let stored = &managed.status.conditions;
    let applied = stored.written_status(RESOURCES_APPLIED);
    if matches!(applied, None | Some("False" | "Progressing")) {
        let why = stored.get(RESOURCES_APPLIED).message;
        let summary = because("its resources have not been applied yet", why);
        verdict.conclude(State::Pending, summary);
        return verdict;
    }

    let mut first_rolling = None;
    for workload in workloads(managed) {
        let Some(object) = dump.workloads.by_id(&workload) else {
            let detail = format!("the {workload} is not in the dump, and is skipped");
            verdict.details.push(detail);
            verdict
                .missing_kinds
                .push((workload.kind, workload.namespace));
            continue;
        };
        let progress = progress(dump, &workload, object);
        if first_rolling.is_none() && progress.cause.is_rolling() {
            first_rolling = Some((workload, progress.message));
        }
    }
    match first_rolling {
        Some((workload, why)) => conclude_rolling(&mut verdict, &workload, &why),
        None => conclude_rolled_out(&mut verdict, managed),
    }
    verdict
}

/// In the order in which the status lists them.
pub(super) fn workloads(managed: &ManagedResource) -> Vec<Id> {
    let mut workloads = Vec::new();
    for entry in &managed.status.resources {
        if let Some(kind) = DumpKind::find(&entry.api_version, &entry.kind)
            && kind.as_workload().is_some()
        {
            workloads.push(Id {
                kind,
                namespace: entry.namespace.clone(),
                name: entry.name.clone(),
            });
        }
    }
    workloads
}

fn conclude_rolling(verdict: &mut Verdict, workload: &Id, why: &str) {
    let kind = workload.kind.name();
    let summary = format!(
        "the {kind} `{}/{}` is still rolling out",
        workload.namespace, workload.name
    );
    let reason = format!("{kind}Progressing");
    let message = because(&summary, why);
    verdict.mark(RESOURCES_PROGRESSING, Condition::met(&reason, &message));
    verdict.conclude(State::Pending, summary);
    verdict.is_root_cause = false;
}

fn conclude_rolled_out(verdict: &mut Verdict, managed: &ManagedResource) {
    let message = "no workload is still rolling out";
    let progressing = Condition::failed("ResourcesRolledOut", message);
    verdict.mark(RESOURCES_PROGRESSING, progressing);
    // Gardener's condition is about what was last applied, which may be an earlier spec.
    if managed.status.observed_generation.is_some()
        && let Some(lag) = generation_lag(managed)
    {
        verdict.conclude(State::Pending, lag);
    } else {
        verdict.conclude(State::Landed, message);
    }
}

fn skip_reason(managed: &ManagedResource, class: &str) -> Option<String> {
    let own_class = or_default(&managed.spec.class);
    if managed.metadata.annotation(IGNORE) == "true" {
        Some(format!("it has `{IGNORE}`"))
    } else if class != EVERY_CLASS && own_class != or_default(class) {
        Some(format!("its class is {}; see --class", quote(own_class)))
    } else if managed.metadata.is_terminating {
        Some("it is being deleted".into())
    } else {
        None
    }
}

fn or_default(class: &str) -> &str {
    match class {
        "" => DEFAULT_CLASS,
        named => named,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::status::tables;

    #[test]
    fn only_what_gardener_would_not_look_at_again_is_skipped() {
        let rows = tables::rows("gardener-reconcile");
        assert_eq!(rows.len(), 60);
        for row in rows {
            let dump = Dump::new(row["objects"].items().to_vec()).unwrap();
            let id = Id::of(&row["managedResource"]).unwrap();
            let managed = ManagedResource::decode(&row["managedResource"]).unwrap();
            let verdict = evaluate(&dump, &id, &managed, DEFAULT_CLASS);
            let is_checked = verdict.state != State::Skipped;
            assert_eq!(is_checked, row["requeue"].is_true(), "{id}");
        }
    }
}
