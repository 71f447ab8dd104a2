use super::Syntax::{Flat, Go};
use super::*;

fn list(elements: &str) -> String {
    format!("{{list: {{elements: [{elements}]}}}}")
}

fn matrix(children: &[&str]) -> String {
    format!("{{matrix: {{generators: [{}]}}}}", children.join(", "))
}

fn merge(keys: &str, children: &[&str]) -> String {
    format!(
        "{{merge: {{mergeKeys: [{keys}], generators: [{}]}}}}",
        children.join(", ")
    )
}

#[track_caller]
fn assert_gives(syntax: Syntax, entry: &str, want: &str) {
    assert_eq!(
        generate(syntax, entry, &Tree::default()),
        Ok(yaml(want)),
        "{entry}"
    );
}

/// `TestGenerateListParams` and `TestGenerateListParamsGoTemplate`
#[test]
fn a_list_gives_its_elements() {
    let entry = list("{cluster: c, values: {foo: bar}}");
    assert_gives(Flat, &entry, "[{cluster: c, values.foo: bar}]");
    assert_gives(Go, &entry, "[{cluster: c, values: {foo: bar}}]");
    assert_gives(
        Go,
        "list: {elements: [a: 1], elementsYaml: '- a: 2'}",
        "[a: 1, a: 2]",
    );
}

#[test]
fn a_matrix_pairs_each_set_with_each() {
    let entry = matrix(&[&list("a: '1', a: '2'"), &list("b: '1', b: '2'")]);
    assert_gives(
        Flat,
        &entry,
        "[{a: '1', b: '1'}, {a: '1', b: '2'}, {a: '2', b: '1'}, {a: '2', b: '2'}]",
    );
    let clash = matrix(&[
        &list("{flag: false, map: {a: 1}}"),
        &list("{flag: true, map: {a: 2, b: 2}}"),
    ]);
    assert_gives(Go, &clash, "[{flag: false, map: {a: 1, b: 2}}]");
}

/// `TestMatrixGenerateListElementsYaml`
#[test]
fn the_second_generator_is_filled_in_with_the_first() {
    let entry = matrix(&[
        &list("all: [chart: a, chart: b]"),
        "{list: {elementsYaml: '{{ .all | toJson }}'}}",
    ]);
    assert_gives(
        Go,
        &entry,
        "[{chart: a, all: [chart: a, chart: b]}, {chart: b, all: [chart: a, chart: b]}]",
    );
    assert_gives(
        Flat,
        &matrix(&[&list("a: x"), &list("b: '{{a}}-{{c}}'")]),
        "[{a: x, b: 'x-{{c}}'}]",
    );
}

/// `TestMergeGenerate`
#[test]
fn a_merge_overrides_the_sets_of_the_first_generator() {
    let three = [
        list("{a: one, b: same, c: kept}"),
        list("{a: two, b: same}"),
        list("{a: three, b: other}"),
    ];
    assert_gives(
        Flat,
        &merge("b", &[&three[0], &three[1], &three[2]]),
        "[{a: two, b: same, c: kept}]",
    );
    assert_gives(Flat, &merge("b", &[&list("a: a"), &list("b: b")]), "[a: a]");

    let grid = matrix(&[&list("a: p, a: q"), &list("b: p, b: q")]);
    let entry = merge("a, b", &[&grid, &list("{a: p, b: p, c: added}")]);
    assert_gives(
        Flat,
        &entry,
        "[{a: p, b: p, c: added}, {a: p, b: q}, {a: q, b: p}, {a: q, b: q}]",
    );

    let inner = merge(
        "a",
        &[
            &list("{a: p, b: p}, {a: q, b: q}"),
            &list("{a: p, b: r, c: added}, {a: r, b: q}"),
        ],
    );
    let entry = merge("a, b", &[&inner, &list("{a: p, b: r, d: added}")]);
    assert_gives(
        Flat,
        &entry,
        "[{a: p, b: r, c: added, d: added}, {a: q, b: q}]",
    );

    let deep = merge(
        "k",
        &[
            &list("{k: 1, map: {a: 1, b: 1}}"),
            &list("{k: 1, map: {b: 2}}"),
        ],
    );
    assert_gives(Go, &deep, "[{k: 1, map: {a: 1, b: 2}}]");
}

#[test]
fn a_selector_sees_flattened_keys() {
    let elements = "{name: a, url: 'https://a', values: {live: true}}, {name: b, tags: [x]}";
    for (selector, want) in [
        ("{}", &["a", "b"][..]),
        ("{matchLabels: {url: 'https://a'}}", &["a"]),
        ("{matchLabels: {values.live: 'true'}}", &["a"]),
        ("{matchLabels: {tags.0: x}}", &["b"]),
        ("{matchLabels: {name: a, tags.0: x}}", &[]),
        (
            "{matchExpressions: [{key: name, operator: In, values: [b, c]}]}",
            &["b"],
        ),
        (
            "{matchExpressions: [{key: url, operator: NotIn, values: ['https://a']}]}",
            &["b"],
        ),
        ("{matchExpressions: [{key: url, operator: Exists}]}", &["a"]),
        (
            "{matchExpressions: [{key: values, operator: DoesNotExist}]}",
            &["a", "b"],
        ),
    ] {
        let entry = format!("{{list: {{elements: [{elements}]}}, selector: {selector}}}");
        let sets = generate(Go, &entry, &Tree::default()).unwrap();
        let names: Vec<_> = sets.items().iter().map(|set| set["name"].str()).collect();
        assert_eq!(names, want, "{selector}");
    }
}

#[test]
fn a_generator_that_argo_cd_refuses_says_why() {
    let one = list("a: a");
    let pair = matrix(&[&one, &one]);
    for (entry, want) in [
        (list("a: 1"), "a number in `a`"),
        (list("text"), "a string in `elements`"),
        (
            "list: {elementsYaml: 'a: b'}".to_owned(),
            "elementsYaml is a map",
        ),
        (matrix(&[&one]), "exactly two"),
        (matrix(&[&one, &one, &one]), "exactly two"),
        (
            matrix(&[&one, &list("a: b")]),
            "two different values for `a`",
        ),
        (matrix(&[&one, &matrix(&[&one, &pair])]), "nested deeper"),
        (
            matrix(&[&one, "{list: {}, git: {}}"]),
            "two generators in one entry",
        ),
        (merge("a", &[&one]), "fewer than two"),
        (merge("", &[&one, &one]), "no `mergeKeys`"),
        (merge("a", &[&list("a: a, a: a"), &one]), "twice"),
        (
            "{list: {}, selector: {matchExpressions: [{key: a, operator: In}]}}".to_owned(),
            "with `In`",
        ),
        (
            "{list: {}, selector: {matchLabels: {'path[0]': a}}}".to_owned(),
            "the key `path[0]`",
        ),
        ("lists: {}".to_owned(), "`lists` is of a kind that"),
    ] {
        let reason = generate(Flat, &entry, &Tree::default()).expect_err(&entry);
        assert!(reason.contains(want), "{entry}: {reason}");
    }
}

#[test]
fn what_is_skipped_is_named_and_hides_nothing_else() {
    let spec = yaml(
        "
        goTemplate: true
        goTemplateOptions: [missingkey=error]
        generators:
        - pullRequest: {}
        - matrix: {generators: [list: {elements: [name: x]}, clusters: {values: {a: '{{ .server }}'}}]}
        - git: {repoURL: 'https://user:token@git.example/other', files: [path: a]}
        - list: {elements: [name: a, other: b, other: c, name: '', name: a, name: d]}
        - list: {elements: [name: e], template: {spec: {project: '{{ now }}'}}}
        template: {metadata: {name: '{{ .name }}'}}
        ",
    );
    let tree = Tree::default();
    let expansion = expand_spec(spec, &tree);
    assert_eq!(names(&expansion), ["a", "d"]);
    assert_eq!(
        errors(&expansion),
        [
            "spec.generators[0].pullRequest: its pullRequest generator needs the network",
            "spec.generators[1].matrix.generators[1].clusters: its clusters generator needs to know the clusters",
            "spec.generators[2].git: its git generator reads `https://git.example/other` at `HEAD`, which is not the tree being planned",
            "spec.template.metadata.name: one of its templates reads the key `name`, which is missing",
            "spec.template.metadata.name: its template gives an Application with no name",
            "spec.generators[3].list: it gives more than one Application the name `a`, which Argo CD refuses",
            "spec.generators[4].list.template.spec.project: one of its templates calls `now`, a function that knplan does not have",
        ]
    );
    assert_eq!(tree.listings.get(), 0);
}

#[test]
fn a_generator_gives_no_more_than_the_limit() {
    let numbers = |key: &str, count: usize| {
        let elements: Vec<_> = (0..count)
            .map(|number| format!("{key}: {number}"))
            .collect();
        list(&elements.join(", "))
    };
    let grid = |rows| {
        let generator = matrix(&[&numbers("a", rows), &numbers("b", 100)]);
        let template = "{metadata: {name: '{{ .a }}-{{ .b }}'}}";
        expand_spec(
            yaml(&format!(
                "{{goTemplate: true, generators: [{generator}], template: {template}}}"
            )),
            &Tree::default(),
        )
    };
    assert_eq!(grid(100).applications.len(), MAX_APPLICATIONS);
    assert_eq!(
        errors(&grid(101)),
        ["spec.generators[0].matrix: one of its generators gives more than 10000 Applications"]
    );
}
