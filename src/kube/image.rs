//! Container image references, as Knative reads them with go-containerregistry.

pub(crate) const DOCKER_HUB: &str = "index.docker.io";

#[derive(Debug)]
pub struct Reference<'a> {
    pub registry: &'a str,
    repository: &'a str,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

impl<'a> Reference<'a> {
    /// Mirrors `name.ParseReference` with weak validation. The error says which part is wrong.
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        let (named, digest) = match text.split_once('@') {
            Some((named, digest)) => (named, Some(digest)),
            None => (text, None),
        };
        if digest.is_some_and(|digest| !is_digest(digest)) {
            return Err("a digest is `sha256:` and 64 lower-case hex digits");
        }
        // A colon before a slash starts the registry's port.
        let (base, tag) = match named.rsplit_once(':') {
            Some((base, tag)) if !tag.contains('/') => (base, tag),
            _ => (named, ""),
        };
        let is_of_tag = |b: u8| b.is_ascii_alphanumeric() || b"_-.".contains(&b);
        if tag.len() > 128 || !tag.bytes().all(is_of_tag) {
            return Err("a tag has at most 128 letters, digits, `_`, `-` and `.`");
        }
        let (registry, repository) = match base.split_once('/') {
            Some((host, path)) if host.contains(['.', ':']) => (host, path),
            _ => ("", base),
        };
        let is_of_repository =
            |b: u8| b.is_ascii_lowercase() || b.is_ascii_digit() || b"_-./".contains(&b);
        if !repository.bytes().all(is_of_repository) {
            return Err("a repository has only lower-case letters, digits, `_`, `-`, `.` and `/`");
        }
        if !(2..=255).contains(&repository.len()) {
            return Err("a repository has 2 to 255 characters");
        }
        if !is_authority(registry) {
            return Err("a registry is a host name, with or without a port");
        }
        let registry = if matches!(registry, "" | "docker.io") {
            DOCKER_HUB
        } else {
            registry
        };
        Ok(Self {
            registry,
            repository,
            tag: (!tag.is_empty()).then_some(tag),
            digest,
        })
    }

    /// The full name of the repository, with a digest.
    pub fn with_digest(&self, digest: &str) -> String {
        let library = if self.registry == DOCKER_HUB && !self.repository.contains('/') {
            "library/"
        } else {
            ""
        };
        format!("{}/{library}{}@{digest}", self.registry, self.repository)
    }

    pub(crate) fn has_repository_of(&self, other: &Reference) -> bool {
        self.with_digest("") == other.with_digest("")
    }

    pub(crate) fn is_latest(&self) -> bool {
        self.digest.is_none() && self.tag.is_none_or(|tag| tag == "latest")
    }
}

pub(crate) fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:").is_some_and(|hex| {
        let is_hex = |b: u8| matches!(b, b'0'..=b'9' | b'a'..=b'f');
        // Without an early exit, the compiler can vectorize the loop.
        hex.len() == 64 && hex.bytes().fold(true, |all, b| all & is_hex(b))
    })
}

/// What Go's `url.Parse` takes for a host and port.
fn is_authority(text: &str) -> bool {
    let after_host = if text.starts_with('[') {
        text.rsplit_once(']').map(|(_, rest)| rest)
    } else {
        Some(text)
    };
    let port_is_a_number = |rest: &str| {
        rest.rsplit_once(':')
            .is_none_or(|(_, port)| port.bytes().all(|b| b.is_ascii_digit()))
    };
    after_host.is_some_and(port_is_a_number)
        && text.bytes().all(|b| {
            b.is_ascii_alphanumeric() || !b.is_ascii() || b"-_.~!$&'()*+,;=:[]<>\"".contains(&b)
        })
}

fn has_plain_separators(part: &str) -> bool {
    let mut separators = part.split(|c: char| c.is_ascii_alphanumeric());
    separators
        .all(|between| matches!(between, "." | "_" | "__") || between.bytes().all(|b| b == b'-'))
}

/// The pull policy that Kubernetes gives a container that has none.
pub(crate) fn default_pull_policy(image: &str) -> &'static str {
    let Ok(reference) = Reference::parse(image) else {
        return "IfNotPresent";
    };
    let is_latest = reference.is_latest() || reference.tag == Some("latest");
    // Kubernetes finds no tag, not even `latest`, in a reference that breaks its own grammar.
    if is_latest && !image.ends_with(':') && fits_kubernetes(&reference) {
        "Always"
    } else {
        "IfNotPresent"
    }
}

/// Kubernetes has a stricter grammar than Knative.
fn fits_kubernetes(reference: &Reference) -> bool {
    let is_word = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.ends_with(|c: char| c.is_ascii_alphanumeric())
    };
    let host = reference.registry.trim_matches(['[', ']', ':']);
    let mut parts = reference.repository.split('/');
    is_word(host) && parts.all(|part| is_word(part) && has_plain_separators(part))
}
