//! One random edit of a random repository shows as exactly the Services that it changes.

mod layouts;
mod model;

use crate::repositories::kit::*;
use model::Model;

fn write(repo: &Repo, model: &Model) {
    for (name, text) in layouts::files(model) {
        repo.put(&name, text);
    }
}

pub fn write_any(repo: &Repo, random: &mut Random) {
    write(repo, &Model::random(random));
}

/// Writes a random repository, calls `between`, and then makes a random edit or undoes one. Returns what that is.
pub fn write_and_edit(repo: &Repo, random: &mut Random, between: impl Fn()) -> String {
    let model = Model::random(random);
    let mut models = [model.clone(), model];
    let edit = models[1].edit(random);
    models.rotate_left(random.below(2));
    write(repo, &models[0]);
    between();
    for (name, _) in layouts::files(&models[0]) {
        std::fs::remove_file(repo.path(&name)).ok();
    }
    write(repo, &models[1]);
    format!("{edit}: {models:?}")
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_diff_lists_exactly_the_services_that_an_edit_changes() {
    require("kustomize");
    require("helm");
    for_each_seed(48, |random| {
        let mut before = Model::random(random);
        let mut after = before.clone();
        let edit = after.edit(random);
        // Backwards, a deletion is an addition and a drop is a gain.
        let is_backwards = random.one_in(2);
        if is_backwards {
            std::mem::swap(&mut before, &mut after);
        }

        let repo = Repo::new();
        write(&repo, &before);
        repo.commit();
        repo.sh("git rm -qr .");
        write(&repo, &after);
        repo.sh(random.pick(&["git add -A", "git reset -q"]));

        let want = before.changes_to(&after);
        let run = repo.run(&format!("{DIFF} -o json"));
        let failure_context = || {
            let status = repo.sh("git status --short");
            let screen = repo.run(&format!("{DIFF} --detail summary")).screen();
            format!("{edit}, backwards: {is_backwards}\n{before:?}\n{status}{screen}")
        };
        assert_eq!(
            run.code,
            i32::from(!want.is_empty()),
            "{}",
            failure_context()
        );
        assert_eq!(run.changes(), want, "{}", failure_context());
        assert_eq!(run.problems(), NONE, "{}", failure_context());
    });
}
