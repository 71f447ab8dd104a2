//! The manual covers the command line, and its links lead somewhere.

use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::common::{knplan_in, repository};

fn read(page: &Path) -> String {
    std::fs::read_to_string(page).unwrap()
}

/// What the pattern's group matches, for each match in the text.
fn captured(pattern: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let matches = pattern.captures_iter(text);
    matches.map(|found| found[1].to_owned()).collect()
}

fn help(command: &str) -> String {
    let arguments = format!("{command} --help");
    knplan_in(repository(), &arguments, b"").exits(0).stdout
}

fn pages() -> Vec<PathBuf> {
    let mut pages = vec![
        repository().join("README.md"),
        repository().join("CONTRIBUTING.md"),
    ];
    for entry in std::fs::read_dir(repository().join("docs")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    pages
}

fn prose(page: &Path) -> String {
    let code_block = Regex::new(r"(?ms)^ *```.*?^ *```$").unwrap();
    code_block.replace_all(&read(page), "").into_owned()
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let mut anchor = heading.to_lowercase().replace(' ', "-");
    anchor.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    anchor
}

fn has_anchor(page: &Path, wanted: &str) -> bool {
    let headings = captured(r"(?m)^#+ (.*)$", &prose(page));
    headings.iter().any(|heading| anchor(heading) == wanted)
}

#[test]
fn the_reference_names_every_command_and_flag() {
    let reference = read(&repository().join("docs/commands.md"));
    let named = captured(r"`([a-z-]+)[ `]", &reference);
    let mut commands = captured(r"(?m)^  ([a-z]+)  ", &help(""));
    commands.retain(|command| command != "help");
    assert!(commands.contains(&"diff".into()), "{commands:?}");
    for command in commands {
        let mut words = captured(r"(?m)^  (?:-\w,|   ) (--[a-z-]+)", &help(&command));
        assert!(words.contains(&"--color".into()), "{command}: {words:?}");
        words.retain(|flag| flag != "--help");
        words.push(command);
        for word in words {
            assert!(named.contains(&word), "docs/commands.md lacks `{word}`");
        }
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in captured(r"\]\(([^):]+)\)", &prose(&page)) {
            let (file, heading) = link.split_once('#').unwrap_or((&link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.with_file_name(file),
            };
            if !target.exists() || !(heading.is_empty() || has_anchor(&target, heading)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = read(&repository().join("README.md"));
    for page in pages() {
        let name = page.strip_prefix(repository()).unwrap().display();
        let is_linked = readme.contains(&format!("]({name})"));
        assert!(is_linked || page.ends_with("README.md"), "{name}");
    }
}
