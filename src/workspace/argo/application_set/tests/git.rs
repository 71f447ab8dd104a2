use super::Syntax::{Flat, Go};
use super::*;

fn git(syntax: Syntax, fields: &str, tree: &Tree) -> Result<Value, String> {
    generate(syntax, &format!("git: {{repoURL: URL, {fields}}}"), tree)
}

/// `TestGitGenerateParamsFromDirectories`, and Go's `path.Match`
#[test]
fn folders_need_one_include_and_no_exclude() {
    let files = [
        "app1/f",
        "app_3/f",
        "p1/app2/f",
        "p1/p2/app3/f",
        "p2/app3/f",
        ".hidden/a/f",
        "p2/.git/f",
    ];
    let tree = Tree::of(&files.map(|file| (file, "")));
    for (directories, want) in [
        ("path: '*'", "app1 app_3 p1 p2"),
        ("path: 'p1/*', path: 'p1/*/*'", "p1/app2 p1/p2 p1/p2/app3"),
        ("{path: 'p1/*', exclude: true}, path: '*/*'", "p2/app3"),
        ("path: '*/*', {path: 'p1/*', exclude: true}", "p2/app3"),
        ("path: 'p1/**'", "p1/app2 p1/p2"),
        ("path: 'p[^2]', path: 'app?'", "app1 p1"),
        ("path: 'p[!1]', path: 'app_[0-9]'", "app_3 p1"),
        (
            "path: p1, path: 'p2/', path: './p2', path: '{p1,p2}', path: 'p['",
            "p1",
        ),
    ] {
        let sets = git(Flat, &format!("directories: [{directories}]"), &tree).unwrap();
        let paths: Vec<_> = sets.items().iter().map(|set| set["path"].str()).collect();
        assert_eq!(paths.join(" "), want, "{directories}");
    }
}

/// `TestGitGenerateParamsFromDirectories` and `TestGitGenerateParamsFromDirectoriesGoTemplate`
#[test]
fn a_folder_gives_its_path_and_the_values() {
    let tree = Tree::of(&[("p1/app_3/f", "")]);
    for (syntax, more, want) in [
        (
            Flat,
            "values: {aaa: '{{ path[0] }}', no-op: '{{ absent }}'}",
            "{path: p1/app_3, path.basename: app_3, path.basenameNormalized: app-3, 'path[0]': p1, 'path[1]': app_3, \
             values.aaa: p1, values.no-op: '{{ absent }}'}",
        ),
        (
            Flat,
            "pathParamPrefix: my",
            "{my.path: p1/app_3, my.path.basename: app_3, my.path.basenameNormalized: app-3, 'my.path[0]': p1, 'my.path[1]': app_3}",
        ),
        (
            Go,
            "pathParamPrefix: my, values: {a: '{{ index .my.path.segments 0 }}'}",
            "{my: {path: {path: p1/app_3, basename: app_3, basenameNormalized: app-3, segments: [p1, app_3]}}, values: {a: p1}}",
        ),
    ] {
        let sets = git(
            syntax,
            &format!("directories: [path: '*/*'], {more}"),
            &tree,
        );
        assert_eq!(sets, Ok([yaml(want)].into()), "{more}");
    }
}

/// The expected values are those of `git ls-files`.
#[test]
fn files_are_matched_as_a_pathspec() {
    let files = ["c.json", "a/c.json", "a/b/c.json", "a/d.yaml", "ab/c.json"];
    let tree = Tree::of(&files.map(|file| (file, "")));
    for (patterns, want) in [
        ("path: '**/c.json'", "a/b/c.json a/c.json ab/c.json"),
        ("path: 'a/*.json'", "a/b/c.json a/c.json"),
        ("path: 'a/**/c.json'", "a/b/c.json"),
        ("path: 'a?c.json'", "a/c.json"),
        ("path: 'a/[!b-c].*'", "a/d.yaml"),
        ("path: 'a/*.{json,yaml}'", ""),
        ("path: './a/../c.json'", "./c.json"),
        ("path: a, {path: a/b/, exclude: true}", "a/c.json a/d.yaml"),
    ] {
        let sets = git(Flat, &format!("files: [{patterns}]"), &tree).unwrap();
        let file = |set: &Value| format!("{}/{}", set["path"].str(), set["path.filename"].str());
        let files: Vec<_> = sets.items().iter().map(file).collect();
        assert_eq!(files.join(" "), want, "{patterns}");
    }
}

/// `TestGitGenerateParamsFromFiles` and `TestGitGenerateParamsFromFilesGoTemplate`
#[test]
fn a_file_gives_its_content_and_its_path() {
    let content = "{\n\t\"cluster\": {\"name\": \"production\"}, \"key3\": 123, \"path\": \"lost\", \"all\": [true]}";
    let tree = Tree::of(&[("dir/file_name.json", content)]);
    let flat = "[{cluster.name: production, key3: '123', all.0: 'true', path: dir, 'path[0]': dir, path.basename: dir, \
                path.basenameNormalized: dir, path.filename: file_name.json, path.filenameNormalized: file-name.json}]";
    let nested = "[{cluster: {name: production}, key3: 123, all: [true], path: {path: dir, segments: [dir], basename: dir, \
                  basenameNormalized: dir, filename: file_name.json, filenameNormalized: file-name.json}}]";
    assert_eq!(git(Flat, "files: [path: '*.json']", &tree), Ok(yaml(flat)));
    assert_eq!(git(Go, "files: [path: '*.json']", &tree), Ok(yaml(nested)));
}

#[test]
fn a_file_is_a_map_or_a_list_of_maps() {
    let count = |content| {
        let sets = git(Go, "files: [path: a]", &Tree::of(&[("a", content)]));
        sets.map(|sets| sets.items().len())
    };
    assert_eq!(count(""), Ok(1));
    assert_eq!(count("[]"), Ok(0));
    assert_eq!(count("- a: 1\n- a: 2\n"), Ok(2));
    assert!(
        count("text")
            .unwrap_err()
            .contains("matches `a`, which holds a string")
    );
    assert!(count("a: [").unwrap_err().contains("neither YAML nor JSON"));
}

#[test]
fn values_in_a_matrix_may_name_the_parameters_of_either_generator() {
    let tree = Tree::of(&[("dev/till/f", ""), ("prod/cart/f", "")]);
    let spec = yaml(
        "
        goTemplate: true
        generators:
        - matrix:
            generators:
            - list: {elements: [env: dev, env: prod]}
            - git:
                repoURL: URL
                directories: [path: '{{ .env }}/*']
                values: {outer: '{{ .env }}', own: '{{ .path.basename }}'}
        template: {metadata: {name: '{{ .values.outer }}-{{ .values.own }}'}}
        ",
    );
    assert_eq!(names(&expand_spec(spec, &tree)), ["dev-till", "prod-cart"]);
    assert_eq!(tree.listings.get(), 1);
}
