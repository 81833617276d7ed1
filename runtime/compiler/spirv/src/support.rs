//! What a module may declare. The device's queries report these lists.

use spirv::Capability;

/// The versions, as major and minor numbers.
pub const VERSIONS: &[(u32, u32)] = &[(1, 0), (1, 1), (1, 2), (1, 3), (1, 4)];

/// What `OpExtInstImport` may name.
pub const INSTRUCTION_SETS: &[&str] = &["OpenCL.std", "OpenCL.DebugInfo.100"];

/// What `OpExtension` may name.
pub const EXTENSIONS: &[&str] = &[
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_shader_clock",
    "SPV_KHR_subgroup_rotate",
    "SPV_KHR_uniform_group_instructions",
];

macro_rules! capabilities {
    ($($name:ident)*) => { &[$(Capability::$name as u32),*] };
}

/// What `OpCapability` may name.
pub const CAPABILITIES: &[u32] = capabilities! {
    Addresses Kernel Linkage Vector16 Int8 Int16 Int64 Int64Atomics Float16 Float16Buffer Float64
    ImageBasic ImageReadWrite LiteralSampler Sampled1D Image1D SampledBuffer ImageBuffer
    GenericPointer Pipes DeviceEnqueue Groups SubgroupDispatch GroupUniformArithmeticKHR
    GroupNonUniform GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle
    GroupNonUniformShuffleRelative GroupNonUniformClustered GroupNonUniformRotateKHR
    BitInstructions DotProduct DotProductInput4x8Bit DotProductInput4x8BitPacked
    AtomicFloat16AddEXT AtomicFloat32AddEXT AtomicFloat64AddEXT
    AtomicFloat16MinMaxEXT AtomicFloat32MinMaxEXT AtomicFloat64MinMaxEXT
    ExpectAssumeKHR ShaderClockKHR
};
