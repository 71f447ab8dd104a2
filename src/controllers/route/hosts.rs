//! The host names of a Route and of its tags, and which of them are public. Mirrors `route/domains` and
//! `route/visibility`.

use rustc_hash::FxHashSet;

use crate::api::keys::networking::{CLUSTER_LOCAL, VISIBILITY};
use crate::cluster::Index;
use crate::controllers::context::Context;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::names::Form;
use crate::kube::{Kind, Object};
use crate::settings::Settings;
use crate::value::{FieldPath, Map, Text, object};

/// In every method the empty tag stands for the Route itself.
pub(super) struct Hosts<'a> {
    route: &'a Object,
    settings: &'a Settings,
    is_route_local: bool,
    /// The placeholder Services that somebody has labelled as private.
    local_placeholders: FxHashSet<Text>,
}

impl<'a> Hosts<'a> {
    pub fn new<'c: 'a>(context: &mut Context<'c>, route: &'a Object) -> Self {
        let settings = context.settings;
        let placeholders = context
            .list(Kind::Service, Index::Route, &route.key)
            .into_iter();
        Self {
            route,
            settings,
            is_route_local: *settings.domains.for_labels(route.labels()) == settings.domains.local,
            local_placeholders: placeholders
                .filter(|service| !service.labels()[VISIBILITY].is_empty())
                .map(|service| service.key.name)
                .collect(),
        }
    }

    /// The name of the tag's placeholder Service, from which its hosts are made.
    pub fn name(&self, tag: &str) -> Result<Text, Diagnostic> {
        if tag.is_empty() {
            return Ok(self.route.name().clone());
        }
        let values = object! { Name: self.route.name(), Tag: tag };
        self.settings
            .network
            .tag_template
            .render(&values)
            .map_err(|why| self.template_failed("tag-template", &why, tag))
    }

    pub fn is_public(&self, tag: &str) -> bool {
        !self.is_route_local
            && (self.local_placeholders.is_empty()
                || self
                    .name(tag)
                    .is_ok_and(|name| !self.local_placeholders.contains(&name)))
    }

    /// The public host if there is one, and else the cluster-local one.
    pub fn main(&self, tag: &str) -> Result<Text, Diagnostic> {
        if self.is_public(tag) {
            self.public(tag)
        } else {
            self.local(tag)
        }
    }

    pub fn url(&self, tag: &str) -> Result<String, Diagnostic> {
        let scheme = if self.is_public(tag) {
            &self.settings.network.external_scheme
        } else {
            "http"
        };
        Ok(format!("{scheme}://{}", self.main(tag)?))
    }

    pub fn public(&self, tag: &str) -> Result<Text, Diagnostic> {
        self.templated(tag, &self.route.labels().without(|key| key == VISIBILITY))
    }

    pub fn local(&self, tag: &str) -> Result<Text, Diagnostic> {
        self.checked(
            smol_str::format_smolstr!(
                "{}.{}.{}",
                self.name(tag)?,
                self.route.namespace(),
                self.settings.domains.local
            ),
            tag,
        )
    }

    /// Every name by which a pod can reach the tag, sorted. Mirrors `ExpandedHosts`.
    pub fn all_local(&self, tag: &str) -> Result<Vec<Text>, Diagnostic> {
        let full = self.local(tag)?;
        let with_svc = &full[..full.len() - self.settings.cluster_domain.len() - 1];
        let shortest = &with_svc[..with_svc.len() - ".svc".len()];
        // A name that ends in digits would look like an address.
        let has_top_level = |host: &&str| {
            !host
                .rsplit('.')
                .next()
                .unwrap_or_default()
                .bytes()
                .all(|b| b.is_ascii_digit())
        };
        Ok([shortest, with_svc, &full]
            .into_iter()
            .filter(has_top_level)
            .map(Text::from)
            .collect())
    }

    /// The host by the Route's own labels, whatever those of the placeholder say.
    pub fn by_route_labels(&self, tag: &str) -> Result<Text, Diagnostic> {
        if self.route.labels()[VISIBILITY].str() == CLUSTER_LOCAL {
            self.local(tag)
        } else {
            self.templated(tag, self.route.labels())
        }
    }

    fn templated(&self, tag: &str, labels: &Map) -> Result<Text, Diagnostic> {
        let values = object! {
            Annotations: self.route.annotations(),
            Domain: self.settings.domains.for_labels(labels),
            Labels: labels,
            Name: self.name(tag)?,
            Namespace: self.route.namespace(),
        };
        let host = self
            .settings
            .network
            .domain_template
            .render(&values)
            .map_err(|why| self.template_failed("domain-template", &why, tag))?;
        self.checked(host, tag)
    }

    fn checked(&self, host: Text, tag: &str) -> Result<Text, Diagnostic> {
        if Form::Host.fits(&host) {
            return Ok(host);
        }
        let (message, help) = match host.split('.').find(|label| label.len() > 63) {
            Some(label) => (
                format!("the host {} has a part of {} characters, and DNS allows 63", quote(&host), label.len()),
                format!(
                    "shorten the {} by {}",
                    if tag.is_empty() { "name" } else { "tag or the name" },
                    label.len() - 63
                ),
            ),
            None => (
                format!("{} is not a valid host name", quote(&host)),
                "check `config-domain`, and the templates in `config-network` with the labels that they use".into(),
            ),
        };
        Err(self.about(
            tag,
            Diagnostic::error(Code::InvalidHost, message).help(help),
        ))
    }

    fn template_failed(&self, key: &str, why: &str, tag: &str) -> Diagnostic {
        self.about(
            tag,
            Diagnostic::error(
                Code::InvalidHost,
                format!("`{key}` fails on this Route: {why}"),
            )
            .help("correct it in `config-network`"),
        )
    }

    pub fn about(&self, tag: &str, finding: Diagnostic) -> Diagnostic {
        match self.route.spec()["traffic"]
            .items()
            .iter()
            .position(|target| target["tag"].as_str() == Some(tag))
        {
            Some(index) => finding.on(FieldPath::of(&["spec", "traffic"]).index(index).key("tag")),
            None => finding,
        }
    }
}
