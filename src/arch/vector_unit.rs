//! Lets a body's own loop use AVX-512, the one x86-64 level that multiplies and converts 64-bit lanes, or else AVX2.

use super::cpu::Cpu;

#[derive(Clone, Copy, Debug)]
pub(crate) struct VectorUnit {
    #[cfg(target_arch = "x86_64")]
    cpu: Cpu,
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
    work()
}

impl VectorUnit {
    /// Only what every processor has.
    pub const NONE: Self = Self {
        #[cfg(target_arch = "x86_64")]
        cpu: Cpu::Baseline,
    };

    /// This processor's, using no instructions newer than `cap`.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub fn new(cap: Cpu) -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            cpu: cap.min(Cpu::detect()),
        }
    }

    /// For a loop that reads a table, which rustc would give AVX-512's slow gathers.
    pub fn up_to_avx2(self) -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            cpu: self.cpu.min(Cpu::Avx2),
        }
    }

    /// `work` is compiled for each level that it is inlined into. Rust never contracts floats, so values stay the same.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        if self.cpu == Cpu::Avx512 {
            // SAFETY: `new` detected these features.
            return unsafe { with_avx512(work) };
        }
        work()
    }

    /// As `run`, for a loop that gains from AVX2 too.
    #[inline(always)]
    pub fn run_from_avx2<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        if self.cpu == Cpu::Avx2 {
            // SAFETY: `new` detected this feature.
            return unsafe { with_avx2(work) };
        }
        self.run(work)
    }
}
