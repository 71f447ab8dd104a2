//! The expected values are what `flux envsubst` 2.8.8 prints, with `VARIABLES` as its environment.

use super::*;

const VARIABLES: &[(&str, &str)] = &[
    ("A", "abcABC123ABCabc"),
    ("P", "bash/dir.d/file.tar.gz"),
    ("E", ""),
    ("N", "3"),
    ("U", "éßΣ x"),
    ("UP", "HELLO"),
];

fn run(text: &str) -> Result<Substituted, BadExpression> {
    substitute(text, &|name| {
        let (_, value) = VARIABLES.iter().find(|(known, _)| *known == name)?;
        Some((*value).to_owned())
    })
}

#[test]
fn expressions_give_what_flux_gives() {
    for (text, want) in [
        ("plain", "plain"),
        ("$A", "$A"),
        ("a$", "a$"),
        ("$$", "$"),
        ("$$$", "$$"),
        ("$${A}", "${A}"),
        ("$$${A}", "$abcABC123ABCabc"),
        ("$$(VAR)", "$(VAR)"),
        (r"\\${N}\/", r"\\3\/"),
        ("${A}", "abcABC123ABCabc"),
        ("x${N}y${N}}", "x3y3}"),
        ("${E}", ""),
        ("${NO}", ""),
        ("${#A}", "15"),
        ("${#U}", "8"),
        ("${#NO}", "0"),
        ("${A^}", "AbcABC123ABCabc"),
        ("${A^^}", "ABCABC123ABCABC"),
        ("${UP,}", "hELLO"),
        ("${UP,,}", "hello"),
        ("${A^,}", "abcABC123ABCabc"),
        ("${U^^}", "ÉßΣ X"),
        ("${U,,}", "éßσ x"),
        ("${U^}", "ÉßΣ x"),
        ("${E^}", ""),
        ("${NO:=d}", "d"),
        ("${NO:-d}", "d"),
        ("${NO=d}", "d"),
        ("${E:=d}", "d"),
        ("${E=d}", "d"),
        ("${N:-d}", "3"),
        ("${NO:-}", ""),
        ("${NO:?d}", "d"),
        ("${NO:+d}", "d"),
        ("${N:+d}", "3"),
        ("${NO==d}", "=d"),
        ("${NO:-a:b/c#d}", "a:b/c#d"),
        ("${NO:-a${N}b${NO:-${UP,,}}}", "a3bhello"),
        ("${NO:-$$}", "$$"),
        ("${NO:-$${N}}", "$3"),
        ("${NO:-{a}}", "{a}"),
        ("${A:3}", "ABC123ABCabc"),
        ("${A:3:4}", "ABC1"),
        ("${A:3::4}", "ABC1"),
        ("${A:99}", ""),
        ("${A:99:1}", ""),
        ("${A:12:99}", "abc"),
        ("${A:0:0}", ""),
        ("${A: -3}", "abcABC123ABCabc"),
        ("${A:x}", "abcABC123ABCabc"),
        ("${A:1:x}", "abcABC123ABCabc"),
        ("${A:${N}:${N}}", "ABC"),
        ("${A:${NO:--4}}", "Cabc"),
        ("${A:${NO:--99}:2}", "ab"),
        ("${A:99:-1}", ""),
        ("${U:2:2}", "ß"),
        ("${P#*/}", "dir.d/file.tar.gz"),
        ("${P##*/}", "file.tar.gz"),
        ("${P%.*}", "bash/dir.d/file.tar"),
        ("${P%%.*}", "bash/dir"),
        ("${P%/*}", "bash/dir.d"),
        ("${P#*}", "ash/dir.d/file.tar.gz"),
        ("${P##*}", ""),
        ("${P#????}", "/dir.d/file.tar.gz"),
        ("${P#x}", "bash/dir.d/file.tar.gz"),
        ("${A#[a-c]}", "bcABC123ABCabc"),
        ("${A##*[0-9]}", "ABCabc"),
        ("${A#[^a]}", "abcABC123ABCabc"),
        ("${A#[!a]}", "bcABC123ABCabc"),
        ("${A#[}", "abcABC123ABCabc"),
        (r"${A#\a}", "bcABC123ABCabc"),
        ("${A%[a-c]}", "abcABC123ABCabc"),
        ("${A%]c-a[}", "abcABC123ABCab"),
        ("${A#a*C}", "123ABCabc"),
        ("${A##a*C}", "abc"),
        ("${A#${NO:-abc}}", "ABC123ABCabc"),
        ("${A#${E}}", "abcABC123ABCabc"),
        ("${A/abc/x}", "xABC123ABCabc"),
        ("${A//abc/x}", "xABC123ABCx"),
        ("${A/#abc/x}", "xABC123ABCabc"),
        ("${A/%abc/x}", "abcABC123ABCx"),
        ("${A/#ABC/x}", "abcABC123ABCabc"),
        ("${A/abc/}", "ABC123ABCabc"),
        ("${A//abc/}", "ABC123ABC"),
        ("${A/#abc/}", "abcABC123ABCabc"),
        ("${A/%abc/}", "abcABC123ABCabc"),
        ("${A/a*/x}", "abcABC123ABCabc"),
        (r"${P/\//-}", "bash-dir.d/file.tar.gz"),
        (r"${P//\//\\}", r"bash\dir.d\file.tar.gz"),
        ("${P//./$$}", "bash/dir$d/file$tar$gz"),
        ("${A/abc//x/y}", "x/yABC123ABCabc"),
        ("${A/${NO:-123}/${N}}", "abcABC3ABCabc"),
        ("${UP//${E}/-}", "-H-E-L-L-O-"),
        ("${A/}/x}", "abcABC123ABCabc"),
    ] {
        assert_eq!(
            run(text).map(|done| done.text).as_deref(),
            Ok(want),
            "{text}"
        );
    }
}

#[test]
fn what_flux_refuses_is_refused_without_showing_a_value() {
    for text in [
        "${",
        "${}",
        "${A",
        "${A b}",
        "${A.b}",
        "${ A}",
        "${NO-d}",
        "${NO+d}",
        "${A:}",
        "${A:1:}",
        "${A:1:-1}",
        "${A:${N}x}",
        "${A#}",
        "${A#a${N}}",
        "${A^^^}",
        "${A/abc}",
        "${A///x}",
        "${A/a/x${N}}",
        "${#}",
        "${#A:-1}",
        "${NO:-d",
    ] {
        let bad = run(text).expect_err(text);
        assert!(!bad.reason.contains("ABC"), "{text}: {}", bad.reason);
    }
}

/// As in `TestExpandStrict`. Flux 2.8 still let an operator hide an unset variable.
#[test]
fn a_variable_is_unset_where_strict_mode_fails() {
    for text in [
        "${NO}",
        "${#NO}",
        "${NO^}",
        "${NO,,}",
        "${NO:0:10}",
        "${NO/a/b}",
        "${NO##a}",
        "${NO%a}",
        "${A:-${NO}}",
    ] {
        assert_eq!(run(text).unwrap().unset, ["NO"], "{text}");
    }
    for text in [
        "${E}", "${NO:-d}", "${NO:=d}", "${NO=d}", "${NO:-}", "$NO", "$${NO}",
    ] {
        assert_eq!(run(text).unwrap().unset, [""; 0], "{text}");
    }
}

#[test]
fn variables_are_listed_once_and_in_order() {
    let done = run("${Y:-d} ${Z} ${N} ${Y} ${A:-d} ${Z} ${N}").unwrap();
    assert_eq!(done.unset, ["Z", "Y"]);
    assert_eq!(done.used, ["N", "A"]);
}

#[test]
fn an_error_points_at_the_innermost_expression() {
    let bad = run("$$ ${N} ${NO:-${A.b}}").unwrap_err();
    assert_eq!(bad.offset, 14);
    assert_eq!(bad.reason, "the expression needs `}` before `.`");
}

#[test]
fn growth_and_nesting_are_bounded() {
    let nested = |open: &str, depth| format!("{}x{}", open.repeat(depth), "}".repeat(depth));
    assert!(
        run(&nested("${NO:-", 100_000))
            .unwrap_err()
            .reason
            .contains("nested")
    );
    assert!(
        run(&nested("${A//${E}/", 20))
            .unwrap_err()
            .reason
            .contains("16 MiB")
    );
    assert!(
        run("${U:1}")
            .unwrap_err()
            .reason
            .contains("cuts a character")
    );
}
