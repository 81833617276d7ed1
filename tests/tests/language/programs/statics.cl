int tentative;
int tentative;
extern int later[];
global float4 vector = (float4)(1, 2, 3, 4);
static struct node { int value; struct node *next; } last = {2}, first = {1, &last};
global int *constant fixed = &later[1];
int *literal = (int[]){8, 9};
const int length = 3;
int later[length] = {5, 6};
atomic_int hits = ATOMIC_VAR_INIT(4);
bool flag = true;

int next(void) { static int calls = 10; return calls++; }
int other(void) { static int calls; return calls++; }

TEST {
    CHECK(tentative == 0 && vector.z == 3 && first.next->value == 2 && !last.next && flag);
    CHECK(*fixed == 6 && later[V(2)] == 0 && literal[V(1)] == 9);
    HAS_TYPE(&tentative, global int *);
    *V(fixed) = 60, vector.z++, literal[0]++;
    CHECK(later[1] == 60 && vector.z == 4 && *literal == 9);
    CHECK(next() == 10 && other() == 0 && next() == 11 && other() == 1);
    CHECK(atomic_fetch_add(&hits, 1) == 4 && atomic_load(&hits) == 5);
}
