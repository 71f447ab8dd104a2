//! `config-domain`.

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
        for (domain, text) in reader.data().iter().filter(|(key, _)| *key != "_example") {
            match yaml::read_value(text.str())
                .ok()
                .as_ref()
                .and_then(Selectors::labels_of)
            {
                Some(labels) if *domain == local => local_labels = Some(labels),
                Some(labels) => selectors.add(domain.clone(), labels),
                None => reader.invalid(
                    domain,
                    "is neither empty nor a selector",
                    "use \"\", or `selector:` with a map of labels below it",
                ),
            }
        }
        // Without a domain for everything the local one is that, whatever selector it was given.
        if let Some(labels) = if selectors.has_catch_all() {
            local_labels
        } else {
            Some(Map::new())
        } {
            selectors.add(local.clone(), labels);
        }
        Self { selectors, local }
    }

    /// Mirrors `LookupDomainForLabels`.
    pub fn for_labels(&self, labels: &Map) -> &Text {
        self.selectors
            .best(labels)
            .filter(|_| labels[VISIBILITY].str() != CLUSTER_LOCAL)
            .unwrap_or(&self.local)
    }
}
