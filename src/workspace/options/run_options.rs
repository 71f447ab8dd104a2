//! The options that every planning command shares.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::allow::Allow;
use super::cluster::Cluster;
use super::digests::read_digests;
use super::kustomize_args;
use super::table::Table;
use crate::controllers::LoadBalancer;
use crate::diagnostic::{Code, Diagnostic};
use crate::diff::{Ignore, RiskKind};
use crate::kube::apply::Method;
use crate::kube::names::Form;
use crate::plan::Options;
use crate::settings::Release;
use crate::source::Source;
use crate::workspace::inputs::{Files, gitignore};

/// An option that is not set falls back to the next level: flags, then the environment, then the top of `knplan.yaml`.
#[derive(Clone, Default)]
pub(crate) struct RunOptions {
    pub namespace: Option<String>,
    pub config: Vec<PathBuf>,
    pub knative: Option<&'static Release>,
    /// `knative` comes from `--base-knative`.
    pub previews_upgrade: bool,
    pub default_settings: Option<bool>,
    pub cluster_domain: Option<String>,
    pub load_balancer: Option<LoadBalancer>,
    pub digests: Option<PathBuf>,
    pub live: Option<PathBuf>,
    pub prune: Option<bool>,
    pub server_side: Option<bool>,
    pub field_manager: Option<String>,
    pub now: Option<i64>,
    pub offline: Option<bool>,
    pub allow: Vec<Allow>,
    pub fail_on: Vec<RiskKind>,
    /// Each with the text that it was read from.
    pub ignore: Vec<(String, Ignore)>,
    pub exclude: Vec<String>,
    pub kustomize_args: Vec<String>,
    /// More URLs under which Argo CD and Flux know this repository.
    pub sources: Vec<String>,
    /// Only the top of `knplan.yaml` has these.
    pub clusters: Vec<Cluster>,
}

pub(crate) struct Excluded(Gitignore);

impl Excluded {
    pub(crate) fn has(&self, files: &Files, path: &str, is_folder: bool) -> bool {
        let matched = |name| self.0.matched_path_or_any_parents(name, is_folder);
        !self.0.is_empty() && matched(files.relative_path(path)).is_ignore()
    }
}

impl RunOptions {
    pub(crate) fn read(table: &mut Table) -> Self {
        Self {
            namespace: table.one("namespace", parse_namespace),
            config: table.list("config", str::parse),
            knative: table.one("knative", Release::find),
            previews_upgrade: false,
            default_settings: table.one("defaultSettings", parse_switch),
            cluster_domain: table.one("clusterDomain", parse_cluster_domain),
            load_balancer: table.one("loadBalancer", str::parse),
            digests: table.one("digests", str::parse),
            live: table.one("live", str::parse),
            prune: table.one("prune", parse_switch),
            server_side: table.one("serverSide", parse_switch),
            field_manager: table.one("fieldManager", str::parse),
            now: table.one("now", parse_time),
            offline: table.one("offline", parse_switch),
            allow: table.list_with_maps("allow", str::parse, Some(Allow::read)),
            fail_on: table.list("failOn", parse_risks).concat(),
            ignore: table.list("ignore", parse_ignore),
            exclude: table.list("exclude", parse_pattern),
            kustomize_args: kustomize_args::read(table),
            sources: table.list("sources", str::parse),
            clusters: Vec::new(),
        }
    }

    /// These options, with `below` as the fallback. Lists are concatenated, with these last.
    pub(super) fn over(&self, below: &Self) -> Self {
        let above = self.clone();
        let below = below.clone();
        Self {
            namespace: above.namespace.or(below.namespace),
            config: [below.config, above.config].concat(),
            knative: above.knative.or(below.knative),
            previews_upgrade: above.previews_upgrade,
            default_settings: above.default_settings.or(below.default_settings),
            cluster_domain: above.cluster_domain.or(below.cluster_domain),
            load_balancer: above.load_balancer.or(below.load_balancer),
            digests: above.digests.or(below.digests),
            live: above.live.or(below.live),
            prune: above.prune.or(below.prune),
            server_side: above.server_side.or(below.server_side),
            field_manager: above.field_manager.or(below.field_manager),
            now: above.now.or(below.now),
            offline: above.offline.or(below.offline),
            allow: [below.allow, above.allow].concat(),
            fail_on: [below.fail_on, above.fail_on].concat(),
            ignore: [below.ignore, above.ignore].concat(),
            exclude: [below.exclude, above.exclude].concat(),
            kustomize_args: [below.kustomize_args, above.kustomize_args].concat(),
            sources: [below.sources, above.sources].concat(),
            clusters: [below.clusters, above.clusters].concat(),
        }
    }

    pub(crate) fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    pub(crate) fn is_offline(&self) -> bool {
        self.offline == Some(true)
    }

    pub(crate) fn allows(&self, code: Code) -> bool {
        self.allow.iter().any(|it| it.allows_everywhere(code))
    }

    /// Removes the warnings and notes that are allowed in this environment.
    pub(crate) fn silence(&self, diagnostics: &mut Vec<Diagnostic>, environment: Option<&str>) {
        // Every entry is asked, so that none seems unused because an earlier one matches too.
        diagnostics.retain(|diagnostic| {
            let allows = |entry: &&Allow| entry.allows(diagnostic, environment);
            diagnostic.is_error() || self.allow.iter().filter(allows).count() == 0
        });
    }

    /// Whether the same manifests give the same objects under both.
    pub(crate) fn plans_like(&self, other: &Self) -> bool {
        self.knative == other.knative
            && self.default_settings == other.default_settings
            && self.cluster_domain == other.cluster_domain
            && self.load_balancer == other.load_balancer
    }

    /// `digests` is the content of the file of that name.
    pub(crate) fn for_plan(&self, digests: Option<Arc<Source>>) -> Result<Options, Diagnostic> {
        Ok(Options {
            release: self.knative,
            previews_upgrade: self.previews_upgrade,
            cluster_domain: self.cluster_domain.clone(),
            apply: Method {
                server_side: self.server_side == Some(true),
                field_manager: self.field_manager.clone(),
            },
            prune: self.prune == Some(true),
            default_settings: self.default_settings == Some(true),
            digests: digests.map(read_digests).transpose()?.unwrap_or_default(),
            load_balancer: self.load_balancer.clone(),
            now: self.now,
            ..Options::default()
        })
    }

    /// The patterns of `exclude`.
    pub(crate) fn excluded(&self) -> Excluded {
        Excluded(gitignore(
            self.exclude.iter().map(|it| it.trim_start_matches("./")),
        ))
    }
}

pub(crate) fn parse_namespace(text: &str) -> Result<String, &'static str> {
    in_form(text, Form::Label)
}

pub(crate) fn parse_cluster_domain(text: &str) -> Result<String, &'static str> {
    in_form(text, Form::Subdomain)
}

/// To nanoseconds since 1970.
pub(crate) fn parse_time(text: &str) -> Result<i64, &'static str> {
    const FORM: &str = "write a time such as 2026-01-31T12:00:00Z";
    let time: k8s_openapi::jiff::Timestamp = text.parse().map_err(|_| FORM)?;
    match i64::try_from(time.as_nanosecond()) {
        Ok(nanoseconds) if nanoseconds > 0 => Ok(nanoseconds),
        _ => Err(FORM),
    }
}

fn in_form(text: &str, form: Form) -> Result<String, &'static str> {
    form.fits(text).then(|| text.to_owned()).ok_or(form.rule())
}

fn parse_switch(text: &str) -> Result<bool, &'static str> {
    bool::from_str(text).map_err(|_| "write `true` or `false`")
}

/// People copy `public,delete` from the command line.
fn parse_risks(text: &str) -> Result<Vec<RiskKind>, String> {
    text.split(',').map(str::parse).collect()
}

fn parse_ignore(text: &str) -> Result<(String, Ignore), String> {
    Ok((text.to_owned(), text.parse()?))
}

fn parse_pattern(text: &str) -> Result<String, ignore::Error> {
    GitignoreBuilder::new("").add_line(None, text)?;
    Ok(text.to_owned())
}
