//! Go's package `path`.

use super::{Data, Function, text};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("base", 1, |args| text(base(args.str(0)?))),
    Function::new("dir", 1, |args| text(dir(args.str(0)?))),
    Function::new("ext", 1, |args| text(extension(args.str(0)?))),
    Function::new("clean", 1, |args| text(clean(args.str(0)?))),
    Function::new("isAbs", 1, |args| {
        Ok(Data::Bool(args.str(0)?.starts_with('/')))
    }),
];

fn base(path: &str) -> &str {
    if path.is_empty() {
        return ".";
    }
    path.rsplit('/')
        .find(|name| !name.is_empty())
        .unwrap_or("/")
}

fn dir(path: &str) -> String {
    clean(&path[..path.rfind('/').map_or(0, |slash| slash + 1)])
}

fn extension(path: &str) -> &str {
    match path.rfind(['.', '/']) {
        Some(at) if path[at..].starts_with('.') => &path[at..],
        _ => "",
    }
}

fn clean(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            ".." if is_absolute => {}
            _ => names.push(name),
        }
    }
    if is_absolute {
        format!("/{}", names.join("/"))
    } else if names.is_empty() {
        ".".to_owned()
    } else {
        names.join("/")
    }
}
