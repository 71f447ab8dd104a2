//! The options that every planning command shares, as flags, `knplan.yaml` and a function's configuration give them.

use std::path::PathBuf;
use std::str::FromStr;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::digests::read_digests;
use super::table::Table;
use crate::controllers::LoadBalancer;
use crate::diagnostic::{Code, Diagnostic};
use crate::diff::Ignore;
use crate::kube::apply::Method;
use crate::kube::names::Form;
use crate::plan::Options;
use crate::settings::Release;

/// What is not set is left to the level below.
#[derive(Clone, Default)]
pub struct Choices {
    pub namespace: Option<String>,
    pub config: Vec<PathBuf>,
    pub knative: Option<&'static Release>,
    pub default_settings: Option<bool>,
    pub cluster_domain: Option<String>,
    pub load_balancer: Option<LoadBalancer>,
    pub digests: Option<PathBuf>,
    pub live: Option<PathBuf>,
    pub prune: Option<bool>,
    pub server_side: Option<bool>,
    pub field_manager: Option<String>,
    pub now: Option<i64>,
    pub allow: Vec<Code>,
    pub ignore: Vec<Ignore>,
    pub exclude: Vec<String>,
    pub kustomize_args: Vec<String>,
}

impl Choices {
    pub fn read(table: &mut Table) -> Self {
        Self {
            namespace: table.one("namespace", parse_namespace),
            config: table.list("config", str::parse),
            knative: table.one("knative", Release::find),
            default_settings: table.one("defaultSettings", parse_switch),
            cluster_domain: table.one("clusterDomain", parse_cluster_domain),
            load_balancer: table.one("loadBalancer", str::parse),
            digests: table.one("digests", str::parse),
            live: table.one("live", str::parse),
            prune: table.one("prune", parse_switch),
            server_side: table.one("serverSide", parse_switch),
            field_manager: table.one("fieldManager", str::parse),
            now: table.one("now", parse_time),
            allow: table.list("allow", str::parse),
            ignore: table.list("ignore", str::parse),
            exclude: table.list("exclude", |glob| {
                GitignoreBuilder::new("")
                    .add_line(None, glob)
                    .map(|_| glob.into())
            }),
            kustomize_args: table.list("kustomizeArgs", str::parse),
        }
    }

    /// These where they are set, and else those `below`. Lists are joined, with these last.
    pub fn over(&self, below: &Self) -> Self {
        let (above, below) = (self.clone(), below.clone());
        Self {
            namespace: above.namespace.or(below.namespace),
            config: [below.config, above.config].concat(),
            knative: above.knative.or(below.knative),
            default_settings: above.default_settings.or(below.default_settings),
            cluster_domain: above.cluster_domain.or(below.cluster_domain),
            load_balancer: above.load_balancer.or(below.load_balancer),
            digests: above.digests.or(below.digests),
            live: above.live.or(below.live),
            prune: above.prune.or(below.prune),
            server_side: above.server_side.or(below.server_side),
            field_manager: above.field_manager.or(below.field_manager),
            now: above.now.or(below.now),
            allow: [below.allow, above.allow].concat(),
            ignore: [below.ignore, above.ignore].concat(),
            exclude: [below.exclude, above.exclude].concat(),
            kustomize_args: [below.kustomize_args, above.kustomize_args].concat(),
        }
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    pub fn silence(&self, diagnostics: &mut Vec<Diagnostic>) {
        diagnostics.retain(|found| found.is_error() || !self.allow.contains(&found.code));
    }

    pub(super) fn options(&self) -> Result<Options, Diagnostic> {
        Ok(Options {
            release: self.knative,
            cluster_domain: self.cluster_domain.clone(),
            apply: Method {
                server_side: self.server_side == Some(true),
                field_manager: self.field_manager.clone(),
            },
            prune: self.prune == Some(true),
            default_settings: self.default_settings == Some(true),
            digests: self
                .digests
                .as_deref()
                .map(read_digests)
                .transpose()?
                .unwrap_or_default(),
            load_balancer: self.load_balancer.clone(),
            now: self.now,
            ..Options::default()
        })
    }

    /// Each pattern was checked when it was read.
    pub(super) fn excluded(&self) -> Gitignore {
        let mut builder = GitignoreBuilder::new("");
        self.exclude
            .iter()
            .for_each(|glob| _ = builder.add_line(None, glob.trim_start_matches("./")));
        builder.build().unwrap_or_else(|_| Gitignore::empty())
    }
}

fn in_form(text: &str, form: Form) -> Result<String, &'static str> {
    if form.fits(text) {
        Ok(text.to_owned())
    } else {
        Err(form.rule())
    }
}

pub fn parse_namespace(text: &str) -> Result<String, &'static str> {
    in_form(text, Form::Label)
}

pub fn parse_cluster_domain(text: &str) -> Result<String, &'static str> {
    in_form(text, Form::Subdomain)
}

/// To nanoseconds since 1970.
pub fn parse_time(text: &str) -> Result<i64, &'static str> {
    let nanos = text
        .parse::<jiff::Timestamp>()
        .ok()
        .and_then(|time| i64::try_from(time.as_nanosecond()).ok());
    nanos
        .filter(|nanos| *nanos > 0)
        .ok_or("write a time such as 2026-01-31T12:00:00Z")
}

fn parse_switch(text: &str) -> Result<bool, &'static str> {
    bool::from_str(text).map_err(|_| "write `true` or `false`")
}
