//! Codes about how Argo CD and Flux deploy.

use super::files::{SERVICE, lines, service};
use crate::diagnostic::{Example, Explanation};

const APPLICATION: &str = lines![
    "apiVersion: argoproj.io/v1alpha1",
    "kind: Application",
    "metadata: {name: shop}",
    "spec:",
    "  source: {repoURL: https://git.example/shop.git, path: app}",
    "  destination: {name: prod, namespace: shop}"
];

const GIT_REPOSITORY: &str = lines![
    "apiVersion: source.toolkit.fluxcd.io/v1",
    "kind: GitRepository",
    "metadata: {name: shop, namespace: shop}",
    "spec: {url: https://git.example/shop.git}"
];

pub(super) const ASSUMED_SOURCE: Explanation = Explanation {
    summary: "It is guessed where a source comes from, or how it is built",
    reason: "\
        No git remote matches the URLs that Argo CD or Flux deploy from, as in a fork, so the sources whose path \
        exists here are taken to be this repository. A source that follows another branch is planned from the \
        files here too. A kustomization that reads a file outside its folder is built without load restrictions. \
        An empty file stands in for a generator's file that git ignores.",
    example: Example {
        committed: &[],
        files: &[
            ("application.yaml", APPLICATION),
            ("app/service.yaml", SERVICE),
        ],
        command: "knplan check",
    },
    remedy: "\
        If the guess is right, say so in `knplan.yaml`: list the URL under `sources`, or the flag under \
        `kustomizeArgs`.",
};

pub(super) const PENDING_DELETION: Explanation = Explanation {
    summary: "Argo CD makes this deletion only after another step",
    reason: "\
        An Application without automated sync deletes objects only in a sync with prune, and so does one that \
        is left with no objects and lacks `allowEmpty`. A removed Application \
        takes its objects along only if it is itself pruned, and has Argo CD's finalizer. Until then they keep \
        running.",
    example: Example {
        committed: &[
            ("application.yaml", APPLICATION),
            ("app/service.yaml", SERVICE),
        ],
        files: &[],
        command: lines!["rm app/service.yaml", "knplan check --base HEAD"],
    },
    remedy: "After the merge, run `argocd app sync --prune`, or `argocd app delete` for a removed Application.",
};

pub(super) const NOT_PRUNED: Explanation = Explanation {
    summary: "An object leaves the manifests, and stays in the cluster",
    reason: "\
        Argo CD's automated sync and Flux delete only with `prune: true`, and they and Helm spare an object that \
        is marked to be kept. It goes on serving, with no manifest behind it, so knplan does not show it as \
        deleted.",
    example: Example {
        committed: &[
            (
                "application.yaml",
                lines![
                    "apiVersion: argoproj.io/v1alpha1",
                    "kind: Application",
                    "metadata: {name: shop}",
                    "spec:",
                    "  source: {repoURL: https://git.example/shop.git, path: app}",
                    "  destination: {name: prod, namespace: shop}",
                    "  syncPolicy: {automated: {}}"
                ],
            ),
            ("app/service.yaml", SERVICE),
        ],
        files: &[],
        command: lines!["rm app/service.yaml", "knplan check --base HEAD"],
    },
    remedy: "If it should go, delete it by hand, or turn pruning on before you remove the manifest.",
};

pub(super) const NOT_APPLIED: Explanation = Explanation {
    summary: "Flux or Argo CD will not apply a change to a manifest",
    reason: "\
        Its Kustomization or HelmRelease is suspended, or the object is marked `ssa: Ignore`, `ssa: \
        IfNotPresent` or `reconcile: disabled`. Argo CD passes over a hook that is no part of a sync, such as \
        `Skip`, and may pass over a field under `ignoreDifferences`. The cluster then does not get the change.",
    example: Example {
        committed: &[
            ("source.yaml", GIT_REPOSITORY),
            (
                "sync.yaml",
                lines![
                    "apiVersion: kustomize.toolkit.fluxcd.io/v1",
                    "kind: Kustomization",
                    "metadata: {name: shop, namespace: shop}",
                    "spec:",
                    "  sourceRef: {kind: GitRepository, name: shop}",
                    "  path: app",
                    "  suspend: true"
                ],
            ),
            ("app/service.yaml", SERVICE),
        ],
        files: &[("app/service.yaml", service!["        args: [--verbose]"])],
        command: "knplan check --base HEAD",
    },
    remedy: "Remove `spec.suspend` or the mark, or apply the manifest by hand.",
};

pub(super) const STALE_CHART: Explanation = Explanation {
    summary: "A chart changes and its version does not",
    reason: "\
        By default, Flux builds a chart from git again only when the `version` in its `Chart.yaml` changes. The \
        merge deploys nothing, and the edit goes out with some later one. The plan shows what would happen then.",
    example: Example {
        committed: &[
            ("source.yaml", GIT_REPOSITORY),
            (
                "release.yaml",
                lines![
                    "apiVersion: helm.toolkit.fluxcd.io/v2",
                    "kind: HelmRelease",
                    "metadata: {name: shop, namespace: shop}",
                    "spec:",
                    "  chart:",
                    "    spec: {chart: app, sourceRef: {kind: GitRepository, name: shop}}"
                ],
            ),
            (
                "app/Chart.yaml",
                lines!["apiVersion: v2", "name: app", "version: 1.0.0"],
            ),
            ("app/templates/service.yaml", SERVICE),
        ],
        files: &[(
            "app/templates/service.yaml",
            service!["        args: [--verbose]"],
        )],
        command: "knplan check --base HEAD",
    },
    remedy: "\
        Raise the chart's `version`, or set `reconcileStrategy: Revision` in the HelmRelease's \
        `spec.chart.spec`.",
};

pub(super) const UNSTABLE_CHART: Explanation = Explanation {
    summary: "A chart gives a field another value at every build",
    reason: "\
        A template calls `now`, `randAlphaNum` or the like. In a Service's template, that makes a new Revision at \
        every upgrade, and Argo CD never finds the Application in sync.\n\n\
        knplan plans with a fixed stand-in for the time and for random text, so the field alone is neither a \
        difference from the base nor a stale snapshot. A generated key, certificate or password hash has no stand-in.",
    example: Example {
        committed: &[],
        files: &[
            (
                "app/Chart.yaml",
                lines!["apiVersion: v2", "name: app", "version: 1.0.0"],
            ),
            (
                "app/templates/service.yaml",
                service!["        args: [{{ randAlpha 8 }}]"],
            ),
        ],
        command: "knplan check",
    },
    remedy: "\
        Derive the value from what should cause a rollout, as in `{{ toJson .Values.config | sha256sum }}`. If every \
        upgrade is meant to make a Revision, allow this code.",
};
