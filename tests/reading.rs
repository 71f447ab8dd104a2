//! Files as people have them, and input that cannot be read.

use crate::common::{self, HELLO, Scratch, knplan_in, repository, snapshot};

fn render(bytes: impl AsRef<[u8]>) -> common::Run {
    knplan_in(repository(), "render -", bytes.as_ref())
}

const WITH_TEXT: &str =
    "        env:\n        - name: GREETING\n          value: |\n            Grüße 🌍\n";

#[test]
fn every_way_of_saving_a_manifest_gives_the_same_children() {
    let clean = format!("{HELLO}{WITH_TEXT}");
    let json = serde_json::to_string_pretty(&knplan::yaml::read_value(&clean).unwrap()).unwrap();
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", clean.replace('\n', "\r\n"))
            .encode_utf16()
            .flat_map(unit)
            .collect::<Vec<u8>>()
    };
    let anchored = clean
        .replace(
            "metadata:\n  name: hello\n",
            "metadata:\n  <<: [{name: &name hello}, {name: other}]\n",
        )
        .replace("GREETING", "!!str GREETING");
    let expected = render(&clean).exits(0).stdout;
    assert!(expected.contains("Grüße 🌍"));
    for (name, bytes) in [
        ("CRLF", clean.replace('\n', "\r\n").into_bytes()),
        ("CR", clean.replace('\n', "\r").into_bytes()),
        ("BOM", format!("\u{feff}{clean}").into_bytes()),
        (
            "BOM after a separator",
            format!("# one\n---\n\u{feff}{clean}").into_bytes(),
        ),
        ("UTF-16 LE", utf16(u16::to_le_bytes)),
        ("UTF-16 BE", utf16(u16::to_be_bytes)),
        ("no final newline", clean.trim_end().into()),
        (
            "empty documents",
            format!("---\n--- # two\n{clean}---\n").into_bytes(),
        ),
        ("merge keys", anchored.into_bytes()),
        (
            "JSON",
            json.replace("  ", "\t")
                .replace('🌍', "\\ud83c\\udf0d")
                .into_bytes(),
        ),
        (
            "List",
            format!("kind: List\nitems:\n- {}", json.replace('\n', " ")).into_bytes(),
        ),
        (
            "other kinds",
            format!("{clean}---\napiVersion: batch/v1\nkind: Job\nspec: 3\n").into_bytes(),
        ),
    ] {
        assert_eq!(render(bytes).exits(0).stdout, expected, "{name}");
    }
}

#[test]
fn unreadable_input_gets_its_line_its_column_and_a_remedy() {
    let bomb: String = (1..9)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10)))
        .collect();
    let inputs: [Vec<u8>; 13] = [
        HELLO.replace("  namespace", "   namespace").into(),
        HELLO.replace("  namespace", "\tnamespace").into(),
        HELLO.replace("hello:v1", "hello: v1").into(),
        HELLO.replace("name: hello", "name: \"hello").into(),
        HELLO.replace("name: hello", "name: *hello").into(),
        HELLO.replace("shop", "sh\x1bop").into(),
        [HELLO.as_bytes(), b"# caf\xe9\n"].concat(),
        format!("--- {HELLO}").into(),
        b"[!,".into(),
        format!("a0: &a0 [x]\n{bomb}").into(),
        format!("deep: {}", "[".repeat(200)).into(),
        b"{\"kind\": \"List\",\n \"items\": [}".into(),
        b"apiVersion: v1\nitems:\n- kind: Service\n".into(),
    ];
    snapshot(
        "reading_unreadable",
        &inputs.map(|bytes| render(bytes).exits(2).stderr).concat(),
    );
}

#[test]
fn an_error_in_json_or_behind_an_alias_has_its_own_location() {
    let json = "{\"apiVersion\": \"serving.knative.dev/v1\", \"kind\": \"Route\",\n\t\"metadata\": {\"annotations\": {\"a\": \"\\ud83c\\udf0d\"}, \"name\": \"Bad\"}}";
    assert!(render(json).exits(3).stderr.contains("<stdin>:2:61"));
    let aliased = HELLO
        .replace("  namespace: shop", "  annotations:\n    image: &image BAD")
        .replace("registry.example/hello:v1", "*image");
    assert!(render(aliased).exits(3).stderr.contains("<stdin>:6:12"));
}

#[test]
fn a_bad_escape_is_pointed_at_and_a_good_one_moves_no_place() {
    for (args, exit, place, words) in [
        (r#"["it\'s", "a\/b"]"#, 2, ":27", r"the escape `\/`"),
        (r#"["it\'s", "\'\d"]"#, 2, ":28", "no such escape"),
        (r#"["it\'s", "C:\users"]"#, 2, ":30", "hexadecimal digits"),
        (r#"["it\'s", "\ud83d\ude00"]"#, 2, ":28", "no character"),
        (r#"["it\'s", 12]"#, 3, ":25", "string"),
    ] {
        let stderr = render(format!("{HELLO}        args: {args}\n"))
            .exits(exit)
            .stderr;
        let line = HELLO.lines().count() + 1;
        assert!(
            stderr.contains(&format!("<stdin>:{line}{place}")),
            "{stderr}"
        );
        assert!(stderr.contains(words), "{stderr}");
    }
}

#[test]
fn in_a_folder_only_what_has_to_do_with_knative_can_be_an_error() {
    let scratch = Scratch::new();
    scratch
        .write("apps/hello.yaml", HELLO)
        .write("apps/notes.yaml", "a: [")
        .write("apps/list.json", "[1]")
        .write("apps/image.yml", b"\xff\x00")
        .write("apps/empty.yaml", "");
    assert_eq!(
        scratch
            .knplan("render apps apps/hello.yaml")
            .exits(0)
            .screen(),
        render(HELLO).screen()
    );
    scratch.knplan("render apps/notes.yaml").exits(2);
    assert!(
        scratch
            .write("apps/other.yaml", format!("{HELLO}a: ["))
            .knplan("render apps")
            .exits(2)
            .stderr
            .contains("apps/other.yaml:11")
    );
}

#[test]
fn an_object_defined_twice_names_both_files() {
    let scratch = Scratch::new();
    let run = scratch
        .write("a.yaml", HELLO)
        .write("b.yaml", HELLO.replace(":v1", ":v2"))
        .knplan("render")
        .exits(0);
    assert!(
        run.stderr.contains("also defined at a.yaml:4")
            && run.stderr.contains("b.yaml:4:9")
            && run.stdout.contains("hello:v2"),
        "{}",
        run.stderr
    );
}

#[test]
fn no_excerpt_shows_a_secret() {
    for secret in [
        "kind: Secret\nstringData: {token: @hunter2}\n",
        "stringData: {token: !!int hunter2}\nkind: \"Secret\"\n",
        "{\"kind\":\"Secret\",\"data\":{\"a\":hunter2\"}]}",
    ] {
        let run = render(secret).exits(2);
        assert!(
            run.stderr.contains("<stdin>:") && !run.stderr.contains("hunter2"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn what_was_pasted_from_elsewhere_is_named_as_the_cause() {
    for (text, cause) in [
        (format!("```yaml\n{HELLO}```\n"), "Markdown"),
        (HELLO.replace("kind: ", "kind:\u{a0}"), "no-break space"),
        (
            HELLO.replace("apiVersion: ", "apiVersion:\u{a0}"),
            "no-break space",
        ),
        (
            "// exported\n{\n  \"kind\": \"Service\"\n}\n".into(),
            "`//` comment",
        ),
    ] {
        let said = render(&text).exits(2).stderr;
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn input_that_a_failed_command_left_empty_does_not_pass_in_silence() {
    assert!(render("").exits(0).stderr.contains("warning[empty-input]"));
    let scratch = Scratch::new();
    scratch.write("apps/in.yaml", HELLO);
    scratch.write("apps/empty.yaml", "");
    scratch.write("live.yaml", "");
    let said = scratch.knplan("diff apps --live live.yaml").exits(1).stderr;
    assert!(
        said.contains("`live.yaml` is empty") && !said.contains("empty.yaml"),
        "{said}"
    );
}
