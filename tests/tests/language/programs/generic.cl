int counter = 7;
struct pair { int a, b; };

int read(const int *p) { return *p; }
void swap(struct pair *a, struct pair b[]) { struct pair t = *a; *a = *b; *b = t; }

// 1 for global, 2 for local and 4 for private.
int space(void *p) { return (to_global(p) != NULL) + 2 * (to_local(p) != NULL) + 4 * (to_private(p) != NULL); }
__attribute__((noinline)) int far_space(void *p) { return space(p); }

__attribute__((overloadable)) int which(int *p) { return 0; }
__attribute__((overloadable)) int which(local int *p) { return 1; }

TEST {
    local int shared;
    local struct pair there;
    global int *buffer = (global int *)scratch;
    int own = 3, large[4096];
    shared = 2, *buffer = 1;

    HAS_TYPE(&own, private int *);
    HAS_TYPE((int *)&own, generic int *);
    HAS_TYPE(V(1) ? &own : (int *)buffer, int *);
    HAS_TYPE(to_local((const int *)&own), const local int *);
    CHECK(read(V(buffer)) == 1 && read(V(&shared)) == 2 && read(V(&own)) == 3 && read(V(&counter)) == 7);
    CHECK(space(V(buffer)) == 1 && space(V(&counter)) == 1 && space(V(&shared)) == 2 && space(V(&own)) == 4);
    CHECK(space(V(&large[4095])) == 4 && space(V((int *)NULL)) == 0);
    CHECK(far_space(buffer) == 1 && far_space(&shared) == 2 && far_space(&own) == 4);
    CHECK(get_fence(V((int *)&shared)) == CLK_LOCAL_MEM_FENCE && get_fence(V((int *)buffer)) == CLK_GLOBAL_MEM_FENCE);
    CHECK(which(&shared) == 1 && which(&own) == 0 && which(buffer) == 0);

    int *each[] = {buffer, &shared, &own}, **next = each;
    CHECK(to_global(*next++) == buffer && next == each + 1);
    for (int i = 0; i < V(3); i++) *each[i] += 10 * space(each[i]);
    CHECK(*buffer == 11 && shared == 22 && own == 43);

    // A store through a pointer of unknown space is seen through the named one.
    int *either = V(1) ? (int *)&shared : &own;
    *either = 5;
    CHECK(shared == 5 && either == &shared && *(local int *)either == 5);

    struct pair here = {1, 2};
    there = (struct pair){3, 4};
    swap(V(&here), V(&there));
    CHECK(here.b == 4 && there.a == 1);

    float whole, *out = V(&whole);
    CHECK(fract(2.25f, out) == 0.25f && whole == 2 && vload2(0, V((int *)&here)).y == 4);
}
