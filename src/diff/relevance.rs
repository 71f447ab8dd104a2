//! Which changed fields tell a reviewer something, and which only repeat or follow from others.

use rustc_hash::FxHashSet;

use super::change::{Action, Change};
use super::fields::{FieldChange, Relevance};
use super::path::{DiffPath, Segment};
use super::section::Section;
use super::successors::Succession;
use crate::api::keys::{self, networking};
use crate::kube::Kind;

/// Marks the fields that change only because of a new name, or because traffic starts or stops.
pub(super) fn mark_incidental(changes: &mut [Change], succession: Option<&Succession>) {
    let mut fields = changes.iter().flat_map(|change| &change.fields);
    let traffic_moves =
        fields.any(|field| field.path.has_key(keys::ROUTING_STATE) || field.path.has_key("splits"));
    for change in changes {
        let is_successor = change.action == Action::Add;
        for field in &mut change.fields {
            let path = &field.path;
            let follows_traffic = match change.key.kind {
                Kind::Revision | Kind::Configuration => {
                    path.has_key(keys::ROUTES) || path.has_key(keys::ROUTING_STATE)
                }
                Kind::PodAutoscaler => traffic_moves && path.has_key("reachability"),
                Kind::HorizontalPodAutoscaler => {
                    traffic_moves && !is_successor && path.has_key("minReplicas")
                }
                Kind::Ingress => succession.is_some() && path.has_key(networking::ROLLOUT),
                _ => false,
            };
            let is_a_rename = succession.is_some_and(|succession| succession.is_a_rename(field));
            if follows_traffic || is_a_rename {
                field.relevance = Relevance::Incidental;
            }
        }
    }
}

/// Marks the fields that a consequence explains, or that a cause or an earlier object has too. The rest are primary.
pub(super) fn mark_repeats(section: &mut Section) {
    let mut changes = std::mem::take(&mut section.changes);
    let mut seen = FxHashSet::default();
    for cause in section.causes() {
        seen.insert(identity(&cause.field));
    }
    for change in &mut changes {
        for index in 0..change.fields.len() {
            let field = &change.fields[index];
            let relevance = if field.relevance == Relevance::Incidental {
                Relevance::Incidental
            } else if is_explained(section, change, field) {
                Relevance::Explained
            } else if !repeats_template_change(section, field) && seen.insert(identity(field)) {
                Relevance::Primary
            } else {
                Relevance::Repeat
            };
            change.fields[index].relevance = relevance;
        }
    }
    section.changes = changes;
}

/// Identifies a change to a field that owners copy to their children, inside a template or not.
fn identity(field: &FieldChange) -> [String; 3] {
    let path = field.path.short().to_string().replace("template.", "");
    [path, field.before.to_string(), field.after.to_string()]
}

/// Whether a child adds or removes the same field as the template. The values may differ: Knative adds fields of its
/// own to a new container.
fn repeats_template_change(section: &Section, field: &FieldChange) -> bool {
    field.is_added_or_removed() && section.causes().any(|it| it.field.path == field.path)
}

fn is_explained(section: &Section, change: &Change, field: &FieldChange) -> bool {
    let path = &field.path;
    let has_causes = section.has_causes();
    let moves_traffic = !section.shifts.is_empty();
    let moves_urls = !section.urls.is_empty();
    match change.key.kind {
        // A Service's Configuration, Route and Revision only repeat it.
        kind if kind.is_serving() && change.key != section.parent => {
            section.action.is_some() || has_causes
        }
        kind if kind.is_serving() => {
            (has_causes && path.is_in_template()) || (moves_traffic && path.is_in_traffic())
        }
        Kind::Ingress => {
            let is_a_split = path.has_key("splits") || path.has_key(networking::ROLLOUT);
            let is_a_host = is_a_whole_rule(path) || path.has_key(networking::TAG_TO_HOST);
            (moves_traffic && is_a_split) || (moves_urls && is_a_host)
        }
        Kind::Image => has_causes && change.predecessor().is_some(),
        _ => false,
    }
}

fn is_a_whole_rule(path: &DiffPath) -> bool {
    match path.0.as_slice() {
        [_, Segment::Key(list), Segment::Item { .. }] => list == "rules" || list == "tls",
        _ => false,
    }
}
