typedef float real4 __attribute__((ext_vector_type(4)));
constant float3 axis = {1, 2, 3};
constant int4 table[2] = {(int4)(1, 2, 3, 4), {5, 6, 7, 8}};

int3 triple(int x) { return (int3)(x, x + 1, x + 2); }

TEST {
    int4 v = V((int4)(1, 2, 3, 4));
    SAME(v.wzyx, (int4)(4, 3, 2, 1));
    SAME(v.s0012, (int4)(1, 1, 2, 3));
    SAME((int8)(v.hi, v.lo, v.even, v.odd), (int8)(3, 4, 1, 2, 1, 3, 2, 4));
    SAME((int8)(v, v * 2).odd.hi, (int2)(4, 8));
    SAME((int4)(0, v.xyz), (int4){0, 1, 2, 3});
    CHECK(triple(5).hi.x == 7 && triple(5)[V(1)] == 6 && v[V(2)] == 3 && (int2)(8, 9).y == 9);
    v.xz = v.zx;
    v.hi.y += 5;
    v[V(1)]++;
    SAME(v, (int4)(3, 3, 1, 9));
    int3 three = 0;
    three.hi = (int2)(7, 8);
    three.lo++;
    SAME(three, (int3)(1, 1, 7));

    SAME(v > 2, (int4)(-1, -1, 0, -1));
    SAME(!V((short2)(0, 5)), (short2)(-1, 0));
    SAME(V((double2)(0, 2)) || V((double2)(0, 0)), (long2)(0, -1));
    SAME(v && V(1), (int4)(-1));
    SAME(V((int4)(1, -1, 0, INT_MIN)) ? v : 0, (int4)(0, 3, 0, 9));
    SAME(v > 2 ? 1.0f : 2.0f, (float4)(1, 1, 2, 1));
    SAME(V(1) ? v : 7, v);
    SAME(V((uchar2)(200, 1)) + V((uchar2)(100, 1)), (uchar2)(44, 2));
    SAME(V((uchar2)(1, 1)) << V((uchar2)(9, 7)), (uchar2)(2, 128));
    SAME(V((char2)(-8, 8)) >> V(1), (char2)(-4, 4));
    SAME(2 * V((float2)(1, 2)) - 1, (float2)(1, 3));
    SAME(-v % 2, (int4)(-1));
    SAME((int2)V(true), (int2)(-1));
    SAME((float2)(V(3)), (float2)(3, 3));

    CHECK(as_int(V((uchar4)(1, 2, 3, 4))) == 0x04030201);
    SAME(as_uint3(V((float4)(1, 2, 0, 4))), (uint3)(0x3f800000, 0x40000000, 0));
    CHECK(as_long2(V((int3)(1, 0, 5))).x == 1);
    CHECK(sizeof(float3) == 16 && __alignof__(long16) == 128 && vec_step(char3) == 4 && vec_step(v.x) == 1);
    real4 scalar = 2.5f;
    SAME(scalar, (float4)(2.5f));
    CHECK(axis.z == 3 && table[V(1)].y == 6 && table[0].w == 4);

    global int4 *shared = (global int4 *)scratch;
    *shared = (int4)(1, 2, 3, 4);
    shared->wx = (int2)(9, 8);
    shared[0].y *= 5;
    (*shared)[V(2)] = 0;
    SAME(*shared, (int4)(8, 10, 0, 9));

    SAME(fma(V((float3)(2)), 3.0f, (float3)(1)), (float3)(7));
    SAME(fmax(2.0f, V((float4)(1, 2, 3, 4))), (float4)(2, 2, 3, 4));
    SAME(clamp(v, 2, (int4)(4)), (int4)(3, 3, 2, 4));
    SAME(mix((float4)(1), V((float4)(3)), 1), (float4)(3));
    CHECK(mad24(V(2ul), 3u, 4ul) == 10);
    CHECK(atomic_add((global uint *)scratch, 1) == 8);
}
