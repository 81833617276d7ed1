// The product is 1 - 2^-26, which rounds to 1 unless it is fused with the sum.
#define A V(1.0f + 0x1p-13f)
#define B V(1.0f - 0x1p-13f)

float fused(float a, float b, float c) { return a * b - c; }
float accumulated(float a, float b, float c) { c -= a * b; return c; }

float separate(float a, float b, float c) {
#pragma OPENCL FP_CONTRACT OFF
    return a * b - c;
}

float fused_again(float a, float b, float c) { return -c + a * b; }

#pragma OPENCL FP_CONTRACT OFF
float separate_from_here(float a, float b, float c) { return a * b - c; }

TEST {
    CHECK(fused(A, B, 1) == -0x1p-26f && accumulated(A, B, 1) == 0x1p-26f && fused_again(A, B, 1) == -0x1p-26f);
    CHECK(separate(A, B, 1) == 0 && separate_from_here(A, B, 1) == 0);
}
