//! Generated Flux Kustomizations and Argo CD overrides, against what the real programs build.

use serde_json::Value;

use super::kit::*;

/// `flags` say how the owner applies. What the cluster refuses has to be refused both ways.
#[track_caller]
fn assert_renders_as(repo: &Repo, build: &str, flags: &str, owner: &Manifest) {
    repo.sh(&format!("({build}) > ../built.yaml"));
    let want = repo.run(&format!(
        "knplan render --all ../built.yaml -o json {flags}"
    ));
    let got = repo.run("knplan render --all -o json");
    let failure_context = format!("{owner}\n{}\n{}", got.stderr, want.stderr);
    assert_eq!(got.code, want.code, "{failure_context}");
    assert!(matches!(want.code, 0 | 3), "{failure_context}");
    if want.code == 0 {
        assert_ne!(want.services(), NONE);
        let difference = similar::TextDiff::from_lines(&want.stdout, &got.stdout);
        assert!(
            got.stdout == want.stdout,
            "{failure_context}{}",
            difference.unified_diff()
        );
    }
}

fn timeout_patch(name: &str, seconds: u32) -> Value {
    let patch =
        json!([{"op": "add", "path": "/spec/template/spec/timeoutSeconds", "value": seconds}]);
    json!({"target": {"kind": "Service", "name": name}, "patch": yaml(patch).to_string()})
}

fn put_component(repo: &Repo) {
    let component = json!({
        "apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component",
        "patches": [timeout_patch(".*feed.*", 77)], "commonAnnotations": {"component": "slow"},
    });
    repo.kustomization("parts/slow", component);
}

/// Sets each field in one case of two.
fn set_some(mut manifest: Manifest, fields: Vec<(&str, Value)>, random: &mut Random) -> Manifest {
    for (path, value) in fields {
        if random.one_in(2) {
            manifest = manifest.set(path, value);
        }
    }
    manifest
}

fn own_kustomization(resources: Value, random: &mut Random) -> Manifest {
    let fields = vec![
        ("namespace", json!("own")),
        ("namePrefix", json!("own-")),
        ("nameSuffix", json!("-own")),
        ("images", json!([retag("feed", "own")])),
        ("patches", json!([timeout_patch("feed", 11)])),
        ("commonAnnotations", json!({"team": "own"})),
    ];
    set_some(yaml(json!({"resources": resources})), fields, random)
}

const EXPRESSIONS: [&str; 22] = [
    "${WORD}",
    "${UNSET:=none}",
    "${EMPTY:-none}",
    "${EMPTY=none}",
    "${#WORD}",
    "${WORD^}",
    "${WORD^^}",
    "${LOUD,}",
    "${LOUD,,}",
    "${WORD:2}",
    "${WORD:1:3}",
    "${FILE#*/}",
    "${FILE##*/}",
    "${FILE%.*}",
    "${FILE%%.*}",
    "${WORD/a/o}",
    "${WORD//a/o}",
    "${WORD/#ba/x}",
    "${WORD/%na/x}",
    "$WORD",
    "$${WORD}",
    "${UNSET:=${WORD}}",
];

#[test]
#[ignore = "needs flux and kustomize"]
fn a_flux_kustomization_renders_as_flux_builds_it() {
    require("flux");
    require("kustomize");
    for_each_seed(24, |random| {
        let repo = Repo::new();
        let text = format!(
            "a {} b {}",
            random.pick(&EXPRESSIONS),
            random.pick(&EXPRESSIONS)
        );
        let mut feed = service("feed", "v1").env("TEXT", &text);
        if random.one_in(5) {
            feed = feed.annotated("kustomize.toolkit.fluxcd.io/substitute", "disabled");
        }
        if random.one_in(2) {
            feed = feed.within("written");
        }
        repo.put("apps/feed.yaml", feed);
        let value = random.pick(&["${WORD}", "${WORD}", "x${COUNT}", "${COUNT}", "${EMPTY}"]);
        repo.put(
            "apps/deep/er/mail.yml",
            service("mail", "v1").env("VALUE", value),
        );
        repo.base("apps/nested", "shop");
        if random.one_in(2) {
            let resources = json!(["feed.yaml", "deep/er/mail.yml", "nested"]);
            repo.put(
                "apps/kustomization.yaml",
                own_kustomization(resources, random),
            );
        }

        // flux 2.8 drops the fields of the file's entry that an entry of the same name leaves out,
        // so that entry only ever has a tag.
        let mirror = json!({"name": image("mail"), "newName": "mirror.example/mail"});
        let merge = service("shop", "merged").to_string();
        let patches =
            json!([timeout_patch("feed", 22), {"patch": merge, "target": {"name": "shop"}}]);
        let variables = json!({
            "WORD": "banana", "LOUD": "LOUD", "FILE": "a/b/c.tar.gz", "EMPTY": "", "COUNT": "3"
        });
        put_component(&repo);
        let fields = vec![
            ("spec.targetNamespace", json!("target")),
            ("spec.namePrefix", json!("flux-")),
            ("spec.nameSuffix", json!("-flux")),
            ("spec.patches", patches),
            ("spec.components", json!(["../parts/slow"])),
            ("spec.images", json!([retag("feed", "flux"), mirror])),
            ("spec.commonMetadata.labels", json!({"tier": "front"})),
            (
                "spec.commonMetadata.annotations",
                json!({"team": "${WORD}"}),
            ),
        ];
        let mut owner = set_some(flux("apps", "./apps"), fields, random);
        if !random.one_in(4) {
            owner = owner.set("spec.postBuild.substitute", variables);
        }
        repo.put("clusters/prod/apps.yaml", &owner);
        let build = "cp -R . ../copy && cd ../copy && flux build kustomization apps --path apps \
                     --kustomization-file clusters/prod/apps.yaml --dry-run";
        let flags = "--server-side --field-manager kustomize-controller";
        assert_renders_as(&repo, build, flags, &owner);
    });
}

#[test]
#[ignore = "needs kustomize"]
fn an_applications_overrides_render_as_kustomize_edit_makes_them() {
    require("kustomize");
    for_each_seed(12, |random| {
        let repo = Repo::new();
        let services = [service("feed", "v1"), service("mail", "v1")];
        repo.put(
            "apps/all.yaml",
            documents(&services.map(|it| it.within("news"))),
        );
        repo.put(
            "apps/kustomization.yaml",
            own_kustomization(json!(["all.yaml"]), random),
        );
        put_component(&repo);

        let feed = image("feed");
        let digest = format!("sha256:{}", "7".repeat(64));
        let new_image = random.pick(&[
            format!("{feed}:argo"),
            format!("{feed}=mirror.example:5000/feed"),
            format!("{feed}=mirror.example/feed:argo"),
            format!("{feed}=mirror.example/feed:*"),
            format!("{feed}=*:argo"),
            format!("{feed}@{digest}"),
            format!("{feed}:argo@{digest}"),
        ]);
        let overrides = [
            (
                json!({"namePrefix": "argo-"}),
                "set nameprefix -- argo-".to_owned(),
            ),
            (
                json!({"nameSuffix": "-argo"}),
                "set namesuffix -- -argo".to_owned(),
            ),
            (
                json!({"images": [new_image]}),
                format!("set image '{new_image}'"),
            ),
            (
                json!({"commonLabels": {"of": "$ARGOCD_APP_NAME"}, "labelWithoutSelector": true}),
                "add label --without-selector of:apps".to_owned(),
            ),
            (
                json!({"commonAnnotations": {"team": "argo"}, "forceCommonAnnotations": true}),
                "add annotation --force team:argo".to_owned(),
            ),
            (
                json!({"namespace": "argo"}),
                "set namespace -- argo".to_owned(),
            ),
            (
                json!({"components": ["../parts/slow"]}),
                "add component ../parts/slow".to_owned(),
            ),
        ];
        let mut owner = application("apps", "apps");
        let mut build = "cp -R . ../copy && cd ../copy/apps".to_owned();
        for (fields, edit) in overrides {
            if random.one_in(3) {
                continue;
            }
            for (key, value) in fields.as_object().unwrap() {
                owner = owner.set(&format!("spec.source.kustomize.{key}"), value.clone());
            }
            build += &format!(" && kustomize edit {edit}");
        }
        repo.put("argo/apps.yaml", &owner);
        assert_renders_as(&repo, &format!("{build} && kustomize build ."), "", &owner);
    });
}
