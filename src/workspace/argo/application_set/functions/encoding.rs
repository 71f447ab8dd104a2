//! YAML, JSON, Base64 and checksums.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256, Sha512};

use super::super::parameters::{read_yaml, to_data, to_value};
use super::{Arguments, Data, Function, Outcome, text};
use crate::hex::hex;
use crate::value::{Value, go_json};
use crate::yaml;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("toYaml", 1, to_yaml),
    Function::new("fromYaml", 1, |args| from_yaml(args, Value::EMPTY_MAP)),
    Function::new("fromYamlArray", 1, |args| {
        from_yaml(args, Value::List([].into()))
    }),
    Function::new("toJson", 1, |args| text(go_json(&to_value(args.any(0))))),
    Function::new("toRawJson", 1, |args| {
        text(to_value(args.any(0)).to_string())
    }),
    Function::new("toPrettyJson", 1, to_pretty_json),
    Function::new("fromJson", 1, |args| {
        Ok(from_json(args.str(0)?).unwrap_or(Data::Nil))
    }),
    Function::new("mustFromJson", 1, |args| from_json(args.str(0)?)),
    Function::new("b64enc", 1, |args| text(STANDARD.encode(args.str(0)?))),
    Function::new("b64dec", 1, from_base64),
    Function::new("sha256sum", 1, |args| {
        text(hex(&Sha256::digest(args.str(0)?)))
    }),
    Function::new("sha512sum", 1, |args| {
        text(hex(&Sha512::digest(args.str(0)?)))
    }),
    Function::new("adler32sum", 1, |args| {
        text(adler2::adler32_slice(args.str(0)?.as_bytes()).to_string())
    }),
];

fn to_yaml(args: Arguments) -> Outcome {
    let mut yaml = String::new();
    yaml::write(&to_value(args.any(0)), &mut yaml);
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
