// Less common parts of the language that clang accepts.
typedef int words4 __attribute__((vector_size(16)));
enum Small : uchar { ONLY };

// Built-ins stay in reach beside a function of the same name.
int mad(int a) { return a + 1; }
float mix(float a, float b, int c) { return -1; }
float step(float x, float dt) { return x + dt; }

typedef struct { int a, b; } Pair;
typedef struct { float a; } Single;
__attribute__((overloadable)) int members(Pair pair) { return 2; }
__attribute__((overloadable)) int members(Single single) { return 1; }

// A designator that initialises an aggregate again clears it first.
constant Pair pairs[5] = {[0 ... 3] = {1, 2}, [2] = {.a = 5}, [3].a = 6};
constant struct { constant Pair *to[2]; } links = {{pairs, pairs}, .to = {pairs + 1}};

#define FIRST_ABOVE(limit, array) ({ __label__ found; int at = 0; for (;; at++) if (array[at] > limit) goto found; found: at; })

TEST {
    CHECK(mad(V(1)) == 2 && mad(2.0f, 3.0f, 1.0f) == 7 && mix(0.0f, 4.0f, 0.5f) == 2 && mix(0.0f, 4.0f, 1) == -1);
    CHECK(step(1.0, 0.25) == 1.25f);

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

    CHECK(__builtin_fabsf(V(-2)) == 2 && __builtin_sqrt(V(9)) == 3 && __builtin_isnan(__builtin_nanf("")));
    CHECK(__builtin_clz(V(1)) == 31 && __builtin_popcountl(V(-1)) == 64 && __builtin_expect(V(5), 0) == 5);
    CHECK(__builtin_choose_expr(__builtin_types_compatible_p(uint, unsigned), 1, 2.0) == 1);
    if (__builtin_expect(V(1) < 2, 0)) old.first = 9;
    CHECK(old.first == 9);
    CHECK(__builtin_bswap32(V(0x01020304)) == 0x04030201 && __builtin_bswap16(V(0x0102)) == 0x0201);
    CHECK(__builtin_bswap64(V(1)) == 1UL << 56 && __builtin_bitreverse8(V(3)) == 0xc0 && __builtin_abs(V(-3)) == 3);
    CHECK(__builtin_rotateright32(V(3), 1) == 0x80000001 && __builtin_rotateleft8(V(0x81), 1) == 3);
    __INT32_TYPE__ *_Nonnull first = elements;
    __builtin_prefetch(first++);
    __builtin_nontemporal_store(V(4), first);
    CHECK(__builtin_nontemporal_load(elements + 1) == 4 && __FLT_MANT_DIG__ == 24 && sizeof(_Float16) == 2);
    int4 v = V((int4)(1, 2, 3, 4));
    SAME(__builtin_shufflevector(v, -v, 7, 0, 4), (int3)(-4, 1, -1));
    SAME(__builtin_convertvector(v.lo, float2), (float2)(1, 2));
    __builtin_memcpy(scratch + 1, elements + 2, sizeof(int));
    CHECK(scratch[1] == 7 && (int4)(V(6))[3] == 6);
    __builtin_memset(scratch, V(0x109), V(5));
    __builtin_memcpy(scratch + 1, "abc", V(2));
    CHECK(scratch[0] == 9 && scratch[2] == 'b' && scratch[3] == 9 && scratch[4] == 9 && scratch[5] == 0);

    const __auto_type pair = v.lo * 2;
    __auto_type cursor = elements;
    HAS_TYPE(pair, int2);
    CHECK(pair.y == 4 && *++cursor == 4);
    goto found;
    elements[0] = 9;
found:
    CHECK(FIRST_ABOVE(V(3), elements) == 1 && FIRST_ABOVE(V(4), elements) == 2);

    CHECK(members((Pair){0}) == 2 && members((Single){0}) == 1 && (&(float4){1, 2, 3, 4})->y == 2);
    CHECK(pairs[V(1)].b == 2 && pairs[V(2)].a == 5 && pairs[V(2)].b == 0 && pairs[V(3)].b == 2 && pairs[2].b == 0);
    CHECK(links.to[V(0)] == pairs + 1 && !links.to[V(1)]);
    Pair again[3] = {{1, 2}, {3, V(4)}, pairs[V(0)], [0 ... 1] = {.a = 5}, [2] = (Pair){7}};
    char texts[1][4] = {"abc", [0] = "x"};
    CHECK(again[0].b == 0 && again[1].a == 5 && again[1].b == 0 && again[2].b == 0 && texts[0][2] == 0);

    int narrow;
    long wide;
    ulong natural;
    CHECK(__builtin_add_overflow(V(INT_MAX), 1, &narrow) && narrow == INT_MIN);
    CHECK(!__builtin_add_overflow(V(INT_MAX), 1, &wide) && wide == 0x80000000L);
    CHECK(!__builtin_add_overflow(V(ULONG_MAX), -1, &natural) && natural == ULONG_MAX - 1);
    CHECK(__builtin_sub_overflow(V(1u), 2u, &natural) && !__builtin_sub_overflow(V(1ul), 2ul, &narrow) && narrow == -1);
    CHECK(__builtin_mul_overflow(V(LONG_MIN), -1, &wide) && !__builtin_mul_overflow(V(LONG_MIN), -1, &natural));
    CHECK(__builtin_mul_overflow(V(ULONG_MAX), ULONG_MAX, &natural) && natural == 1);
    CHECK(!__builtin_mul_overflow(V(-4), 3L << 40, &wide) && wide == -(12L << 40));
    CHECK(__builtin_mul_overflow(V(16), 17, scratch) && scratch[0] == 16);
}
