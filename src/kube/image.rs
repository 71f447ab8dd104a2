//! Container image references, as Knative reads them with go-containerregistry.

const DOCKER_HUB: &str = "index.docker.io";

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
        let (named, digest) = text
            .split_once('@')
            .map_or((text, None), |(named, digest)| (named, Some(digest)));
        if digest.is_some_and(|digest| !is_digest(digest)) {
            return Err("a digest is `sha256:` and 64 lower-case hex digits");
        }
        let (base, tag) = named
            .rsplit_once(':')
            .filter(|(_, tag)| !tag.contains('/'))
            .unwrap_or((named, ""));
        if tag.len() > 128
            || !tag
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'-' | b'.'))
        {
            return Err("a tag has at most 128 letters, digits, `_`, `-` and `.`");
        }
        let (registry, repository) = base
            .split_once('/')
            .filter(|(first, _)| first.contains(['.', ':']))
            .unwrap_or(("", base));
        if !repository
            .bytes()
            .all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b"_-./".contains(&b))
        {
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
            tag: Some(tag).filter(|tag| !tag.is_empty()),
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

    pub fn has_repository_of(&self, other: &Reference) -> bool {
        self.with_digest("") == other.with_digest("")
    }

    pub fn is_latest(&self) -> bool {
        self.digest.is_none() && self.tag.is_none_or(|tag| tag == "latest")
    }
}

pub fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:").is_some_and(|hex| {
        hex.len() == 64 && hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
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
pub fn default_pull_policy(image: &str) -> &'static str {
    // Kubernetes has a stricter grammar, and finds no tag in a reference that breaks it.
    let is_word = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.ends_with(|c: char| c.is_ascii_alphanumeric())
    };
    let wants_latest = Reference::parse(image).is_ok_and(|reference| {
        (reference.is_latest() || reference.tag == Some("latest"))
            && !image.ends_with(':')
            && is_word(reference.registry.trim_matches(['[', ']', ':']))
            && reference
                .repository
                .split('/')
                .all(|part| is_word(part) && has_plain_separators(part))
    });
    if wants_latest {
        "Always"
    } else {
        "IfNotPresent"
    }
}
