//! Finding credentials in any text: by their own form, or by the name that is written before them.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::names::{is_credential, mentions_credential};

/// How the tokens of well-known services start.
#[rustfmt::skip]
const TOKEN_PREFIXES: &[&str] = &[
    "AIza", "AKIA", "ASIA", "GOCSPX-", "SG.", "dop_v1_", "eyJ", "gho_", "ghp_", "ghr_", "ghs_", "ghu_", "github_pat_",
    "glpat-", "hf_", "hvs.", "npm_", "pypi-", "rk_live_", "sk-", "sk_live_", "sk_test_", "whsec_", "xoxb-", "xoxp-",
];
const SHORTEST_TOKEN: usize = 20;
/// A shorter run of letters and digits cannot be recognised as random.
const SHORTEST_RANDOM_RUN: usize = 16;
/// A number of this many digits is a count or a switch.
const LONGEST_PLAIN_NUMBER: usize = 3;

/// A value in quotes, which JSON inside a string escapes.
const QUOTED: &str = r#"\\"(.*?)\\"|"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'"#;

/// Patterns whose first group is a credential. Each is tried only on a text that has the strings listed before it.
#[rustfmt::skip]
static FORMS: LazyLock<[(&[&str], Regex); 14]> = LazyLock::new(|| {
    let forms: [(&[&str], &str); 14] = [
        (&["PRIVATE KEY"], r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$))"),
        // What follows the colon is a password, unless it is a port and a path.
        (&["://", "@"], r#"://[^\s:/@"]*:((?:\d*[^\s\d/"][^\s"]*|\d+))@"#),
        (&["://", "@"], r#"://([^\s:/@"]{16,})@"#),
        // GitHub takes a token as the user, with any password.
        (&["://", "@"], r#"://([A-Za-z0-9]{20,}):[^\s/@"]*@"#),
        // An image, with a login before its registry.
        (&["@"], r#"(?:^|[\s`"'])[\w.-]+:([^\s:/@]+)@[\w-]+\.[\w.:-]+/"#),
        // Whoever has the address of a chat's webhook may post to it.
        (&["hook"], r#"(?:hooks\.slack\.com|webhook\.office\.com|discord\w*\.com/api/webhooks)/([^\s"'`]+)"#),
        (&["login"], r"\blogin +\S+\s+password +(\S+)"),
        (&["@tcp"], r":([^\s:]+)@tcp\("),
        (&[":thin:"], r":thin:[^\s/@]+/([^\s@]+)@"),
        (&[":oci:"], r":oci:[^\s/@]+/([^\s@]+)@"),
        (&["B"], r"\b(?:Bearer|Basic) +([\w.~+/=-]{8,})"),
        // Flags that mean a password only to one program.
        (&["-u"], r#"\s(?:-u|--user)[ =]["']?[A-Za-z$][^\s:/"']*:([^\s/"'][^\s"']*)"#),
        (&["-p"], r#"\b(?:mysql|mariadb)\w* (?:[^\n;|&]*? )??-p["']?([^\s"']+)"#),
        (&[" -"], r#"\b(?:sshpass -p|redis-cli (?:[^\n;|&]*? )??-a) *["']?([^\s"']+)"#),
    ];
    forms.map(|(parts, pattern)| (parts, regex(pattern)))
});

/// A syntax that pairs a name with a value. The value is only read after a credential's name, which keeps the search
/// linear.
struct KeyValueSyntax {
    /// All up to the value. Its group is the name.
    name: Regex,
    /// It has one group for each style of quoting.
    value: Regex,
}

static KEY_VALUE_SYNTAXES: LazyLock<[KeyValueSyntax; 8]> = LazyLock::new(|| {
    let quote = r#"\\?["']?"#;
    let flag = format!(r#"(?:^|[\s\["'])(--?[\w-]+){quote},? +(?:\\\n\s*)?"#);
    // Match misspellings of `value` too, since a diagnostic about that typo would quote the line.
    let variable =
        format!(r"name{quote}: *{quote}([\w.-]+){quote}[,\s]+{quote}[Vv][aelu]{{3,5}}{quote}: *");
    let syntax = |name: &str, unquoted: &str| KeyValueSyntax {
        name: regex(name),
        value: regex(&format!("^(?:{QUOTED}|({unquoted}))")),
    };
    [
        syntax(r"([\w.-]+) ?= ?", r#"[^\s&;"'`]+"#),
        syntax(r#"([\w.-]+)(?:\\?["']: *|: +)"#, r"[^\s{\[|>`][^\n`]*"),
        syntax(r"([\w.-]+): *\n *- ", r"[^\n]*(?:\n *- [^\n]*)*"),
        syntax(r"([\w.-]+): +[|>][+-]? *\n +", r"[^\n]*(?:\n +[^\n]*)*"),
        KeyValueSyntax {
            name: regex(r#"([\w.-]+)\\?["']?: *\["#),
            value: regex(r"^([^\]]+)"),
        },
        syntax(r"<([\w.-]+)>", r"[^<]+"),
        syntax(&flag, r"[^\s`-][^\s`]*"),
        syntax(&variable, r"[^\n`]+"),
    ]
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are constant, and tested")
}

/// Where a value has credentials. The ranges are in order, and none touches another.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    find_unless(text, &|_, _| false)
}

/// The same for a message, where a colon also starts a reason, as in "cannot build apps/auth: no such file".
pub(super) fn find_in_message(text: &str) -> Vec<Range<usize>> {
    find_unless(text, &|name, value| {
        let before = text[..name.start].trim_end_matches(' ');
        before.ends_with(|c: char| c.is_alphanumeric() || c == '/')
            && &text[name.end..value.start] == ": "
            && text[value.clone()].contains(' ')
    })
}

/// Given the ranges of a credential's name and of the text after it, whether that text is prose and not a value.
type IsProse<'a> = &'a dyn Fn(&Range<usize>, &Range<usize>) -> bool;

fn find_unless(text: &str, is_prose: IsProse) -> Vec<Range<usize>> {
    let mut found = tokens(text);
    // Most texts are names, and this spares them the patterns.
    if text.contains([':', '=', ' ', '<']) {
        let has_all = |parts: &[&str]| parts.iter().all(|part| text.contains(part));
        for (_, form) in FORMS.iter().filter(|(parts, _)| has_all(parts)) {
            let credentials = form.captures_iter(text).filter_map(|groups| groups.get(1));
            found.extend(credentials.map(|credential| credential.range()));
        }
        if mentions_credential(text) {
            found.extend(
                KEY_VALUE_SYNTAXES
                    .iter()
                    .flat_map(|it| named(it, text, is_prose)),
            );
        }
    }
    found.retain(|range| !is_harmless(&text[range.clone()]));
    found.sort_by_key(|range| range.start);
    found.dedup_by(|later, kept| {
        let touches = later.start <= kept.end;
        if touches {
            kept.end = kept.end.max(later.end);
        }
        touches
    });
    found
}

/// Whether a value gives nothing away, whatever its name: a switch, a small number, or a reference to the real value.
pub(super) fn is_harmless(value: &str) -> bool {
    let switches = "true false enabled disabled allowed none null";
    // In text that is already redacted, a pattern that stops at a space matches `(hidden` of `(hidden value)`.
    let is_mark = ["(secret", "(old", "(hidden"].contains(&value);
    let is_reference = |(open, close): (&str, char)| {
        let inside = value
            .strip_prefix(open)
            .and_then(|it| it.strip_suffix(close));
        inside.is_some_and(|name| !name.contains([close, ':']))
    };
    let references = [
        ("$(", ')'),
        ("${", '}'),
        ("(secret ", ')'),
        ("(old secret ", ')'),
        ("(hidden", ')'),
    ];
    switches.split(' ').any(|it| it.eq_ignore_ascii_case(value))
        || is_mark
        || (value.len() <= LONGEST_PLAIN_NUMBER && value.bytes().all(|it| it.is_ascii_digit()))
        || references.into_iter().any(is_reference)
}

fn named(syntax: &KeyValueSyntax, text: &str, is_prose: IsProse) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    while let Some(groups) = syntax.name.captures_at(text, start) {
        let (Some(lead), Some(name)) = (groups.get(0), groups.get(1)) else {
            break;
        };
        // Resume after the name, not after the whole match: the separator may be the start of the next match.
        start = name.end();
        if is_credential(name.as_str())
            && let Some(groups_of_value) = syntax.value.captures(&text[lead.end()..])
            && let Some(value) = groups_of_value.iter().skip(1).flatten().next()
        {
            let value = lead.end() + value.start()..lead.end() + value.end();
            if !is_prose(&name.range(), &value) {
                start = value.end;
                found.push(value);
            }
        }
    }
    found
}

/// The words that start as a known token does, or that have a part which no person would have made up.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/_-.".contains(byte);
    let mut found = Vec::new();
    let mut start = 0;
    for run in text
        .as_bytes()
        .chunk_by(|a, b| is_in_word(a) == is_in_word(b))
    {
        let range = start..start + run.len();
        start = range.end;
        if is_in_word(&run[0]) && is_token(&text[range.clone()]) {
            let padding = text[range.end..]
                .bytes()
                .take(2)
                .take_while(|&it| it == b'=');
            found.push(range.start..range.end + padding.count());
        }
    }
    found
}

fn is_token(word: &str) -> bool {
    if word.len() < SHORTEST_RANDOM_RUN {
        return false;
    }
    let has_prefix = TOKEN_PREFIXES.iter().any(|it| word.starts_with(it));
    let mut runs = word.split(|c: char| !c.is_ascii_alphanumeric() && c != '+');
    if has_prefix && word.len() >= SHORTEST_TOKEN {
        // A name such as `sk-frontend-00001-deployment` has only short parts.
        return runs.any(|run| run.len() > "deployment".len());
    }
    runs.any(is_random)
}

/// In random text, about 60% of characters differ in class (upper case, lower case, digit) from the one before. In a
/// name, far fewer do.
fn is_random(run: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let has = |is_of_class: fn(&u8) -> bool| run.as_bytes().iter().any(is_of_class);
    let changes = run.as_bytes().chunk_by(|a, b| class(a) == class(b)).count();
    run.len() >= SHORTEST_RANDOM_RUN
        && has(u8::is_ascii_uppercase)
        && has(u8::is_ascii_lowercase)
        && has(u8::is_ascii_digit)
        && 100 * changes >= 45 * run.len()
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn a_credential_is_found_by_its_form_or_by_the_name_before_it() {
        // Written in two parts, so that no scanner takes this file for a leak.
        let token = ["ghp", "_0123456789abcdefghijklmnopqrstuvwxyz"].concat();
        let key = ["-----BEGIN RSA PRIVATE", " KEY-----\nabc\n"].concat();
        for (text, want) in [
            ("postgres://app:p@ss/w0rd@db:5432/shop", "p@ss/w0rd"),
            ("redis://:123456@cache", "123456"),
            (
                "https://0123456789abcdef@logs.example/1",
                "0123456789abcdef",
            ),
            ("app:sesame@tcp(db:3306)/shop", "sesame"),
            ("jdbc:oracle:thin:app/sesame@db:1521/shop", "sesame"),
            ("curl -s -u app:sesame https://db", "sesame"),
            ("mysql -h db -psesame shop", "sesame"),
            ("redis-cli -a 'sesame' ping", "sesame"),
            ("sshpass -p sesame ssh db", "sesame"),
            ("Bearer abcdefgh.ijk", "abcdefgh.ijk"),
            ("Server=db;Password=sesame;Port=1", "sesame"),
            ("https://a.example/?x=1&api_key=sesame&y=2", "sesame"),
            ("-Xmx1g -Ddb.password='open sesame' -v", "open sesame"),
            ("OPTS=--token=sesame", "sesame"),
            ("login --verbose --password sesame --user me", "sesame"),
            (r#"args: ["--token", "sesame"]"#, "sesame"),
            ("api_keys:\n- open\n- sesame\nport: 1", "open\n- sesame"),
            ("db:\n  password: open sesame\n  port: 1", "open sesame"),
            (r#"{"db":{"password":"a\"b","port":1}}"#, r#"a\"b"#),
            (r#""{\"token\":\"sesame\"}""#, "sesame"),
            (r#"[{"name":"X-Api-Key","value":"sesame"}]"#, "sesame"),
            ("- name: DB_PASS\n  value: sesame\n- name: B", "sesame"),
            ("login --password \\\n  sesame --user me", "sesame"),
            ("password: |\n  open\n  sesame\nport: 1", "open\n  sesame"),
            ("<db><password>sesame</password></db>", "sesame"),
            (r#"{"passwords":["open","sesame"]}"#, r#""open","sesame""#),
            ("machine db login app password sesame", "sesame"),
            ("app:sesame@registry.example/shop:v1", "sesame"),
            ("https://a.webhook.office.com/b2/sesame", "b2/sesame"),
            (
                "https://0123456789abcdef01234567:@git.example",
                "0123456789abcdef01234567",
            ),
            ("x q7Zr2LmX9vKp4TbW8nYc== y", "q7Zr2LmX9vKp4TbW8nYc=="),
            (&token, &token),
            (&key, &key),
        ] {
            let found: Vec<&str> = find(text).into_iter().map(|it| &text[it]).collect();
            assert_eq!(found, [want], "{text}");
        }
    }

    #[test]
    fn a_message_keeps_the_reason_that_follows_a_name() {
        for (text, want) in [
            ("cannot build apps/auth: no such file", None),
            ("failed to fetch anonymous token: unexpected status", None),
            ("login to db failed: bad password: sesame", Some("sesame")),
            ("cannot read `password: open sesame`", Some("open sesame")),
            ("cannot build auth: cannot use token=sesame", Some("sesame")),
        ] {
            let found = super::find_in_message(text).pop().map(|it| &text[it]);
            assert_eq!(found, want, "{text}");
        }
    }

    #[test]
    fn what_a_reviewer_needs_is_no_credential() {
        for text in [
            "registry.example:5000/auth@sha256:939870b8e52c939870b8e52c939870b8e52c939870b8e52c939870b8e52c9398",
            "oci://registry.example:5000/app@sha256:939870b8e52c",
            "registry.example/token:v2",
            "app:v1@sha256:939870b8e52c",
            "653ec53505daab568a5129d8de604502366900fd",
            "http://auth:8080/token",
            "ssh://git@git.example/shop.git",
            "postgres://app:$(DB_PASSWORD)@db/shop",
            "requiredDuringSchedulingIgnoredDuringExecution",
            "com.example.OAuth2ClientConfiguration",
            "FallbackToLogsOnError",
            "sk-frontend-00001-deployment",
            "automountServiceAccountToken: false",
            "secretKeyRef: {name: db, key: password}",
            "--password-file /run/password",
            "docker run -u 1000:1000 app",
            "check -u https://db/health",
            "mysql --port 3306; mkdir -pv /data",
        ] {
            assert!(find(text).is_empty(), "{text}");
        }
    }
}
