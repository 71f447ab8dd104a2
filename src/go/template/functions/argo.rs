//! The functions that Argo CD adds to Sprig's, other than those for YAML.

use super::{Arguments, Function, Outcome, function, text};

pub(super) const FUNCTIONS: &[Function] = &[
    function("normalize", 1, |args| text(sanitize_name(args.str(0)?))),
    function("slugify", 1, slugify).or_more(),
];

/// Mirrors `SanitizeName`.
pub(crate) fn sanitize_name(name: &str) -> String {
    const MAX_NAME_LENGTH: usize = 253;
    let is_refused = |letter: char| !matches!(letter, 'a'..='z' | '0'..='9' | '.');
    let lower = name
        .chars()
        .filter_map(|letter| letter.to_lowercase().next());
    let name = lower
        .take(MAX_NAME_LENGTH)
        .collect::<String>()
        .replace(is_refused, "-");
    name.trim_matches(['-', '.']).to_owned()
}

/// Mirrors `SlugifyName`: `slugify [LENGTH [KEEP_WORDS_WHOLE]] NAME`.
fn slugify(args: Arguments) -> Outcome {
    const DEFAULT_LENGTH: usize = 50;
    let last = args.values.len() - 1;
    let longest = if last > 0 {
        args.count(0)?
    } else {
        DEFAULT_LENGTH
    };
    let keeps_words_whole = last < 2 || args.bool(1)?;
    let mut name = sanitize_name(args.str(last)?);
    if !keeps_words_whole {
        name.truncate(longest);
    }
    let words: Vec<_> = name
        .split(['-', '.'])
        .filter(|word| !word.is_empty())
        .collect();
    let mut slug = words.join("-");
    if longest > 0 && slug.len() > longest {
        slug.truncate(slug[..=longest].rfind('-').unwrap_or(longest));
    }
    text(slug)
}
