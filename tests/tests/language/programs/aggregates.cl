typedef struct { char tag; int x; short y; } Padded;
typedef struct __attribute__((packed)) { char tag; int x; long y; } Packed;
typedef struct { char tag; int x __attribute__((aligned(sizeof(long4)))); } Aligned;
typedef struct { int kind; union { float real; struct { short low, high; }; }; } Variant;
typedef struct { int values[3]; Padded inner; } Outer;
struct Node { struct Node *next; int value; };
#pragma pack(push, 2)
struct Tight { char tag; long x; };
#pragma pack(pop)

Outer make(int x) { Outer made = {{x, x + 1}, {.y = 9}}; return made; }
int change(Outer copy) { copy.values[0] = 100; return copy.values[0]; }
int read_after_write(Outer copy, Outer *original) { original->values[0] = -1; return copy.values[0]; }
Padded swapped(Padded p) { return (Padded){p.tag, p.y, p.x}; }
int corner(int (*grid)[3], int rows[static 2]) { return grid[1][2] + rows[1]; }

TEST {
    CHECK(sizeof(Padded) == 12 && sizeof(Packed) == 13 && sizeof(Aligned) == 64 && sizeof(struct Tight) == 10);
    CHECK(__builtin_offsetof(Outer, inner.y) == 20 && (size_t)&((Variant *)0)->high == 6);

    Variant variant = {.kind = 1, .high = V(0x3f80)};
    CHECK(variant.real == 1.0f && variant.low == 0);
    Outer outer = make(V(4));
    CHECK(outer.values[1] == 5 && outer.values[2] == 0 && outer.inner.y == 9 && outer.inner.x == 0);
    CHECK(change(outer) == 100 && outer.values[0] == 4);
    CHECK(read_after_write(outer, &outer) == 4 && outer.values[0] == -1);
    CHECK(make(7).values[V(1)] == 8 && (V(0) ? outer : make(2)).values[0] == 2);
    Padded a = {1, 2, 3}, b, c;
    c = b = a = swapped(a);
    CHECK(c.x == 3 && c.y == 2);
    a = (Padded){.x = a.y, .y = a.x};
    CHECK(a.x == 2 && a.y == 3 && a.tag == 0);

    int grid[][3] = {1, 2, 3, {4}, [1][2] = V(6), 7};
    CHECK(sizeof grid == 36 && grid[1][0] == 4 && grid[1][1] == 0 && grid[2][0] == 7 && corner(grid, grid[0]) == 8);
    Outer flat[2] = {1, 2, 3, 4, 5, 6, [1].inner = a};
    CHECK(flat[0].inner.y == 6 && flat[1].inner.y == 3 && flat[1].values[2] == 0);
    int range[6] = {[1 ... 3] = 5, 6};
    CHECK(range[0] == 0 && range[V(3)] == 5 && range[4] == 6 && 4[range] == 6);
    short many[400] = {[1 ... 300] = 7};
    many[V(2)]++;
    CHECK(many[0] == 0 && many[V(2)] == 8 && many[V(300)] == 7 && many[V(399)] == 0);
    char text[] = "a\0" "b", exact[2] = "xy", roomy[5] = {"z"};
    CHECK(sizeof text == 4 && text[V(2)] == 'b' && exact[V(1)] == 'y' && roomy[V(4)] == 0 && "abc"[V(1)] == 'b');
    float2 pairs[2] = {1, 2};
    SAME(pairs[V(1)], (float2)(2, 2));
    union { uchar bytes[4]; uint word; } punned = {{1, 2}};
    CHECK(punned.word == 0x201);
    bool flags[3] = {V(4)};
    CHECK(flags[0] == 1 && !flags[V(2)]);

    for (int round = 0; round < 2; round++) {
        int fresh[40] = {1};
        CHECK(fresh[V(30)] == 0);
        fresh[30] = 5;
    }

    struct Node last = {0, 2}, first = {&last, 1};
    CHECK(first.next->value == 2 && !first.next->next && first.next != NULL);
    int *walker = (int[]){10, 20, 30}, *start = walker;
    CHECK(*walker++ == 10 && *++walker == 30 && walker - start == 2 && walker[V(-1)] == 20 && start < walker);
    CHECK(&flat[V(0)] - &flat[1] == -1 && *(walker - V(2u)) == 10);

    global Packed *packed = (global Packed *)(scratch + 1);
    packed[1] = (Packed){1, 0x02030405, -1};
    Packed copy = packed[1];
    CHECK(scratch[15] == 5 && copy.y == -1 && packed[1].x++ == 0x02030405 && scratch[15] == 6);
}
