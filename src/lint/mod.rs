//! Warnings about valid manifests that do not do what their author meant. A correct manifest gets no diagnostic.
//!
//! Each rule has a file that is named after its code, with its explanation at the top, and a fixture in
//! `fixtures/lint`. `app_label`, `deleted_broker`, `direct_route_traffic` and `ineffective_annotation` have no code of
//! their own. The header of each says which code it reports.

mod app_label;
mod causes;
mod deleted_broker;
mod direct_route_traffic;
mod ineffective_annotation;
mod keda;
mod known_keys;
mod kustomized;
mod related;
mod relations;
mod traffic;
mod written;

pub(crate) mod assumed_autoscaler;
pub(crate) mod blocked_connection;
pub(crate) mod denied_request;
pub(crate) mod ignored_scaling;
pub(crate) mod impossible_revision;
pub(crate) mod latest_tag;
pub(crate) mod lone_revision;
pub(crate) mod lost_host;
pub(crate) mod misplaced_annotation;
pub(crate) mod missing_reference;
pub(crate) mod out_of_sync;
pub(crate) mod public_mapping;
pub(crate) mod renamed_reference;
pub(crate) mod replaced_list;
pub(crate) mod rewritten_name;
pub(crate) mod short_timeout;
pub(crate) mod slow_start;
pub(crate) mod suspicious_quantity;
pub(crate) mod uncertified_host;
pub(crate) mod unevaluated_policy;
pub(crate) mod unexpanded_variable;
pub(crate) mod unhashed_reference;
pub(crate) mod unknown_annotation;
pub(crate) mod unresolvable_image;
pub(crate) mod unshared_volume;
pub(crate) mod unusable_issuer;
pub(crate) mod wrong_address;

pub(crate) use causes::name_the_cause;
pub(crate) use deleted_broker::{is_broker_or_channel, is_subscriber};
pub(crate) use related::OutsidePlan;
pub(crate) use related::{Planned, delivered_namespaces, delivers_events};
pub(crate) use relations::check_relations;
pub(crate) use traffic::{is_infrastructure, is_traffic_policy};
pub(crate) use unevaluated_policy::is_admission_policy;
pub(crate) use unusable_issuer::is_issuer;

use rustc_hash::FxHashMap;

use crate::api::keys::{self, networking};
use crate::diagnostic::Diagnostics;
use crate::kube::{Kind, Manifest, Object};
use crate::settings::Settings;
use crate::value::Text;
use written::Written;

/// The lints that look at one Knative object at a time.
pub(crate) struct Linter<'a> {
    pub settings: &'a Settings,
    /// The digest of each tag that is known.
    pub digests: &'a FxHashMap<Text, Text>,
}

impl Linter<'_> {
    /// `parent` is a manifest as it was written, and `admitted` the same with its defaults.
    pub(crate) fn check(&self, parent: &Object, admitted: &Object, diagnostics: &mut Diagnostics) {
        let written = Written::new(parent, self.settings);
        // An exported child has its owner's labels and annotations, which Knative put there.
        let is_child = parent
            .controller_key()
            .is_some_and(|owner| owner.kind.is_serving());
        if !is_child {
            check_keys(&written, diagnostics);
            misplaced_annotation::check_domain_labels(&written, diagnostics);
            ineffective_annotation::check_ingress_class(&written, diagnostics);
        }
        if parent.key.kind == Kind::DomainMapping {
            direct_route_traffic::check(self.settings, diagnostics);
        }
        let Some(template) = written.template(admitted) else {
            return;
        };
        suspicious_quantity::check(&template, diagnostics);
        // A Revision exported from a cluster already has its digests and a Configuration, so skip the other lints.
        if parent.key.kind == Kind::Revision && parent.labels().contains(keys::CONFIGURATION) {
            return;
        }
        assumed_autoscaler::check(&template, diagnostics);
        ineffective_annotation::check(&template, diagnostics);
        ignored_scaling::check(&template, diagnostics);
        latest_tag::check(&template, diagnostics);
        lone_revision::check(&template, diagnostics);
        rewritten_name::check(&template, diagnostics);
        short_timeout::check(&template, diagnostics);
        slow_start::check(&template, diagnostics);
        unresolvable_image::check(&template, self.digests, diagnostics);
    }
}

/// Whether an object is not one of Knative Serving's, but can affect one: a Secret, a Trigger or a NetworkPolicy, say.
pub(crate) fn is_related_object(manifest: &Manifest) -> bool {
    related::is_for_pods(manifest)
        || (manifest.kind().is_none()
            && (delivers_events(manifest)
                || is_issuer(manifest)
                || is_traffic_policy(manifest)
                || app_label::app_selected_by(manifest).is_some()))
}

fn check_keys(parent: &Written, diagnostics: &mut Diagnostics) {
    for entry in known_keys::entries(parent) {
        if parent.key.kind == Kind::DomainMapping && entry.key == networking::VISIBILITY {
            public_mapping::check(parent, &entry, diagnostics);
        } else {
            unknown_annotation::check(parent, &entry, diagnostics);
            misplaced_annotation::check(parent, &entry, diagnostics);
        }
    }
}
