//! Where a Route's traffic goes, once each target has its Revision. Mirrors `route/traffic/traffic.go`.

use std::collections::BTreeMap;

use super::hosts::Hosts;
use crate::api::revision::Protocol;
use crate::api::rollout::{ConfigurationRollout, Rollout, Share};
use crate::api::serving::TrafficTarget;
use crate::diagnostic::Diagnostic;
use crate::value::Text;

#[derive(Clone, PartialEq)]
pub(super) struct Target {
    pub tag: Text,
    pub revision: Text,
    /// The Configuration whose latest Revision this follows. None if the Revision is pinned.
    pub follows: Option<Text>,
    pub percent: i64,
    pub protocol: Protocol,
}

impl Target {
    pub(crate) fn share(&self) -> Share {
        Share {
            revision_name: self.revision.clone(),
            percent: self.percent,
        }
    }

    /// Whether the status merges the two into one entry.
    fn merges_with(&self, other: &Self) -> bool {
        self.tag.is_empty()
            && other.tag.is_empty()
            && self.revision == other.revision
            && self.follows.is_some() == other.follows.is_some()
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Traffic {
    /// As the status lists them.
    listed: Vec<Target>,
    /// Where each tag's host goes, with one target for each Revision.
    by_tag: BTreeMap<Text, Vec<Target>>,
}

impl Traffic {
    /// Sorted. The first is the empty tag, which stands for the Route's own host.
    pub(crate) fn tags(&self) -> impl Iterator<Item = &Text> {
        self.by_tag.keys()
    }

    pub(crate) fn targets(&self, tag: &str) -> &[Target] {
        self.by_tag.get(tag).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn add(&mut self, target: Target) {
        match self.listed.iter_mut().find(|it| it.merges_with(&target)) {
            Some(existing) => existing.percent = existing.percent.saturating_add(target.percent),
            None => self.listed.push(target.clone()),
        }
        if !target.tag.is_empty() {
            let whole = Target {
                percent: 100,
                ..target.clone()
            };
            self.by_tag.insert(target.tag.clone(), vec![whole]);
        }
        // Of two targets with one Revision, the first decides whether it counts as pinned.
        let main = self.by_tag.entry(Text::default()).or_default();
        match main.iter_mut().find(|it| it.revision == target.revision) {
            Some(first) => first.percent = first.percent.saturating_add(target.percent),
            None => main.push(target),
        }
    }

    /// The final state of every rollout. Mirrors `BuildRollout`.
    pub(crate) fn rollout(&self) -> Rollout {
        let mut rollout = Rollout::default();
        for (tag, targets) in &self.by_tag {
            for target in targets {
                if target.percent != 0
                    && let Some(configuration) = &target.follows
                {
                    rollout.configurations.push(ConfigurationRollout {
                        configuration_name: configuration.clone(),
                        tag: tag.clone(),
                        percent: target.percent,
                        revisions: vec![target.share()],
                        ..ConfigurationRollout::default()
                    });
                }
            }
        }
        rollout.sort();
        rollout
    }

    /// The `traffic` of the status. Mirrors `GetRevisionTrafficTargets`.
    pub(crate) fn status(
        &self,
        rollout: &Rollout,
        hosts: &Hosts,
    ) -> Result<Vec<TrafficTarget>, Diagnostic> {
        let mut entries = Vec::new();
        for target in &self.listed {
            let url = match target.tag.as_str() {
                "" => None,
                tag => Some(hosts.url(tag)?),
            };
            let rolling = rollout
                .for_tag(&target.tag)
                .find(|each| target.follows.as_ref() == Some(&each.configuration_name));
            let shares = match rolling {
                Some(rolling) => rolling.revisions.clone(),
                None => vec![target.share()],
            };
            for share in shares {
                entries.push(TrafficTarget {
                    configuration_name: Text::default(),
                    latest_revision: Some(target.follows.is_some()),
                    percent: Some(share.percent),
                    revision_name: share.revision_name,
                    tag: target.tag.clone(),
                    url: url.clone(),
                });
            }
        }
        Ok(entries)
    }
}
