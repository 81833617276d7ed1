#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define BITS(...) as_ushort((half)(__VA_ARGS__))

constant half table[3] = {1, 0.5f, -HALF_MAX};
struct mixed { char c; half h; half3 v; };
half twice(half x) { return x + x; }

TEST {
    CHECK(sizeof(half) == 2 && sizeof(half3) == 8 && sizeof(struct mixed) == 16 && vec_step(half3) == 4);
    CHECK(BITS(1.0h) == 0x3c00 && BITS(HALF_MAX) == 0x7bff && BITS(HALF_MIN) == 0x0400 && BITS(M_PI_H) == 0x4248);
    CHECK(table[V(1)] == 0.5h && BITS(table[V(2)]) == 0xfbff && twice(V(1.5h)) == 3);
    HAS_TYPE(1.0h + 1, half);
    HAS_TYPE(1.0h + 1L, half);
    HAS_TYPE(1.0h + 1.0f, float);
    HAS_TYPE((half2)1 < (half2)2, short2);

    // Each operation rounds to half, ties to even.
    CHECK(V(2048.0h) + V(1.0h) + V(1.0h) == 2048 && V(2050.0h) + V(1.0h) == 2052);
    CHECK(BITS(V(1.0h) / V(3.0h)) == 0x3555 && BITS(V(HALF_MAX) * 2) == 0x7c00 && BITS(V(HALF_MIN) / 1024) == 1);

    // Rounding to float first would make a tie of these.
    CHECK(BITS(V(1 + 0x1p-11 + 0x1p-40)) == 0x3c01 && BITS(V(1 + 0x3p-11 - 0x1p-40)) == 0x3c01);
    CHECK(BITS(V(0x1p-25 + 0x1p-70)) == 1 && BITS(V(0x1p-25)) == 0 && BITS(V(-1e300)) == 0xfc00);
    CHECK(isnan((half)V(as_double(0x7ff0000000000001))) && BITS(V(65519L)) == 0x7bff && BITS(V(ULONG_MAX)) == 0x7c00);

    CHECK(BITS(-V(0.0h)) == 0x8000 && !V(-0.0h) && V(-0.0h) == 0 && V(as_half((ushort)0x7e00)) != V(as_half((ushort)0x7e00)));
    CHECK(V(-2.0h) < V(-1.0h) && (int)V(-2.75h) == -2 && (bool)V(0.25h) && (half)V(true) == 1);

    half h = V(1.0h);
    int evaluated = 0;
    h += (evaluated++, 0x1p-11 + 0x1p-40);
    CHECK(BITS(h) == 0x3c01 && evaluated == 1);
    h = 2;
    CHECK(h++ == 2 && h == 3);

    half4 v = V((half4)(1, -2, (half2)(0.5h, 8)));
    v.yz *= 2;
    SAME(v, (half4)(1, -4, 1, 8));
    SAME(v > 1 ? -v : v + 1, (half4)(2, -3, 2, -8));
    SAME(!(v - 1), (short4)(-1, 0, -1, 0));

    global half *stored = (global half *)scratch;
    stored[1] = v.y;
    CHECK(vload_half(1, stored) == -4);
}
