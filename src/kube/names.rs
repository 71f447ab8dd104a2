//! The formats that Kubernetes requires of names, with the help for a name that is invalid.

use crate::byte_set::ByteSet;
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::value::Field;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// RFC 1123: most names that end up in a host name.
    Label,
    /// RFC 1035: the names of Services.
    LetterFirstLabel,
    /// Labels joined by dots, with no limit on a single one.
    Subdomain,
    /// A host name with at least one dot.
    Host,
    /// The key of a label or an annotation.
    Qualified,
    LabelValue,
    /// A key in a ConfigMap or a Secret.
    DataKey,
    PortName,
}

impl Form {
    pub(crate) fn fits(self, text: &str) -> bool {
        match self {
            Self::Label => text.len() <= 63 && is_dns_word(text.as_bytes()),
            Self::LetterFirstLabel => {
                Self::Label.fits(text) && text.starts_with(|c: char| c.is_ascii_lowercase())
            }
            Self::Subdomain => text.len() <= 253 && is_dotted_dns_name(text.as_bytes()),
            Self::Host => {
                let text = text.strip_suffix('.').unwrap_or(text);
                let mut labels = text.as_bytes().split(|&byte| byte == b'.');
                text.len() <= 253
                    && text.contains('.')
                    && labels.all(|label| label.len() <= 63 && is_dns_word(label))
            }
            Self::Qualified => match memchr::memchr(b'/', text.as_bytes()) {
                Some(slash) => {
                    Self::Subdomain.fits(&text[..slash]) && is_label_word(&text[slash + 1..])
                }
                None => is_label_word(text),
            },
            Self::LabelValue => text.is_empty() || is_label_word(text),
            Self::DataKey => {
                (1..=253).contains(&text.len())
                    && LABEL_BYTES.has_all(text.as_bytes())
                    && text != "."
                    && !text.starts_with("..")
            }
            Self::PortName => {
                text.len() <= 15
                    && is_dns_word(text.as_bytes())
                    && !text.as_bytes().windows(2).any(|pair| pair == b"--")
                    && text.contains(|c: char| c.is_ascii_lowercase())
            }
        }
    }

    pub(crate) fn rule(self) -> &'static str {
        match self {
            Self::Label => {
                "use at most 63 lower-case letters, digits and `-`, with no `-` at either end"
            }
            Self::LetterFirstLabel => {
                "use at most 63 lower-case letters, digits and `-`; start with a letter, and do not end with `-`"
            }
            Self::Subdomain => {
                "use at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end and around each dot"
            }
            Self::Host => {
                "use two or more parts joined by dots, each of at most 63 lower-case letters, digits and `-`"
            }
            Self::Qualified => {
                "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end; a prefix such as `example.com/` may come first"
            }
            Self::LabelValue => {
                "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end"
            }
            Self::DataKey => "use at most 253 letters, digits, `-`, `_` and `.`",
            Self::PortName => {
                "use a number, or a name of at most 15 lower-case letters, digits and `-`"
            }
        }
    }

    /// Reports `text` at `field` unless it has this form. `what` is a noun, such as "container name".
    pub(crate) fn check_text(
        self,
        text: &str,
        field: Field,
        what: &str,
        diagnostics: &mut Diagnostics,
    ) {
        if self.fits(text) {
            return;
        }
        if text.is_empty() {
            let message = format!("the {what} is missing");
            let help = format!("set {} here", quote(field.path().last_key()));
            diagnostics.error(Code::MissingField, field, message, help);
            return;
        }
        let longest = match self {
            Self::Label | Self::LetterFirstLabel | Self::LabelValue => 63,
            _ => 253,
        };
        let length = text.len();
        let message = if length > longest {
            format!(
                "the {what} {} has {length} characters, and the limit is {longest}",
                quote(text)
            )
        } else {
            format!("{} is not a valid {what}", quote(text))
        };
        let help = placeholder_help(text).unwrap_or(self.rule());
        diagnostics.error(Code::InvalidName, field, message, help);
    }

    pub(crate) fn check(self, field: Field, what: &str, diagnostics: &mut Diagnostics) {
        self.check_text(field.str(), field, what, diagnostics);
    }

    pub(crate) fn check_if_set(self, field: Field, what: &str, diagnostics: &mut Diagnostics) {
        if !field.is_empty() {
            self.check(field, what, diagnostics);
        }
    }
}

/// The remedy for a value that was meant to be replaced before it reaches a cluster.
pub(crate) fn placeholder_help(text: &str) -> Option<&'static str> {
    let is_upper_case =
        |word: &str| word.len() > 3 && word.bytes().all(|b| b.is_ascii_uppercase() || b == b'_');
    if text.contains("{{") {
        Some("this is a template; fill it in first, as in `helm template . | knplan check -`")
    } else if text.contains('$') {
        Some("this is a placeholder; fill it in first, as in `envsubst < FILE | knplan check -`")
    } else if text.contains(['{', '<'])
        || (text.starts_with('%') && text.ends_with('%'))
        || text.split(['/', ':']).any(is_upper_case)
    {
        Some(
            "this looks like a placeholder; replace it, or pipe the file through what fills it in: `… | knplan check -`",
        )
    } else {
        None
    }
}

static DNS_BYTES: ByteSet = ByteSet::LOWER_ALPHANUMERIC.and(b"-");
static LABEL_BYTES: ByteSet = ByteSet::ALPHANUMERIC.and(b"-_.");

fn is_dns_word(word: &[u8]) -> bool {
    !matches!(word, [] | [b'-', ..] | [.., b'-']) && DNS_BYTES.has_all(word)
}

/// DNS words joined by dots.
fn is_dotted_dns_name(name: &[u8]) -> bool {
    // A fast path: nearly all label keys of Knative's objects have one of these prefixes.
    const USUAL: [&[u8]; 4] = [
        b"serving.knative.dev",
        b"autoscaling.knative.dev",
        b"networking.internal.knative.dev",
        b"app.kubernetes.io",
    ];
    USUAL.contains(&name) || name.split(|&byte| byte == b'.').all(is_dns_word)
}

fn is_label_word(text: &str) -> bool {
    let bytes = text.as_bytes();
    bytes.len() <= 63
        && bytes.first().is_some_and(u8::is_ascii_alphanumeric)
        && bytes.last().is_some_and(u8::is_ascii_alphanumeric)
        && LABEL_BYTES.has_all(bytes)
}
