//! What kustomize did to an object.

use crate::kube::Manifest;
use crate::source::Place;
use crate::value::{FieldPath, Value};
use crate::yaml::Provenance;

/// The path to kustomize's fields in a kustomization file, a Flux Kustomization and an Argo CD Application.
const KUSTOMIZATION_PATHS: [&[&str]; 3] = [&[], &["spec"], &["spec", "source", "kustomize"]];

/// An object that kustomize built from a manifest in the repository.
pub(super) struct Kustomized<'a> {
    pub provenance: &'a Provenance,
    /// The object as its file has it.
    pub original: &'a Value,
}

/// What `namePrefix` and `nameSuffix` put around each name. At least one is not empty.
pub(super) struct Affixes<'a> {
    pub prefix: &'a str,
    pub suffix: &'a str,
}

impl<'a> Kustomized<'a> {
    pub(crate) fn of(manifest: &'a Manifest) -> Option<Self> {
        let mut provenance = manifest.origin.provenance()?;
        loop {
            let (original, origin) = provenance.original.as_ref()?;
            // Flux's substitution and Helm's post-renderers run on the output of an earlier build, so go back to that.
            match origin.provenance() {
                Some(earlier) => provenance = earlier,
                None => {
                    return Some(Self {
                        provenance,
                        original,
                    });
                }
            }
        }
    }

    pub(crate) fn original_name(&self) -> &'a str {
        self.original["metadata"]["name"].str()
    }

    pub(crate) fn affixes(&self) -> Option<Affixes<'a>> {
        let built = self.provenance.built["metadata"]["name"].str();
        let (prefix, suffix) = built.split_once(self.original_name())?;
        // A patch may change a name too.
        let is_set = |key, affix: &str| !affix.is_empty() && self.setting(key, |_| true).is_some();
        let is_renamed = is_set("namePrefix", prefix) || is_set("nameSuffix", suffix);
        is_renamed.then_some(Affixes { prefix, suffix })
    }

    /// The position of the field `key` in the first kustomization that sets it to a value for which `fits` is true.
    pub(crate) fn setting(&self, key: &str, fits: impl Fn(&Value) -> bool) -> Option<Place> {
        for (document, origin) in &self.provenance.overrides {
            for root in KUSTOMIZATION_PATHS {
                let path = FieldPath::of(root).key(key);
                let value = path.follow(document);
                if !value.is_empty() && fits(value) {
                    return Some(origin.key(&path));
                }
            }
        }
        None
    }
}

impl Affixes<'_> {
    pub(crate) fn around(&self, name: &str) -> String {
        format!("{}{name}{}", self.prefix, self.suffix)
    }

    /// Names the kustomization fields that set the prefix and the suffix, for a message.
    pub(crate) fn cause(&self) -> &'static str {
        match (self.prefix, self.suffix) {
            (_, "") => "kustomize's `namePrefix`",
            ("", _) => "kustomize's `nameSuffix`",
            _ => "kustomize's `namePrefix` with `nameSuffix`",
        }
    }
}
