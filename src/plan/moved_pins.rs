//! Revisions do not move with their Service. In a new namespace or cluster the numbers start again, so traffic that is
//! pinned to Revision 1 goes to the current template, whatever that Revision ran before.

use std::collections::BTreeMap;

use super::numbering::{Pin, pinned_revisions, pins};
use super::request::Baseline;
use super::result::Plan;
use crate::api::names;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Kind, Object};

/// A Configuration of the base that may have been moved.
struct Earlier<'a> {
    environment: Option<&'a str>,
    configuration: &'a Object,
    is_deleted: bool,
    /// Whether a Route pinned its first Revision.
    is_pinned: bool,
}

/// Adds a warning or a note to each plan that adds a Configuration and pins its first Revision.
pub(crate) fn check_moved_pins(plans: &mut [Plan]) {
    let mut found = Vec::new();
    let mut earlier = None;
    for (position, plan) in plans.iter().enumerate() {
        if plan.baseline != Baseline::Predicted {
            continue;
        }
        for (key, pins) in pins(&plan.parents) {
            let revision = key.sibling(Kind::Revision, names::revision(&key.name, 1));
            if let Some(pin) = pins.iter().find(|it| it.generation == 1)
                && plan.before.get(&key).is_none()
                && plan.after.get(&revision).is_some()
                && let Some(added) = plan.after.get(&key)
            {
                let earlier = earlier.get_or_insert_with(|| by_name_and_image(plans));
                found.push((position, check(pin, added, plan, earlier)));
            }
        }
    }
    for (position, diagnostic) in found {
        plans[position].diagnostics.push(diagnostic);
    }
}

fn check(
    pin: &Pin,
    added: &Object,
    plan: &Plan,
    earlier: &BTreeMap<&str, Vec<Earlier>>,
) -> Diagnostic {
    let revision = quote(&names::revision(added.name(), 1));
    let is_beside_latest = pin.is_beside_latest_of(&added.key);
    // A canary may start in the change that moves the Service.
    let starts_canary =
        |it: &Earlier| it.is_deleted && is_beside_latest && image(it.configuration) != image(added);
    let mut with_its_name = earlier.get(added.name().as_str()).into_iter().flatten();
    let mut with_its_image = earlier.get(repository(added)).into_iter().flatten();
    let before = with_its_name
        .find(|it| it.is_pinned || starts_canary(it))
        .or_else(|| with_its_image.find(|it| it.is_pinned && it.is_deleted));
    let diagnostic = match before {
        Some(before) => {
            let key = &before.configuration.key;
            let mut place = format!("`{}/{}`", key.namespace, key.name);
            if let Some(name) = before.environment
                && before.environment != plan.environment.as_deref()
            {
                place += &format!(" in {}", quote(name));
            }
            let message = format!(
                "{revision} is created from scratch here, and runs the template's image, {}. It is not the Revision that {place} had",
                quote(image(added))
            );
            let help = "Revisions do not move with their Service. Put the image that is to get this traffic in the template, and replace `revisionName` with `latestRevision: true`";
            Diagnostic::warning(Code::MovedPin, message).help(help)
        }
        None => {
            let message = format!(
                "{revision} is made by this change, so it is the latest Revision, and runs {}",
                quote(image(added))
            );
            let help = "Revisions do not move with their Service. If this namespace may already have a Revision of that name, check with --live";
            Diagnostic::note(Code::MovedPin, message).help(help)
        }
    };
    pin.locate(diagnostic)
}

/// The base's Configurations, by name and, to detect a rename, by image repository. Deleted ones come first.
fn by_name_and_image(plans: &[Plan]) -> BTreeMap<&str, Vec<Earlier<'_>>> {
    let mut all: BTreeMap<&str, Vec<Earlier>> = BTreeMap::new();
    for plan in plans {
        let pinned = pinned_revisions(&plan.before);
        for configuration in plan.before.of_kind(Kind::Configuration) {
            let key = &configuration.key;
            let first = key.sibling(Kind::Revision, names::revision(&key.name, 1));
            let (is_deleted, is_pinned) = (plan.after.get(key).is_none(), pinned.contains(&first));
            for word in [key.name.as_str(), repository(configuration)] {
                if is_deleted || is_pinned {
                    all.entry(word).or_default().push(Earlier {
                        environment: plan.environment.as_deref(),
                        configuration,
                        is_deleted,
                        is_pinned,
                    });
                }
            }
        }
    }
    for list in all.values_mut() {
        list.sort_by_key(|it| (!it.is_deleted, !it.is_pinned, &it.configuration.key));
    }
    all
}

/// The image of the container that serves requests.
fn image(configuration: &Object) -> &str {
    let containers = &configuration.spec()["template"]["spec"]["containers"];
    let serving = containers.items().iter().find(|it| it["ports"].exists());
    serving.unwrap_or(&containers[0])["image"].str()
}

/// The image without its tag and digest.
fn repository(configuration: &Object) -> &str {
    let image = image(configuration);
    let last_part = image.rfind('/').unwrap_or(0);
    let end = image[last_part..].find([':', '@']);
    end.map_or(image, |end| &image[..last_part + end])
}
