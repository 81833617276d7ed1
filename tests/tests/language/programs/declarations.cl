;
typedef unsigned int uint;
typedef constant char *Text;
typedef struct { Text name; constant int *value; } Entry;

extern constant int primes[];
constant int primes[] = {2, 3, 5, 7};
static constant Entry entries[] = {{"two", primes}, {"five", &primes[1] + 1}};
constant Entry single = (Entry){"one", 0};
constant int count = sizeof primes / sizeof *primes;
constant float half_turn = M_PI_F * 2 / 2, unbounded = -INFINITY;
constant char fixed_page[2] __attribute__((aligned(512))) = {1};
const sampler_t nearest = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP;
_Static_assert(sizeof(unsigned long int) == 8, "long has 64 bits");

inline int plain_inline(int x) { return x + 1; }
static inline __attribute__((always_inline)) int later(int);
int __attribute__((overloadable)) kind(int x) { return 1; }
int __attribute__((overloadable)) kind(float x) { return 2; }
int __attribute__((overloadable)) kind(global uchar *x) { return 3; }
int __attribute__((overloadable)) kind(constant char *x) { return 4; }
float __attribute__((overloadable)) sqrt(Entry e) { return -1; }
kernel void callee(global uchar *bytes, int x) { bytes[0] = x; }

TEST {
    local int shared[count];
    constant int inner[] = {8, 9};
    const int length = 3;
    int sized[length + 1], min = V(2), *pointers[2] = {&min, sized}, (*row)[4] = &sized;
    CHECK(sizeof shared == 16 && sizeof sized == 16 && sizeof *row == 16 && *pointers[0] == 2 && inner[V(1)] == 9);
    CHECK(entries[V(1)].name[3] == 'e' && *entries[V(1)].value == 5 && single.name[V(0)] == 'o');
    CHECK(half_turn == 3.14159265f && unbounded < -FLT_MAX);
    CHECK(plain_inline(V(1)) == 2 && later(V(1)) == 3);
    CHECK(kind((char)1) == 1 && kind(1.0f) == 2 && kind(scratch) == 3 && kind("") == 4);
    CHECK(sqrt(single) == -1 && sqrt(V(4.0f)) == 2);
    callee(scratch, 7);
    CHECK(scratch[0] == 7);
    const short squares[] = {0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100};
    CHECK(squares[V(9)] == 81 && __func__[0] == 't');
    char aligned[3] __attribute__((aligned(64)));
    CHECK((size_t)aligned % 64 == 0);
    int page[2] __attribute__((aligned(4096)));
    local int shared_page[2] __attribute__((aligned(1024)));
    CHECK(V((size_t)page) % 4096 == 0 && V((size_t)shared_page) % 1024 == 0 && V((size_t)fixed_page) % 512 == 0);
    signed char const volatile unsigned_words = -1;
    long unsigned words = unsigned_words;
    CHECK(words == ULONG_MAX);
    event_t copied = async_work_group_copy(shared, (global int *)scratch, 1, 0);
    wait_group_events(1, &copied);
    CHECK(shared[0] == 7);
}

static inline int later(int x) { return x + 2; }
