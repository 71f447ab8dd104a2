//! Any two quantities can be rounded, printed and put in order.
#![no_main]

use knplan::kube::quantity::Quantity;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (left, right) = text.split_once(' ').unwrap_or((text, "1"));
    let (Some(left), Some(right)) = (Quantity::parse(left), Quantity::parse(right)) else {
        return;
    };
    assert_eq!(left.cmp(&right), right.cmp(&left).reverse());
    assert!(
        left > right || left.millis() <= right.millis(),
        "{left} {right}"
    );
    let printed = left.rounded_to_millis().to_string();
    assert!(Quantity::parse(&printed).is_some(), "{printed}");
});
