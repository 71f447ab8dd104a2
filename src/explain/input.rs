//! Codes about what knplan is given: files, flags and YAML.

use crate::diagnostic::example_files::{SERVICE, lines, service};
use crate::diagnostic::{Example, Explanation};

pub(super) const UNREADABLE: Explanation = Explanation {
    summary: "A file, a folder or a git revision cannot be read",
    reason: "\
        A path or a git revision is missing, a file cannot be opened, or it is not text in UTF-8 or UTF-16. This \
        error is also given for an object in a dump that has a field of the wrong type. A plan without that input \
        could be wrong, so knplan stops.",
    example: Example {
        committed: &[],
        files: &[],
        command: "knplan check missing.yaml",
    },
    remedy: "\
        Check the path and its permissions. In CI, fetch enough history to have the base. If a dump is damaged, \
        create it again.",
};

pub(super) const SYNTAX: Explanation = Explanation {
    summary: "The text is not YAML or JSON, or is not a Kubernetes object",
    reason: "\
        knplan reads YAML as kubectl does, and kubectl would stop here too. A common cause is passing a Helm \
        template that has not been rendered. A broken file that knplan finds by searching a folder is an error \
        only if the file seems to involve Knative.",
    example: Example::check(&[("service.yaml", service!["        args: [--verbose"])]),
    remedy: "\
        Fix the line that is shown, or the one above it. Render a template first, as in `helm template . | knplan \
        check -`.",
};

pub(super) const LIMIT: Explanation = Explanation {
    summary: "The input is beyond one of knplan's limits",
    reason: "\
        There are limits on the size of a file and of a line, on nesting, and on what aliases expand to. They keep \
        a run from using up the machine, and are far above the size of any object that a cluster stores. \
        docs/commands.md lists them.",
    example: Example {
        committed: &[],
        files: &[],
        command: "printf '%0200d' 0 | tr 0 '[' | knplan check -",
    },
    remedy: "\
        Look for unclosed brackets or nested aliases. Split a very large dump by namespace, and list a file that \
        is not a manifest under `exclude` in `knplan.yaml`.",
};

pub(super) const INVALID_OPTIONS: Explanation = Explanation {
    summary: "A flag, `knplan.yaml` or the function's configuration is wrong",
    reason: "\
        An option is unknown, has a wrong value, or does not fit the repository, such as `--env` with a name that \
        no environment has. knplan stops rather than plan something other than what was asked for.",
    example: Example::check(&[("knplan.yaml", lines!["namespaces: shop"])]),
    remedy: "\
        Correct the option that the message names. `knplan list` shows the environments, and `knplan COMMAND \
        --help` the flags.",
};

pub(super) const UNUSED_ALLOW: Explanation = Explanation {
    summary: "An entry of `allow` matches nothing",
    reason: "\
        The entry names an object that has no such warning. Either the problem was fixed, or the object's name has \
        changed or is misspelt. If the entry stays, it would hide the same problem if it came back.\n\n\
        This is reported only by a `check` of the whole repository, with no path, `--env` or `--base`.",
    example: Example::check(&[
        ("service.yaml", SERVICE),
        (
            "knplan.yaml",
            lines![
                "allow:",
                "- {code: latest-tag, object: default/hello, reason: rebuilt every night}"
            ],
        ),
    ]),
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
        kubectl keeps only the later value, so everything under the earlier key is lost. A missing `---` between \
        two objects has this effect, and so does a `<<` below a key that it also sets.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "        env: [{name: A, value: a}]",
            "        env: [{name: B, value: b}]"
        ],
    )]),
    remedy: "Merge the two, or remove one. Put `---` between objects, and `<<` at the top of its map.",
};

pub(super) const DROPPED_DOCUMENT: Explanation = Explanation {
    summary: "kubectl drops what follows `...`",
    reason: "\
        A line of three dots ends a YAML document. kubectl splits a file only at `---`, so it never applies \
        anything between the dots and the next `---`.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "...",
            "apiVersion: v1",
            "kind: ConfigMap",
            "metadata: {name: lost}"
        ],
    )]),
    remedy: "Separate documents with `---`.",
};

pub(super) const EMPTY_INPUT: Explanation = Explanation {
    summary: "Stdin, or a file that was named, is empty",
    reason: "\
        This usually means that the command which writes the input has failed, and checking empty input would \
        pass. `snapshot` stops if there is no other input, rather than empty its folder.",
    example: Example {
        committed: &[],
        files: &[],
        command: "false | knplan check -",
    },
    remedy: "\
        Run that command by itself, and read its error. In a script, `set -o pipefail` keeps a pipe from hiding \
        the failure.",
};

pub(super) const DUPLICATE_OBJECT: Explanation = Explanation {
    summary: "One object is defined twice",
    reason: "\
        If both definitions are applied together, the later replaces the earlier, and only the later is planned. \
        If they are in two files that knplan finds in one folder, or in two Applications, each is planned \
        separately, as if the other did not exist.",
    example: Example {
        committed: &[],
        files: &[("service.yaml", SERVICE)],
        command: lines!["cp service.yaml copy.yaml", "knplan check"],
    },
    remedy: "\
        Remove or rename one definition. If they are for different clusters, list the clusters under \
        `environments` in `knplan.yaml`.",
};
