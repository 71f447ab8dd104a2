//! What has to hold for any edit of any file. The truth comes from the real builders, and never from knplan.

mod edits;
mod site;
mod truth;

use std::collections::BTreeSet;

use serde_json::Value;

use super::kit::*;
use super::random_edits;
use crate::common::Run;
pub(super) use edits::edit_any_file;
use site::Layout;
use truth::Truth;

const DIFF_JSON: &str = "knplan diff --offline --base HEAD -o json";

fn committed_site(repo: &Repo, layouts: &[Layout], random: &mut Random) -> Layout {
    require("kustomize");
    require("helm");
    let layout = random.pick(layouts);
    eprintln!("layout: {layout:?}");
    site::write(repo, layout, random);
    repo.commit();
    layout
}

pub(super) fn commit_any_site(repo: &Repo, random: &mut Random) {
    use Layout::*;
    committed_site(repo, &[Plain, Overlays, Chart, Argo, Argo], random);
}

fn undo(repo: &Repo) {
    repo.sh("git reset -q --hard && git clean -qfd");
}

/// For the message of a failure.
fn failure_context(repo: &Repo) -> String {
    let edit = repo.sh("git add -A && git diff --cached -U2");
    let run = repo.run(&format!("{DIFF} --offline --detail summary"));
    format!("\n{edit}{}", run.screen())
}

#[test]
#[ignore = "needs kustomize and helm"]
fn every_changed_path_has_one_state_and_the_exit_code_follows_the_real_builds() {
    use Layout::*;
    for_each_seed(10, |random| {
        let repo = Repo::new();
        let layout = committed_site(&repo, &[Plain, Overlays, Chart, Argo], random);
        let base = Truth::of(&repo, layout).unwrap();
        for _ in 0..4 {
            undo(&repo);
            for _ in 0..random.pick(&[1, 1, 1, 2]) {
                edit_any_file(&repo, random);
            }
            let run = repo.run(DIFF_JSON);
            assert!(run.code <= 3, "{}", failure_context(&repo));
            // A run that exits with 2 reports no coverage.
            if run.code != 2 {
                let listed = repo.sh(
                    "git diff --name-only --no-renames HEAD; git ls-files -o --exclude-standard",
                );
                let listed = Vec::from_iter(BTreeSet::from_iter(listed.lines()));
                let files = run.files(&["planned", "notPlanned", "unread"]);
                assert_eq!(files, listed, "{}", failure_context(&repo));
            }
            match Truth::of(&repo, layout) {
                Err(error) => assert_ne!(run.code, 0, "{error}{}", failure_context(&repo)),
                Ok(head) if head.knative_objects() != base.knative_objects() => {
                    assert_ne!(run.code, 0, "{}", failure_context(&repo));
                }
                Ok(head) if head.leaves_out_a_new_file(&repo) => {}
                // Another object, such as a quota, may or may not matter. The next test judges that.
                Ok(head) if head.objects != base.objects => {}
                Ok(_) if run.code != 2 && !run.files(&["notPlanned"]).is_empty() => {}
                Ok(_) => assert_eq!(run.code, 0, "{}", failure_context(&repo)),
            }
        }
    });
}

/// What a diff says of the cluster, without the places in files. `environment` is for the items that name none.
fn findings(run: &Run, environment: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for key in ["changes", "consequences", "settings"] {
        for mut item in run.list(key) {
            let fields = item.as_object_mut().unwrap();
            fields.entry("environment").or_insert(json!(environment));
            for place in ["causes", "file", "line", "column", "patch"] {
                fields.remove(place);
            }
            found.insert(format!("{key} {item}"));
        }
    }
    for it in run.list("diagnostics") {
        // Plain files do not say that Argo CD applies them.
        if it["severity"] != "note" && it["inherited"] != true && it["code"] != "out-of-sync" {
            let parts = ["severity", "code", "kind", "namespace", "name"].map(|key| &it[key]);
            found.insert(json!(parts).to_string());
        }
    }
    found
}

/// The findings for all the objects of each environment, given as one plain file.
fn findings_of_plain_files(base: &Truth, head: &Truth) -> BTreeSet<String> {
    let repo = Repo::new();
    let mut found = BTreeSet::new();
    for environment in base.objects.keys() {
        let put = |side: &Truth| {
            let objects = side.objects.get(environment).into_iter().flatten();
            let manifests: Vec<_> = objects.cloned().map(yaml).collect();
            repo.put("all.yaml", documents(&manifests));
        };
        put(base);
        repo.commit();
        put(head);
        let run = repo.run(&format!("{DIFF_JSON} all.yaml"));
        found.extend(findings(&run, environment));
    }
    found
}

#[test]
#[ignore = "needs kustomize and helm"]
fn skipping_unreached_units_gives_the_result_of_building_all() {
    use Layout::*;
    for_each_seed(8, |random| {
        let repo = Repo::new();
        let layout = committed_site(&repo, &[Overlays, Chart, Argo, Argo, Argo], random);
        let base = Truth::of(&repo, layout).unwrap();
        for _ in 0..5 {
            undo(&repo);
            edit_any_file(&repo, random);
            // What does not build or is not planned has no result to compare. The test above judges that.
            let run = repo.run(DIFF_JSON);
            if run.code == 2 || !run.files(&["notPlanned"]).is_empty() {
                continue;
            }
            let head = Truth::of(&repo, layout).ok();
            let Some(head) = head.filter(|it| {
                it.has_the_owners_of(&base)
                    && it.has_only_objects()
                    && !it.leaves_out_a_new_file(&repo)
            }) else {
                continue;
            };
            let (got, want) = (findings(&run, ""), findings_of_plain_files(&base, &head));
            let missing = Vec::from_iter(want.difference(&got).take(5));
            let extra = Vec::from_iter(got.difference(&want).take(5));
            assert!(
                got == want,
                "missing: {missing:#?}\nextra: {extra:#?}{}",
                failure_context(&repo)
            );
        }
    });
}

/// None stands for the default one, which `--env` cannot name.
fn environments(repo: &Repo) -> BTreeSet<Option<String>> {
    let run = repo.run("knplan list --offline -o json");
    let listed: Value = serde_json::from_str(&run.stdout).unwrap_or_default();
    let all = listed["environments"].as_array().into_iter().flatten();
    all.map(|it| it["name"].as_str().map(String::from))
        .collect()
}

/// The changes, and the files that are planned and that are not.
fn parts(run: &Run, environment: Option<&str>) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for it in run.list("changes") {
        let environment = it["environment"].as_str().or(environment);
        let change = [
            "action",
            "apiVersion",
            "kind",
            "namespace",
            "name",
            "fields",
        ];
        found.insert(json!([environment, change.map(|key| &it[key])]).to_string());
    }
    for state in ["planned", "notPlanned"] {
        let files = run.files(&[state]).into_iter();
        found.extend(files.map(|file| format!("{state} {file}")));
    }
    found
}

#[test]
#[ignore = "needs kustomize and helm"]
fn the_results_for_each_environment_add_up_to_the_whole() {
    use Layout::*;
    for_each_seed(12, |random| {
        let repo = Repo::new();
        if random.one_in(3) {
            random_edits::write_any(&repo, random);
            repo.commit();
        } else {
            committed_site(&repo, &[Overlays, Chart, Argo], random);
        }
        let at_base = environments(&repo);
        for _ in 0..2 {
            undo(&repo);
            for _ in 0..1 + random.below(2) {
                edit_any_file(&repo, random);
            }
            let names = &at_base | &environments(&repo);
            let whole = repo.run(DIFF_JSON);
            let (mut sum, mut codes) = (BTreeSet::new(), vec![0]);
            for name in names.iter().flatten() {
                let run = repo.run(&format!("{DIFF_JSON} --env {name}"));
                if run.code != 2 {
                    sum.extend(parts(&run, Some(name)));
                }
                codes.push(run.code);
            }
            let severity = |code: &i32| [0, 1, 3, 2].iter().position(|it| it == code).unwrap();
            let worst = codes.into_iter().max_by_key(severity).unwrap();
            if names.contains(&None) {
                let is_within = severity(&worst) <= severity(&whole.code);
                assert!(is_within, "{worst} in {names:?}{}", failure_context(&repo));
                continue;
            }
            assert_eq!(worst, whole.code, "{names:?}{}", failure_context(&repo));
            if whole.code == 2 {
                continue;
            }
            // A file that one environment cannot plan is not planned, whatever the others do with it.
            let unplanned = sum.iter().filter_map(|it| it.strip_prefix("notPlanned "));
            let overruled = unplanned.map(|file| format!("planned {file}")).collect();
            let only = names.first().filter(|_| names.len() == 1);
            let want = parts(&whole, only.and_then(Option::as_deref));
            assert_eq!(
                &sum - &overruled,
                want,
                "{names:?}{}",
                failure_context(&repo)
            );
        }
    });
}
