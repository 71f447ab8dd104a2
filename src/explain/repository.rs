//! Codes about what is found in a repository, and how it is compared with a base.

use super::files::{SERVICE, lines, service};
use crate::diagnostic::{Example, Explanation};

const KUSTOMIZATION: &str = lines!["resources: [service.yaml]"];

pub(super) const BUILD_FAILED: Explanation = Explanation {
    summary: "A kustomization, a chart or a command does not build",
    reason: "\
        A unit that was named, or that built at the base, does not build; or a program that a build needs is \
        missing, is killed or has no room. Nobody can tell what it would deploy, so there is no plan.\n\n\
        This is a warning if only the base fails.",
    example: Example {
        committed: &[],
        files: &[("app/kustomization.yaml", KUSTOMIZATION)],
        command: "knplan check app",
    },
    remedy: "\
        Mend what the builder complains of, or install the program. Give kustomize the flags that it needs with \
        `kustomizeArgs` in `knplan.yaml`.",
};

pub(super) const NOT_PLANNED: Explanation = Explanation {
    summary: "Something about Knative is not planned",
    reason: "\
        knplan cannot plan it: it is a template that another tool must fill in, a file for Cloud Run or KServe, \
        one that nothing applies, or a part of a unit that does not build or needs `--trust`. The verdict says \
        nothing about it. With `--base`, a change to it or to its inputs counts as a difference.\n\n\
        This is a note if what is left out shows no sign of Knative.",
    example: Example {
        committed: &[],
        files: &[(
            "service.yaml",
            lines![
                "apiVersion: serving.knative.dev/v1",
                "kind: Service",
                "metadata:",
                "  name: ${NAME}",
                "spec:",
                "  template:",
                "    spec:",
                "      containers:",
                "      - image: registry.example/hello:v1"
            ],
        )],
        command: "knplan check",
    },
    remedy: "\
        In `knplan.yaml`, give the command that fills in a template under `build` and pass `--trust`, or list the \
        file under `exclude`. \
        `knplan list` names each file with its reason.",
};

pub(super) const SKIPPED: Explanation = Explanation {
    summary: "Something is left out of the comparison",
    reason: "\
        The message names it: a file with an error at the base, a path outside the repository, a snapshot, a \
        unit that nothing deploys any more, what a change to `knplan.yaml` hides, or a Kubernetes Service in \
        another folder with a Knative Service's name.\n\n\
        This is a warning if `--base auto` cannot find the default branch, or where HEAD left it.",
    example: Example {
        committed: &[("service.yaml", SERVICE)],
        files: &[("knplan.yaml", lines!["exclude: [service.yaml]"])],
        command: "knplan check --base HEAD",
    },
    remedy: "\
        Often nothing: see that what is named is meant to be left out. In a shallow clone, run `git fetch \
        --unshallow`. If the default branch is not found, name it with `--base`.",
};

pub(super) const NO_EFFECT: Explanation = Explanation {
    summary: "A changed file changes nothing that is deployed",
    reason: "\
        The file is an input of a build, and the Knative objects come out as before: the edit matches nothing, \
        something later overrides it, or Argo CD or Flux follows a pinned revision. A change to the file of \
        `--digests` alone makes no new Revision either.",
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
        If the edit was meant to have an effect, check the names in it, and look for the overlay, the value or \
        the Application that overrides it.",
};

pub(super) const SPLIT_ENVIRONMENT: Explanation = Explanation {
    summary: "Files that define one object are planned as different environments",
    reason: "\
        A cluster can hold only one of them, so knplan takes their folders to be for different clusters, and \
        plans each on its own.",
    example: Example {
        committed: &[],
        files: &[("dev/service.yaml", SERVICE)],
        command: lines!["cp -R dev prod", "knplan check"],
    },
    remedy: "To say what is applied where, list the environments in `knplan.yaml`.",
};

pub(super) const ASSUMED_RENAME: Explanation = Explanation {
    summary: "A new environment is taken to be a removed one, renamed",
    reason: "\
        The two have the same paths in `knplan.yaml`. knplan compares them with each other, rather than show \
        every object as deleted and added.",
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
    remedy: "If the new one is another cluster, pass `--env` with each name in turn.",
};

pub(super) const BASE_AHEAD: Explanation = Explanation {
    summary: "The base has changes that HEAD lacks",
    reason: "\
        Others have committed to the base since this branch left it. Compared with its tip, the branch seems to \
        undo their work, which a merge would not do.",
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
