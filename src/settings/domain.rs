//! `config-domain`.

use super::config_maps::EXAMPLE;
use super::reader::Reader;
use super::selector::Selectors;
use crate::api::keys::networking::{CLUSTER_LOCAL, VISIBILITY};
use crate::value::{Map, Text};
use crate::yaml;

pub struct Domains {
    selectors: Selectors,
    /// `svc.cluster.local`.
    pub local: Text,
}

impl Domains {
    pub(super) fn read(reader: &mut Reader, cluster_domain: &str) -> Self {
        let local = Text::from(format!("svc.{cluster_domain}"));
        let mut selectors = Selectors::default();
        let mut local_labels = None;
        for (domain, text) in reader.data().iter() {
            if domain == EXAMPLE {
                continue;
            }
            match selected_labels(text.str()) {
                Some(labels) if *domain == local => local_labels = Some(labels),
                Some(labels) => selectors.add(domain.clone(), labels),
                None if reader.has_wrong_type(domain) => selectors.add(domain.clone(), Map::new()),
                None => {
                    let help = "use \"\", or `selector:` with a map of labels below it";
                    reader.invalid(domain, "is neither empty nor a selector", help);
                }
            }
        }
        // Unless another domain is for everything, the local one is, whatever selector it was given.
        if !selectors.has_catch_all() {
            local_labels = Some(Map::new());
        }
        if let Some(labels) = local_labels {
            selectors.add(local.clone(), labels);
        }
        Self { selectors, local }
    }

    /// Puts these domains, each with the labels that select it, in place of those that were read.
    pub fn replace(&mut self, domains: &[(Text, Map)]) {
        self.selectors = Selectors::default();
        for (domain, labels) in domains {
            self.selectors.add(domain.clone(), labels.clone());
        }
    }

    /// Mirrors `LookupDomainForLabels`.
    pub fn for_labels(&self, labels: &Map) -> &Text {
        if labels[VISIBILITY].str() == CLUSTER_LOCAL {
            return &self.local;
        }
        self.selectors.best(labels).unwrap_or(&self.local)
    }
}

fn selected_labels(text: &str) -> Option<Map> {
    Selectors::labels_of(&yaml::read_value(text).ok()?)
}
