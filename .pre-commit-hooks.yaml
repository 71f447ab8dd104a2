# pre-commit passes files in shuffled batches and never passes a deleted one, so each hook runs once, on every commit,
# and finds its own files.
- id: knplan-check
  name: knplan check
  description: Refuse a commit that Knative Serving would refuse, as a new object or as an update of the default branch
  entry: knplan check --tracked --base auto
  language: rust
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0

- id: knplan-snapshot
  name: knplan snapshot
  description: Keep the committed snapshot of Knative's children up to date
  entry: knplan snapshot --tracked --base HEAD
  language: rust
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0

- id: knplan-check-system
  name: knplan check
  description: The same as knplan-check, with the knplan that is on PATH
  entry: knplan check --tracked --base auto
  language: system
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0

- id: knplan-snapshot-system
  name: knplan snapshot
  description: The same as knplan-snapshot, with the knplan that is on PATH
  entry: knplan snapshot --tracked --base HEAD
  language: system
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0
