//! kustomize adds a hash to the name of a ConfigMap or Secret that it generates, and does not know to follow it into
//! Knative's kinds.

use rustc_hash::{FxHashMap, FxHashSet};

use super::written::Template;
use crate::api::revision::references;
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, quote};
use crate::kube::{Key, Kind, Manifest};
use crate::value::Text;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "The pod refers to `name`, and the input has only kustomize's `name-HASH`",
    reason: "kustomize adds a hash to the name of each ConfigMap and Secret that it generates, and rewrites the \
        references in Kubernetes' own kinds. It knows few of those in Knative's kinds, so they keep the old name, \
        and the pod cannot start.",
    example: Example {
        committed: &[],
        files: &[(
            "app.yaml",
            "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: tuning-7g2h5k9m4t
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    spec:
      containers:
      - image: registry.example/hello:v1
        envFrom:
        - configMapRef:
            name: tuning
",
        )],
        command: "knplan check",
    },
    remedy: "Teach kustomize the field with a `nameReference` under `configurations`, or set `disableNameSuffixHash: \
        true`.",
};

const HASH_LENGTH: usize = 10;

/// The ConfigMaps and Secrets in the input.
#[derive(Default)]
pub(crate) struct Neighbours {
    present: FxHashSet<Key>,
    /// The full name of each hashed one, under its name without the hash.
    hashed: FxHashMap<Key, Text>,
}

impl Neighbours {
    pub fn new(manifests: &[Manifest]) -> Self {
        let mut neighbours = Self::default();
        for key in manifests.iter().filter_map(Manifest::key) {
            if !matches!(key.kind, Kind::ConfigMap | Kind::Secret) {
                continue;
            }
            if let Some((stem, last)) = key.name.rsplit_once('-')
                && looks_like_a_hash(last)
            {
                let unhashed = key.sibling(key.kind, stem);
                neighbours.hashed.insert(unhashed, key.name.clone());
            }
            neighbours.present.insert(key);
        }
        neighbours
    }
}

/// kustomize's hashes have no vowels, so that they spell no words.
fn looks_like_a_hash(word: &str) -> bool {
    word.len() == HASH_LENGTH
        && word
            .bytes()
            .all(|b| b.is_ascii_digit() || (b.is_ascii_lowercase() && !b"aeiou".contains(&b)))
}

pub(super) fn check(template: &Template, neighbours: &Neighbours, diagnostics: &mut Diagnostics) {
    if neighbours.hashed.is_empty() {
        return;
    }
    for reference in references(template.spec) {
        let key = template
            .source
            .key
            .sibling(reference.kind, reference.name.text());
        if !neighbours.present.contains(&key)
            && let Some(hashed) = neighbours.hashed.get(&key)
        {
            let message = format!("the input has no {key}, only {}", quote(hashed));
            let help = "teach kustomize this field with a `nameReference` under `configurations`, or set `disableNameSuffixHash: true`";
            diagnostics.warning(Code::UnhashedReference, reference.name, message, help);
        }
    }
}
