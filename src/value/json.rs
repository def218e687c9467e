//! The JSON form of a value, as compact text and as a tree.

#[cfg(feature = "json")]
use serde_json::Value as Tree;

use super::append::write_signed;
use super::json_text::write_json_string;
#[cfg(feature = "json")]
use super::json_text::write_json_tree;
use super::{Element, ValueRef, float};

impl ValueRef<'_> {
    /// Appends the compact text of the value's JSON form. Only an extension value allocates.
    #[inline(never)]
    pub fn write_json(self, out: &mut String) {
        match self {
            Self::U64(_) | Self::I64(_) | Self::Bool(_) => self.write_display(out),
            Self::F64(x) => float::write_json(x, out),
            Self::Str(text) => write_json_string(text, out),
            _ => self.write_rarer_json(out),
        }
    }

    fn write_rarer_json(self, out: &mut String) {
        match self {
            Self::None | Self::Handle(_) => out.push_str("null"),
            #[cfg(feature = "json")]
            Self::Json(tree) => write_json_tree(tree, out),
            #[cfg(feature = "json")]
            Self::Ext(extension) => write_json_tree(&extension.to_json(), out),
            #[cfg(not(feature = "json"))]
            Self::Ext(extension) => write_json_string(&super::extension::extension_text(&**extension), out),
            _ => match self.elements() {
                Some(_) => self.write_elements(
                    ",",
                    out,
                    #[inline(always)]
                    |element, out| match element {
                        Element::Integer(n) => write_signed(n, out),
                        Element::Single(x) => float::write_json(x.into(), out),
                        Element::Double(x) => float::write_json(x, out),
                    },
                ),
                None => {
                    out.push('"');
                    self.write_display(out);
                    out.push('"');
                }
            },
        }
    }

    /// The value's JSON form.
    #[cfg(feature = "json")]
    pub fn to_json(self) -> Tree {
        // Unlike `Tree::from`, this is inlined, and so builds each element in its place.
        let number = |x: f64| serde_json::Number::from_f64(x).map_or(Tree::Null, Tree::Number);
        match self {
            Self::None | Self::Handle(_) => Tree::Null,
            Self::U64(n) => n.into(),
            Self::I64(n) => n.into(),
            Self::F64(x) => number(x),
            Self::Bool(truth) => truth.into(),
            Self::Str(text) => text.into(),
            Self::Json(tree) => Tree::clone(tree),
            Self::Ext(extension) => extension.to_json(),
            Self::VecI8(elements) => elements.into(),
            Self::VecI16(elements) => elements.into(),
            Self::VecI32(elements) => elements.into(),
            Self::VecI64(elements) => elements.into(),
            Self::VecF16(elements) => elements.iter().map(|x| number(x.to_f32().into())).collect(),
            Self::VecF32(elements) => elements.iter().map(|&x| number(x.into())).collect(),
            Self::VecF64(elements) => elements.iter().map(|&x| number(x)).collect(),
            _ => match self.elements() {
                Some(lanes) => lanes.map(|element| element.widened().to_json()).collect(),
                None => {
                    let mut text = String::new();
                    self.write_display(&mut text);
                    text.into()
                }
            },
        }
    }
}

#[cfg(all(test, feature = "json"))]
mod tests {
    use crate::value::{PortType, Value};

    #[test]
    fn the_text_is_what_serde_json_makes_of_the_tree() {
        let every_escape: String = ('\0'..='\u{100}').chain(['\u{2028}']).collect();
        let tree = serde_json::json!({"b\"": [1, -2, 1e16, 2.0, null, true, {}], "a": every_escape});
        for value in [
            Value::None,
            Value::U64(u64::MAX),
            Value::I128(-7),
            Value::F64(f64::NAN),
            Value::Str(every_escape),
            Value::Bytes(vec![0, 255]),
            Value::Json(tree.into()),
            Value::VecF32(vec![0.1, f32::INFINITY]),
            Value::Reg(PortType::RegI16x8, [0xfe; 16]),
            Value::Reg(PortType::Reg128, [0xfe; 16]),
        ] {
            let mut text = String::new();
            value.as_ref().write_json(&mut text);
            assert_eq!(text, value.as_ref().to_json().to_string());
        }
    }
}
