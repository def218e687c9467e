//! The elements of vectors, and the lanes of registers.

use half::f16;

use super::append::write_list;
use super::{PortType, ValueRef};

/// One element of a vector or lane of a register. An `f16` counts as its `f32`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Element {
    Integer(i64),
    Single(f32),
    Double(f64),
}

impl Element {
    /// The element as an `i64` or `f64` value.
    pub fn widened(self) -> ValueRef<'static> {
        match self {
            Self::Integer(n) => ValueRef::I64(n),
            Self::Single(x) => ValueRef::F64(x.into()),
            Self::Double(x) => ValueRef::F64(x),
        }
    }
}

fn lane<const N: usize>(bytes: &[u8; 16], index: usize) -> Option<[u8; N]> {
    bytes.as_chunks().0.get(index).copied()
}

impl ValueRef<'_> {
    /// The elements of a vector, or the lanes of a register other than `reg128`.
    pub(crate) fn elements(self) -> Option<impl Iterator<Item = Element>> {
        let has_elements = self.kind().is_some_and(|kind| (PortType::VecI8..=PortType::RegF64x2).contains(&kind));
        (has_elements && self.kind() != Some(PortType::Reg128)).then(|| (0..).map_while(move |i| self.element(i)))
    }

    /// Whether it is a register or a vector, and its text has a comma between two elements.
    pub(crate) fn has_several_elements(self) -> bool {
        self.element(1).is_some()
    }

    #[inline(always)]
    fn element(self, i: usize) -> Option<Element> {
        use Element::{Double, Integer, Single};
        Some(match self {
            Self::VecI8(all) => Integer((*all.get(i)?).into()),
            Self::VecI16(all) => Integer((*all.get(i)?).into()),
            Self::VecI32(all) => Integer((*all.get(i)?).into()),
            Self::VecI64(all) => Integer(*all.get(i)?),
            Self::VecF16(all) => Single(all.get(i)?.to_f32()),
            Self::VecF32(all) => Single(*all.get(i)?),
            Self::VecF64(all) => Double(*all.get(i)?),
            Self::Reg(PortType::RegI8x16, bytes) => Integer(i8::from_le_bytes(lane(&bytes, i)?).into()),
            Self::Reg(PortType::RegI16x8, bytes) => Integer(i16::from_le_bytes(lane(&bytes, i)?).into()),
            Self::Reg(PortType::RegI32x4, bytes) => Integer(i32::from_le_bytes(lane(&bytes, i)?).into()),
            Self::Reg(PortType::RegI64x2, bytes) => Integer(i64::from_le_bytes(lane(&bytes, i)?)),
            Self::Reg(PortType::RegF16x8, bytes) => Single(f16::from_le_bytes(lane(&bytes, i)?).to_f32()),
            Self::Reg(PortType::RegF32x4, bytes) => Single(f32::from_le_bytes(lane(&bytes, i)?)),
            Self::Reg(PortType::RegF64x2, bytes) => Double(f64::from_le_bytes(lane(&bytes, i)?)),
            _ => return None,
        })
    }

    /// Appends the elements as a list. Each type of vector has a loop of its own.
    #[inline(always)]
    pub(super) fn write_elements(self, between_lanes: &str, out: &mut String, write: impl Fn(Element, &mut String)) {
        use Element::{Double, Integer, Single};
        match self {
            Self::VecI8(all) => write_list(all.iter().map(|&n| Integer(n.into())), ",", out, write),
            Self::VecI16(all) => write_list(all.iter().map(|&n| Integer(n.into())), ",", out, write),
            Self::VecI32(all) => write_list(all.iter().map(|&n| Integer(n.into())), ",", out, write),
            Self::VecI64(all) => write_list(all.iter().map(|&n| Integer(n)), ",", out, write),
            Self::VecF16(all) => write_list(all.iter().map(|x| Single(x.to_f32())), ",", out, write),
            Self::VecF32(all) => write_list(all.iter().map(|&x| Single(x)), ",", out, write),
            Self::VecF64(all) => write_list(all.iter().map(|&x| Double(x)), ",", out, write),
            Self::Reg(..) => write_list(self.elements().into_iter().flatten(), between_lanes, out, write),
            _ => {}
        }
    }
}
