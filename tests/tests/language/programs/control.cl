int classify(long x) {
    int result = 0;
    switch (x) {
    case -5: result += 1;
    case 0: result += 2; break;
    default: result = 50;
    case 1: case 2: case 3: result += 3; break;
    case 10 ... 19: return 10;
    case 100: { case 101: result = 7; } break;
    case 0x100000000: return 64;
    }
    return result;
}

int duff(int count) {
    int done = 0, rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { done++;
    case 3: done++;
    case 2: done++;
    case 1: done++;
            } while (--rounds > 0);
    }
    return done;
}

int tangle(int x) {
    int steps = 0;
    if (x & 1) goto odd;
even:
    steps++;
    x /= 2;
    if (x == 1) goto end;
    if (!(x & 1)) goto even;
odd:
    steps++;
    x = 3 * x + 1;
    goto even;
end:
    return steps;
}

int never_defined(void);
void nothing(void) {}
void returns_nothing(void) { return nothing(); }

TEST {
    CHECK(classify(V(-5)) == 3 && classify(V(0)) == 2 && classify(V(2)) == 3 && classify(V(4)) == 53);
    CHECK(classify(V(19)) == 10 && classify(V(101)) == 7 && classify(V(1L << 32)) == 64);
    CHECK(duff(V(7)) == 7 && duff(V(8)) == 8 && tangle(V(6)) == 8 && tangle(V(3)) == 7);

    int sum = 0;
    for (int i = 0, j = V(10); i < j; i++, j--) {
        switch (i) { case 1: continue; case 2: break; }
        if (i == 4) break;
        sum += j;
    }
    CHECK(sum == 25);
    do { if (++sum < 30) continue; sum += 100; } while (sum < 30);
    CHECK(sum == 130);
#pragma unroll 2
    while (sum > V(100)) sum -= 7;
    __attribute__((opencl_unroll_hint)) for (;;) if (++sum > 96) break;
    CHECK(sum == 97);
    if (V(0)) if (V(1)) sum = 1; else sum = 2;
    CHECK(sum == 97);
    if (0) never_defined();
    returns_nothing();

    int shadow = 1;
    { int shadow = 2; { typedef int shadow; shadow inner = 3; sum = inner; } sum += shadow; }
    CHECK(sum == 5 && shadow == 1);
    CHECK(({ int total = 0; for (int i = 0; i < 4; i++) total += i; total; }) == 6);
    for (int i = 0; i < 3; i++) sum += ({ if (i == 1) continue; 10; });
    CHECK(sum == 25);
}
