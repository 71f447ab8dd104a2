name: knplan
description: Show what a pull request does to your Knative Services, with no cluster
branding:
  icon: git-pull-request
  color: blue

inputs:
  paths:
    description: Files, folders or kustomizations, one on each line. By default what knplan.yaml lists, else all that is found
    default: ""
  base:
    description: The git revision to compare with. By default the one that the pull request or the push started from
    default: ""
  args:
    description: More flags, one on each line, such as `--env prod` or `--deny-warnings`
    default: ""
  fail-on:
    description: The risks that fail the step, with commas between them. They are public, delete, url-lost, traffic, restart and not-planned
    default: ""
  comment:
    description: Whether to keep one comment on the pull request up to date. It needs the permission to write to pull requests
    default: "false"
  trust:
    description: Whether the repository's files may run programs and read files outside it. Never set it for a fork's files
    default: ""
  comment-key:
    description: Steps with different keys keep a comment each
    default: review
  working-directory:
    description: The folder to run in, where knplan.yaml is looked for
    default: .
  token:
    description: The token that comments. It goes only to the server that runs the workflow
    default: ${{ github.token }}
  releases:
    description: The URL under which each release has a folder, such as a mirror. By default the releases of this action's own repository
    default: ""

outputs:
  changed:
    description: Whether anything in the cluster would change, as `true` or `false`. A run that fails leaves it empty in place of `false`
    value: ${{ steps.review.outputs.changed }}
  risks:
    description: The risks that the change has, with commas between them, whether or not they fail the step
    value: ${{ steps.review.outputs.risks }}

runs:
  using: composite
  steps:
    - name: Install knplan, unless it is on PATH
      shell: bash
      # Away from the checkout, whose Cargo and toolchain settings are not meant for a build of knplan.
      working-directory: ${{ github.action_path }}
      env:
        KNPLAN_RELEASES: ${{ inputs.releases }}
        KNPLAN_REPOSITORY: ${{ github.action_repository }}
      run: command -v knplan > /dev/null || bash .github/install

    # Inputs may hold anybody's text, so they go through the environment and never into the script.
    - name: Review
      id: review
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        KNPLAN_PATHS: ${{ inputs.paths }}
        KNPLAN_BASE: ${{ inputs.base }}
        KNPLAN_ARGS: ${{ inputs.args }}
        KNPLAN_FAIL_ON: ${{ inputs.fail-on }}
        KNPLAN_TRUST: ${{ inputs.trust || env.KNPLAN_TRUST }}
        KNPLAN_COMMENT: ${{ inputs.comment }}
        KNPLAN_COMMENT_KEY: ${{ inputs.comment-key }}
        GH_TOKEN: ${{ inputs.token }}
      run: knplan github-action
