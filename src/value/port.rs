//! The static type of a wire.

use std::fmt;

macro_rules! port_types {
    ($($name:ident $keyword:literal)*) => {
        /// The static type of a wire. Each is named after its keyword in the language.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum PortType { $(#[doc = concat!("`", $keyword, "`")] $name,)* }

        impl PortType {
            /// Every type.
            pub const ALL: &[PortType] = &[$(PortType::$name,)*];

            /// The type's keyword in the language.
            pub fn keyword(self) -> &'static str {
                match self { $(PortType::$name => $keyword,)* }
            }

            /// The type that a keyword, or one of its aliases, names.
            pub fn from_keyword(word: &str) -> Option<Self> {
                match word {
                    $($keyword => Some(PortType::$name),)*
                    "Str" | "String" => Some(PortType::Str),
                    "Json" => Some(PortType::Json),
                    "Ext" => Some(PortType::Ext),
                    _ => None,
                }
            }
        }
    };
}

port_types! {
    U8 "u8" U16 "u16" U32 "u32" U64 "u64" U128 "u128"
    I8 "i8" I16 "i16" I32 "i32" I64 "i64" I128 "i128"
    F16 "f16" F32 "f32" F64 "f64"
    Bool "bool" Str "str" Bytes "bytes" Json "json"
    VecI8 "vec_i8" VecI16 "vec_i16" VecI32 "vec_i32" VecI64 "vec_i64" VecF16 "vec_f16" VecF32 "vec_f32" VecF64 "vec_f64"
    Reg128 "reg128" RegI8x16 "reg_i8x16" RegI16x8 "reg_i16x8" RegI32x4 "reg_i32x4" RegI64x2 "reg_i64x2"
    RegF16x8 "reg_f16x8" RegF32x4 "reg_f32x4" RegF64x2 "reg_f64x2"
    Ext "ext" Handle "handle" Dyn "dyn"
}

impl PortType {
    /// Whether this is one of the eight views of a 16-byte register.
    pub(crate) fn is_register(self) -> bool {
        (Self::Reg128..=Self::RegF64x2).contains(&self)
    }

    #[inline(always)]
    pub(crate) fn is_vector(self) -> bool {
        Self::VecI8 as u8 <= self as u8 && self as u8 <= Self::VecF64 as u8
    }

    /// Whether this is an integer or a float, of any width.
    pub(crate) fn is_numeric(self) -> bool {
        self <= Self::F64
    }

    /// Whether a value fits one 64-bit word.
    #[inline(always)]
    pub(crate) const fn is_word(self) -> bool {
        self as u8 <= Self::Bool as u8 && !matches!(self, Self::U128 | Self::I128)
    }

    /// Whether its values are runs of elements: text, bytes or a vector.
    #[inline(always)]
    pub(crate) fn is_buffer(self) -> bool {
        matches!(self, Self::Str | Self::Bytes) || self.is_vector()
    }

    /// Whether a slot holds its values as they are, in a box.
    #[inline(always)]
    pub(crate) const fn is_boxed(self) -> bool {
        matches!(self, Self::Json | Self::Ext | Self::Handle | Self::Dyn)
    }

    /// Whether a batch can put its values end to end: it is a word or `str`.
    pub(crate) fn has_column(self) -> bool {
        self.is_word() || self == Self::Str
    }

    /// The type that stands for this one's kind of value: `u64` for the narrow unsigned types and the bit
    /// patterns of `f16` and `f32`, `i64` for the narrow signed types.
    pub(crate) fn kind(self) -> Self {
        match self {
            Self::U8 | Self::U16 | Self::U32 | Self::F16 | Self::F32 => Self::U64,
            Self::I8 | Self::I16 | Self::I32 => Self::I64,
            other => other,
        }
    }

    /// The greatest word, read as unsigned, that a wire of this type holds.
    pub(crate) fn greatest_word(self) -> u64 {
        match self {
            Self::Bool => 1,
            Self::U8 => u8::MAX.into(),
            Self::U16 | Self::F16 => u16::MAX.into(),
            Self::U32 | Self::F32 => u32::MAX.into(),
            _ => u64::MAX,
        }
    }
}

impl fmt::Display for PortType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.keyword())
    }
}
