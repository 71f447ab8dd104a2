//! Edits that know nothing of what a file is for.

use crate::repositories::kit::*;

/// A value of one of these becomes another of them, so that objects meet others.
const ALIKE: [&[&str]; 6] = [
    &["news", "shop"],
    &["mail", "till", "feed"],
    &["mail.press.example", "till.press.example"],
    &["true", "false"],
    &["v1", "v2", "v3"],
    &["0", "1", "10", "20", "200", "3000"],
];

/// Edits one file of the last commit, and stages that or not.
pub fn edit_any_file(repo: &Repo, random: &mut Random) {
    let listed = repo.sh("git ls-tree -r --name-only HEAD");
    let mut files: Vec<&str> = listed.lines().collect();
    files.retain(|file| repo.path(file).exists() && !file.starts_with("snapshots/"));
    // YAML would crowd out the other files, and Applications the other YAML.
    match random.below(4) {
        0 => {}
        1 => files.retain(|file| !file.ends_with(".yaml")),
        _ => files.retain(|file| !file.starts_with("argo/")),
    }
    if files.is_empty() {
        return;
    }
    let file = random.pick(&files);
    let text = repo.read(file);
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    let folder = &file[..file.rfind('/').map_or(0, |slash| slash + 1)];
    let kind = random.below(12);
    match kind {
        0 => std::fs::remove_file(repo.path(file)).unwrap(),
        1 => {
            let name = random.pick(&["renamed.yaml", "renamed.txt", "old/renamed.yaml"]);
            std::fs::remove_file(repo.path(file)).unwrap();
            repo.put(&format!("{folder}{name}"), text);
        }
        2 => {
            let extra = service("extra", "v1").within("news").to_string();
            let (name, text) = random.pick(&[
                ("extra.yaml", extra.as_str()),
                ("notes.txt", "owner: press\n"),
                ("kustomization.yml", "resources: []\n"),
            ]);
            repo.put(&format!("{folder}{name}"), text);
        }
        _ if lines.is_empty() => {}
        _ => {
            let index = random.below(lines.len());
            match kind {
                3 => lines.insert(index, "# Reviewed.".into()),
                4 => lines.insert(index, "{{ broken: [".into()),
                5 | 6 => drop(lines.remove(index)),
                _ => change_a_scalar(&mut lines, random),
            }
            repo.put(file, lines.join("\n") + "\n");
        }
    }
    if random.one_in(2) {
        repo.sh("git add -A");
    }
}

fn change_a_scalar(lines: &mut [String], random: &mut Random) {
    let has_header = random.one_in(6);
    let is_header = |line: &str| line.starts_with("apiVersion") || line.starts_with("kind");
    let mut indices: Vec<usize> = (0..lines.len()).collect();
    indices.retain(|&it| !lines[it].ends_with(':') && (has_header || !is_header(&lines[it])));
    if indices.is_empty() {
        return;
    }
    let line = &mut lines[random.pick(&indices)];
    let end = line.trim_end_matches(['"', '\'']).len();
    let start = line[..end]
        .rfind([' ', ':', '=', '"'])
        .map_or(0, |it| it + 1);
    let old = &line[start..end];
    let new = match ALIKE.iter().find(|values| values.contains(&old)) {
        Some(values) => {
            let others: Vec<_> = values.iter().filter(|it| **it != old).collect();
            random.pick(&others).to_string()
        }
        None => format!("{old}x"),
    };
    line.replace_range(start..end, &new);
}
