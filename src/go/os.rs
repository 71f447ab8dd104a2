//! Go's package `os`.

/// Mirrors `os.Expand`: replaces each `$NAME` and `${NAME}`. `$$` gives `$`, which is how Argo CD escapes it.
pub(crate) fn expand<'a>(text: &str, lookup: impl Fn(&str) -> &'a str) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let braced = after.strip_prefix('{').and_then(|it| it.split_once('}'));
        let ends_name = |it: char| !it.is_ascii_alphanumeric() && it != '_';
        let bare = after.split_at(after.find(ends_name).unwrap_or(after.len()));
        let (name, following) = braced.unwrap_or(bare);
        rest = following;
        if name.is_empty() {
            expanded.push('$');
            rest = rest.strip_prefix('$').unwrap_or(rest);
        } else {
            expanded.push_str(lookup(name));
        }
    }
    expanded + rest
}
