//! A request in, an answer out: inputs and outputs named once, and one direct call for each request.

use std::fmt;

use super::instance::{Belongings, Instance};
use super::interface::Kernel;
use super::program::Program;
use crate::engine::{
    CallResults, Caller, Fields, InputColumns, OutputColumns, PackedCaller, Signature, TypedCaller, UntypedCaller,
};
use crate::plan::EvalError;
use crate::value::{PortType, ValueRef};

/// Some of a program's outputs as a function of some of its inputs, whose types were checked when it was made.
///
/// A call equals a write of each argument, and then a pull of each result in order, up to the first failure. A volatile value
/// is drawn once for the call, and each coordinate counts as written. On the native engine it is one direct call. Numbers
/// travel in registers, text is borrowed, and there is no allocation, lock or system call unless a node makes one.
///
/// It has a kernel of its own, and is `Send` and `Sync`. A clone compiles nothing: it shares the code and the cells, and
/// has copies of the externs.
///
/// ```
/// use dynadat::{Compiler, Engine};
///
/// let source = r#"extern path: str
///                 extern bytes: u64
///                 is_large_upload := starts_with(path, "/upload") && default_or(bytes, 0) > 1M"#;
/// let program = Compiler::new(source).program(Engine::Auto)?;
/// let mut rule = program.function::<(&str, Option<u64>), bool>(&["path", "bytes"], &["is_large_upload"])?;
/// assert!(rule.call(("/upload/film", Some(3_000_000)))?);
/// assert!(!rule.call(("/upload/note", None))?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct TypedFunction<A, R>(TypedCaller<Belongings, A, R>);

/// A [`TypedFunction`] for a host that learns the types at run time, or has hundreds of fields. It takes and gives values of
/// every type.
///
/// ```
/// use dynadat::{Compiler, Engine, ValueRef};
///
/// let program = Compiler::new("extern price: f64\nextern count: u64\ntotal := price * count").program(Engine::Auto)?;
/// let mut total = program.untyped_function(&["price", "count"], &["total"])?;
/// assert_eq!(total.call(&[ValueRef::F64(2.5), ValueRef::U64(4)])?.get(0), ValueRef::F64(10.0));
/// assert_eq!(total.call(&[ValueRef::F64(2.5), ValueRef::None])?.get(0), ValueRef::None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct UntypedFunction(UntypedCaller<Belongings>);

/// A [`TypedFunction`] for a host in another language. A request and an answer are each a run of 64-bit words, such as a C
/// struct, and emitted code reads the request where it lies.
///
/// | A field | Its words |
/// |---|---|
/// | an integer of up to 64 bits, a `bool` | one, extended by its sign |
/// | a float | its bits, extended by zeros |
/// | a 128-bit integer or a register | its low half and its high half |
/// | text, bytes or a vector | the address of its first element, and the number of them |
/// | any of those that is optional | first 1, or 0 for `None`; then those of a value, even if it is `None` |
///
/// ```
/// let program = dynadat::compile("extern price: f64\nextern count: u64\ntotal := price * (count ?? 1)")?.into_program();
/// let mut total = program.packed_function(&[("price", false), ("count", true)], &[("total", false)])?;
/// let (request, mut answer) = ([2.5f64.to_bits(), 1, 4], 0);
/// // SAFETY: these are the words of an `f64` and of an optional `u64`, and there is room for an `f64`.
/// unsafe { total.call(request.as_ptr(), &mut answer) }?;
/// assert_eq!(f64::from_bits(answer), 10.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct PackedFunction(PackedCaller<Belongings>);

impl Program {
    /// A function that takes `inputs` as the [`Fields`] `A`, and gives `outputs` as `R`. Each input is a coordinate or an
    /// extern, and the others keep their defaults. All its code is emitted now, so its first call is warm.
    ///
    /// # Errors
    /// If a name is unknown or is no such input, a type does not fit, or as for [`Program::create_kernel`].
    pub fn function<A: Fields, R: Fields>(
        &self,
        inputs: &[&str],
        outputs: &[&str],
    ) -> Result<TypedFunction<A, R>, EvalError> {
        let (signature, places) = self.signature(inputs, A::TYPES, outputs, R::TYPES)?;
        Ok(TypedFunction(TypedCaller::new(self.caller(signature, &places)?)))
    }

    /// As [`Program::function`], with the program's own types. Any result, and any argument but a coordinate, can be `None`.
    ///
    /// # Errors
    /// As there.
    pub fn untyped_function(&self, inputs: &[&str], outputs: &[&str]) -> Result<UntypedFunction, EvalError> {
        let (arguments, results) = (self.argument_types(inputs, |_| true)?, self.result_types(outputs, |_| true)?);
        let (signature, places) = self.signature(inputs, &arguments, outputs, &results)?;
        self.untyped_function_of(signature.through_memory(), &places)
    }

    /// As [`Program::function`], with the program's own types. Beside each name is whether it is optional.
    ///
    /// # Errors
    /// As there, and if a field is `json`, `ext`, `handle` or `dyn`.
    pub fn packed_function(
        &self,
        inputs: &[(&str, bool)],
        outputs: &[(&str, bool)],
    ) -> Result<PackedFunction, EvalError> {
        let [input_names, output_names] = [inputs, outputs].map(|fields| Vec::from_iter(fields.iter().map(|it| it.0)));
        let mut arguments = self.argument_types(&input_names, |_| false)?;
        for (argument, &(_, is_optional)) in arguments.iter_mut().zip(inputs) {
            argument.is_optional = is_optional;
        }
        let results = self.result_types(&output_names, |place| outputs[place].1)?;
        let mut fields = inputs.iter().chain(outputs).zip(arguments.iter().chain(&results));
        if let Some(((name, _), field)) = fields.find(|(_, field)| field.port.is_boxed()) {
            return Err(EvalError::refused(format_args!("`{name}` is {}, which has no words", field.port)));
        }
        let (signature, places) = self.signature(&input_names, &arguments, &output_names, &results)?;
        Ok(PackedFunction(PackedCaller::new(self.caller(signature.through_memory(), &places)?)))
    }

    /// Of any signature, and so with the code of any typed function.
    pub(crate) fn untyped_function_of(
        &self,
        signature: Signature,
        places: &[usize],
    ) -> Result<UntypedFunction, EvalError> {
        Ok(UntypedFunction(UntypedCaller::new(self.caller(signature, places)?)))
    }

    fn caller(&self, signature: Signature, places: &[usize]) -> Result<Caller<Belongings>, EvalError> {
        Ok(Caller::new(Instance::initialized(self.clone())?, signature, places))
    }
}

impl<A: Fields, R: Fields> TypedFunction<A, R> {
    /// Computes the results. One that is text, bytes or a vector borrows from the function or from the arguments.
    ///
    /// # Errors
    /// The first failure among the results' steps; or if an argument is longer than its input takes, or a result that is no
    /// `Option` is `None`. The function stays usable.
    #[inline(always)]
    pub fn call<'a>(&'a mut self, arguments: A::Of<'a>) -> Result<R::Of<'a>, EvalError> {
        self.0.call(arguments)
    }
}

impl UntypedFunction {
    /// As [`TypedFunction::call`]. Each argument is taken as [`Kernel::set_input_at`] takes it.
    ///
    /// # Errors
    /// As there, and if the arguments do not fit.
    pub fn call<'a>(&'a mut self, arguments: &[ValueRef<'a>]) -> Result<CallResults<'a>, EvalError> {
        self.0.call(arguments)
    }
}

impl PackedFunction {
    /// How many words a request has, and how many an answer.
    pub fn word_counts(&self) -> (usize, usize) {
        self.0.word_counts()
    }

    /// As [`TypedFunction::call`]. What an answer points to lasts until the function is next used, or the request's
    /// elements end.
    ///
    /// # Errors
    /// As there.
    ///
    /// # Safety
    /// `request` points to the words of a value of each argument's type, as a Rust reference to it would need them: text is
    /// UTF-8, and no address is null. `answer` has room for the words of the results.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub unsafe fn call(&mut self, request: *const u64, answer: *mut u64) -> Result<(), EvalError> {
        // SAFETY: the caller's promise.
        unsafe { self.0.call(request, answer) }
    }
}

/// What the functions have whose types only the program knows.
macro_rules! types {
    ($($name:ident),*) => {$(
        impl $name {
            /// The types of the arguments, in order.
            pub fn input_types(&self) -> impl ExactSizeIterator<Item = PortType> {
                self.0.caller().parameters().map(|(_, port)| port)
            }

            /// The types of the results, in order.
            pub fn output_types(&self) -> impl ExactSizeIterator<Item = PortType> {
                self.0.caller().outputs().ports.iter().copied()
            }
        }
    )*};
}

types!(UntypedFunction, PackedFunction);

/// What every kind of function has.
macro_rules! function {
    ($name:ident $(<$($parameter:ident),*>)?) => {
        impl$(<$($parameter),*>)? $name$(<$($parameter),*>)? {
            /// Makes a call for each row of `inputs`, a column for each argument, and fills `outputs`, a column for each result.
            /// Cells are read once, at the start. On the native engine the loop is emitted code, and pure steps run in vector
            /// lanes. See [`InputColumn`](crate::InputColumn) and [`Column`](crate::Column) for the layouts.
            ///
            /// # Errors
            /// If the columns do not fit, or a row fails. [`EvalError::cycle`] then says which; the rows before it are
            /// delivered, and what the columns hold from it on is unspecified.
            #[inline]
            pub fn call_columns<'i, 'o>(
                &mut self,
                inputs: impl InputColumns<'i>,
                outputs: impl OutputColumns<'o>,
            ) -> Result<(), EvalError> {
                self.0.call_columns(inputs.into_columns().as_ref(), outputs.into_columns().as_mut())
            }

            /// Its kernel, for writing another extern or reaching a cell. Arguments are not kept: each of their inputs is written
            /// with what it held before the calls.
            pub fn kernel(&mut self) -> &mut (dyn Kernel + 'static) {
                self.0.hosted_mut()
            }

            /// How its calls and columns run, as [`Program::explain_selection`] says it.
            pub fn explain(&self) -> String {
                let caller = self.0.caller();
                caller.owner().program.runner().explain(caller.outputs())
            }
        }

        impl$(<$($parameter),*>)? Clone for $name$(<$($parameter),*>)? {
            fn clone(&self) -> Self {
                Self(self.0.fork())
            }
        }

        impl$(<$($parameter),*>)? fmt::Debug for $name$(<$($parameter),*>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let caller = self.0.caller();
                let inputs: Vec<_> = caller.parameters().map(|(name, _)| name).collect();
                f.debug_tuple(stringify!($name)).field(&inputs).field(&caller.outputs().names).finish()
            }
        }
    };
}

function!(TypedFunction<A, R>);
function!(UntypedFunction);
function!(PackedFunction);
