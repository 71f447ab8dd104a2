//! An image whose tag never changes.

use super::written::Template;
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, quote};
use crate::kube::image::Reference;
use crate::value::Field;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "Pushing the tag again will not make a new Revision",
    reason: "Knative resolves a tag to a digest once, when it creates the Revision, and every pod of that Revision \
        runs that digest. Applying the same manifest after a new push changes nothing, whatever `imagePullPolicy` \
        says.",
    example: Example::check(&[(
        "service.yaml",
        "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    spec:
      containers:
      - image: registry.example/hello:latest
",
    )]),
    remedy: "Use a tag that changes with each build, or a digest.",
};

pub(super) fn check(template: &Template, diagnostics: &mut Diagnostics) {
    for image in template.spec.at("containers").at_each("image") {
        check_image(image, diagnostics);
    }
}

fn check_image(image: Field, diagnostics: &mut Diagnostics) {
    let Ok(reference) = Reference::parse(image.str()) else {
        return;
    };
    // ko replaces its own references with digests.
    if !reference.is_latest() || reference.registry == "ko:" {
        return;
    }
    let mut name = quote(image.str());
    if reference.tag.is_none() {
        name += ", which means `latest`,";
    }
    let message = format!(
        "pushing {name} again will not roll it out: only a changed template makes a new Revision"
    );
    let help = "use a tag that changes with each build, or a digest";
    diagnostics.warning(Code::LatestTag, image, message, help);
}
