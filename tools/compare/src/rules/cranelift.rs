//! The rules built straight in Cranelift's IR, with no parser, type check or failure: the best that a JIT on it can do.

use by_hand::rules::WEIGHTS;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlags, Type, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use measure::Failure;

pub struct Code {
    module: Option<JITModule>,
    address: *const u8,
}

impl Code {
    /// # Safety
    /// `F` is a pointer to a function of the rule's signature, and is not called once this has gone.
    pub unsafe fn function<F>(&self) -> F {
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute_copy(&self.address) }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(module) = self.module.take() {
            // SAFETY: the promise of `function`.
            unsafe { module.free_memory() };
        }
    }
}

fn times(code: &mut FunctionBuilder, value: Value, factor: f64) -> Value {
    let factor = code.ins().f64const(factor);
    code.ins().fmul(value, factor)
}

fn either(code: &mut FunctionBuilder, condition: Value, yes: f64, no: f64) -> Value {
    let (yes, no) = (code.ins().f64const(yes), code.ins().f64const(no));
    code.ins().select(condition, yes, no)
}

fn sum(code: &mut FunctionBuilder, terms: &[Value]) -> Value {
    terms[1..].iter().fold(terms[0], |sum, &term| code.ins().fadd(sum, term))
}

fn quote(code: &mut FunctionBuilder, arguments: &[Value]) -> Value {
    let [bid, ask, size, risk] = [0, 1, 2, 3].map(|place| arguments[place]);
    let (both, spread) = (code.ins().fadd(bid, ask), code.ins().fsub(ask, bid));
    let is_large = code.ins().icmp_imm(IntCC::UnsignedGreaterThan, size, 1000);
    let share = either(code, is_large, 0.25, 0.1);
    let (skew, size) = (code.ins().fmul(spread, share), code.ins().fcvt_from_uint(F64, size));
    let terms = [times(code, both, 0.5), code.ins().fmul(skew, risk), times(code, size, 0.0001)];
    sum(code, &terms)
}

/// The text's address if `is_long_enough`, and otherwise that of zeros.
fn readable(code: &mut FunctionBuilder, is_long_enough: Value, address: Value) -> Value {
    static ZEROS: [u8; 8] = [0; 8];
    let zeros = code.ins().iconst(I64, ZEROS.as_ptr().expose_provenance() as i64);
    code.ins().select(is_long_enough, address, zeros)
}

fn review(code: &mut FunctionBuilder, arguments: &[Value]) -> Value {
    let [amount, attempts, country, country_length, path, path_length] =
        [0, 1, 2, 3, 4, 5].map(|place| arguments[place]);
    let flags = MemFlags::new().with_notrap();
    let has_two = code.ins().icmp_imm(IntCC::Equal, country_length, 2);
    let country = readable(code, has_two, country);
    let letters = code.ins().load(I16, flags, country, 0);
    let homes = [b"US", b"CA", b"GB"]
        .map(|home| code.ins().icmp_imm(IntCC::Equal, letters, i64::from(u16::from_ne_bytes(*home))));
    let is_home = homes[1..].iter().fold(homes[0], |any, &home| code.ins().bor(any, home));
    let limit = either(code, is_home, 2000.0, 250.0);
    let has_five = code.ins().icmp_imm(IntCC::UnsignedGreaterThanOrEqual, path_length, 5);
    let path = readable(code, has_five, path);
    let [head, tail] = [(0, b"/pay"), (1, b"pay/")].map(|(offset, part)| {
        let found = code.ins().load(I32, flags, path, offset);
        code.ins().icmp_imm(IntCC::Equal, found, i64::from(u32::from_ne_bytes(*part)))
    });
    let is_large = code.ins().fcmp(FloatCC::GreaterThan, amount, limit);
    let is_repeated = code.ins().icmp_imm(IntCC::UnsignedGreaterThanOrEqual, attempts, 3);
    let (is_payment, is_odd) = (code.ins().band(head, tail), code.ins().bor(is_large, is_repeated));
    code.ins().band(is_payment, is_odd)
}

/// Its argument points at a flag and a float for each field. Cranelift chooses between floats by a branch, so this chooses
/// between their bits.
fn score(code: &mut FunctionBuilder, arguments: &[Value]) -> Value {
    let groups = [0, 1, 2, 3, 4].map(|group| {
        let terms = [0, 1, 2, 3, 4, 5].map(|place| {
            let at = 16 * (6 * group + place);
            let [is_present, bits] = [at, at + 8].map(|at| code.ins().load(I64, MemFlags::trusted(), arguments[0], at));
            let default = code.ins().iconst(I64, f64::from(place + 1).to_bits() as i64);
            let bits = code.ins().select(is_present, bits, default);
            let field = code.ins().bitcast(F64, MemFlags::new(), bits);
            times(code, field, WEIGHTS[place as usize])
        });
        sum(code, &terms)
    });
    let is_greater = code.ins().fcmp(FloatCC::GreaterThan, groups[3], groups[4]);
    let terms = [
        groups[0],
        times(code, groups[1], 0.5),
        times(code, groups[2], 0.25),
        code.ins().select(is_greater, groups[3], groups[4]),
    ];
    sum(code, &terms)
}

type Body = fn(&mut FunctionBuilder, &[Value]) -> Value;

pub fn compile(rule: &str) -> Result<Code, Failure> {
    let (parameters, result, body): (&[Type], Type, Body) = match rule {
        "quote" => (&[F64, F64, I64, F64], F64, quote),
        "review" => (&[F64, I64, I64, I64, I64, I64], I8, review),
        _ => (&[I64], F64, score),
    };
    let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
    let mut module = JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names())?);
    let (mut context, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
    context.func.signature.params.extend(parameters.iter().copied().map(AbiParam::new));
    context.func.signature.returns.push(AbiParam::new(result));
    let id = module.declare_anonymous_function(&context.func.signature)?;

    let mut code = FunctionBuilder::new(&mut context.func, &mut scratch);
    let entry = code.create_block();
    code.append_block_params_for_function_params(entry);
    code.switch_to_block(entry);
    code.seal_block(entry);
    let arguments = code.block_params(entry).to_vec();
    let answer = body(&mut code, &arguments);
    code.ins().return_(&[answer]);
    code.finalize();

    module.define_function(id, &mut context)?;
    module.finalize_definitions()?;
    Ok(Code { address: module.get_finalized_function(id), module: Some(module) })
}
