enum wide { BIG = 0x100000000, NEXT };
enum negative { LOW = -3, HIGH };

int bump(int *x) { *x += 10; return 1; }

TEST {
    CHECK(V(7) / V(-2) == -3 && V(-7) % V(2) == -1);
    CHECK(V(0xfffffff9u) / V(2) == 0x7ffffffcu);
    CHECK(V(-8) >> V(1) == -4 && V(0x80000000u) >> V(31) == 1);
    CHECK(V(1L) << V(40) == 0x10000000000);
    CHECK(V(1) << V(33) == 2 && V((uchar)1) << V(9) == 512);
    CHECK((V(-1) < V(1u)) == 0 && V(-1L) < V(1u));
    CHECK(V((uchar)200) + V((uchar)100) == 300 && ~V((uchar)0) == -1);
    CHECK((char)V(200) == -56 && (ushort)V(-1) == 65535 && (ulong)V(-1) == ULONG_MAX);
    CHECK((int)V(-2.9f) == -2 && (uint)V(3e9) == 3000000000u && (ulong)V(1e19) == 10000000000000000000u);
    CHECK((float)V(ULONG_MAX) == 0x1p64f && (double)V(-3) == -3.0);
    CHECK((bool)V(256) == 1 && (bool)V(0.1f) == 1 && (float)V(true) == 1.0f);
    CHECK(V(NAN) != V(NAN) && !(V(NAN) >= V(1.0f)) && !V(NAN) == 0);
    CHECK(as_uint(-V(0.0f)) == 0x80000000u);
    CHECK((V(2) && V(0.5f)) == 1 && (V(0) || V(0L)) == 0 && ((V(1) < 2) & (V(3) < 4)) == 1);
    CHECK(1 + 2 * 3 - 4 / 2 == 5 && (1 | 2 ^ 3 & 4) == 3 && (V(0) ? 1 : V(0) ? 2 : 3) == 3);

    HAS_TYPE(2147483647, int);
    HAS_TYPE(2147483648, long);
    HAS_TYPE(0x80000000, uint);
    HAS_TYPE(1u + 1L, long);
    HAS_TYPE((short)1 + (char)1, int);
    HAS_TYPE(1.0f + 1L, float);
    HAS_TYPE(1.0f + 1.0, double);
    HAS_TYPE(1 ? 1u : -1, uint);
    HAS_TYPE('a', int);
    HAS_TYPE(sizeof(int), ulong);
    CHECK(010 == 8 && 0b101 == 5 && 0XfUL == 15 && '\377' == -1 && '\x41' == 'A' && '\n' == 10);
    CHECK(0x1.8p1 == 3.0 && .5e1f == 5 && 1.e0 == 1 && as_uint(0x1p-149f) == 1 && as_ulong(0x1p-1074) == 1);
    CHECK(as_uint(0x1.000001p0f) == 0x3f800000 && as_uint(0x1.00000100000000000000000000000000001p0f) == 0x3f800001);
    CHECK(as_uint(1.00000005960464477539062500001f) == 0x3f800001);
    CHECK(NEXT == 0x100000001 && sizeof(enum wide) == 8 && HIGH == -2 && (enum negative)-1 < 0);

    uchar byte = V(250);
    byte += 10;
    CHECK(byte == 4 && byte-- == 4 && --byte == 2);
    int whole = V(7);
    whole *= 0.5f;
    whole <<= 2L;
    CHECK(whole == 12);
    bool flag = V(2);
    flag += 1;
    CHECK(flag == 1);
    whole += bump(&whole);
    CHECK(whole == 23);
    int calls = 0;
    CHECK((V(0) && bump(&calls)) == 0 && (V(1) || bump(&calls)) && (V(1) ? 5 : bump(&calls)) == 5 && calls == 0);
    CHECK((whole++ ?: 5) == 23 && whole == 24 && (V(0) ?: 5) == 5);
    CHECK(sizeof(bump(&calls)) == 4 && (bump(&calls), calls) == 10);
}
