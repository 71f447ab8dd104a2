//! What a pinned Revision means where no dump says which Revisions there are.

use super::kit::*;

fn pinned(name: &str, tag: &str, targets: &[(Option<u32>, u32)]) -> Manifest {
    let target = |&(number, percent): &(Option<u32>, u32)| match number {
        Some(number) => json!({"revisionName": format!("{name}-{number:05}"), "percent": percent}),
        None => json!({"latestRevision": true, "percent": percent}),
    };
    service(name, tag).set("spec.traffic", Vec::from_iter(targets.iter().map(target)))
}

/// The Revision that the template makes, and then each split of the Ingress.
fn rendered(repo: &Repo, flags: &str) -> String {
    let items = repo
        .json(&format!("knplan render --all {flags}"), 0)
        .list("items");
    let of_kind = |kind: &str| items.iter().find(|it| it["kind"] == kind).unwrap();
    let mut text = of_kind("Revision")["metadata"]["name"].to_string();
    let splits = &of_kind("Ingress")["spec"]["rules"][0]["http"]["paths"][0]["splits"];
    for split in splits.as_array().unwrap() {
        text += &format!(", {} {}", split["serviceName"], split["percent"]);
    }
    text.replace('"', "").replace("feed-0000", "")
}

#[test]
fn with_no_dump_a_pinned_revision_is_an_earlier_one() {
    let repo = Repo::new();
    for (targets, wanted) in [
        (&[(Some(1), 90), (None, 10)][..], "2, 1 90, 2 10"),
        (&[(Some(1), 100), (None, 0)], "2, 1 100"),
        (&[(Some(1), 0), (None, 100)], "2, 2 100"),
        (&[(Some(1), 100)], "2, 1 100"),
        (&[(Some(1), 80), (Some(2), 20)], "2, 1 80, 2 20"),
        (&[(Some(2), 90), (None, 10)], "3, 2 90, 3 10"),
    ] {
        repo.put("feed.yaml", pinned("feed", "v2", targets));
        assert_eq!(rendered(&repo, ""), wanted);
        let said = repo.says("knplan check --allow assumed-settings", 0);
        assert_eq!(said.matches("note[assumed-").count(), 1, "{said}");
    }
}

#[test]
fn on_an_empty_cluster_the_first_revision_is_the_templates() {
    let repo = Repo::new();
    repo.put(
        "feed.yaml",
        pinned("feed", "v2", &[(Some(1), 90), (None, 10)]),
    );
    repo.put("../empty.json", r#"{"kind": "List", "items": []}"#);
    assert_eq!(rendered(&repo, "--live ../empty.json"), "1, 1 100");
}

#[test]
fn a_pin_of_the_first_revision_is_warned_of_where_its_service_moves_to() {
    let rolled_back =
        |name| pinned(name, "v2", &[(Some(1), 100)]).container("image", image("app:v2"));
    let to_cluster = |name: &str| application("apps", "apps").set("spec.destination.name", name);
    for (file, content, is_warned_of) in [
        ("apps/feed.yaml", rolled_back("feed").within("other"), true),
        ("apps/feed.yaml", rolled_back("mail"), true),
        ("argo.yaml", to_cluster("new"), true),
        (
            "apps/feed.yaml",
            service("feed", "v1").within("other"),
            false,
        ),
        (
            "apps/feed.yaml",
            pinned("feed", "v3", &[(Some(1), 100)]),
            false,
        ),
        ("apps/mail.yaml", rolled_back("mail"), false),
    ] {
        let repo = Repo::new();
        repo.put("argo.yaml", to_cluster("old"));
        repo.put("apps/feed.yaml", rolled_back("feed"));
        repo.commit();
        repo.put(file, &content);
        let said = repo.says(DIFF, 1);
        assert_eq!(
            said.contains("warning[moved-pin]"),
            is_warned_of,
            "{content}{said}"
        );
    }
}
