// Less common parts of the language that clang accepts.
typedef int words4 __attribute__((vector_size(16)));
enum Small : uchar { ONLY };

TEST {
    struct { int first, second; } old = {second: 2};
    int elements[3] = {[2] 7};
    CHECK(old.second == 2 && elements[2] == 7 && sizeof(enum Small) == 1 && sizeof(words4) == 16);
    __asm__ volatile("" ::: "memory");
    switch (V(1)) {
    case 1: old.first++; [[clang::fallthrough]];
    case 2: old.first++; __attribute__((fallthrough));
    default: old.first++;
    }
    CHECK(old.first == 3);

    CHECK(__builtin_fabsf(V(-2)) == 2 && __builtin_sqrt(V(9)) == 3 && isnan(__builtin_nanf("")));
    CHECK(__builtin_clz(V(1)) == 31 && __builtin_popcountl(V(-1)) == 64 && __builtin_expect(V(5), 0) == 5);
    CHECK(__builtin_choose_expr(__builtin_types_compatible_p(uint, unsigned), 1, 2.0) == 1);
    if (__builtin_expect(V(1) < 2, 0)) old.first = 9;
    CHECK(old.first == 9);
    int4 v = V((int4)(1, 2, 3, 4));
    SAME(__builtin_shufflevector(v, -v, 7, 0, 4), (int3)(-4, 1, -1));
    SAME(__builtin_convertvector(v.lo, float2), (float2)(1, 2));
    __builtin_memcpy(scratch + 1, elements + 2, sizeof(int));
    CHECK(scratch[1] == 7 && (int4)(V(6))[3] == 6);
}
