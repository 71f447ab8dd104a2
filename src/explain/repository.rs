//! Codes about what is found in a repository, and how it is compared with a base.

use crate::diagnostic::example_files::{SERVICE, lines, service};
use crate::diagnostic::{Example, Explanation};

const KUSTOMIZATION: &str = lines!["resources: [service.yaml]"];

pub(super) const BUILD_FAILED: Explanation = Explanation {
    summary: "A kustomization, a chart or a command does not build",
    reason: "\
        A build that you named, or that worked at the base, fails. Or a program that a build needs is missing, is \
        killed or runs out of disk space. knplan cannot tell what would be deployed, so it stops.\n\n\
        This is a warning if only the base fails.",
    example: Example {
        committed: &[],
        files: &[("app/kustomization.yaml", KUSTOMIZATION)],
        command: "knplan check app",
    },
    remedy: "\
        Fix the error that the build tool reports, or install the program. Give kustomize the flags that it needs \
        with `kustomizeArgs` in `knplan.yaml`.",
};

pub(super) const NOT_PLANNED: Explanation = Explanation {
    summary: "A file that seems to involve Knative is not planned",
    reason: "\
        The file is a template that another tool must render, is for Cloud Run or KServe, is not applied by \
        anything, or is part of a build that fails or needs `--trust`. knplan has not checked the file. With \
        `--base`, a change to the file or to its inputs counts as a difference.\n\n\
        This is a note if the file does not seem to involve Knative.",
    example: Example::check(&[("service.yaml", service![name: "${NAME}"])]),
    remedy: "\
        In `knplan.yaml`, give the command that renders a template under `build` and pass `--trust`, or list the \
        file under `exclude`. `knplan list` names each file with its reason.",
};

pub(super) const SKIPPED: Explanation = Explanation {
    summary: "Something is left out of the comparison",
    reason: "\
        The message says what is left out: a file with an error at the base, a path outside the repository, a \
        snapshot, a folder or chart that nothing deploys any more, files that a change to `knplan.yaml` hides, a \
        `knplan.yaml` in a parent folder, or a Kubernetes Service in another folder that has the name of a Knative Service.\n\n\
        This is a warning if `--base auto` cannot find the default branch, or its merge base with HEAD.",
    example: Example {
        committed: &[("service.yaml", SERVICE)],
        files: &[("knplan.yaml", lines!["exclude: [service.yaml]"])],
        command: "knplan check --base HEAD",
    },
    remedy: "\
        Often nothing is needed: check that what the message names is meant to be left out. In a shallow clone, \
        run `git fetch --unshallow`. If the default branch is not found, name it with `--base`.",
};

pub(super) const NO_EFFECT: Explanation = Explanation {
    summary: "A changed file changes nothing that is deployed",
    reason: "\
        The file is an input of a build, but the Knative objects come out unchanged. Either the edit matches \
        nothing, something later overrides the edit, or Argo CD or Flux follows a pinned revision. A change to the \
        file of `--digests` alone makes no new Revision either.",
    example: Example {
        committed: &[
            ("service.yaml", SERVICE),
            ("kustomization.yaml", KUSTOMIZATION),
        ],
        files: &[(
            "kustomization.yaml",
            lines![
                "resources: [service.yaml]",
                "images: [{name: registry.example/helo, newTag: v2}]"
            ],
        )],
        command: "knplan check --base HEAD",
    },
    remedy: "\
        If the edit was meant to have an effect, check the names in it, and look for the overlay, the value or the \
        Application that overrides it.",
};

pub(super) const SPLIT_ENVIRONMENT: Explanation = Explanation {
    summary: "Files that define the same object are planned as different environments",
    reason: "\
        A cluster can hold only one of the definitions, so knplan assumes that the folders are for different \
        clusters, and plans each folder separately.",
    example: Example {
        committed: &[],
        files: &[("dev/service.yaml", SERVICE)],
        command: lines!["cp -R dev prod", "knplan check"],
    },
    remedy: "To say what is applied where, list the environments in `knplan.yaml`.",
};

pub(super) const ASSUMED_RENAME: Explanation = Explanation {
    summary: "An environment is assumed to have been renamed",
    reason: "\
        A new environment and a removed environment have the same paths in `knplan.yaml`. knplan compares them \
        with each other, rather than show every object as deleted and added.",
    example: Example {
        committed: &[
            ("service.yaml", SERVICE),
            (
                "knplan.yaml",
                lines!["environments: [{name: prod, paths: [service.yaml]}]"],
            ),
        ],
        files: &[(
            "knplan.yaml",
            lines!["environments: [{name: live, paths: [service.yaml]}]"],
        )],
        command: "knplan check --base HEAD",
    },
    remedy: "If the new environment is a different cluster, pass `--env` with each name in turn.",
};

pub(super) const BASE_AHEAD: Explanation = Explanation {
    summary: "The base has changes that HEAD lacks",
    reason: "\
        Others have committed to the base since this branch was created. Compared with the base's latest commit, \
        the branch seems to undo their work, which a merge would not do.",
    example: Example {
        committed: &[("service.yaml", SERVICE)],
        files: &[("service.yaml", service!["        args: [--verbose]"])],
        command: lines![
            "git commit -qam 'Log more'",
            "git checkout -qb feature HEAD~1",
            "knplan diff --base main"
        ],
    },
    remedy: "\
        Add three dots, as in `--base main...`, to compare with the commit at which the branch started. `--base \
        auto` does so for the default branch.",
};
