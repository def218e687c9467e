//! The levels of x86-64, and the one place that detects them.

/// The newest x86-64 instructions that native code may use, where the processor has them. AArch64 has one level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cpu {
    /// SSE2.
    Baseline,
    /// AVX2, BMI1, BMI2 and LZCNT.
    Avx2,
    /// Those, and AVX-512 F, BW, DQ and VL.
    #[default]
    Avx512,
}

impl Cpu {
    /// The newest level that this processor and its operating system support.
    pub(crate) fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") {
                return if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
                    Self::Avx512
                } else {
                    Self::Avx2
                };
            }
        }
        Self::Baseline
    }
}
