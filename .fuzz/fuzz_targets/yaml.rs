//! Any bytes are read or refused at a place, and what is read can be written and read back.
#![no_main]

use knplan::source::Source;
use knplan::value::FieldPath;
use knplan::yaml;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(source) = Source::decode("in.yaml", bytes.to_vec()) else {
        return;
    };
    for document in yaml::read(&source) {
        let place = match document {
            Err(fault) => fault.place.clone().expect("a fault has a place"),
            Ok(document) => {
                if document.value.is_map() {
                    let mut text = String::new();
                    yaml::write(&document.value, &mut text);
                    let again = yaml::read(&Source::new("again.yaml", text.clone()));
                    assert!(
                        matches!(&again[..], [Ok(again)] if again.value == document.value),
                        "{text}"
                    );
                }
                let key = document
                    .value
                    .map()
                    .keys()
                    .last()
                    .map_or("", |key| key.as_str());
                document.origin.value(&FieldPath::of(&[key]).index(0))
            }
        };
        assert!(place.line() > 0 && place.column() > 0);
        assert!(
            place
                .excerpt()
                .is_none_or(|(line, span)| line.get(span).is_some())
        );
    }
});
