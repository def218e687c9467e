//! What a row of the table of micro-ops says, and the macros that read the table.

/// What an operand or a result is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sort {
    Nothing,
    Word,
    /// A word that stays one word in a wide function.
    Address,
    Double,
    /// A word or a float that stays one in a wide function.
    Single,
    /// The 16 bytes of a register type.
    Sixteen,
    /// A word, a float or a mask, as the instruction's relation says.
    Compared,
    /// A truth, in whichever class the machine's comparisons give it.
    Mask,
    /// Any value. All that an instruction has of this sort are alike.
    T,
}

/// What an operation does besides giving its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Nothing, so it may be shared, dropped or run early.
    Pure,
    /// The same, but it overwrites the caller-saved registers.
    PureCall,
    /// It reads or writes memory, the text cursor or the row index, and so stays where it is.
    Access,
    /// It calls Rust.
    Call,
    /// It shapes the function, and has no template: the emitter or the register allocator deals with it.
    Structure,
}

/// Whether an operation can stand in a batch's wide loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InBatch {
    /// Some vector unit has a template for it. For one that has none, `widen` rewrites it.
    Wide,
    /// For vector lanes, `widen` rewrites it as others.
    Rewritten,
    /// Only where the loop interleaves scalar rows.
    Scalar,
    Never,
}

/// One row of the table.
#[derive(Clone, Copy)]
pub(crate) struct Definition {
    pub name: &'static str,
    pub operands: &'static [Sort],
    pub result: Sort,
    #[cfg(test)]
    pub role: Role,
    pub in_batch: InBatch,
}

macro_rules! definition {
    ($name:literal ($($operand:ident),*) -> $result:ident, $role:ident, $in_batch:ident) => {
        Definition {
            name: $name,
            operands: &[$(Sort::$operand),*],
            result: Sort::$result,
            #[cfg(test)]
            role: Role::$role,
            in_batch: InBatch::$in_batch,
        }
    };
}

/// Declares a family: pure operations that share a variant of [`Op`].
macro_rules! family {
    ($family:ident {
        $($(#[$doc:meta])* $variant:ident = $name:literal $operands:tt -> $result:ident, $in_batch:ident;)*
    }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum $family { $($(#[$doc])* $variant,)* }

        impl $family {
            #[cfg(test)]
            const ROWS: &[Definition] = &[$(definition!($name $operands -> $result, Pure, $in_batch)),*];

            pub fn definition(self) -> Definition {
                match self { $(Self::$variant => definition!($name $operands -> $result, Pure, $in_batch),)* }
            }
        }
    };
}

/// Declares [`Op`] from the families, the other operations that have a template, and those that have none. For the
/// last it also declares the pattern `structural!()`, with which a back end's match stays exhaustive.
macro_rules! ops {
    (
        families { $($family:ident($members:ident),)* }
        templates { $($templates:tt)* }
        structure { $($structure:tt)* }
    ) => {
        ops! { @declare [$($family $members)*] $($templates)* $($structure)* }
        ops! { @pattern $($structure)* }
    };
    (@pattern $(
        $(#[$doc:meta])* $variant:ident $(($($unnamed:tt)*))? $({ $($named:tt)* })?
            = $name:literal $operands:tt -> $result:ident, $role:ident, $in_batch:ident;
    )*) => {
        #[cfg(feature = "jit")]
        macro_rules! structural {
            () => { $(Op::$variant { .. })|* };
        }
        #[cfg(feature = "jit")]
        pub(crate) use structural;
    };
    (@declare [$($family:ident $members:ident)*] $(
        $(#[$doc:meta])* $variant:ident $(($($item:ident: $item_type:ty),*))? $({ $($field:ident: $field_type:ty),* })?
            = $name:literal $operands:tt -> $result:ident, $role:ident, $in_batch:ident;
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Op {
            $($family($members),)*
            $($(#[$doc])* $variant $(($($item_type),*))? $({ $($field: $field_type),* })?,)*
        }

        impl Op {
            /// Every row of the table.
            #[cfg(test)]
            pub fn rows() -> Vec<Definition> {
                [$($members::ROWS,)* &[$(definition!($name $operands -> $result, $role, $in_batch)),*]].concat()
            }

            pub fn definition(self) -> Definition {
                match self {
                    $(Self::$family(member) => member.definition(),)*
                    $(Self::$variant { .. } => definition!($name $operands -> $result, $role, $in_batch),)*
                }
            }

            #[inline(always)]
            pub fn role(self) -> Role {
                match self {
                    $(Self::$family(_) => Role::Pure,)*
                    $(Self::$variant { .. } => Role::$role,)*
                }
            }
        }

        /// Its name, and then what it holds besides its operands.
        impl std::fmt::Display for Op {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.definition().name)?;
                match self {
                    $(Self::$family(_) => {})*
                    $(Self::$variant $(($($item),*))? $({ $($field),* })? => {
                        $($(write!(f, " {:#x?}", $item)?;)*)?
                        $($(write!(f, " {}={:#x?}", stringify!($field), $field)?;)*)?
                    })*
                }
                Ok(())
            }
        }
    };
}

pub(super) use {definition, family, ops};
