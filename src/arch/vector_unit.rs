//! Lets a body's own loop use AVX-512, the one x86-64 level that multiplies and converts 64-bit lanes.

#[derive(Clone, Copy, Debug)]
pub(crate) struct VectorUnit {
    #[cfg(target_arch = "x86_64")]
    has_avx512: bool,
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512dq,avx512vl")]
fn with_avx512(work: impl FnOnce()) {
    work();
}

impl VectorUnit {
    /// This processor's, unless the host does not allow AVX-512.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub fn new(allows_avx512: bool) -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            has_avx512: allows_avx512
                && is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512vl"),
        }
    }

    /// `work` is compiled for each level that it is inlined into. Rust never contracts floats, so values stay the same.
    #[inline(always)]
    pub fn run(self, work: impl FnOnce()) {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx512 {
            // SAFETY: `new` detected these features.
            return unsafe { with_avx512(work) };
        }
        work();
    }
}
