use super::*;

/// `TestRenderTemplateParams`
#[test]
fn the_default_syntax_replaces_only_the_keys_that_it_has() {
    let element = "{one: two, three: four, again: '{{one}}', ' ': x, '': y_}";
    for (template, want) in [
        ("{{one}}", "two"),
        ("{{ one }}", "two"),
        ("}} {{", "}} {{"),
        ("{{ }}", "{{ }}"),
        ("{{ONE}}", "{{ONE}}"),
        ("{{again}}", "{{one}}"),
        ("{{one}}{{one}}", "twotwo"),
        ("{{one}} {{three}}", "two four"),
    ] {
        assert_eq!(
            fill("", template, element).as_deref(),
            Ok(want),
            "{template}"
        );
    }
    assert!(
        fill("", "{{one}} {{", element)
            .unwrap_err()
            .contains("never closed")
    );
}

/// `TestRenderTemplateParamsGoTemplate`
#[test]
fn go_templates_give_what_argo_cd_gives() {
    let scale = "{{ if .hpa.enabled }}{{ .hpa.max }}{{ else }}{{ .replicas }}{{ end }}";
    for (template, element, want) in [
        ("{{ .one }}", "{one: '{{two}}'}", "{{two}}"),
        (
            "{{ .image.name }}:{{ .image.version }}",
            "{image: {name: busybox, version: latest}}",
            "busybox:latest",
        ),
        (scale, "{replicas: 3, hpa: {enabled: true, max: 5}}", "5"),
        (scale, "{replicas: 3, hpa: {enabled: false, max: 5}}", "3"),
        (
            "{{ range .all }}[{{ .name }}]{{ end }}",
            "{all: [name: one, name: two]}",
            "[one][two]",
        ),
        (
            r#"{{ index .admin "admin-ca" }}"#,
            "{admin: {admin-ca: value}}",
            "value",
        ),
        ("{{.data}}", "{}", "{{.data}}"),
        ("é{{ .a }}é{", "{a: b}", "ébé{"),
        ("--> {{.absent}} <--", "{a: b}", "--> <no value> <--"),
        (
            "{{ toYaml . | indent 2 }}",
            "{foo: {bar: {bool: true, number: 2, str: Hello world}}}",
            "  foo:\n    bar:\n      bool: true\n      number: 2\n      str: Hello world",
        ),
        (
            r#"{{ get (fromYaml .value) "hello" }}"#,
            "{value: 'hello: world'}",
            "world",
        ),
        (
            "{{ fromYamlArray .value | last }}",
            r#"{value: "- hello\n- bonjour"}"#,
            "bonjour",
        ),
        (
            r#"{{ define "x" }}<{{ . }}>{{ end }}{{ template "x" .a }}"#,
            "{a: b}",
            "<b>",
        ),
    ] {
        assert_eq!(go(template, element).as_deref(), Ok(want), "{template}");
    }
}

#[test]
fn a_template_that_fails_says_why() {
    for (template, want) in [
        (
            "{{ now }}",
            "calls `now`, a function that knplan does not have",
        ),
        ("{{ if false }}{{ env \"HOME\" }}{{ end }}", "calls `env`"),
        ("{{ .data.test }}", "can't evaluate field test"),
        (
            "{{ fromYaml .data }}",
            "in `fromYaml`, the text holds a string, not a map",
        ),
        ("{{ fromYamlArray .data }}", "not a list"),
        ("{{ upper }}", "an argument is missing"),
        ("{{ if .data }}", "cannot be read"),
        ("{{ .data }}{{ end }} more", "cannot be read"),
        ("{{ .data }}{{ define \"x\" }}", "cannot be read"),
        ("{{ .data }}{{ else }}", "cannot be read"),
    ] {
        let reason = go(template, "{data: text}").expect_err(template);
        assert!(reason.contains(want), "{template}: {reason}");
    }
    let with = |option| {
        fill(
            &format!("goTemplate: true, goTemplateOptions: [{option}]"),
            "{{ .absent }}",
            "{a: b}",
        )
    };
    assert!(
        with("missingkey=error")
            .unwrap_err()
            .contains("the key `absent`")
    );
    assert!(
        with("missingkey=fail")
            .unwrap_err()
            .contains("not one of Go's")
    );
    assert_eq!(with("missingkey=zero").as_deref(), Ok("<no value>"));
}

/// `TestSlugify`
#[test]
fn slugs_are_cut_as_in_argo_cd() {
    let element = "{words: feat/a_really+long_pull_request_name_to_test_argo_slugification_and_more, \
                   run: feat/areallylongpullrequestnametotestargoslugificationandmore}";
    for (template, want) in [
        (
            "{{ slugify 50 false .words }}",
            "feat-a-really-long-pull-request-name-to-test-argo",
        ),
        (
            "{{ slugify 53 true .words }}",
            "feat-a-really-long-pull-request-name-to-test-argo",
        ),
        ("{{ slugify .run }}", "feat"),
        (
            "{{ slugify 50 false .run }}",
            "feat-areallylongpullrequestnametotestargoslugifica",
        ),
    ] {
        assert_eq!(go(template, element).as_deref(), Ok(want), "{template}");
    }
}

#[test]
fn a_change_to_a_map_with_another_name_is_not_guessed_at() {
    for template in [
        r#"{{ $_ := set .map "a" 1 }}"#,
        r#"{{ $d := .map }}{{ $_ := set $d "a" 1 }}"#,
        r#"{{ $d := dict }}{{ $e := $d }}{{ $_ := set $d "a" 1 }}{{ $e }}"#,
        r#"{{ $d := dict }}{{ if .map }}{{ $d = .map }}{{ end }}{{ $_ := unset $d "a" }}"#,
        r#"{{ $d := dict }}{{ $l := list }}{{ range 2 }}{{ $_ := set $d "a" . }}{{ $l = append $l $d }}{{ end }}"#,
        r#"{{ $d := dict }}{{ with $d }}{{ $_ := set $d "a" 1 }}{{ .a }}{{ end }}"#,
    ] {
        let reason = go(template, "{map: {a: b}}").expect_err(template);
        assert!(
            reason.contains("changes a shared map"),
            "{template}: {reason}"
        );
    }
}

#[test]
fn every_template_ends_soon() {
    let grow = |step: &str| {
        format!(r#"{{{{ $x := "ab" }}}}{{{{ range 1000 }}}}{{{{ $x = {step} }}}}{{{{ end }}}}"#)
    };
    for (template, want) in [
        (
            "{{ range 9999999999 }}{{ end }}".to_owned(),
            "loops more than",
        ),
        (
            r#"{{ range 99 }}{{ repeat 99999 "a" }}{{ end }}"#.to_owned(),
            "4 MiB",
        ),
        (r#"{{ repeat 9999999999 "a" }}"#.to_owned(), "4 MiB"),
        (r#"{{ indent 9999999999 "a" }}"#.to_owned(), "4 MiB"),
        ("{{ until 9999999999 }}".to_owned(), "4 MiB"),
        (
            r#"{{ printf (repeat 99999 "%[1]s") (repeat 99999 "a") }}"#.to_owned(),
            "4 MiB",
        ),
        (
            format!(
                "{{{{ if 0 }}}}{}{{{{ end }}}}",
                "{{ else if 0 }}".repeat(50_000)
            ),
            "`else if`",
        ),
        (grow("print $x $x"), "4 MiB"),
        (grow("list $x $x"), "4 MiB"),
        (grow(r#"replace "" $x $x"#), "4 MiB"),
        (grow("list $x"), "128 deep"),
        (
            r#"{{ define "x" }}{{ template "x" }}{{ end }}{{ template "x" }}"#.to_owned(),
            "too deeply",
        ),
        (
            r#"{{ range 9999 }}{{ $_ := repeat 999999 "a" }}{{ end }}"#.to_owned(),
            "more work",
        ),
    ] {
        let reason = go(&template, "{a: b}").expect_err(&template);
        assert!(reason.contains(want), "{template}: {reason}");
    }
}

#[test]
fn an_application_is_whole_and_in_the_sets_namespace() {
    let spec = yaml(
        "
        generators:
        - list:
            elements: [name: till]
            template: {metadata: {labels: {own: a}}, spec: {project: '', source: {path: mine, helm: {valuesObject: {a: 1}}}}}
        template:
          metadata: {name: '{{name}}', namespace: other, generateName: x, labels: {own: b, '{{name}}/key': c}}
          spec: {project: shop, source: {path: base, repoURL: URL, helm: {valuesObject: {b: 2}}}}
        ",
    );
    let want = yaml(
        "
        apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata:
          name: till
          namespace: argocd
          labels: {own: a, till/key: c}
          finalizers: [resources-finalizer.argocd.argoproj.io]
        spec: {project: shop, source: {path: mine, repoURL: URL, helm: {valuesObject: {a: 1}}}}
        ",
    );
    assert_eq!(expand_spec(spec, &Tree::default()).applications, [want]);
}

/// `TestRenderTemplateParamsFinalizers`
#[test]
fn the_finalizer_is_added_only_where_there_is_none_and_nothing_is_preserved() {
    for (preserves, own, want) in [
        (false, "[]", "[resources-finalizer.argocd.argoproj.io]"),
        (false, "[mine]", "[mine]"),
        (true, "[mine]", "[mine]"),
        (true, "null", "null"),
    ] {
        let spec = yaml(&format!(
            "{{generators: [list: {{elements: [a: b]}}], syncPolicy: {{preserveResourcesOnDeletion: {preserves}}}, \
             template: {{metadata: {{name: a, finalizers: {own}}}}}}}"
        ));
        let expansion = expand_spec(spec, &Tree::default());
        assert_eq!(
            expansion.applications[0]["metadata"]["finalizers"],
            yaml(want),
            "{preserves} {own}"
        );
    }
}

fn patched(patch: &str) -> Expansion {
    let mut spec = yaml(
        "
        goTemplate: true
        generators: [list: {elements: [{files: [a.yaml, b.yaml], version: 1.5}]}]
        template:
          metadata: {name: till, finalizers: [old]}
          spec:
            project: shop
            destination: {server: here, namespace: shop}
            source: {path: till, helm: {valueFiles: [old.yaml], valuesObject: {image: {tag: v1}}}}
        ",
    );
    spec.set("templatePatch", patch);
    expand_spec(spec, &Tree::default())
}

/// `Test_ApplyTemplatePatch`
#[test]
fn a_patch_is_a_strategic_merge_that_spares_the_project() {
    for (patch, field, want) in [
        ("{{ if false }}x{{ end }}\n", "spec.source.path", "till"),
        ("spec: {project: other}", "spec.project", "shop"),
        (
            "metadata: {namespace: other}",
            "metadata.namespace",
            "argocd",
        ),
        (
            "metadata: {finalizers: [new]}",
            "metadata.finalizers",
            "[new, old]",
        ),
        (
            r#"{"spec": {"syncPolicy": {"automated": {} } } }"#,
            "spec.syncPolicy",
            "{automated: {}}",
        ),
        (
            "spec: {source: {helm: {valueFiles: {{ toJson .files }} } } }",
            "spec.source.helm.valueFiles",
            "[a.yaml, b.yaml]",
        ),
        (
            "spec: {destination: {server: null, name: prod}}",
            "spec.destination",
            "{name: prod, namespace: shop}",
        ),
        (
            "spec: {destination: {$patch: replace, name: prod}}",
            "spec.destination",
            "{name: prod}",
        ),
    ] {
        let expansion = patched(patch);
        assert_eq!(errors(&expansion), [""; 0], "{patch}");
        let path = FieldPath::of(&field.split('.').collect::<Vec<_>>());
        assert_eq!(
            path.follow(&expansion.applications[0]),
            &yaml(want),
            "{patch}"
        );
    }
}

#[test]
fn a_patch_that_argo_cd_refuses_gives_no_application() {
    for (patch, want) in [
        ("hello world", "gives a string, not a map"),
        ("a: [", "does not give YAML"),
        (
            "spec:\n  source:\n    targetRevision: {{ .version }}",
            "a number for `spec.source.targetRevision`",
        ),
        (
            "spec: {source: {helm: {valuesObject: {image: {tag: v2}}}}}",
            "both have `image`",
        ),
    ] {
        let expansion = patched(patch);
        let problem = &errors(&expansion)[0];
        assert!(
            problem.starts_with("spec.templatePatch: ") && problem.contains(want),
            "{problem}"
        );
        assert!(expansion.applications.is_empty(), "{patch}");
    }
}
