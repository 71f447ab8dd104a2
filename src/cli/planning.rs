//! The flags that every planning command takes, and the way from them to plans.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::controllers::LoadBalancer;
use crate::diagnostic::{Code, Diagnostic, one_of, quote};
use crate::input::{
    Base, Checkout, Choices, Environment, Project, Scope, Tree, parse_cluster_domain,
    parse_namespace, parse_time, tracked_files,
};
use crate::plan::Options;
use crate::run::Plans;
use crate::settings::Release;

pub(super) const DUMP_COMMAND: &str = "\
To make the file for --live:
  kubectl get -n NAMESPACE -o yaml --show-managed-fields \\
    ksvc,configurations,revisions,routes.serving.knative.dev,domainmappings,clusterdomainclaims,\\
deployments,images.caching.internal.knative.dev,podautoscalers,serverlessservices,\\
metrics.autoscaling.internal.knative.dev,hpa,services,endpoints,kingress,kcert > cluster.yaml
And for --config:
  kubectl get -n knative-serving -o yaml configmaps > settings.yaml";

#[derive(clap::Args)]
pub(super) struct PlanArgs {
    /// Files, folders, kustomizations, or - for stdin [default: what knplan.yaml lists, else the current folder]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// Plan only this environment of knplan.yaml, or this one of the kustomizations that are found
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub env: Option<String>,

    /// The namespace of objects that name none [default: default]
    #[arg(short, long, value_parser = parse_namespace, help_heading = "Cluster")]
    pub namespace: Option<String>,

    /// Knative's config-* ConfigMaps, or a KnativeServing: a file or a folder
    #[arg(long, value_name = "PATH", help_heading = "Cluster")]
    pub config: Vec<PathBuf>,

    /// The Knative release, such as 1.22 [default: the newest]
    #[arg(long, value_name = "RELEASE", value_parser = Release::find, help_heading = "Cluster")]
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

    /// A YAML map from each image to the sha256:… that its tag stands for
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    pub digests: Option<PathBuf>,

    /// What the cluster holds: the output of `kubectl get -o yaml`, or of `render --all`
    #[arg(long, value_name = "FILE", help_heading = "Live state")]
    pub live: Option<PathBuf>,

    /// Delete the live sources that the manifests lack, in the namespaces that they name
    #[arg(long, help_heading = "Live state")]
    pub prune: bool,

    /// Apply as `kubectl apply --server-side` does
    #[arg(long, help_heading = "Live state")]
    pub server_side: bool,

    /// Whose fields a server-side apply replaces [default: the only manager that applied]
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
    pub allow: Vec<Code>,

    /// In folders, read only the files that git tracks or has staged
    #[arg(long, help_heading = "Git")]
    pub tracked: bool,
}

#[derive(clap::Args, Default)]
pub(super) struct BaseArgs {
    /// Compare with the same paths at this git revision; `main...` is where HEAD left main
    #[arg(
        long,
        value_name = "REF",
        conflicts_with = "live",
        overrides_with = "base",
        help_heading = "Git"
    )]
    pub base: Option<String>,

    /// The Knative release of that side, to preview an upgrade
    #[arg(long, value_name = "RELEASE", value_parser = Release::find, requires = "base", help_heading = "Git")]
    pub base_knative: Option<&'static Release>,
}

/// What a command compares the manifests with, apart from `--base`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    /// Live state, if there is any.
    Optional,
    /// Live state, without which the command makes no sense. This names the flags that would do.
    Needed(&'static str),
    /// The children of one cluster, and no live state.
    Children,
}

impl PlanArgs {
    /// One plan for each cluster. The error means that knplan could not run.
    pub fn plans(&self, base: &BaseArgs, comparison: Comparison) -> Result<Plans, Vec<Diagnostic>> {
        self.plans_with(base, comparison, |_| {})
    }

    /// `adjust` has the last word on the options.
    pub fn plans_with(
        &self,
        base: &BaseArgs,
        comparison: Comparison,
        adjust: impl Fn(&mut Options),
    ) -> Result<Plans, Vec<Diagnostic>> {
        let project = Project::read(&Tree::default())?.unwrap_or_default();
        let mut environments = self.select(&project);
        if comparison == Comparison::Children {
            environments
                .iter_mut()
                .for_each(|environment| environment.choices.live = None);
        }
        self.check(&project, &environments, base, comparison)
            .map_err(|fault| vec![fault])?;
        let unknown_environment = || {
            let message = format!(
                "knplan.yaml has no environment {}",
                quote(self.env.as_deref().unwrap_or_default())
            );
            vec![Diagnostic::error(Code::InvalidOptions, message).help(choose(&project))]
        };
        let scope = Scope {
            tracked: self
                .tracked
                .then(tracked_files)
                .transpose()
                .map_err(|fault| vec![fault])?
                .map(Arc::new),
            is_one_cluster: comparison == Comparison::Children,
            only: self.env.clone().filter(|_| project.names().is_empty()),
            given: None,
        };
        let mut plans = Plans::default();
        let Some(revision) = &base.base else {
            if environments.is_empty() {
                return Err(unknown_environment());
            }
            environments
                .iter()
                .for_each(|environment| plans.add(environment, None, &scope, &adjust));
            return plans.finish();
        };

        let checkout = Checkout::new(revision).map_err(|fault| vec![fault])?;
        // Where the base has no such list, or a broken one, it is read as the head is.
        let is_alike = |earlier: &Project| earlier.names().is_empty() == project.names().is_empty();
        let earlier = Project::read(&checkout.tree)
            .ok()
            .flatten()
            .filter(is_alike);
        let earlier = earlier.map_or_else(|| environments.clone(), |earlier| self.select(&earlier));
        // An environment that only the base has may be asked for, to see what its removal deletes.
        if environments.is_empty() && earlier.is_empty() {
            return Err(unknown_environment());
        }
        for (now, then) in Environment::pair(&environments, &earlier) {
            let base = Base {
                checkout: &checkout,
                environment: then,
                release: base.base_knative,
            };
            plans.add(&now, Some(&base), &scope, &adjust);
        }
        plans.finish()
    }

    fn select(&self, project: &Project) -> Vec<Environment> {
        let flags = Choices {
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
            allow: self.allow.clone(),
            ..Choices::default()
        };
        project.select(&self.paths, self.env.as_deref(), &flags)
    }

    /// Whether the flags and `knplan.yaml` make sense together.
    fn check(
        &self,
        project: &Project,
        environments: &[Environment],
        base: &BaseArgs,
        comparison: Comparison,
    ) -> Result<(), Diagnostic> {
        let refuse =
            |why: &str, help: &str| Err(Diagnostic::error(Code::InvalidOptions, why).help(help));
        if environments.len() > 1 && (self.live.is_some() || comparison == Comparison::Children) {
            return refuse(
                "knplan.yaml lists several environments, and this compares with one cluster",
                &choose(project),
            );
        }
        if let Comparison::Needed(flags) = comparison
            && let Some(lacking) = environments
                .iter()
                .find(|it| base.base.is_none() && it.choices.live.is_none())
        {
            let which = lacking
                .name
                .as_ref()
                .filter(|_| environments.iter().any(|it| it.choices.live.is_some()));
            let which = which.map_or(String::new(), |name| {
                format!(" the environment {}", quote(name))
            });
            return refuse(
                &format!("there is nothing to compare{which} with"),
                &format!("pass {flags}"),
            );
        }
        let inputs = environments.iter().flat_map(|it| {
            it.paths
                .iter()
                .chain(&it.choices.config)
                .chain(&it.choices.live)
        });
        if inputs.filter(|path| *path == Path::new("-")).count() > usize::from(base.base.is_none())
        {
            let why = if base.base.is_some() {
                "git has no earlier version of stdin"
            } else {
                "stdin can be read only once"
            };
            return Err(Diagnostic::error(Code::Unreadable, why)
                .help("name a file or a folder instead of `-`"));
        }
        Ok(())
    }
}

fn choose(project: &Project) -> String {
    format!("pass --env with {}", one_of(&project.names()))
}
