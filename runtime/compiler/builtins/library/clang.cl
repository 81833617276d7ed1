// What the front end needs for those `__builtin_` functions of clang that are more than one operation.

@ P=readable W=writable
void __memcpy($W uchar *to, const $P uchar *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) to[i] = from[i];
}

void __memset($W uchar *to, uchar value, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) to[i] = value;
}

// Checked arithmetic works on 128 bits, low half first, and then sees whether the result's type holds them.
@ E=integer W=writable
ulong2 __exact($E x) { return (ulong2)((ulong)x, x < 0 ? ~0ul : 0ul); }

bool __store_overflows(ulong2 exact, $W $E *p) {
    *p = ($E)exact.lo;
    return any(__exact(($E)exact.lo) != exact);
}

@ E=ulong
ulong2 __exact_add(ulong2 a, ulong2 b) { return (ulong2)(a.lo + b.lo, a.hi + b.hi + (a.lo + b.lo < a.lo)); }
ulong2 __exact_sub(ulong2 a, ulong2 b) { return (ulong2)(a.lo - b.lo, a.hi - b.hi - (a.lo < b.lo)); }
ulong2 __exact_mul(ulong2 a, ulong2 b) { return (ulong2)(a.lo * b.lo, mul_hi(a.lo, b.lo) + a.lo * b.hi + a.hi * b.lo); }
