//! A Gardener ManagedResource's `ResourcesProgressing`, as its resource manager would write it.

use super::dump::{Dump, Id, Resource};
use super::verdict::{State, Verdict, because};
use super::workload::{generation_lag, progress_with_pods};
use crate::api::conditions::Truth;
use crate::diagnostic::quote;
use crate::value::Value;

/// The class of a ManagedResource that names none.
pub const DEFAULT_CLASS: &str = "resources";
const EVERY_CLASS: &str = "*";
const IGNORE: &str = "resources.gardener.cloud/ignore";
const RESOURCES_PROGRESSING: &str = "ResourcesProgressing";

/// Where Gardener writes no condition, there is none. It is `Skipped` if Gardener would not look again either.
pub(super) fn judge(dump: &Dump, id: &Id, managed: &Value, class: &str) -> Verdict {
    let mut verdict = Verdict::new(id.clone(), managed);
    if let Some(why) = why_left_alone(managed, class) {
        verdict.conclude(State::Skipped, format!("not checked, as {why}"));
        return verdict;
    }
    let conditions = managed["status"]["conditions"].items();
    let applied = conditions
        .iter()
        .find(|condition| condition["type"].str() == "ResourcesApplied");
    if applied.is_none_or(|applied| matches!(applied["status"].str(), "False" | "Progressing")) {
        let why = applied.map_or("", |applied| applied["message"].str());
        verdict.conclude(
            State::Pending,
            because("its resources have not been applied yet", why),
        );
        return verdict;
    }

    let mut first_rolling = None;
    for workload in workloads(managed) {
        match dump
            .get(&workload)
            .map(|object| progress_with_pods(dump, &workload, object))
        {
            Some((cause, why)) if cause.is_rolling() => {
                _ = first_rolling.get_or_insert((workload, why))
            }
            Some(_) => {}
            None => {
                verdict.details.push(format!(
                    "the {workload} is not in the dump, and is passed over"
                ));
                verdict.lacks.push((workload.resource, workload.namespace));
            }
        }
    }
    if let Some((
        Id {
            resource,
            namespace,
            name,
        },
        why,
    )) = first_rolling
    {
        let message = format!(
            "the {} `{namespace}/{name}` is still rolling out",
            resource.name()
        );
        let reason = format!("{}Progressing", resource.name());
        verdict.add(
            RESOURCES_PROGRESSING,
            Truth::True,
            &reason,
            &because(&message, &why),
        );
        verdict.conclude(State::Pending, message);
        verdict.is_cause = false;
        return verdict;
    }
    let message = "no workload is still rolling out";
    verdict.add(
        RESOURCES_PROGRESSING,
        Truth::False,
        "ResourcesRolledOut",
        message,
    );
    // Gardener's condition is about what was last applied, which may be an earlier spec.
    match generation_lag(managed).filter(|_| managed["status"]["observedGeneration"].exists()) {
        Some(behind) => verdict.conclude(State::Pending, behind),
        None => verdict.conclude(State::Landed, message),
    }
    verdict
}

/// In the order in which the status lists them.
pub(super) fn workloads(managed: &Value) -> impl Iterator<Item = Id> {
    managed["status"]["resources"]
        .items()
        .iter()
        .filter_map(|entry| {
            let resource = Resource::find(entry["apiVersion"].str(), entry["kind"].str())?;
            resource.is_workload().then(|| Id {
                resource,
                namespace: entry["namespace"].text(),
                name: entry["name"].text(),
            })
        })
}

fn why_left_alone(managed: &Value, class: &str) -> Option<String> {
    fn or_default(class: &str) -> &str {
        if class.is_empty() {
            DEFAULT_CLASS
        } else {
            class
        }
    }
    let own = or_default(managed["spec"]["class"].str());
    if managed["metadata"]["annotations"][IGNORE].str() == "true" {
        Some(format!("it has `{IGNORE}`"))
    } else if class != EVERY_CLASS && own != or_default(class) {
        Some(format!("its class is {}; see --class", quote(own)))
    } else {
        managed["metadata"]["deletionTimestamp"]
            .exists()
            .then(|| "it is being deleted".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_gardener_would_not_look_at_again_is_skipped() {
        let rows = crate::status::table("gardener-reconcile");
        assert_eq!(rows.len(), 60);
        for row in rows {
            let (dump, managed) = (
                row["objects"].items().iter().cloned().collect(),
                &row["managedResource"],
            );
            let verdict = judge(&dump, &Id::of(managed).unwrap(), managed, DEFAULT_CLASS);
            assert_eq!(
                verdict.state != State::Skipped,
                row["requeue"].is_true(),
                "{}",
                verdict.id
            );
        }
    }
}
