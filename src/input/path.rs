//! Paths in a repository, as text.
//!
//! A path is relative to the top of the repository, and has `/` between its parts on every system. The top itself is
//! the empty path, and a path outside the repository starts with `..`.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};

pub(crate) use crate::go::path::join;

/// A byte of a name that is not UTF-8 is kept as this private-use character plus the byte, so that it can be restored.
const RAW_BYTES: u32 = 0xF700;

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// A search asks this of every file of a repository, and a plain loop over the last few bytes is quickest.
pub(crate) fn has_extension(path: &str, extensions: &[&str]) -> bool {
    let Some(dot) = path.bytes().rposition(|byte| byte == b'.') else {
        return false;
    };
    let extension = &path[dot + 1..];
    extensions
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// Whether kubectl would read a file of this name.
pub(crate) fn is_manifest(path: &str) -> bool {
    has_extension(path, &["yaml", "yml", "json"])
}

pub(crate) fn is_yaml(path: &str) -> bool {
    has_extension(path, &["yaml", "yml"])
}

/// The folders around a path, from its parent to the top.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    let above = |path: &&'_ str| !path.is_empty();
    std::iter::successors(Some(path), move |path| above(path).then(|| parent(path))).skip(1)
}

pub(crate) fn is_outside(path: &str) -> bool {
    path == ".." || path.starts_with("../")
}

/// Whether `path` is `folder` or lies in it.
pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    if folder.is_empty() {
        return !is_outside(path);
    }
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Those of `paths` that equal `path`, are inside it, or contain it, as a submodule contains its files.
pub(crate) fn overlapping<'a>(paths: &'a BTreeSet<String>, path: &str) -> Vec<&'a str> {
    let from_there = paths.range::<str, _>((Bound::Included(path), Bound::Unbounded));
    let inside = from_there
        .take_while(|it| it.starts_with(path))
        .filter(|it| is_within(it, path));
    let around = ancestors(path).filter_map(|folder| paths.get(folder));
    inside.chain(around).map(String::as_str).collect()
}

/// `path` relative to `folder`, which is `.` if they are the same.
pub(crate) fn relative_from(folder: &str, path: &str) -> String {
    let from: Vec<&str> = folder.split('/').filter(|part| !part.is_empty()).collect();
    let to: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let mut relative = vec![".."; from.len() - shared];
    relative.extend(&to[shared..]);
    if relative.is_empty() {
        return ".".into();
    }
    relative.join("/")
}

pub(super) fn from_bytes(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.to_owned();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            text.extend(char::from_u32(RAW_BYTES + u32::from(*byte)));
        }
    }
    text
}

/// The parts of a path of the system, without its root or drive.
pub(crate) fn from_system(path: &Path) -> String {
    let parts: Vec<String> = path
        .components()
        .filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir))
        .map(|part| from_bytes(part.as_os_str().as_encoded_bytes()))
        .collect();
    parts.join("/")
}

#[cfg(unix)]
pub(super) fn to_system(path: &str) -> PathBuf {
    use std::os::unix::ffi::OsStringExt;

    let mut bytes = Vec::with_capacity(path.len());
    for character in path.chars() {
        match raw_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    std::ffi::OsString::from_vec(bytes).into()
}

#[cfg(not(unix))]
pub(super) fn to_system(path: &str) -> PathBuf {
    path.split('/').collect()
}

/// A path as it is printed.
pub(super) fn readable(path: &str) -> String {
    path.replace(|character| raw_byte(character).is_some(), "\u{FFFD}")
}

fn raw_byte(character: char) -> Option<u8> {
    let offset = u32::from(character).checked_sub(RAW_BYTES)?;
    u8::try_from(offset).ok().filter(|byte| !byte.is_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_leads_from_the_folder_to_the_path() {
        for (folder, path, relative) in [
            ("", "a/b", "a/b"),
            ("a", "a", "."),
            ("a/b", "a/c/d", "../c/d"),
            ("a", "", ".."),
            ("a", "../x", "../../x"),
        ] {
            assert_eq!(relative_from(folder, path), relative);
            assert_eq!(join(folder, relative), path);
        }
    }

    #[test]
    fn a_folder_does_not_hold_another_with_the_same_prefix() {
        assert!(is_within("apps/a", "apps"));
        assert!(!is_within("apps2/a", "apps"));
        assert!(!is_within("../a", ""));
    }
}
