//! Values as a `.case` file spells them.

use data_encoding::HEXLOWER;
use dynadat::{Value, ValueRef};

pub fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap()
}

pub fn unquoted(text: &str) -> String {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("bad string {text}: {error}"))
}

pub fn spell(value: ValueRef) -> String {
    let body = match value {
        ValueRef::None => return "none".into(),
        ValueRef::U64(_) | ValueRef::Bool(_) => return value.to_string(),
        ValueRef::Str(text) => return quoted(text),
        ValueRef::Handle(_) => return "handle".into(),
        ValueRef::Reg(_, bytes) => return format!("reg x{}", HEXLOWER.encode(&bytes)),
        ValueRef::Bytes(_) => format!("x{value}"),
        ValueRef::Ext(_) => quoted(&value.to_string()),
        _ if value.kind().is_some_and(|kind| kind.keyword().starts_with("vec_")) => {
            value.to_string().replace(',', ", ")
        }
        _ => value.to_string(),
    };
    format!("{} {body}", value.kind().unwrap())
}

pub fn read(text: &str) -> Value {
    fn number<T: std::str::FromStr>(text: &str) -> T {
        text.trim().parse().unwrap_or_else(|_| panic!("bad number `{text}`"))
    }
    fn list<T: std::str::FromStr>(text: &str) -> Vec<T> {
        text.trim_matches(['[', ']']).split(',').filter(|item| !item.trim().is_empty()).map(number).collect()
    }
    match text.split_once(' ').unwrap_or((text, "")) {
        _ if text.starts_with('"') => Value::Str(unquoted(text)),
        ("none", _) => Value::None,
        ("true" | "false", _) => Value::Bool(number(text)),
        ("i64", body) => Value::I64(number(body)),
        ("u128", body) => Value::U128(number(body)),
        ("i128", body) => Value::I128(number(body)),
        ("f64", body) => Value::F64(number(body)),
        ("bytes", body) => Value::Bytes(HEXLOWER.decode(&body.as_bytes()[1..]).unwrap()),
        ("json", body) => Value::Json(serde_json::from_str::<serde_json::Value>(body).unwrap().into()),
        ("vec_i8", body) => Value::VecI8(list(body)),
        ("vec_i16", body) => Value::VecI16(list(body)),
        ("vec_i32", body) => Value::VecI32(list(body)),
        ("vec_i64", body) => Value::VecI64(list(body)),
        ("vec_f16", body) => Value::VecF16(list(body)),
        ("vec_f32", body) => Value::VecF32(list(body)),
        ("vec_f64", body) => Value::VecF64(list(body)),
        _ => Value::U64(number(text)),
    }
}
