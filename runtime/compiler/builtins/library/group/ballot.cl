// Votes and ballots of a sub-group's active work-items. Only the low eight bits of a ballot count.

@ K=-,_non_uniform
int sub_group$K_any(int predicate) { return __ir_sub_group_ballot(predicate) != 0u; }
int sub_group$K_all(int predicate) { return __ir_sub_group_ballot(!predicate) == 0u; }

uint __first_active() { return __ir_ctz(__ir_sub_group_ballot(1)); }
int sub_group_elect() { return get_sub_group_local_id() == __first_active(); }

@ E=integer,floating
int sub_group_non_uniform_all_equal($E x) { return sub_group_all(x == sub_group_broadcast_first(x)); }

@ S=eq,ge,gt,le,lt
uint4 get_sub_group_$S_mask() { return (uint4)(__ballot_$S(), 0u, 0u, 0u); }

uint __ballot_eq() { return 1u << get_sub_group_local_id(); }
uint __ballot_lt() { return __ballot_eq() - 1u; }
uint __ballot_le() { return 2u * __ballot_eq() - 1u; }
uint __ballot_ge() { return __ballot_lt() ^ 0xffu; }
uint __ballot_gt() { return __ballot_le() ^ 0xffu; }

uint4 sub_group_ballot(int predicate) { return (uint4)(__ir_sub_group_ballot(predicate), 0u, 0u, 0u); }
int sub_group_inverse_ballot(uint4 value) { return sub_group_ballot_bit_extract(value, get_sub_group_local_id()); }
int sub_group_ballot_bit_extract(uint4 value, uint index) { return (value.x >> index) & 1u; }
uint sub_group_ballot_bit_count(uint4 value) { return __ir_popcount(value.x & 0xffu); }
uint sub_group_ballot_inclusive_scan(uint4 value) { return __ir_popcount(value.x & __ballot_le()); }
uint sub_group_ballot_exclusive_scan(uint4 value) { return __ir_popcount(value.x & __ballot_lt()); }
uint sub_group_ballot_find_lsb(uint4 value) { return __ir_ctz(value.x & 0xffu); }
uint sub_group_ballot_find_msb(uint4 value) { return 31u - __ir_clz(value.x & 0xffu); }
