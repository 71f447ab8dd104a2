//! The files that the examples of `knplan explain` are made of.

/// The text of a file with these lines.
macro_rules! lines {
    ($($line:expr),* $(,)?) => {
        concat!($($line, "\n"),*)
    };
}

/// The smallest Service, and then these lines. Their indentation decides what they belong to.
macro_rules! service {
    ($($line:literal),* $(,)?) => {
        service![name: "hello" $(, $line)*]
    };
    (name: $name:literal $(, $line:literal)* $(,)?) => {
        concat!(
            "apiVersion: serving.knative.dev/v1\n",
            "kind: Service\n",
            "metadata:\n",
            "  name: ", $name, "\n",
            "spec:\n",
            "  template:\n",
            "    spec:\n",
            "      containers:\n",
            "      - image: registry.example/hello:v1\n",
            $($line, "\n"),*
        )
    };
}

/// One of Knative's ConfigMaps, with one entry.
macro_rules! settings {
    ($name:literal, $entry:literal) => {
        concat!(
            "apiVersion: v1\n",
            "kind: ConfigMap\n",
            "metadata:\n",
            "  name: ",
            $name,
            "\n",
            "  namespace: knative-serving\n",
            "data:\n",
            "  ",
            $entry,
            "\n",
        )
    };
}

pub(crate) use {lines, service, settings};

pub(crate) const SERVICE: &str = service![];
