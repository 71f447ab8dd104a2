//! A guess about what is deployed where, and its diagnostic, which says how to replace the guess with a fact.

use std::collections::BTreeSet;

use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Key, Manifest};
use crate::source::Place;
use crate::workspace::not_planned::some_of;

const LIST_REMEDY: &str = "to say what is applied where, list the environments in knplan.yaml";

/// What a unit with no Services may provide to the Services of other units.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shared {
    Settings,
    /// A Namespace, a LimitRange, a ResourceQuota, a ServiceAccount or a traffic policy.
    Policies,
    ClusterObjects,
    /// A Broker, a Channel, a Trigger or a Subscription.
    Events,
}

pub(crate) enum Assumption {
    /// Files in different folders define one object.
    SplitFolders {
        key: Key,
        files: BTreeSet<String>,
    },
    /// Two files in one folder define one object, which is more likely a mistake than two clusters.
    SplitFiles {
        key: Key,
        first: Place,
        second: Manifest,
    },
    Renamed {
        from: String,
        to: String,
    },
    /// Units that were a part of another at the base, and are on their own now.
    NoLongerDeployed(BTreeSet<String>),
    Applies(Shared, String),
    ForAnotherCluster(Shared, BTreeSet<String>),
    /// Units that define the same objects differently.
    Ambiguous(Shared, BTreeSet<String>),
    /// Two Applications or Flux objects deploy this to one cluster.
    ConflictingOwners {
        owners: [String; 2],
        object: Manifest,
    },
    /// A Kubernetes Service in `file` has the name of a Knative Service in another folder.
    Alternative {
        key: Key,
        file: String,
        same_name: Manifest,
    },
}

impl Shared {
    fn noun(self) -> &'static str {
        match self {
            Self::Settings => "settings",
            Self::Policies => "namespace policies",
            Self::ClusterObjects => "cluster-scoped objects",
            Self::Events => "Eventing objects",
        }
    }
}

impl Assumption {
    pub(crate) fn diagnostic(&self) -> Diagnostic {
        let shared =
            |message: String| Diagnostic::note(Code::AssumedSettings, message).help(LIST_REMEDY);
        match self {
            Self::SplitFolders { key, files } => {
                let files = some_of(files);
                let message = format!(
                    "{files} each define the {key}, so their folders are planned as different environments"
                );
                Diagnostic::note(Code::SplitEnvironment, message).help(LIST_REMEDY)
            }
            Self::SplitFiles { key, first, second } => {
                let first = first.file_and_line();
                let message = format!(
                    "the {key} is also defined at {first}, so each file is planned as an environment of its own"
                );
                let help =
                    "remove one; if they are for different clusters, list those in knplan.yaml";
                second.locate(Diagnostic::warning(Code::DuplicateObject, message).help(help))
            }
            Self::Renamed { from, to } => {
                let (from, to) = (quote(from), quote(to));
                let message = format!("the environment {to} is assumed to be {from}, renamed");
                let help = "they deploy the same objects. If it is another cluster, remove the old one and add the new one in separate changes";
                Diagnostic::note(Code::AssumedRename, message).help(help)
            }
            Self::NoLongerDeployed(units) => {
                let units = some_of(units);
                let message = format!("nothing deploys {units} any more, so that is not planned");
                let help = "remove it; otherwise knplan will plan it as a separate environment once this change is merged";
                Diagnostic::note(Code::Skipped, message).help(help)
            }
            Self::Applies(what, place) => {
                let services = match what {
                    Shared::Settings => "Services that have none of their own",
                    Shared::Policies | Shared::Events => "Services in their namespaces",
                    Shared::ClusterObjects => "Services",
                };
                let noun = what.noun();
                shared(format!(
                    "the {noun} in {place} are assumed to apply to all {services}, unless a folder's name says otherwise"
                ))
            }
            Self::ForAnotherCluster(what, places) => {
                let (noun, places) = (what.noun(), some_of(places));
                shared(format!(
                    "the {noun} in {places} are not applied to Services whose folder is named for another cluster"
                ))
            }
            Self::Ambiguous(what, places) => {
                let (noun, places) = (what.noun(), some_of(places));
                shared(format!(
                    "the {noun} in {places} differ, so Services in other folders are planned with none of them"
                ))
            }
            Self::ConflictingOwners {
                owners: [one, other],
                object,
            } if one == other => {
                let message = format!(
                    "{one} is defined twice, so each is assumed to be for a cluster of its own"
                );
                object.locate(Diagnostic::note(Code::SplitEnvironment, message).help("to tell the clusters apart, keep the files that are applied by hand in one folder for each cluster"))
            }
            Self::ConflictingOwners {
                owners: [one, other],
                object,
            } => {
                let message = format!(
                    "{one} and {other} both deploy this to one cluster, so each is planned on its own"
                );
                let help = "give them different namespaces or destinations; in one cluster they overwrite each other";
                object.locate(Diagnostic::warning(Code::DuplicateObject, message).help(help))
            }
            Self::Alternative {
                key,
                file,
                same_name,
            } => {
                let message = format!("the {key} in {file} is assumed to be for another cluster");
                let help = "in one cluster their names would collide. To plan them together, pass both paths";
                same_name.locate(Diagnostic::note(Code::Skipped, message).help(help))
            }
        }
    }
}
