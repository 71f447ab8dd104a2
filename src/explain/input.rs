//! Codes about what knplan is given: files, flags and YAML.

use super::files::{SERVICE, lines, service};
use crate::diagnostic::{Example, Explanation};

pub(super) const UNREADABLE: Explanation = Explanation {
    summary: "A file, a folder or a git revision cannot be read",
    reason: "\
        A path or a git revision is missing, a file cannot be opened, or it is not text in UTF-8 or UTF-16. An \
        object of a dump that has a field of the wrong type is unreadable too. A plan made without it could be \
        wrong, so there is none.",
    example: Example {
        committed: &[],
        files: &[],
        command: "knplan check missing.yaml",
    },
    remedy: "\
        Check the path and its permissions. In CI, fetch enough history to have the base. Make a damaged dump \
        again.",
};

pub(super) const SYNTAX: Explanation = Explanation {
    summary: "The text is not YAML or JSON, or is not a Kubernetes object",
    reason: "\
        knplan reads YAML as kubectl does, and kubectl would stop here too. A Helm template that is named before \
        it is filled in is such a text. A broken file that a search finds is an error only if it shows a sign of \
        Knative.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", service!["        args: [--verbose"])],
        command: "knplan check",
    },
    remedy: "\
        Mend the line that is shown, or the one above it. Fill in a template first, as in `helm template . | \
        knplan check -`.",
};

pub(super) const LIMIT: Explanation = Explanation {
    summary: "The input is beyond one of knplan's limits",
    reason: "\
        There are limits on the size of a file and of a line, on nesting, and on what aliases expand to. They \
        keep a run from using up the machine, and lie far above what a cluster stores. docs/commands.md lists \
        them.",
    example: Example {
        committed: &[],
        files: &[],
        command: "printf '%0200d' 0 | tr 0 '[' | knplan check -",
    },
    remedy: "\
        Look for unclosed brackets or nested aliases. Split a very large dump by namespace, and list a file that \
        is no manifest under `exclude` in `knplan.yaml`.",
};

pub(super) const INVALID_OPTIONS: Explanation = Explanation {
    summary: "A flag, `knplan.yaml` or the function's configuration is wrong",
    reason: "\
        An option is unknown, has a wrong value, or does not fit the repository, such as `--env` with a name \
        that no environment has. knplan stops rather than plan something other than what was asked for.",
    example: Example {
        committed: &[],
        files: &[("knplan.yaml", lines!["namespaces: shop"])],
        command: "knplan check",
    },
    remedy: "\
        Correct the option that the message names. `knplan list` shows the environments, and `knplan COMMAND \
        --help` the flags.",
};

pub(super) const UNUSED_ALLOW: Explanation = Explanation {
    summary: "An entry of `allow` matches nothing",
    reason: "\
        The entry names an object that has no such warning. The warning was fixed, or the object was renamed or is \
        misspelt. Left in place, the entry would hide the same fault if it came back.\n\n\
        Only a `check` of the whole repository says this, with no path, `--env` or `--base`.",
    example: Example {
        committed: &[],
        files: &[
            ("service.yaml", SERVICE),
            (
                "knplan.yaml",
                lines![
                    "allow:",
                    "- {code: latest-tag, object: default/hello, reason: rebuilt every night}"
                ],
            ),
        ],
        command: "knplan check",
    },
    remedy: "Remove the entry, or correct its `object` or `environment`.",
};

pub(super) const UNWRITABLE: Explanation = Explanation {
    summary: "A result cannot be written",
    reason: "\
        The folder for a snapshot or for the man pages cannot be made or written to, or a pull request's comment \
        cannot be posted.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", SERVICE)],
        command: "knplan snapshot --dir service.yaml",
    },
    remedy: "\
        Choose a folder that you may write to. For the comment, give the workflow the permission `pull-requests: \
        write`.",
};

pub(super) const DUPLICATE_KEY: Explanation = Explanation {
    summary: "A map has a key twice",
    reason: "\
        kubectl keeps only the later value, so all that is under the earlier key is lost. A missing `---` \
        between two objects has this effect, and so does a `<<` below a key that it also sets.",
    example: Example {
        committed: &[],
        files: &[(
            "service.yaml",
            service![
                "        env: [{name: A, value: a}]",
                "        env: [{name: B, value: b}]"
            ],
        )],
        command: "knplan check",
    },
    remedy: "Merge the two, or remove one. Put `---` between objects, and `<<` at the top of its map.",
};

pub(super) const DROPPED_DOCUMENT: Explanation = Explanation {
    summary: "kubectl drops what follows `...`",
    reason: "\
        A line of three dots ends a YAML document. kubectl splits a file only at `---`, so it never applies what \
        stands between the dots and the next `---`.",
    example: Example {
        committed: &[],
        files: &[(
            "service.yaml",
            service![
                "...",
                "apiVersion: v1",
                "kind: ConfigMap",
                "metadata: {name: lost}"
            ],
        )],
        command: "knplan check",
    },
    remedy: "Separate documents with `---`.",
};

pub(super) const EMPTY_INPUT: Explanation = Explanation {
    summary: "A file that was named, or stdin, holds nothing",
    reason: "\
        That usually means that the command which writes it has failed, and a check of nothing would pass. \
        `snapshot` stops if there is no other input, rather than empty its folder.",
    example: Example {
        committed: &[],
        files: &[],
        command: "false | knplan check -",
    },
    remedy: "\
        Run that command by itself, and read its error. In a script, `set -o pipefail` keeps a pipe from hiding \
        it.",
};

pub(super) const DUPLICATE_OBJECT: Explanation = Explanation {
    summary: "One object is defined twice",
    reason: "\
        In what is applied together, the later definition replaces the earlier, and only that one is planned. \
        Two files that a search finds in one folder, and two Applications, are planned apart, each as if the \
        other were not there.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", SERVICE)],
        command: lines!["cp service.yaml copy.yaml", "knplan check"],
    },
    remedy: "\
        Remove or rename one. If they are for different clusters, list those under `environments` in \
        `knplan.yaml`.",
};
