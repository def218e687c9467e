//! The stable code of each kind of diagnostic.

use std::fmt;

/// The stage that refused a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Class {
    /// Source or IR text is not a program of its language.
    Parse,
    /// The graph breaks a structural rule, or cannot be set up.
    Verification,
    /// Bytecode is malformed or incompatible.
    Bytecode,
    /// The target or this machine does not allow what the program needs.
    Target,
}

macro_rules! codes {
    ($($(#[$doc:meta])* $name:ident = $class:ident $text:literal,)*) => {
        /// A kind of diagnostic. Its text, such as `P001`, never changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code { $($(#[$doc])* $name,)* }

        impl Code {
            /// Every code.
            #[doc(hidden)]
            pub const ALL: &[Code] = &[$(Code::$name,)*];

            /// The stage that reports this code.
            pub fn class(self) -> Class {
                match self { $(Code::$name => Class::$class,)* }
            }

            /// The code as text.
            pub fn as_str(self) -> &'static str {
                match self { $(Code::$name => $text,)* }
            }
        }
    };
}

codes! {
    /// The text does not follow the grammar.
    Syntax = Parse "P001",
    /// A stated limit of size or nesting is exceeded.
    Limit = Parse "P002",
    /// A character starts no token, or a number or string is malformed.
    Token = Parse "P003",
    /// A tile's template or options are malformed.
    Template = Parse "P004",
    /// The text after `for` is malformed, or breaks a rule of comprehensions.
    Comprehension = Parse "P005",
    /// A word stands where a type keyword must.
    UnknownType = Parse "P006",

    /// A name is read that nothing binds, or before the `extern` or `shared` statement that declares it.
    UnknownName = Verification "V201",
    /// A called name is neither a node nor a module.
    UnknownFunction = Verification "V202",
    /// A name is bound or declared twice.
    Duplicate = Verification "V203",
    /// A binding depends on itself, or a module calls itself.
    Cycle = Verification "V204",
    /// A call's arguments or targets do not fit the node or module.
    Arguments = Verification "V205",
    /// A value has a type that its reader does not take.
    Type = Verification "V206",
    /// An extern's default, or a value that the host assigns, does not fit.
    Default = Verification "V207",
    /// A `const`, or the start of a `shared` binding, depends on a coordinate.
    ReadsCoordinate = Verification "V208",
    /// A statement or expression stands where it is not allowed.
    Misplaced = Verification "V209",
    /// A module's file cannot be read, or does not offer the module.
    ModuleFile = Verification "V210",
    /// A cursor's constructor or partition is wrong.
    Cursor = Verification "V211",
    /// A `json` tile is not one JSON document.
    Shape = Verification "V212",
    /// The strict option or a strict pragma refuses something that is otherwise allowed.
    Strict = Verification "V213",
    /// A warning, when warnings are denied.
    Warning = Verification "V214",
    /// What is written has two readings, or does not mean what it seems to.
    Ambiguous = Verification "V215",

    /// A wire is used before it is defined, or outside its region.
    UndefinedWire = Verification "V001",
    /// A wire is defined twice.
    Redefinition = Verification "V002",
    /// An operand, a result or a value has the wrong type.
    OperandType = Verification "V003",
    /// An operation has too many or too few operands or results.
    Arity = Verification "V004",
    /// An attribute is missing or not allowed.
    Attribute = Verification "V005",
    /// A name or an index is repeated, or stands for nothing that fits.
    Symbol = Verification "V006",
    /// An entry point is missing, repeated or dangling.
    EntryPoint = Verification "V007",
    /// An operation or a function stands where it may not.
    Nesting = Verification "V008",
    /// A table, or the function of a fold, is not well formed.
    Table = Verification "V009",
    /// A node refused its constants.
    NodeSetUp = Verification "V101",
    /// A step that no input reaches failed at build.
    ConstantFailure = Verification "V102",
    /// A captured const or a shared binding's start failed.
    Initialization = Verification "V103",

    /// The bytes are not well-formed bytecode.
    Malformed = Bytecode "B001",
    /// The contents do not have the stored checksum.
    Checksum = Bytecode "B002",
    /// The bytecode is of a version that this release does not read.
    Version = Bytecode "B003",
    /// The bytecode has a required section, flag or type that this release does not know.
    UnknownRequiredField = Bytecode "B004",
    /// The bytecode has an optional section or flag that this release does not know.
    UnknownOptionalField = Bytecode "B005",
    /// The bytecode names an operation or a node that does not exist here.
    UnknownOperation = Bytecode "B006",
    /// The module holds a value that cannot be stored without loss.
    Unstorable = Bytecode "B007",

    /// The target forbids what a node does.
    Forbidden = Target "T001",
    /// A node is compiled out, or is not part of this library.
    Unavailable = Target "T002",
    /// The engine that was asked for cannot run on this machine.
    EngineUnavailable = Target "T003",
    /// The program needs more work or memory than a budget allows.
    Budget = Target "T004",
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
