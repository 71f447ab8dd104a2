//! The flags that every planning command takes, and the way from them to plans.

use std::path::{Path, PathBuf};

use crate::controllers::LoadBalancer;
use crate::diagnostic::{self, Code, Diagnostic};
use crate::input::{Checkout, Input, Tree, read_digests, read_paths};
use crate::kube::apply::Method;
use crate::kube::names::Form;
use crate::plan::{Live, Options, Plan, Request, plan, plan_from_base};
use crate::settings::{ConfigMaps, Release};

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
    /// Files, folders, or - for stdin: YAML or JSON [default: the current folder]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// The namespace of objects that name none [default: default]
    #[arg(short, long, value_parser = namespace, help_heading = "Cluster")]
    pub namespace: Option<String>,

    /// Knative's config-* ConfigMaps, or a KnativeServing: a file or a folder
    #[arg(long, value_name = "PATH", help_heading = "Cluster")]
    pub config: Vec<PathBuf>,

    /// The Knative release: 1.21, 1.22 or 1.23 [default: the newest]
    #[arg(long, value_name = "RELEASE", value_parser = Release::find, help_heading = "Cluster")]
    pub knative: Option<&'static Release>,

    /// With no settings, plan for a stock cluster, and do not assume that feature gates are open
    #[arg(long, help_heading = "Cluster")]
    pub default_settings: bool,

    /// The cluster's DNS domain [default: cluster.local]
    #[arg(long, value_name = "NAME", value_parser = cluster_domain, help_heading = "Cluster")]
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
    #[arg(long, value_name = "RFC3339", value_parser = time, help_heading = "Live state")]
    pub now: Option<i64>,

    /// Silence the warnings and notes that have this code
    #[arg(long, value_name = "CODE", value_delimiter = ',', help_heading = "Output")]
    pub allow: Vec<Code>,
}

#[derive(clap::Args, Default)]
pub(super) struct BaseArgs {
    /// Compare with the same paths at this git revision
    #[arg(long, value_name = "REF", conflicts_with = "live", help_heading = "Git")]
    pub base: Option<String>,

    /// The Knative release of that side, to preview an upgrade
    #[arg(long, value_name = "RELEASE", value_parser = Release::find, requires = "base", help_heading = "Git")]
    pub base_knative: Option<&'static Release>,
}

fn in_form(text: &str, form: Form) -> Result<String, &'static str> {
    if form.fits(text) { Ok(text.to_owned()) } else { Err(form.rule()) }
}

fn namespace(text: &str) -> Result<String, &'static str> {
    in_form(text, Form::Label)
}

fn cluster_domain(text: &str) -> Result<String, &'static str> {
    in_form(text, Form::Subdomain)
}

fn time(text: &str) -> Result<i64, &'static str> {
    let nanos = text.parse::<jiff::Timestamp>().ok().and_then(|time| i64::try_from(time.as_nanosecond()).ok());
    nanos.filter(|nanos| *nanos > 0).ok_or("write a time such as 2026-01-31T12:00:00Z")
}

impl PlanArgs {
    /// One plan for each cluster. The error means that knplan could not run.
    pub fn plans(&self, base: &BaseArgs) -> Result<Vec<Plan>, Vec<Diagnostic>> {
        self.plans_with(base, |_| {})
    }

    /// `adjust` has the last word on the options.
    pub fn plans_with(&self, base: &BaseArgs, adjust: impl Fn(&mut Options)) -> Result<Vec<Plan>, Vec<Diagnostic>> {
        let mut options = self.options().map_err(|fault| vec![fault])?;
        adjust(&mut options);
        let paths = if self.paths.is_empty() { vec![PathBuf::from(".")] } else { self.paths.clone() };
        let stdin_readers =
            paths.iter().chain(&self.config).chain(&self.live).filter(|path| *path == Path::new("-")).count();
        if stdin_readers > usize::from(base.base.is_none()) {
            let why =
                if base.base.is_some() { "git has no earlier version of stdin" } else { "stdin can be read only once" };
            return Err(vec![Diagnostic::error(Code::Unreadable, why).help("name a file or a folder instead of `-`")]);
        }
        let mut request = self.request(&Tree::default(), &paths, &self.config, &options);
        let planned = match &base.base {
            Some(revision) => {
                let checkout = Checkout::new(revision).map_err(|fault| vec![fault])?;
                let [earlier_paths, earlier_config] = [&paths, &self.config]
                    .map(|paths| paths.iter().map(|path| checkout.translate(path)).collect::<Vec<_>>());
                let earlier = self.request(
                    &checkout.tree,
                    &earlier_paths,
                    &earlier_config,
                    &Options { release: base.base_knative.or(options.release), ..options.clone() },
                );
                // A path that only the base has was deleted.
                let is_deleted = |path: &&PathBuf| !path.exists() && checkout.translate(path).exists();
                if paths.iter().chain(&self.config).any(|path| is_deleted(&path)) {
                    let [paths, config] = [&paths, &self.config]
                        .map(|paths| paths.iter().filter(|path| !is_deleted(path)).cloned().collect::<Vec<_>>());
                    request = self.request(&Tree::default(), &paths, &config, &options);
                }
                plan_from_base(earlier, request)
            }
            None => {
                let live = self
                    .live
                    .as_ref()
                    .map(|path| self.read_reference(path, &mut request.diagnostics))
                    .map(|dump| Live::new(&dump.manifests));
                plan(request, live)
            }
        };
        let mut planned = planned.map_err(|mut found| {
            found.retain(Diagnostic::is_error);
            found
        })?;
        self.silence(&mut planned.diagnostics);
        Ok(vec![planned])
    }

    /// Reads objects that are only compared with, so that only their errors matter.
    pub fn read_reference(&self, path: &Path, diagnostics: &mut Vec<Diagnostic>) -> Input {
        let mut input = read_paths(&Tree::default(), &[path.to_owned()], self.namespace());
        diagnostics.extend(input.diagnostics.drain(..).filter(Diagnostic::is_error));
        input
    }

    pub fn silence(&self, diagnostics: &mut Vec<Diagnostic>) {
        diagnostics.retain(|found| found.is_error() || !self.allow.contains(&found.code));
    }

    fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    fn request(&self, tree: &Tree, paths: &[PathBuf], config: &[PathBuf], options: &Options) -> Request {
        let (input, settings) = (read_paths(tree, paths, self.namespace()), read_paths(tree, config, self.namespace()));
        let mut diagnostics = [input.diagnostics, settings.diagnostics].concat();
        if !config.is_empty() && diagnostics.is_empty() && ConfigMaps::find(&settings.manifests, true).is_empty() {
            let warning = Diagnostic::warning(Code::IgnoredSetting, "--config holds no settings that reach an object");
            diagnostics
                .push(warning.help("it takes Knative's `config-*` ConfigMaps, or a KnativeServing with `spec.config`"));
        }
        Request { manifests: input.manifests, config: settings.manifests, options: options.clone(), diagnostics }
    }

    fn options(&self) -> Result<Options, Diagnostic> {
        Ok(Options {
            release: self.knative,
            cluster_domain: self.cluster_domain.clone(),
            apply: Method { server_side: self.server_side, field_manager: self.field_manager.clone() },
            prune: self.prune,
            default_settings: self.default_settings,
            digests: self.digests.as_deref().map(read_digests).transpose()?.unwrap_or_default(),
            load_balancer: self.load_balancer.clone(),
            now: self.now,
            first_generations: Default::default(),
        })
    }
}

/// The findings of several plans, each once.
pub(super) fn merged<'a>(lists: impl Iterator<Item = &'a Vec<Diagnostic>>) -> Vec<Diagnostic> {
    let mut all = lists.flatten().cloned().collect();
    diagnostic::sort(&mut all);
    all
}
