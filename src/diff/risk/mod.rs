//! The risks that `--fail-on` can block. Each is decided here, once, for every command and format.
//!
//! They are read from the plan and not from the fields that a review shows, so that `--ignore Ingress:*` does not hide a
//! new public host. Only `restart` is about fields, and follows `--ignore`.

mod hosts;
mod splits;

use std::fmt;
use std::str::FromStr;

use super::section::Section;
use crate::diagnostic::one_of;
use crate::kube::{Key, Kind};
use crate::plan::{Baseline, Plan};
use crate::value::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum RiskKind {
    /// A host becomes reachable from outside the cluster.
    Public,
    /// A Service, Configuration, Route or DomainMapping is deleted.
    Delete,
    /// A host stops answering.
    UrlLost,
    /// The split between Revisions changes, other than by following the latest.
    Traffic,
    /// Running pods restart with no new Revision.
    Restart,
    /// A changed file is not planned, so it may have any of the other risks.
    NotPlanned,
}

impl RiskKind {
    pub(crate) const ALL: [Self; 6] = [
        Self::Public,
        Self::Delete,
        Self::UrlLost,
        Self::Traffic,
        Self::Restart,
        Self::NotPlanned,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Public => "public",
            Self::Delete => "delete",
            Self::UrlLost => "url-lost",
            Self::Traffic => "traffic",
            Self::Restart => "restart",
            Self::NotPlanned => "not-planned",
        }
    }
}

impl fmt::Display for RiskKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for RiskKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|it| it.name() == name.trim());
        found.ok_or_else(|| format!("no such risk; use {}", one_of(&Self::ALL.map(Self::name))))
    }
}

#[derive(Clone)]
pub(crate) struct Risk {
    pub kind: RiskKind,
    pub environment: Option<String>,
    /// None for `not-planned`, which has a file instead.
    pub object: Option<Key>,
    pub file: Option<String>,
    /// The hosts for `public` and `url-lost`, and the Revisions for `restart`. A host under a domain that is not known
    /// cannot be named, and is left out.
    pub details: Vec<Text>,
    /// Whether `--fail-on` or `failOn` names it.
    pub is_blocking: bool,
    /// Whether it is found only with the base's `knplan.yaml`, so that the change's edit of that file would hide it.
    pub is_hidden_by_options: bool,
}

impl Risk {
    fn new(kind: RiskKind) -> Self {
        Self {
            kind,
            environment: None,
            object: None,
            file: None,
            details: Vec::new(),
            is_blocking: false,
            is_hidden_by_options: false,
        }
    }

    pub(super) fn not_planned(file: &str) -> Self {
        Self {
            file: Some(file.to_owned()),
            ..Self::new(RiskKind::NotPlanned)
        }
    }
}

/// Empty unless the plan starts from a base or from live state.
pub(super) fn risks(plan: &Plan, sections: &[Section]) -> Vec<Risk> {
    let mut risks = Vec::new();
    if plan.baseline == Baseline::Nothing {
        return risks;
    }
    let mut add = |kind, object: &Key, details| {
        risks.push(Risk {
            environment: plan.environment.clone(),
            object: Some(object.clone()),
            details,
            ..Risk::new(kind)
        });
    };
    let hosts = hosts::changes(plan);
    for (root, hosts) in hosts.exposed {
        add(RiskKind::Public, root, hosts);
    }
    for (root, hosts) in hosts.lost {
        add(RiskKind::UrlLost, root, hosts);
    }
    for root in &plan.roots {
        if is_deleted(plan, root) {
            add(RiskKind::Delete, root, Vec::new());
        } else if splits::moves_traffic(plan, root) {
            add(RiskKind::Traffic, root, Vec::new());
        }
    }
    for section in sections.iter().filter(|it| !it.restarted.is_empty()) {
        add(
            RiskKind::Restart,
            &section.parent,
            section.restarted.clone(),
        );
    }
    risks
}

/// An object that is deleted and recreated counts too, since it loses its Revisions.
fn is_deleted(plan: &Plan, root: &Key) -> bool {
    use Kind::{Configuration, DomainMapping, KnativeService, Route};
    let Some(before) = plan.before.get(root) else {
        return false;
    };
    matches!(
        root.kind,
        KnativeService | Configuration | Route | DomainMapping
    ) && plan
        .after
        .get(root)
        .is_none_or(|after| after.uid() != before.uid())
}
