//! The flags that every planning command takes, and how they become plans.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::output::{CLEAR_LINE, can_show_progress};
use crate::controllers::LoadBalancer;
use crate::diagnostic::Diagnostic;
use crate::diff::RiskKind;
use crate::input::{Checkout, Tree, Trust};
use crate::settings::Release;
use crate::workspace::{
    Allow, Comparison, Plans, Run, RunOptions, default_namespace, parse_cluster_domain,
    parse_namespace, parse_time,
};

pub(super) const DUMP_COMMAND: &str = "\
To make the file for --live:
  kubectl get -n NAMESPACE -o yaml --show-managed-fields \\
    ksvc,configurations,revisions,routes.serving.knative.dev,domainmappings,clusterdomainclaims,\\
deployments,images.caching.internal.knative.dev,podautoscalers,serverlessservices,\\
metrics.autoscaling.internal.knative.dev,hpa,services,endpoints,kingress,kcert,\\
limitranges,resourcequotas,serviceaccounts > cluster.yaml
  { echo ---; kubectl get -o yaml namespace NAMESPACE; } >> cluster.yaml
And for --config:
  kubectl get -n knative-serving -o yaml configmaps > settings.yaml";

#[derive(clap::Args)]
pub(super) struct PlanArgs {
    /// Files, folders, kustomizations, or - for stdin [default: what knplan.yaml lists, else the current folder]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// Plan only this environment; `knplan list` has their names
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub env: Option<String>,

    /// The namespace for objects that have none [default: default]
    #[arg(short, long, value_parser = parse_namespace, help_heading = "Cluster")]
    pub namespace: Option<String>,

    /// Knative's config-* ConfigMaps, or a KnativeServing: a file or a folder
    #[arg(long, value_name = "PATH", help_heading = "Cluster")]
    pub config: Vec<PathBuf>,

    #[arg(long, value_name = "RELEASE", value_parser = Release::find, help_heading = "Cluster", help = release_help())]
    pub knative: Option<&'static Release>,

    /// With no settings, plan for a stock cluster, and do not assume that feature gates are open
    #[arg(long, help_heading = "Cluster")]
    pub default_settings: bool,

    /// The cluster's DNS domain [default: cluster.local]
    #[arg(long, value_name = "NAME", value_parser = parse_cluster_domain, help_heading = "Cluster")]
    pub cluster_domain: Option<String>,

    /// The ingress's address: ip=A, domain-internal=H, domain=H or mesh
    #[arg(long, value_name = "SPEC", help_heading = "Cluster")]
    pub load_balancer: Option<LoadBalancer>,

    /// A YAML map from each image to the sha256:… digest that its tag resolves to
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    pub digests: Option<PathBuf>,

    /// The cluster's current objects: the output of `kubectl get -o yaml`, or of `render --all`
    #[arg(long, value_name = "FILE", help_heading = "Live state")]
    pub live: Option<PathBuf>,

    /// Delete the live Knative objects that have no manifest, in the namespaces that the manifests use
    #[arg(long, help_heading = "Live state")]
    pub prune: bool,

    /// Apply as `kubectl apply --server-side` does
    #[arg(long, help_heading = "Live state")]
    pub server_side: bool,

    /// The field manager for a server-side apply [default: the only manager that has applied the object]
    #[arg(long, value_name = "NAME", help_heading = "Live state")]
    pub field_manager: Option<String>,

    /// The time, for running rollouts [default: the newest time in the live state]
    #[arg(long, value_name = "RFC3339", value_parser = parse_time, help_heading = "Live state")]
    pub now: Option<i64>,

    /// Silence the warnings and notes that have this code
    #[arg(
        long,
        value_name = "CODE",
        value_delimiter = ',',
        help_heading = "Output"
    )]
    pub allow: Vec<Allow>,

    /// Leave out remote bases and charts, so that nothing is fetched
    #[arg(long, help_heading = "Git")]
    pub offline: bool,

    /// In folders, read only the files that git tracks or has staged
    #[arg(long, help_heading = "Git")]
    pub tracked: bool,

    /// Let the repository's files run programs, and read files outside it; KNPLAN_TRUST=1 does the same
    #[arg(long, help_heading = "Git")]
    pub trust: bool,
}

#[derive(clap::Args)]
pub(super) struct BaseArgs {
    /// Compare with the same paths at this git revision; `main...` is the merge base with main, and `auto` the merge
    /// base with the default branch
    #[arg(
        long,
        value_name = "REF",
        conflicts_with = "live",
        overrides_with = "base",
        help_heading = "Git"
    )]
    pub base: Option<String>,

    /// The Knative release of the base, to preview an upgrade
    #[arg(long, value_name = "RELEASE", value_parser = Release::find, requires = "base", help_heading = "Git")]
    pub base_knative: Option<&'static Release>,
}

#[derive(clap::Args)]
pub(super) struct GateArgs {
    /// Exit with 4 if the change has one of these risks: public, delete, url-lost, traffic, restart, not-planned
    #[arg(
        long,
        value_name = "RISK",
        value_delimiter = ',',
        help_heading = "Output"
    )]
    pub fail_on: Vec<RiskKind>,
}

impl PlanArgs {
    /// For a command that reports risks.
    pub(crate) fn gated_plans(
        &self,
        base: &BaseArgs,
        gate: &GateArgs,
        comparison: Comparison,
    ) -> Result<Plans, Vec<Diagnostic>> {
        let mut run = self.run_against(base, comparison);
        run.flags.fail_on.clone_from(&gate.fail_on);
        run.reports_risks = true;
        run.plans()
    }

    /// A run with no base.
    pub(crate) fn run(&self) -> Run<'_> {
        Run {
            paths: &self.paths,
            environment: self.env.as_deref(),
            flags: self.run_options(),
            tree: self.tree(None),
            base: None,
            base_release: None,
            since: None,
            comparison: Comparison::Optional,
            reports_risks: false,
            progress: show_progress,
            adjust: &|_| {},
        }
    }

    pub(crate) fn run_against<'a>(&'a self, base: &'a BaseArgs, comparison: Comparison) -> Run<'a> {
        Run {
            base: base.base.as_deref(),
            base_release: base.base_knative,
            comparison,
            ..self.run()
        }
    }

    /// The namespace of objects that name none, with `knplan.yaml` taken into account.
    pub(crate) fn namespace_in_project(&self) -> String {
        default_namespace(
            &self.tree(None),
            &self.paths,
            self.env.as_deref(),
            &self.run_options(),
        )
    }

    pub(crate) fn is_trusted(&self) -> bool {
        let variable = std::env::var("KNPLAN_TRUST").unwrap_or_default();
        self.trust || variable == "1" || variable.eq_ignore_ascii_case("true")
    }

    /// The working tree, limited to the files that these flags let knplan read. `other` is one more path that the user
    /// has named.
    pub(crate) fn tree(&self, other: Option<&Path>) -> Tree {
        let checkout = Checkout::new(self.tracked);
        if self.is_trusted() {
            return Tree::new(checkout.with_trust(Trust::GIVEN));
        }
        let typed = self.paths.iter().chain(&self.config);
        let typed = typed.chain(&self.digests).chain(&self.live);
        let typed: Vec<&Path> = typed.map(PathBuf::as_path).chain(other).collect();
        Tree::new(checkout.with_trust(Trust::with_typed_paths(&checkout, &typed)))
    }

    fn run_options(&self) -> RunOptions {
        RunOptions {
            namespace: self.namespace.clone(),
            config: self.config.clone(),
            knative: self.knative,
            default_settings: self.default_settings.then_some(true),
            cluster_domain: self.cluster_domain.clone(),
            load_balancer: self.load_balancer.clone(),
            digests: self.digests.clone(),
            live: self.live.clone(),
            prune: self.prune.then_some(true),
            server_side: self.server_side.then_some(true),
            field_manager: self.field_manager.clone(),
            now: self.now,
            offline: self.offline.then_some(true),
            allow: self.allow.clone(),
            ..RunOptions::default()
        }
    }
}

fn release_help() -> String {
    let assumed = Release::assumed().name;
    format!(
        "The Knative release, such as 1.22 [default: the one that the settings or the live state show, else {assumed}]"
    )
}

/// Shows one line on a terminal, which is updated in place and cleared when the builds are done.
fn show_progress(done: usize, all: usize) {
    if !can_show_progress() {
        return;
    }
    let mut line = CLEAR_LINE.to_owned();
    if done < all {
        line.push_str(&format!("Building {} of {all}…", done + 1));
    }
    // Progress that cannot be shown is no reason to stop.
    let _ = io::stderr().write_all(line.as_bytes());
}
