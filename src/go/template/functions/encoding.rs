//! YAML, JSON, Base64 and checksums.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256, Sha512};

use super::{Arguments, Data, Function, Outcome, function, text};
use crate::go::template::data::{read_yaml, to_data, to_value};
use crate::hex::hex;
use crate::value::{Value, go_json};
use crate::yaml;

pub(super) const FUNCTIONS: &[Function] = &[
    function("toYaml", 1, to_yaml),
    function("fromYaml", 1, |args| from_yaml(args, Value::EMPTY_MAP)),
    function("fromYamlArray", 1, |args| {
        from_yaml(args, Value::List([].into()))
    }),
    function("toJson", 1, |args| text(go_json(&to_value(args.any(0))))),
    function("toRawJson", 1, |args| {
        text(to_value(args.any(0)).to_string())
    }),
    function("toPrettyJson", 1, to_pretty_json),
    function("fromJson", 1, |args| {
        Ok(from_json(args.str(0)?).unwrap_or(Data::Nil))
    }),
    function("mustFromJson", 1, |args| from_json(args.str(0)?)),
    function("b64enc", 1, |args| text(STANDARD.encode(args.str(0)?))),
    function("b64dec", 1, from_base64),
    function("sha256sum", 1, |args| {
        text(hex(&Sha256::digest(args.str(0)?)))
    }),
    function("sha512sum", 1, |args| {
        text(hex(&Sha512::digest(args.str(0)?)))
    }),
    function("adler32sum", 1, |args| {
        text(adler2::adler32_slice(args.str(0)?.as_bytes()).to_string())
    }),
];

fn to_yaml(args: Arguments) -> Outcome {
    let yaml = yaml::to_string(&to_value(args.any(0)));
    text(yaml.strip_suffix('\n').unwrap_or(&yaml))
}

/// `empty` is of the type that is wanted, and is what an empty text gives.
fn from_yaml(args: Arguments, empty: Value) -> Outcome {
    match read_yaml(args.str(0)?)? {
        Value::Null => Ok(to_data(&empty)),
        value if value.describe() == empty.describe() => Ok(to_data(&value)),
        other => Err(format!(
            "the text holds {}, not {}",
            other.describe(),
            empty.describe()
        )),
    }
}

fn to_pretty_json(args: Arguments) -> Outcome {
    let json =
        serde_json::to_string_pretty(&to_value(args.any(0))).map_err(|error| error.to_string())?;
    text(
        json.replace('<', "\\u003c")
            .replace('>', "\\u003e")
            .replace('&', "\\u0026"),
    )
}

fn from_json(json: &str) -> Outcome {
    let value =
        serde_json::from_str(json).map_err(|error| format!("the text is not JSON: {error}"))?;
    Ok(to_data(&value))
}

/// Sprig would return its error message as if that were the decoded text.
fn from_base64(args: Arguments) -> Outcome {
    let bytes = STANDARD
        .decode(args.str(0)?.replace(['\r', '\n'], ""))
        .map_err(|_| "the text is not Base64")?;
    text(String::from_utf8(bytes).map_err(|_| "the decoded bytes are not UTF-8")?)
}
