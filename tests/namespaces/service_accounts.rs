use super::kit::*;

fn account(name: &str) -> String {
    format!("apiVersion: v1\nkind: ServiceAccount\nmetadata: {{name: {name}}}\n---\n")
}

#[test]
fn an_account_is_missing_only_if_a_dump_lists_all_of_them() {
    let applied = with_min_scale("other", 0);
    let app = service(&template("", "serviceAccountName: mailer", ""));
    let listed = account("default") + &account("builder");
    check(&(listed.clone() + &app), OPEN).finds("manifests", &[]);
    check_live(&applied, "", &app).finds("none dumped", &[]);
    check_live(&applied, &account("builder"), &app).finds("one dumped", &[]);
    check_live(&applied, &listed, &(account("mailer") + &app)).finds("added", &[]);
    let wanted = "error[pod-refused] spec.template.spec.serviceAccountName | `mailer`";
    check_live(&applied, &listed, &app).finds("missing", &[wanted]);
    let near = listed + &account("mailers");
    check_live(&applied, &near, &app).finds("near", &["did you mean `mailers`?"]);
}

#[test]
fn an_account_may_restrict_its_pods_to_the_secrets_that_it_lists() {
    let strict = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: default, annotations: {kubernetes.io/enforce-mountable-secrets: 'true'}}\nsecrets: [{name: listed}]\n---\n";
    let mount = "volumeMounts: [{name: keys, mountPath: /keys}]";
    #[rustfmt::skip]
    let table: &[(&str, &str, &[&str])] = &[
        ("", "envFrom: [{secretRef: {name: listed}}]", &[]),
        ("", "envFrom: [{secretRef: {name: other}}]", &["error[pod-refused] | envFrom[0] | `other`"]),
        ("", "env: [{name: A, valueFrom: {secretKeyRef: {name: other, key: a}}}]", &["env[0]"]),
        ("volumes: [{name: keys, secret: {secretName: other}}]", mount, &["volumes[0].secret"]),
        ("volumes: [{name: keys, projected: {sources: [{secret: {name: other}}]}}]", mount, &[]),
        ("imagePullSecrets: [{name: listed}]", "", &["account's `imagePullSecrets`"]),
    ];
    for (pod, container, wanted) in table {
        let manifests = strict.to_owned() + &service(&template("", pod, container));
        check(&manifests, OPEN).finds(&manifests, wanted);
    }
}
