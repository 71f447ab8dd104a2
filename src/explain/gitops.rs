//! Codes about how Argo CD and Flux deploy.

use crate::diagnostic::example_files::{SERVICE, lines, service};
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
    summary: "knplan guessed which repository Argo CD or Flux deploys, or how it is built",
    reason: "\
        knplan made one of these guesses. If no git remote matches the URL that Argo CD or Flux deploys from, as \
        in a fork, the URL is assumed to be this repository when its path exists here. An Application or \
        GitRepository that follows another branch is planned from the files here. A kustomization that reads a \
        file outside its folder is built without load restrictions. If a generator reads a missing file that git \
        ignores, an empty file is used as a placeholder.",
    example: Example::check(&[
        ("application.yaml", APPLICATION),
        ("app/service.yaml", SERVICE),
    ]),
    remedy: "\
        If the guess is right, say so in `knplan.yaml`: list the URL under `sources`, or the flag under \
        `kustomizeArgs`.",
};

pub(super) const PENDING_DELETION: Explanation = Explanation {
    summary: "Argo CD makes this deletion only after another step",
    reason: "\
        If an Application has no automated sync, or would be left empty and lacks `allowEmpty`, it deletes objects \
        only in a manual sync with prune. The objects of a removed Application are deleted only if the Application \
        is itself pruned, and has Argo CD's finalizer. Until then the objects keep running.",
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
    summary: "An object is removed from the manifests but stays in the cluster",
    reason: "\
        Argo CD's automated sync and Flux delete objects only with `prune: true`. Argo CD, Flux and Helm also keep \
        an object whose annotation tells them to. The object keeps serving without a manifest, so knplan does not \
        show it as deleted.",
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
    remedy: "To remove the object, delete it by hand, or turn pruning on before you remove the manifest.",
};

pub(super) const NOT_APPLIED: Explanation = Explanation {
    summary: "Flux or Argo CD will not apply a change to a manifest",
    reason: "\
        The manifest's Kustomization or HelmRelease is suspended, or the object is marked `ssa: Ignore`, `ssa: \
        IfNotPresent` or `reconcile: disabled`. Argo CD skips a hook that is not part of a sync, such as `Skip`, \
        and may skip a field under `ignoreDifferences`. The cluster then does not get the change.",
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
    remedy: "Remove `spec.suspend` or that annotation or label, or apply the manifest by hand.",
};

pub(super) const STALE_CHART: Explanation = Explanation {
    summary: "A chart changes and its version does not",
    reason: "\
        By default, Flux builds a chart from git again only when the `version` in its `Chart.yaml` changes. The \
        merge deploys nothing, and the edit is deployed with the next new version. The plan shows what would \
        happen then.",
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
        Raise the chart's `version`, or set `reconcileStrategy: Revision` in the HelmRelease's `spec.chart.spec`.",
};

pub(super) const UNSTABLE_CHART: Explanation = Explanation {
    summary: "A chart gives a field a different value at every build",
    reason: "\
        A template calls `now`, `randAlphaNum` or the like. In a Service's template, that makes a new Revision at \
        every upgrade, and Argo CD never finds the Application in sync.\n\n\
        knplan plans with a fixed placeholder for the time and for random text, so such a field does not show as a \
        difference from the base, and does not make a snapshot stale. A generated key, certificate or password \
        hash has no placeholder.",
    example: Example::check(&[
        (
            "app/Chart.yaml",
            lines!["apiVersion: v2", "name: app", "version: 1.0.0"],
        ),
        (
            "app/templates/service.yaml",
            service!["        args: [{{ randAlpha 8 }}]"],
        ),
    ]),
    remedy: "\
        Derive the value from what should cause a rollout, as in `{{ toJson .Values.config | sha256sum }}`. If \
        every upgrade is meant to make a Revision, allow this code.",
};
