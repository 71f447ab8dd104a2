//! Which changed fields tell a reviewer something, and which only repeat or follow from others.

use rustc_hash::FxHashSet;

use super::change::{Action, Change};
use super::consequence::Consequence;
use super::fields::{FieldChange, LONGEST_SHORT_VALUE, Relevance};
use super::path::{DiffPath, Segment};
use super::section::Section;
use super::successors::Succession;
use crate::api::keys::{self, networking};
use crate::kube::Kind;
use crate::kube::image::Reference;
use crate::value::Value;
use crate::yaml;

/// Marks the fields that follow from a new name, or from traffic that has come or gone.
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

/// Marks the fields that a consequence explains, or that an earlier object has too. The rest are news.
pub(super) fn mark_told(section: &mut Section) {
    let mut changes = std::mem::take(&mut section.changes);
    let mut seen = FxHashSet::default();
    for change in &mut changes {
        for index in 0..change.fields.len() {
            let field = &change.fields[index];
            let relevance = if field.relevance == Relevance::Incidental {
                Relevance::Incidental
            } else if is_explained(section, change, field) {
                Relevance::Explained
            } else if seen.insert(identity(field)) {
                Relevance::News
            } else {
                Relevance::Repeat
            };
            change.fields[index].relevance = relevance;
        }
    }
    section.changes = changes;
}

/// What is the same in a field that objects hand down to each other, be it in a template or not.
fn identity(field: &FieldChange) -> [String; 3] {
    let path = field.path.short().to_string().replace("template.", "");
    [path, field.before.to_string(), field.after.to_string()]
}

fn is_explained(section: &Section, change: &Change, field: &FieldChange) -> bool {
    let path = &field.path;
    let has_causes = section.causes().next().is_some();
    let is_traffic = |consequence| matches!(consequence, &Consequence::Traffic(_));
    let moves_traffic = section.consequences.iter().any(is_traffic);
    let moves_urls = section.urls().next().is_some();
    match change.key.kind {
        // A Service's Configuration, Route and Revision only repeat it.
        kind if kind.is_source() && change.key != section.source => {
            section.action.is_some() || has_causes
        }
        kind if kind.is_source() => {
            (has_causes && path.is_in_template()) || (moves_traffic && path.is_in_traffic())
        }
        Kind::Ingress => {
            let is_a_split = path.has_key("splits") || path.has_key(networking::ROLLOUT);
            let is_a_host = is_a_whole_rule(path) || path.has_key(networking::TAG_TO_HOST);
            (moves_traffic && is_a_split) || (moves_urls && is_a_host)
        }
        Kind::Image => has_causes && change.predecessor().is_some(),
        // That a cause reaches the pod is worth one line, but a long value is not worth reading twice.
        Kind::Deployment => {
            let path = path.to_string();
            is_long(field) && section.causes().any(|cause| cause.path.to_string() == path)
        }
        _ => false,
    }
}

fn is_a_whole_rule(path: &DiffPath) -> bool {
    match path.0.as_slice() {
        [_, Segment::Key(list), Segment::Item { .. }] => list == "rules" || list == "tls",
        _ => false,
    }
}

/// Whether it takes more than a few words to say how a field changes.
fn is_long(field: &FieldChange) -> bool {
    if !field.after.exists() {
        return false;
    }
    if let (Some(old), Some(new)) = (field.before.as_str(), field.after.as_str()) {
        let differ_in_last_line_break = old.trim_end_matches('\n') == new.trim_end_matches('\n');
        if differ_in_last_line_break || are_versions_of_one_image(old, new) {
            return false;
        }
    }
    !is_short(&field.before) || !is_short(&field.after)
}

fn is_short(value: &Value) -> bool {
    yaml::flow_text(value).is_some_and(|text| text.chars().count() <= LONGEST_SHORT_VALUE)
}

fn are_versions_of_one_image(old: &str, new: &str) -> bool {
    match (Reference::parse(old), Reference::parse(new)) {
        (Ok(old), Ok(new)) => old.has_repository_of(&new),
        _ => false,
    }
}
