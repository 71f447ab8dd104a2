//! The expected values are what `helm template` 4.2 prints, which has the same Sprig as Argo CD.

use super::budget::Budget;
use super::data::{read_yaml, to_data};
use super::{Failure, PlainTemplate, SprigTemplate};

fn go(template: &str, data: &str) -> Result<String, Failure> {
    let data = to_data(&read_yaml(data).unwrap());
    SprigTemplate::parse(template, false, &Budget::new())?.execute(&data)
}

const PARAMETERS: &str = "{name: Hello World, num: 3, big: 12345678, half: 2.5, flag: true, none: null, list: [b, a, b, 1], map: {a: 1, b: {c: x}}}";

#[rustfmt::skip]
const RESULTS: &[(&str, &str)] = &[
    ("{{ .num }}", "3"),
    ("{{ .big }}", "1.2345678e+07"),
    ("{{ .half }}", "2.5"),
    ("{{ list 0.00001 100000.0 1000000.0 .map }}", "[1e-05 100000 1e+06 map[a:1 b:map[c:x]]]"),
    (r#"{{ printf "%v-%s-%03d" .big .name (int .num) }}"#, "1.2345678e+07-Hello World-003"),
    (r#"{{ printf "%.1f %q" .half .name }}"#, r#"2.5 "Hello World""#),
    (r#"{{ printf "%d %d" .num 4 }}"#, "%!d(float64=3) 4"),
    (r#"{{ printf "%[2]v %[1]s 100%% %5.1f" .name .half }}"#, "2.5 Hello World 100%   2.5"),
    (r#"{{ printf "%s" .num }}"#, "%!s(float64=3)"),
    (r#"{{ print 1 2 "a" .big }}"#, "1 2a1.2345678e+07"),
    (r#"{{ println 1 "a" }}"#, "1 a\n"),
    (r#"{{ urlquery "a b/c" }}"#, "a+b%2Fc"),
    ("{{ eq .num 3.0 }}", "true"),
    ("{{ upper .name }}", "HELLO WORLD"),
    ("{{ lower .name }}", "hello world"),
    (r#"{{ title "foo bar-baz_qux" }}"#, "Foo Bar-Baz_qux"),
    (r#"{{ trim "  a " }}"#, "a"),
    (r#"{{ trimAll "$-" "-$5$" }}"#, "5"),
    (r#"{{ .name | trimPrefix "Hello" | trimSuffix "ld" }}"#, " Wor"),
    ("{{ nospace .name }}", "HelloWorld"),
    (r#"{{ list (contains "lo W" .name) (hasPrefix "W" .name) (hasSuffix "d" .name) }}"#, "[true false true]"),
    (r#"{{ replace "l" "L" .name }}"#, "HeLLo WorLd"),
    (r#"{{ repeat 3 "ab" }}"#, "ababab"),
    ("{{ list (substr 0 5 .name) (substr 6 -1 .name) (substr -1 2 .name) (substr 6 99 .name) }}", "[Hello World He World]"),
    ("{{ list (trunc 5 .name) (trunc -5 .name) (trunc 99 .name) (trunc -99 .name) }}", "[Hello World Hello World Hello World]"),
    ("{{ list (abbrev 8 .name) (abbrev 11 .name) (abbrev 3 .name) }}", "[Hello... Hello World Hello World]"),
    (r#"{{ indent 2 "a\nb" }}"#, "  a\n  b"),
    (r#"{{ nindent 1 "a" }}"#, "\n a"),
    (r#"{{ quote "a\"\n\x01é" .num .none }}"#, r#""a\"\n\x01é" "3""#),
    ("{{ squote .name .flag }}", "'Hello World' 'true'"),
    (r#"{{ cat "a" .none 1 }}"#, "a 1"),
    ("{{ toString .list }}", "[b a b 1]"),
    ("{{ toString .none }}", "<nil>"),
    (r#"{{ join "-" .list }}"#, "b-a-b-1"),
    (r#"{{ join "-" "a" }}"#, "a"),
    (r#"{{ splitList "," "a,,b" | toJson }}"#, r#"["a","","b"]"#),
    (r#"{{ splitList "" "abc" | toJson }}"#, r#"["a","b","c"]"#),
    (r#"{{ (split "/" "a/b")._1 }}"#, "b"),
    (r#"{{ splitn "/" 2 "a/b/c" }}"#, "map[_0:a _1:b/c]"),
    (r#"{{ splitn "" 2 "abc" }}"#, "map[_0:a _1:bc]"),
    (r#"{{ list (base "a/b/") (base "") (base "/") (dir "a/b/c") (dir "a") (dir "/a") (ext "a.b/c.tar.gz") (ext "a.b/c") }}"#, "[b . / a/b . / .gz ]"),
    (r#"{{ list (clean "a/../../b/./c/") (clean "/..") (isAbs "/a") }}"#, "[../b/c / true]"),
    (r#"{{ list (default "d" "") (default "d" 0) (default "d" false) (default "d" .missing) (default "d" .name) }}"#, "[d d d d Hello World]"),
    ("{{ list (empty .none) (empty list) (empty .map) }}", "[true true false]"),
    (r#"{{ coalesce .none "" "x" "y" }}"#, "x"),
    (r#"{{ list (all 1 "") (any 0 "x") }}"#, "[false true]"),
    (r#"{{ ternary "a" "b" .flag }}"#, "a"),
    (r#"{{ list (kindOf .num) (kindOf 1) (kindOf .list) (kindOf .map) (kindOf .none) (kindIs "string" .name) }}"#, "[float64 int slice map invalid true]"),
    (r#"{{ list (typeOf .list) (typeOf .map) (typeIs "bool" .flag) }}"#, "[[]interface {} map[string]interface {} true]"),
    ("{{ deepEqual .map (deepCopy .map) }}", "true"),
    ("{{ list (first .list) (last .list) (rest .list) (initial .list) (first list) }}", "[b 1 [a b 1] [b a b] <nil>]"),
    ("{{ list (append .list 2) (prepend .list 0) (concat .list (list 9)) }}", "[[b a b 1 2] [0 b a b 1] [b a b 1 9]]"),
    (r#"{{ list (reverse .list) (mustUniq .list) (without .list "b") (compact (list 0 "" "a")) }}"#, "[[1 b a b] [b a 1] [a 1] [a]]"),
    (r#"{{ list (has "a" .list) (has 1 .list) (has 1.0 .list) (has 1 .none) }}"#, "[true false true false]"),
    ("{{ sortAlpha .list }}", "[1 a b b]"),
    ("{{ chunk 3 .list }}", "[[b a b] [1]]"),
    ("{{ list (slice .list 1) (slice .list 1 .num) (mustSlice .list) }}", "[[a b 1] [a b] [b a b 1]]"),
    ("{{ list (until 3) (until -2) (until 0) (untilStep 1 8 3) (untilStep 1 8 -1) }}", "[[0 1 2] [0 -1] [] [1 4 7] []]"),
    (r#"{{ dict "a" 1 "b" }}"#, "map[a:1 b:]"),
    (r#"{{ list (get .map "a") (get .map "z") (hasKey .map "b") }}"#, "[1  true]"),
    (r#"{{ list (dig "b" "c" "d" .map) (dig "z" "c" "d" .map) }}"#, "[x d]"),
    (r#"{{ pluck "a" .map (dict "a" 2) dict }}"#, "[1 2]"),
    ("{{ keys .map | sortAlpha }}", "[a b]"),
    (r#"{{ list (pick .map "a" "z") (omit .map "a") (values .map.b) }}"#, "[map[a:1] map[b:map[c:x]] [x]]"),
    (r#"{{ merge (dict "a" 0 "b" (dict "c" "y" "d" 1) "e" "kept") .map (dict "e" "lost" "f" nil) }}"#, "map[a:1 b:map[c:y d:1] e:kept]"),
    (r#"{{ mergeOverwrite (deepCopy .map) (dict "a" "" "b" (dict "d" false) "f" nil) }}"#, "map[a: b:map[c:x d:false] f:<nil>]"),
    (r#"{{ mergeOverwrite (dict "a" (list 1) "b" "text" "c" .map) (dict "a" list "b" .map "c" 1) }}"#, "map[a:[] b:map[a:1 b:map[c:x]] c:1]"),
    ("{{ $d := dict }}{{ range $i, $v := .list }}{{ $_ := set $d (toString $v) $i }}{{ end }}{{ toJson $d }}", r#"{"1":3,"a":1,"b":2}"#),
    (r#"{{ $d := deepCopy .map }}{{ $_ := unset $d "a" }}{{ $_ = 1 | set $d "z" }}{{ $d }} {{ .map }}"#, "map[b:map[c:x] z:1] map[a:1 b:map[c:x]]"),
    (r#"{{ $d := dict "a" 2 }}{{ if .flag }}{{ $d = merge $d .map }}{{ end }}{{ $d | toJson }}"#, r#"{"a":2,"b":{"c":"x"}}"#),
    (r#"{{ list (int "42") (int "010") (int "0x1f") (int "3.0") (int "x") (int .half) (int true) (int .none) (atoi "010") }}"#, "[42 8 31 3 0 2 1 0 10]"),
    (r#"{{ list (float64 "1.5") (floor .half) (ceil .half) (round 1.2345 2) (round 2.5 0) }}"#, "[1.5 2 3 1.23 3]"),
    (r#"{{ list (add 1 .num "2") (add1 .num) (sub 1 .num) (mul 2 .num) (div 7 2) (mod -7 2) (max 1 .num) (min 1 .num) }}"#, "[6 4 -2 6 3 -1 3 1]"),
    ("{{ toYaml .map }}", "a: 1\nb:\n  c: x"),
    ("{{ toYaml .list }}", "- b\n- a\n- b\n- 1"),
    ("{{ toYaml .big }}", "12345678"),
    (r#"{{ toYaml "true" }}"#, r#""true""#),
    (r#"{{ (fromYaml "a: {b: 1000000}").a }}"#, "map[b:1e+06]"),
    (r#"{{ toJson (dict "a" "<&>" "b" .big "c" .half) }}"#, r#"{"a":"\u003c\u0026\u003e","b":12345678,"c":2.5}"#),
    (r#"{{ toRawJson "<&>" }}"#, r#""<&>""#),
    ("{{ toPrettyJson .map }}", "{\n  \"a\": 1,\n  \"b\": {\n    \"c\": \"x\"\n  }\n}"),
    (r#"{{ (fromJson "{\"a\": [1]}").a }}"#, "[1]"),
    ("{{ b64enc .name }}", "SGVsbG8gV29ybGQ="),
    (r#"{{ b64dec "SGk=" }}"#, "Hi"),
    ("{{ sha256sum .name }}", "a591a6d40bf420404a011733cfb7b190d62c65bf0bcda32b57b277d9ad9f146e"),
    ("{{ sha512sum .name | trunc 16 }}", "2c74fd17edafd80e"),
    ("{{ adler32sum .name }}", "403375133"),
    (r#"{{ list (regexMatch "^H.*d$" .name) (mustRegexMatch "^W" .name) (regexFind "[A-Z]o\\w+" .name) }}"#, "[true false World]"),
    (r#"{{ list (regexFindAll "l+" .name -1) (regexFindAll "l+" .name 1) }}"#, "[[ll l] [ll]]"),
    (r#"{{ regexReplaceAll "(\\w+) (?P<b>\\w+)" .name "${b}-$1-$1x" }}"#, "World-Hello-"),
    (r#"{{ regexReplaceAll "x*" "axb" "-" }}"#, "-a-b-"),
    (r#"{{ regexReplaceAllLiteral "o" .name "$0" }}"#, "Hell$0 W$0rld"),
    (r#"{{ list (regexSplit "o" .name -1) (regexSplit "o" .name 2) (regexSplit "" "abc" -1) (regexSplit "d" .name -1) | toJson }}"#, r#"[["Hell"," W","rld"],["Hell"," World"],["a","b","c"],["Hello Worl",""]]"#),
    (r#"{{ regexQuoteMeta "a.b-c" }}"#, r#"a\.b-c"#),
];

#[test]
fn functions_give_what_sprig_gives() {
    let mut wrong = Vec::new();
    for (template, want) in RESULTS {
        let got = go(template, PARAMETERS);
        if got.as_deref() != Ok(want) {
            wrong.push(format!("{template}\n  got {got:?}\n  not {want:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn what_fails_in_sprig_fails() {
    for template in [
        "{{ eq .num 3 }}",
        "{{ upper .num }}",
        "{{ upper .missing }}",
        r#"{{ repeat -1 "ab" }}"#,
        "{{ substr 20 30 .name }}",
        "{{ trunc .num .name }}",
        r#"{{ ternary "a" "b" "true" }}"#,
        r#"{{ fail "no" }}"#,
        "{{ slice .name 1 2 }}",
        "{{ slice .list 3 1 }}",
        "{{ first .name }}",
        r#"{{ dig "a" "c" "d" .map }}"#,
        "{{ div 1 0 }}",
        r#"{{ mustFromJson "{" }}"#,
        r#"{{ regexFind "(" .name }}"#,
        r#"{{ semverCompare "nonsense" "1.0.0" }}"#,
        r#"{{ semverCompare "1" "nonsense" }}"#,
    ] {
        let failure = go(template, PARAMETERS).expect_err(template);
        assert!(
            matches!(failure, Failure::Other(_)),
            "{template}: {failure}"
        );
    }
}

#[test]
fn versions_meet_constraints_as_in_sprig() {
    let each =
        "{{ range .versions }}{{ if semverCompare $.constraint . }}y{{ else }}-{{ end }}{{ end }}";
    let versions = "['0.0.3', '0.2.5', '1.1.9', '1.2.0', 'v1.2.3', '1.2.4-rc.1', '1.3', '2.0.0+b']";
    for (constraint, want) in [
        ("1.2.3", "----y---"),
        ("1.2", "---yy---"),
        ("1.x", "--yyy-y-"),
        ("*", "yyyyy-yy"),
        ("!=1.2", "yyy---yy"),
        ("!= 1.2.3", "yyyy--yy"),
        (">1.2", "------yy"),
        (">1", "-------y"),
        (">1.2.0", "----y-yy"),
        ("<1.2", "yyy-----"),
        ("<=1.2", "yyyyy---"),
        ("<=1.2.3", "yyyyy---"),
        (">=1.2", "---yy-yy"),
        (">=1.2.0-0", "---yyyyy"),
        (">1.2.4-rc.0", "-----yyy"),
        ("~1.2.1", "----y---"),
        ("~1", "--yyy-y-"),
        ("^1.2", "---yy-y-"),
        ("^0.2", "-y------"),
        ("^0.0.3", "y-------"),
        ("^0", "yy------"),
        (">=1.2, <2", "---yy-y-"),
        (">=1.2.0-0 <2", "---yyyy-"),
        ("<1 || >=2", "yy-----y"),
        ("1.1 - 1.2", "--yyy---"),
    ] {
        let parameters = format!("{{constraint: '{constraint}', versions: {versions}}}");
        assert_eq!(go(each, &parameters).as_deref(), Ok(want), "{constraint}");
    }
}

#[test]
fn a_long_chain_of_else_if_does_not_overflow_the_stack() {
    let chain = "{{else if .Name}}a".repeat(20_000);
    let source = format!("{{{{if .Name}}}}a{chain}{{{{end}}}}");
    assert!(matches!(
        PlainTemplate::parse(&source),
        Err(Failure::Limit(_))
    ));
    assert!(matches!(go(&source, "{}"), Err(Failure::Limit(_))));
}
