//! The diagnostics for guesses about what is deployed where. Each says how to replace the guess with a fact.

use std::collections::BTreeSet;

use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Key, Manifest};
use crate::workspace::unplanned::some_of;

const LIST_REMEDY: &str = "to say what is applied where, list the environments in knplan.yaml";

/// What a unit with no Services may provide to the Services of other units.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Shared {
    Settings,
    /// A Namespace, a LimitRange, a ResourceQuota, a ServiceAccount or a traffic policy.
    Policies,
    ClusterObjects,
    /// A Broker, a Channel, a Trigger or a Subscription.
    Events,
}

impl Shared {
    pub(super) fn applies(self, place: &str) -> Diagnostic {
        let services = match self {
            Self::Settings => "Services that have none of their own",
            Self::Policies | Self::Events => "Services in their namespaces",
            Self::ClusterObjects => "Services",
        };
        let guess = format!(
            "are assumed to apply to all {services}, unless a folder's name says otherwise"
        );
        self.note(place, &guess)
    }

    pub(super) fn for_another_cluster(self, places: &BTreeSet<String>) -> Diagnostic {
        let guess = "are not applied to Services whose folder is named for another cluster";
        self.note(&some_of(places), guess)
    }

    /// For units that define the same objects differently.
    pub(super) fn ambiguous(self, places: &BTreeSet<String>) -> Diagnostic {
        let guess = "differ, so Services in other folders are planned with none of them";
        self.note(&some_of(places), guess)
    }

    fn note(self, places: &str, guess: &str) -> Diagnostic {
        let noun = match self {
            Self::Settings => "settings",
            Self::Policies => "namespace policies",
            Self::ClusterObjects => "cluster-scoped objects",
            Self::Events => "Eventing objects",
        };
        let message = format!("the {noun} in {places} {guess}");
        Diagnostic::note(Code::AssumedSettings, message).help(LIST_REMEDY)
    }
}

/// For files in different folders that define one object.
pub(super) fn split_folders(key: &Key, files: &BTreeSet<&String>) -> Diagnostic {
    let files = some_of(files);
    let message = format!(
        "{files} each define the {key}, so their folders are planned as different environments"
    );
    Diagnostic::note(Code::SplitEnvironment, message).help(LIST_REMEDY)
}

/// Two files in one folder that define one object are more likely a mistake than two clusters.
pub(super) fn split_files(key: &Key, first: &Manifest, second: &Manifest) -> Diagnostic {
    let first = first.name_place().file_and_line();
    let message = format!(
        "the {key} is also defined at {first}, so each file is planned as an environment of its own"
    );
    let help = "remove one; if they are for different clusters, list those in knplan.yaml";
    second.locate(Diagnostic::warning(Code::DuplicateObject, message).help(help))
}

pub(super) fn renamed((from, to): (String, String)) -> Diagnostic {
    let (from, to) = (quote(&from), quote(&to));
    let message = format!("the environment {to} is assumed to be {from}, renamed");
    let help = "they deploy the same objects. If it is another cluster, remove the old one and add the new one in separate changes";
    Diagnostic::note(Code::AssumedRename, message).help(help)
}

/// For units that were a part of another at the base, and are on their own now.
pub(super) fn no_longer_deployed(units: &BTreeSet<String>) -> Diagnostic {
    let units = some_of(units);
    let message =
        format!("nothing deploys {units} any more, so knplan leaves that out of the plan");
    let help = "remove it; otherwise knplan will plan it as a separate environment once this change is merged";
    Diagnostic::note(Code::Skipped, message).help(help)
}

/// For two GitOps objects that deploy the same object to one cluster.
pub(super) fn conflicting_owners(one: &Manifest, other: &Manifest) -> Diagnostic {
    let (one, other) = (one.title(), other.title());
    if one == other {
        let message = one + " is defined twice, so each is assumed to be for a cluster of its own";
        let help = "to tell the clusters apart, keep the files that are applied by hand in one folder for each cluster";
        return Diagnostic::note(Code::SplitEnvironment, message).help(help);
    }
    let message =
        format!("{one} and {other} both deploy this to one cluster, so each is planned on its own");
    let help =
        "give them different namespaces or destinations; in one cluster they overwrite each other";
    Diagnostic::warning(Code::DuplicateObject, message).help(help)
}

/// For a Kubernetes Service in `file` that has the name of a Knative Service in another folder.
pub(super) fn alternative(key: &Key, file: &str) -> Diagnostic {
    let message = format!(
        "the {key} in {file} is assumed to be for another cluster than this object, which has the same name"
    );
    let help = "in one cluster their names would collide. To plan them together, pass both paths";
    Diagnostic::note(Code::Skipped, message).help(help)
}
