//! Names that say that their value is a credential, such as `DB_PASSWORD`, `apiKey` and `--token`.

/// These count at the end of a longer word too, as in `PGPASSWORD`.
#[rustfmt::skip]
const ENDINGS: &[&str] = &[
    "pass", "password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "privatekey", "secretkey",
];

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "auth", "authorization", "cookie", "credential", "credentials", "creds", "passwords", "pat", "pepper", "pw", "pwd",
    "salt", "sig", "signature",
];

/// With one of these at its end, a name is about a credential and does not hold it, as in `TOKEN_URL`.
#[rustfmt::skip]
const ATTRIBUTES: &[&str] = &[
    "algorithm", "audience", "audiences", "checksum", "count", "dir", "domain", "enabled", "endpoint", "expiry", "file",
    "hash", "host", "id", "issuer", "length", "limit", "method", "mode", "name", "names", "namespace", "path", "port",
    "prefix", "provider", "ref", "scope", "seconds", "timeout", "ttl", "type", "uri", "url", "user", "username", "yaml",
    "yml",
];

/// Words after which `key` does not mean a credential, as in `CACHE_KEY`.
#[rustfmt::skip]
const PLAIN_KEYS: &[&str] = &[
    "cache", "group", "idempotency", "label", "object", "partition", "primary", "public", "routing", "shard", "sort",
    "topology",
];

/// Words after which `secret` means the name or the checksum of a Secret, as in `TLS_SECRET`.
const NAMED_SECRETS: &[&str] = &["cert", "certs", "checksum", "pull", "tls"];

pub(super) fn is_credential(name: &str) -> bool {
    let words = words(name);
    words
        .last()
        .is_some_and(|last| !ATTRIBUTES.contains(&last.as_str()))
        && has_credential_word(&words)
}

/// Whether any part of a text may be such a name.
pub(super) fn mentions_credential(text: &str) -> bool {
    let words = words(text);
    // `key`, `secret` and `tokens` depend on the word before them, which in free text may be unrelated. So test each
    // word as if it followed `api`, after which all three count as credentials.
    words
        .into_iter()
        .any(|word| has_credential_word(&["api".into(), word]))
}

fn has_credential_word(words: &[String]) -> bool {
    let mut previous = "";
    words.iter().any(|word| {
        let previous = std::mem::replace(&mut previous, word);
        match word.as_str() {
            "key" | "keys" => !previous.is_empty() && !PLAIN_KEYS.contains(&previous),
            "secret" | "secrets" => !NAMED_SECRETS.contains(&previous),
            "tokens" => matches!(previous, "access" | "api" | "auth" | "bearer"),
            "bypass" | "compass" | "multipass" | "overpass" => false,
            word => WORDS.contains(&word) || ENDINGS.iter().any(|end| word.ends_with(end)),
        }
    })
}

/// Whether the argument before one says that it is a credential.
pub(super) fn is_credential_argument(previous: &str, argument: &str) -> bool {
    if matches!(previous, "-u" | "--user") {
        let parts = argument.split_once(':');
        return parts.is_some_and(|(_, password)| !password.starts_with('/'));
    }
    let is_flag = previous.starts_with('-') && !previous.contains(['=', ' ']);
    is_flag && is_credential(previous) && !argument.starts_with("--")
}

/// In lower case. A capital after a small letter starts a word, and anything but a letter ends one.
fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in name.split(|c: char| !c.is_ascii_alphabetic()) {
        let continues = |a: &u8, b: &u8| !(a.is_ascii_lowercase() && b.is_ascii_uppercase());
        for word in run.as_bytes().chunk_by(continues) {
            words.push(String::from_utf8_lossy(word).to_lowercase());
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::is_credential;

    #[test]
    fn a_name_says_whether_its_value_is_a_credential() {
        let credentials = "DB_PASSWORD PGPASSWORD MYSQL_PWD apiKey X-Api-Key STRIPE_KEY SECRET_KEY_BASE TOKEN_2 \
            DBPASS API_TOKENS --requirepass --client-secret Authorization example.com/token";
        for name in credentials.split(' ') {
            assert!(is_credential(name), "{name}");
        }
        let others = "MAX_TOKENS TOKEN_URL PASSWORD_FILE secretName secretKeyRef key topologyKey PUBLIC_KEY AUTHOR \
            BYPASS KEYCLOAK_REALM checksum/secret default-tls-secret imagePullSecrets";
        for name in others.split(' ') {
            assert!(!is_credential(name), "{name}");
        }
    }
}
