//! `config-domain`.

use super::config_map::EXAMPLE;
use super::reader::Reader;
use super::selector::Selectors;
use crate::api::keys::networking::{CLUSTER_LOCAL, VISIBILITY};
use crate::diagnostic::quote;
use crate::go::json::field;
use crate::value::{Map, Text};
use crate::yaml;

pub struct Domains {
    selectors: Selectors,
    /// The domains for which a namespace gets a wildcard Certificate.
    pub wildcards: Vec<Text>,
    /// `svc.cluster.local`.
    pub local: Text,
    /// True if the cluster's domains are unknown. Most clusters have a public one, though Knative's default is none.
    pub is_assumed: bool,
}

impl Domains {
    pub(super) fn read(reader: &mut Reader, cluster_domain: &str) -> Self {
        let local = Text::from(format!("svc.{cluster_domain}"));
        let mut selectors = Selectors::default();
        let mut wildcards = Vec::new();
        let mut local_labels = None;
        for (domain, text) in reader.data().iter() {
            if domain == EXAMPLE {
                continue;
            }
            let Some(entry) = Entry::read(reader, domain, text.str()) else {
                continue;
            };
            if entry.is_wildcard {
                wildcards.push(domain.clone());
            }
            if *domain == local {
                local_labels = Some(entry.labels);
                continue;
            }
            if let Some(conflicting) = selectors.asking_for(&entry.labels)
                && !entry.is_misread
            {
                let problem = format!(
                    "is never used: {} selects the same Routes, and Knative picks the first in alphabetical order",
                    quote(conflicting)
                );
                let help = "give each domain a `selector` of its own; a DomainMapping gives a Service a second host";
                reader.warn_unintended(domain, &problem, help);
            }
            selectors.add(domain.clone(), entry.labels);
        }
        // If no other domain matches all Routes, the cluster-local one does, whatever selector it was given.
        if !selectors.has_catch_all() {
            local_labels = Some(Map::new());
            if !wildcards.contains(&local) {
                wildcards.push(local.clone());
            }
        }
        if let Some(labels) = local_labels {
            selectors.add(local.clone(), labels);
        }
        Self {
            selectors,
            wildcards,
            local,
            is_assumed: false,
        }
    }

    /// Puts these domains, each with the labels that select it, in place of those that were read.
    pub fn replace(&mut self, domains: &[(Text, Map)]) {
        self.selectors = Selectors::default();
        self.wildcards.clear();
        self.is_assumed = false;
        for (domain, labels) in domains {
            self.selectors.add(domain.clone(), labels.clone());
            if labels.is_empty() {
                self.wildcards.push(domain.clone());
            }
        }
    }

    /// Mirrors `LookupDomainForLabels`.
    pub(crate) fn for_labels(&self, labels: &Map) -> &Text {
        if labels[VISIBILITY].str() == CLUSTER_LOCAL {
            return &self.local;
        }
        self.selectors.best(labels).unwrap_or(&self.local)
    }

    pub(crate) fn has_selectors(&self) -> bool {
        self.selectors.asks_for_any_label()
    }

    /// The other domain that a Route would get if it also had the `further` labels, and one label that it lacks for it.
    pub(crate) fn domain_with_labels(&self, labels: &Map, further: &Map) -> Option<(&Text, &Text)> {
        if further.is_empty() || labels[VISIBILITY].str() == CLUSTER_LOCAL {
            return None;
        }
        let domain = self.selectors.best(&further.union(labels))?;
        let mut wanted = self.selectors.labels_for(domain)?.keys();
        let lacking = wanted.find(|key| !labels.contains(key))?;
        (domain != self.for_labels(labels)).then_some((domain, lacking))
    }
}

/// What is written under one domain.
struct Entry {
    labels: Map,
    is_wildcard: bool,
    /// It has a field that Knative ignores, in place of a selector.
    is_misread: bool,
}

impl Entry {
    /// Reports an invalid entry, and returns None for it.
    fn read(reader: &mut Reader, domain: &str, text: &str) -> Option<Self> {
        let mut written = yaml::read_value(text).unwrap_or_else(|_| text.into());
        if reader.has_wrong_type(domain) {
            written = Default::default();
        }
        let of_type = field(&written, "type");
        let has_valid_type = !of_type.exists() || of_type.scalar_text().is_some();
        let (Some(labels), true) = (Selectors::labels_of(&written), has_valid_type) else {
            let help = "use \"\", or `selector:` with a map of labels below it";
            reader.invalid(domain, "is neither empty nor a selector", help);
            return None;
        };
        let is_known =
            |key: &str| key.eq_ignore_ascii_case("selector") || key.eq_ignore_ascii_case("type");
        let unknown = written.map().keys().find(|key| !is_known(key));
        let mut is_misread = false;
        if let Some(unknown) = unknown
            && labels.is_empty()
        {
            let problem = format!(
                "has {} but no selector, so Knative uses the domain for every Route",
                quote(unknown)
            );
            reader.warn_unintended(
                domain,
                &problem,
                "write `selector:`, with the labels indented below it",
            );
            is_misread = true;
        }
        Some(Self {
            is_wildcard: labels.is_empty() || of_type.str() == "wildcard",
            labels,
            is_misread,
        })
    }
}
