//! The host names of a Route and of its tags, and which of them are public. Mirrors `route/domains` and
//! `route/visibility`.

use std::collections::BTreeSet;

use crate::api::keys::networking::{CLUSTER_LOCAL, VISIBILITY};
use crate::api::serving::Route;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::Object;
use crate::kube::names::Form;
use crate::settings::Settings;
use crate::value::{FieldPath, Map, Text, object};

/// The most characters that DNS allows between two dots.
const LONGEST_LABEL: usize = 63;

/// In every method the empty tag stands for the Route itself.
pub(super) struct Hosts<'a> {
    route: &'a Route,
    settings: &'a Settings,
    is_route_private: bool,
    private_placeholders: BTreeSet<Text>,
}

impl<'a> Hosts<'a> {
    /// `placeholders` are those of the Route's Kubernetes Services that exist.
    pub(crate) fn new(route: &'a Route, placeholders: &[Object], settings: &'a Settings) -> Self {
        let domains = &settings.domains;
        Self {
            route,
            settings,
            is_route_private: *domains.for_labels(&route.metadata.labels) == domains.local,
            private_placeholders: placeholders
                .iter()
                .filter(|service| !service.labels()[VISIBILITY].is_empty())
                .map(|service| service.name().clone())
                .collect(),
        }
    }

    /// The names of the placeholders that somebody has labelled as private.
    pub(crate) fn private_placeholders(&self) -> &BTreeSet<Text> {
        &self.private_placeholders
    }

    /// The name of the tag's placeholder Service, from which its hosts are made.
    pub(crate) fn name(&self, tag: &str) -> Result<Text, Diagnostic> {
        if tag.is_empty() {
            return Ok(self.route.name().clone());
        }
        let values = object! { Name: self.route.name(), Tag: tag };
        let name = self.settings.network.tag_template.render(&values);
        name.map_err(|why| self.template_failed("tag-template", &why, tag))
    }

    pub(crate) fn is_public(&self, tag: &str) -> bool {
        if self.is_route_private {
            return false;
        }
        if self.private_placeholders.is_empty() {
            return true;
        }
        self.name(tag)
            .is_ok_and(|name| !self.private_placeholders.contains(&name))
    }

    /// The public host if there is one, and else the cluster-local one.
    pub(crate) fn main(&self, tag: &str) -> Result<Text, Diagnostic> {
        if self.is_public(tag) {
            self.public(tag)
        } else {
            self.local(tag)
        }
    }

    pub(crate) fn url(&self, tag: &str) -> Result<Text, Diagnostic> {
        let scheme = if self.is_public(tag) {
            &self.settings.network.external_scheme
        } else {
            "http"
        };
        Ok([scheme, "://", &self.main(tag)?].concat().into())
    }

    pub(crate) fn public(&self, tag: &str) -> Result<Text, Diagnostic> {
        let labels = self.route.metadata.labels.without(|key| key == VISIBILITY);
        self.templated(tag, &labels)
    }

    pub(crate) fn local(&self, tag: &str) -> Result<Text, Diagnostic> {
        let name = self.name(tag)?;
        let namespace = &self.route.metadata.namespace;
        let host = [name.as_str(), namespace, &self.settings.domains.local].join(".");
        self.checked(host.into(), tag)
    }

    /// Every name by which a pod can reach the tag, sorted. Mirrors `ExpandedHosts`.
    pub(crate) fn all_local(&self, tag: &str) -> Result<Vec<Text>, Diagnostic> {
        let full = self.local(tag)?;
        let with_svc = &full[..full.len() - self.settings.cluster_domain.len() - 1];
        let shortest = &with_svc[..with_svc.len() - ".svc".len()];
        let hosts = [shortest, with_svc, &full].into_iter();
        let hosts = hosts.filter(|host| !looks_like_address(host));
        Ok(hosts.map(Text::from).collect())
    }

    /// The host by the Route's own labels, whatever those of the placeholder say.
    pub(crate) fn by_route_labels(&self, tag: &str) -> Result<Text, Diagnostic> {
        if self.route.metadata.label(VISIBILITY) == CLUSTER_LOCAL {
            self.local(tag)
        } else {
            self.templated(tag, &self.route.metadata.labels)
        }
    }

    /// Points a diagnostic at the tag in the Route's spec.
    pub(crate) fn about(&self, tag: &str, diagnostic: Diagnostic) -> Diagnostic {
        let mut targets = self.route.spec.traffic.iter();
        match targets.position(|target| !tag.is_empty() && target.tag == tag) {
            Some(index) => {
                let target = FieldPath::of(&["spec", "traffic"]).index(index);
                diagnostic.on(target.key("tag"))
            }
            None => diagnostic,
        }
    }

    fn templated(&self, tag: &str, labels: &Map) -> Result<Text, Diagnostic> {
        let values = object! {
            Annotations: &self.route.metadata.annotations,
            Domain: self.settings.domains.for_labels(labels),
            Labels: labels,
            Name: self.name(tag)?,
            Namespace: &self.route.metadata.namespace,
        };
        match self.settings.network.domain_template.render(&values) {
            Ok(host) => self.checked(host, tag),
            Err(why) => Err(self.template_failed("domain-template", &why, tag)),
        }
    }

    fn checked(&self, host: Text, tag: &str) -> Result<Text, Diagnostic> {
        if Form::Host.fits(&host) {
            Ok(host)
        } else {
            Err(self.about(tag, invalid_host(&host, tag)))
        }
    }

    fn template_failed(&self, key: &str, why: &str, tag: &str) -> Diagnostic {
        let message = format!("the template `{key}` fails for this Route: {why}");
        let error = Diagnostic::error(Code::InvalidHost, message);
        self.about(tag, error.help("correct it in `config-network`"))
    }
}

/// A name whose last part is all digits.
fn looks_like_address(host: &str) -> bool {
    let last = host.rsplit('.').next().unwrap_or_default();
    last.bytes().all(|byte| byte.is_ascii_digit())
}

fn invalid_host(host: &str, tag: &str) -> Diagnostic {
    let Some(long) = host.split('.').find(|label| label.len() > LONGEST_LABEL) else {
        let message = format!("{} is not a valid host name", quote(host));
        return Diagnostic::error(Code::InvalidHost, message).help(
            "check `config-domain`, and the templates in `config-network` with the labels that they use",
        );
    };
    let message = format!(
        "the host {} has a DNS label of {} characters, and the limit is {LONGEST_LABEL}",
        quote(host),
        long.len()
    );
    let what = match tag {
        "" => "name",
        _ => "tag or the name",
    };
    let excess = long.len() - LONGEST_LABEL;
    Diagnostic::error(Code::InvalidHost, message).help(format!("shorten the {what} by {excess}"))
}
