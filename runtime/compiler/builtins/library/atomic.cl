// Atomic functions. Every operation is sequentially consistent across the device, whatever order and
// scope it asks for. A load is a volatile one, which no other access to shared memory passes.

@ E=int,uint,long,ulong P=shared F=add,sub,and,or,xor,xchg M=min,max
$E atom_$F(volatile $P $E *p, $E x) { return __ir_atomic_$F(p, x); }
$E atom_$M(volatile $P $E *p, $E x) { return __ir_atomic_${s}$M(p, x); }
$E atom_inc(volatile $P $E *p) { return __ir_atomic_add(p, ($E)1); }
$E atom_dec(volatile $P $E *p) { return __ir_atomic_sub(p, ($E)1); }
$E atom_cmpxchg(volatile $P $E *p, $E expected, $E x) { return __ir_atomic_cmpxchg(p, expected, x); }

@ E=int,uint P=shared F=add,sub,and,or,xor,xchg,min,max S=inc,dec
$E atomic_$F(volatile $P $E *p, $E x) { return atom_$F(p, x); }
$E atomic_$S(volatile $P $E *p) { return atom_$S(p); }
$E atomic_cmpxchg(volatile $P $E *p, $E expected, $E x) { return atom_cmpxchg(p, expected, x); }
float atomic_xchg(volatile $P float *p, float x) { return as_float(atom_xchg((volatile $P uint *)p, as_uint(x))); }

// The functions in the style of C11.
@ E=int,uint,long,ulong P=shared F=add,sub,and,or,xor,min,max
$E atomic_fetch_$F(volatile $P atomic_$E *p, $E x) { return atom_$F((volatile $P $E *)p, x); }
$E atomic_fetch_$F_explicit(volatile $P atomic_$E *p, $E x, uint order) { return atomic_fetch_$F(p, x); }
$E atomic_fetch_$F_explicit(volatile $P atomic_$E *p, $E x, uint order, uint scope) { return atomic_fetch_$F(p, x); }

@ E=real P=shared
$E atomic_fetch_add(volatile $P atomic_$E *p, $E x) { return __ir_atomic_fadd((volatile $P $E *)p, x); }

@ P=shared
half atomic_fetch_add(volatile $P atomic_half *p, half x) {
    half old = atomic_load(p);
    while (!atomic_compare_exchange_strong(p, &old, old + x)) {}
    return old;
}

@ E=floating P=shared M=min,max F=add,sub,min,max
$E atomic_fetch_sub(volatile $P atomic_$E *p, $E x) { return atomic_fetch_add(p, -x); }

// Most calls change nothing, and then the load is the whole operation.
$E atomic_fetch_$M(volatile $P atomic_$E *p, $E x) {
    $E old = atomic_load(p);
    for (;;) {
        $E best = f$M(old, x);
        if (as_${unsigned}(best) == as_${unsigned}(old)) return old;
        if (atomic_compare_exchange_strong(p, &old, best)) return old;
    }
}

$E atomic_fetch_$F_explicit(volatile $P atomic_$E *p, $E x, uint order) { return atomic_fetch_$F(p, x); }
$E atomic_fetch_$F_explicit(volatile $P atomic_$E *p, $E x, uint order, uint scope) { return atomic_fetch_$F(p, x); }

@ E=int,uint,long,ulong,floating P=shared W=writable K=strong,weak
void atomic_init(volatile $P atomic_$E *p, $E x) { *(volatile $P $E *)p = x; }

$E atomic_load(const volatile $P atomic_$E *p) { return *(const volatile $P $E *)p; }
$E atomic_load_explicit(const volatile $P atomic_$E *p, uint order) { return atomic_load(p); }
$E atomic_load_explicit(const volatile $P atomic_$E *p, uint order, uint scope) { return atomic_load(p); }

void atomic_store(volatile $P atomic_$E *p, $E x) { atomic_exchange(p, x); }
void atomic_store_explicit(volatile $P atomic_$E *p, $E x, uint order) { atomic_exchange(p, x); }
void atomic_store_explicit(volatile $P atomic_$E *p, $E x, uint order, uint scope) { atomic_exchange(p, x); }

$E atomic_exchange(volatile $P atomic_$E *p, $E x) {
    return as_$E(__ir_atomic_xchg((volatile $P ${unsigned} *)p, as_${unsigned}(x)));
}

$E atomic_exchange_explicit(volatile $P atomic_$E *p, $E x, uint order) { return atomic_exchange(p, x); }
$E atomic_exchange_explicit(volatile $P atomic_$E *p, $E x, uint order, uint scope) { return atomic_exchange(p, x); }

bool atomic_compare_exchange_$K(volatile $P atomic_$E *p, $W $E *expected, $E x) {
    ${unsigned} wanted = as_${unsigned}(*expected);
    ${unsigned} found = __ir_atomic_cmpxchg((volatile $P ${unsigned} *)p, wanted, as_${unsigned}(x));
    if (found != wanted) *expected = as_$E(found);
    return found == wanted;
}

bool atomic_compare_exchange_$K_explicit(volatile $P atomic_$E *p, $W $E *expected, $E x, uint success, uint failure) {
    return atomic_compare_exchange_$K(p, expected, x);
}

bool atomic_compare_exchange_$K_explicit(volatile $P atomic_$E *p, $W $E *expected, $E x, uint success, uint failure, uint scope) {
    return atomic_compare_exchange_$K(p, expected, x);
}

bool atomic_flag_test_and_set(volatile $P atomic_int *p) { return atomic_exchange(p, 1) != 0; }
bool atomic_flag_test_and_set_explicit(volatile $P atomic_int *p, uint order) { return atomic_flag_test_and_set(p); }
bool atomic_flag_test_and_set_explicit(volatile $P atomic_int *p, uint order, uint scope) { return atomic_flag_test_and_set(p); }

void atomic_flag_clear(volatile $P atomic_int *p) { atomic_exchange(p, 0); }
void atomic_flag_clear_explicit(volatile $P atomic_int *p, uint order) { atomic_exchange(p, 0); }
void atomic_flag_clear_explicit(volatile $P atomic_int *p, uint order, uint scope) { atomic_exchange(p, 0); }
