//! Go's package `path`.

/// Appends `relative` to `folder` and resolves `.` and `..`. Unlike `path.Join`, it drops a leading `/`, and gives an
/// empty string in place of `.`.
pub(crate) fn join(folder: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

pub(super) fn base(path: &str) -> &str {
    if path.is_empty() {
        return ".";
    }
    path.rsplit('/')
        .find(|name| !name.is_empty())
        .unwrap_or("/")
}

pub(super) fn dir(path: &str) -> String {
    clean(&path[..path.rfind('/').map_or(0, |slash| slash + 1)])
}

pub(super) fn ext(path: &str) -> &str {
    match path.rfind(['.', '/']) {
        Some(at) if path[at..].starts_with('.') => &path[at..],
        _ => "",
    }
}

pub(super) fn clean(path: &str) -> String {
    let joined = join("", path);
    if path.starts_with('/') {
        // The root is its own parent.
        let parts = joined.split('/').skip_while(|part| *part == "..");
        format!("/{}", Vec::from_iter(parts).join("/"))
    } else if joined.is_empty() {
        ".".to_owned()
    } else {
        joined
    }
}
