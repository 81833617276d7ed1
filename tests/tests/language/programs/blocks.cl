typedef int (^unary)(int);
struct pair { char a; long b; };

int total = 1;
int (^read_total)(void) = ^{ return total; };
constant unary negate = ^(int x) { return -x; };

TEST {
    int factor = V(7);
    unary scale = ^(int x) { return x * factor; };
    factor = 100;
    CHECK(scale(3) == 21 && (scale)(negate(1)) == -7);

    // Only automatic variables are copied.
    static int calls;
    void (^count)(void) = ^{ calls++, total += factor; };
    count(), count();
    CHECK(calls == 2 && read_total() == 201);

    CHECK(^long(char c) { return c + factor; }(1) == 101);
    HAS_TYPE(^{ return 1.0f; }(), float);
    HAS_TYPE(^short { return 1; }(), short);

    struct pair pair = {V(1), V(2)};
    float4 vector = V((float4)(1, 2, 3, 4));
    int array[2] = {1, 2};
    const int length = 3;
    struct pair (^mix)(int) = ^(int i) { char room[length]; return (struct pair){pair.a + sizeof room, vector.w + array[i]}; };
    pair.a = 50, array[1] = 20;
    CHECK(mix(1).a == 4 && mix(1).b == 24);

    unary outer = ^(int a) {
        int b = a + 1;
        return ^(int c) { int factor = 2; return ^{ return a + b + c + factor + pair.a; }(); }(factor) + negate(-7);
    };
    unary alias = outer;
    CHECK(alias(V(1)) == 1 + 2 + 100 + 2 + 50 + 7);

    // Jumps stay inside a block, and labels are its own.
    int sum = 0;
    for (int i = 0; i < V(3); i++) {
        sum += ^{ for (int j = 0;; j++) if (j == i) goto done; done: return i; }();
        goto done;
    done:;
    }
    CHECK(sum == 3);
}
