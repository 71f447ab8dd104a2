//! The names that Knative gives to children.

use md5::{Digest, Md5};

use crate::hex::hex;
use crate::value::Text;

/// The Certificate, and its Secret, that the queue-proxies of a namespace share.
pub(crate) const SERVING_CERTS: &str = "serving-certs";

pub(crate) const LONGEST: usize = 63;
/// The longest Configuration name that is not shortened in the names of its Revisions.
pub(crate) const LONGEST_KEPT: usize = LONGEST - "-00001".len();
/// What is left of a name beside a hash of 32 hex digits.
const HEAD: usize = LONGEST - 32;

/// Mirrors `kmeta.ChildName`: the two parts joined, or shortened around a hash if that is too long.
pub fn child(parent: &str, suffix: &str) -> Text {
    if parent.len() + suffix.len() <= LONGEST {
        return [parent, suffix].concat().into();
    }
    let hash = |text: &str| hex(&Md5::digest(text));
    let first = |text: &str, length: usize| text.chars().take(length).collect::<String>();
    if suffix.len() < HEAD {
        let head = first(parent, HEAD - suffix.len());
        return format!("{head}{}{suffix}", hash(parent)).into();
    }
    let name = format!(
        "{}{}{suffix}",
        first(parent, HEAD),
        hash(&format!("{parent}{suffix}"))
    );
    first(&name, LONGEST)
        .trim_end_matches(|c: char| !c.is_ascii_alphanumeric())
        .into()
}

pub fn revision(configuration: &str, generation: i64) -> Text {
    child(configuration, &format!("-{generation:05}"))
}

/// The generation, if `name` is one that Knative generates for this Configuration.
pub(crate) fn generation_of(name: &str, configuration: &str) -> Option<i64> {
    let generation = name.rsplit_once('-')?.1.parse().ok()?;
    (revision(configuration, generation) == name).then_some(generation)
}

pub(crate) fn deployment(revision: &str) -> Text {
    child(revision, "-deployment")
}

pub(crate) fn private_service(revision: &str) -> Text {
    child(revision, "-private")
}

pub(crate) fn image_cache(revision: &str, container: &str) -> Text {
    child(&child(revision, "-cache"), &["-", container].concat())
}
